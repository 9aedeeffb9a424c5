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
    /// The first two elements change places.
    Reorder(Source),
    /// A tag, a description, an image or a flag gets another value.
    Change(Source),
    /// A caller passes a value that is not known until apply.
    Hide(Hidden),
    /// An instance is replaced by hand.
    Taint(Address),
    /// An instance is deleted outside Terraform.
    Vanish(Address),
    /// The code itself changes, or the values that are kept with it.
    Revise,
    /// A step that the user wrote, which may do several things.
    GivenStep,
    /// Whatever led to a real plan.
    RealPlan,
}

/// Something that gives a value, and that a person or the world can change.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// Variables, literals, data files or results. There are several if they must move together.
    pub inputs: Vec<Text>,
    /// The way to it within the input.
    pub path: Vec<Key>,
    pub shape: Shape,
    /// Before the edit.
    pub length: usize,
    /// Whether it is what a data source or a missing module gives, which changes with no edit.
    pub is_result: bool,
    /// Whether it is an early part of a list that is put together from several.
    pub is_followed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Hidden {
    pub variable: Text,
    /// The members of this name, at any depth. With none, all of it.
    pub member: Option<Text>,
    /// Whether an example in the repository passes such a value.
    pub has_caller: bool,
    /// Whether the code uses it as a choice or a setting, which few callers compute.
    pub is_unlikely: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    List,
    Set,
    /// Its members may be no more than tags or settings.
    Map,
    /// One member of a map, which its path leads to.
    Member,
    /// It may be a port or a size, and count nothing.
    Number,
    Flag,
    Text,
    /// It is null or empty, and is given a value.
    Blank,
}

impl Shape {
    pub fn of(value: &Value) -> Shape {
        match value.bare() {
            Value::Seq(_) | Value::Map(_) if value.children().is_empty() => Shape::Blank,
            Value::Seq(seq) if seq.is_set() => Shape::Set,
            Value::Seq(_) => Shape::List,
            Value::Map(_) => Shape::Map,
            Value::Number(_) => Shape::Number,
            Value::Bool(_) => Shape::Flag,
            Value::String(text) if !text.is_empty() => Shape::Text,
            _ => Shape::Blank,
        }
    }
}

/// What it takes for an edit to happen. The severity of what it breaks rests on this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    /// It is the very change or step that the user asks about.
    Given,
    /// People make it in the course of their work, or it needs no edit at all.
    Everyday,
    /// A count is lowered to nothing, which few people ever do.
    LastOneGoes,
    /// A data source returns something new.
    World,
    /// Some caller would have to pass a computed value.
    Caller,
    /// The same, for a value that callers usually write out.
    UnlikelyCaller,
    /// Someone replaces or deletes an instance by hand.
    ByHand,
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
        match self {
            Edit::Insert(it, _) | Edit::Remove(it, _) | Edit::Reorder(it) | Edit::Change(it) => {
                Some(it)
            }
            _ => None,
        }
    }

    pub fn subjects(&self) -> Vec<Subject> {
        match self {
            Edit::Hide(hidden) => vec![Subject::Input(hidden.variable.clone())],
            Edit::Taint(address) => vec![Subject::Taint(address.resource.clone())],
            Edit::Vanish(address) => vec![Subject::Vanish(address.resource.clone())],
            _ => self
                .source()
                .iter()
                .flat_map(|it| &it.inputs)
                .cloned()
                .map(Subject::Input)
                .collect(),
        }
    }

    pub fn occasion(&self) -> Occasion {
        match self {
            _ if self.source().is_some_and(|it| it.is_result) => Occasion::World,
            Edit::Remove(Source { shape: Shape::Number, length: 1, .. }, _) => {
                Occasion::LastOneGoes
            }
            Edit::Revise | Edit::GivenStep | Edit::RealPlan => Occasion::Given,
            Edit::Hide(Hidden { has_caller: false, is_unlikely: true, .. }) => {
                Occasion::UnlikelyCaller
            }
            Edit::Hide(Hidden { has_caller: false, .. }) => Occasion::Caller,
            Edit::Taint(_) | Edit::Vanish(_) => Occasion::ByHand,
            _ => Occasion::Everyday,
        }
    }

    /// The more ordinary an edit is, the earlier this sorts.
    pub fn rarity(&self) -> impl Ord + Copy + use<> {
        let kind = match self {
            Edit::FirstApply | Edit::Revise | Edit::GivenStep | Edit::RealPlan => 0,
            Edit::Nothing => 1,
            Edit::Insert(source, at) if *at == source.length => 2,
            Edit::Remove(..) => 3,
            Edit::Insert(..) => 4,
            Edit::Change(_) => 5,
            Edit::Reorder(_) => 6,
            Edit::Hide(_) | Edit::Taint(_) => 7,
            Edit::Vanish(_) => 8,
        };
        (self.occasion() as u8, kind)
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
