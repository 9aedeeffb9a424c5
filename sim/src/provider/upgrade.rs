//! Predicts the effect of a provider upgrade by comparing the schemas of the two versions. Only the
//! real binaries can say more.

use std::collections::BTreeSet;

use super::diff::blocks;
use super::{Effect, Field, Schema, Shape, UpgradeAdvice, UpgradeRefusal};
use crate::value::{Text, Value};

impl UpgradeAdvice {
    /// Compares the old and new `schemas` for an instance with these old and new `arguments`.
    pub fn of_schemas(schemas: [&Schema; 2], arguments: [&Value; 2]) -> UpgradeAdvice {
        let was_block = |name: &Text| {
            let old = schemas[0].field(name);
            old.is_some_and(|it| matches!(it.shape, Shape::Block(..)) && !it.refuses_block_syntax)
        };
        let retyped =
            schemas[1].entries().filter(|it| it.1.refuses_block_syntax && was_block(it.0));
        let no_longer_blocks = retyped.map(|it| it.0.clone()).collect();
        let mut advice = UpgradeAdvice { no_longer_blocks, ..UpgradeAdvice::default() };
        advice.compare(schemas, arguments, "");
        advice
    }

    fn compare(&mut self, [old, new]: [&Schema; 2], [before, after]: [&Value; 2], within: &str) {
        let path = |name: &str| Text::new(format!("{within}{name}"));
        let (Some(given), false) = (after.as_map(), new.fields.is_empty()) else { return };
        // Terraform rejects an unknown argument even if its value is null.
        let gone = given.keys().iter().find(|it| {
            declared_argument(old, it).is_some() && declared_argument(new, it).is_none()
        });
        self.refusal =
            self.refusal.take().or(gone.map(|it| UpgradeRefusal::ArgumentGone(path(it))));
        for (name, field) in new.entries() {
            let (was, value) =
                (declared_argument(old, name), given.get(name).unwrap_or(&Value::NULL));
            let earlier = before.get(name).unwrap_or(&Value::NULL);
            if value.is_null() && field.is_required && !was.is_some_and(|it| it.is_required) {
                self.refusal.get_or_insert(UpgradeRefusal::ArgumentRequired(path(name)));
            }
            match (was.map(|it| &it.shape), &field.shape) {
                (Some(Shape::Block(_, old)), Shape::Block(_, new)) => {
                    for (at, block) in blocks(value).iter().enumerate() {
                        let earlier = blocks(earlier).get(at).unwrap_or(block);
                        self.compare([old, new], [earlier, block], &format!("{within}{name}."));
                    }
                }
                _ if value.is_null() && earlier.is_null() => {
                    let defaults =
                        was.and_then(|it| it.default.as_ref()).zip(field.default.as_ref());
                    if defaults.is_some_and(|(old, new)| {
                        old != new && !old.has_made_up() && !new.has_made_up()
                    }) {
                        self.list_for(field).insert(path(name));
                    }
                }
                _ => {}
            }
        }
    }

    fn list_for(&mut self, field: &Field) -> &mut BTreeSet<Text> {
        match field.on_change {
            _ if field.value_rules.is_some() => &mut self.may_replace,
            Effect::Replace => &mut self.replacing,
            Effect::AssumedReplace | Effect::MayReplace => &mut self.may_replace,
            Effect::Update | Effect::None => &mut self.updating,
        }
    }
}

/// A field that the provider has, and that the code can set.
fn declared_argument<'s>(schema: &'s Schema, name: &str) -> Option<&'s Field> {
    schema.field(name).filter(|it| it.is_declared_argument)
}
