//! What a plan says.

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

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// In address order. Instances with no change are left out.
    pub changes: Vec<Change>,
    /// The state that the changes start from: after moves, and with data sources read.
    pub prior: State,
    /// Arguments that differ from the state, but whose change is ignored.
    pub ignored: Vec<(Address, Text)>,
    pub unchecked: Vec<Unchecked>,
    /// What was taken on trust, and in which declaration.
    pub assumptions: Vec<(NodeId, Assumption)>,
    /// What `-target` let in.
    pub scope: Option<Arc<Scope>>,
    pub is_destroy: bool,
    /// Whether made-up ids were put in order, so that another order could give other changes. What
    /// a walk passes over holds no new id, and does not count.
    pub reads_order: bool,
}

impl Plan {
    pub fn change(&self, address: &Address) -> Option<&Change> {
        self.changes.binary_search_by(|it| it.address.cmp(address)).ok().map(|at| &self.changes[at])
    }

    pub fn action(&self, address: &Address) -> Option<Action> {
        self.change(address).map(|change| change.action)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// A data source that is put off until apply.
    Read,
    Create,
    Update,
    Forget,
    Replace,
    Delete,
}

impl Action {
    pub fn destroys(self) -> bool {
        matches!(self, Action::Replace | Action::Delete)
    }

    pub fn writes(self) -> bool {
        matches!(self, Action::Create | Action::Update | Action::Replace)
    }

    /// Whether an instance that exists before and after is touched.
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

#[derive(Clone, Debug)]
pub struct Change {
    pub address: Address,
    pub action: Action,
    pub reason: Reason,
    /// `None` when the block is gone.
    pub node: Option<NodeId>,
    pub before: Option<Arc<Instance>>,
    /// Every attribute. Null for a deletion.
    pub after: Value,
    /// The configured arguments, as an object. Null for a deletion.
    pub arguments: Value,
    /// The arguments that differ from the state.
    pub causes: Vec<Cause>,
}

impl Change {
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

    /// Whether it replaces only because an effect was assumed.
    pub fn is_assumed(&self) -> bool {
        self.reason == Reason::Configuration
            && self.causes.iter().map(|cause| cause.effect).max() == Some(Effect::AssumedReplace)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Configuration,
    Tainted,
    /// By this item of `replace_triggered_by`.
    Triggered(Span),
    /// A data source waits for a change to what is named here.
    Waits(Span),
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub argument: Text,
    pub effect: Effect,
    /// Why a real plan may have another effect.
    pub uncertainty: Option<Uncertainty>,
}

impl Cause {
    pub fn certain(argument: Text, effect: Effect) -> Cause {
        Cause { argument, effect, uncertainty: None }
    }
}

/// Each reads as the rest of "the argument changes, and".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Uncertainty {
    #[error("there are no facts on whether that replaces it")]
    NoFacts,
    #[error("the provider decides by the values whether that replaces it")]
    ByValues,
    #[error("the only facts on whether that replaces it are of version {0} of the provider")]
    OtherMajor(u32),
    #[error("the provider cannot say without the real cloud whether that replaces it")]
    NeedsCloud,
    #[error("the provider's old version did not have all that it sets, so only the cloud can say")]
    NewArgument,
    #[error("the provider gives an error for that when it is asked without the real cloud")]
    Refused,
}

/// A declaration that a gap reached.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unchecked {
    pub node: NodeId,
    /// `None` when the instances themselves could not be told.
    pub argument: Option<Text>,
    pub gap: Arc<Gap>,
}
