//! Process groups, private folders and sockets, as a Unix has them.

use std::io;
use std::os::unix::fs::PermissionsExt;
pub use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::{Group, Running};

impl Group {
    pub fn start(command: &mut Command) -> io::Result<Group> {
        command.process_group(0).spawn().map(Group)
    }

    pub fn poll(&self) -> io::Result<Running> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let status = waitid(WaitId::Pid(Pid::from_child(&self.0)), options)?;
        Ok(status.map_or(Running::Still, |it| Running::Ended(it.exit_status())))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // The leader is not yet reaped, so the group's number cannot have passed to another.
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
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

/// Returns only if it fails.
pub fn replace_process(command: &mut Command) -> io::Error {
    command.exec()
}
