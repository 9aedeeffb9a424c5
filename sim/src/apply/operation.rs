//! The units of work that an apply puts in order.

/// One part of a change. A replacement has two operations: a destruction and a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Operation {
    /// A position in the plan's changes.
    pub change: usize,
    /// Which part of the change this is.
    pub stage: Stage,
}

/// Whether an operation destroys or writes an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// A deletion, or the destruction of a replaced object.
    Destroy,
    /// A creation or an update.
    Write,
}
