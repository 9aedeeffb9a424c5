//! Carries out one edit, judges it under each semantics, and drops the violations that whoever made
//! the edit would expect.

use std::collections::BTreeSet;
use std::sync::Arc;

use tfchurn_oracles::edit::{Edit, SourceShape};
use tfchurn_oracles::invariants::applies_cleanly::inherits_from;
use tfchurn_oracles::invariants::{self, Harm, Oracle, Traits, Violation};
use tfchurn_oracles::trial::{self, Deployed, Trial};
use tfchurn_sim::apply::{Clash, ClashKind};
use tfchurn_sim::plan::{Action, Cause, Change, Plan};
use tfchurn_sim::scenario::Step;
use tfchurn_sim::semantics::{Consulted, Semantics, SemanticsCache};

use crate::edits::{CandidateEdit, is_everyday};
use crate::hiding::is_computed_name;
use crate::starts::Start;

/// A violation, with the start and the steps that reproduce it.
#[derive(Clone)]
pub struct Hit {
    pub oracle: &'static dyn Oracle,
    pub violation: Violation,
    /// A position in the search's list of starts.
    pub start: usize,
    /// A position in the search's list of semantics.
    pub semantics: usize,
    /// The steps from the start. Empty if the violation is in the first apply.
    pub steps: Arc<[Step]>,
    /// The last edit.
    pub edit: Arc<Edit>,
    /// Whether the same step also shifts the same resource.
    pub follows_shift: bool,
    /// Whether the user would expect this failure: the edit deliberately replaces the victim, and
    /// the cloud refuses the replacement.
    pub is_expected: bool,
}

/// A violation, with the oracle that found it.
#[derive(Clone)]
struct OracleViolation {
    oracle: &'static dyn Oracle,
    violation: Violation,
}

/// The world that an edit is made in, and the steps that led there from the start.
#[derive(Clone, Copy)]
pub struct History<'h, 'w> {
    pub deployed: &'h Deployed<'w>,
    pub steps: &'h [Step],
}

/// Judges edits that begin at one start.
pub struct EditJudge<'a> {
    pub start: &'a Start<'a>,
    /// The position of `start` in the search's list.
    pub position: usize,
    /// The semantics being checked, followed by older ones that only give warnings.
    pub semantics: &'a [Semantics],
    /// How many of `semantics`, counted from the front, are being checked. The rest are the older ones.
    pub checked_semantics_count: usize,
}

/// The result of an edit that could be carried out.
pub struct Attempted<'a> {
    pub hits: Vec<Hit>,
    /// Every step from the start, including this edit's.
    pub steps: Arc<[Step]>,
    /// The world after the edit, if it was asked for and the apply succeeded.
    pub after: Option<Deployed<'a>>,
}

impl<'a> EditJudge<'a> {
    /// Judges the first apply, using only the oracles that look at first applies. Any other problem
    /// that needs no edit is found later, by planning again with `Edit::Nothing`.
    pub fn first_apply(&self) -> Vec<Hit> {
        let mut world = self.start.deployed.world.clone();
        world.state = self.start.first_state.clone();
        let (edit, steps) = (Arc::new(Edit::FirstApply), Arc::default());
        let (mut older, mut hits) = (SemanticsCache::default(), Vec::new());
        for (at, &semantics) in self.semantics.iter().enumerate() {
            let is_older = at >= self.checked_semantics_count;
            let judge = |trial: &Trial, _| {
                if is_older {
                    trial.leave_unapplied();
                }
                Some(run_oracles(trial, |it| {
                    it.judges_first_apply && (!is_older || it.judges_older_releases)
                }))
            };
            let run = || {
                trial::follow(world.clone(), &[], semantics, judge)
                    .ok()
                    .flatten()
                    .unwrap_or_default()
            };
            let seen = if is_older { older.get_or_compute(semantics, run).clone() } else { run() };
            hits.extend(self.hits(seen, at, &steps, &edit));
        }
        hits
    }

