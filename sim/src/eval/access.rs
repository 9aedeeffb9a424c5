//! Evaluates attribute access, indexing and splats: `a.b`, `a[k]` and `a[*].b`.

use super::{Error, EvalResult, Evaluator, Observer};
use crate::assumptions::{AssumptionRecorder, inspection};
use crate::message;
use crate::message::Message;
use crate::semantics::{Bug, Quirk, Quirks};
use crate::source::Span;
use crate::term::{Callee, Term, TermKind};
use crate::value::{Map, MapKind, Refinement, Seq, SeqKind, Text, Type, Unknown, Value};

/// Indexes `value` by each key of `path` in turn. Returns `None` if one of them is missing.
pub fn follow(value: &Value, path: &[Value]) -> Option<Value> {
    path.iter().try_fold(value.clone(), |value, key| element(&value, key, &()).ok())
}

impl<O: Observer + ?Sized> Evaluator<'_, O> {
    pub(super) fn attribute(&mut self, base: &Term, name: &Text, span: Span) -> EvalResult {
        let base = self.value(base)?;
        let missing = || {
            Error::invalid(
                span,
                format!(
                    "{} has no attribute `{name}`{}",
                    base.kind_name(),
                    byte_order_mark_hint(&base, name)
                ),
            )
        };
        let found = match base.bare() {
            Value::Map(map) => map.member(name).ok_or_else(missing)?,
            Value::Opaque(opaque) => opaque.member(name),
            Value::Unknown(unknown) => {
                self.may_fail_later = true;
                Value::unknown(match &unknown.ty {
                    Type::Any => Type::Any,
                    Type::Map(element) => Type::clone(element),
                    Type::Object(object) => object.get(name).ok_or_else(missing)?.clone(),
                    _ => return Err(missing()),
                })
            }
            _ => return Err(missing()),
        };
        Ok(found.with_marks_of(&base))
    }

    pub(super) fn index(&mut self, base: &Term, key_term: &Term, span: Span) -> EvalResult {
        let is_split = is_call_to(base, "split");
        let (base, mut key) = (self.value(base)?, self.value(key_term)?);
        self.may_fail_later |= base.is_unknown() || key.is_unknown();
        if self.host.semantics.has_bug(Bug::IndexOffByOne)
            && matches!(key_term.kind, TermKind::InstanceKey)
            && let Some(index) = key.as_number().and_then(|number| number.to_usize())
        {
            key = index.saturating_sub(1).into();
        }
        self.spend(key.contents().parts(), span)?;
        let found = element(&base, &key, &self.host).or_else(|why| {
            inspection::missing_element(&base, &key, is_split, &self.host)
                .or_else(|| self.entry_for_placeholder_key(&base, &key, key_term.span))
                .ok_or_else(|| Error::invalid(span, why))
        })?;
        Ok(found.with_marks_of(&base).with_marks_of(&key))
    }

    /// The fallback for a missing `table[key]` when `key` is a placeholder, such as a guessed region.
    /// The table presumably has the real key, so its first entry is returned.
    pub(super) fn entry_for_placeholder_key(
        &self,
        table: &Value,
        key: &Value,
        span: Span,
    ) -> Option<Value> {
        self.host.placeholders()?.entry(table, key, span, &self.host)
    }

    pub(super) fn splat(&mut self, source: &Term, each: &Term, span: Span) -> EvalResult {
        let source = self.value(source)?;
        let is_sequence = |ty: &Type| matches!(ty, Type::List(_) | Type::Set(_) | Type::Tuple(_));
        let (items, is_list) = match source.bare() {
            Value::Null(ty) if is_sequence(ty) => {
                return Err(Error::invalid(span, "a splat needs a list, not null"));
            }
            Value::Null(_) => (&[][..], false),
            Value::Seq(seq) if self.cannot_iterate(seq) => return Ok(source.collapsed()),
            Value::Seq(seq) => (seq.items(), !matches!(seq.kind(), SeqKind::Tuple)),
            Value::Opaque(opaque) => return Ok(opaque.member(span.start).with_marks_of(&source)),
            Value::Unknown(unknown) if is_sequence(&unknown.ty) => {
                return Ok(self.splat_unknown_list(unknown, each)?.with_marks_of(&source));
            }
            Value::Unknown(unknown)
                if unknown.ty == Type::Any
                    || !(unknown.refinement.not_null || self.has(Quirk::SplatWrapsUnknown)) =>
            {
                self.may_fail_later = true;
                return Ok(Value::unknown(Type::Any).with_marks_of(&source));
            }
            single => (std::slice::from_ref(single), false),
        };
        let mut selected = Vec::with_capacity(items.len());
        for item in items {
            self.spend(1, span)?;
            if !self.is_skipped(item, each)? {
                selected.push(self.with_item(item.clone(), each)?);
            }
        }
        if selected.is_empty() && !items.is_empty() {
            return Err(Error::invalid(span, "the splat reads a map that holds an unknown"));
        }
        let result = match selected.first() {
            _ if !is_list => Value::tuple(selected),
            Some(first) => Value::list(first.ty(), selected),
            None => Value::list(self.splat_element_type(&source.ty(), each), selected),
        };
        self.charge_for_shallow_build(result.with_marks_of(&source), span)
    }

    /// Whether a splat such as `r.*.tags.name` leaves out `item`. Old releases plan a map that contains
    /// an unknown as an empty map, so they find no `name` in that item's `tags`.
    fn is_skipped(&mut self, item: &Value, each: &Term) -> Result<bool, Error> {
        Ok(match &each.kind {
            TermKind::Attribute(map, _) if self.has(Quirk::SplatSkipsUnknownMaps) => {
                matches!(map.kind, TermKind::Attribute(..))
                    && !self.with_item(item.clone(), map)?.is_wholly_known()
            }
            _ => false,
        })
    }

    /// Whether looping over `seq` must give an unknown. That is so for a set of several elements of
    /// which one is unknown, because its order and length are not known. Some releases loop anyway.
    pub(super) fn cannot_iterate(&self, seq: &Seq) -> bool {
        !seq.is_length_known() && !self.has(Quirk::SetIterationGuesses)
    }

    fn splat_unknown_list(&mut self, list: &Unknown, each: &Term) -> EvalResult {
        self.may_fail_later = true;
        if matches!(list.ty, Type::Tuple(_)) {
            return Ok(Value::unknown(Type::Any));
        }
        let refinement = Refinement { not_null: true, ..list.refinement.clone() };
        let ty = Type::list(self.splat_element_type(&list.ty, each));
        Ok(Value::refined(ty, refinement, self.host.semantics.quirks))
    }

    /// The type that the splat's `each` term has for an element of `list`.
    fn splat_element_type(&mut self, list: &Type, each: &Term) -> Type {
        let earlier_may_fail = self.may_fail_later;
        let sample =
            self.with_item(Value::unknown(list.element().cloned().unwrap_or(Type::Any)), each);
        self.may_fail_later = earlier_may_fail;
        sample.map_or(Type::Any, |sample| sample.ty())
    }

    fn with_item(&mut self, item: Value, each: &Term) -> EvalResult {
        self.bound.push(item);
        let selected = self.value(each);
        self.bound.pop();
        selected
    }
}

