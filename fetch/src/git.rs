//! Fetches one commit with the `git` program, so that the user's credentials and settings apply.
//! Nothing is checked out, so no hook or filter runs. The files come from `git archive`, and are
//! unpacked like any other archive.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;

use tempfile::TempDir;
use tfchurn_project::remote::submodules;
use tfchurn_sim::files::{Package, Vfs};

use crate::address::{GitSource, is_commit};
use crate::cache::PackageCache;
use crate::error::{FetchError, Result};
use crate::unpacker::Unpacker;
use crate::{archive, limits, process};

const SETTINGS: [&str; 6] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=20",
];

/// Makes `git archive` produce the same files as a clone, without running any filter.
const ATTRIBUTES: &str = "* -export-ignore -export-subst -filter\n";

/// A temporary bare repository for one download.
pub(crate) struct BareClone<'a> {
    folder: TempDir,
    repository: &'a GitSource,
    cache: &'a PackageCache,
    stop: &'a AtomicBool,
}

impl<'a> BareClone<'a> {
    pub fn new(
        repository: &'a GitSource,
        cache: &'a PackageCache,
        stop: &'a AtomicBool,
    ) -> Result<BareClone<'a>> {
        if repository.local_path().is_some_and(|it| is_untrusted_repository(&it)) {
            return Err(FetchError::EmbeddedRepository);
        }
        let clone = BareClone { folder: cache.scratch()?, repository, cache, stop };
        clone
            .git(&["init", "--bare", "--quiet", "--template="])?
            .ok_or(FetchError::Program("git".into(), "cannot make a repository"))?;
        fs::create_dir_all(clone.folder.path().join("info"))?;
        fs::write(clone.folder.path().join("info/attributes"), ATTRIBUTES)?;
        Ok(clone)
    }

    fn git(&self, arguments: &[&str]) -> Result<Option<File>> {
        let mut command = Command::new("git");
        command.args(SETTINGS.iter().flat_map(|it| ["-c", it])).args(arguments);
        // When tfchurn runs in a git hook, these variables point to the user's repository, and git must
        // not use that in place of the temporary one.
        for name in ["GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"] {
            command.env_remove(name);
        }
        command
            .env("GIT_DIR", self.folder.path())
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_NO_LAZY_FETCH", "1");
        process::run(&mut command, self.folder.path(), self.stop)
    }

    fn text(&self, arguments: &[&str]) -> Result<Option<String>> {
        Ok(self.git(arguments)?.and_then(|it| std::io::read_to_string(it).ok()))
    }

    fn revision(&self) -> &str {
        self.repository.revision.as_deref().unwrap_or("HEAD")
    }

    /// Asks the server which commit the revision names. Returns `None` for an abbreviated commit id.
    pub fn resolve_ref(&self) -> Result<Option<ResolvedRef>> {
        let revision = self.revision();
        if is_commit(revision) {
            return Ok(Some(ResolvedRef {
                name: revision.into(),
                commit: revision.to_lowercase(),
            }));
        }
        let peeled = format!("{revision}^{{}}");
        let listing = self.text(&[
            "ls-remote",
            "--",
            &self.repository.address,
            revision,
            &peeled,
            revision.trim_start_matches("origin/"),
        ])?;
        let listing = listing.ok_or(FetchError::Unreadable)?;
        let id_of = |name: &str| {
            listing
                .lines()
                .find_map(|it| it.split_once('\t').filter(|it| it.1 == name))
                .map(|it| it.0)
        };
        let branch = revision.trim_start_matches("origin/");
        // As in `git checkout`, a tag takes precedence over a branch of the same name.
        let names = [
            revision.into(),
            format!("refs/{revision}"),
            format!("refs/tags/{revision}"),
            format!("refs/heads/{branch}"),
        ];
        let target = names.into_iter().find_map(|name| {
            let commit =
                id_of(&format!("{name}^{{}}")).or(id_of(&name)).filter(|it| is_commit(it))?.into();
            Some(ResolvedRef { name, commit })
        });
        match target.is_some() || revision.bytes().all(|it| it.is_ascii_hexdigit()) {
            true => Ok(target),
            false => Err(FetchError::NoRevision(revision.into())),
        }
    }

    /// Fetches `target`, and returns the full id of its commit. If there is no target, or it cannot be
    /// fetched alone, every branch and tag is fetched.
    pub fn fetch(&self, target: Option<&ResolvedRef>) -> Result<String> {
        let fetch = |depth: &[&str], names: &[&str]| {
            let options = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
            self.git(&[&options, depth, &["--", &self.repository.address], names].concat())
                .map(|it| it.is_some())
        };
        // Not every server supports a shallow fetch of one commit.
        if !target.map_or(Ok(false), |it| fetch(&["--depth=1"], &[&it.name]))?
            && !fetch(&[], &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])?
        {
            return Err(FetchError::Unreadable);
        }
        let commit = format!("{}^{{commit}}", target.map_or(self.revision(), |it| &it.commit));
        let id = self.text(&["rev-parse", "--verify", "--quiet", "--end-of-options", &commit])?;
        id.map(|it| it.trim().into()).ok_or_else(|| FetchError::NoRevision(self.revision().into()))
    }

    /// Unpacks `commit` and its submodules at `path` in the package. `submodule_count` is the number of
    /// submodules in the package so far, which is limited.
    pub fn export(
        &self,
        commit: &str,
        path: &Path,
        into: &mut Unpacker,
        submodule_count: &mut usize,
    ) -> Result<()> {
        archive::unpack_tar(
            self.git(&["archive", "--format=tar", commit])?.ok_or(FetchError::Unreadable)?,
            path,
            into,
        )?;
        let blob = format!("--blob={commit}:.gitmodules");
        let listing = self.text(&[&["config", &blob][..], &submodules::LISTING].concat())?;
        for (name, address) in
            submodules::addresses(&listing.unwrap_or_default(), &self.repository.address)
        {
            let entry = self
                .text(&["--literal-pathspecs", "ls-tree", commit, "--", &name])?
                .unwrap_or_default();
            let Some(id) =
                entry.strip_prefix("160000 commit ").and_then(|it| it.split('\t').next())
            else {
                continue;
            };
            *submodule_count += 1;
            limits::SUBMODULES.check(*submodule_count)?;
            let repository = GitSource::new(&address, Some(id))?;
            if repository.local_path().is_some() && self.repository.local_path().is_none() {
                return Err(FetchError::Misdirected);
            }
            let inner = BareClone::new(&repository, self.cache, self.stop)?;
            inner.export(
                &inner.fetch(inner.resolve_ref()?.as_ref())?,
                &path.join(&name),
                into,
                submodule_count,
            )?;
        }
        Ok(())
    }
}

/// A ref or a full commit id, with the commit that it resolves to.
pub(crate) struct ResolvedRef {
    name: String,
    pub commit: String,
}

impl ResolvedRef {
    pub fn is_branch(&self) -> bool {
        self.name.starts_with("refs/heads/")
    }
}

/// Whether the repository at `path` could have come from a pull request or a download, in which case
/// its git settings must not be trusted. Neither of those can contain a folder named `.git`, so the top
/// of an ordinary checkout is safe. A bare repository inside a checkout or a downloaded package is not.
fn is_untrusted_repository(path: &Path) -> bool {
    let (disk, path) = (Vfs::disk(), Vfs::disk().real(path));
    let is_checkout = |it: PathBuf| it == path || it.join(".git") == path;
    Package::top_containing(&path).is_some()
        || disk.checkout_of(&path).is_some_and(|it| !is_checkout(it))
}
