//! The whole plan of a change, for each root and environment, and what it comes to.

use std::path::PathBuf;

use serde::Serialize;
use tfchurn_sim::address::Address;
use tfchurn_sim::plan::Action;
use tfchurn_sim::value::Text;

use super::resource_id::ResourceId;

/// What a change comes to, the gravest last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeOutcome {
    /// The plan is empty, whatever the values are that we do not know.
    #[default]
    NoChange,
    /// Something changes or may change, and nothing is destroyed.
    Safe,
    /// Something may be destroyed, or could not be compared.
    Unknown,
    Destroys,
}

/// One root in one environment.
#[derive(Clone, Debug, Default)]
pub struct RootPlan {
    pub folder: PathBuf,
    pub environment: Option<String>,
    pub outcome: ChangeOutcome,
    /// In address order.
    pub changes: Vec<Planned>,
    /// The outputs of the root that come, go or may have another value.
    pub outputs: Vec<Text>,
    /// The calls that are deleted, and whose modules are not there to say what they made.
    pub deleted_calls: Vec<ResourceId>,
}

/// What the plan does to one instance.
#[derive(Clone, Debug)]
pub struct Planned {
    pub address: Address,
    pub action: PlannedAction,
    /// Where it was, if it is moved.
    pub previous: Option<Address>,
    /// Those that change, for an update or a replacement.
    pub arguments: Vec<Text>,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// The simulated plan lacks it, and other values than those at hand could bring it.
    Possible,
    /// It rests on a guess, or on an assumed fact.
    Undecided,
    Certain,
}

impl Certainty {
    pub(crate) fn of(is_certain: bool) -> Certainty {
        if is_certain { Certainty::Certain } else { Certainty::Undecided }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PlannedAction {
    Delete,
    Replace,
    Create,
    Update,
    /// Only its address changes.
    Move,
    Import,
    /// It leaves the state, and is not destroyed.
    Forget,
}

/// The counts with which Terraform ends a plan. A replacement adds one and destroys one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    pub add: usize,
    pub change: usize,
    pub destroy: usize,
    #[serde(rename = "move")]
    pub moves: usize,
    pub import: usize,
    pub forget: usize,
    /// The changes that are not certain. They are in none of the other counts.
    pub possible: usize,
}

impl Planned {
    pub(crate) fn new(address: &Address, action: PlannedAction) -> Planned {
        Planned {
            address: address.clone(),
            action,
            previous: None,
            arguments: Vec::new(),
            certainty: Certainty::Certain,
        }
    }

    pub fn is_certain(&self) -> bool {
        self.certainty == Certainty::Certain
    }
}

impl PlannedAction {
    /// `None` for a read of a data source, which changes nothing.
    pub(crate) fn of(action: Action) -> Option<PlannedAction> {
        Some(match action {
            Action::Read => return None,
            Action::Create => PlannedAction::Create,
            Action::Update => PlannedAction::Update,
            Action::Forget => PlannedAction::Forget,
            Action::Replace => PlannedAction::Replace,
            Action::Delete => PlannedAction::Delete,
        })
    }

    pub fn destroys(self) -> bool {
        self <= PlannedAction::Replace
    }
}

impl std::fmt::Display for PlannedAction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Tally {
    pub fn of<'a>(plans: impl IntoIterator<Item = &'a RootPlan>) -> Tally {
        use PlannedAction::*;
        let all = plans.into_iter().flat_map(|it| &it.changes);
        let (certain, possible): (Vec<&Planned>, Vec<_>) = all.partition(|it| it.is_certain());
        let count = |actions: &[PlannedAction]| {
            certain.iter().filter(|it| actions.contains(&it.action)).count()
        };
        Tally {
            add: count(&[Create, Replace]),
            change: count(&[Update]),
            destroy: count(&[Delete, Replace]),
            moves: certain.iter().filter(|it| it.previous.is_some()).count(),
            import: count(&[Import]),
            forget: count(&[Forget]),
            possible: possible.len(),
        }
    }
}
