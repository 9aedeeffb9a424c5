//! A long-lived git process, such as `git cat-file --batch`, that serves many queries so that each one
//! does not need a new process.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::sync::Mutex;

use tfchurn_sim::limits::Limit;

use super::git::Git;

#[derive(Debug)]
pub(super) struct GitBatch {
    git: Git,
    arguments: &'static [&'static str],
    /// Started by the first query, and restarted after a query that fails.
    running: Mutex<Option<BatchProcess>>,
}

#[derive(Debug)]
struct BatchProcess {
    child: Child,
    responses: BufReader<ChildStdout>,
}

impl Drop for BatchProcess {
    fn drop(&mut self) {
        // `wait` first closes git's standard input, which makes git exit.
        _ = self.child.wait();
    }
}

impl GitBatch {
    /// A batch for `object` queries.
    pub fn of_objects(git: &Git) -> GitBatch {
        GitBatch {
            git: git.clone(),
            arguments: &["cat-file", "--batch"],
            running: Mutex::default(),
        }
    }

    /// A batch for `is_ignored` queries.
    pub fn of_ignores(git: &Git) -> GitBatch {
        let arguments = &["check-ignore", "--stdin", "-z", "--verbose", "--non-matching"];
        GitBatch { git: git.clone(), arguments, running: Mutex::default() }
    }

    fn query<T>(
        &self,
        request: &str,
        read: impl FnOnce(&mut BufReader<ChildStdout>) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut slot = self.running.lock().map_err(|_| io::ErrorKind::BrokenPipe)?;
        let mut running = slot.take().map_or_else(|| self.start(), Ok)?;
        running
            .child
            .stdin
            .as_mut()
            .ok_or(io::ErrorKind::BrokenPipe)?
            .write_all(request.as_bytes())?;
        let response = read(&mut running.responses)?;
        *slot = Some(running);
        Ok(response)
    }

    fn start(&self) -> io::Result<BatchProcess> {
        let mut command = self.git.command(self.arguments);
        command.env("GIT_FLUSH", "1").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::null()).spawn()?;
        let responses = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(BatchProcess { child, responses })
    }

    /// The bytes of the object `name`.
    pub fn object(&self, name: &str, limit: Limit) -> io::Result<Vec<u8>> {
        let response = self.query(&format!("{name}\n"), |responses| {
            let (mut header, mut bytes) = (String::new(), Vec::new());
            responses.read_line(&mut header)?;
            let size = header.split_whitespace().nth(2).and_then(|it| it.parse::<usize>().ok());
            let size = size.ok_or(io::ErrorKind::UnexpectedEof)?;
            let kept = limit.check(size).map_or(0, |()| size);
            responses.take(kept as u64).read_to_end(&mut bytes)?;
            io::copy(&mut responses.take((size - kept + 1) as u64), &mut io::sink())?;
            Ok(limit.check(size).map(|()| bytes))
        });
        let lacking = "this clone lacks that version of it; run `git fetch --refetch --no-filter`";
        response.map_err(|_| io::Error::other(lacking))?.map_err(io::Error::other)
    }

    /// Whether git ignores `path`, which is relative to the top of the checkout.
    pub fn is_ignored(&self, path: &Path) -> io::Result<bool> {
        self.query(&format!("./{}\0", path.display()), |responses| {
            let mut fields: [Vec<u8>; 4] = Default::default();
            for field in &mut fields {
                responses.read_until(0, field)?;
                field.pop().ok_or(io::ErrorKind::UnexpectedEof)?;
            }
            let pattern = &fields[2];
            Ok(!pattern.is_empty() && !pattern.starts_with(b"!"))
        })
    }
}
