//! What surrounds the folder that is checked: who calls it, and who gives it values.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use tfchurn_sim::config::{Folder, ModuleFile, read_blocks};
use tfchurn_sim::source::Sources;
use tfchurn_sim::value::Text;
use tfchurn_sim::{format, limits};

use crate::paths::{checkout_of, file_name, files_in, is_variable_file, real, relative};
use crate::terragrunt::{UNIT_FILE, Units};

pub const EXAMPLE_FOLDERS: [&str; 4] = ["example", "examples", "test", "tests"];
#[derive(Default)]
pub struct Repository {
    /// With links resolved. `None` for code in memory.
    top: Option<PathBuf>,
    /// Read only when something is asked of it.
    contents: OnceLock<Contents>,
}

#[derive(Default)]
struct Contents {
    files: Vec<PathBuf>,
    folders_with_code: BTreeSet<PathBuf>,
    /// The Terragrunt units whose code cannot be found.
    units_without_code: Vec<PathBuf>,
    /// For each local module call and each unit, the folder that it is in and the one that it names.
    calls: Vec<(PathBuf, PathBuf)>,
}

/// The folders that the module in `folder` calls by a local path.
pub fn local_calls(folder: &Path) -> Vec<PathBuf> {
    let blocks =
        read_blocks(&Folder::on_disk(folder), Path::new(""), true, &mut Sources::default());
    let blocks = blocks.ok().flatten().unwrap_or_default();
    let calls = blocks.iter().filter(|it| it.kind.text == "module");
    let sources = calls.filter_map(|it| it.body.get("source")?.as_str());
    sources.filter(|it| it.starts_with('.')).map(|it| real(&folder.join(it))).collect()
}

impl Repository {
    /// The git checkout that holds `folder`. With none, it is the working directory if the path
    /// leads down from there, and otherwise the folder itself.
    pub fn around(folder: &Folder) -> Repository {
        let top = folder.home().map(|root| {
            let leads_down = root.components().all(|it| matches!(it, Component::Normal(_)));
            checkout_of(root)
                .unwrap_or_else(|| real(if leads_down { Path::new(".") } else { root }))
        });
        Repository { top, contents: OnceLock::new() }
    }

    /// A path from the top of the repository.
    pub fn name_of(&self, path: &Path) -> String {
        self.top
            .as_ref()
            .map_or_else(|| path.display().to_string(), |top| relative(&real(path), top))
    }

    fn contents(&self) -> &Contents {
        self.contents.get_or_init(|| {
            let files: Vec<PathBuf> = self.top.iter().flat_map(|top| files_in(top)).collect();
            let code = files.iter().filter(|file| ModuleFile::named(&file_name(file)).is_some());
            let folders_with_code: BTreeSet<PathBuf> =
                code.filter_map(|file| file.parent()).map(Into::into).collect();
            let calls = folders_with_code
                .iter()
                .flat_map(|own| local_calls(own).into_iter().map(|it| (own.clone(), it)));
            let units = Units::among(&files).all;
            let sources = units.iter().filter_map(|(unit, code)| {
                Some((unit.clone(), code.clone().filter(|it| it != unit)?))
            });
            let calls = calls.chain(sources).collect();
            let units_without_code =
                units.into_iter().filter(|it| it.1.is_none()).map(|it| it.0).collect();
            Contents { files, folders_with_code, units_without_code, calls }
        })
    }

    /// How many module calls in the repository name `folder`.
    pub fn callers_of(&self, folder: &Path) -> usize {
        let folder = real(folder);
        self.contents().calls.iter().filter(|it| it.1 == folder).count()
    }

    /// The folders that nothing calls and that lead to `folder`, which may be one of them. All paths are real.
    pub fn roots_above(&self, folder: &Path) -> Vec<PathBuf> {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![folder]);
        while let Some(next) = pending.pop() {
            if seen.insert(next) {
                pending.extend(
                    self.contents().calls.iter().filter(|it| it.1 == next).map(|it| &*it.0),
                );
            }
        }
        seen.into_iter().filter(|it| self.callers_of(it) == 0).map(Into::into).collect()
    }

    pub fn holds(&self, folder: &Path) -> bool {
        self.top.as_ref().is_none_or(|top| folder.starts_with(top))
    }

    pub fn is_example(&self, folder: &Path) -> bool {
        let below = self.top.as_ref().and_then(|top| folder.strip_prefix(top).ok());
        below.into_iter().flatten().any(|name| name == "example" || name == "examples")
    }

    /// Whether code in `folder` is a link, or a link leads to it.
    pub fn shares_files(&self, folder: &Path) -> bool {
        let code = self
            .contents()
            .files
            .iter()
            .filter(|it| ModuleFile::named(&file_name(it)).is_some() && it.is_symlink());
        code.flat_map(|it| [it.clone(), real(it)]).any(|it| it.parent() == Some(folder))
    }

    /// Whether the folder is laid out as a module for others to call, from here or elsewhere.
    pub fn is_library(&self, folder: &Folder) -> bool {
        let (Some(root), Some(top)) = (folder.root().map(real), &self.top) else { return false };
        let has_examples = ["example", "examples"].map(|it| root.join(it)).iter().any(|examples| {
            self.contents().folders_with_code.iter().any(|it| it.starts_with(examples))
        });
        has_examples
            || root.strip_prefix(top).is_ok_and(|it| it.iter().any(|name| name == "modules"))
    }

    /// The variable files that might be for `folder`: all but those in or under another module's folder.
    pub fn variable_files(&self, folder: &Folder) -> Vec<PathBuf> {
        let (root, contents) = (folder.root().map(real), self.contents());
        let is_another_modules = |file: &Path| {
            let owner =
                file.ancestors().skip(1).find(|it| contents.folders_with_code.contains(*it));
            let is_above = |it: &Path| {
                root.as_ref().is_some_and(|root| root.starts_with(it)) && Some(it) != file.parent()
            };
            owner.is_some_and(|it| Some(it) != root.as_deref() && !is_above(it))
        };
        let all = contents.files.iter().filter(|file| is_variable_file(&file_name(file)));
        all.filter(|file| !is_another_modules(file)).cloned().collect()
    }

    /// A Terragrunt unit that might turn out to run any code.
    pub fn unit_without_code(&self) -> Option<String> {
        self.contents().units_without_code.first().map(|it| self.name_of(it))
    }

    /// A file of Terragrunt's that may give a value to one of `variables`.
    pub fn terragrunt_file_naming(&self, variables: &[&Text]) -> Option<PathBuf> {
        let files = &self.contents().files;
        files.iter().find(|file| file_name(file) == UNIT_FILE)?;
        let may_hold_inputs = |file: &&PathBuf| {
            file.extension().is_some_and(|it| it == "hcl" || it == "yaml" || it == "yml")
        };
        let names_one = |file: &&PathBuf| variables.iter().any(|variable| mentions(file, variable));
        files.iter().filter(may_hold_inputs).find(names_one).cloned()
    }

    /// A test file under `folder` that holds `text`.
    pub fn test_that_names(&self, folder: &Folder, text: &str) -> Option<String> {
        let root = real(folder.root()?);
        let tests =
            self.contents().files.iter().filter(|file| file_name(file).ends_with("test.hcl"));
        let mut own = tests.filter(|file| file.starts_with(&root));
        own.find(|file| mentions(file, text)).map(|file| self.name_of(file))
    }
}

fn mentions(file: &Path, text: &str) -> bool {
    format::read_text(file, limits::FILE_BYTES).is_ok_and(|all| all.contains(text))
}
