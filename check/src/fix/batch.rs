//! Collects the rewrites of many findings, so that `--fix` can check them all in one simulation.

use tfchurn_project::RootModule;

use super::draft::Draft;
use super::reach::DeployedRoot;
use super::rekey::Pinning;
use super::{ProvedRewrite, RewriteTarget};
use crate::report::refusal::Refusal;

/// Rewrites that do not conflict, and the roots in which to prove them.
pub(crate) struct RewriteBatch<'a> {
    /// The root with the findings comes first.
    roots: Vec<DeployedRoot<'a>>,
    /// The edits of all the rewrites that have been added.
    combined_draft: Draft,
}

/// One way to fix a finding, which has not yet been proved harmless in simulation.
pub(crate) struct Rewrite(Draft);

impl<'a> RewriteBatch<'a> {
    /// `modules` are the root with the findings, and then the other roots that use the same code.
    pub fn new(modules: &[&'a RootModule]) -> Result<RewriteBatch<'a>, Refusal> {
        let roots = modules.iter().map(|it| DeployedRoot::new(it)).collect::<Result<_, _>>()?;
        Ok(RewriteBatch { roots, combined_draft: Draft::default() })
    }

    /// The candidate rewrites of `target`, simplest first. The result is never empty.
    pub fn rewrites(&self, target: RewriteTarget) -> Vec<Result<Rewrite, Refusal>> {
        let pinnings = [Pinning::None, Pinning::Arithmetic, Pinning::OtherLists];
        let mut drafts = target.drafts(&self.roots, &pinnings).unwrap_or_else(|why| vec![Err(why)]);
        drafts.dedup_by(|a, b| matches!((a, b), (Ok(a), Ok(b)) if a.has_edits_of(b)));
        drafts.extend(drafts.is_empty().then_some(Err(Refusal::NoRewrite)));
        drafts.into_iter().map(|it| it.map(Rewrite)).collect()
    }

    /// Adds a rewrite unless it conflicts with an earlier one, and returns whether it was added.
    pub fn add(&mut self, Rewrite(draft): &Rewrite) -> bool {
        let fits = !self.combined_draft.conflicts_with(draft);
        if fits {
            self.combined_draft.merge(draft);
        }
        fits
    }

    /// What the user needs to know after the rewrite is applied.
    pub fn note(&self, Rewrite(draft): &Rewrite) -> Option<String> {
        let is_unconfirmed =
            !draft.moves.is_empty() && self.roots.iter().any(DeployedRoot::lacks_history);
        let caution = is_unconfirmed.then_some(
            "the keys come from the current files, so check that those have been applied",
        );
        let notes = Vec::from_iter(draft.note.as_deref().into_iter().chain(caution));
        (!notes.is_empty()).then(|| notes.join("; "))
    }

    pub fn prove(&self) -> Result<ProvedRewrite, Refusal> {
        self.roots.iter().try_for_each(|it| it.prove(&self.combined_draft).map(drop))?;
        Ok(ProvedRewrite { texts: self.combined_draft.texts().clone() })
    }
}
