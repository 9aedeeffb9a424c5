//! What `--fix` did, and what it left.

use tfchurn_check::finding::{Finding, Severity};
use tfchurn_check::{Mended, Mending};
use tfchurn_oracles::wording::counted;

fn named(finding: &Finding) -> String {
    format!(
        "`{}` on `{}` in `{}`",
        finding.oracle,
        finding.site.resource,
        finding.site.declaration.file.path.display()
    )
}

/// `verb` is `fixed` or `would fix`.
pub fn lines<'a>(mending: &'a Mending, verb: &'a str) -> impl Iterator<Item = String> {
    let line = move |Mended { finding, note }: &Mended| {
        format!(
            "{verb} {}{}",
            named(finding),
            note.iter().map(|it| format!("; {it}")).collect::<String>()
        )
    };
    let files: Vec<&str> = mending.file_names().collect();
    let summary = match files.is_empty() {
        true => "no file needs a change that is safe to make".into(),
        false if mending.is_breaking => {
            format!(
                "the changes are to {}; each caller needs `moved` blocks before its next plan",
                files.join(", ")
            )
        }
        // A change may destroy more than what it forgot to move.
        false if mending.report.destroyed.is_some() => {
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
    mending.mended.iter().map(line).chain([summary])
}

/// Why each error is left. Warnings are only counted.
pub fn left(mending: &Mending) -> impl Iterator<Item = String> {
    let (errors, warnings): (Vec<_>, Vec<_>) = mending
        .report
        .findings
        .iter()
        .filter(|it| it.severity > Severity::Note)
        .partition(|it| it.severity == Severity::Error);
    let errors = errors
        .into_iter()
        .filter_map(|it| Some(format!("{} is {}", named(it), it.account.caveats.last()?)));
    errors.chain(
        (!warnings.is_empty()).then(|| format!("it leaves {}", counted(warnings.len(), "warning"))),
    )
}
