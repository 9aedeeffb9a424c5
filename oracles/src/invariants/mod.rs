//! The oracles. Each file holds one, and its doc comment is its manual page.

mod drift;
mod explanation;
mod pending;
mod remedy;

use std::collections::BTreeMap;

pub use explanation::{Doubt, Explanation, Label, RootCause};
pub use remedy::{CodeEdit, Remedy};
use tfchurn_sim::address::Address;
use tfchurn_sim::config::NodeId;
use tfchurn_sim::plan::{Action, Change};

use crate::trial::Trial;

/// A promise about a step.
pub trait Oracle: Sync {
    fn name(&self) -> &'static str;

    /// Runs on every step of a search, so it should ask the trial for no more than it needs.
    fn judge(&self, trial: &Trial) -> Vec<Violation>;

    /// Runs only for what is reported.
    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let span = trial.config()[violation.node].span;
        Explanation::new(format!("breaks `{}`", self.name()), Label::new(span, "declared here"))
    }

    /// How a search and a report treat what it finds.
    fn traits(&self) -> Traits {
        Traits::default()
    }

    /// Whether a user would want to hear of a violation that a search came upon.
    fn is_worth_reporting(&self, _trial: &Trial, _violation: &Violation) -> bool {
        true
    }

    /// A last note on a finding, from an apply in the order of `seed`.
    fn remark(&self, _trial: &Trial, _violation: &Violation, _seed: u64) -> Option<String> {
        None
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// It can see something in the first apply that a later plan with no edit would not show.
    pub judges_first_apply: bool,
    /// It judges the plan alone, and an older release can plan worse.
    pub judges_older_releases: bool,
    /// A value that a caller only knows after apply is fair to try on it.
    pub judges_hidden_inputs: bool,
    /// Its victims are left standing, so what they hold is not lost.
    pub spares_victims: bool,
    /// It finds instances whose keys shift. Keying them by name cures that, and with it whatever
    /// else the same step does to them.
    pub finds_shifts: bool,
    /// A careless revision of the code breaks it, under any planner.
    pub faults_revisions: bool,
    /// What it finds often only follows from a shift, which then leads the report.
    pub follows_shifts: bool,
    /// Whoever replaces an instance by hand does not expect what it finds.
    pub faults_taints: bool,
}

/// What `oracles` see in a trial. They have nothing to say about a step that cannot be carried out.
pub fn judge(trial: &Trial, oracles: &[&dyn Oracle]) -> Vec<Violation> {
    let judging = if trial.is_feasible() { oracles } else { &[] };
    judging.iter().flat_map(|oracle| oracle.judge(trial)).collect()
}

/// What an oracle saw in one declaration.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub oracle: &'static str,
    pub node: NodeId,
    /// The instances that are directly harmed. Empty when a plan fails.
    pub victims: Vec<Address>,
    pub harm: Harm,
}

/// From the mildest to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    InPlace,
    /// A replacement that the edit does call for, of something that is costly to replace.
    Rebuild,
    /// A replacement, if our guess about the provider is right.
    AssumedLoss,
    /// Something is destroyed or lost, or a plan or an apply fails.
    Loss,
}

impl Harm {
    pub fn of(change: &Change) -> Harm {
        match change.action {
            Action::Replace if change.is_assumed() => Harm::AssumedLoss,
            Action::Replace | Action::Delete => Harm::Loss,
            _ => Harm::InPlace,
        }
    }
}

impl Violation {
    /// One violation for each resource among the victims.
    pub fn group<'a>(
        oracle: &'static str,
        victims: impl IntoIterator<Item = (NodeId, &'a Address, Harm)>,
    ) -> Vec<Violation> {
        let mut by_node: BTreeMap<NodeId, Violation> = BTreeMap::new();
        for (node, address, harm) in victims {
            let own = by_node.entry(node).or_insert(Violation {
                oracle,
                node,
                victims: Vec::new(),
                harm,
            });
            own.victims.push(address.clone());
            own.harm = own.harm.max(harm);
        }
        for own in by_node.values_mut() {
            own.victims.sort();
            own.victims.dedup();
        }
        by_node.into_values().collect()
    }

    pub fn of_changes<'a>(
        oracle: &'static str,
        changes: impl IntoIterator<Item = &'a Change>,
    ) -> Vec<Violation> {
        Violation::group(
            oracle,
            changes.into_iter().filter_map(|it| Some((it.node?, &it.address, Harm::of(it)))),
        )
    }
}

macro_rules! oracles {
    ($($module:ident :: $oracle:ident),+ $(,)?) => {
        $(pub mod $module;)+

        pub const ALL: &[&dyn Oracle] = &[$(&$module::$oracle),+];

        const SOURCES: &[&str] = &[$(include_str!(concat!(stringify!($module), ".rs"))),+];
    };
}

oracles! {
    unchanged_referent::UnchangedReferent,
    stable_identity::StableIdentity,
    no_recreation::NoRecreation,
    converges::Converges,
    no_stale_reference::NoStaleReference,
    plannable::Plannable,
    applies_cleanly::AppliesCleanly,
    single_writer::SingleWriter,
    target_scope::TargetScope,
    plan_is_kept::PlanIsKept,
}

pub fn named(name: &str) -> Option<&'static dyn Oracle> {
    ALL.iter().copied().find(|oracle| oracle.name() == name)
}

/// The manual page of a built-in oracle, in Markdown. Its first paragraph is the promise.
pub fn manual(name: &str) -> Option<String> {
    let source = SOURCES[ALL.iter().position(|oracle| oracle.name() == name)?];
    let lines = source.lines().map_while(|line| line.strip_prefix("//!"));
    Some(lines.map(|line| format!("{}\n", line.strip_prefix(' ').unwrap_or(line))).collect())
}

/// The first paragraph of an oracle's page, on one line.
pub fn promise(name: &str) -> String {
    manual(name).unwrap_or_default().split("\n\n").next().unwrap_or_default().replace('\n', " ")
}
