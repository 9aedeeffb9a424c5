//! Configurations that can be written at any size, and whose plan has work in proportion to that size.

use std::collections::BTreeMap;

use tfchurn_sim::value::Digest;

/// What is repeated.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Unit {
    Resource,
    Module,
    ModuleWithData,
}

/// How the size comes about, and what then depends on what.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Layout {
    /// Many blocks, each of which depends on this many before it.
    Chain(usize),
    /// Many blocks that depend on the first.
    Star,
    /// One block with many instances.
    Instances(Repetition),
    /// Two of those, where each instance of the second depends on its own in the first.
    Pairs(Repetition),
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Repetition {
    Count,
    ForEach,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Tie {
    Reference,
    DependsOn,
}

#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Shape {
    unit: Unit,
    layout: Layout,
    tie: Tie,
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

/// The only data source that is built in. It reads a file beside the code.
const DATA: &str = r#"
data "terraform_remote_state" "look" {
  backend = "local"
  config  = { path = "empty.json" }
}
"#;
const EMPTY_STATE: &str =
    "{\"version\": 4, \"serial\": 1, \"lineage\": \"empty\", \"outputs\": {}, \"resources\": []}\n";

impl Shape {
    /// Every shape once, in an order that `seed` decides.
    pub fn all(seed: u64) -> Vec<Shape> {
        let repeated = [Repetition::Count, Repetition::ForEach]
            .map(|it| [Layout::Instances(it), Layout::Pairs(it)]);
        let layouts =
            [&[Layout::Chain(1), Layout::Chain(3), Layout::Star][..], repeated.as_flattened()]
                .concat();
        let mut all = Vec::new();
        for unit in [Unit::Resource, Unit::Module, Unit::ModuleWithData] {
            for &layout in &layouts {
                let count = if matches!(layout, Layout::Instances(_)) { 1 } else { 2 };
                all.extend(
                    [Tie::Reference, Tie::DependsOn].into_iter().take(count).map(|tie| Shape {
                        unit,
                        layout,
                        tie,
                    }),
                );
            }
        }
        all.sort_by_key(|it| Digest::of_seed(seed).and(it));
        all
    }

    /// The sizes to try, each about one and a half times the last.
    pub fn sizes(self) -> &'static [usize] {
        match self.layout {
            Layout::Chain(_) | Layout::Star => &[1, 6, 9, 13, 16, 20, 30, 45, 64],
            Layout::Instances(_) | Layout::Pairs(_) => &[1, 50, 100, 200, 400],
        }
    }

    /// What a size counts.
    pub fn noun(self) -> &'static str {
        match (self.layout, self.unit) {
            (Layout::Instances(_), _) => "instances",
            (Layout::Pairs(_), _) => "pairs of instances",
            (_, Unit::Resource) => "resources",
            _ => "module calls",
        }
    }

    /// By path.
    pub fn files(self, size: usize) -> BTreeMap<String, String> {
        let blocks: Vec<String> = match self.layout {
            Layout::Chain(reach) => {
                (0..size).map(|at| self.block(at, "", at.saturating_sub(reach)..at, "")).collect()
            }
            Layout::Star => (0..size).map(|at| self.block(at, "", 0..at.min(1), "")).collect(),
            Layout::Instances(kind) | Layout::Pairs(kind) => {
                let (repetition, key) = match kind {
                    Repetition::Count => (format!("  count = {size}\n"), "[count.index]"),
                    Repetition::ForEach => (
                        format!("  for_each = toset([for it in range({size}) : tostring(it)])\n"),
                        "[each.key]",
                    ),
                };
                let count = if self.layout == Layout::Pairs(kind) { 2 } else { 1 };
                (0..count).map(|at| self.block(at, &repetition, 0..at, key)).collect()
            }
        };
        let others = match self.unit {
            Unit::Resource => vec![],
            Unit::Module => vec![("part/main.tf", MODULE.into())],
            Unit::ModuleWithData => {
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
            Unit::Resource => (
                format!("resource \"terraform_data\" \"n{number}\" {{\n"),
                "terraform_data",
                "triggers_replace",
            ),
            _ => (format!("module \"n{number}\" {{\n  source = \"./part\"\n"), "module", "input"),
        };
        let (argument, end) = match self.tie {
            Tie::Reference => (argument, format!("{key}.id")),
            Tie::DependsOn => ("depends_on", String::new()),
        };
        let needs = Vec::from_iter(needs.map(|it| format!("{kind}.n{it}{end}")));
        let tie = if needs.is_empty() {
            String::new()
        } else {
            format!("  {argument} = [{}]\n", needs.join(", "))
        };
        format!("{header}{repetition}{tie}}}\n")
    }
}
