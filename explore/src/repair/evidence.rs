//! Observes a failing expression or condition, to record what it read and how near it came to passing.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use tfchurn_sim::config::{Callee, NodeId, Term, TermKind};
use tfchurn_sim::eval::{Error, Observer};
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::BinaryOperator;
use tfchurn_sim::value::{MapKind, Origin, Text, Value};

use super::column::{Column, PathSegment};

const MAX_WORDS: usize = 24;
/// Larger values are not searched for words.
const MAX_PARTS: usize = 2000;

/// What was observed while one expression was evaluated.
#[derive(Default)]
pub struct FailureEvidence {
    /// The parts of the changeable inputs that the expression may depend on, the likeliest first.
    pub suspects: Vec<Column>,
    /// The strings and map keys in the values that were computed while evaluating the expression.
    pub words: Vec<Text>,
    /// The whole numbers in those values, other than numbers from the inputs that a repair may change.
    pub numbers: Vec<usize>,
    /// The attribute or the key that was last asked for.
    pub sought: Option<Text>,
    pub has_made_up: bool,
    /// Whether the failure is in a call that reads a file, which a build may not have made yet.
    pub reads_file: bool,
    /// Whether the expression returned false, as opposed to failing with an error.
    pub is_condition: bool,
    /// How many false parts of a condition would have to become true.
    false_parts: usize,
    /// How many times the expression passed before it failed.
    pub passes: usize,
    /// How many terms were evaluated in all.
    pub terms: usize,
    /// How many terms were evaluated in the failing declaration.
    pub terms_in_node: usize,
}

impl FailureEvidence {
    /// A sort key that is greater the nearer the expression came to passing.
    pub fn nearness(&self) -> impl Ord + use<> {
        (self.passes, self.is_condition, Reverse(self.false_parts))
    }
}

/// Gathers the evidence for the expression at `span` in `node`.
pub struct FailureObserver<'a> {
    node: NodeId,
    span: Span,
    is_traced: &'a dyn Fn(&Text) -> bool,
    is_in_node: bool,
    /// Indexed by `Origin`.
    columns: Vec<Column>,
    origins: FxHashMap<Column, Origin>,
    /// The origins that were read within the span, the latest last.
    read: Vec<Origin>,
    /// A stack with an entry for each term being evaluated. An entry has the `false_parts` of each of
    /// the term's children so far.
    pending: Vec<Vec<usize>>,
    /// Words that came from the traced inputs. They are tried after the words in the code.
    input_words: Vec<Text>,
    evidence: FailureEvidence,
}

