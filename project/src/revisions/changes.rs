//! Finds the paths that differ between two versions, and whether a root read any of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tfchurn_sim::config::tidy;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::{FileKind, FolderPattern, Package, Reads};
use tfchurn_sim::limits;

use crate::files::OpenCommit;
use crate::files::git::{Git, GitSettings};
use crate::memo::Memo;
use crate::paths::{file_name, is_in_tool_folder, is_terraform_file, relative};
use crate::project::Project;

/// The differences between the base and the head, computed on demand. Each path is given as the real
/// path that it has, or would have, in the head.
pub struct ChangedPaths {
    base: Project,
    head: Project,
    /// `None` if the base is a folder.
    commits: Option<Commits>,
    /// Every path that differs, once `all` has listed them.
    listed: OnceLock<BTreeSet<PathBuf>>,
    /// Caches whether each path differs.
    differs_cache: Memo<PathBuf, bool>,
}

/// The commits that are compared.
pub(super) struct Commits {
    pub git: Git,
    pub settings: GitSettings,
    pub base: OpenCommit,
    /// `None` if the head is the checkout.
    pub head: Option<OpenCommit>,
}

impl ChangedPaths {
    pub(super) fn new(base: &Project, head: &Project, commits: Option<Commits>) -> ChangedPaths {
        ChangedPaths {
            base: base.clone(),
            head: head.clone(),
            commits,
            listed: OnceLock::new(),
            differs_cache: Memo::default(),
        }
    }

    /// The commit ids of the base and the head. If the head is the checkout, its id is that of `HEAD`.
    pub fn commit_ids(&self) -> Option<[String; 2]> {
        let Commits { git, base, head, .. } = self.commits.as_ref()?;
        let head = head.as_ref().map(|it| it.id.clone()).or_else(|| git.find("HEAD").ok()?)?;
        Some([base.id.0.clone(), head.0])
    }

    /// Converts a path in the head to the matching path in the base. If the base is a folder, that
    /// folder matches the folder that the user named.
    pub fn in_base(&self, path: &Path) -> PathBuf {
        counterpart(path, &self.head, &self.base)
    }

    /// Maps a path in the base to the head.
    pub fn in_head(&self, path: &Path) -> PathBuf {
        counterpart(path, &self.base, &self.head)
    }

