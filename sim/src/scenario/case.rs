//! The `case.json` file: a scenario, the plans that real binaries made for it, and the findings
//! that it should give.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Record, Step, gather_variables};
use crate::config::{Config, Folder, LoadOptions};
use crate::diagnostic::Diagnostic;
use crate::format::{self, FormatVersion, is_default};
use crate::plan::Inputs;
use crate::provider::Cloud;
use crate::value::{Text, Value};

/// The name of the file that makes a folder a case.
pub const CASE_FILE: &str = "case.json";

/// The contents of a `case.json`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    /// The version of the file format.
    pub format: FormatVersion,
    /// One line that says what the case shows.
    pub title: String,
    /// Where the case comes from, such as the address of a bug report.
    #[serde(skip_serializing_if = "is_default")]
    pub source: Option<String>,
    /// Where the code is, when it is not beside this file.
    #[serde(skip_serializing_if = "is_default")]
    pub module: Option<CodeLocation>,
    /// Where each remote module is, by the `source` of its call.
    #[serde(skip_serializing_if = "is_default")]
    pub remote_modules: BTreeMap<Text, CodeLocation>,
    /// Facts about the cloud that the case adds to the built-in ones.
    #[serde(skip_serializing_if = "is_default")]
    pub facts: Cloud,
    /// The value of `terraform.workspace`. `None` means `default`.
    #[serde(skip_serializing_if = "is_default")]
    pub workspace: Option<Text>,
    /// Whether the code is known to be free of hazards. A real binary is then at fault if a plan
    /// fails, if an apply fails where no step asks for that, or if the plans do not converge.
    #[serde(skip_serializing_if = "is_default")]
    pub sound: bool,
    /// The values of root variables at the start.
    pub vars: BTreeMap<Text, Value>,
    /// The steps to run after the first apply.
    pub steps: Vec<Step>,
    /// The findings that the oracles must report. An empty list claims that no insertion, removal
    /// or taint gives a finding.
    #[serde(skip_serializing_if = "is_default")]
    pub finds: Option<Vec<ExpectedFinding>>,
    /// What real binaries planned, by release, with one record for each step.
    #[serde(skip_serializing_if = "is_default")]
    pub recorded: BTreeMap<String, Vec<Record>>,
}

/// A finding that the oracles must report under the release `on`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedFinding {
    /// The name of the oracle.
    pub oracle: String,
    /// The resource that the finding is about.
    pub resource: String,
    /// The name of the release.
    pub on: String,
}

/// A folder of code, within the case or in a repository.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct CodeLocation {
    /// The repository, as `owner/name`. Without one, `path` is within the case's folder.
    #[serde(skip_serializing_if = "is_default")]
    pub repo: Option<String>,
    /// The commit of the repository.
    #[serde(skip_serializing_if = "is_default")]
    pub commit: Option<String>,
    /// The folder within the repository or the case.
    #[serde(skip_serializing_if = "is_default")]
    pub path: Option<PathBuf>,
}

impl Case {
    /// Reads the case in `folder`. Returns `None` if the folder has no case file.
    pub fn read(folder: &Folder) -> Result<Option<Case>, Diagnostic> {
        let path = Path::new(CASE_FILE);
        let read = || format::from_json(&folder.full_path(path), &folder.read_text(path)?);
        folder.has_file(path).then(read).transpose()
    }

    /// Loads `code` with the case's facts added.
    pub fn load(&self, code: Folder, mut options: LoadOptions) -> Result<Config, Diagnostic> {
        Arc::make_mut(&mut options.knowledge).add_facts(self.facts.clone());
        Config::load(code, options)
    }

    /// Returns the starting inputs: the folder's variable files, overridden by `vars`.
    pub fn inputs(&self, config: &Config) -> Result<Inputs, Diagnostic> {
        if let Some(name) = self.vars.keys().find(|name| config.root_variable(name).is_none()) {
            return Err(Diagnostic::new(format!(
                "`vars` in {CASE_FILE} sets `{name}`, but there is no such variable"
            )));
        }
        let mut inputs = gather_variables(config, &[])?;
        inputs.set(self.vars.clone(), crate::value::Privacy::Public);
        Ok(Inputs { workspace: self.workspace.clone(), ..inputs })
    }

    /// Returns the text of the case file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}
