//! A violation that has been run again in full: explained, graded and blamed.

mod blame;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use blame::Blame;
use serde::{Deserialize, Serialize};
use tfchurn_oracles::edit::Edit;
use tfchurn_project::FailOn;
use tfchurn_sim::address::Address;
use tfchurn_sim::plan::{Action, Plan};
use tfchurn_sim::provider::Holding;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::source::{Place, Sources};
use tfchurn_sim::value::{Text, Value};
pub use values::ValueChange;

use crate::fix::Fix;
use crate::picture::Picture;
use crate::secrets::Disclosure;
use tfchurn_oracles::invariants::{Doubt, Explanation, Harm, Oracle, RootCause, Traits, Violation};
use tfchurn_oracles::trial::Trial;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
}

impl Severity {
    pub fn fails(self, threshold: FailOn) -> bool {
        threshold == FailOn::Warning || (threshold == FailOn::Error && self == Severity::Error)
    }

    /// An error is a loss that rests on no guess and was not asked for.
    pub fn of(violation: &Violation, explanation: &Explanation) -> Severity {
        if violation.harm == Harm::Loss && explanation.doubt.is_none() {
            Severity::Error
        } else {
            Severity::Warning
        }
    }
}

impl std::fmt::Display for Severity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub oracle: &'static str,
    pub severity: Severity,
    pub site: Site,
    pub impact: Impact,
    pub account: Account,
    pub scenario: Scenario,
    pub cause: Cause,
    pub fix: Option<Fix>,
    pub picture: Option<Picture>,
}

/// The resource that a finding is about.
#[derive(Clone, Debug)]
pub struct Site {
    /// The root module in which it was found.
    pub folder: PathBuf,
    /// Other roots that have it too, through a module that they share.
    pub other_folders: BTreeSet<PathBuf>,
    /// An address without instance keys.
    pub resource: String,
    pub declaration: Place,
}

#[derive(Clone, Debug)]
pub struct Impact {
    pub victims: Vec<Address>,
    /// What changes only because the victims do.
    pub cascade: Vec<Address>,
    pub harm: Harm,
    /// Whether the plan replaces a victim.
    pub replaces: bool,
    /// The worst that is lost with a victim.
    pub holds: Option<Holding>,
}

/// What the oracle says of it.
#[derive(Clone, Debug)]
pub struct Account {
    /// The rest of a sentence that starts with the edit.
    pub effect: String,
    /// The first is the line at fault.
    pub labels: Vec<(Place, String)>,
    pub details: Vec<String>,
    pub help: String,
}

/// How to bring it about.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// What the last step does.
    pub edit: Edit,
    pub changes: Vec<ValueChange>,
    /// With `steps`, a case that reproduces it.
    pub vars: BTreeMap<Text, Value>,
    pub steps: Vec<Step>,
    /// The name of the semantics under which it was found.
    pub on: String,
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub root: RootCause,
    /// The output of a called module that makes the keys which shift. Other folders may share it.
    pub key_maker: Option<Place>,
    pub blame: Blame,
    traits: Traits,
}

pub(crate) fn replaces_a_victim(trial: &Trial, violation: &Violation) -> bool {
    let is_replaced = |plan: &Plan, victim| plan.action(victim) == Some(Action::Replace);
    trial.plan.as_ref().is_ok_and(|plan| violation.victims.iter().any(|it| is_replaced(plan, it)))
}

