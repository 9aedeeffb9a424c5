//! A genome read as resources and the links between them.

use std::sync::Arc;

use tfchurn_sim::address::{Address, BlockName, Key, Mode, ResourceName};
use tfchurn_sim::provider::{Cloud, InUse, TypeFacts, Unique};
use tfchurn_sim::semantics::{Dialect, Feature, Features, Release};

use super::Audience;
use super::forms::{self, Family, Form, Over};
use super::genome::{Genome, LinkGene, ResourceGene};

const RESOURCE_NAMES: [&str; 12] = [
    "node", "disk", "link", "route", "rule", "probe", "alarm", "grant", "mount", "queue", "token",
    "index",
];
pub(super) const POOL_NAMES: [&str; 3] = ["nodes", "racks", "teams"];

/// What a case is mainly for, where constructs would get in each other's way.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Theme {
    Mixed,
    /// Steps use `-target`, and links have no helpers whose fate the answer would have to know.
    Targeting,
    /// Facts make every object unique and undeletable while in use.
    Cloud,
}

/// A variable that resources are repeated over.
#[derive(Clone, Copy)]
pub(super) struct Pool {
    /// A set of names for `for_each`, or else a number for `count`.
    pub is_named: bool,
    pub size: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Root,
    /// Repeated inside a module of its own, which is given lists and gives one back.
    InModule,
    /// Alone in a module that is repeated.
    AsModule,
}

pub(super) struct Resource {
    pub name: &'static str,
    pub pool: Option<usize>,
    pub place: Place,
    pub links: Vec<Link>,
    /// An earlier resource from which it takes its `count` or `for_each`.
    pub follows: Option<usize>,
    pub creates_first: bool,
}

pub(super) struct Link {
    pub target: usize,
    pub reach: Reach,
    pub form: &'static Form,
}

/// Which of the target's instances a link is to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// The one with the same key.
    Own,
    /// The only one, or the first of a `count`.
    First,
    All,
}

pub(super) struct Graph {
    pub audience: Audience,
    /// What the printed code may use. One case in three keeps to what 0.9.4 reads.
    pub features: Features,
    pub theme: Theme,
    pub pools: [Pool; 3],
    pub resources: Vec<Resource>,
    families: u16,
}

impl Graph {
    pub fn new(genome: &Genome, audience: Audience) -> Graph {
        let is_oldest = genome.style < 2 && audience.has_providers && !audience.is_real;
        let features = match is_oldest {
            true => Release::oldest().features.shared_with(audience.release.features),
            false => audience.release.features,
        };
        let theme = match genome.families >> 14 {
            3 if genome.style % 2 == 1 => Theme::Targeting,
            2 if genome.style % 2 == 1 && !audience.is_real => Theme::Cloud,
            _ => Theme::Mixed,
        };
        let pools = [Pool { is_named: false, size: 0 }; 3];
        let mut graph = Graph {
            audience,
            features,
            theme,
            pools,
            resources: Vec::new(),
            families: genome.families | 1,
        };
        let can_name = graph.is_modern() && graph.is_on(Family::ForEach);
        graph.pools = genome.pools.map(|gene| Pool {
            is_named: gene.is_named && can_name,
            size: usize::from(gene.size) + 1,
        });
        for (name, gene) in RESOURCE_NAMES.into_iter().zip(&genome.resources) {
            graph.resources.push(graph.resource(name, gene));
        }
        graph
    }

    pub fn is_on(&self, family: Family) -> bool {
        self.families & 1 << family as u16 != 0
    }

    pub fn is_modern(&self) -> bool {
        self.features.has(Feature::Expressions)
    }

    /// Whether `["${splat}"]` is a flat list to whoever runs this.
    pub fn has_flat_brackets(&self) -> bool {
        self.audience.release.semantics().dialect == Dialect::Interpolation
    }

    /// The type of every resource, and its argument that forces replacement.
    pub fn resource_type(&self) -> (&'static str, &'static str) {
        match self.features.has(Feature::TerraformData) {
            true => ("terraform_data", "triggers_replace"),
            false => ("null_resource", "triggers"),
        }
    }

    pub fn is_named(&self, resource: &Resource) -> bool {
        resource.pool.is_some_and(|pool| self.pools[pool].is_named)
    }

