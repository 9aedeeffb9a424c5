//! The values of root variables, from every source that Terraform reads, in its precedence.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::config::ModuleId;
use crate::config::{Config, Variable};
use crate::diagnostic::{Diagnostic, SpanError};
use crate::plan::Inputs;
use crate::source::{FileId, Sources};
use crate::value::{Privacy, Text, Value};
use crate::{eval, limits, syntax};

/// A source of variable values other than the files that Terraform loads automatically.
#[derive(Clone, Debug)]
pub enum VariableSource {
    /// One of Terragrunt's `inputs`, which reach Terraform through the environment.
    Input {
        /// The variable's name.
        name: Text,
        /// The value as Terragrunt evaluated it.
        value: Value,
        /// Who may see the value.
        privacy: Privacy,
    },
    /// A `TF_VAR_name` environment variable.
    Environment {
        /// The variable's name, without the prefix.
        name: String,
        /// The unparsed value.
        text: String,
        /// Who may see the value.
        privacy: Privacy,
    },
    /// A `-var` flag.
    Flag {
        /// The variable's name.
        name: String,
        /// The unparsed value.
        text: String,
        /// Who may see the value.
        privacy: Privacy,
    },
    /// A value that is already parsed. It has the precedence of a flag.
    Value {
        /// The variable's name.
        name: Text,
        /// The value, which carries its privacy.
        value: Value,
    },
    /// A `-var-file` flag, with a path relative to the working directory.
    File(PathBuf),
}

type VariableValues = BTreeMap<Text, Value>;

/// Collects the values of the root variables. From the lowest precedence, the sources are: the
/// environment, `terraform.tfvars`, its JSON form, `*.auto.tfvars` by name, and then flags and
/// files in the order given. A later value replaces an earlier one completely.
pub fn gather_variables(config: &Config, sources: &[VariableSource]) -> Result<Inputs, Diagnostic> {
    let mut inputs =
        Inputs { privacy: std::sync::Arc::new(secret_defaults(config)), ..Inputs::default() };
    for source in sources {
        match source {
            VariableSource::Input { name, value, privacy }
                if let Some(variable) = config.root_variable(name) =>
            {
                inputs.set([(name.clone(), from_input(variable, value))], *privacy);
            }
            VariableSource::Environment { name, text, privacy }
                if let Some(variable) = config.root_variable(name) =>
            {
                let value = from_raw(variable, &format!("TF_VAR_{name}"), text)?;
                inputs.set([(name.into(), value)], *privacy);
            }
            _ => {}
        }
    }
    let folder = &config.folder;
    for path in &automatic_files(config) {
        let values = from_file(config, folder.full_path(path), folder.read_text(path)?)?;
        inputs.set(values, folder.privacy(path));
    }
    for source in sources {
        match source {
            VariableSource::Input { .. } | VariableSource::Environment { .. } => {}
            VariableSource::File(path) => {
                inputs.set(read_variables(config, path)?, folder.privacy_at(path));
            }
            VariableSource::Value { name, value } => {
                let declared = config.root_variable(name).map(|_| (name.clone(), value.clone()));
                inputs.set(declared, value.privacy());
            }
            VariableSource::Flag { name, text, privacy } => {
                let undeclared = || {
                    Diagnostic::new(format!("`-var` sets `{name}`, but there is no such variable"))
                };
                let variable = config.root_variable(name).ok_or_else(undeclared)?;
                let value = from_raw(variable, &format!("-var {name}"), text)?;
                inputs.set([(name.into(), value)], *privacy);
            }
        }
    }
    Ok(inputs)
}

/// Returns the variable files that Terraform loads automatically, from the lowest precedence.
pub fn automatic_files(config: &Config) -> Vec<PathBuf> {
    let names = config.folder.file_names(Path::new("")).unwrap_or_default();
    let stem = |name: &String| name.strip_suffix(".json").unwrap_or(name).to_owned();
    // Some repositories commit `terraform.tfvars` as a link to a file that each user has to create.
    // Terraform skips the link if that file is missing.
    let exists = |name: &String| {
        let read = config.folder.read(Path::new(name));
        !read.is_err_and(|it| it.kind() == std::io::ErrorKind::NotFound)
    };
    let usual = names.iter().filter(|name| stem(name) == "terraform.tfvars" && exists(name));
    let others =
        names.iter().filter(|name| stem(name).ends_with(".auto.tfvars") && !name.starts_with(".#"));
    usual.chain(others).map(Into::into).collect()
}

/// Reads the values in one variables file. `path` is relative to the working directory.
pub fn read_variables(config: &Config, path: &Path) -> Result<VariableValues, Diagnostic> {
    let text = match config.folder.vfs() {
        Some(vfs) => vfs.read_text(path)?,
        None => config.folder.read_text(path)?,
    };
    from_file(config, path.into(), text)
}

