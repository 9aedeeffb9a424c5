//! Tries every single edit, and then random sequences of them, in parallel.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use tfchurn_oracles::edit::{Edit, Shape};
use tfchurn_oracles::invariants::{self, Harm, Oracle, Traits, Violation};
use tfchurn_oracles::trial::{self, Deployed, Trial};
use tfchurn_sim::apply::ClashKind;
use tfchurn_sim::plan::Action;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::value::{Digest, Text};

use crate::edits::{Candidate, Editor};
use crate::neighbour::Vocabulary;
use crate::progress::Progress;
use crate::starts::Start;

/// Enough for every single edit of most modules, and some sequences.
pub const USUAL_SCENARIOS: usize = 600;
const LONGEST_SEQUENCE: usize = 3;
/// Scenarios times declarations and instances. It comes to under a minute of one core.
const EFFORT: usize = 5_000_000;
const FEWEST: usize = 12;

pub struct Search<'a> {
    pub starts: &'a [Start<'a>],
    /// Those being checked, and then those that are only warned of.
    pub semantics: &'a [Semantics],
    pub checked: usize,
    pub append_only: &'a BTreeSet<Text>,
    pub vanishes: bool,
    pub seed: u64,
    /// How many scenarios to aim for. Single edits that reach a new resource may exceed it.
    pub budget: usize,
    pub progress: &'a dyn Progress,
}

#[derive(Default)]
pub struct Searched {
    /// How many were judged.
    pub scenarios: usize,
    /// How many single edits there was no time for.
    pub untried: usize,
    /// In an order that depends on nothing but the input.
    pub hits: Vec<Hit>,
}

/// A violation, and the way to it.
#[derive(Clone)]
pub struct Hit {
    pub oracle: &'static dyn Oracle,
    pub violation: Violation,
    pub start: usize,
    /// A position in the search's list.
    pub semantics: usize,
    /// Empty when it is the first apply that fails.
    pub steps: Arc<[Step]>,
    /// The last edit.
    pub edit: Arc<Edit>,
    /// Whether the same step also shifts the same resource.
    pub follows_shift: bool,
}

impl<'a> Search<'a> {
    pub fn run(&self) -> Searched {
        let Some(first) = self.starts.first() else { return Searched::default() };
        let vocabulary = Vocabulary::of(first.deployed.world.config());
        let editor = Editor {
            vocabulary: &vocabulary,
            append_only: self.append_only,
            vanishes: self.vanishes,
        };
        let (mut singles, mut untried) = self.singles(&editor);
        if singles.len() > self.affordable() {
            untried += singles.len() - self.affordable();
            singles.sort_by_cached_key(|(start, it)| {
                (
                    matches!(*it.edit, Edit::Taint(_) | Edit::Vanish(_)),
                    Digest(self.seed).and((start, &it.edit)),
                )
            });
            singles.truncate(self.affordable());
        }
        let sequences =
            self.budget.saturating_sub(singles.len()).max(self.budget / 20).min(singles.len());
        let sequences = sequences.min((self.affordable() - singles.len()) / LONGEST_SEQUENCE);
        self.progress.expect(self.starts.len() + singles.len() + sequences);

        let applies = (0..self.starts.len())
            .into_par_iter()
            .map(|start| self.watched(|| self.first_apply(start)));
        let edits = singles.par_iter().map(|(start, edit)| {
            self.watched(|| {
                Some(self.attempt(*start, &self.starts[*start].deployed, &[], edit, false)?.0)
            })
        });
        let random = (0..sequences)
            .into_par_iter()
            .map(|number| self.watched(|| self.sequence(number, &editor)));
        // A grown start is also an edit of the first, which makes the better example.
        let judged: Vec<Vec<Hit>> = edits.chain(applies).chain(random).flatten().collect();
        Searched { scenarios: judged.len(), untried, hits: judged.into_iter().flatten().collect() }
    }

    /// How many scenarios there is time for, given how large the configuration is.
    fn affordable(&self) -> usize {
        let size = |start: &Start| {
            start.deployed.world.config().nodes().count()
                + start.deployed.world.state.instances().count()
        };
        let usual = (EFFORT / self.starts.iter().map(size).max().unwrap_or(0).max(1)).max(FEWEST);
        usual.saturating_mul(self.budget.max(USUAL_SCENARIOS)) / USUAL_SCENARIOS
    }

    fn watched(&self, scenario: impl FnOnce() -> Option<Vec<Hit>>) -> Option<Vec<Hit>> {
        self.progress.advance().then(scenario).flatten()
    }

