//! The operating system's facilities for containing other programs. Only Unix is supported, so on
//! other systems no program is started.

#[cfg(not(unix))]
mod other;
#[cfg(unix)]
mod unix;

#[cfg(not(unix))]
pub use other::*;
#[cfg(unix)]
pub use unix::*;

/// A command's process and all its descendants. They are killed when this is dropped.
pub struct ProcessGroup {
    /// `None` once it has ended.
    pub(crate) leader: Option<std::process::Child>,
}

/// Whether a command is still running.
pub enum ProcessStatus {
    Running,
    /// With its exit code, or `None` after a signal.
    Ended(Option<i32>),
}

/// This operating system and architecture as Go names them, such as `linux_amd64`.
pub fn platform() -> String {
    let system = std::env::consts::OS.replace("macos", "darwin");
    let processor = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    format!("{system}_{processor}")
}
