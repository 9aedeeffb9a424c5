//! A seeded random number generator for generated cases.

use std::cell::Cell;

use tfchurn_sim::value::Digest;

pub struct Dice {
    seed: Digest,
    rolls: Cell<u64>,
}

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice { seed: Digest::of_seed(seed), rolls: Cell::new(0) }
    }

    pub fn below(&self, bound: usize) -> usize {
        self.seed.and(self.rolls.replace(self.rolls.get() + 1)).index_below(bound)
    }

    pub fn one_in(&self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&self, among: &[T]) -> T {
        among[self.below(among.len())]
    }

    pub fn shuffled<T>(&self, mut all: Vec<T>) -> Vec<T> {
        (1..all.len()).rev().for_each(|at| all.swap(at, self.below(at + 1)));
        all
    }
}

/// The seeds for a test: `usual` of them, unless `TFCHURN_CASES` and `TFCHURN_SEED` ask for others.
pub fn seeds(usual: u64) -> Vec<u64> {
    let setting = |name| std::env::var(name).ok().map(|it| it.parse::<u64>().unwrap());
    let first = setting("TFCHURN_SEED").unwrap_or(0) * 1_000_000;
    (first..first + setting("TFCHURN_CASES").unwrap_or(usual)).collect()
}
