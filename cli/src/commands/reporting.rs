//! What `check` and `diff` share: settings, the baseline, the status and the format.

use std::path::Path;

use tfchurn_check::{Baseline, FixOutcome, Options, Report};
use tfchurn_oracles::campaign::Shard;
use tfchurn_oracles::wording::counted;
use tfchurn_project::paths::joined;
use tfchurn_project::writing::write_atomically;
use tfchurn_project::{FailOn, RootOptions, SETTINGS_FILE, Settings};
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::Diagnostic;

use super::remote::Opener;
use super::{CommandResult, status};
use crate::args::{CheckFormat, ReportArgs, Threshold};
use crate::output::Output;
use crate::progress::{self, Meter, Timed};
use crate::render::{self, github, gitlab, html, json, junit, markdown, report, sarif, snippet};

/// Runs `check` or `diff`. `find` produces the report, and with `--fix` the rewrites.
///
/// `is_incomplete` decides whether a report with no failing finding gives exit status 1.
pub fn run(
    args: &ReportArgs,
    given: RootOptions,
    is_incomplete: impl Fn(&Report) -> bool,
    find: impl FnOnce(&Opener, Options, &Timed) -> Result<FixOutcome, Diagnostic>,
) -> CommandResult {
    let opener =
        Opener::new(&args.dir, args.network.fetch, args.loading.checkouts.as_ref(), &given)?;
    let folder = Folder::on_disk(joined(&args.dir, "".as_ref()));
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
    let baseline_to_overwrite = baseline_path.filter(|_| args.write_baseline);
    let baseline_to_overwrite = baseline_to_overwrite
        .map(|path| Baseline::to_replace(&path).map(|old| (path, old)))
        .transpose()?;
    let options = Options {
        given: RootOptions {
            semantics: args.releases.list(),
            state: args.variables.state.clone(),
            ..given
        },
        writes_baseline: args.write_baseline,
        draws_pictures: args.format == CheckFormat::Html,
        shard: args.shard.unwrap_or(Shard::WHOLE),
        baseline,
        ..Options::default()
    };
    progress::interruption();
    let meter = Meter::new("scenarios", args.variables.profile);
    let report = find(&opener, options, &Timed { meter: &meter, limit: Some(args.time) });
    meter.finish();
    let fixes = report?;
    let fail_on = args.fail_on.map(FailOn::from).or(settings.fail_on).unwrap_or_default();
    if args.dry_run {
        return preview(&fixes, fail_on, is_incomplete(&fixes.report));
    }
    if args.fix {
        fixes.write(&progress::is_interrupted)?;
        render::fixes::lines(&fixes, "fixed").for_each(|it| render::notice(&it));
    }
    let mut report = fixes.report;
    report.notices.extend(opener.notices());
    if let Some(file) = &args.write_json {
        write_atomically(file, json::check(&report, &args.dir).as_bytes())?;
    }
    report
        .failures
        .iter()
        .for_each(|(_, failure)| render::write_stderr(&snippet::failure(failure)));
    if args.format != CheckFormat::Text {
        report.notices.iter().for_each(|notice| render::notice(notice));
    }
    let has_findings = report.findings.iter().any(|it| it.severity.fails(fail_on));
    let status = match baseline_to_overwrite {
        Some(_) => status(false, !report.ran_without_errors()),
        None => status(has_findings, is_incomplete(&report)),
    };
    if let Some((path, old)) = baseline_to_overwrite {
        write_baseline(old, &path, &report)?;
    }
    report::reasons_to_distrust(&report)
        .iter()
        .for_each(|it| render::write_stderr(&snippet::failure(&Diagnostic::new(it))));
    if !args.verbose && args.format != CheckFormat::Json {
        report.hide_notes();
    }
    Ok(Output { text: rendered(&report, args, fail_on), status })
}

/// Replaces the entries of `old` that `report` covers, unless the run did not finish.
fn write_baseline(old: Baseline, path: &Path, report: &Report) -> Result<(), Diagnostic> {
    if report.is_interrupted || report.is_cut_short() || !report.has_checked() {
        render::notice("the baseline is left as it was");
        return Ok(());
    }
    old.write(path, &report.folders, &report.baseline_entries, report.destroyed.is_some())?;
    let findings = counted(report.findings.len(), "finding");
    render::notice(&format!("wrote {findings} to `{}`", path.display()));
    Ok(())
}

fn rendered(report: &Report, args: &ReportArgs, fail_on: FailOn) -> String {
    match args.format {
        CheckFormat::Text => report::text(report, args.verbose),
        CheckFormat::Json => json::check(report, &args.dir),
        CheckFormat::Sarif => sarif::check(report, &args.dir),
        CheckFormat::Junit => junit::check(report, fail_on),
        CheckFormat::Github => github::check(report),
        CheckFormat::Gitlab => gitlab::check(report, &args.dir),
        CheckFormat::Markdown if report.destroyed.is_some() => {
            markdown::comment::of(report, file_url_prefix().as_deref())
        }
        CheckFormat::Markdown => markdown::check(report),
        CheckFormat::Html => html::check(report, &args.dir),
    }
}

/// The URL prefix for links to this repository's files, when running in GitHub or GitLab CI.
fn file_url_prefix() -> Option<String> {
    let variable = |name| std::env::var(name).ok().filter(|it| !it.is_empty());
    let on_github = variable("GITHUB_SERVER_URL").zip(variable("GITHUB_REPOSITORY"));
    let on_gitlab = || variable("CI_PROJECT_URL").map(|it| it + "/-/blob");
    on_github.map(|(server, repository)| format!("{server}/{repository}/blob")).or_else(on_gitlab)
}

impl From<Threshold> for FailOn {
    fn from(threshold: Threshold) -> FailOn {
        match threshold {
            Threshold::Error => FailOn::Error,
            Threshold::Warning => FailOn::Warning,
            Threshold::Never => FailOn::Never,
        }
    }
}

/// `--fix --dry-run`. Only the patch goes to standard output, so that `git apply` can read it.
fn preview(fixes: &FixOutcome, fail_on: FailOn, is_incomplete: bool) -> CommandResult {
    let text = fixes.patch()?;
    fixes
        .report
        .failures
        .iter()
        .for_each(|(_, failure)| render::write_stderr(&snippet::failure(failure)));
    render::fixes::lines(fixes, "would fix")
        .chain(render::fixes::unfixed(fixes))
        .for_each(|it| render::notice(&it));
    let has_findings = !fixes.fixed.is_empty()
        || fixes.report.findings.iter().any(|it| it.severity.fails(fail_on));
    Ok(Output { text, status: status(has_findings, is_incomplete) })
}
