//! A saved case that is still being reduced. Its code is kept as syntax trees, which drops the
//! comments, and every module is placed inside the case's folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use tfchurn_project::paths::relative;
use tfchurn_sim::config::{Config, Folder, LoadOptions, ModuleId, NodeId, NodeKind, tidy};
use tfchurn_sim::scenario::{CASE_FILE, Case, World};
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{Block, Body, ExprKind};

use crate::commands::check::reproduction::FindingSignature;

#[derive(Clone)]
pub(super) struct CaseDraft {
    /// The blocks of each module, by its folder in the case.
    pub modules: BTreeMap<PathBuf, Vec<Block>>,
    /// The files that the code reads with `file()` and similar functions.
    pub data: BTreeMap<PathBuf, String>,
    pub case: Case,
}

impl CaseDraft {
    /// Copies the declarations of `config` that `seeds` depend on.
    pub fn of(config: &Config, seeds: &[NodeId], case: &Case) -> CaseDraft {
        let (needed, new_folders) = (needed(config, seeds), new_folders(config));
        let mut modules = BTreeMap::new();
        for id in config.module_ids() {
            let module = &config[id];
            if module.call.is_some_and(|call| !needed.contains(&config[call].span)) {
                continue;
            }
            let blocks = module.blocks.iter().filter_map(|block| {
                let call = config.nodes_of(id).find(|(_, it)| it.extent == block.span);
                let called = call.and_then(|(node, _)| config.module_called(node));
                let source = called.map(|it| {
                    relative(&new_folders[&config[it].folder], &new_folders[&module.folder])
                });
                reduced(config, block, called.zip(source), &needed)
            });
            modules.insert(new_folders[&module.folder].clone(), blocks.collect());
        }
        let moved = |path: &Path| {
            let inside = new_folders
                .iter()
                .filter_map(|(old, new)| Some(new.join(path.strip_prefix(old).ok()?)));
            inside.into_iter().next_back().filter(|it| is_inside(it))
        };
        let read = config.files_read().into_iter().filter_map(|path| {
            Some((
                moved(&tidy(&path))?,
                String::from_utf8_lossy(&config.folder.read(&path).ok()?).into(),
            ))
        });
        let mut case = case.clone();
        let declared =
            config.root_variables().filter(|(node, ..)| needed.contains(&config[*node].span));
        let declared: BTreeSet<_> = declared.map(|(_, name, _)| name).collect();
        case.vars.retain(|name, _| declared.contains(name));
        let is_used = |kind: &str| {
            config
                .resources()
                .any(|(node, it)| it.name.block.kind == kind && needed.contains(&config[node].span))
        };
        case.facts.resources.retain(|kind, _| is_used(kind));
        case.facts.data_sources.retain(|kind, _| is_used(kind));
        CaseDraft { modules, data: read.collect(), case }
    }

    pub fn files(&self) -> BTreeMap<PathBuf, String> {
        let print = |block: &Block| {
            Body { attributes: Vec::new(), blocks: vec![block.clone()] }.to_string()
        };
        let code = self.modules.iter().map(|(folder, blocks)| {
            (folder.join("main.tf"), blocks.iter().map(print).collect::<Vec<_>>().join("\n"))
        });
        self.data
            .clone()
            .into_iter()
            .chain(code)
            .chain([(CASE_FILE.into(), self.case.to_json())])
            .collect()
    }

    /// Loads the files as `tfchurn replay` would. Returns the configuration if the finding occurs.
    pub fn replay(&self, signature: &FindingSignature) -> Option<Config> {
        let folder = Folder::in_memory(self.files());
        let case = Case::read(&folder).ok()??;
        let config = case.load(folder, LoadOptions::default()).ok()?;
        let world = World::new(&config).with_inputs(case.inputs(&config).ok()?);
        signature.is_shown_by(world, &case.steps).then_some(config)
    }
}

fn is_inside(path: &Path) -> bool {
    path.components().all(|it| matches!(it, Component::Normal(_)))
}

/// Maps each module's folder to its folder in the case. Remote modules, and modules outside the
/// root, move under `called/`.
fn new_folders(config: &Config) -> BTreeMap<PathBuf, PathBuf> {
    let mut new_folders = BTreeMap::new();
    for module in &config.modules {
        let folder = match module.is_installed || !is_inside(&module.folder) {
            true => Path::new("called").join(module.path.join(".")),
            false => module.folder.clone(),
        };
        new_folders.entry(module.folder.clone()).or_insert(folder);
    }
    new_folders
}

/// Returns the header spans of the declarations to keep. All calls to a module share its code, so
/// a declaration that one call needs is kept, with its dependencies, for the other kept calls too.
fn needed(config: &Config, seeds: &[NodeId]) -> BTreeSet<Span> {
    let mut nodes = seeds.to_vec();
    loop {
        let upstream = config.graph.upstream(nodes);
        let upstream_nodes = || upstream.iter();
        let spans: BTreeSet<Span> = upstream_nodes().map(|it| config[it].span).collect();
        let is_other_copy = |node: &NodeId| {
            spans.contains(&config[*node].span)
                && !matches!(config[*node].kind, NodeKind::CallEnd | NodeKind::Validation(_))
                && config.calls_around(*node).all(|call| upstream[call])
        };
        let copies: Vec<NodeId> = config
            .nodes()
            .map(|(id, _)| id)
            .filter(|it| !upstream[*it] && is_other_copy(it))
            .collect();
        if copies.is_empty() {
            return spans;
        }
        nodes = upstream_nodes().chain(copies).collect();
    }
}

/// Strips `block` to what the case needs, or returns `None` to drop it. `called` is the module that
/// the block calls, with the path to that module's new folder.
fn reduced(
    config: &Config,
    block: &Block,
    called: Option<(ModuleId, String)>,
    needed: &BTreeSet<Span>,
) -> Option<Block> {
    let mut block = block.clone();
    let Body { attributes, blocks } = &mut block.body;
    match &*block.kind.text {
        "locals" => {
            attributes.retain(|it| needed.contains(&it.name.span));
            blocks.retain(|it| needed.contains(&it.kind.span));
            return (attributes.len() + blocks.len() > 0).then_some(block);
        }
        "provider" => return None,
        "resource" | "data" => {}
        "module" => {
            let is_passed = |name: &str| {
                let mut variables = called.iter().flat_map(|(module, _)| config.nodes_of(*module));
                matches!(name, "source" | "count" | "for_each" | "depends_on")
                    || variables.any(|(_, it)| {
                        it.variable().is_some() && it.name == name && needed.contains(&it.span)
                    })
            };
            attributes.retain(|it| is_passed(&it.name.text));
            blocks.retain(|it| is_passed(&it.kind.text));
            let source =
                called.map_or("not/installed/here".into(), |(_, path)| format!("./{path}"));
            let sources = attributes.iter_mut().filter(|it| it.name.text == "source");
            sources.for_each(|it| {
                it.value.kind = ExprKind::String(source.replace("./../", "../").into())
            });
        }
        _ => attributes.retain(|it| {
            matches!(&*it.name.text, "type" | "default" | "nullable" | "value" | "depends_on")
        }),
    }
    if block.kind.text != "module" {
        blocks.retain(|it| {
            !matches!(&*it.kind.text, "connection" | "provisioner" | "validation" | "precondition")
        });
    }
    needed.contains(&block.header()).then_some(block)
}
