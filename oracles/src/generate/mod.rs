//! Generates random configurations, and steps to run on them.
//!
//! A proptest strategy draws a [`Genome`] of small numbers. Every genome is valid, so shrinking
//! cannot break one. The genome is decoded into a graph of resources, which is printed as HCL. All
//! the ways to write a reference mean the same to a perfect planner, so the expected actions follow
//! from the graph alone. Hazards, which are planted mistakes, are added separately. One case in
//! five is a refactoring instead, whose code changes from step to step.

mod answer;
mod forms;
mod genome;
mod graph;
mod hazard;
mod minimal;
mod print;
mod refactor;

use std::collections::{BTreeMap, BTreeSet};

pub use genome::{Genome, ShrinkableGenome};
pub use hazard::{Hazard, HazardKind};
pub use refactor::{Refactor, RefactorTrait};
use tfchurn_sim::address::{Address, ResourceName};
use tfchurn_sim::config::{Config, Folder, LoadOptions};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::plan::{Action, Plan};
use tfchurn_sim::scenario::{CASE_FILE, Case};
use tfchurn_sim::semantics::{Feature, Product, Release};

/// The planner that will run the generated cases. It limits what they may use.
#[derive(Clone, Copy, Debug)]
pub struct Audience {
    /// The release whose language the code must keep to.
    pub release: &'static Release,
    /// Whether a real binary runs it, so that nothing may depend on the order of ids or on the
    /// simulated cloud.
    pub is_real: bool,
    /// Whether the null, template and tls providers are available. If not, only `terraform_data` is used.
    pub has_providers: bool,
}

impl Default for Audience {
    fn default() -> Audience {
        Audience {
            release: Release::newest(Product::Terraform),
            is_real: false,
            has_providers: true,
        }
    }
}

/// A case folder, with what the generator knows about it.
#[derive(Clone, Debug)]
pub struct GeneratedCase {
    /// The text of each file, by path.
    pub code: BTreeMap<String, String>,
    /// The steps and the cloud's facts.
    pub case: Case,
    /// The mistake that was planted, if any.
    pub hazard: Option<Hazard>,
    /// Present when the code is revised between steps.
    pub refactor: Option<Refactor>,
    /// The expected actions. Present when there is neither a refactoring nor a hazard.
    pub expected_actions: Option<ExpectedActions>,
    /// How many resources the graph has, not counting helpers.
    pub resources: usize,
}

/// What a perfect planner does at each step, worked out without the simulator.
#[derive(Clone, Debug)]
pub struct ExpectedActions {
    /// The resources whose actions are predicted. Helpers, such as data sources, are left out.
    covered: BTreeSet<std::sync::Arc<ResourceName>>,
    steps: Vec<BTreeMap<Address, Action>>,
}

impl ExpectedActions {
    /// Whether `plan` has exactly the expected actions for the step at position `step`.
    pub fn agrees_with(&self, step: usize, plan: &Plan) -> bool {
        let covered =
            plan.changes.iter().filter(|change| self.covered.contains(&change.address.resource));
        covered.map(|change| (&change.address, &change.action)).eq(&self.steps[step])
    }
}

impl GeneratedCase {
    /// Builds the case that `genome` describes, in a form that `audience` can run.
    pub fn new(genome: &Genome, audience: Audience) -> GeneratedCase {
        let language = audience.release.features;
        if let Some(gene) =
            genome.refactor.as_ref().filter(|_| language.has(Feature::TerraformData))
        {
            let (code, steps, refactor) = refactor::write(gene, audience);
            let case = Case { title: "A generated refactoring".into(), steps, ..Case::default() };
            return GeneratedCase {
                code,
                case,
                hazard: None,
                refactor: Some(refactor),
                expected_actions: None,
                resources: gene.resources.len(),
            };
        }
        let graph = graph::ResourceGraph::new(genome, audience);
        let (steps, answer) = answer::choose_steps(&graph, &genome.steps);
        let mut printed = print::PrintedFiles::new(&graph);
        let mut case = Case {
            title: "A generated case".into(),
            steps,
            facts: graph.facts(),
            ..Case::default()
        };
        let hazard = genome.hazard.map(|gene| hazard::plant(gene, &graph, &mut printed, &mut case));
        let answer = hazard.is_none().then_some(answer);
        GeneratedCase {
            code: printed.files,
            case,
            hazard,
            refactor: None,
            expected_actions: answer,
            resources: graph.resources.len(),
        }
    }

    /// Case `index` of the campaign `seed`.
    pub fn numbered(seed: u64, index: u64, audience: Audience) -> GeneratedCase {
        GeneratedCase::new(&Genome::draw(seed, index).current(), audience)
    }

    /// Loads the code as a configuration.
    pub fn load(&self) -> Result<Config, Diagnostic> {
        self.case.load(Folder::in_memory(&self.code), LoadOptions::default())
    }

    /// The path and the text of each file, including the case file.
    pub fn files(&self) -> impl Iterator<Item = (&str, String)> {
        self.code
            .iter()
            .map(|(path, text)| (path.as_str(), text.clone()))
            .chain([(CASE_FILE, self.case.to_json())])
    }

    /// A sort key for choosing the smallest case: the number of blocks, of steps and of bytes.
    pub fn size(&self) -> (usize, usize, usize) {
        let blocks = self
            .code
            .values()
            .flat_map(|text| text.lines())
            .filter(|it| it.starts_with("resource") || it.starts_with("data"));
        (blocks.count(), self.case.steps.len(), self.code.values().map(String::len).sum())
    }
}
