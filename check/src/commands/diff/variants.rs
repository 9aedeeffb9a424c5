//! Splits an environment into variants. If the answer depends on a guess or on the workspace, each
//! value that the code singles out is compared separately. For example, `var.env == "prod"` gives
//! one variant for `"prod"`, and one for any other value.

use std::collections::BTreeSet;

use rayon::prelude::*;
use tfchurn_project::{Environment, RootOptions};
use tfchurn_sim::guesses::GuessChoices;
use tfchurn_sim::plan::Inputs;
use tfchurn_sim::value::{GuessSource, Text, Value};

use super::outcome::DiffOutcome;
use super::unresolved::UnresolvedPath;
use crate::report::finding::Downgrade;
use crate::report::omission::{Omission, OmissionReason, OmissionSubject};

/// How many variants one environment may be split into.
const MAX_VARIANTS: usize = 64;
/// A placeholder for every value that the code does not name.
const OTHER: &str = "other";

/// One way in which a root is deployed.
#[derive(Clone, Default)]
pub struct DeploymentVariant {
    /// The environment in the base and in the head. `None` means the folder's default values.
    pub environments: [Option<Environment>; 2],
    /// Whether there is no evidence that anyone deploys the root this way.
    pub is_assumed: bool,
    /// The value chosen for each guess that was split on.
    picked: Vec<(GuessSource, Text)>,
    /// The values that each guess does not have here, since other variants cover them.
    excluded: GuessChoices,
    /// How many variants the environment has been split into, on the way to this one.
    splits: usize,
}

impl DeploymentVariant {
    pub fn new(environments: [Option<Environment>; 2], is_assumed: bool) -> DeploymentVariant {
        DeploymentVariant { environments, is_assumed, splits: 1, ..DeploymentVariant::default() }
    }

    /// Returns a copy of each variant that has a workspace, set to any workspace that none of `all` has.
    pub fn in_other_workspaces(all: &[&DeploymentVariant]) -> Vec<DeploymentVariant> {
        let workspace = |it: &&DeploymentVariant| it.environments[0].as_ref()?.workspace.clone();
        let excluded = GuessChoices::from([(
            GuessSource::Workspace,
            all.iter().filter_map(workspace).collect(),
        )]);
        let elsewhere = |variant: &&DeploymentVariant| {
            let environments = variant
                .environments
                .clone()
                .map(|it| it.map(|it| Environment { workspace: None, ..it }));
            DeploymentVariant {
                excluded: excluded.clone(),
                ..DeploymentVariant::new(environments, true)
            }
        };
        all.iter().filter(|it| workspace(it).is_some()).map(elsewhere).collect()
    }

    pub fn name(&self) -> Option<String> {
        let environment = self.environments.iter().flatten().take(1).map(|it| it.name.as_str());
        let all = Vec::from_iter(environment.chain(self.picked.iter().map(|it| it.1.as_str())));
        (!all.is_empty()).then(|| all.join("/"))
    }

    /// Describes the chosen values, such as "`env` as \"prod\"".
    pub fn picks(&self) -> Option<String> {
        let pick = |(source, key): &(GuessSource, Text)| match source {
            GuessSource::Default(name) => format!("`{name}` as {}", Value::string(key)),
            _ => format!("{source} as {}", Value::string(key)),
        };
        let named = self.picked.iter().filter(|it| !self.excluded.contains_key(&it.0)).map(pick);
        let others = self.excluded.keys().map(|source| format!("any other value for {source}"));
        Some(Vec::from_iter(named.chain(others)).join(" and ")).filter(|it| !it.is_empty())
    }

    /// Returns `given` with this variant's values. `side` is 0 for the base and 1 for the head.
    pub fn given(&self, side: usize, given: &RootOptions) -> RootOptions {
        let mut environment = self.environments[side].clone();
        for (source, key) in &self.picked {
            let environment = environment.get_or_insert_default();
            match source {
                GuessSource::Variable(name) | GuessSource::Default(name) => {
                    _ = environment.vars.insert(name.clone(), Value::string(key))
                }
                GuessSource::Environment(name) => {
                    _ = environment.env.insert(name.clone(), Value::string(key))
                }
                _ => environment.workspace = Some(key.clone()),
            }
        }
        RootOptions { environment, excluded_guess_values: self.excluded.clone(), ..given.clone() }
    }

    /// Whether each of these values of the guess has a separate variant.
    pub fn has_tried(&self, source: &GuessSource, keys: &BTreeSet<Text>) -> bool {
        self.excluded.get(source).is_some_and(|it| it.is_superset(keys))
    }

    fn picking(&self, source: &GuessSource, key: &Text) -> DeploymentVariant {
        let mut variant = self.clone();
        variant.picked.retain(|it| it.0 != *source);
        variant.picked.push((source.clone(), key.clone()));
        variant
    }

    /// Returns the deciding guesses of `outcome` that a variant can set, each with its untried values.
    fn untried<'o>(&self, outcome: &'o DiffOutcome) -> Vec<(&'o GuessSource, BTreeSet<Text>)> {
        let can_be_set = |it: &&GuessSource| {
            matches!(
                it,
                GuessSource::Workspace
                    | GuessSource::Variable(_)
                    | GuessSource::Default(_)
                    | GuessSource::Environment(_)
            )
        };
        let none = BTreeSet::new();
        let keys = |source| {
            Some((
                source,
                outcome.choices.get(source)? - self.excluded.get(source).unwrap_or(&none),
            ))
        };
        outcome
            .deciding_guesses
            .iter()
            .filter(can_be_set)
            .filter_map(keys)
            .filter(|it| !it.1.is_empty())
            .collect()
    }
}

