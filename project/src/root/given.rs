//! What a root is given from outside its folder.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tfchurn_sim::config::LoadOptions;
use tfchurn_sim::guesses::Choices;
use tfchurn_sim::scenario::VariableSource;
use tfchurn_sim::semantics::Named;
use tfchurn_sim::value::{Text, Value};

use crate::layout::Role;
use crate::project::Project;
use crate::settings::Environment;

#[derive(Clone, Default)]
pub struct Given {
    /// If empty, the folder's settings or its `required_version` decide.
    pub semantics: Vec<Named>,
    /// A case's own values, which the folder's files give way to and `variables` overrides.
    pub values: BTreeMap<Text, Value>,
    /// From the command line.
    pub variables: Vec<VariableSource>,
    /// The variables of the process, for `TF_VAR_` and `get_env`.
    pub process: Arc<BTreeMap<Text, Text>>,
    pub workspace: Option<Text>,
    /// `None` for the folder's own values.
    pub environment: Option<Environment>,
    /// The values that a guess is known not to be, as each has an environment of its own.
    pub excluded: Choices,
    pub load: LoadOptions,
    /// A state to start from, in place of a first apply.
    pub state: Option<PathBuf>,
    /// Whether a value for a variable that is not there is passed over.
    pub allows_undeclared: bool,
    /// If the layout around it is known. It otherwise has the role that it shows by itself.
    pub role: Option<Role>,
    /// For the head of a change, its base. Other roots are applied over their state in that.
    pub base: Option<Project>,
    /// Whether it is one side of a change, so that whatever may reach it must be recorded.
    pub is_compared: bool,
}

impl Given {
    #[must_use]
    pub fn in_environment(&self, environment: Option<&Environment>) -> Given {
        Given { environment: environment.cloned(), ..self.clone() }
    }

    pub fn has_variable_file(&self) -> bool {
        self.variables.iter().any(|it| matches!(it, VariableSource::File(_)))
    }

    /// What holds for every root, without what the user meant for the one that they named.
    #[must_use]
    pub fn for_any_root(&self) -> Given {
        let Given { semantics, process, load, base, is_compared, .. } = self.clone();
        Given { semantics, process, load, base, is_compared, ..Given::default() }
    }
}
