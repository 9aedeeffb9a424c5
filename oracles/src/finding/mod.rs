//! A violation that has been run again in full: explained, graded and blamed.

mod blame;
mod edit;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use blame::Blame;
use serde::{Deserialize, Serialize};
use tfchurn_sim::address::Address;
use tfchurn_sim::plan::Action;
use tfchurn_sim::provider::Holding;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::source::{Place, Sources};
use tfchurn_sim::value::{Text, Value};

use crate::fix::Fix;
use crate::invariants::applies_cleanly::AppliesCleanly;
use crate::invariants::stable_identity::StableIdentity;
use crate::invariants::{Doubt, Explanation, Harm, Oracle, RootCause, Violation};
use crate::picture::Picture;
use crate::secrets::Disclosure;
use crate::trial::Trial;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
}

impl Severity {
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
    /// The root module in which it was found.
    pub folder: PathBuf,
    /// Other roots that have it too, through a module that they share.
    pub other_folders: BTreeSet<PathBuf>,
    /// An address without instance keys.
    pub resource: String,
    /// Where the resource is declared.
    pub declaration: Place,
    pub headline: String,
    /// The first is the line at fault.
    pub labels: Vec<(Place, String)>,
    pub victims: Vec<Address>,
    pub cascade: Vec<Address>,
    pub harm: Harm,
    /// Whether the plan replaces a victim.
    pub replaces: bool,
    /// The worst that is lost with a victim.
    pub holds: Option<Holding>,
    /// Each step in words, with the old values.
    pub edits: Vec<String>,
    pub details: Vec<String>,
    pub help: String,
    pub cause: RootCause,
    /// The output of a called module that makes the keys which shift. Other folders may share it.
    pub key_maker: Option<Place>,

    /// With `steps`, a case that reproduces it.
    pub vars: BTreeMap<Text, Value>,
    pub steps: Vec<Step>,
    /// The inputs that the last step edits, or what it taints.
    pub inputs: Vec<String>,
    /// The semantics under which it was found.
    pub on: String,
    pub blame: Blame,
    pub fix: Option<Fix>,
    pub picture: Option<Picture>,
}

impl Finding {
    /// With the code quoted from `sources`. `phrase` says what the trial's step does.
    pub fn new(
        trial: &Trial,
        violation: &Violation,
        explanation: Explanation,
        phrase: &str,
        sources: &Sources,
    ) -> Finding {
        let (config, node) = (trial.config(), &trial.config()[violation.node]);
        let severity = Severity::of(violation, &explanation);
        let Explanation { effect, labels, mut details, cascade, doubt, help, cause } = explanation;
        let holding = |address: &Address| config.resource(&address.resource)?.facts.as_ref()?.holds;
        let holds = violation
            .victims
            .iter()
            .chain(&cascade)
            .filter_map(holding)
            .max()
            .filter(|_| violation.harm > Harm::InPlace);
        let is_refusal = violation.oracle == AppliesCleanly.name();
        if holds == Some(Holding::Data)
            && !is_refusal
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
        Finding {
            oracle: violation.oracle,
            folder: config.folder.root().map(Into::into).unwrap_or_default(),
            other_folders: BTreeSet::new(),
            resource: config.describe(violation.node),
            declaration: sources.place(node.span),
            headline: format!("{phrase} {effect}"),
            labels: labels
                .into_iter()
                .map(|label| (sources.place(label.span), label.text))
                .collect(),
            victims: violation.victims.clone(),
            harm: violation.harm,
            replaces: trial.plan.as_ref().is_ok_and(|plan| {
                violation.victims.iter().any(|it| plan.action(it) == Some(Action::Replace))
            }),
            edits: edit::describe(trial),
            vars: BTreeMap::new(),
            steps: vec![trial.step.clone()],
            inputs: Vec::new(),
            on: String::new(),
            blame: Blame::default(),
            key_maker: None,
            fix: None,
            picture: None,
            severity,
            cascade,
            holds,
            details,
            help,
            cause,
        }
    }

    /// Leaves out of its sentences each value that is neither listed nor on a line that it quotes.
    pub fn censor(&mut self, disclosure: &Disclosure) {
        let mut listed = disclosure.clone();
        listed.list_addresses(self.victims.iter().chain(&self.cascade));
        self.labels.iter().for_each(|(place, _)| listed.list_line(place));
        let labels = self.labels.iter_mut().map(|(_, label)| label);
        for sentence in self.edits.iter_mut().chain(&mut self.details).chain(labels) {
            *sentence = listed.censor(sentence);
        }
    }

    /// The line at fault.
    pub fn place(&self) -> &Place {
        self.labels.first().map_or(&self.declaration, |(place, _)| place)
    }

    /// The gravest sorts first.
    pub fn rank(&self) -> impl Ord + use<> {
        let damage =
            (self.severity, self.harm, self.holds, self.victims.len() + self.cascade.len());
        (std::cmp::Reverse(damage), self.folder.clone(), self.resource.clone(), self.oracle)
    }
}

/// Findings in order, with those of one root cause together under the gravest.
pub fn by_cause(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let mut groups: Vec<Vec<&Finding>> = Vec::new();
    for finding in findings {
        let is_same = |first: &Finding| {
            first.folder == finding.folder
                && match (&first.cause, &finding.cause) {
                    (RootCause::Inputs(some), RootCause::Inputs(others)) => {
                        some.iter().any(|input| others.contains(input))
                    }
                    (one, other) => one == other && first.oracle == finding.oracle,
                }
        };
        let shares_keys = |other: &&Finding| {
            finding
                .key_maker
                .as_ref()
                .zip(other.key_maker.as_ref())
                .is_some_and(|(one, other)| one.identity() == other.identity())
        };
        match groups.iter_mut().find(|group| is_same(group[0]) || group.iter().any(shares_keys)) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    // A refusal that follows from a shift is cured by curing the shift, so that leads.
    for group in groups.iter_mut().filter(|it| it[0].oracle == AppliesCleanly.name()) {
        let is_shift =
            |it: &&Finding| it.oracle == StableIdentity.name() && it.severity == group[0].severity;
        if let Some(at) = group.iter().position(is_shift) {
            group[..=at].rotate_right(1);
        }
    }
    groups
}
