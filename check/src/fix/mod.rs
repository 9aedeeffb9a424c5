//! Rewrites that end a finding and change no instance.
//!
//! A rewrite is right for everyone whom it reaches, or it is refused. Its `moved` blocks are for all
//! the values that the repository gives. A later value may fail the plan, and never destroys.

mod advice;
mod breaking;
mod code;
mod deployments;
mod draft;
mod family;
mod keys;
mod numbers;
mod patch;
mod proof;
mod reach;
mod rekey;
mod unknowns;

use std::path::PathBuf;

pub(crate) use advice::first_cure;
use code::Code;
pub(crate) use deployments::{Deployment, ways};
use draft::Draft;
use family::{Family, Form};
use keys::Keying;
pub(crate) use patch::patch_of;
pub(crate) use proof::{Claim, admits_moved, check_is_only_root, check_release};
use reach::Root;
use rekey::Pinning;
use tfchurn_oracles::invariants::Oracle;
use tfchurn_oracles::trial::{Deployed, Trial};
use tfchurn_project::RootModule;
use tfchurn_project::files::Unsaved;
use tfchurn_project::layout::Role;
use tfchurn_sim::config::{Config, ModuleId, NodeId};
use tfchurn_sim::plan::Request;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::source::{Place, Sources};
use tfchurn_sim::value::Privacy;

use crate::report::finding::{Fix, ResourceId};
use crate::report::refusal::Refusal;

/// A rewrite after which no environment of any root plans a change.
pub(crate) struct Proved {
    pub texts: Unsaved,
    /// What its user must know from now on.
    pub note: Option<String>,
}

/// The block that holds a finding, or one of the calls that lead to it.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    code: Code<'a>,
    node: NodeId,
    is_shift: bool,
}

