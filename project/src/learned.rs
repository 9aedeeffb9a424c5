//! `.tfchurn/providers`: what `tfchurn learn` found, for its folder and for all those under it.

use std::path::{Path, PathBuf};

use tfchurn_sim::config::{Folder, LoadOptions};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::Vfs;
use tfchurn_sim::provider::learned::{Entry, ProviderFile};
use tfchurn_sim::{format, limits};

use crate::paths::up_to_top;
use crate::writing::write_atomically;

const FOLDER: &str = ".tfchurn/providers";

fn read<T: serde::de::DeserializeOwned>(
    vfs: &Vfs,
    path: &Path,
) -> Result<ProviderFile<T>, Diagnostic> {
    format::from_json(path, &format::decode(path, vfs.read(path, limits::STATE_BYTES))?)
}

/// Adds the files in `folder` and above it in the repository, the nearest first.
pub(crate) fn add(vfs: &Vfs, folder: &Path, options: &mut LoadOptions) -> Result<(), Diagnostic> {
    // Facts are ours, and a change to them changes no plan.
    let vfs = &vfs.unrecorded();
    for place in up_to_top(vfs, folder).iter().map(|it| it.join(FOLDER)) {
        let names = Folder::new(vfs, &place).file_names(Path::new("")).unwrap_or_default();
        for path in names
            .iter()
            .filter(|it| it.ends_with(".json"))
            .map(|it| place.join(it))
            .filter(|it| vfs.is_file(it))
        {
            std::sync::Arc::make_mut(&mut options.knowledge).add_learned(read(vfs, &path)?);
        }
    }
    Ok(())
}

/// Types that the file for this version already has, and `learned` lacks, are kept.
pub fn write(folder: &Path, learned: &ProviderFile<Entry>) -> Result<PathBuf, Diagnostic> {
    let place = tfchurn_sim::config::tidy(&folder.join(FOLDER));
    let path =
        place.join(format!("{}-{}.json", learned.provider.replace('/', "-"), learned.version));
    let mut all = learned.clone();
    if path.symlink_metadata().is_ok() {
        let old: ProviderFile<Entry> = read(&Vfs::disk(), &path)
            .map_err(|it| it.with_help("move it away, and learn again"))?;
        all.resources = old.resources.into_iter().chain(all.resources).collect();
        all.data_sources = old.data_sources.into_iter().chain(all.data_sources).collect();
    }
    std::fs::create_dir_all(&place)
        .map_err(|why| Diagnostic::new(format!("cannot write `{}`: {why}", place.display())))?;
    write_atomically(&path, all.to_json().as_bytes()).map(|()| path)
}
