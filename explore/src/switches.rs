//! Recognises the variables that choose which resources exist: flags, and strings that name a mode.

use std::collections::BTreeSet;

use tfchurn_sim::config::{Config, NodeId, NodeKind, Slot, Term, TermKind};
use tfchurn_sim::syntax::BinaryOperator;
use tfchurn_sim::value::{Text, Value};

/// A bool, or one written as a string, as was usual before 0.12.
pub fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| value.as_str()?.parse().ok())
}

/// The opposite of a flag, as a string if `value` is one.
pub fn flipped(value: &Value) -> Option<Value> {
    let other = !flag(value)?;
    Some(if value.as_text().is_some() { Value::string(&other.to_string()) } else { other.into() })
}

/// The settings of a variable other than `current`. Empty if the variable is not a switch.
pub fn other_settings(config: &Config, variable: NodeId, current: &Value) -> Vec<Value> {
    if let Some(flipped) = flipped(current) {
        return vec![flipped];
    }
    let modes = (current.as_text().is_some() || current.is_null()).then(|| modes(config, variable));
    let modes = modes.into_iter().flatten().filter(|it| !it.is_empty());
    modes.map(Value::String).filter(|it| it != current).collect()
}

/// The strings that locals, `count` and `for_each` compare the variable with.
pub fn modes(config: &Config, variable: NodeId) -> BTreeSet<Text> {
    let users = config.graph.needed_by(variable).map(|it| &config[it]);
    let terms =
        users.filter(|it| it.module == config[variable].module).filter_map(|it| match &it.kind {
            NodeKind::Local(term) => Some(term),
            _ => it.repetition()?.term(),
        });
    let (mut pending, mut modes) = (Vec::from_iter(terms), BTreeSet::new());
    while let Some(term) = pending.pop() {
        modes.extend(compared_with(term, config[variable].slot).cloned());
        pending.extend(term.children());
    }
    modes
}

fn compared_with(term: &Term, slot: Slot) -> Option<&Text> {
    let TermKind::Binary(BinaryOperator::Equal | BinaryOperator::NotEqual, pair) = &term.kind
    else {
        return None;
    };
    pair.iter().find(|side| is_reference_to(side, slot))?;
    pair.iter().find_map(|side| side.constant()?.as_text())
}

fn is_reference_to(term: &Term, slot: Slot) -> bool {
    match &term.kind {
        TermKind::Collapses(_, inner) => is_reference_to(inner, slot),
        other => matches!(other, TermKind::Declared(declared) if *declared == slot),
    }
}
