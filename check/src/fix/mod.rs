//! Rewrites of the code that fix a finding and change no instance.
//!
//! A rewrite must be correct for every root that it affects, or it is refused. Its `moved` blocks
//! cover every set of values in the repository. If someone later supplies a value that the rewrite
//! does not allow for, the plan may fail, but it never destroys anything because of that.
//!
//! A shift is fixed with new keys (`family`, `keys`, `rekey`) or a lookup table (`numbers`), and a
//! needless replacement with an equivalent expression (`unknowns`). Each produces a `Draft`, which
//! `reach` and `proof` then check in simulation.

mod advice;
mod batch;
mod breaking;
mod code;
mod deployments;
mod draft;
mod family;
mod keys;
mod numbers;
mod offers;
mod patch;
mod proof;
mod reach;
mod rekey;
mod unknowns;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use advice::first_working_remedy;
pub(crate) use batch::RewriteBatch;
use code::ModuleCode;
pub(crate) use deployments::{Deployment, deployment_values};
use draft::Draft;
use family::{BlockFamily, RepetitionForm};
use keys::{CallerKnowledge, Keying};
pub(crate) use offers::{Fixer, PatchRequest};
pub(crate) use patch::patch_of;
pub(crate) use proof::{MoveClaim, admits_moved, check_is_only_root, check_release};
use reach::DeployedRoot;
use rekey::Pinning;
use tfchurn_project::RootModule;
use tfchurn_project::files::Unsaved;
use tfchurn_sim::config::{Config, ModuleId, NodeId};

use crate::report::refusal::Refusal;

/// The new text of the rewritten files. Simulation has shown that the rewrite changes no instance,
/// in any environment of any root.
pub(crate) struct ProvedRewrite {
    pub texts: Unsaved,
}

/// A block to rewrite: the one that has a finding, or a module call around it.
#[derive(Clone, Copy)]
pub(crate) struct RewriteTarget<'a> {
    code: ModuleCode<'a>,
    node: NodeId,
    is_shift: bool,
}

impl<'a> RewriteTarget<'a> {
    /// The blocks at or around `node` for which a rewrite is known, innermost first.
    pub fn all(
        config: &'a Config,
        node: NodeId,
        is_shift: bool,
    ) -> impl Iterator<Item = RewriteTarget<'a>> {
        let all = [node].into_iter().chain(config.calls_around(node));
        let all = all.map(move |node| RewriteTarget {
            code: ModuleCode::around(config, node),
            node,
            is_shift,
        });
        all.filter(|it| {
            if it.is_shift {
                BlockFamily::of(it.code, it.node).is_some()
                    || !numbers::lookups(it.code, it.node).is_empty()
            } else {
                unknowns::draft(it.code, it.node).is_some()
            }
        })
    }

    /// The real paths of the roots that would need `moved` blocks for a rewrite of this block. The
    /// set is either empty or includes `finding_root`, the root that has the finding.
    pub fn roots(&self, finding_root: &RootModule) -> Result<Arc<BTreeSet<PathBuf>>, Refusal> {
        reach::check_files(self.code)?;
        if finding_root.config.folder.root().is_none() {
            return Ok(Arc::default());
        }
        let (project, folder) = (&finding_root.project, reach::folder_of(self.code));
        if project.layout().symlinked_folders.contains(&folder) {
            return Err(Refusal::LinkedFiles);
        }
        if !self.is_shift {
            return Ok(Arc::default());
        }
        // Each root that calls the module needs `moved` blocks for its own keys. If one of those
        // roots is itself called as a module, its callers would inherit blocks that may be wrong
        // for them.
        let reach = project.layout().reach(&folder, &project.top);
        if !reach.roots.contains(&finding_root.home())
            || reach.is_shared
            || !folder.starts_with(&project.top)
        {
            return Err(Refusal::SharedModule);
        }
        match &reach.unfollowed_caller {
            Some(caller) => Err(Refusal::UnreadCaller(project.name_of(caller))),
            None => Ok(reach.roots.clone()),
        }
    }

    /// The block's module and name, which are the same for every call of that module.
    pub fn block(&self) -> (PathBuf, Option<String>) {
        (self.folder(), code::name(&self.code.config[self.node]))
    }

    /// The real path of the block's module.
    pub fn folder(&self) -> PathBuf {
        reach::folder_of(self.code)
    }

    /// The same block in `config`, a configuration in which the block's module is loaded as the
    /// root module.
    pub fn at_top_of<'c>(&self, config: &'c Config) -> Option<RewriteTarget<'c>> {
        let (code, name) =
            (ModuleCode { config, module: ModuleId::ROOT }, self.code.declared(self.node)?.name);
        Some(RewriteTarget {
            code,
            node: code.declarations().find(|it| it.name == name)?.node,
            is_shift: self.is_shift,
        })
    }

    /// The refusal to give when a rewrite changes no instance but does not fix the finding.
    pub fn refusal_if_unfixed(&self) -> Refusal {
        if self.is_shift { Refusal::PositionMatters } else { Refusal::FailsInSimulation }
    }

    /// The candidate rewrites, simplest first. The first of `roots` is the one with the finding.
    fn drafts(
        &self,
        roots: &[DeployedRoot],
        pinnings: &[Pinning],
    ) -> Result<Vec<Result<Draft, Refusal>>, Refusal> {
        if !self.is_shift {
            return Ok(unknowns::draft(self.code, self.node).map(Ok).into_iter().collect());
        }
        let Some(family) = BlockFamily::of(self.code, self.node) else {
            return Ok(vec![numbers::draft(self.code, self.node, roots)]);
        };
        for root in roots {
            reach::check_files(ModuleCode { config: &root.module.config, module: ModuleId::ROOT })?;
            family
                .members
                .iter()
                .try_for_each(|it| root.check_addresses(self.code, &it.declared.name))?;
        }
        let keying = match Keying::of(&family, roots, CallerKnowledge::Known) {
            // With `element(list, count.index)`, which wraps around, there may be more instances
            // than elements. The elements cannot be keys then, so use a lookup table.
            Err(_)
                if matches!(family.form(), RepetitionForm::Number(_))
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
}

/// Returns the first success, or else the first refusal.
pub(crate) fn first_success<T>(
    attempts: impl Iterator<Item = Result<T, Refusal>>,
) -> Result<T, Refusal> {
    let mut refusal = None;
    for attempt in attempts {
        match attempt {
            Ok(success) => return Ok(success),
            Err(why) => _ = refusal.get_or_insert(why),
        }
    }
    Err(refusal.unwrap_or(Refusal::NoRewrite))
}
