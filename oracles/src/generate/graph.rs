//! Decodes a genome into a graph of resources and the links (references) between them.

use std::sync::Arc;

use tfchurn_sim::address::{Address, BlockName, Key, Mode, ResourceName};
use tfchurn_sim::provider::{Cloud, InUse, TypeFacts, Unique};
use tfchurn_sim::semantics::{Dialect, Feature, Features, Release};

use super::Audience;
use super::forms::{self, ConstructFamily, LinkForm, Operand};
use super::genome::{Genome, LinkGene, ResourceGene};

const RESOURCE_NAMES: [&str; 12] = [
    "node", "disk", "link", "route", "rule", "probe", "alarm", "grant", "mount", "queue", "token",
    "index",
];
pub(super) const POOL_NAMES: [&str; 3] = ["nodes", "racks", "teams"];

/// What a case mainly tests. Themes keep apart constructs that would interfere with each other.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Theme {
    Mixed,
    /// Steps use `-target`. Links have no helper resources, whose actions would be hard to predict.
    Targeting,
    /// The case has cloud facts, which give every object a unique name and forbid deleting an object
    /// while another refers to it.
    Cloud,
}

/// A variable that resources are repeated over.
#[derive(Clone, Copy)]
pub(super) struct Pool {
    /// Whether it is a set of names for `for_each`. If not, it is a number for `count`.
    pub is_named: bool,
    pub size: usize,
}

/// Where a resource is declared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placement {
    Root,
    /// The resource has `count` or `for_each`, and is alone in a module. The module takes lists of
    /// ids, and outputs the list of this resource's ids.
    InModule,
    /// The resource is alone in a module, and the module call has the `count` or `for_each`.
    AsModule,
}

pub(super) struct GraphResource {
    pub name: &'static str,
    pub pool: Option<usize>,
    pub place: Placement,
    pub links: Vec<ResourceLink>,
    /// An earlier resource from which it takes its `count` or `for_each`.
    pub repetition_source: Option<usize>,
    pub create_before_destroy: bool,
}

pub(super) struct ResourceLink {
    pub target: usize,
    pub reach: LinkReach,
    pub form: &'static LinkForm,
}

/// Which of the target's instances a link refers to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LinkReach {
    /// The instance with the same key as the holder.
    SameKey,
    /// The only instance, or the first of a `count`.
    First,
    All,
}

pub(super) struct ResourceGraph {
    pub audience: Audience,
    /// The language features that the printed code may use. One case in three uses only those of 0.9.4.
    pub features: Features,
    pub theme: Theme,
    pub pools: [Pool; 3],
    pub resources: Vec<GraphResource>,
    families: u16,
}

impl ResourceGraph {
    pub fn new(genome: &Genome, audience: Audience) -> ResourceGraph {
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
        let mut graph = ResourceGraph {
            audience,
            features,
            theme,
            pools,
            resources: Vec::new(),
            families: genome.families | 1,
        };
        let can_name = graph.is_modern() && graph.is_on(ConstructFamily::ForEach);
        graph.pools = genome.pools.map(|gene| Pool {
            is_named: gene.is_named && can_name,
            size: usize::from(gene.size) + 1,
        });
        for (name, gene) in RESOURCE_NAMES.into_iter().zip(&genome.resources) {
            graph.resources.push(graph.resource(name, gene));
        }
        graph
    }

    pub fn is_on(&self, family: ConstructFamily) -> bool {
        self.families & 1 << family as u16 != 0
    }

    pub fn is_modern(&self) -> bool {
        self.features.has(Feature::Expressions)
    }

    /// Whether the audience's release reads `["${splat}"]` as a flat list.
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

    pub fn is_named(&self, resource: &GraphResource) -> bool {
        resource.pool.is_some_and(|pool| self.pools[pool].is_named)
    }

