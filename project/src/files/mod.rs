//! Implementations of `Files` for each version of a user's files: the checkout on disk, a commit that
//! is read on demand, and unsaved text laid over either.

mod checkout;
mod commit;
pub(crate) mod git;
mod git_batch;
mod overlay;
mod relocated;

use std::path::Path;

pub use checkout::Checkout;
pub use checkout::is_committed;
pub(crate) use checkout::{Packages, Sparse};
pub(crate) use commit::{CommitFiles, OpenCommit};
pub use overlay::{Overlay, Unsaved};
pub(crate) use relocated::Relocated;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::{Disk, Files};
use tfchurn_sim::format;
use tfchurn_sim::limits::{self, Limit};

/// The text of a file that the user names on the command line, and that may be a pipe.
pub fn read_named(path: &Path, limit: Limit) -> Result<String, Diagnostic> {
    format::decode(path, Disk.read(path, limit))
}

/// Like [`read_named`], for a state or a plan in JSON.
pub fn read_output(path: &Path) -> Result<String, Diagnostic> {
    format::decode_output(path, Disk.read(path, limits::STATE_BYTES))
}
