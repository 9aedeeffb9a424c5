//! The result of planning: a [`Plan`], its changes, and the reason for each change.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Scope;
use crate::address::Address;
use crate::assumptions::Assumption;
use crate::config::NodeId;
use crate::provider::Effect;
use crate::source::Span;
use crate::state::{Instance, State};
use crate::value::{Gap, Text, Value};

/// The changes that a plan proposes, with what was ignored, assumed or not checked on the way.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// In address order. Instances with no change are left out.
    pub changes: Vec<Change>,
    /// The state that the changes start from: after moves, and with data sources read.
    pub prior: State,
    /// Arguments that differ from the state, but whose change is ignored.
    pub ignored: Vec<(Address, Text)>,
    /// The declarations that could not be fully evaluated.
    pub unchecked: Vec<Unchecked>,
    /// Each assumption that was made, with the declaration that made it.
    pub assumptions: Vec<(NodeId, Assumption)>,
    /// The part of the configuration that was planned. `None` means all of it.
    pub scope: Option<Arc<Scope>>,
    /// Whether the plan was made with `-destroy`.
    pub is_destroy: bool,
    /// Whether the code sorted made-up ids. Real ids may sort in another order, and so give other
    /// changes. Declarations that were taken from the snapshot do not count, since they contain no
    /// new id.
    pub depends_on_id_order: bool,
}

impl Plan {
    /// Returns the change to an instance, if it has one.
    pub fn change(&self, address: &Address) -> Option<&Change> {
        self.changes.binary_search_by(|it| it.address.cmp(address)).ok().map(|at| &self.changes[at])
    }

    /// Returns the action on an instance, if it has one.
    pub fn action(&self, address: &Address) -> Option<Action> {
        self.change(address).map(|change| change.action)
    }
}

/// What a plan does to an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Reads a data source during apply, because it cannot be read while planning.
    Read,
    /// Creates a new object.
    Create,
    /// Updates the object in place.
    Update,
    /// Removes the object from the state without destroying it.
    Forget,
    /// Destroys the object and creates a new one, in either order.
    Replace,
    /// Destroys the object.
    Delete,
}

impl Action {
    /// Whether an existing object is destroyed.
    pub fn destroys(self) -> bool {
        matches!(self, Action::Replace | Action::Delete)
    }

    /// Whether an object is created or updated.
    pub fn writes(self) -> bool {
        matches!(self, Action::Create | Action::Update | Action::Replace)
    }

    /// Whether the action changes an instance that exists both before and after it.
    pub fn alters(self) -> bool {
        matches!(self, Action::Update | Action::Replace)
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Action::Read => "read",
            Action::Create => "create",
            Action::Update => "update",
            Action::Forget => "forget",
            Action::Replace => "replace",
            Action::Delete => "delete",
        })
    }
}

/// The planned change to one instance.
#[derive(Clone, Debug)]
pub struct Change {
    /// The instance's address, after any moves.
    pub address: Address,
    /// What is done to the instance.
    pub action: Action,
    /// Why it is done.
    pub reason: Reason,
    /// The instance's resource block. `None` if the block was removed from the code.
    pub node: Option<NodeId>,
    /// The instance in the prior state, if it exists there.
    pub before: Option<Arc<Instance>>,
    /// All attributes after the change. Null for a deletion.
    pub after: Value,
    /// The configured arguments, as an object. Null for a deletion.
    pub arguments: Value,
    /// The arguments that differ from the state.
    pub causes: Vec<Cause>,
}

impl Change {
    /// Creates the change that deletes or forgets `instance`.
    pub fn removal(instance: &Arc<Instance>, action: Action, node: Option<NodeId>) -> Change {
        Change {
            address: instance.address.clone(),
            action,
            reason: Reason::Configuration,
            node,
            before: Some(instance.clone()),
            after: Value::NULL,
            arguments: Value::NULL,
            causes: Vec::new(),
        }
    }

    /// Whether the instance is replaced only because a changed argument is assumed to force that.
    pub fn is_assumed(&self) -> bool {
        self.reason == Reason::Configuration
            && self.causes.iter().map(|cause| cause.effect).max() == Some(Effect::AssumedReplace)
    }
}

/// Why an instance has a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// The code differs from the state.
    Configuration,
    /// The instance is tainted, or is named by `-replace`.
    Tainted,
    /// The item of `replace_triggered_by` at this span fired.
    Triggered(Span),
    /// A data source's read is deferred, because the resource referred to at this span changes.
    Waits(Span),
}

/// A changed argument, and its effect on the instance.
#[derive(Clone, Debug)]
pub struct Cause {
    /// The argument's name.
    pub argument: Text,
    /// Whether the change updates or replaces the instance.
    pub effect: Effect,
    /// Why a real plan may have another effect.
    pub uncertainty: Option<Uncertainty>,
}

impl Cause {
    /// Creates a cause whose effect is not in doubt.
    pub fn certain(argument: Text, effect: Effect) -> Cause {
        Cause { argument, effect, uncertainty: None }
    }
}

/// Why the effect of a changed argument is in doubt. Each message completes the sentence "the
/// argument changes, and".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Uncertainty {
    /// Nothing is known about the argument.
    #[error("there are no facts on whether that replaces it")]
    NoFacts,
    /// The effect depends on the old and new values.
    #[error("the provider decides by the values whether that replaces it")]
    ByValues,
    /// The facts come from this major version of the provider, which is not the one in use.
    #[error("the only facts on whether that replaces it are of version {0} of the provider")]
    OtherMajor(u32),
    /// The real provider was run offline, and cannot plan this change without calling the cloud.
    #[error("the provider cannot say without the real cloud whether that replaces it")]
    NeedsCloud,
    /// The provider is upgraded, and the value sets something that its previous version did not
    /// keep in the state.
    #[error("it sets something that the provider's old version lacked, so only the cloud can say")]
    NewArgument,
    /// The provider was asked, and returned an error.
    #[error("the provider gives an error for that when it is asked without the real cloud")]
    Refused,
}

/// A declaration that could not be checked, because it depends on a gap.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unchecked {
    /// The declaration.
    pub node: NodeId,
    /// The argument that depends on the gap. `None` if `count` or `for_each` does, so that the
    /// instances are not known.
    pub argument: Option<Text>,
    /// What could not be evaluated.
    pub gap: Arc<Gap>,
}