impl<'a> FailureObserver<'a> {
    pub fn new(
        node: NodeId,
        span: Span,
        is_traced: &'a dyn Fn(&Text) -> bool,
    ) -> FailureObserver<'a> {
        let (columns, origins, read, pending, input_words, evidence) = Default::default();
        FailureObserver {
            node,
            span,
            is_traced,
            is_in_node: false,
            columns,
            origins,
            read,
            pending,
            input_words,
            evidence,
        }
    }

    pub fn finish(mut self) -> FailureEvidence {
        // A column that was not read may still be why something is empty, so it is a suspect too.
        let unread = (0..self.columns.len()).map(|at| Origin(at as u32));
        let mut seen = FxHashSet::default();
        let suspects = self.read.into_iter().rev().chain(unread).filter(|it| seen.insert(*it));
        self.evidence.suspects = suspects.map(|it| self.columns[it.0 as usize].clone()).collect();
        self.input_words.retain(|it| !self.evidence.words.contains(it));
        self.evidence.words.append(&mut self.input_words);
        self.evidence
    }

    fn marked(&mut self, value: &Value, column: &mut Column) -> Value {
        let origin = *self.origins.entry(column.clone()).or_insert_with(|| {
            self.columns.push(column.clone());
            Origin(self.columns.len() as u32 - 1)
        });
        let mut positions = 0..;
        let inner = value.map_children(|child| {
            column.path.push(PathSegment::of(value, positions.next().unwrap_or_default()));
            let marked = self.marked(child, column);
            column.path.pop();
            marked
        });
        inner.with_origin(origin)
    }

    fn note(&mut self, value: &Value) {
        let origins = value.marks().map_or(&[][..], |it| &it.origins);
        self.read.extend(origins);
        if value.contents().parts() > MAX_PARTS {
            return;
        }
        let FailureEvidence { words, numbers, has_made_up, .. } = &mut self.evidence;
        let words = if value.contents().marked { &mut self.input_words } else { words };
        let is_open =
            |it: &Value| it.as_map().is_some_and(|map| matches!(map.kind(), MapKind::Open(_)));
        *has_made_up |= value.has_made_up() || is_open(value);
        let keys = value.as_map().into_iter().flat_map(|map| map.keys().iter());
        let parts = || [value].into_iter().chain(value.children());
        for word in keys.chain(parts().filter_map(Value::as_text)) {
            if words.len() < MAX_WORDS && !words.contains(word) && !value.contents().sensitive {
                words.push(word.clone());
            }
        }
        for number in parts().filter_map(|it| it.as_number()?.to_usize()) {
            if numbers.len() < MAX_WORDS / 4 && !numbers.contains(&number) && origins.is_empty() {
                numbers.push(number);
            }
        }
    }
}

impl Observer for FailureObserver<'_> {
    fn node(&mut self, node: Option<NodeId>) {
        self.is_in_node = node == Some(self.node);
    }

    fn watches_terms(&self) -> bool {
        self.is_in_node
    }

    fn terms_counted(&mut self, terms: usize) {
        self.evidence.terms += terms;
    }

    fn enter(&mut self) {
        if self.is_in_node {
            self.evidence.terms_in_node += 1;
            self.pending.push(Vec::new());
        }
    }

    fn leave(&mut self, term: &Term, outcome: Result<Value, Error>) -> Result<Value, Error> {
        let Some(children) = self.pending.pop() else { return outcome };
        if !self.span.contains(term.span) {
            return outcome;
        }
        let truth = outcome.as_ref().ok().and_then(Value::as_bool);
        let false_parts = match (&term.kind, truth) {
            (_, Some(true)) => 0,
            (TermKind::Binary(BinaryOperator::Or, _), _) => children.into_iter().min().unwrap_or(0),
            (_, Some(false)) => children.into_iter().sum::<usize>().max(1),
            (_, None) => children.into_iter().sum(),
        };
        self.pending.last_mut().into_iter().for_each(|siblings| siblings.push(false_parts));
        match (&outcome, &term.kind) {
            (Ok(value), _) => {
                self.note(value);
                self.evidence.sought = value.as_text().cloned().or(self.evidence.sought.take());
            }
            (Err(error), TermKind::Attribute(_, name)) if error.fault().span == term.span => {
                self.evidence.sought = Some(name.clone());
            }
            (Err(error), TermKind::Call { callee: Callee::BuiltIn(it), .. })
                if error.fault().span == term.span =>
            {
                self.evidence.reads_file = it.reads_file();
            }
            (Err(_), _) => {}
        }
        // `Shared` and `Collapses` are wrappers with the same span as the term inside them. They are
        // skipped, so that the expression is not counted twice.
        if term.span == self.span
            && !matches!(term.kind, TermKind::Shared(..) | TermKind::Collapses(..))
        {
            self.evidence.is_condition = truth == Some(false);
            self.evidence.false_parts = false_parts;
            self.evidence.passes += usize::from(outcome.is_ok() && truth != Some(false));
        }
        outcome
    }

    fn input(&mut self, name: &Text, value: Value) -> Value {
        match (self.is_traced)(name) {
            true => self.marked(&value, &mut Column { input: name.clone(), path: Vec::new() }),
            false => value,
        }
    }
}
