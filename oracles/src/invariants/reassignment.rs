//! The part of `stable-identity` that finds reassignments: an instance keeps its key, but is replaced because
//! an edit to other elements changes a value that it computes from its position. Round-robin with
//! `element(var.zones, count.index)` is the usual example.

use std::collections::BTreeSet;

use tfchurn_sim::address::Address;
use tfchurn_sim::plan::{Change, Plan, Reason};
use tfchurn_sim::provider::Holding;
use tfchurn_sim::value::{Text, Value, made_up_parts};

use crate::difference::InputDifference;
use crate::trace::{Provenance, Trace, is_from_position};
use crate::trial::Trial;

/// Classifies the replacements of one trial by tracing where their old values came from.
pub(super) struct Reassignments<'a, 'w> {
    trial: &'a Trial<'a, 'w>,
    done: &'a Plan,
    difference: InputDifference,
    /// The ids of the instances that are destroyed.
    lost_ids: BTreeSet<&'a str>,
}

impl<'a, 'w> Reassignments<'a, 'w> {
    pub fn new(trial: &'a Trial<'a, 'w>, done: &'a Plan, difference: InputDifference) -> Self {
        let destroyed = done.changes.iter().filter(|change| change.action.destroys());
        let lost_ids = destroyed
            .filter_map(|change| change.before.as_ref()?.value.get("id")?.as_str())
            .collect();
        Reassignments { trial, done, difference, lost_ids }
    }

    /// Whether the argument's old value contains the id of a destroyed instance. That explains most
    /// replacements, without the cost of a trace.
    fn held_lost_id(&self, change: &Change, argument: &str) -> bool {
        let old = change.before.as_ref().and_then(|before| before.arguments.get(argument));
        let mut is_lost = |part: &Value| {
            made_up_parts(part.as_str().unwrap_or_default()).any(|id| self.lost_ids.contains(id))
        };
        old.is_some_and(|old| old.any(&mut is_lost))
    }

