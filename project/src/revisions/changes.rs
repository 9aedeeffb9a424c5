//! Which paths differ between two versions, and whether any is among those that a root read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use tfchurn_sim::config::tidy;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::{Kind, Package, Reads};
use tfchurn_sim::limits;

use crate::files::CommitFiles;
use crate::files::git::{Commit, Git, Settings};
use crate::paths::{file_name, is_in_tool_folder, is_terraform_file, relative};
use crate::project::Project;

/// A path is named by its real path in the head, whether or not the head has it.
pub struct Changes {
    base: Project,
    head: Project,
    /// `None` if the base is a folder.
    commits: Option<Commits>,
    listed: OnceLock<BTreeSet<PathBuf>>,
    compared: Mutex<BTreeMap<PathBuf, bool>>,
}

pub(super) struct Commits {
    pub git: Git,
    pub settings: Settings,
    pub base: (Commit, Arc<CommitFiles>),
    /// `None` for the checkout.
    pub head: Option<(Commit, Arc<CommitFiles>)>,
}

impl Changes {
    pub(super) fn new(base: &Project, head: &Project, commits: Option<Commits>) -> Changes {
        Changes {
            base: base.clone(),
            head: head.clone(),
            commits,
            listed: OnceLock::new(),
            compared: Mutex::default(),
        }
    }

    /// The ids of the base's commit and of the head's. Files on disk go by the commit that they are from.
    pub fn commit_ids(&self) -> Option<[String; 2]> {
        let Commits { git, base, head, .. } = self.commits.as_ref()?;
        let head = head.as_ref().map(|it| it.0.clone()).or_else(|| git.find("HEAD").ok()?)?;
        Some([base.0.0.clone(), head.0])
    }

    /// What a path of the head is in the base. A base that is a folder stands for the user's folder alone.
    pub fn in_base(&self, path: &Path) -> PathBuf {
        counterpart(path, &self.head, &self.base)
    }

    pub fn in_head(&self, path: &Path) -> PathBuf {
        counterpart(path, &self.base, &self.head)
    }

    /// Every path that differs, submodules included.
    pub fn all(&self) -> Result<&BTreeSet<PathBuf>, Diagnostic> {
        if self.listed.get().is_none() {
            let candidates: BTreeSet<PathBuf> = match &self.commits {
                Some(Commits { git, settings, base, head }) => {
                    let changed = git.changed(&base.0, head.as_ref().map(|it| &it.0), settings)?;
                    changed
                        .iter()
                        .map(|it| git.top.join(it))
                        .flat_map(|it| self.with_inner_files(it))
                        .collect()
                }
                None => self.with_inner_files(self.head.anchor()).into_iter().collect(),
            };
            _ = self.listed.set(
                candidates
                    .into_iter()
                    .filter(|it| !is_in_tool_folder(it) && self.compare(it))
                    .collect(),
            );
        }
        Ok(self.listed.get_or_init(BTreeSet::new))
    }

    /// `path`, and if it is a folder or a submodule the files under it in either version.
    fn with_inner_files(&self, path: PathBuf) -> Vec<PathBuf> {
        let is_folder = |side: &Project, it: &Path| side.vfs.files().kind(it) == Some(Kind::Folder);
        let before = Some(self.in_base(&path)).filter(|it| is_folder(&self.base, it));
        let before = before
            .into_iter()
            .flat_map(|it| self.base.files_under(&it))
            .map(|it| self.in_head(&it));
        let after = Some(&path)
            .filter(|it| is_folder(&self.head, it))
            .into_iter()
            .flat_map(|it| self.head.files_under(it));
        before.chain(after).chain([path.clone()]).collect()
    }

    /// Whether any path under `folder` differs.
    pub fn are_under(&self, folder: &Path) -> bool {
        self.all().is_ok_and(|all| {
            all.range(folder.to_owned()..).next().is_some_and(|it| it.starts_with(folder))
        })
    }

    /// The same for a path that is most likely nothing at all, without listing all changes for that.
    pub fn touch(&self, path: &Path) -> bool {
        match self.listed.get().is_some() || self.head.vfs.files().kind(path) == Some(Kind::Folder)
        {
            true => self.are_under(path),
            false => self.differs(path),
        }
    }

    /// Whether what is at `path` differs. It costs nothing for the rest of the repository.
    pub fn differs(&self, path: &Path) -> bool {
        let scope =
            self.commits.as_ref().map_or_else(|| self.head.anchor(), |it| it.git.top.clone());
        match self.listed.get().filter(|_| path.starts_with(scope)) {
            Some(all) => all.contains(path),
            None => self.compare(path),
        }
    }

