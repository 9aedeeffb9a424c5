//! Rewrites that end a finding and change no instance.
//!
//! A rewrite is right for everyone whom it reaches, or it is refused. Its `moved` blocks are for all
//! the values that the repository gives. A later value may fail the plan, and never destroys.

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

pub(crate) use advice::first_cure;
pub(crate) use batch::Batch;
use code::Code;
pub(crate) use deployments::{Deployment, ways};
use draft::Draft;
use family::{Family, Form};
use keys::{Callers, Keying};
pub(crate) use offers::{Fixer, Wanted};
pub(crate) use patch::patch_of;
pub(crate) use proof::{Claim, admits_moved, check_is_only_root, check_release};
use reach::Root;
use rekey::Pinning;
use tfchurn_project::RootModule;
use tfchurn_project::files::Unsaved;
use tfchurn_sim::config::{Config, ModuleId, NodeId};

use crate::report::refusal::Refusal;

/// Rewrites after which no environment of any root plans a change.
pub(crate) struct Proved {
    pub texts: Unsaved,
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

    /// The real paths of the roots that need `moved` blocks for it. If there are any, the finding's
    /// `own` is among them.
    pub fn roots(&self, own: &RootModule) -> Result<Arc<BTreeSet<PathBuf>>, Refusal> {
        reach::check_files(self.code)?;
        if own.config.folder.root().is_none() {
            return Ok(Arc::default());
        }
        let (project, folder) = (&own.project, reach::folder_of(self.code));
        if project.layout().sharing_files.contains(&folder) {
            return Err(Refusal::LinkedFiles);
        }
        if !self.is_shift {
            return Ok(Arc::default());
        }
        // Any caller's instances need `moved` blocks, and a root that is called would hand them its own.
        let reach = project.layout().reach(&folder, &project.top);
        if !reach.roots.contains(&own.home())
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
        let keying = match Keying::of(&family, roots, Callers::Known) {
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