    /// Judges the first of `alternatives` that can be carried out. Returns `None` if none can.
    pub fn attempt(
        &self,
        History { deployed, steps: earlier }: History<'_, 'a>,
        candidate: &CandidateEdit,
        mut alternatives: impl Iterator<Item = Step>,
        needs_world_after: bool,
    ) -> Option<Attempted<'a>> {
        alternatives.find_map(|step| {
            let judged = Consulted::during(|| {
                let first =
                    Trial::new(deployed, &step, self.semantics[0]).ok().filter(is_sensible)?;
                let seen = self.worth_reporting(&first, candidate);
                Some((first, seen))
            });
            let (Some((first, seen)), consulted) = judged else { return None };
            let steps: Arc<[Step]> = earlier.iter().chain([&step]).cloned().collect();
            let mut hits = self.hits(seen, 0, &steps, &candidate.edit);
            let mut older = SemanticsCache::default();
            for (at, &semantics) in self.semantics.iter().enumerate().skip(1) {
                let trial = || Trial::new(deployed, &step, semantics).ok();
                let seen = match at < self.checked_semantics_count {
                    _ if consulted.is_same_under(self.semantics[0], semantics) => continue,
                    true => trial().map(|it| self.worth_reporting(&it, candidate)),
                    false if !may_be_worse(&first, &candidate.edit) => continue,
                    false => older
                        .get_or_compute(semantics, || {
                            Some(judge_older(&trial()?, &first, candidate))
                        })
                        .clone(),
                };
                hits.extend(self.hits(seen.unwrap_or_default(), at, &steps, &candidate.edit));
            }
            for hit in hits
                .iter_mut()
                .filter(|it| it.oracle.traits().is_often_caused_by_shift && !it.follows_shift)
            {
                hit.is_expected = is_expected(&first, &candidate.edit, &hit.violation);
            }
            let after = needs_world_after.then(|| first.after()).flatten().map(Deployed::new);
            Some(Attempted { hits, steps, after })
        })
    }

    fn worth_reporting(&self, trial: &Trial, candidate: &CandidateEdit) -> Vec<OracleViolation> {
        let mut seen = unexpected_violations(trial, candidate, |_| true);
        seen.retain(|it| it.oracle.is_worth_reporting(trial, &it.violation));
        seen
    }

    fn hits(
        &self,
        seen: Vec<OracleViolation>,
        semantics: usize,
        steps: &Arc<[Step]>,
        edit: &Arc<Edit>,
    ) -> Vec<Hit> {
        let shifts = seen.iter().filter(|it| it.oracle.traits().finds_shifts);
        let shifted: BTreeSet<_> = shifts.map(|it| it.violation.node).collect();
        let hit = |OracleViolation { oracle, violation }| Hit {
            follows_shift: shifted.contains(&violation.node),
            is_expected: false,
            start: self.position,
            steps: steps.clone(),
            edit: edit.clone(),
            oracle,
            violation,
            semantics,
        };
        seen.into_iter().map(hit).collect()
    }
}

/// Whether an older release could plan worse than `trial`. Older releases differ in how they treat
/// unknown values, so most edits are skipped if their plan writes no instance.
fn may_be_worse(trial: &Trial, edit: &Edit) -> bool {
    matches!(edit, Edit::Nothing | Edit::Hide(_))
        || trial.plan.as_ref().is_ok_and(|plan| plan.changes.iter().any(|it| it.action.writes()))
}

/// Judges the plan of an older release, unless its actions are the same as those of `newest`.
fn judge_older(trial: &Trial, newest: &Trial, candidate: &CandidateEdit) -> Vec<OracleViolation> {
    fn actions(plan: &Plan) -> impl Iterator<Item = impl PartialEq> {
        plan.changes.iter().map(|it| (&it.address, it.action))
    }
    if let (Ok(older_plan), Ok(newest_plan)) = (&trial.plan, &newest.plan)
        && actions(older_plan).eq(actions(newest_plan))
    {
        return Vec::new();
    }
    trial.leave_unapplied();
    unexpected_violations(trial, candidate, |it| it.judges_older_releases)
}

fn run_oracles(trial: &Trial, is_wanted: impl Fn(Traits) -> bool) -> Vec<OracleViolation> {
    let oracles = invariants::ALL.iter().filter(|it| is_wanted(it.traits()));
    oracles
        .flat_map(|&oracle| {
            invariants::judge(trial, &[oracle])
                .into_iter()
                .map(move |violation| OracleViolation { oracle, violation })
        })
        .collect()
}

/// The violations in `trial`, except those that whoever makes this kind of edit would expect.
fn unexpected_violations(
    trial: &Trial,
    candidate: &CandidateEdit,
    is_wanted: impl Fn(Traits) -> bool,
) -> Vec<OracleViolation> {
    let changes = trial.plan.as_ref().map_or(&[][..], |plan| &plan.changes);
    let count = |action| changes.iter().filter(|it| it.action == action).count();
    let (edit, source) = (&*candidate.edit, candidate.edit.source());
    let shape = source.filter(|it| !it.is_result).map(|it| it.shape);
    let counts_nothing =
        shape == Some(SourceShape::Number) && count(Action::Create) == count(Action::Delete);
    let is_setting = shape.is_some() && (matches!(edit, Edit::Change(_)) || counts_nothing);
    let is_rename = is_setting && changes.iter().any(replaces_by_identity);
    let switches_off = is_setting && count(Action::Delete) > 0;
    let mut seen = run_oracles(trial, |it| {
        is_wanted(it)
            && match edit {
                Edit::Hide(_) => it.judges_hidden_inputs,
                _ if source.is_some_and(|it| it.is_result) => !it.is_often_caused_by_shift,
                _ if candidate.is_out_of_step => !it.finds_shifts,
                _ if it.is_often_caused_by_shift => !switches_off,
                // A flag chooses between values that are both in the code, so neither is our invention.
                _ if it.judges_switches && shape == Some(SourceShape::Flag) => true,
                _ => !is_rename || it.finds_shifts,
            }
    });
    seen.retain(|OracleViolation { oracle, violation }| {
        !(is_rename && oracle.traits().is_often_caused_by_shift)
            || (changes_one_setting(trial, violation)
                && could_succeed_in_another_order(trial, violation))
    });
    // Whoever changes a tag expects updates.
    let only_updates = count(Action::Update) + count(Action::Read) == changes.len();
    if only_updates && (is_setting || matches!(shape, Some(SourceShape::Map | SourceShape::Blank)))
    {
        seen.retain(|it| it.violation.harm > Harm::InPlace);
    }
    seen
}

