//! Stubs for systems other than Unix. Anything that would start or contain a program fails.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{ProcessGroup, ProcessStatus};

fn refusal() -> io::Error {
    io::Error::new(
        io::ErrorKind::Unsupported,
        "`learn` and `--against` need Linux or macOS; use WSL",
    )
}

impl ProcessGroup {
    pub fn start(_: &mut Command) -> io::Result<ProcessGroup> {
        Err(refusal())
    }

    pub fn end(&mut self) -> std::time::Duration {
        std::time::Duration::ZERO
    }

    pub fn poll(&self) -> io::Result<ProcessStatus> {
        Err(refusal())
    }
}

pub fn private_folder() -> io::Result<tempfile::TempDir> {
    Err(refusal())
}

pub fn symlink(_: impl AsRef<Path>, _: impl AsRef<Path>) -> io::Result<()> {
    Err(refusal())
}

pub async fn connect(_: PathBuf) -> io::Result<tokio::net::TcpStream> {
    Err(refusal())
}

pub fn listen(_: &Path) -> io::Result<tokio::net::TcpListener> {
    Err(refusal())
}

pub fn replace_process(_: &mut Command) -> io::Error {
    refusal()
}
