//! Terragrunt's built-in functions. Those that would run a program or call a cloud, such as `run_cmd`,
//! return a gap instead.

use std::path::{Path, PathBuf};

use tfchurn_sim::config::{Folder, tidy};
use tfchurn_sim::eval::{self, Functions};
use tfchurn_sim::guesses::fingerprint;

use tfchurn_sim::source::Span;
use tfchurn_sim::value::{Digest, Guess, GuessSource, Privacy, Text, Value};

use super::reader::{Reader, UNIT_FILE, unit_file};
use crate::paths::relative;

/// What the functions need to know about the file that calls them. All paths are real.
pub(super) struct FunctionContext<'a> {
    pub reader: &'a Reader<'a>,
    pub folder: &'a Path,
    pub parents: Vec<Parent>,
    /// Evaluates another file, for `read_terragrunt_config`.
    pub read_config: fn(&Reader, &Path) -> Result<Value, String>,
}

/// The folder of an included file, with the label of its `include` block.
#[derive(Clone)]
pub(super) struct Parent {
    pub label: Text,
    pub folder: PathBuf,
}

fn text(path: impl AsRef<Path>) -> Value {
    Value::string(&path.as_ref().to_string_lossy())
}

impl Functions for FunctionContext<'_> {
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
            "get_env" => self.environment(named()?, fallback, span),
            "read_terragrunt_config" => {
                let (vfs, file) = (self.reader.vfs, file()?);
                match fallback.filter(|_| !vfs.exists(&file)) {
                    Some(fallback) => fallback,
                    None => {
                        (self.read_config)(self.reader, &unit_file(vfs, &file).unwrap_or(file))?
                    }
                }
            }
            "read_tfvars_file" => self.variables_as_json(&file()?)?,
            "mark_as_read" => named()?.into(),
            "get_platform" => std::env::consts::OS.replace("macos", "darwin").as_str().into(),
            "get_terraform_command" => "plan".into(),
            "get_terragrunt_source_cli_flag" => "".into(),
            "get_terraform_cli_args" => Value::tuple(vec!["plan".into()]),
            _ if name.starts_with("get_terraform_commands_that_need_") => {
                Value::tuple(vec!["apply".into(), "plan".into()])
            }
            _ => {
                let (guess, arguments) =
                    (Guess::of(GuessSource::Command(name.into())), Value::tuple(arguments.into()));
                let formula =
                    guess.formula.and((fingerprint(&arguments), self.named_files(&arguments)));
                let gap = Value::unsupported(span, format!("`{name}` is not run"));
                gap.with_guess(Guess { formula, is_unmodified: false, ..guess })
            }
        })
    }
}

impl FunctionContext<'_> {
    fn parent(&self, label: Option<&str>) -> &Path {
        let labelled = self.parents.iter().find(|it| label.is_none_or(|label| it.label == label));
        labelled.or(self.parents.first()).map_or(self.folder, |it| &it.folder)
    }

    fn find(&self, name: &str) -> Option<Value> {
        let is_inside =
            |it: &&Path| self.reader.checkout.as_ref().is_none_or(|top| it.starts_with(top));
        let parent_folders = self.folder.ancestors().skip(1).take_while(is_inside);
        parent_folders
            .map(|it| tidy(&it.join(name)))
            .find(|it| self.reader.vfs.exists(it))
            .map(text)
    }

    /// A hash of the repository's files that `value` mentions, such as a command's script.
    pub fn named_files(&self, value: &Value) -> Digest {
        self.reader.named_files(self.folder, value)
    }

    /// Implements `get_env`. An unset variable may be set in a real run, so its default is a guess.
    fn environment(&self, name: &str, fallback: Option<Value>, span: Span) -> Value {
        let context = self.reader.surroundings;
        let guess = Guess::of(GuessSource::Environment(name.into()));
        if let Some(declared_variables) = context.declared_variables.and_then(|it| it.get(name)) {
            // If other runs try other values of this variable, the declared value is still only a
            // guess.
            let is_still_a_guess = context.excluded.contains_key(&*guess.source);
            return if is_still_a_guess {
                declared_variables.clone().with_guess(guess)
            } else {
                declared_variables.clone()
            };
        }
        let gap = |why| Value::unsupported(span, format!("the environment variable {name} {why}"));
        match context.process.and_then(|it| it.get(name)).filter(|it| !it.is_empty()) {
            Some(_) if context.withheld.is_some_and(|it| it.contains(name)) => {
                gap("is not read, since a key that is made from it would be shown")
                    .with_guess(guess)
            }
            Some(text) => {
                self.reader.process_variables.borrow_mut().insert(name.into());
                Value::string(text).with_privacy(Privacy::Secret)
            }
            None => fallback.unwrap_or_else(|| gap("is not set")).with_guess(guess),
        }
    }

    fn variables_as_json(&self, file: &Path) -> Result<Value, String> {
        let body = self.reader.parse(file).map_err(|it| it.message)?;
        let values = body
            .attributes
            .iter()
            .map(|it| Some((it.name.text.clone(), eval::constant(&it.value).ok()?)));
        let values: Vec<_> =
            values.collect::<Option<_>>().ok_or("a value in the file is not a literal")?;
        let privacy = Folder::new(self.reader.vfs, self.folder).privacy_at(file);
        Ok(Value::string(&Value::object(values).to_json().to_string()).with_privacy(privacy))
    }
}