    /// First the edits that can reach a resource that is new in their start, then the rest. Also
    /// gives how many are left out.
    fn singles(&self, editor: &Editor) -> (Vec<(usize, Candidate)>, usize) {
        let of_start = |(at, start): (usize, &Start)| {
            let world = &start.deployed.world;
            let reaches_novel = world.config().graph.upstream(start.novel.iter().copied());
            let edits = editor.all(world, start.deployed.at_rest(self.semantics[0]));
            let is_first = |it: &Candidate| it.nodes.iter().any(|node| reaches_novel[*node]);
            let mut tainted = BTreeSet::new();
            let ranked = edits.sample.into_iter().map(|edit| {
                let is_repeat = at > 0
                    && edit.steps.iter().any(|it| it.assignments().next().is_none())
                    && !tainted.insert(edit.edit.subjects());
                (at == 0 || (is_first(&edit) && !is_repeat), at, edit)
            });
            let nothing = (true, at, Candidate::new(Edit::Nothing, Step::default(), Vec::new()));
            ([nothing].into_iter().chain(ranked).collect::<Vec<_>>(), edits.left_out)
        };
        let (all, left_out): (Vec<_>, Vec<usize>) =
            self.starts.par_iter().enumerate().map(of_start).unzip();
        let (first, mut rest): (Vec<_>, Vec<_>) =
            all.into_iter().flatten().partition(|(is_first, ..)| *is_first);
        rest.sort_by_cached_key(|(_, start, it)| Digest(self.seed).and((start, &it.edit)));
        let beyond = rest.split_off(self.budget.saturating_sub(first.len()).min(rest.len()));
        // Values that also switch something off are another configuration, and not an addition.
        let only_adds = |grown: &Start| {
            let mut before = self.starts[0].deployed.world.state.managed();
            before.all(|it| grown.deployed.world.state.get(&it.address).is_some())
        };
        let growths = self
            .starts
            .iter()
            .filter(|it| it.is_grown && only_adds(it))
            .map(|grown| (0, self.growth(grown)));
        let tried = first.into_iter().chain(rest).map(|(_, start, edit)| (start, edit));
        (tried.chain(growths).collect(), beyond.len() + left_out.iter().sum::<usize>())
    }

    fn growth(&self, grown: &Start) -> Candidate {
        let before = &self.starts[0].deployed.world.inputs.variables;
        let mut set = grown.deployed.world.inputs.variables.clone();
        set.retain(|name, value| before.get(name) != Some(value));
        let edit = Edit::Change(set.keys().cloned().collect());
        Candidate::new(edit, Step { set, ..Step::default() }, Vec::new())
    }

    /// All else that is wrong from the outset shows in a plan with no edit.
    fn first_apply(&self, start: usize) -> Option<Vec<Hit>> {
        let mut world = self.starts[start].deployed.world.clone();
        world.state = self.starts[start].first_state.clone();
        let edit = Arc::new(Edit::FirstApply);
        let under = |(at, &semantics): (usize, &Semantics)| {
            let is_wanted = |it: Traits| {
                it.judges_first_apply && (at < self.checked || it.judges_older_releases)
            };
            let judge = |trial: &Trial, _| {
                if at >= self.checked {
                    trial.leave_unapplied();
                }
                Some(seen_by(trial, is_wanted))
            };
            let violations = trial::follow(world.clone(), &[], semantics, judge)
                .ok()
                .flatten()
                .unwrap_or_default();
            hits(violations, start, at, Arc::default(), &edit)
        };
        Some(self.semantics.iter().enumerate().flat_map(under).collect())
    }

    fn sequence(&self, number: usize, editor: &Editor) -> Option<Vec<Hit>> {
        let choice = |salt: usize, among: usize| {
            (Digest(self.seed).and((number, salt)).0 as usize).checked_rem(among)
        };
        let start = choice(0, self.starts.len())?;
        let (mut steps, mut found, mut later) = (Vec::new(), Vec::new(), None);
        for position in 1..=LONGEST_SEQUENCE {
            let deployed = later.as_ref().unwrap_or(&self.starts[start].deployed);
            let mut edits = editor.all(&deployed.world, deployed.at_rest(self.semantics[0])).sample;
            let edit = edits.swap_remove(choice(position, edits.len())?);
            let Some((hits, Some((step, next)))) =
                self.attempt(start, deployed, &steps, &edit, true)
            else {
                break;
            };
            found.extend(hits.into_iter().filter(|_| position > 1));
            steps.push(step);
            later = Some(next);
        }
        (steps.len() > 1).then_some(found)
    }

