//! What one of Terragrunt's files says, and how two of them are merged.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tfchurn_sim::source::Span;
use tfchurn_sim::value::{Digest, Text, Value};

use super::generate::Generated;

#[derive(Clone)]
pub(super) struct Setting {
    pub value: Value,
    pub span: Span,
}

/// A block or a setting that can change the values or the code, and that we do not carry out.
#[derive(Clone)]
pub(super) struct Unread {
    pub span: Span,
    /// Of what it says, and of the files that it names.
    pub fingerprint: Digest,
}

#[derive(Clone, Default)]
pub(super) struct File {
    pub locals: Option<Value>,
    /// The settings of each `dependency` block, as an object.
    pub dependencies: BTreeMap<Text, Setting>,
    /// The same with their `outputs`, as expressions see them.
    pub outputs: BTreeMap<Text, Value>,
    pub included: Vec<PathBuf>,
    pub inputs: BTreeMap<Text, Setting>,
    /// The parts of `inputs` of which not even the names are known.
    pub unknown_inputs: Vec<Setting>,
    /// What `terraform.source` comes to, and then what it would come to under other conditions.
    pub sources: Vec<Setting>,
    /// The settings of each `extra_arguments` block, in order, with its name.
    pub extra_arguments: Vec<(Text, Setting)>,
    /// By what a report calls it.
    pub unread: BTreeMap<String, Unread>,
    pub generated: BTreeMap<Text, Generated>,
    /// The settings of `remote_state`.
    pub remote_state: Option<Setting>,
    /// The role that Terragrunt assumes, which decides the account.
    pub iam_role: Option<Setting>,
}

impl File {
    /// This file, which `over` includes, with what `over` says.
    pub fn merged(mut self, over: File, is_deep: bool) -> File {
        for (own, more) in
            [(&mut self.inputs, over.inputs), (&mut self.dependencies, over.dependencies)]
        {
            for (name, mut setting) in more {
                if let Some(under) = own.get(&name).filter(|_| is_deep) {
                    setting.value = merged(&under.value, &setting.value);
                }
                own.insert(name, setting);
            }
        }
        if !over.sources.is_empty() {
            self.sources = over.sources;
        }
        for (name, block) in over.extra_arguments {
            match self.extra_arguments.iter_mut().find(|it| it.0 == name) {
                Some(own) => own.1 = block,
                None => self.extra_arguments.push((name, block)),
            }
        }
        self.unknown_inputs.extend(over.unknown_inputs);
        self.outputs.extend(over.outputs);
        self.unread.extend(over.unread);
        self.generated.extend(over.generated);
        self.remote_state = over.remote_state.or(self.remote_state);
        self.iam_role = over.iam_role.or(self.iam_role);
        File { locals: over.locals, included: over.included, ..self }
    }

    /// As `include` and `read_terragrunt_config` show it.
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

/// Maps are merged at every depth, and lists are joined.
fn merged(under: &Value, over: &Value) -> Value {
    let both = match (under.as_map().zip(over.as_map()), under.as_seq().and(over.as_seq())) {
        (Some((under, over)), _) => {
            let own = over.entries().map(|(key, it)| {
                (key.clone(), under.get(key).map_or(it.clone(), |under| merged(under, it)))
            });
            let all = under.entries().map(|(key, it)| (key.clone(), it.clone())).chain(own);
            Value::object(all.collect::<BTreeMap<_, _>>())
        }
        (_, Some(_)) => Value::tuple([under.children(), over.children()].concat()),
        _ => return over.clone(),
    };
    both.with_marks_of(under).with_marks_of(over)
}
