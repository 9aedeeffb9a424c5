//! Chooses `for_each` keys for a family, which is a group of blocks that repeat over the same list.
//! Each old instance gets one key, which is unique among the deployed values.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::address::{Address, Key, Pattern};
use tfchurn_sim::config::{Config, ModuleId, NodeId, Reference};
use tfchurn_sim::semantics::Quirks;
use tfchurn_sim::syntax::ExprKind;
use tfchurn_sim::value::{Text, Type, Value, is_identifier};

use super::code::pick;
use super::deployments::Deployment;
use super::draft::AddressMove;
use super::family::BlockFamily;
use super::reach::{self, DeployedRoot};
use crate::report::refusal::Refusal;

/// The attributes that can serve as an element's key by themselves, the likeliest first.
const KEY_ATTRIBUTES: [&str; 3] = ["name", "key", "id"];

/// Whether we know all the callers of the module, and so every value that the list can have.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CallerKnowledge {
    /// Only the roots in the repository call the module.
    Known,
    /// The module is published, so anyone may call it. The roots that we have are only samples.
    Unknown,
}

/// The new keys of a family, and the moves that lead to them.
pub(super) struct Keying {
    pub naming: Naming,
    /// Whether every element of the list is a string.
    pub is_of_strings: bool,
    /// The moves of each root, with addresses relative to that root.
    pub moves: Vec<BTreeSet<AddressMove>>,
    /// The keys in list order. `None` if the lists of two environments or callers have different
    /// keys at the same position.
    pub positions: Option<Vec<Text>>,
}

/// How to compute a key from a list element: by joining the element's attributes `members` with
/// `/`. If `members` is empty, the element itself is the key.
pub(super) struct Naming {
    members: Vec<Text>,
    /// Whether some of the members may be null.
    has_nulls: bool,
    /// The members that an element may lack entirely, each with the value that it then has in the key.
    omissible: BTreeMap<Text, Value>,
}

/// The value of the list in one instance of its module.
struct Sample<'a> {
    root: usize,
    deployment: &'a Deployment,
    calls: reach::ModuleInstancePath,
    elements: Vec<Value>,
}

impl Keying {
    pub fn of(
        family: &BlockFamily,
        roots: &[DeployedRoot],
        callers: CallerKnowledge,
    ) -> Result<Keying, Refusal> {
        let (code, mut samples) = (family.code, Vec::new());
        for (at, root) in roots.iter().enumerate() {
            let sources = sources(family, root)?;
            for deployment in root.real_deployments(&sources)? {
                for (calls, list) in reach::sample(deployment, code, &family.list_text())? {
                    if root.is_secret(&list) {
                        return Err(Refusal::KeysSecret);
                    }
                    list.as_seq().filter(|it| !it.is_set()).ok_or(Refusal::NoList)?;
                    samples.push(Sample {
                        root: at,
                        deployment,
                        calls,
                        elements: list.children().to_vec(),
                    });
                }
            }
        }
        // The list is empty in every real deployment, so the finding came from invented values, and
        // there is nothing to base keys on.
        if samples.iter().all(|it| it.elements.is_empty()) {
            return Err(Refusal::NoRealValues);
        }
        let has_objects =
            samples.iter().flat_map(|it| &it.elements).any(|it| it.as_map().is_some());
        let naming = Naming::of(family, &samples, callers == CallerKnowledge::Unknown)
            .ok_or(if has_objects { Refusal::NoName } else { Refusal::Repeats })?;
        let keys: Vec<Vec<Text>> =
            samples.iter().filter_map(|it| naming.keys(&it.elements)).collect();
        let longest = keys.iter().max_by_key(|it| it.len());
        Ok(Keying {
            is_of_strings: samples
                .iter()
                .flat_map(|it| &it.elements)
                .all(|it| it.as_text().is_some()),
            positions: longest.filter(|all| keys.iter().all(|it| all.starts_with(it))).cloned(),
            moves: (0..roots.len())
                .map(|at| moves(family, samples.iter().zip(&keys).filter(|it| it.0.root == at)))
                .collect::<Result<_, _>>()?,
            naming,
        })
    }
}

/// Every declaration of `root` that the keys depend on.
fn sources(family: &BlockFamily, root: &DeployedRoot) -> Result<Vec<NodeId>, Refusal> {
    let (config, leader) = (&root.module.config, family.leader());
    let mut named = Vec::new();
    let copies: Vec<ModuleId> = root.copies_of(family.code).collect();
    for (_, node) in config.nodes().filter(|(_, it)| {
        copies.contains(&it.module) && it.extent.range() == leader.block.span.range()
    }) {
        let Some(term) = node
            .repetition()
            .and_then(|it| it.term())
            .filter(|_| leader.name.ends_with(node.name.as_str()))
        else {
            continue;
        };
        reach::check_term(term)?;
        let list = family.list.span.range();
        let key_ranges = [list.clone(), if family.is_counted() { term.span.range() } else { list }];
        named.extend(
            node.references
                .iter()
                .filter(|it| key_ranges.iter().any(|range| range.contains(&it.span.range().start)))
                .map(|it| it.node),
        );
    }
    Ok(config.graph.closure(named, |id| inputs_of(config, id)).iter().collect())
}

