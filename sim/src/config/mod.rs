//! A loaded configuration: every declaration of every module, with names resolved and dependencies
//! ordered.
//!
//! [`Config::load`] reads a root module and the modules that it calls. Each declaration becomes a
//! [`Node`], whose expressions are [`Term`]s, and a [`Graph`] records which node needs which.

mod call;
mod depends_on_chains;
mod editable;
mod external_reads;
mod graph;
mod installed;
mod load;
mod load_error;
mod module_files;
mod node;
mod options;
mod provider;
mod provider_versions;
mod refactoring;
mod remote;
mod resource;
mod side_inputs;
mod source;
mod type_relations;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use editable::{Literal, LiteralForm};
pub use graph::Graph;
use installed::Manifest;
pub use installed::MissingModule;
pub use module_files::{ModuleFile, read_blocks};
pub use node::{
    Argument, Condition, Ignored, IgnoredStep, Lifecycle, Node, NodeKind, ProviderBlock,
    Repetition, ReplaceTrigger, Resource, Variable,
};
pub use options::{ComputedCall, LoadOptions};
pub use provider_versions::{LOCK_FILE, ProviderVersions, VersionConflict};
pub use refactoring::{Move, Removal};
pub use side_inputs::SideInput;
pub use source::{ModuleSource, SourceKind};

use crate::address::{Pattern, ResourceName};
use crate::eval::FileEnvironment;
use crate::files::PackageRequest;
pub use crate::files::tidy;
pub use crate::folder::Folder;
use crate::order::StoredOrder;
use crate::provider::{Adviser, FallbackVersion, Knowledge, Parent};
use crate::semantics::{Features, Requirement};
use crate::source::Sources;
use crate::syntax::Block;
pub use crate::term::{
    Callee, Constraint, Loop, ModuleId, NodeId, NodeSet, Reference, RepetitionKind, Slot, Term,
    TermKind,
};
use crate::term::{Lowering, Names};
use crate::value::{Digest, Text, Value};

/// A root module and all the modules that it calls, ready to plan.
#[derive(Debug)]
pub struct Config {
    /// The root module's folder.
    pub folder: Folder,
    /// The options that it was loaded with.
    pub options: LoadOptions,
    /// The text of every file of code, for showing spans.
    pub sources: Sources,
    /// Every module, starting with the root. A module that is called twice appears twice.
    pub modules: Vec<Module>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) names: FxHashMap<ModuleId, Arc<Names>>,
    /// The dependencies between the nodes.
    pub graph: Graph,
    /// The calls whose modules could not be loaded.
    pub missing_modules: BTreeMap<NodeId, MissingModule>,
    /// Settings that do not affect the simulated plan, such as provisioners.
    pub side_inputs: Vec<SideInput>,
    /// The `moved` blocks of all modules.
    pub moves: Vec<Move>,
    /// The positions in `moves` of the blocks whose `from` instance may still be declared, each with
    /// its resource or module call. Only these have to be checked in every plan.
    pub(crate) moves_from_declared: Vec<(usize, NodeId)>,
    /// The `removed` blocks of all modules.
    pub removals: Vec<Removal>,
    /// The targets of `import` blocks. Computed keys, as in an import with `for_each`, are dropped.
    pub imports: Vec<Pattern>,
    /// The values written in the code that a step can edit.
    pub literals: Vec<Literal>,
    /// The language features that a release must support to load this code.
    pub features: Features,
    /// The `required_version` constraints of all modules, combined.
    pub requirement: Requirement,
    /// The locked and required versions of each provider.
    pub provider_versions: ProviderVersions,
    /// The provider versions whose facts are used because the version in use has none.
    pub fallback_versions: BTreeSet<FallbackVersion>,
    /// Asks real providers about each change to an instance. Set it before anything is planned.
    pub adviser: Option<Arc<dyn Adviser>>,
    /// A hash that is equal for two loads of the same code.
    pub digest: Digest,
    resources: BTreeMap<Arc<ResourceName>, NodeId>,
    root_variables: FxHashMap<Text, NodeId>,
    /// The index in `literals` of each literal, by name.
    literal_positions: FxHashMap<Text, usize>,
    /// The declarations that decode a data file.
    file_readers: Vec<NodeId>,
    /// The data sources and the missing modules, by name. Their results come from outside the code.
    external_nodes: FxHashMap<Text, NodeId>,
    /// Caches `may_name_files`, which has to look at the disk.
    names_files: std::sync::OnceLock<bool>,
    /// The resources that set `create_before_destroy`.
    pub(crate) sets_create_before_destroy: Vec<NodeId>,
    /// The resources that set `create_before_destroy`, and their dependencies, which inherit it.
    pub(crate) creating_first: NodeSet,
    pub(crate) order: Arc<StoredOrder>,
    /// Each `owns` fact that applies here: the owning resource, the index of the fact, and the
    /// resources of the owned type.
    pub(crate) ownership_rules: Vec<(NodeId, usize, Vec<NodeId>)>,
    /// Each `dies_with` fact whose parent type is declared here too, with the child's type.
    pub(crate) parent_rules: Vec<(Text, Parent)>,
    pub(crate) environment: FileEnvironment,
}

