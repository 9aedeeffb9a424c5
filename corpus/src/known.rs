//! The recordings that the simulator is known not to match, mostly of obsolete releases. They are
//! listed in `known-differences.json`, each with its reason.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use tfchurn_project::CaseFolder;
use tfchurn_sim::scenario::Case;

use crate::built_in::built_in;

/// One case's recording under one release, which the simulator is not expected to match.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct KnownDifference {
    pub case: String,
    pub release: String,
    pub reason: String,
}

impl KnownDifference {
    /// Every listed difference.
    pub fn all() -> &'static [KnownDifference] {
        #[expect(clippy::expect_used, reason = "the file is ours, and a test reads it")]
        static ALL: LazyLock<Vec<KnownDifference>> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../known-differences.json")).expect("valid JSON")
        });
        &ALL
    }

    /// The entry that excuses a mismatch of `case` under `release`. The case must have the same
    /// content as the listed built-in one, so a copy of its folder is excused and an edited `case.json` is not.
    pub(crate) fn for_recording(case: &Case, release: &str) -> Option<&'static KnownDifference> {
        static BUILT_IN: LazyLock<Vec<CaseFolder>> =
            LazyLock::new(|| built_in().unwrap_or_default());
        let is_same =
            |name: &str| BUILT_IN.iter().any(|entry| entry.name == name && entry.case == *case);
        KnownDifference::all().iter().find(|known| known.release == release && is_same(&known.case))
    }
}
