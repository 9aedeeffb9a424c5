//! Gives the value of each term a formula, if one of its operands has one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::structure::{operation, structure};
use crate::eval::{Error, Observer};
use crate::functions::Function;
use crate::source::Span;
use crate::syntax::BinaryOperator;
use crate::term::{Callee, Term, TermKind};
use crate::value::{Digest, Guess, GuessSource, Marks, Text, Value, made_up_parts};

/// For each guess, the values that the code tells apart: a table's keys, or what it is compared with.
pub type Choices = BTreeMap<GuessSource, BTreeSet<Text>>;

/// A glob for each path that could not be worked out. If its first `*` stands for one guess as it
/// is, that is given too.
pub type UnresolvedPaths = BTreeMap<String, Option<GuessSource>>;

/// Equal for two values that are equal whatever the guesses in them really are.
pub fn fingerprint(value: &Value) -> Digest {
    let own = formulas_of(value);
    match value.children() {
        [] => own.and(value),
        children => {
            let keys = own.and(value.as_map().map(|it| it.keys()));
            children.iter().fold(keys, |all, child| all.and(fingerprint(child)))
        }
    }
}

pub(super) fn formulas_of(value: &Value) -> Digest {
    let formulas: BTreeSet<Digest> = value.guesses().iter().map(|it| it.formula).collect();
    formulas.into_iter().fold(Digest::default(), Digest::and)
}

#[derive(Default)]
pub struct Formulas {
    pub choices: Choices,
    /// The guesses that are known to be none of these values, as each of those is tried by itself.
    pub excluded: Choices,
    /// Whether a default is a guess wherever it goes, and not only where it picks from a table.
    pub follows_defaults: bool,
    /// A glob for each path of a file that may be read, and that we could not work out.
    pub unresolved_paths: UnresolvedPaths,
    /// Stands for the values of all the names in an expression that is outside any module.
    pub names: Digest,
    /// The values of the children of each term that is being evaluated.
    operands: Vec<Operands>,
    /// Each text that a template made, by its fingerprint, with `*` in place of its guessed parts.
    globs: FxHashMap<Digest, Glob>,
}

#[derive(Default)]
struct Operands {
    values: Vec<Value>,
    /// Whether one of them was worked out from a guess, and did not only pass one on. If not, no
    /// guess can decide whether it fails.
    use_a_guess: bool,
}

type Glob = (String, Option<GuessSource>);

/// What becomes of the guesses of a term's operands.
enum Rule {
    /// They stay on the parts of the result that they were on.
    Keep,
    /// The result is the operands' texts, end to end, so equal results have them in the same places.
    Concatenate,
    /// A member is picked from a guessed collection by this key.
    Pick(Digest),
    /// The result may depend on the operands in any way.
    Derive,
    /// Likewise, and on parts of the term that were not evaluated.
    DeriveFromText,
    /// The guess makes no difference.
    Settled,
}

impl Observer for Formulas {
    fn enter(&mut self) {
        self.operands.push(Operands::default());
    }

    fn leave(&mut self, term: &Term, outcome: Result<Value, Error>) -> Result<Value, Error> {
        let names = self.names;
        self.conclude(term, outcome, |_| names)
    }
}

impl Formulas {
    /// [`Observer::leave`], where `names` stands for the values of what a part of `term` refers to.
    pub(super) fn conclude(
        &mut self,
        term: &Term,
        outcome: Result<Value, Error>,
        names: impl Fn(Span) -> Digest,
    ) -> Result<Value, Error> {
        let Operands { values: operands, mut use_a_guess } =
            self.operands.pop().unwrap_or_default();
        let glob = self.note_path(term, &operands);
        let is_guessed = |it: &Value| it.contents().marked && has_guess(it);
        let mut result = outcome.as_ref().map_or(Value::NULL, Clone::clone);
        match &term.kind {
            TermKind::Call { callee: Callee::Try, .. } if !use_a_guess => {}
            TermKind::Call { callee: Callee::Can, .. } if !use_a_guess => {
                result = with_own_guesses(&result, |_| false)
            }
            // It comes from a cache, so nothing shows how it was worked out.
            TermKind::Shared(..) if operands.is_empty() => use_a_guess = is_guessed(&result),
            TermKind::Call { callee: Callee::BuiltIn(function), .. }
                if !operands.iter().any(is_guessed)
                    && let Some(guess) = of_placeholder(function, &operands, &result) =>
            {
                result = result.with_guess(guess);
            }
            _ if operands.iter().any(is_guessed) => {
                let derived = self.derived(term, operands, &result, outcome.is_err(), names);
                use_a_guess |= derived.is_some();
                result = derived.unwrap_or(result);
            }
            _ => {}
        }
        self.globs.extend(glob.map(|it| (fingerprint(&result), it)));
        // A failure that `try` catches may be down to a guess, so its operand carries the mark.
        if let Some(outer) = self.operands.last_mut() {
            outer.values.push(result.clone());
            outer.use_a_guess |= use_a_guess;
        }
        outcome.map(|_| result)
    }

