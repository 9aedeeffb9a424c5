//! A part of an input, in every element alike: the `size` of each of `pools`.

use tfchurn_sim::config::Constraint;
use tfchurn_sim::value::{Text, Type, Value};

use crate::invent::NAMES;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Column {
    pub input: Text,
    pub path: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// Every element of a list, or of a table that we made.
    Each,
    Member(Text),
}

impl Part {
    /// What the child of `parent` at a position is part of.
    pub fn of(parent: &Value, at: usize) -> Part {
        let key = parent.as_map().map(|map| &map.keys()[at]);
        key.filter(|it| !NAMES.contains(&it.as_str()))
            .map_or(Part::Each, |it| Part::Member(it.clone()))
    }
}

impl Column {
    /// The name that says most about what it holds.
    pub fn name(&self) -> &str {
        let member = self
            .path
            .iter()
            .rev()
            .find_map(|it| if let Part::Member(name) = it { Some(name) } else { None });
        member.map_or_else(|| self.input.rsplit('.').next().unwrap_or_default(), Text::as_str)
    }

    /// `None` where no type is declared.
    pub fn constraint<'a>(&self, whole: &'a Constraint) -> Option<&'a Constraint> {
        let inner = |outer: &'a Constraint, part: &Part| match (outer.ty(), part) {
            (Type::Object(it), Part::Member(name)) => {
                outer.parts().get(it.keys.iter().position(|own| own == name)?)
            }
            _ => outer.parts().first(),
        };
        self.path.iter().try_fold(whole, inner).filter(|it| *it.ty() != Type::Any)
    }

    /// `whole` with each cell changed. `change` is told which of its siblings a cell is.
    pub fn changed(&self, whole: &Value, change: &mut impl FnMut(&Value, usize) -> Value) -> Value {
        changed(whole, &self.path, 0, change)
    }
}

fn changed(
    value: &Value,
    path: &[Part],
    position: usize,
    change: &mut impl FnMut(&Value, usize) -> Value,
) -> Value {
    let Some((part, rest)) = path.split_first() else { return change(value, position) };
    let keys = value.as_map().map(|map| map.keys().iter().cloned());
    if let Part::Member(name) = part {
        let new = changed(value.get(name).unwrap_or(&Value::NULL), rest, position, change);
        let members = keys.into_iter().flatten().zip(value.children().iter().cloned());
        return Value::object(members.chain([(name.clone(), new)]));
    }
    let child = |(at, child): (usize, &Value)| match Part::of(value, at) {
        Part::Each => changed(child, rest, position * NAMES.len() + at, change),
        Part::Member(_) => child.clone(),
    };
    let children = value.children().iter().enumerate().map(child);
    match keys {
        Some(keys) => Value::object(keys.zip(children)),
        None if value.as_seq().is_some() => Value::tuple(children.collect()),
        None => value.clone(),
    }
}
