//! Which of the instances that a step creates are those that it deletes, at other addresses.
//!
//! Likely pairs are found by their arguments, and each is put to the test: the old instance is
//! moved to the new address, and hindsight must then leave it standing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use tfchurn_sim::address::{Address, ResourceName};
use tfchurn_sim::plan::{Action, Change, Eager, Plan, Planner};
use tfchurn_sim::value::{Text, Value};

/// Each round pairs what refers to the pairs of the one before.
const MOST_ROUNDS: usize = 8;
const NAMING: [&str; 6] =
    ["bucket", "cluster_identifier", "display_name", "function_name", "identifier", "name"];

#[derive(Clone, Debug, Default)]
pub struct Recreations {
    /// From the old address to the new. A move would keep each of these.
    pub same: BTreeMap<Address, Address>,
    /// These keep their names or their resource, but would be replaced even if they were moved.
    pub altered: BTreeMap<Address, Address>,
}

pub(crate) struct Step<'a> {
    pub planner: Planner<'a>,
    pub plan: &'a Plan,
    pub is_revision: bool,
}

impl Step<'_> {
    pub fn may_recreate(&self) -> bool {
        !by_type(self.is_revision, self.plan).is_empty()
    }

    pub fn find(&self, hindsight: &Plan) -> Recreations {
        let with_moves = |moves: &BTreeMap<Address, Address>| {
            let eager = Eager { scope: hindsight.scope.as_ref(), ..Eager::default() };
            Some(self.planner.carry_out(&hindsight.prior.renamed(moves), eager).ok()?.0)
        };
        let (mut found, mut done) = (Recreations::default(), hindsight.clone());
        for _ in 0..MOST_ROUNDS {
            let pairs: Vec<_> =
                by_type(self.is_revision, &done).into_iter().flat_map(Candidates::pairs).collect();
            let mut tried = found.same.clone();
            tried.extend(pairs.iter().map(|(old, new)| (old.address.clone(), new.address.clone())));
            let Some(next) = (!pairs.is_empty()).then(|| with_moves(&tried)).flatten() else {
                break;
            };
            let is_kept = |new: &Address| next.action(new) != Some(Action::Replace);
            let altered = pairs.iter().filter(|(old, new)| {
                !is_kept(&new.address)
                    && (name(old).is_some_and(|it| Some(it) == name(new))
                        || is_rekeyed(hindsight, &old.address.resource))
            });
            found.altered =
                altered.map(|(old, new)| (old.address.clone(), new.address.clone())).collect();
            let (count, earlier) = (tried.len(), found.same.len());
            found.same = tried.into_iter().filter(|(_, new)| is_kept(new)).collect();
            let rest = if found.same.len() == count { Some(next) } else { with_moves(&found.same) };
            match rest.filter(|_| found.same.len() > earlier) {
                Some(rest) => done = rest,
                None => break,
            }
        }
        found
    }
}

/// The deletions and the creations of one type.
#[derive(Default)]
struct Candidates<'a> {
    deleted: Vec<&'a Change>,
    created: Vec<&'a Change>,
    paired: Vec<(&'a Change, &'a Change)>,
    rekeyed: Vec<&'a Arc<ResourceName>>,
}

/// Where the code stays the same, only twins count: one resource loses all its instances, and
/// another gets its first. A new key within one resource is then for `stable-identity` to judge.
fn by_type(is_revision: bool, plan: &Plan) -> Vec<Candidates<'_>> {
    let has = |action| plan.changes.iter().any(|it| it.action == action);
    if !has(Action::Delete) || !has(Action::Create) {
        return Vec::new();
    }
    let mut all: BTreeMap<&Text, Candidates> = BTreeMap::new();
    for changes in plan.changes.chunk_by(|a, b| a.address.resource == b.address.resource) {
        let of = |action| Vec::from_iter(changes.iter().filter(|it| it.action == action));
        let (resource, deleted, created) =
            (&changes[0].address.resource, of(Action::Delete), of(Action::Create));
        let is_all = deleted.len() == plan.prior.instances_of(resource).len();
        if is_revision || (is_all && (deleted.is_empty() || created.is_empty())) {
            let own = all.entry(&resource.block.kind).or_default();
            own.rekeyed.extend(is_rekeyed(plan, resource).then_some(resource));
            own.deleted.extend(deleted);
            own.created.extend(created);
        }
    }
    all.into_values().filter(|it| !it.deleted.is_empty() && !it.created.is_empty()).collect()
}

