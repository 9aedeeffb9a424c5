//! Builds the findings of a change: the violations that the base did not have, and the losses of data.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_oracles::edit::Edit;
use tfchurn_oracles::invariants::plannable::Plannable;
use tfchurn_oracles::invariants::{self, Harm, Oracle, Violation};
use tfchurn_oracles::trial::Trial;
use tfchurn_oracles::wording::counted;
use tfchurn_project::literals::masked_line;
use tfchurn_sim::address::Address;
use tfchurn_sim::eval::ErrorKind;
use tfchurn_sim::plan::{Action, Uncertainty};
use tfchurn_sim::semantics::SemanticsCache;
use tfchurn_sim::source::{Place, Sources};

use super::code_diff::CodeDiff;
use crate::report::destroyed::Destroyed;
use crate::report::finding::{
    Blame, Caveat, Downgrade, Finding, FindingText, ResourceId, Severity,
};
use crate::report::omission::{Omission, OmissionReason, OmissionSubject};
use crate::report::picture::Picture;
use crate::report::refusal::Refusal;
use crate::report::rules::DESTROYS;
use crate::report::severity::FindingTrigger;
use crate::report::verdict::Verdict;
use tfchurn_oracles::invariants::no_recreation::NoRecreation;

/// What is needed to build any finding of one comparison.
pub struct FindingContext<'a> {
    pub changes: &'a CodeDiff<'a>,
    /// The code of the base and of the head, with its secrets starred out.
    pub masked_code: [&'a Sources; 2],
    pub draws_pictures: bool,
}

/// Returns the violations in `trial`, except those that also occur in `base_replan`, which is the
/// base planned again with no change.
fn of_oracles(
    context: &FindingContext,
    trial: &Trial,
    base_replan: Option<&Trial>,
    destroyed: &[Destroyed],
) -> Vec<Finding> {
    let mut violations = invariants::judge(trial, invariants::ALL);
    if let Some(base_replan) = base_replan.filter(|_| !violations.is_empty()) {
        let name = |trial: &Trial, it: &Violation| {
            (it.oracle, trial.config()[it.node].resource().map(|it| it.name.block.clone()))
        };
        let known: BTreeSet<_> = invariants::judge(base_replan, invariants::ALL)
            .iter()
            .map(|it| name(base_replan, it))
            .collect();
        violations.retain(|it| !known.contains(&name(trial, it)));
    }
    let by_address: BTreeMap<_, _> = destroyed.iter().map(|it| (&it.address, it)).collect();
    // A name collision or an object in use goes away once the move or shift behind it is fixed.
    let avoidable =
        destroyed.iter().filter(|it| matches!(it.verdict, Verdict::Moved | Verdict::Shifted));
    let fixed_by_move: BTreeSet<_> = avoidable
        .flat_map(|it| [Some(&it.address), trial.recreations().movable_pairs.get(&it.address)])
        .flatten()
        .collect();
    violations.retain(|it| {
        !(invariants::named(it.oracle).is_some_and(|it| it.traits().is_often_caused_by_shift)
            && it.victims.iter().any(|it| fixed_by_move.contains(it)))
    });
    let mut violations_by_semantics = SemanticsCache::default();
    let finding = |violation: &Violation| {
        let oracle = invariants::named(violation.oracle)?;
        let mut finding =
            Finding::new(trial, oracle, violation, Edit::Revise, context.masked_code[1]);
        let first = violation.victims.iter().find_map(|it| by_address.get(it));
        finding.cause.line = first.map(|it| it.line.clone());
        finding.site.resource =
            first.map_or(finding.site.resource, |it| ResourceId::from(&*it.address.resource));
        if first.is_some_and(|it| it.verdict == Verdict::Undecided) {
            finding.downgrade(Downgrade::UnknownValue);
        } else if oracle.name() == Plannable.name()
            && follows_undecided(trial, violation, destroyed)
        {
            finding.downgrade(Downgrade::AssumedReplacement);
        }
        (finding.scenario.changes, finding.scenario.steps) = Default::default();
        finding.picture = context.draws_pictures.then(|| Picture::of(trial, &violation.victims));
        finding.cause.blame = Blame::of(trial.config(), trial.semantics, |other| {
            let run = || {
                invariants::judge(
                    &Trial::of_revision(
                        trial.before,
                        trial.edited_world.clone(),
                        trial.step,
                        other,
                    ),
                    invariants::ALL,
                )
            };
            !oracle.traits().judges_older_releases
                || violations_by_semantics
                    .get_or_compute(other, run)
                    .iter()
                    .any(|it| (it.oracle, it.node) == (violation.oracle, violation.node))
        });
        Some(finding)
    };
    violations.iter().filter_map(finding).collect()
}

