//! Where the code picks by a guess or by the workspace, and that bears on the answer, each value
//! that it tells apart is compared as an environment of its own.

use std::collections::BTreeSet;

use rayon::prelude::*;
use tfchurn_project::{Environment, Given};
use tfchurn_sim::guesses::Choices;
use tfchurn_sim::plan::Inputs;
use tfchurn_sim::value::{GuessSource, Text, Value};

use super::outcome::Outcome;
use super::unresolved::Unresolved;
use crate::report::finding::Doubt;
use crate::report::omission::{Omission, Reason, Subject};

/// How many environments one may be split into.
const MOST_VARIANTS: usize = 64;
/// Stands for every value that the code does not name.
const OTHER: &str = "other";

/// One way in which a root is deployed.
#[derive(Clone, Default)]
pub struct Variant {
    /// In the base and in the head. `None` is the folder's own values.
    pub environments: [Option<Environment>; 2],
    /// Whether nothing shows that anyone deploys it so.
    pub is_assumed: bool,
    picked: Vec<(GuessSource, Text)>,
    excluded: Choices,
    /// How many times the environment was split to come to this.
    splits: usize,
}

impl Variant {
    pub fn new(environments: [Option<Environment>; 2], is_assumed: bool) -> Variant {
        Variant { environments, is_assumed, splits: 1, ..Variant::default() }
    }

    /// Each of `all` that has a workspace, in any workspace that none of them has.
    pub fn in_other_workspaces(all: &[&Variant]) -> Vec<Variant> {
        let workspace = |it: &&Variant| it.environments[0].as_ref()?.workspace.clone();
        let excluded =
            Choices::from([(GuessSource::Workspace, all.iter().filter_map(workspace).collect())]);
        let elsewhere = |own: &&Variant| {
            let environments = own
                .environments
                .clone()
                .map(|it| it.map(|it| Environment { workspace: None, ..it }));
            Variant { excluded: excluded.clone(), ..Variant::new(environments, true) }
        };
        all.iter().filter(|it| workspace(it).is_some()).map(elsewhere).collect()
    }

    pub fn name(&self) -> Option<String> {
        let own = self.environments.iter().flatten().take(1).map(|it| it.name.as_str());
        let all = Vec::from_iter(own.chain(self.picked.iter().map(|it| it.1.as_str())));
        (!all.is_empty()).then(|| all.join("/"))
    }

    /// Such as "`env` as \"prod\"".
    pub fn picks(&self) -> Option<String> {
        let pick = |(source, key): &(GuessSource, Text)| match source {
            GuessSource::Default(name) => format!("`{name}` as {}", Value::string(key)),
            _ => format!("{source} as {}", Value::string(key)),
        };
        let named = self.picked.iter().filter(|it| !self.excluded.contains_key(&it.0)).map(pick);
        let others = self.excluded.keys().map(|source| format!("any other value for {source}"));
        Some(Vec::from_iter(named.chain(others)).join(" and ")).filter(|it| !it.is_empty())
    }

    /// `side` is 0 for the base.
    pub fn given(&self, side: usize, given: &Given) -> Given {
        let mut environment = self.environments[side].clone();
        for (source, key) in &self.picked {
            let own = environment.get_or_insert_default();
            match source {
                GuessSource::Variable(name) | GuessSource::Default(name) => {
                    _ = own.vars.insert(name.clone(), Value::string(key))
                }
                GuessSource::Environment(name) => {
                    _ = own.env.insert(name.clone(), Value::string(key))
                }
                _ => own.workspace = Some(key.clone()),
            }
        }
        Given { environment, excluded: self.excluded.clone(), ..given.clone() }
    }

    /// Whether each of these values of the guess has an environment of its own.
    pub fn has_tried(&self, source: &GuessSource, keys: &BTreeSet<Text>) -> bool {
        self.excluded.get(source).is_some_and(|it| it.is_superset(keys))
    }

    fn picking(&self, source: &GuessSource, key: &Text) -> Variant {
        let mut own = self.clone();
        own.picked.retain(|it| it.0 != *source);
        own.picked.push((source.clone(), key.clone()));
        own
    }

    /// The guesses that `outcome` leaves open and that can be given a value, each with those yet to try.
    fn untried<'o>(&self, outcome: &'o Outcome) -> Vec<(&'o GuessSource, BTreeSet<Text>)> {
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
            .open
            .iter()
            .filter(can_be_set)
            .filter_map(keys)
            .filter(|it| !it.1.is_empty())
            .collect()
    }
}

