//! The simulated Terraform state: the instances that exist.
//!
//! A search makes many states that differ in only a few resources. So a state is stored as a map of
//! resources that it shares with other states, plus the resources that it overrides.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::address::{Address, ResourceName};
use crate::order::StoredOrder;
use crate::value::{Digest, Value};

/// The instances of one resource, in key order.
type Instances = Arc<[Arc<Instance>]>;
type Resources = BTreeMap<Arc<ResourceName>, Instances>;

/// The instances that exist, and what Terraform records about them. A clone is cheap.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// How many applies have been made. Made-up ids are a function of this and the address.
    pub serial: u32,
    /// The digest of the code that was last applied in full, or `None` if a targeted or failed
    /// apply came later. A plan of the same code can skip looking for moves and for removed blocks.
    pub(crate) code: Option<Digest>,
    /// The dependency graph of the code that was last applied in full.
    pub(crate) order: Option<Arc<StoredOrder>>,
    /// The instances that inherit `create_before_destroy` from a dependant, but that an apply
    /// stored without that flag. Deleting one can make a cycle (see `plan/create_first.rs`).
    pub(crate) missing_create_first: BTreeSet<Address>,
    /// The instances that were replaced, but whose old object a targeted or failed apply did not
    /// destroy.
    pub(crate) deposed: BTreeSet<Address>,
    /// The resources that many states have in common, so that changing a state copies none of them.
    shared: Option<Arc<Resources>>,
    /// The resources that differ from `shared`. A removed resource has an entry with no instances.
    overrides: Arc<Resources>,
}

/// One instance of a resource or a data source in a state.
#[derive(Clone, Debug)]
pub struct Instance {
    /// The instance's address.
    pub address: Address,
    /// All its attributes, as an object.
    pub value: Value,
    /// The configured arguments that it was last applied with. Null if it comes from a real state
    /// that does not show them.
    pub arguments: Value,
    /// Whether the next plan must replace it.
    pub is_tainted: bool,
}

impl State {
    /// Builds a state from instances. If two have the same address, the later one wins.
    pub fn from_instances(instances: impl IntoIterator<Item = Arc<Instance>>) -> State {
        let sorted: BTreeMap<_, _> =
            instances.into_iter().map(|it| (it.address.clone(), it)).collect();
        let sorted: Vec<_> = sorted.into_values().collect();
        let groups = sorted.chunk_by(|a, b| a.address.resource == b.address.resource);
        let resources =
            groups.map(|group| (group[0].address.resource.clone(), group.into())).collect();
        State { overrides: Arc::new(resources), ..State::default() }
    }

    /// Returns every instance, in address order.
    pub fn instances(&self) -> impl Iterator<Item = &Arc<Instance>> {
        self.resources().flat_map(|(_, instances)| instances)
    }

    /// Returns the instances of managed resources, in address order.
    pub fn managed(&self) -> impl Iterator<Item = &Arc<Instance>> {
        self.instances().filter(|instance| instance.address.is_managed())
    }

    /// Returns each resource that has instances, with those instances, in address order.
    pub fn resources(&self) -> impl Iterator<Item = (&Arc<ResourceName>, &[Arc<Instance>])> {
        self.entries().map(|(name, instances)| (name, &**instances))
    }

    fn entries(&self) -> impl Iterator<Item = (&Arc<ResourceName>, &Instances)> {
        let mut shared = self.shared.iter().flat_map(|it| it.iter()).peekable();
        let mut overrides = self.overrides.iter().peekable();
        let merged = std::iter::from_fn(move || {
            let Some(&(name, _)) = overrides.peek() else { return shared.next() };
            shared.next_if(|(other, _)| *other < name).or_else(|| {
                shared.next_if(|(other, _)| *other == name);
                overrides.next()
            })
        });
        merged.filter(|(_, instances)| !instances.is_empty())
    }

    /// Whether the state has no instances.
    pub fn is_empty(&self) -> bool {
        self.entries().next().is_none()
    }

    /// Returns the instances of one resource, in key order.
    pub fn instances_of(&self, resource: &ResourceName) -> &[Arc<Instance>] {
        self.entry(resource).map_or(&[], |instances| instances)
    }

    fn entry(&self, resource: &ResourceName) -> Option<&Instances> {
        self.overrides.get(resource).or_else(|| self.shared.as_ref()?.get(resource))
    }

    /// Moves all resources into `shared`, so that clones of this state store only what they change.
    pub(crate) fn share(&mut self) {
        let all = self.entries().map(|(name, it)| (name.clone(), it.clone())).collect();
        (self.shared, self.overrides) = (Some(Arc::new(all)), Arc::default());
    }

    /// Returns the resources that may differ between this state and `ancestor`. Returns `None`
    /// unless `share` was called on `ancestor`, and this state was then derived from it.
    pub(crate) fn changed_since(
        &self,
        ancestor: &State,
    ) -> Option<impl Iterator<Item = &Arc<ResourceName>>> {
        let (shared, ancestor_shared) = self.shared.as_ref().zip(ancestor.shared.as_ref())?;
        (Arc::ptr_eq(shared, ancestor_shared) && ancestor.overrides.is_empty())
            .then(|| self.overrides.keys())
    }

    /// Returns a state with only these resources.
    pub(crate) fn only(&self, resources: &BTreeSet<Arc<ResourceName>>) -> State {
        let overrides =
            resources.iter().filter_map(|it| Some((it.clone(), self.entry(it)?.clone())));
        State { overrides: Arc::new(overrides.collect()), ..State::default() }
    }

    /// Returns the instance at `address`, if it exists.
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

    /// Returns the state with each instance that is listed in `moves` at its new address.
    pub fn renamed(&self, moves: &BTreeMap<Address, Address>) -> State {
        self.rebuilt(self.instances().map(|it| match moves.get(&it.address) {
            Some(new) => Arc::new(Instance { address: new.clone(), ..Instance::clone(it) }),
            None => it.clone(),
        }))
    }

    /// Returns a state with the same serial and other metadata, but with these instances.
    pub(crate) fn rebuilt(&self, instances: impl IntoIterator<Item = Arc<Instance>>) -> State {
        State {
            serial: self.serial,
            code: self.code,
            order: self.order.clone(),
            missing_create_first: self.missing_create_first.clone(),
            deposed: self.deposed.clone(),
            ..State::from_instances(instances)
        }
    }

    pub(crate) fn with_missing_create_first(
        self,
        missing_create_first: BTreeSet<Address>,
    ) -> State {
        State { missing_create_first, ..self }
    }

    pub(crate) fn set_instances(
        &mut self,
        resource: &Arc<ResourceName>,
        instances: Vec<Arc<Instance>>,
    ) {
        Arc::make_mut(&mut self.overrides).insert(resource.clone(), instances.into());
    }
}
