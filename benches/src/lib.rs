//! The workloads that the benchmarks and `compare.py` share.

mod estate;

use std::fmt::Write;

use tfchurn_sim::config::{Config, Folder, LoadOptions};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::Semantics;

const BLOCKS_PER_FILE: usize = 10_000;

/// A shape of configuration that can be generated at any size.
#[derive(Clone, Copy, Debug)]
pub enum Workload {
    /// Nodes and links that use `count`. Each link finds its node with `element` of a splat.
    Count,
    /// Nodes and links that use `for_each`. Each link finds its node by key.
    ForEach,
    /// Many resource blocks that each refer to the first.
    Wide,
    /// Many resource blocks that each refer to the one before.
    Deep,
    /// A chain of locals between two resources.
    Locals,
    /// Services on one network, for `check`. Its size counts resource blocks.
    Estate,
}

impl Workload {
    /// The workloads for the planning benchmarks. Each has a resource called `node` to taint.
    pub const PLANNED: [Workload; 5] =
        [Workload::Count, Workload::ForEach, Workload::Wide, Workload::Deep, Workload::Locals];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Loads [`Workload::code`], split into several files so that none exceeds the limit on file size.
    pub fn load(self, size: usize) -> Result<Config, Diagnostic> {
        let code = self.code(size);
        let blocks: Vec<&str> = code.split_inclusive("\n}\n").collect();
        let files = blocks.chunks(BLOCKS_PER_FILE).enumerate();
        let files: Vec<_> =
            files.map(|(at, blocks)| (format!("{at}.tf"), blocks.concat())).collect();
        Config::load(Folder::in_memory(files), LoadOptions::default())
    }

    /// A configuration of about `size` instances, or of that many locals.
    pub fn code(self, size: usize) -> String {
        let (half, mut code) = (size / 2, String::new());
        let block = |name: &str, body: &str| {
            format!("resource \"null_resource\" \"{name}\" {{\n{body}\n}}\n")
        };
        match self {
            Workload::Estate => code = estate::code(size),
            Workload::Count => {
                code += &block("node", &format!("count = {half}"));
                code += &block(
                    "link",
                    &format!(
                        "count = {half}\ntriggers = {{ node = element(null_resource.node[*].id, count.index) }}"
                    ),
                );
            }
            Workload::ForEach => {
                // `range` stops at 1,024.
                let (racks, slots) = (half.div_ceil(1000), half.min(1000));
                _ = writeln!(
                    code,
                    "locals {{\nnames = toset(flatten([for r in range({racks}) : formatlist(\"%d-%d\", r, range({slots}))]))\n}}"
                );
                code += &block("node", "for_each = local.names");
                code += &block(
                    "link",
                    "for_each = local.names\ntriggers = { node = null_resource.node[each.key].id }",
                );
            }
            Workload::Wide | Workload::Deep => {
                code += &block("node", "");
                for at in 1..size {
                    let before = if matches!(self, Workload::Wide) || at == 1 {
                        "node".into()
                    } else {
                        format!("link_{}", at - 1)
                    };
                    code += &block(
                        &format!("link_{at}"),
                        &format!("triggers = {{ node = null_resource.{before}.id }}"),
                    );
                }
            }
            Workload::Locals => {
                code += &block("node", "");
                code += "locals {\nid_0 = null_resource.node.id\n";
                (1..size).for_each(|at| _ = writeln!(code, "id_{at} = local.id_{}", at - 1));
                code += "}\n";
                code += &block("link", &format!("triggers = {{ node = local.id_{} }}", size - 1));
            }
        }
        code
    }
}

/// Applies the configuration. Returns the resulting world, and a step that taints its first node.
pub fn applied(config: &Config) -> Result<(World<'_>, Step), Diagnostic> {
    let mut world = World::new(config);
    world.start(Semantics::FIXED).map_err(|error| world.locate(&error))?;
    let node = world.state.managed().find(|it| it.address.resource.block.name == "node");
    let step =
        Step { taint: node.map(|it| it.address.clone()).into_iter().collect(), ..Step::default() };
    Ok((world, step))
}
