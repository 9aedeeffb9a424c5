//! What was asked of a [`Vfs`](super::Vfs). A change to nothing in here changes no answer.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Request;

/// All paths are real.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    /// The files that were read or tried, and the links that were followed.
    pub contents: BTreeSet<PathBuf>,
    /// The paths of which only the existence or the kind was asked.
    pub probed: BTreeSet<PathBuf>,
    /// The folders that were listed to find the files to read.
    pub listed: BTreeSet<PathBuf>,
    /// The folders whose names at every depth went into a value, as with `fileset`.
    pub walked: BTreeSet<PathBuf>,
    /// The remote code that was asked for and is not installed, whether or not there was a copy.
    pub packages: BTreeSet<Request>,
}

impl Reads {
    pub fn extend(&mut self, other: &Reads) {
        self.contents.extend(other.contents.iter().cloned());
        self.probed.extend(other.probed.iter().cloned());
        self.listed.extend(other.listed.iter().cloned());
        self.walked.extend(other.walked.iter().cloned());
        self.packages.extend(other.packages.iter().cloned());
    }
}
