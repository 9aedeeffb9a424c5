//! Changes to the values that a root may be given from outside, by a script or by a file with a name
//! of its own. No root reads these here, and they are not irrelevant.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tfchurn_project::Project;
use tfchurn_project::layout::StateLocation;
use tfchurn_project::revisions::Revisions;
use tfchurn_project::scripts::{Passed, script_text};
use tfchurn_sim::value::Text;

/// What the change does to one file that is not Terraform's.
pub struct PassedValues {
    /// The variables whose lines in a script differ.
    scripted: BTreeSet<Text>,
    /// If it reads as a variables file, each name in it, and whether its value differs.
    assigned: BTreeMap<Text, bool>,
}

impl PassedValues {
    pub fn of(revisions: &Revisions, path: &Path) -> PassedValues {
        let earlier = revisions.changes.in_base(path);
        let sides = [(&revisions.base, &*earlier), (&revisions.head, path)];
        let lines = |(project, path): (&Project, &Path)| {
            let text = script_text(&project.vfs, path);
            let all = Passed::in_text(&text).into_iter();
            BTreeSet::from_iter(
                all.filter_map(|(it, line)| Some((it.variable()?.clone(), line.trim().to_owned()))),
            )
        };
        let [old, new] = sides.map(lines);
        let scripted = old.symmetric_difference(&new).map(|it| it.0.clone()).collect();
        // A file that is new, or gone, is an environment that has nothing to replace.
        let [old, new] = sides.map(|(project, path)| project.assignments(path));
        let differences = |(old, new): (BTreeMap<Text, String>, BTreeMap<Text, String>)| {
            old.keys()
                .chain(new.keys())
                .map(|it| (it.clone(), old.get(it) != new.get(it)))
                .collect()
        };
        PassedValues { scripted, assigned: old.zip(new).map(differences).unwrap_or_default() }
    }

    /// One of a root's `variables` that it may give another value.
    pub fn variable_among(&self, variables: &BTreeSet<Text>) -> Option<&Text> {
        let fits = self.assigned.keys().all(|it| variables.contains(it));
        let assigned = self.assigned.iter().filter(|it| fits && *it.1).map(|it| it.0);
        self.scripted.iter().chain(assigned).find(|it| variables.contains(*it))
    }

    /// A setting that would move a state, if the file were given with `-backend-config`.
    pub fn state_setting(&self) -> Option<&Text> {
        self.assigned.iter().find(|it| *it.1 && StateLocation::goes_by(it.0)).map(|it| it.0)
    }
}
