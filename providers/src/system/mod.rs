//! What keeps another program contained. Only a Unix has it, so elsewhere no program is started.

#[cfg(not(unix))]
mod other;
#[cfg(unix)]
mod unix;

#[cfg(not(unix))]
pub use other::*;
#[cfg(unix)]
pub use unix::*;

/// A command and all that it started. They are killed when this is dropped.
pub struct Group {
    /// `None` once it has ended.
    pub(crate) leader: Option<std::process::Child>,
}

/// How a command stands.
pub enum Running {
    Still,
    /// With its exit code, or `None` after a signal.
    Ended(Option<i32>),
}

/// This system and processor, as Go names them.
pub fn platform() -> String {
    let system = std::env::consts::OS.replace("macos", "darwin");
    let processor = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    format!("{system}_{processor}")
}
