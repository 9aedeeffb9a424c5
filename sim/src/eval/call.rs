//! Evaluates function calls, including `try` and `can`, which catch errors in their arguments.

use super::error::droppable;
use super::{Error, EvalResult, Evaluator, Observer};
use crate::assumptions::inspection;
use crate::functions::{Function, FunctionError};
use crate::message;
use crate::semantics::Quirk;
use crate::source::Span;
use crate::term::{Callee, Term, TermKind};
use crate::value::{Marks, Privacy, Seq, Type, Value};

impl<O: Observer + ?Sized> Evaluator<'_, O> {
    pub(super) fn call(
        &mut self,
        callee: &Callee,
        terms: &[Term],
        spreads: bool,
        span: Span,
    ) -> EvalResult {
        match callee {
            Callee::Try => return self.try_alternatives(terms),
            Callee::Can => return self.can(&terms[0]),
            _ => {}
        }
        let mut arguments = self.values(terms)?;
        if let Some(last) = arguments.pop_if(|_| spreads) {
            match last.bare() {
                Value::Seq(seq) => {
                    arguments.extend(seq.items().iter().map(|it| it.clone().with_marks_of(&last)))
                }
                Value::Unknown(_) => return Ok(Value::unknown(Type::Any).with_marks_of(&last)),
                Value::Opaque(_) => return Ok(inspection::undecidable(span)),
                _ => {
                    return Err(Error::invalid(
                        span,
                        format!("`...` needs a list, not {}", last.kind_name()),
                    ));
                }
            }
        }
        self.may_fail_later |= arguments.iter().any(Value::is_unknown);
        let result = self.apply(callee, arguments, span)?;
        self.may_fail_later |= result.is_unknown();
        Ok(result)
    }

    fn apply(&mut self, callee: &Callee, arguments: Vec<Value>, span: Span) -> EvalResult {
        let Callee::BuiltIn(function) = callee else {
            let all = self.charge_for_reading(Value::tuple(arguments), span)?;
            return match (callee, all.children()) {
                (Callee::Convert(constraint), [value]) => {
                    let value = constraint.convert_with_defaults(value, self.host.semantics.quirks);
                    self.charge_for_deep_build(
                        value.map_err(|why| Error::invalid(span, why))?,
                        span,
                    )
                }
                (Callee::Provider(name), given) if all.is_wholly_known() => {
                    Ok(Value::opaque(name, given).with_deep_marks_of(&all))
                }
                (Callee::Other(name), given)
                    if all.is_wholly_known()
                        && let Some(functions) = self.host.functions =>
                {
                    let result = functions.call(name, given, span);
                    let is_public = all.privacy() == Privacy::Public;
                    let why = |why| if is_public { why } else { "it fails".into() };
                    Ok(result
                        .map_err(|it| Error::invalid(span, format!("`{name}`: {}", why(it))))?
                        .with_deep_marks_of(&all))
                }
                _ => Ok(Value::unknown(Type::Any).with_deep_marks_of(&all)),
            };
        };
        if function.is_volatile() {
            self.host.work.note_volatile();
            let moment = &mut self.host.moment;
            moment.entropy =
                moment.entropy.and((&self.key, &self.frames.get(self.frame).map(|it| &it.keys)));
        }
        if let ("lookup", [table, key]) = (function.name(), &arguments[..])
            && key.as_str().is_some_and(|name| table.get(name).is_none())
            && let Some(found) = self.entry_for_placeholder_key(table, key, span)
        {
            return Ok(found);
        }
        let guessed_list = arguments.iter().find(|it| inspection::is_guessed_list(it)).cloned();
        let result = match self.key_of_call(function, &arguments) {
            Some(key) => self.cached(key, |it| it.built_in(function, arguments)),
            None => self.built_in(function, arguments),
        };
        match result {
            Ok(result) => {
                if function.name() == "sort" || result.as_seq().is_some_and(Seq::is_set) {
                    self.note_order(&result);
                }
                Ok(result)
            }
            Err(FunctionError::Invalid(_)) if let Some(list) = guessed_list => {
                Ok(inspection::refused_list(function.name(), &list, &self.host))
            }
            Err(FunctionError::Invalid(why)) => {
                Err(Error::invalid(span, message!(format!("`{}`: ", function.name()), why)))
            }
            Err(FunctionError::Unsupported(why)) => Ok(Value::unsupported(span, why)),
            Err(FunctionError::TooLarge(limit)) => Err(Error::too_large(span, limit)),
        }
    }

    /// Calls a built-in function. A result that is read from a file gets that file's privacy.
    fn built_in(&self, function: &Function, arguments: Vec<Value>) -> Result<Value, FunctionError> {
        let file = arguments.first().filter(|_| function.reads_file()).and_then(Value::as_text);
        let file = file.cloned().zip(self.host.environment);
        let result = function.call(arguments, &self.host)?;
        Ok(result.with_privacy(file.map(|(path, it)| it.privacy(&path)).unwrap_or_default()))
    }

    fn try_alternatives(&mut self, alternatives: &[Term]) -> EvalResult {
        let mut outcome = Ok(Value::NULL);
        for alternative in alternatives {
            outcome = droppable(self.attempt(alternative))?.map(|(value, _)| value);
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    fn can(&mut self, term: &Term) -> EvalResult {
        Ok(match droppable(self.attempt(term))? {
            Ok((value, true)) => Value::Bool(true).with_marks_of(&value),
            Ok((value, false)) => Value::unknown(Type::Bool).with_marks_of(&value),
            Err(_) => Value::Bool(false),
        })
    }

    /// Evaluates an argument of `try` or `can`. Returns its value, and whether it is certain not to
    /// fail once everything is known. If it is not certain, the value is wholly unknown.
    fn attempt(&mut self, term: &Term) -> Result<(Value, bool), Error> {
        let give_up =
            |value: &Value| Ok((Value::unknown(Type::Any).with_deep_marks_of(value), false));
        if term.any(&mut |part| self.refers_to_unknown(part))
            && (self.has(Quirk::TryChecksReferences) || self.has(Quirk::CallCollapses))
        {
            let references = self.references(term);
            if let Some(partial) = references.iter().find(|value| !value.is_wholly_known()) {
                return give_up(partial);
            }
        }
        let earlier_may_fail = std::mem::take(&mut self.may_fail_later);
        let outcome = self.value(term);
        let may_fail_later = std::mem::replace(&mut self.may_fail_later, earlier_may_fail);
        match outcome? {
            value if value.is_wholly_known() => Ok((value, true)),
            value if may_fail_later || self.has(Quirk::TryResultCollapses) => give_up(&value),
            value if value.marks().is_some_and(|marks: &Marks| marks.gap.is_some()) => {
                give_up(&value)
            }
            value => Ok((value, true)),
        }
    }

    /// Whether `term` is a direct reference to a value that is not wholly known.
    fn refers_to_unknown(&self, term: &Term) -> bool {
        !match &term.kind {
            TermKind::Declared(slot) => self.frames.value(self.frame, *slot).is_wholly_known(),
            TermKind::Output { call, output, name } => {
                self.one_output(*call, *output, name).is_wholly_known()
            }
            TermKind::EachValue => self.each_value.is_wholly_known(),
            TermKind::SelfObject => self.self_object.is_wholly_known(),
            TermKind::Bound(depth) => self.bound.get(*depth).is_none_or(Value::is_wholly_known),
            _ => true,
        }
    }

    /// The values that `term` refers to. Each reference is followed up to its first computed index.
    pub fn references(&mut self, term: &Term) -> Vec<Value> {
        let (mut found, mut pending) = (Vec::new(), vec![term]);
        while let Some(term) = pending.pop() {
            if self.is_reference(term) {
                found.extend(self.value(term).ok());
            } else {
                pending.extend(term.children());
            }
        }
        found
    }

    fn is_reference(&self, term: &Term) -> bool {
        match &term.kind {
            TermKind::Declared(_)
            | TermKind::Output { .. }
            | TermKind::EachValue
            | TermKind::SelfObject => true,
            TermKind::Bound(depth) => *depth < self.bound.len(),
            TermKind::Shared(_, base)
            | TermKind::Collapses(_, base)
            | TermKind::Attribute(base, _) => self.is_reference(base),
            TermKind::Index(pair) => pair[1].constant().is_some() && self.is_reference(&pair[0]),
            _ => false,
        }
    }
}
