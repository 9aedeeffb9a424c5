//! `tfchurn check`: searches edits of a real folder's inputs, and reports what they break.

mod baseline;
mod coverage;
mod findings;
mod ignores;
mod recursive;
mod reproduction;
mod roots;
mod saved_case;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use baseline::{Baseline, Damage, Entry};
pub(crate) use coverage::unevaluated;
pub use coverage::{Coverage, Omission, OmissionKind};
use rayon::prelude::*;
pub use recursive::check_tree;
pub use saved_case::SavedCase;
pub use settings::{FailOn, SETTINGS_FILE, Settings};
use tfchurn_sim::config::{Config, Folder, LoadOptions, ModuleFile};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::plan::Inputs;
use tfchurn_sim::scenario::{
    VariableSource, World, gather_variables, import_state, read_variables,
};
use tfchurn_sim::semantics::{Named, Product, Quirks, Release, Semantics};
use tfchurn_sim::value::{Text, Value};

use crate::explore::{Search, Searched, Starts};
use crate::finding::Finding;
use crate::repository::Repository;
use crate::secrets::{Disclosure, Secrets, without_literals};
use ignores::Ignores;

/// Enough for every single edit of most modules, and some sequences.
pub const USUAL_SCENARIOS: usize = 600;

/// Hears how far a search has got, and can stop it.
pub trait Progress: Sync {
    /// What follows is spent on `name`, until the next call.
    fn phase(&self, _name: &'static str) {}

    /// A world that is typical of the run has been applied.
    fn settled(&self, _world: &World, _semantics: Semantics) {}

    /// There are `scenarios` more to try.
    fn expect(&self, _scenarios: usize) {}

    /// One is about to be tried, unless this answers false.
    fn advance(&self) -> bool {
        true
    }

    fn is_interrupted(&self) -> bool {
        false
    }
}

impl Progress for () {}

#[derive(Clone)]
pub struct Options {
    /// If empty, the folder's settings or its `required_version` decide.
    pub semantics: Vec<Named>,
    /// A case's own values, which the folder's files give way to and `variables` overrides.
    pub values: BTreeMap<Text, Value>,
    pub variables: Vec<VariableSource>,
    pub workspace: Option<Text>,
    pub load: LoadOptions,
    /// A state to start from, in place of a first apply.
    pub state: Option<PathBuf>,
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
}

impl Default for Options {
    fn default() -> Options {
        Options {
            semantics: Vec::new(),
            values: BTreeMap::new(),
            variables: Vec::new(),
            workspace: None,
            load: LoadOptions::default(),
            state: None,
            append_only: Vec::new(),
            vanishes: false,
            seed: 0,
            scenarios: USUAL_SCENARIOS,
            baseline: Baseline::default(),
            writes_baseline: false,
            saves: false,
            draws: false,
        }
    }
}

#[derive(Default)]
pub struct Report {
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub omissions: Vec<Omission>,
    pub notices: Vec<String>,
    /// The folders that could not be checked at all.
    pub failures: Vec<(PathBuf, Diagnostic)>,
    pub scenarios: usize,
    /// The root modules that were checked.
    pub folders: Vec<PathBuf>,
    pub is_interrupted: bool,
    pub coverage: Coverage,
    /// The names of the semantics that were checked.
    pub semantics: BTreeSet<String>,
    /// Everything that was seen and not ignored, if a baseline is to be written.
    pub seen: BTreeSet<Entry>,
    pub ignored: usize,
    pub baselined: usize,
    pub cases: Vec<SavedCase>,
}

impl Report {
    /// Whether everything that was found to try was tried.
    pub fn is_complete(&self) -> bool {
        self.is_sound() && self.omissions.iter().all(|it| it.kind == OmissionKind::Guess)
    }

    /// Whether the run did its job, though it may have left some things out.
    pub fn is_sound(&self) -> bool {
        !self.is_interrupted
            && self.failures.is_empty()
            && self.coverage.exercised() > 0
            && self.omissions.iter().all(|it| it.kind != OmissionKind::Fault)
    }

