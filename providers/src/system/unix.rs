//! Process groups, private folders and sockets, as a Unix has them.

use std::io;
use std::os::unix::fs::PermissionsExt;
pub use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use wait4::Wait4;

use super::{Group, Running};

impl Group {
    pub fn start(command: &mut Command) -> io::Result<Group> {
        command.process_group(0).spawn().map(|leader| Group { leader: Some(leader) })
    }

    pub fn poll(&self) -> io::Result<Running> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let Some(leader) = &self.leader else { return Ok(Running::Ended(None)) };
        let status = waitid(WaitId::Pid(Pid::from_child(leader)), options)?;
        Ok(status.map_or(Running::Still, |it| Running::Ended(it.exit_status())))
    }
    /// Kills what is left, and gives the processor time that the command took.
    pub fn end(&mut self) -> Duration {
        let Some(leader) = self.leader.take() else { return Duration::ZERO };
        // The leader is not yet reaped, so the group's number cannot have passed to another.
        let _ = kill_process_group(Pid::from_child(&leader), Signal::KILL);
        leader.wait4().map_or(Duration::ZERO, |it| it.rusage.utime + it.rusage.stime)
    }
}

impl Drop for Group {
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
