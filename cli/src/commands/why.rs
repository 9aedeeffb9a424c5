use tfchurn_check::Verdict;
use tfchurn_check::why::why;
use tfchurn_oracles::wording::counted;
use tfchurn_project::Given;
use tfchurn_sim::config::Folder;
use tfchurn_sim::plan::Action;

use super::{Outcome, announce};
use crate::args::{PlainFormat, Why};
use crate::output::{Output, Status};
use crate::render::{Detail, Page, Tone, json, snippet};

pub fn run(args: &Why) -> Outcome {
    let (semantics, workspace, load) =
        (args.releases.list(), super::workspace(), args.loading.options()?);
    let given = Given { semantics, workspace, load, ..Given::default() };
    let account = why(Folder::on_disk(&args.dir), &args.plan, &given)?;
    announce(std::slice::from_ref(&account.semantics));
    let count = |verdict| account.replacements.iter().filter(|it| it.verdict == verdict).count();
    let status = if account.replacements.iter().any(|it| it.verdict.is_avoidable()) {
        Status::Findings
    } else {
        Status::Clean
    };
    if args.format == PlainFormat::Json {
        return Ok(Output { text: json::why(&account, &args.dir), status });
    }

    let mut page = Page::default();
    account
        .causes
        .iter()
        .for_each(|cause| page.verbatim(&snippet::findings(&[cause], Detail::Full)));
    for replacement in &account.replacements {
        let tone = match replacement.verdict {
            Verdict::Needed => Tone::Good,
            Verdict::Undecided => Tone::Doubtful,
            _ => Tone::Bad,
        };
        page.span(tone, format!("{:<10}", replacement.verdict.to_string()));
        page.line(Tone::Plain, format!("{}: {}", replacement.address, replacement.reason));
    }
    if !account.differences.is_empty() {
        page.line(Tone::Plain, "");
        page.line(Tone::Doubtful, "The simulation differs from the real plan:");
    }
    let name = |action: &Option<Action>| action.map_or("nothing".into(), |it| it.to_string());
    for (address, real, simulated) in &account.differences {
        page.line(
            Tone::Plain,
            format!("  {address}: real {}, simulated {}", name(real), name(simulated)),
        );
    }
    let [needed, needless, shifted, undecided] =
        [Verdict::Needed, Verdict::Needless, Verdict::Shifted, Verdict::Undecided].map(count);
    let moved = Some(count(Verdict::Moved))
        .filter(|it| *it > 0)
        .map(|it| format!(", {it} moved"))
        .unwrap_or_default();
    let total = counted(account.replacements.len(), "replacement");
    page.line(Tone::Plain, "");
    page.line(Tone::Strong, format!("{total} on {}: {needed} needed, {needless} needless, {shifted} shifted{moved}, {undecided} undecided", account.semantics.name));
    Ok(Output { text: page.finish(), status })
}