/// The nodes that the value of `id` is computed from. A `depends_on` affects only the order.
fn inputs_of(config: &Config, id: NodeId) -> impl Iterator<Item = NodeId> {
    let (node, needs) = (&config[id], config.graph.needs(id));
    let has = |all: &[Reference], need: NodeId| all.iter().any(|it| it.node == need);
    needs.filter(move |&need| !has(&node.depends_on, need) || has(&node.references, need))
}

/// The moves for one root. All its environments share one set of `moved` blocks, so this fails if
/// they disagree on an instance's new key.
fn moves<'a>(
    family: &BlockFamily,
    samples: impl Iterator<Item = (&'a Sample<'a>, &'a Vec<Text>)>,
) -> Result<BTreeSet<AddressMove>, Refusal> {
    let mut all: BTreeMap<Pattern, (Pattern, &Deployment)> = BTreeMap::new();
    let mut old_address_by_new: BTreeMap<Pattern, Pattern> = BTreeMap::new();
    for (sample, keys) in samples {
        let deployed = sample
            .deployment
            .state
            .managed()
            .filter_map(|it| member_of(family, &sample.calls, &it.address));
        for from in deployed.collect::<BTreeSet<_>>() {
            let mut to = from.clone();
            let key = to
                .resource
                .as_mut()
                .map(|it| &mut it.1)
                .or(to.modules.last_mut().map(|it| &mut it.1))
                .ok_or(Refusal::FailsInSimulation)?;
            let position = match &*key {
                Key::Index(position) => Some(*position),
                Key::Name(position) => position.parse().ok(),
                Key::None => None,
            };
            *key = Key::Name(
                position.and_then(|it| keys.get(it)).ok_or(Refusal::FailsInSimulation)?.clone(),
            );
            let (earlier, first) =
                all.entry(from.clone()).or_insert((to.clone(), sample.deployment));
            if *earlier != to || *old_address_by_new.entry(to).or_insert(from.clone()) != from {
                return Err(Refusal::OtherValues(
                    sample.deployment.name.clone().or(first.name.clone()).unwrap_or_default(),
                ));
            }
        }
    }
    Ok(all.into_iter().map(|(from, (to, _))| (from, to)).filter(|(from, to)| from != to).collect())
}

/// If `address` is an instance of a block in the family, returns its address. If it is inside an
/// instance of a module call in the family, returns the address of that module instance. `calls` is
/// the path to the instance of the module that declares the family.
fn member_of(family: &BlockFamily, calls: &[(Text, Key)], address: &Address) -> Option<Pattern> {
    // Most addresses are in other modules, and building a pattern for each would be slow.
    let call_names = address.resource.modules.iter().take(calls.len());
    call_names.eq(calls.iter().map(|(name, _)| name)).then_some(())?;
    let whole = address.to_pattern();
    let (name, instance) = match whole.modules.strip_prefix(calls)?.first() {
        Some((call, _)) => (
            format!("module.{call}"),
            Pattern { modules: whole.modules[..=calls.len()].to_vec(), resource: None },
        ),
        None => (address.resource.block.to_string(), whole),
    };
    family.members.iter().any(|it| it.declared.name == name).then_some(instance)
}

/// The names of the attributes that are read by arguments which force replacement. The caller keeps
/// those that a list element has. Changing one already replaces the instance, so using it in the key
/// causes no extra replacement.
fn forcing_attributes<'a>(family: &BlockFamily<'a>) -> BTreeSet<&'a str> {
    let leader = family.leader();
    let resource = family.code.config[leader.node].resource();
    let Some(resource) = resource.filter(|it| it.has_schema) else { return BTreeSet::new() };
    let body = &leader.block.body;
    let replaces = |name: &str| {
        resource.schema.field(name).is_some_and(|it| it.on_change.replaces())
            && !resource.lifecycle.ignores_all_of(name)
    };
    let forcing = body.attributes.iter().filter(|it| replaces(&it.name.text));
    let reads = (forcing.flat_map(|it| it.value.descendants())).filter_map(|it| match &it.kind {
        ExprKind::Attribute(from, name) => Some((&**from, name.text.as_str())),
        ExprKind::Index(from, key) => Some((&**from, key.as_str()?)),
        ExprKind::Call(call) if call.name.text == "lookup" => {
            Some((call.arguments.first()?, call.arguments.get(1)?.as_str()?))
        }
        _ => None,
    });
    let is_of_other_list = |from| pick(from).is_some_and(|(list, _)| !family.is_list(list));
    reads.filter(|(from, _)| !is_of_other_list(from)).map(|(_, name)| name).collect()
}

impl Naming {
    fn by(members: Vec<Text>) -> Naming {
        Naming { members, has_nulls: false, omissible: BTreeMap::new() }
    }

