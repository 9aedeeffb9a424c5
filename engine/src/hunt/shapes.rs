//! Scalable configurations for timing a planner. Each can be written at any size, and planning it
//! should take time in proportion to that size.

use std::collections::BTreeMap;

use tfchurn_sim::value::Digest;

/// What is repeated.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum RepeatedUnit {
    Resource,
    Module,
    ModuleWithData,
}

/// How the configuration grows, and what depends on what.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Topology {
    /// Many blocks, each of which depends on the given number of blocks just before it.
    Chain(usize),
    /// Many blocks that depend on the first.
    Star,
    /// One block with many instances.
    Instances(MetaArgument),
    /// Two blocks with many instances. Each instance of the second depends on the instance of the
    /// first with the same key.
    Pairs(MetaArgument),
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum MetaArgument {
    Count,
    ForEach,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum DependencyKind {
    Reference,
    DependsOn,
}

/// A family of configurations that differ only in size.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct ScalingShape {
    unit: RepeatedUnit,
    topology: Topology,
    dependency: DependencyKind,
}

const MODULE: &str = r#"variable "input" {
  default = null
}

resource "terraform_data" "part" {
  triggers_replace = var.input
}

output "id" {
  value = terraform_data.part.id
}
"#;

/// The only built-in data source. Here it reads a file beside the code.
const DATA: &str = r#"
data "terraform_remote_state" "look" {
  backend = "local"
  config  = { path = "empty.json" }
}
"#;
const EMPTY_STATE: &str =
    "{\"version\": 4, \"serial\": 1, \"lineage\": \"empty\", \"outputs\": {}, \"resources\": []}\n";

impl ScalingShape {
    /// Every shape once, in an order that `seed` decides.
    pub fn all(seed: u64) -> Vec<ScalingShape> {
        let repeated = [MetaArgument::Count, MetaArgument::ForEach]
            .map(|it| [Topology::Instances(it), Topology::Pairs(it)]);
        let topologies = [
            &[Topology::Chain(1), Topology::Chain(3), Topology::Star][..],
            repeated.as_flattened(),
        ]
        .concat();
        let mut all = Vec::new();
        for unit in [RepeatedUnit::Resource, RepeatedUnit::Module, RepeatedUnit::ModuleWithData] {
            for &topology in &topologies {
                let count = if matches!(topology, Topology::Instances(_)) { 1 } else { 2 };
                all.extend(
                    [DependencyKind::Reference, DependencyKind::DependsOn]
                        .into_iter()
                        .take(count)
                        .map(|dependency| ScalingShape { unit, topology, dependency }),
                );
            }
        }
        all.sort_by_key(|it| Digest::of_seed(seed).and(it));
        all
    }

    /// The sizes to try, each about one and a half times the last.
    pub fn sizes(self) -> &'static [usize] {
        match self.topology {
            Topology::Chain(_) | Topology::Star => &[1, 6, 9, 13, 16, 20, 30, 45, 64],
            Topology::Instances(_) | Topology::Pairs(_) => &[1, 50, 100, 200, 400],
        }
    }

    /// What a size counts.
    pub fn noun(self) -> &'static str {
        match (self.topology, self.unit) {
            (Topology::Instances(_), _) => "instances",
            (Topology::Pairs(_), _) => "pairs of instances",
            (_, RepeatedUnit::Resource) => "resources",
            _ => "module calls",
        }
    }

    /// The configuration's files at `size`, by path.
    pub fn files(self, size: usize) -> BTreeMap<String, String> {
        let blocks: Vec<String> = match self.topology {
            Topology::Chain(lookback) => (0..size)
                .map(|at| self.block(at, "", at.saturating_sub(lookback)..at, ""))
                .collect(),
            Topology::Star => (0..size).map(|at| self.block(at, "", 0..at.min(1), "")).collect(),
            Topology::Instances(kind) | Topology::Pairs(kind) => {
                let (repetition, key) = match kind {
                    MetaArgument::Count => (format!("  count = {size}\n"), "[count.index]"),
                    MetaArgument::ForEach => (
                        format!("  for_each = toset([for it in range({size}) : tostring(it)])\n"),
                        "[each.key]",
                    ),
                };
                let count = if self.topology == Topology::Pairs(kind) { 2 } else { 1 };
                (0..count).map(|at| self.block(at, &repetition, 0..at, key)).collect()
            }
        };
        let others = match self.unit {
            RepeatedUnit::Resource => vec![],
            RepeatedUnit::Module => vec![("part/main.tf", MODULE.into())],
            RepeatedUnit::ModuleWithData => {
                vec![("part/main.tf", MODULE.to_owned() + DATA), ("empty.json", EMPTY_STATE.into())]
            }
        };
        others
            .into_iter()
            .chain([("main.tf", blocks.join("\n"))])
            .map(|(path, text)| (path.into(), text))
            .collect()
    }

    fn block(
        self,
        number: usize,
        repetition: &str,
        needs: std::ops::Range<usize>,
        key: &str,
    ) -> String {
        let (header, kind, argument) = match self.unit {
            RepeatedUnit::Resource => (
                format!("resource \"terraform_data\" \"n{number}\" {{\n"),
                "terraform_data",
                "triggers_replace",
            ),
            _ => (format!("module \"n{number}\" {{\n  source = \"./part\"\n"), "module", "input"),
        };
        let (argument, end) = match self.dependency {
            DependencyKind::Reference => (argument, format!("{key}.id")),
            DependencyKind::DependsOn => ("depends_on", String::new()),
        };
        let needs = Vec::from_iter(needs.map(|it| format!("{kind}.n{it}{end}")));
        let dependency = if needs.is_empty() {
            String::new()
        } else {
            format!("  {argument} = [{}]\n", needs.join(", "))
        };
        format!("{header}{repetition}{dependency}}}\n")
    }
}
