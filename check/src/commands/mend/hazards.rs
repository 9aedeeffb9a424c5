//! `check --fix`.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfchurn_explore::Progress;
use tfchurn_oracles::edit::Occasion;
use tfchurn_project::{CaseFolder, Project, RootModule};
use tfchurn_sim::config::{Config, Folder};
use tfchurn_sim::diagnostic::Diagnostic;

use super::mending::{FindingId, Mended, Mending};
use crate::commands::check::check_root;
use crate::commands::options::Options;
use crate::fix::{Batch, Proved, Target};
use crate::report::Report;
use crate::report::baseline::Baseline;
use crate::report::finding::{Finding, ResourceId, Severity};
use crate::report::refusal::Refusal;
use crate::secrets::Secrets;

/// An oracle, and the resource in which it sees something.
type Subject = (&'static str, ResourceId);

/// All that a search of one root finds, whatever a baseline excuses.
struct Found {
    findings: BTreeMap<Subject, Severity>,
    /// Those that only a caller who is not in the repository would meet.
    of_strangers: BTreeSet<Subject>,
    edited: usize,
}

/// A finding that is not mended yet, and how far its rewrites have been tried.
struct Open<'f> {
    finding: &'f Finding,
    /// A position among the blocks that hold it, and one among the rewrites of that block.
    target: usize,
    rewrite: usize,
    /// Why the first rewrite was not made.
    refusal: Option<Refusal>,
    is_mended: bool,
    is_exhausted: bool,
}

/// A finding whose rewrite is in a batch.
struct Member<'o, 'f> {
    open: &'o mut Open<'f>,
    note: Option<String>,
    /// Why it is refused if the finding outlasts it.
    if_left: Refusal,
}

struct Mender<'a> {
    options: Options,
    /// The roots that the user's values and state are for.
    named: BTreeSet<PathBuf>,
    project: &'a Project,
    /// With the code as it has been mended so far.
    mended: Project,
    progress: &'a dyn Progress,
    /// For the mended code, by each root's real path.
    found: BTreeMap<PathBuf, Arc<Found>>,
    /// How many rewrites to prove together. It halves when a batch fails, to find the one at fault.
    batch_size: usize,
    mending: Mending,
}

/// `search` makes the report on a version of `project`, with the options that it is given.
pub fn mend_check(
    project: &Project,
    options: &Options,
    progress: &dyn Progress,
    search: impl Fn(&Project, &Options) -> Result<Report, Diagnostic>,
) -> Result<Mending, Diagnostic> {
    let quiet = &Options { offers_fixes: false, ..options.clone() };
    let first = search(project, quiet)?;
    let mut mender = Mender {
        options: Options {
            baseline: Baseline::default(),
            saves: false,
            draws: false,
            ..quiet.with_facts_of(project)?
        },
        named: first.folders.iter().map(|it| project.vfs.real(it)).collect(),
        project,
        mended: project.clone(),
        progress,
        found: BTreeMap::new(),
        batch_size: usize::MAX,
        mending: Mending::default(),
    };
    let mut left = Vec::from_iter(first.findings.iter().filter(|it| it.severity > Severity::Note));
    left.sort_by_key(|it| &it.site.folder);
    let mut refusals = BTreeMap::new();
    // One rewrite may clear the way for another, and a second run must find nothing to do.
    loop {
        let mut open = Vec::from_iter(left.iter().copied().map(Open::new));
        for own in open.chunk_by_mut(|a, b| a.finding.site.folder == b.finding.site.folder) {
            mender.mend_root(own);
        }
        let count = std::mem::take(&mut left).len();
        for Open { finding, refusal, is_exhausted, .. } in
            open.into_iter().filter(|it| !it.is_mended)
        {
            let why = if is_exhausted { refusal } else { Some(Refusal::OutOfTime) };
            refusals.insert(FindingId::of(finding), why.unwrap_or(Refusal::NoRewrite));
            left.push(finding);
        }
        if left.len() == count || progress.should_stop() {
            break;
        }
    }
    let Mender { mut mending, mended, .. } = mender;
    mending.report = if mending.files.is_empty() { first } else { search(&mended, quiet)? };
    mending.explain(&refusals);
    Ok(mending)
}

