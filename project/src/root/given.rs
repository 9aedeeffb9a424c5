//! [`RootOptions`]: the inputs for loading a root that do not come from its folder.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tfchurn_sim::config::LoadOptions;
use tfchurn_sim::guesses::GuessChoices;
use tfchurn_sim::scenario::VariableSource;
use tfchurn_sim::semantics::NamedSemantics;
use tfchurn_sim::value::{Text, Value};

use crate::layout::Role;
use crate::project::Project;
use crate::settings::Environment;

/// What the command line, the process and the caller supply when a root is loaded.
#[derive(Clone, Default)]
pub struct RootOptions {
    /// The semantics from `--semantics`. If empty, the folder's settings or its `required_version`
    /// decide.
    pub semantics: Vec<NamedSemantics>,
    /// The values from a `case.json`. They override the folder's variables files, and `variables`
    /// overrides them.
    pub values: BTreeMap<Text, Value>,
    /// The `-var` and `-var-file` flags, in order.
    pub variables: Vec<VariableSource>,
    /// The environment variables of the process, for `TF_VAR_` and `get_env`.
    pub process_environment: Arc<BTreeMap<Text, Text>>,
    pub workspace: Option<Text>,
    /// The environment to load the root in, or `None` to use only the values that the folder loads
    /// by default.
    pub environment: Option<Environment>,
    /// For each guess, the values that it is taken not to have in this load, because each of those
    /// values is tried in a separate environment.
    pub excluded_guess_values: GuessChoices,
    pub load: LoadOptions,
    /// A state to start from, in place of a first apply.
    pub state: Option<PathBuf>,
    /// Whether a value for an undeclared variable is ignored instead of being an error.
    pub allows_undeclared: bool,
    /// The role, if the surrounding layout is known. Otherwise it is decided from the folder alone.
    pub role: Option<Role>,
    /// If this root is in the head of a change, the project of the base. Each root whose outputs it
    /// reads is applied in the base first and then in the head, so that unchanged resources keep
    /// their ids.
    pub base: Option<Project>,
    /// Whether `diff` is comparing this root. If so, it also loads the roots whose outputs it only
    /// might read, so that a change to any of them is noticed.
    pub is_compared: bool,
}

impl RootOptions {
    #[must_use]
    pub fn in_environment(&self, environment: Option<&Environment>) -> RootOptions {
        RootOptions { environment: environment.cloned(), ..self.clone() }
    }

    pub fn has_variable_file(&self) -> bool {
        self.variables.iter().any(|it| matches!(it, VariableSource::File(_)))
    }

    /// Keeps what applies to every root, and drops what the user meant only for the root they named.
    #[must_use]
    pub fn for_any_root(&self) -> RootOptions {
        let RootOptions {
            semantics, process_environment: process, load, base, is_compared, ..
        } = self.clone();
        RootOptions {
            semantics,
            process_environment: process,
            load,
            base,
            is_compared,
            ..RootOptions::default()
        }
    }
}
