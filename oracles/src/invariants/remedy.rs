//! Advice that comes with the edits which follow it, so that it can be tried before it is given.

use tfchurn_sim::config::NodeId;
use tfchurn_sim::source::Span;
use tfchurn_sim::value::Text;

#[derive(Clone, Debug)]
pub struct Remedy {
    pub advice: String,
    pub edits: Vec<CodeEdit>,
}

#[derive(Clone, Debug)]
pub enum CodeEdit {
    Replace(Span, String),
    /// Makes a flag in the `lifecycle` of a resource true.
    Set {
        node: NodeId,
        setting: &'static str,
    },
    /// Adds to a list in its `lifecycle`.
    List {
        node: NodeId,
        setting: &'static str,
        item: String,
    },
    /// Takes a setting out of a block, or out of its `lifecycle`.
    Drop {
        node: NodeId,
        setting: &'static str,
    },
}

impl Remedy {
    pub(super) fn new(advice: impl Into<String>, edits: impl Into<Vec<CodeEdit>>) -> Remedy {
        Remedy { advice: advice.into(), edits: edits.into() }
    }

    /// Both together.
    pub(super) fn and(&self, other: &Remedy) -> Remedy {
        let edits = [&self.edits[..], &other.edits[..]].concat();
        Remedy::new(format!("{}, and {}", self.advice, other.advice), edits)
    }

    /// Ignoring changes to the argument, if there is one.
    pub(super) fn ignoring(node: NodeId, argument: Option<&Text>) -> Vec<Remedy> {
        let remedy = |name: &Text| {
            let edit = CodeEdit::List { node, setting: "ignore_changes", item: name.to_string() };
            Remedy::new(format!("list `{name}` in `ignore_changes`"), [edit])
        };
        argument.map(remedy).into_iter().collect()
    }
}
