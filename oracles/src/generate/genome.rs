//! The random numbers from which a case is generated. Zero is always the simplest choice, so
//! shrinking the numbers simplifies the case.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use tfchurn_sim::value::Digest;

/// The share of cases with a hazard. It is under half, so that most graphs have expected actions.
const HAZARD_SHARE: f64 = 0.35;
const REFACTOR_SHARE: f64 = 0.2;

/// All the random choices for one case. Every genome makes a valid case.
#[derive(Clone, Debug)]
pub struct Genome {
    pub(super) steps: Vec<StepGene>,
    pub(super) resources: Vec<ResourceGene>,
    pub(super) pools: [PoolGene; 3],
    /// A bit for each `ConstructFamily` that the case may use. Each case turns about half of them off,
    /// so that rare combinations of the others come up more often.
    pub(super) families: u16,
    pub(super) style: u8,
    pub(super) hazard: Option<HazardGene>,
    /// If this is set and the release supports it, the case is a refactoring, and the other fields are
    /// ignored.
    pub(super) refactor: Option<RefactorGene>,
}

#[derive(Clone, Debug)]
pub(super) struct RefactorGene {
    pub revisions: Vec<RevisionGene>,
    pub resources: Vec<RefactorResourceGene>,
    /// A bit for each feature that is on.
    pub features: u8,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RefactorResourceGene {
    pub depth: u8,
    pub keys: u8,
    /// A bit for each earlier resource, set if this resource depends on it.
    pub needs: u8,
    pub lifecycle: u8,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RevisionGene {
    pub kind: u8,
    pub subject: u8,
    pub manner: u8,
    /// Selects a resource whose trigger changes in the same step, so that it is replaced.
    pub also_replaced: Option<u8>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PoolGene {
    pub is_named: bool,
    pub size: u8,
}

#[derive(Clone, Debug)]
pub(super) struct ResourceGene {
    pub links: Vec<LinkGene>,
    pub pool: u8,
    pub place: u8,
    pub extra: u8,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct LinkGene {
    /// How far back in the list of resources the link's target is. 0 is the previous resource.
    pub distance: u8,
    pub form: u8,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct StepGene {
    pub kind: u8,
    pub subject: u8,
    pub position: u8,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct HazardGene {
    pub kind: u8,
    pub variant: u8,
}

fn refactor() -> impl Strategy<Value = RefactorGene> {
    let resource = (0..3u8, 0..4u8, 0..16u8, 0..9u8).prop_map(|(depth, keys, needs, lifecycle)| {
        RefactorResourceGene { depth, keys, needs, lifecycle }
    });
    let revision = (0..10u8, 0..60u8, 0..24u8, proptest::option::weighted(0.4, 0..60u8)).prop_map(
        |(kind, subject, manner, also_replaced)| RevisionGene {
            kind,
            subject,
            manner,
            also_replaced,
        },
    );
    (vec(revision, 1..=4), vec(resource, 2..=5), proptest::bits::u8::ANY).prop_map(
        |(revisions, resources, features)| RefactorGene { revisions, resources, features },
    )
}

fn strategy() -> impl Strategy<Value = Genome> {
    let byte = || 0..=u8::MAX;
    let pool = (any::<bool>(), 0..4u8).prop_map(|(is_named, size)| PoolGene { is_named, size });
    let link = (0..12u8, byte()).prop_map(|(distance, form)| LinkGene { distance, form });
    let resource = (vec(link, 0..=3), 0..8u8, 0..8u8, 0..8u8)
        .prop_map(|(links, pool, place, extra)| ResourceGene { links, pool, place, extra });
    let step = (0..12u8, byte(), byte()).prop_map(|(kind, subject, position)| StepGene {
        kind,
        subject,
        position,
    });
    let hazard = (byte(), byte()).prop_map(|(kind, variant)| HazardGene { kind, variant });
    let hazard = proptest::option::weighted(HAZARD_SHARE, hazard);
    let families = proptest::bits::u16::ANY;
    (
        vec(step, 1..=6),
        vec(resource, 2..=12),
        proptest::array::uniform3(pool),
        families,
        0..6u8,
        hazard,
        proptest::option::weighted(REFACTOR_SHARE, refactor()),
    )
        .prop_map(|(steps, resources, pools, families, style, hazard, refactor)| Genome {
            steps,
            resources,
            pools,
            families,
            style,
            hazard,
            refactor,
        })
}

/// A genome that can be shrunk.
pub struct ShrinkableGenome(Box<dyn ValueTree<Value = Genome>>);

impl Genome {
    /// Draws the genome of case `index`. The result depends only on the arguments.
    pub fn draw(seed: u64, index: u64) -> ShrinkableGenome {
        let halves =
            [0u8, 1].map(|half| Digest::of_seed(seed).and((index, half)).bits().to_le_bytes());
        let rng = TestRng::from_seed(RngAlgorithm::XorShift, halves.as_flattened());
        let mut runner = TestRunner::new_with_rng(
            Config { failure_persistence: None, ..Config::default() },
            rng,
        );
        #[expect(clippy::expect_used, reason = "only a strategy with a filter can fail")]
        ShrinkableGenome(Box::new(strategy().new_tree(&mut runner).expect("a genome")))
    }
}

impl ShrinkableGenome {
    /// The genome as it was drawn, or as far as it has been shrunk.
    pub fn current(&self) -> Genome {
        self.0.current()
    }

    /// Returns the simplest genome for which `still_fails` is true, calling it at most `attempts` times.
    pub fn shrink(
        mut self,
        attempts: usize,
        mut still_fails: impl FnMut(&Genome) -> bool,
    ) -> Genome {
        let mut smallest = self.current();
        let mut has_more = self.0.simplify();
        for _ in 0..attempts {
            if !has_more {
                break;
            }
            let candidate = self.current();
            has_more = match still_fails(&candidate) {
                true => {
                    smallest = candidate;
                    self.0.simplify()
                }
                false => self.0.complicate() || self.0.simplify(),
            };
        }
        smallest
    }
}
