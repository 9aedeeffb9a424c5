//! A finding: an oracle's violation with its explanation, severity and cause, as a user reads it.

mod account;
mod blame;
mod grouping;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

pub use account::{Caveat, FindingText, Fix};
pub use blame::Blame;
pub use grouping::{by_cause, joint_effect};
use tfchurn_oracles::edit::Edit;
use tfchurn_oracles::invariants::{self, Explanation, Harm, Oracle, RootCause, Traits, Violation};
use tfchurn_oracles::moved::MovedBlock;
use tfchurn_oracles::trial::Trial;
use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::plan::{Action, Plan};
use tfchurn_sim::provider::{Holding, Stores, TypeFacts};
use tfchurn_sim::scenario::Step;
use tfchurn_sim::source::{Place, Sources};
use tfchurn_sim::value::{Text, Value};
pub use values::ValueChange;

use super::destroyed::SourceLine;
use super::picture::Picture;
pub use super::resource_id::ResourceId;
pub use super::severity::{Downgrade, Severity};
use super::severity::{FindingTrigger, Stakes, grade};
use crate::secrets::Disclosure;

/// One problem with one resource.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The name of the oracle or rule that reports it.
    pub oracle: &'static str,
    pub severity: Severity,
    pub site: FindingSite,
    pub impact: Impact,
    /// The text that a report shows: the effect, labels, notes and advice.
    pub text: FindingText,
    pub scenario: Scenario,
    pub cause: FindingCause,
    pub fix: Option<Fix>,
    /// The instance graph, if the report is to draw one.
    pub picture: Option<Picture>,
    /// What caused the finding. It is kept so that the severity can be computed again when a
    /// `Downgrade` is added.
    trigger: FindingTrigger,
}

/// The resource that a finding is about.
#[derive(Clone, Debug)]
pub struct FindingSite {
    /// The root module in which it was found.
    pub folder: PathBuf,
    /// Other roots that have the same finding, through a shared module.
    pub other_folders: BTreeSet<PathBuf>,
    /// The environments in which `diff` finds it.
    pub environments: BTreeSet<String>,
    pub resource: ResourceId,
    pub declaration: Place,
    /// If the resource is in a downloaded module, the call in the user's code that leads to it.
    pub call: Option<Place>,
}

/// The instances that a finding harms, and how badly.
#[derive(Clone, Debug)]
pub struct Impact {
    /// The instances that are harmed directly.
    pub victims: Vec<Address>,
    /// The instances that change only because the victims do.
    pub cascade: Vec<Address>,
    pub harm: Harm,
    /// Whether the plan replaces a victim.
    pub replaces: bool,
    /// The most valuable thing that is lost with a victim or an instance in the cascade.
    pub holds: Option<Holding>,
    /// The most valuable kind of data that those instances store.
    pub stores: Stores,
}

/// How to reproduce a finding.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// What the last step does.
    pub edit: Edit,
    pub changes: Vec<ValueChange>,
    /// The starting values. With `steps`, they form a case that reproduces the finding.
    pub vars: BTreeMap<Text, Value>,
    pub steps: Vec<Step>,
    /// Whether the first of `steps` is only setup, and not an edit. It sets the starting values
    /// that `vars` cannot hold, such as those of literals and data files.
    pub has_setup: bool,
    /// Whether it starts from an example's values or invented ones, and not from the user's.
    pub has_other_values: bool,
    /// The name of the semantics under which it was found.
    pub semantics: String,
}

/// Where a finding comes from. Findings are grouped by it.
#[derive(Clone, Debug)]
pub struct FindingCause {
    pub root: RootCause,
    /// The output of a called module that produces the instance keys which shift. Findings in other
    /// roots that call the module may have the same output.
    pub key_output: Option<Place>,
    /// For `diff`, the changed line that causes the finding.
    pub line: Option<SourceLine>,
    pub blame: Blame,
    traits: Traits,
}

pub(crate) fn replaces_a_victim(trial: &Trial, violation: &Violation) -> bool {
    let is_replaced = |plan: &Plan, victim| plan.action(victim) == Some(Action::Replace);
    trial.plan.as_ref().is_ok_and(|plan| violation.victims.iter().any(|it| is_replaced(plan, it)))
}

