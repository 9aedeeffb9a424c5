//! Counts the evaluation steps of one plan, which bound its time and memory, and records the
//! assumptions that it made.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::assumptions::Assumption;
use crate::limits::{self, Limit, MOST_CACHED};
use crate::value::Text;

/// A counter of evaluation steps with a limit. Clones share the count, so a template's work is
/// charged to its caller.
#[derive(Clone)]
pub(crate) struct Work(Rc<Counter>);

struct Counter {
    limit: Limit,
    spent: Cell<usize>,
    /// The keys that a function's cache would hold if it had started empty. Costs are based on this
    /// set, since the real cache depends on what its thread ran before.
    cached: RefCell<FxHashSet<Text>>,
    notes: Cell<Notes>,
}

/// What a result depends on besides its inputs.
#[derive(Clone, Copy, Default)]
pub(super) struct Notes {
    /// A bit for each [`Assumption`].
    assumed: u8,
    /// Whether a volatile function, such as `uuid`, was called.
    pub is_volatile: bool,
    /// The data files that were read, each as one bit of a hash of its name.
    pub data_files: u64,
}

impl Notes {
    pub fn of_data_files(data_files: u64) -> Notes {
        Notes { data_files, ..Notes::default() }
    }
}

impl Default for Work {
    fn default() -> Work {
        Work::within(limits::WORK)
    }
}

impl Work {
    pub fn within(limit: Limit) -> Work {
        Work(Rc::new(Counter {
            limit,
            spent: Cell::new(0),
            cached: RefCell::default(),
            notes: Cell::default(),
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

    pub fn spent(&self) -> usize {
        self.0.spent.get()
    }

    pub(super) fn notes(&self) -> Notes {
        self.0.notes.get()
    }

    pub(super) fn take_notes(&self) -> Notes {
        self.0.notes.take()
    }

    pub(super) fn add_notes(&self, more: Notes) {
        self.0.notes.update(|it| Notes {
            assumed: it.assumed | more.assumed,
            is_volatile: it.is_volatile || more.is_volatile,
            data_files: it.data_files | more.data_files,
        });
    }

    pub fn assume(&self, assumption: Assumption) {
        self.add_notes(Notes { assumed: 1 << assumption as u8, ..Notes::default() });
    }

    /// What was assumed since the last call.
    pub fn take_assumed(&self) -> impl Iterator<Item = Assumption> + use<> {
        let earlier = self.0.notes.replace(Notes { assumed: 0, ..self.notes() });
        Assumption::ALL.into_iter().filter(move |it| earlier.assumed & 1 << *it as u8 != 0)
    }

    pub fn note_volatile(&self) {
        self.add_notes(Notes { is_volatile: true, ..Notes::default() });
    }

    /// Whether a volatile function was called since the last call of this method.
    pub fn take_volatile(&self) -> bool {
        self.0.notes.replace(Notes { is_volatile: false, ..self.notes() }).is_volatile
    }

    /// Spends `steps`, unless `key` has been paid for and would still be cached.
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
