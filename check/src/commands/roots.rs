//! Selects the roots under a folder that a recursive run handles, by shard and by `exclude` setting.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfchurn_oracles::campaign::Shard;
use tfchurn_oracles::wording::counted;
use tfchurn_project::layout::{Layout, Skip};
use tfchurn_project::paths::joined;
use tfchurn_project::{Exclusions, Project, SETTINGS_FILE};
use tfchurn_sim::diagnostic::Diagnostic;

/// The roots that one run handles. Each `relative_path` is relative to the project's folder.
pub(crate) struct Selection<'a> {
    project: &'a Project,
    layout: &'a Layout,
    shard: Shard,
    /// The number of the shard that each root belongs to.
    shard_by_root: BTreeMap<PathBuf, usize>,
}

impl<'a> Selection<'a> {
    /// Fails if there is nothing to select from, unless another revision has roots (`has_others`).
    pub fn new(
        project: &'a Project,
        layout: &'a Layout,
        shard: Shard,
        has_others: bool,
    ) -> Result<Self, Diagnostic> {
        if layout.to_check().is_empty() && layout.skipped.is_empty() && !has_others {
            return Err(Diagnostic::new(format!(
                "there is no .tf file under `{}`",
                project.folder.display()
            )));
        }
        Ok(Selection {
            project,
            layout,
            shard,
            shard_by_root: layout.assign_shards(shard.shard_count() as usize),
        })
    }

    /// Whether the folder belongs to this shard. A folder that is not a root belongs to the first.
    pub fn owns(&self, relative_path: &Path) -> bool {
        self.shard.has(self.shard_by_root.get(relative_path).map_or(0, |it| *it as u64))
    }

    /// Whether the settings exclude the folder. Unreadable settings exclude nothing, and their error
    /// is reported when a root loads them.
    pub fn excludes(&self, relative_path: &Path) -> bool {
        let path = self.project.real_folder().join(relative_path);
        path.parent().is_some_and(|it| {
            Exclusions::around(&self.project.vfs, it).is_ok_and(|it| it.contains(&path))
        })
    }

    /// Whether this run handles the folder.
    pub fn takes(&self, relative_path: &Path) -> bool {
        self.owns(relative_path) && !self.excludes(relative_path)
    }

    /// Returns the folders that were not entered, other than cases, as the user would name them.
    pub fn skipped(&self) -> impl Iterator<Item = (PathBuf, Skip)> {
        let skipped =
            self.layout.skipped.iter().filter(|it| it.1 != Skip::Case && self.takes(&it.0));
        skipped.map(|(relative_path, why)| (joined(&self.project.folder, relative_path), *why))
    }

    /// Returns notices about the cases and excluded folders, which are skipped on purpose.
    pub fn notices(&self) -> Vec<String> {
        let cases = self.layout.skipped.iter().filter(|it| it.1 == Skip::Case).map(|it| &it.0);
        let excluded =
            self.layout.to_check().into_iter().map(|it| &it.name).filter(|it| self.excludes(it));
        let notice = |all: Vec<&PathBuf>, noun, why: &str| {
            let first = joined(&self.project.folder, all.first()?);
            Some(format!(
                "skipped {}, such as `{}`, which {why}",
                counted(all.len(), noun),
                first.display()
            ))
        };
        let all = [
            notice(cases.collect(), "case", "`tfchurn replay` runs"),
            notice(excluded.collect(), "folder", &format!("{SETTINGS_FILE} excludes")),
        ];
        all.into_iter().flatten().filter(|_| self.shard.has(0)).collect()
    }
}
