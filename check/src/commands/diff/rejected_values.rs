//! Findings about values that the base accepts and the head does not: a new required variable, a
//! removed variable, or a value that fails in the head.

use tfchurn_explore::{Start, Upgraded};
use tfchurn_oracles::invariants::plannable::Plannable;
use tfchurn_oracles::invariants::{Oracle, RootCause};
use tfchurn_project::RootModule;
use tfchurn_sim::config::{Config, NodeId, NodeKind};
use tfchurn_sim::eval::Error;
use tfchurn_sim::source::Span;
use tfchurn_sim::value::Text;

use super::findings::FindingContext;
use crate::report::finding::{Caveat, Downgrade, Finding, FindingText, ResourceId};
use crate::report::severity::FindingTrigger;
use crate::secrets::Disclosure;

/// How the head gets its values.
pub struct ValueSupply<'a> {
    pub head: &'a RootModule,
    pub takes_callers_values: bool,
    /// Whether the base needed no guessed values.
    pub has_all_values: bool,
}

fn is_of_variable(error: &Error, head: &Config) -> bool {
    error
        .node()
        .is_some_and(|it| matches!(head[it].kind, NodeKind::Variable(_) | NodeKind::Validation(_)))
}

/// Whether the head fails with the base's values, so that we cannot say what the change destroys.
/// The exception is a reusable module that rejects a variable's value. Its callers can pass another
/// value, so a plan with another value is still informative.
pub fn leaves_no_answer(upgraded: &Upgraded, head: &Config, takes_callers_values: bool) -> bool {
    upgraded.inputs.is_none()
        || upgraded
            .refusal
            .as_ref()
            .is_some_and(|it| !(takes_callers_values && is_of_variable(it, head)))
}

fn failure_finding(resource: ResourceId, account: FindingText) -> Finding {
    Finding::of_rule(Plannable.name(), FindingTrigger::Failure, resource, account)
}

pub fn all(
    context: &FindingContext,
    start: &Start,
    upgraded: &Upgraded,
    disclosure: &Disclosure,
    supply: &ValueSupply,
) -> Vec<Finding> {
    let (base, head) = (context.changes.base, context.changes.head);
    let ValueSupply { takes_callers_values: is_module, has_all_values, .. } = *supply;
    let required = |&node: &NodeId| {
        let help = if is_module {
            "give it a default, or release this as a breaking change"
        } else {
            "give it a value or a default"
        };
        let effect = format!("makes `{}` a required variable", head[node].name);
        let mut finding = failure_finding(
            ResourceId::of(head, node),
            FindingText::new(
                effect,
                context.masked_code[1].place(head[node].span),
                "it has no default",
                help,
            ),
        );
        if !is_module && !has_all_values {
            finding.downgrade(Downgrade::ValuesElsewhere);
        }
        finding
    };
    let undeclared = |name: &Text| {
        let node = *base.nodes_of_input(name).first().filter(|_| is_module)?;
        let (effect, help) = (
            format!("drops the variable `{name}`"),
            "keep it for a while, or release this as a breaking change",
        );
        let mut account = FindingText::new(
            effect,
            context.masked_code[0].place(base[node].span),
            "a caller that sets this is refused",
            help,
        );
        account.caveats.push(Caveat::InBase);
        let mut finding = failure_finding(ResourceId::of(base, node), account);
        finding.cause.root = RootCause::Code(Span::default());
        Some(finding)
    };
    // A unit's input counts as a value even if we cannot evaluate it.
    let lacks_value =
        |it: &&NodeId| !supply.head.guessed_inputs.variables.contains_key(&head[**it].name);
    let of_variables = upgraded
        .required
        .iter()
        .filter(lacks_value)
        .map(required)
        .chain(upgraded.undeclared.iter().filter_map(undeclared));
    of_variables
        .chain(upgraded.refusal.iter().map(|it| refused(context, start, it, disclosure, is_module)))
        .collect()
}

fn refused(
    context: &FindingContext,
    start: &Start,
    error: &Error,
    disclosure: &Disclosure,
    is_module: bool,
) -> Finding {
    let (head, span) = (context.changes.head, error.fault().span);
    let (failure, is_of_variable) =
        (disclosure.failure(error.fault(), context.masked_code[1]), is_of_variable(error, head));
    let effect =
        if is_of_variable { "refuses values that the base accepts" } else { "cannot be planned" };
    let help = match is_module && is_of_variable {
        true => "accept the old values too, or release this as a breaking change",
        false => "fix this, and compare again to see what the change destroys",
    };
    let account = FindingText::new(
        effect,
        context.masked_code[1].place(error.fault().span),
        failure.message,
        help,
    );
    let mut finding = failure_finding(
        error.node().map_or_else(ResourceId::root_module, |it| ResourceId::of(head, it)),
        account,
    );
    let is_of_type = is_module && error.node().is_some_and(|it| head[it].variable().is_some());
    // Only what the failing expression reads can be to blame, not the rest of its block.
    let named = error
        .node()
        .into_iter()
        .flat_map(|it| &head[it].references)
        .filter(|it| span.contains(it.span));
    let reaches =
        head.graph.upstream(named.map(|it| it.node).chain(error.node().filter(|_| is_of_variable)));
    if !is_of_type
        && start.invented.iter().flat_map(|it| head.nodes_of_input(it)).any(|it| reaches[it])
    {
        finding.downgrade(Downgrade::InventedValues);
    }
    finding
}
