//! The providers that `terraform init` has put in a folder.

use std::path::{Path, PathBuf};

use tfchurn_sim::semantics::Version;
use tfchurn_sim::value::Text;

use crate::system::platform;

/// `HOST/NAMESPACE/NAME/VERSION/PLATFORM/FILE`.
const DEPTH: usize = 6;

/// A provider binary on disk.
#[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
pub struct Installed {
    /// Such as `hashicorp/aws`.
    pub source: Text,
    pub version: Version,
    pub binary: PathBuf,
}

impl Installed {
    /// The providers in `folder` for this platform, sorted by source and version.
    pub fn under(folder: &Path) -> Vec<Installed> {
        let walk =
            walkdir::WalkDir::new(folder).min_depth(DEPTH).max_depth(DEPTH).follow_links(true);
        let mut all: Vec<Installed> = walk
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .filter_map(|it| Installed::at(it.path()))
            .collect();
        all.sort_by_key(|it| (it.source.clone(), it.version));
        all.dedup_by_key(|it| (it.source.clone(), it.version));
        all
    }

    fn at(path: &Path) -> Option<Installed> {
        let names: Vec<&str> =
            path.iter().rev().take(DEPTH - 1).map(|it| it.to_str()).collect::<Option<_>>()?;
        let [file, system, version, name, namespace] = names[..] else { return None };
        (file.starts_with("terraform-provider-") && system == platform() && path.is_file())
            .then_some(())?;
        Some(Installed {
            source: format!("{namespace}/{name}").to_lowercase().into(),
            version: version.to_owned().try_into().ok()?,
            binary: std::path::absolute(path).ok()?,
        })
    }

    pub fn name(&self) -> &str {
        self.source.rsplit('/').next().unwrap_or_default()
    }
}
