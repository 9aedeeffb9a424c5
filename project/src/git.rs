//! Reads commits from git's objects. None of these commands touches the checkout, runs a hook or a
//! filter, or fetches.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tfchurn_sim::diagnostic::Diagnostic;

const DEEPEN: &str =
    "run `git fetch --unshallow`, or in GitHub Actions check out with `fetch-depth: 0`";

pub struct Git {
    pub top: PathBuf,
}

/// The full id of a commit.
#[derive(Clone, PartialEq)]
pub struct Commit(String);

pub struct Entry {
    pub path: PathBuf,
    pub kind: EntryKind,
    object: String,
}

#[derive(Clone, PartialEq)]
pub enum EntryKind {
    File,
    Link,
    Submodule(Commit),
}

impl Git {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.args([
            "--no-optional-locks",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "protocol.allow=never",
        ]);
        // A hook that runs us sets these for its own repository, which may not be this one.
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

    /// `None` if git answers no, and an error if it cannot answer.
    fn ask(&self, arguments: &[&str]) -> Result<Option<String>, Diagnostic> {
        let output = self.command(arguments).output().map_err(cannot_run)?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().into())),
            Some(1) => Ok(None),
            _ => {
                let said = String::from_utf8_lossy(&output.stderr);
                Err(Diagnostic::new(format!(
                    "git says: {}",
                    said.lines().next().unwrap_or_default()
                )))
            }
        }
    }

    pub fn find(&self, revision: &str) -> Result<Option<Commit>, Diagnostic> {
        let commit = format!("{revision}^{{commit}}");
        Ok(self
            .ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &commit])?
            .map(Commit))
    }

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

    /// For a branch, that is where `head` left it.
    pub fn base(&self, revision: &str, head: &str) -> Result<Commit, Diagnostic> {
        let commit = self.commit(revision)?;
        let name = self.ask(&[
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
        if let Some(shared) = self.ask(&["merge-base", &commit.0, &self.commit(head)?.0])? {
            return Ok(Commit(shared));
        }
        Err(Diagnostic::new(format!("`{revision}` and `{head}` have no commit in common"))
            .with_help(match self.is_shallow()? {
                true => format!("this is a shallow clone; {DEEPEN}"),
                false => format!("to compare with its latest commit, give `{revision}~0`"),
            }))
    }

    fn is_shallow(&self) -> Result<bool, Diagnostic> {
        Ok(self.ask(&["rev-parse", "--is-shallow-repository"])?.is_some_and(|it| it == "true"))
    }

    /// The newest version first.
    pub fn tags(&self) -> Result<Vec<String>, Diagnostic> {
        let list =
            ["for-each-ref", "--sort=-version:refname", "--format=%(refname:strip=2)", "refs/tags"];
        Ok(self.ask(&list)?.unwrap_or_default().lines().map(Into::into).collect())
    }

    pub fn is_ignored(&self, path: &Path) -> bool {
        self.ask(&["check-ignore", "--quiet", "--", &path.to_string_lossy()])
            .is_ok_and(|it| it.is_some())
    }

    pub fn entries(&self, commit: &Commit) -> Result<Vec<Entry>, Diagnostic> {
        let listing =
            self.ask(&["ls-tree", "-r", "-z", "--full-tree", &commit.0])?.unwrap_or_default();
        let entry = |line: &str| {
            let (about, path) = line.split_once('\t')?;
            let (object, path) = (about.rsplit(' ').next()?.to_owned(), PathBuf::from(path));
            let kind = match about.split(' ').next()? {
                "120000" => EntryKind::Link,
                "160000" => EntryKind::Submodule(Commit(object.clone())),
                _ => EntryKind::File,
            };
            let is_plain = |it: Component| matches!(it, Component::Normal(name) if name != ".git");
            path.components().all(is_plain).then_some(Entry { path, kind, object })
        };
        Ok(listing.split('\0').filter_map(entry).collect())
    }

    pub fn objects(&self) -> Result<Objects, Diagnostic> {
        let mut command = self.command(&["cat-file", "--batch"]);
        let child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        Ok(Objects(child.map_err(cannot_run)?))
    }
}

fn cannot_run(why: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot run `git`: {why}"))
        .with_help("install git, or give `--base` a folder")
}

pub struct Objects(Child);

impl Objects {
    /// `None` if the clone lacks it, or it has more than `most` bytes.
    pub fn read(&mut self, entry: &Entry, most: usize) -> io::Result<Option<Vec<u8>>> {
        let (Some(questions), Some(answers)) = (&mut self.0.stdin, &mut self.0.stdout) else {
            return Ok(None);
        };
        questions.write_all(format!("{}\n", entry.object).as_bytes())?;
        // One answer is outstanding at a time, so the buffer can take nothing of the next.
        let (mut answer, mut header, mut bytes) =
            (BufReader::new(answers), String::new(), Vec::new());
        answer.read_line(&mut header)?;
        let Some(Ok(size)) = header.split_whitespace().nth(2).map(str::parse::<u64>) else {
            return Ok(None);
        };
        let is_wanted = size <= most as u64;
        let kept = if is_wanted { size } else { 0 };
        answer.by_ref().take(kept).read_to_end(&mut bytes)?;
        io::copy(&mut answer.take(size - kept + 1), &mut io::sink())?;
        Ok(is_wanted.then_some(bytes))
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        _ = self.0.wait();
    }
}
