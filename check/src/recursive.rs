//! Checks every root module and example under a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tfchurn_explore::Progress;
use tfchurn_oracles::wording::counted;
use tfchurn_project::Settings;
use tfchurn_project::repository::{Repository, real};
use tfchurn_project::roots::Roots;
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::source::Place;

use crate::coverage::{OUT_OF_TIME, Omission, OmissionKind};
use crate::finding::Finding;
use crate::folder::check_root;
use crate::options::Options;
use crate::report::Report;

/// A folder that cannot be checked is listed under `failures`, and stops no other.
pub fn check_tree(
    top: &Path,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let tree = Folder::on_disk(top);
    let (roots, repository) = (Roots::under(top), Repository::around(&tree));
    if roots.to_check.is_empty() && roots.skipped.is_empty() {
        return Err(Diagnostic::new(format!("there is no .tf file under `{}`", top.display())));
    }
    let mut options = options.clone();
    std::sync::Arc::make_mut(&mut options.given.load.knowledge)
        .add_facts(Settings::read(&tree)?.facts);
    let check_one = |root: &PathBuf| {
        let folder = tree.full_path(root);
        let folder = if folder.as_os_str().is_empty() { ".".into() } else { folder };
        let check = || check_root(Folder::on_disk(&folder), root, &repository, &options, progress);
        (folder.clone(), (!progress.should_stop()).then(check))
    };
    let mut all = Report::default();
    for (folder, outcome) in
        roots.to_check.par_iter().with_max_len(1).map(check_one).collect::<Vec<_>>()
    {
        match outcome {
            Some(Ok(report)) => all.merge(report),
            Some(Err(_)) if roots.lending_files.contains(&real(&folder)) => {
                all.notices.push(format!(
                    "`{}` is no module by itself, and is checked where its files are linked",
                    folder.display()
                ))
            }
            Some(Err(failure)) => all.failures.push((folder, failure)),
            None => {
                let subject = format!("the folder {}", folder.display());
                all.omissions.push(Omission::new(OmissionKind::Untried, subject, OUT_OF_TIME));
            }
        }
    }
    all.findings.sort_by_cached_key(Finding::rank);
    all.findings = one_for_each_declaration(all.findings);
    let mut listed = BTreeSet::new();
    all.omissions.retain(|it| {
        let place = it.place.as_ref().map(Place::identity).ok_or(it.subject.clone());
        !all.coverage.makes_good(it) && listed.insert((place, it.reason.clone()))
    });
    all.omissions.extend(roots.skipped.iter().map(|(folder, why)| {
        let subject = format!("the folder {}", tree.full_path(folder).display());
        Omission::new(OmissionKind::Untried, subject, why)
    }));
    all.notices.extend(roots.cases.first().map(|first| {
        let (cases, first) = (counted(roots.cases.len(), "case"), tree.full_path(first));
        format!("passed over {cases}, such as `{}`, which `tfchurn replay` runs", first.display())
    }));
    all.close(&tree, progress);
    Ok(all)
}

/// Many roots call one module, and its fault is one fault. The first finding names them all.
fn one_for_each_declaration(findings: Vec<Finding>) -> Vec<Finding> {
    let (mut kept, mut positions) = (Vec::<Finding>::new(), BTreeMap::new());
    for finding in findings {
        let key = (finding.oracle, finding.site.declaration.identity());
        let position = *positions.entry(key).or_insert(kept.len());
        match kept.get_mut(position) {
            Some(first) if first.site.folder == finding.site.folder => {}
            Some(first) => _ = first.site.other_folders.insert(finding.site.folder),
            None => kept.push(finding),
        }
    }
    kept
}
