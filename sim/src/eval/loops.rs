//! Evaluates `for` expressions. `dynamic` blocks and template `for` directives are lowered to them.

use std::collections::BTreeMap;

use super::error::hide_if_sensitive;
use super::{Error, EvalResult, Evaluator, Observer};
use crate::assumptions::inspection;
use crate::limits;
use crate::source::Span;
use crate::term::{Loop, Term};
use crate::value::{Marks, Text, Type, Value};

/// What a loop has produced so far.
#[derive(Default)]
struct LoopResults {
    keys: Vec<Text>,
    values: Vec<Value>,
    parts: usize,
    marks: Marks,
    /// Whether a filter or a key was unknown, which makes the whole result unknown.
    is_shape_unknown: bool,
}

impl<O: Observer + ?Sized> Evaluator<'_, O> {
    pub(super) fn for_expression(&mut self, each: &Loop, span: Span) -> EvalResult {
        let collection = self.value(&each.collection)?;
        match collection.bare() {
            Value::Unknown(unknown) if !unknown.ty.is_primitive() => {
                self.may_fail_later = true;
                return Ok(Value::unknown(Type::Any).with_marks_of(&collection));
            }
            Value::Opaque(_) => return Ok(inspection::undecidable(each.collection.span)),
            Value::Seq(seq) if self.cannot_iterate(seq) => return Ok(collection.collapsed()),
            Value::Seq(_) | Value::Map(_) => {}
            _ => {
                return Err(Error::invalid(
                    each.collection.span,
                    format!("cannot iterate over {}", collection.kind_name()),
                ));
            }
        }
        if let Some(filter) = each.filter.as_ref().filter(|_| collection.children().is_empty()) {
            self.check_filter(filter)?;
        }
        let mut results = LoopResults::default();
        results.marks.add_outer(&collection);
        for (at, element) in collection.children().iter().enumerate() {
            let key = match collection.bare() {
                Value::Map(map) => map.key_as_value(at),
                Value::Seq(seq) if seq.is_set() => element.clone(),
                _ => at.into(),
            };
            self.bound.extend([key, element.clone()]);
            let outcome = self.visit(each, &mut results);
            self.bound.truncate(self.bound.len() - 2);
            outcome.map_err(|error| hide_if_sensitive(error, &collection))?;
            self.spend(1, span)?;
            limits::VALUE_PARTS
                .check(results.parts)
                .map_err(|limit| Error::too_large(span, limit))?;
        }
        let marks = std::mem::take(&mut results.marks);
        self.charge_for_shallow_build(results.finish(each)?.with_marks(marks), span)
    }

    /// Evaluates the `if` clause of a loop over an empty collection, only to see whether it fails.
    /// Terraform does the same, with an unknown key and value.
    fn check_filter(&mut self, filter: &Term) -> Result<(), Error> {
        let earlier_may_fail = self.may_fail_later;
        self.bound.extend([Value::unknown(Type::Any), Value::unknown(Type::Any)]);
        let filter_value = self.evaluate_condition(filter);
        self.bound.truncate(self.bound.len() - 2);
        self.may_fail_later = earlier_may_fail;
        filter_value.map(drop)
    }

    fn visit(&mut self, each: &Loop, results: &mut LoopResults) -> Result<(), Error> {
        if let Some(filter) = &each.filter {
            let filter_value = self.evaluate_condition(filter)?;
            if !results.note_filter_or_key(&filter_value) || filter_value.as_bool() == Some(false) {
                return Ok(());
            }
        }
        // An object's key cannot carry marks, so the record of where the key came from is put on the
        // value that is stored under it.
        let mut key_marks = Marks::default();
        if let Some(key) = &each.key {
            let key = self.required(key, &Type::String)?;
            if !results.note_filter_or_key(&key) {
                return Ok(());
            }
            results.parts += key.contents().parts() - 1;
            results.keys.extend(key.as_text().cloned());
            key_marks.origins.extend(key.marks().iter().flat_map(|it| &it.origins));
        }
        let value = self.memoised_value(&each.dependencies, &each.value)?.with_marks(key_marks);
        results.parts += value.contents().parts();
        results.values.push(value);
        Ok(())
    }
}

impl LoopResults {
    /// Records the marks of a filter or a key, and returns whether it is known.
    fn note_filter_or_key(&mut self, filter_or_key: &Value) -> bool {
        self.marks.sensitive |= filter_or_key.is_sensitive();
        self.marks.privacy = self.marks.privacy.max(filter_or_key.privacy());
        if filter_or_key.is_unknown() {
            self.marks.add_outer(filter_or_key);
            self.is_shape_unknown = true;
        }
        !filter_or_key.is_unknown()
    }

    fn finish(self, each: &Loop) -> EvalResult {
        let Some(key) = each.key.as_ref().filter(|_| !self.is_shape_unknown) else {
            return Ok(if self.is_shape_unknown {
                Value::unknown(Type::Any)
            } else {
                Value::tuple(self.values)
            });
        };
        let count = self.values.len();
        let entries = self.keys.into_iter().zip(self.values);
        if each.groups {
            let mut groups: BTreeMap<Text, Vec<Value>> = BTreeMap::new();
            entries.for_each(|(key, value)| groups.entry(key).or_default().push(value));
            return Ok(Value::object(
                groups.into_iter().map(|(key, group)| (key, Value::tuple(group))),
            ));
        }
        let object = Value::object(entries);
        match object.children().len() == count {
            true => Ok(object),
            false => Err(Error::invalid(key.span, "two elements give the same key")),
        }
    }
}