/// The root module, or the module that one `module` block calls.
#[derive(Debug)]
pub struct Module {
    /// The names of the calls that lead here from the root.
    pub path: Vec<Text>,
    /// Its folder, relative to the root module.
    pub folder: PathBuf,
    /// The start node of the call. `None` for the root.
    pub call: Option<NodeId>,
    /// The indexes of its nodes, excluding those of the modules that it calls.
    pub(crate) nodes: std::ops::Range<usize>,
    /// Its top-level blocks, with override files merged in.
    pub blocks: Arc<Vec<Block>>,
    /// Whether it, or a module that leads to it, came from a registry or a repository.
    pub is_installed: bool,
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
    /// What is known about providers and clouds.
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

    /// The id of every module, starting with the root.
    pub fn module_ids(&self) -> impl Iterator<Item = ModuleId> + use<> {
        (0..self.modules.len()).map(ModuleId)
    }

    /// The module that `call`, a call's start or end, refers to. `None` if it was not loaded.
    pub fn module_called(&self, call: NodeId) -> Option<ModuleId> {
        match self[call].kind {
            NodeKind::CallStart { module, .. } => module,
            NodeKind::CallEnd => self.module_called(NodeId(call.0 - 1)),
            _ => None,
        }
    }

    /// The `source` and the `version` of a call.
    pub fn source_and_version(&self, call: NodeId) -> Option<(&str, Option<&str>)> {
        let block =
            self[self[call].module].blocks.iter().find(|it| it.span == self[call].extent)?;
        let resolved = self.options.computed_calls.get(self.describe(call).as_str());
        let setting = |name| block.body.get(name)?.as_str();
        match resolved {
            Some(it) => Some((&it.source, it.version.as_deref())),
            None => Some((setting("source")?, setting("version"))),
        }
    }

    /// The package to fetch for a call whose module is missing.
    pub fn request_of(&self, call: NodeId) -> Option<PackageRequest> {
        let (source, version) =
            self.missing_modules.get(&call).and_then(|_| self.source_and_version(call))?;
        Some(PackageRequest {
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

    /// The node of the resource or data source `name`.
    pub fn node_of(&self, name: &ResourceName) -> Option<NodeId> {
        self.resources.get(name).copied()
    }

    /// The resource or data source `name`.
    pub fn resource(&self, name: &ResourceName) -> Option<&Resource> {
        self[self.node_of(name)?].resource()
    }

    /// Resources and data sources, in address order.
    pub fn resources(&self) -> impl Iterator<Item = (NodeId, &Resource)> {
        self.resources.values().filter_map(|&id| Some((id, self[id].resource()?)))
    }

    /// The declarations of one module, excluding those of the modules that it calls.
    pub fn nodes_of(&self, module: ModuleId) -> impl Iterator<Item = (NodeId, &Node)> {
        self[module].nodes.clone().map(|at| (NodeId(at), &self.nodes[at]))
    }

    /// The variables of the root module, in order of declaration.
    pub fn root_variables(&self) -> impl Iterator<Item = (NodeId, &Text, &Variable)> {
        self.nodes_of(ModuleId(0)).filter_map(|(id, node)| Some((id, &node.name, node.variable()?)))
    }

    /// The root module's variable `name`.
    pub fn root_variable(&self, name: &str) -> Option<&Variable> {
        self[*self.root_variables.get(name)?].variable()
    }

    /// The editable literal `name`, such as `local.zones`.
    pub fn literal(&self, name: &str) -> Option<&Literal> {
        self.literal_positions.get(name).map(|&at| &self.literals[at])
    }

    /// The unedited value of the literal `name`, from the code, a data file or another root.
    pub fn unedited_value(&self, name: &str) -> Option<Value> {
        match self.literal(name).map(|it| &it.written) {
            Some(LiteralForm::Constant(value) | LiteralForm::Arranged(value)) => {
                Some(value.clone())
            }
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

    /// Splits a name such as `data.aws_ami.base.id` into the node of the data source or missing
    /// module, and the path within its result.
    pub fn external_result<'n>(
        &self,
        name: &'n str,
    ) -> Option<(NodeId, std::str::Split<'n, char>)> {
        name.match_indices('.').find_map(|(at, _)| {
            Some((*self.external_nodes.get(&name[..at])?, name[at + 1..].split('.')))
        })
    }

    /// The declarations that may read the variable, literal, data file or result `name`.
    pub fn nodes_of_input(&self, name: &str) -> Vec<NodeId> {
        let node =
            self.root_variables.get(name).copied().or_else(|| Some(self.literal(name)?.node));
        match node.or_else(|| Some(self.external_result(name)?.0)) {
            None if name.starts_with('.') => self.file_readers.clone(),
            node => node.into_iter().collect(),
        }
    }

    /// The module calls that a node is inside, innermost first.
    pub fn calls_around(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let around = |node: &NodeId| self[self[*node].module].call;
        std::iter::successors(around(&node), around)
    }

    /// The address of a node without instance keys, such as `module.app.var.zones`.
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
    /// The start of every address in the module, such as `module.app.`. It is empty for the root.
    pub fn prefix(&self) -> String {
        self.path.iter().map(|name| format!("module.{name}.")).collect()
    }
}

/// The state of a load in progress. Most fields end up in the [`Config`].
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
    /// The manifest of installed modules, which is read on first use.
    installed: Option<Manifest>,
    missing_modules: BTreeMap<NodeId, MissingModule>,
    provider_versions: ProviderVersions,
    fallback_versions: BTreeSet<FallbackVersion>,
    requirement: Requirement,
    /// How many expressions have been lowered, to check against the limit.
    expressions: usize,
    /// How many blocks made no node.
    other_blocks: usize,
    /// The blocks of each folder that has been parsed.
    parsed: FxHashMap<PathBuf, Arc<Vec<Block>>>,
}
