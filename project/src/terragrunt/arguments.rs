//! Works out the variables and the workspace that `extra_arguments` blocks pass to `terraform plan`.

use std::path::{Path, PathBuf};

use tfchurn_sim::guesses::fingerprint;
use tfchurn_sim::scenario::VariableSource;
use tfchurn_sim::value::{Text, Value};

use super::file::{Setting, Unsimulated};

/// Flags that change the plan and are not simulated.
const UNSIMULATED_FLAGS: [&str; 7] =
    ["backend-config", "chdir", "destroy", "exclude", "replace", "state", "target"];

#[derive(Default)]
pub(super) struct ExtraArguments {
    /// For each block in turn: its arguments, its variables files, and then its `TF_VAR_` settings.
    /// This is the order in which they are read, and not their precedence.
    pub sources: Vec<VariableSource>,
    pub workspace: Option<Text>,
    /// The blocks that could not be fully simulated, each with its name in reports.
    pub unsimulated: Vec<(String, Unsimulated)>,
}

impl ExtraArguments {
    /// Reads `blocks`, each with its label. `locate` takes a path from a block and returns the
    /// file, or `None` if the file does not exist or may not be read.
    pub fn of(
        blocks: &[(Text, Setting)],
        locate: impl Fn(&Path) -> Option<PathBuf>,
    ) -> ExtraArguments {
        let mut all = ExtraArguments::default();
        for (name, Setting { value: block, span }) in blocks {
            let commands = block.get("commands").unwrap_or(&Value::NULL);
            let is_for = |command: &str| commands.children().contains(&command.into());
            let is_understood = match commands.is_wholly_known() && !is_for("plan") {
                false => all.add(block, &locate),
                true if !is_for("apply") => continue,
                // The block applies to `apply` but not to `plan`. `apply` makes its own plan, so if
                // the block sets variables or a workspace, that plan differs from the simulated
                // one.
                true => {
                    let mut for_apply = ExtraArguments::default();
                    for_apply.add(block, &locate)
                        && for_apply.sources.is_empty()
                        && for_apply.workspace.is_none()
                }
            };
            if !is_understood || !block.deep_marks().guesses.is_empty() {
                let unsimulated = Unsimulated { span: *span, fingerprint: fingerprint(block) };
                all.unsimulated.push((format!("`extra_arguments {name}`"), unsimulated));
            }
        }
        all
    }

    /// Adds what `block` passes, and returns whether all of it was understood.
    fn add(&mut self, block: &Value, locate: &impl Fn(&Path) -> Option<PathBuf>) -> bool {
        let list = |name| {
            let value = block.get(name).unwrap_or(&Value::NULL);
            Vec::from_iter(value.children().iter().map(|it| it.clone().with_marks_of(value)))
        };
        let (mut is_understood, arguments) = (block.is_wholly_known(), list("arguments"));
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let Some(flag) = word.as_str().and_then(|it| it.strip_prefix('-')) else { continue };
            let flag = flag.trim_start_matches('-');
            let (flag, given) = match flag.split_once('=') {
                Some((flag, text)) => (flag, Some((text, word))),
                None if flag.starts_with("var") => {
                    (flag, words.next().and_then(|it| Some((it.as_str()?, it))))
                }
                None => (flag, None),
            };
            let source = match (flag, given) {
                ("var", Some((text, word))) => {
                    text.split_once('=').map(|(name, text)| VariableSource::Flag {
                        name: name.into(),
                        text: text.into(),
                        privacy: word.privacy(),
                    })
                }
                ("var-file", Some((path, _))) => locate(path.as_ref()).map(VariableSource::File),
                _ => {
                    is_understood &= !UNSIMULATED_FLAGS.contains(&flag);
                    continue;
                }
            };
            is_understood &= source.is_some();
            self.sources.extend(source);
        }
        for (name, is_required) in [("required_var_files", true), ("optional_var_files", false)] {
            for found in list(name).iter().map(|it| locate(it.as_str()?.as_ref())) {
                is_understood &= found.is_some() || !is_required;
                self.sources.extend(found.map(VariableSource::File));
            }
        }
        for (name, value) in
            block.get("env_vars").and_then(Value::as_map).into_iter().flat_map(|it| it.entries())
        {
            let text =
                value.as_text().cloned().unwrap_or_else(|| value.to_json().to_string().into());
            match name.strip_prefix("TF_VAR_").filter(|_| value.is_wholly_known()) {
                Some(name) => self.sources.push(VariableSource::Environment {
                    name: name.into(),
                    text: text.into(),
                    privacy: value.privacy(),
                }),
                None if name == "TF_WORKSPACE" => self.workspace = value.as_text().cloned(),
                None => is_understood &= !name.starts_with("TF_CLI_ARGS"),
            }
        }
        is_understood
    }
}
