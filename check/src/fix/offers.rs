//! Finds the patches that a report shows with its findings. Unlike `--fix`, it offers a patch only
//! if that affects no other root.

use std::cell::OnceCell;

use tfchurn_oracles::invariants::Oracle;
use tfchurn_oracles::trial::{Deployed, Trial};
use tfchurn_project::RootModule;
use tfchurn_sim::config::{Config, Node, NodeId, NodeSet};
use tfchurn_sim::plan::HindsightOptions;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::source::{Place, Sources};
use tfchurn_sim::value::Privacy;

use super::deployments::{Deployment, world_with_same_inputs};
use super::draft::Draft;
use super::reach::DeployedRoot;
use super::rekey::Pinning;
use super::{RewriteTarget, code, first_success, patch};
use crate::report::finding::{Fix, ResourceId};
use crate::report::refusal::Refusal;

/// Only this many findings of a folder get a patch, since each needs a diff of its whole file.
const MOST_PATCHES: usize = 20;

/// A finding for which a patch is wanted.
#[derive(Clone, Copy)]
pub(crate) struct PatchRequest<'a> {
    pub oracle: &'a dyn Oracle,
    pub node: NodeId,
    pub steps: &'a [Step],
}

/// A rewrite that is yet to be proved.
struct CandidatePatch<'a> {
    /// The index of its finding among those that want a patch.
    position: usize,
    wanted: PatchRequest<'a>,
    target: RewriteTarget<'a>,
    draft: Draft,
    /// The block that the rewrite changes, and every node that depends on that block.
    downstream: NodeSet,
}

impl CandidatePatch<'_> {
    /// Whether both are the same rewrite, as happens when several calls of a module have a finding.
    fn is_same_as(&self, other: &CandidatePatch) -> bool {
        self.draft.has_edits_of(&other.draft)
    }
}

/// Finds and proves patches for the findings of one root.
pub(crate) struct Fixer<'a> {
    module: &'a RootModule,
    /// The code with its secrets masked.
    masked_sources: &'a Sources,
    /// The root applied in every environment. That is slow, so it is done on first use.
    root: OnceCell<Result<DeployedRoot<'a>, Refusal>>,
}

impl<'a> Fixer<'a> {
    pub fn new(module: &'a RootModule, masked_sources: &'a Sources) -> Self {
        Fixer { module, masked_sources, root: OnceCell::new() }
    }

    /// For each finding in `all`, returns a rewrite that fixes it and changes no instance. `all` must
    /// have the most severe first.
    pub fn offers(&self, all: &[PatchRequest<'a>]) -> Vec<Result<Fix, Refusal>> {
        let mut offers = vec![Err(Refusal::NoRewrite); all.len()];
        let mut unpatched = Vec::new();
        for (position, it) in all.iter().enumerate() {
            let is_shift = it.oracle.traits().finds_shifts;
            let mut targets = RewriteTarget::all(&self.module.config, it.node, is_shift).peekable();
            match targets.peek() {
                None => {}
                Some(_) if unpatched.len() == MOST_PATCHES => {
                    offers[position] = Err(Refusal::TooMany)
                }
                Some(_) => unpatched.push((position, targets)),
            }
        }
        // Each round tries the next enclosing block (first the resource, then each module call
        // around it) for the findings that still have no patch.
        while !unpatched.is_empty() {
            let (mut candidates, mut outcomes) = (Vec::new(), Vec::new());
            for (position, targets) in &mut unpatched {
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
            unpatched.retain_mut(|(at, targets)| offers[*at].is_err() && targets.peek().is_some());
        }
        offers
    }

    fn root(&self) -> Result<&DeployedRoot<'a>, Refusal> {
        self.root.get_or_init(|| DeployedRoot::new(self.module)).as_ref().map_err(Clone::clone)
    }

    fn candidate(
        &self,
        position: usize,
        wanted: PatchRequest<'a>,
        target: RewriteTarget<'a>,
    ) -> Result<CandidatePatch<'a>, Refusal> {
        if target.roots(self.module)?.len() > 1 {
            return Err(Refusal::OtherRoots);
        }
        let drafts = target.drafts(std::slice::from_ref(self.root()?), &[Pinning::None])?;
        let downstream = self.module.config.graph.downstream([target.node]);
        Ok(CandidatePatch {
            position,
            wanted,
            target,
            draft: first_success(drafts.into_iter())?,
            downstream,
        })
    }

