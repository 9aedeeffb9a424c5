//! A violation that has been run again in full: explained, graded and blamed.

mod blame;
mod grouping;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use blame::Blame;
pub use grouping::by_cause;
use serde::{Deserialize, Serialize};
use tfchurn_oracles::edit::{Edit, Occasion};
use tfchurn_oracles::invariants::{Doubt, Explanation, Harm, Oracle, RootCause, Traits, Violation};
use tfchurn_oracles::moved::MovedBlock;
use tfchurn_oracles::trial::Trial;
use tfchurn_project::FailOn;
use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::plan::{Action, Plan};
use tfchurn_sim::provider::Holding;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::source::{Place, Sources};
use tfchurn_sim::value::{Text, Value};
pub use values::ValueChange;

use crate::destroyed::Line;
use crate::fix::Fix;
use crate::picture::Picture;
use crate::secrets::Disclosure;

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
    /// Those that `diff` finds it in.
    pub environments: BTreeSet<String>,
    /// An address without instance keys.
    pub resource: String,
    pub declaration: Place,
    /// Where the user's own code asks for it, if it is in a module that is downloaded.
    pub call: Option<Place>,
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
    /// What its reader needs in order to weigh it, such as why it is only a warning.
    pub caveats: Vec<String>,
    /// The rest, such as an argument's old and new values.
    pub details: Vec<String>,
    pub help: String,
    /// The `moved` blocks that are missing, each with the folder of the module that it belongs in.
    pub moved: BTreeSet<(PathBuf, MovedBlock)>,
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
    /// Whether the first step only gives stand-ins and data sources their starting values.
    pub has_setup: bool,
    /// Whether the keys of its instances may come from values that are not the user's.
    pub has_guessed_keys: bool,
    /// The name of the semantics under which it was found.
    pub on: String,
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub root: RootCause,
    /// The output of a called module that makes the keys which shift. Other folders may share it.
    pub key_maker: Option<Place>,
    /// The line of a revision that brings it about.
    pub line: Option<Line>,
    pub blame: Blame,
    traits: Traits,
}

pub(crate) fn replaces_a_victim(trial: &Trial, violation: &Violation) -> bool {
    let is_replaced = |plan: &Plan, victim| plan.action(victim) == Some(Action::Replace);
    trial.plan.as_ref().is_ok_and(|plan| violation.victims.iter().any(|it| is_replaced(plan, it)))
}

