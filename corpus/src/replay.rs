//! Replays a case in the simulator. The plans must match what real binaries recorded, and the
//! oracles must report the findings that the case claims.

use std::collections::BTreeSet;

use serde::Serialize;
use tfchurn_check::Options;
use tfchurn_oracles::{invariants, trial};
use tfchurn_project::{CaseFolder, RootOptions};
use tfchurn_sim::config::Config;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::plan::Action;
use tfchurn_sim::scenario::{Case, ExpectedFinding, Record, World};
use tfchurn_sim::semantics::{NamedSemantics, Semantics};

use crate::known::KnownDifference;

/// A disagreement between the simulator and a case's recording or claim.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ReplayMismatch {
    pub case: String,
    pub release: String,
    /// The step, counted from 1. `None` when the mismatch is not about one step.
    pub step: Option<usize>,
    pub detail: String,
}

/// The result of replaying one case.
#[derive(Debug, Default)]
pub struct ReplayResult {
    /// How many recorded plans were compared.
    pub plans: usize,
    pub mismatches: Vec<ReplayMismatch>,
    /// The known differences that were found, which do not count as mismatches.
    pub excused: Vec<&'static KnownDifference>,
    /// The oracles that the steps violate under each of `old`, `latest` and `fixed`. `None` where the
    /// case cannot be started.
    pub broken: Vec<(String, Option<BTreeSet<&'static str>>)>,
}

/// One line for each way in which two records differ.
pub fn differences(recorded: Option<&Record>, simulated: Option<&Record>) -> Vec<String> {
    let (Some(recorded), Some(simulated)) = (recorded, simulated) else {
        return vec![format!(
            "the {} run has ended",
            if recorded.is_none() { "recorded" } else { "simulated" }
        )];
    };
    let name = |action: Option<&Action>| action.map_or("nothing".into(), Action::to_string);
    let addresses: BTreeSet<_> = recorded.actions.keys().chain(simulated.actions.keys()).collect();
    let differing = addresses
        .into_iter()
        .map(|it| (it, recorded.actions.get(it), simulated.actions.get(it)))
        .filter(|(_, a, b)| a != b);
    let actions = differing
        .map(|(address, a, b)| format!("{address}: recorded {}, simulated {}", name(a), name(b)));
    let failures = [
        ("plan", &recorded.error, &simulated.error),
        ("apply", &recorded.apply_error, &simulated.apply_error),
    ];
    let failures = failures.into_iter().filter_map(|(what, recorded, simulated)| {
        match (recorded, simulated) {
            (Some(error), None) => Some(format!("only the recorded {what} fails: {error}")),
            (None, Some(error)) => Some(format!("only the simulated {what} fails: {error}")),
            _ => None,
        }
    });
    failures
        .chain(actions.filter(|_| recorded.error.is_none() && simulated.error.is_none()))
        .collect()
}

/// Replays `case`. If `only` is not empty, the recordings and claims of other releases are skipped.
pub fn replay(
    case: &CaseFolder,
    config: &Config,
    only: &[NamedSemantics],
) -> Result<ReplayResult, Diagnostic> {
    Replayer { name: &case.name, case: &case.case }.run(config, only)
}

/// An oracle, and a resource that it reports.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Reported {
    oracle: &'static str,
    resource: String,
}

struct Replayer<'a> {
    name: &'a str,
    case: &'a Case,
}