    /// `None` if the result only keeps the guesses of its operands.
    fn derived(
        &mut self,
        term: &Term,
        mut operands: Vec<Value>,
        result: &Value,
        has_failed: bool,
        names: impl Fn(Span) -> Digest,
    ) -> Option<Value> {
        let mut result = result.clone();
        let mut rule = self.rule(term, &operands, &result);
        if !self.follows_defaults && matches!(rule, Rule::DeriveFromText) {
            let plain: Vec<Value> = operands.iter().map(without_plain_defaults).collect();
            rule = self.rule(term, &plain, &without_plain_defaults(&result));
        }
        // Two unknown texts are equal whatever stands around the guess in them.
        if matches!(rule, Rule::Concatenate) && !result.is_wholly_known() {
            rule = Rule::Derive;
        }
        if has_failed && !matches!(rule, Rule::Settled) {
            let has_own = operands.iter().any(|it| !it.guesses().is_empty());
            rule = if has_own { Rule::Derive } else { Rule::Keep };
        }
        if !self.follows_defaults && !matches!(rule, Rule::Keep) {
            let key = usize::from(selection(term, &operands).is_some());
            let others = operands.iter_mut().enumerate().filter(|it| key == 0 || it.0 != key);
            others.for_each(|(_, it)| *it = without_plain_defaults(it));
            result = without_plain_defaults(&result);
        }
        let all = operands.iter().fold(operation(term), |all, it| all.and(fingerprint(it)));
        let formula = match rule {
            Rule::Keep => return None,
            Rule::Settled => {
                return Some(with_own_guesses(&result, |it| !is_among(it, &operands[..2])));
            }
            Rule::Concatenate => {
                let guesses = operands.iter().flat_map(|it| it.deep_marks().guesses);
                let guesses = guesses.map(|it| Guess { is_itself: false, ..it }).collect();
                return Some(
                    with_own_guesses(&result, |_| false)
                        .with_marks(Marks { guesses, ..Marks::default() }),
                );
            }
            Rule::Pick(key) => {
                let (base, formula) = (&operands[0], formulas_of(&operands[0]).and(key));
                result = with_own_guesses(&result, |it| !base.guesses().contains(it));
                return Some(with_formula(result, formula, base.guesses()));
            }
            Rule::Derive => all,
            Rule::DeriveFromText => open_parts(term, &operands)
                .fold(all, |all, it| all.and(structure(it)).and(names(it.span))),
        };
        let mut guesses: Vec<Guess> =
            operands.iter().flat_map(|it| it.deep_marks().guesses).collect();
        guesses.extend_from_slice(result.guesses());
        Some(with_formula(with_own_guesses(&result, |_| false), formula, &guesses))
    }

