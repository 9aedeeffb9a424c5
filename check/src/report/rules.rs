//! The kinds of finding that come from no oracle. A rule's name can be used in an ignore comment or
//! a baseline, just like an oracle's name.

pub struct FindingRule {
    pub name: &'static str,
    pub promise: &'static str,
}

/// A destruction that no oracle reports, but that loses data or cannot be explained.
pub const DESTROYS: FindingRule = FindingRule {
    name: "destroys",
    promise: "A change destroys nothing that holds data, and nothing for a reason that cannot be determined.",
};

pub const MOVED_STATE: FindingRule =
    FindingRule { name: "moved-state", promise: "A change leaves each root's state where it is." };

pub const SHARED_STATE: FindingRule =
    FindingRule { name: "shared-state", promise: "No two roots keep their state in one place." };

pub const ALL: [FindingRule; 3] = [DESTROYS, MOVED_STATE, SHARED_STATE];
