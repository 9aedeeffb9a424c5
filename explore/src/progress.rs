//! Lets a caller follow a search's progress, and stop it.

use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::Semantics;

/// Receives progress reports from a search, and can stop it.
pub trait Progress: Sync {
    /// The phase `name` begins, and lasts until the next call.
    fn phase(&self, _name: &'static str) {}

    /// A world that is typical of the run has been applied.
    fn world_applied(&self, _world: &World, _semantics: Semantics) {}

    /// There are `scenarios` more to try.
    fn expect(&self, _scenarios: usize) {}

    /// A scenario is about to be tried.
    fn advance(&self) {}

    /// Whether to begin no more work, because the time is up or the run is interrupted.
    fn should_stop(&self) -> bool {
        self.is_interrupted()
    }

    /// A `Progress` for a piece of work that may use only the fraction `parts / whole` of the remaining
    /// time. `None` if there is no time limit.
    fn share(&self, _parts: usize, _whole: usize) -> Option<Box<dyn Progress + '_>> {
        None
    }

    fn is_interrupted(&self) -> bool {
        false
    }
}

impl Progress for () {}
