//! The error of a module that fails to load.

use crate::diagnostic::{Diagnostic, SpanError};

/// An error whose span may not have been resolved to a file and a line yet.
pub(super) enum LoadError {
    Unlocated(SpanError),
    Located(Diagnostic),
}

impl From<SpanError> for LoadError {
    fn from(fault: SpanError) -> LoadError {
        LoadError::Unlocated(fault)
    }
}

impl From<Diagnostic> for LoadError {
    fn from(diagnostic: Diagnostic) -> LoadError {
        LoadError::Located(diagnostic)
    }
}