    /// The arguments that force the replacement, each with the trace from before the step. An
    /// argument that contained the id of a destroyed instance is skipped. The result is empty if
    /// the instance already had a change pending before the edit.
    fn forcing_arguments<'c>(
        &self,
        change: &'c Change,
    ) -> impl Iterator<Item = (&'c Text, &Trace)> {
        let causes = change.causes.iter().filter(|_| change.reason == Reason::Configuration);
        let forcing_arguments = causes.filter(|it| it.effect.replaces()).map(|it| &it.argument);
        forcing_arguments.filter(move |it| !self.held_lost_id(change, it)).filter_map(
            move |argument| {
                let before = self.trial.before.trace_without_edit(self.trial.semantics)?;
                before.plan.change(&change.address).is_none().then_some((argument, before))
            },
        )
    }

    /// Whether `change` is a reassignment. `after` returns the trace after the edit, and is called only if needed.
    pub fn affects<'t>(&self, change: &Change, after: impl Fn() -> Option<&'t Trace>) -> bool {
        !self.difference.has_other_changes
            && self.forcing_arguments(change).any(|(argument, before)| {
                let old = before.sources(&change.address, argument);
                let values =
                    before.argument(&change.address, argument).zip(change.arguments.get(argument));
                values.is_some_and(|(old, new)| differs_by_position(old, new))
                    && !old.iter().any(|source| {
                        self.is_changed_by_edit(source, &change.address, argument, before)
                    })
                    && after().is_some_and(|after| {
                        let new = after.sources(&change.address, argument);
                        !self.has_grown(&old, &new)
                            && !is_range_resized(&old, &new)
                            && !self.is_only_reordered(&old, &new)
                    })
            })
    }

    /// Whether an instance with data or compute is replaced because it uses a whole collection that grew.
    pub fn is_replaced_by_growth<'t>(
        &self,
        change: &Change,
        after: impl Fn() -> Option<&'t Trace>,
    ) -> bool {
        let resource = change.node.and_then(|it| self.trial.config()[it].resource());
        let holds = resource.and_then(|it| it.facts.as_ref()?.holds);
        matches!(holds, Some(Holding::Data | Holding::Compute))
            && self.difference.removed.is_empty()
            && !self.difference.has_other_changes
            && !change.is_assumed()
            && self.forcing_arguments(change).any(|(argument, before)| {
                let old = before.sources(&change.address, argument);
                after()
                    .is_some_and(|it| self.has_grown(&old, &it.sources(&change.address, argument)))
            })
    }

    /// Whether the edit itself changes or removes `source`, from which the argument's old value came.
    /// The replacement is then expected, and is not a reassignment.
    fn is_changed_by_edit(
        &self,
        source: &Provenance,
        address: &Address,
        argument: &Text,
        before: &Trace,
    ) -> bool {
        match source {
            Provenance::Attribute { instance, name, .. } => {
                self.done.change(instance).is_some_and(|change| {
                    let side =
                        |value: &Value| name.as_ref().and_then(|name| value.get(name).cloned());
                    change.action.destroys()
                        || change
                            .before
                            .as_ref()
                            .is_some_and(|old| side(&old.value) != side(&change.after))
                })
            }
            Provenance::Element { identity, .. } if self.difference.modified.contains(identity) => {
                // The edit changed something inside this element. That explains the replacement only if the
                // element belongs to this instance, and is not read by every instance of the resource.
                let siblings = self.trial.edited_world.state.instances_of(&address.resource);
                siblings.len() == 1
                    || siblings
                        .iter()
                        .any(|it| !before.sources(&it.address, argument).contains(&source))
            }
            Provenance::Element { identity, .. } => self.difference.removed.contains(identity),
            Provenance::Pinned(input) => {
                self.trial.step.assignments().any(|(name, _)| name == input)
            }
            _ => false,
        }
    }

    /// Whether the step reorders a list, and the argument is made from the same elements as before.
    /// Such an argument uses the whole list, so its change is not a reassignment.
    fn is_only_reordered(&self, old: &[&Provenance], new: &[&Provenance]) -> bool {
        self.difference.is_reordering && self.members(old) == self.members(new)
    }

    /// The elements and attributes among `sources`. Elements are identified by their content, so
    /// one that the edit modifies would seem to be both removed and added. It is left out.
    fn members<'s>(&self, sources: &[&'s Provenance]) -> BTreeSet<&'s Provenance> {
        let is_member = |source: &&Provenance| match source {
            Provenance::Element { identity, .. } => !self.difference.modified.contains(identity),
            other => matches!(other, Provenance::Attribute { .. }),
        };
        sources.iter().copied().filter(is_member).collect()
    }

    /// Whether the argument is made from all the elements that it was before, and more. Such an
    /// argument uses the whole collection, so its change is not a reassignment.
    fn has_grown(&self, old: &[&Provenance], new: &[&Provenance]) -> bool {
        let (old, new) = (self.members(old), self.members(new));
        old.len() < new.len() && old.is_subset(&new)
    }
}

/// Whether the argument is made from more or fewer numbers of a `range` than before. Such an
/// argument uses the whole range, so its change is not a reassignment.
fn is_range_resized(old: &[&Provenance], new: &[&Provenance]) -> bool {
    let [old, new] = [old, new].map(|sources| {
        BTreeSet::from_iter(sources.iter().filter(|it| matches!(it, Provenance::RangeElement(_))))
    });
    old != new && (old.is_subset(&new) || new.is_subset(&old))
}

/// Whether some part that differs between `old` and `new` depends on `count.index` or `each`. `old`
/// must come from a trace. If only `peers` differs in `{ name = each.key, peers = length(var.names) }`,
/// the answer is no.
fn differs_by_position(old: &Value, new: &Value) -> bool {
    let mut parts = old.children().iter().zip(new.children());
    old != new
        && (old.marks().is_some_and(is_from_position)
            || match old.has_same_length_and_keys(new) {
                true => parts.any(|(old, new)| differs_by_position(old, new)),
                false => is_from_position(&old.deep_marks()),
            })
}
