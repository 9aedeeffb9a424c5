//! The search itself: it tries every single edit in every start, and then random sequences of edits,
//! in parallel.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tfchurn_oracles::edit::{Edit, Occasion, Source, SourceShape};
use tfchurn_oracles::trial::Deployed;
use tfchurn_sim::config::Config;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::value::{Digest, Text};

use crate::attempt::{Attempted, EditJudge, History, Hit};
use crate::edits::{CandidateEdit, EditList, EditLister};
use crate::input_context::InputContext;
use crate::neighbour::Vocabulary;
use crate::progress::Progress;
use crate::starts::{Start, Starts};
use crate::steps::StepBuilder;
use crate::{hiding, inputs, results};

/// Sequences are added to the single edits, up to about this many scenarios in all.
pub const USUAL_SCENARIOS: usize = 600;
const MAX_SEQUENCE_LENGTH: usize = 3;

/// The settings of a search.
pub struct Search<'a> {
    pub starts: &'a Starts<'a>,
    /// The semantics being checked, followed by older ones that only give warnings.
    pub semantics: &'a [Semantics],
    /// How many of `semantics`, counted from the front, are being checked. The rest are the older ones.
    pub checked_semantics_count: usize,
    /// The inputs that are edited only at their end.
    pub append_only: &'a BTreeSet<Text>,
    /// Whether to try deleting instances outside Terraform.
    pub vanishes: bool,
    pub seed: u64,
    /// How many scenarios to aim for. Every single edit is tried, whatever this is.
    pub budget: usize,
    pub progress: &'a dyn Progress,
}

/// The result of a search.
#[derive(Default)]
pub struct SearchResult {
    /// How many scenarios were judged.
    pub scenarios: usize,
    /// How many single edits could not be carried out.
    pub impossible: usize,
    /// How many single edits and first applies there was no time for.
    pub untried: usize,
    /// How many elements and instances of long collections were skipped, because similar ones were tried.
    pub skipped_as_similar: usize,
    /// The inputs on which some edit was judged, and those skipped because a similar input was edited.
    pub edited: BTreeSet<Text>,
    /// The violations, in an order that does not depend on threads.
    pub hits: Vec<Hit>,
}

/// The edits to try in one start, and the builder of their steps.
struct StartEdits<'a> {
    /// The start's position in the search's list.
    start: usize,
    editor: StepBuilder<'a>,
    edits: EditList,
}

#[derive(Clone, Copy)]
enum Task<'a> {
    FirstApply(usize),
    Single(usize, &'a CandidateEdit),
    Sequence(usize),
}

enum TaskOutcome {
    /// The hits, and the inputs that were edited.
    Judged(Vec<Hit>, Vec<Text>),
    Impossible,
    Untried,
}

impl<'a> Search<'a> {
    pub fn run(&self) -> SearchResult {
        let Some(first) = self.starts.all.first() else { return SearchResult::default() };
        let vocabulary = Vocabulary::of(&first.deployed.world);
        let config = first.deployed.world.config();
        let has_callers = !self.starts.has_supplied_values && hiding::is_reusable(config);
        let key_members = has_callers.then(|| hiding::members_read_for_keys(config));
        let list_edits =
            |(position, start)| self.list_edits(position, start, &vocabulary, key_members.as_ref());
        let per_start: Vec<StartEdits> =
            self.starts.all.par_iter().enumerate().map(list_edits).collect();
        let singles = self.distinct(&per_start);
        let sequences =
            self.budget.saturating_sub(singles.len()).max(self.budget / 20).min(singles.len());
        let applies = (0..per_start.len()).map(Task::FirstApply);
        let singles = singles.into_iter().map(|(start, it)| Task::Single(start, it));
        let tasks: Vec<Task> =
            applies.chain(singles).chain((0..sequences).map(Task::Sequence)).collect();
        self.progress.expect(tasks.len());
        // `par_bridge` takes the tasks in order, so a run that is cut short has tried the most useful.
        let outcomes = tasks
            .iter()
            .enumerate()
            .par_bridge()
            .map(|(at, &task)| (at, self.work(task, &per_start)));
        let mut outcomes: Vec<_> = outcomes.collect();
        outcomes.sort_by_key(|(at, _)| *at);
        let mut searched = SearchResult {
            skipped_as_similar: per_start.iter().map(|it| it.edits.skipped_as_similar).sum(),
            ..SearchResult::default()
        };
        searched
            .edited
            .extend(per_start.iter().flat_map(|it| it.edits.skipped_files.iter().cloned()));
        for (at, outcome) in outcomes {
            match outcome {
                TaskOutcome::Judged(hits, edited) => {
                    searched.scenarios += 1;
                    searched.hits.extend(hits);
                    searched.edited.extend(edited);
                }
                _ if matches!(tasks[at], Task::Sequence(_)) => {}
                TaskOutcome::Impossible => searched.impossible += 1,
                TaskOutcome::Untried => searched.untried += 1,
            }
        }
        searched
    }

