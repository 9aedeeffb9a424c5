//! Runs git or a credentials helper, within bounds of time and disk.

use std::fs::File;
use std::io::Seek;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::limits;

const POLL: Duration = Duration::from_millis(2);
const WEIGH_EVERY: Duration = Duration::from_millis(250);

struct KilledOnDrop(Child);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Its standard output, or `None` if it fails. It runs in `folder`, which it may not fill past the limit.
pub(crate) fn run(command: &mut Command, folder: &Path, stop: &AtomicBool) -> Result<Option<File>> {
    let program = Path::new(command.get_program())
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let mut output = tempfile::tempfile_in(folder)?;
    command
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(Stdio::null());
    let mut child = KilledOnDrop(
        command.spawn().map_err(|_| Error::Program(program.clone(), "cannot be started"))?,
    );
    let (started, mut weighed) = (Instant::now(), Instant::now());
    loop {
        let status = child.0.try_wait()?;
        if stop.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        limits::PACKAGE_BYTES.check(output.metadata()?.len() as usize)?;
        if let Some(status) = status {
            output.rewind()?;
            return Ok(status.success().then_some(output));
        }
        if started.elapsed() > limits::TRANSFER_TIME {
            return Err(Error::Program(program, "takes too long"));
        }
        if weighed.elapsed() > WEIGH_EVERY {
            let sizes =
                WalkDir::new(folder).into_iter().flatten().filter_map(|it| it.metadata().ok());
            limits::PACKAGE_BYTES.check(sizes.map(|it| it.len() as usize).sum())?;
            weighed = Instant::now();
        }
        std::thread::sleep(POLL);
    }
}
