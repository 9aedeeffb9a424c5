//! Rewrites that end a finding and change no instance.
//!
//! A rewrite is right for everyone whom it reaches, or it is refused. Its keys are right for every
//! value by the way in which they are built, and its `moved` blocks are for all the values that
//! the repository gives. Simulating it is a last check, and not the reason to trust it.

mod code;
mod draft;
mod family;
mod keys;
mod patch;
mod reach;
mod refusal;
mod rekey;
mod unknowns;

use std::path::{Path, PathBuf};

use code::Code;
use draft::Draft;
use family::Family;
use keys::Keying;
use reach::Root;
pub use refusal::Refusal;
use rekey::Pinning;
use tfchurn_oracles::invariants::Oracle;
use tfchurn_oracles::trial::{Deployed, Trial};
use tfchurn_project::paths::real;
use tfchurn_project::repository::Repository;
use tfchurn_project::{RootModule, Unsaved};
use tfchurn_sim::address::Pattern;
use tfchurn_sim::config::{Config, Folder, ModuleId, NodeId};
use tfchurn_sim::scenario::Step;
use tfchurn_sim::source::{Place, Sources};

/// Starts the note that says why a finding has no patch.
pub(crate) const NOT_OFFERED: &str = "no rewrite is offered";

#[derive(Clone, Debug)]
pub struct Fix {
    /// A unified diff, with paths from the top of the repository.
    pub diff: String,
    pub moves: Vec<(Pattern, Pattern)>,
    /// The same as whole lines, each run with what takes its place.
    pub replacements: Vec<(Place, String)>,
}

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
            } else {
                unknowns::draft(it.code, it.node).is_some()
            }
        })
    }

    /// The real paths of the roots, other than the finding's, that hold this code.
    pub fn other_roots(&self, repository: &Repository) -> Result<Vec<PathBuf>, Refusal> {
        reach::check_files(self.code, repository)?;
        let own = real(self.code.config.folder.home().unwrap_or(Path::new("")));
        let mut roots = repository.roots_above(&reach::folder_of(self.code));
        let is_library =
            |it: &PathBuf| repository.is_library(&Folder::on_disk(it)) || repository.is_example(it);
        // Any caller's instances need `moved` blocks, and a root that is called would hand them its own.
        let is_called = !roots.contains(&own) && self.code.config.folder.root().is_some();
        if self.is_shift
            && (is_called
                || roots.iter().any(is_library)
                || !repository.holds(&reach::folder_of(self.code)))
        {
            return Err(Refusal::SharedModule);
        }
        roots.retain(|it| *it != own && self.is_shift);
        Ok(roots)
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
        let family = Family::of(self.code, self.node).ok_or(Refusal::NoList)?;
        for root in roots {
            reach::check_files(
                Code { config: &root.module.config, module: ModuleId::ROOT },
                &Repository::default(),
            )?;
            family.members.iter().try_for_each(|it| root.check_addresses(self.code, &it.0.name))?;
        }
        let keying = Keying::of(&family, roots)?;
        Ok(pinnings.iter().map(|it| rekey::draft(&family, &keying, roots, *it)).collect())
    }

    /// Hands `accept` each rewrite that changes no instance, until it takes one. `modules` are the
    /// finding's root, which `state` is for, and then the other roots.
    pub fn mend<T>(
        &self,
        modules: &[&RootModule],
        state: Option<&Path>,
        repository: &Repository,
        accept: impl Fn(Proved) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let roots = modules
            .iter()
            .enumerate()
            .map(|(at, it)| Root::new(it, state.filter(|_| at == 0), repository));
        let roots: Vec<Root> = roots.collect::<Result<_, _>>()?;
        let attempt = |draft: Result<Draft, Refusal>| {
            let draft = draft?;
            roots.iter().try_for_each(|it| it.prove(&draft).map(drop))?;
            accept(Proved { texts: draft.texts(), note: draft.note })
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
    state: Option<&'a Path>,
    repository: &'a Repository,
    /// The code with its secrets starred out.
    shown: &'a Sources,
}

impl<'a> Fixer<'a> {
    pub fn new(
        module: &'a RootModule,
        state: Option<&'a Path>,
        repository: &'a Repository,
        shown: &'a Sources,
    ) -> Self {
        Fixer { root: Err(Refusal::NoRewrite), module, state, repository, shown }
    }

    /// Makes ready for offers on these findings.
    pub fn prepare<'o>(&mut self, findings: impl Iterator<Item = (&'o dyn Oracle, NodeId)>) {
        let mut targets = findings.flat_map(|(oracle, node)| {
            Target::all(&self.module.config, node, oracle.traits().finds_shifts)
        });
        if targets.any(|it| it.other_roots(self.repository).is_ok_and(|it| it.is_empty())) {
            self.root = Root::new(self.module, self.state, self.repository);
        }
    }

    pub fn has_target(&self, oracle: &dyn Oracle, node: NodeId) -> bool {
        Target::all(&self.module.config, node, oracle.traits().finds_shifts).next().is_some()
    }

    /// A rewrite that changes no instance, and after which `oracle` sees nothing of `step` in `node`.
    pub fn offer(&self, oracle: &dyn Oracle, node: NodeId, steps: &[Step]) -> Result<Fix, Refusal> {
        let config = &self.module.config;
        let attempt = |target: Target| {
            target
                .other_roots(self.repository)?
                .is_empty()
                .then_some(())
                .ok_or(Refusal::OtherRoots)?;
            let root = self.root.as_ref().map_err(Clone::clone)?;
            let draft = first_taken(
                target.drafts(std::slice::from_ref(root), &[Pinning::None])?.into_iter(),
            )?;
            let (new, semantics) = (root.prove(&draft)?, self.module.semantics[0].semantics);
            let own =
                new.nodes().find(|it| new.describe(it.0) == config.describe(node)).map(|it| it.0);
            let is_cured = |deployment: &reach::Deployment| {
                let mut world = deployment.world(&new);
                world.state = deployment.plan(&new, &deployment.state)?.prior;
                let step = steps.last()?;
                let deployed = Deployed::new(world);
                let trial = Trial::new(&deployed, step, semantics).ok()?;
                (steps.len() == 1
                    && trial.plan.is_ok()
                    && oracle.judge(&trial).iter().all(|it| Some(it.node) != own))
                .then_some(())
            };
            root.deployments.first().and_then(is_cured).ok_or(target.left_standing())?;
            self.fix(draft)
        };
        first_taken(Target::all(config, node, oracle.traits().finds_shifts).map(attempt))
    }

    fn fix(&self, draft: Draft) -> Result<Fix, Refusal> {
        let (config, mut fix) = (
            &self.module.config,
            Fix { diff: String::new(), moves: draft.moves.clone(), replacements: Vec::new() },
        );
        for (file, new) in draft.files() {
            let id = config.sources.files().find(|it| it.1.path == file.path).map(|it| it.0);
            id.into_iter().try_for_each(|id| patch::check_shown(config, self.shown, id, &new))?;
            fix.diff += &patch::unified(
                &self.repository.name_of(&file.path),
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

/// A patch from `old` to `new`, unless it would show what is starred out in `shown`.
pub(crate) fn patch_of(name: &str, old: Option<&str>, shown: &str, new: &str) -> Option<String> {
    let is_clear = |old: &str| {
        patch::hunks(old, new).into_iter().all(|it| old.get(it.0.clone()) == shown.get(it.0))
    };
    old.is_none_or(is_clear).then(|| patch::unified(name, old, new))
}
