//! The evaluator: computes the value of a term under one semantics. Values may be unknown.
//!
//! This file has the entry points and the dispatch on [`TermKind`]. Operators, calls, loops and the
//! other kinds of term each have their own file.

mod access;
mod call;
mod conditional;
mod editable;
mod environment;
mod error;
mod frame;
mod loops;
mod memo;
mod observer;
mod operators;
mod standalone;
mod surroundings;
mod template;
mod work;

use std::collections::{BTreeMap, BTreeSet};

pub use access::follow;
pub(crate) use environment::FileEnvironment;
pub use error::{Error, ErrorKind};
pub(crate) use frame::{CallInstances, Frame, FrameId, FrameTable, Frames, gather};
pub(crate) use memo::MemoContext;
pub use observer::{Observer, Unobserved};
pub use standalone::Standalone;
pub(crate) use surroundings::EvalHost;
pub use surroundings::Functions;
use work::Work;

use crate::address::Key;
use crate::diagnostic::SpanError;
use crate::semantics::{Quirk, Semantics};
use crate::source::Span;
use crate::syntax::Expr;
use crate::term::{Lowering, Names, Term, TermKind};
use crate::value::{MapKind, Marks, Text, Type, Value};
use crate::{limits, message};

type EvalResult = Result<Value, Error>;

/// The units of work for converting between a number and a string, for each part of the value. The
/// conversion is slow compared with other operations.
const STEPS_PER_PRINTED_PART: usize = 8;

/// The value of an expression that refers to nothing, such as a variable's default.
pub fn constant(expr: &Expr) -> Result<Value, SpanError> {
    evaluate(expr, &Value::object([]), Semantics::FIXED)
}

/// Like [`constant`], but with a limit on work that is proportional to the length of the text.
pub(crate) fn literal(expr: &Expr) -> Result<Value, SpanError> {
    let work = Work::within(limits::literal_work(expr.span.range().len()));
    let surroundings = EvalHost { work, ..EvalHost::default() };
    surroundings.evaluate(expr, &Value::NULL).map_err(|error| error.fault().clone())
}

/// The value of an expression that refers only to the members of `variables`.
pub fn evaluate(expr: &Expr, variables: &Value, semantics: Semantics) -> Result<Value, SpanError> {
    let surroundings = EvalHost { semantics, ..EvalHost::default() };
    surroundings.evaluate(expr, variables).map_err(|error| error.fault().clone())
}

/// Evaluates the terms of one walk, and reports each to an [`Observer`].
pub(crate) struct Evaluator<'a, O: ?Sized> {
    pub host: EvalHost<'a>,
    pub observer: &'a mut O,
    pub frames: Frames<'a>,
    /// The values that steps have given to editable literals and data files, by name. See
    /// [`TermKind::Editable`].
    pub literals: Option<&'a BTreeMap<Text, Value>>,
    /// The spans at which an error becomes a gap and does not stop the run.
    pub excused_spans: Option<&'a BTreeSet<Span>>,
    pub workspace: Text,
    /// The values of `count.index` or `each.key`, of `each.value` and of `self`, in that order.
    pub key: Key,
    pub each_value: Value,
    pub self_object: Value,
    /// Whether made-up ids were sorted or put in a set, so that a result may depend on their order.
    pub depends_on_id_order: bool,
    /// What memoised terms depend on besides their inputs. If `None`, only function calls and the
    /// conversions of variables are cached.
    pub memo_context: Option<MemoContext>,
    /// How many terms have been evaluated or reused from the cache. A shared term counts as one.
    pub term_count: usize,
    /// How much of the work so far went into values that are in the memo cache.
    cached_steps: usize,
    /// The module instance that terms are evaluated in.
    frame: FrameId,
    /// The values of the variables that enclosing loops and splats bind, outermost first.
    bound: Vec<Value>,
    /// The results of the current declaration's shared terms, by cache slot.
    shared: Vec<Option<(EvalResult, memo::Effects)>>,
    /// Whether an operation on an unknown could still fail once the value is known, as
    /// `unknown_map["a"]` could. `try` then cannot tell yet which argument it will return.
    may_fail_later: bool,
}

