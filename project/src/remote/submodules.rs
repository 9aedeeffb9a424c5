//! Git submodules whose files this clone lacks. A downloaded copy is shown in their place.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tfchurn_sim::files::{Files, Request};

use crate::files::git::{Commit, Git};
use crate::files::{Checkout, CommitFiles, Relocated};

/// Starts the source of a request for a submodule, whose address goes to git as it is written.
pub const PREFIX: &str = "submodule::";

/// The arguments with which `git config` lists what [`addresses`] reads.
pub const LISTING: [&str; 3] = ["-z", "--get-regexp", r"^submodule\..*\.(path|url)$"];

/// The address of each submodule in a `listing`, by its path. One that is relative starts from
/// `parent`, the address of the repository that holds it.
pub fn addresses(listing: &str, parent: &str) -> BTreeMap<String, String> {
    let settings = BTreeMap::from_iter(listing.split('\0').filter_map(|it| it.split_once('\n')));
    let own = |(name, path): (&&str, &&str)| {
        let address = settings.get(&*format!("{}.url", name.strip_suffix(".path")?))?;
        Some((path.trim_end_matches('/').into(), absolute(address, parent)))
    };
    settings.iter().filter_map(own).collect()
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

/// One that some version of the repository has, and this clone does not.
#[derive(Clone, Debug)]
pub(crate) struct Absent {
    /// A real path.
    pub path: PathBuf,
    pub request: Request,
}

impl Absent {
    /// Those of a commit, or else of the checkout.
    pub fn all(
        git: &Git,
        checkout: &Checkout,
        commit: Option<(&Commit, &CommitFiles)>,
    ) -> Vec<Absent> {
        let files: &dyn Files = commit.map_or(checkout, |it| it.1);
        if files.kind(&git.top.join(".gitmodules")).is_none() {
            return Vec::new();
        }
        let absent = |(path, address): (String, String)| {
            let path = git.top.join(path);
            let id = match commit {
                Some((_, files)) => {
                    files.submodule_at(&path).filter(|_| !files.has_submodule_files(&path))
                }
                None => git
                    .staged(&path)
                    .filter(|it| it.is_submodule && !path.join(".git").exists())
                    .map(|it| it.object),
            };
            Some(Absent { request: Request::of(&format!("{PREFIX}{address}?ref={}", id?)), path })
        };
        let listing = git.submodule_settings(commit.map(|it| it.0), &LISTING);
        addresses(&listing, &git.origin()).into_iter().filter_map(absent).collect()
    }

    pub fn downloaded(&self, checkout: &Checkout) -> Option<Arc<dyn Files>> {
        let package = checkout.package(&self.request).ok()?;
        Some(Arc::new(Relocated::new(&package.top, &self.path)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_address_starts_from_the_parents() {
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
