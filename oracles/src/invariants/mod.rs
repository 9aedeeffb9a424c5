//! The oracles, and the violations that they report. Each public module holds one oracle, and the
//! module's doc comment is that oracle's manual page.

mod explanation;
mod pending;
mod reassignment;
mod remedy;

use std::collections::BTreeMap;

pub use explanation::{Explanation, Label, Mitigation, RootCause};
pub use remedy::{CodeEdit, Remedy};
use tfchurn_sim::address::Address;
use tfchurn_sim::config::NodeId;
use tfchurn_sim::plan::{Action, Change};

use crate::trial::Trial;

/// The check for one property that every step should have.
pub trait Oracle: Sync {
    /// The name that users know it by, such as `stable-identity`.
    fn name(&self) -> &'static str;

    /// Finds the violations in a trial. This runs on every step of a search, so it should ask the
    /// trial for no more than it needs.
    fn judge(&self, trial: &Trial) -> Vec<Violation>;

    /// Describes a violation for the user. This runs only for violations that are reported.
    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let span = trial.config()[violation.node].span;
        Explanation::new(format!("breaks `{}`", self.name()), Label::new(span, "declared here"))
    }

    /// How a search and a report treat this oracle's violations.
    fn traits(&self) -> Traits {
        Traits::default()
    }

    /// Whether a user would want to hear of a violation that a search found.
    fn is_worth_reporting(&self, _trial: &Trial, _violation: &Violation) -> bool {
        true
    }

    /// An extra note for a finding, from an apply in the order that `seed` selects.
    fn remark(&self, _trial: &Trial, _violation: &Violation, _seed: u64) -> Option<String> {
        None
    }
}

/// Flags that tell a search and a report how to treat an oracle.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// The oracle can find something in the first apply that a later plan with no edit would not show.
    pub judges_first_apply: bool,
    /// The oracle judges only the plan, so it may find more under an older release.
    pub judges_older_releases: bool,
    /// The oracle judges the edits that make an input unknown until apply.
    pub judges_hidden_inputs: bool,
    /// The oracle judges switching a flag even where that gives an instance another name or parent.
    pub judges_switches: bool,
    /// The oracle's victims are not destroyed, so their data is not lost.
    pub victims_are_not_destroyed: bool,
    /// The oracle finds shifts. Keying the instances by name fixes a shift, and also fixes what other
    /// oracles report about those instances in the same step.
    pub finds_shifts: bool,
    /// A careless change to the code violates the oracle, even under a perfect planner.
    pub is_violated_by_revisions: bool,
    /// The oracle's violations are often just a consequence of a shift, which is then reported first.
    pub is_often_caused_by_shift: bool,
    /// The oracle's violations would surprise even someone who replaces an instance by hand.
    pub is_unexpected_after_taint: bool,
}

/// The violations that `oracles` find in a trial. There are none if the step cannot be carried out.
pub fn judge(trial: &Trial, oracles: &[&dyn Oracle]) -> Vec<Violation> {
    let judging = if trial.is_feasible() { oracles } else { &[] };
    judging.iter().flat_map(|oracle| oracle.judge(trial)).collect()
}

/// What an oracle saw in one declaration.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    /// The oracle's name.
    pub oracle: &'static str,
    /// The declaration.
    pub node: NodeId,
    /// The instances that are directly harmed. Empty when a plan fails.
    pub victims: Vec<Address>,
    /// The worst harm to any victim.
    pub harm: Harm,
}

/// How bad a violation is, from the mildest to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    /// Nothing is destroyed, as in an update in place.
    InPlace,
    /// The edit does call for a replacement, but the object is costly to replace.
    Rebuild,
    /// A replacement, if our guess about the provider is right.
    AssumedLoss,
    /// Something is destroyed or lost, or a plan or an apply fails.
    Loss,
}

impl Harm {
    /// The harm of an unwanted `change`.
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
            let violation = by_node.entry(node).or_insert(Violation {
                oracle,
                node,
                victims: Vec::new(),
                harm,
            });
            violation.victims.push(address.clone());
            violation.harm = violation.harm.max(harm);
        }
        for violation in by_node.values_mut() {
            violation.victims.sort();
            violation.victims.dedup();
        }
        by_node.into_values().collect()
    }

    /// One violation for each resource among `changes`, with the harm of their actions.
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

        /// Every built-in oracle.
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

/// The built-in oracle with this name.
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
