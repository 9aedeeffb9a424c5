use std::collections::BTreeMap;

use tfchurn_oracles::wording::counted;
use tfchurn_project::{Given, Project, learned, literals::without_literals};
use tfchurn_providers::learn::{self, Installed, Lesson, Patience, Subject};
use tfchurn_sim::config::{Config, LoadOptions, tidy};
use tfchurn_sim::diagnostic::Diagnostic;

use super::remote::Opener;
use super::{Outcome, data_folder, process_variables, status};
use crate::args::Learn;
use crate::output::Output;
use crate::progress::{self, Meter};
use crate::render::{self, Page, Tone, snippet};

const MOST_NAMED: usize = 5;
const REASON_CHARS: usize = 160;

pub fn run(args: &Learn) -> Outcome {
    // The providers run with no network, so whatever is fetched is fetched first.
    let given = Given {
        process: process_variables().collect::<BTreeMap<_, _>>().into(),
        ..Given::default()
    };
    let project = Opener::new(&args.dir, args.network.fetch && !args.isolated, None, &given)?
        .open_root(&given);
    if args.isolated {
        learn::raise_loopback().map_err(|why| {
            Diagnostic::new(format!("cannot set up the network namespace: {why}"))
        })?;
    } else {
        let mut arguments: Vec<_> = std::env::args_os().skip(1).collect();
        arguments.insert(
            arguments.iter().position(|it| it == "--").unwrap_or(arguments.len()),
            "--isolated".into(),
        );
        learn::enter_namespace(arguments.into_iter());
        render::notice(
            "this system allows no network namespace, so only their settings keep the providers from the network",
        );
    }
    let patience = Patience { timeout: args.timeout, stop: progress::interruption() };
    let (mut page, mut has_failed) = (Page::default(), false);
    for subject in subjects(args, &project)?.into_iter().take_while(|_| !progress::is_interrupted())
    {
        let outcome = subject.and_then(|subject| {
            let name = format!("{} {}", subject.provider.source, subject.provider.version);
            let meter = Meter::new(
                &format!("types of {}", subject.provider.name().replace(['{', '}'], "")),
                false,
            );
            let lesson =
                subject.learn(patience, &|done, total| meter.show(done as u64, total as u64));
            meter.finish();
            let lesson = lesson
                .map_err(|why| Diagnostic::new(format!("cannot learn from {name}: {why}")))?;
            let (path, (answered, all)) =
                (learned::write(&args.dir, &lesson.facts)?, lesson.answered());
            let types = counted(lesson.facts.resources.len(), "resource type");
            page.line(
                Tone::Plain,
                format!(
                    "{name}: {types}, {answered} of {all} arguments answered, in `{}`.",
                    path.display()
                ),
            );
            remarks(&lesson).for_each(|it| page.line(Tone::Plain, it));
            Ok(())
        });
        if let Err(failure) = outcome {
            render::tell(&snippet::failure(&failure));
            has_failed = true;
        }
    }
    Ok(Output { text: page.finish(), status: status(false, has_failed) })
}

fn subjects(
    args: &Learn,
    project: &Project,
) -> Result<Vec<Result<Subject, Diagnostic>>, Diagnostic> {
    let options =
        LoadOptions { reads_tofu: true, data_folder: data_folder(), ..LoadOptions::default() };
    let (code, options) = project.code(options)?;
    let data =
        code.full_path(&options.installed_in.join(data_folder().unwrap_or(".terraform".into())));
    let folder = tidy(&args.plugin_dir.clone().unwrap_or(data.join("providers")));
    let help = "run `terraform init -backend=false`, which needs no credentials";
    let installed = Installed::under(&folder);
    if installed.is_empty() {
        return Err(Diagnostic::new(format!("there is no provider in `{}`", folder.display()))
            .with_help(help));
    }
    if args.all {
        return Ok(installed
            .into_iter()
            .map(|provider| Ok(Subject { provider, types: None }))
            .collect());
    }
    let config = Config::load(code, options).map_err(without_literals)?;
    let missing = |source| {
        Diagnostic::new(format!(
            "no version of {source} that the code admits is in `{}`",
            folder.display()
        ))
        .with_help(help)
    };
    let subjects: Vec<_> =
        Subject::used_by(&config, &installed).into_iter().map(|it| it.map_err(missing)).collect();
    if subjects.is_empty() {
        render::notice("the code uses no provider, so there is nothing to learn");
    }
    Ok(subjects)
}

fn remarks(lesson: &Lesson) -> impl Iterator<Item = String> {
    let refusal = lesson.refusal.iter().map(|why| {
        let why: String =
            why.lines().next().unwrap_or_default().chars().take(REASON_CHARS).collect();
        format!(
            "  It took no dummy settings, and was asked without any ({}).",
            why.trim_end_matches([' ', ':'])
        )
    });
    let troubled = (!lesson.troubled.is_empty()).then(|| {
        let (named, more) = (
            lesson.troubled.iter().take(MOST_NAMED).map(|it| it.as_str()),
            lesson.troubled.len().saturating_sub(MOST_NAMED),
        );
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        format!(
            "  It crashed or hung on {}{more}. What that left open is recorded as unknown.",
            Vec::from_iter(named).join(", ")
        )
    });
    refusal.chain(troubled)
}
