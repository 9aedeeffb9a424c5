//! The values that scripts and pipelines pass to Terraform. We cannot tell which root they are for,
//! so they are never used as values: they only show that the files are not all there is.

use std::path::{Path, PathBuf};

use tfchurn_sim::files::Vfs;
use tfchurn_sim::limits;
use tfchurn_sim::value::Text;

use crate::paths::{file_name, is_variable_file};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Passed {
    /// `-var name=`, which is stronger than any file.
    Flag(Text),
    /// `TF_VAR_name`, which is stronger only than a default or a unit's input.
    Environment(Text),
    /// `-var-file`, with a path that is spelled out.
    File(PathBuf),
}

impl Passed {
    /// Each, however it is quoted, with the line that it is on.
    pub fn in_text(text: &str) -> Vec<(Passed, &str)> {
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
                    .then(|| Passed::File(path.into()))
            }
            None => {
                let rest = rest.trim_start_matches(QUOTING);
                let own = name(rest);
                (!own.starts_with('-') && rest[own.len()..].starts_with('='))
                    .then_some(Passed::Flag(own))
            }
        };
        let mut all = Vec::new();
        for line in text.lines() {
            let variables = line.split("TF_VAR_").skip(1).map(|it| Passed::Environment(name(it)));
            all.extend(
                line.split("-var").skip(1).filter_map(flag).chain(variables).map(|it| (it, line)),
            );
        }
        all
    }

    pub fn variable(&self) -> Option<&Text> {
        match self {
            Passed::Flag(name) | Passed::Environment(name) => Some(name),
            Passed::File(_) => None,
        }
    }
}

/// Empty for prose, for Terragrunt's files, which are really read, and for what is not text.
pub fn script_text(vfs: &Vfs, file: &Path) -> String {
    let is_script = file.extension().is_none_or(|it| it != "md" && it != "hcl");
    let bytes = is_script.then(|| vfs.unrecorded().read(file, limits::FILE_BYTES).ok()).flatten();
    bytes.and_then(|it| String::from_utf8(it).ok()).unwrap_or_default()
}

/// What all those in a repository pass.
#[derive(Debug)]
pub(crate) struct Scripts {
    /// Each with the script that passes it.
    passed: Vec<(Passed, PathBuf)>,
    files: Vec<PathBuf>,
}

impl Scripts {
    pub fn among(vfs: &Vfs, files: Vec<PathBuf>) -> Scripts {
        let of_file = |file: &PathBuf| {
            Vec::from_iter(
                Passed::in_text(&script_text(vfs, file)).into_iter().map(|it| (it.0, file.clone())),
            )
        };
        Scripts { passed: files.iter().flat_map(of_file).collect(), files }
    }

    /// One that may override the value which a variables file, or else a unit, gives to `name`.
    pub fn overriding(
        &self,
        name: &Text,
        is_unit: bool,
        may_set_it: impl Fn(&Path) -> bool,
    ) -> Option<&Path> {
        let overrides = |passed: &Passed| match passed {
            Passed::Flag(own) => own == name,
            Passed::Environment(own) => is_unit && own == name,
            Passed::File(path) => {
                let mut alike =
                    self.files.iter().filter(|it| it.file_name() == path.file_name()).peekable();
                // A variables file that is there is tried as an environment. One that is not may set anything.
                alike.peek().is_none()
                    || alike.any(|it| !is_variable_file(&file_name(it)) && may_set_it(it))
            }
        };
        self.passed.iter().find(|it| overrides(&it.0)).map(|it| &*it.1)
    }
}