fn is_call_to(term: &Term, name: &str) -> bool {
    match &term.kind {
        TermKind::Shared(_, inner) | TermKind::Read(_, inner) => is_call_to(inner, name),
        TermKind::Call { callee: Callee::BuiltIn(function), .. } => function.name() == name,
        _ => false,
    }
}

/// `base[key]`, without the marks of either.
fn element(
    base: &Value,
    key: &Value,
    assumptions: &impl AssumptionRecorder,
) -> Result<Value, Message> {
    let as_key =
        |ty| key.convert(&ty, Quirks::NONE).map_err(|why| message!("invalid index: ", why));
    match base.bare() {
        _ if key.is_null() => Err("an index cannot be null".into()),
        Value::Seq(seq) if !seq.is_set() => {
            let key = as_key(Type::Number)?;
            inspection::index_by_made_up_key(base, &key, assumptions)
                .map_or_else(|| sequence_element(seq, &key), Ok)
        }
        Value::Map(map) => {
            let key = as_key(Type::String)?;
            map_element(map, &key)
                .or_else(|why| inspection::index_by_made_up_key(base, &key, assumptions).ok_or(why))
        }
        Value::Opaque(_) if key.is_unknown() => Ok(Value::unknown(Type::Any)),
        Value::Opaque(opaque) => {
            Ok(opaque.member(as_key(Type::String)?.as_str().unwrap_or_default()))
        }
        Value::Unknown(unknown) => {
            let position = key.as_number().and_then(|number| number.to_usize());
            Ok(Value::unknown(match &unknown.ty {
                Type::List(element) | Type::Map(element) => Type::clone(element),
                Type::Tuple(types) => {
                    position.and_then(|at| types.get(at)).cloned().unwrap_or(Type::Any)
                }
                Type::Object(object) => {
                    key.as_str().and_then(|it| object.get(it)).cloned().unwrap_or(Type::Any)
                }
                Type::Any => Type::Any,
                _ => return Err(message!(base.kind_name(), " cannot be indexed")),
            }))
        }
        _ => Err(message!(base.kind_name(), " cannot be indexed")),
    }
}

fn sequence_element(seq: &Seq, key: &Value) -> Result<Value, Message> {
    match (key.bare(), seq.kind()) {
        (Value::Number(index), _) => {
            let found = index.to_usize().and_then(|at| seq.items().get(at)).cloned();
            found.ok_or_else(|| {
                message!(
                    "invalid index: there is no element ",
                    key,
                    format!(" among {}", seq.items().len())
                )
            })
        }
        (_, SeqKind::List(element)) => Ok(Value::unknown(element.clone())),
        _ => Ok(Value::unknown(Type::Any)),
    }
}

fn map_element(map: &Map, key: &Value) -> Result<Value, Message> {
    match (key.as_text(), map.kind()) {
        (Some(name), _) => {
            map.member(name).ok_or_else(|| message!("invalid index: there is no key ", key))
        }
        (None, MapKind::Map(element)) => Ok(Value::unknown(element.clone())),
        (None, _) => Ok(Value::unknown(Type::Any)),
    }
}

/// A hint for when `name` is missing only because its key starts with a byte order mark.
/// Spreadsheets put that mark at the start of CSV files, and editors do not show it.
fn byte_order_mark_hint(object: &Value, name: &str) -> &'static str {
    let key_without_mark =
        object.as_map().and_then(|it| it.keys().last()?.strip_prefix('\u{FEFF}'));
    if key_without_mark == Some(name) {
        ", as its file starts with a byte order mark, which is taken for part of that name"
    } else {
        ""
    }
}
