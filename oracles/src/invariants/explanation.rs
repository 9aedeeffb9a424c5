//! Explanations: a violation in words, with the places in the code that it is about.

use tfchurn_sim::address::Address;
use tfchurn_sim::config::{Config, Term, TermKind};
use tfchurn_sim::message;
use tfchurn_sim::message::Message;
use tfchurn_sim::plan::{Action, Cause, Change, Plan, Reason};
use tfchurn_sim::source::Span;
use tfchurn_sim::value::{Text, Value};

use super::{Harm, Remedy, Violation};
use crate::moved::MovedBlock;
use crate::wording::{counted, part_name};

/// Everything that an oracle tells the user about one violation.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// What the step does, such as `replaces 2 instances`. A report prints it after naming the step.
    pub effect: String,
    /// The places in the code. The first is the one at fault.
    pub labels: Vec<Label>,
    /// Extra lines, such as an argument's old and new values.
    pub details: Vec<Message>,
    /// The instances that change only because the victims do.
    pub cascade: Vec<Address>,
    /// A reason to report the violation as less than an error.
    pub mitigation: Option<Mitigation>,
    /// What to do if no remedy works, or none can be tried.
    pub help: String,
    /// Fixes to try, the likeliest first.
    pub remedies: Vec<Remedy>,
    /// The harm that decides the severity, if the plan's actions make it look better or worse than it is.
    pub harm_override: Option<Harm>,
    /// What the violation is grouped by.
    pub cause: RootCause,
    /// Whether the victims do not really use the changed instance, and are harmed only because one
    /// unknown made a whole value unknown.
    pub hits_bystanders: bool,
    /// The `moved` blocks that would fix it.
    pub moved_blocks: Vec<MovedBlock>,
}

/// A remark on a place in the code.
#[derive(Clone, Debug)]
pub struct Label {
    /// The code to underline.
    pub span: Span,
    /// The words beside it.
    pub text: Message,
}

impl Label {
    /// A label with `text` at `span`.
    pub fn new(span: Span, text: impl Into<Message>) -> Label {
        Label { span, text: text.into() }
    }
}

/// Why a loss is not reported as an error.
#[derive(Clone, Debug, PartialEq)]
pub enum Mitigation {
    /// The loss depends on an assumption, which the text states.
    Assumed(String),
    /// Another reason. The text completes "a warning, since".
    Because(&'static str),
    /// The code asks for the loss. The text names the construct that does.
    AskedFor(&'static str),
}

/// Violations of one oracle with the same root cause are reported together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RootCause {
    /// A place in the code.
    Code(Span),
    /// The edited inputs, or another name that the violations share, such as a resource type.
    Inputs(Vec<Text>),
}

impl Explanation {
    /// An explanation with one label, whose place is also the root cause.
    pub fn new(effect: impl Into<String>, fault: Label) -> Explanation {
        Explanation {
            effect: effect.into(),
            cause: RootCause::Code(fault.span),
            labels: vec![fault],
            details: Vec::new(),
            cascade: Vec::new(),
            mitigation: None,
            help: String::new(),
            remedies: Vec::new(),
            harm_override: None,
            hits_bystanders: false,
            moved_blocks: Vec::new(),
        }
    }

    /// Sets the help text.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Explanation {
        Explanation { help: help.into(), ..self }
    }

    /// Adds a label, unless there is already one with the same span.
    pub(super) fn label(&mut self, label: Label) {
        if self.labels.iter().all(|existing| existing.span != label.span) {
            self.labels.push(label);
        }
    }
}

/// The argument that is most to blame for a change. If it is an object, `span` and `detail` point
/// at the member that differs.
pub(super) struct Culprit {
    pub argument: Option<Text>,
    pub span: Span,
    /// `address: argument: old -> new`.
    pub detail: Option<Message>,
}