/// Whether tainting or deleting one instance harms instances at other keys that do not depend on it.
fn harms_other_elements(
    trial: &Trial,
    edit: &Edit,
    violation: &Violation,
    oracle: &dyn Oracle,
) -> bool {
    let (Edit::Taint(tainted) | Edit::Vanish(tainted)) = edit else { return false };
    let keys = |it: &Address| {
        Vec::from_iter(
            it.module_keys.iter().chain([&it.key]).filter(|it| **it != Key::None).cloned(),
        )
    };
    let is_other = |victim: &Address| {
        keys(victim)
            .iter()
            .zip(keys(tainted))
            .any(|(a, b)| *a != b && std::mem::discriminant(a) == std::mem::discriminant(&b))
    };
    let is_unaffected = |it: &&Address| {
        trial.hindsight().is_ok_and(|known| known.needed_changes.change(it).is_none())
    };
    !oracle.traits().victims_are_not_destroyed
        && violation.victims.iter().filter(is_unaffected).any(is_other)
}

fn facts_of(trial: &Trial, address: &Address) -> Option<Arc<TypeFacts>> {
    let configs = [trial.config(), trial.before.world.config()];
    configs.into_iter().find_map(|it| it.resource(&address.resource))?.facts.clone()
}

impl Impact {
    fn of(trial: &Trial, violation: &Violation, cascade: Vec<Address>) -> Impact {
        let all = violation.victims.iter().chain(&cascade).filter_map(|it| facts_of(trial, it));
        let holders = all.clone().filter(|it| it.holds == Some(Holding::Data));
        Impact {
            stores: holders.map(|it| it.stores).max().unwrap_or_default(),
            holds: all.filter_map(|it| it.holds).max().filter(|_| violation.harm > Harm::InPlace),
            victims: violation.victims.clone(),
            harm: violation.harm,
            replaces: replaces_a_victim(trial, violation),
            cascade,
        }
    }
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
            mitigation: downgrade,
            help,
            remedies,
            harm_override: graded_as,
            cause,
            hits_bystanders,
            moved_blocks: moved,
        } = explanation;
        let impact = Impact::of(trial, violation, cascade);
        let holding = |address: &Address| facts_of(trial, address)?.holds;
        let holds = impact.holds;
        let loses_data = holds == Some(Holding::Data) && !oracle.traits().victims_are_not_destroyed;
        let mut caveats = Vec::new();
        if loses_data && violation.victims.iter().any(|it| holding(it) == holds) {
            caveats.push(Caveat::DataLoss);
        }
        let stakes = Stakes {
            loses_data,
            harms_others: hits_bystanders || harms_other_elements(trial, &edit, violation, oracle),
            is_avoidable: oracle.traits().is_unexpected_after_taint && violation.harm == Harm::Loss,
        };
        let harm = graded_as.unwrap_or(violation.harm);
        let trigger = FindingTrigger::Edit { occasion: edit.occasion(), harm, stakes };
        let (severity, downgrade) = grade(
            trigger,
            downgrade.map(|it| match it {
                invariants::Mitigation::Assumed(what) => Downgrade::Assumed(what),
                invariants::Mitigation::Because(why) => Downgrade::Because(why),
                invariants::Mitigation::AskedFor(what) => Downgrade::AskedFor(what),
            }),
        );
        caveats.extend(downgrade.map(Caveat::Doubt));
        let labels = labels.into_iter().map(|it| (sources.place(it.span), it.text)).collect();
        Finding {
            oracle: violation.oracle,
            severity,
            site: FindingSite {
                folder: config.folder.home().map(Into::into).unwrap_or_default(),
                call: downloading_call(config, violation.node)
                    .map(|it| sources.place(config[it].span)),
                other_folders: BTreeSet::new(),
                environments: BTreeSet::new(),
                resource: ResourceId::of(config, violation.node),
                declaration: sources.place(config[violation.node].span),
            },
            impact,
            text: FindingText {
                effect,
                labels,
                caveats,
                details,
                help: FindingText::help_with(remedies.first(), &help),
                remedies,
                fallback: help,
                moved: with_folders(config, moved),
            },
            scenario: Scenario {
                changes: values::changes(trial),
                steps: vec![trial.step.clone()],
                ..Scenario::of(values::with_member_named(trial, edit))
            },
            cause: FindingCause::new(cause, oracle.traits()),
            fix: None,
            picture: None,
            trigger,
        }
    }

    /// Creates a finding that comes from a rule, such as `destroys`, and not from an oracle. Its
    /// edit is set to [`Edit::Revise`], which the caller may change.
    pub(crate) fn of_rule(
        rule: &'static str,
        trigger: FindingTrigger,
        resource: ResourceId,
        account: FindingText,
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
                stores: Stores::default(),
            },
            scenario: Scenario::of(Edit::Revise),
            cause: FindingCause::new(
                RootCause::Inputs(vec![resource.as_str().into()]),
                Traits::default(),
            ),
            site: FindingSite {
                folder,
                other_folders,
                environments,
                resource,
                declaration,
                call: None,
            },
            fix: None,
            picture: None,
            severity: grade(trigger, None).0,
            trigger,
            text: account,
        }
    }

    /// Merges in the same finding from another root or environment.
    pub(crate) fn absorb(&mut self, other: Finding) {
        self.site
            .other_folders
            .extend(Some(other.site.folder).filter(|it| *it != self.site.folder));
        self.site.environments.extend(other.site.environments);
        self.text.moved.extend(other.text.moved);
    }

    /// Whether the finding is about instances whose keys shift.
    pub(crate) fn is_shift(&self) -> bool {
        self.cause.traits.finds_shifts
    }

    /// Whether the victims are harmed without being destroyed, so that their data is not lost.
    pub(crate) fn victims_are_not_destroyed(&self) -> bool {
        self.cause.traits.victims_are_not_destroyed
    }

    /// Computes the severity again with `downgrade` taken into account, which may lower it, and
    /// records the reason as a caveat.
    pub(crate) fn downgrade(&mut self, downgrade: Downgrade) {
        if self.severity == Severity::Note {
            return;
        }
        let (severity, downgrade) = grade(self.trigger, Some(downgrade));
        self.severity = severity;
        self.text
            .caveats
            .retain(|it| !matches!(it, Caveat::Doubt(earlier) if !earlier.is_assumption()));
        self.text.caveats.extend(downgrade.map(Caveat::Doubt));
    }

    /// Lowers the severity by one level. This is for a resource that is declared in an example, and
    /// not in the library that the example calls.
    pub(crate) fn lower_for_example(&mut self) {
        self.downgrade(if self.severity == Severity::Error {
            Downgrade::InExample
        } else {
            Downgrade::OnlyInExample
        });
    }

    /// Lowers an error to a warning. A finding that is already a warning is left alone, so that it
    /// keeps its original reason for being one.
    pub(crate) fn cap_at_warning(&mut self, downgrade: Downgrade) {
        if self.severity == Severity::Error {
            self.downgrade(downgrade);
        }
    }

    /// Marks the values in the finding as private, so that they are masked, unless `disclosure`
    /// allows them to be shown. A value that is already visible in an affected address or on a
    /// quoted line stays public.
    pub(crate) fn restrict(&mut self, disclosure: &Disclosure) {
        let mut listed = disclosure.clone();
        listed.allow_addresses(self.impact.victims.iter().chain(&self.impact.cascade));
        self.text.labels.iter().for_each(|(place, _)| listed.allow_line(place));
        let labels = self.text.labels.iter_mut().map(|(_, label)| label);
        let quoted_values =
            self.text.details.iter_mut().chain(labels).flat_map(|it| it.values_mut());
        quoted_values
            .chain(self.scenario.changes.iter_mut().flat_map(ValueChange::values_mut))
            .for_each(|it| *it = listed.restricted(it));
        if let Edit::Insert(source, _)
        | Edit::Remove(source, _)
        | Edit::Reorder(source)
        | Edit::Change(source) = &mut self.scenario.edit
        {
            let hidden = source
                .path
                .iter_mut()
                .filter(|it| matches!(it, Key::Name(name) if listed.hides_key(name)));
            hidden.for_each(|it| *it = Key::Name("*".into()));
        }
    }

    /// The line at fault.
    pub fn place(&self) -> &Place {
        self.text.labels.first().map_or(&self.site.declaration, |(place, _)| place)
    }

    /// Like [`Finding::place`], but always in the user's files, where an annotation can point.
    pub fn place_in_user_code(&self) -> &Place {
        self.site.call.as_ref().unwrap_or(self.place())
    }

    /// A sort key that puts the most severe finding first.
    pub fn rank(&self) -> impl Ord + use<> {
        let damage = (
            self.severity,
            self.impact.harm,
            self.impact.holds,
            self.impact.stores,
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

/// The outermost call around `node` to a downloaded module.
pub(crate) fn downloading_call(config: &Config, node: NodeId) -> Option<NodeId> {
    config
        .calls_around(node)
        .filter(|call| config.module_called(*call).is_some_and(|it| config[it].is_installed))
        .last()
}

/// Pairs each `moved` block with the folder that it belongs in. For a Terragrunt unit, a block that
/// is correct only for that unit's values belongs in the unit's folder, and not in the module,
/// which other units may share.
fn with_folders(config: &Config, blocks: Vec<MovedBlock>) -> BTreeSet<(PathBuf, MovedBlock)> {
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
        let (changes, vars, steps, semantics) = Default::default();
        Scenario {
            edit,
            changes,
            vars,
            steps,
            has_setup: false,
            has_other_values: false,
            semantics,
        }
    }
}

impl FindingCause {
    fn new(root: RootCause, traits: Traits) -> FindingCause {
        FindingCause { root, key_output: None, line: None, blame: Blame::default(), traits }
    }
}
