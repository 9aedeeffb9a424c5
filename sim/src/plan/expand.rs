//! Evaluates `count`, `for_each` and `enabled` to the instance keys of a resource or a module call.

use super::{Phase, Unchecked, Walk};
use crate::address::Key;
use crate::assumptions::inspection;
use crate::config::{NodeId, Repetition, Term};
use crate::eval::{Error, ErrorKind, Observer};
use crate::limits;
use crate::semantics::{Bug, Quirk};
use crate::source::Span;
use crate::value::{Type, Value};

/// The instances that a block declares in one module instance.
pub(super) enum Expansion {
    /// The keys in order, each with its `each.value`.
    Keys(Vec<(Key, Value)>),
    /// The keys cannot be determined. References to the block see this unknown value.
    UnknownKeys(Value),
}

impl<O: Observer + ?Sized> Walk<'_, O> {
    /// Returns the instance keys of the block `node`. If that fails in an expression that
    /// `Inputs::excused` lists, the keys are unknown and there is no error.
    pub(super) fn expand(
        &mut self,
        node: NodeId,
        repetition: &Repetition,
    ) -> Result<Expansion, Error> {
        self.keys(node, repetition).or_else(|error| {
            let span = error.fault().span;
            let gap = self.evaluator.excuse(error)?;
            self.unknown_keys(node, &gap, span, "")
        })
    }

    fn keys(&mut self, node: NodeId, repetition: &Repetition) -> Result<Expansion, Error> {
        let (value, term, what) = match repetition {
            Repetition::Single => {
                self.count_instances(1, self.run.config[node].span)?;
                return Ok(Expansion::Keys(vec![(Key::None, Value::NULL)]));
            }
            Repetition::Enabled(term) => {
                (self.evaluator.evaluate_condition(term)?, term, "enabled")
            }
            Repetition::Count(term) => (self.count(term)?, term, "count"),
            Repetition::ForEach(term) => (
                self.evaluator.memoised_value(&self.run.config[node].dependencies, term)?,
                term,
                "for_each",
            ),
        };
        self.evaluator.observer.repetition(node, &value);
        let invalid = |why: &str| Error::invalid(term.span, format!("`{what}` {why}"));
        let needs_values = self.run.semantics.has_bug(Bug::ForEachNeedsKnownValues);
        let are_keys_known = match value.bare() {
            Value::Opaque(_) => false,
            Value::Map(_) if !needs_values => true,
            _ => value.is_wholly_known(),
        };
        match (repetition, value.bare()) {
            _ if !are_keys_known => self.unknown_keys(node, &value, term.span, what),
            (Repetition::Enabled(_), flag) => {
                let keys = Vec::from_iter(
                    (flag.as_bool() == Some(true)).then_some((Key::None, Value::NULL)),
                );
                self.count_instances(keys.len(), term.span).map(|()| Expansion::Keys(keys))
            }
            (Repetition::Count(_), count) => {
                let count = count.as_number().filter(|it| it.is_whole() && **it >= 0usize.into());
                let count =
                    count.ok_or_else(|| invalid("must be a whole number, and not negative"))?;
                let count = count.to_usize().unwrap_or(usize::MAX);
                self.count_instances(count, term.span)?;
                Ok(Expansion::Keys(
                    (0..count).map(|index| (Key::Index(index), Value::NULL)).collect(),
                ))
            }
            _ if value.is_sensitive() => Err(invalid("cannot be sensitive, as its keys are shown")),
            (_, Value::Map(map)) => {
                self.count_instances(map.values().len(), term.span)?;
                let entry = |(key, member): (&crate::value::Text, &Value)| {
                    (Key::Name(key.clone()), member.clone().with_marks_of(&value))
                };
                Ok(Expansion::Keys(map.entries().map(entry).collect()))
            }
            (_, Value::Seq(_)) if value.contents().sensitive => {
                Err(invalid("cannot be sensitive, as its keys are shown"))
            }
            (_, Value::Seq(set)) if set.is_set() => {
                self.count_instances(set.items().len(), term.span)?;
                let entry = |member: &Value| {
                    let name = match member.bare() {
                        Value::Opaque(opaque) => opaque.to_text(),
                        other => other.as_text()?.clone(),
                    };
                    Some((Key::Name(name), member.clone().with_marks_of(&value)))
                };
                let keys: Option<Vec<_>> = set.items().iter().map(entry).collect();
                let mut keys =
                    keys.ok_or_else(|| invalid("takes a set only of strings, none of them null"))?;
                keys.sort_by(|a, b| a.0.cmp(&b.0));
                Ok(Expansion::Keys(keys))
            }
            _ => Err(invalid(&format!(
                "must be a map or a set of strings, not {}",
                value.kind_name()
            ))),
        }
    }

    /// Evaluates a `count`. In old releases, `length()` of a partly unknown list is unknown.
    /// Elsewhere the quirk `CallCollapses` models that. In a `count` it fails the whole plan, so it
    /// has a separate quirk, `CountRejectsPartialLength`, which switches `CallCollapses` on or off
    /// here.
    fn count(&mut self, term: &Term) -> Result<Value, Error> {
        let others = self.run.semantics.quirks.without(Quirk::CallCollapses);
        let quirks = if self.has(Quirk::CountRejectsPartialLength) {
            others.with(Quirk::CallCollapses)
        } else {
            others
        };
        self.evaluator.host.semantics = self.run.semantics.with_quirks(quirks);
        let count = self.evaluator.number(term);
        self.evaluator.host.semantics = self.run.semantics;
        count
    }

    /// Handles keys that are not known. That fails the plan, unless a gap is the cause or the walk
    /// is a refresh.
    fn unknown_keys(
        &mut self,
        node: NodeId,
        value: &Value,
        span: Span,
        what: &str,
    ) -> Result<Expansion, Error> {
        let fallback_value = match value.bare() {
            Value::Opaque(_) => inspection::undecidable(span),
            _ => Value::unknown(Type::Any).with_deep_marks_of(value),
        };
        match fallback_value.marks().and_then(|marks| marks.gap.clone()) {
            Some(gap) => self.log.plan.unchecked.push(Unchecked { node, argument: None, gap }),
            None if matches!(self.run.phase, Phase::Refresh) => {}
            None => {
                let message = format!("`{what}` depends on a value that is not known until apply");
                return Err(Error::new(ErrorKind::UnknownInstances, span, message));
            }
        }
        Ok(Expansion::UnknownKeys(fallback_value))
    }

    /// Adds to the number of instances, and fails if that exceeds the limit.
    pub(super) fn count_instances(&mut self, more: usize, span: Span) -> Result<(), Error> {
        self.instance_count = self.instance_count.saturating_add(more);
        limits::INSTANCES.check(self.instance_count).map_err(|limit| Error::too_large(span, limit))
    }
}
