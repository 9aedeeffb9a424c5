//! How a caller watches a search.

use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::Semantics;

/// Hears how far a search has got, and can stop it.
pub trait Progress: Sync {
    /// What follows is spent on `name`, until the next call.
    fn phase(&self, _name: &'static str) {}

    /// A world that is typical of the run has been applied.
    fn settled(&self, _world: &World, _semantics: Semantics) {}

    /// There are `scenarios` more to try.
    fn expect(&self, _scenarios: usize) {}

    /// One is about to be tried.
    fn advance(&self) {}

    /// Whether nothing more should be begun, as the time is up or the run is interrupted.
    fn should_stop(&self) -> bool {
        self.is_interrupted()
    }

    /// The same, but for a piece of work that may use only `parts` in `whole` of the time that is
    /// left. `None` if there is no time limit.
    fn share(&self, _parts: usize, _whole: usize) -> Option<Box<dyn Progress + '_>> {
        None
    }

    fn is_interrupted(&self) -> bool {
        false
    }
}

impl Progress for () {}
