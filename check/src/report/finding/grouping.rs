//! Groups the findings that have one cause, so that one change to the code would fix them all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfchurn_oracles::invariants::RootCause;
use tfchurn_sim::source::Span;
use tfchurn_sim::value::Text;

use super::Finding;
use crate::report::destroyed::SourceLine;
use crate::report::severity::FindingTrigger;
use crate::report::verdict::Verdict;

/// Findings that share one of these keys have the same cause.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum CauseKey<'a> {
    Code(&'a Path, &'static str, Span),
    Input(&'a Path, &'a Text),
    /// The file and offset of the module output that produces the instance keys. Findings in
    /// several roots share this key if the roots call the same module.
    Keys((PathBuf, usize)),
    /// An oracle, and the file and offset of a resource block. Each call of the block's module has
    /// its own finding, and one rewrite of the block fixes them all.
    Declaration(&'a Path, &'static str, (PathBuf, usize)),
    /// A changed line, and whether the finding has no `moved` blocks. Findings that `moved` blocks
    /// fix are grouped separately from the rest.
    Line(&'a SourceLine, bool),
}

/// The combined effect of findings with one cause, as the rest of a sentence that starts with the edit.
pub fn joint_effect(group: &[&Finding]) -> String {
    let loses_data = |it: &&&Finding| {
        matches!(
            it.trigger,
            FindingTrigger::Destruction {
                verdict: Verdict::Needed | Verdict::Removed,
                holds_data: true
            }
        )
    };
    let losses = Vec::from_iter(group.iter().filter(loses_data));
    if losses.len() < 2 || !loses_data(&&group[0]) {
        return group[0].text.effect.clone();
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

/// Groups sorted `findings` by root cause. Each group starts with its most severe finding.
pub fn by_cause(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let (mut groups, mut positions) = (Vec::<Vec<&Finding>>::new(), BTreeMap::new());
    for finding in findings {
        let folder = &*finding.site.folder;
        let mut keys = match &finding.cause.root {
            _ if let Some(line) = &finding.cause.line => {
                vec![CauseKey::Line(line, finding.text.moved.is_empty())]
            }
            RootCause::Code(span) => vec![CauseKey::Code(folder, finding.oracle, *span)],
            RootCause::Inputs(names) => {
                names.iter().map(|it| CauseKey::Input(folder, it)).collect()
            }
        };
        let direct_keys = keys.len();
        keys.extend(finding.cause.key_output.as_ref().map(|it| CauseKey::Keys(it.identity())));
        if finding.is_shift() && finding.scenario.edit.source().is_some() {
            let declaration = finding.site.declaration.identity();
            keys.push(CauseKey::Declaration(folder, finding.oracle, declaration));
        }
        let at =
            keys.iter().filter_map(|key| positions.get(key).copied()).min().unwrap_or(groups.len());
        // Only the first finding of a group adds its own keys to `positions`. Otherwise findings on
        // the inputs {a, b}, {b, c} and {c, d} would all end up in one group.
        let skipped = if at == groups.len() { 0 } else { direct_keys };
        keys.into_iter().skip(skipped).for_each(|key| _ = positions.entry(key).or_insert(at));
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(finding);
    }
    // Fixing a shift also fixes the failures that follow from it, so the shift goes first.
    for group in groups.iter_mut().filter(|it| it[0].cause.traits.is_often_caused_by_shift) {
        let is_shift =
            |it: &&Finding| it.cause.traits.finds_shifts && it.severity == group[0].severity;
        if let Some(at) = group.iter().position(is_shift) {
            group[..=at].rotate_right(1);
        }
    }
    groups
}
