//! Adding, removing or moving an element leaves the other elements' instances alone.
//!
//! It compares the states before and after the edit, with every value known. A number n counts as
//! the list 0 to n-1. It finds two kinds of harm:
//!
//! - In a *shift*, an instance is changed or deleted, and its old arguments end up at another key.
//!   That counts even if only a tag moves, since the wrong instance is deleted.
//! - In a *reassignment*, an instance keeps its key, but is replaced because of a value computed from
//!   `count.index` or `each`. Examples are round-robin, `index()` and an offset from `length()`.
//!
//! It also warns about an instance with data or compute that uses a whole collection and is replaced
//! when the collection grows, and about one that is replaced because of an inline block which could
//! be a separate resource.
//!
//! ## Fails
//!
//! ```hcl
//! variable "hosts" { default = ["alder", "birch", "cedar"] }
//!
//! resource "null_resource" "host" {
//!   count    = length(var.hosts)
//!   triggers = { name = var.hosts[count.index] }
//! }
//! ```
//!
//! ## Holds
//!
//! ```hcl
//! variable "hosts" { default = ["alder", "birch", "cedar"] }
//!
//! resource "null_resource" "host" {
//!   for_each = toset(var.hosts)
//!   triggers = { name = each.key }
//! }
//! ```
//!
//! ## After
//!
//! ```json
//! { "steps": [{ "set": { "hosts": ["birch", "cedar"] } }] }
//! ```
//!
//! ## Blind spots
//!
//! An instance is not reported if its old value came from the removed element, a replaced instance
//! or a constant index. Neither is the deletion of the last instance when a number is lowered. An
//! argument is judged as a whole, so a reassignment in a map that also uses the whole collection is missed.
//! So is round-robin over a list that was joined and split again. A step that also changes a value
//! in place is not judged.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::config::{Argument, LiteralForm, NodeId, Repetition, Resource, Term, TermKind};
use tfchurn_sim::plan::{Action, Cause, Change, Plan, Reason};
use tfchurn_sim::value::{Text, Value};

use super::explanation::{Culprit, summarise};
use super::pending::without_pending;
use super::reassignment::Reassignments;
use super::{Explanation, Harm, Label, Oracle, Remedy, RootCause, Traits, Violation};
use crate::difference::InputDifference;
use crate::hindsight::Hindsight;
use crate::inputs::input_value;
use crate::trace::Trace;
use crate::trial::Trial;

/// The `stable-identity` oracle.
pub struct StableIdentity;

/// The help for a list whose elements, such as ids, are unknown until apply. Those cannot be the
/// keys of a `for_each`.
pub const KEY_BY_MAP: &str = "take a map with keys that are written out and these as its values, use `for_each` over that, and add a `moved` block for each instance";

/// The old arguments of one instance end up at another key.
pub struct Shift<'a> {
    /// The change to the instance that had the arguments.
    pub from: &'a Change,
    /// The change to the instance that gets them.
    pub to: &'a Change,
}

/// The shifts among the changes to one resource.
pub fn shifts(changes: &[Change]) -> Vec<Shift<'_>> {
    if changes.iter().any(|it| it.before.as_ref().is_some_and(|old| old.arguments.is_null())) {
        return shifts_by_attribute(changes);
    }
    let is_rewritten = |it: &&Change| {
        it.action.writes() && it.before.as_ref().is_none_or(|old| old.arguments != it.arguments)
    };
    let written: HashMap<&Value, &Change> =
        changes.iter().filter(is_rewritten).map(|it| (&it.arguments, it)).collect();
    let shift = |from| {
        let from: &Change = from;
        let old =
            &from.before.as_ref().filter(|before| before.arguments != from.arguments)?.arguments;
        Some(Shift { from, to: written.get(old)? })
    };
    changes.iter().filter_map(shift).collect()
}