    fn resource(&self, name: &'static str, gene: &ResourceGene) -> GraphResource {
        let pool = [Some(0), Some(0), Some(0), Some(0), Some(1), Some(2), None, None]
            [usize::from(gene.pool)];
        let has_modules = self.is_on(ConstructFamily::Modules) && pool.is_some();
        let place = match gene.place {
            6 if has_modules
                && (self.features.has(Feature::BareSplats) || self.has_flat_brackets()) =>
            {
                Placement::InModule
            }
            7 if has_modules
                && self.features.has(Feature::ModuleRepetition)
                && self.theme != Theme::Targeting =>
            {
                Placement::AsModule
            }
            _ => Placement::Root,
        };
        let is_peer = |other: &GraphResource| {
            pool.is_some() && other.pool == pool && other.place == Placement::Root
        };
        let can_follow = gene.extra == 7
            && place == Placement::Root
            && self.is_on(ConstructFamily::Chaining)
            && self.theme != Theme::Targeting;
        let repetition_source = self.resources.iter().rposition(is_peer).filter(|_| can_follow);
        let create_before_destroy =
            gene.extra == 6 && self.is_on(ConstructFamily::Lifecycle) && self.theme == Theme::Mixed;
        let mut resource = GraphResource {
            name,
            pool,
            place,
            links: Vec::new(),
            repetition_source,
            create_before_destroy,
        };
        resource.links = gene.links.iter().filter_map(|&link| self.link(&resource, link)).collect();
        resource
    }

    fn link(&self, from: &GraphResource, gene: LinkGene) -> Option<ResourceLink> {
        let count = self.resources.len();
        let target = count.checked_sub(1 + usize::from(gene.distance).checked_rem(count)?)?;
        let to = &self.resources[target];
        let reach = match to.pool {
            None => LinkReach::First,
            pool if pool == from.pool => LinkReach::SameKey,
            _ if gene.distance % 2 == 1 && !self.is_named(to) => LinkReach::First,
            _ => LinkReach::All,
        };
        let usable_forms: Vec<_> =
            forms::ALL.iter().filter(|form| self.fits(form, from, to, reach)).collect();
        Some(ResourceLink {
            target,
            reach,
            form: usable_forms[usize::from(gene.form) % usable_forms.len()],
        })
    }

    fn fits(
        &self,
        form: &LinkForm,
        from: &GraphResource,
        to: &GraphResource,
        reach: LinkReach,
    ) -> bool {
        let are_both_in_root = from.place == Placement::Root && to.place == Placement::Root;
        let has_shape = match form.over {
            Operand::One => reach != LinkReach::All,
            Operand::List => reach == LinkReach::SameKey && !self.is_named(to),
            Operand::Map => reach == LinkReach::SameKey && self.is_named(to),
            Operand::All => reach == LinkReach::All,
        };
        has_shape
            && self.is_on(form.family)
            && form.needs.iter().all(|&feature| self.features.has(feature))
            && (are_both_in_root || !form.needs_root_module)
            && (self.audience.has_providers || form.family != ConstructFamily::Data)
            && (self.theme == Theme::Mixed || form.is_simple())
    }

    /// Whether `pool` must not become empty, as when a link refers to its first instance.
    pub fn must_not_be_empty(&self, pool: usize) -> bool {
        let mut links = self.resources.iter().flat_map(|resource| &resource.links);
        !self.is_modern()
            || links.any(|link| {
                link.reach == LinkReach::First && self.resources[link.target].pool == Some(pool)
            })
    }

    /// Whether steps may remove instances.
    ///
    /// Releases before 1.0 do not order a deletion correctly if a splat of the resource is passed to a
    /// module, or under `create_before_destroy`. The apply may still read the deleted instance, or in
    /// 0.12 find a cycle. So a case with either construct removes nothing on such a real binary.
    pub fn may_remove_instances(&self) -> bool {
        let is_unordered = |it: &GraphResource| {
            it.create_before_destroy
                || (it.place != Placement::Root
                    && it.links.iter().any(|it| it.reach == LinkReach::All))
        };
        !self.audience.is_real
            || self.audience.release.is_stable()
            || !self.resources.iter().any(is_unordered)
    }

    pub fn resource_name(&self, resource: &GraphResource) -> ResourceName {
        let modules =
            (resource.place != Placement::Root).then(|| resource.name.into()).into_iter().collect();
        let block = BlockName {
            mode: Mode::Managed,
            kind: self.resource_type().0.into(),
            name: resource.name.into(),
        };
        ResourceName { modules, block }
    }

    pub fn address(name: &Arc<ResourceName>, place: Placement, key: &Key) -> Address {
        let (module_keys, key) = match place {
            Placement::Root => (Arc::default(), key.clone()),
            Placement::InModule => ([Key::None].into(), key.clone()),
            Placement::AsModule => ([key.clone()].into(), Key::None),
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
