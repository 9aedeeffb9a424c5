//! What findings, ignores and baselines call the findings that come from no oracle.

pub struct Rule {
    pub name: &'static str,
    pub promise: &'static str,
}

/// A destruction that no oracle objects to, but that loses data or cannot be judged.
pub const DESTROYS: Rule = Rule {
    name: "destroys",
    promise: "A change destroys nothing that holds data, and nothing for a reason that cannot be told.",
};

pub const MOVED_STATE: Rule =
    Rule { name: "moved-state", promise: "A change leaves each root's state where it is." };

pub const SHARED_STATE: Rule =
    Rule { name: "shared-state", promise: "No two roots keep their state in one place." };

pub const ALL: [Rule; 3] = [DESTROYS, MOVED_STATE, SHARED_STATE];
