//! One revision of a user's repository. What is asked of it is worked out once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use tfchurn_sim::config::Folder;
use tfchurn_sim::files::{Reads, Request, Tracking, Vfs};

use tfchurn_sim::source::FileId;
use tfchurn_sim::syntax;
use tfchurn_sim::value::Text;

use crate::files::git::{Commit, Git};
use crate::files::{Checkout, CommitFiles, Overlay, Unsaved};
use crate::layout::{Layout, Tree};
use crate::paths::{file_name, has_code, is_in_tool_folder, is_terraform_file, joined, relative};
use crate::remote::submodules::Absent;
use crate::remote::{Library, Remote};
use crate::scripts::Scripts;
use crate::settings::{SETTINGS_FILE, Settings};
use crate::upstream::Upstream;

/// A clone is cheap, and shares what has been worked out.
#[derive(Clone, Debug)]
pub struct Project {
    pub vfs: Vfs,
    /// The folder that the user named, as they name it.
    pub folder: PathBuf,
    /// The real path of the top of the repository.
    pub top: PathBuf,
    /// `None` for files in memory.
    pub(crate) checkout: Option<Arc<Checkout>>,
    /// The real path of another version of the user's folder, which it is compared with.
    pub(crate) other_copy: Option<PathBuf>,
    library: Arc<Library>,
    /// The submodules that it, or the other side of a change, lacks on the disk.
    pub(crate) absent: Arc<[Absent]>,
    index: Arc<Index>,
    pub(crate) upstream: Arc<Upstream>,
}

#[derive(Debug, Default)]
struct Index {
    terraform_files: OnceLock<Vec<PathBuf>>,
    layout: OnceLock<Layout>,
    has_code: Mutex<BTreeMap<PathBuf, bool>>,
    assigned_names: Mutex<BTreeMap<PathBuf, Arc<BTreeSet<Text>>>>,
    scripts: OnceLock<Scripts>,
    declared_files: OnceLock<BTreeSet<PathBuf>>,
    committed: OnceLock<Option<Vec<Project>>>,
}

impl Project {
    /// The files on disk around `folder`.
    pub fn open(folder: &Path) -> Project {
        Project::open_with(folder, &Remote::default())
    }

    /// The same, with the remote code that `remote` has at hand.
    pub fn open_with(folder: &Path, remote: &Remote) -> Project {
        let library = Arc::new(Library::new(remote));
        let checkout = Arc::new(Checkout::with_packages(library.clone()));
        let project = Project {
            checkout: Some(checkout.clone()),
            library,
            ..Project::new(Vfs::new(checkout.clone()), folder)
        };
        let absent = project.git().map(|it| Absent::all(&it, &checkout, None)).unwrap_or_default();
        for own in &absent {
            own.downloaded(&checkout).into_iter().for_each(|it| checkout.mount(&own.path, it));
        }
        Project { absent: absent.into(), ..project }
    }

    pub fn remote(&self) -> &Remote {
        &self.library.remote
    }

    pub fn may_fetch(&self) -> bool {
        self.remote().fetcher.as_ref().is_some_and(|it| it.may_fetch())
    }

    /// Tells whether opening the project again would give other remote code.
    pub fn fetch(&self, requests: BTreeSet<Request>) -> bool {
        self.checkout.as_ref().is_some_and(|it| self.library.fetch(requests, it))
    }

    /// The real paths of the submodules that are not on the disk.
    pub fn absent_submodules(&self) -> impl Iterator<Item = &Path> {
        self.absent.iter().map(|it| &*it.path)
    }

    /// The submodules that `reads` lead into, and that are not on the disk.
    pub fn submodules_in(&self, reads: &Reads) -> BTreeSet<Request> {
        let all = [&reads.contents, &reads.probed, &reads.listed, &reads.walked];
        let is_read = |own: &&Absent| {
            all.iter().any(|it| {
                it.range(own.path.clone()..).next().is_some_and(|it| it.starts_with(&own.path))
            })
        };
        self.absent.iter().filter(is_read).map(|it| it.request.clone()).collect()
    }

    /// The repository is the git checkout that holds `folder`. With none, it is the working
    /// directory if the path leads down from there, and otherwise the folder itself.
    pub fn new(vfs: Vfs, folder: &Path) -> Project {
        let leads_down = folder.components().all(|it| matches!(it, Component::Normal(_)));
        let alone = || vfs.real(if leads_down { Path::new(".") } else { folder });
        let top = vfs.checkout_of(folder).unwrap_or_else(alone);
        Project {
            vfs,
            folder: folder.into(),
            top,
            checkout: None,
            other_copy: None,
            library: Arc::default(),
            absent: Arc::default(),
            index: Arc::default(),
            upstream: Arc::default(),
        }
    }

    /// The same paths in another version of the files.
    #[must_use]
    pub(crate) fn with_vfs(&self, vfs: Vfs) -> Project {
        Project { vfs, index: Arc::default(), upstream: Arc::default(), ..self.clone() }
    }

    /// With `texts` in place of its files. They change no folder's role, so the index is kept.
    #[must_use]
    pub fn with_unsaved(&self, texts: Unsaved) -> Project {
        Project { vfs: Overlay::over(&self.vfs, texts), upstream: Arc::default(), ..self.clone() }
    }