/// Whether each of its several instances is deleted, and as many are created.
fn is_rekeyed(plan: &Plan, resource: &ResourceName) -> bool {
    let old = plan.prior.instances_of(resource);
    let own = &plan.changes[plan.changes.partition_point(|it| *it.address.resource < *resource)..];
    let own = &own[..own.partition_point(|it| *it.address.resource == *resource)];
    let count = |action| own.iter().filter(|it| it.action == action).count();
    old.len() > 1
        && own.len() == 2 * old.len()
        && count(Action::Delete) == count(Action::Create)
        && count(Action::Delete) == old.len()
}

fn attributes(change: &Change) -> &Value {
    change.before.as_ref().map_or(&change.after, |it| &it.value)
}

fn name(change: &Change) -> Option<&Value> {
    let own = attributes(change);
    let all =
        NAMING.iter().map(|it| own.get(it)).chain([own.get("tags").and_then(|it| it.get("Name"))]);
    all.flatten().find(|it| it.as_text().is_some() && !it.has_made_up())
}

impl<'a> Candidates<'a> {
    /// The surest kind of likeness is tried first.
    fn pairs(mut self) -> Vec<(&'a Change, &'a Change)> {
        let configured =
            self.created.iter().flat_map(|it| it.arguments.as_map()).flat_map(|it| it.entries());
        let names: BTreeSet<&Text> =
            configured.filter(|(_, it)| !it.is_null()).map(|(name, _)| name).collect();
        let values =
            |it: &'a Change| Vec::from_iter(names.iter().map(|name| attributes(it).get(name)));
        let but_ids = |it| {
            Vec::from_iter(values(it).into_iter().map(|own| own.filter(|it| !it.has_made_up())))
        };
        let keys = |it: &'a Change| (&it.address.resource.block, &it.address.key);
        self.pair(true, |it| Some((values(it), &it.address.key)));
        self.pair(true, |it| Some(values(it)));
        self.pair(false, |it| Some(but_ids(it)));
        self.pair(false, name);
        self.pair(false, |it| Some((keys(it), name(it))));
        self.pair(false, |it| Some((but_ids(it), &it.address.key)));
        let rekeyed = std::mem::take(&mut self.rekeyed);
        self.pair(true, |it| Some(&it.address.resource).filter(|it| rekeyed.contains(it)));
        self.paired
    }

    /// Pairs those that have one `likeness`. If several have, they are paired `in_order` or not at all.
    fn pair<K: Eq + Hash>(&mut self, in_order: bool, likeness: impl Fn(&'a Change) -> Option<K>) {
        let mut alike: HashMap<K, [Vec<&Change>; 2]> = HashMap::new();
        for (side, changes) in [&self.deleted, &self.created].into_iter().enumerate() {
            for (key, &change) in changes.iter().filter_map(|it| Some((likeness(it)?, it))) {
                alike.entry(key).or_default()[side].push(change);
            }
        }
        let sure = alike.into_values().filter(|[old, new]| in_order || old.len() + new.len() == 2);
        self.paired.extend(sure.flat_map(|[old, new]| old.into_iter().zip(new)));
        let taken: BTreeSet<&Address> =
            self.paired.iter().flat_map(|(old, new)| [&old.address, &new.address]).collect();
        [&mut self.deleted, &mut self.created]
            .into_iter()
            .for_each(|all| all.retain(|it| !taken.contains(&it.address)));
    }
}