    fn list_edits<'v>(
        &'v self,
        position: usize,
        start: &'v Start,
        vocabulary: &'v Vocabulary,
        key_members: Option<&BTreeSet<&Text>>,
    ) -> StartEdits<'v> {
        let (world, mut edits) = (&start.deployed.world, EditList::default());
        let mut inputs = Vec::new();
        if let Some(trace) = start.deployed.trace_without_edit(self.semantics[0]) {
            inputs = inputs::all(world, trace);
            let mut lister = EditLister::new(world, trace, self.append_only);
            lister.add_input_edits(&inputs);
            lister.add_taints(self.vanishes);
            edits = lister.edits;
        }
        edits.all.extend(results::edits_over_time(world));
        if let Some(key_members) = key_members {
            edits.all.extend(hiding::candidates(start, &inputs, key_members));
        }
        // Values that add a resource to the first start are tried as an edit too, which makes a
        // clearer example than a start that already has the resource.
        let growths = self.starts.growths.iter().filter(|_| position == 0);
        edits.all.extend(growths.filter_map(|more| growth(world.config(), more)));
        edits.all.push(CandidateEdit::new(Edit::Nothing, Vec::new()));
        StartEdits {
            start: position,
            editor: StepBuilder::new(inputs, vocabulary, &self.starts.options),
            edits,
        }
    }

    /// The single edits with their starts, the most useful first. An edit is left out of a start if an
    /// earlier start has the same values for every input that the edit interacts with.
    fn distinct<'m>(&self, per_start: &'m [StartEdits]) -> Vec<(usize, &'m CandidateEdit)> {
        let edited = per_start.iter().flat_map(|it| &it.edits.all).flat_map(|it| &it.nodes);
        let mut context = InputContext::of(&self.starts.all, &edited.copied().collect());
        let mut seen = FxHashSet::default();
        let mut singles = Vec::new();
        for (start, start_edits) in per_start.iter().enumerate() {
            for candidate in &start_edits.edits.all {
                let around = candidate.nodes.iter().map(|node| context.digest(start, *node));
                let start_if_unscoped = candidate.nodes.is_empty().then_some(start);
                let step = candidate
                    .step
                    .iter()
                    .flat_map(|it| it.assignments())
                    .fold(Digest::default(), Digest::and);
                if seen.insert((
                    &*candidate.edit,
                    candidate.is_out_of_step,
                    around.fold(step, Digest::and),
                    start_if_unscoped,
                )) {
                    singles.push((start, candidate));
                }
            }
        }
        singles.sort_by_key(|(_, it)| match &*it.edit {
            Edit::Nothing => 0,
            Edit::Insert(source, at) | Edit::Remove(source, at) if it.decides_instances => {
                if *at == 0 || *at == source.length { 1 } else { 4 }
            }
            edit if edit.occasion() == Occasion::ByHand => 3,
            _ if it.decides_instances => 5,
            _ => 2,
        });
        singles
    }

    fn judge(&self, position: usize) -> EditJudge<'a> {
        EditJudge {
            start: &self.starts.all[position],
            position,
            semantics: self.semantics,
            checked_semantics_count: self.checked_semantics_count,
        }
    }

    fn work(&self, task: Task, per_start: &[StartEdits]) -> TaskOutcome {
        if self.progress.should_stop() {
            return TaskOutcome::Untried;
        }
        self.progress.advance();
        let judged = match task {
            Task::FirstApply(start) => Some((self.judge(start).first_apply(), Vec::new())),
            Task::Single(start, candidate) => {
                let from = History { deployed: &self.starts.all[start].deployed, steps: &[] };
                self.attempt(&per_start[start], from, candidate, false).map(|it| {
                    let edited =
                        it.steps.iter().flat_map(Step::assignments).map(|(name, _)| name.clone());
                    let edited = edited.collect();
                    (it.hits, edited)
                })
            }
            Task::Sequence(number) => {
                self.sequence(number, per_start).map(|hits| (hits, Vec::new()))
            }
        };
        judged.map_or(TaskOutcome::Impossible, |(hits, edited)| TaskOutcome::Judged(hits, edited))
    }

    fn attempt(
        &self,
        start_edits: &StartEdits,
        from: History<'_, 'a>,
        candidate: &CandidateEdit,
        needs_world_after: bool,
    ) -> Option<Attempted<'a>> {
        let alternatives = match &candidate.step {
            Some(step) => Box::new(std::iter::once(Step::clone(step))),
            None => start_edits.editor.steps(&from.deployed.world, &candidate.edit),
        };
        self.judge(start_edits.start).attempt(from, candidate, alternatives, needs_world_after)
    }

    /// Tries the random sequence `number`, of additions, removals and taints. Its first step is not
    /// reported, since that was tried as a single edit.
    fn sequence(&self, number: usize, per_start: &[StartEdits]) -> Option<Vec<Hit>> {
        const MAX_DRAWS: usize = 12;
        let choice = |salt: usize, among: usize| {
            Digest::of_seed(self.seed).and((number, salt)).index_below(among)
        };
        let start = choice(0, per_start.len());
        let start_edits = &per_start[start];
        let draws = (1..=MAX_DRAWS)
            .map(|draw| &start_edits.edits.all[choice(draw, start_edits.edits.all.len())]);
        let is_useful = |it: &&CandidateEdit| match &*it.edit {
            Edit::Insert(source, _) | Edit::Remove(source, _) => {
                it.decides_instances
                    && !it.is_out_of_step
                    && !source.is_result
                    && source.shape != SourceShape::Blank
            }
            edit => edit.occasion() == Occasion::ByHand,
        };
        let (mut hits, mut latest) = (Vec::new(), None::<(Deployed, Arc<[Step]>)>);
        let mut judged = 0;
        for candidate in draws.filter(is_useful).take(MAX_SEQUENCE_LENGTH) {
            let from = match &latest {
                Some((deployed, steps)) => History { deployed, steps },
                None => History { deployed: &self.starts.all[start].deployed, steps: &[] },
            };
            let candidate = CandidateEdit {
                edit: start_edits.editor.adjusted_to(&from.deployed.world, &candidate.edit),
                ..candidate.clone()
            };
            let Some(attempted) = self.attempt(start_edits, from, &candidate, true) else {
                continue;
            };
            judged += 1;
            // The cloud may refuse to delete an object that an earlier step of this sequence created. That
            // says little about the user's setup, so such a hit needs a victim that exists in the start.
            let is_of_start = |hit: &Hit| {
                let state = &self.starts.all[start].deployed.world.state;
                !hit.oracle.traits().is_often_caused_by_shift
                    || hit.violation.victims.iter().any(|it| state.get(it).is_some())
            };
            hits.extend(attempted.hits.into_iter().filter(|it| judged > 1 && is_of_start(it)));
            let Some(after) = attempted.after else { break };
            latest = Some((after, attempted.steps));
        }
        (judged > 1).then_some(hits)
    }
}

/// The edit that sets the variables in `more`, or `None` if `more` has other inputs too.
fn growth(config: &Config, more: &inputs::InputValues) -> Option<CandidateEdit> {
    let mut step = Step::default();
    more.iter().for_each(|(name, value)| inputs::assign(config, &mut step, name, value.clone()));
    let inputs: Vec<Text> = step.set.keys().cloned().collect();
    let source = Source {
        inputs,
        path: Vec::new(),
        shape: SourceShape::Blank,
        length: 0,
        is_result: false,
        has_more_concatenated: false,
    };
    let is_plain = step.edit.is_empty() && !step.set.is_empty();
    let candidate = CandidateEdit::new(Edit::Change(source), Vec::new());
    is_plain.then(|| CandidateEdit {
        step: Some(Arc::new(step)),
        decides_instances: true,
        ..candidate
    })
}