/// Whether an instance that is replaced by hand takes down those at other keys.
fn harms_other_elements(edit: &Edit, violation: &Violation, oracle: &dyn Oracle) -> bool {
    let (Edit::Taint(own) | Edit::Vanish(own)) = edit else { return false };
    let keys = |it: &Address| {
        Vec::from_iter(
            it.module_keys.iter().chain([&it.key]).filter(|it| **it != Key::None).cloned(),
        )
    };
    let is_other = |victim: &Address| {
        keys(victim)
            .iter()
            .zip(keys(own))
            .any(|(a, b)| *a != b && std::mem::discriminant(a) == std::mem::discriminant(&b))
    };
    !oracle.traits().spares_victims && violation.victims.iter().any(is_other)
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
        let Explanation {
            effect,
            labels,
            details,
            cascade,
            doubt,
            help,
            cause,
            hits_bystanders,
            moved,
        } = explanation;
        let holding = |address: &Address| {
            let resource = config
                .resource(&address.resource)
                .or_else(|| trial.before.world.config().resource(&address.resource));
            resource?.facts.as_ref()?.holds
        };
        let holds = violation.victims.iter().chain(&cascade).filter_map(holding).max();
        let holds = holds.filter(|_| violation.harm > Harm::InPlace);
        let loses_data = holds == Some(Holding::Data) && !oracle.traits().spares_victims;
        let mut caveats = Vec::new();
        if loses_data && violation.victims.iter().any(|it| holding(it) == holds) {
            caveats.push("data is lost with each one that is destroyed".into());
        }
        let is_grave =
            loses_data || hits_bystanders || harms_other_elements(&edit, violation, oracle);
        let excuse = match (doubt, violation.harm, edit.occasion()) {
            (Some(Doubt::Assumed(what)), ..) => Some(format!("assumed: {what}")),
            (_, Harm::AssumedLoss, _) => Some(
                "assumed: this change forces replacement; `tfchurn learn` asks the provider".into(),
            ),
            (Some(Doubt::Since(why)), ..) => Some(format!("a warning, since {why}")),
            (_, Harm::Loss, Occasion::LastOneGoes) => {
                Some("a warning, since it takes the last one going".into())
            }
            (_, Harm::Loss, Occasion::Caller) => {
                Some("a warning, since no caller in the repository does so".into())
            }
            (_, Harm::Loss, Occasion::ByHand) if !is_grave => {
                Some("a warning, since it takes a change by hand and no data is lost".into())
            }
            _ => None,
        };
        let is_error =
            violation.harm == Harm::Loss && excuse.is_none() && edit.occasion() != Occasion::World;
        let severity = if is_error { Severity::Error } else { Severity::Warning };
        caveats.extend(excuse);
        let labels = labels.into_iter().map(|it| (sources.place(it.span), it.text)).collect();
        let (victims, replaces) = (violation.victims.clone(), replaces_a_victim(trial, violation));
        Finding {
            oracle: violation.oracle,
            severity,
            site: Site {
                folder: config.folder.home().map(Into::into).unwrap_or_default(),
                call: downloading_call(config, violation.node)
                    .map(|it| sources.place(config[it].span)),
                other_folders: BTreeSet::new(),
                environments: BTreeSet::new(),
                resource: config.describe(violation.node),
                declaration: sources.place(config[violation.node].span),
            },
            impact: Impact { victims, cascade, harm: violation.harm, replaces, holds },
            account: Account {
                effect,
                labels,
                caveats,
                details,
                help,
                moved: placed(config, moved),
            },
            scenario: Scenario {
                changes: values::changes(trial),
                steps: vec![trial.step.clone()],
                ..Scenario::of(edit)
            },
            cause: Cause::new(cause, oracle.traits()),
            fix: None,
            picture: None,
        }
    }

    /// One that comes from comparing two versions, and not from an oracle's explanation.
    pub(crate) fn of_revision(
        rule: &'static str,
        severity: Severity,
        resource: String,
        account: Account,
    ) -> Finding {
        let (folder, other_folders, environments) = Default::default();
        let declaration = account.labels[0].0.clone();
        Finding {
            oracle: rule,
            impact: Impact {
                victims: Vec::new(),
                cascade: Vec::new(),
                harm: Harm::Loss,
                replaces: false,
                holds: None,
            },
            scenario: Scenario::of(Edit::Revise),
            cause: Cause::new(RootCause::Inputs(vec![resource.as_str().into()]), Traits::default()),
            site: Site { folder, other_folders, environments, resource, declaration, call: None },
            fix: None,
            picture: None,
            severity,
            account,
        }
    }

    /// Takes in the same finding from another root or environment.
    pub(crate) fn absorb(&mut self, other: Finding) {
        self.site
            .other_folders
            .extend(Some(other.site.folder).filter(|it| *it != self.site.folder));
        self.site.environments.extend(other.site.environments);
        self.account.moved.extend(other.account.moved);
    }

    pub(crate) fn is_shift(&self) -> bool {
        self.cause.traits.finds_shifts
    }

    pub(crate) fn spares_victims(&self) -> bool {
        self.cause.traits.spares_victims
    }

    /// Makes it a warning, for the reason given.
    pub(crate) fn soften(&mut self, since: &str) {
        self.severity = Severity::Warning;
        self.account.caveats.retain(|it| !it.starts_with("a warning"));
        self.account.caveats.push(format!("a warning, since {since}"));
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
            .chain(&mut self.account.caveats)
            .chain(labels)
        {
            *sentence = listed.censor(sentence);
        }
    }

    /// The line at fault.
    pub fn place(&self) -> &Place {
        self.account.labels.first().map_or(&self.site.declaration, |(place, _)| place)
    }

    /// The same, but in the user's own files, where a review or an annotation can point.
    pub fn own_place(&self) -> &Place {
        self.site.call.as_ref().unwrap_or(self.place())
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

pub(crate) fn downloading_call(config: &Config, node: NodeId) -> Option<NodeId> {
    config
        .calls_around(node)
        .filter(|call| config.module_called(*call).is_some_and(|it| config[it].is_installed))
        .last()
}

/// A block that names the keys of a Terragrunt unit belongs in the unit, and not in the code that it shares.
fn placed(config: &Config, blocks: Vec<MovedBlock>) -> BTreeSet<(PathBuf, MovedBlock)> {
    let folder = |block: &MovedBlock| {
        let home = config.folder.home().filter(|it| {
            config.folder.root() != Some(it) && block.within.is_empty() && !block.suits_any_values()
        });
        let module = config.modules.iter().find(|it| it.path == block.within)?;
        Some(home.map_or_else(|| config.folder.full_path(&module.folder), Into::into))
    };
    blocks
        .into_iter()
        .filter_map(|it| Some((folder(&it)?, MovedBlock { within: Vec::new(), ..it })))
        .collect()
}

impl Scenario {
    fn of(edit: Edit) -> Scenario {
        let (changes, vars, steps, on) = Default::default();
        Scenario { edit, changes, vars, steps, has_setup: false, has_guessed_keys: false, on }
    }
}

impl Cause {
    fn new(root: RootCause, traits: Traits) -> Cause {
        Cause { root, key_maker: None, line: None, blame: Blame::default(), traits }
    }
}

impl Account {
    pub(crate) fn new(
        effect: impl Into<String>,
        place: Place,
        label: impl Into<String>,
        help: &str,
    ) -> Account {
        let (caveats, details, moved) = Default::default();
        Account {
            effect: effect.into(),
            labels: vec![(place, label.into())],
            caveats,
            details,
            help: help.into(),
            moved,
        }
    }

    pub fn notes(&self) -> impl Iterator<Item = &String> {
        self.details.iter().chain(&self.caveats)
    }
}
