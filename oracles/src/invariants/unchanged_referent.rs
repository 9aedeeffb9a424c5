//! An instance is not replaced or updated when the values that it refers to stay the same.
//!
//! A plan cannot know the id of an instance that does not exist yet. Some expressions make a whole
//! list unknown when one element is, and an unknown argument counts as changed. So replacing one `node` below
//! replaces every `link`, though the other links would get the same ids that they already have.
//!
//! ## Fails
//!
//! ```hcl
//! resource "null_resource" "node" { count = 3 }
//!
//! resource "null_resource" "link" {
//!   count    = 3
//!   triggers = { node = compact(null_resource.node[*].id)[count.index] }
//! }
//! ```
//!
//! ## Holds
//!
//! ```hcl
//! resource "null_resource" "node" { count = 3 }
//!
//! resource "null_resource" "link" {
//!   count    = 3
//!   triggers = { node = null_resource.node[count.index].id }
//! }
//! ```
//!
//! ## After
//!
//! ```json
//! { "steps": [{ "taint": ["null_resource.node[1]"] }] }
//! ```
//!
//! ## Blind spots
//!
//! An instance that really refers to a replaced one is not reported. A computed attribute is assumed
//! to change on replacement unless a fact says that it survives, so needless changes through other
//! attributes are missed. A data source is assumed to return the same result for the same arguments.
//! If it queries the cloud, and its read is put off until something is created or replaced, the finding is a warning.

use std::collections::BTreeSet;

use tfchurn_sim::address::Address;
use tfchurn_sim::config::{Argument, Callee, Config, TermKind};
use tfchurn_sim::plan::{Action, Change, Plan, PlanRequest, Reason};
use tfchurn_sim::source::Span;
use tfchurn_sim::value::{Text, Value};

use super::explanation::{Culprit, summarise};
use super::pending::without_pending;
use super::{
    CodeEdit, Explanation, Label, Mitigation, Oracle, Remedy, RootCause, Traits, Violation,
};
use crate::trace::Provenance;
use crate::trial::Trial;

/// The `unchanged-referent` oracle.
pub struct UnchangedReferent;

/// The planned updates and replacements that hindsight shows to be unnecessary.
pub fn needless(trial: &Trial) -> BTreeSet<Address> {
    let changes = trial.plan.iter().flat_map(|plan| &plan.changes);
    let suspects = changes.filter(|it| it.action.alters() && it.reason != Reason::Tainted);
    let is_needless = |it: &&Change| {
        trial.hindsight().is_ok_and(|known| known.finds_needless(&trial.planner(), it))
    };
    suspects.filter(is_needless).map(|it| it.address.clone()).collect()
}

impl Oracle for UnchangedReferent {
    fn name(&self) -> &'static str {
        "unchanged-referent"
    }

    fn traits(&self) -> Traits {
        Traits { judges_older_releases: true, is_unexpected_after_taint: true, ..Traits::default() }
    }

    fn judge(&self, trial: &Trial) -> Vec<Violation> {
        let Ok(plan) = &trial.plan else { return Vec::new() };
        let direct = trial.direct_changes(plan, needless(trial));
        // Where hindsight cannot evaluate an argument, it assumes that the argument did not change.
        // That does not show the planned change to be needless, so resources with gaps are skipped.
        let is_checked = |it: &&Change| {
            trial.hindsight().is_ok_and(|known| {
                known.needed_changes.unchecked.iter().all(|gap| Some(gap.node) != it.node)
            })
        };
        let victims = direct.iter().filter_map(|address| plan.change(address)).filter(is_checked);
        without_pending(
            trial,
            Violation::of_changes(self.name(), victims),
            plan,
            |planner, state| planner.plan(state, PlanRequest::default()).ok(),
        )
    }

    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let (config, nothing) = (trial.config(), Plan::default());
        let plan = trial.plan.as_ref().unwrap_or(&nothing);
        let changes = violation.changes(plan);
        let effect = format!("{} that did not change", summarise(&changes));
        let Some(change) = changes.first() else {
            return Explanation::new(
                effect,
                Label::new(config[violation.node].span, "declared here"),
            );
        };
        let culprit = Culprit::of(config, change);
        let forces = if change.action == Action::Replace {
            "forces replacement"
        } else {
            "forces an update"
        };
        let consequence = Label::new(culprit.span, format!("an unknown here {forces}"));
        let trace = trial.plan_trace(Some(violation.node));
        let sources = culprit.argument.as_ref().map(|name| trace.sources(&change.address, name));
        let sources = sources.unwrap_or_default();
        let is_updated =
            trial.hindsight().is_ok_and(|it| it.needed_changes.change(&change.address).is_some());
        let argument = culprit
            .argument
            .as_ref()
            .and_then(|it| config[violation.node].resource()?.argument(it));
        let diagnosis = diagnose(config, plan, &sources, argument, is_updated).unwrap_or_else(|| {
            let help =
                "refer to a configured argument, or to one instance before any function is applied";
            Diagnosis::new(Label::new(culprit.span, format!("this {forces}")), help)
        });
        let Diagnosis { fault, help, remedy, mitigation, is_only_origin, cause, awaited } =
            diagnosis;
        let effect = effect
            + &awaited.map(|it| format!(", as any change to `{it}` does")).unwrap_or_default();
        let first = if is_only_origin { consequence.clone() } else { fault.clone() };
        let mut explanation = Explanation::new(effect, first);
        explanation.cause = RootCause::Code(cause);
        explanation.hits_bystanders = sources.iter().any(|it| matches!(it, Provenance::Spread(_)));
        explanation.label(consequence);
        explanation.label(fault);
        explanation.details.extend(culprit.detail);
        let needless = needless(trial);
        let direct = trial.direct_changes(plan, needless.clone());
        explanation.cascade = violation.cascade(config, plan, |it| {
            needless.contains(&it.address) && !direct.contains(&it.address)
        });
        Explanation {
            mitigation,
            remedies: remedy.into_iter().collect(),
            ..explanation.with_help(help)
        }
    }
}

