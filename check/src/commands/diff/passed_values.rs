//! Detects changes to values that may be passed to a root from outside, by a script or by a file with
//! an arbitrary name. No root reads such a file in the simulation, but a change to it still matters.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tfchurn_project::layout::StateLocation;
use tfchurn_project::revisions::Revisions;
use tfchurn_project::scripts::{PassedVariable, features_in, script_text};
use tfchurn_sim::value::Text;

/// What the change does to one file that is not a Terraform file.
pub struct PassedValues {
    /// The variables whose lines in a script differ.
    scripted: BTreeSet<Text>,
    /// The Terragrunt features whose lines in a script differ.
    features: BTreeSet<Text>,
    /// If the file parses as a variables file, each name in it, and whether its value differs.
    assigned: BTreeMap<Text, bool>,
}

impl PassedValues {
    pub fn of(revisions: &Revisions, path: &Path) -> PassedValues {
        let earlier = revisions.changes.in_base(path);
        let sides = [(&revisions.base, &*earlier), (&revisions.head, path)];
        let texts = sides.map(|(project, path)| script_text(&project.vfs, path));
        let scripted = with_changed_lines(texts.each_ref().map(|text| {
            let all = PassedVariable::in_text(text).into_iter();
            all.filter_map(|(it, line)| Some((it.variable()?.clone(), line))).collect()
        }));
        let features = with_changed_lines(texts.each_ref().map(|it| features_in(it)));
        // Values are compared only if both versions have the file. Adding or deleting a variables file adds
        // or deletes a whole environment, and changes no value in an existing one.
        let [old, new] = sides.map(|(project, path)| project.assignments(path));
        let differences = |(old, new): (BTreeMap<Text, String>, BTreeMap<Text, String>)| {
            old.keys()
                .chain(new.keys())
                .map(|it| (it.clone(), old.get(it) != new.get(it)))
                .collect()
        };
        PassedValues {
            scripted,
            features,
            assigned: old.zip(new).map(differences).unwrap_or_default(),
        }
    }

    /// Returns one of a root's `variables` whose value this file may change.
    pub fn variable_among(&self, variables: &BTreeSet<Text>) -> Option<&Text> {
        let fits = self.assigned.keys().all(|it| variables.contains(it));
        let assigned = self.assigned.iter().filter(|it| fits && *it.1).map(|it| it.0);
        self.scripted.iter().chain(assigned).find(|it| variables.contains(*it))
    }

    /// Returns one of a unit's `features` whose value this file may change.
    pub fn feature_among(&self, features: &BTreeSet<Text>) -> Option<&Text> {
        self.features.iter().find(|it| features.contains(*it))
    }

    /// Returns a changed setting that would move the state, if the file were passed with `-backend-config`.
    pub fn state_setting(&self) -> Option<&Text> {
        self.assigned
            .iter()
            .find(|it| *it.1 && StateLocation::is_location_setting(it.0))
            .map(|it| it.0)
    }
}

/// Takes each name that a script sets, with its line, in the base and in the head. Returns the names
/// whose lines differ.
fn with_changed_lines(sides: [Vec<(Text, &str)>; 2]) -> BTreeSet<Text> {
    let [old, new] = sides
        .map(|all| BTreeSet::from_iter(all.into_iter().map(|(name, line)| (name, line.trim()))));
    old.symmetric_difference(&new).map(|it| it.0.clone()).collect()
}
