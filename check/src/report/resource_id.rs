//! An id for a declaration that, unlike a `NodeId`, is the same in every version of the code.

use std::fmt;

use tfchurn_sim::address::ResourceName;
use tfchurn_sim::config::{Config, NodeId};

/// An address without instance keys, such as `module.app.aws_instance.node`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, serde::Serialize)]
pub struct ResourceId(String);

impl ResourceId {
    pub fn of(config: &Config, node: NodeId) -> ResourceId {
        ResourceId(config.describe(node))
    }

    /// For a failure that belongs to no declaration.
    pub(crate) fn root_module() -> ResourceId {
        ResourceId("the root module".into())
    }

    /// The node with this id in `config`.
    pub(crate) fn find(&self, config: &Config) -> Option<NodeId> {
        let mut candidates = config.nodes().filter(|it| self.0.ends_with(it.1.name.as_str()));
        candidates.find(|it| config.describe(it.0) == self.0).map(|it| it.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&ResourceName> for ResourceId {
    fn from(name: &ResourceName) -> ResourceId {
        ResourceId(name.to_string())
    }
}

impl fmt::Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
