//! The errors that prevent a run on a real binary.

use std::path::PathBuf;
use std::time::Duration;

use tfchurn_sim::diagnostic::Diagnostic;

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    /// The case must not, or cannot, be run on this binary.
    #[error("cannot run this case on a real binary: {0}")]
    Refused(String),
    /// The case itself is invalid, on any binary.
    #[error("{0}")]
    Case(#[from] Diagnostic),
    #[error("cannot use `{}`: {why}", path.display())]
    Binary { path: PathBuf, why: String },
    #[error("cannot use the plugin folder `{}`: {why}", path.display())]
    Plugins { path: PathBuf, why: String },
    #[error("`{} {command}` did not finish in {timeout:?}, and was killed", path.display())]
    TimedOut { path: PathBuf, command: String, timeout: Duration },
    #[error("interrupted")]
    Stopped,
    #[error("cannot use a temporary folder: {0}")]
    Folder(#[from] std::io::Error),
}

impl EngineError {
    /// Whether only this case was refused, so that the binary can still run other cases.
    pub fn is_refusal(&self) -> bool {
        matches!(self, EngineError::Refused(_))
    }
}