impl Replayer<'_> {
    fn run(&self, config: &Config, only: &[NamedSemantics]) -> Result<ReplayResult, Diagnostic> {
        let world = World::new(config).with_inputs(self.case.inputs(config)?);
        let named = |release: &str| {
            NamedSemantics::parse(release)
                .map_err(|why| Diagnostic::new(format!("in `{}`: {why}", self.name)))
        };
        let is_wanted = |named: &NamedSemantics| {
            only.is_empty() || only.iter().any(|it| it.release == named.release)
        };
        let mut replayed = ReplayResult::default();
        for (release, recorded) in &self.case.recorded {
            let named = named(release)?;
            if is_wanted(&named) {
                replayed.plans += recorded.len();
                let found = self.compare(&world, &named, recorded);
                match KnownDifference::for_recording(self.case, release)
                    .filter(|_| !found.is_empty())
                {
                    Some(known) => replayed.excused.push(known),
                    None => replayed.mismatches.extend(found),
                }
            }
        }
        for ExpectedFinding { oracle, resource, on } in self.case.finds.iter().flatten() {
            invariants::named(oracle).ok_or_else(|| {
                Diagnostic::new(format!("in `{}`: `{oracle}` is not an oracle", self.name))
            })?;
            let named = named(on)?;
            if is_wanted(&named)
                && !self
                    .violations(&world, named.semantics)?
                    .iter()
                    .any(|it| it.oracle == oracle && it.resource == *resource)
            {
                replayed.mismatches.push(self.mismatch(
                    on,
                    None,
                    format!("`{oracle}` does not report `{resource}`"),
                ));
            }
        }
        if self.case.finds.as_ref().is_some_and(Vec::is_empty)
            && is_wanted(&NamedSemantics::latest())
        {
            let found = self.unclaimed(&world)?.into_iter();
            replayed.mismatches.extend(found.map(|Reported { oracle, resource }| {
                self.mismatch(
                    "latest",
                    None,
                    format!("`{oracle}` reports `{resource}`, but no finding is claimed"),
                )
            }));
        }
        for named in [NamedSemantics::old(), NamedSemantics::latest(), NamedSemantics::fixed()] {
            let violations = self.violations(&world, named.semantics);
            if named.release.is_none() && self.case.recorded.is_empty() {
                violations.clone()?;
            }
            replayed.broken.push((
                named.name,
                violations.ok().map(|all| all.into_iter().map(|it| it.oracle).collect()),
            ));
        }
        Ok(replayed)
    }

    fn mismatch(&self, release: &str, step: Option<usize>, detail: String) -> ReplayMismatch {
        ReplayMismatch { case: self.name.into(), release: release.into(), step, detail }
    }

    fn compare(
        &self,
        world: &World,
        named: &NamedSemantics,
        recorded: &[Record],
    ) -> Vec<ReplayMismatch> {
        let language = named.release.map(|it| it.features);
        let simulated =
            match world.clone().run_with_features(language, named.semantics, &self.case.steps) {
                Ok(simulated) => simulated,
                Err(failure) => {
                    return vec![self.mismatch(
                        &named.name,
                        None,
                        format!("the simulation cannot run it: {failure}"),
                    )];
                }
            };
        let of_step = |at: usize| {
            let lines = differences(recorded.get(at), simulated.get(at));
            (!lines.is_empty()).then(|| self.mismatch(&named.name, Some(at + 1), lines.join("; ")))
        };
        (0..recorded.len().max(simulated.len())).filter_map(of_step).collect()
    }

    /// What the oracles report for the case's steps.
    fn violations(
        &self,
        world: &World,
        semantics: Semantics,
    ) -> Result<BTreeSet<Reported>, Diagnostic> {
        let mut found = BTreeSet::new();
        trial::follow(world.clone(), &self.case.steps, semantics, |trial, _| {
            found.extend(invariants::judge(trial, invariants::ALL).into_iter().map(|it| {
                Reported { oracle: it.oracle, resource: trial.config().describe(it.node) }
            }));
            None::<()>
        })?;
        Ok(found)
    }

    /// What the oracles report on the latest release, for the steps or for any edit that `check` tries.
    fn unclaimed(&self, world: &World) -> Result<BTreeSet<Reported>, Diagnostic> {
        let (config, latest) = (world.config(), NamedSemantics::latest());
        let mut found = self.violations(world, latest.semantics)?;
        let given = RootOptions {
            semantics: vec![latest],
            values: self.case.vars.clone(),
            workspace: self.case.workspace.clone(),
            load: config.options.clone(),
            ..RootOptions::default()
        };
        let options = Options { given, ..Options::default() };
        let report = tfchurn_check::check_folder(config.folder.clone(), &options, &())?;
        found.extend(
            report
                .findings
                .into_iter()
                .map(|it| Reported { oracle: it.oracle, resource: it.site.resource.to_string() }),
        );
        Ok(found)
    }
}
