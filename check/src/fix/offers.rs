//! The patches that a report shows. They stay within one root, and hold for any values.

use std::cell::OnceCell;

use tfchurn_oracles::invariants::Oracle;
use tfchurn_oracles::trial::{Deployed, Trial};
use tfchurn_project::RootModule;
use tfchurn_sim::config::{Config, Node, NodeId, NodeSet};
use tfchurn_sim::plan::Eager;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::source::{Place, Sources};
use tfchurn_sim::value::Privacy;

use super::deployments::{Deployment, carried_over};
use super::draft::Draft;
use super::reach::Root;
use super::rekey::Pinning;
use super::{Target, code, first_taken, patch};
use crate::report::finding::{Fix, ResourceId};
use crate::report::refusal::Refusal;

/// Only this many findings of a folder get a patch, as each is compared with its whole file.
const MOST_PATCHES: usize = 20;

/// A finding for which a patch is wanted.
#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub oracle: &'a dyn Oracle,
    pub node: NodeId,
    pub steps: &'a [Step],
}

/// A rewrite that is yet to be proved.
struct Candidate<'a> {
    /// Where its finding stands among those that are wanted.
    position: usize,
    wanted: Wanted<'a>,
    target: Target<'a>,
    draft: Draft,
    /// The block that it rewrites, and all that depends on that.
    downstream: NodeSet,
}

impl Candidate<'_> {
    /// Each call of one module has a finding of its own, and they all have the same rewrite.
    fn is_same_as(&self, other: &Candidate) -> bool {
        self.draft.has_edits_of(&other.draft)
    }
}

pub(crate) struct Fixer<'a> {
    module: &'a RootModule,
    /// The code with its secrets starred out.
    shown: &'a Sources,
    /// Applied in every environment, once some finding may get a patch.
    root: OnceCell<Result<Root<'a>, Refusal>>,
}

impl<'a> Fixer<'a> {
    pub fn new(module: &'a RootModule, shown: &'a Sources) -> Self {
        Fixer { module, shown, root: OnceCell::new() }
    }

    /// For each of `all`, the gravest first: a rewrite that changes no instance and ends the finding.
    pub fn offers(&self, all: &[Wanted<'a>]) -> Vec<Result<Fix, Refusal>> {
        let mut offers = vec![Err(Refusal::NoRewrite); all.len()];
        let mut open = Vec::new();
        for (position, it) in all.iter().enumerate() {
            let is_shift = it.oracle.traits().finds_shifts;
            let mut targets = Target::all(&self.module.config, it.node, is_shift).peekable();
            match targets.peek() {
                None => {}
                Some(_) if open.len() == MOST_PATCHES => offers[position] = Err(Refusal::TooMany),
                Some(_) => open.push((position, targets)),
            }
        }
        // Each round tries the next block outwards, for the findings that are still without a patch.
        while !open.is_empty() {
            let (mut candidates, mut outcomes) = (Vec::new(), Vec::new());
            for (position, targets) in &mut open {
                match targets.next().map(|it| self.candidate(*position, all[*position], it)) {
                    Some(Ok(candidate)) => candidates.push(candidate),
                    Some(Err(why)) => outcomes.push((*position, Err(why))),
                    None => {}
                }
            }
            for batch in independent_batches(candidates) {
                self.prove(&batch, &mut outcomes);
            }
            for (position, outcome) in outcomes {
                if outcome.is_ok() || matches!(offers[position], Err(Refusal::NoRewrite)) {
                    offers[position] = outcome;
                }
            }
            open.retain_mut(|(at, targets)| offers[*at].is_err() && targets.peek().is_some());
        }
        offers
    }

    fn root(&self) -> Result<&Root<'a>, Refusal> {
        self.root.get_or_init(|| Root::new(self.module)).as_ref().map_err(Clone::clone)
    }

