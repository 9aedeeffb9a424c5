//! Which findings one change to the code would cure.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfchurn_oracles::invariants::RootCause;
use tfchurn_sim::source::Span;
use tfchurn_sim::value::Text;

use super::Finding;
use crate::report::destroyed::Line;
use crate::report::severity::Trigger;
use crate::report::verdict::Verdict;

/// Findings that have one of these in common have one cause.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Tie<'a> {
    Code(&'a Path, &'static str, Span),
    Input(&'a Path, &'a Text),
    /// The output that makes the keys. Folders may share it.
    Keys((PathBuf, usize)),
    /// A line of a revision. What `moved` blocks cure stands apart from what they do not.
    Line(&'a Line, bool),
}

/// What the findings of one cause do together, as the rest of a sentence that starts with the edit.
pub fn joint_effect(group: &[&Finding]) -> String {
    let loses_data = |it: &&&Finding| {
        matches!(
            it.trigger,
            Trigger::Destruction { verdict: Verdict::Needed | Verdict::Removed, holds_data: true }
        )
    };
    let losses = Vec::from_iter(group.iter().filter(loses_data));
    if losses.len() < 2 || !loses_data(&&group[0]) {
        return group[0].account.effect.clone();
    }
    let verb = match losses.iter().filter(|it| it.impact.replaces).count() {
        0 => "deletes",
        count if count == losses.len() => "replaces",
        _ => "destroys",
    };
    format!(
        "{verb} {} instances with their data",
        losses.iter().map(|it| it.impact.victims.len()).sum::<usize>()
    )
}

/// Findings in order, with those of one root cause together under the gravest.
pub fn by_cause(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let (mut groups, mut positions) = (Vec::<Vec<&Finding>>::new(), BTreeMap::new());
    for finding in findings {
        let folder = &*finding.site.folder;
        let mut ties = match &finding.cause.root {
            _ if let Some(line) = &finding.cause.line => {
                vec![Tie::Line(line, finding.account.moved.is_empty())]
            }
            RootCause::Code(span) => vec![Tie::Code(folder, finding.oracle, *span)],
            RootCause::Inputs(names) => names.iter().map(|it| Tie::Input(folder, it)).collect(),
        };
        let own = ties.len();
        ties.extend(finding.cause.key_maker.as_ref().map(|it| Tie::Keys(it.identity())));
        let at =
            ties.iter().filter_map(|tie| positions.get(tie).copied()).min().unwrap_or(groups.len());
        // Only the first of a group says what its cause is, lest one input after another join in.
        let skipped = if at == groups.len() { 0 } else { own };
        ties.into_iter().skip(skipped).for_each(|tie| _ = positions.entry(tie).or_insert(at));
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(finding);
    }
    // A refusal that follows from a shift is cured by curing the shift, so that leads.
    for group in groups.iter_mut().filter(|it| it[0].cause.traits.follows_shifts) {
        let is_shift =
            |it: &&Finding| it.cause.traits.finds_shifts && it.severity == group[0].severity;
        if let Some(at) = group.iter().position(is_shift) {
            group[..=at].rotate_right(1);
        }
    }
    groups
}
