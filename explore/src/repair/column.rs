//! A column is the same part of every element of an input, such as the `size` of each of `pools`.
//! A repair changes all the cells of a column at once.

use tfchurn_sim::config::Constraint;
use tfchurn_sim::value::{Text, Type, Value};

use crate::invent::NAMES;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Column {
    pub input: Text,
    pub path: Vec<PathSegment>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PathSegment {
    /// Every element of a list, or of an invented map.
    Each,
    Member(Text),
}

impl PathSegment {
    /// The segment that leads from `parent` to its child at position `at`.
    pub fn of(parent: &Value, at: usize) -> PathSegment {
        let key = parent.as_map().map(|map| &map.keys()[at]);
        key.filter(|it| !NAMES.contains(&it.as_str()))
            .map_or(PathSegment::Each, |it| PathSegment::Member(it.clone()))
    }
}

impl Column {
    /// The innermost member's name, or else the input's.
    pub fn name(&self) -> &str {
        let member = self
            .path
            .iter()
            .rev()
            .find_map(|it| if let PathSegment::Member(name) = it { Some(name) } else { None });
        member.map_or_else(|| self.input.rsplit('.').next().unwrap_or_default(), Text::as_str)
    }

    /// The declared type of the column within `whole`, or `None` if it may be any type.
    pub fn constraint<'a>(&self, whole: &'a Constraint) -> Option<&'a Constraint> {
        let inner = |outer: &'a Constraint, part: &PathSegment| match (outer.ty(), part) {
            (Type::Object(it), PathSegment::Member(name)) => {
                outer.parts().get(it.keys.iter().position(|key| key == name)?)
            }
            _ => outer.parts().first(),
        };
        self.path.iter().try_fold(whole, inner).filter(|it| *it.ty() != Type::Any)
    }

    /// Returns `whole` with `change` applied to each cell. `change` also gets the cell's position.
    pub fn changed(&self, whole: &Value, change: &mut impl FnMut(&Value, usize) -> Value) -> Value {
        changed(whole, &self.path, 0, change)
    }
}

fn changed(
    value: &Value,
    path: &[PathSegment],
    position: usize,
    change: &mut impl FnMut(&Value, usize) -> Value,
) -> Value {
    let Some((part, rest)) = path.split_first() else { return change(value, position) };
    let keys = value.as_map().map(|map| map.keys().iter().cloned());
    if let PathSegment::Member(name) = part {
        let new = changed(value.get(name).unwrap_or(&Value::NULL), rest, position, change);
        let members = keys.into_iter().flatten().zip(value.children().iter().cloned());
        return Value::object(members.chain([(name.clone(), new)]));
    }
    let child = |(at, child): (usize, &Value)| match PathSegment::of(value, at) {
        PathSegment::Each => changed(child, rest, position * NAMES.len() + at, change),
        PathSegment::Member(_) => child.clone(),
    };
    let children = value.children().iter().enumerate().map(child);
    match keys {
        Some(keys) => Value::object(keys.zip(children)),
        None if value.as_seq().is_some() => Value::tuple(children.collect()),
        None => value.clone(),
    }
}