    fn candidate(
        &self,
        position: usize,
        wanted: Wanted<'a>,
        target: Target<'a>,
    ) -> Result<Candidate<'a>, Refusal> {
        if target.roots(self.module)?.len() > 1 {
            return Err(Refusal::OtherRoots);
        }
        let drafts = target.drafts(std::slice::from_ref(self.root()?), &[Pinning::None])?;
        let downstream = self.module.config.graph.downstream([target.node]);
        Ok(Candidate {
            position,
            wanted,
            target,
            draft: first_taken(drafts.into_iter())?,
            downstream,
        })
    }

    /// One proof serves for rewrites that have no bearing on each other. If it fails, each half is tried.
    fn prove(&self, batch: &[Candidate], outcomes: &mut Vec<(usize, Result<Fix, Refusal>)>) {
        let is_repeated = |at: usize| batch[..at].iter().any(|it| it.is_same_as(&batch[at]));
        let distinct = (0..batch.len()).filter(|at| !is_repeated(*at));
        let together = Draft::merged(distinct.map(|at| &batch[at].draft));
        match (self.root().and_then(|root| Ok((root, root.prove(&together)?))), batch) {
            (Ok((root, new)), _) => {
                let deployed = root.deployments.first().and_then(|it| self.deployed(it, &new));
                let offer = |it: &Candidate| match &deployed {
                    Some(deployed) if self.is_cured(deployed, it.wanted) => {
                        self.fix(root, &it.draft)
                    }
                    _ => Err(it.target.left_standing()),
                };
                outcomes.extend(batch.iter().map(|it| (it.position, offer(it))));
            }
            (Err(why), [only]) => outcomes.push((only.position, Err(why))),
            (Err(_), _) => {
                batch.chunks(batch.len().div_ceil(2)).for_each(|it| self.prove(it, outcomes))
            }
        }
    }

    /// `deployment`, once the `new` code is applied to it.
    fn deployed<'c>(&self, deployment: &Deployment, new: &'c Config) -> Option<Deployed<'c>> {
        let semantics = self.module.semantics[0].semantics;
        let mut world = carried_over(&deployment.inputs, &self.module.config, new, semantics);
        world.state =
            world.planner(semantics).carry_out(&deployment.state, Eager::default()).ok()?.1;
        world.take_snapshot(semantics);
        Some(Deployed::new(world))
    }

    fn is_cured(&self, deployed: &Deployed, Wanted { oracle, node, steps }: Wanted) -> bool {
        let node = ResourceId::of(&self.module.config, node).find(deployed.world.config());
        let [step] = steps else { return false };
        Trial::new(deployed, step, self.module.semantics[0].semantics).is_ok_and(|trial| {
            trial.plan.is_ok() && oracle.judge(&trial).iter().all(|it| Some(it.node) != node)
        })
    }

    fn decides_keys(&self, variable: &str, draft: &Draft) -> bool {
        let config = &self.module.config;
        let is_rekeyed = |it: &(NodeId, &Node)| {
            code::name(it.1).is_some_and(|name| draft.rekeyed.iter().any(|it| it.1 == name))
        };
        let gates = config.graph.upstream(
            config.nodes().filter(is_rekeyed).flat_map(|it| tfchurn_explore::gates(config, it.0)),
        );
        config.nodes_of_input(variable).into_iter().any(|it| gates[it])
    }

    fn fix(&self, root: &Root, draft: &Draft) -> Result<Fix, Refusal> {
        // `--fix` may write keys that a flag gave, but no report shows them.
        let mut inputs = root.deployments.iter().flat_map(|it| it.module.inputs.privacy.iter());
        if inputs.any(|(name, it)| *it > Privacy::Public && self.decides_keys(name, draft)) {
            return Err(Refusal::WouldShowText);
        }
        let (config, mut fix) =
            (&self.module.config, Fix { moves: draft.moves.clone(), ..Fix::default() });
        for (file, new) in draft.files() {
            let id = config.sources.files().find(|it| it.1.path == file.path).map(|it| it.0);
            let patch = patch::Patch::new(id.map(|_| &*file.text), new);
            id.into_iter().try_for_each(|id| patch.check_shown(config, self.shown, id))?;
            fix.diff += &patch.unified(&self.module.project.name_of(&file.path));
            let place = |range| Place { file: file.clone(), range };
            let changed = patch.hunks().filter_map(|(range, new)| Some((place(range), new?)));
            fix.replacements.extend(changed);
        }
        Ok(fix)
    }
}

/// Groups in which no two different rewrites touch the same text, or blocks that depend on each other.
fn independent_batches(candidates: Vec<Candidate>) -> Vec<Vec<Candidate>> {
    let are_apart = |one: &Candidate, other: &Candidate| {
        !one.downstream[other.target.node]
            && !other.downstream[one.target.node]
            && !one.draft.conflicts_with(&other.draft)
    };
    let mut batches: Vec<Vec<Candidate>> = Vec::new();
    for candidate in candidates {
        let fits = |it: &Candidate| it.is_same_as(&candidate) || are_apart(it, &candidate);
        match batches.iter_mut().find(|all| all.iter().all(fits)) {
            Some(batch) => batch.push(candidate),
            None => batches.push(vec![candidate]),
        }
    }
    batches
}