    /// Every path that differs, submodules included.
    pub fn all(&self) -> Result<&BTreeSet<PathBuf>, Diagnostic> {
        if self.listed.get().is_none() {
            let candidates: BTreeSet<PathBuf> = match &self.commits {
                Some(Commits { git, settings, base, head }) => {
                    let changed =
                        git.changed(&base.id, head.as_ref().map(|it| &it.id), settings)?;
                    changed
                        .iter()
                        .map(|it| git.top.join(it))
                        .flat_map(|it| self.with_inner_files(it))
                        .collect()
                }
                None => self.with_inner_files(self.head.real_folder()).into_iter().collect(),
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
        let is_folder =
            |side: &Project, it: &Path| side.vfs.files().kind(it) == Some(FileKind::Folder);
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
    pub fn differs_under(&self, folder: &Path) -> bool {
        self.all().is_ok_and(|all| {
            all.range(folder.to_owned()..).next().is_some_and(|it| it.starts_with(folder))
        })
    }

    /// Whether anything at or under `path` differs. Avoids listing all changes unless `path` is a folder.
    pub fn differs_at_or_under(&self, path: &Path) -> bool {
        match self.listed.get().is_some()
            || self.head.vfs.files().kind(path) == Some(FileKind::Folder)
        {
            true => self.differs_under(path),
            false => self.differs(path),
        }
    }

    /// Whether the entry at `path` differs. The rest of the repository is not examined.
    pub fn differs(&self, path: &Path) -> bool {
        let scope =
            self.commits.as_ref().map_or_else(|| self.head.real_folder(), |it| it.git.top.clone());
        match self.listed.get().filter(|_| path.starts_with(scope)) {
            Some(all) => all.contains(path),
            None => self.compare(path),
        }
    }

    fn compare(&self, path: &Path) -> bool {
        self.differs_cache.get(path.into(), || {
            let (old, new, old_path) =
                (self.base.vfs.files(), self.head.vfs.files(), self.in_base(path));
            match (old.kind(&old_path), new.kind(path)) {
                (Some(FileKind::File), Some(FileKind::File)) => {
                    let [old, new] = [
                        old.read(&old_path, limits::STATE_BYTES),
                        new.read(path, limits::STATE_BYTES),
                    ];
                    old.ok().zip(new.ok()).is_none_or(|(old, new)| old != new)
                }
                (Some(FileKind::Link), Some(FileKind::Link)) => {
                    old.link_target(&old_path).ok() != new.link_target(path).ok()
                }
                (None | Some(FileKind::Folder), None | Some(FileKind::Folder)) => {
                    self.is_moved_submodule(path)
                }
                (old, new) => old != new,
            }
        })
    }

    /// Whether `path` is a submodule in the base, and is at another commit in the head.
    fn is_moved_submodule(&self, path: &Path) -> bool {
        let Some(Commits { git, base, head, .. }) = &self.commits else { return false };
        base.files.submodule_at(path).is_some_and(|old| {
            let new = match head {
                Some(head) => head.files.submodule_at(path),
                None => git.staged(path).map(|it| it.object),
            };
            Some(old) != new
        })
    }

    /// The submodule that contains `path`, if its commit changes and either commit is not fetched.
    pub fn unfetched_submodule<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let Commits { base, head, .. } = self.commits.as_ref()?;
        let top = path.ancestors().find(|it| base.files.submodule_at(it).is_some())?;
        let is_fetched = base.files.has_submodule_files(top)
            && head.as_ref().is_none_or(|it| it.files.has_submodule_files(top));
        (!is_fetched && self.is_moved_submodule(top)).then_some(top)
    }

    /// Converts every path in `reads`, which were made in the base, to the matching path in the
    /// head.
    pub fn reads_in_head(&self, reads: &Reads) -> Reads {
        let all = |paths: &BTreeSet<PathBuf>| paths.iter().map(|it| self.in_head(it)).collect();
        Reads {
            contents: all(&reads.contents),
            probed: all(&reads.probed),
            listed: all(&reads.listed),
            walked: all(&reads.walked),
            patterns: (reads.patterns.iter())
                .map(|it| FolderPattern { folder: self.in_head(&it.folder), ..it.clone() })
                .collect(),
            packages: reads.packages.clone(),
        }
    }

    /// Whether the changes affect a root whose load read the paths in `reads`, so that it could
    /// load differently in the other version. If `counts_listings` is true, they also affect it
    /// when a code or variables file is added to or removed from a folder that it listed.
    pub fn affect(&self, reads: &Reads, counts_listings: bool) -> bool {
        let kind = |side: &Project, path: &Path| {
            side.vfs.files().kind(path).filter(|it| *it != FileKind::Folder)
        };
        let is_added_or_removed = |it: &PathBuf| {
            self.differs(it) && kind(&self.base, &self.in_base(it)) != kind(&self.head, it)
        };
        let names = |side: &Project, folder: &Path| {
            BTreeSet::from_iter(
                side.vfs
                    .list(folder)
                    .unwrap_or_default()
                    .into_iter()
                    .filter(|it| it.1 != FileKind::Folder && is_terraform_file(&it.0))
                    .map(|it| it.0),
            )
        };
        let has_other_names = |it: &PathBuf| match self
            .listed
            .get()
            .filter(|_| it.starts_with(self.head.real_folder()))
        {
            Some(all) => all.range(it.clone()..).take_while(|changed| changed.starts_with(it)).any(
                |changed| {
                    changed.parent() == Some(it)
                        && is_terraform_file(&file_name(changed))
                        && is_added_or_removed(changed)
                },
            ),
            None => names(&self.base, &self.in_base(it)) != names(&self.head, it),
        };
        let has_other_files = |it: &PathBuf| {
            self.base.vfs.walk(&self.in_base(it), |_| true) != self.head.vfs.walk(it, |_| true)
        };
        let has_other_matches = |it: &FolderPattern| {
            let in_base = FolderPattern { folder: self.in_base(&it.folder), ..it.clone() };
            self.base.vfs.files_matching(&in_base) != self.head.vfs.files_matching(it)
        };
        reads.contents.iter().any(|it| !is_in_tool_folder(it) && self.differs(it))
            || reads.probed.iter().any(|it| !is_in_tool_folder(it) && is_added_or_removed(it))
            || reads.walked.iter().any(has_other_files)
            || reads.patterns.iter().any(has_other_matches)
            || (counts_listings && reads.listed.iter().any(has_other_names))
            || (self.commits.is_none() && reads.contents.iter().any(|it| self.differs(it)))
            || reads.paths().any(|it| self.unfetched_submodule(it).is_some())
    }
}

fn counterpart(path: &Path, from: &Project, to: &Project) -> PathBuf {
    if from.folder == to.folder || Package::top_containing(path).is_some() {
        path.into()
    } else {
        tidy(&to.real_folder().join(relative(path, &from.real_folder())))
    }
}
