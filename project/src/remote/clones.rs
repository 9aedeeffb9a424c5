//! Finds remote modules in a folder of git clones (`--checkouts`), at the versions that calls ask for.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use tfchurn_sim::config::{ModuleSource, SourceKind};
use tfchurn_sim::files::{Files, Package, PackageRequest, Unavailable, Vfs};
use tfchurn_sim::semantics::Requirement;

use crate::files::git::Git;
use crate::files::{Checkout, CommitFiles};

/// Caches the result of each request.
#[derive(Debug, Default)]
pub(super) struct Clones(Mutex<BTreeMap<PackageRequest, Result<Package, Unavailable>>>);

impl Clones {
    pub fn find(
        &self,
        folder: &Path,
        request: &PackageRequest,
        checkout: &Checkout,
    ) -> Result<Package, Unavailable> {
        let mut cache = self.0.lock().map_err(|_| Unavailable::NotFetched)?;
        cache.entry(request.clone()).or_insert_with(|| mount(folder, request, checkout)).clone()
    }
}

/// Mounts the requested version beside its clone: `v1.2.0` of `net` becomes the folder `net@v1.2.0`.
fn mount(
    folder: &Path,
    request: &PackageRequest,
    checkout: &Checkout,
) -> Result<Package, Unavailable> {
    let source = ModuleSource::parse(&request.source);
    let name = source.repository().ok_or(Unavailable::NotFetched)?;
    let git = Git { top: Vfs::disk().real(&folder.join(&name)) };
    checkout.kind(&git.top.join(".git")).ok_or(Unavailable::NotFetched)?;
    let lacks = |what: &str| Unavailable::Failed(format!("the clone `{name}` has no {what}"));
    let revision = match source.setting("ref") {
        Some(revision) => revision.to_owned(),
        None if source.kind == SourceKind::Registry => {
            let version = request.version.as_deref().or(source.setting("version"));
            let tags = git.tags().unwrap_or_default();
            let none =
                || lacks(&version.map_or("release".into(), |it| format!("tag that `{it}` admits")));
            Requirement::choose(version, &tags).ok_or_else(none)?.clone()
        }
        None => "HEAD".into(),
    };
    let top = git.top.with_file_name(format!("{name}@{}", revision.replace(['/', '\\'], "%2F")));
    if checkout.kind(&top).is_none() {
        let commit = [revision.clone(), format!("origin/{revision}")]
            .iter()
            .find_map(|it| git.find(it).ok()?);
        let commit = commit.ok_or_else(|| lacks(&format!("`{revision}`")))?;
        checkout.mount(&top, Arc::new(CommitFiles::at(&git, commit, &top)));
    }
    Ok(Package { top, inside: source.subfolder.into() })
}