    /// The first naming that gives unique keys in every sample.
    fn of(family: &BlockFamily, samples: &[Sample], is_published: bool) -> Option<Naming> {
        let elements = &samples.iter().max_by_key(|it| it.elements.len())?.elements;
        let suits = |naming: &Naming| samples.iter().all(|it| naming.keys(&it.elements).is_some());
        let Some(first) = elements.first()?.as_map() else {
            return Some(Naming::by(Vec::new())).filter(suits);
        };
        let (forcing, all_elements) =
            (forcing_attributes(family), samples.iter().flat_map(|it| &it.elements));
        let with_fallback = family.members_with_fallback();
        let is_omissible = |key: &str| {
            with_fallback.contains_key(key)
                && (is_published || all_elements.clone().any(|it| it.get(key).is_none()))
        };
        // If a published module's elements are maps of primitives, its callers may set an attribute
        // that no sample has. That attribute can be part of the key if the code has a fallback for it.
        let holds_primitives = matches!(elements[0].ty(), Type::Map(of) if of.is_primitive());
        let is_usable = |key: &&str| {
            let is_plain =
                |it: &Value| it.as_seq().is_none() && it.as_map().is_none() && !it.has_made_up();
            let fits = |it: &Value| it.get(key).map_or(is_omissible(key), is_plain);
            is_identifier(key)
                && all_elements.clone().all(fits)
                && ((is_published && holds_primitives && is_omissible(key))
                    || all_elements.clone().any(|it| it.get(key).is_some()))
        };
        let mut all = Vec::from_iter(forcing.iter().copied().filter(is_usable).map(Text::new));
        // Put first the attribute that changes least often from one element to the next, so that
        // keys read like `server/device`.
        all.sort_by_key(|key| {
            elements.windows(2).filter(|it| it[0].get(key) != it[1].get(key)).count()
        });
        // Unknown callers may leave out any member that the type makes optional.
        let may_lack = |key: &str| is_omissible(key) || (is_published && family.is_optional(key));
        let has_nulls = all.iter().any(|key| {
            may_lack(key) || all_elements.clone().any(|it| it.get(key).is_some_and(Value::is_null))
        });
        let single = KEY_ATTRIBUTES
            .iter()
            .filter(|it| !may_lack(it))
            .map(|&name| Naming::by(vec![name.into()]));
        let omissible = all
            .iter()
            .filter(|it| is_omissible(it))
            .map(|it| (it.clone(), Value::string(&with_fallback[it.as_str()])))
            .collect();
        let composite_naming =
            (!all.is_empty()).then_some(Naming { members: all, has_nulls, omissible });
        // If no attribute is known to force replacement, as in a module call, try the attributes
        // whose names end in `_name`.
        let other_names = first
            .keys()
            .iter()
            .filter(|it| it.ends_with("_name") && forcing.is_empty() && !may_lack(it));
        single
            .chain(composite_naming)
            .chain(other_names.map(|it| Naming::by(vec![it.clone()])))
            .find(suits)
    }

    /// The key of each element, or `None` unless all are unique and none contains a value that
    /// the simulator made up, such as an id.
    fn keys(&self, elements: &[Value]) -> Option<Vec<Text>> {
        let text = |value: &Value| {
            let text = value.convert(&Type::String, Quirks::NONE).ok()?.as_text()?.clone();
            (!value.has_made_up()).then_some(text)
        };
        let key = |element: &Value| {
            let parts: Option<Vec<Text>> = match self.is_itself() {
                true => Some(vec![text(element)?]),
                false => {
                    let is_blank =
                        |it: &Value| self.has_nulls && (it.is_null() || it.as_str() == Some(""));
                    let all =
                        self.members.iter().map(|it| element.get(it).or(self.omissible.get(it)));
                    all.filter(|it| !it.is_some_and(is_blank)).map(|it| text(it?)).collect()
                }
            };
            Some(Text::from(parts?.join("/")))
        };
        let keys: Vec<Text> = elements.iter().map(key).collect::<Option<_>>()?;
        (BTreeSet::from_iter(&keys).len() == keys.len()).then_some(keys)
    }

    /// Whether the element itself is the key.
    pub fn is_itself(&self) -> bool {
        self.members.is_empty()
    }

    /// The text to append to an element to read its key, such as `.name`, or an empty string if the
    /// element is the key. `None` if the key needs a larger expression.
    pub fn accessor(&self) -> Option<String> {
        (self.members.len() < 2 && !self.has_nulls).then(|| self.spell(""))
    }

    /// The HCL expression for the key of `item`.
    pub fn spell(&self, item: &str) -> String {
        match &self.members[..] {
            [] => item.into(),
            all if self.has_nulls => {
                let part = |it: &Text| match self.omissible.get(it) {
                    Some(fallback) => format!("lookup({item}, \"{it}\", {fallback})"),
                    None => format!("{item}.{it}"),
                };
                let parts = Vec::from_iter(all.iter().map(part));
                format!("join(\"/\", compact([{}]))", parts.join(", "))
            }
            [only] => format!("{item}.{only}"),
            several => {
                let parts: Vec<_> = several.iter().map(|it| format!("${{{item}.{it}}}")).collect();
                format!("\"{}\"", parts.join("/"))
            }
        }
    }
}
