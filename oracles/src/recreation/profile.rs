//! Summarises each deleted and each created instance as a profile, so that they can be compared.
//! The instances that might be paired are called candidates.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::config::{NodeKind, SideInput};
use tfchurn_sim::plan::{Action, Change};
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Digest, Text, Value};

use super::labels::{KeyLabel, KeyLabels, texts_in};
use super::observations::Observations;

/// By providers' conventions, these arguments name an object.
const NAME_ARGUMENTS: [&str; 7] =
    ["bucket", "cluster_identifier", "display_name", "function_name", "identifier", "name", "Name"];

pub(super) struct Profiles<'a> {
    /// The deleted instances, and then the created ones.
    pub sides: [Vec<InstanceProfile<'a>>; 2],
    /// For each side, the candidates that each user refers to at each path in its arguments.
    pub uses: [BTreeMap<(User, Digest), BTreeSet<usize>>; 2],
}

pub(super) struct InstanceProfile<'a> {
    pub address: &'a Address,
    /// A hash of its type and its arguments, leaving out values that come from other candidates.
    pub shape: Digest,
    /// Whether its resource has other instances, and none of them has the same shape.
    pub is_distinct: bool,
    pub has_surviving_siblings: bool,
    pub name: Option<Text>,
    /// Whether other instances of its resource have that name too.
    pub shares_name: bool,
    /// A hash of the arguments that must be unique in the cloud, if the facts name any.
    pub unique_key: Option<Digest>,
    pub labels: Vec<KeyLabel>,
    /// The texts in its arguments.
    pub texts: BTreeSet<Text>,
    /// `None` if the code that made the instance is not available.
    pub setup: Option<Setup>,
    pub module: Option<ModuleInstance<'a>>,
}

/// The module instance that a candidate is in.
pub(super) struct ModuleInstance<'a> {
    pub folder: PathBuf,
    pub inputs: &'a BTreeMap<Text, Value>,
}

/// The provider and the provisioners that an object is made with.
pub(super) struct Setup {
    provider: (Text, Vec<Key>),
    provider_settings: Option<Value>,
    provisioners: Option<Digest>,
}

/// Something that refers to instances.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum User {
    /// An instance that exists both before and after the step. If its address has keys, a hash of its
    /// other arguments is included, so that a key that passes to another element counts as another user.
    Surviving(Address, Option<Digest>),
    /// A candidate, by its position on its side.
    Candidate(usize),
    Output(String, Vec<Key>),
    /// An instance that is created or deleted, but is not a candidate.
    Transient(Address),
}

impl Setup {
    /// Whether both providers reach the same objects, and the provisioners run the same commands.
    pub fn is_same_as(&self, other: &Setup) -> bool {
        let place = |it: &Setup| {
            let settings = it.provider_settings.as_ref();
            ["region", "project", "subscription_id", "host", "profile"]
                .map(|name| settings.and_then(|it| it.get(name)).cloned())
        };
        let is_one_block = self.provider == other.provider && place(self) == place(other);
        let has_same_settings = self.provider.1 == other.provider.1
            && self.provider_settings.is_some()
            && self.provider_settings == other.provider_settings;
        (is_one_block || has_same_settings) && self.provisioners == other.provisioners
    }
}

/// Builds the profiles for one side of the step.
struct SideProfiler<'a> {
    observations: &'a Observations<'a>,
    /// The position of each candidate.
    positions: BTreeMap<&'a Address, usize>,
    /// The candidates' ids and ARNs, to recognise references in a state whose code is not available.
    ids: BTreeSet<&'a str>,
}

