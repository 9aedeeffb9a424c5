//! [`Project`]: one revision of a user's repository, with cached answers about its files and layout.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use tfchurn_sim::config::Folder;
use tfchurn_sim::files::{PackageRequest, Reads, Tracking, Vfs};

use tfchurn_sim::source::FileId;
use tfchurn_sim::syntax;
use tfchurn_sim::value::Text;

use crate::files::git::{Commit, Git};
use crate::files::{Checkout, CommitFiles, Overlay, Unsaved};
use crate::layout::{Layout, LayoutFiles};
use crate::memo::Memo;
use crate::paths::{file_name, has_code, is_in_tool_folder, is_terraform_file, joined, relative};
use crate::remote::submodules::AbsentSubmodule;
use crate::remote::{Remote, RemoteResolver};
use crate::scripts::Scripts;
use crate::settings::{SETTINGS_FILE, Settings};
use crate::terragrunt::has_unit_file;
use crate::upstream::UpstreamCache;

/// One revision of a repository, seen from the folder that the user named. Clones are cheap and share
/// their caches.
#[derive(Clone, Debug)]
pub struct Project {
    pub vfs: Vfs,
    /// The folder that the user named, as they spelled it.
    pub folder: PathBuf,
    /// The real path of the top of the repository.
    pub top: PathBuf,
    /// `None` for files in memory.
    pub(crate) checkout: Option<Arc<Checkout>>,
    /// When `diff` compares two folders, the real path of the folder on the other side of the
    /// comparison.
    pub(crate) other_copy: Option<PathBuf>,
    resolver: Arc<RemoteResolver>,
    /// The submodules that are not on disk, in this revision or in the one that it is compared with.
    pub(crate) absent: Arc<[AbsentSubmodule]>,
    cache: Arc<ProjectCache>,
    pub(crate) upstream: Arc<UpstreamCache>,
}

/// Answers that are computed on first use.
#[derive(Debug, Default)]
struct ProjectCache {
    terraform_files: OnceLock<Vec<PathBuf>>,
    layout: OnceLock<Layout>,
    /// These two are keyed by the path as text, which is faster to compare than its components.
    has_code: Memo<OsString, bool>,
    has_unit_file: Memo<OsString, bool>,
    assigned_names: Mutex<BTreeMap<PathBuf, Arc<BTreeSet<Text>>>>,
    scripts: OnceLock<Scripts>,
    declared_files: OnceLock<BTreeSet<PathBuf>>,
    committed: OnceLock<Option<Vec<Project>>>,
}

impl Project {
    /// Opens the repository on disk that contains `folder`.
    pub fn open(folder: &Path) -> Project {
        Project::open_with(folder, &Remote::default())
    }

    /// Like [`Project::open`], and also finds the remote code that `remote` already has.
    pub fn open_with(folder: &Path, remote: &Remote) -> Project {
        let resolver = Arc::new(RemoteResolver::new(remote));
        let checkout = Arc::new(Checkout::with_packages(resolver.clone()));
        let project = Project {
            checkout: Some(checkout.clone()),
            resolver,
            ..Project::new(Vfs::new(checkout.clone()), folder)
        };
        let absent =
            project.git().map(|it| AbsentSubmodule::all(&it, &checkout, None)).unwrap_or_default();
        for submodule in &absent {
            submodule
                .downloaded(&checkout)
                .into_iter()
                .for_each(|it| checkout.mount(&submodule.path, it));
        }
        Project { absent: absent.into(), ..project }
    }

    pub fn remote(&self) -> &Remote {
        &self.resolver.remote
    }

    pub fn may_fetch(&self) -> bool {
        self.remote().fetcher.as_ref().is_some_and(|it| it.may_fetch())
    }

    /// Downloads `requests`. Returns whether reopening the project would find different remote code.
    pub fn fetch(&self, requests: BTreeSet<PackageRequest>) -> bool {
        self.checkout.as_ref().is_some_and(|it| self.resolver.fetch(requests, it))
    }

    /// The real paths of the submodules that are not on the disk.
    pub fn absent_submodules(&self) -> impl Iterator<Item = &Path> {
        self.absent.iter().map(|it| &*it.path)
    }

    /// Requests for the submodules that are not on disk and that `reads` tried to look inside.
    pub fn submodules_in(&self, reads: &Reads) -> BTreeSet<PackageRequest> {
        let is_read =
            |submodule: &&AbsentSubmodule| reads.paths().any(|it| it.starts_with(&submodule.path));
        self.absent.iter().filter(is_read).map(|it| it.request.clone()).collect()
    }

