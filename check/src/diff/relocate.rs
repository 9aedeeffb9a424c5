//! A revision is read from a temporary copy. A report names its files as they are in the checkout.

use std::path::PathBuf;
use std::sync::Arc;

use tfchurn_project::revisions::Revisions;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::source::{Place, SourceFile};

use crate::report::Report;

fn path(path: &mut PathBuf, revisions: &Revisions) {
    *path = revisions.shown(path);
}

fn place(place: &mut Place, revisions: &Revisions) {
    place.file = Arc::new(SourceFile {
        path: revisions.shown(&place.file.path),
        text: place.file.text.clone(),
    });
}

pub fn failure(mut failure: Diagnostic, revisions: &Revisions) -> Diagnostic {
    failure.place.iter_mut().for_each(|it| place(it, revisions));
    Diagnostic { message: revisions.shown_in(&failure.message), ..failure }
}

pub fn report(report: &mut Report, revisions: &Revisions) {
    for finding in &mut report.findings {
        let labels = finding.account.labels.iter_mut().map(|(it, _)| it);
        labels
            .chain([&mut finding.site.declaration])
            .chain(&mut finding.site.call)
            .for_each(|it| place(it, revisions));
        finding.cause.line.iter_mut().for_each(|it| path(&mut it.file, revisions));
        let moved = std::mem::take(&mut finding.account.moved).into_iter();
        finding.account.moved =
            moved.map(|(folder, block)| (revisions.shown(&folder), block)).collect();
    }
    for omission in &mut report.omissions {
        omission.place.iter_mut().for_each(|it| place(it, revisions));
        omission.reason = revisions.shown_in(&omission.reason);
    }
    report.destroyed.iter_mut().flatten().for_each(|it| path(&mut it.line.file, revisions));
    report.failures.iter_mut().for_each(|(_, it)| *it = failure(it.clone(), revisions));
}
