//! The evaluated contents of a Terragrunt file, and how an included file is merged with its includer.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tfchurn_sim::source::Span;
use tfchurn_sim::value::{Digest, Guess, Marks, Text, Value};

use super::generate::GeneratedFile;

/// A value, and where it is written.
#[derive(Clone)]
pub(super) struct Setting {
    pub value: Value,
    pub span: Span,
}

/// A block or a setting that can change the values or the code, and that is not simulated.
#[derive(Clone)]
pub(super) struct Unsimulated {
    pub span: Span,
    /// A hash of its settings and of the files that it names.
    pub fingerprint: Digest,
}

/// One evaluated Terragrunt file, or several that have been merged.
#[derive(Clone, Default)]
pub(super) struct EvaluatedFile {
    pub locals: Option<Value>,
    /// The settings of each `dependency` block, as an object.
    pub dependencies: BTreeMap<Text, Setting>,
    /// The value of `dependency.<name>` for each dependency: an object with its `outputs`.
    pub outputs: BTreeMap<Text, Value>,
    pub included: Vec<PathBuf>,
    pub inputs: BTreeMap<Text, Setting>,
    /// The expressions in `inputs` whose keys are unknown too, such as an argument of `merge` that
    /// cannot be evaluated.
    pub unknown_inputs: Vec<Setting>,
    /// The guesses that decide which names `inputs` has. A real run may set any other variable too.
    pub name_guesses: Vec<Guess>,
    /// The value of `terraform.source`. If that is a conditional, the value of each branch follows
    /// it.
    pub sources: Vec<Setting>,
    /// The settings of each `extra_arguments` block, in order, with its name.
    pub extra_arguments: Vec<(Text, Setting)>,
    /// The blocks and settings that are not simulated, keyed by the name that reports use for them.
    pub unsimulated: BTreeMap<String, Unsimulated>,
    pub generated: BTreeMap<Text, GeneratedFile>,
    /// The settings of `remote_state`.
    pub remote_state: Option<Setting>,
    /// The role that Terragrunt assumes, which determines the AWS account.
    pub iam_role: Option<Setting>,
}

impl EvaluatedFile {
    /// Records that a map which depends on `guesses` is merged over the inputs so far, as in
    /// `merge(defaults, jsondecode(get_env("EXTRA", "{}")))`. In a real run it may override any of them.
    pub fn allow_overrides_by(&mut self, guesses: &[Guess]) {
        for input in self.inputs.values_mut().filter(|_| !guesses.is_empty()) {
            let marks = Marks { guesses: guesses.into(), ..Marks::default() };
            input.value = input.value.clone().with_marks(marks);
        }
        self.name_guesses.extend_from_slice(guesses);
    }

    /// Merges `includer`, the file that includes this one, on top of this one. `merges_deeply` is
    /// true for `merge_strategy = "deep"`.
    pub fn merged(mut self, includer: EvaluatedFile, merges_deeply: bool) -> EvaluatedFile {
        self.allow_overrides_by(&includer.name_guesses);
        for (settings, overrides) in
            [(&mut self.inputs, includer.inputs), (&mut self.dependencies, includer.dependencies)]
        {
            for (name, mut setting) in overrides {
                if let Some(under) = settings.get(&name).filter(|_| merges_deeply) {
                    setting.value = merged(&under.value, &setting.value);
                }
                settings.insert(name, setting);
            }
        }
        if !includer.sources.is_empty() {
            self.sources = includer.sources;
        }
        for (name, block) in includer.extra_arguments {
            match self.extra_arguments.iter_mut().find(|it| it.0 == name) {
                Some(existing) => existing.1 = block,
                None => self.extra_arguments.push((name, block)),
            }
        }
        self.unknown_inputs.extend(includer.unknown_inputs);
        self.outputs.extend(includer.outputs);
        self.unsimulated.extend(includer.unsimulated);
        self.generated.extend(includer.generated);
        self.remote_state = includer.remote_state.or(self.remote_state);
        self.iam_role = includer.iam_role.or(self.iam_role);
        EvaluatedFile { locals: includer.locals, included: includer.included, ..self }
    }

    /// The value that `include` and `read_terragrunt_config` expose.
    pub fn to_value(&self) -> Value {
        let inputs =
            Value::object(self.inputs.iter().map(|(name, it)| (name.clone(), it.value.clone())));
        let generated = self.generated.iter().map(|(name, it)| (name.clone(), it.settings.clone()));
        let source = self.sources.first().map_or(Value::NULL, |it| it.value.clone());
        let members = [
            ("dependency", Value::object(self.outputs.clone())),
            ("generate", Value::object(generated)),
            ("inputs", self.unknown_inputs.first().map_or(inputs, |it| it.value.clone())),
            ("locals", self.locals.clone().unwrap_or(Value::NULL)),
            ("remote_state", self.remote_state.as_ref().map_or(Value::NULL, |it| it.value.clone())),
            ("terraform", Value::object([("source".into(), source)])),
        ];
        Value::object(members.map(|(name, it)| (name.into(), it)))
    }
}

/// Terragrunt's deep merge: maps are merged recursively, and lists are concatenated.
fn merged(under: &Value, over: &Value) -> Value {
    let both = match (under.as_map().zip(over.as_map()), under.as_seq().and(over.as_seq())) {
        (Some((under, over)), _) => {
            let overrides = over.entries().map(|(key, it)| {
                (key.clone(), under.get(key).map_or(it.clone(), |under| merged(under, it)))
            });
            let all = under.entries().map(|(key, it)| (key.clone(), it.clone())).chain(overrides);
            Value::object(all.collect::<BTreeMap<_, _>>())
        }
        (_, Some(_)) => Value::tuple([under.children(), over.children()].concat()),
        _ => return over.clone(),
    };
    both.with_marks_of(under).with_marks_of(over)
}
