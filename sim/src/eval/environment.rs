//! Gives expressions access to a configuration's files, confined to its repository. File contents
//! and parsed templates are cached here, and shared by every run of the configuration.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::Lowered;
use crate::assumptions::Placeholders;
use crate::diagnostic::SpanError;
use crate::files::tidy;
use crate::folder::Folder;
use crate::functions::{FOLDER_IN_MEMORY, FunctionError};
use crate::limits::Limit;
use crate::term::unique_number;
use crate::value::{Privacy, Text, Value, fingerprint};

const MAX_CACHED_BYTES: usize = 64 << 20;
const MAX_CACHED_TEMPLATES: usize = 256;

/// A template, parsed for one set of variable names.
#[derive(Debug)]
pub(super) struct ParsedTemplate {
    pub lowered: Result<Lowered, SpanError>,
    /// The units of work that parsing took. Every use of the template is charged this much.
    pub steps: usize,
}

/// The files that functions such as `file()` have read, kept so that every run sees the same bytes.
#[derive(Debug, Default)]
struct ReadFiles {
    /// `None` for a file that is not there.
    by_path: FxHashMap<PathBuf, Option<Arc<[u8]>>>,
    bytes: usize,
}

/// The files that one configuration's expressions can read, with their caches.
#[derive(Debug)]
pub(crate) struct FileEnvironment {
    /// Identifies this environment in cache keys. It is unique within the process.
    pub id: u64,
    pub placeholders: Placeholders,
    /// Whether Terraform 0.11 could read all of the code.
    pub is_old_syntax: bool,
    folder: Folder,
    working_folder: OnceLock<String>,
    /// As in the options of the load.
    relocation: Option<(PathBuf, PathBuf)>,
    installed_modules: Vec<PathBuf>,
    /// The folders within which files may be read.
    boundaries: OnceLock<Vec<PathBuf>>,
    read: Mutex<ReadFiles>,
    /// Caches the privacy of each file, by its path as the code writes it.
    privacies: Mutex<FxHashMap<Text, Privacy>>,
    /// Caches parsed templates, by a hash of the text and the variable names.
    templates: Mutex<FxHashMap<u64, Arc<ParsedTemplate>>>,
    /// The unedited results of calls such as `yamldecode(file(…))` and `split(…)`. The key is the
    /// name by which a step edits that result.
    collections: Mutex<BTreeMap<Text, Value>>,
}

/// The error for a file that the simulator declines to read. `why` completes "a file …", as in
/// "outside the repository".
pub(super) fn not_read(why: &str) -> FunctionError {
    FunctionError::Unsupported(format!("a file {why} is not read").into())
}

impl FileEnvironment {
    pub fn new(
        folder: Folder,
        installed_modules: Vec<PathBuf>,
        is_old_syntax: bool,
        relocation: Option<(PathBuf, PathBuf)>,
    ) -> FileEnvironment {
        let (placeholders, boundaries, read, privacies, templates, collections) =
            Default::default();
        FileEnvironment {
            id: unique_number(),
            privacies,
            templates,
            placeholders,
            is_old_syntax,
            folder,
            working_folder: OnceLock::new(),
            relocation,
            installed_modules,
            boundaries,
            read,
            collections,
        }
    }

    /// The value of `path.cwd`. It is the real path, since code derives names from it, such as the
    /// name of its environment.
    pub(super) fn working_folder(&self) -> &str {
        self.working_folder.get_or_init(|| {
            let real = self.folder.vfs().map(|it| it.real(&self.folder.full_path(Path::new(""))));
            let relocated = self.relocation.as_ref().and_then(|(copy, original)| {
                Some(tidy(&original.join(real.as_ref()?.strip_prefix(copy).ok()?)))
            });
            relocated
                .or(real)
                .map_or(FOLDER_IN_MEMORY.into(), |it| it.to_string_lossy().replace('\\', "/"))
        })
    }