impl Finding {
    /// Asks `oracle` to explain its `violation`, and quotes the code from `sources`.
    pub fn new(
        trial: &Trial,
        oracle: &dyn Oracle,
        violation: &Violation,
        edit: Edit,
        sources: &Sources,
    ) -> Finding {
        let (config, explanation) = (trial.config(), oracle.explain(trial, violation));
        let severity = Severity::of(violation, &explanation);
        let Explanation { effect, labels, mut details, cascade, doubt, help, cause } = explanation;
        let holding = |address: &Address| config.resource(&address.resource)?.facts.as_ref()?.holds;
        let holds = violation.victims.iter().chain(&cascade).filter_map(holding).max();
        let holds = holds.filter(|_| violation.harm > Harm::InPlace);
        if holds == Some(Holding::Data)
            && !oracle.traits().spares_victims
            && violation.victims.iter().any(|it| holding(it) == holds)
        {
            details.push("data is lost with each one that is destroyed".into());
        }
        details.extend(match doubt {
            Some(Doubt::Assumed(what)) => Some(format!("assumed: {what}")),
            Some(Doubt::AskedFor) => Some("a warning, since `ignore_changes` asks for it".into()),
            None => (violation.harm == Harm::AssumedLoss).then(|| {
                "assumed: this change forces replacement; there are no facts on it".into()
            }),
        });
        let labels = labels.into_iter().map(|it| (sources.place(it.span), it.text)).collect();
        let (victims, replaces) = (violation.victims.clone(), replaces_a_victim(trial, violation));
        Finding {
            oracle: violation.oracle,
            severity,
            site: Site {
                folder: config.folder.root().map(Into::into).unwrap_or_default(),
                other_folders: BTreeSet::new(),
                resource: config.describe(violation.node),
                declaration: sources.place(config[violation.node].span),
            },
            impact: Impact { victims, cascade, harm: violation.harm, replaces, holds },
            account: Account { effect, labels, details, help },
            scenario: Scenario {
                edit,
                changes: values::changes(trial),
                vars: BTreeMap::new(),
                steps: vec![trial.step.clone()],
                on: String::new(),
            },
            cause: Cause {
                root: cause,
                key_maker: None,
                blame: Blame::default(),
                traits: oracle.traits(),
            },
            fix: None,
            picture: None,
        }
    }

    /// Leaves out of its sentences each value that is neither listed nor on a line that it quotes.
    pub(crate) fn censor(&mut self, disclosure: &Disclosure) {
        let mut listed = disclosure.clone();
        listed.list_addresses(self.impact.victims.iter().chain(&self.impact.cascade));
        self.account.labels.iter().for_each(|(place, _)| listed.list_line(place));
        let labels = self.account.labels.iter_mut().map(|(_, label)| label);
        for sentence in self
            .scenario
            .changes
            .iter_mut()
            .flat_map(ValueChange::texts)
            .chain(&mut self.account.details)
            .chain(labels)
        {
            *sentence = listed.censor(sentence);
        }
    }

    /// The line at fault.
    pub fn place(&self) -> &Place {
        self.account.labels.first().map_or(&self.site.declaration, |(place, _)| place)
    }

    /// The gravest sorts first.
    pub fn rank(&self) -> impl Ord + use<> {
        let damage = (
            self.severity,
            self.impact.harm,
            self.impact.holds,
            self.impact.victims.len() + self.impact.cascade.len(),
        );
        (
            std::cmp::Reverse(damage),
            self.site.folder.clone(),
            self.site.resource.clone(),
            self.oracle,
        )
    }
}

/// Findings in order, with those of one root cause together under the gravest.
pub fn by_cause(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let mut groups: Vec<Vec<&Finding>> = Vec::new();
    for finding in findings {
        let is_same = |first: &Finding| {
            first.site.folder == finding.site.folder
                && match (&first.cause.root, &finding.cause.root) {
                    (RootCause::Inputs(some), RootCause::Inputs(others)) => {
                        some.iter().any(|input| others.contains(input))
                    }
                    (one, other) => one == other && first.oracle == finding.oracle,
                }
        };
        let shares_keys = |other: &&Finding| {
            finding
                .cause
                .key_maker
                .as_ref()
                .zip(other.cause.key_maker.as_ref())
                .is_some_and(|(one, other)| one.identity() == other.identity())
        };
        match groups.iter_mut().find(|group| is_same(group[0]) || group.iter().any(shares_keys)) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    // A refusal that follows from a shift is cured by curing the shift, so that leads.
    for group in groups.iter_mut().filter(|it| it[0].cause.traits.follows_shifts) {
        let is_shift =
            |it: &&Finding| it.cause.traits.finds_shifts && it.severity == group[0].severity;
        if let Some(at) = group.iter().position(is_shift) {
            group[..=at].rotate_right(1);
        }
    }
    groups
}
