//! Hazards: deliberate mistakes in a configuration, which do harm even under a perfect planner.
//!
//! A hazard is added beside the graph, with the step that triggers it. The oracle that should catch
//! it is declared here, and never inferred from the outcome.

use std::sync::Arc;

use serde::Serialize;
use tfchurn_sim::provider::{Normalisation, SharedSetting, TypeFacts, Unique};
use tfchurn_sim::scenario::{Case, Step};
use tfchurn_sim::semantics::Feature::{self, Expressions, Issensitive, ModuleRepetition};
use tfchurn_sim::value::Value;

use super::genome::HazardGene;
use super::graph::{ResourceGraph, Theme};
use super::print::PrintedFiles;
use crate::invariants::{self, Oracle};

/// The kinds of mistake that the generator can plant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum HazardKind {
    /// Instances are keyed by their position in a list.
    ShiftingKeys,
    /// An argument depends on the length of a list, as in `element(var.names, count.index)`.
    RoundRobin,
    /// An expression becomes wholly unknown when one id in it is.
    ReadsUnknowns,
    /// `depends_on` defers a data source until apply.
    DependsOn,
    /// An argument is new in every run.
    Timestamp,
    /// `ignore_changes` keeps the id of a replaced instance.
    IgnoreChanges,
    /// Two instances write different values to a setting in the cloud that can have only one.
    SharedSlot,
    /// The cloud stores a value in another form than it was given.
    NormalisedValue,
    /// `create_before_destroy` needs a unique name that the old object still has.
    TakenName,
    /// A `count` or a `for_each` depends on ids that are unknown until apply.
    ForEachOverNewIds,
    /// A variable switches between two resources that declare the same object.
    Twins,
}

impl HazardKind {
    /// The oracle that should catch it.
    pub fn oracle(self) -> &'static str {
        match self {
            HazardKind::ShiftingKeys | HazardKind::RoundRobin => {
                invariants::stable_identity::StableIdentity.name()
            }
            HazardKind::ReadsUnknowns | HazardKind::DependsOn => {
                invariants::unchanged_referent::UnchangedReferent.name()
            }
            HazardKind::Timestamp | HazardKind::NormalisedValue => {
                invariants::converges::Converges.name()
            }
            HazardKind::IgnoreChanges => invariants::no_stale_reference::NoStaleReference.name(),
            HazardKind::SharedSlot => invariants::single_writer::SingleWriter.name(),
            HazardKind::TakenName => invariants::applies_cleanly::AppliesCleanly.name(),
            HazardKind::Twins => invariants::no_recreation::NoRecreation.name(),
            HazardKind::ForEachOverNewIds => invariants::plannable::Plannable.name(),
        }
    }
}

impl std::fmt::Display for HazardKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A mistake that was planted in a generated case.
#[derive(Clone, Debug)]
pub struct Hazard {
    /// The kind of mistake.
    pub kind: HazardKind,
    /// The address of the resource that it harms directly.
    pub resource: String,
}

/// The step that triggers a hazard.
#[derive(Clone, Copy)]
enum HazardTrigger {
    Names(&'static [&'static str]),
    Seeds(usize),
    TaintSeed,
    TaintHazard,
    Nothing,
}

/// Where a variant can be run.
#[derive(Clone, Copy, PartialEq)]
enum Environment {
    Anywhere,
    WithProviders,
    /// Only in the simulator, since it depends on the order of ids or on the simulated cloud.
    Simulated,
}

/// One way to write a kind of hazard.
struct HazardVariant {
    kind: HazardKind,
    needs: &'static [Feature],
    runs: Environment,
    /// The body of the resource `hazard`, with the placeholders that the `forms` module describes.
    body: &'static str,
    helper: &'static str,
    trigger: HazardTrigger,
}

