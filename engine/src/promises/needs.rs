//! Tracks the dependencies between objects across steps. Terraform stores dependencies in the state,
//! so they still order a destruction after the resources have been deleted from the code.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_providers::cloud::CloudOperation;
use tfchurn_sim::scenario::Refresh;

use super::timeline::AppliedOperation;
use crate::dependencies::ResourceDependencies;
use crate::session::StepAttempt;
use crate::state::StateObject;

/// For each object's id, the ids of its dependencies. A dependency is added by the first apply that
/// should have recorded it in the state. It is removed when the code still declares the dependent
/// resource, but without that dependency.
#[derive(Default)]
pub struct ObjectDependencies(BTreeMap<String, BTreeSet<String>>);

impl ObjectDependencies {
    pub fn depends_on(&self, user: &str, need: &str) -> bool {
        self.0.get(user).is_some_and(|it| it.contains(need))
    }

    pub fn update(
        &mut self,
        attempt: &StepAttempt,
        applied_operations: &[AppliedOperation],
        dependencies: &ResourceDependencies,
    ) {
        let StepAttempt { observed, step, .. } = attempt;
        let is_refreshed =
            observed.is_success() && step.is_complete() && step.refresh == Refresh::First;
        let is_written = |object: &StateObject| {
            let succeeded = applied_operations.iter().filter(|it| it.ended.is_some());
            let mut writes = succeeded.filter(|it| it.operation != CloudOperation::Delete);
            writes.any(|it| it.id.as_ref() == Some(&object.id))
        };
        for user in
            observed.after.iter().filter(|it| !it.is_deposed && dependencies.declares(&it.address))
        {
            let needed = observed
                .after
                .iter()
                .filter(|it| dependencies.depends_on(&user.address, &it.address));
            let dependency_ids = self.0.entry(user.id.clone()).or_default();
            let is_recorded = observed.apply.is_some() && (is_refreshed || is_written(user));
            let kept = needed
                .filter(|it| dependency_ids.contains(&it.id) || (is_recorded && !it.is_deposed));
            *dependency_ids = kept.map(|it| it.id.clone()).collect();
        }
    }
}
