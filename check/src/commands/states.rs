//! Findings about where a root keeps its state: two roots share a state, or a change moves one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfchurn_oracles::invariants::RootCause;
use tfchurn_project::RootModule;
use tfchurn_project::layout::Layout;
use tfchurn_project::literals::masked_line;
use tfchurn_sim::source::Span;

use crate::report::finding::{Finding, FindingText, ResourceId};
use crate::report::rules::{FindingRule, MOVED_STATE, SHARED_STATE};
use crate::report::severity::FindingTrigger;

/// The sentences of a finding.
struct Wording<'a> {
    effect: &'a str,
    label: &'a str,
    help: &'a str,
}

/// Maps the name of each root that shares its state to another root with the same state.
pub(crate) fn roots_sharing_state(layout: &Layout) -> BTreeMap<PathBuf, PathBuf> {
    let groups = layout.roots_sharing_state();
    let pairs = groups.iter().flat_map(|all| all.iter().zip(all.iter().cycle().skip(1)));
    pairs.map(|(root, other)| (root.name.clone(), other.name.clone())).collect()
}

/// Returns the finding that `module` shares its state with the root `other`.
pub(crate) fn shared(module: &RootModule, other: &Path) -> Option<Finding> {
    let label = format!("`{}` keeps its state here too", other.display());
    let help = "give each root a state of its own, such as by making the key from its path";
    let effect = "lets two roots share one state, so each apply destroys what the other made";
    finding(
        module,
        SHARED_STATE,
        FindingTrigger::SharedState,
        Wording { effect, label: &label, help },
    )
}

/// Returns a finding if the head keeps its state somewhere other than the base does.
pub(crate) fn moved(base: &RootModule, head: &RootModule) -> Option<Finding> {
    let settings = base.state_location().differences(&head.state_location());
    let label = format!(
        "the state's `{}` changes",
        Some(settings.join("` and `")).filter(|it| !it.is_empty())?
    );
    let help = match head.unit {
        Some(_) => "move the state first, with `terragrunt backend migrate`, or keep the old key",
        None => {
            "move the state first, with `terraform init -migrate-state`, or keep the old settings"
        }
    };
    let effect =
        "moves the state, so the old objects are abandoned and made again unless it is migrated";
    finding(head, MOVED_STATE, FindingTrigger::MovedState, Wording { effect, label: &label, help })
}

/// Builds the finding, and attaches it to the resource whose loss would be worst.
fn finding(
    module: &RootModule,
    rule: FindingRule,
    trigger: FindingTrigger,
    Wording { effect, label, help }: Wording,
) -> Option<Finding> {
    let config = &module.config;
    let managed = config.resources().filter(|it| it.1.is_managed());
    let most_valuable =
        managed.min_by_key(|it| std::cmp::Reverse(it.1.facts.as_ref().and_then(|it| it.holds)));
    let node = most_valuable.map(|it| it.0).or(config.missing_modules.keys().next().copied())?;
    let header = masked_line(&config.sources.place(config[node].span));
    let place = module.state_location().place.map_or(header.clone(), |it| masked_line(&it));
    let mut finding = Finding::of_rule(
        rule.name,
        trigger,
        ResourceId::of(config, node),
        FindingText::new(effect, place, label, help),
    );
    finding.site.folder = config.folder.home().map(Into::into).unwrap_or_default();
    finding.site.declaration = header;
    finding.cause.root = RootCause::Code(Span::default());
    Some(finding)
}
