//! The download cache on disk. A package is named after its source and its commit or content, and never
//! changes. An index records the package that each address last resolved to. Both are written to a
//! scratch folder and then renamed, so a parallel or interrupted run never sees a partial write.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tfchurn_sim::files::{PACKAGES_FOLDER, Package, Vfs};

use crate::address::PackageAddress;
use crate::error::Result;
use crate::limits;
use crate::unpacker::Unpacker;

/// No download takes this long, so an older scratch folder was left by a run that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

#[derive(Debug)]
pub(crate) struct PackageCache {
    /// The cache's folder, with symlinks resolved.
    top: PathBuf,
    scratch_cleanup: Once,
    unpacked_bytes: AtomicUsize,
}

/// What an address resolved to.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct IndexEntry {
    /// The name of the package's folder.
    pub package: String,
    /// The folder within the package that the registry or a redirect pointed to. The name of this
    /// field is a key in the index files.
    pub inside: PathBuf,
    /// Whether the revision is a branch, which can move even if it is named like a version.
    pub is_branch: bool,
}

fn hashed(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

impl PackageCache {
    /// Nothing is written until something is stored.
    pub fn at(folder: &Path) -> PackageCache {
        PackageCache {
            top: Vfs::disk().real(folder),
            scratch_cleanup: Once::new(),
            unpacked_bytes: 0.into(),
        }
    }

    pub fn folder_of(&self, package: &str) -> PathBuf {
        self.top.join(PACKAGES_FOLDER).join(package)
    }

    /// The folder of providers, which has the layout of Terraform's plugin cache.
    pub fn providers(&self) -> PathBuf {
        self.top.join("providers")
    }

    fn index_file(&self, address: &PackageAddress) -> PathBuf {
        self.top.join("index").join(hashed(&address.key()) + ".json")
    }

    /// Returns `None` if the entry is missing or unreadable, or if its package has been deleted.
    pub fn entry(&self, address: &PackageAddress) -> Option<IndexEntry> {
        let entry: IndexEntry =
            serde_json::from_slice(&fs::read(self.index_file(address)).ok()?).ok()?;
        self.folder_of(&entry.package).is_dir().then_some(entry)
    }

    pub fn find(&self, address: &PackageAddress) -> Option<Package> {
        self.entry(address)
            .map(|it| Package { top: self.folder_of(&it.package), inside: it.inside })
    }

    pub fn record(&self, address: &PackageAddress, entry: &IndexEntry) -> Result<()> {
        let (scratch, file) = (self.scratch()?, self.index_file(address));
        fs::create_dir_all(self.top.join("index"))?;
        fs::write(scratch.path().join("entry"), serde_json::to_vec(entry).unwrap_or_default())?;
        Ok(fs::rename(scratch.path().join("entry"), file)?)
    }

    /// An empty folder that is deleted when dropped. The first call also removes abandoned ones.
    pub fn scratch(&self) -> Result<TempDir> {
        let (mut builder, folder) = (fs::DirBuilder::new(), self.top.join("scratch"));
        // Other users must not be able to read private modules.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&folder)?;
        self.scratch_cleanup.call_once(|| {
            let age = |it: &fs::DirEntry| it.metadata().ok()?.modified().ok()?.elapsed().ok();
            let all = fs::read_dir(&folder).into_iter().flatten().flatten();
            all.filter(|it| age(it) > Some(ABANDONED_AFTER))
                .for_each(|it| _ = fs::remove_dir_all(it.path()));
        });
        Ok(tempfile::tempdir_in(folder)?)
    }

    /// The name of the package from `address` whose commit or content is `version`.
    pub fn name_of(address: &PackageAddress, version: &str) -> String {
        let name = address.name();
        let last = name.trim_end_matches(".git").rsplit('/').next().unwrap_or_default();
        let readable_prefix = String::from_iter(
            last.chars().filter(|it| it.is_ascii_alphanumeric() || *it == '-').take(60),
        );
        format!(
            "{readable_prefix}-{}",
            hashed(&format!("{} {version}", name.trim_end_matches(".git")))
        )
    }

    /// Calls `unpack` to write the files of `package`, unless they are already cached.
    pub fn store(
        &self,
        package: &str,
        unpack: impl FnOnce(&mut Unpacker) -> Result<()>,
    ) -> Result<()> {
        let folder = self.folder_of(package);
        if folder.is_dir() {
            return Ok(());
        }
        limits::RUN_BYTES.check(self.unpacked_bytes.load(Ordering::Relaxed))?;
        let scratch = self.scratch()?;
        let mut unpacker = Unpacker::new(scratch.path())?;
        unpack(&mut unpacker)?;
        self.unpacked_bytes.fetch_add(unpacker.finish()?, Ordering::Relaxed);
        fs::create_dir_all(self.top.join(PACKAGES_FOLDER))?;
        // If another run got there first, its copy is the same.
        fs::rename(scratch.path(), &folder)
            .or_else(|why| if folder.is_dir() { Ok(()) } else { Err(why.into()) })
    }
}
