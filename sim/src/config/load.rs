//! Loads a tree of modules. For each module it declares the names, loads the called modules, and
//! then lowers the expressions to terms.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::call::{Providers, declared_name};
use super::load_error::LoadError;
use super::{
    Config, Folder, Graph, Lowering, Module, ModuleId, Node, NodeId, NodeKind, ProviderVersions,
    RepetitionKind, Slot, read_blocks, values,
};
use super::{LoadOptions, Loader};
use crate::address::{BlockName, Mode};
use crate::assumptions::Placeholders;
use crate::diagnostic::{Diagnostic, SpanError};
use crate::eval::FileEnvironment;
use crate::limits;
use crate::order::StoredOrder;
use crate::semantics::{Feature, Features, Requirement};
use crate::source::{Sources, Span};
use crate::syntax::{Attribute, Block, ExprKind};
use crate::term::names::{CallNames, Names};
use crate::value::{Digest, Text};

/// Kinds of block that are accepted with any labels and body. A well-formed `provider` block, and
/// the data sources in a `check` block, are declared before this list is consulted.
const IGNORED_BLOCKS: [&str; 5] = ["action", "check", "ephemeral", "language", "provider"];

/// The syntax of a node that is declared but not lowered yet.
enum Pending<'a> {
    Variable(&'a Block),
    Validation(&'a Block),
    Local(Attribute),
    Output(&'a Block),
    Resource(&'a Block, BlockName),
    Call(&'a Block),
    Provider(&'a Block),
}

impl Config {
    /// Loads the root module in `folder` and the modules that it calls. It downloads nothing.
    pub fn load(folder: Folder, options: LoadOptions) -> Result<Config, Diagnostic> {
        let folder = folder.without_mounts();
        let mut loader = Loader {
            provider_versions: ProviderVersions::locked_in(&folder)?,
            fallback_versions: BTreeSet::new(),
            folder,
            options,
            sources: Sources::default(),
            modules: Vec::new(),
            names: FxHashMap::default(),
            nodes: Vec::new(),
            side_inputs: Vec::new(),
            moves: Vec::new(),
            removals: Vec::new(),
            imports: Vec::new(),
            literals: Vec::new(),
            literal_positions: FxHashMap::default(),
            file_readers: Vec::new(),
            features: Features::default(),
            installed: None,
            missing_modules: BTreeMap::new(),
            requirement: Requirement::default(),
            expressions: 0,
            other_blocks: 0,
            parsed: FxHashMap::default(),
        };
        let Some(blocks) = loader.blocks(Path::new(""))? else {
            let root = loader.folder.root().unwrap_or(Path::new("."));
            let is_folder = loader.folder.vfs().is_none_or(|it| it.is_folder(root));
            let what = if is_folder { "has no .tf file" } else { "is not a folder" };
            return Err(Diagnostic::new(format!("`{}` {what}", root.display())));
        };
        let root = Module {
            path: Vec::new(),
            folder: PathBuf::new(),
            call: None,
            nodes: 0..0,
            blocks,
            is_installed: false,
        };
        match loader.module(root, Providers::default()) {
            Ok(names) => loader.finish(&names),
            Err(LoadError::Unlocated(fault)) => Err(fault.locate(&loader.sources)),
            Err(LoadError::Located(diagnostic)) => Err(diagnostic),
        }
    }

    /// Loads one file of code with the built-in facts.
    pub fn from_text(code: &str) -> Result<Config, Diagnostic> {
        Config::load(Folder::in_memory([("main.tf", code)]), LoadOptions::default())
    }
}

impl Loader {
    /// The blocks of the module in `path`, which is parsed once. `None` if it has no code.
    pub(super) fn blocks(&mut self, path: &Path) -> Result<Option<Arc<Vec<Block>>>, Diagnostic> {
        // Many calls may share one copy of a module.
        let place = self.folder.full_path_on_disk(path);
        if !self.parsed.contains_key(&place) {
            let blocks =
                read_blocks(&self.folder, path, self.options.reads_tofu, &mut self.sources)?;
            self.parsed.extend(blocks.map(|blocks| (place.clone(), Arc::new(blocks))));
        }
        Ok(self.parsed.get(&place).cloned())
    }

    /// Loads `module` and the modules that it calls, and returns its names.
    pub(super) fn module(
        &mut self,
        module: Module,
        mut providers: Providers,
    ) -> Result<Arc<Names>, LoadError> {
        let (id, blocks) = (ModuleId(self.modules.len()), module.blocks.clone());
        let path = if module.call.is_none() {
            ".".into()
        } else {
            module.folder.to_string_lossy().replace('\\', "/")
        };
        let mut names =
            Names { first: NodeId(self.nodes.len()), path: path.into(), ..Names::default() };
        providers.declare(&module);
        providers.sources = self.provider_versions.declare(&blocks);
        self.modules.push(module);
        let mut pending = Vec::new();
        for block in blocks.iter() {
            self.declare(id, block, &mut names, &mut pending)?;
            for data in block.body.blocks_of("data").filter(|_| block.kind.text == "check") {
                self.declare(id, data, &mut names, &mut pending)?;
            }
        }
        self.modules[id.0].nodes = names.first.0..self.nodes.len();

        let mut called = FxHashMap::default();
        for (node, what) in &pending {
            if let Pending::Call(block) = what {
                called.insert(*node, self.called_module(*node, block, &mut names, &providers)?);
            }
        }
        for (node, what) in pending {
            let mut lowering = Lowering::new(&names);
            let block = match what {
                Pending::Resource(it, _) | Pending::Provider(it) | Pending::Call(it) => Some(it),
                _ => None,
            };
            let kind = match what {
                Pending::Variable(block) => {
                    lowering.expressions += values::literal_expressions(block);
                    values::variable(block)?
                }
                Pending::Validation(block) => {
                    NodeKind::Validation(lowering.conditions(&block.body, "validation")?)
                }
                Pending::Local(attribute) => self.local(node, &attribute, &mut lowering)?,
                Pending::Output(block) => self.output(node, block, &mut lowering)?,
                Pending::Resource(block, name) => {
                    self.resource(node, block, name, &providers, &mut lowering)?
                }
                Pending::Provider(block) => lowering.provider(&block.body),
                Pending::Call(block) => {
                    self.call(node, block, called.remove(&node).flatten(), &mut lowering)?
                }
            };
            self.nodes[node.0].kind = kind;
            self.record_lowering(node, lowering)?;
            block.into_iter().for_each(|it| self.side_input(node, it, &names));
        }
        Ok(self.names.entry(id).or_insert(Arc::new(names)).clone())
    }

    /// Stores the references, features and counts that lowering a node's expressions found.
    pub(super) fn record_lowering(
        &mut self,
        node: NodeId,
        lowering: Lowering,
    ) -> Result<(), SpanError> {
        self.features.extend(lowering.features);
        self.nodes[node.0].caches = lowering.shared_term_count;
        self.nodes[node.0].references = lowering.references;
        self.expressions += lowering.expressions;
        let span = self.nodes[node.0].span;
        limits::EXPRESSIONS.check(self.expressions).map_err(|limit| SpanError::new(span, limit))
    }

    /// Adds the nodes and names that `block` declares, and queues the nodes for lowering.
    fn declare<'a>(
        &mut self,
        module: ModuleId,
        block: &'a Block,
        names: &mut Names,
        pending: &mut Vec<(NodeId, Pending<'a>)>,
    ) -> Result<(), SpanError> {
        limits::DECLARATIONS
            .check(self.nodes.len() + self.other_blocks)
            .map_err(|limit| SpanError::new(block.header(), limit))?;
        let (first, nodes) = (names.first.0, &mut self.nodes);
        let mut add = |name: &Text, span: Span, extent: Span, what: Option<Pending<'a>>| {
            let (id, slot) = (NodeId(nodes.len()), Slot(nodes.len() - first));
            // These are placeholders until the node is lowered.
            let (references, depends_on, kind) = (Vec::new(), Vec::new(), NodeKind::CallEnd);
            nodes.push(Node {
                module,
                slot,
                name: name.clone(),
                span,
                extent,
                kind,
                references,
                depends_on,
                caches: 0,
                dependencies: Default::default(),
            });
            pending.extend(what.map(|what| (id, what)));
            id
        };
        let twice = |span, name: &dyn std::fmt::Display| {
            SpanError::new(span, format!("`{name}` is declared twice"))
        };
        let (header, extent) = (block.header(), block.span);
        let is_repeated = match (block.kind.text.as_str(), &block.labels[..]) {
            ("variable", [name]) => {
                let id = add(&name.text, header, extent, Some(Pending::Variable(block)));
                if block.body.blocks_of("validation").next().is_some() {
                    add(&name.text, header, extent, Some(Pending::Validation(block)));
                }
                names.variables.insert(name.text.clone(), id).is_some()
            }
            ("output", [name]) => {
                let id = add(&name.text, header, extent, Some(Pending::Output(block)));
                names.outputs.insert(name.text.clone(), id).is_some()
            }
            (mode @ ("resource" | "data"), [kind, name]) => {
                let mode = if mode == "data" { Mode::Data } else { Mode::Managed };
                let full = BlockName { mode, kind: kind.text.clone(), name: name.text.clone() };
                let id =
                    add(&name.text, header, extent, Some(Pending::Resource(block, full.clone())));
                names.resources.insert(full, (id, repetition_kind(block)?)).is_some()
            }
            ("module", [name]) => {
                let start = add(&name.text, header, extent, Some(Pending::Call(block)));
                let end = add(&name.text, header, extent, None);
                let call =
                    CallNames { start, end, repetition: repetition_kind(block)?, outputs: None };
                names.calls.insert(name.text.clone(), call).is_some()
            }
            ("provider", [_]) => {
                add(&declared_name(block).into(), header, extent, Some(Pending::Provider(block)));
                false
            }
            ("locals", []) => {
                for local in values::settings(&block.body) {
                    let (name, extent) = (local.name.clone(), local.name.span.to(local.value.span));
                    let id = add(
                        &name.text,
                        name.span,
                        extent,
                        Some(Pending::Local(local.into_owned())),
                    );
                    if names.locals.insert(name.text.clone(), id).is_some() {
                        return Err(twice(name.span, &name.text));
                    }
                }
                false
            }
            _ => return self.other_block(module, block),
        };
        match block.labels.last() {
            Some(name) if is_repeated => Err(twice(header, &name.text)),
            _ => Ok(()),
        }
    }

    /// Handles a top-level block that declares no node, and rejects a malformed one.
    fn other_block(&mut self, module: ModuleId, block: &Block) -> Result<(), SpanError> {
        self.other_blocks += 1;
        let fault = |message| Err(SpanError::new(block.header(), message));
        match (block.kind.text.as_str(), block.body.get("required_version")) {
            ("moved", _) => self.moved(module, block),
            ("removed", _) => self.removed(module, block),
            ("import", _) => self.import(module, block),
            ("terraform", None) => Ok(()),
            ("terraform", Some(expr)) => match &expr.kind {
                ExprKind::String(text) if self.requirement.narrow(text).is_some() => Ok(()),
                _ => Err(SpanError::new(
                    expr.span,
                    "expected a version constraint, such as `\">= 1.5\"`",
                )),
            },
            (kind, _) if IGNORED_BLOCKS.contains(&kind) => Ok(()),
            (kind @ ("resource" | "data"), _) => fault(format!("`{kind}` takes a type and a name")),
            (kind @ ("variable" | "output" | "module"), _) => {
                fault(format!("`{kind}` takes one name"))
            }
            ("locals", _) => fault("`locals` takes no name".into()),
            (kind, _) => fault(format!("`{kind}` is not a kind of block")),
        }
    }

    fn finish(self, root: &Names) -> Result<Config, Diagnostic> {
        let named = |(at, node): (usize, &Node)| Some((node.resource()?.name.clone(), NodeId(at)));
        let texts = self.sources.files().map(|(_, file)| &file.text);
        let mut config = Config {
            digest: self
                .options
                .remote_outputs
                .iter()
                .fold(texts.fold(Digest::default(), Digest::and), Digest::and),
            resources: self.nodes.iter().enumerate().filter_map(named).collect(),
            root_variables: root.variables.clone(),
            names: self.names,
            literal_positions: self.literal_positions,
            file_readers: self.file_readers,
            external_nodes: FxHashMap::default(),
            names_files: Default::default(),
            adviser: None,
            sets_create_before_destroy: Vec::new(),
            creating_first: Default::default(),
            graph: Graph::default(),
            environment: FileEnvironment::new(
                self.folder.clone(),
                self.modules
                    .iter()
                    .filter(|it| it.is_installed)
                    .map(|it| it.folder.clone())
                    .collect(),
                !self.features.has(Feature::Expressions),
                self.options.relocation.clone(),
            ),
            folder: self.folder,
            options: self.options,
            sources: self.sources,
            modules: self.modules,
            nodes: self.nodes,
            side_inputs: self.side_inputs,
            missing_modules: self.missing_modules,
            moves: self.moves,
            moves_from_declared: Vec::new(),
            removals: self.removals,
            imports: self.imports,
            order: Arc::default(),
            ownership_rules: Vec::new(),
            parent_rules: Vec::new(),
            literals: self.literals,
            features: self.features,
            requirement: self.requirement,
            provider_versions: self.provider_versions,
            fallback_versions: self.fallback_versions,
        };
        link_regions(&mut config);
        let moves = config.moves.iter().enumerate();
        config.moves_from_declared =
            moves.filter_map(|(at, it)| Some((at, it.declared_source(&config)?))).collect();
        super::type_relations::collect(&mut config);
        let data = config.resources().filter(|(_, it)| !it.is_managed()).map(|(id, _)| id);
        let external_nodes = data.chain(config.missing_modules.keys().copied());
        config.external_nodes = external_nodes.map(|id| (config.describe(id).into(), id)).collect();
        config.graph = Graph::build(&config.nodes, &config.modules)
            .map_err(|cycle| cycle_error(&config, &cycle))?;
        config.environment.placeholders = placeholders(&config);
        let setters = config.resources().filter(|(_, it)| it.lifecycle.create_before_destroy);
        config.sets_create_before_destroy = setters.map(|(id, _)| id).collect();
        config.creating_first = config.graph.upstream(config.sets_create_before_destroy.clone());
        config.order = Arc::new(StoredOrder {
            resources: config.resources.clone(),
            needs: config.nodes().map(|(id, _)| config.graph.needs(id).collect()).collect(),
            creating_first: config.creating_first.clone(),
        });
        Ok(config)
    }
}

/// Links each data source whose result depends on the region to the provider block that sets it.
fn link_regions(config: &mut Config) {
    let has_region =
        |node: &Node| matches!(&node.kind, NodeKind::Provider(it) if it.region.is_some());
    let providers = config.nodes().filter(|(_, node)| has_region(node));
    let providers: BTreeMap<String, NodeId> =
        providers.map(|(id, it)| (config[it.module].prefix() + &it.name, id)).collect();
    for node in &mut config.nodes {
        if let NodeKind::Resource(resource) = &mut node.kind
            && resource.facts.as_ref().is_some_and(|facts| facts.region.is_some())
        {
            resource.region_from = providers.get(resource.provider.as_str()).copied();
        }
    }
}

/// Finds the expressions whose values may be placeholders for the results of data sources.
fn placeholders(config: &Config) -> Placeholders {
    let mut found = Placeholders::default();
    for node in config.graph.order().iter().map(|&id| &config[id]) {
        let mut reads = false;
        for reference in &node.references {
            reads |= found.note_reference(reference.span, config[reference.node].span);
        }
        match &node.kind {
            NodeKind::Resource(it) if !it.is_managed() => {
                found.note_data_source(node.span, it.facts.as_deref())
            }
            NodeKind::Local(_) if reads => found.note_local(node.span),
            _ => {}
        }
    }
    found
}

fn repetition_kind(block: &Block) -> Result<RepetitionKind, SpanError> {
    match (block.body.attribute("count"), block.body.attribute("for_each")) {
        (Some(_), Some(both)) => {
            Err(SpanError::new(both.name.span, "`count` and `for_each` cannot both be set"))
        }
        (Some(_), None) => Ok(RepetitionKind::Count),
        (None, Some(_)) => Ok(RepetitionKind::ForEach),
        (None, None) => Ok(RepetitionKind::Single),
    }
}

/// The error for the nodes of a dependency cycle.
fn cycle_error(config: &Config, cycle: &[NodeId]) -> Diagnostic {
    const MOST_NAMED: usize = 8;
    let mut names: Vec<_> =
        cycle.iter().take(MOST_NAMED).map(|&id| format!("`{}`", config.describe(id))).collect();
    names.dedup();
    let rest = if cycle.len() > MOST_NAMED { ", …" } else { "" };
    let first = &config[cycle[0]];
    let closing =
        first.references.iter().chain(&first.depends_on).find(|it| cycle.contains(&it.node));
    let message = format!("a cycle of references: {}{rest}", names.join(", "));
    SpanError::new(closing.map_or(first.span, |it| it.span), message).locate(&config.sources)
}
