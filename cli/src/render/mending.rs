//! What `--fix` did, and what it left.

use tfchurn_check::finding::Finding;
use tfchurn_check::{Mended, Mending};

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
        false => format!(
            "the changes are to {}; the next plan should change no instance",
            files.join(", ")
        ),
    };
    mending.mended.iter().map(line).chain([summary])
}

pub fn left(mending: &Mending) -> impl Iterator<Item = String> {
    mending
        .report
        .findings
        .iter()
        .filter_map(|it| Some(format!("{} is {}", named(it), it.account.caveats.last()?)))
}
