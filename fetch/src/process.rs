//! Runs git or a credentials helper, with limits on time and disk use.

use std::fs::File;
use std::io::Seek;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use walkdir::WalkDir;

use crate::error::{FetchError, Result};
use crate::limits;

const POLL_INTERVAL: Duration = Duration::from_millis(2);
const DISK_CHECK_INTERVAL: Duration = Duration::from_millis(250);

struct KilledOnDrop(Child);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Runs `command` in `folder`, and returns its standard output, or `None` if it exits with a failure.
/// It is killed if it takes too long or fills the folder past the size limit.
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
        command.spawn().map_err(|_| FetchError::Program(program.clone(), "cannot be started"))?,
    );
    let (started, mut last_disk_check) = (Instant::now(), Instant::now());
    loop {
        let status = child.0.try_wait()?;
        if stop.load(Ordering::Relaxed) {
            return Err(FetchError::Interrupted);
        }
        limits::PACKAGE_BYTES.check(output.metadata()?.len() as usize)?;
        if let Some(status) = status {
            output.rewind()?;
            return Ok(status.success().then_some(output));
        }
        if started.elapsed() > limits::TRANSFER_TIME {
            return Err(FetchError::Program(program, "takes too long"));
        }
        if last_disk_check.elapsed() > DISK_CHECK_INTERVAL {
            let sizes =
                WalkDir::new(folder).into_iter().flatten().filter_map(|it| it.metadata().ok());
            limits::PACKAGE_BYTES.check(sizes.map(|it| it.len() as usize).sum())?;
            last_disk_check = Instant::now();
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}
