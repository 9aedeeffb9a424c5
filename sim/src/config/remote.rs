//! Finds the code of a remote module. Wherever the copy is, the configuration sees it where
//! `terraform init` would put it, so that `path.module` is what it is in a real run.

use std::path::{Path, PathBuf};

use super::installed::Manifest;
use super::{Loader, MissingModule, ModuleSource, tidy};
use crate::diagnostic::Diagnostic;
use crate::files::{Package, PackageRequest, Unavailable};
use crate::format;

/// The folder of a remote module. The outer error stops the load. The inner error only marks the
/// module as missing.
pub(super) type FolderLookup = Result<Result<PathBuf, MissingModule>, Diagnostic>;

impl Loader {
    /// Finds the folder of the module for the call `key`, such as `app.network`. Unless
    /// `may_download` is set, downloaded copies are not used.
    pub(super) fn remote_folder(
        &mut self,
        key: &str,
        request: PackageRequest,
        may_download: bool,
    ) -> FolderLookup {
        let ModuleSource { package, subfolder, query, .. } = ModuleSource::parse(&request.source);
        let copies = &self.options.module_copies;
        let of_package = || Some(copies.get(package).filter(|_| query.is_empty())?.join(subfolder));
        if let Some(copy) = copies.get(&*request.source).cloned().or_else(of_package) {
            return Ok(Ok(copy));
        }
        let installed = self.manifest()?.package(key, &request);
        let downloaded = |why: MissingModule| match self.folder.vfs() {
            _ if !may_download => Err(MissingModule::Unavailable(
                "its source is made from a value that is not committed, so it is not fetched"
                    .into(),
            )),
            Some(vfs) => match vfs.package(&request) {
                Ok(package) if !self.options.skips_downloads => Ok(package),
                Err(Unavailable::Failed(why)) => Err(MissingModule::Unavailable(why)),
                _ => Err(why),
            },
            None => Err(why),
        };
        Ok(installed.or_else(downloaded).map(|Package { top, inside }| {
            let usual = self.tf_data_dir().join("modules").join(key);
            let folder = tidy(&usual.join(inside));
            self.folder.mount(usual, top);
            folder
        }))
    }

    /// Whether the folder `called` is outside the downloaded package that `caller` is in.
    pub(super) fn leaves_package(&self, caller: &Path, called: &Path) -> bool {
        let caller = self.folder.full_path_on_disk(caller);
        Package::top_containing(&caller)
            .is_some_and(|it| !self.folder.real_path(called).starts_with(it))
    }

    fn tf_data_dir(&self) -> &Path {
        self.options.tf_data_dir.as_deref().unwrap_or(Path::new(".terraform"))
    }

    fn manifest(&mut self) -> Result<&Manifest, Diagnostic> {
        if self.installed.is_none() {
            let mut manifest = self.manifest_in(&self.options.installed_in)?;
            if let Some(other) = &self.options.other_installation {
                manifest.add_fallbacks(self.manifest_in(other).unwrap_or_default());
            }
            self.installed = Some(manifest);
        }
        Ok(self.installed.get_or_insert_default())
    }

    /// The manifest that `terraform init` wrote in `folder`.
    fn manifest_in(&self, folder: &Path) -> Result<Manifest, Diagnostic> {
        let modules = self.tf_data_dir().join("modules");
        let file = folder.join(&modules).join("modules.json");
        let text = self.folder.has_file(&file).then(|| self.folder.read_text(&file)).transpose()?;
        let text = text.filter(|text| !text.trim().is_empty());
        let manifest = text.map(|text| format::from_json(&self.folder.full_path(&file), &text));
        let manifest: Manifest = manifest.transpose()?.unwrap_or_default();
        Ok(manifest.located(folder, &modules))
    }
}
