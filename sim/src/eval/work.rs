//! The account of one plan: the steps that bound its time and its memory, and what it assumed.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::assumptions::Assumption;
use crate::limits::{self, Limit, MOST_CACHED};
use crate::value::Text;

/// A clone shares the count, so a template's work is its caller's.
#[derive(Clone)]
pub(crate) struct Work(Rc<Account>);

struct Account {
    limit: Limit,
    spent: Cell<usize>,
    /// What a cache would hold had it begun empty. A real one depends on what its thread ran before.
    cached: RefCell<FxHashSet<Text>>,
    assumed: RefCell<Vec<Assumption>>,
    is_volatile: Cell<bool>,
}

impl Default for Work {
    fn default() -> Work {
        Work::within(limits::WORK)
    }
}

impl Work {
    pub fn within(limit: Limit) -> Work {
        Work(Rc::new(Account {
            limit,
            spent: Cell::new(0),
            cached: RefCell::default(),
            assumed: RefCell::default(),
            is_volatile: Cell::new(false),
        }))
    }

    /// Counts `steps`, and leaves the check to the next [`Work::spend`].
    #[inline]
    pub fn add(&self, steps: usize) {
        self.0.spent.set(self.0.spent.get().saturating_add(steps));
    }

    #[inline]
    pub fn spend(&self, steps: usize) -> Result<(), Limit> {
        self.add(steps);
        self.0.limit.check(self.0.spent.get())
    }

    pub fn assume(&self, assumption: Assumption) {
        let mut assumed = self.0.assumed.borrow_mut();
        if !assumed.contains(&assumption) {
            assumed.push(assumption);
        }
    }

    /// What was assumed since the last call.
    pub fn take_assumed(&self) -> Vec<Assumption> {
        self.0.assumed.take()
    }

    pub fn note_volatile(&self) {
        self.0.is_volatile.set(true);
    }

    /// Whether a function that is new in each run was called since the last time of asking.
    pub fn take_volatile(&self) -> bool {
        self.0.is_volatile.take()
    }

    pub fn spend_on_cached(&self, key: &str, steps: usize) -> Result<(), Limit> {
        let mut cached = self.0.cached.borrow_mut();
        if cached.contains(key) {
            return Ok(());
        }
        if cached.len() == MOST_CACHED {
            cached.clear();
        }
        cached.insert(key.into());
        self.spend(steps)
    }
}
