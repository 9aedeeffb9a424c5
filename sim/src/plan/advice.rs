//! Uses a real provider's answer to correct what the facts say about a change: whether each changed
//! argument updates the object or replaces it.

use super::{Cause, Uncertainty};
use crate::provider::{EditAdvice, Effect, becomes_link};
use crate::value::Value;

/// A changed argument, with its stored and configured values.
pub(super) struct ChangedArgument<'a> {
    pub cause: Cause,
    pub stored: &'a Value,
    pub wanted: &'a Value,
    /// Whether the effect of a change depends on the old and new values.
    pub effect_depends_on_values: bool,
}

impl ChangedArgument<'_> {
    /// Whether the provider's answer can be trusted. It is never sent made-up values, so it cannot
    /// judge a change whose effect depends on them.
    fn can_provider_judge(&self) -> bool {
        !(self.effect_depends_on_values && differs_in_made_up(self.stored, self.wanted))
    }

    /// Returns the cause as a possible replacement that is uncertain for the reason `why`.
    fn with_doubt(self, why: Uncertainty) -> Cause {
        let effect = self.cause.effect.clamp(Effect::MayReplace, Effect::AssumedReplace);
        Cause { effect, uncertainty: Some(why), ..self.cause }
    }
}

/// Whether a made-up value is part of the difference between `old` and `new`.
fn differs_in_made_up(old: &Value, new: &Value) -> bool {
    match (old.bare(), new.bare()) {
        // A member that is not configured keeps the value that the cloud has.
        _ if old == new || new.is_null() => false,
        (Value::Map(_), Value::Map(map)) => map
            .entries()
            .any(|(name, it)| differs_in_made_up(old.get(name).unwrap_or(&Value::NULL), it)),
        (Value::Seq(before), Value::Seq(after)) => {
            let added =
                after.items().iter().enumerate().filter(|it| !before.items().contains(it.1));
            added.into_iter().any(|(at, it)| {
                differs_in_made_up(before.items().get(at).unwrap_or(&Value::NULL), it)
            })
        }
        _ => old.has_made_up() || new.has_made_up(),
    }
}

/// Returns the causes of a change, corrected by the provider's `advice`.
pub(super) fn correct_causes(advice: &EditAdvice, all: Vec<ChangedArgument>) -> Vec<Cause> {
    let is_concrete = |it: &ChangedArgument| {
        it.wanted.is_wholly_known() && !differs_in_made_up(it.stored, it.wanted)
    };
    // A provider does not see a change of sensitivity. Terraform itself plans that update.
    let has_new_value = |it: &ChangedArgument| it.stored != it.wanted;
    match advice {
        EditAdvice::Planned { is_change: false, .. }
            if all.iter().all(|it| is_concrete(it) && has_new_value(it)) =>
        {
            Vec::new()
        }
        EditAdvice::Planned { replacing, left_to_cloud, .. } => {
            // A provider may blame the replacement on an argument other than the one that changes.
            let blames_other_argument = !replacing.is_empty()
                && all.iter().all(|it| !replacing.contains(&it.cause.argument));
            let corrected_cause = |it: ChangedArgument| {
                let replaces = blames_other_argument || replacing.contains(&it.cause.argument);
                match replaces {
                    _ if !it.can_provider_judge() => it.cause,
                    // The new value sets something that the stored object lacks. A real refresh
                    // might fill that in first, so the provider's answer does not remove the doubt.
                    true if it.cause.uncertainty == Some(Uncertainty::NewArgument) => it.cause,
                    true if becomes_link(it.stored, it.wanted) => {
                        it.with_doubt(Uncertainty::NeedsCloud)
                    }
                    true if it.stored.is_null()
                        && left_to_cloud.contains(&it.cause.argument)
                        && !it.effect_depends_on_values
                        && it.cause.uncertainty.is_some() =>
                    {
                        it.with_doubt(Uncertainty::NeedsCloud)
                    }
                    true => Cause::certain(it.cause.argument, Effect::Replace),
                    false => Cause::certain(it.cause.argument, Effect::Update),
                }
            };
            all.into_iter().map(corrected_cause).collect()
        }
        EditAdvice::Refused if all.iter().all(is_concrete) => {
            all.into_iter().map(|it| it.with_doubt(Uncertainty::Refused)).collect()
        }
        // The provider could not answer without the cloud. That casts doubt only on effects that
        // are fixed and short of a certain replacement. Where the facts have value rules, or say
        // that the change replaces, they are more reliable than a question about a made-up state.
        EditAdvice::NeedsCloud
            if all
                .iter()
                .all(|it| !it.effect_depends_on_values && it.cause.effect < Effect::Replace) =>
        {
            all.into_iter().map(|it| it.with_doubt(Uncertainty::NeedsCloud)).collect()
        }
        _ => {
            let unanswered_cause = |it: ChangedArgument| Cause {
                uncertainty: it.cause.uncertainty.map(|_| Uncertainty::NeedsCloud),
                ..it.cause
            };
            all.into_iter().map(unanswered_cause).collect()
        }
    }
}