    /// The top of the repository is the git checkout that contains `folder`. Without one, it is the
    /// working directory if `folder` is a plain relative path, and otherwise `folder` itself.
    pub fn new(vfs: Vfs, folder: &Path) -> Project {
        let is_under_cwd = folder.components().all(|it| matches!(it, Component::Normal(_)));
        let fallback = || vfs.real(if is_under_cwd { Path::new(".") } else { folder });
        let top = vfs.checkout_of(folder).unwrap_or_else(fallback);
        Project {
            vfs,
            folder: folder.into(),
            top,
            checkout: None,
            other_copy: None,
            resolver: Arc::default(),
            absent: Arc::default(),
            cache: Arc::default(),
            upstream: Arc::default(),
        }
    }

    /// The same project in another version of the files, with empty caches.
    #[must_use]
    pub(crate) fn with_vfs(&self, vfs: Vfs) -> Project {
        Project { vfs, cache: Arc::default(), upstream: Arc::default(), ..self.clone() }
    }

    /// The same project with the unsaved `texts` laid over its files. The texts must not change any
    /// folder's role, because the cached layout is reused.
    #[must_use]
    pub fn with_unsaved(&self, texts: Unsaved) -> Project {
        Project { vfs: Overlay::over(&self.vfs, texts), upstream: Arc::default(), ..self.clone() }
    }

    /// The same project, with a new and empty record of the paths that are read through it.
    #[must_use]
    pub fn tracking_reads(&self) -> Project {
        Project { vfs: self.vfs.tracking_reads(), ..self.clone() }
    }

    #[must_use]
    pub fn unrecorded(&self) -> Project {
        Project { vfs: self.vfs.unrecorded(), ..self.clone() }
    }

    pub(crate) fn git(&self) -> Option<Git> {
        self.checkout.as_ref().and(self.vfs.checkout_of(&self.folder)).map(|top| Git { top })
    }

    pub(crate) fn at_commit(&self, commit: Commit) -> Option<Project> {
        let git = self.git()?;
        let files = CommitFiles::in_checkout(&git, commit, self.checkout.clone()?, git.settings());
        Some(self.with_vfs(Vfs::new(Arc::new(files))))
    }

    /// The revisions that are most likely to be deployed: `HEAD`, and its merge base with the default
    /// branch. Returns `None` if the project is not in a readable git repository.
    pub fn committed_revisions(&self) -> Option<Vec<Project>> {
        self.cache.committed.get_or_init(|| self.find_committed()).clone()
    }

    fn find_committed(&self) -> Option<Vec<Project>> {
        let git = self.git().filter(Git::is_readable)?;
        let mut commits = Vec::from_iter(git.find("HEAD").ok().flatten());
        let default = git.base("origin/HEAD", "HEAD").ok().filter(|it| !commits.contains(it));
        commits.extend(default);
        commits.into_iter().map(|it| self.at_commit(it)).collect()
    }

    /// The folder `subfolder`, which is relative to the folder that the user named.
    pub fn folder_at(&self, subfolder: &Path) -> Folder {
        Folder::new(&self.vfs, joined(&self.folder, subfolder))
    }

    /// The real path of the folder that the user named. When `diff` compares two copies of a
    /// repository, a path relative to this folder means the same file in both.
    pub fn real_folder(&self) -> PathBuf {
        self.vfs.real(&self.folder)
    }

    /// When `diff` compares two folders, whether the real path `path` belongs to the other side of
    /// the comparison, because it shares a longer prefix with that side's folder.
    pub(crate) fn is_in_other_copy(&self, path: &Path) -> bool {
        let shared_depth =
            |folder: &Path| path.iter().zip(folder).take_while(|it| it.0 == it.1).count();
        self.other_copy
            .as_ref()
            .is_some_and(|it| shared_depth(it) > shared_depth(&self.real_folder()))
    }

    /// `path` relative to the top of the repository.
    pub fn name_of(&self, path: &Path) -> String {
        relative(&self.vfs.real(path), &self.top)
    }

    /// The real path of each file under `top`, except in tool folders and in folders that git ignores.
    /// Ignore rules are not applied if `top` itself is ignored.
    pub(crate) fn files_under(&self, top: &Path) -> Vec<PathBuf> {
        let (vfs, top) = (self.vfs.unrecorded(), self.vfs.real(top));
        let is_top_ignored = vfs.tracking(&top) == Tracking::Ignored;
        let enters = |folder: &Path| {
            !is_in_tool_folder(folder)
                && (is_top_ignored || vfs.tracking(&top.join(folder)) != Tracking::Ignored)
        };
        vfs.walk(&top, enters).into_iter().map(|it| top.join(it)).collect()
    }

