//! Chooses the steps of a generated case, and works out their expected actions from the graph alone.
//! Nothing here evaluates, plans or applies, so the result shares no bug with the simulator.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tfchurn_sim::address::{Address, Key, ResourceName};
use tfchurn_sim::plan::Action;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::value::Value;

use super::ExpectedActions;
use super::forms::ConstructFamily;
use super::forms::LinkEffect;
use super::genome::StepGene;
use super::graph::{LinkReach, POOL_NAMES, ResourceGraph, ResourceLink, Theme};

/// The keys for `for_each`. A pool starts with every second name (`bay`, `dew`, ...), so that a step
/// can add a key before, between or after the existing ones.
const NAMES: [&str; 9] = ["ash", "bay", "cob", "dew", "elm", "fir", "gum", "hop", "ivy"];

pub(super) fn first_names(size: usize) -> Vec<&'static str> {
    NAMES.into_iter().skip(1).step_by(2).take(size).collect()
}

/// An instance, as its resource's position in the graph and its own key.
type InstanceId = (usize, Key);

struct ModelObject {
    /// Plays the role of the object's id. A replacement gets a new serial.
    serial: usize,
    /// The serials of the objects whose ids are in its arguments.
    held_ids: Vec<usize>,
    is_tainted: bool,
}

/// A minimal model of the state, which is enough to predict each step's actions.
struct Model<'a> {
    graph: &'a ResourceGraph,
    names: Vec<Arc<ResourceName>>,
    pools: [Vec<Key>; 3],
    objects: BTreeMap<InstanceId, ModelObject>,
    last_serial: usize,
}

/// Turns the random choices in each gene into a step, and returns the actions expected of each step.
pub(super) fn choose_steps(
    graph: &ResourceGraph,
    genes: &[StepGene],
) -> (Vec<Step>, ExpectedActions) {
    let pools = graph.pools.map(|pool| match pool.is_named {
        true => first_names(pool.size).into_iter().map(|name| Key::Name(name.into())).collect(),
        false => (0..pool.size).map(Key::Index).collect(),
    });
    let names =
        graph.resources.iter().map(|resource| Arc::new(graph.resource_name(resource))).collect();
    let mut model = Model { graph, names, pools, objects: BTreeMap::new(), last_serial: 0 };
    model.converge(None);
    let (mut steps, mut expected) = (Vec::new(), Vec::new());
    for &gene in genes {
        let (step, actions) = model.step(gene);
        let is_complete = step.is_complete();
        steps.push(step);
        expected.push(actions);
        // Releases differ in what `-target` leaves undone, so a full apply follows. Otherwise the next
        // step could name an instance that does not exist.
        if !is_complete {
            steps.push(Step::default());
            expected.push(model.converge(None));
        }
    }
    (steps, ExpectedActions { covered: model.names.into_iter().collect(), steps: expected })
}

