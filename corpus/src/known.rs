//! The recordings of dead releases that the simulator does not match, each with its reason.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use tfchurn_project::CaseFolder;
use tfchurn_sim::scenario::Case;

use crate::built_in::built_in;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct KnownDifference {
    pub case: String,
    pub release: String,
    pub reason: String,
}

impl KnownDifference {
    pub fn all() -> &'static [KnownDifference] {
        #[expect(clippy::expect_used, reason = "the file is ours, and a test reads it")]
        static ALL: LazyLock<Vec<KnownDifference>> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../known-differences.json")).expect("valid JSON")
        });
        &ALL
    }

    /// Only the very recording that is listed is excused, wherever its folder has been copied to.
    pub(crate) fn excusing(case: &Case, release: &str) -> Option<&'static KnownDifference> {
        static BUILT_IN: LazyLock<Vec<CaseFolder>> =
            LazyLock::new(|| built_in().unwrap_or_default());
        let is_same = |name: &str| BUILT_IN.iter().any(|own| own.name == name && own.case == *case);
        KnownDifference::all().iter().find(|known| known.release == release && is_same(&known.case))
    }
}
