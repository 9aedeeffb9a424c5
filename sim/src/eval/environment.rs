//! What expressions can see of their configuration, apart from its declarations.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use crate::assumptions::Placeholders;
use crate::folder::Folder;
use crate::functions::Failure;
use crate::term::WORKING_FOLDER;
use crate::value::{Privacy, Text, Value};

const MOST_BYTES_KEPT: usize = 64 << 20;

#[derive(Debug)]
pub(crate) struct Environment {
    pub placeholders: Placeholders,
    /// Whether Terraform 0.11 could read all of the code.
    pub is_old_syntax: bool,
    folder: Folder,
    installed_modules: Vec<PathBuf>,
    boundaries: OnceLock<Vec<PathBuf>>,
    /// What `file()` and its kin have read, so that every run sees the same bytes.
    read: Mutex<BTreeMap<PathBuf, Arc<[u8]>>>,
    /// What calls have read from files and strings, by the names under which steps replace it.
    collections: Mutex<BTreeMap<Text, Value>>,
}

pub(super) fn refusal(why: &str) -> Failure {
    Failure::Unsupported(format!("a file {why} is not read").into())
}

fn from_root(path: &str) -> &Path {
    Path::new(path).strip_prefix(WORKING_FOLDER).unwrap_or(Path::new(path))
}

impl Environment {
    pub fn new(
        folder: Folder,
        installed_modules: Vec<PathBuf>,
        is_old_syntax: bool,
    ) -> Environment {
        let (placeholders, boundaries, read, collections) = Default::default();
        Environment {
            placeholders,
            is_old_syntax,
            folder,
            installed_modules,
            boundaries,
            read,
            collections,
        }
    }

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
        self.read.lock().map(|read| read.keys().cloned().collect()).unwrap_or_default()
    }

    pub(super) fn already_read(&self, path: &str) -> Option<Arc<[u8]>> {
        self.read.lock().ok()?.get(from_root(path)).cloned()
    }

    pub(super) fn read(&self, path: &str) -> Result<Option<Arc<[u8]>>, Failure> {
        let path = self.confine(path)?;
        let bytes: Arc<[u8]> = match self.folder.read(path) {
            Ok(bytes) => bytes.into(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) if error.kind() == io::ErrorKind::IsADirectory => {
                return Err(Failure::Invalid("the path leads to a folder, not a file".into()));
            }
            Err(error) => {
                return Err(Failure::Unsupported(format!("a file cannot be read: {error}").into()));
            }
        };
        if let Ok(mut kept) = self.read.lock()
            && kept.values().map(|bytes| bytes.len()).sum::<usize>() < MOST_BYTES_KEPT
        {
            kept.insert(path.into(), bytes.clone());
        }
        Ok(Some(bytes))
    }

    pub(super) fn privacy(&self, path: &str) -> Privacy {
        self.folder.privacy(from_root(path))
    }

    pub(super) fn files_under(&self, folder: &str) -> Result<Vec<PathBuf>, Failure> {
        Ok(self.folder.files_under(self.confine(folder)?))
    }

    /// A checked configuration may be anyone's, so it reads nothing outside its repository.
    fn confine<'p>(&self, path: &'p str) -> Result<&'p Path, Failure> {
        let boundaries = self.boundaries.get_or_init(|| {
            self.folder.boundaries(
                &self.installed_modules.iter().map(PathBuf::as_path).collect::<Vec<_>>(),
            )
        });
        let is_within = self.folder.is_within(from_root(path), boundaries);
        is_within.then(|| from_root(path)).ok_or_else(|| refusal("outside the repository"))
    }
}
