//! What a change to a provider's settings or version may do to the objects that it manages.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_project::literals::starred_line;
use tfchurn_sim::config::{Config, NodeId, NodeKind, Resource};
use tfchurn_sim::guesses::{Tracked, differing_guesses};
use tfchurn_sim::plan::Plan;
use tfchurn_sim::source::Sources;
use tfchurn_sim::value::{Text, Value};

use super::changes::Changes;
use super::guesses::Tracking;
use super::planned::Listing;
use crate::report::omission::{Omission, Reason, Subject};
use crate::report::plan::{Certainty, Planned, PlannedAction};
use crate::report::resource_id::ResourceId;

/// The settings of one provider block, with each nested block under its kind.
type Settings = BTreeMap<Text, Value>;

/// By the name that resources know each configuration by.
fn configurations(config: &Config, tracked: &Tracked) -> BTreeMap<String, (NodeId, Settings)> {
    let settings = |node: NodeId| {
        let all = tracked.side_inputs.get(&node).and_then(|it| it.values().next()?.as_map());
        let mut settings = Settings::new();
        for (name, value) in all.into_iter().flat_map(|it| it.entries()) {
            let kind = Text::new(name.split(' ').nth(1).unwrap_or(name));
            let joined = settings
                .remove(&kind)
                .map_or(value.clone(), |it| Value::tuple(vec![it, value.clone()]));
            settings.insert(kind, joined);
        }
        (node, settings)
    };
    let providers = config.nodes().filter(|it| matches!(it.1.kind, NodeKind::Provider(_)));
    providers.map(|(id, it)| (config[it.module].prefix() + &it.name, settings(id))).collect()
}

fn may_differ(old: &Value, new: &Value) -> bool {
    old != new || !differing_guesses(old, new).is_empty()
}

/// Adds to `listing` the updates that new defaults bring, and gives what cannot be told.
pub fn compare(
    changes: &Changes,
    tracking: &Tracking,
    plan: &Plan,
    shown: [&Sources; 2],
    listing: &mut Listing,
) -> Vec<Omission> {
    let Changes { base, head, .. } = changes;
    let (old, new) = (configurations(base, &tracking.base), configurations(head, &tracking.head));
    let mut omissions = upgrades(changes);
    for name in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        let sides = [(head, new.get(name), shown[1]), (base, old.get(name), shown[0])];
        let Some((config, node, shown)) =
            sides.into_iter().find_map(|it| Some((it.0, it.1?.0, it.2)))
        else {
            continue;
        };
        let value = |all: &BTreeMap<String, (NodeId, Settings)>, setting: &Text| {
            all.get(name).and_then(|it| it.1.get(setting)).cloned().unwrap_or(Value::NULL)
        };
        let users =
            Vec::from_iter(head.resources().map(|it| it.1).filter(|it| it.provider == **name));
        let is_used = users.iter().any(|it| !plan.prior.instances_of(&it.name).is_empty())
            || !head.missing_modules.is_empty();
        let names = BTreeSet::from_iter(
            [&old, &new].into_iter().filter_map(|it| it.get(name)).flat_map(|it| it.1.keys()),
        );
        let reason = |setting: &Text| {
            let values = [&old, &new].map(|it| value(it, setting));
            if !is_used || !may_differ(&values[0], &values[1]) {
                return None;
            }
            if values.iter().all(|it| !it.is_null()) && is_place(setting, &users) {
                return Some(Reason::ProviderMoves(setting.clone()));
            }
            let is_listed = setting
                .strip_prefix("default_")
                .is_some_and(|it| add_defaults(it, &values, &users, plan, listing));
            (!is_listed || !head.missing_modules.is_empty())
                .then(|| Reason::ProviderSetting(setting.clone()))
        };
        let subject = Subject::Declaration(ResourceId::of(config, node));
        let gravest = names.into_iter().filter_map(reason).min_by_key(Reason::kind);
        omissions.extend(gravest.map(|it| {
            Omission::new(subject, it).at(starred_line(&shown.place(config[node].span)))
        }));
    }
    omissions
}

/// Each setting of a provider is the default for its resources' argument of that name, and only the
/// provider knows what becomes of what it made before.
fn is_place(setting: &Text, users: &[&Resource]) -> bool {
    let inherits = |own: &&Resource| {
        own.is_managed()
            && own.argument(setting).is_none()
            && own.schema.field(setting).is_some_and(|it| it.is_computed && it.on_change.replaces())
    };
    setting == "region" || users.iter().any(inherits)
}

/// A setting such as `default_tags` is merged into each resource's `argument`. Tells whether any has that.
fn add_defaults(
    argument: &str,
    values: &[Value; 2],
    users: &[&Resource],
    plan: &Plan,
    listing: &mut Listing,
) -> bool {
    let defaults = values.each_ref().map(|it| it.get(argument).unwrap_or(it));
    let takers = Vec::from_iter(
        users.iter().filter(|it| it.is_managed() && it.schema.field(argument).is_some()),
    );
    for instance in takers.iter().flat_map(|it| plan.prior.instances_of(&it.name)) {
        let own = plan
            .change(&instance.address)
            .map_or(&instance.arguments, |it| &it.arguments)
            .get(argument);
        let [old, new] = defaults.map(|all| match all.as_map() {
            Some(map) => Value::object(
                map.entries()
                    .filter(|it| own.and_then(|own| own.get(it.0)).is_none())
                    .map(|it| (it.0.clone(), it.1.clone())),
            )
            .with_marks_of(all),
            None if all.is_null() => Value::object([]),
            None => all.clone(),
        });
        if may_differ(&old, &new) {
            let update = Planned::new(&instance.address, PlannedAction::Update);
            let certainty = if old == new { Certainty::Possible } else { Certainty::Certain };
            // Where a provider keeps the merged value apart, that is what changes.
            let merged =
                Some(format!("{argument}_all")).filter(|it| instance.value.get(it).is_some());
            listing.add(Planned {
                arguments: vec![merged.as_deref().unwrap_or(argument).into()],
                certainty,
                ..update
            });
        }
    }
    !takers.is_empty()
}

fn upgrades(Changes { base, head, .. }: &Changes) -> Vec<Omission> {
    let used = |config: &Config| {
        BTreeSet::from_iter(config.resources().map(|it| it.1.provider_source.clone()))
    };
    let mut sources = &used(base) & &used(head);
    sources.extend(
        head.provider_versions.sources().filter(|_| !head.missing_modules.is_empty()).cloned(),
    );
    let is_upgraded =
        |it: &Text| !base.provider_versions.of(it).has_same_newest(&head.provider_versions.of(it));
    sources
        .into_iter()
        .filter(is_upgraded)
        .map(|it| Omission::new(Subject::Named(it), Reason::ProviderVersion))
        .collect()
}