impl<'a, O: Observer + ?Sized> Evaluator<'a, O> {
    pub fn new(surroundings: EvalHost<'a>, observer: &'a mut O) -> Evaluator<'a, O> {
        Evaluator {
            host: surroundings,
            observer,
            frames: Frames::default(),
            literals: None,
            excused_spans: None,
            workspace: "default".into(),
            key: Key::None,
            each_value: Value::NULL,
            self_object: Value::NULL,
            depends_on_id_order: false,
            memo_context: None,
            term_count: 0,
            cached_steps: 0,
            frame: FrameId(0),
            bound: Vec::new(),
            shared: Vec::new(),
            may_fail_later: false,
        }
    }

    /// Prepares to evaluate one declaration in the module instance `frame`. `caches` is the number
    /// of [`TermKind::Shared`] terms in the declaration, each of which needs a slot for its result.
    pub fn enter_declaration(&mut self, frame: FrameId, caches: usize) {
        self.frame = frame;
        self.observer.module_instance(self.frames.get(frame).map_or(&[], |it| &it.keys));
        self.shared.clear();
        self.shared.resize(caches, None);
    }

    fn has(&self, quirk: Quirk) -> bool {
        self.host.semantics.has(quirk)
    }

    fn is_oldest_dialect(&self) -> bool {
        self.host.semantics.is_oldest_dialect()
    }

    /// Evaluates `term`, counts the work, and reports it to the observer.
    #[inline]
    pub fn value(&mut self, term: &Term) -> EvalResult {
        self.host.work.add(1);
        self.term_count += 1;
        self.observer.enter();
        let mut outcome = self.dispatch(term);
        if let Err(error) = outcome {
            outcome = self.excuse(error);
        }
        self.observer.leave(term, outcome)
    }

    /// Turns `error` into a gap if its span is excused, and otherwise returns it.
    #[cold]
    pub fn excuse(&self, error: Error) -> EvalResult {
        let SpanError { span, message } = error.fault();
        match error.kind() == ErrorKind::Invalid
            && self.excused_spans.is_some_and(|it| it.contains(span))
        {
            true => Ok(Value::unsupported(
                *span,
                message!("it fails with the values and files at hand: ", message.clone()),
            )),
            false => Err(error),
        }
    }

    fn dispatch(&mut self, term: &Term) -> EvalResult {
        let span = term.span;
        match &term.kind {
            TermKind::Constant(value) => Ok(value.clone()),
            TermKind::Declared(slot) => Ok(self.frames.value(self.frame, *slot).clone()),
            TermKind::Output { call, output, name } => Ok(self.one_output(*call, *output, name)),
            TermKind::InstanceKey => Ok(self.key.to_value()),
            TermKind::EachValue => Ok(self.each_value.clone()),
            TermKind::SelfObject => Ok(self.self_object.clone()),
            TermKind::Workspace => Ok(Value::String(self.workspace.clone())),
            TermKind::Bound(depth) => Ok(self.bound[*depth].clone()),
            TermKind::Shared(cache, inner) => self.shared(*cache, inner),
            TermKind::Editable(name, written) => Ok(self.editable(name, written)),
            TermKind::Arranged(arrangement, written) => self.arranged(arrangement, written),
            TermKind::Read(name, call) => self.read(name.as_ref(), call),
            TermKind::Collapses(quirk, inner) => self.collapsing(*quirk, inner),
            TermKind::Interpolation(inner) => {
                self.collapsing(Quirk::InterpolationResultCollapses, inner)
            }
            TermKind::Template(parts) => self.template(parts, span),
            TermKind::Join(pieces) => self.join(pieces, span),
            TermKind::Tuple(items) => self.tuple(items, span),
            TermKind::Record(keys, members) => {
                let values = self.values(members)?;
                self.charge_for_shallow_build(
                    Value::keyed(MapKind::Object, keys.clone(), values),
                    span,
                )
            }
            TermKind::Object(keys_and_values) => self.object(keys_and_values, span),
            TermKind::Blocks(parts) => self.blocks(parts, span),
            TermKind::Attribute(base, name) => self.attribute(base, name, span),
            TermKind::Index(pair) => self.index(&pair[0], &pair[1], span),
            TermKind::Splat(pair) => self.splat(&pair[0], &pair[1], span),
            TermKind::For(each) => self.for_expression(each, span),
            TermKind::Call { callee, arguments, spreads } => {
                self.call(callee, arguments, *spreads, span)
            }
            TermKind::Unary(operator, operand) => self.unary(*operator, operand),
            TermKind::Binary(operator, pair) => self.binary(*operator, pair, span),
            TermKind::QuotedDivide(pair) => self.quoted_divide(pair, span),
            TermKind::Conditional(parts) => self.conditional(parts, span),
        }
    }

    fn values(&mut self, terms: &[Term]) -> Result<Vec<Value>, Error> {
        let mut values = Vec::with_capacity(terms.len());
        for term in terms {
            values.push(self.value(term)?);
        }
        Ok(values)
    }

    /// The value of `term` as `ty`, which must not be null.
    fn required(&mut self, term: &Term, ty: &Type) -> EvalResult {
        let value = self.value(term)?;
        self.require(value, ty, term.span)
    }

    #[inline]
    fn require(&mut self, value: Value, ty: &Type, span: Span) -> EvalResult {
        if value.is_primitive_of(ty) { Ok(value) } else { self.coerce(&value, ty, span) }
    }

    fn coerce(&mut self, value: &Value, ty: &Type, span: Span) -> EvalResult {
        if value.is_null() {
            return Err(Error::invalid(span, format!("{} is required, not null", ty.kind_name())));
        }
        self.may_fail_later |= value.is_unknown();
        if matches!(
            (value.bare(), ty),
            (Value::Number(_), Type::String) | (Value::String(_), Type::Number)
        ) {
            self.spend(value.contents().parts() * STEPS_PER_PRINTED_PART, span)?;
        }
        value.convert(ty, self.host.semantics.quirks).map_err(|why| Error::invalid(span, why))
    }

    /// Evaluates a shared term once, and replays its result and effects after that.
    fn shared(&mut self, cache: usize, inner: &Term) -> EvalResult {
        if let Some((outcome, effects)) = self.shared[cache].clone() {
            self.replay(effects);
            return outcome;
        }
        let terms = self.term_count;
        let (outcome, effects) = self.with_effects(|it| it.value(inner));
        (self.shared[cache], self.term_count) = (Some((outcome.clone(), effects)), terms);
        outcome
    }

    fn collapsing(&mut self, quirk: Quirk, inner: &Term) -> EvalResult {
        let value = self.value(inner)?;
        Ok(if !value.is_wholly_known() && self.has(quirk) { value.collapsed() } else { value })
    }

    /// Sets `depends_on_id_order` if the collection `sorted` has several elements and contains a
    /// made-up value. With real values, its order might be different.
    pub fn note_order(&mut self, sorted: &Value) {
        self.depends_on_id_order =
            self.depends_on_id_order || (sorted.children().len() > 1 && sorted.has_made_up());
    }

    /// Counts `steps` against the limit on work.
    pub fn spend(&self, steps: usize, span: Span) -> Result<(), Error> {
        self.host.work.spend(steps).map_err(|limit| Error::too_large(span, limit))
    }

    /// Counts the work of visiting `ty`, and fails if the type is too large.
    fn spend_on_type(&self, ty: &Type, span: Span) -> Result<(), Error> {
        self.spend(ty.weight().map_err(|limit| Error::too_large(span, limit))?, span)
    }

    /// Counts the work of building a value from existing parts, and checks its size.
    fn charge_for_shallow_build(&self, value: Value, span: Span) -> EvalResult {
        self.spend(value.outer_weight(), span)?;
        value.within_limits().map_err(|limit| Error::too_large(span, limit))
    }

    /// Counts the work of building a value that may be new at every depth, and checks its size.
    pub fn charge_for_deep_build(&self, value: Value, span: Span) -> EvalResult {
        self.spend(value.weight(), span)?;
        value.within_limits().map_err(|limit| Error::too_large(span, limit))
    }

    /// Counts the work of reading a value in full, and checks its size.
    pub fn charge_for_reading(&self, value: Value, span: Span) -> EvalResult {
        self.spend(limits::steps_to_visit(value.contents().parts()), span)?;
        value.within_limits().map_err(|limit| Error::too_large(span, limit))
    }

    /// Evaluates `[a, b]`. In the oldest dialect, an interpolated list is spliced into the result, so
    /// `["${var.list}"]` is the same as `var.list`.
    fn tuple(&mut self, terms: &[Term], span: Span) -> EvalResult {
        let values = self.values(terms)?;
        let is_quoted = |term: &Term| matches!(term.unshared().kind, TermKind::Interpolation(_));
        if !terms.iter().any(is_quoted) || !self.is_oldest_dialect() {
            return self.charge_for_shallow_build(Value::tuple(values), span);
        }
        let mut items = Vec::with_capacity(values.len());
        for (term, value) in terms.iter().zip(values) {
            match value.bare() {
                _ if !is_quoted(term) => items.push(value),
                Value::Seq(list) => {
                    items.extend(list.items().iter().map(|it| it.clone().with_marks_of(&value)))
                }
                Value::Unknown(unknown)
                    if !unknown.ty.is_primitive() && !self.has(Quirk::BracketedSplatShrinks) =>
                {
                    return Ok(value);
                }
                _ => items.push(value),
            }
        }
        self.charge_for_shallow_build(Value::tuple(items), span)
    }

    fn object(&mut self, keys_and_values: &[Term], span: Span) -> EvalResult {
        let (mut entries, mut marks, mut is_known) = (Vec::new(), Marks::default(), true);
        for pair in keys_and_values.chunks_exact(2) {
            let (key, value) = (self.required(&pair[0], &Type::String)?, self.value(&pair[1])?);
            marks.sensitive |= key.is_sensitive();
            marks.privacy = marks.privacy.max(key.privacy());
            match key.as_text() {
                Some(name) => entries.push((name.clone(), value)),
                None => {
                    marks.add_outer(&key);
                    is_known = false;
                }
            }
        }
        let object = if is_known { Value::object(entries) } else { Value::unknown(Type::Any) };
        self.charge_for_shallow_build(object.with_marks(marks), span)
    }

    fn blocks(&mut self, parts: &[Term], span: Span) -> EvalResult {
        let mut parts = self.values(parts)?;
        if let Some(at) = parts.iter().position(|part| parts.len() == 1 || part.as_seq().is_none())
        {
            return Ok(parts.swap_remove(at));
        }
        let blocks = parts
            .iter()
            .flat_map(|part| part.children().iter().map(|it| it.clone().with_marks_of(part)));
        self.charge_for_shallow_build(Value::tuple(blocks.collect()), span)
    }
}