/// Like `shifts`, for a state read from a real state file. That does not record the configured
/// arguments, so this compares the attributes that the plan changes.
fn shifts_by_attribute(changes: &[Change]) -> Vec<Shift<'_>> {
    let names: BTreeSet<&Text> =
        changes.iter().flat_map(|it| &it.causes).map(|it| &it.argument).collect();
    let project =
        |value: &Value| names.iter().map(|name| value.get(name).cloned()).collect::<Vec<_>>();
    let written = changes.iter().filter(|it| it.action == Action::Create || !it.causes.is_empty());
    let written: HashMap<_, &Change> = written.map(|it| (project(&it.after), it)).collect();
    let left = changes
        .iter()
        .filter(|it| !names.is_empty() && (it.action == Action::Delete || !it.causes.is_empty()));
    left.filter_map(|from| {
        Some(Shift { from, to: written.get(&project(&from.before.as_ref()?.value))? })
    })
    .collect()
}

/// Finds shifts in which only some arguments move. An instance is replaced because it gets a value
/// that only one other instance had, and that other instance is deleted.
///
/// If the code changes too (`is_revision`), the other instance need not be deleted. The key of the
/// replaced instance must then look like a position: an index, or a name with a digit.
fn partial_shifts(changes: &[Change], is_revision: bool) -> Vec<Shift<'_>> {
    fn old<'a>(change: &'a Change, name: &'a Text) -> Option<(&'a Text, &'a Value)> {
        Some((name, change.before.as_ref()?.arguments.get(name).filter(|it| !it.is_null())?))
    }
    fn forcing(change: &Change) -> impl Iterator<Item = &Text> {
        change.causes.iter().filter(|it| it.effect.replaces()).map(|it| &it.argument)
    }
    let names: BTreeSet<&Text> = changes.iter().flat_map(forcing).collect();
    let mut owners: HashMap<_, Option<&Change>> = HashMap::new();
    for change in changes {
        for value in names.iter().filter_map(|name| old(change, name)) {
            owners.entry(value).and_modify(|it| *it = None).or_insert(Some(change));
        }
    }
    let shift = |to| {
        let to: &Change = to;
        let mut earlier =
            forcing(to).filter_map(|name| *owners.get(&(name, to.arguments.get(name)?))?);
        Some(Shift {
            from: earlier.find(|it| {
                it.action == Action::Delete
                    || (is_revision && it.address != to.address && may_be_position(&to.address))
            })?,
            to,
        })
    };
    changes.iter().filter_map(shift).collect()
}

fn may_be_position(address: &Address) -> bool {
    address.module_keys.iter().chain([&address.key]).any(|key| match key {
        Key::Name(name) => name.contains(|it: char| it.is_ascii_digit()),
        other => matches!(other, Key::Index(_)),
    })
}

/// Like `shifts`, with one exception. If a change to the code only deletes instances and creates
/// them at new keys, this returns nothing, since `no-recreation` reports that.
fn whole_shifts(changes: &[Change], is_revision: bool) -> Vec<Shift<'_>> {
    let all = shifts(changes);
    let alters = all.iter().any(|it| it.from.action.alters() || it.to.action.alters());
    if alters || !is_revision { all } else { Vec::new() }
}

/// The instances that give or receive arguments in a shift, in a trial that changes the code.
pub fn shifted(trial: &Trial) -> BTreeSet<Address> {
    let resources = trial.hindsight().into_iter().flat_map(|it| by_resource(&it.needed_changes));
    let all =
        resources.flat_map(|it| whole_shifts(it, true).into_iter().chain(partial_shifts(it, true)));
    all.flat_map(|it| [it.from, it.to]).map(|it| it.address.clone()).collect()
}

/// Whether the key of `address` is made from a string in the edited input, and so is not a position.
fn is_keyed_by_name(trial: &Trial, address: &Address) -> bool {
    let mut keys = address.module_keys.iter().chain([&address.key]).rev();
    let Some(Key::Name(key)) = keys.find(|it| **it != Key::None) else { return false };
    let names = |part: &Value| {
        let texts = part.as_map().into_iter().flat_map(|it| it.keys().iter()).chain(part.as_text());
        texts.into_iter().any(|it| it.len() > key.len() / 2 && key.contains(it.as_str()))
    };
    let mut edited =
        trial.step.assignments().filter_map(|it| input_value(&trial.before.world, it.0));
    key.parse::<usize>().is_err() && edited.any(|it| it.any(&mut |it| names(it)))
}