impl<'a> Target<'a> {
    /// The innermost first.
    pub fn all(
        config: &'a Config,
        node: NodeId,
        is_shift: bool,
    ) -> impl Iterator<Item = Target<'a>> {
        let all = [node].into_iter().chain(config.calls_around(node));
        let all = all.map(move |node| Target { code: Code::around(config, node), node, is_shift });
        all.filter(|it| {
            if it.is_shift {
                Family::of(it.code, it.node).is_some()
                    || !numbers::lookups(it.code, it.node).is_empty()
            } else {
                unknowns::draft(it.code, it.node).is_some()
            }
        })
    }

    /// The real paths of the roots, other than the finding's `own`, that hold this code.
    pub fn other_roots(&self, own: &RootModule) -> Result<Vec<PathBuf>, Refusal> {
        reach::check_files(self.code)?;
        if own.config.folder.root().is_none() {
            return Ok(Vec::new());
        }
        let (project, folder, home) = (&own.project, reach::folder_of(self.code), own.home());
        let layout = project.layout();
        if layout.sharing_files.contains(&folder) {
            return Err(Refusal::LinkedFiles);
        }
        if !self.is_shift {
            return Ok(Vec::new());
        }
        // Any caller's instances need `moved` blocks, and a root that is called would hand them its own.
        let roots = layout.running(&folder);
        let is_shared = |(path, it): &(&PathBuf, &tfchurn_project::layout::CodeFolder)| {
            matches!(it.role, Role::Library | Role::Example) || layout.running(path).len() > 1
        };
        if roots.iter().all(|it| *it.0 != home)
            || roots.iter().any(is_shared)
            || !folder.starts_with(&project.top)
        {
            return Err(Refusal::SharedModule);
        }
        match layout.unfollowed_caller(&folder, &project.top) {
            Some(caller) => Err(Refusal::UnreadCaller(project.name_of(caller))),
            None => Ok(roots.into_iter().map(|it| it.0.clone()).filter(|it| *it != home).collect()),
        }
    }

    /// The real path of its module.
    pub fn folder(&self) -> PathBuf {
        reach::folder_of(self.code)
    }

    /// The same block in `config`, whose root is its module.
    pub fn at_top_of<'c>(&self, config: &'c Config) -> Option<Target<'c>> {
        let (code, name) =
            (Code { config, module: ModuleId::ROOT }, self.code.declared(self.node)?.name);
        Some(Target {
            code,
            node: code.declarations().find(|it| it.name == name)?.node,
            is_shift: self.is_shift,
        })
    }

    /// Why a rewrite that changes no instance may still leave the finding.
    pub fn left_standing(&self) -> Refusal {
        if self.is_shift { Refusal::PositionMatters } else { Refusal::FailsInSimulation }
    }

    /// The plainest first. The first of `roots` is the finding's.
    fn drafts(
        &self,
        roots: &[Root],
        pinnings: &[Pinning],
    ) -> Result<Vec<Result<Draft, Refusal>>, Refusal> {
        if !self.is_shift {
            return Ok(unknowns::draft(self.code, self.node).map(Ok).into_iter().collect());
        }
        let Some(family) = Family::of(self.code, self.node) else {
            return Ok(vec![numbers::draft(self.code, self.node, roots)]);
        };
        for root in roots {
            reach::check_files(Code { config: &root.module.config, module: ModuleId::ROOT })?;
            family.members.iter().try_for_each(|it| root.check_addresses(self.code, &it.0.name))?;
        }
        let keying = match Keying::of(&family, roots) {
            // There may be more instances than elements, which are then only spread over them.
            Err(_)
                if matches!(family.form(), Form::Number(_))
                    && !numbers::lookups(self.code, self.node).is_empty() =>
            {
                return Ok(vec![numbers::draft(self.code, self.node, roots)]);
            }
            keying => keying?,
        };
        let with_moves = |pinning: &Pinning| {
            let mut draft = rekey::draft(&family, &keying, *pinning)?;
            roots
                .iter()
                .zip(&keying.moves)
                .for_each(|(root, moves)| rekey::add_moves(&mut draft, root, moves));
            draft.moves = keying.moves[0].iter().cloned().collect();
            Ok(draft)
        };
        Ok(pinnings.iter().map(with_moves).collect())
    }

    /// Hands `accept` each rewrite that changes no instance, until it takes one. `modules` are the
    /// finding's root, and then the other roots.
    pub fn mend<T>(
        &self,
        modules: &[&RootModule],
        accept: impl Fn(Proved) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let roots: Vec<Root> = modules.iter().map(|it| Root::new(it)).collect::<Result<_, _>>()?;
        let attempt = |draft: Result<Draft, Refusal>| {
            let draft = draft?;
            roots.iter().try_for_each(|it| it.prove(&draft).map(drop))?;
            let is_unconfirmed = !draft.moves.is_empty() && roots.iter().any(Root::lacks_history);
            let caution = is_unconfirmed.then(|| "the keys are those in the files as they are, so check that those have been applied".to_owned());
            let notes = Vec::from_iter(draft.note.iter().cloned().chain(caution));
            accept(Proved {
                texts: draft.texts(),
                note: (!notes.is_empty()).then(|| notes.join("; ")),
            })
        };
        first_taken(
            self.drafts(&roots, &[Pinning::None, Pinning::Arithmetic, Pinning::OtherLists])?
                .into_iter()
                .map(attempt),
        )
    }
}

/// The first that is not refused, or else the first refusal.
pub(crate) fn first_taken<T>(
    attempts: impl Iterator<Item = Result<T, Refusal>>,
) -> Result<T, Refusal> {
    let mut refusal = None;
    for attempt in attempts {
        match attempt {
            Ok(taken) => return Ok(taken),
            Err(why) => _ = refusal.get_or_insert(why),
        }
    }
    Err(refusal.unwrap_or(Refusal::NoRewrite))
}

/// Offers the patches that a report shows. They stay within one root, and hold for any values.
pub(crate) struct Fixer<'a> {
    /// Applied in every environment, if some finding may get a patch.
    root: Result<Root<'a>, Refusal>,
    module: &'a RootModule,
    /// The code with its secrets starred out.
    shown: &'a Sources,
}

impl<'a> Fixer<'a> {
    pub fn new(module: &'a RootModule, shown: &'a Sources) -> Self {
        Fixer { root: Err(Refusal::NoRewrite), module, shown }
    }