/// A lowered expression that belongs to no module, such as a template file. The term refers to its
/// variables by their position.
#[derive(Debug)]
struct Lowered {
    term: Term,
    /// The cost of lowering it, which is charged on every evaluation.
    steps: usize,
}

impl EvalHost<'_> {
    fn evaluate(&self, expr: &Expr, variables: &Value) -> EvalResult {
        self.evaluate_observed(expr, variables, &mut Unobserved)
    }

    fn evaluate_observed(
        &self,
        expr: &Expr,
        variables: &Value,
        observer: &mut (impl Observer + ?Sized),
    ) -> EvalResult {
        self.run(&self.lower(expr, variables)?, variables, observer)
    }

    fn lower(&self, expr: &Expr, variables: &Value) -> Result<Lowered, SpanError> {
        const STEPS_PER_EXPRESSION: usize = 16;
        let names = Names::default();
        let keys = variables.as_map().map_or(&[][..], |map| map.keys());
        let mut lowering = Lowering::new(&names).with_variables(keys);
        lowering.has_other_functions = self.functions.is_some();
        let term = lowering.term(expr)?;
        Ok(Lowered { term, steps: keys.len() + lowering.expressions * STEPS_PER_EXPRESSION })
    }

    fn run(
        &self,
        Lowered { term, steps }: &Lowered,
        variables: &Value,
        observer: &mut (impl Observer + ?Sized),
    ) -> EvalResult {
        self.work.add(*steps);
        if let Some(value) = term.constant() {
            return Ok(value.clone());
        }
        let mut evaluator = Evaluator::new(self.clone(), observer);
        evaluator.bound = variables.children().to_vec();
        evaluator.value(term)
    }
}