/// Whether the instance is replaced for a new name, region or the like, which is not an everyday change.
fn replaces_by_identity(change: &Change) -> bool {
    let forcing = change.causes.iter().filter(|it| it.effect.replaces()).map(|it| &it.argument);
    forcing
        .filter(|it| !is_everyday(it))
        .any(|it| change.arguments.get(it).is_some_and(|it| it.is_wholly_known()))
}

fn resizes(trial: &Trial) -> bool {
    let mut changes = trial.plan.iter().flat_map(|it| &it.changes);
    changes.any(|it| matches!(it.action, Action::Create | Action::Delete))
}

fn is_replaced_on_purpose(trial: &Trial, violation: &Violation) -> bool {
    let changes = trial
        .plan
        .iter()
        .flat_map(|plan| violation.victims.iter().filter_map(|it| plan.change(it)));
    changes.filter(|it| it.action == Action::Replace).any(replaces_by_identity) && !resizes(trial)
}

/// Whether the person who made the edit meant to replace the victim. They did if they edited a string
/// or a number in the code, and no instance is added or removed. They also did if they changed a
/// name, a region or the like. But that case is not expected if the resource inherits
/// `create_before_destroy` from another resource, since they cannot see that.
fn is_expected(trial: &Trial, edit: &Edit, violation: &Violation) -> bool {
    let is_scalar =
        edit.source().is_some_and(|it| matches!(it.shape, SourceShape::Text | SourceShape::Number));
    (is_scalar && trial.step.set.is_empty() && !resizes(trial))
        || (is_replaced_on_purpose(trial, violation)
            && inherits_from(trial.config(), violation.node).is_none())
}

/// Whether the edit directly replaces only the violation's resource, through an argument other
/// than its name or an id. An edit that renames or relocates many resources is a migration, which
/// nobody expects to work in one apply.
fn changes_one_setting(trial: &Trial, violation: &Violation) -> bool {
    let facts = trial.config()[violation.node].resource().and_then(|it| it.facts.as_ref());
    let is_setting = |it: &Cause| {
        !it.effect.replaces()
            || !(is_computed_name(&it.argument)
                || facts.is_some_and(|facts| facts.is_naming(&it.argument)))
    };
    let changes = trial.plan.iter().flat_map(|it| &it.changes);
    let mut replaced = changes.filter(|it| replaces_by_identity(it));
    is_replaced_on_purpose(trial, violation)
        && replaced.all(|it| it.node == Some(violation.node) && it.causes.iter().all(is_setting))
}

/// Whether the same operations would succeed in another order. If not, nobody would try the edit.
fn could_succeed_in_another_order(trial: &Trial, violation: &Violation) -> bool {
    let (Ok(plan), Some(applied)) = (&trial.plan, trial.applied()) else { return false };
    let is_of_node = |it: &&Clash| plan.changes[it.operation.change].node == Some(violation.node);
    applied.clashes.iter().filter(is_of_node).all(|it| it.cleared_by.is_some())
}

/// Whether `change` empties a collection that the provider requires.
fn empties_required(trial: &Trial, change: &Change) -> bool {
    let schema = change.node.and_then(|it| trial.config()[it].resource()).map(|it| &it.schema);
    change.causes.iter().any(|Cause { argument, .. }| {
        schema.and_then(|it| it.field(argument)).is_some_and(|it| it.is_required)
            && change
                .arguments
                .get(argument)
                .is_some_and(|it| it.as_seq().is_some() && it.children().is_empty())
    })
}

/// False for a step that cannot be carried out, that a provider would refuse, or that adds an
/// object with a duplicate unique name.
fn is_sensible(trial: &Trial) -> bool {
    let mut clashes = trial.applied().into_iter().flat_map(|applied| &applied.clashes);
    trial.is_feasible()
        && !trial.plan.iter().flat_map(|it| &it.changes).any(|it| empties_required(trial, it))
        && !clashes.any(|it| it.kind == ClashKind::NameTaken && it.cleared_by.is_none())
}
