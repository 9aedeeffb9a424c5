//! Why an instance is destroyed.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The same object is created at another address.
    Moved,
    /// Its key now belongs to another element.
    Shifted,
    /// An argument is unknown, but comes out the same.
    Needless,
    /// An argument that forces replacement really changes.
    Needed,
    /// Nothing takes its place.
    Removed,
    /// The answer rests on something that we cannot know.
    Undecided,
}

impl Verdict {
    /// Whether other code would do the same job and destroy nothing.
    pub fn is_avoidable(self) -> bool {
        self < Verdict::Needed
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}