    fn resource(&self, name: &'static str, gene: &ResourceGene) -> Resource {
        let pool = [Some(0), Some(0), Some(0), Some(0), Some(1), Some(2), None, None]
            [usize::from(gene.pool)];
        let has_modules = self.is_on(Family::Modules) && pool.is_some();
        let place = match gene.place {
            6 if has_modules
                && (self.features.has(Feature::BareSplats) || self.has_flat_brackets()) =>
            {
                Place::InModule
            }
            7 if has_modules
                && self.features.has(Feature::ModuleRepetition)
                && self.theme != Theme::Targeting =>
            {
                Place::AsModule
            }
            _ => Place::Root,
        };
        let is_peer =
            |other: &Resource| pool.is_some() && other.pool == pool && other.place == Place::Root;
        let can_follow = gene.extra == 7
            && place == Place::Root
            && self.is_on(Family::Chaining)
            && self.theme != Theme::Targeting;
        let follows = self.resources.iter().rposition(is_peer).filter(|_| can_follow);
        let creates_first =
            gene.extra == 6 && self.is_on(Family::Lifecycle) && self.theme == Theme::Mixed;
        let mut resource =
            Resource { name, pool, place, links: Vec::new(), follows, creates_first };
        resource.links = gene.links.iter().filter_map(|&link| self.link(&resource, link)).collect();
        resource
    }

    fn link(&self, from: &Resource, gene: LinkGene) -> Option<Link> {
        let count = self.resources.len();
        let target = count.checked_sub(1 + usize::from(gene.distance).checked_rem(count)?)?;
        let to = &self.resources[target];
        let reach = match to.pool {
            None => Reach::First,
            own if own == from.pool => Reach::Own,
            _ if gene.distance % 2 == 1 && !self.is_named(to) => Reach::First,
            _ => Reach::All,
        };
        let fitting: Vec<_> =
            forms::ALL.iter().filter(|form| self.fits(form, from, to, reach)).collect();
        Some(Link { target, reach, form: fitting[usize::from(gene.form) % fitting.len()] })
    }

    fn fits(&self, form: &Form, from: &Resource, to: &Resource, reach: Reach) -> bool {
        let is_direct = from.place == Place::Root && to.place == Place::Root;
        let has_shape = match form.over {
            Over::One => reach != Reach::All,
            Over::List => reach == Reach::Own && !self.is_named(to),
            Over::Map => reach == Reach::Own && self.is_named(to),
            Over::All => reach == Reach::All,
        };
        has_shape
            && self.is_on(form.family)
            && form.needs.iter().all(|&feature| self.features.has(feature))
            && (is_direct || !form.is_direct)
            && (self.audience.has_providers || form.family != Family::Data)
            && (self.theme == Theme::Mixed || form.is_simple())
    }

    /// Whether some link takes the first instance of a resource in `pool`, so that it cannot be empty.
    pub fn needs_first(&self, pool: usize) -> bool {
        let mut links = self.resources.iter().flat_map(|resource| &resource.links);
        !self.is_modern()
            || links.any(|link| {
                link.reach == Reach::First && self.resources[link.target].pool == Some(pool)
            })
    }

    /// Before 1.0, the removal of an instance is not ordered against a splat that is a module's
    /// input, nor soundly under `create_before_destroy`. The apply may then still read the
    /// instance, or in 0.12 find a cycle in its own graph, so a real binary is not asked to.
    pub fn can_shrink(&self) -> bool {
        let is_unordered = |it: &Resource| {
            it.creates_first
                || (it.place != Place::Root && it.links.iter().any(|it| it.reach == Reach::All))
        };
        !self.audience.is_real
            || self.audience.release.is_stable()
            || !self.resources.iter().any(is_unordered)
    }

    pub fn resource_name(&self, resource: &Resource) -> ResourceName {
        let modules =
            (resource.place != Place::Root).then(|| resource.name.into()).into_iter().collect();
        let block = BlockName {
            mode: Mode::Managed,
            kind: self.resource_type().0.into(),
            name: resource.name.into(),
        };
        ResourceName { modules, block }
    }

    pub fn address(name: &Arc<ResourceName>, place: Place, key: &Key) -> Address {
        let (module_keys, key) = match place {
            Place::Root => (Arc::default(), key.clone()),
            Place::InModule => ([Key::None].into(), key.clone()),
            Place::AsModule => ([key.clone()].into(), Key::None),
        };
        Address { resource: name.clone(), module_keys, key }
    }

    pub fn facts(&self) -> Cloud {
        let (kind, argument) = self.resource_type();
        let facts = (self.theme == Theme::Cloud).then(|| TypeFacts {
            unique: vec![Unique { key: vec![argument.into()], within: Vec::new(), each: None }],
            in_use_by: vec![InUse {
                kind: kind.into(),
                argument: argument.into(),
                attribute: "id".into(),
            }],
            ..TypeFacts::default()
        });
        Cloud {
            resources: facts.map(|it| (kind.into(), Arc::new(it))).into_iter().collect(),
            ..Cloud::default()
        }
    }
}