/// Whether the step edits a list of expressions, and only values computed by the cloud change.
fn is_list_of_ids(trial: &Trial, change: &Change) -> bool {
    let is_arranged = |name: &Text| {
        trial
            .config()
            .literal(name)
            .is_some_and(|it| matches!(it.written, LiteralForm::Arranged(_)))
    };
    let is_made_up =
        |it: &Cause| change.arguments.get(&it.argument).is_some_and(Value::has_made_up);
    trial.step.edit.keys().any(is_arranged)
        && !change.causes.is_empty()
        && change.causes.iter().all(is_made_up)
}

/// An argument that forces replacement, and that uses `count.index` other than to pick an element.
fn argument_using_index(resource: &Resource) -> Option<&Text> {
    fn uses_position(term: &Term) -> bool {
        let picks = matches!(term.kind, TermKind::Index(_))
            || term.call().is_some_and(|it| it.0 == "element");
        matches!(term.kind, TermKind::InstanceKey)
            || term.children().take(if picks { 1 } else { usize::MAX }).any(uses_position)
    }
    let replaces =
        |it: &&Argument| resource.schema.field(&it.name).is_some_and(|it| it.on_change.replaces());
    let all =
        resource.arguments.iter().filter(|_| matches!(resource.repetition, Repetition::Count(_)));
    all.filter(replaces).find(|it| uses_position(&it.term)).map(|it| &it.name)
}

/// The instances that are replaced because an edit changes an inline block which could be a separate
/// resource.
fn replaced_for_inline_block<'a>(trial: &'a Trial) -> impl Iterator<Item = &'a Change> {
    trial.plan.iter().flat_map(|it| &it.changes).filter(|change| {
        let facts = change.node.and_then(|it| trial.config()[it].resource()?.facts.as_ref());
        let mut forcing = change.causes.iter().filter(|it| it.effect.replaces());
        !trial.is_revision()
            && trial.step.assignments().next().is_some()
            && change.action == Action::Replace
            && change.reason == Reason::Configuration
            && facts.is_some_and(|facts| {
                facts.holds.is_some()
                    && forcing.all(|it| facts.standalone_type(&it.argument).is_some())
            })
    })
}

/// Whether a shift is harmless because the instances only swap settings. That is so if none is
/// replaced or renamed, the type holds no data, address or compute, and no other resource refers
/// to them. It then does not matter which instance is deleted.
fn only_settings_move(trial: &Trial, node: NodeId, changes: &[&Change]) -> bool {
    let config = trial.config();
    let Some(facts) = config[node].resource().and_then(|it| it.facts.as_ref()) else {
        return false;
    };
    let is_setting = |it: &Cause| !it.effect.replaces() && !facts.is_naming(&it.argument);
    let is_user = |it: NodeId| it != node && config[it].resource().is_some();
    !trial.is_revision()
        && facts.holds.is_none()
        && changes.iter().flat_map(|it| &it.causes).all(is_setting)
        && changes.iter().any(|it| it.action == Action::Update)
        && !config.graph.downstream([node]).iter().any(is_user)
}

fn by_resource(plan: &Plan) -> impl Iterator<Item = &[Change]> {
    plan.changes
        .chunk_by(|a, b| a.address.resource == b.address.resource)
        .filter(|it| it[0].address.is_managed())
}

/// Whether the plan updates or replaces an instance, or both creates and deletes instances of one
/// resource. For most edits it does not, and then hindsight need not be run.
fn alters_or_rekeys(plan: &Plan) -> bool {
    let has = |changes: &[Change], action| changes.iter().any(|it| it.action == action);
    by_resource(plan).any(|instances| {
        instances.iter().any(|it| it.action.alters())
            || (has(instances, Action::Create) && has(instances, Action::Delete))
    })
}

