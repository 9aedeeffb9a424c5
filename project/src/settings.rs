//! `.tfchurn.hcl`: a folder's own settings and facts.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::{Diagnostic, Fault};
use tfchurn_sim::eval;
use tfchurn_sim::format::FormatVersion;
use tfchurn_sim::provider::Cloud;
use tfchurn_sim::source::Sources;
use tfchurn_sim::syntax::{Body, parse_body};
use tfchurn_sim::value::{Text, Value};

pub const SETTINGS_FILE: &str = ".tfchurn.hcl";

/// Paths are relative to the folder.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub format: FormatVersion,
    pub semantics: Option<String>,
    pub fail_on: Option<FailOn>,
    pub baseline: Option<PathBuf>,
    pub var_files: Vec<PathBuf>,
    pub append_only: Vec<Text>,
    pub vanish: bool,
    pub facts: Cloud,
}

/// The mildest finding that fails a check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Never,
}

impl Settings {
    /// The defaults, if the folder has no such file.
    pub fn read(folder: &Folder) -> Result<Settings, Diagnostic> {
        let path = Path::new(SETTINGS_FILE);
        if !folder.has_file(path) {
            return Ok(Settings::default());
        }
        let (text, mut sources) = (folder.read_text(path)?, Sources::default());
        let file = sources.add(folder.full_path(path), text.as_str().into());
        let settings = parse_body(&text, file)
            .and_then(|body| Settings::from_body(&body))
            .map_err(|fault| fault.locate(&sources))?;
        // The file may be anyone's, so it names nothing outside the repository.
        match settings
            .var_files
            .iter()
            .chain(&settings.baseline)
            .find(|named| !folder.is_in_repository(named))
        {
            Some(outside) => Err(Diagnostic::new(format!(
                "{SETTINGS_FILE} names `{}`, which is outside the repository",
                outside.display()
            ))),
            None => Ok(settings),
        }
    }

    fn from_body(body: &Body) -> Result<Settings, Fault> {
        if let Some(block) = body.blocks.first() {
            return Err(Fault::new(
                block.header(),
                format!("expected `{} = …`, not a block", block.kind.text),
            ));
        }
        let (mut entries, mut settings) = (Vec::new(), Settings::default());
        // Read again with each setting, so that an error is at the one to blame.
        for attribute in &body.attributes {
            entries.push((attribute.name.text.clone(), eval::constant(&attribute.value)?));
            let json = Value::object(entries.clone()).to_json().to_string();
            let message = |error: serde_json::Error| {
                error.to_string().rsplit_once(" at line").map(|(what, _)| what.to_owned())
            };
            settings = serde_json::from_str(&json).map_err(|error| {
                Fault::new(attribute.name.span, message(error).unwrap_or_default())
            })?;
        }
        Ok(settings)
    }
}
