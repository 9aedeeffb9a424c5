use std::collections::BTreeSet;
use std::path::Path;

use tfchurn_check::{Baseline, Options, Report, check, check_tree};
use tfchurn_oracles::wording::counted;
use tfchurn_project::CaseFolder;
use tfchurn_project::files::write_folder;
use tfchurn_project::{FailOn, Given, SETTINGS_FILE, Settings};
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::Diagnostic;

use super::{Outcome, status};
use crate::args::{Check, CheckFormat, Threshold};
use crate::output::Output;
use crate::progress::{self, Meter};
use crate::render::{self, github, html, json, junit, markdown, report, sarif, snippet};

pub fn run(args: &Check, given: Given) -> Outcome {
    let folder = Folder::on_disk(&args.dir);
    let settings = Settings::read(&folder)?;
    let baseline_path =
        args.baseline.clone().or(settings.baseline.map(|path| folder.full_path(&path)));
    let baseline = match (&baseline_path, args.write_baseline) {
        (Some(path), false) => Baseline::read(path)?,
        (Some(path), true) => Baseline::empty_at(path),
        (None, true) => {
            return Err(Diagnostic::new(format!(
                "`--write-baseline` needs `--baseline FILE`, or `baseline` in {SETTINGS_FILE}"
            )));
        }
        _ => Baseline::default(),
    };
    let replaced = baseline_path.filter(|_| args.write_baseline);
    let replaced =
        replaced.map(|path| Baseline::to_replace(&path).map(|old| (path, old))).transpose()?;
    let options = Options {
        given: Given {
            semantics: args.releases.list(),
            state: args.variables.state.clone(),
            ..given
        },
        append_only: args.append_only.iter().map(Into::into).collect(),
        vanishes: args.vanish,
        seed: args.seed,
        scenarios: args.scenarios,
        writes_baseline: args.write_baseline,
        saves: args.save.is_some(),
        draws: args.format == CheckFormat::Html,
        baseline,
    };
    progress::interruption();
    let mut meter = Meter::new("scenarios", args.variables.profile);
    meter.time = args.time;
    let report = search(args, options, &meter);
    meter.finish();
    let report = report?;
    report.failures.iter().for_each(|(_, failure)| render::tell(&snippet::failure(failure)));
    if args.format != CheckFormat::Text {
        report.notices.iter().for_each(|notice| render::notice(notice));
    }
    if let Some(into) = &args.save {
        save(&report, into)?;
    }
    let fail_on = match args.fail_on {
        Some(Threshold::Error) => FailOn::Error,
        Some(Threshold::Warning) => FailOn::Warning,
        Some(Threshold::Never) => FailOn::Never,
        None => settings.fail_on.unwrap_or_default(),
    };
    let has_findings = report.findings.iter().any(|it| it.severity.fails(fail_on));
    let status = status(has_findings && replaced.is_none(), !report.is_sound());
    if let Some((path, old)) = replaced {
        if report.is_interrupted || report.is_cut_short() || report.coverage.exercised() == 0 {
            render::notice("the baseline is left as it was");
        } else {
            old.write(&path, &report.folders, &report.seen)?;
            let findings = counted(report.findings.len(), "finding");
            render::notice(&format!("wrote {findings} to `{}`", path.display()));
        }
    }
    report::faults(&report)
        .iter()
        .for_each(|it| render::tell(&snippet::failure(&Diagnostic::new(it))));
    let text = match args.format {
        CheckFormat::Text => report::text(&report, args.verbose),
        CheckFormat::Json => json::check(&report, &args.dir),
        CheckFormat::Sarif => sarif::check(&report, &args.dir),
        CheckFormat::Junit => junit::check(&report, fail_on),
        CheckFormat::Github => github::check(&report),
        CheckFormat::Markdown => markdown::check(&report),
        CheckFormat::Html => html::check(&report, &args.dir),
    };
    Ok(Output { text, status })
}

fn search(args: &Check, options: Options, meter: &Meter) -> Result<Report, Diagnostic> {
    if args.recursive {
        return check_tree(&args.dir, &options, meter);
    }
    let checkouts = args.loading.checkouts.as_deref();
    let (code, given) = CaseFolder::on_disk(&args.dir)?.root_module(options.given, checkouts)?;
    check(code, &Options { given, ..options }, meter)
}

fn save(report: &Report, into: &Path) -> Result<(), Diagnostic> {
    let mut taken = BTreeSet::new();
    for case in &report.cases {
        let mut names = std::iter::once(case.name.clone())
            .chain((2..).map(|number| format!("{}-{number}", case.name)));
        let name = names.find(|name| taken.insert(name.clone())).unwrap_or_default();
        write_folder(
            &into.join(name),
            case.files(render::edits::sentence(&case.edit, &case.effect)),
        )?;
    }
    render::notice(&format!("saved {} in `{}`", counted(taken.len(), "case"), into.display()));
    Ok(())
}