/// Whether the number of instances of some resource changes.
fn resizes(plan: &Plan) -> bool {
    let count =
        |changes: &[Change], action| changes.iter().filter(|it| it.action == action).count();
    by_resource(plan)
        .any(|instances| count(instances, Action::Create) != count(instances, Action::Delete))
}

impl Oracle for StableIdentity {
    fn name(&self) -> &'static str {
        "stable-identity"
    }

    fn traits(&self) -> Traits {
        Traits { finds_shifts: true, is_violated_by_revisions: true, ..Traits::default() }
    }

    fn judge(&self, trial: &Trial) -> Vec<Violation> {
        let mut all = self.element_violations(trial);
        let rebuilt = replaced_for_inline_block(trial)
            .filter_map(|it| Some((it.node?, &it.address, Harm::Rebuild)));
        let more = Vec::from_iter(rebuilt.filter(|it| all.iter().all(|found| found.node != it.0)));
        all.extend(Violation::group(self.name(), more));
        all
    }

    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let (config, nothing) = (trial.config(), Plan::default());
        let done = trial.hindsight().map_or(&nothing, |hindsight| &hindsight.needed_changes);
        let changes = violation.changes(done);
        let name = config[violation.node].resource().map(|it| &it.name);
        let of_resource =
            &done.changes[done.changes.partition_point(|it| Some(&it.address.resource) < name)..];
        let of_resource =
            &of_resource[..of_resource.partition_point(|it| Some(&it.address.resource) == name)];
        let culprit = changes
            .first()
            .filter(|it| it.action.alters())
            .map(|change| Culprit::of(config, change));
        let argument = culprit
            .as_ref()
            .map(|it| Label::new(it.span, "this now has another value at the same key"));
        let keyed = std::iter::once(violation.node).chain(config.calls_around(violation.node));
        let repetition =
            keyed.filter_map(|node| config[node].repetition()?.term()).map(|term| term.span).next();
        let keys = Label::new(
            repetition.unwrap_or(config[violation.node].span),
            "an element's key depends on the other elements",
        );
        let effect = format!("{} of other elements", summarise(&changes));
        let moved = shifts(of_resource)
            .into_iter()
            .next()
            .or_else(|| partial_shifts(of_resource, trial.is_revision()).into_iter().next());
        let moved = moved.filter(|it| !is_keyed_by_name(trial, &it.to.address));
        let mut explanation = match (moved, argument.clone()) {
            (_, Some(argument)) if violation.harm == Harm::Rebuild => {
                let name = culprit.as_ref().and_then(|it| it.argument.as_ref());
                let facts = config[violation.node].resource().and_then(|it| it.facts.as_ref());
                let label = Label::new(argument.span, "this holds all the elements, and a change to it forces replacement");
                let rebuild = Explanation::new(format!("{} made from the whole collection", summarise(&changes)), label);
                match facts.zip(name).and_then(|(facts, name)| facts.standalone_type(name)) {
                    Some(kind) => rebuild.with_help(format!("declare each as a `{kind}`, which is replaced by itself")),
                    None => {
                        let remedies = Remedy::ignoring(violation.node, name);
                        Explanation { remedies, ..rebuild.with_help("accept that such an edit replaces it") }
                    }
                }
            }
            (None, Some(argument)) => Explanation::new(effect, argument)
                .with_help("give each instance the value that it has now, by name, in a map, in place of working it out from a position or a length"),
            (shift, _) => {
                let mut explanation = Explanation::new(effect, keys);
                explanation.details.extend(shift.map(|it| format!("the arguments of {} move to {}", it.from.address, it.to.address).into()));
                argument.into_iter().for_each(|label| explanation.label(label));
                explanation.with_help(match changes.first().is_some_and(|it| is_list_of_ids(trial, it)) {
                    true => KEY_BY_MAP.into(),
                    false => {
                        let numbered = config[violation.node].resource().and_then(argument_using_index);
                        let more = numbered.map(|it| format!(", give each the `{it}` that it has now in a map"));
                        format!("key the instances by name with `for_each`{}, and add a `moved` block for each in every root, or they are all destroyed", more.unwrap_or_default())
                    }
                })
            }
        };
        explanation.details.extend(culprit.and_then(|it| it.detail));
        let has_new_ids = changes.iter().any(|change| change.action == Action::Replace);
        explanation.cascade = violation
            .cascade(config, done, |change| change.action == Action::Replace && has_new_ids);
        Explanation {
            harm_override: only_settings_move(trial, violation.node, &changes)
                .then_some(Harm::InPlace),
            cause: RootCause::Inputs(
                trial.step.assignments().map(|(name, _)| name.clone()).collect(),
            ),
            ..explanation
        }
    }
}