impl<'a> Profiles<'a> {
    /// `prior` is the state that `changes` start from.
    pub fn of(
        changes: &[&'a Change],
        prior: &'a State,
        observed: [&'a Observations<'a>; 2],
    ) -> Profiles<'a> {
        let changes = [Action::Delete, Action::Create]
            .map(|action| Vec::from_iter(changes.iter().copied().filter(|it| it.action == action)));
        let sides = [0, 1].map(|at| SideProfiler {
            observations: observed[at],
            positions: changes[at].iter().map(|it| &it.address).zip(0..).collect(),
            ids: changes[at]
                .iter()
                .flat_map(|it| ["id", "arn"].map(|name| attributes(it).get(name)?.as_str()))
                .flatten()
                .filter(|it| !it.is_empty())
                .collect(),
        });
        let mut argument_names: BTreeMap<&Text, BTreeSet<&Text>> = BTreeMap::new();
        for (change, side) in
            [0, 1].into_iter().flat_map(|at| changes[at].iter().map(move |it| (it, at)))
        {
            let entries = observed[side]
                .arguments
                .get(&change.address)
                .and_then(Value::as_map)
                .into_iter()
                .flat_map(|it| it.entries());
            let names = entries.filter(|it| !it.1.is_null()).map(|it| it.0);
            argument_names.entry(&change.address.resource.block.kind).or_default().extend(names);
        }
        let profiles = [0, 1].map(|at| {
            let mut labels = KeyLabels::new(observed[at]);
            let by_resource = changes[at].chunk_by(|a, b| a.address.resource == b.address.resource);
            let of_resource = |group: &[&'a Change]| {
                sides[at].profiles(
                    group,
                    prior,
                    &argument_names[&group[0].address.resource.block.kind],
                    &mut labels,
                )
            };
            by_resource.flat_map(of_resource).collect()
        });
        Profiles { sides: profiles, uses: [0, 1].map(|at| sides[at].uses(observed[1 - at])) }
    }
}

fn attributes(change: &Change) -> &Value {
    change.before.as_ref().map_or(&change.after, |it| &it.value)
}

/// The object's name in the cloud, from its attributes or else from its tags, metadata or triggers.
fn name_in(attributes: &Value) -> Option<Text> {
    let direct_name = |all: &Value| {
        NAME_ARGUMENTS
            .iter()
            .filter_map(|it| all.get(it))
            .find(|it| it.as_text().is_some() && !it.has_made_up())?
            .as_text()
            .cloned()
    };
    let inner = ["tags", "metadata", "triggers", "triggers_replace", "keepers", "input"]
        .iter()
        .filter_map(|it| attributes.get(it));
    direct_name(attributes).or_else(|| {
        inner
            .flat_map(|it| [it].into_iter().chain(it.as_seq().and_then(|it| it.items().first())))
            .find_map(direct_name)
    })
}

impl<'a> SideProfiler<'a> {
    /// Profiles `changes`, which must all belong to one resource.
    fn profiles(
        &self,
        changes: &[&'a Change],
        prior: &'a State,
        argument_names: &BTreeSet<&Text>,
        labels: &mut KeyLabels,
    ) -> Vec<InstanceProfile<'a>> {
        let resource = &changes[0].address.resource;
        let staying = prior.instances_of(resource).iter().filter(|it| {
            changes[0].action == Action::Delete && !self.positions.contains_key(&it.address)
        });
        let all: Vec<(&Address, &Value)> = changes
            .iter()
            .map(|it| (&it.address, attributes(it)))
            .chain(staying.map(|it| (&it.address, &it.value)))
            .collect();
        let shapes_and_names: Vec<(Digest, Option<Text>)> = all
            .iter()
            .map(|(address, it)| (self.shape(address, it, argument_names), name_in(it)))
            .collect();
        let (mut shapes, mut names) =
            (BTreeMap::<Digest, usize>::new(), BTreeMap::<&Option<Text>, usize>::new());
        for (shape, name) in &shapes_and_names {
            *shapes.entry(*shape).or_default() += 1;
            *names.entry(name).or_default() += 1;
        }
        let config = self.observations.config;
        let profile = |(change, (shape, name)): (&&'a Change, &(Digest, Option<Text>))| {
            let (address, values) = (&change.address, attributes(change));
            let unique = config
                .resource(resource)
                .and_then(|it| it.facts.as_ref()?.unique.iter().find(|it| it.within.is_empty()));
            let key = unique.and_then(|it| {
                it.key
                    .iter()
                    .map(|it| values.get(it).filter(|it| !it.is_null() && !it.has_made_up()))
                    .collect::<Option<Vec<_>>>()
            });
            let texts =
                argument_names.iter().filter_map(|it| values.get(it)).flat_map(texts_in).collect();
            let module = config.node_of(resource).map(|it| config[it].module);
            InstanceProfile {
                address,
                shape: *shape,
                is_distinct: all.len() > 1 && shapes[shape] == 1,
                has_surviving_siblings: all.len() > changes.len(),
                shares_name: names[name] > 1,
                name: name.clone(),
                unique_key: key.map(|it| Digest::default().and(it)),
                labels: labels.of(address, all.len()),
                setup: self.setup(address),
                module: module.and_then(|it| {
                    let inputs =
                        self.observations.variables.get(&(it, address.module_keys.to_vec()))?;
                    Some(ModuleInstance { folder: config[it].folder.clone(), inputs })
                }),
                texts,
            }
        };
        changes.iter().zip(&shapes_and_names).map(profile).collect()
    }