    /// The code, variables and settings files of the whole repository. They are listed from git's
    /// index where possible, which is faster than scanning the disk.
    pub(crate) fn terraform_files(&self) -> &[PathBuf] {
        self.cache.terraform_files.get_or_init(|| {
            let is_wanted = |path: &str| {
                let name = path.rsplit('/').next().unwrap_or(path);
                is_terraform_file(name) || name == SETTINGS_FILE
            };
            let git = self.git().zip(self.checkout.as_ref());
            git.and_then(|(git, it)| it.tracked(&git.top, is_wanted)).unwrap_or_else(|| {
                let mut all = self.files_under(&self.top);
                all.retain(|it| is_wanted(&file_name(it)));
                all
            })
        })
    }

    pub(crate) fn tree(&self) -> LayoutFiles {
        LayoutFiles {
            vfs: self.vfs.unrecorded(),
            top: self.top.clone(),
            anchor: self.real_folder(),
        }
    }

    /// The layout of the folders under the user's folder. It is not cached.
    pub fn layout_below(&self) -> Layout {
        Layout::under(&self.tree(), &self.folder, &|_| None)
    }

    /// The layout of the whole repository.
    pub fn layout(&self) -> &Layout {
        if self.cache.layout.get().is_none() {
            // The layout is built outside `get_or_init`. Building it uses the thread pool, which
            // could deadlock if its threads were blocked waiting for the cell.
            _ = self.cache.layout.set(Layout::under(&self.tree(), &self.top, &|_| None));
        }
        self.cache.layout.get_or_init(Layout::default)
    }

    /// Whether the folder at the real path `folder` directly contains a module file.
    pub(crate) fn has_code(&self, folder: &Path) -> bool {
        self.cache.has_code.get(folder.into(), || has_code(&self.vfs.unrecorded(), folder))
    }

    /// Whether the folder at the real path `folder` directly contains a `terragrunt.hcl`.
    pub(crate) fn has_unit_file(&self, folder: &Path) -> bool {
        self.cache
            .has_unit_file
            .get(folder.into(), || has_unit_file(&self.vfs.unrecorded(), folder))
    }

    /// The names that the variables file at the real path `file` sets. `None` if it cannot be read.
    pub(crate) fn assigned_in(&self, file: &Path) -> Option<Arc<BTreeSet<Text>>> {
        if let Some(cached) = self.cache.assigned_names.lock().ok()?.get(file) {
            return Some(cached.clone());
        }
        let names = Arc::new(self.assignments(file)?.into_keys().collect());
        self.cache.assigned_names.lock().ok()?.insert(file.into(), Arc::clone(&names));
        Some(names)
    }

    /// The source text of each value that the file at the real path `file` assigns. Returns `None` if
    /// the file does not parse as a variables file.
    pub fn assignments(&self, file: &Path) -> Option<BTreeMap<Text, String>> {
        let text = self.vfs.unrecorded().read_text(file).ok()?;
        let is_json = file.extension().is_some_and(|it| it == "json");
        let parse = if is_json { syntax::parse_json_values } else { syntax::parse_body };
        let body = parse(&text, FileId::default()).ok()?;
        Some(body.attributes.into_iter().map(|it| (it.name.text, it.value.to_string())).collect())
    }

    /// The real paths of the variables files that any `environment` block in the repository names.
    pub(crate) fn declared_files(&self) -> &BTreeSet<PathBuf> {
        let vfs = self.vfs.unrecorded();
        let of_folder = |folder: &Path| {
            let environments =
                Settings::read(&Folder::new(&vfs, folder)).unwrap_or_default().environments;
            Vec::from_iter(
                environments
                    .iter()
                    .flat_map(|it| &it.var_files)
                    .map(|it| vfs.real(&folder.join(it))),
            )
        };
        self.cache.declared_files.get_or_init(|| {
            let settings = self.terraform_files().iter().filter(|it| it.ends_with(SETTINGS_FILE));
            settings.filter_map(|it| it.parent()).flat_map(of_folder).collect()
        })
    }

    pub(crate) fn scripts(&self) -> &Scripts {
        self.cache.scripts.get_or_init(|| Scripts::among(&self.vfs, self.files_under(&self.top)))
    }

    /// A committed code, variables or settings file that a sparse checkout leaves out, if there is one.
    pub fn left_out_file(&self) -> Option<&Path> {
        let (checkout, vfs) = (self.checkout.as_ref()?, self.vfs.unrecorded());
        self.terraform_files()
            .iter()
            .map(PathBuf::as_path)
            .find(|it| checkout.is_left_out(it) && !vfs.exists(it))
    }
}
