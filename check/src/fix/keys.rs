//! The new keys: one for each old instance, and no two alike, whatever the values are.

use std::collections::{BTreeMap, BTreeSet};

use crate::secrets::texts_in;
use tfchurn_sim::address::{Address, Key, Pattern};
use tfchurn_sim::config::{Config, ModuleId, NodeId, Reference};
use tfchurn_sim::semantics::Quirks;
use tfchurn_sim::syntax::ExprKind;
use tfchurn_sim::value::{Privacy, Text, Type, Value, is_identifier};

use super::deployments::Deployment;
use super::draft::Move;
use super::family::{Family, Form};
use super::reach::{self, Root};
use crate::report::refusal::Refusal;

/// Members that name an element by themselves, the likeliest first.
const NAMING: [&str; 3] = ["name", "key", "id"];

pub(super) struct Keying {
    pub naming: Naming,
    /// Whether the list is written out in the code, so that its names are seen to differ.
    pub is_written_out: bool,
    pub is_of_strings: bool,
    /// For each root, from the top of it.
    pub moves: Vec<BTreeSet<Move>>,
    /// Each key with its position, if that is the same wherever the module is used.
    pub positions: Option<Vec<Text>>,
}

/// The members of an element that make its name. With none, the element is its own name.
pub(super) struct Naming(Vec<Text>);

/// The list in one instance of its module.
struct Sample<'a> {
    root: usize,
    deployment: &'a Deployment,
    calls: reach::Calls,
    elements: Vec<Value>,
}

