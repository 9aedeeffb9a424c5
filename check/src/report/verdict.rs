//! Why an instance is destroyed.

/// Why an instance is destroyed. The avoidable verdicts come first, which [`Verdict::is_avoidable`]
/// relies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The same object is created at another address.
    Moved,
    /// Its key now belongs to another element.
    Shifted,
    /// An argument is unknown in the plan, but has the same value after apply.
    Needless,
    /// An argument that forces replacement really changes.
    Needed,
    /// Nothing takes its place.
    Removed,
    /// The answer depends on something that tfchurn cannot know.
    Undecided,
}

impl Verdict {
    /// Whether the code could be written differently to get the same result without destroying the
    /// instance.
    pub fn is_avoidable(self) -> bool {
        self < Verdict::Needed
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}