/// Parses the text of a flag or an environment variable. It is a plain string, unless the variable
/// declares a type that is not primitive.
fn from_raw(variable: &Variable, origin: &str, text: &str) -> Result<Value, Diagnostic> {
    if !variable.is_typed || variable.constraint.ty().is_primitive() {
        return Ok(Value::string(text));
    }
    literal(text).map_err(|fault| {
        Diagnostic::new(format!("cannot read the value of `{origin}`: {}", redact(fault)))
    })
}

/// Returns the value that `variable` receives for a Terragrunt input, which reaches Terraform as
/// text.
pub fn from_input(variable: &Variable, value: &Value) -> Value {
    let is_parsed = variable.is_typed && !variable.constraint.ty().is_primitive();
    match value.as_str() {
        Some(text) if is_parsed => literal(text).unwrap_or(value.clone()),
        None if !is_parsed && !value.has_made_up() => Value::string(&value.to_json().to_string()),
        _ => value.clone(),
    }
}

/// Parses a value that a user typed for a step: as HCL or JSON if possible, and otherwise as a
/// plain string. Text that starts with a bracket, a brace or a quote must parse.
pub fn parse_setting(text: &str) -> Result<Value, SpanError> {
    let is_structured = text.trim_start().starts_with(['[', '{', '"']);
    literal(text).or_else(|fault| if is_structured { Err(fault) } else { Ok(Value::string(text)) })
}

fn literal(text: &str) -> Result<Value, SpanError> {
    let expr = syntax::parse_expression(text, FileId::default())?;
    known(eval::constant(&expr)?, &expr)
}

fn known(value: Value, expr: &syntax::Expr) -> Result<Value, SpanError> {
    value
        .is_wholly_known()
        .then_some(value)
        .ok_or_else(|| SpanError::new(expr.span, "expected a literal value"))
}

fn assigned(line: &syntax::Attribute) -> Result<Value, SpanError> {
    eval::literal(&line.value).and_then(|value| known(value, &line.value)).map_err(redact)
}

/// Removes the user's text from an error message, since any value may be a secret. Quoted
/// punctuation, such as an unexpected `}`, is kept.
fn redact(fault: SpanError) -> SpanError {
    let mut message = String::new();
    for (at, part) in fault.message.to_string().split('`').enumerate() {
        match (at % 2, part.split_once('"')) {
            (0, Some((before, _))) => {
                return SpanError::new(fault.span, message + before + "(not shown)");
            }
            (0, None) => message += part,
            _ if part.contains(char::is_alphanumeric) => message += "a bare word",
            _ => message += &format!("`{part}`"),
        }
    }
    SpanError::new(fault.span, message)
}

/// Parses a variables file. Like Terraform, this skips values for variables that are not declared.
fn from_file(config: &Config, path: PathBuf, text: String) -> Result<VariableValues, Diagnostic> {
    let is_json = path.extension().is_some_and(|extension| extension == "json");
    limits::PUNCTUATION
        .check(limits::punctuation(&text))
        .map_err(|limit| Diagnostic::new(format!("cannot read `{}`: {limit}", path.display())))?;
    let mut sources = Sources::default();
    let file = sources.add(path, text.as_str().into());
    let read = || {
        let body = if is_json {
            syntax::parse_json_values(&text, file)
        } else {
            syntax::parse_body(&text, file)
        };
        let body = body.map_err(redact)?;
        if let Some(block) = body.blocks.first() {
            return Err(SpanError::new(
                block.header(),
                "a variables file holds `name = value` lines, not blocks",
            ));
        }
        let names: BTreeSet<_> = config.root_variables().map(|(_, name, _)| name).collect();
        let declared = body.attributes.iter().filter(|it| names.contains(&it.name.text));
        declared.map(|it| Ok((it.name.text.clone(), assigned(it)?))).collect()
    };
    // The line with the error may hold a secret, so the message gives its number and not its text.
    read().map_err(|fault| Diagnostic::new(fault.locate(&sources)))
}

/// Returns the variables whose defaults are secret, because git ignores their file or it is
/// generated from the environment.
fn secret_defaults(config: &Config) -> BTreeMap<Text, Privacy> {
    let declarations = config[ModuleId::ROOT].blocks.iter().filter(|it| it.kind.text == "variable");
    let is_secret = |it: &&syntax::Block| {
        it.body.get("default").is_some_and(|it| config.sources[it.span.file].is_secret)
    };
    declarations
        .filter(is_secret)
        .filter_map(|it| Some((it.labels.first()?.text.clone(), Privacy::Secret)))
        .collect()
}