/// Returns the outcome of `variant`, or the outcomes of the variants that it is split into.
pub fn all(
    variant: &DeploymentVariant,
    compare: &(impl Fn(&DeploymentVariant) -> DiffOutcome + Sync),
) -> Vec<DiffOutcome> {
    let mut unsplit = compare(variant);
    let (defaults, guesses): (Vec<_>, Vec<_>) = variant
        .untried(&unsplit)
        .into_iter()
        .partition(|it| matches!(it.0, GuessSource::Default(_)));
    let Some((source, keys)) = guesses.into_iter().next() else {
        let (others, is_cut) = with_other_defaults(variant, &unsplit, &defaults, compare);
        // Every value of these defaults was tried, so the paths that depend on them have been read.
        let tried = BTreeSet::from_iter(defaults.iter().map(|it| it.0.clone()).filter(|_| !is_cut));
        unsplit.unresolved.retain(|it| !it.is_covered_by(&tried));
        unsplit.omissions.extend(
            is_cut.then(|| Omission::new(OmissionSubject::OwnValues, OmissionReason::SomeDefaults)),
        );
        return [unsplit].into_iter().chain(others).collect();
    };
    let (source, mut split) = (
        source.clone(),
        DeploymentVariant { splits: variant.splits * (keys.len() + 1), ..variant.clone() },
    );
    if split.splits > MAX_VARIANTS {
        unsplit.omissions.push(Omission::new(
            OmissionSubject::OwnValues,
            OmissionReason::TooManyEnvironments(source),
        ));
        return vec![unsplit];
    }
    let picking = |key| {
        let mut one = split.picking(&source, key);
        one.excluded.remove(&source);
        all(&one, compare)
    };
    let keyed: Vec<Vec<DiffOutcome>> = Vec::from_iter(&keys).into_par_iter().map(picking).collect();
    split.excluded.entry(source.clone()).or_default().extend(keys);
    let mut rest = all(&split, compare);
    let in_workspace = |it: &DiffOutcome| {
        it.inputs
            .clone()
            .map(|it| Inputs { workspace: it.workspace.or(Some("default".into())), ..it })
    };
    if keyed.iter().any(|it| in_workspace(&it[0]) == in_workspace(&rest[0]))
        || rest[0].inputs.is_none()
    {
        rest = all(&split.picking(&source, &OTHER.into()), compare);
    }
    // The head may reject every value that it does not name, as a validation does. If it works with all
    // the named values, its failure with "any other value" matters little, since perhaps nobody uses one.
    if !keyed.iter().flatten().any(DiffOutcome::has_failing_head) {
        for outcome in rest.iter_mut().filter(|it| it.has_failing_head()) {
            outcome.omissions.retain(|it| it.reason != OmissionReason::HeadFails);
            outcome.findings.iter_mut().for_each(|it| it.downgrade(Downgrade::AssumedEnvironment));
        }
    }
    // Nothing can be deployed with a value that the base rejects.
    let (mut deployable, refused): (Vec<_>, Vec<_>) =
        keyed.into_iter().flatten().chain(rest).partition(|it| it.inputs.is_some());
    let Some(first) = deployable.first_mut() else { return vec![unsplit] };
    // The base may have rejected a value only because we could not compute the path of a file.
    first.unresolved.extend(
        refused.into_iter().flat_map(|it| it.unresolved).filter(UnresolvedPath::has_source),
    );
    deployable
}

/// Returns the outcomes in the workspaces that the code names, and no others.
pub fn in_named_workspaces(
    variant: &DeploymentVariant,
    compare: &(impl Fn(&DeploymentVariant) -> DiffOutcome + Sync),
) -> Vec<DiffOutcome> {
    let (unsplit, source) = (compare(variant), GuessSource::Workspace);
    let keys =
        variant.untried(&unsplit).into_iter().filter(|it| *it.0 == source).flat_map(|it| it.1);
    let of_key = |key: Text| {
        all(
            &DeploymentVariant { excluded: GuessChoices::new(), ..variant.picking(&source, &key) },
            compare,
        )
    };
    keys.take(MAX_VARIANTS).flat_map(of_key).collect()
}

/// Returns what else is destroyed when one default at a time is overridden, and whether there were
/// too many values to try.
fn with_other_defaults(
    variant: &DeploymentVariant,
    unsplit: &DiffOutcome,
    defaults: &[(&GuessSource, BTreeSet<Text>)],
    compare: &(impl Fn(&DeploymentVariant) -> DiffOutcome + Sync),
) -> (Vec<DiffOutcome>, bool) {
    let assumed = DeploymentVariant { is_assumed: true, ..variant.clone() };
    let all = Vec::from_iter(
        defaults
            .iter()
            .flat_map(|(source, keys)| keys.iter().map(|it| assumed.picking(source, it))),
    );
    let additions = |variant: &DeploymentVariant| DiffOutcome {
        inputs: unsplit.inputs.clone(),
        ..compare(variant).additions_to(&Vec::from_iter(&unsplit.destroyed))
    };
    (all.par_iter().take(MAX_VARIANTS).map(additions).collect(), all.len() > MAX_VARIANTS)
}
