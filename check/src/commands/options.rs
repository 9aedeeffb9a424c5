//! The options of `check` and `diff`.

use std::path::Path;
use std::sync::Arc;

use tfchurn_explore::USUAL_SCENARIOS;
use tfchurn_oracles::campaign::Shard;
use tfchurn_project::{Project, RootOptions, Settings};
use tfchurn_sim::address::{MalformedAddress, Pattern};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::provider::Adviser;
use tfchurn_sim::value::Text;

use crate::report::baseline::Baseline;

/// What the user asked of a run.
#[derive(Clone)]
pub struct Options {
    /// The values, state and semantics that the user chose.
    pub given: RootOptions,
    /// What `diff` may destroy without a finding.
    pub accepted: Vec<Acceptance>,
    /// Asks real providers about each instance that `diff` sees change.
    pub adviser: Option<Arc<dyn Adviser>>,
    /// The source addresses, such as `hashicorp/aws`, of providers that may be run even if the base does not use them.
    pub trusted_providers: Vec<Text>,
    /// The lists that are only ever changed at their tail.
    pub append_only: Vec<Text>,
    /// Whether to try deleting objects outside Terraform.
    pub tries_external_deletes: bool,
    pub seed: u64,
    /// How many scenarios a search aims for.
    pub scenarios: usize,
    /// Known findings, which are not reported.
    pub baseline: Baseline,
    /// Whether the report lists the entries of a new baseline.
    pub writes_baseline: bool,
    /// Whether each finding is saved as a case that `replay` can run.
    pub saves_cases: bool,
    /// Whether each finding comes with a picture of its plan.
    pub draws_pictures: bool,
    /// Whether the most severe findings come with a patch, where one exists.
    pub offers_fixes: bool,
    /// Whether `--fix` may change a published module's instance keys, which is a breaking change.
    pub allows_breaking_fixes: bool,
    /// Which share of the roots under a folder this run handles.
    pub shard: Shard,
}

/// Permission to destroy an instance, a resource or a whole module, written `[PLACE:]ADDRESS`.
#[derive(Clone, Debug)]
pub struct Acceptance {
    /// The folder of a root, or the name of an environment. `None` applies everywhere.
    pub(crate) place: Option<String>,
    pub(crate) pattern: Pattern,
}

impl std::str::FromStr for Acceptance {
    type Err = MalformedAddress;

    fn from_str(text: &str) -> Result<Acceptance, MalformedAddress> {
        // A colon inside an instance key does not end a place.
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
            given: RootOptions::default(),
            accepted: Vec::new(),
            adviser: None,
            trusted_providers: Vec::new(),
            append_only: Vec::new(),
            tries_external_deletes: false,
            seed: 0,
            scenarios: USUAL_SCENARIOS,
            baseline: Baseline::default(),
            writes_baseline: false,
            saves_cases: false,
            draws_pictures: false,
            offers_fixes: true,
            allows_breaking_fixes: false,
            shard: Shard::WHOLE,
        }
    }
}

impl Options {
    /// Adds the provider facts from the settings in the project's folder, which apply to every root under it.
    pub(crate) fn with_facts_of(&self, project: &Project) -> Result<Options, Diagnostic> {
        let mut options = self.clone();
        Arc::make_mut(&mut options.given.load.knowledge)
            .add_facts(Settings::read(&project.folder_at(Path::new("")))?.facts);
        Ok(options)
    }
}
