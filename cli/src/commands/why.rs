use tfchurn_check::why::{Verdict, why};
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
    let status = if count(Verdict::Needless) + count(Verdict::Shifted) > 0 {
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
        let (tone, word) = match replacement.verdict {
            Verdict::Needed => (Tone::Good, "needed"),
            Verdict::Needless => (Tone::Bad, "needless"),
            Verdict::Shifted => (Tone::Bad, "shifted"),
            Verdict::Undecided => (Tone::Doubtful, "undecided"),
        };
        page.span(tone, format!("{word:<10}"));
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
    let total = counted(account.replacements.len(), "replacement");
    page.line(Tone::Plain, "");
    page.line(Tone::Strong, format!("{total} on {}: {needed} needed, {needless} needless, {shifted} shifted, {undecided} undecided", account.semantics.name));
    Ok(Output { text: page.finish(), status })
}
