//! Adjusts a finding's severity and help by where its code lives and where its values come from.
//! For example, a finding in a downloaded module or in an example is less severe.

use tfchurn_explore::{Hit, Starts, is_computed_name};
use tfchurn_oracles::edit::Edit;
use tfchurn_oracles::invariants::stable_identity::KEY_BY_MAP;
use tfchurn_oracles::invariants::{Harm, RootCause};
use tfchurn_oracles::trial::Trial;
use tfchurn_project::layout::Role;
use tfchurn_sim::address::Address;
use tfchurn_sim::config::{ModuleId, NodeId};
use tfchurn_sim::plan::{Action, Change, Reason};
use tfchurn_sim::value::{Text, Value};

use super::recheck;
use crate::report::finding::{Caveat, Downgrade, Finding};

/// Checks whether the changes to `node` are all caused by replacements that the simulator assumed
/// for lack of facts. If so, returns the first instance whose replacement was assumed.
pub fn assumed_origin<'t>(trial: &'t Trial, node: NodeId) -> Option<&'t Address> {
    let upstream = trial.config().graph.upstream([node]);
    // A replacement that is caused only by unknown values is a consequence, not an origin.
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

/// Adjusts `finding`, which was built from `hit`. `role` is the role of the root that was searched.
pub fn adjust(hit: &Hit, starts: &Starts, role: Role, finding: &mut Finding) {
    let start = &starts.all[hit.start];
    let config = start.deployed.world.config();
    let inputs = hit.edit.source().map_or(&[][..], |it| &it.inputs);
    let is_computed = |name: &Text| starts.all.iter().any(|it| it.computed.contains(name));
    let is_variable = |name: &Text| config.root_variable(name).is_some();
    let is_shift = (finding.is_shift() || hit.follows_shift) && hit.violation.harm != Harm::Rebuild;
    if hit.is_expected {
        finding.cap_at_warning(Downgrade::ReplacementExpected);
        // Such a replacement is normal for every resource of the type, so findings are grouped by type.
        let kind = config[hit.violation.node].resource().map(|it| it.name.block.kind.clone());
        finding.cause.root = RootCause::Inputs(kind.into_iter().collect());
    }
    if let Edit::Hide(hidden) = &*hit.edit {
        finding.cause.root =
            RootCause::Inputs(vec![format!("computed {}", hidden.variable).into()]);
    }
    if finding.site.call.is_some() {
        finding.cap_at_warning(Downgrade::Downloaded);
    } else if role == Role::Example && config[hit.violation.node].module == ModuleId::ROOT {
        finding.lower_for_example();
    } else if is_shift && inputs.iter().any(is_computed) {
        finding.cap_at_warning(Downgrade::ComputedElements);
        finding.text.help = KEY_BY_MAP.into();
    } else if is_shift && role == Role::Library && inputs.iter().any(is_variable) {
        match inputs.iter().any(|it| is_computed_name(it)) {
            true => finding.text.help = KEY_BY_MAP.into(),
            false => {
                finding.text.help += "; if a caller may compute the elements, take a map with keys that are written out"
            }
        }
    }
    let invented =
        recheck::invented_inputs_affecting(config, hit.violation.node, &hit.invented(start));
    finding.text.caveats.extend((!invented.is_empty()).then_some(Caveat::Invented(invented)));
}
