//! A deterministic source of random choices.

use tfchurn_sim::value::Digest;

pub struct Dice(pub Digest);

impl Dice {
    pub fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.and(count);
        self.0.index_below(count)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, all: &[T]) -> Option<T> {
        all.get(self.below(all.len())).copied()
    }

    /// A random subset of `all`, which keeps each item with a chance of one in `count`.
    pub fn some_of<T: Copy>(&mut self, all: &[T], count: usize) -> Vec<T> {
        all.iter().copied().filter(|_| self.one_in(count)).collect()
    }
}