/// Why an argument is needlessly unknown, and what to do about it.
struct Diagnosis {
    fault: Label,
    help: String,
    remedy: Option<Remedy>,
    mitigation: Option<Mitigation>,
    /// Whether `fault` only shows where the unknown comes from, and is not code that could be fixed.
    is_only_origin: bool,
    /// The root cause, shared by all findings that one change to the code would fix.
    cause: Span,
    /// The declaration that a deferred data source waits for. Set if that declaration is only updated
    /// in place, to tell the user that even an update defers the read.
    awaited: Option<String>,
}

impl Diagnosis {
    fn new(fault: Label, help: impl Into<String>) -> Diagnosis {
        Diagnosis {
            cause: fault.span,
            fault,
            help: help.into(),
            remedy: None,
            mitigation: None,
            is_only_origin: false,
            awaited: None,
        }
    }
}

/// Finds why an argument is unknown in the plan: a deferred data source, an expression that spreads
/// an unknown, or a recomputed attribute. `is_updated` means that hindsight updates the instance in
/// place, where the plan replaces it.
fn diagnose(
    config: &Config,
    plan: &Plan,
    sources: &[&Provenance],
    argument: Option<&Argument>,
    is_updated: bool,
) -> Option<Diagnosis> {
    let origins = sources.iter().filter_map(|source| match source {
        Provenance::Attribute { instance, name, is_unknown: true } => {
            Some((plan.change(instance)?, name.as_ref()))
        }
        _ => None,
    });
    let spread = sources
        .iter()
        .find_map(|source| if let Provenance::Spread(span) = source { Some(*span) } else { None });
    let deferred_read = origins.clone().find_map(|(change, _)| match change.reason {
        Reason::Waits(span) => diagnose_deferred_read(config, plan, change, span),
        _ => None,
    });
    let spread_unknown = spread.map(|span| diagnose_spread(config, span, argument));
    let recomputed = |(change, name): (&Change, Option<&Text>)| {
        diagnose_recomputed(config, change, name?, is_updated)
    };
    deferred_read.or(spread_unknown).or_else(|| origins.clone().find_map(recomputed))
}

