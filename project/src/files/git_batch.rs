//! A git process that answers one question after another, so that a question costs no new process.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::sync::Mutex;

use tfchurn_sim::limits::Limit;

use super::git::Git;

#[derive(Debug)]
pub(super) struct Batch {
    git: Git,
    arguments: &'static [&'static str],
    /// Started by the first question, and again after one that it died of.
    running: Mutex<Option<Running>>,
}

#[derive(Debug)]
struct Running {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Drop for Running {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        _ = self.child.wait();
    }
}

impl Batch {
    pub fn of_objects(git: &Git) -> Batch {
        Batch { git: git.clone(), arguments: &["cat-file", "--batch"], running: Mutex::default() }
    }

    pub fn of_ignores(git: &Git) -> Batch {
        let arguments = &["check-ignore", "--stdin", "-z", "--verbose", "--non-matching"];
        Batch { git: git.clone(), arguments, running: Mutex::default() }
    }

    fn ask<T>(
        &self,
        question: &str,
        read: impl FnOnce(&mut BufReader<ChildStdout>) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut slot = self.running.lock().map_err(|_| io::ErrorKind::BrokenPipe)?;
        let mut running = slot.take().map_or_else(|| self.start(), Ok)?;
        running
            .child
            .stdin
            .as_mut()
            .ok_or(io::ErrorKind::BrokenPipe)?
            .write_all(question.as_bytes())?;
        let answer = read(&mut running.answers)?;
        *slot = Some(running);
        Ok(answer)
    }

    fn start(&self) -> io::Result<Running> {
        let mut command = self.git.command(self.arguments);
        command.env("GIT_FLUSH", "1").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::null()).spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Running { child, answers })
    }

    /// The bytes of the object `name`.
    pub fn object(&self, name: &str, limit: Limit) -> io::Result<Vec<u8>> {
        let answer = self.ask(&format!("{name}\n"), |answers| {
            let (mut header, mut bytes) = (String::new(), Vec::new());
            answers.read_line(&mut header)?;
            let size = header.split_whitespace().nth(2).and_then(|it| it.parse::<usize>().ok());
            let size = size.ok_or(io::ErrorKind::UnexpectedEof)?;
            let kept = limit.check(size).map_or(0, |()| size);
            answers.take(kept as u64).read_to_end(&mut bytes)?;
            io::copy(&mut answers.take((size - kept + 1) as u64), &mut io::sink())?;
            Ok(limit.check(size).map(|()| bytes))
        });
        let lacking = "this clone lacks that version of it; run `git fetch --refetch --no-filter`";
        answer.map_err(|_| io::Error::other(lacking))?.map_err(io::Error::other)
    }

    /// `path` is from the top of the checkout.
    pub fn is_ignored(&self, path: &Path) -> io::Result<bool> {
        self.ask(&format!("./{}\0", path.display()), |answers| {
            let mut fields: [Vec<u8>; 4] = Default::default();
            for field in &mut fields {
                answers.read_until(0, field)?;
                field.pop().ok_or(io::ErrorKind::UnexpectedEof)?;
            }
            let pattern = &fields[2];
            Ok(!pattern.is_empty() && !pattern.starts_with(b"!"))
        })
    }
}