    fn rule(&mut self, term: &Term, operands: &[Value], result: &Value) -> Rule {
        let is_guessed = |at: usize| operands.get(at).is_some_and(|it| !it.guesses().is_empty());
        let keep_unless = |is_so: bool, rule| if is_so { rule } else { Rule::Keep };
        if let Some((table, key)) = selection(term, operands) {
            return match (is_guessed(0), is_guessed(1)) {
                (_, true) => self.by_key(table, key),
                (true, false) if operands.len() > 2 => Rule::Derive,
                (is_so, false) => keep_unless(is_so, Rule::Pick(Digest::default().and(key))),
            };
        }
        match &term.kind {
            TermKind::Attribute(_, name) => {
                keep_unless(is_guessed(0), Rule::Pick(Digest::default().and(Value::string(name))))
            }
            TermKind::Conditional(_) => keep_unless(is_guessed(0), Rule::Derive),
            TermKind::Template(_) | TermKind::Join(_) => Rule::Concatenate,
            TermKind::Object(_) => {
                keep_unless((0..operands.len()).step_by(2).any(is_guessed), Rule::Derive)
            }
            TermKind::Splat(_) => keep_unless(is_guessed(0), Rule::DeriveFromText),
            TermKind::For(each) => {
                // Any operand beyond the collection and the members of the result is a key or a filter.
                let is_shaped = each.key.is_some() || each.filter.is_some();
                let is_control = |it: &&Value| !it.guesses().is_empty() && it.children().is_empty();
                let controls = operands.iter().skip(1).filter(is_control).count();
                let members = result.children().iter().filter(is_control).count();
                let is_key_guessed =
                    each.key.is_some() && controls > 0 && has_guessed_key(operands, result);
                let is_so = is_guessed(0) || (is_shaped && controls > members) || is_key_guessed;
                keep_unless(is_so, Rule::DeriveFromText)
            }
            TermKind::Binary(BinaryOperator::Equal | BinaryOperator::NotEqual, _)
                if let [left, right] = operands =>
            {
                let (guess, other) = if is_guessed(0) { (left, right) } else { (right, left) };
                self.by_comparison(guess, std::slice::from_ref(other), false)
            }
            TermKind::Call { callee: Callee::Try, .. } => {
                let own = result.guesses().iter().any(|it| !it.is_itself);
                keep_unless(own || (0..operands.len() - 1).any(is_guessed), Rule::DeriveFromText)
            }
            TermKind::Call { callee: Callee::BuiltIn(function), .. } => match function.name() {
                "contains"
                    if !is_guessed(0)
                        && let [list, item] = operands =>
                {
                    self.by_comparison(item, list.children(), false)
                }
                "format" | "join" | "tostring" if !is_guessed(0) || operands.len() == 1 => {
                    Rule::Concatenate
                }
                // These lose nothing, so two texts differ wherever what they encode does.
                "base64encode" | "jsonencode" | "yamlencode" => Rule::Concatenate,
                "length" if !is_guessed(0) && result.guesses().is_empty() => Rule::Keep,
                "concat" | "flatten" | "keys" | "merge" | "tolist" | "tomap" | "toset"
                | "values"
                    if !(0..operands.len()).any(is_guessed) && !has_guessed_list(operands) =>
                {
                    Rule::Keep
                }
                _ => Rule::Derive,
            },
            TermKind::Call { .. }
            | TermKind::Unary(..)
            | TermKind::Binary(..)
            | TermKind::QuotedDivide(_) => Rule::Derive,
            _ => Rule::Keep,
        }
    }

    fn by_key(&mut self, table: &Value, key: &Value) -> Rule {
        let keys = table.as_map().filter(|_| table.guesses().is_empty() && !table.hides_keys());
        let keys: Vec<Value> =
            keys.iter().flat_map(|it| it.keys().iter()).map(|it| Value::string(it)).collect();
        self.by_comparison(key, &keys, true)
    }

    /// For a term whose result depends only on which of `others` the value `guess` is.
    fn by_comparison(&mut self, guess: &Value, others: &[Value], is_key: bool) -> Rule {
        let text = |it: &Value| {
            it.as_text()
                .filter(|own| !own.is_empty() && !it.hides_keys() && !has_guess(it))
                .cloned()
        };
        let texts: Option<BTreeSet<Text>> = others.iter().map(text).collect();
        let ([Guess { source, is_itself: true, .. }], Some(texts)) =
            (guess.guesses(), texts.filter(|it| !it.is_empty()))
        else {
            return Rule::Derive;
        };
        if self.excluded.get(&**source).is_some_and(|it| it.is_superset(&texts)) {
            return Rule::Settled;
        }
        // Every default can be overridden, but only one that names a row of a table is meant to be.
        if is_key || self.follows_defaults || !matches!(**source, GuessSource::Default(_)) {
            self.choices.entry((**source).clone()).or_default().extend(texts);
        }
        Rule::Derive
    }

    /// Gives a glob for the result of `term`, if that is a guessed text which may be a path.
    fn note_path(&mut self, term: &Term, operands: &[Value]) -> Option<Glob> {
        let is_unresolved = |it: &Value| {
            it.as_str().is_none()
                || (has_guess(it)
                    && (self.follows_defaults || has_guess(&without_plain_defaults(it))))
        };
        let glob = |part: &Value| match (part.as_text(), part.guesses()) {
            (Some(text), _) if !is_unresolved(part) => (globset::escape(text), None),
            (_, [Guess { source, is_itself: true, .. }]) => ("*".into(), Some((**source).clone())),
            _ => self.globs.get(&fingerprint(part)).cloned().unwrap_or(("*".into(), None)),
        };
        match (&term.kind, operands.first()) {
            (TermKind::Template(parts), _) if operands.iter().any(has_guess) => {
                // Literal text is not evaluated, and so is no operand, until a part is unknown.
                let (mut evaluated, mut is_known) = (operands.iter(), true);
                let parts = parts.iter().map(|it| {
                    let literal =
                        it.constant().filter(|it| is_known && matches!(it, Value::String(_)));
                    let part = literal.or_else(|| evaluated.next());
                    is_known &= part.is_some_and(|it| !it.is_unknown());
                    part.map_or(("*".into(), None), glob)
                });
                let parts = Vec::from_iter(parts);
                let first = parts.iter().find(|it| it.0.contains('*')).and_then(|it| it.1.clone());
                Some((parts.into_iter().map(|it| it.0).collect(), first))
            }
            (TermKind::Call { callee, .. }, Some(path)) if callee.reads_file() => {
                let is_listing = matches!(callee, Callee::BuiltIn(it) if it.name() == "fileset");
                let parts = &operands[..if is_listing { operands.len() } else { 1 }];
                let (own, source) = parts.iter().any(is_unresolved).then(|| glob(path))?;
                // A path that is wholly a data source's result is of a file that it builds.
                let is_result = |it: &Guess| matches!(*it.source, GuessSource::DataSource(_));
                (own != "*" || !path.guesses().iter().any(is_result)).then_some(())?;
                let rest = if parts.len() > 1 { "/*" } else { "" };
                self.unresolved_paths.insert(own.clone() + rest, source.clone());
                matches!(callee, Callee::Other(name) if name == "find_in_parent_folders")
                    .then_some((own, source))
            }
            _ => None,
        }
    }
}

