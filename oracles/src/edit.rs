//! What was done, and where. A [`Step`](tfchurn_sim::scenario::Step) is how it is carried out.

use std::sync::Arc;

use tfchurn_sim::address::{Address, Key, ResourceName};
use tfchurn_sim::value::{Text, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Edit {
    /// The code is applied where nothing is yet.
    FirstApply,
    /// The code is planned again as it stands.
    Nothing,
    /// An element is put in at a position, or a number is raised.
    Insert(Source, usize),
    /// The element at a position is taken out, or a number is lowered.
    Remove(Source, usize),
    /// These variables get other values.
    Change(Vec<Text>),
    /// An instance is replaced by hand.
    Taint(Address),
    /// An instance is deleted outside Terraform.
    Vanish(Address),
    /// A step that the user wrote, which may do several things.
    GivenStep,
    /// Whatever led to a real plan.
    RealPlan,
}

/// A collection or a number that a person can change.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// Root variables or literals. There are several if they must move together.
    pub inputs: Vec<Text>,
    /// The way to it within the input.
    pub path: Vec<Key>,
    pub shape: Shape,
    /// Before the edit.
    pub length: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    List,
    Set,
    /// Its members may be no more than tags or settings.
    Map,
    /// It may be a port or a size, and count nothing.
    Number,
}

impl Shape {
    pub fn of(value: &Value) -> Shape {
        match (value.as_seq(), value.as_map()) {
            (Some(seq), _) if seq.is_set() => Shape::Set,
            (Some(_), _) => Shape::List,
            (_, Some(_)) => Shape::Map,
            _ => Shape::Number,
        }
    }
}

/// What an edit is done to, whichever element or instance it picks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Input(Text),
    Taint(Arc<ResourceName>),
    Vanish(Arc<ResourceName>),
}

impl Edit {
    pub fn source(&self) -> Option<&Source> {
        if let Edit::Insert(source, _) | Edit::Remove(source, _) = self {
            Some(source)
        } else {
            None
        }
    }

    pub fn subjects(&self) -> Vec<Subject> {
        match self {
            Edit::Insert(Source { inputs, .. }, _)
            | Edit::Remove(Source { inputs, .. }, _)
            | Edit::Change(inputs) => inputs.iter().cloned().map(Subject::Input).collect(),
            Edit::Taint(address) => vec![Subject::Taint(address.resource.clone())],
            Edit::Vanish(address) => vec![Subject::Vanish(address.resource.clone())],
            Edit::FirstApply | Edit::Nothing | Edit::GivenStep | Edit::RealPlan => Vec::new(),
        }
    }
}

/// As baselines store it.
impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Subject::Input(name) => f.write_str(name),
            Subject::Taint(resource) => write!(f, "taint {resource}"),
            Subject::Vanish(resource) => write!(f, "vanish {resource}"),
        }
    }
}
