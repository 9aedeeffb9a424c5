//! The two versions that `diff` compares: the base and the head. Each may be a commit or a folder.

mod changes;

mod pairs;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use changes::ChangedPaths;
use changes::Commits;

pub use pairs::RootPair;
use tfchurn_sim::config::ModuleFile;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::{Reads, Vfs};
use tfchurn_sim::scenario::VariableSource;

use crate::case_folder::CaseFolder;
use crate::files::git::{Commit, Git};
use crate::files::{Checkout, CommitFiles, OpenCommit, Sparse, Unsaved};
use crate::layout::{Layout, Outline, Role};
use crate::paths::{file_name, joined, named_like, relative};
use crate::project::Project;
use crate::remote::submodules::AbsentSubmodule;
use crate::root::{RootModule, RootOptions};
use crate::terragrunt::has_unit_file;

/// The versions before and after a change, and what differs between them.
pub struct Revisions {
    pub base: Project,
    pub head: Project,
    /// The revision or folder that the user gave as the base, as they typed it.
    pub base_name: String,
    pub changes: Arc<ChangedPaths>,
}

/// One of the two versions.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Base,
    Head,
}

impl Revisions {
    /// `base` is a git revision, or another copy of the project's folder. `head` is a git revision,
    /// and defaults to the project's current files.
    pub fn open(
        base: &str,
        head: Option<&str>,
        project: &Project,
    ) -> Result<Revisions, Diagnostic> {
        let git = project.git().zip(project.checkout.clone()).ok_or_else(|| {
            Diagnostic::new(format!(
                "`{}` is not in a git repository, so it has no revisions",
                project.folder.display()
            ))
            .with_help("give `--base` a folder that holds the earlier version, and no `--head`")
        });
        let is_folder = project.vfs.is_folder(base.as_ref());
        if is_folder && git.as_ref().is_ok_and(|it| it.0.find(base).is_ok_and(|it| it.is_some())) {
            return Err(Diagnostic::new(format!("`{base}` is both a revision and a folder"))
                .with_help(format!("give `./{base}` for the folder, or `heads/{base}` or `tags/{base}` for the revision")));
        }
        let other_folder = || {
            let mut other = Project::new(project.vfs.clone(), base.as_ref());
            other.checkout.clone_from(&project.checkout);
            other
        };
        if is_folder && head.is_none() {
            return Ok(Revisions::new(other_folder(), project.clone(), base, None));
        }
        let (git, checkout) = git?;
        let find_base =
            |git: &Git| (!is_folder).then(|| git.base(base, head.unwrap_or("HEAD"))).transpose();
        let (earlier, settings) = rayon::join(|| find_base(&git), || git.settings());
        let files = |id: Commit| OpenCommit {
            files: Arc::new(CommitFiles::in_checkout(
                &git,
                id.clone(),
                checkout.clone(),
                settings.clone(),
            )),
            id,
        };
        let (earlier, later) =
            (earlier?.map(files), head.map(|it| git.commit(it)).transpose()?.map(files));
        let mut later_project = match &later {
            Some(commit) => project.with_vfs(Vfs::new(commit.files.clone())),
            None if settings.is_sparse => {
                let sparse =
                    Sparse { checkout: checkout.clone(), commit: files(git.commit("HEAD")?).files };
                project.with_vfs(Vfs::new(Arc::new(sparse)))
            }
            None => project.clone(),
        };
        let earlier_project = earlier
            .as_ref()
            .map_or_else(other_folder, |it| project.with_vfs(Vfs::new(it.files.clone())));
        let absent = attach_submodules(project, &git, &checkout, earlier.as_ref(), later.as_ref());
        later_project.absent = absent.into();
        let commits = earlier.map(|base| Commits { git, settings, base, head: later });
        Ok(Revisions::new(earlier_project, later_project, base, commits))
    }

    /// Compares two projects without git, such as two in memory.
    pub fn between(base: Project, head: Project) -> Revisions {
        let name = base.folder.display().to_string();
        Revisions::new(base, head, &name, None)
    }

    fn new(
        mut base: Project,
        mut head: Project,
        name: &str,
        commits: Option<Commits>,
    ) -> Revisions {
        if base.folder != head.folder {
            (base.other_copy, head.other_copy) =
                (Some(head.real_folder()), Some(base.real_folder()));
        }
        let changes = Arc::new(ChangedPaths::new(&base, &head, commits));
        Revisions { base, head, base_name: name.into(), changes }
    }

    /// Lays `texts` over the head's files. The changes are not recomputed, so the texts must affect
    /// only roots that the change already reaches.
    #[must_use]
    pub fn with_unsaved(&self, texts: Unsaved) -> Revisions {
        let (base, base_name) = (self.base.clone(), self.base_name.clone());
        Revisions {
            base,
            head: self.head.with_unsaved(texts),
            base_name,
            changes: self.changes.clone(),
        }
    }

    /// The folder of a root, as the user would name it.
    pub fn folder_of(&self, pair: &RootPair) -> PathBuf {
        joined(&self.head.folder, pair.place())
    }

    /// Returns every path that was read through `base` or `head`, converted to paths in the head.
    /// Both projects must have been set up to record their reads.
    pub fn reads_of(&self, [base, head]: &[Project; 2]) -> Reads {
        let mut reads = head.vfs.reads();
        reads.extend(&self.changes.reads_in_head(&base.vfs.reads()));
        reads
    }

