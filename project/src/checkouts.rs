//! Copies of remote modules, at the versions that calls ask for, from a folder of git clones.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tfchurn_sim::config::{Config, LoadOptions, MissingModule};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::semantics::Requirement;

use crate::git::Git;
use crate::paths::real;
use crate::tree::Tree;

pub struct Checkouts {
    folder: Option<PathBuf>,
    /// By the clone and the revision.
    copies: Mutex<BTreeMap<(PathBuf, String), Tree>>,
}

/// A module's `source`, taken apart.
#[derive(Debug, PartialEq)]
struct Source<'a> {
    repository: String,
    inside: &'a str,
    revision: Option<&'a str>,
}

impl<'a> Source<'a> {
    fn of(source: &'a str, is_from_registry: bool) -> Option<Source<'a>> {
        let (path, query) = source.split_once('?').unwrap_or((source, ""));
        let path = path.split_once("://").map_or(path, |it| it.1);
        let (package, inside) = path.split_once("//").unwrap_or((path, ""));
        let mut names = package.trim_end_matches(".git").rsplit('/');
        let last = names.next()?;
        // A registry takes `network/aws` from a repository that is named `terraform-aws-network`.
        let repository = if is_from_registry {
            format!("terraform-{last}-{}", names.next()?)
        } else {
            last.into()
        };
        let revision = query.split('&').find_map(|it| it.strip_prefix("ref="));
        (!matches!(last, "" | "." | "..")).then_some(Source { repository, inside, revision })
    }
}

impl Checkouts {
    pub(crate) fn new(folder: Option<&Path>) -> Checkouts {
        Checkouts { folder: folder.map(Into::into), copies: Mutex::default() }
    }

    pub(crate) fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Adds to `options` the modules that `config` misses and that are here. Tells whether any are.
    pub(crate) fn supply(
        &self,
        config: &Config,
        options: &mut LoadOptions,
    ) -> Result<bool, Diagnostic> {
        let known = options.module_copies.len();
        let missing =
            config.missing_modules.iter().filter(|(_, why)| **why != MissingModule::NoCode);
        for (source, version) in missing.filter_map(|(call, _)| config.called_for(*call)) {
            let copy = self.copy_of(source, version)?;
            options
                .module_copies
                .extend(copy.map(|it| (LoadOptions::copy_name(source, version), it)));
        }
        Ok(options.module_copies.len() > known)
    }

    fn copy_of(&self, source: &str, version: Option<&str>) -> Result<Option<PathBuf>, Diagnostic> {
        let Some((folder, source)) = self.folder().zip(Source::of(source, version.is_some()))
        else {
            return Ok(None);
        };
        let git = Git { top: real(&folder.join(&source.repository)) };
        let (true, Ok(mut copies)) = (git.top.join(".git").exists(), self.copies.lock()) else {
            return Ok(None);
        };
        let is_wanted = |tag: &String| {
            let number = tag.trim_start_matches('v');
            number.split('.').all(|it| it.parse::<u32>().is_ok())
                && version.is_some_and(|it| !Requirement::refuses(it, number))
        };
        let revision = match source.revision {
            Some(revision) => Some(revision.to_owned()),
            None => git.tags()?.into_iter().find(is_wanted),
        };
        let Some(key) = revision.map(|it| (git.top.clone(), it)) else { return Ok(None) };
        if !copies.contains_key(&key)
            && let Some(commit) = git.find(&key.1)?
        {
            copies.insert(key.clone(), Tree::of_commit(&git, &commit, &git.top)?);
        }
        Ok(copies.get(&key).map(|it| it.path(Path::new(source.inside))))
    }

    /// A sentence with the paths of our copies as those of the clones.
    pub fn shown_in(&self, sentence: &str) -> String {
        let copies = self.copies.lock();
        copies
            .iter()
            .flat_map(|it| it.values())
            .fold(sentence.into(), |sentence, tree| tree.shown_in(&sentence))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_names_its_repository_folder_and_revision() {
        for (source, is_from_registry, repository, inside, revision) in [
            ("acme/net/aws//modules/a", true, "terraform-aws-net", "modules/a", None),
            ("git::https://example.com/a/b.git//c?depth=1&ref=v1", false, "b", "c", Some("v1")),
            ("git@example.com:a/b.git?ref=main", false, "b", "", Some("main")),
        ] {
            let wanted = Source { repository: repository.into(), inside, revision };
            assert_eq!(Source::of(source, is_from_registry), Some(wanted));
        }
    }
}
