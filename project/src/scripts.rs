//! Finds the `-var`, `-var-file` and `TF_VAR_` settings that scripts and pipelines pass to Terraform,
//! and the features that they pass to Terragrunt.
//! We cannot tell which root they are for, so their values are never used. They only show that a real
//! run may override what the variables files say.

use std::path::{Path, PathBuf};

use tfchurn_sim::files::Vfs;
use tfchurn_sim::limits;
use tfchurn_sim::value::Text;

use crate::paths::{file_name, is_variable_file};

/// One way in which a script sets variables.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PassedVariable {
    /// `-var name=`, which overrides every file.
    Flag(Text),
    /// `TF_VAR_name`, which overrides only a default or a unit's input.
    Environment(Text),
    /// `-var-file` with a literal path.
    File(PathBuf),
}

impl PassedVariable {
    /// Finds every setting in `text`, however it is quoted, and returns each with its line.
    pub fn in_text(text: &str) -> Vec<(PassedVariable, &str)> {
        const QUOTING: [char; 6] = [' ', '=', '"', '\'', '\\', ','];
        let name = |it: &str| {
            Text::new(
                it.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-')
                    .next()
                    .unwrap_or(it),
            )
        };
        let flag = |rest: &str| match rest.strip_prefix("-file") {
            Some(rest) => {
                let path = rest.trim_start_matches(QUOTING).split(QUOTING).next()?;
                let is_plain = |c: char| c.is_alphanumeric() || "._-/".contains(c);
                (path.contains('.') && path.chars().all(is_plain))
                    .then(|| PassedVariable::File(path.into()))
            }
            None => {
                let rest = rest.trim_start_matches(QUOTING);
                let variable = name(rest);
                (!variable.starts_with('-') && rest[variable.len()..].starts_with('='))
                    .then_some(PassedVariable::Flag(variable))
            }
        };
        let mut all = Vec::new();
        for line in text.lines() {
            let variables =
                line.split("TF_VAR_").skip(1).map(|it| PassedVariable::Environment(name(it)));
            all.extend(
                line.split("-var").skip(1).filter_map(flag).chain(variables).map(|it| (it, line)),
            );
        }
        all
    }

    pub fn variable(&self) -> Option<&Text> {
        match self {
            PassedVariable::Flag(name) | PassedVariable::Environment(name) => Some(name),
            PassedVariable::File(_) => None,
        }
    }
}

/// Finds the Terragrunt features that `text` sets with `--feature` or `TG_FEATURE`, and returns the
/// name of each with its line.
pub fn features_in(text: &str) -> Vec<(Text, &str)> {
    let mut all = Vec::new();
    for line in text.lines() {
        for rest in ["--feature", "TG_FEATURE"].into_iter().flat_map(|it| line.split(it).skip(1)) {
            let words = rest.trim_start_matches('=').split([' ', '"', '\'', ',']);
            all.extend(words.filter_map(|it| Some((Text::new(it.split_once('=')?.0), line))));
        }
    }
    all
}

/// The text of a file that may be a script. It is empty for Markdown, for binary files, and for
/// `.hcl` files, which are evaluated instead of searched.
pub fn script_text(vfs: &Vfs, file: &Path) -> String {
    let is_script = file.extension().is_none_or(|it| it != "md" && it != "hcl");
    let bytes = is_script.then(|| vfs.unrecorded().read(file, limits::FILE_BYTES).ok()).flatten();
    bytes.and_then(|it| String::from_utf8(it).ok()).unwrap_or_default()
}

/// The settings that all the scripts in a repository pass.
#[derive(Debug)]
pub(crate) struct Scripts {
    settings: Vec<ScriptSetting>,
    /// Every file in the repository.
    files: Vec<PathBuf>,
}

#[derive(Debug)]
struct ScriptSetting {
    passed: PassedVariable,
    script: PathBuf,
}

impl Scripts {
    pub fn among(vfs: &Vfs, files: Vec<PathBuf>) -> Scripts {
        let of_file = |file: &PathBuf| {
            let setting = |(passed, _)| ScriptSetting { passed, script: file.clone() };
            Vec::from_iter(
                PassedVariable::in_text(&script_text(vfs, file)).into_iter().map(setting),
            )
        };
        Scripts { settings: files.iter().flat_map(of_file).collect(), files }
    }

    /// Returns a script that may override the value of the variable `name`. If `is_unit` is true,
    /// the value is a Terragrunt input, which a `TF_VAR_` setting can also override.
    /// `may_set_variable` says whether a file may set `name`.
    pub fn overriding(
        &self,
        name: &Text,
        is_unit: bool,
        may_set_variable: impl Fn(&Path) -> bool,
    ) -> Option<&Path> {
        let overrides = |passed: &PassedVariable| match passed {
            PassedVariable::Flag(variable) => variable == name,
            PassedVariable::Environment(variable) => is_unit && variable == name,
            PassedVariable::File(path) => {
                let mut same_name =
                    self.files.iter().filter(|it| it.file_name() == path.file_name()).peekable();
                // A `.tfvars` file in the repository is already tried as an environment.
                // A file that is not in the repository could set any variable.
                same_name.peek().is_none()
                    || same_name.any(|it| !is_variable_file(&file_name(it)) && may_set_variable(it))
            }
        };
        self.settings.iter().find(|it| overrides(&it.passed)).map(|it| &*it.script)
    }
}