/// A function such as `lower` may leave a placeholder as it is, and not the real id. The text around
/// the placeholder stays out of the formula, as a change to that shows in the value.
fn of_placeholder(function: &Function, operands: &[Value], result: &Value) -> Option<Guess> {
    let is_spared = |it: &Value| {
        it.as_str().is_some_and(|text| made_up_parts(text).next().is_some())
            && (it == result || result.children().contains(it))
    };
    let spared = operands.iter().find(|it| function.reads_text() && is_spared(it))?;
    let others = operands
        .iter()
        .filter(|it| *it != spared)
        .fold(Digest::default().and(function.name()), Digest::and);
    let formula = made_up_parts(spared.as_str()?).fold(others, Digest::and);
    Some(Guess { formula, is_itself: false, ..Guess::of(GuessSource::Computed) })
}

/// The parts of `term` for which its `operands` do not stand. The argument that `try` took is not one,
/// or a change to any attribute of an object would seem to change each that is read from it.
fn open_parts<'t>(term: &'t Term, operands: &[Value]) -> impl Iterator<Item = &'t Term> + use<'t> {
    let (is_try, count) =
        (matches!(term.kind, TermKind::Call { callee: Callee::Try, .. }), operands.len());
    let others = term.children().enumerate().filter(move |it| is_try && it.0 + 1 != count);
    others.map(|it| it.1).chain((!is_try).then_some(term))
}

/// The collection and the key of `table[key]` or `lookup(table, key)`.
fn selection<'v>(term: &Term, operands: &'v [Value]) -> Option<(&'v Value, &'v Value)> {
    let selects = match &term.kind {
        TermKind::Call { callee: Callee::BuiltIn(function), .. } => function.name() == "lookup",
        kind => matches!(kind, TermKind::Index(_)),
    };
    operands.first().zip(operands.get(1)).filter(|_| selects)
}

fn has_guess(value: &Value) -> bool {
    value.contents().marked
        && (!value.guesses().is_empty() || value.children().iter().any(has_guess))
}

/// Whether one of the `operands` of a `for` is guessed, and is a key of its `result`.
fn has_guessed_key(operands: &[Value], result: &Value) -> bool {
    let is_key = |it: &Value| it.as_str().is_some_and(|key| result.get(key).is_some());
    operands.iter().skip(1).any(|it| !it.guesses().is_empty() && is_key(it))
}

/// A list inside may have another length in a real run, and `flatten` would then give other elements.
fn has_guessed_list(operands: &[Value]) -> bool {
    let lists = operands.iter().filter(|it| it.as_seq().is_some()).flat_map(Value::children);
    lists.filter(|it| it.as_seq().is_some()).any(|it| !it.guesses().is_empty())
}

fn is_among(guess: &Guess, operands: &[Value]) -> bool {
    operands.iter().any(|it| it.guesses().contains(guess))
}

fn without_plain_defaults(value: &Value) -> Value {
    value.edit_marks(&|marks| marks.guesses.retain(|it| !it.is_plain_default()))
}

fn with_own_guesses(value: &Value, is_kept: impl Fn(&Guess) -> bool) -> Value {
    let mut marks = value.marks().cloned().unwrap_or_default();
    marks.guesses.retain(is_kept);
    value.bare().clone().with_marks(marks)
}

/// `value`, marked as made by `formula` from the sources of `guesses`.
pub(super) fn with_formula(value: Value, formula: Digest, guesses: &[Guess]) -> Value {
    let guess = |it: &Guess| Guess { formula, source: Arc::clone(&it.source), is_itself: false };
    value.with_marks(Marks { guesses: guesses.iter().map(guess).collect(), ..Marks::default() })
}
