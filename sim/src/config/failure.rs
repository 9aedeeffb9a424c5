//! Why a module does not load.

use crate::diagnostic::{Diagnostic, Fault};

/// A failure that may not have its source text yet.
pub(super) enum Failure {
    At(Fault),
    Located(Diagnostic),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Failure {
        Failure::At(fault)
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Failure {
        Failure::Located(diagnostic)
    }
}
