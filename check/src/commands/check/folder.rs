//! Checks one root module: builds initial states, tries edits on each, and reports what breaks.

use std::collections::BTreeSet;
use std::path::Path;

use tfchurn_explore::{Breadth, Progress, Search, Seeds, Starts, deciding_inputs};
use tfchurn_project::files::Overlay;
use tfchurn_project::{CaseFolder, Project, RootModule, RootOptions};
use tfchurn_sim::config::{Config, Folder};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::NamedSemantics;
use tfchurn_sim::source::Place;
use tfchurn_sim::value::Text;

use super::coverage;
use super::reporter::Reporter;
use crate::commands::ignores::Ignores;
use crate::commands::options::Options;
use crate::commands::units;
use crate::report::Report;
use crate::report::finding::Finding;
use crate::report::omission::{Omission, OmissionReason, OmissionSubject};
use crate::secrets::{Disclosure, Secrets};

/// Checks the root module in the project's folder, or the scenario that a `case.json` there describes.
pub fn check(
    project: &Project,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    progress.phase("load");
    let case = CaseFolder::of(project, Path::new(""))?;
    let (folder, given) = case.root_module(options.given.clone(), project)?;
    load_and_check(project, folder, &given, options, progress)
}

/// Checks the code in `folder`, ignoring any case file there. The folder may be in memory.
pub fn check_folder(
    folder: Folder,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let vfs = folder.vfs().cloned().unwrap_or_else(|| Overlay::memory::<&str, &str>([]));
    load_and_check(
        &Project::new(vfs, folder.root().unwrap_or(Path::new("."))),
        folder,
        &options.given,
        options,
        progress,
    )
}

fn load_and_check(
    project: &Project,
    folder: Folder,
    given: &RootOptions,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let module = RootModule::in_folder(project, folder.clone(), given)?;
    let mut report = check_root(&module, Path::new(""), options, progress)?;
    report.close(&folder, progress);
    Ok(report)
}

/// Searches `module` in each environment that the settings declare, unless the user has chosen its
/// values. `relative_path` is its path relative to the folder that the user named.
pub(crate) fn check_root(
    module: &RootModule,
    relative_path: &Path,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let has_user_values =
        module.given.state.is_some() || (module.has_explicit_value_set && module.unit.is_none());
    let environments = if has_user_values { Vec::new() } else { module.declared_environments()? };
    if environments.is_empty() {
        return check_environment(module, relative_path, options, progress);
    }
    let mut all = Report::default();
    for environment in environments {
        let reloaded =
            module.reload(&module.project, &module.given.in_environment(Some(&environment)));
        match reloaded.and_then(|it| check_environment(&it, relative_path, options, progress)) {
            Ok(mut report) => {
                report
                    .findings
                    .iter_mut()
                    .for_each(|it| _ = it.site.environments.insert(environment.name.clone()));
                all.merge(report);
            }
            Err(failure) => {
                let folder = module.config.folder.home().map(Into::into).unwrap_or_default();
                let subject = OmissionSubject::Environment { folder, name: environment.name };
                all.omissions.push(Omission {
                    subject,
                    reason: OmissionReason::Fails(failure.message),
                    place: failure.place,
                });
            }
        }
    }
    all.findings.sort_by_cached_key(Finding::rank);
    all.merge_repeats();
    Ok(all)
}

