//! The fields of a resource type, and what a change to each does.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ValueRules;
use super::learned::Question;
use crate::value::{Keys, Text, Type, Value};

/// The fields of a resource or nested block. `fields` are in the order of `keys`.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub keys: Keys,
    pub fields: Vec<Field>,
    /// The provider has no other version with more attributes, and tells null from empty.
    pub is_exact: bool,
    /// Whether the provider refuses a `moved` block from another type.
    pub refuses_moves: bool,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub shape: Shape,
    /// The provider chooses a value when the configuration gives none.
    pub is_computed: bool,
    pub is_required: bool,
    /// Whether the provider's schema lets the code set it.
    pub is_declared_argument: bool,
    /// It is nested as a block is, but has to be written with `=`.
    pub refuses_block_syntax: bool,
    pub is_sensitive: bool,
    /// The provider promises, while it is unknown, that it will not be null.
    pub is_never_null: bool,
    pub default: Option<Value>,
    /// The effect of a new value, or of adding or removing a block.
    pub on_change: Effect,
    pub on_unknown: Effect,
    /// Changes that were measured apart: a number that rises or falls, a value that comes or goes.
    pub exceptions: Vec<(Question, Effect)>,
    /// What a change does, if that goes by the values.
    pub value_rules: Option<Arc<ValueRules>>,
    /// A change replaces when this sibling flag is true.
    pub replaces_if: Option<Text>,
    pub on_update: OnUpdate,
    /// While a flag is true, it is also computed afresh when one of these arguments changes.
    pub on_update_if: Vec<(Text, Vec<Text>)>,
    pub derivation: Option<Derivation>,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Attribute(Type),
    Block(Nesting, Arc<Schema>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Nesting {
    #[serde(alias = "group")]
    Single,
    #[serde(alias = "map")]
    List,
    Set,
}

/// Whether a computed attribute is computed afresh by an update in place.
#[derive(Clone, Debug, PartialEq)]
pub enum OnUpdate {
    Always,
    /// When one of these arguments changes.
    After(Vec<Text>),
}

/// A computed attribute that the provider works out from arguments, with no cloud behind it.
#[derive(Clone, Debug, PartialEq)]
pub enum Derivation {
    Copy { of: Text },
    Between { least: Text, most: Text },
    Render { template: Text, variables: Text },
}

/// Arguments that are updated in place on nearly every type.
pub(super) const USUALLY_UPDATED: [&str; 4] = ["description", "labels", "tags", "timeouts"];

impl Field {
    /// An argument that is not computed, and whose change has one effect.
    pub fn argument(ty: Type, effect: Effect) -> Field {
        Field {
            shape: Shape::Attribute(ty),
            is_computed: false,
            is_required: false,
            is_declared_argument: false,
            refuses_block_syntax: false,
            value_rules: None,
            is_sensitive: false,
            is_never_null: false,
            default: None,
            on_change: effect,
            on_unknown: effect,
            exceptions: Vec::new(),
            replaces_if: None,
            on_update_if: Vec::new(),
            on_update: OnUpdate::After(Vec::new()),
            derivation: None,
        }
    }

    pub fn computed(ty: Type) -> Field {
        Field { is_computed: true, ..Field::argument(ty, Effect::Update) }
    }

    /// An argument for which there are no facts.
    pub fn assumed(name: &str) -> Field {
        let is_updated = USUALLY_UPDATED.contains(&name);
        Field::argument(Type::Any, if is_updated { Effect::Update } else { Effect::AssumedReplace })
    }

    /// Gives `effect` to every change of this field, or within it, whose effect was only assumed.
    pub(super) fn settle(&mut self, effect: Effect) {
        let exceptions = self.exceptions.iter_mut().map(|it| &mut it.1);
        let all = exceptions.chain([&mut self.on_change, &mut self.on_unknown]);
        all.filter(|it| matches!(it, Effect::MayReplace | Effect::AssumedReplace))
            .for_each(|it| *it = effect);
        if let Shape::Block(_, inner) = &mut self.shape {
            Arc::make_mut(inner).fields.iter_mut().for_each(|it| it.settle(effect));
        }
    }

    /// Whether the effect of a change to it, or within it, may go by the values.
    pub fn goes_by_values(&self) -> bool {
        self.value_rules.is_some()
            || matches!(&self.shape, Shape::Block(_, inner) if inner.fields.iter().any(Field::goes_by_values))
    }

    /// The field that `names` lead to, through nested blocks. An attribute stands for all within it.
    pub(super) fn inner_mut(&mut self, names: &[&str]) -> Option<&mut Field> {
        let ([name, rest @ ..], Shape::Block(..)) = (names, &self.shape) else { return Some(self) };
        let Shape::Block(_, inner) = &mut self.shape else { return None };
        let at = inner.position(name)?;
        Arc::make_mut(inner).fields[at].inner_mut(rest)
    }

    pub(super) fn effect_of(&self, question: Question) -> Effect {
        self.exceptions.iter().find(|it| it.0 == question).map_or(self.on_change, |it| it.1)
    }

    pub fn ty(&self) -> Type {
        match &self.shape {
            Shape::Attribute(ty) => ty.clone(),
            Shape::Block(Nesting::Single, _) => Type::Any,
            Shape::Block(Nesting::List, _) => Type::list(Type::Any),
            Shape::Block(Nesting::Set, _) => Type::set(Type::Any),
        }
    }
}

impl Schema {
    pub fn new(fields: BTreeMap<Text, Field>, is_exact: bool) -> Schema {
        let (keys, fields): (Vec<_>, _) = fields.into_iter().unzip();
        Schema { keys: keys.into(), fields, is_exact, refuses_moves: false }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.keys.binary_search_by(|own| own.as_str().cmp(name)).ok()
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.position(name).map(|at| &self.fields[at])
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Text, &Field)> {
        self.keys.iter().zip(&self.fields)
    }

    pub fn to_fields(&self) -> BTreeMap<Text, Field> {
        self.entries().map(|(name, field)| (name.clone(), field.clone())).collect()
    }
}

/// From the mildest to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    None,
    Update,
    /// It is taken to be an update, though the provider may replace for these values.
    MayReplace,
    /// There are no facts, or they depend on more than we model.
    AssumedReplace,
    Replace,
}

impl Effect {
    pub fn replaces(self) -> bool {
        self >= Effect::AssumedReplace
    }
}
