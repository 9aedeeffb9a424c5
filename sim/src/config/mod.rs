//! A loaded configuration: every declaration of every module, with names resolved and ordered.

mod call;
mod editable;
mod failure;
mod graph;
mod installed;
mod kinship;
mod load;
mod module_files;
mod module_waits;
mod options;
mod outside;
mod provider;
mod provider_versions;
mod refactoring;
mod remote;
mod resource;
mod side_inputs;
mod source;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use editable::{Literal, Written};
pub use graph::Graph;
use installed::Manifest;
pub use installed::MissingModule;
pub use module_files::{ModuleFile, read_blocks};
pub use options::{ComputedCall, LoadOptions};
pub use provider::Provider;
pub use provider_versions::{LOCK_FILE, ProviderVersions, VersionConflict};
pub use refactoring::{Move, Removal};
pub use resource::{Argument, Ignored, IgnoredStep, Lifecycle, Resource, Trigger};
pub use side_inputs::SideInput;
pub use source::{ModuleSource, SourceKind};

use crate::address::{Pattern, ResourceName};
use crate::eval::Environment;
use crate::files::Request;
pub use crate::files::tidy;
pub use crate::folder::Folder;
use crate::order::Order;
use crate::provider::{Adviser, Knowledge, Parent, StandIn};
use crate::semantics::{Features, Requirement};
use crate::source::{Sources, Span};
use crate::syntax::Block;
pub use crate::term::{
    Callee, Constraint, Loop, ModuleId, NodeId, NodeSet, Reference, RepetitionKind, Slot, Term,
    TermKind,
};
use crate::term::{LazyDependencies, Lowering, Names};
use crate::value::{Digest, Text, Value};

#[derive(Debug)]
pub struct Config {
    pub folder: Folder,
    pub options: LoadOptions,
    pub sources: Sources,
    /// The root is first. A module that is called twice appears twice.
    pub modules: Vec<Module>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) names: FxHashMap<ModuleId, Arc<Names>>,
    pub graph: Graph,
    /// The calls whose modules could not be loaded.
    pub missing_modules: BTreeMap<NodeId, MissingModule>,
    pub side_inputs: Vec<SideInput>,
    pub moves: Vec<Move>,
    pub removals: Vec<Removal>,
    /// What `import` blocks adopt. One with `for_each` has no keys.
    pub imports: Vec<Pattern>,
    pub literals: Vec<Literal>,
    /// What a release must read to load this.
    pub features: Features,
    pub requirement: Requirement,
    pub provider_versions: ProviderVersions,
    pub stand_ins: BTreeSet<StandIn>,
    /// Who is asked about each change to an instance. Set it before anything is planned.
    pub adviser: Option<Arc<dyn Adviser>>,
    /// Equal for two loads of the same code.
    pub digest: Digest,
    resources: BTreeMap<Arc<ResourceName>, NodeId>,
    root_variables: FxHashMap<Text, NodeId>,
    /// By name, a position among the literals.
    literal_positions: FxHashMap<Text, usize>,
    /// The declarations that decode a data file.
    file_readers: Vec<NodeId>,
    /// The data sources and the missing modules, by name. Their results come from outside.
    outsiders: FxHashMap<Text, NodeId>,
    /// Whether one of those may be given a path. It takes a look at the disk, so it is worked out on demand.
    names_files: std::sync::OnceLock<bool>,
    /// The resources that set `create_before_destroy`.
    pub(crate) asking_to_create_first: Vec<NodeId>,
    /// Those, and all that they depend on, to which the setting spreads.
    pub(crate) creating_first: NodeSet,
    pub(crate) order: Arc<Order>,
    /// A resource, the position of one of its `owns` facts, and the resources of the type that it owns.
    pub(crate) ownerships: Vec<(NodeId, usize, Vec<NodeId>)>,
    /// Each type that dies with a parent which is declared here too.
    pub(crate) parentages: Vec<(Text, Parent)>,
    pub(crate) environment: Environment,
}

#[derive(Debug)]
pub struct Module {
    /// The names of the calls that lead here.
    pub path: Vec<Text>,
    pub folder: PathBuf,
    pub call: Option<NodeId>,
    /// Its own nodes, without those of the modules that it calls.
    pub(crate) nodes: std::ops::Range<usize>,
    pub blocks: Arc<Vec<Block>>,
    /// Whether it, or a module that leads to it, came from a registry or a repository.
    pub is_installed: bool,
}

/// One declaration.
#[derive(Debug)]
pub struct Node {
    pub module: ModuleId,
    pub slot: Slot,
    pub name: Text,
    /// The block's header, or a local's name.
    pub span: Span,
    /// The whole block.
    pub extent: Span,
    pub kind: NodeKind,
    pub references: Vec<Reference>,
    pub depends_on: Vec<Reference>,
    /// How many shared terms it has.
    pub(crate) caches: usize,
    /// Those of its value, or of its `for_each`.
    pub(crate) dependencies: LazyDependencies,
}

