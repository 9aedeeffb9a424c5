//! `tfchurn learn`: asks provider binaries which changes force replacement, and saves the answers.
use std::collections::BTreeMap;

use tfchurn_oracles::wording::counted;
use tfchurn_project::{Project, RootOptions, learned, literals::without_literals};
use tfchurn_providers::client::{self, Installed, Timeouts};
use tfchurn_providers::learn::{LearnedFacts, ProviderToLearn};
use tfchurn_sim::config::{Config, LoadOptions, tidy};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::provider::ProviderDependency;

use super::remote::Opener;
use super::{CommandResult, asking, data_folder, process_variables, status};
use crate::args::LearnArgs;
use crate::output::Output;
use crate::progress::{self, Meter};
use crate::render::{self, Page, Tone, snippet};

const MOST_CRASHED_TYPES_LISTED: usize = 5;
const REASON_CHARS: usize = 160;

pub fn run(args: &LearnArgs) -> CommandResult {
    // The providers run without a network, so all downloads happen first.
    let given = RootOptions {
        process_environment: process_variables().collect::<BTreeMap<_, _>>().into(),
        ..RootOptions::default()
    };
    let opener = Opener::new(&args.dir, args.network.fetch && !args.isolated, None, &given)?;
    let mut providers_to_learn = providers_to_learn(args, &opener, &opener.open_root(&given))?;
    // Report a failed download before this command restarts itself in a network namespace. The
    // restarted process downloads nothing, so it could not say why a provider is missing.
    if args.network.fetch && !args.isolated {
        providers_to_learn =
            providers_to_learn.into_iter().map(|it| it.map(Ok)).collect::<Result<_, _>>()?;
    }
    if args.isolated {
        client::raise_loopback().map_err(|why| {
            Diagnostic::new(format!("cannot set up the network namespace: {why}"))
        })?;
    } else {
        let mut arguments: Vec<_> = std::env::args_os().skip(1).collect();
        arguments.insert(
            arguments.iter().position(|it| it == "--").unwrap_or(arguments.len()),
            "--isolated".into(),
        );
        client::enter_namespace(arguments.into_iter());
        render::notice(
            "cannot create a network namespace on this system, so only the providers' settings keep them offline",
        );
    }
    let timeouts = Timeouts { timeout: args.timeout, stop: progress::interruption() };
    let (mut page, mut has_failed) = (Page::default(), false);
    if providers_to_learn.is_empty() {
        render::notice("the code uses no provider, so there is nothing to learn");
    }
    for subject in providers_to_learn.into_iter().take_while(|_| !progress::is_interrupted()) {
        let outcome = subject.and_then(|subject| {
            let name = format!("{} {}", subject.provider.source, subject.provider.version);
            let meter = Meter::new(
                &format!("types of {}", subject.provider.name().replace(['{', '}'], "")),
                false,
            );
            let learned_facts =
                subject.learn(timeouts, &|done, total| meter.show(done as u64, total as u64));
            meter.finish();
            let learned_facts = learned_facts
                .map_err(|why| Diagnostic::new(format!("cannot learn from {name}: {why}")))?;
            let (path, (answered, all)) =
                (learned::write(&args.dir, &learned_facts.facts)?, learned_facts.answer_counts());
            let types = counted(learned_facts.facts.resources.len(), "resource type");
            page.line(
                Tone::Plain,
                format!(
                    "{name}: {types}, {answered} of {all} arguments answered, in `{}`.",
                    path.display()
                ),
            );
            remarks(&learned_facts).for_each(|it| page.line(Tone::Plain, it));
            Ok(())
        });
        if let Err(failure) = outcome {
            render::write_stderr(&snippet::failure(&failure));
            has_failed = true;
        }
    }
    Ok(Output { text: page.finish(), status: status(false, has_failed) })
}

/// The providers to learn from. An inner error means that one provider's binary was not found.
fn providers_to_learn(
    args: &LearnArgs,
    opener: &Opener,
    project: &Project,
) -> Result<Vec<Result<ProviderToLearn, Diagnostic>>, Diagnostic> {
    let options =
        LoadOptions { reads_tofu: true, tf_data_dir: data_folder(), ..LoadOptions::default() };
    let (code, options) = project.code(options)?;
    let data =
        code.full_path(&options.installed_in.join(data_folder().unwrap_or(".terraform".into())));
    let folder = tidy(&args.plugin_dir.clone().unwrap_or(data.join("providers")));
    let help = "give `--fetch`, or run `terraform init -backend=false`, which needs no credentials";
    let installed = Installed::under(&folder);
    let none = || {
        Diagnostic::new(format!("there is no provider in `{}`", folder.display())).with_help(help)
    };
    if args.all && !installed.is_empty() {
        return Ok(installed
            .into_iter()
            .map(|provider| Ok(ProviderToLearn { provider, types: None }))
            .collect());
    }
    let config = Config::load(code, options).map_err(without_literals)?;
    let sources = asking::sources(None, opener.downloader.clone(), &opener.variables);
    let find = |provider: &ProviderDependency| {
        let source = &provider.source;
        if let Some(local) = installed
            .iter()
            .rfind(|it| it.source == *source && provider.versions.admits(it.version))
        {
            return Ok(local.clone());
        }
        let fetched = sources.fetched(provider, opener.variables.cache_folder());
        fetched
            .map_err(|why| Diagnostic::new(format!("cannot learn from {source}: {why}")))?
            .ok_or_else(|| match installed.is_empty() {
                true => none(),
                false => Diagnostic::new(format!(
                    "no version of {source} that meets the code's constraints is in `{}`",
                    folder.display()
                ))
                .with_help(help),
            })
    };
    let mut providers_to_learn = ProviderToLearn::used_by(&config, find);
    providers_to_learn.iter_mut().flatten().filter(|_| args.all).for_each(|it| it.types = None);
    match installed.is_empty()
        && !args.network.fetch
        && providers_to_learn.iter().all(Result::is_err)
    {
        true => Err(none()),
        false => Ok(providers_to_learn),
    }
}

/// Lines that tell the user what went wrong while the provider was asked.
fn remarks(learned_facts: &LearnedFacts) -> impl Iterator<Item = String> {
    let refusal = learned_facts.configure_error.iter().map(|why| {
        let why: String =
            why.lines().next().unwrap_or_default().chars().take(REASON_CHARS).collect();
        format!(
            "  It rejected placeholder settings, so it was asked without being configured ({}).",
            why.trim_end_matches([' ', ':'])
        )
    });
    let crash_remark = (!learned_facts.crashed_types.is_empty()).then(|| {
        let (named, more) = (
            learned_facts
                .crashed_types
                .iter()
                .take(MOST_CRASHED_TYPES_LISTED)
                .map(|it| it.as_str()),
            learned_facts.crashed_types.len().saturating_sub(MOST_CRASHED_TYPES_LISTED),
        );
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        format!(
            "  It crashed or hung on {}{more}. The missing answers are recorded as unknown.",
            Vec::from_iter(named).join(", ")
        )
    });
    refusal.chain(crash_remark)
}
