//! `check --fix`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_explore::Progress;
use tfchurn_oracles::edit::Occasion;
use tfchurn_project::files::Unsaved;
use tfchurn_project::{CaseFolder, Project, RootModule};
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::Diagnostic;

use super::mending::{Mended, Mending};
use crate::commands::check::check_root;
use crate::commands::options::Options;
use crate::fix::{Proved, Target, first_taken};
use crate::report::Report;
use crate::report::baseline::Baseline;
use crate::report::finding::{Finding, ResourceId, Severity};
use crate::report::refusal::Refusal;
use crate::secrets::Secrets;

/// All that a search of one root finds, whatever a baseline excuses.
#[derive(Clone)]
struct Found {
    findings: BTreeMap<(&'static str, ResourceId), Severity>,
    /// Those that only a caller who is not in the repository would meet.
    of_strangers: BTreeSet<(&'static str, ResourceId)>,
    edited: usize,
}

struct Mender<'a> {
    options: Options,
    /// The roots that the user's values and state are for.
    named: Vec<PathBuf>,
    project: &'a Project,
    progress: &'a dyn Progress,
    /// For the code as it has been mended so far, by each root's real path.
    found: BTreeMap<PathBuf, Found>,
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
    let own = Options {
        baseline: Baseline::default(),
        saves: false,
        draws: false,
        offers_fixes: false,
        ..options.with_facts_of(project)?
    };
    let named = first.folders.iter().map(|it| project.vfs.real(it)).collect();
    let mut mender = Mender {
        options: own,
        named,
        project,
        progress,
        found: BTreeMap::new(),
        mending: Mending::default(),
    };
    let (mut open, mut refusals): (Vec<&Finding>, _) = (
        first.findings.iter().filter(|it| it.severity > Severity::Note).collect(),
        BTreeMap::new(),
    );
    // One rewrite may clear the way for another, and a second run must find nothing to do.
    loop {
        let before = open.len();
        for finding in std::mem::take(&mut open).into_iter().take_while(|_| !progress.should_stop())
        {
            match mender.mend(finding) {
                Ok(note) => mender.mending.mended.push(Mended { finding: finding.clone(), note }),
                Err(why) => {
                    refusals.insert((finding.oracle, finding.site.resource.clone()), why);
                    open.push(finding);
                }
            }
        }
        if open.len() == before {
            break;
        }
    }
    let mut mending = mender.mending;

    mending.report = if mending.files.is_empty() {
        first
    } else {
        search(&project.with_unsaved(mending.unsaved()), quiet)?
    };
    mending.explain(&refusals);
    Ok(mending)
}

impl Mender<'_> {
    fn real(&self, path: &Path) -> PathBuf {
        self.project.vfs.real(path)
    }

    fn load(&self, root: &Path, unsaved: Unsaved) -> Result<RootModule, Refusal> {
        let (project, own) = (self.project.with_unsaved(unsaved), &self.options.given);
        let given =
            if self.named.contains(&self.real(root)) { own.clone() } else { own.for_any_root() };
        let case = CaseFolder::read(String::new(), Folder::new(&project.vfs, root));
        let code = case.and_then(|it| it.root_module(given, &project));
        code.and_then(|(folder, given)| RootModule::in_folder(&project, folder, &given))
            .map_err(|_| Refusal::UncheckedRoot(project.name_of(root)))
    }

    fn search(&self, root: &Path, unsaved: Unsaved) -> Result<Found, Refusal> {
        let report =
            check_root(&self.load(root, unsaved)?, Path::new(""), &self.options, self.progress);
        let report = report
            .ok()
            .filter(|_| !self.progress.should_stop())
            .ok_or(Refusal::UncheckedRoot(self.project.name_of(root)))?;
        let findings = report
            .findings
            .iter()
            .map(|it| ((it.oracle, it.site.resource.clone()), it.severity))
            .collect();
        let is_of_stranger = |it: &&Finding| {
            matches!(it.scenario.edit.occasion(), Occasion::Caller | Occasion::UnlikelyCaller)
        };
        let of_strangers = report
            .findings
            .iter()
            .filter(is_of_stranger)
            .map(|it| (it.oracle, it.site.resource.clone()))
            .collect();
        Ok(Found { findings, of_strangers, edited: report.coverage.repeated().edited })
    }

    fn found(&mut self, root: &Path) -> Result<Found, Refusal> {
        if !self.found.contains_key(&self.real(root)) {
            self.found.insert(self.real(root), self.search(root, self.mending.unsaved())?);
        }
        Ok(self.found[&self.real(root)].clone())
    }