/// Whether the violation is downstream of a replacement that may not happen, which may be the only
/// reason for its unknown values.
fn follows_undecided(trial: &Trial, violation: &Violation, destroyed: &[Destroyed]) -> bool {
    let (config, undecided) = (trial.config(), destroyed.iter().filter(|it| !it.is_certain()));
    config.graph.downstream(undecided.filter_map(|it| config.node_of(&it.address.resource)))
        [violation.node]
}

/// Returns the oracles' findings. If there are none, reports a head that fails to plan where the base does not.
pub fn of_trial(
    context: &FindingContext,
    trial: &Trial,
    base_replan: Option<&Trial>,
    destroyed: &[Destroyed],
) -> Vec<Finding> {
    let seen = of_oracles(context, trial, base_replan, destroyed);
    let Some(error) = trial
        .plan
        .as_ref()
        .err()
        .filter(|_| seen.is_empty() && base_replan.is_some_and(|it| it.plan.is_ok()))
    else {
        return seen;
    };
    let (place, head) = (context.masked_code[1].place(error.fault().span), trial.config());
    let help = match error.kind() {
        ErrorKind::PreventDestroy => {
            "undo what destroys it, or add a `moved` block if it only changes its address"
        }
        _ => "fix this, and compare again to see what the change destroys",
    };
    let account = FindingText::new("cannot be planned", place, error.fault().message.clone(), help);
    let resource = error.node().map_or_else(ResourceId::root_module, |it| ResourceId::of(head, it));
    vec![Finding::of_rule(Plannable.name(), FindingTrigger::Failure, resource, account)]
}

/// Returns findings for the `destroyed` instances that lose data or are undecided, unless a `known`
/// finding covers them.
pub fn of_losses<'a>(
    context: &FindingContext,
    destroyed: impl Iterator<Item = &'a Destroyed>,
    known: &[Finding],
) -> Vec<Finding> {
    let errors = known.iter().filter(|it| {
        it.severity == Severity::Error && it.impact.harm > Harm::InPlace && it.cause.line.is_some()
    });
    let covered: BTreeSet<_> = errors
        .filter(|it| !it.victims_are_not_destroyed())
        .flat_map(|it| it.impact.victims.iter().chain(&it.impact.cascade))
        .collect();
    let mut groups: BTreeMap<_, Vec<&Destroyed>> = BTreeMap::new();
    for instance in destroyed.filter(|it| {
        !covered.contains(&it.address) && (it.holds_data() || it.verdict == Verdict::Undecided)
    }) {
        groups.entry((&instance.address.resource, instance.verdict)).or_default().push(instance);
    }
    let of_group = |all: Vec<&Destroyed>| {
        let sides = [
            (context.changes.head, context.masked_code[1], false),
            (context.changes.base, context.masked_code[0], true),
        ];
        sides.into_iter().find_map(|(config, masked_code, is_in_base)| {
            Some(of_loss(
                &all,
                masked_code.place(config[config.node_of(&all[0].address.resource)?].span),
                is_in_base,
                has_renamed_type(context.changes, &all[0].address),
            ))
        })
    };
    groups.into_values().filter_map(of_group).collect()
}

/// Whether the head adds a resource whose type is an alias of the type of `deleted`, as
/// `kubernetes_secret_v1` is of `kubernetes_secret`.
fn has_renamed_type(CodeDiff { base, head, .. }: &CodeDiff, deleted: &Address) -> bool {
    let (knowledge, kind) = (head.knowledge(), &deleted.resource.block.kind);
    head.resources().map(|it| &it.1.name).any(|it| {
        it.modules == deleted.resource.modules
            && it.block.kind != *kind
            && knowledge.main_name(&it.block.kind) == knowledge.main_name(kind)
            && base.resource(it).is_none()
    })
}

