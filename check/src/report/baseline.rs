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

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    format: Format,
    pub findings: BTreeSet<Entry>,
    /// The folder that the file is in. Outside a git checkout, folders are named from there.
    #[serde(skip)]
    home: PathBuf,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "u32", into = "u32")]
enum Format {
    /// Folders are named from the one that is checked, and an entry excuses any damage.
    FromCheckedFolder = 1,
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

/// Nothing in it depends on a line, so code can move about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The root module.
    #[serde(default)]
    pub folder: String,
    pub oracle: String,
    pub resource: ResourceId,
    /// What is edited or tainted. Empty when no single edit is to blame.
    #[serde(default, skip_serializing_if = "is_default")]
    pub input: String,
    /// The worst that is accepted. With none, anything is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub harm: Option<Damage>,
    /// Whether it is accepted that victims are replaced, and not only updated or deleted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replaces: bool,
}

impl Entry {
    /// What entries call the input where it is the code that changes.
    const REVISION: &str = "a revision";

    /// For a finding that no edit of an input brings about.
    pub(crate) fn of(folder: &str, finding: &Finding) -> Entry {
        Entry {
            folder: folder.into(),
            oracle: finding.oracle.into(),
            resource: finding.site.resource.clone(),
            input: if finding.scenario.edit == Edit::Revise {
                Entry::REVISION.into()
            } else {
                String::new()
            },
            harm: Some(Damage::of(finding)),
            replaces: finding.impact.replaces,
        }
    }
}

/// From the mildest to the gravest.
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
        let read = format::from_json(path, &read_named(path, limits::FILE_BYTES)?)?;
        Ok(Baseline { home: Baseline::empty_at(path).home, ..read })
    }

    /// One that is yet to be written to `path`.
    pub fn empty_at(path: &Path) -> Baseline {
        Baseline {
            home: Vfs::disk().real(path).parent().map(Into::into).unwrap_or_default(),
            ..Baseline::default()
        }
    }

    /// What is at `path` now, if that may be replaced: a baseline, an empty file, or nothing.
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

    /// Writes `seen` in place of the entries for the folders `checked`. Other folders keep theirs, and
    /// `check` and `diff` each keep the other's.
    pub fn write(
        &self,
        path: &Path,
        checked: &[PathBuf],
        seen: &BTreeSet<Entry>,
        is_of_revision: bool,
    ) -> Result<(), Diagnostic> {
        let names: BTreeSet<String> = checked.iter().map(|it| self.name_of(it)).collect();
        let top = self.top(checked.first().unwrap_or(&self.home));
        let is_kept = |it: &&Entry| {
            self.format == Format::FromRepository
                && (!names.contains(&it.folder) || (it.input == Entry::REVISION) != is_of_revision)
                && top.join(&it.folder).is_dir()
        };
        let findings = self.findings.iter().filter(is_kept).chain(seen).cloned().collect();
        let json = serde_json::to_string_pretty(&Baseline { findings, ..Baseline::default() });
        tfchurn_project::writing::write_atomically(
            path,
            (json.unwrap_or_default() + "\n").as_bytes(),
        )
    }

    fn top(&self, folder: &Path) -> PathBuf {
        let disk = Vfs::disk();
        disk.checkout_of(folder).unwrap_or_else(|| disk.real(&self.home))
    }

    fn name_of(&self, folder: &Path) -> String {
        relative(&Vfs::disk().real(folder), &self.top(folder))
    }

    /// What entries call the root module in `folder`, which is at `below` under the one checked.
    pub(crate) fn folder_name(&self, folder: &Path, below: &Path) -> String {
        match self.format {
            Format::FromCheckedFolder => below.to_string_lossy().replace('\\', "/"),
            Format::FromRepository => self.name_of(folder),
        }
    }

    /// The entries for the place that `entry` names. With no input to go by, any entry for the
    /// oracle and the resource counts.
    pub(crate) fn alike<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = &'a Entry> {
        let first = Entry { harm: None, replaces: false, ..entry.clone() };
        self.findings
            .range(first..)
            .take_while(|it| {
                (&it.folder, &it.oracle, &it.resource)
                    == (&entry.folder, &entry.oracle, &entry.resource)
                    && (it.input == entry.input || entry.input.is_empty())
            })
            .filter(|it| (it.input == Entry::REVISION) == (entry.input == Entry::REVISION))
    }

    pub(crate) fn excuses(&self, seen: &Entry) -> bool {
        self.alike(seen)
            .any(|it| it.harm.is_none() || (seen.harm <= it.harm && seen.replaces <= it.replaces))
    }
}