    /// `None` if the edit is one that nobody could make.
    #[expect(clippy::type_complexity, reason = "the step taken and the world after it")]
    fn attempt(
        &self,
        start: usize,
        deployed: &Deployed<'a>,
        earlier: &[Step],
        Candidate { edit, steps: ways, .. }: &Candidate,
        goes_on: bool,
    ) -> Option<(Vec<Hit>, Option<(Step, Deployed<'a>)>)> {
        let trials =
            ways.iter().filter_map(|step| Trial::new(deployed, step, self.semantics[0]).ok());
        let first = trials.into_iter().find(|trial| is_sensible(trial, edit))?;
        let steps: Arc<[Step]> = earlier.iter().chain([first.step]).cloned().collect();
        let mut found =
            hits(worth_reporting(&first, &self.starts[start]), start, 0, steps.clone(), edit);
        // With no unknowns in the plan, an older release has nothing to lose.
        let has_unknowns =
            first.plan.as_ref().is_ok_and(|plan| plan.changes.iter().any(|it| it.action.writes()));
        for (at, &semantics) in self.semantics.iter().enumerate().skip(1) {
            let violations = match at < self.checked {
                true => worth_reporting(
                    &Trial::new(deployed, first.step, semantics).ok()?,
                    &self.starts[start],
                ),
                false if has_unknowns || **edit == Edit::Nothing => {
                    let trial = Trial::new(deployed, first.step, semantics).ok()?;
                    trial.leave_unapplied();
                    seen_by(&trial, |it| it.judges_older_releases)
                }
                false => Vec::new(),
            };
            found.extend(hits(violations, start, at, steps.clone(), edit));
        }
        if is_mere_setting(&first, edit) {
            found.retain(|hit| hit.violation.harm > Harm::InPlace);
        }
        Some((
            found,
            goes_on
                .then(|| first.after())
                .flatten()
                .map(|world| (first.step.clone(), Deployed::new(world))),
        ))
    }
}

type Seen = (&'static dyn Oracle, Violation);

fn hits(
    seen: Vec<Seen>,
    start: usize,
    semantics: usize,
    steps: Arc<[Step]>,
    edit: &Arc<Edit>,
) -> Vec<Hit> {
    let shifts = seen.iter().filter(|(oracle, _)| oracle.traits().finds_shifts);
    let shifted: BTreeSet<_> = shifts.map(|(_, it)| it.node).collect();
    let hit = |(oracle, violation): Seen| {
        let follows_shift = shifted.contains(&violation.node);
        Hit {
            oracle,
            violation,
            start,
            semantics,
            steps: steps.clone(),
            edit: edit.clone(),
            follows_shift,
        }
    };
    seen.into_iter().map(hit).collect()
}

fn seen_by(trial: &Trial, is_wanted: impl Fn(Traits) -> bool) -> Vec<Seen> {
    let oracles = invariants::ALL.iter().filter(|it| is_wanted(it.traits()));
    oracles
        .flat_map(|&oracle| {
            invariants::judge(trial, &[oracle]).into_iter().map(move |it| (oracle, it))
        })
        .collect()
}

fn worth_reporting(trial: &Trial, start: &Start) -> Vec<Seen> {
    let mut seen = seen_by(trial, |_| true);
    seen.retain(|(oracle, it)| oracle.is_worth_reporting(trial, it, &start.invented));
    seen
}

/// Whether the edit turns out to be one of tags or settings, in that no instance comes or goes.
fn is_mere_setting(trial: &Trial, edit: &Edit) -> bool {
    let mut changes = trial.plan.iter().flat_map(|plan| &plan.changes);
    edit.source().is_some_and(|it| it.shape == Shape::Map)
        && changes.all(|it| matches!(it.action, Action::Update | Action::Read))
}

/// Rules out a number that counts nothing, and an addition that only repeats a unique name.
fn is_sensible(trial: &Trial, edit: &Edit) -> bool {
    let Ok(plan) = &trial.plan else { return trial.is_feasible() };
    let count = |action| plan.changes.iter().filter(|change| change.action == action).count();
    let mut clashes =
        std::iter::once_with(|| trial.applied()).flatten().flat_map(|applied| &applied.clashes);
    (edit.source().is_none_or(|it| it.shape != Shape::Number)
        || count(Action::Create) != count(Action::Delete))
        && trial.is_feasible()
        && !clashes.any(|clash| clash.kind == ClashKind::NameTaken && clash.cleared_by.is_none())
}
