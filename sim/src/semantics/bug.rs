//! Deliberate planner bugs. They can be switched on only with the `seeded-bugs` feature, which
//! the tests use to show that the oracles catch each one.

/// A deliberate bug in the planner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bug {
    /// The dependants of a tainted instance still see its old attributes.
    TaintDoesNotReachDependants,
    /// Of the instances of a resource that must change, only the first does.
    OnlyFirstDependantReplaced,
    /// Apply sees the instances of a resource in the opposite order to the plan.
    KeysSortedDifferently,
    /// A data source that was read once is never read again.
    StaleDataRead,
    /// An instance may be destroyed before what depends on it.
    DestroyInWrongOrder,
    /// A replacement may be created before the old instance is gone.
    CreateDoesNotWaitForDestroy,
    /// One new instance makes the attributes of its siblings unknown.
    UnknownSpreadsToSiblings,
    /// An unknown argument counts as no change.
    UnknownIsNoChange,
    /// `-target` plans everything.
    TargetIgnored,
    /// `for_each` refuses a map with known keys and unknown values.
    ForEachNeedsKnownValues,
    /// Instances beyond a lowered `count` are not deleted. This happens in hindsight too.
    SurplusInstancesKept,
    /// A computed index picks the previous element. This happens in hindsight too.
    IndexOffByOne,
    /// A taint changes nothing. This happens in hindsight too.
    TaintIgnored,
}

impl Bug {
    /// Every seeded bug.
    pub const ALL: &[Bug] = &[
        Bug::TaintDoesNotReachDependants,
        Bug::OnlyFirstDependantReplaced,
        Bug::KeysSortedDifferently,
        Bug::StaleDataRead,
        Bug::DestroyInWrongOrder,
        Bug::CreateDoesNotWaitForDestroy,
        Bug::UnknownSpreadsToSiblings,
        Bug::UnknownIsNoChange,
        Bug::TargetIgnored,
        Bug::ForEachNeedsKnownValues,
        Bug::SurplusInstancesKept,
        Bug::IndexOffByOne,
        Bug::TaintIgnored,
    ];
}
