//! Remedies: advice together with the code edits that carry it out, so that the advice can be
//! simulated before it is given.

use tfchurn_sim::config::NodeId;
use tfchurn_sim::source::Span;
use tfchurn_sim::value::Text;

/// A suggested fix.
#[derive(Clone, Debug)]
pub struct Remedy {
    /// The fix in words.
    pub advice: String,
    /// The same fix as changes to the code.
    pub edits: Vec<CodeEdit>,
}

/// One change to the code.
#[derive(Clone, Debug)]
pub enum CodeEdit {
    /// Replaces the code at a span with new text.
    Replace(Span, String),
    /// Sets a flag in a resource's `lifecycle` to true.
    Set {
        /// The resource.
        node: NodeId,
        /// The flag's name.
        setting: &'static str,
    },
    /// Adds an item to a list in a resource's `lifecycle`.
    List {
        /// The resource.
        node: NodeId,
        /// The list's name.
        setting: &'static str,
        /// The item, as HCL.
        item: String,
    },
    /// Removes a setting from a block, or from its `lifecycle`.
    Drop {
        /// The block.
        node: NodeId,
        /// The setting's name.
        setting: &'static str,
    },
}

impl Remedy {
    pub(super) fn new(advice: impl Into<String>, edits: impl Into<Vec<CodeEdit>>) -> Remedy {
        Remedy { advice: advice.into(), edits: edits.into() }
    }

    /// A remedy that does both this and `other`.
    pub(super) fn and(&self, other: &Remedy) -> Remedy {
        let edits = [&self.edits[..], &other.edits[..]].concat();
        Remedy::new(format!("{}, and {}", self.advice, other.advice), edits)
    }

    /// The remedy that lists `argument` in `ignore_changes`, or none if there is no argument.
    pub(super) fn ignoring(node: NodeId, argument: Option<&Text>) -> Vec<Remedy> {
        let remedy = |name: &Text| {
            let edit = CodeEdit::List { node, setting: "ignore_changes", item: name.to_string() };
            Remedy::new(format!("list `{name}` in `ignore_changes`"), [edit])
        };
        argument.map(remedy).into_iter().collect()
    }
}
