//! Finds what a step really needs, by running it with no unknowns and no quirks and applying each
//! instance as soon as it is reached.
//!
//! Hindsight shares the planner's evaluator, so it cannot reveal bugs in that evaluator. The
//! generator's expected actions and real binaries check for those.

use std::cell::OnceCell;
use std::sync::Arc;

use tfchurn_sim::address::Address;
use tfchurn_sim::eval::Error;
use tfchurn_sim::plan::{Action, Change, HindsightOptions, Plan, Planner, Scope};
use tfchurn_sim::state::State;

/// The result of running a step with every value known.
pub struct Hindsight {
    /// The changes that were made, with new ids sorting after the old ones.
    pub needed_changes: Plan,
    /// The state after those changes.
    pub state: State,
    /// The changes if new ids sort before the old ones. Both orders are tried, since real ids are random.
    with_new_ids_first: OnceCell<Option<Plan>>,
}

impl Hindsight {
    /// Runs hindsight from `state`, limited to `scope` if there is one.
    pub fn of(
        planner: &Planner,
        state: &State,
        scope: Option<Arc<Scope>>,
    ) -> Result<Hindsight, Error> {
        let options = HindsightOptions { scope: scope.as_ref(), new_ids_first: false };
        let (done, state) = planner.run_hindsight(state, options)?;
        Ok(Hindsight { needed_changes: done, state, with_new_ids_first: OnceCell::new() })
    }

    /// Whether `planned` is unnecessary, or is a replacement where an update would do. It is enough
    /// that this is so under one of the two orders of ids.
    pub fn finds_needless(&self, planner: &Planner, planned: &Change) -> bool {
        let avoids = |done: &Plan| is_milder(done, &planned.address, planned.action);
        planned.action.alters()
            && (avoids(&self.needed_changes)
                || self.with_new_ids_first(planner).is_some_and(avoids))
    }

    fn with_new_ids_first(&self, planner: &Planner) -> Option<&Plan> {
        let run = || {
            let options =
                HindsightOptions { scope: self.needed_changes.scope.as_ref(), new_ids_first: true };
            Some(planner.run_hindsight(&self.needed_changes.prior, options).ok()?.0)
        };
        self.needed_changes
            .depends_on_id_order
            .then(|| self.with_new_ids_first.get_or_init(run).as_ref())
            .flatten()
    }
}

fn is_milder(done: &Plan, address: &Address, planned: Action) -> bool {
    match done.action(address) {
        None => true,
        Some(needed) => needed == Action::Update && planned == Action::Replace,
    }
}