    /// Makes ready for offers on these findings.
    pub fn prepare<'o>(&mut self, findings: impl Iterator<Item = (&'o dyn Oracle, NodeId)>) {
        let mut targets = findings.flat_map(|(oracle, node)| {
            Target::all(&self.module.config, node, oracle.traits().finds_shifts)
        });
        if targets.any(|it| it.other_roots(self.module).is_ok()) {
            self.root = Root::new(self.module);
        }
    }

    pub fn has_target(&self, oracle: &dyn Oracle, node: NodeId) -> bool {
        Target::all(&self.module.config, node, oracle.traits().finds_shifts).next().is_some()
    }

    /// A rewrite that changes no instance, and after which `oracle` sees nothing of `step` in `node`.
    pub fn offer(&self, oracle: &dyn Oracle, node: NodeId, steps: &[Step]) -> Result<Fix, Refusal> {
        let config = &self.module.config;
        let attempt = |target: Target| {
            let other_roots = target.other_roots(self.module)?;
            let root = self.root.as_ref().map_err(Clone::clone)?;
            let draft = first_taken(
                target.drafts(std::slice::from_ref(root), &[Pinning::None])?.into_iter(),
            )?;
            let (new, semantics) = (root.prove(&draft)?, self.module.semantics[0].semantics);
            let own = ResourceId::of(config, node).find(&new);
            let is_cured = |deployment: &Deployment| {
                let mut world =
                    deployments::carried_over(&deployment.inputs, config, &new, semantics);
                world.state = world
                    .planner(semantics)
                    .plan(&deployment.state, Request::default())
                    .ok()?
                    .prior;
                let step = steps.last()?;
                let deployed = Deployed::new(world);
                let trial = Trial::new(&deployed, step, semantics).ok()?;
                (steps.len() == 1
                    && trial.plan.is_ok()
                    && oracle.judge(&trial).iter().all(|it| Some(it.node) != own))
                .then_some(())
            };
            root.deployments.first().and_then(is_cured).ok_or(target.left_standing())?;
            other_roots.is_empty().then_some(()).ok_or(Refusal::OtherRoots)?;
            // `--fix` may write keys that a flag gave, but no report shows them.
            let is_private = |it: &Deployment| {
                it.module
                    .inputs
                    .privacy
                    .iter()
                    .any(|(name, it)| *it > Privacy::Public && self.decides_keys(name, &draft))
            };
            if root.deployments.iter().any(is_private) {
                Err(Refusal::WouldShowText)
            } else {
                self.fix(draft)
            }
        };
        first_taken(Target::all(config, node, oracle.traits().finds_shifts).map(attempt))
    }

    fn decides_keys(&self, variable: &str, draft: &Draft) -> bool {
        let config = &self.module.config;
        let is_rekeyed = |it: &(NodeId, &tfchurn_sim::config::Node)| {
            code::name(it.1).is_some_and(|name| draft.rekeyed.iter().any(|it| it.1 == name))
        };
        let gates = config.graph.upstream(
            config.nodes().filter(is_rekeyed).flat_map(|it| tfchurn_explore::gates(config, it.0)),
        );
        config.nodes_of_input(variable).into_iter().any(|it| gates[it])
    }

    fn fix(&self, draft: Draft) -> Result<Fix, Refusal> {
        let (config, mut fix) =
            (&self.module.config, Fix { moves: draft.moves.clone(), ..Fix::default() });
        for (file, new) in draft.files() {
            let id = config.sources.files().find(|it| it.1.path == file.path).map(|it| it.0);
            id.into_iter().try_for_each(|id| patch::check_shown(config, self.shown, id, &new))?;
            fix.diff += &patch::unified(
                &self.module.project.name_of(&file.path),
                id.map(|_| &*file.text),
                &new,
            );
            let changed = patch::hunks(&file.text, &new)
                .into_iter()
                .filter_map(|(range, new)| Some((Place { file: file.clone(), range }, new?)));
            fix.replacements.extend(changed);
        }
        Ok(fix)
    }
}