/// The expression at `span` makes a whole value unknown, though `argument` needs only one part of it.
fn diagnose_spread(config: &Config, span: Span, argument: Option<&Argument>) -> Diagnosis {
    let code = |span: Span| config.sources.place(span).text().to_owned();
    let label = Label::new(span, "one unknown makes all of this unknown");
    let around = config.nodes().filter(|it| it.1.extent.contains(span));
    let (mut pending, mut call) = (Vec::from_iter(around.flat_map(|it| it.1.terms())), None);
    while let Some(term) = pending.pop().filter(|_| call.is_none()) {
        if let (TermKind::Call { callee, arguments, .. }, true) = (&term.kind, term.span == span) {
            call = Some((callee, &arguments[..]));
        }
        pending.extend(term.children());
    }
    match call {
        Some((Callee::Try, [inner, rest @ ..])) => {
            let attribute = argument.and_then(|it| match &it.term.unshared().kind {
                TermKind::Attribute(_, name) => {
                    Some(format!(", as in `try({}.{name}, null)`", code(inner.span)))
                }
                _ => None,
            });
            let help = format!(
                "put each attribute that is read inside a `try` of its own{}",
                attribute.unwrap_or_default()
            );
            let is_optional = matches!(rest, [only] if only.constant().is_some_and(Value::is_null));
            let remedy = code(inner.span).strip_suffix("[0]").filter(|_| is_optional).map(|all| {
                let new = format!("one({all})");
                Remedy::new(
                    format!("write `{new}` in place of the `try`"),
                    [CodeEdit::Replace(span, new)],
                )
            });
            Diagnosis { remedy, ..Diagnosis::new(label, help) }
        }
        Some((Callee::BuiltIn(function), _)) => Diagnosis::new(
            label,
            format!(
                "pick the one element that is needed before `{}` sees the rest, or leave the call out",
                function.name()
            ),
        ),
        _ => Diagnosis::new(
            label,
            "decide which elements there are from values that a plan knows, such as keys, and only then read the one that is needed",
        ),
    }
}

/// The data source of `read` is deferred until apply by the dependency at `span`.
fn diagnose_deferred_read(
    config: &Config,
    plan: &Plan,
    read: &Change,
    span: Span,
) -> Option<Diagnosis> {
    let (node, name) = (read.node?, &read.address.resource);
    let source = config[node].resource()?;
    let owners = config.calls_around(node).chain([node]);
    let ordering = owners.flat_map(|it| &config[it].depends_on).find(|it| it.span == span);
    let awaited = ordering.or(config[node].references.iter().find(|it| it.span == span))?.node;
    // If whatever the data source waits for is only updated in place, assume that the data source
    // returns the same result as before.
    let before = config.graph.upstream([awaited]);
    let is_remade = |it: &Change| {
        !matches!(it.action, Action::Update | Action::Read) && it.node.is_some_and(|it| before[it])
    };
    let is_only_updated = !plan.changes.iter().any(is_remade);
    let is_stable = source.facts.as_ref().is_some_and(|it| it.moves.is_empty())
        || source.schema.fields.iter().any(|field| field.derivation.is_some())
        || is_only_updated;
    let assumed = format!("`{name}` reads the same after the change that it waits for");
    let label = Label::new(span, format!("any change to this puts off reading `{name}`"));
    let owner =
        config.calls_around(node).chain([node]).find(|it| config[*it].extent.contains(span));
    let remedy = owner.filter(|_| ordering.is_some()).map(|node| {
        let advice = "drop this `depends_on`, and refer to an output where the order matters";
        Remedy::new(advice, [CodeEdit::Drop { node, setting: "depends_on" }])
    });
    let help = match ordering {
        Some(_) => {
            "pass in the value that is looked up, from outside what this `depends_on` holds back"
        }
        None => {
            "use the resource's own attributes in place of the lookup, or pass this value through a local"
        }
    };
    Some(Diagnosis {
        mitigation: (!is_stable).then_some(Mitigation::Assumed(assumed)),
        remedy,
        cause: config[awaited].span,
        awaited: is_only_updated.then(|| config.describe(awaited)),
        ..Diagnosis::new(label, help)
    })
}

/// The attribute `name` is unknown whenever the instance of `origin` changes.
fn diagnose_recomputed(
    config: &Config,
    origin: &Change,
    name: &Text,
    is_updated: bool,
) -> Option<Diagnosis> {
    let node = &config[origin.node?];
    let resource = node.resource()?;
    let inherited_from = resource.facts.as_ref().and_then(|facts| facts.survives.get(name));
    let is_unset = |argument: &Text| origin.arguments.get(argument).is_none_or(|it| it.is_null());
    let mitigation =
        inherited_from.filter(|arguments| arguments.iter().all(is_unset)).map(|arguments| {
            Mitigation::Assumed(format!(
                "`{name}` comes out the same, though `{}` is not set",
                arguments.join("` or `")
            ))
        });
    let outcome = if is_updated {
        "though a known value would only cause an update in place"
    } else {
        "but comes out the same"
    };
    let label =
        Label::new(node.span, format!("its `{name}` is unknown whenever it changes, {outcome}"));
    let help = match inherited_from {
        Some(_) => format!(
            "set `{name}` on both from one value, the one that they have now, or refer to what it is computed from"
        ),
        None => format!(
            "build the value from configured arguments, which a plan knows, in place of reading `{name}`"
        ),
    };
    Some(Diagnosis {
        mitigation,
        is_only_origin: resource.is_managed(),
        ..Diagnosis::new(label, help)
    })
}
