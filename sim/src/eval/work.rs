//! Counts the work of one plan, so that its time and memory can be limited, and records the
//! assumptions that it made.
//!
//! Work is measured in *evaluation steps*. One is about the cost of evaluating one term, and has
//! nothing to do with the steps of a scenario.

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
    /// The keys, such as regular expressions, whose compilation this plan has already paid for. The
    /// real cache of compiled results cannot decide what is charged, because it depends on what the
    /// thread ran before, and the count must be the same in every run.
    paid_keys: RefCell<FxHashSet<Text>>,
    implicit_inputs: Cell<ImplicitInputs>,
}

/// What an evaluation relied on besides the values that it refers to.
#[derive(Clone, Copy, Default)]
pub(super) struct ImplicitInputs {
    /// A bit for each [`Assumption`].
    assumed: u8,
    /// Whether a volatile function, such as `uuid`, was called.
    pub is_volatile: bool,
    /// The data files that were read, as a bit set. A hash of each file's name chooses its bit, so
    /// two files may share one.
    pub data_files: u64,
}

impl ImplicitInputs {
    pub fn of_data_files(data_files: u64) -> ImplicitInputs {
        ImplicitInputs { data_files, ..ImplicitInputs::default() }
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
            paid_keys: RefCell::default(),
            implicit_inputs: Cell::default(),
        }))
    }

    /// Counts `steps` without checking the limit. The next [`Work::spend`] checks it.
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

    pub(super) fn implicit_inputs(&self) -> ImplicitInputs {
        self.0.implicit_inputs.get()
    }

    pub(super) fn take_implicit_inputs(&self) -> ImplicitInputs {
        self.0.implicit_inputs.take()
    }

    pub(super) fn add_implicit_inputs(&self, more: ImplicitInputs) {
        self.0.implicit_inputs.update(|it| ImplicitInputs {
            assumed: it.assumed | more.assumed,
            is_volatile: it.is_volatile || more.is_volatile,
            data_files: it.data_files | more.data_files,
        });
    }

    pub fn assume(&self, assumption: Assumption) {
        self.add_implicit_inputs(ImplicitInputs {
            assumed: 1 << assumption as u8,
            ..ImplicitInputs::default()
        });
    }

    /// Returns the assumptions that were recorded since the last call, and clears them.
    pub fn take_assumed(&self) -> impl Iterator<Item = Assumption> + use<> {
        let earlier =
            self.0.implicit_inputs.replace(ImplicitInputs { assumed: 0, ..self.implicit_inputs() });
        Assumption::ALL.into_iter().filter(move |it| earlier.assumed & 1 << *it as u8 != 0)
    }

    pub fn note_volatile(&self) {
        self.add_implicit_inputs(ImplicitInputs { is_volatile: true, ..ImplicitInputs::default() });
    }

    /// Whether a volatile function was called since the last call of this method.
    pub fn take_volatile(&self) -> bool {
        self.0
            .implicit_inputs
            .replace(ImplicitInputs { is_volatile: false, ..self.implicit_inputs() })
            .is_volatile
    }

    /// Charges `steps` for computing the result for `key`, unless this plan has already paid for it.
    /// Like the real cache, the record of what was paid for is emptied when it is full.
    pub fn spend_on_cached(&self, key: &str, steps: usize) -> Result<(), Limit> {
        let mut paid_keys = self.0.paid_keys.borrow_mut();
        if paid_keys.contains(key) {
            return Ok(());
        }
        if paid_keys.len() == MOST_CACHED {
            paid_keys.clear();
        }
        paid_keys.insert(key.into());
        self.spend(steps)
    }
}
