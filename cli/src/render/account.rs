//! The text output of `why`: a verdict on each replacement in a real plan.

use tfchurn_check::Verdict;
use tfchurn_check::why::PlanExplanation;
use tfchurn_oracles::wording::counted;
use tfchurn_sim::plan::Action;

use super::{Detail, Page, Tone, snippet};

pub(super) const DIFFERS: &str = "The simulation differs from the real plan";
pub(super) const PARTIAL: &str =
    "Terraform stopped this plan on an error, so a complete plan may destroy more.";

pub fn text(explanation: &PlanExplanation) -> String {
    let mut page = Page::default();
    explanation
        .causes
        .iter()
        .for_each(|cause| page.verbatim(&snippet::findings(&[cause], Detail::Full)));
    for replacement in &explanation.replacements {
        let tone = match replacement.verdict {
            Verdict::Needed => Tone::Good,
            Verdict::Undecided => Tone::Doubtful,
            _ => Tone::Bad,
        };
        page.span(tone, format!("{:<10}", replacement.verdict.to_string()));
        page.line(Tone::Plain, format!("{}: {}", replacement.address, replacement.reason));
    }
    if !explanation.differences.is_empty() {
        page.line(Tone::Plain, "");
        page.line(Tone::Doubtful, format!("{DIFFERS}:"));
    }
    differences(explanation).for_each(|it| page.line(Tone::Plain, format!("  {it}")));
    page.line(Tone::Plain, "");
    if explanation.is_partial {
        page.line(Tone::Doubtful, PARTIAL);
    }
    page.line(Tone::Strong, summary(explanation));
    page.finish()
}

pub(super) fn differences(explanation: &PlanExplanation) -> impl Iterator<Item = String> {
    let name = |action: &Option<Action>| action.map_or("nothing".into(), |it| it.to_string());
    explanation.differences.iter().map(move |(address, real, simulated)| {
        format!("{address}: real {}, simulated {}", name(real), name(simulated))
    })
}

pub(super) fn summary(explanation: &PlanExplanation) -> String {
    let count =
        |verdict| explanation.replacements.iter().filter(|it| it.verdict == verdict).count();
    let [needed, needless, shifted, undecided] =
        [Verdict::Needed, Verdict::Needless, Verdict::Shifted, Verdict::Undecided].map(count);
    let moved = Some(count(Verdict::Moved))
        .filter(|it| *it > 0)
        .map(|it| format!(", {it} moved"))
        .unwrap_or_default();
    let (total, release) =
        (counted(explanation.replacements.len(), "replacement"), &explanation.semantics.name);
    format!(
        "{total} on {release}: {needed} needed, {needless} needless, {shifted} shifted{moved}, {undecided} undecided"
    )
}
