//! Loads a root module with its settings, its values and the outputs of the roots that it reads. The
//! project's [`Vfs`](tfchurn_sim::files::Vfs) records every path that the load reads.

mod computed_calls;
mod environments;
mod given;
mod links;
mod module;
mod releases;
mod remote_state;

use std::collections::BTreeSet;
use std::path::Path;

pub use given::RootOptions;
use links::Linker;
pub use module::RootModule;
use tfchurn_sim::address::Key;
use tfchurn_sim::config::{Folder, LoadOptions, ModuleFile};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::value::{Privacy, Text};

use crate::project::Project;
use crate::terragrunt::{Unit, UnitCode, UnitSurroundings};

impl Project {
    /// Returns the code that runs in the user's folder, which for a unit is its source. Also returns
    /// `options`, updated with where its modules and providers are installed.
    pub fn code(&self, mut options: LoadOptions) -> Result<(Folder, LoadOptions), Diagnostic> {
        let surroundings = UnitSurroundings {
            tf_data_dir: options.tf_data_dir.as_deref(),
            ..UnitSurroundings::default()
        };
        match Unit::read(&self.vfs, &self.folder, &surroundings)? {
            Some(Unit { code: UnitCode::Missing(why), .. }) => Err(why),
            Some(Unit { folder, installed_in, .. }) => {
                options.installed_in = installed_in.unwrap_or_default();
                Ok((folder, options))
            }
            None => Ok((self.folder_at(Path::new("")), options)),
        }
    }
}

/// Adds a hint to a load error if `.gitignore` lists a module file that is missing from the folder.
fn with_ignored_code(failure: Diagnostic, folder: &Folder) -> Diagnostic {
    let is_missing_code = |name: &&str| {
        ModuleFile::named(name).is_some_and(|it| !it.is_override())
            && !name.contains(['*', '#', '!', '/'])
            && !folder.has_file(Path::new(name))
    };
    let patterns = folder.read_text(Path::new(".gitignore")).unwrap_or_default();
    match patterns.lines().map(|it| it.trim().trim_start_matches('/')).find(is_missing_code) {
        Some(name) if failure.help.is_none() => failure.with_help(format!(
            "`.gitignore` hides `{name}`, which is not here and may declare what is missing"
        )),
        _ => failure,
    }
}

impl RootModule {
    /// Loads the root in `subfolder`, which is relative to the project's folder.
    pub fn load(
        project: &Project,
        subfolder: &Path,
        given: &RootOptions,
    ) -> Result<RootModule, Diagnostic> {
        RootModule::in_folder(project, project.folder_at(subfolder), given)
    }

    /// Loads the same root in another version of the files, or with other values.
    pub fn reload(&self, project: &Project, given: &RootOptions) -> Result<RootModule, Diagnostic> {
        let folder = &self.config.folder;
        RootModule::in_folder(
            project,
            folder.home().map_or_else(|| folder.clone(), |it| Folder::new(&project.vfs, it)),
            given,
        )
    }

    /// Loads the root in `folder`, which may be outside the project's folder, as a case's code may be.
    pub fn in_folder(
        project: &Project,
        folder: Folder,
        given: &RootOptions,
    ) -> Result<RootModule, Diagnostic> {
        let module = Linker::new(project, given).load(folder.clone(), &BTreeSet::new());
        let module = module.map_err(|it| with_ignored_code(it, &folder))?;
        match module.unit.as_ref().map(|it| &it.process_variables).filter(|it| !it.is_empty()) {
            Some(read) if module.shows_environment_in_keys() => {
                Linker::new(project, given).load(folder, read)
            }
            _ => Ok(module),
        }
    }

    /// Whether an instance key may contain the value of an environment variable: the key depends on
    /// a secret, and has a word that is not in the code. Reports show every address, so untrusted
    /// code could otherwise print any variable by passing `get_env(...)` to `for_each`.
    fn shows_environment_in_keys(&self) -> bool {
        let tracked = computed_calls::simulate_first_apply(&self.config, &self.inputs);
        let is_secret =
            |node| tracked.repetitions.get(&node).is_some_and(|it| it.privacy == Privacy::Secret);
        let units = self.unit.iter().flat_map(|it| it.sources.files());
        let code: Vec<_> =
            self.config.sources.files().chain(units).filter(|it| !it.1.is_secret).collect();
        let is_written = |word: &str| code.iter().any(|it| it.1.text.contains(word));
        let is_new = |name: &Text| !name.split(|c: char| !c.is_alphanumeric()).all(is_written);
        let has_generated_secret = self.config.sources.files().any(|it| it.1.is_secret);
        tracked.failure.is_some()
            && tracked.repetitions.values().any(|it| it.privacy == Privacy::Secret)
            || tracked.arguments.keys().any(|address| {
                let node = self.config.node_of(&address.resource);
                let mut owners =
                    node.into_iter().flat_map(|it| self.config.calls_around(it).chain([it]));
                let mut keys = address.module_keys.iter().chain([&address.key]);
                (has_generated_secret || owners.any(is_secret))
                    && keys.any(|it| matches!(it, Key::Name(name) if is_new(name)))
            })
    }
}