impl Model<'_> {
    fn address(&self, (resource, key): &InstanceId) -> Address {
        ResourceGraph::address(&self.names[*resource], self.graph.resources[*resource].place, key)
    }

    fn keys(&self, resource: usize) -> &[Key] {
        self.graph.resources[resource].pool.map_or(&[Key::None], |pool| &self.pools[pool])
    }

    fn step(&mut self, gene: StepGene) -> (Step, BTreeMap<Address, Action>) {
        let mut step = Step::default();
        let pools: BTreeSet<usize> =
            self.graph.resources.iter().filter_map(|resource| resource.pool).collect();
        let pool = pick(pools.iter().copied(), gene.subject.into());
        let victim = pick(
            self.objects.keys().cloned(),
            usize::from(gene.subject) * 7 + usize::from(gene.position),
        );
        let is_targeting = self.graph.theme == Theme::Targeting;
        let mut scope = None;
        match (gene.kind, pool, victim) {
            (0..=2, Some(pool), _) | (_, Some(pool), None) => {
                self.resize(pool, true, gene.position, &mut step)
            }
            (6..=8, Some(pool), _) => self.resize(pool, false, gene.position, &mut step),
            (9, _, Some(victim))
                if self.graph.is_on(ConstructFamily::Vanishing)
                    && self.graph.theme != Theme::Cloud =>
            {
                step.vanish.push(self.address(&victim));
                self.objects.remove(&victim);
            }
            (10, _, Some(victim)) if is_targeting => return self.destroy(&victim),
            (3..=5 | 11, _, Some(victim)) if is_targeting => {
                let tainted = match gene.kind {
                    3 | 4 => self.some_earlier_instances(&victim, gene.position),
                    _ => self.with_unrelated_instances(&victim),
                };
                tainted.iter().for_each(|id| self.taint(id, &mut step));
                step.target.push(self.address(&victim).to_pattern());
                scope = Some(self.closure(victim, |id| self.ids_held_by(id)));
            }
            (_, _, Some(victim)) => self.taint(&victim, &mut step),
            (_, None, None) => {}
        }
        (step, self.converge(scope.as_ref()))
    }

    /// Up to four instances of the resources that come before `victim` in the graph.
    fn some_earlier_instances(&self, victim: &InstanceId, position: u8) -> Vec<InstanceId> {
        let before =
            (0..victim.0).flat_map(|at| self.keys(at).iter().map(move |key| (at, key.clone())));
        before.skip(usize::from(position % 2)).step_by(2).take(4).collect()
    }

    /// Returns `victim` and some instances that it does not depend on. Those are instance `[1]` of each
    /// resource whose instance `[0]` is referred to by `victim`'s resource or by an earlier one.
    fn with_unrelated_instances(&self, victim: &InstanceId) -> Vec<InstanceId> {
        let links = self.graph.resources[..=victim.0].iter().flat_map(|it| &it.links);
        let targets = links.filter(|it| it.reach == LinkReach::First).map(|it| it.target);
        let second_instances = targets.filter_map(|at| Some((at, self.keys(at).get(1)?.clone())));
        Vec::from_iter(second_instances.chain([victim.clone()]).collect::<BTreeSet<_>>())
    }

    fn taint(&mut self, id: &InstanceId, step: &mut Step) {
        step.taint.push(self.address(id));
        self.objects.get_mut(id).into_iter().for_each(|object| object.is_tainted = true);
    }

    /// Grows or shrinks a pool by one. A `count` changes at its end, and a `for_each` at any key.
    fn resize(&mut self, pool: usize, wants_more: bool, position: u8, step: &mut Step) {
        let minimum = usize::from(self.graph.must_not_be_empty(pool));
        let wants_more = wants_more || !self.graph.may_remove_instances();
        let (keys, is_named) = (&mut self.pools[pool], self.graph.pools[pool].is_named);
        let grows = keys.len() <= minimum || (wants_more && keys.len() < NAMES.len());
        match (is_named, grows) {
            (false, true) => keys.push(Key::Index(keys.len())),
            (false, false) => keys.truncate(keys.len() - 1),
            (true, true) => {
                let unused: Vec<Key> = NAMES
                    .into_iter()
                    .map(|name| Key::Name(name.into()))
                    .filter(|it| !keys.contains(it))
                    .collect();
                keys.extend(pick(unused.into_iter(), position.into()));
                keys.sort();
            }
            (true, false) => drop(keys.remove(usize::from(position) % keys.len())),
        }
        let value = if is_named {
            Value::tuple(keys.iter().map(Key::to_value).collect())
        } else {
            keys.len().into()
        };
        step.set.insert(POOL_NAMES[pool].into(), value);
    }

    /// The instances that `link` refers to from the instance with `key`.
    fn referents_of(&self, link: &ResourceLink, key: &Key) -> impl Iterator<Item = InstanceId> {
        let (all, target) = (self.keys(link.target), link.target);
        let keys = match link.reach {
            LinkReach::SameKey => std::slice::from_ref(key),
            LinkReach::First => &all[..1],
            LinkReach::All => all,
        };
        keys.iter().map(move |key| (target, key.clone())).collect::<Vec<_>>().into_iter()
    }

    /// The instances whose ids are in the arguments of the given instance.
    fn ids_held_by(&self, (resource, key): &InstanceId) -> Vec<InstanceId> {
        let links = self.graph.resources[*resource]
            .links
            .iter()
            .filter(|link| link.form.effect == LinkEffect::CarriesId);
        links.flat_map(|link| self.referents_of(link, key)).collect()
    }

    fn closure(
        &self,
        start: InstanceId,
        next: impl Fn(&InstanceId) -> Vec<InstanceId>,
    ) -> BTreeSet<InstanceId> {
        let (mut visited, mut pending) = (BTreeSet::new(), vec![start]);
        while let Some(id) = pending.pop() {
            if visited.insert(id.clone()) {
                pending.extend(next(&id));
            }
        }
        visited
    }

    fn destroy(&mut self, victim: &InstanceId) -> (Step, BTreeMap<Address, Action>) {
        let holders = |held: &InstanceId| {
            self.objects.keys().filter(|id| self.ids_held_by(id).contains(held)).cloned().collect()
        };
        let to_destroy = self.closure(victim.clone(), holders);
        self.objects.retain(|id, _| !to_destroy.contains(id));
        let step = Step {
            target: vec![self.address(victim).to_pattern()],
            destroy: true,
            ..Step::default()
        };
        (step, to_destroy.iter().map(|id| (self.address(id), Action::Delete)).collect())
    }

    /// Creates, replaces and deletes the objects in `scope` to match the pools, and returns those actions.
    fn converge(&mut self, scope: Option<&BTreeSet<InstanceId>>) -> BTreeMap<Address, Action> {
        let mut actions: BTreeMap<InstanceId, Action> = BTreeMap::new();
        let declared: Vec<InstanceId> = (0..self.names.len())
            .flat_map(|at| self.keys(at).iter().map(move |key| (at, key.clone())))
            .collect();
        for surplus in self.objects.keys().filter(|id| declared.binary_search(id).is_err()) {
            actions.insert(surplus.clone(), Action::Delete);
        }
        self.objects.retain(|id, _| !actions.contains_key(id));
        for id in declared.into_iter().filter(|id| scope.is_none_or(|scope| scope.contains(id))) {
            let held_ids: Vec<usize> =
                self.ids_held_by(&id).iter().map(|held| self.objects[held].serial).collect();
            let triggers = self.graph.resources[id.0]
                .links
                .iter()
                .filter(|it| it.form.effect == LinkEffect::Triggers);
            let is_triggered = triggers
                .flat_map(|link| self.referents_of(link, &id.1))
                .any(|it| actions.get(&it) == Some(&Action::Replace));
            let action = match self.objects.get(&id) {
                None => Action::Create,
                Some(old) if old.is_tainted || old.held_ids != held_ids || is_triggered => {
                    Action::Replace
                }
                Some(_) => continue,
            };
            self.last_serial += 1;
            self.objects.insert(
                id.clone(),
                ModelObject { serial: self.last_serial, held_ids, is_tainted: false },
            );
            actions.insert(id, action);
        }
        actions.iter().map(|(id, action)| (self.address(id), *action)).collect()
    }
}

fn pick<T>(mut choices: impl ExactSizeIterator<Item = T>, number: usize) -> Option<T> {
    choices.nth(number.checked_rem(choices.len())?)
}
