//! Edits as data: what a person or the world did, and to which input or instance.
//! A [`Step`](tfchurn_sim::scenario::Step) carries an edit out.

use std::sync::Arc;

use tfchurn_sim::address::{Address, Key, ResourceName};
use tfchurn_sim::value::{Text, Value};

/// One thing that a person or the world does before a plan.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Edit {
    /// The code is applied to an empty state.
    FirstApply,
    /// The code is planned again with no change.
    Nothing,
    /// An element is inserted at a position, or a number is raised.
    Insert(Source, usize),
    /// The element at a position is removed, or a number is lowered.
    Remove(Source, usize),
    /// The first two elements change places.
    Reorder(Source),
    /// A tag, a description, an image or a flag gets another value.
    Change(Source),
    /// A caller passes a value that is not known until apply.
    Hide(HiddenInput),
    /// An instance is replaced by hand.
    Taint(Address),
    /// An instance is deleted outside Terraform.
    Vanish(Address),
    /// The code changes, or the values that are committed with it do.
    Revise,
    /// A step that the user wrote, which may do several things.
    GivenStep,
    /// The unknown edit behind a plan that a real binary made.
    RealPlan,
}

/// What an edit is done to: an input, or a part of one, that a person or the world can change.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// Variables, literals, data files or results. There are several if they must be edited together.
    pub inputs: Vec<Text>,
    /// The keys that lead to the edited part within the input.
    pub path: Vec<Key>,
    /// The kind of value that is edited.
    pub shape: SourceShape,
    /// The number of elements before the edit, or the number itself for a count.
    pub length: usize,
    /// Whether it is the result of a data source or a missing module, which can change by itself.
    pub is_result: bool,
    /// Whether other lists are appended to it, as they are to `a` in `concat(a, b)`.
    pub has_more_concatenated: bool,
}

/// A variable for which a caller passes a value that is unknown until apply.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HiddenInput {
    /// The variable's name.
    pub variable: Text,
    /// Only the members with this name are unknown, at any depth. `None` means the whole value.
    pub member: Option<Text>,
    /// Whether an example in the repository passes such a value.
    pub has_caller: bool,
    /// Whether the code uses the variable as a choice or a setting. Callers usually pass a literal for
    /// those, so it is unlikely to be unknown.
    pub is_unlikely: bool,
}

/// The kind of value that an edit is done to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SourceShape {
    /// A list or a tuple.
    List,
    /// A set.
    Set,
    /// A map or an object. Its members may be mere tags or settings.
    Map,
    /// One member of a map, which the source's path leads to.
    Member,
    /// A number. It may be a port or a size rather than a count.
    Number,
    /// A bool.
    Flag,
    /// A string that is not empty.
    Text,
    /// A null or empty value, which the edit fills.
    Blank,
}

impl SourceShape {
    /// Classifies `value`. Never returns `Member`.
    pub fn of(value: &Value) -> SourceShape {
        match value.bare() {
            Value::Seq(_) | Value::Map(_) if value.children().is_empty() => SourceShape::Blank,
            Value::Seq(seq) if seq.is_set() => SourceShape::Set,
            Value::Seq(_) => SourceShape::List,
            Value::Map(_) => SourceShape::Map,
            Value::Number(_) => SourceShape::Number,
            Value::Bool(_) => SourceShape::Flag,
            Value::String(text) if !text.is_empty() => SourceShape::Text,
            _ => SourceShape::Blank,
        }
    }
}

/// The situation in which an edit happens. The severity of a finding depends on this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    /// It is the change or the step that the user asked about.
    Given,
    /// People make the edit in the course of their work, or the harm needs no edit at all.
    Everyday,
    /// A count is lowered to 0, which is rare.
    CountLoweredToZero,
    /// A data source returns something new.
    DataSourceChange,
    /// Some caller would have to pass a computed value.
    Caller,
    /// A caller would have to compute a value that callers usually write as a literal.
    UnlikelyCaller,
    /// Someone replaces or deletes an instance by hand.
    ByHand,
}

/// The input or the resource that an edit is done to, regardless of which element or instance.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EditSubject {
    /// The input with this name is edited.
    Input(Text),
    /// An instance of this resource is replaced by hand.
    Taint(Arc<ResourceName>),
    /// An instance of this resource is deleted outside Terraform.
    Vanish(Arc<ResourceName>),
}

impl Edit {
    /// The source of an insertion, a removal, a reordering or a change.
    pub fn source(&self) -> Option<&Source> {
        match self {
            Edit::Insert(it, _) | Edit::Remove(it, _) | Edit::Reorder(it) | Edit::Change(it) => {
                Some(it)
            }
            _ => None,
        }
    }

    /// The inputs or the resource that the edit is done to.
    pub fn subjects(&self) -> Vec<EditSubject> {
        match self {
            Edit::Hide(hidden) => vec![EditSubject::Input(hidden.variable.clone())],
            Edit::Taint(address) => vec![EditSubject::Taint(address.resource.clone())],
            Edit::Vanish(address) => vec![EditSubject::Vanish(address.resource.clone())],
            _ => self
                .source()
                .iter()
                .flat_map(|it| &it.inputs)
                .cloned()
                .map(EditSubject::Input)
                .collect(),
        }
    }

    /// The situation in which this edit happens.
    pub fn occasion(&self) -> Occasion {
        match self {
            _ if self.source().is_some_and(|it| it.is_result) => Occasion::DataSourceChange,
            Edit::Remove(Source { shape: SourceShape::Number, length: 1, .. }, _) => {
                Occasion::CountLoweredToZero
            }
            Edit::Revise | Edit::GivenStep | Edit::RealPlan => Occasion::Given,
            Edit::Hide(HiddenInput { has_caller: false, is_unlikely: true, .. }) => {
                Occasion::UnlikelyCaller
            }
            Edit::Hide(HiddenInput { has_caller: false, .. }) => Occasion::Caller,
            Edit::Taint(_) | Edit::Vanish(_) => Occasion::ByHand,
            _ => Occasion::Everyday,
        }
    }

    /// A sort key that puts the most ordinary edits first.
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

/// The form that baselines store.
impl std::fmt::Display for EditSubject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            EditSubject::Input(name) => f.write_str(name),
            EditSubject::Taint(resource) => write!(f, "taint {resource}"),
            EditSubject::Vanish(resource) => write!(f, "vanish {resource}"),
        }
    }
}
