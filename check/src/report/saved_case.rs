//! A finding as a case that `replay` runs, and that can be shared.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tfchurn_oracles::edit::Edit;
use tfchurn_sim::scenario::{CASE_FILE, Case};

pub struct SavedCase {
    /// A name that is safe to use for a folder.
    pub name: String,
    /// The edit that triggers the finding.
    pub edit: Edit,
    /// The harm that the edit does, in words.
    pub effect: String,
    pub(crate) case: Case,
    pub(crate) files: BTreeMap<PathBuf, String>,
}

impl SavedCase {
    /// The files to write: the code, and a `case.json` with `title`.
    pub fn files(&self, title: String) -> BTreeMap<PathBuf, String> {
        let titled = Case { title, ..self.case.clone() };
        self.files.clone().into_iter().chain([(CASE_FILE.into(), titled.to_json())]).collect()
    }
}