/// Returns a warning for each deleted call to a missing module, since that module may have held data.
pub fn of_deleted_calls(omissions: &[Omission]) -> Vec<Finding> {
    let finding = |omission: &Omission| {
        let (OmissionSubject::Declaration(call), OmissionReason::MissingModuleGone(_)) =
            (&omission.subject, &omission.reason)
        else {
            return None;
        };
        let help = "give `--fetch` to list it, or keep it with a `moved` block, or a `removed` block that sets `destroy = false`";
        let effect = format!("deletes `{call}`, and destroys all that it made");
        let mut account = FindingText::new(
            effect,
            masked_line(omission.place.as_ref()?),
            "its module is not here to say what that is",
            help,
        );
        account.caveats.push(Caveat::InBase);
        let trigger =
            FindingTrigger::Destruction { verdict: Verdict::Undecided, holds_data: false };
        Some(Finding::of_rule(DESTROYS.name, trigger, call.clone(), account))
    };
    omissions.iter().filter_map(finding).collect()
}

/// Builds the finding for destroyed instances that share a resource and a verdict.
pub fn of_loss(
    all: &[&Destroyed],
    place: Place,
    is_in_base: bool,
    has_renamed_type: bool,
) -> Finding {
    let (first, count) = (all[0], counted(all.len(), "instance"));
    let verb = if first.action == Action::Delete { "delete" } else { "replace" };
    let loss =
        format!("{verb}s {count} with {} data", if all.len() == 1 { "its" } else { "their" });
    let (effect, help) = match first.verdict {
        _ if first.has_ambiguous_successor => (
            format!("deletes {count}, and creates look-alikes at other addresses"),
            "if they are the same objects, add a `moved` block for each",
        ),
        Verdict::Undecided => (
            format!("may {verb} {count}"),
            match first.uncertainty {
                Some(Uncertainty::NoFacts | Uncertainty::OtherMajor(_)) => {
                    "`tfchurn diff --ask-providers` would settle it, and so would `tfchurn learn`"
                }
                Some(Uncertainty::ByValues) => "`tfchurn diff --ask-providers` would settle it",
                Some(Uncertainty::NewArgument) => "look at these in the real plan",
                Some(Uncertainty::NeedsCloud | Uncertainty::Refused) => {
                    "look at these in the real plan, or ask again with `--state`"
                }
                None => {
                    "look at these in the real plan, or compare again with your values or `--state`"
                }
            },
        ),
        Verdict::Removed if has_renamed_type => (
            format!("{loss}, and creates the same under the type's other name"),
            "keep the objects with a `removed` block that sets `destroy = false`, and adopt them with an `import` block",
        ),
        Verdict::Removed => (
            loss,
            "back the data up first, or keep the objects: a whole resource with a `removed` block that sets `destroy = false`, or one instance with `terraform state rm`",
        ),
        _ => (
            loss,
            "keep the old value, or make the new object beside the old one and move the data over",
        ),
    };
    let mut account = FindingText::new(effect, place, first.reason.clone(), help);
    account.caveats.extend(is_in_base.then_some(Caveat::InBase));
    account.caveats.extend(first.has_ambiguous_successor.then_some(Caveat::NoBlocks(Refusal::Tie)));
    // In a tie, several new instances look like the deleted one. No `moved` block can be suggested
    // then, so the instance is graded as removed.
    let (rule, verdict) = if first.has_ambiguous_successor {
        (NoRecreation.name(), Verdict::Removed)
    } else {
        (DESTROYS.name, first.verdict)
    };
    let trigger = FindingTrigger::Destruction { verdict, holds_data: first.holds_data() };
    let mut finding =
        Finding::of_rule(rule, trigger, ResourceId::from(&*first.address.resource), account);
    finding.impact.victims = all.iter().map(|it| it.address.clone()).collect();
    finding.impact.stores = first.stores;
    (finding.impact.holds, finding.impact.replaces) =
        (first.holds, first.action == Action::Replace);
    finding.cause.line = Some(first.line.clone());
    finding
}