const NAMES: &str = "variable \"names\" {\n  default = [\"ash\", \"elm\", \"oak\"]\n}";
const SEEDS: &str = "variable \"seeds\" {\n  default = 3\n}\n\nresource \"@TYPE\" \"seed\" {\n  count = «var.seeds»\n}";
const NO_SEEDS: &str = "variable \"seeds\" {\n  default = 0\n}\n\nresource \"@TYPE\" \"seed\" {\n  count = «var.seeds»\n}";
const TWIN: &str = "variable \"seeds\" {\n  default = 0\n}\n\nresource \"@TYPE\" \"twin\" {\n  count = «var.seeds»\n  @ARG = {\n    name = \"twin\"\n  }\n}";
const WAITS_FOR_SEED: &str = concat!(
    "resource \"@TYPE\" \"seed\" {\n  count = 3\n}\n\n",
    "data \"template_file\" \"hazard\" {\n  template   = \"same\"\n  depends_on = [@TYPE.seed[0]]\n}",
);
const WAITS_FOR_MODULE: &str = concat!(
    "variable \"seeds\" {\n  default = 3\n}\n\nmodule \"seed\" {\n  source = \"./seed\"\n  count  = var.seeds\n}\n\n",
    "module \"reader\" {\n  source     = \"./reader\"\n  depends_on = [module.seed[0]]\n}",
);
const MODULES: [(&str, &str); 2] = [
    ("seed", "resource \"@TYPE\" \"seed\" {}"),
    (
        "reader",
        "data \"template_file\" \"text\" {\n  template = \"same\"\n}\n\noutput \"text\" {\n  value = data.template_file.text.rendered\n}",
    ),
];
/// The only type that gets cloud facts, so that the facts do not affect the rest of the graph.
const CLOUD_TYPE: &str = "random_pet";

const fn variant(
    kind: HazardKind,
    helper: &'static str,
    trigger: HazardTrigger,
    body: &'static str,
) -> HazardVariant {
    HazardVariant { kind, needs: &[], runs: Environment::Anywhere, body, helper, trigger }
}

impl HazardVariant {
    const fn needs(self, needs: &'static [Feature]) -> HazardVariant {
        HazardVariant { needs, ..self }
    }

    const fn runs(self, runs: Environment) -> HazardVariant {
        HazardVariant { runs, ..self }
    }
}

macro_rules! reading {
    ($trigger:expr, $expression:literal) => {
        variant(
            HazardKind::ReadsUnknowns,
            SEEDS,
            $trigger,
            concat!("count = «var.seeds»\n  @ARG = {\n    seed = «", $expression, "»\n  }"),
        )
    };
}