    fn shape(
        &self,
        address: &Address,
        attributes: &Value,
        argument_names: &BTreeSet<&Text>,
    ) -> Digest {
        let arguments = self.observations.arguments.get(address);
        let part = |name: &&Text| {
            let (given, stored) = (
                arguments.and_then(|it| it.get(name)),
                attributes.get(name).unwrap_or(&Value::NULL),
            );
            // Prefer the value in the state, which the provider has normalised. But only the configured
            // value shows which parts come from candidates, so use that one if any part does.
            let without_candidate_values =
                given.map(|it| self.without_candidate_values(it)).filter(|it| Some(it) != given);
            without_candidate_values.unwrap_or_else(|| {
                if arguments.is_some() && given.is_none_or(Value::is_null) && stored.has_made_up() {
                    Value::NULL
                } else {
                    self.without_candidate_values(stored)
                }
            })
        };
        argument_names
            .iter()
            .map(part)
            .fold(Digest::default().and(&address.resource.block.kind), Digest::and)
    }

    /// `value`, with null for each part that is taken from a candidate.
    fn without_candidate_values(&self, value: &Value) -> Value {
        let is_from_candidate =
            self.observations.referenced_instances(value).any(|it| self.positions.contains_key(it));
        match value.as_str() {
            _ if is_from_candidate && (value.has_made_up() || value.children().is_empty()) => {
                Value::NULL
            }
            Some(text) if self.ids.contains(text) => Value::NULL,
            _ if value.as_map().is_some() => Value::object(
                value
                    .as_map()
                    .into_iter()
                    .flat_map(|it| it.entries())
                    .map(|(key, it)| (key.clone(), self.without_candidate_values(it))),
            ),
            _ if value.as_seq().is_some() => Value::tuple(
                value.children().iter().map(|it| self.without_candidate_values(it)).collect(),
            ),
            _ => value.clone(),
        }
    }

    fn setup(&self, address: &Address) -> Option<Setup> {
        let Observations { config, side_inputs, arguments, .. } = self.observations;
        let node = config.node_of(&address.resource).filter(|_| arguments.contains_key(address))?;
        let resource = config[node].resource()?;
        let is_its_provider = |it: &&SideInput| {
            matches!(config[it.node].kind, NodeKind::Provider(_))
                && config.describe(it.node).replace("provider.", "") == resource.provider
        };
        let block = config.side_inputs.iter().find(is_its_provider).map(|it| it.node);
        let settings = block.and_then(|it| {
            side_inputs.range((it, Vec::new())..).next().filter(|((node, _), _)| *node == it)
        });
        let keys = Vec::from_iter(address.module_keys.iter().chain([&address.key]).cloned());
        Some(Setup {
            provider: resource.account(address),
            provider_settings: settings.map(|it| it.1.clone()),
            provisioners: side_inputs
                .get(&(node, keys))
                .map(|it| Digest::default().and(self.without_candidate_values(it))),
        })
    }

    /// Finds every reference to a candidate. `other` is the run on the other side of the step.
    fn uses(&self, other: &Observations) -> BTreeMap<(User, Digest), BTreeSet<usize>> {
        let instances = self.observations.arguments.iter().map(|(address, arguments)| {
            let has_keys =
                address.module_keys.iter().chain([&address.key]).any(|it| *it != Key::None);
            let user = match self.positions.get(address) {
                Some(at) => User::Candidate(*at),
                None if !other.arguments.contains_key(address) => User::Transient(address.clone()),
                None => User::Surviving(
                    address.clone(),
                    has_keys
                        .then(|| Digest::default().and(self.without_candidate_values(arguments))),
                ),
            };
            (user, arguments)
        });
        let outputs = self
            .observations
            .outputs
            .iter()
            .map(|((name, keys), it)| (User::Output(name.clone(), keys.clone()), it));
        let mut all: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
        for (user, value) in instances.chain(outputs) {
            let mut pending = vec![(Digest::default(), value)];
            while let Some((path, part)) = pending.pop() {
                let referenced_candidates = self
                    .observations
                    .referenced_instances(part)
                    .filter_map(|it| self.positions.get(it));
                referenced_candidates
                    .for_each(|it| _ = all.entry((user.clone(), path)).or_default().insert(*it));
                // The order of a list may change with the keys, so its elements share one path.
                let inner = |at: usize| part.as_map().map_or(path, |it| path.and(&it.keys()[at]));
                pending.extend(part.children().iter().enumerate().map(|(at, it)| (inner(at), it)));
            }
        }
        all
    }
}
