//! Describes what `--fix` fixed, and what it left unfixed.

use tfchurn_check::finding::{Finding, Severity};
use tfchurn_check::{FixOutcome, FixedFinding};
use tfchurn_oracles::wording::counted;

fn named(finding: &Finding) -> String {
    format!(
        "`{}` on `{}` in `{}`",
        finding.oracle,
        finding.site.resource,
        finding.site.declaration.file.path.display()
    )
}

/// A line for each fixed finding, and a summary. `verb` is `fixed` or `would fix`.
pub fn lines<'a>(fixes: &'a FixOutcome, verb: &'a str) -> impl Iterator<Item = String> {
    let line = move |FixedFinding { finding, note }: &FixedFinding| {
        format!(
            "{verb} {}{}",
            named(finding),
            note.iter().map(|it| format!("; {it}")).collect::<String>()
        )
    };
    let files: Vec<&str> = fixes.file_names().collect();
    let summary = match files.is_empty() {
        true => "there is nothing that can be fixed safely".into(),
        false if fixes.is_breaking => {
            format!(
                "the changes are to {}; each caller needs `moved` blocks before its next plan",
                files.join(", ")
            )
        }
        // For `diff --fix`, the change may still destroy other instances, so the message promises
        // nothing about those.
        false if fixes.report.destroyed.is_some() => {
            format!(
                "the changes are to {}; the next plan should move these instances, and not destroy them",
                files.join(", ")
            )
        }
        false => format!(
            "the changes are to {}; the next plan should change no instance",
            files.join(", ")
        ),
    };
    fixes.fixed.iter().map(line).chain([summary])
}

/// Says why each remaining error is not fixed, which `--fix` has added as the error's last caveat.
/// Remaining warnings are only counted.
pub fn unfixed(fixes: &FixOutcome) -> impl Iterator<Item = String> {
    let (errors, warnings): (Vec<_>, Vec<_>) = fixes
        .report
        .findings
        .iter()
        .filter(|it| it.severity > Severity::Note)
        .partition(|it| it.severity == Severity::Error);
    let errors = errors
        .into_iter()
        .filter_map(|it| Some(format!("{} is {}", named(it), it.text.caveats.last()?)));
    errors.chain(
        (!warnings.is_empty())
            .then(|| format!("{} would remain", counted(warnings.len(), "warning"))),
    )
}