impl StableIdentity {
    /// The shifts, reassignments and rebuilds that come of adding, removing or moving elements.
    fn element_violations(&self, trial: &Trial) -> Vec<Violation> {
        let difference = trial
            .plan
            .as_ref()
            .map_or(true, alters_or_rekeys)
            .then(|| InputDifference::of(trial))
            .flatten();
        let Some((difference, Ok(hindsight))) = difference.map(|it| (it, trial.hindsight())) else {
            return Vec::new();
        };
        if !difference.has_elements && !resizes(&hindsight.needed_changes) {
            return Vec::new();
        }
        let replaced =
            hindsight.needed_changes.changes.iter().filter(|it| it.action == Action::Replace);
        let replaced = replaced.filter_map(|it| it.node);
        let after =
            LazyCell::new(|| Trace::around(replaced, &trial.planner(), &trial.edited_world.state));
        let has_elements = difference.has_elements;
        let reassignments = Reassignments::new(trial, &hindsight.needed_changes, difference);
        let mut violations = Vec::new();
        for changes in by_resource(&hindsight.needed_changes) {
            let mut found = self.shift_violations(&whole_shifts(changes, trial.is_revision()));
            if found.is_empty() {
                let reassigned =
                    changes.iter().filter(|it| reassignments.affects(it, || after.as_ref()));
                found = Violation::of_changes(self.name(), reassigned);
            }
            if found.is_empty() && has_elements {
                found = self.shift_violations(&partial_shifts(changes, trial.is_revision()));
            }
            if found.is_empty() {
                let outgrown = changes
                    .iter()
                    .filter(|it| reassignments.is_replaced_by_growth(it, || after.as_ref()));
                let victims =
                    outgrown.filter_map(|it| Some((it.node?, &it.address, Harm::Rebuild)));
                found = Violation::group(self.name(), victims);
            }
            violations.append(&mut found);
        }
        without_pending(trial, violations, &hindsight.needed_changes, |planner, state| {
            Some(Hindsight::of(&planner, state, None).ok()?.needed_changes)
        })
    }

    /// The violations for `shifts`. The victims are the instances that are updated or replaced. If none
    /// is replaced, the deleted ones are victims too, since the wrong instance was deleted.
    fn shift_violations(&self, shifts: &[Shift]) -> Vec<Violation> {
        let involved = shifts
            .iter()
            .flat_map(|shift| [shift.from, shift.to])
            .filter(|it| it.action != Action::Create);
        let has_replacement = involved.clone().any(|change| change.action == Action::Replace);
        // A deletion is a certain loss, even if we only assume that the others are replaced.
        let has_deletion = involved.clone().any(|change| change.action == Action::Delete);
        let harm = |change| {
            Some(Harm::of(change))
                .filter(|it| !has_deletion || *it != Harm::AssumedLoss)
                .unwrap_or(Harm::Loss)
        };
        let victims = involved.filter(|change| change.action.alters() || !has_replacement);
        Violation::group(
            self.name(),
            victims.filter_map(|it| Some((it.node?, &it.address, harm(it)))),
        )
    }
}
