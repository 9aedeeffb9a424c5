//! Reported issues as cases, and their replay. The built-in ones are embedded in the binary.

mod known;
mod replay;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
pub use known::KnownDifference;
pub use replay::{Mismatch, Replayed, differences};
use tfchurn_oracles::secrets::without_literals;
use tfchurn_sim::config::{Config, Folder, LoadOptions, ModuleFile};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::scenario::{CASE_FILE, Case, ModuleSource};

static CASES: Dir = include_dir!("$CARGO_MANIFEST_DIR/cases");

/// A case, and the folder that it is in.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub folder: Folder,
    pub case: Case,
}

/// Every embedded case, by name.
pub fn built_in() -> Result<Vec<Entry>, Diagnostic> {
    let entry =
        |case: &Dir| {
            let (mut files, mut pending) = (BTreeMap::new(), vec![case]);
            while let Some(folder) = pending.pop() {
                pending.extend(folder.dirs());
                files.extend(folder.files().filter_map(|it| {
                    Some((it.path().strip_prefix(case.path()).ok()?, it.contents()))
                }));
            }
            Entry::read(case.path().to_string_lossy().replace('\\', "/"), Folder::in_memory(files))
        };
    let mut all: Vec<Entry> =
        CASES.dirs().flat_map(Dir::dirs).map(entry).collect::<Result<_, _>>()?;
    all.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(all)
}

/// The case in `path`, or all those under it.
pub fn discover(path: &Path) -> Result<Vec<Entry>, Diagnostic> {
    let tree = Folder::on_disk(path);
    let is_case = |file: &&PathBuf| {
        file.ends_with(CASE_FILE) && file.iter().all(|it| !it.to_string_lossy().starts_with('.'))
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
    let found: Vec<Entry> = folders
        .map(|it| Entry::read(it.display().to_string(), Folder::on_disk(it)))
        .collect::<Result<_, _>>()?;
    match found.is_empty() {
        true => Err(Diagnostic::new(format!(
            "there is no {CASE_FILE} in or under `{}`",
            path.display()
        ))),
        false => Ok(found),
    }
}

impl Entry {
    /// A folder with no case file is a case with no steps.
    pub fn read(name: String, folder: Folder) -> Result<Entry, Diagnostic> {
        Ok(Entry { name, case: Case::read(&folder)?.unwrap_or_default(), folder })
    }

    /// The repository that holds its code, if the code is not in its own folder.
    pub fn repository(&self) -> Option<&str> {
        let names = self.folder.file_names(Path::new("")).unwrap_or_default();
        let has_code = names.iter().any(|name| ModuleFile::named(name).is_some());
        self.case.module.as_ref().filter(|_| !has_code)?.repo.as_deref()
    }

    /// The root module, and how to load it. `checkouts` holds repositories by their names.
    pub fn code(
        &self,
        mut options: LoadOptions,
        checkouts: Option<&Path>,
    ) -> Result<(Folder, LoadOptions), Diagnostic> {
        let checkout = |source: &ModuleSource| {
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
        let folder = match (&self.case.module, self.repository()) {
            (Some(source), Some(repository)) => Folder::on_disk(checkout(source).ok_or_else(|| {
                Diagnostic::new(format!("the code of `{}` is in the repository {repository}", self.name))
                    .with_help("check it out, and give the folder that holds the checkout with `--checkouts`")
            })?),
            (Some(ModuleSource { repo: None, path: Some(path), .. }), _) => Folder::on_disk(self.folder.full_path(path)),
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
