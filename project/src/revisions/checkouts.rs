//! Remote modules, at the versions that calls ask for, from a folder of git clones.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tfchurn_sim::config::{Config, LoadOptions, MissingModule, ModuleSource};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::semantics::Requirement;

use crate::files::CommitFiles;
use crate::files::git::Git;
use crate::project::Project;

#[derive(Default)]
pub(super) struct Checkouts {
    pub folder: Option<PathBuf>,
    /// Where each version that has been asked for is shown.
    mounted: Mutex<BTreeSet<PathBuf>>,
}

impl Checkouts {
    pub fn new(folder: Option<&Path>) -> Checkouts {
        Checkouts { folder: folder.map(Into::into), ..Checkouts::default() }
    }

    /// Adds to `options` the modules that `config` misses and that are here. Tells whether any are.
    pub fn supply(
        &self,
        project: &Project,
        config: &Config,
        options: &mut LoadOptions,
    ) -> Result<bool, Diagnostic> {
        let known = options.module_copies.len();
        let missing =
            config.missing_modules.iter().filter(|(_, why)| **why != MissingModule::NoCode);
        for (source, version) in missing.filter_map(|(call, _)| config.called_for(*call)) {
            let copy = self.copy_of(project, &ModuleSource::parse(source), version)?;
            options
                .module_copies
                .extend(copy.map(|it| (LoadOptions::copy_name(source, version), it)));
        }
        Ok(options.module_copies.len() > known)
    }

    /// A version of the clone `net` is shown as the folder `net@v1.2.0` beside it.
    fn copy_of(
        &self,
        project: &Project,
        source: &ModuleSource,
        version: Option<&str>,
    ) -> Result<Option<PathBuf>, Diagnostic> {
        let (Some(folder), Some(name), Some(checkout)) =
            (&self.folder, source.repository(), &project.checkout)
        else {
            return Ok(None);
        };
        let git = Git { top: project.vfs.real(&folder.join(&name)) };
        if !project.vfs.exists(&git.top.join(".git")) {
            return Ok(None);
        }
        let is_wanted = |tag: &String| {
            let number = tag.trim_start_matches('v');
            number.split('.').all(|it| it.parse::<u32>().is_ok())
                && version.is_some_and(|it| !Requirement::refuses(it, number))
        };
        let revision = match source.setting("ref") {
            Some(revision) => Some(revision.to_owned()),
            None => git.tags()?.into_iter().find(is_wanted),
        };
        let (Some(revision), Ok(mut mounted)) = (revision, self.mounted.lock()) else {
            return Ok(None);
        };
        let top =
            git.top.with_file_name(format!("{name}@{}", revision.replace(['/', '\\'], "%2F")));
        if !mounted.contains(&top) {
            let Some(commit) = git.find(&revision)? else { return Ok(None) };
            checkout.mount(&top, Arc::new(CommitFiles::at(&git, commit, &top)));
            mounted.insert(top.clone());
        }
        Ok(Some(top.join(source.subfolder)))
    }
}