#[derive(Debug)]
pub enum NodeKind {
    Variable(Box<Variable>),
    /// A variable's validations. They stand apart because they may refer to what refers to it.
    Validation(Vec<Condition>),
    Local(Term),
    Output {
        value: Term,
        is_sensitive: bool,
        conditions: Vec<Condition>,
    },
    Resource(Box<Resource>),
    /// Makes the instances of a module. `module` is `None` if it is not installed.
    CallStart {
        repetition: Repetition,
        module: Option<ModuleId>,
        source: Text,
    },
    /// Gathers the outputs of the call whose start is the node before.
    CallEnd,
    /// Its value is its region.
    Provider(Box<Provider>),
}

#[derive(Debug)]
pub struct Variable {
    pub constraint: Constraint,
    /// Whether a `type` is written.
    pub is_typed: bool,
    pub default: Option<Value>,
    pub is_sensitive: bool,
    pub is_ephemeral: bool,
    pub is_nullable: bool,
    /// What the module's caller gives, in the caller's scope.
    pub argument: Option<Term>,
    /// What a step calls the default, where the caller gives nothing.
    pub(crate) default_name: Option<Text>,
}

#[derive(Debug)]
pub struct Condition {
    pub test: Term,
    /// The `error_message`, if it is plain text.
    pub message: Option<Text>,
    pub(crate) dependencies: LazyDependencies,
}

#[derive(Debug)]
pub enum Repetition {
    Single,
    /// OpenTofu's `enabled`: one instance with no key, or none.
    Enabled(Term),
    Count(Term),
    ForEach(Term),
}

impl Repetition {
    pub fn kind(&self) -> RepetitionKind {
        match self {
            Repetition::Single | Repetition::Enabled(_) => RepetitionKind::Single,
            Repetition::Count(_) => RepetitionKind::Count,
            Repetition::ForEach(_) => RepetitionKind::ForEach,
        }
    }

    pub fn term(&self) -> Option<&Term> {
        match self {
            Repetition::Single => None,
            Repetition::Enabled(term) | Repetition::Count(term) | Repetition::ForEach(term) => {
                Some(term)
            }
        }
    }
}

impl Node {
    pub fn resource(&self) -> Option<&Resource> {
        if let NodeKind::Resource(resource) = &self.kind { Some(resource) } else { None }
    }

    pub fn variable(&self) -> Option<&Variable> {
        if let NodeKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    /// Its value or its arguments, and its `count` or `for_each`.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        let own = match &self.kind {
            NodeKind::Local(term) | NodeKind::Output { value: term, .. } => Some(term),
            NodeKind::Variable(variable) => variable.argument.as_ref(),
            _ => self.repetition().and_then(Repetition::term),
        };
        own.into_iter()
            .chain(self.resource().into_iter().flat_map(|it| &it.arguments).map(|it| &it.term))
    }

    pub fn repetition(&self) -> Option<&Repetition> {
        match &self.kind {
            NodeKind::Resource(resource) => Some(&resource.repetition),
            NodeKind::CallStart { repetition, .. } => Some(repetition),
            _ => None,
        }
    }
}

impl std::ops::Index<NodeId> for Config {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }
}

impl std::ops::Index<ModuleId> for Config {
    type Output = Module;

    fn index(&self, id: ModuleId) -> &Module {
        &self.modules[id.0]
    }
}

impl Config {
    pub fn knowledge(&self) -> &Knowledge {
        &self.options.knowledge
    }

    /// The files that expressions have read so far.
    pub fn files_read(&self) -> Vec<PathBuf> {
        self.environment.files_read()
    }

