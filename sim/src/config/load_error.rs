//! The error of a module that fails to load.

use crate::diagnostic::{Diagnostic, Fault};

/// An error whose span may not have been resolved to a file and a line yet.
pub(super) enum LoadError {
    Unlocated(Fault),
    Located(Diagnostic),
}

impl From<Fault> for LoadError {
    fn from(fault: Fault) -> LoadError {
        LoadError::Unlocated(fault)
    }
}

impl From<Diagnostic> for LoadError {
    fn from(diagnostic: Diagnostic) -> LoadError {
        LoadError::Located(diagnostic)
    }
}
