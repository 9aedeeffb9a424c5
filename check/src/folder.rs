//! Checks one root module: finds its starts, searches their edits, and reports what they break.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tfchurn_explore::{Breadth, Progress, Search, Starts, drivers};
use tfchurn_project::RootModule;
use tfchurn_project::repository::Repository;
use tfchurn_sim::config::{Config, Folder};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::scenario::{World, import_state};
use tfchurn_sim::semantics::Named;
use tfchurn_sim::value::Text;

use crate::fix::Fixer;
use crate::ignores::Ignores;
use crate::options::Options;
use crate::report::Report;
use crate::reporter::Reporter;
use crate::secrets::{Disclosure, Secrets};
use crate::{coverage, units};

/// Checks the root module in `folder`.
pub fn check(
    folder: Folder,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let repository = Repository::around(&folder);
    progress.phase("load");
    let module = RootModule::load(folder.clone(), &options.given)?;
    let mut report = check_module(&module, Path::new(""), &repository, options, progress)?;
    report.close(&folder, progress);
    Ok(report)
}

/// `module` is at `below` under the folder that the user named.
pub(crate) fn check_module(
    module: &RootModule,
    below: &Path,
    repository: &Repository,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let config = &module.config;
    let named: Vec<&Named> = module.semantics.iter().chain(&module.older).collect();
    let semantics: Vec<_> = named.iter().map(|it| it.semantics).collect();
    let import = |path: &PathBuf| import_state(config, &module.inputs, path);
    let real_state = options.given.state.as_ref().map(import).transpose()?;
    progress.phase("starting points");
    let mut starts = Starts::find(
        config,
        semantics[0],
        (&module.inputs, &module.chosen),
        (real_state, Breadth::All),
        progress,
    );
    let given = World::new(config).with_inputs(module.inputs.clone());
    let secrets = Secrets::of_starts(&given, &starts, semantics[0]);
    let shown = secrets.mask(config);
    let disclosure = Disclosure::of(&given, &secrets);
    starts.failure = starts.failure.take().map(|failure| disclosure.failure(failure, &shown));
    if let Some(failure) =
        starts.failure.take_if(|_| starts.all.is_empty() && starts.guessed.is_empty())
    {
        return Err(with_workspace_help(failure, module));
    }

    if let Some(fullest) =
        starts.all.iter().max_by_key(|it| it.deployed.world.state.instances().count())
    {
        progress.settled(&fullest.deployed.world, semantics[0]);
    }
    progress.phase("search");
    let mut ignores = Ignores::read(config);
    let append_only = options.append_only.iter().chain(&module.settings.append_only).cloned();
    let append_only: BTreeSet<Text> = append_only.chain(ignores.append_only(config)).collect();
    let search = Search {
        starts: &starts,
        semantics: &semantics,
        checked: module.semantics.len(),
        append_only: &append_only,
        vanishes: options.vanishes || module.settings.vanish,
        seed: options.seed,
        budget: options.scenarios,
        progress,
    };
    let mut searched = search.run();

    progress.phase("explanation");
    let root = config.folder.home().unwrap_or(Path::new("."));
    let mut report = Report {
        scenarios: searched.scenarios,
        impossible: searched.impossible,
        folders: vec![root.into()],
        ..Report::default()
    };
    report.semantics.extend(module.semantics.iter().map(|it| it.name.clone()));
    report.notices.extend(module.semantics.iter().filter_map(|it| it.notice.clone()));
    report.notices.extend(config.stand_ins.iter().map(ToString::to_string));
    let mut reporter = Reporter {
        search: &search,
        named: &named,
        secrets: &secrets,
        shown: &shown,
        baseline_folder: options.baseline.folder_name(root, below),
        fixer: Fixer::new(module, options.given.state.as_deref(), repository, &shown),
        options,
    };
    reporter.report(config, std::mem::take(&mut searched.hits), &mut ignores, &mut report);
    report.notices.extend(ignores.unused(config));
    report.notices.extend(misnamed(&append_only, config));
    (report.coverage, report.omissions) = coverage::measure(
        &starts,
        (&drivers(&starts.all, semantics[0]), &searched.edited),
        config,
        &shown,
    );
    units::add_to(&mut report, module);
    report.omissions.iter_mut().for_each(|it| it.reason = disclosure.censor(&it.reason));
    report.omissions.extend(coverage::untried(&searched, &starts, root));
    Ok(report)
}

fn with_workspace_help(failure: Diagnostic, module: &RootModule) -> Diagnostic {
    let names_workspace =
        failure.place.as_ref().is_some_and(|it| it.text().contains("terraform.workspace"));
    match names_workspace && module.inputs.workspace.is_none() {
        true => failure.with_help("choose a workspace with `TF_WORKSPACE`"),
        false => failure,
    }
}

fn misnamed(append_only: &BTreeSet<Text>, config: &Config) -> Vec<String> {
    let is_input = |name: &Text| {
        config.root_variable(name).is_some()
            || config.literal(name).is_some()
            || config.is_data_file(name)
    };
    let unknown = append_only.iter().filter(|name| !is_input(name));
    unknown
        .map(|name| format!("`{name}` is listed as append-only, but there is no such input"))
        .collect()
}