#[rustfmt::skip]
static VARIANTS: &[HazardVariant] = {
    use {HazardKind::*, Environment::*, HazardTrigger::*};
    const BY_COUNT: &str = "count = «length(var.names)»\n  @ARG = {\n    name = «var.names[count.index]»\n  }";
    &[
        variant(ShiftingKeys, NAMES, Names(&["elm", "oak"]), BY_COUNT),
        variant(ShiftingKeys, NAMES, Names(&["ash", "oak"]), BY_COUNT),
        variant(ShiftingKeys, NAMES, Names(&["ash", "bay", "elm", "oak"]), BY_COUNT),
        variant(ShiftingKeys, NAMES, Names(&["fir", "ash", "elm", "oak"]),
            "for_each = { for i, name in var.names : i => name }\n  @ARG = { name = each.value }").needs(&[Expressions]),
        variant(RoundRobin, NAMES, Names(&["ash", "elm", "oak", "yew"]),
            "count = 5\n  @ARG = {\n    zone = «element(var.names, count.index)»\n  }"),
        variant(RoundRobin, NAMES, Names(&["ash", "elm"]),
            "count = 2\n  @ARG = {\n    subnet = «length(var.names) + count.index»\n  }"),
        reading!(Seeds(4), "element(compact(@TYPE.seed.*.id), count.index)"),
        reading!(TaintSeed, "element(distinct(@TYPE.seed.*.id), count.index)"),
        reading!(TaintSeed, r#"element(split(",", join(",", @TYPE.seed.*.id)), count.index)"#),
        reading!(Seeds(4), "element(sort(@TYPE.seed.*.id), count.index)").runs(Simulated),
        reading!(Seeds(4), r#"[for id in @TYPE.seed.*.id : id if id != ""][count.index]"#).needs(&[Expressions]),
        reading!(TaintSeed, r#"contains(@TYPE.seed.*.id, "none")"#).needs(&[Expressions]),
        reading!(TaintSeed, r#"length((@TYPE.seed[count.index].id == "" ? null : "x")[*])"#).needs(&[Expressions]),
        reading!(TaintSeed, "length(toset(@TYPE.seed.*.id))").needs(&[Expressions]),
        reading!(TaintSeed, r#"[for tag in toset([for i, it in @TYPE.seed : "${i}-${it.id}"]) : tag][count.index]"#).needs(&[Expressions]),
        reading!(TaintSeed, "issensitive(@TYPE.seed[count.index].id)").needs(&[Issensitive]),
        variant(DependsOn, WAITS_FOR_SEED, TaintSeed, "@ARG = { text = data.template_file.hazard.rendered }")
            .needs(&[Expressions]).runs(WithProviders),
        variant(DependsOn, WAITS_FOR_MODULE, Seeds(4), "@ARG = { text = module.reader.text }")
            .needs(&[ModuleRepetition]).runs(WithProviders),
        variant(Timestamp, "", Nothing, "@ARG = { made = timestamp() }").needs(&[Expressions]),
        variant(Timestamp, "", Nothing, "@ARG = {\n    made = «uuid()»\n  }").runs(Simulated),
        variant(IgnoreChanges, SEEDS, TaintSeed, concat!(
            "count = «var.seeds»\n  @ARG = {\n    seed = «@TYPE.seed.*.id[count.index]»\n  }\n\n",
            "  lifecycle {\n    ignore_changes = [‹@ARG›]\n  }",
        )),
        variant(SharedSlot, "", Nothing, "count  = 2\n  prefix = \"server\"\n  keepers = {\n    key = \"key-${count.index}\"\n  }").runs(Simulated),
        variant(NormalisedValue, "", Nothing, "prefix = \"Mixed-Case\"").runs(Simulated),
        variant(TakenName, "", TaintHazard, "prefix = \"fixed\"\n\n  lifecycle {\n    create_before_destroy = true\n  }").runs(Simulated),
        variant(ForEachOverNewIds, NO_SEEDS, Seeds(1), "for_each = toset(@TYPE.seed[*].id)").needs(&[Expressions]),
        variant(ForEachOverNewIds, NO_SEEDS, Seeds(1), "count = «length(compact(@TYPE.seed.*.id))»"),
        variant(Twins, TWIN, Seeds(1), "count = «1 - var.seeds»\n  @ARG = {\n    name = \"twin\"\n  }"),
    ]
};

fn cloud_facts(kind: HazardKind) -> Option<TypeFacts> {
    let (prefix, none) = (|| vec!["prefix".into()], TypeFacts::default());
    Some(match kind {
        HazardKind::SharedSlot => TypeFacts {
            slot: Some(SharedSetting { key: prefix(), each: None, holds: vec!["keepers".into()] }),
            ..none
        },
        HazardKind::NormalisedValue => {
            TypeFacts { normalises: [("prefix".into(), Normalisation::LowerCase)].into(), ..none }
        }
        HazardKind::TakenName => TypeFacts {
            unique: vec![Unique { key: prefix(), within: Vec::new(), each: None }],
            ..none
        },
        _ => return None,
    })
}

fn choose(gene: HazardGene, graph: &ResourceGraph) -> &'static HazardVariant {
    let is_possible = |it: &&HazardVariant| {
        it.needs.iter().all(|&feature| graph.features.has(feature))
            && (it.runs != Environment::Simulated || !graph.audience.is_real)
            && (it.runs == Environment::Anywhere || graph.audience.has_providers)
    };
    let usable_variants: Vec<_> = VARIANTS.iter().filter(is_possible).collect();
    let kinds: Vec<_> = usable_variants.chunk_by(|a, b| a.kind == b.kind).collect();
    let variants = kinds[usize::from(gene.kind) % kinds.len()];
    variants[usize::from(gene.variant) % variants.len()]
}

/// Adds a hazard's code to `printed`, and the step that triggers it to `case`.
pub(super) fn plant(
    gene: HazardGene,
    graph: &ResourceGraph,
    printed: &mut PrintedFiles,
    case: &mut Case,
) -> Hazard {
    let variant = choose(gene, graph);
    let facts = cloud_facts(variant.kind);
    let kind = if facts.is_some() { CLOUD_TYPE } else { graph.resource_type().0 };
    if graph.theme == Theme::Cloud {
        case.facts.resources.clear();
    }
    case.facts.resources.extend(facts.map(|facts| (CLOUD_TYPE.into(), Arc::new(facts))));
    if !variant.helper.is_empty() {
        printed.add(variant.helper);
    }
    for (name, code) in
        MODULES.iter().filter(|(name, _)| variant.helper.contains(&format!("./{name}")))
    {
        printed.add_module(name, code);
    }
    printed.add(&format!("resource \"{kind}\" \"hazard\" {{\n  {}\n}}", variant.body));

    let resource = format!("{kind}.hazard");
    let mut step = Step::default();
    match variant.trigger {
        HazardTrigger::Names(names) => step
            .set
            .extend([("names".into(), Value::tuple(names.iter().map(|&it| it.into()).collect()))]),
        HazardTrigger::Seeds(count) => step.set.extend([("seeds".into(), count.into())]),
        HazardTrigger::TaintSeed => step.taint.extend(format!("{kind}.seed[1]").parse().ok()),
        HazardTrigger::TaintHazard => step.taint.extend(resource.parse().ok()),
        HazardTrigger::Nothing => {}
    }
    // This step comes last, since a hazard may end the run.
    case.steps.push(step);
    Hazard { kind: variant.kind, resource }
}