/// Searches `module` with the one set of values that it was loaded with.
fn check_environment(
    module: &RootModule,
    relative_path: &Path,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let config = &module.config;
    let named: Vec<&NamedSemantics> =
        module.semantics.iter().chain(&module.older_releases).collect();
    let semantics: Vec<_> = named.iter().map(|it| it.semantics).collect();
    let real_state = module.given.state.as_ref().map(|it| module.import_state(it)).transpose()?;

    progress.phase("starting points");
    // Half of any time limit is kept for the edits.
    let (seeds, half) = (Seeds::of(module, real_state, Breadth::All), progress.share(1, 2));
    let for_starts = half.as_deref().unwrap_or(progress);
    let mut starts = Starts::find(config, semantics[0], seeds, for_starts);
    let are_starts_cut_short = for_starts.should_stop();
    let given = World::new(config).with_inputs(module.inputs.clone());
    let secrets = Secrets::of_starts(&given, &starts, semantics[0]);
    let masked_code = secrets.mask(config);
    let disclosure = Disclosure::of(&given, &secrets);

    if let Some(failure) =
        starts.failure.take_if(|_| starts.all.is_empty() && starts.guessed.is_empty())
    {
        return Err(with_workspace_help(disclosure.failure(&failure, &masked_code), module));
    }

    if let Some(fullest) =
        starts.all.iter().max_by_key(|it| it.deployed.world.state.instances().count())
    {
        progress.world_applied(&fullest.deployed.world, semantics[0]);
    }
    progress.phase("search");
    let mut ignores = Ignores::read(config);
    let append_only = options.append_only.iter().chain(&module.settings.append_only).cloned();
    let append_only: BTreeSet<Text> = append_only.chain(ignores.append_only(config)).collect();
    let search = Search {
        starts: &starts,
        semantics: &semantics,
        checked_semantics_count: module.semantics.len(),
        append_only: &append_only,
        vanishes: options.tries_external_deletes || module.settings.vanish,
        seed: options.seed,
        budget: options.scenarios,
        progress,
    };
    let mut searched = search.run();

    progress.phase("explanation");
    let root = config.folder.home().unwrap_or(Path::new("."));
    let mut report = Report {
        scenarios: searched.scenarios,
        impossible_edits: searched.impossible,
        folders: vec![root.into()],
        ..Report::default()
    };
    report.semantics.extend(module.semantics.iter().map(|it| it.name.clone()));
    report.notices.extend(module.semantics.iter().filter_map(|it| it.notice.clone()));
    report.notices.extend(config.fallback_versions.iter().map(ToString::to_string));
    report.notices.extend(super::slow_plans::notice(config, &module.semantics));
    let reporter = Reporter {
        search: &search,
        named_semantics: &named,
        secrets: &secrets,
        masked_code: &masked_code,
        role: module.role,
        baseline_folder: options.baseline.folder_name(root, relative_path),
        module,
        options,
    };
    reporter.report(config, std::mem::take(&mut searched.hits), &mut ignores, &mut report);
    report.notices.extend(ignores.unused(config));
    report.notices.extend(unknown_append_only(&append_only, config));
    (report.coverage, report.omissions) = coverage::measure(
        &starts,
        &deciding_inputs(&starts.all, semantics[0]),
        &searched.edited,
        config,
        &masked_code,
    );
    units::add_to(&mut report, module);
    hide_values(&mut report.omissions, &disclosure);
    report.omissions.extend(coverage::untried(&searched, &starts, are_starts_cut_short, root));
    Ok(report)
}

/// Hides private values in the report's "Not checked" entries, and drops the entries that are then
/// the same as another.
fn hide_values(omissions: &mut Vec<Omission>, disclosure: &Disclosure) {
    let messages = omissions.iter_mut().filter_map(|it| it.reason.message_mut());
    messages.for_each(|it| disclosure.restrict(it));
    let mut listed = BTreeSet::new();
    omissions.retain(|it| {
        let place = it.place.as_ref().map(Place::identity);
        listed.insert((it.subject.clone(), it.reason.clone(), place))
    });
}

fn with_workspace_help(failure: Diagnostic, module: &RootModule) -> Diagnostic {
    let names_workspace =
        failure.place.as_ref().is_some_and(|it| it.text().contains("terraform.workspace"));
    match names_workspace && module.inputs.workspace.is_none() {
        true => failure.with_help("choose a workspace with `TF_WORKSPACE`"),
        false => failure,
    }
}

/// Returns a notice for each name in `append_only` that is not an input.
fn unknown_append_only(append_only: &BTreeSet<Text>, config: &Config) -> Vec<String> {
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
