//! Compares a stored value with a configured one, and decides whether the difference means no
//! change, an update or a replacement.

use sha1::{Digest, Sha1};

use super::equivalence::{is_same_json, may_be_equivalent};
use super::learned::ChangeKind;
use super::value_rules::Conclusion;
use super::{Effect, Field, Nesting, Schema, Shape, Siblings};
use crate::semantics::Quirks;
use crate::value::{Type, Value};

/// Compares values as one provider would.
#[derive(Clone, Copy)]
pub(crate) struct Differ<'a> {
    pub siblings: Siblings<'a>,
    /// Whether the old and new values are swapped. A removed block is compared as if it were added.
    pub is_reversed: bool,
    /// Whether the block around the values is being added or removed as a whole.
    pub is_in_whole_block: bool,
    /// Whether the provider treats null and an empty value as different.
    pub distinguishes_null_from_empty: bool,
    /// Whether the provider may normalise the value in a way that no fact describes.
    pub may_normalise: bool,
    /// Whether the stored values come from a real state, and not from a simulated apply.
    pub is_from_real_state: bool,
}

impl Differ<'_> {
    /// The effect of changing `field` from `stored` to `wanted`. `wanted` must already have passed
    /// through `Field::conform`.
    pub fn effect(self, field: &Field, stored: &Value, wanted: &Value) -> Effect {
        match self.effect_as_written(field, stored, wanted) {
            Effect::Replace
                if self.may_normalise
                    && wanted.is_wholly_known()
                    && may_be_equivalent(stored, wanted) =>
            {
                Effect::AssumedReplace
            }
            effect => effect,
        }
    }

    fn effect_as_written(self, field: &Field, stored: &Value, wanted: &Value) -> Effect {
        let usual = self.usual_effect(field, stored, wanted);
        let is_new_value = || usual != Effect::None && wanted.is_wholly_known() && stored != wanted;
        let Some(rules) = field.value_rules.as_ref().filter(|_| is_new_value()) else {
            return usual;
        };
        let (old, new) = if self.is_reversed { (wanted, stored) } else { (stored, wanted) };
        let conclusion = match rules.conclude(old, new, self.siblings, usual.replaces()) {
            concluded
                if rules.are_for_other_version
                    && (concluded == Conclusion::Replace) != usual.replaces() =>
            {
                Conclusion::Undecided
            }
            concluded => concluded,
        };
        match (conclusion, &field.shape) {
            (Conclusion::Replace, _) => Effect::Replace,
            (Conclusion::Undecided, _) => usual.clamp(Effect::MayReplace, Effect::AssumedReplace),
            (Conclusion::Update, Shape::Attribute(_)) => Effect::Update,
            // The arguments inside the block decide the effect.
            (Conclusion::Update, Shape::Block(..)) => usual,
        }
    }

    /// The effect according to the provider's learned answers, before any value rule is applied.
    fn usual_effect(self, field: &Field, stored: &Value, wanted: &Value) -> Effect {
        let is_left_to_provider = match &field.shape {
            Shape::Attribute(_) => wanted.is_null(),
            Shape::Block(..) => is_blank(wanted),
        };
        match &field.shape {
            _ if field.is_computed && is_left_to_provider => Effect::None,
            _ if wanted.is_unknown() => field.on_unknown,
            Shape::Attribute(_) => self.attribute(field, stored, wanted),
            Shape::Block(Nesting::Set, schema) => self.block_set(field, schema, stored, wanted),
            Shape::Block(_, schema) => {
                let (stored, wanted) = (blocks(stored), blocks(wanted));
                let pairs =
                    stored.iter().zip(wanted).map(|(old, new)| self.block(schema, old, new));
                let (gone, added) =
                    (stored.iter().skip(wanted.len()), wanted.iter().skip(stored.len()));
                pairs
                    .chain([self.whole_blocks(field, schema, gone, added)])
                    .max()
                    .unwrap_or(Effect::None)
            }
        }
    }

    fn attribute(self, field: &Field, stored: &Value, wanted: &Value) -> Effect {
        if !wanted.is_wholly_known() {
            field.on_unknown
        } else if self.is_from_real_state
            && (stored == wanted
                || (!self.distinguishes_null_from_empty
                    && may_be_stored_form(field, stored, wanted)))
        {
            Effect::None
        } else if stored == wanted
            && self.distinguishes_null_from_empty
            && !stored.has_kinds_of(wanted)
        {
            field.on_change
        } else if stored == wanted {
            let changes_sensitivity = stored.contents().sensitive != wanted.contents().sensitive;
            if changes_sensitivity && !wanted.is_null() {
                Effect::Update.min(field.on_change)
            } else {
                Effect::None
            }
        } else if !loosely_equal(stored, wanted) {
            field.effect_of(change_kind(stored, wanted))
        } else if self.is_in_whole_block && !is_blank(wanted) && wanted.as_str().is_none() {
            // The whole block is added or removed, so there is no stored zero value to compare
            // with. Even `false` or 0 may then count as a change.
            field.effect_of(ChangeKind::Add).min(Effect::AssumedReplace)
        } else if !self.distinguishes_null_from_empty {
            Effect::None
        } else if stored.children().len() > wanted.children().len()
            || field.ty().element().is_none()
        {
            field.on_change
        } else {
            // The null provider replaces when a null element is removed, but not when one is added.
            Effect::Update
        }
    }

    fn block(self, schema: &Schema, stored: &Value, wanted: &Value) -> Effect {
        let Some(members) = wanted.as_map() else {
            return if stored == wanted && wanted.is_wholly_known() {
                Effect::None
            } else {
                Effect::Update
            };
        };
        let member = |(name, new): (&crate::value::Text, &Value)| {
            let old = stored.get(name).unwrap_or(&Value::NULL);
            match schema.field(name) {
                Some(field) => self.effect(field, old, new),
                None => self.effect(&Field::assumed(name), old, new).min(Effect::Update),
            }
        };
        members.entries().map(member).max().unwrap_or(Effect::None)
    }

    /// The blocks of a set have no identity, so each new block is paired with the removed block that
    /// gives the mildest effect.
    fn block_set(self, field: &Field, schema: &Schema, stored: &Value, wanted: &Value) -> Effect {
        let mut gone: Vec<&Value> = stored.children().iter().rev().collect();
        let mut added = Vec::new();
        for new in wanted.children() {
            match gone.iter().rposition(|old| self.block(schema, old, new) == Effect::None) {
                Some(at) => drop(gone.remove(at)),
                None => added.push(new),
            }
        }
        if gone.len() != added.len() {
            return self.whole_blocks(field, schema, gone.into_iter(), added.into_iter());
        }
        let nearest = |new| gone.iter().map(|old| self.block(schema, old, new)).min();
        added.into_iter().filter_map(nearest).max().unwrap_or(Effect::None)
    }

    /// The effect of removing the blocks `gone` and adding the blocks `added`, with their arguments.
    fn whole_blocks<'a>(
        self,
        field: &Field,
        schema: &Schema,
        gone: impl Iterator<Item = &'a Value>,
        added: impl Iterator<Item = &'a Value>,
    ) -> Effect {
        let all =
            gone.map(|it| (it, ChangeKind::Remove)).chain(added.map(|it| (it, ChangeKind::Add)));
        let whole = |(block, change_kind)| {
            let is_reversed = self.is_reversed || change_kind == ChangeKind::Remove;
            let differ = Differ { is_reversed, is_in_whole_block: true, ..self };
            let of_block = if field.value_rules.is_some() {
                Effect::Update
            } else {
                field.effect_of(change_kind)
            };
            differ.block(schema, &Value::NULL, block).max(of_block)
        };
        all.map(whole).max().unwrap_or(Effect::None)
    }
}

