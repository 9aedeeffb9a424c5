//! Which objects depend on which, by how they were made. It outlasts the code that said so.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_providers::cloud::Operation;
use tfchurn_sim::scenario::Refresh;

use super::timeline::Act;
use crate::dependencies::Dependencies;
use crate::session::Turn;
use crate::state::Object;

/// By id, the objects that each object has depended on ever since a planner last recorded that.
#[derive(Default)]
pub struct Needs(BTreeMap<String, BTreeSet<String>>);

impl Needs {
    pub fn holds(&self, user: &str, need: &str) -> bool {
        self.0.get(user).is_some_and(|it| it.contains(need))
    }

    pub fn update(&mut self, turn: &Turn, acts: &[Act], dependencies: &Dependencies) {
        let Turn { seen, step, .. } = turn;
        let is_refreshed =
            seen.is_success() && step.is_complete() && step.refresh == Refresh::First;
        let is_written = |object: &Object| {
            let own = |it: &&Act| it.id.as_ref() == Some(&object.id);
            acts.iter()
                .filter(own)
                .any(|it| it.operation != Operation::Delete && it.ended.is_some())
        };
        for user in
            seen.after.iter().filter(|it| !it.is_deposed && dependencies.declares(&it.address))
        {
            let needed =
                seen.after.iter().filter(|it| dependencies.holds(&user.address, &it.address));
            let own = self.0.entry(user.id.clone()).or_default();
            let is_recorded = seen.apply.is_some() && (is_refreshed || is_written(user));
            let kept = needed.filter(|it| own.contains(&it.id) || (is_recorded && !it.is_deposed));
            *own = kept.map(|it| it.id.clone()).collect();
        }
    }
}