    /// The same, with a new record of what is read through it.
    #[must_use]
    pub fn recording(&self) -> Project {
        Project { vfs: self.vfs.recording(), ..self.clone() }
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

    /// The versions of it that are the most likely to be deployed: the last commit, and the one at
    /// which that left the default branch. `None` if git does not keep it.
    pub fn committed(&self) -> Option<Vec<Project>> {
        self.index.committed.get_or_init(|| self.find_committed()).clone()
    }

    fn find_committed(&self) -> Option<Vec<Project>> {
        let git = self.git().filter(Git::is_readable)?;
        let mut commits = Vec::from_iter(git.find("HEAD").ok().flatten());
        let default = git.base("origin/HEAD", "HEAD").ok().filter(|it| !commits.contains(it));
        commits.extend(default);
        commits.into_iter().map(|it| self.at_commit(it)).collect()
    }

    /// The folder at `below` under the user's.
    pub fn folder_at(&self, below: &Path) -> Folder {
        Folder::new(&self.vfs, joined(&self.folder, below))
    }

    /// The real path of the user's folder. Two copies of a repository agree on paths from here.
    pub fn anchor(&self) -> PathBuf {
        self.vfs.real(&self.folder)
    }

    /// Whether the real path `path` is nearer to the other version of the user's folder than to this one.
    pub(crate) fn is_in_other_copy(&self, path: &Path) -> bool {
        let nearness =
            |folder: &Path| path.iter().zip(folder).take_while(|it| it.0 == it.1).count();
        self.other_copy.as_ref().is_some_and(|it| nearness(it) > nearness(&self.anchor()))
    }

    /// A path from the top of the repository.
    pub fn name_of(&self, path: &Path) -> String {
        relative(&self.vfs.real(path), &self.top)
    }

    /// The real path of each file under `top`, but for what git ignores and what tools keep.
    pub(crate) fn files_under(&self, top: &Path) -> Vec<PathBuf> {
        let (vfs, top) = (self.vfs.unrecorded(), self.vfs.real(top));
        let is_named = vfs.tracking(&top) == Tracking::Ignored;
        let enters = |folder: &Path| {
            !is_in_tool_folder(folder)
                && (is_named || vfs.tracking(&top.join(folder)) != Tracking::Ignored)
        };
        vfs.walk(&top, enters).into_iter().map(|it| top.join(it)).collect()
    }

    /// Those of code, values and settings in the whole repository. Git's index lists them without a walk.
    pub(crate) fn terraform_files(&self) -> &[PathBuf] {
        self.index.terraform_files.get_or_init(|| {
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

    pub(crate) fn tree(&self) -> Tree {
        Tree { vfs: self.vfs.unrecorded(), top: self.top.clone(), anchor: self.anchor() }
    }

    /// Of what is under the user's folder.
    pub fn layout_below(&self) -> Layout {
        Layout::under(&self.tree(), &self.folder, &|_| None)
    }

    /// Of the whole repository.
    pub fn layout(&self) -> &Layout {
        if self.index.layout.get().is_none() {
            // It is built on several threads, and one that waits here may be needed for that.
            _ = self.index.layout.set(Layout::under(&self.tree(), &self.top, &|_| None));
        }
        self.index.layout.get_or_init(Layout::default)
    }

    /// Whether the folder at the real path `folder` holds code of its own.
    pub(crate) fn has_code(&self, folder: &Path) -> bool {
        let known = self.index.has_code.lock().ok().and_then(|it| it.get(folder).copied());
        known.unwrap_or_else(|| {
            let answer = has_code(&self.vfs.unrecorded(), folder);
            self.index
                .has_code
                .lock()
                .into_iter()
                .for_each(|mut it| _ = it.insert(folder.into(), answer));
            answer
        })
    }

    /// The names that the variables file at the real path `file` sets. `None` if it cannot be read.
    pub(crate) fn assigned_in(&self, file: &Path) -> Option<Arc<BTreeSet<Text>>> {
        if let Some(known) = self.index.assigned_names.lock().ok()?.get(file) {
            return Some(known.clone());
        }
        let names = Arc::new(self.assignments(file)?.into_keys().collect());
        self.index.assigned_names.lock().ok()?.insert(file.into(), Arc::clone(&names));
        Some(names)
    }

    /// What the file at the real path `file` assigns, as it is written, if it reads as a variables file.
    pub fn assignments(&self, file: &Path) -> Option<BTreeMap<Text, String>> {
        let text = self.vfs.unrecorded().read_text(file).ok()?;
        let is_json = file.extension().is_some_and(|it| it == "json");
        let parse = if is_json { syntax::parse_json_values } else { syntax::parse_body };
        let body = parse(&text, FileId::default()).ok()?;
        Some(body.attributes.into_iter().map(|it| (it.name.text, it.value.to_string())).collect())
    }

    /// The real paths of the variables files that some folder's settings give to an environment.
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
        self.index.declared_files.get_or_init(|| {
            let settings = self.terraform_files().iter().filter(|it| it.ends_with(SETTINGS_FILE));
            settings.filter_map(|it| it.parent()).flat_map(of_folder).collect()
        })
    }

    pub(crate) fn scripts(&self) -> &Scripts {
        self.index.scripts.get_or_init(|| Scripts::among(&self.vfs, self.files_under(&self.top)))
    }

    /// A file of code or values that is committed, and that a sparse checkout leaves out.
    pub fn left_out_file(&self) -> Option<&Path> {
        let (checkout, vfs) = (self.checkout.as_ref()?, self.vfs.unrecorded());
        self.terraform_files()
            .iter()
            .map(PathBuf::as_path)
            .find(|it| checkout.is_left_out(it) && !vfs.exists(it))
    }
}