    /// Adds what concerns the run as a whole.
    fn close(&mut self, top: &Folder, progress: &dyn Progress) {
        self.is_interrupted = progress.is_interrupted();
        if self.is_interrupted {
            let reason = "it was interrupted, so this is only what was found so far";
            self.omissions.insert(0, Omission::new(OmissionKind::Fault, "the run".into(), reason));
        }
        if self.coverage.declared() == 0
            && self.failures.is_empty()
            && self.omissions.iter().all(|it| it.kind == OmissionKind::Guess)
        {
            let is_code_below = |file: &PathBuf| {
                file.iter().count() > 1
                    && file.extension().is_some_and(|it| it == "tf" || it == "tofu")
            };
            let reason = match self.folders.len() == 1
                && top.files_under(Path::new("")).iter().any(is_code_below)
            {
                true => "it declares no resource; `--recursive` checks the folders under it",
                false => "it declares no resource",
            };
            let subject = format!("the folder {}", top.root().unwrap_or(Path::new(".")).display());
            self.omissions.push(Omission::new(OmissionKind::Fault, subject, reason));
        }
    }
}

/// A folder, loaded with its settings.
pub struct Subject {
    pub config: Config,
    pub settings: Settings,
    pub inputs: Inputs,
    /// The variables that were asked for by name or by file, and not found lying about.
    pub chosen: BTreeSet<Text>,
    /// Those to check.
    pub semantics: Vec<Named>,
    /// Older releases that the configuration admits, to warn of.
    pub older: Vec<Named>,
}

impl Subject {
    pub fn load(folder: Folder, options: &Options) -> Result<Subject, Diagnostic> {
        let settings = Settings::read(&folder)?;
        let mut semantics = options.semantics.clone();
        if let (true, Some(list)) = (semantics.is_empty(), &settings.semantics) {
            semantics = Named::parse_list(list)
                .map_err(|why| Diagnostic::new(format!("in {SETTINGS_FILE}: {why}")))?;
        }
        let names = folder.file_names(Path::new("")).unwrap_or_default();
        let is_tofu = match semantics.first() {
            Some(named) => {
                named.release.is_some_and(|release| release.product == Product::OpenTofu)
            }
            None => {
                names.iter().any(|name| ModuleFile::named(name).is_some_and(|file| file.is_tofu))
            }
        };
        let mut load = LoadOptions { reads_tofu: is_tofu, ..options.load.clone() };
        Arc::make_mut(&mut load.knowledge).add_facts(settings.facts.clone());
        let files =
            settings.var_files.iter().map(|file| VariableSource::File(folder.full_path(file)));
        let sources: Vec<_> = files.chain(options.variables.iter().cloned()).collect();
        let config = Config::load(folder, load).map_err(without_literals)?;
        if let Some(name) = options.values.keys().find(|name| config.root_variable(name).is_none())
        {
            return Err(Diagnostic::new(format!(
                "the case sets `{name}`, but there is no such variable"
            )));
        }
        let mut variables = gather_variables(&config, &sources)?;
        let mut chosen = BTreeSet::new();
        for source in &sources {
            match source {
                VariableSource::Flag { name, .. } => _ = chosen.insert(Text::new(name)),
                VariableSource::File(path) => {
                    chosen.extend(read_variables(&config, path)?.into_keys())
                }
                VariableSource::Environment { .. } => {}
            }
        }
        variables.extend(
            options.values.clone().into_iter().filter(|(name, _)| chosen.insert(name.clone())),
        );
        let workspace = options.workspace.clone().or_else(|| selected_workspace(&config));
        let inputs = Inputs { variables, workspace, ..Inputs::default() };
        let mut older = Vec::new();
        if semantics.is_empty() {
            let newest;
            (newest, older) =
                admitted(&config, if is_tofu { Product::OpenTofu } else { Product::Terraform });
            semantics.push(newest);
        }
        Ok(Subject { config, settings, inputs, chosen, semantics, older })
    }
}

/// The one that `terraform workspace select` chose.
fn selected_workspace(config: &Config) -> Option<Text> {
    let data = config.options.data_folder.as_deref().unwrap_or(Path::new(".terraform"));
    let name = config.folder.read_text(&data.join("environment")).ok()?;
    Some(Text::new(name.trim())).filter(|name| !name.is_empty())
}

/// The newest release that `required_version` admits, and enough of the older 1.x ones to cover
/// their quirks.
fn admitted(config: &Config, product: Product) -> (Named, Vec<Named>) {
    let is_admitted =
        |it: &&Release| it.product == product && it.is_admitted_by(&config.requirement);
    let admitted: Vec<&Release> = Release::all().iter().filter(is_admitted).collect();
    let newest = admitted.last().copied().unwrap_or(Release::newest(product));
    let mut covered: Quirks = newest.semantics().quirks;
    let adds_quirk = |release: &&Release| {
        let before = covered;
        let usable = release
            .semantics()
            .quirks
            .iter()
            .filter(|quirk| quirk.needs().is_none_or(|it| config.features.has(it)));
        covered = covered.iter().chain(usable).collect();
        covered != before
    };
    let older =
        admitted.into_iter().filter(|it| it.is_stable() && it.features.covers(config.features));
    (Named::of(newest), older.filter(adds_quirk).map(Named::of).collect())
}

/// Checks the root module in `folder`.
pub fn check(
    folder: Folder,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let repository = Repository::around(&folder);
    let mut report = check_root(folder.clone(), Path::new(""), &repository, options, progress)?;
    report.close(&folder, progress);
    Ok(report)
}

/// `folder` is at `below` under the one that the user named.
fn check_root(
    folder: Folder,
    below: &Path,
    repository: &Repository,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    progress.phase("load");
    let subject = Subject::load(folder, options)?;
    let config = &subject.config;
    let named: Vec<&Named> = subject.semantics.iter().chain(&subject.older).collect();
    let semantics: Vec<_> = named.iter().map(|it| it.semantics).collect();
    let import = |path: &PathBuf| import_state(config, &subject.inputs, path);
    let deployed = options.state.as_ref().map(import).transpose()?;
    progress.phase("starting points");
    let mut starts = Starts::find(config, semantics[0], &subject.inputs, &subject.chosen, deployed);
    let given = World::new(config).with_inputs(subject.inputs.clone());
    let secrets = secrets_of(&given, &starts, semantics[0]);
    let shown = secrets.mask(config);
    let disclosure = Disclosure::of(&given, &secrets);
    starts.failure = starts.failure.take().map(|failure| disclosure.failure(failure, &shown));
    if let Some(failure) =
        starts.failure.take_if(|_| starts.all.is_empty() && starts.guessed.is_empty())
    {
        let names_workspace =
            failure.place.as_ref().is_some_and(|it| it.text().contains("terraform.workspace"));
        return Err(match names_workspace && subject.inputs.workspace.is_none() {
            true => failure.with_help("choose a workspace with `TF_WORKSPACE`"),
            false => failure,
        });
    }

    if let Some(fullest) =
        starts.all.iter().max_by_key(|it| it.standing.world.state.instances().count())
    {
        progress.settled(&fullest.standing.world, semantics[0]);
    }
    progress.phase("search");
    let mut ignores = Ignores::read(config);
    let append_only = options.append_only.iter().chain(&subject.settings.append_only).cloned();
    let append_only: BTreeSet<Text> = append_only.chain(ignores.append_only(config)).collect();
    let search = Search {
        starts: &starts.all,
        semantics: &semantics,
        checked: subject.semantics.len(),
        append_only: &append_only,
        vanishes: options.vanishes || subject.settings.vanish,
        seed: options.seed,
        budget: options.scenarios,
        progress,
    };
    let Searched { scenarios, untried, hits } = search.run();

    progress.phase("explanation");
    let root = config.folder.root().unwrap_or(Path::new("."));
    let mut report = Report { scenarios, folders: vec![root.into()], ..Report::default() };
    report.semantics.extend(subject.semantics.iter().map(|it| it.name.clone()));
    report.notices.extend(subject.semantics.iter().filter_map(|it| it.notice.clone()));
    let reporter = findings::Reporter {
        search: &search,
        starts: &starts,
        named: &named,
        secrets: &secrets,
        shown: &shown,
        baseline_folder: options.baseline.folder_name(root, below),
        repository,
        options,
    };
    reporter.report(hits, &mut ignores, &mut report);
    report.notices.extend(ignores.unused(config));
    report.notices.extend(misnamed(&append_only, config));
    (report.coverage, report.omissions) = coverage::measure(&starts, config, &shown);
    report.omissions.iter_mut().for_each(|it| it.reason = disclosure.censor(&it.reason));
    report.omissions.extend(coverage::untried(untried, starts.untried, root));
    Ok(report)
}

fn secrets_of(given: &World, starts: &Starts, semantics: Semantics) -> Secrets {
    let mut secrets = Secrets::in_code(given.config());
    secrets.add(given, None);
    let traces: Vec<_> = starts.all.par_iter().map(|it| it.standing.at_rest(semantics)).collect();
    starts
        .all
        .iter()
        .zip(traces)
        .for_each(|(start, trace)| secrets.add(&start.standing.world, trace));
    secrets
}

fn misnamed(append_only: &BTreeSet<Text>, config: &Config) -> Vec<String> {
    let is_input = |name: &Text| {
        config.root_variable(name).is_some() || config.literals.iter().any(|it| it.name == *name)
    };
    let unknown = append_only.iter().filter(|name| !is_input(name));
    unknown
        .map(|name| format!("`{name}` is listed as append-only, but there is no such input"))
        .collect()
}
