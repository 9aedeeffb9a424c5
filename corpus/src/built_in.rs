//! The cases that are embedded in the binary.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};
use tfchurn_project::CaseFolder;
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::Diagnostic;

static CASES: Dir = include_dir!("$CARGO_MANIFEST_DIR/cases");

/// Every embedded case, sorted by name.
pub fn built_in() -> Result<Vec<CaseFolder>, Diagnostic> {
    let entry = |case: &Dir| {
        let (mut files, mut pending) = (BTreeMap::new(), vec![case]);
        while let Some(folder) = pending.pop() {
            pending.extend(folder.dirs());
            files.extend(
                folder.files().filter_map(|it| {
                    Some((it.path().strip_prefix(case.path()).ok()?, it.contents()))
                }),
            );
        }
        CaseFolder::read(case.path().to_string_lossy().replace('\\', "/"), Folder::in_memory(files))
    };
    let mut all: Vec<CaseFolder> =
        CASES.dirs().flat_map(Dir::dirs).map(entry).collect::<Result<_, _>>()?;
    all.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(all)
}
