//! What a change to a provider's settings may do to the objects that it manages.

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
    // By the configuration that made their instances, and the one that has them now.
    let mut users: BTreeMap<(&str, &str), Vec<&Resource>> = BTreeMap::new();
    for (_, resource) in head.resources() {
        let Some(instance) = plan.prior.instances_of(&resource.name).first() else { continue };
        let earlier = base.resource(&listing.old_address(&instance.address).resource);
        users
            .entry((&earlier.unwrap_or(resource).provider, &resource.provider))
            .or_default()
            .push(resource);
    }
    // A module that is missing may use any of them.
    for name in old.keys().chain(new.keys()).filter(|_| !head.missing_modules.is_empty()) {
        users.entry((name, name)).or_default();
    }
    let (mut omissions, none) = (Vec::new(), Settings::new());
    for ((before, after), users) in users {
        let sides = [(head, new.get(after), shown[1]), (base, old.get(before), shown[0])];
        let Some((config, node, shown)) =
            sides.into_iter().find_map(|it| Some((it.0, it.1?.0, it.2)))
        else {
            continue;
        };
        let settings = [old.get(before), new.get(after)].map(|it| it.map_or(&none, |it| &it.1));
        let reason = |name: &Text| {
            let values = settings.map(|it| it.get(name).cloned().unwrap_or(Value::NULL));
            may_differ(&values[0], &values[1]).then_some(())?;
            if let Some(argument) = name.strip_prefix("default_") {
                let is_listed = add_defaults(argument, &values, &users, plan, listing)
                    && head.missing_modules.is_empty();
                return (!is_listed).then(|| Reason::ProviderSetting(name.clone()));
            }
            Some(match values.iter().all(|it| !it.is_null()) && is_place(name, &users) {
                true => Reason::ProviderMoves(name.clone()),
                // A flag or a number tunes a provider, and only a text can name another account or server.
                false
                    if values
                        .iter()
                        .any(|it| it.any(&mut |it| it.as_str().is_some() || it.is_unknown())) =>
                {
                    Reason::ProviderMayMove(name.clone())
                }
                false => Reason::ProviderSetting(name.clone()),
            })
        };
        let names = BTreeSet::from_iter(settings.into_iter().flat_map(|it| it.keys()));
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
