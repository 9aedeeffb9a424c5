//! Git submodules that are not checked out. A downloaded copy is mounted in their place.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tfchurn_sim::files::{Files, PackageRequest};

use crate::files::git::Git;
use crate::files::{Checkout, OpenCommit, Relocated};

/// The prefix of a `PackageRequest`'s source that identifies a submodule. The address after it is
/// passed to git unchanged.
pub const PREFIX: &str = "submodule::";

/// The arguments that make `git config` print the listing that [`addresses`] reads.
pub const LISTING: [&str; 3] = ["-z", "--get-regexp", r"^submodule\..*\.(path|url)$"];

/// The address of each submodule in `listing`, by its path. Relative addresses are resolved against
/// `parent`, the address of the containing repository.
pub fn addresses(listing: &str, parent: &str) -> BTreeMap<String, String> {
    let settings = BTreeMap::from_iter(listing.split('\0').filter_map(|it| it.split_once('\n')));
    let path_and_address = |(name, path): (&&str, &&str)| {
        let address = settings.get(&*format!("{}.url", name.strip_suffix(".path")?))?;
        Some((path.trim_end_matches('/').into(), absolute(address, parent)))
    };
    settings.iter().filter_map(path_and_address).collect()
}

fn absolute(address: &str, parent: &str) -> String {
    if !address.starts_with("./") && !address.starts_with("../") {
        return address.into();
    }
    let (mut base, mut rest) = (parent.trim_end_matches('/').to_owned() + "/", address);
    while let Some((step @ ("." | ".."), after)) = rest.split_once('/') {
        if step == ".." {
            base.pop();
            base.truncate(base.rfind(['/', ':']).map_or(0, |at| at + 1));
        }
        rest = after;
    }
    base + rest
}

/// A submodule that some version of the repository has, and whose files this clone lacks.
#[derive(Clone, Debug)]
pub(crate) struct AbsentSubmodule {
    /// A real path.
    pub path: PathBuf,
    pub request: PackageRequest,
}

impl AbsentSubmodule {
    /// The submodules of `commit` whose files this clone lacks. With no commit, those of the
    /// checkout.
    pub fn all(
        git: &Git,
        checkout: &Checkout,
        commit: Option<&OpenCommit>,
    ) -> Vec<AbsentSubmodule> {
        let files: &dyn Files = commit.map_or(checkout, |it| &*it.files);
        if files.kind(&git.top.join(".gitmodules")).is_none() {
            return Vec::new();
        }
        let absent = |(path, address): (String, String)| {
            let path = git.top.join(path);
            let id = match commit {
                Some(OpenCommit { files, .. }) => {
                    files.submodule_at(&path).filter(|_| !files.has_submodule_files(&path))
                }
                None => git
                    .staged(&path)
                    .filter(|it| it.is_submodule && !path.join(".git").exists())
                    .map(|it| it.object),
            };
            Some(AbsentSubmodule {
                request: PackageRequest::of(&format!("{PREFIX}{address}?ref={}", id?)),
                path,
            })
        };
        let listing = git.submodule_settings(commit.map(|it| &it.id), &LISTING);
        addresses(&listing, &git.origin()).into_iter().filter_map(absent).collect()
    }

    /// The downloaded copy, if there is one, shown at the submodule's path.
    pub fn downloaded(&self, checkout: &Checkout) -> Option<Arc<dyn Files>> {
        let package = checkout.package(&self.request).ok()?;
        Some(Arc::new(Relocated::new(&package.top, &self.path)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_address_is_resolved_against_the_parent_repository() {
        for (address, parent, wanted) in [
            (
                "../tools.git",
                "https://example.com/acme/infra.git",
                "https://example.com/acme/tools.git",
            ),
            ("../../other/tools", "git@example.com:acme/infra/", "git@example.com:other/tools"),
            ("./tools", "/srv/infra", "/srv/infra/tools"),
            ("https://example.com/tools", "/srv/infra", "https://example.com/tools"),
        ] {
            let listing = format!("submodule.a.b.path\nlib/\0submodule.a.b.url\n{address}\0");
            assert_eq!(addresses(&listing, parent), [("lib".into(), wanted.into())].into());
        }
    }
}
