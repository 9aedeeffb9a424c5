//! `diff --fix`: adds the `moved` blocks that a refactoring forgot.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfchurn_explore::Progress;
use tfchurn_oracles::moved::MovedBlock;
use tfchurn_project::files::Unsaved;
use tfchurn_project::revisions::Revisions;
use tfchurn_project::terragrunt::{UNIT_MOVED_FILE, has_unit_file};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::Vfs;

use super::outcome::{FindingId, FixOutcome, FixedFinding, OriginalText};
use crate::commands::diff::diff;
use crate::commands::options::Options;
use crate::report::Report;
use crate::report::finding::Finding;
use crate::report::refusal::Refusal;

const MOVED_FILE: &str = "moved.tf";

/// Adds the `moved` blocks that `report` suggests, each of which has already been simulated, and keeps
/// them if a new comparison `is_better`. The head of `revisions` is the folder on disk.
pub fn fix_diff(
    revisions: &Revisions,
    report: Report,
    is_recursive: bool,
    options: &Options,
    progress: &dyn Progress,
) -> Result<FixOutcome, Diagnostic> {
    let (project, compare) = (&revisions.head, |unsaved| {
        diff(&revisions.with_unsaved(unsaved), is_recursive, options, progress)
    });
    let mut fixes = FixOutcome::from(report);
    let mut refusals = BTreeMap::new();
    let key = FindingId::of;
    // Moving one instance may reveal that an instance which depends on it has moved too.
    while let unfixed = Vec::from_iter(
        fixes
            .report
            .findings
            .iter()
            .filter(|it| !it.text.moved.is_empty() && !refusals.contains_key(&key(it)))
            .cloned(),
    ) && !unfixed.is_empty()
        && !progress.should_stop()
    {
        let attempt = |findings: &[Finding]| {
            let texts = texts_with_blocks(findings, &project.with_unsaved(fixes.unsaved()).vfs)?;
            let after = compare(fixes.unsaved().into_iter().chain(texts.clone()).collect());
            let after = after
                .ok()
                .filter(|it| is_better(&fixes.report, it, findings) && !progress.should_stop());
            let is_shared = findings.iter().any(|it| !it.site.environments.is_empty());
            Ok((
                texts,
                after.ok_or(if is_shared {
                    Refusal::OtherEnvironments
                } else {
                    Refusal::FailsInSimulation
                })?,
                findings.to_vec(),
            ))
        };
        match attempt(&unfixed).or_else(|_| attempt(&unfixed[..1])) {
            Ok((texts, after, findings)) => {
                fixes.keep(texts, project, |path| {
                    read(&project.vfs, path)
                        .map(|text| OriginalText { masked: quotable(&text), text })
                });
                fixes.fixed.extend(
                    findings.into_iter().map(|finding| FixedFinding { finding, note: None }),
                );
                fixes.report = after;
            }
            Err(why) => _ = refusals.insert(key(&unfixed[0]), why),
        }
    }
    fixes.explain(&refusals);
    Ok(fixes)
}

/// Reads a file and keeps any byte order mark, since the text is written back.
fn read(vfs: &Vfs, path: &Path) -> Option<Arc<str>> {
    Some(String::from_utf8_lossy(&vfs.read(path, tfchurn_sim::limits::FILE_BYTES).ok()?).into())
}

/// Returns `text` if a patch may quote it, or else an empty string. Blocks are only appended, so a
/// patch shows at most the old last line, which holds no secret if it is blank or a closing brace.
fn quotable(text: &str) -> Arc<str> {
    let is_harmless = text.lines().last().is_none_or(|it| matches!(it.trim(), "" | "}"));
    if is_harmless { text.into() } else { "".into() }
}

/// Returns the new text of each file to which the findings' `moved` blocks are appended.
fn texts_with_blocks(findings: &[Finding], vfs: &Vfs) -> Result<Unsaved, Refusal> {
    let mut by_file: BTreeMap<_, BTreeSet<&MovedBlock>> = BTreeMap::new();
    for (folder, block) in findings.iter().flat_map(|it| &it.text.moved) {
        let is_unit = has_unit_file(vfs, folder);
        by_file
            .entry(vfs.real(folder).join(if is_unit { UNIT_MOVED_FILE } else { MOVED_FILE }))
            .or_default()
            .insert(block);
    }
    let text = |(path, blocks): (PathBuf, BTreeSet<&MovedBlock>)| {
        if vfs.is_link(&path) {
            return Err(Refusal::LinkedFiles);
        }
        let old = read(vfs, &path).unwrap_or_default();
        let separator = if old.is_empty() {
            ""
        } else if old.ends_with('\n') {
            "\n"
        } else {
            "\n\n"
        };
        let added = separator.to_owned()
            + &Vec::from_iter(blocks.iter().map(ToString::to_string)).join("\n");
        let added = if old.contains("\r\n") { added.replace('\n', "\r\n") } else { added };
        Ok((path, format!("{old}{added}").into()))
    };
    by_file.into_iter().map(text).collect()
}

/// Whether the `fixed` findings are gone, less is destroyed, and there are no more failures or
/// omissions than before. A new finding is allowed only if it suggests `moved` blocks too.
fn is_better(before: &Report, after: &Report, fixed: &[Finding]) -> bool {
    let count = |report: &Report| {
        let mut counts: BTreeMap<_, usize> = BTreeMap::new();
        report.destroyed.iter().flatten().for_each(|it| {
            *counts.entry((it.folder.clone(), it.environment.clone())).or_default() += 1
        });
        counts
    };
    let (old, new) = (count(before), count(after));
    let is_among = |finding: &Finding, all: &[Finding]| {
        all.iter()
            .any(|it| it.oracle == finding.oracle && it.site.resource == finding.site.resource)
    };
    let is_new = |it: &Finding| it.text.moved.is_empty() && !is_among(it, &before.findings);
    new != old
        && new.iter().all(|(place, count)| old.get(place) >= Some(count))
        && after.failures.len() <= before.failures.len()
        && after.omissions.len() <= before.omissions.len()
        && !after.findings.iter().any(|it| is_among(it, fixed) || is_new(it))
}
