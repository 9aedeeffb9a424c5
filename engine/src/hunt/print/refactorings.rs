//! The `moved`, `removed` and `import` blocks that lead from one version to the next.

use super::{Printer, hcl, set};
use crate::hunt::program::{Declaration, InstanceKeys};

/// The `moved` blocks from `from` to `to`. If the kind of key changes, as from `count` to `for_each`,
/// there is one block for each instance, and the old and new instances are paired in order.
fn moves((from, old): (String, InstanceKeys), (to, new): (String, InstanceKeys)) -> Vec<String> {
    let pairs = match old.is_same_kind(new) {
        true => vec![(from, to)],
        false => old
            .all()
            .iter()
            .zip(new.all())
            .map(|(old, new)| (format!("{from}{old}"), format!("{to}{new}")))
            .collect(),
    };
    let moving = pairs.into_iter().filter(|(from, to)| from != to);
    moving.map(|(from, to)| hcl("moved", &[set("from", from), set("to", to)], &[])).collect()
}

impl Printer<'_> {
    /// The refactoring blocks that belong in the module at `depth`.
    pub(super) fn refactorings(self, previous: Printer, depth: usize) -> Vec<String> {
        let declares = |kind| self.stage.declares.contains(&kind);
        let mut all =
            if declares(Declaration::Moved) { self.moves(previous, depth) } else { Vec::new() };
        if declares(Declaration::Removed) || declares(Declaration::Forgotten) {
            let lifecycle =
                [hcl("lifecycle", &[set("destroy", declares(Declaration::Removed))], &[])];
            let dropped =
                previous.blocks_at(depth).filter(|it| !self.code().blocks.contains_key(&it.0));
            all.extend(dropped.map(|it| {
                hcl("removed", &[set("from", previous.local_address(it.0))], &lifecycle)
            }));
        }
        if declares(Declaration::Imported) && depth == 0 {
            let added =
                self.code().blocks.keys().filter(|it| !previous.code().blocks.contains_key(it));
            all.extend(added.filter_map(|&number| {
                let id = set("id", format!("\"imported-{}\"", self.label(number)));
                Some(hcl("import", &[set("to", self.instances(number).first()?), id], &[]))
            }));
        }
        all
    }

    fn moves(self, previous: Printer, depth: usize) -> Vec<String> {
        let mut all = Vec::new();
        for (&number, new) in &self.code().blocks {
            let Some(old) = previous.code().blocks.get(&number) else { continue };
            let ends = match (old.tier.depth(), new.tier.depth()) {
                (from, to) if from == to && to == depth => {
                    Some((previous.local_address(number), self.local_address(number)))
                }
                (from, to) if from != to && depth == 0 => {
                    previous.resources(number).into_iter().zip(self.resources(number)).next()
                }
                _ => None,
            };
            all.extend(
                ends.into_iter().flat_map(|(from, to)| moves((from, old.keys), (to, new.keys))),
            );
        }
        if depth < self.code().depth().min(previous.code().depth()) {
            let end = |it: Printer| (it.call(depth), it.code().calls[depth].keys);
            all.extend(moves(end(previous), end(self)));
        }
        all
    }
}
