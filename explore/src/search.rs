//! Tries every single edit, and then random sequences of them, in parallel.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tfchurn_oracles::edit::{Edit, Occasion, Shape, Source};
use tfchurn_oracles::trial::Deployed;
use tfchurn_sim::config::Config;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::value::{Digest, Text};

use crate::attempt::{Attempted, Hit, Judge};
use crate::edits::{Candidate, Edits, Lister};
use crate::input_context::InputContext;
use crate::neighbour::Vocabulary;
use crate::progress::Progress;
use crate::starts::{Start, Starts};
use crate::steps::Editor;
use crate::{hiding, inputs, results};

/// Sequences are added to the single edits, up to about this many scenarios in all.
pub const USUAL_SCENARIOS: usize = 600;
const LONGEST_SEQUENCE: usize = 3;

pub struct Search<'a> {
    pub starts: &'a Starts<'a>,
    /// Those being checked, and then those that are only warned of.
    pub semantics: &'a [Semantics],
    pub checked: usize,
    pub append_only: &'a BTreeSet<Text>,
    pub vanishes: bool,
    pub seed: u64,
    /// How many scenarios to aim for. Every single edit is tried, whatever this is.
    pub budget: usize,
    pub progress: &'a dyn Progress,
}

#[derive(Default)]
pub struct Searched {
    /// How many were judged.
    pub scenarios: usize,
    /// How many single edits nobody could apply.
    pub impossible: usize,
    /// How many there was no time for.
    pub untried: usize,
    /// How many elements and instances of long collections others stood for.
    pub alike: usize,
    /// The inputs on which some edit was judged, and those that a similar input stood for.
    pub edited: BTreeSet<Text>,
    /// In an order that depends on nothing but the input.
    pub hits: Vec<Hit>,
}

/// The edits of one start, and the means to make them.
struct Menu<'a> {
    editor: Editor<'a>,
    edits: Edits,
}

#[derive(Clone, Copy)]
enum Task<'a> {
    FirstApply(usize),
    Single(usize, &'a Candidate),
    Sequence(usize),
}

enum Outcome {
    /// With the inputs that were edited.
    Judged(Vec<Hit>, Vec<Text>),
    Impossible,
    Untried,
}

impl<'a> Search<'a> {
    pub fn run(&self) -> Searched {
        let Some(first) = self.starts.all.first() else { return Searched::default() };
        let vocabulary = Vocabulary::of(&first.deployed.world);
        let config = first.deployed.world.config();
        let has_callers = !self.starts.has_own_values && hiding::is_reusable(config);
        let key_members = has_callers.then(|| hiding::members_read_for_keys(config));
        let menu = |start| self.menu(start, &vocabulary, key_members.as_ref());
        let menus: Vec<Menu> = self.starts.all.par_iter().enumerate().map(menu).collect();
        let singles = self.distinct(&menus);
        let sequences =
            self.budget.saturating_sub(singles.len()).max(self.budget / 20).min(singles.len());
        let applies = (0..menus.len()).map(Task::FirstApply);
        let singles = singles.into_iter().map(|(start, it)| Task::Single(start, it));
        let tasks: Vec<Task> =
            applies.chain(singles).chain((0..sequences).map(Task::Sequence)).collect();
        self.progress.expect(tasks.len());
        // Taken in order, so that a run which is cut short has tried the first.
        let outcomes =
            tasks.iter().enumerate().par_bridge().map(|(at, &task)| (at, self.work(task, &menus)));
        let mut outcomes: Vec<_> = outcomes.collect();
        outcomes.sort_by_key(|(at, _)| *at);
        let mut searched =
            Searched { alike: menus.iter().map(|it| it.edits.alike).sum(), ..Searched::default() };
        searched.edited.extend(menus.iter().flat_map(|it| it.edits.represented.iter().cloned()));
        for (at, outcome) in outcomes {
            match outcome {
                Outcome::Judged(hits, edited) => {
                    searched.scenarios += 1;
                    searched.hits.extend(hits);
                    searched.edited.extend(edited);
                }
                _ if matches!(tasks[at], Task::Sequence(_)) => {}
                Outcome::Impossible => searched.impossible += 1,
                Outcome::Untried => searched.untried += 1,
            }
        }
        searched
    }

