//! What a check is asked to do.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfchurn_explore::USUAL_SCENARIOS;
use tfchurn_oracles::campaign::Shard;
use tfchurn_project::{Given, Project, Settings};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::value::Text;

use crate::report::baseline::Baseline;

#[derive(Clone)]
pub struct Options {
    pub given: Given,
    /// A folder of checkouts, for a case whose code is in another repository.
    pub checkouts: Option<PathBuf>,
    pub append_only: Vec<Text>,
    pub vanishes: bool,
    pub seed: u64,
    pub scenarios: usize,
    /// What is not to be reported.
    pub baseline: Baseline,
    /// Whether the report lists the entries of a new baseline.
    pub writes_baseline: bool,
    /// Whether each finding comes with the files of a case.
    pub saves: bool,
    /// Whether each comes with a picture.
    pub draws: bool,
    /// Whether the gravest come with a patch, where there is one.
    pub offers_fixes: bool,
    /// Which part of the roots under a folder to take.
    pub shard: Shard,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            given: Given::default(),
            checkouts: None,
            append_only: Vec::new(),
            vanishes: false,
            seed: 0,
            scenarios: USUAL_SCENARIOS,
            baseline: Baseline::default(),
            writes_baseline: false,
            saves: false,
            draws: false,
            offers_fixes: true,
            shard: Shard::WHOLE,
        }
    }
}

impl Options {
    /// With the facts in the settings of the project's folder, which hold for all those under it.
    pub(crate) fn with_facts_of(&self, project: &Project) -> Result<Options, Diagnostic> {
        let mut options = self.clone();
        Arc::make_mut(&mut options.given.load.knowledge)
            .add_facts(Settings::read(&project.folder_at(Path::new("")))?.facts);
        Ok(options)
    }
}
