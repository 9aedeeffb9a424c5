//! Collects the strings that code compares a member with, as in `machine.role == "master"`. Invented
//! values use them, since they would otherwise pass no filter.

use std::collections::BTreeMap;

use tfchurn_sim::config::{Callee, Config, NodeKind, Term, TermKind};
use tfchurn_sim::syntax::BinaryOperator;
use tfchurn_sim::value::Text;

/// The strings that each member is compared with, by the member's name.
pub type Hints = BTreeMap<Text, Vec<Text>>;

/// The hints in locals, `count` and `for_each`.
pub fn in_code(config: &Config) -> Hints {
    let terms = config.nodes().filter_map(|(_, node)| match &node.kind {
        NodeKind::Local(term) => Some(term),
        _ => node.repetition()?.term(),
    });
    let (mut pending, mut hints) = (Vec::from_iter(terms), Hints::new());
    while let Some(term) = pending.pop() {
        if let Some((name, word)) = comparison(term) {
            let words = hints.entry(name.clone()).or_default();
            words.extend((!words.contains(word)).then(|| word.clone()));
        }
        pending.extend(term.children());
    }
    hints
}

fn comparison(term: &Term) -> Option<(&Text, &Text)> {
    let sides = match &term.kind {
        TermKind::Binary(BinaryOperator::Equal, pair) => &pair[..],
        TermKind::Call { callee: Callee::BuiltIn(it), arguments, .. }
            if it.name() == "contains" =>
        {
            arguments
        }
        _ => return None,
    };
    let word = sides.iter().find_map(|it| it.constant()?.as_text())?;
    Some((sides.iter().find_map(member)?, word)).filter(|_| !word.is_empty())
}

/// The name of the member that `term` reads, in any of the ways to write that.
pub fn member(term: &Term) -> Option<&Text> {
    match &term.kind {
        TermKind::Attribute(_, name) => Some(name),
        TermKind::Index(pair) => pair[1].constant()?.as_text(),
        TermKind::Shared(_, inner) | TermKind::Collapses(_, inner) => member(inner),
        TermKind::Call { callee: Callee::BuiltIn(it), arguments, .. } if it.name() == "lookup" => {
            arguments.get(1)?.constant()?.as_text()
        }
        TermKind::Call { callee: Callee::Try, arguments, .. } => member(arguments.first()?),
        _ => None,
    }
}