    fn menu<'v>(
        &'v self,
        (position, start): (usize, &'v Start),
        vocabulary: &'v Vocabulary,
        key_members: Option<&BTreeSet<&Text>>,
    ) -> Menu<'v> {
        let (world, mut edits) = (&start.deployed.world, Edits::default());
        let mut inputs = Vec::new();
        if let Some(trace) = start.deployed.at_rest(self.semantics[0]) {
            inputs = inputs::all(world, trace);
            let mut lister = Lister::new(world, trace, self.append_only);
            lister.inputs(&inputs);
            lister.taints(self.vanishes);
            edits = lister.edits;
        }
        edits.all.extend(results::moving(world));
        if let Some(key_members) = key_members {
            edits.all.extend(hiding::candidates(start, &inputs, key_members));
        }
        // What gives the first start one more resource makes a better example than a start that has it.
        let growths = self.starts.growths.iter().filter(|_| position == 0);
        edits.all.extend(growths.filter_map(|more| growth(world.config(), more)));
        edits.all.push(Candidate::new(Edit::Nothing, Vec::new()));
        Menu { editor: Editor::new(inputs, vocabulary, &self.starts.options), edits }
    }

    /// The single edits, the most telling first. An edit is left out of a start if an earlier one
    /// has the same values for all that meets it in some resource.
    fn distinct<'m>(&self, menus: &'m [Menu]) -> Vec<(usize, &'m Candidate)> {
        let edited = menus.iter().flat_map(|it| &it.edits.all).flat_map(|it| &it.nodes);
        let mut context = InputContext::of(&self.starts.all, &edited.copied().collect());
        let mut seen = FxHashSet::default();
        let mut singles = Vec::new();
        for (start, menu) in menus.iter().enumerate() {
            for candidate in &menu.edits.all {
                let around = candidate.nodes.iter().map(|node| context.digest(start, *node));
                let own = candidate.nodes.is_empty().then_some(start);
                let step = candidate
                    .step
                    .iter()
                    .flat_map(|it| it.assignments())
                    .fold(Digest::default(), Digest::and);
                if seen.insert((
                    &*candidate.edit,
                    candidate.is_apart,
                    around.fold(step, Digest::and),
                    own,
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

    fn judge(&self, position: usize) -> Judge<'a> {
        Judge {
            start: &self.starts.all[position],
            position,
            semantics: self.semantics,
            checked: self.checked,
        }
    }

    fn work(&self, task: Task, menus: &[Menu]) -> Outcome {
        if self.progress.should_stop() {
            return Outcome::Untried;
        }
        self.progress.advance();
        let judged = match task {
            Task::FirstApply(start) => Some((self.judge(start).first_apply(), Vec::new())),
            Task::Single(start, candidate) => {
                let from = (&self.starts.all[start].deployed, &[][..]);
                self.attempt(start, from, (&menus[start], candidate), false).map(|it| {
                    let edited =
                        it.steps.iter().flat_map(Step::assignments).map(|(name, _)| name.clone());
                    let edited = edited.collect();
                    (it.hits, edited)
                })
            }
            Task::Sequence(number) => self.sequence(number, menus).map(|hits| (hits, Vec::new())),
        };
        judged.map_or(Outcome::Impossible, |(hits, edited)| Outcome::Judged(hits, edited))
    }

    fn attempt(
        &self,
        start: usize,
        from: (&Deployed<'a>, &[Step]),
        (menu, candidate): (&Menu, &Candidate),
        goes_on: bool,
    ) -> Option<Attempted<'a>> {
        let ways = match &candidate.step {
            Some(step) => Box::new(std::iter::once(Step::clone(step))),
            None => menu.editor.steps(&from.0.world, &candidate.edit),
        };
        self.judge(start).attempt(from, candidate, ways, goes_on)
    }

    /// Additions, removals and taints, one upon another.
    fn sequence(&self, number: usize, menus: &[Menu]) -> Option<Vec<Hit>> {
        const MOST_DRAWS: usize = 12;
        let choice =
            |salt: usize, among: usize| Digest::of_seed(self.seed).and((number, salt)).below(among);
        let start = choice(0, menus.len());
        let menu = &menus[start];
        let draws =
            (1..=MOST_DRAWS).map(|draw| &menu.edits.all[choice(draw, menu.edits.all.len())]);
        let is_telling = |it: &&Candidate| match &*it.edit {
            Edit::Insert(source, _) | Edit::Remove(source, _) => {
                it.decides_instances
                    && !it.is_apart
                    && !source.is_result
                    && source.shape != Shape::Blank
            }
            edit => edit.occasion() == Occasion::ByHand,
        };
        let (mut hits, mut latest) = (Vec::new(), None::<(Deployed, Arc<[Step]>)>);
        let mut judged = 0;
        for candidate in draws.filter(is_telling).take(LONGEST_SEQUENCE) {
            let from = latest
                .as_ref()
                .map_or((&self.starts.all[start].deployed, &[][..]), |it| (&it.0, &it.1));
            let candidate = Candidate {
                edit: menu.editor.renewed(&from.0.world, &candidate.edit),
                ..candidate.clone()
            };
            let Some(attempted) = self.attempt(start, from, (menu, &candidate), true) else {
                continue;
            };
            judged += 1;
            // A refusal to delete what an earlier step of ours made says little of the code as it is.
            let is_of_start = |hit: &Hit| {
                let state = &self.starts.all[start].deployed.world.state;
                !hit.oracle.traits().follows_shifts
                    || hit.violation.victims.iter().any(|it| state.get(it).is_some())
            };
            hits.extend(attempted.hits.into_iter().filter(|it| judged > 1 && is_of_start(it)));
            let Some(after) = attempted.after else { break };
            latest = Some((after, attempted.steps));
        }
        (judged > 1).then_some(hits)
    }
}

fn growth(config: &Config, more: &inputs::Values) -> Option<Candidate> {
    let mut step = Step::default();
    more.iter().for_each(|(name, value)| inputs::assign(config, &mut step, name, value.clone()));
    let inputs: Vec<Text> = step.set.keys().cloned().collect();
    let source = Source {
        inputs,
        path: Vec::new(),
        shape: Shape::Blank,
        length: 0,
        is_result: false,
        is_followed: false,
    };
    let is_plain = step.edit.is_empty() && !step.set.is_empty();
    let candidate = Candidate::new(Edit::Change(source), Vec::new());
    is_plain.then(|| Candidate { step: Some(Arc::new(step)), decides_instances: true, ..candidate })
}
