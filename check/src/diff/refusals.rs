//! What the head asks of the values, or refuses in them, that the base did not.

use tfchurn_explore::{Start, Upgraded};
use tfchurn_oracles::invariants::plannable::Plannable;
use tfchurn_oracles::invariants::{Oracle, RootCause};
use tfchurn_sim::config::{NodeId, NodeKind};
use tfchurn_sim::eval::Error;
use tfchurn_sim::source::Span;
use tfchurn_sim::value::Text;

use super::findings::Context;
use crate::finding::{Account, Finding, Severity};
use crate::secrets::Disclosure;

/// A root `has_all_values` if none had to be guessed for the base.
pub fn all(
    context: &Context,
    start: &Start,
    upgraded: &Upgraded,
    disclosure: &Disclosure,
    (is_module, has_all_values): (bool, bool),
) -> Vec<Finding> {
    let (base, head) = (context.changes.base, context.changes.head);
    let finding = |resource, account| {
        Finding::of_revision(Plannable.name(), Severity::Error, resource, account)
    };
    let required = |&node: &NodeId| {
        let help = if is_module {
            "give it a default, or release this as a breaking change"
        } else {
            "give it a value or a default"
        };
        let effect = format!("makes `{}` a required variable", head[node].name);
        let mut own = finding(
            head.describe(node),
            Account::new(
                effect,
                context.shown[1].place(head[node].span),
                "it has no default",
                help,
            ),
        );
        if !is_module && !has_all_values {
            own.soften("this root gets other values from elsewhere too");
        }
        own
    };
    let undeclared = |name: &Text| {
        let node = *base.nodes_of_input(name).first().filter(|_| is_module)?;
        let (effect, help) = (
            format!("drops the variable `{name}`"),
            "keep it for a while, or release this as a breaking change",
        );
        let mut account = Account::new(
            effect,
            context.shown[0].place(base[node].span),
            "a caller that sets this is refused",
            help,
        );
        account.caveats.push("this line is in the base".into());
        let mut own = finding(base.describe(node), account);
        own.cause.root = RootCause::Code(Span::default());
        Some(own)
    };
    let refused = |error: &Error| {
        let failure =
            disclosure.failure(error.fault().clone().locate(&head.sources), context.shown[1]);
        let is_of_variable = error.node().is_some_and(|it| {
            matches!(head[it].kind, NodeKind::Variable(_) | NodeKind::Validation(_))
        });
        let effect = if is_of_variable {
            "refuses values that the base accepts"
        } else {
            "cannot be planned"
        };
        let help = match is_module && is_of_variable {
            true => "accept the old values too, or release this as a breaking change",
            false => "mend this, and compare again to see what the change destroys",
        };
        let account =
            Account::new(effect, context.shown[1].place(error.fault().span), failure.message, help);
        let mut own = finding(
            error.node().map_or_else(|| "the root module".into(), |it| head.describe(it)),
            account,
        );
        let is_of_type = is_module && error.node().is_some_and(|it| head[it].variable().is_some());
        let reaches = head.graph.upstream(error.node());
        if !is_of_type
            && start.invented.iter().flat_map(|it| head.nodes_of_input(it)).any(|it| reaches[it])
        {
            own.soften("we invented those values");
        }
        own
    };
    let of_variables = upgraded
        .required
        .iter()
        .map(required)
        .chain(upgraded.undeclared.iter().filter_map(undeclared));
    of_variables.chain(upgraded.refusal.iter().map(refused)).collect()
}