    /// The pair for the user's folder itself, when the comparison is not recursive.
    pub fn only_pair(&self) -> Result<RootPair, Diagnostic> {
        let is_root = |it: &Project| {
            let folder = it.real_folder();
            it.has_code(&folder)
                || (!it.vfs.exists(&folder) || has_unit_file(&it.vfs, &folder))
                    && Outline::of(&it.tree(), &folder, true).has_code
        };
        let [base, head] = [&self.base, &self.head].map(|it| is_root(it).then(PathBuf::new));
        match (base, head) {
            (None, None) => Err(Diagnostic::new(format!(
                "`{}` has no .tf file in either version",
                self.head.folder.display()
            ))
            .with_help("`--recursive` compares the folders under it")),
            (None, head) if self.base.folder == self.head.folder => {
                let name = self.head.name_of(&self.head.folder);
                let all = pairs::between(self.base.layout(), self.head.layout());
                let earlier = all
                    .into_iter()
                    .find(|it| it.head.as_deref() == Some(name.as_ref()))
                    .and_then(|it| it.base);
                let base = earlier
                    .map(|it| relative(&self.base.top.join(it), &self.base.real_folder()).into());
                Ok(RootPair { base, head, role: None })
            }
            (base, head) => Ok(RootPair { base, head, role: None }),
        }
    }

    /// A pair for every root under the user's folder, and the layouts of the base and the head.
    pub fn all_pairs(&self) -> Result<(Vec<RootPair>, [Layout; 2]), Diagnostic> {
        let (changed, head) = rayon::join(|| self.changes.all(), || self.head.layout_below());
        let changed = changed?;
        let is_code_only = changed.iter().all(|it| ModuleFile::named(&file_name(it)).is_some());
        let cached_outline = |folder: &Path| {
            let in_head =
                head.folders.get(folder).filter(|_| self.base.folder == self.head.folder)?;
            let is_changed = |it: &Path| self.changes.differs_under(it);
            let is_same = !is_changed(folder)
                && (in_head.role != Role::Unit
                    || (is_code_only && !in_head.outline.calls.iter().any(|it| is_changed(it))));
            is_same.then(|| in_head.outline.clone())
        };
        let base = Layout::under(&self.base.tree(), &self.base.folder, &cached_outline);
        Ok((pairs::between(&base, &head), [base, head]))
    }

    /// Loads one side of `pair` with that version's variables files, or returns `None` if that side
    /// lacks the root. `project` is the project for `side`. It is passed in so that the caller can
    /// use a copy that records which files are read.
    pub fn load(
        &self,
        project: &Project,
        pair: &RootPair,
        side: Side,
        given: &RootOptions,
    ) -> Result<Option<RootModule>, Diagnostic> {
        let Some(subfolder) = (if side == Side::Base { &pair.base } else { &pair.head }) else {
            return Ok(None);
        };
        let (folder, mut given) =
            CaseFolder::of(project, subfolder)?.root_module(given.clone(), project)?;
        let [in_side, in_head] =
            [project.real_folder().join(subfolder), self.head.real_folder().join(pair.place())]
                .map(|it| project.vfs.real(&it));
        for source in given.variables.iter_mut().filter(|_| side == Side::Base) {
            if let VariableSource::File(file) = source {
                let real = self.head.vfs.real(file);
                let places = [
                    project.vfs.real(&in_side.join(relative(&real, &in_head))),
                    self.changes.in_base(&real),
                ];
                let found = places
                    .into_iter()
                    .find(|it| project.vfs.is_file(it))
                    .map(|it| named_like(&project.vfs, &it, &project.folder));
                *file = found.unwrap_or(file.clone());
            }
        }
        if side == Side::Base {
            // The base also uses the files that `tfchurn learn` wrote in the head, since facts
            // about a provider version are true in every commit.
            crate::learned::add(&self.head.vfs, &in_head, &mut given.load)?;
            if self.base.folder == self.head.folder && in_side != in_head {
                given.load.installed_in = relative(&in_head, &in_side).into();
            }
        }
        if let Some(earlier) = pair.base.as_ref().filter(|_| self.base.folder != self.head.folder) {
            let other =
                if side == Side::Base { in_head } else { self.base.real_folder().join(earlier) };
            given.load.other_installation = Some(relative(&other, &in_side).into());
            given.load.relocation =
                (side == Side::Base).then(|| (self.base.real_folder(), self.head.real_folder()));
        }
        // A `-var` may be meant for a variable that only the other version declares, so undeclared
        // variables are allowed.
        (given.allows_undeclared, given.is_compared, given.role) = (true, true, pair.role);
        given.base = (side == Side::Head).then(|| self.base.clone());
        RootModule::in_folder(project, folder, &given).map(Some)
    }
}

/// Gives the base's and the head's commits the downloaded copies of their absent submodules, and
/// returns all the absent submodules. If a submodule is downloaded for only one side, neither side
/// gets a copy, because otherwise all its files would seem to be added or removed.
fn attach_submodules(
    project: &Project,
    git: &Git,
    checkout: &Checkout,
    base: Option<&OpenCommit>,
    head: Option<&OpenCommit>,
) -> Vec<AbsentSubmodule> {
    let mut all = Vec::from_iter(
        project.absent.iter().filter(|_| head.is_none()).map(|it| (it.clone(), None)),
    );
    for commit in base.into_iter().chain(head) {
        all.extend(
            AbsentSubmodule::all(git, checkout, Some(commit))
                .into_iter()
                .map(|it| (it, Some(&commit.files))),
        );
    }
    for (submodule, files) in &all {
        let is_on_all_sides =
            all.iter().all(|it| it.0.path != submodule.path || it.0.downloaded(checkout).is_some());
        match (submodule.downloaded(checkout).filter(|_| is_on_all_sides), files) {
            (Some(copy), Some(files)) => files.attach(&submodule.path, copy),
            (Some(_), None) => {}
            (None, _) => checkout.unmount(&submodule.path),
        }
    }
    all.into_iter().map(|it| it.0).collect()
}