    fn compare(&self, path: &Path) -> bool {
        let known = self.compared.lock().ok().and_then(|it| it.get(path).copied());
        known.unwrap_or_else(|| {
            let (old, new, old_path) =
                (self.base.vfs.files(), self.head.vfs.files(), self.in_base(path));
            let differs = match (old.kind(&old_path), new.kind(path)) {
                (Some(Kind::File), Some(Kind::File)) => {
                    let [old, new] = [
                        old.read(&old_path, limits::STATE_BYTES),
                        new.read(path, limits::STATE_BYTES),
                    ];
                    old.ok().zip(new.ok()).is_none_or(|(old, new)| old != new)
                }
                (Some(Kind::Link), Some(Kind::Link)) => {
                    old.link_target(&old_path).ok() != new.link_target(path).ok()
                }
                (None | Some(Kind::Folder), None | Some(Kind::Folder)) => {
                    self.is_moved_submodule(path)
                }
                (old, new) => old != new,
            };
            self.compared.lock().into_iter().for_each(|mut it| _ = it.insert(path.into(), differs));
            differs
        })
    }

    /// Whether `path` is a submodule in the base, and is at another commit in the head.
    fn is_moved_submodule(&self, path: &Path) -> bool {
        let Some(Commits { git, base, head, .. }) = &self.commits else { return false };
        base.1.submodule_at(path).is_some_and(|old| {
            let new = match head {
                Some(head) => head.1.submodule_at(path),
                None => git.staged(path).map(|it| it.object),
            };
            Some(old) != new
        })
    }

    /// The submodule that holds `path`, if its commit changes and one of the two is not fetched.
    pub fn unfetched_submodule<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let Commits { base, head, .. } = self.commits.as_ref()?;
        let top = path.ancestors().find(|it| base.1.submodule_at(it).is_some())?;
        let is_fetched = base.1.has_submodule_files(top)
            && head.as_ref().is_none_or(|it| it.1.has_submodule_files(top));
        (!is_fetched && self.is_moved_submodule(top)).then_some(top)
    }

    /// What the base read, by the paths of the head.
    pub fn in_terms_of_head(&self, reads: &Reads) -> Reads {
        let all = |paths: &BTreeSet<PathBuf>| paths.iter().map(|it| self.in_head(it)).collect();
        Reads {
            contents: all(&reads.contents),
            probed: all(&reads.probed),
            listed: all(&reads.listed),
            walked: all(&reads.walked),
            packages: reads.packages.clone(),
        }
    }

    /// Whether a root that made these `reads` could come out otherwise in the other version. With
    /// `counts_listings`, a file of code or values that comes or goes counts before it is read.
    pub fn reach(&self, reads: &Reads, counts_listings: bool) -> bool {
        let kind = |side: &Project, path: &Path| {
            side.vfs.files().kind(path).filter(|it| *it != Kind::Folder)
        };
        let comes_or_goes = |it: &PathBuf| {
            self.differs(it) && kind(&self.base, &self.in_base(it)) != kind(&self.head, it)
        };
        let names = |side: &Project, folder: &Path| {
            BTreeSet::from_iter(
                side.vfs
                    .list(folder)
                    .unwrap_or_default()
                    .into_iter()
                    .filter(|it| it.1 != Kind::Folder && is_terraform_file(&it.0))
                    .map(|it| it.0),
            )
        };
        let has_other_names = |it: &PathBuf| match self
            .listed
            .get()
            .filter(|_| it.starts_with(self.head.anchor()))
        {
            Some(all) => all.range(it.clone()..).take_while(|own| own.starts_with(it)).any(|own| {
                own.parent() == Some(it) && is_terraform_file(&file_name(own)) && comes_or_goes(own)
            }),
            None => names(&self.base, &self.in_base(it)) != names(&self.head, it),
        };
        let has_other_files = |it: &PathBuf| {
            self.base.vfs.walk(&self.in_base(it), |_| true) != self.head.vfs.walk(it, |_| true)
        };
        let mut all = reads.contents.iter().chain(&reads.listed).chain(&reads.walked);
        reads.contents.iter().any(|it| !is_in_tool_folder(it) && self.differs(it))
            || reads.probed.iter().any(|it| !is_in_tool_folder(it) && comes_or_goes(it))
            || reads.walked.iter().any(has_other_files)
            || (counts_listings && reads.listed.iter().any(has_other_names))
            || (self.commits.is_none() && reads.contents.iter().any(|it| self.differs(it)))
            || all.any(|it| self.unfetched_submodule(it).is_some())
    }
}

fn counterpart(path: &Path, from: &Project, to: &Project) -> PathBuf {
    if from.folder == to.folder || Package::holding(path).is_some() {
        path.into()
    } else {
        tidy(&to.anchor().join(relative(path, &from.anchor())))
    }
}
