//! What keeps another program contained. Only a Unix has it, so elsewhere no program is started.

#[cfg(not(unix))]
mod other;
#[cfg(unix)]
mod unix;

#[cfg(not(unix))]
pub(crate) use other::*;
#[cfg(unix)]
pub(crate) use unix::*;

/// A command and all that it started. They are killed when this is dropped.
pub(crate) struct Group(pub std::process::Child);

/// How a command stands.
#[cfg_attr(not(unix), expect(dead_code))]
pub(crate) enum Running {
    Still,
    /// With its exit code, or `None` after a signal.
    Ended(Option<i32>),
}
