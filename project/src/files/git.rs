//! Read-only queries to the `git` program. None of these commands modifies the checkout, runs a hook
//! or a filter, or fetches.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tfchurn_sim::diagnostic::Diagnostic;

const DEEPEN: &str =
    "run `git fetch --unshallow`, or in GitHub Actions check out with `fetch-depth: 0`";

/// The repository whose working tree is at `top`.
#[derive(Clone, Debug)]
pub struct Git {
    pub top: PathBuf,
}

/// The full id of a commit.
#[derive(Clone, Debug, PartialEq)]
pub struct Commit(pub(crate) String);

/// The parts of git's configuration that make a checkout differ from its commit.
#[derive(Clone, Debug, Default)]
pub struct GitSettings {
    /// The names of the configured content filters, such as `lfs`.
    pub filters: BTreeSet<String>,
    pub is_sparse: bool,
}

/// An entry of git's index, with the file's time and size when git last saw it.
pub struct Staged {
    pub object: String,
    pub is_submodule: bool,
    pub modified: SystemTime,
    pub size: u64,
}

impl Git {
    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.args([
            "--no-optional-locks",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "protocol.allow=never",
        ]);
        // When tfchurn runs in a git hook, these variables point at the hook's repository, which
        // may not be the one at `top`.
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"]
            .iter()
            .for_each(|it| _ = command.env_remove(it));
        command
            .env("GIT_NO_LAZY_FETCH", "1")
            .current_dir(&self.top)
            .args(arguments)
            .stdin(Stdio::null());
        command
    }

    /// Runs git and returns its output. Git answers "no" with exit code 1, for which this returns
    /// `None`. Any other nonzero exit code is an error.
    fn query(&self, arguments: &[&str]) -> Result<Option<String>, Diagnostic> {
        let output = self.command(arguments).output().map_err(cannot_run)?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().into())),
            Some(1) => Ok(None),
            _ => {
                let stderr = String::from_utf8_lossy(&output.stderr);
                Err(Diagnostic::new(format!(
                    "git says: {}",
                    stderr.lines().next().unwrap_or_default()
                )))
            }
        }
    }

    /// Resolves `revision` to a commit, or returns `None` if there is none.
    pub fn find(&self, revision: &str) -> Result<Option<Commit>, Diagnostic> {
        let commit = format!("{revision}^{{commit}}");
        Ok(self
            .query(&["rev-parse", "--verify", "--quiet", "--end-of-options", &commit])?
            .map(Commit))
    }

    /// Like `find`, but an unknown revision is an error with advice.
    pub fn commit(&self, revision: &str) -> Result<Commit, Diagnostic> {
        if let Some(commit) = self.find(revision)? {
            return Ok(commit);
        }
        let unknown = Diagnostic::new(format!(
            "`{revision}` is neither a revision in this repository nor a folder"
        ));
        Err(unknown.with_help(match self.find(&format!("origin/{revision}"))? {
            Some(_) => format!("did you mean `origin/{revision}`?"),
            None if self.is_shallow()? => format!("this is a shallow clone; {DEEPEN}"),
            None => "check its spelling, or get it with `git fetch`".into(),
        }))
    }

    /// The commit to compare `head` with: the merge base if `revision` is a branch, and otherwise
    /// `revision` itself.
    pub fn base(&self, revision: &str, head: &str) -> Result<Commit, Diagnostic> {
        let commit = self.commit(revision)?;
        let name = self.query(&[
            "rev-parse",
            "--verify",
            "--symbolic-full-name",
            "--end-of-options",
            revision,
        ])?;
        if !name.is_some_and(|it| it.starts_with("refs/heads/") || it.starts_with("refs/remotes/"))
        {
            return Ok(commit);
        }
        if let Some(shared) = self.query(&["merge-base", &commit.0, &self.commit(head)?.0])? {
            return Ok(Commit(shared));
        }
        Err(Diagnostic::new(format!("`{revision}` and `{head}` have no commit in common"))
            .with_help(match self.is_shallow()? {
                true => format!("this is a shallow clone; {DEEPEN}"),
                false => format!("to compare with its latest commit, give `{revision}~0`"),
            }))
    }

    pub fn is_readable(&self) -> bool {
        self.is_shallow().is_ok()
    }

    fn is_shallow(&self) -> Result<bool, Diagnostic> {
        Ok(self.query(&["rev-parse", "--is-shallow-repository"])?.is_some_and(|it| it == "true"))
    }

    pub fn tags(&self) -> Result<Vec<String>, Diagnostic> {
        let list = ["for-each-ref", "--format=%(refname:strip=2)", "refs/tags"];
        Ok(self.query(&list)?.unwrap_or_default().lines().map(Into::into).collect())
    }

    /// The URL that the repository was cloned from, or else its path.
    pub fn origin(&self) -> String {
        let address = self.query(&["config", "remote.origin.url"]).ok().flatten();
        address.unwrap_or_else(|| self.top.to_string_lossy().into())
    }

    /// Runs `git config` with the arguments `query` on the `.gitmodules` file of `commit`. With no
    /// commit, it uses the checkout's file.
    pub fn submodule_settings(&self, commit: Option<&Commit>, query: &[&str]) -> String {
        let file =
            commit.map_or("--file=.gitmodules".into(), |it| format!("--blob={}:.gitmodules", it.0));
        self.query(&[&["config", &file][..], query].concat()).ok().flatten().unwrap_or_default()
    }

    pub fn settings(&self) -> GitSettings {
        let pattern = r"^(filter\..*\.(clean|process)|core\.sparsecheckout)$";
        let listed = self.query(&["config", "-z", "--get-regexp", pattern]).ok().flatten();
        let mut settings = GitSettings::default();
        for (name, value) in
            listed.iter().flat_map(|it| it.split('\0')).filter_map(|it| it.split_once('\n'))
        {
            match name.strip_prefix("filter.").and_then(|it| it.rsplit_once('.')) {
                Some((filter, _)) => _ = settings.filters.insert(filter.into()),
                None => settings.is_sparse = value == "true",
            }
        }
        settings
    }

    /// Lists the tracked paths in sorted order. Each path follows a status letter, which is `S` if
    /// a sparse checkout leaves the file out.
    pub fn index(&self) -> Option<String> {
        self.query(&["ls-files", "-z", "-t"]).ok()?
    }

    /// The paths, relative to the top, that may differ between `base` and `head`. With no `head`,
    /// `base` is compared with the checkout.
    pub fn changed(
        &self,
        base: &Commit,
        head: Option<&Commit>,
        settings: &GitSettings,
    ) -> Result<Vec<PathBuf>, Diagnostic> {
        let flags =
            ["-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=dirty", &base.0];
        let listings = match head {
            Some(head) => {
                vec![self.query(&[&["diff-tree"][..], &flags, &[&head.0, "--"]].concat())?]
            }
            None => {
                // Turn filters off, or git would run them on each file that it cannot tell is unchanged.
                let off = settings.filters.iter().flat_map(|name| {
                    ["clean=", "process=", "required=false"].map(|it| format!("filter.{name}.{it}"))
                });
                let off: Vec<String> = off.flat_map(|it| ["-c".into(), it]).collect();
                let off: Vec<&str> = off.iter().map(String::as_str).collect();
                let (tracked, new) = rayon::join(
                    || self.query(&[&off, &["diff-index"][..], &flags, &["--"]].concat()),
                    || self.unwatched(settings),
                );
                vec![tracked?, Some(new?)]
            }
        };
        let paths = listings.iter().flatten().flat_map(|it| it.split('\0'));
        Ok(paths.filter(|it| !it.is_empty()).map(|it| it.trim_end_matches('/').into()).collect())
    }

    /// The paths whose edits `git diff` does not report, separated by NUL: untracked files, and
    /// files that are marked `assume-unchanged` or `skip-worktree`.
    fn unwatched(&self, settings: &GitSettings) -> Result<String, Diagnostic> {
        let list = ["ls-files", "-z", "-v", "--cached", "--others", "--exclude-standard"];
        let listing = self.query(&list)?.unwrap_or_default();
        // A sparse checkout tags the files that it leaves out with `S`. They are not on disk, so
        // they cannot have been edited.
        let is_unwatched =
            |tag: &str| !matches!(tag, "H" | "M") && (tag != "S" || !settings.is_sparse);
        let entries = listing.split('\0').filter_map(|it| it.split_once(' '));
        Ok(Vec::from_iter(entries.filter(|it| is_unwatched(it.0)).map(|it| it.1)).join("\0"))
    }

    /// The filter that git stores the file through, such as `git-crypt`.
    pub fn filter_of(&self, path: &Path) -> Option<String> {
        let answer = self.query(&["check-attr", "-z", "filter", "--", path.to_str()?]).ok()??;
        answer.split('\0').nth(2).map(Into::into)
    }

    /// The index entry for `path`.
    pub fn staged(&self, path: &Path) -> Option<Staged> {
        let literal = format!(":(literal){}", path.to_str()?);
        let answer = self.query(&["ls-files", "--stage", "--debug", "--", &literal]).ok()??;
        let after = |word: &str| answer.split_once(word)?.1.split_whitespace().next();
        let (seconds, nanoseconds) = after("  mtime: ")?.split_once(':')?;
        Some(Staged {
            object: answer.split(' ').nth(1)?.into(),
            is_submodule: answer.starts_with("160000 "),
            modified: UNIX_EPOCH + Duration::new(seconds.parse().ok()?, nanoseconds.parse().ok()?),
            size: after("  size: ")?.parse().ok()?,
        })
    }
}

fn cannot_run(why: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot run `git`: {why}"))
        .with_help("install git, or give `--base` a folder")
}
