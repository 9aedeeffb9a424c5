//! The same functions where nothing can be contained. Each refuses.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Group, Running};

fn refusal() -> io::Error {
    io::Error::new(
        io::ErrorKind::Unsupported,
        "`learn` and `--against` need Linux or macOS; use WSL",
    )
}

impl Group {
    pub fn start(_: &mut Command) -> io::Result<Group> {
        Err(refusal())
    }

    pub fn end(&mut self) -> std::time::Duration {
        std::time::Duration::ZERO
    }

    pub fn poll(&self) -> io::Result<Running> {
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