impl<'f> Open<'f> {
    fn new(finding: &'f Finding) -> Open<'f> {
        let (target, rewrite, refusal, is_mended, is_exhausted) = Default::default();
        Open { finding, target, rewrite, refusal, is_mended, is_exhausted }
    }

    fn is_pending(&self) -> bool {
        !self.is_mended && !self.is_exhausted
    }

    fn subject(&self) -> Subject {
        (self.finding.oracle, self.finding.site.resource.clone())
    }

    fn refuse_rewrite(&mut self, why: Refusal) {
        self.refusal.get_or_insert(why);
        self.rewrite += 1;
    }

    fn leave_target(&mut self, why: Option<Refusal>) {
        self.refusal = self.refusal.take().or(why);
        (self.target, self.rewrite) = (self.target + 1, 0);
    }

    /// The block to rewrite next. If there is none, it is given up.
    fn target<'c>(&mut self, config: &'c Config) -> Option<Target<'c>> {
        let (node, is_shift) = (self.finding.site.resource.find(config), self.finding.is_shift());
        let target = node.and_then(|it| Target::all(config, it, is_shift).nth(self.target));
        if target.is_none() {
            self.is_exhausted = true;
            self.refusal =
                self.refusal.take().or(node.filter(|_| is_shift).map(|_| Refusal::NoList));
        }
        target
    }
}

