//! Process groups, private folders and sockets on Unix.

use std::io;
use std::os::unix::fs::PermissionsExt;
pub use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use wait4::Wait4;

use super::{ProcessGroup, ProcessStatus};

impl ProcessGroup {
    pub fn start(command: &mut Command) -> io::Result<ProcessGroup> {
        command.process_group(0).spawn().map(|leader| ProcessGroup { leader: Some(leader) })
    }

    pub fn poll(&self) -> io::Result<ProcessStatus> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let Some(leader) = &self.leader else { return Ok(ProcessStatus::Ended(None)) };
        let status = waitid(WaitId::Pid(Pid::from_child(leader)), options)?;
        Ok(status.map_or(ProcessStatus::Running, |it| ProcessStatus::Ended(it.exit_status())))
    }

    /// Kills the remaining processes, and returns the processor time that the command used.
    pub fn end(&mut self) -> Duration {
        let Some(leader) = self.leader.take() else { return Duration::ZERO };
        // The leader is not yet reaped, so its process group id cannot have been reused.
        let _ = kill_process_group(Pid::from_child(&leader), Signal::KILL);
        leader.wait4().map_or(Duration::ZERO, |it| it.rusage.utime + it.rusage.stime)
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.end();
    }
}

pub fn private_folder() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new()
        .prefix("tfchurn-")
        .permissions(PermissionsExt::from_mode(0o700))
        .tempdir()
}

pub async fn connect(socket: PathBuf) -> io::Result<tokio::net::UnixStream> {
    tokio::net::UnixStream::connect(socket).await
}

pub fn listen(socket: &Path) -> io::Result<tokio::net::UnixListener> {
    tokio::net::UnixListener::bind(socket)
}

/// Returns only if it fails.
pub fn replace_process(command: &mut Command) -> io::Error {
    command.exec()
}