    /// Proves a batch of independent rewrites in one simulation. If that fails, each half of the
    /// batch is tried separately.
    fn prove(&self, batch: &[CandidatePatch], outcomes: &mut Vec<(usize, Result<Fix, Refusal>)>) {
        let is_repeated = |at: usize| batch[..at].iter().any(|it| it.is_same_as(&batch[at]));
        let distinct = (0..batch.len()).filter(|at| !is_repeated(*at));
        let combined_draft = Draft::merged(distinct.map(|at| &batch[at].draft));
        match (self.root().and_then(|root| Ok((root, root.prove(&combined_draft)?))), batch) {
            (Ok((root, new)), _) => {
                let deployed = root.deployments.first().and_then(|it| self.deployed(it, &new));
                let offer = |it: &CandidatePatch| match &deployed {
                    Some(deployed) if self.is_fixed(deployed, it.wanted) => {
                        self.fix(root, &it.draft)
                    }
                    _ => Err(it.target.refusal_if_unfixed()),
                };
                outcomes.extend(batch.iter().map(|it| (it.position, offer(it))));
            }
            (Err(why), [only]) => outcomes.push((only.position, Err(why))),
            (Err(_), _) => {
                batch.chunks(batch.len().div_ceil(2)).for_each(|it| self.prove(it, outcomes))
            }
        }
    }

    /// Applies the `new` code to `deployment`.
    fn deployed<'c>(&self, deployment: &Deployment, new: &'c Config) -> Option<Deployed<'c>> {
        let semantics = self.module.semantics[0].semantics;
        let mut world =
            world_with_same_inputs(&deployment.inputs, &self.module.config, new, semantics);
        world.state = world
            .planner(semantics)
            .run_hindsight(&deployment.state, HindsightOptions::default())
            .ok()?
            .1;
        world.take_snapshot(semantics);
        Some(Deployed::new(world))
    }

    fn is_fixed(
        &self,
        deployed: &Deployed,
        PatchRequest { oracle, node, steps }: PatchRequest,
    ) -> bool {
        let node = ResourceId::of(&self.module.config, node).find(deployed.world.config());
        let [step] = steps else { return false };
        Trial::new(deployed, step, self.module.semantics[0].semantics).is_ok_and(|trial| {
            trial.plan.is_ok() && oracle.judge(&trial).iter().all(|it| Some(it.node) != node)
        })
    }

    /// Whether `variable` feeds the `count` or `for_each` of a block to which `draft` gives new
    /// keys.
    fn decides_keys(&self, variable: &str, draft: &Draft) -> bool {
        let config = &self.module.config;
        let is_rekeyed = |it: &(NodeId, &Node)| {
            code::name(it.1)
                .is_some_and(|name| draft.rekeyed.iter().any(|block| block.name == name))
        };
        let key_sources = config.graph.upstream(
            config
                .nodes()
                .filter(is_rekeyed)
                .flat_map(|it| tfchurn_explore::repetition_references(config, it.0)),
        );
        config.nodes_of_input(variable).into_iter().any(|it| key_sources[it])
    }

    fn fix(&self, root: &DeployedRoot, draft: &Draft) -> Result<Fix, Refusal> {
        // `--fix` may write keys that come from `-var`, but a report must not show them.
        let mut inputs = root.deployments.iter().flat_map(|it| it.module.inputs.privacy.iter());
        if inputs.any(|(name, it)| *it > Privacy::Public && self.decides_keys(name, draft)) {
            return Err(Refusal::WouldShowText);
        }
        let (config, mut fix) =
            (&self.module.config, Fix { moves: draft.moves.clone(), ..Fix::default() });
        for (file, new) in draft.files() {
            let id = config.sources.files().find(|it| it.1.path == file.path).map(|it| it.0);
            let patch = patch::Patch::new(id.map(|_| &*file.text), new);
            id.into_iter()
                .try_for_each(|id| patch.check_reveals_nothing(config, self.masked_sources, id))?;
            fix.diff += &patch.unified(&self.module.project.name_of(&file.path));
            let place = |range| Place { file: file.clone(), range };
            let changed = patch.hunks().filter_map(|(range, new)| Some((place(range), new?)));
            fix.replacements.extend(changed);
        }
        Ok(fix)
    }
}

/// Splits rewrites into batches that can be proved together. Two different rewrites go in separate
/// batches if they edit the same text, or if one's block depends on the other's.
fn independent_batches(candidates: Vec<CandidatePatch>) -> Vec<Vec<CandidatePatch>> {
    let are_independent = |one: &CandidatePatch, other: &CandidatePatch| {
        !one.downstream[other.target.node]
            && !other.downstream[one.target.node]
            && !one.draft.conflicts_with(&other.draft)
    };
    let mut batches: Vec<Vec<CandidatePatch>> = Vec::new();
    for candidate in candidates {
        let fits =
            |it: &CandidatePatch| it.is_same_as(&candidate) || are_independent(it, &candidate);
        match batches.iter_mut().find(|all| all.iter().all(fits)) {
            Some(batch) => batch.push(candidate),
            None => batches.push(vec![candidate]),
        }
    }
    batches
}