    /// Gives what the user must know of the rewrite.
    fn mend(&mut self, finding: &Finding) -> Result<Option<String>, Refusal> {
        let (root, key) = (&finding.site.folder, (finding.oracle, finding.site.resource.clone()));
        if !self.mending.files.is_empty()
            && self.found(root)?.findings.get(&key) < Some(&finding.severity)
        {
            return Ok(None);
        }
        let module = self.load(root, self.mending.unsaved())?;
        let config = &module.config;
        let node = key.1.find(config).ok_or(Refusal::NoRewrite)?;
        let targets: Vec<Target> = Target::all(config, node, finding.is_shift()).collect();
        if targets.is_empty() && finding.is_shift() {
            return Err(Refusal::NoList);
        }
        first_taken(targets.into_iter().map(|it| self.attempt(it, &module, root, &key)))
    }

    fn attempt(
        &mut self,
        target: Target,
        own: &RootModule,
        root: &Path,
        key: &(&'static str, ResourceId),
    ) -> Result<Option<String>, Refusal> {
        let others = match target.other_roots(own) {
            Err(Refusal::SharedModule) if self.options.may_break => {
                return self.attempt_breaking(target, root, key);
            }
            others => others?,
        };
        let loaded: Vec<RootModule> = others
            .iter()
            .map(|it| self.load(it, self.mending.unsaved()))
            .collect::<Result<_, _>>()?;
        let modules: Vec<&RootModule> = [own].into_iter().chain(&loaded).collect();
        let roots: Vec<&Path> = [root].into_iter().chain(others.iter().map(|it| &**it)).collect();
        let before: Vec<Found> = roots.iter().map(|it| self.found(it)).collect::<Result<_, _>>()?;
        let accept = |proved: Proved| {
            let after = self.search_after(&proved, &roots, &before, (target, key))?;
            Ok((proved, after))
        };
        let (proved, after) = target.mend(&modules, accept)?;
        Ok(self.keep(proved, &modules, roots.into_iter().zip(after)))
    }

    /// `root` is the library that holds `target`, or one of its examples.
    fn attempt_breaking(
        &mut self,
        target: Target,
        root: &Path,
        key: &(&'static str, ResourceId),
    ) -> Result<Option<String>, Refusal> {
        let folder = target.folder();
        let library = self.load(&folder, self.mending.unsaved())?;
        let proved =
            target.at_top_of(&library.config).ok_or(Refusal::NoRewrite)?.mend_breaking(&library)?;
        let roots = Vec::from_iter(
            [root].into_iter().chain((self.real(root) != folder).then_some(&*folder)),
        );
        let before: Vec<Found> = roots.iter().map(|it| self.found(it)).collect::<Result<_, _>>()?;
        let after = self.search_after(&proved, &roots, &before, (target, key))?;
        self.mending.is_breaking = true;
        Ok(self.keep(proved, &[&library], roots.into_iter().zip(after)))
    }

    /// What there is to find in `roots` after a rewrite, if that is less. The first has the finding `key`.
    fn search_after(
        &self,
        proved: &Proved,
        roots: &[&Path],
        before: &[Found],
        (target, key): (Target, &(&'static str, ResourceId)),
    ) -> Result<Vec<Found>, Refusal> {
        let unsaved: Unsaved =
            self.mending.unsaved().into_iter().chain(proved.texts.clone()).collect();
        let after: Vec<Found> =
            roots.iter().map(|it| self.search(it, unsaved.clone())).collect::<Result<_, _>>()?;
        // An error may leave behind a warning that other edits bring about.
        if after[0].findings.get(key) >= before[0].findings.get(key) {
            return Err(target.left_standing());
        }
        before.iter().zip(&after).try_for_each(|(before, after)| before.check_no_worse(after))?;
        Ok(after)
    }

    fn keep<'r>(
        &mut self,
        proved: Proved,
        modules: &[&RootModule],
        found: impl Iterator<Item = (&'r Path, Found)>,
    ) -> Option<String> {
        self.found = found.map(|(root, it)| (self.real(root), it)).collect();
        let of_code = |path: &Path| {
            modules.iter().find_map(|RootModule { config, .. }| {
                let (id, file) = config.sources.files().find(|it| it.1.real_path == path)?;
                Some((file.text.clone(), Secrets::in_code(config).mask(config)[id].text.clone()))
            })
        };
        let project = self.project;
        let of_note =
            |path: &Path| project.vfs.read_text(path).ok().map(|it| ((*it).into(), (*it).into()));
        self.mending.keep(proved.texts, project, |it| of_code(it).or_else(|| of_note(it)));
        proved.note
    }
}

impl Found {
    fn check_no_worse(&self, after: &Found) -> Result<(), Refusal> {
        // Any key must be known while planning, so a warning that says so is no fault of the rewrite.
        let counts = |(key, severity): &(_, &Severity)| {
            **severity > Severity::Note && !after.of_strangers.contains(*key)
        };
        match after
            .findings
            .iter()
            .filter(counts)
            .find(|(key, severity)| self.findings.get(key) < Some(severity))
        {
            Some(((oracle, resource), _)) => {
                Err(Refusal::NewFinding(format!("`{oracle}` on `{resource}`")))
            }
            // A finding must be gone, and not only out of the search's reach.
            None if after.edited < self.edited => Err(Refusal::FailsInSimulation),
            None => Ok(()),
        }
    }
}