impl Keying {
    pub fn of(family: &Family, roots: &[Root]) -> Result<Keying, Refusal> {
        let (code, mut samples) = (family.code, Vec::new());
        for (at, root) in roots.iter().enumerate() {
            let sources = sources(family, root)?;
            for deployment in root.real_deployments(&sources)? {
                for (calls, list) in reach::sample(deployment, code, family.list.span)? {
                    let has_secret = texts_in(&list).iter().any(|it| root.secrets.are_in(it));
                    if list.contents().sensitive || list.privacy() == Privacy::Secret || has_secret
                    {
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
        // The finding then came from elements that we made up.
        if samples.iter().all(|it| it.elements.is_empty()) {
            return Err(Refusal::NoRealValues);
        }
        let naming = Naming::of(family, &samples).ok_or(Refusal::NoName)?;
        let keys: Vec<Vec<Text>> =
            samples.iter().filter_map(|it| naming.keys(&it.elements)).collect();
        let longest = keys.iter().max_by_key(|it| it.len());
        let is_variable = |node: NodeId| code.config[node].variable().is_some();
        Ok(Keying {
            is_written_out: matches!(family.form(), Form::Length | Form::ByPosition { .. })
                && !sources(family, &roots[0])?.into_iter().any(is_variable)
                && matches!(code.definition(family.list).kind, ExprKind::Tuple(_)),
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
fn sources(family: &Family, root: &Root) -> Result<Vec<NodeId>, Refusal> {
    let (config, leader) = (&root.module.config, &family.members[0].0);
    let mut named = Vec::new();
    let own: Vec<ModuleId> = root.copies_of(family.code).collect();
    for (_, node) in config.nodes().filter(|(_, it)| {
        own.contains(&it.module) && it.extent.range() == leader.block.span.range()
    }) {
        let Some(term) = node
            .repetition()
            .and_then(|it| it.term())
            .filter(|_| leader.name.ends_with(node.name.as_str()))
        else {
            continue;
        };
        reach::check_term(term)?;
        let decisive =
            if family.is_counted() { term.span.range() } else { family.list.span.range() };
        named.extend(
            node.references
                .iter()
                .filter(|it| decisive.contains(&it.span.range().start))
                .map(|it| it.node),
        );
    }
    Ok(config.graph.closure(named, |id| read_by(config, id)).iter().collect())
}

/// What goes into the value of `id`. A `depends_on` only says what comes first.
fn read_by(config: &Config, id: NodeId) -> impl Iterator<Item = NodeId> {
    let (node, needs) = (&config[id], config.graph.needs(id));
    let has = |all: &[Reference], need: NodeId| all.iter().any(|it| it.node == need);
    needs.filter(move |&need| !has(&node.depends_on, need) || has(&node.references, need))
}

/// One root's blocks serve all its environments, so an instance may have only one new key among them.
fn moves<'a>(
    family: &Family,
    samples: impl Iterator<Item = (&'a Sample<'a>, &'a Vec<Text>)>,
) -> Result<BTreeSet<Move>, Refusal> {
    let mut all: BTreeMap<Pattern, (Pattern, &Deployment)> = BTreeMap::new();
    let mut taken: BTreeMap<Pattern, Pattern> = BTreeMap::new();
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
            if *earlier != to || *taken.entry(to).or_insert(from.clone()) != from {
                return Err(Refusal::OtherValues(
                    sample.deployment.name.clone().or(first.name.clone()).unwrap_or_default(),
                ));
            }
        }
    }
    Ok(all.into_iter().map(|(from, (to, _))| (from, to)).filter(|(from, to)| from != to).collect())
}

/// The instance of a member, in the module instance at `calls`, that `address` is or is inside.
fn member_of(family: &Family, calls: &[(Text, Key)], address: &Address) -> Option<Pattern> {
    let whole = address.to_pattern();
    let (name, own) = match whole.modules.strip_prefix(calls)?.first() {
        Some((call, _)) => (
            format!("module.{call}"),
            Pattern { modules: whole.modules[..=calls.len()].to_vec(), resource: None },
        ),
        None => (address.resource.block.to_string(), whole),
    };
    family.members.iter().any(|it| it.0.name == name).then_some(own)
}

/// Whether a change to any of `members` replaces the instance as the code stands, so that a change
/// of its key costs nothing more.
fn is_replaced_by(family: &Family, members: &[Text]) -> bool {
    let leader = &family.members[0].0;
    let Some(resource) = family.code.config[leader.node].resource() else { return false };
    let body = &leader.block.body;
    let replaces =
        |name: &str| resource.schema.field(name).is_some_and(|it| it.on_change.replaces());
    let forcing = body.attributes.iter().filter(|it| replaces(&it.name.text));
    let read: BTreeSet<&str> = (forcing.flat_map(|it| it.value.descendants()))
        .filter_map(|it| match &it.kind {
            ExprKind::Attribute(_, name) => Some(name.text.as_str()),
            ExprKind::Index(_, key) => key.as_str(),
            _ => None,
        })
        .collect();
    resource.has_schema
        && resource.lifecycle.ignored.is_empty()
        && members.iter().all(|it| read.contains(it.as_str()))
}

impl Naming {
    fn of(family: &Family, samples: &[Sample]) -> Option<Naming> {
        let elements = &samples.iter().max_by_key(|it| it.elements.len())?.elements;
        let suits = |naming: &Naming| samples.iter().all(|it| naming.keys(&it.elements).is_some());
        let Some(first) = elements.first()?.as_map() else {
            return Some(Naming(Vec::new())).filter(suits);
        };
        let single = NAMING.iter().map(|&name| Naming(vec![name.into()]));
        let mut all = first.keys().to_vec();
        // What varies slowest comes first, as in `server/device`.
        all.sort_by_key(|key| {
            elements.windows(2).filter(|it| it[0].get(key) != it[1].get(key)).count()
        });
        let is_whole = all.iter().all(|it| is_identifier(it)) && !all.is_empty();
        let whole = (is_whole && is_replaced_by(family, &all)).then_some(Naming(all));
        single.chain(whole).find(suits)
    }

    /// `None` unless each element has a name of its own, which is used as it is.
    fn keys(&self, elements: &[Value]) -> Option<Vec<Text>> {
        let text = |value: &Value| {
            let text = value.convert(&Type::String, Quirks::NONE).ok()?.as_text()?.clone();
            (!value.has_made_up() && !text.contains('#')).then_some(text)
        };
        let key = |element: &Value| {
            let parts: Option<Vec<Text>> = match self.is_itself() {
                true => Some(vec![text(element)?]),
                false => self.0.iter().map(|it| text(element.get(it)?)).collect(),
            };
            Some(Text::from(parts?.join("/")))
        };
        let keys: Vec<Text> = elements.iter().map(key).collect::<Option<_>>()?;
        (BTreeSet::from_iter(&keys).len() == keys.len()).then_some(keys)
    }

    pub fn is_itself(&self) -> bool {
        self.0.is_empty()
    }

    /// The name of `item`, as code.
    pub fn spell(&self, item: &str) -> String {
        match &self.0[..] {
            [] => item.into(),
            [only] => format!("{item}.{only}"),
            several => {
                let parts: Vec<_> = several.iter().map(|it| format!("${{{item}.{it}}}")).collect();
                format!("\"{}\"", parts.join("/"))
            }
        }
    }
}
