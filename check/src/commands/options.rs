//! What a check is asked to do.

use std::path::Path;
use std::sync::Arc;

use tfchurn_explore::USUAL_SCENARIOS;
use tfchurn_oracles::campaign::Shard;
use tfchurn_project::{Given, Project, Settings};
use tfchurn_sim::address::{MalformedAddress, Pattern};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::provider::Adviser;
use tfchurn_sim::value::Text;

use crate::report::baseline::Baseline;

#[derive(Clone)]
pub struct Options {
    pub given: Given,
    /// What `diff` may destroy without a finding.
    pub accepted: Vec<Acceptance>,
    /// Who `diff` asks about each changed instance.
    pub adviser: Option<Arc<dyn Adviser>>,
    /// The providers that may be asked though the base does not use them, by source.
    pub trusted_providers: Vec<Text>,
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
    /// Whether `--fix` may give a published module new keys.
    pub may_break: bool,
    /// Which part of the roots under a folder to take.
    pub shard: Shard,
}

/// An agreement to destroy an instance, a resource or all in a module, written `[PLACE:]ADDRESS`.
#[derive(Clone, Debug)]
pub struct Acceptance {
    /// The folder of a root, or the name of an environment. With none, it holds everywhere.
    pub(crate) place: Option<String>,
    pub(crate) pattern: Pattern,
}

impl std::str::FromStr for Acceptance {
    type Err = MalformedAddress;

    fn from_str(text: &str) -> Result<Acceptance, MalformedAddress> {
        // A key may hold a colon too.
        let placed = text.split_once(':').filter(|it| !it.0.contains('['));
        let pattern = placed.map_or(text, |it| it.1).trim().parse()?;
        Ok(Acceptance { place: placed.map(|it| it.0.trim().into()), pattern })
    }
}

impl std::fmt::Display for Acceptance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.place.iter().try_for_each(|it| write!(f, "{it}:"))?;
        self.pattern.fmt(f)
    }
}

impl Default for Options {
    fn default() -> Options {
        Options {
            given: Given::default(),
            accepted: Vec::new(),
            adviser: None,
            trusted_providers: Vec::new(),
            append_only: Vec::new(),
            vanishes: false,
            seed: 0,
            scenarios: USUAL_SCENARIOS,
            baseline: Baseline::default(),
            writes_baseline: false,
            saves: false,
            draws: false,
            offers_fixes: true,
            may_break: false,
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