impl Mender<'_> {
    fn real(&self, path: &Path) -> PathBuf {
        self.project.vfs.real(path)
    }

    fn load(&self, project: &Project, root: &Path) -> Result<RootModule, Refusal> {
        let own = &self.options.given;
        let given =
            if self.named.contains(&self.real(root)) { own.clone() } else { own.for_any_root() };
        let case = CaseFolder::read(String::new(), Folder::new(&project.vfs, root));
        let code = case.and_then(|it| it.root_module(given, project));
        code.and_then(|(folder, given)| RootModule::in_folder(project, folder, &given))
            .map_err(|_| Refusal::UncheckedRoot(project.name_of(root)))
    }

    fn search(&self, project: &Project, root: &Path) -> Result<Arc<Found>, Refusal> {
        let module = self.load(project, root)?;
        let report = check_root(&module, Path::new(""), &self.options, self.progress);
        if self.progress.should_stop() {
            return Err(Refusal::OutOfTime);
        }
        let report = report.map_err(|_| Refusal::UncheckedRoot(project.name_of(root)))?;
        let subject = |it: &Finding| (it.oracle, it.site.resource.clone());
        let is_of_stranger = |it: &&Finding| {
            matches!(it.scenario.edit.occasion(), Occasion::Caller | Occasion::UnlikelyCaller)
        };
        Ok(Arc::new(Found {
            findings: report.findings.iter().map(|it| (subject(it), it.severity)).collect(),
            of_strangers: report.findings.iter().filter(is_of_stranger).map(subject).collect(),
            edited: report.coverage.repeated().edited,
        }))
    }

    fn found(&mut self, root: &Path) -> Result<Arc<Found>, Refusal> {
        if !self.found.contains_key(&self.real(root)) {
            self.found.insert(self.real(root), self.search(&self.mended, root)?);
        }
        Ok(self.found[&self.real(root)].clone())
    }

    /// Tries every rewrite of the findings of one root, until each is mended or has none left.
    fn mend_root(&mut self, open: &mut [Open]) {
        self.batch_size = usize::MAX;
        while let Some(first) = open.iter().find(|it| it.is_pending()).map(|it| it.finding)
            && !self.progress.should_stop()
        {
            if let Err(why) = self.round(&first.site.folder, open) {
                for it in open.iter_mut().filter(|it| it.is_pending()) {
                    it.leave_target(Some(why.clone()));
                    it.is_exhausted = true;
                }
            }
        }
    }

    /// Tries the next rewrite of the first pending finding, together with those that reach the same roots.
    fn round(&mut self, root: &Path, open: &mut [Open]) -> Result<(), Refusal> {
        let module = self.load(&self.mended, root)?;
        if module.config.sources.files().any(|it| self.mending.files.contains_key(&it.1.real_path))
        {
            let found = self.found(root)?;
            let is_gone =
                |it: &Open| found.findings.get(&it.subject()) < Some(&it.finding.severity);
            for it in open.iter_mut().filter(|it| it.is_pending() && is_gone(it)) {
                self.settle(it, None);
            }
        }
        let (mut reached, mut alike) = (None, Vec::new());
        for it in open.iter_mut().filter(|it| it.is_pending()) {
            let Some(target) = it.target(&module.config) else { continue };
            // A folder with no provider and no values of its own is run only through callers.
            let is_for_callers = it.refusal == Some(Refusal::NoRealValues)
                && self.options.may_break
                && module.takes_callers_values();
            match if is_for_callers { Err(Refusal::SharedModule) } else { target.roots(&module) } {
                Err(Refusal::SharedModule) if self.options.may_break => {
                    if reached.is_none() {
                        self.try_breaking(target, root, it);
                        return Ok(());
                    }
                }
                Err(why) => it.leave_target(Some(why)),
                Ok(roots) if *reached.get_or_insert_with(|| roots.clone()) == roots => {
                    alike.push((it, target))
                }
                Ok(_) => {}
            }
        }
        if let Some(reached) = reached {
            let home = module.home();
            let others = reached.iter().filter(|it| **it != home).map(PathBuf::as_path);
            self.try_together(&module, &Vec::from_iter([root].into_iter().chain(others)), alike);
        }
        Ok(())
    }

    /// The first of `roots` is that of the findings, and `own` is its code.
    fn try_together(&mut self, own: &RootModule, roots: &[&Path], all: Vec<(&mut Open, Target)>) {
        let others: Result<Vec<_>, _> =
            roots[1..].iter().map(|it| self.load(&self.mended, it)).collect();
        let modules = Vec::from_iter([own].into_iter().chain(others.iter().flatten()));
        let mut batch =
            match others.as_ref().map_err(Clone::clone).and_then(|_| Batch::new(&modules)) {
                Ok(batch) => batch,
                Err(why) => {
                    return all.into_iter().for_each(|it| it.0.leave_target(Some(why.clone())));
                }
            };
        let mut members = Vec::new();
        for (open, target) in all {
            if members.len() == self.batch_size {
                break;
            }
            match batch.rewrites(target).into_iter().nth(open.rewrite) {
                None => open.leave_target(None),
                Some(Err(why)) => open.refuse_rewrite(why),
                Some(Ok(rewrite)) if batch.add(&rewrite) => members.push(Member {
                    open,
                    note: batch.note(&rewrite),
                    if_left: target.left_standing(),
                }),
                Some(Ok(_)) => {}
            }
        }
        if !members.is_empty() {
            self.conclude(batch.prove(), &modules, roots, members);
        }
    }

    /// `root` is the library that holds `target`, or one of its examples.
    fn try_breaking(&mut self, target: Target, root: &Path, open: &mut Open) {
        let folder = target.folder();
        let proved = self.load(&self.mended, &folder).and_then(|library| {
            let target = target.at_top_of(&library.config).ok_or(Refusal::NoRewrite)?;
            Ok((target.mend_breaking(&library)?, library))
        });
        let ((proved, note), library) = match proved {
            Ok(proved) => proved,
            Err(why) => return open.leave_target(Some(why)),
        };
        let roots = [root].into_iter().chain((self.real(root) != folder).then_some(&*folder));
        let member = Member { open, note: Some(note), if_left: target.left_standing() };
        self.conclude(Ok(proved), &[&library], &Vec::from_iter(roots), vec![member]);
        self.mending.is_breaking |= open.is_mended;
        open.leave_target(None);
    }

    /// Keeps the rewrites of `members` if each finding is gone, and there is no new one in `roots`.
    fn conclude(
        &mut self,
        proved: Result<Proved, Refusal>,
        modules: &[&RootModule],
        roots: &[&Path],
        mut members: Vec<Member>,
    ) {
        let searched = proved.and_then(|proved| {
            let before: Vec<_> = roots.iter().map(|it| self.found(it)).collect::<Result<_, _>>()?;
            let unsaved = self.mending.unsaved().into_iter().chain(proved.texts.clone());
            let project = self.project.with_unsaved(unsaved.collect());
            let after: Vec<_> =
                roots.iter().map(|it| self.search(&project, it)).collect::<Result<_, _>>()?;
            Ok((proved, project, before, after))
        });
        let outcome = searched.and_then(|(proved, project, before, after)| {
            // An error may leave behind a warning that other edits bring about.
            let is_left = |it: &&mut Member| {
                let subject = it.open.subject();
                after[0].findings.get(&subject) >= before[0].findings.get(&subject)
            };
            let refused = members
                .iter_mut()
                .filter(is_left)
                .map(|it| it.open.refuse_rewrite(it.if_left.clone()));
            if refused.count() > 0 {
                return Ok(None);
            }
            before
                .iter()
                .zip(&after)
                .try_for_each(|(before, after)| before.check_no_worse(after))?;
            Ok(Some((proved, project, after)))
        });
        match (outcome, &mut members[..]) {
            (Ok(Some((proved, project, after))), _) => {
                self.found = roots.iter().map(|it| self.real(it)).zip(after).collect();
                (self.mended, self.batch_size) = (project, self.batch_size.saturating_mul(2));
                self.keep(proved, modules);
                members.into_iter().for_each(|it| self.settle(it.open, it.note));
            }
            // The others are tried again without those whose findings are left.
            (Ok(None), _) => {}
            (Err(why), [only]) => only.open.refuse_rewrite(why),
            (Err(_), several) => self.batch_size = several.len() / 2,
        }
    }

    fn settle(&mut self, open: &mut Open, note: Option<String>) {
        open.is_mended = true;
        self.mending.mended.push(Mended { finding: open.finding.clone(), note });
    }

    fn keep(&mut self, proved: Proved, modules: &[&RootModule]) {
        let mut old = BTreeMap::new();
        for RootModule { config, .. } in modules {
            let shown = LazyCell::new(|| Secrets::in_code(config).mask(config));
            for (id, file) in
                config.sources.files().filter(|it| proved.texts.contains_key(&it.1.real_path))
            {
                old.entry(&*file.real_path)
                    .or_insert_with(|| (file.text.clone(), shown[id].text.clone()));
            }
        }
        let project = self.project;
        let of_note =
            |path: &Path| project.vfs.read_text(path).ok().map(|it| ((*it).into(), (*it).into()));
        self.mending.keep(proved.texts, project, |it| old.get(it).cloned().or_else(|| of_note(it)));
    }
}

impl Found {
    fn check_no_worse(&self, after: &Found) -> Result<(), Refusal> {
        // Any key must be known while planning, so a warning that says so is no fault of the rewrite.
        let is_new = |(subject, severity): &(&Subject, &Severity)| {
            **severity > Severity::Note
                && !after.of_strangers.contains(*subject)
                && self.findings.get(*subject) < Some(severity)
        };
        match after.findings.iter().find(is_new) {
            Some(((oracle, resource), _)) => {
                Err(Refusal::NewFinding(format!("`{oracle}` on `{resource}`")))
            }
            // A finding must be gone, and not only out of the search's reach.
            None if after.edited < self.edited => Err(Refusal::FailsInSimulation),
            None => Ok(()),
        }
    }
}
