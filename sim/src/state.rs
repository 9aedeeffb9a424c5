//! What exists. A clone shares every instance.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::address::{Address, ResourceName};
use crate::order::Order;
use crate::value::{Digest, Value};

/// In key order.
type Instances = Arc<[Arc<Instance>]>;
type Resources = BTreeMap<Arc<ResourceName>, Instances>;

#[derive(Clone, Debug, Default)]
pub struct State {
    /// How many applies have been made. Made-up ids are a function of this and the address.
    pub serial: u32,
    /// The code that this is wholly in step with, so that nothing is left to move.
    pub(crate) code: Option<Digest>,
    /// That of the code which was last applied whole.
    pub(crate) order: Option<Arc<Order>>,
    /// The instances that should create before they destroy, but were not stored as such.
    pub(crate) unmarked: BTreeSet<Address>,
    /// The instances that were replaced, but whose old object a targeted apply did not destroy.
    pub(crate) deposed: BTreeSet<Address>,
    /// What many states have in common, so that changing one costs only what changes.
    shared: Option<Arc<Resources>>,
    /// What this one has in place of that. A resource that is gone has no instances.
    own: Arc<Resources>,
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub address: Address,
    /// Every attribute.
    pub value: Value,
    /// The configured arguments that it was last written from. Null if a real state gave it.
    pub arguments: Value,
    pub is_tainted: bool,
}

impl State {
    /// Of two instances with one address, the later stands.
    pub fn from_instances(instances: impl IntoIterator<Item = Arc<Instance>>) -> State {
        let sorted: BTreeMap<_, _> =
            instances.into_iter().map(|it| (it.address.clone(), it)).collect();
        let sorted: Vec<_> = sorted.into_values().collect();
        let groups = sorted.chunk_by(|a, b| a.address.resource == b.address.resource);
        let resources =
            groups.map(|group| (group[0].address.resource.clone(), group.into())).collect();
        State { own: Arc::new(resources), ..State::default() }
    }

    /// In address order.
    pub fn instances(&self) -> impl Iterator<Item = &Arc<Instance>> {
        self.resources().flat_map(|(_, instances)| instances)
    }

    pub fn managed(&self) -> impl Iterator<Item = &Arc<Instance>> {
        self.instances().filter(|instance| instance.address.is_managed())
    }

    /// Those that have instances, in address order.
    pub fn resources(&self) -> impl Iterator<Item = (&Arc<ResourceName>, &[Arc<Instance>])> {
        self.entries().map(|(name, instances)| (name, &**instances))
    }

    fn entries(&self) -> impl Iterator<Item = (&Arc<ResourceName>, &Instances)> {
        let mut shared = self.shared.iter().flat_map(|it| it.iter()).peekable();
        let mut own = self.own.iter().peekable();
        let merged = std::iter::from_fn(move || {
            let Some(&(name, _)) = own.peek() else { return shared.next() };
            shared.next_if(|(other, _)| *other < name).or_else(|| {
                shared.next_if(|(other, _)| *other == name);
                own.next()
            })
        });
        merged.filter(|(_, instances)| !instances.is_empty())
    }

    pub fn is_empty(&self) -> bool {
        self.entries().next().is_none()
    }

    pub fn instances_of(&self, resource: &ResourceName) -> &[Arc<Instance>] {
        self.entry(resource).map_or(&[], |instances| instances)
    }

    fn entry(&self, resource: &ResourceName) -> Option<&Instances> {
        self.own.get(resource).or_else(|| self.shared.as_ref()?.get(resource))
    }

    /// Readies it to be the start of many others.
    pub(crate) fn share(&mut self) {
        let all = self.entries().map(|(name, it)| (name.clone(), it.clone())).collect();
        (self.shared, self.own) = (Some(Arc::new(all)), Arc::default());
    }

    /// The resources that may differ from those of `base`. `None` unless it was made from that one.
    pub(crate) fn changed_since(
        &self,
        base: &State,
    ) -> Option<impl Iterator<Item = &Arc<ResourceName>>> {
        let (own, theirs) = self.shared.as_ref().zip(base.shared.as_ref())?;
        (Arc::ptr_eq(own, theirs) && base.own.is_empty()).then(|| self.own.keys())
    }

    /// With no resources but these.
    pub(crate) fn only(&self, resources: &BTreeSet<Arc<ResourceName>>) -> State {
        let own = resources.iter().filter_map(|it| Some((it.clone(), self.entry(it)?.clone())));
        State { own: Arc::new(own.collect()), ..State::default() }
    }

    pub fn get(&self, address: &Address) -> Option<&Arc<Instance>> {
        let instances = self.instances_of(&address.resource);
        instances
            .binary_search_by(|it| it.address.keys().cmp(&address.keys()))
            .ok()
            .map(|at| &instances[at])
    }

    /// Adds, replaces or removes one instance.
    pub fn put(&mut self, address: &Address, instance: Option<Instance>) {
        let mut instances = self.instances_of(&address.resource).to_vec();
        instances.retain(|it| it.address.keys() != address.keys());
        let at = instances.partition_point(|it| it.address.keys() < address.keys());
        instances.splice(at..at, instance.map(Arc::new));
        self.set_instances(&address.resource, instances);
    }

    /// With each instance at the address that `moves` gives it, if it gives one.
    pub fn renamed(&self, moves: &BTreeMap<Address, Address>) -> State {
        self.rebuilt(self.instances().map(|it| match moves.get(&it.address) {
            Some(new) => Arc::new(Instance { address: new.clone(), ..Instance::clone(it) }),
            None => it.clone(),
        }))
    }

    /// The same history with other instances.
    pub(crate) fn rebuilt(&self, instances: impl IntoIterator<Item = Arc<Instance>>) -> State {
        State {
            serial: self.serial,
            code: self.code,
            order: self.order.clone(),
            unmarked: self.unmarked.clone(),
            deposed: self.deposed.clone(),
            ..State::from_instances(instances)
        }
    }

    pub(crate) fn with_unmarked(self, unmarked: BTreeSet<Address>) -> State {
        State { unmarked, ..self }
    }

    pub(crate) fn set_instances(
        &mut self,
        resource: &Arc<ResourceName>,
        instances: Vec<Arc<Instance>>,
    ) {
        Arc::make_mut(&mut self.own).insert(resource.clone(), instances.into());
    }
}
