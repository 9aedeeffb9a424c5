//! The findings that a team has accepted, so that only new ones fail a build.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tfchurn_oracles::edit::Edit;
use tfchurn_oracles::invariants::Harm;
use tfchurn_project::files::read_named;
use tfchurn_project::paths::relative;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::Vfs;
use tfchurn_sim::format::{self, is_default};
use tfchurn_sim::limits;
use tfchurn_sim::provider::Holding;

use super::finding::{Finding, ResourceId, Severity};

/// The contents of a baseline file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    format: Format,
    pub findings: BTreeSet<BaselineEntry>,
    /// The folder that holds the file. Outside a git checkout, entries name folders relative to it.
    #[serde(skip)]
    home: PathBuf,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "u32", into = "u32")]
enum Format {
    /// Folders are relative to the folder that is checked, and an entry accepts any damage.
    FromCheckedFolder = 1,
    /// Folders are relative to the top of the repository.
    #[default]
    FromRepository = 2,
}

impl TryFrom<u32> for Format {
    type Error = String;

    fn try_from(number: u32) -> Result<Format, String> {
        let mut known = [Format::FromCheckedFolder, Format::FromRepository].into_iter();
        let unknown = || format!("this tfchurn reads baselines of format 1 and 2, not {number}");
        known.find(|it| u32::from(*it) == number).ok_or_else(unknown)
    }
}

impl From<Format> for u32 {
    fn from(format: Format) -> u32 {
        format as u32
    }
}

/// One accepted finding. It has no line number, so it still matches when code moves.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct BaselineEntry {
    /// The root module.
    #[serde(default)]
    pub folder: String,
    pub oracle: String,
    pub resource: ResourceId,
    /// The input that is edited, or the instance that is tainted, to cause the finding. Empty when
    /// no single edit is to blame.
    #[serde(default, skip_serializing_if = "is_default")]
    pub input: String,
    /// The worst damage that is accepted. `None` accepts any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub harm: Option<Damage>,
    /// Whether the entry also accepts the replacement of victims. If false, it accepts only updates
    /// and deletions.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replaces: bool,
}

impl BaselineEntry {
    /// The `input` of a finding from `diff`, where the code changes and not an input.
    const REVISION: &str = "a revision";

    /// The entry for a finding that is not caused by an edit of an input.
    pub(crate) fn of(folder: &str, finding: &Finding) -> BaselineEntry {
        BaselineEntry {
            folder: folder.into(),
            oracle: finding.oracle.into(),
            resource: finding.site.resource.clone(),
            input: if finding.scenario.edit == Edit::Revise {
                BaselineEntry::REVISION.into()
            } else {
                String::new()
            },
            harm: Some(Damage::of(finding)),
            replaces: finding.impact.replaces,
        }
    }
}

/// How much harm a finding does, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Damage {
    InPlace,
    /// A loss that is only a warning.
    PossibleLoss,
    Loss,
    DataLoss,
}

impl Damage {
    pub(crate) fn of(finding: &Finding) -> Damage {
        match (finding.impact.harm, finding.severity, finding.impact.holds) {
            (Harm::InPlace, ..) => Damage::InPlace,
            (_, Severity::Warning | Severity::Note, _) => Damage::PossibleLoss,
            (_, _, Some(Holding::Data)) => Damage::DataLoss,
            _ => Damage::Loss,
        }
    }
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Baseline, Diagnostic> {
        let text = read_named(path, limits::FILE_BYTES)
            .map_err(|it| it.with_help("`--write-baseline` creates a baseline"))?;
        let read = format::from_json(path, &text)?;
        Ok(Baseline { home: Baseline::empty_at(path).home, ..read })
    }

    /// An empty baseline that will be written to `path`.
    pub fn empty_at(path: &Path) -> Baseline {
        Baseline {
            home: Vfs::disk().real(path).parent().map(Into::into).unwrap_or_default(),
            ..Baseline::default()
        }
    }

    /// Reads the baseline that is about to be overwritten. A missing or empty file counts as an
    /// empty baseline. Any other file is an error, so that it is not overwritten by mistake.
    pub fn to_replace(path: &Path) -> Result<Baseline, Diagnostic> {
        if path.symlink_metadata().is_err()
            || path.metadata().is_ok_and(|it| it.is_file() && it.len() == 0)
        {
            return Ok(Baseline::empty_at(path));
        }
        Baseline::read(path).map_err(|_| {
            Diagnostic::new(format!(
                "`{}` is not a baseline, so it is left as it is",
                path.display()
            ))
            .with_help("give `--baseline` the name of a new file")
        })
    }

    /// Writes the baseline, with `current_entries` in place of the old entries for
    /// `checked_folders`. The entries of other folders are kept. `is_of_revision` is true for
    /// `diff`, which replaces only the entries from `diff`, just as `check` replaces only those
    /// from `check`.
    pub fn write(
        &self,
        path: &Path,
        checked_folders: &[PathBuf],
        current_entries: &BTreeSet<BaselineEntry>,
        is_of_revision: bool,
    ) -> Result<(), Diagnostic> {
        let names: BTreeSet<String> = checked_folders.iter().map(|it| self.name_of(it)).collect();
        let top = self.top(checked_folders.first().unwrap_or(&self.home));
        let is_kept = |it: &&BaselineEntry| {
            self.format == Format::FromRepository
                && (!names.contains(&it.folder)
                    || (it.input == BaselineEntry::REVISION) != is_of_revision)
                && top.join(&it.folder).is_dir()
        };
        let findings =
            self.findings.iter().filter(is_kept).chain(current_entries).cloned().collect();
        let json = serde_json::to_string_pretty(&Baseline { findings, ..Baseline::default() });
        tfchurn_project::writing::write_atomically(
            path,
            (json.unwrap_or_default() + "\n").as_bytes(),
        )
    }

    /// The folder that entries are relative to.
    fn top(&self, folder: &Path) -> PathBuf {
        let disk = Vfs::disk();
        disk.checkout_of(folder).unwrap_or_else(|| disk.real(&self.home))
    }

    fn name_of(&self, folder: &Path) -> String {
        relative(&Vfs::disk().real(folder), &self.top(folder))
    }

    /// The name that entries use for the root module in `folder`. `subfolder` is the same folder,
    /// relative to the folder that the user named.
    pub(crate) fn folder_name(&self, folder: &Path, subfolder: &Path) -> String {
        match self.format {
            Format::FromCheckedFolder => subfolder.to_string_lossy().replace('\\', "/"),
            Format::FromRepository => self.name_of(folder),
        }
    }

    /// The entries with the same folder, oracle, resource and input as `entry`. If `entry` has no
    /// input, any input matches.
    pub(crate) fn matching<'a>(
        &'a self,
        entry: &'a BaselineEntry,
    ) -> impl Iterator<Item = &'a BaselineEntry> {
        let first = BaselineEntry { harm: None, replaces: false, ..entry.clone() };
        self.findings
            .range(first..)
            .take_while(|it| {
                (&it.folder, &it.oracle, &it.resource)
                    == (&entry.folder, &entry.oracle, &entry.resource)
                    && (it.input == entry.input || entry.input.is_empty())
            })
            .filter(|it| {
                (it.input == BaselineEntry::REVISION) == (entry.input == BaselineEntry::REVISION)
            })
    }

    /// Whether a matching entry accepts at least as much damage as `entry` describes.
    pub(crate) fn accepts(&self, entry: &BaselineEntry) -> bool {
        self.matching(entry)
            .any(|it| it.harm.is_none() || (entry.harm <= it.harm && entry.replaces <= it.replaces))
    }
}
