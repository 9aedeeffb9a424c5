//! Terragrunt's own functions. None starts a program or asks a cloud: what those give is a gap.

use std::path::{Path, PathBuf};

use tfchurn_sim::config::tidy;
use tfchurn_sim::eval::{self, Functions};
use tfchurn_sim::source::Span;
use tfchurn_sim::value::{Text, Value};

use super::reader::{ENVIRONMENT, Reader};
use crate::paths::relative;

pub const UNIT_FILE: &str = "terragrunt.hcl";
/// A key made from a variable is printed, so code cannot ask for one with these in its name.
const CREDENTIAL_WORDS: [&str; 8] =
    ["AUTH", "CREDENTIAL", "KEY", "PASS", "PRIVATE", "SECRET", "TOKEN", "_PAT"];

/// Where a file is evaluated. All paths are real.
pub(super) struct Context<'a> {
    pub reader: &'a Reader<'a>,
    pub folder: &'a Path,
    /// The folders of the included files, by their labels.
    pub parents: Vec<(Text, PathBuf)>,
    /// Evaluates another file, for `read_terragrunt_config`.
    pub read_config: fn(&Reader, &Path) -> Result<Value, String>,
}

fn text(path: impl AsRef<Path>) -> Value {
    Value::string(&path.as_ref().to_string_lossy())
}

impl Functions for Context<'_> {
    fn call(&self, name: &str, arguments: &[Value], span: Span) -> Result<Value, String> {
        let (first, fallback) =
            (arguments.first().and_then(Value::as_str), arguments.get(1).cloned());
        let named = || first.ok_or("it takes a string");
        let file = || named().map(|it| tidy(&self.folder.join(it)));
        let top = || self.reader.checkout.as_deref().ok_or("this is not in a git repository");
        Ok(match name {
            "get_terragrunt_dir" => text(self.folder),
            "get_original_terragrunt_dir" => text(&self.reader.unit),
            "get_parent_terragrunt_dir" => text(self.parent(first)),
            "path_relative_to_include" => text(relative(self.folder, self.parent(first))),
            "path_relative_from_include" => text(relative(self.parent(first), self.folder)),
            "get_repo_root" => text(top()?),
            "get_path_from_repo_root" => text(relative(self.folder, top()?)),
            "get_path_to_repo_root" => text(relative(top()?, self.folder)),
            "find_in_parent_folders" => self
                .find(first.unwrap_or(UNIT_FILE))
                .or(fallback)
                .ok_or("no folder above has that file")?,
            "get_env" => environment(named()?, fallback, span),
            "read_terragrunt_config" => match (file()?, fallback) {
                (file, Some(fallback)) if !file.exists() => fallback,
                (file, _) if file.is_dir() => {
                    (self.read_config)(self.reader, &file.join(UNIT_FILE))?
                }
                (file, _) => (self.read_config)(self.reader, &file)?,
            },
            "read_tfvars_file" => self.variables_as_json(&file()?)?,
            "mark_as_read" => named()?.into(),
            "get_platform" => std::env::consts::OS.replace("macos", "darwin").as_str().into(),
            "get_terraform_command" => "plan".into(),
            "get_terragrunt_source_cli_flag" => "".into(),
            "get_terraform_cli_args" => Value::tuple(vec!["plan".into()]),
            _ if name.starts_with("get_terraform_commands_that_need_") => {
                Value::tuple(vec!["apply".into(), "plan".into()])
            }
            _ => Value::unsupported(span, format!("`{name}` is not run")),
        })
    }
}

impl Context<'_> {
    fn parent(&self, label: Option<&str>) -> &Path {
        let own = self.parents.iter().find(|it| label.is_none_or(|label| it.0 == label));
        own.or(self.parents.first()).map_or(self.folder, |it| &it.1)
    }

    fn find(&self, name: &str) -> Option<Value> {
        let is_inside =
            |it: &&Path| self.reader.checkout.as_ref().is_none_or(|top| it.starts_with(top));
        let above = self.folder.ancestors().skip(1).take_while(is_inside);
        above.map(|it| tidy(&it.join(name))).find(|it| it.exists()).map(text)
    }

    fn variables_as_json(&self, file: &Path) -> Result<Value, String> {
        let body = self.reader.parse(file).map_err(|it| it.message)?;
        let values = body
            .attributes
            .iter()
            .map(|it| Some((it.name.text.clone(), eval::constant(&it.value).ok()?)));
        let values: Vec<_> =
            values.collect::<Option<_>>().ok_or("a value in the file is not a literal")?;
        Ok(Value::string(&Value::object(values).to_json().to_string()))
    }
}

fn environment(name: &str, fallback: Option<Value>, span: Span) -> Value {
    let is_credential =
        CREDENTIAL_WORDS.iter().any(|it| name.to_uppercase().replace("PATH", "").contains(it));
    let own = std::env::var(name).ok().filter(|it| !it.is_empty());
    let gap = |why| Value::unsupported(span, format!("the environment variable {name} {why}"));
    let value = match own {
        Some(_) if is_credential => gap("may be a credential, and is not read"),
        Some(text) => Value::string(&text),
        None => fallback.unwrap_or_else(|| gap("is not set")),
    };
    value.with_origin(ENVIRONMENT)
}
