//! Works out what a change to a provider's settings may do to the objects that it manages.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_project::literals::masked_line;
use tfchurn_sim::config::{Config, NodeId, NodeKind, Resource};
use tfchurn_sim::guesses::{TrackedRun, differing_guesses};
use tfchurn_sim::plan::Plan;
use tfchurn_sim::source::Sources;
use tfchurn_sim::value::{Text, Value};

use super::code_diff::CodeDiff;
use super::guesses::GuessTracking;
use super::merged_tags::default_may_replace;
use super::planned::PlanListing;
use crate::report::omission::{Omission, OmissionReason, OmissionSubject};
use crate::report::plan::{Certainty, PlannedAction, PlannedChange};
use crate::report::resource_id::ResourceId;

/// The settings of one provider block by name. A nested block is keyed by its type, such as
/// `assume_role`, and several blocks of one type are joined in a tuple.
type ProviderSettings = BTreeMap<Text, Value>;

/// Returns each provider configuration, keyed by the name that resources use for it.
fn configurations(
    config: &Config,
    tracked: &TrackedRun,
) -> BTreeMap<String, (NodeId, ProviderSettings)> {
    let settings = |node: NodeId| {
        let all = tracked.side_inputs.get(&node).and_then(|it| it.values().next()?.as_map());
        let mut settings = ProviderSettings::new();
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

/// Adds the updates that changed provider defaults cause to `listing`. Returns an omission for each
/// provider configuration whose changes have unknown effects.
pub fn compare(
    changes: &CodeDiff,
    tracking: &GuessTracking,
    plan: &Plan,
    masked_code: [&Sources; 2],
    listing: &mut PlanListing,
) -> Vec<Omission> {
    let CodeDiff { base, head, .. } = changes;
    let (old, new) = (configurations(base, &tracking.base), configurations(head, &tracking.head));
    // Resources, keyed by their provider configuration in the base and in the head.
    let mut users: BTreeMap<(&str, &str), Vec<&Resource>> = BTreeMap::new();
    for (_, resource) in head.resources() {
        let Some(instance) = plan.prior.instances_of(&resource.name).first() else { continue };
        let earlier = base.resource(&listing.old_address(&instance.address).resource);
        users
            .entry((&earlier.unwrap_or(resource).provider, &resource.provider))
            .or_default()
            .push(resource);
    }
    // A missing module may use any provider configuration.
    for name in old.keys().chain(new.keys()).filter(|_| !head.missing_modules.is_empty()) {
        users.entry((name, name)).or_default();
    }
    let (mut omissions, none) = (Vec::new(), ProviderSettings::new());
    for ((before, after), users) in users {
        let sides =
            [(head, new.get(after), masked_code[1]), (base, old.get(before), masked_code[0])];
        let Some((config, node, masked_code)) =
            sides.into_iter().find_map(|it| Some((it.0, it.1?.0, it.2)))
        else {
            continue;
        };
        let settings = [old.get(before), new.get(after)].map(|it| it.map_or(&none, |it| &it.1));
        let reason = |name: &Text| {
            let values = settings.map(|it| it.get(name).cloned().unwrap_or(Value::NULL));
            may_differ(&values[0], &values[1]).then_some(())?;
            if let Some(argument) = name.strip_prefix("default_") {
                let updated = add_defaults(head, argument, &values, &users, plan, listing);
                let may_replace = default_may_replace(
                    head,
                    plan,
                    &users,
                    updated.as_ref().unwrap_or(&BTreeSet::new()),
                    argument,
                );
                let is_listed = updated.is_some() && head.missing_modules.is_empty();
                return match may_replace {
                    true => Some(OmissionReason::ProviderDefaultMayReplace(name.clone())),
                    false => (!is_listed).then(|| OmissionReason::ProviderSetting(name.clone())),
                };
            }
            Some(match values.iter().all(|it| !it.is_null()) && is_location(name, &users) {
                true => OmissionReason::ProviderMoves(name.clone()),
                // A flag or a number only tunes a provider, but a string can name another account or server.
                false
                    if values
                        .iter()
                        .any(|it| it.any(&mut |it| it.as_str().is_some() || it.is_unknown())) =>
                {
                    OmissionReason::ProviderMayMove(name.clone())
                }
                false => OmissionReason::ProviderSetting(name.clone()),
            })
        };
        let names = BTreeSet::from_iter(settings.into_iter().flat_map(|it| it.keys()));
        let subject = OmissionSubject::Declaration(ResourceId::of(config, node));
        let most_serious = names.into_iter().filter_map(reason).min_by_key(OmissionReason::kind);
        omissions.extend(most_serious.map(|it| {
            Omission::new(subject, it).at(masked_line(&masked_code.place(config[node].span)))
        }));
    }
    omissions
}

/// Whether `setting` decides where objects live: it is `region`, or the default for an argument that
/// forces replacement. Only the provider knows what then happens to existing objects.
fn is_location(setting: &Text, users: &[&Resource]) -> bool {
    let inherits = |resource: &&Resource| {
        resource.is_managed()
            && resource.argument(setting).is_none()
            && resource
                .schema
                .field(setting)
                .is_some_and(|it| it.is_computed && it.on_change.replaces())
    };
    setting == "region" || users.iter().any(inherits)
}

/// Adds the updates from a setting such as `default_tags`, which is merged into each resource's
/// `argument`. Returns the resources that are updated, or `None` if no resource has that argument.
fn add_defaults(
    config: &Config,
    argument: &str,
    values: &[Value; 2],
    users: &[&Resource],
    plan: &Plan,
    listing: &mut PlanListing,
) -> Option<BTreeSet<NodeId>> {
    let mut updated = BTreeSet::new();
    let defaults = values.each_ref().map(|it| it.get(argument).unwrap_or(it));
    let receivers = Vec::from_iter(
        users.iter().filter(|it| it.is_managed() && it.schema.field(argument).is_some()),
    );
    for instance in receivers.iter().flat_map(|it| plan.prior.instances_of(&it.name)) {
        let explicit = plan
            .change(&instance.address)
            .map_or(&instance.arguments, |it| &it.arguments)
            .get(argument);
        let [old, new] = defaults.map(|all| match all.as_map() {
            Some(map) => Value::object(
                map.entries()
                    .filter(|it| explicit.and_then(|values| values.get(it.0)).is_none())
                    .map(|it| (it.0.clone(), it.1.clone())),
            )
            .with_marks_of(all),
            None if all.is_null() => Value::object([]),
            None => all.clone(),
        });
        if may_differ(&old, &new) {
            updated.extend(config.node_of(&instance.address.resource));
            let update = PlannedChange::new(&instance.address, PlannedAction::Update);
            let certainty = if old == new { Certainty::Possible } else { Certainty::Certain };
            // If the provider stores the merged value separately, as in `tags_all`, that attribute changes.
            let merged =
                Some(format!("{argument}_all")).filter(|it| instance.value.get(it).is_some());
            listing.add(PlannedChange {
                arguments: vec![merged.as_deref().unwrap_or(argument).into()],
                certainty,
                ..update
            });
        }
    }
    (!receivers.is_empty()).then_some(updated)
}
