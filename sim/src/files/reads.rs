//! The record of what was read through a [`Vfs`](super::Vfs). A change that touches none of these
//! paths cannot change the result.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::PackageRequest;

/// A pattern of the files under one folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FolderPattern {
    /// The folder's absolute path.
    pub folder: PathBuf,
    /// The pattern, relative to the folder.
    pub glob: String,
}

/// The paths and packages that were asked for. All paths are absolute, with links resolved.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    /// The files that were read or tried, and the links that were followed.
    pub contents: BTreeSet<PathBuf>,
    /// The paths that were only checked for their existence or type.
    pub probed: BTreeSet<PathBuf>,
    /// The folders that were listed to find the files to read.
    pub listed: BTreeSet<PathBuf>,
    /// The folders that were listed recursively to make a value, as with `fileset`.
    pub walked: BTreeSet<PathBuf>,
    /// The patterns whose matches a program, a provider or a missing module may read.
    pub patterns: BTreeSet<FolderPattern>,
    /// The remote code that was asked for and is not installed, whether or not there was a copy.
    pub packages: BTreeSet<PackageRequest>,
}

impl Reads {
    /// Every path that was read, probed or listed.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let sets = [&self.contents, &self.probed, &self.listed, &self.walked];
        sets.into_iter().flatten().chain(self.patterns.iter().map(|it| &it.folder))
    }

    /// Adds everything that `other` recorded.
    pub fn extend(&mut self, other: &Reads) {
        fn add<T: Ord + Clone>(all: &mut BTreeSet<T>, more: &BTreeSet<T>) {
            // Roots that read each other add the same paths many times, so only new ones are copied.
            let new = Vec::from_iter(more.difference(all).cloned());
            all.extend(new);
        }
        add(&mut self.contents, &other.contents);
        add(&mut self.probed, &other.probed);
        add(&mut self.listed, &other.listed);
        add(&mut self.walked, &other.walked);
        add(&mut self.patterns, &other.patterns);
        add(&mut self.packages, &other.packages);
    }
}