impl Culprit {
    pub fn of(config: &Config, change: &Change) -> Culprit {
        let node = change.node.map(|node| &config[node]);
        let header = node.map(|node| node.span).unwrap_or_default();
        let worst: Option<&Cause> = change.causes.iter().rev().max_by_key(|cause| cause.effect);
        let argument = worst.and_then(|cause| node?.resource()?.argument(&cause.argument));
        let (Some(argument), Some(before), false) =
            (argument, &change.before, matches!(change.reason, Reason::Triggered(_)))
        else {
            let span = if let Reason::Triggered(span) = change.reason { span } else { header };
            return Culprit { argument: None, span, detail: None };
        };
        let side = |all: &Value| all.get(&argument.name).cloned().unwrap_or(Value::NULL);
        // Compare the stored and the planned object, since only they show which values the provider
        // treats as sensitive. The configured arguments do not.
        let (mut old, mut new) = (side(&before.value), side(&change.after));
        let (mut path, mut span, mut term) =
            (argument.name.to_string(), argument.span, &argument.term);
        while let Some((key, member)) = differing_member(term, &old, &new) {
            let inner =
                |all: &Value| all.get(key).cloned().unwrap_or(Value::NULL).with_marks_of(all);
            (old, new, path, span, term) =
                (inner(&old), inner(&new), format!("{path}.{key}"), member.span, member);
        }
        while let Some((step, inner_old, inner_new)) = differing_part(&old, &new) {
            (old, new, path) = (inner_old, inner_new, path + &step);
        }
        let detail = message!(format!("{}: {path}", change.address), Message::change(&old, &new));
        Culprit { argument: Some(argument.name.clone()), span, detail: Some(detail) }
    }
}

fn differing_member<'a>(term: &'a Term, old: &Value, new: &Value) -> Option<(&'a Text, &'a Term)> {
    match &term.kind {
        TermKind::Shared(_, inner) | TermKind::Arranged(_, inner) => {
            differing_member(inner, old, new)
        }
        TermKind::Record(keys, members) if new.as_map().is_some() => {
            keys.iter().zip(members).find(|(key, _)| old.get(key) != new.get(key))
        }
        _ => None,
    }
}

/// The first child in which two collections of the same shape differ: its path segment, such as
/// `.key`, and its old and new values.
fn differing_part(old: &Value, new: &Value) -> Option<(String, Value, Value)> {
    let can_descend =
        old.has_same_length_and_keys(new) && ![old, new].into_iter().any(Value::hides_keys);
    let at = old.children().iter().zip(new.children()).position(|(a, b)| can_descend && a != b)?;
    Some((part_name(old, at), old.children()[at].clone(), new.children()[at].clone()))
}

impl Violation {
    /// The changes to the victims, with replacements first.
    pub(super) fn changes<'a>(&self, plan: &'a Plan) -> Vec<&'a Change> {
        let mut changes: Vec<_> =
            self.victims.iter().filter_map(|victim| plan.change(victim)).collect();
        changes.sort_by_key(|change| change.action != Action::Replace);
        changes
    }

    /// The changes in `plan` that are downstream of the victims and pass `is_consequence`.
    pub(super) fn cascade(
        &self,
        config: &Config,
        plan: &Plan,
        is_consequence: impl Fn(&Change) -> bool,
    ) -> Vec<Address> {
        let downstream = config.graph.downstream([self.node]);
        let follows = |it: &&Change| {
            it.action.alters() && it.node.is_some_and(|node| node != self.node && downstream[node])
        };
        plan.changes
            .iter()
            .filter(follows)
            .filter(|it| is_consequence(it))
            .map(|it| it.address.clone())
            .collect()
    }
}

/// Counts changes in words, such as `replaces 2 instances and updates 1`.
pub(super) fn summarise(changes: &[&Change]) -> String {
    let verbs = [
        (Action::Replace, "replaces"),
        (Action::Delete, "deletes"),
        (Action::Create, "creates"),
        (Action::Update, "updates"),
    ];
    let mut parts: Vec<String> = Vec::new();
    for (action, verb) in verbs {
        match changes.iter().filter(|change| change.action == action).count() {
            0 => {}
            count if parts.is_empty() => {
                parts.push(format!("{verb} {}", counted(count, "instance")))
            }
            count => parts.push(format!("{verb} {count}")),
        }
    }
    parts.join(" and ")
}