    /// Strips the root module's folder from the start of `path`, so that `file("a")` and
    /// `file(abspath("a"))` are treated as the same file.
    fn relative<'p>(&self, path: &'p str) -> &'p Path {
        Path::new(path).strip_prefix(self.working_folder()).unwrap_or(Path::new(path))
    }

    /// The unedited collection that was read under `name`, if a run has read it.
    pub fn collection(&self, name: &str) -> Option<Value> {
        self.collections.lock().ok()?.get(name).cloned()
    }

    pub(super) fn note_collection(&self, name: &Text, value: &Value) {
        if let Ok(mut all) = self.collections.lock() {
            all.entry(name.clone()).or_insert_with(|| {
                value.edit_marks(&|it| (it.origins, it.guesses) = Default::default())
            });
        }
    }

    pub fn files_read(&self) -> Vec<PathBuf> {
        let Ok(read) = self.read.lock() else { return Vec::new() };
        let found = read.by_path.iter().filter(|(_, bytes)| bytes.is_some());
        let mut paths = Vec::from_iter(found.map(|(path, _)| path.clone()));
        paths.sort();
        paths
    }

    /// The outer `None` is a cache miss, and the inner `None` is a file that does not exist.
    pub(super) fn cached_contents(&self, path: &str) -> Option<Option<Arc<[u8]>>> {
        self.read.lock().ok()?.by_path.get(self.relative(path)).cloned()
    }

    pub(super) fn template(
        &self,
        text: &str,
        variables: &Value,
        compile: impl FnOnce() -> Result<ParsedTemplate, Limit>,
    ) -> Result<Arc<ParsedTemplate>, Limit> {
        let mut hasher = fingerprint::hasher();
        (text, variables.as_map().map(|it| it.keys())).hash(&mut hasher);
        let key = hasher.finish();
        if let Some(known) = self.templates.lock().ok().and_then(|it| it.get(&key).cloned()) {
            return Ok(known);
        }
        let template = Arc::new(compile()?);
        if let Ok(mut cached) = self.templates.lock()
            && cached.len() < MAX_CACHED_TEMPLATES
        {
            cached.insert(key, template.clone());
        }
        Ok(template)
    }

    pub(super) fn read(&self, path: &str) -> Result<Option<Arc<[u8]>>, FunctionError> {
        let path = self.confine(path)?;
        let bytes: Option<Arc<[u8]>> = match self.folder.read(path) {
            Ok(bytes) => Some(bytes.into()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) if error.kind() == io::ErrorKind::IsADirectory => {
                return Err(FunctionError::Invalid(
                    "the path leads to a folder, not a file".into(),
                ));
            }
            Err(error) => {
                return Err(FunctionError::Unsupported(
                    format!("a file cannot be read: {error}").into(),
                ));
            }
        };
        if let Ok(mut cached) = self.read.lock()
            && cached.bytes < MAX_CACHED_BYTES
        {
            cached.bytes += path.as_os_str().len() + bytes.as_ref().map_or(0, |it| it.len());
            cached.by_path.insert(path.into(), bytes.clone());
        }
        Ok(bytes)
    }

    pub(super) fn privacy(&self, path: &str) -> Privacy {
        let known = self.privacies.lock().ok().and_then(|it| it.get(path).copied());
        known.unwrap_or_else(|| {
            let privacy = self.folder.privacy(self.relative(path));
            self.privacies
                .lock()
                .into_iter()
                .for_each(|mut it| _ = it.insert(path.into(), privacy));
            privacy
        })
    }

    pub(super) fn files_under(&self, folder: &str) -> Result<Vec<PathBuf>, FunctionError> {
        Ok(self.folder.files_under(self.confine(folder)?))
    }

    /// Refuses a path outside the repository, since the configuration may be untrusted.
    fn confine<'p>(&self, path: &'p str) -> Result<&'p Path, FunctionError> {
        let boundaries = self.boundaries.get_or_init(|| {
            self.folder.boundaries(
                &self.installed_modules.iter().map(PathBuf::as_path).collect::<Vec<_>>(),
            )
        });
        let path = self.relative(path);
        let is_within = self.folder.is_within(path, boundaries);
        is_within.then_some(path).ok_or_else(|| not_read("outside the repository"))
    }
}