/// Whether `wanted` sets an argument that is missing from `owner`, the stored object or block,
/// because an older version of the provider created it.
pub(crate) fn sets_new_argument(name: &str, field: &Field, owner: &Value, wanted: &Value) -> bool {
    match (owner.as_map().map(|it| it.get(name)), &field.shape) {
        (Some(None), _) => field.is_declared_argument && !is_blank(wanted),
        (Some(Some(stored)), Shape::Block(_, schema)) => {
            blocks(stored).iter().zip(blocks(wanted)).any(|(old, new)| {
                schema.entries().any(|(name, field)| {
                    new.get(name).is_some_and(|it| sets_new_argument(name, field, old, it))
                })
            })
        }
        _ => false,
    }
}

/// Classifies a change as one of the kinds that providers were asked about.
fn change_kind(stored: &Value, wanted: &Value) -> ChangeKind {
    match (stored.bare(), wanted.bare()) {
        (Value::Null(_), _) => ChangeKind::Add,
        (_, Value::Null(_)) => ChangeKind::Remove,
        (Value::Number(old), Value::Number(new)) if new < old => ChangeKind::Down,
        (_, Value::Bool(false)) => ChangeKind::Down,
        _ => ChangeKind::Up,
    }
}

/// Whether `stored`, from a real state, could be the provider's form of `wanted`: its hash, or the
/// same JSON in another layout. Without a schema, extra members and other primitive types also match.
fn may_be_stored_form(field: &Field, stored: &Value, wanted: &Value) -> bool {
    let text = |value: &Value| value.convert(&Type::String, Quirks::NONE).ok();
    match (stored.bare(), wanted.bare()) {
        (_, Value::Null(_)) => true,
        (Value::String(a), Value::String(b)) => {
            a == b || is_same_json(a, b) || *a == hex::encode(Sha1::digest(b.as_bytes()))
        }
        _ if field.ty() != Type::Any => false,
        (Value::Map(_), Value::Map(map)) => map.entries().all(|(key, it)| {
            may_be_stored_form(field, stored.get(key).unwrap_or(&Value::NULL), it)
        }),
        (Value::Seq(old), Value::Seq(new)) => {
            old.items().len() == new.items().len()
                && new
                    .items()
                    .iter()
                    .all(|it| old.items().iter().any(|item| may_be_stored_form(field, item, it)))
        }
        _ => text(stored).is_some() && text(stored) == text(wanted),
    }
}

/// The blocks in a value that is either one block or a collection of them.
pub(super) fn blocks(value: &Value) -> &[Value] {
    if value.as_map().is_some() { std::slice::from_ref(value) } else { value.children() }
}

fn is_blank(value: &Value) -> bool {
    match value.bare() {
        Value::Null(_) => true,
        Value::Seq(_) | Value::Map(_) => value.children().is_empty(),
        _ => false,
    }
}

/// Whether two values are equal to a typical provider, which stores null as the zero value of its
/// type (`""`, 0 or false), and drops the null members of a map.
fn loosely_equal(a: &Value, b: &Value) -> bool {
    let is_zero = |value: &Value| match value.bare() {
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.to_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Map(map) => map.values().iter().all(Value::is_null),
        other => is_blank(other),
    };
    match (a.bare(), b.bare()) {
        (Value::Null(_), other) | (other, Value::Null(_)) => is_zero(other),
        (Value::Map(a), Value::Map(b)) => [(a, b), (b, a)].iter().all(|(one, other)| {
            one.entries().all(|(key, value)| match other.get(key) {
                Some(counterpart) => {
                    value == counterpart
                        || (value.is_null() && is_zero(counterpart))
                        || (counterpart.is_null() && is_zero(value))
                }
                None => value.is_null(),
            })
        }),
        _ => a == b,
    }
}