    /// Every declaration of every module.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = (NodeId, &Node)> {
        self.nodes.iter().enumerate().map(|(at, node)| (NodeId(at), node))
    }

    pub fn module_ids(&self) -> impl Iterator<Item = ModuleId> + use<> {
        (0..self.modules.len()).map(ModuleId)
    }

    /// The module that a call's start or end is for, if it is there.
    pub fn module_called(&self, call: NodeId) -> Option<ModuleId> {
        match self[call].kind {
            NodeKind::CallStart { module, .. } => module,
            NodeKind::CallEnd => self.module_called(NodeId(call.0 - 1)),
            _ => None,
        }
    }

    /// The `source` and the `version` of a call.
    pub fn called_for(&self, call: NodeId) -> Option<(&str, Option<&str>)> {
        let block =
            self[self[call].module].blocks.iter().find(|it| it.span == self[call].extent)?;
        let resolved = self.options.computed_calls.get(self.describe(call).as_str());
        let setting = |name| block.body.get(name)?.as_str();
        match resolved {
            Some(it) => Some((&it.source, it.version.as_deref())),
            None => Some((setting("source")?, setting("version"))),
        }
    }

    /// What a call whose module is missing asks for.
    pub fn request_of(&self, call: NodeId) -> Option<Request> {
        let (source, version) =
            self.missing_modules.get(&call).and_then(|_| self.called_for(call))?;
        Some(Request {
            source: source.replace('\\', "/"),
            version: version.map(Into::into),
            is_tofu: self.options.reads_tofu,
        })
    }

    /// The conditions that a variable's value must meet.
    pub fn validations(&self, variable: NodeId) -> &[Condition] {
        match self.nodes.get(variable.0 + 1).map(|next| &next.kind) {
            Some(NodeKind::Validation(conditions)) => conditions,
            _ => &[],
        }
    }

    pub fn node_of(&self, name: &ResourceName) -> Option<NodeId> {
        self.resources.get(name).copied()
    }

    pub fn resource(&self, name: &ResourceName) -> Option<&Resource> {
        self[self.node_of(name)?].resource()
    }

    /// Resources and data sources, in address order.
    pub fn resources(&self) -> impl Iterator<Item = (NodeId, &Resource)> {
        self.resources.values().filter_map(|&id| Some((id, self[id].resource()?)))
    }

    pub fn nodes_of(&self, module: ModuleId) -> impl Iterator<Item = (NodeId, &Node)> {
        self[module].nodes.clone().map(|at| (NodeId(at), &self.nodes[at]))
    }

    pub fn root_variables(&self) -> impl Iterator<Item = (NodeId, &Text, &Variable)> {
        self.nodes_of(ModuleId(0)).filter_map(|(id, node)| Some((id, &node.name, node.variable()?)))
    }

    pub fn root_variable(&self, name: &str) -> Option<&Variable> {
        self[*self.root_variables.get(name)?].variable()
    }

    pub fn literal(&self, name: &str) -> Option<&Literal> {
        self.literal_positions.get(name).map(|&at| &self.literals[at])
    }

    /// The value that the code, a data file or another root gives the literal `name`.
    pub fn written(&self, name: &str) -> Option<Value> {
        match self.literal(name).map(|it| &it.written) {
            Some(Written::Constant(value) | Written::Arranged(value)) => Some(value.clone()),
            _ => self
                .options
                .remote_outputs
                .get(name)
                .cloned()
                .or_else(|| self.environment.collection(name)),
        }
    }

    /// Whether `name` is that of a data file, such as `./rules.yaml`.
    pub fn is_data_file(&self, name: &str) -> bool {
        name.starts_with('.') && self.folder.has_file(name.as_ref())
    }

    /// For a name such as `data.aws_ami.base.id`: the data source or the missing module whose
    /// result it is part of, and the way to that part.
    pub fn result<'n>(&self, name: &'n str) -> Option<(NodeId, std::str::Split<'n, char>)> {
        name.match_indices('.').find_map(|(at, _)| {
            Some((*self.outsiders.get(&name[..at])?, name[at + 1..].split('.')))
        })
    }

    /// The declarations that may read the variable, literal, data file or result `name`.
    pub fn nodes_of_input(&self, name: &str) -> Vec<NodeId> {
        let own = self.root_variables.get(name).copied().or_else(|| Some(self.literal(name)?.node));
        match own.or_else(|| Some(self.result(name)?.0)) {
            None if name.starts_with('.') => self.file_readers.clone(),
            own => own.into_iter().collect(),
        }
    }

    /// The module calls that a node is inside, innermost first.
    pub fn calls_around(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let around = |node: &NodeId| self[self[*node].module].call;
        std::iter::successors(around(&node), around)
    }

    /// A node as a reference from the root would name it, without instance keys.
    pub fn describe(&self, id: NodeId) -> String {
        let node = &self[id];
        let kind = match &node.kind {
            NodeKind::Resource(resource) => return resource.name.to_string(),
            NodeKind::Variable(_) | NodeKind::Validation(_) => "var",
            NodeKind::Local(_) => "local",
            NodeKind::Output { .. } => "output",
            NodeKind::CallStart { .. } | NodeKind::CallEnd => "module",
            NodeKind::Provider(_) => "provider",
        };
        format!("{}{kind}.{}", self[node.module].prefix(), node.name)
    }
}

impl Module {
    /// Such as `module.app.`, which starts the address of all that is in it.
    pub fn prefix(&self) -> String {
        self.path.iter().map(|name| format!("module.{name}.")).collect()
    }
}

struct Loader {
    folder: Folder,
    options: LoadOptions,
    sources: Sources,
    modules: Vec<Module>,
    names: FxHashMap<ModuleId, Arc<Names>>,
    nodes: Vec<Node>,
    side_inputs: Vec<SideInput>,
    moves: Vec<Move>,
    removals: Vec<Removal>,
    imports: Vec<Pattern>,
    literals: Vec<Literal>,
    literal_positions: FxHashMap<Text, usize>,
    file_readers: Vec<NodeId>,
    features: Features,
    installed: Option<Manifest>,
    missing_modules: BTreeMap<NodeId, MissingModule>,
    provider_versions: ProviderVersions,
    stand_ins: BTreeSet<StandIn>,
    requirement: Requirement,
    expressions: usize,
    /// How many blocks made no node.
    other_blocks: usize,
    parsed: FxHashMap<PathBuf, Arc<Vec<Block>>>,
}
