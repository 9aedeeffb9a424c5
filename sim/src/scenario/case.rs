//! `case.json`: a scenario, with what real binaries planned for it and what it should reveal.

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

pub const CASE_FILE: &str = "case.json";

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    pub format: FormatVersion,
    pub title: String,
    #[serde(skip_serializing_if = "is_default")]
    pub source: Option<String>,
    /// Where the code is, when it is not beside this file.
    #[serde(skip_serializing_if = "is_default")]
    pub module: Option<CodeLocation>,
    /// Where the modules that it calls are, by their `source`.
    #[serde(skip_serializing_if = "is_default")]
    pub remote_modules: BTreeMap<Text, CodeLocation>,
    #[serde(skip_serializing_if = "is_default")]
    pub facts: Cloud,
    /// `None` is `default`.
    #[serde(skip_serializing_if = "is_default")]
    pub workspace: Option<Text>,
    /// Whether the code is known to be free of hazards, so that a real binary is at fault if a plan
    /// fails, if an apply fails where no step says so, or if it does not settle.
    #[serde(skip_serializing_if = "is_default")]
    pub sound: bool,
    pub vars: BTreeMap<Text, Value>,
    pub steps: Vec<Step>,
    /// An empty list claims that no add, remove or taint gives any finding.
    #[serde(skip_serializing_if = "is_default")]
    pub finds: Option<Vec<Claim>>,
    /// By release, one record for each step.
    #[serde(skip_serializing_if = "is_default")]
    pub recorded: BTreeMap<String, Vec<Record>>,
}

/// A finding that the oracles must report under the release `on`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub oracle: String,
    pub resource: String,
    pub on: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct CodeLocation {
    /// As `owner/name`. With none, `path` is within the case's own folder.
    #[serde(skip_serializing_if = "is_default")]
    pub repo: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub path: Option<PathBuf>,
}

impl Case {
    /// `None` if the folder has no case file.
    pub fn read(folder: &Folder) -> Result<Option<Case>, Diagnostic> {
        let path = Path::new(CASE_FILE);
        let read = || format::from_json(&folder.full_path(path), &folder.read_text(path)?);
        folder.has_file(path).then(read).transpose()
    }

    /// Loads `code` with the case's own facts.
    pub fn load(&self, code: Folder, mut options: LoadOptions) -> Result<Config, Diagnostic> {
        Arc::make_mut(&mut options.knowledge).add_facts(self.facts.clone());
        Config::load(code, options)
    }

    /// The folder's own variable files, and then `vars`.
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

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}
