//! Reads a folder's `case.json`, if it has one, and finds the code that the case runs. The code may
//! be in the same folder, in another one, or in a checkout of another repository.

use std::path::{Path, PathBuf};

use tfchurn_sim::config::{Config, Folder, LoadOptions, ModuleFile};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::Vfs;
use tfchurn_sim::scenario::{CASE_FILE, Case, CodeLocation};

use crate::literals::without_literals;
use crate::paths::joined;
use crate::project::Project;
use crate::root::RootOptions;

/// A case, and the folder that it is in.
#[derive(Clone, Debug)]
pub struct CaseFolder {
    pub name: String,
    pub folder: Folder,
    pub case: Case,
}

impl CaseFolder {
    /// Returns the case in the folder `path`. If `path` has no `case.json`, returns every case in
    /// its subfolders.
    pub fn discover(path: &Path) -> Result<Vec<CaseFolder>, Diagnostic> {
        let tree = Folder::on_disk(path);
        let is_case = |file: &&PathBuf| {
            file.ends_with(CASE_FILE)
                && file.iter().all(|it| !it.to_string_lossy().starts_with('.'))
        };
        let files = if tree.has_file(Path::new(CASE_FILE)) {
            vec![CASE_FILE.into()]
        } else {
            tree.files_under(Path::new(""))
        };
        let folders = files
            .iter()
            .filter(is_case)
            .filter_map(|file| file.parent())
            .map(|it| path.join(it).components().collect::<PathBuf>());
        let found: Vec<CaseFolder> =
            folders.map(|it| CaseFolder::on_disk(&it)).collect::<Result<_, _>>()?;
        match found.is_empty() {
            true => Err(Diagnostic::new(format!(
                "there is no {CASE_FILE} in or under `{}`",
                path.display()
            ))),
            false => Ok(found),
        }
    }

    /// Reads the case in the folder `subfolder`, which is relative to the project's folder.
    pub fn of(project: &Project, subfolder: &Path) -> Result<CaseFolder, Diagnostic> {
        CaseFolder::read(
            joined(&project.folder, subfolder).display().to_string(),
            project.folder_at(subfolder),
        )
    }

    fn on_disk(path: &Path) -> Result<CaseFolder, Diagnostic> {
        CaseFolder::read(path.display().to_string(), Folder::on_disk(path))
    }

    /// Returns the root module's folder, and `given` with the case's values, workspace and facts added.
    pub fn root_module(
        &self,
        given: RootOptions,
        project: &Project,
    ) -> Result<(Folder, RootOptions), Diagnostic> {
        let (code, load) = self.code(given.load, project.remote().checkouts.as_deref())?;
        let (values, workspace) =
            (self.case.vars.clone(), given.workspace.or(self.case.workspace.clone()));
        Ok((code, RootOptions { values, workspace, load, ..given }))
    }

    /// Reads the case in `folder`. A folder with no `case.json` is treated as a case with no steps.
    pub fn read(name: String, folder: Folder) -> Result<CaseFolder, Diagnostic> {
        Ok(CaseFolder { name, case: Case::read(&folder)?.unwrap_or_default(), folder })
    }

    /// The repository that holds the case's code, unless the code is in the case's folder.
    pub fn repository(&self) -> Option<&str> {
        let names = self.folder.file_names(Path::new("")).unwrap_or_default();
        let has_code = names.iter().any(|name| ModuleFile::named(name).is_some());
        self.case.module.as_ref().filter(|_| !has_code)?.repo.as_deref()
    }

    /// Returns the root module's folder and the options to load it with. `checkouts` is a folder
    /// with a checkout of each repository, under the repository's name.
    fn code(
        &self,
        mut options: LoadOptions,
        checkouts: Option<&Path>,
    ) -> Result<(Folder, LoadOptions), Diagnostic> {
        let checkout = |source: &CodeLocation| {
            let name = source.repo.as_deref()?.rsplit('/').next()?;
            let path = checkouts?.join(name).join(source.path.clone().unwrap_or_default());
            std::path::absolute(path).ok()
        };
        let copies = self
            .case
            .remote_modules
            .iter()
            .filter_map(|(source, at)| Some((source.clone(), checkout(at)?)));
        options.module_copies.extend(copies);
        std::sync::Arc::make_mut(&mut options.knowledge).add_facts(self.case.facts.clone());
        let vfs = self.folder.vfs().cloned().unwrap_or_else(Vfs::disk);
        let folder = match (&self.case.module, self.repository()) {
            (Some(source), Some(repository)) => Folder::new(&vfs, checkout(source).ok_or_else(|| {
                Diagnostic::new(format!("the code of `{}` is in the repository {repository}", self.name))
                    .with_help("check it out, and give the folder that holds the checkout with `--checkouts`")
            })?),
            (Some(CodeLocation { repo: None, path: Some(path), .. }), _) => Folder::new(&vfs, self.folder.full_path(path)),
            _ => self.folder.clone(),
        };
        Ok((folder, options))
    }

    pub fn load(
        &self,
        options: LoadOptions,
        checkouts: Option<&Path>,
    ) -> Result<Config, Diagnostic> {
        let (folder, options) = self.code(options, checkouts)?;
        Config::load(folder, options).map_err(without_literals)
    }
}