/// The outcomes of `variant`, or of those that it is split into.
pub fn all(variant: &Variant, compare: &(impl Fn(&Variant) -> Outcome + Sync)) -> Vec<Outcome> {
    let mut own = compare(variant);
    let (defaults, guesses): (Vec<_>, Vec<_>) =
        variant.untried(&own).into_iter().partition(|it| matches!(it.0, GuessSource::Default(_)));
    let Some((source, keys)) = guesses.into_iter().next() else {
        let (others, is_cut) = with_other_defaults(variant, &own, &defaults, compare);
        // What a default's other values would read has been read with each of them.
        let tried = BTreeSet::from_iter(defaults.iter().map(|it| it.0.clone()).filter(|_| !is_cut));
        own.unresolved.retain(|it| !it.is_settled_by(&tried));
        own.omissions
            .extend(is_cut.then(|| Omission::new(Subject::OwnValues, Reason::SomeDefaults)));
        return [own].into_iter().chain(others).collect();
    };
    let (source, mut split) =
        (source.clone(), Variant { splits: variant.splits * (keys.len() + 1), ..variant.clone() });
    if split.splits > MOST_VARIANTS {
        own.omissions.push(Omission::new(Subject::OwnValues, Reason::TooManyEnvironments(source)));
        return vec![own];
    }
    let picking = |key| {
        let mut one = split.picking(&source, key);
        one.excluded.remove(&source);
        all(&one, compare)
    };
    let keyed: Vec<Vec<Outcome>> = Vec::from_iter(&keys).into_par_iter().map(picking).collect();
    split.excluded.entry(source.clone()).or_default().extend(keys);
    let mut rest = all(&split, compare);
    let in_workspace = |it: &Outcome| {
        it.inputs
            .clone()
            .map(|it| Inputs { workspace: it.workspace.or(Some("default".into())), ..it })
    };
    if keyed.iter().any(|it| in_workspace(&it[0]) == in_workspace(&rest[0]))
        || rest[0].inputs.is_none()
    {
        rest = all(&split.picking(&source, &OTHER.into()), compare);
    }
    // A head that takes only the values that it names is no fault, unless another one is in use.
    if !keyed.iter().flatten().any(Outcome::has_failing_head) {
        for outcome in rest.iter_mut().filter(|it| it.has_failing_head()) {
            outcome.omissions.retain(|it| it.reason != Reason::HeadFails);
            outcome.findings.iter_mut().for_each(|it| it.soften(Doubt::AssumedEnvironment));
        }
    }
    // Nothing is deployed with a value that the base refuses.
    let (mut deployable, refused): (Vec<_>, Vec<_>) =
        keyed.into_iter().flatten().chain(rest).partition(|it| it.inputs.is_some());
    let Some(first) = deployable.first_mut() else { return vec![own] };
    // The base may have refused a value only for want of a file whose path we did not find.
    first
        .unresolved
        .extend(refused.into_iter().flat_map(|it| it.unresolved).filter(Unresolved::has_source));
    deployable
}

/// Only the outcomes in those workspaces that the code names.
pub fn in_named_workspaces(
    variant: &Variant,
    compare: &(impl Fn(&Variant) -> Outcome + Sync),
) -> Vec<Outcome> {
    let (own, source) = (compare(variant), GuessSource::Workspace);
    let keys = variant.untried(&own).into_iter().filter(|it| *it.0 == source).flat_map(|it| it.1);
    let of_key = |key: Text| {
        all(&Variant { excluded: Choices::new(), ..variant.picking(&source, &key) }, compare)
    };
    keys.take(MOST_VARIANTS).flat_map(of_key).collect()
}

/// What more is destroyed if one default is overridden, and whether there were too many to try.
fn with_other_defaults(
    variant: &Variant,
    own: &Outcome,
    defaults: &[(&GuessSource, BTreeSet<Text>)],
    compare: &(impl Fn(&Variant) -> Outcome + Sync),
) -> (Vec<Outcome>, bool) {
    let assumed = Variant { is_assumed: true, ..variant.clone() };
    let all = Vec::from_iter(
        defaults
            .iter()
            .flat_map(|(source, keys)| keys.iter().map(|it| assumed.picking(source, it))),
    );
    let news = |variant: &Variant| Outcome {
        inputs: own.inputs.clone(),
        ..compare(variant).news_beside(&Vec::from_iter(&own.destroyed))
    };
    (all.par_iter().take(MOST_VARIANTS).map(news).collect(), all.len() > MOST_VARIANTS)
}
