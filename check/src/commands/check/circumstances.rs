//! What the place of its code, and the source of its values, mean for a finding.

use tfchurn_explore::{Hit, Starts, is_handle};
use tfchurn_oracles::edit::Edit;
use tfchurn_oracles::invariants::stable_identity::KEY_BY_MAP;
use tfchurn_oracles::invariants::{Harm, RootCause};
use tfchurn_oracles::trial::Trial;
use tfchurn_project::layout::Role;
use tfchurn_sim::address::Address;
use tfchurn_sim::config::{ModuleId, NodeId};
use tfchurn_sim::plan::{Action, Change, Reason};
use tfchurn_sim::value::{Text, Value};

use super::second_look;
use crate::report::finding::{Caveat, Doubt, Finding};

/// The instance from whose assumed replacement all that happens to `node` follows, if there is one.
pub fn assumed_origin<'t>(trial: &'t Trial, node: NodeId) -> Option<&'t Address> {
    let upstream = trial.config().graph.upstream([node]);
    // A change that only unknown values force follows from another.
    let is_origin = |change: &&Change| {
        let is_known = |name: &Text| change.arguments.get(name).is_none_or(Value::is_wholly_known);
        let mut forcing = change.causes.iter().filter(|it| it.effect.replaces());
        change.node.is_some_and(|it| upstream[it])
            && match change.action {
                Action::Replace => {
                    change.reason != Reason::Configuration
                        || forcing.any(|it| is_known(&it.argument))
                }
                action => matches!(action, Action::Create | Action::Delete),
            }
    };
    let origins = Vec::from_iter(trial.plan.as_ref().ok()?.changes.iter().filter(is_origin));
    let is_assumed = |it: &&Change| it.action == Action::Replace && it.is_assumed();
    origins.first().filter(|_| origins.iter().all(is_assumed)).map(|it| &it.address)
}

/// `role` is that of the root in which `hit` was found.
pub fn weigh(hit: &Hit, starts: &Starts, role: Role, finding: &mut Finding) {
    let start = &starts.all[hit.start];
    let config = start.deployed.world.config();
    let inputs = hit.edit.source().map_or(&[][..], |it| &it.inputs);
    let is_computed = |name: &Text| starts.all.iter().any(|it| it.computed.contains(name));
    let is_variable = |name: &Text| config.root_variable(name).is_some();
    let is_shift = (finding.is_shift() || hit.follows_shift) && hit.violation.harm != Harm::Rebuild;
    if hit.is_expected {
        finding.cap(Doubt::ReplacementExpected);
        // One habit puts all the resources of a type in this position.
        let kind = config[hit.violation.node].resource().map(|it| it.name.block.kind.clone());
        finding.cause.root = RootCause::Inputs(kind.into_iter().collect());
    }
    if let Edit::Hide(hidden) = &*hit.edit {
        finding.cause.root =
            RootCause::Inputs(vec![format!("computed {}", hidden.variable).into()]);
    }
    if finding.site.call.is_some() {
        finding.cap(Doubt::Downloaded);
    } else if role == Role::Example && config[hit.violation.node].module == ModuleId::ROOT {
        finding.lower_for_example();
    } else if is_shift && inputs.iter().any(is_computed) {
        finding.cap(Doubt::ComputedElements);
        finding.account.help = KEY_BY_MAP.into();
    } else if is_shift && role == Role::Library && inputs.iter().any(is_variable) {
        match inputs.iter().any(|it| is_handle(it)) {
            true => finding.account.help = KEY_BY_MAP.into(),
            false => {
                finding.account.help += "; if a caller may compute the elements, take a map with keys that are written out"
            }
        }
    }
    let invented = second_look::reaching(config, hit.violation.node, &hit.invented(start));
    finding.account.caveats.extend((!invented.is_empty()).then_some(Caveat::Invented(invented)));
}
