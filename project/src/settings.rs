//! Reads `.tfchurn.hcl`, which holds tfchurn's settings, environments and facts for a folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::{Diagnostic, SpanError};
use tfchurn_sim::eval;
use tfchurn_sim::files::Vfs;
use tfchurn_sim::format::FormatVersion;
use tfchurn_sim::provider::Cloud;
use tfchurn_sim::source::Sources;
use tfchurn_sim::syntax::{Body, parse_body};
use tfchurn_sim::value::{Text, Value};

use crate::paths::{ancestors_in_repository, named_like};

pub const SETTINGS_FILE: &str = ".tfchurn.hcl";

/// The contents of one `.tfchurn.hcl`. Paths are relative to its folder.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub format: FormatVersion,
    pub semantics: Option<String>,
    pub fail_on: Option<FailOn>,
    pub baseline: Option<PathBuf>,
    pub var_files: Vec<PathBuf>,
    /// The inputs whose elements are added and removed only at the end, as with `--append-only`.
    pub append_only: Vec<Text>,
    /// Whether to also simulate instances being deleted outside Terraform, as with `--vanish`.
    pub vanish: bool,
    pub facts: Cloud,
    /// Globs for the folders that `--recursive` skips.
    pub exclude: Vec<String>,
    #[serde(skip)]
    pub environments: Vec<Environment>,
}

/// One way in which a root is deployed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Environment {
    #[serde(skip)]
    pub name: String,
    /// Values for variables. They override the values in `var_files`.
    pub vars: BTreeMap<Text, Value>,
    /// Relative to the root module. Later files override earlier ones.
    pub var_files: Vec<PathBuf>,
    /// Environment variables, which `get_env` reads and which may be `TF_VAR_` values.
    pub env: BTreeMap<Text, Value>,
    pub workspace: Option<Text>,
}

/// The lowest severity that fails a check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Never,
}

impl Settings {
    /// Returns the defaults if the folder has no settings file.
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
        // The file is untrusted, so it may not name anything outside the repository.
        match settings
            .var_files
            .iter()
            .chain(&settings.baseline)
            .chain(settings.environments.iter().flat_map(|it| &it.var_files))
            .find(|named| !folder.is_in_repository(named))
        {
            Some(outside) => Err(Diagnostic::new(format!(
                "{SETTINGS_FILE} names `{}`, which is outside the repository",
                outside.display()
            ))),
            None => Ok(settings),
        }
    }

    fn from_body(body: &Body) -> Result<Settings, SpanError> {
        let mut settings: Settings = attributes(body)?;
        for block in &body.blocks {
            let (kind, header) = (&block.kind.text, block.header());
            let name = match &block.labels[..] {
                [name] if kind == "environment" => name.text.to_string(),
                _ if kind == "environment" => {
                    return Err(SpanError::new(header, "`environment` takes one name"));
                }
                _ => {
                    return Err(SpanError::new(
                        header,
                        format!("expected `{kind} = …`, not a block"),
                    ));
                }
            };
            if let Some(inner) = block.body.blocks.first() {
                return Err(SpanError::new(
                    inner.header(),
                    format!("expected `{} = …`, not a block", inner.kind.text),
                ));
            }
            if settings.environments.iter().any(|it| it.name == name) {
                return Err(SpanError::new(
                    header,
                    format!("the environment `{name}` is declared twice"),
                ));
            }
            settings.environments.push(Environment { name, ..attributes(&block.body)? });
        }
        let malformed = settings.exclude.iter().find_map(|it| globset::Glob::new(it).err());
        match malformed.zip(body.get("exclude")) {
            Some((why, list)) => Err(SpanError::new(list.span, why)),
            None => Ok(settings),
        }
    }
}

/// The folders that the settings in `folder`, or above it in the repository, exclude.
#[derive(Default)]
pub struct Exclusions(Vec<Exclusion>);

struct Exclusion {
    /// The real path of the folder that the glob is relative to.
    base: PathBuf,
    glob: GlobMatcher,
}

impl Exclusions {
    pub fn around(vfs: &Vfs, folder: &Path) -> Result<Exclusions, Diagnostic> {
        let mut all = Vec::new();
        for place in ancestors_in_repository(vfs, folder) {
            let settings = Settings::read(&Folder::new(vfs, named_like(vfs, &place, folder)))?;
            let globs = settings.exclude.iter().filter_map(|it| {
                GlobBuilder::new(it.trim_start_matches("./").trim_end_matches('/'))
                    .literal_separator(true)
                    .build()
                    .ok()
            });
            all.extend(
                globs.map(|it| Exclusion { base: place.clone(), glob: it.compile_matcher() }),
            );
        }
        Ok(Exclusions(all))
    }

    /// Whether the real path `path` is an excluded folder, or is under one.
    pub fn contains(&self, path: &Path) -> bool {
        self.0.iter().any(|Exclusion { base, glob }| {
            path.strip_prefix(base).is_ok_and(|rest| rest.ancestors().any(|it| glob.is_match(it)))
        })
    }
}

fn attributes<T: Default + DeserializeOwned>(body: &Body) -> Result<T, SpanError> {
    let (mut entries, mut settings) = (Vec::new(), T::default());
    // Deserialise again after each attribute, so that an error points at the attribute that caused it.
    for attribute in &body.attributes {
        entries.push((attribute.name.text.clone(), eval::constant(&attribute.value)?));
        let json = Value::object(entries.clone()).to_json().to_string();
        let message = |error: serde_json::Error| {
            error.to_string().rsplit_once(" at line").map(|(what, _)| what.to_owned())
        };
        settings = serde_json::from_str(&json).map_err(|error| {
            SpanError::new(attribute.name.span, message(error).unwrap_or_default())
        })?;
    }
    Ok(settings)
}
