//! Lets a provider's own binary overrule what the facts say of a change.

use super::{Cause, Uncertainty};
use crate::provider::{EditAdvice, Effect, becomes_link};
use crate::value::Value;

/// A cause, with the value that is stored and the one that is wanted.
pub(super) struct Compared<'a> {
    pub cause: Cause,
    pub values: [&'a Value; 2],
    pub goes_by_values: bool,
}

impl Compared<'_> {
    /// The provider is not told a value that we made up, so it cannot judge by that.
    fn is_fit_to_ask(&self) -> bool {
        !(self.goes_by_values && differs_in_made_up(self.values[0], self.values[1]))
    }

    fn doubted(self, why: Uncertainty) -> Cause {
        let effect = self.cause.effect.clamp(Effect::MayReplace, Effect::AssumedReplace);
        Cause { effect, uncertainty: Some(why), ..self.cause }
    }
}

fn differs_in_made_up(old: &Value, new: &Value) -> bool {
    match (old.bare(), new.bare()) {
        // What is not configured is left as the cloud has it.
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

pub(super) fn follow(advice: &EditAdvice, all: Vec<Compared>) -> Vec<Cause> {
    let is_concrete = |it: &Compared| {
        it.values[1].is_wholly_known() && !differs_in_made_up(it.values[0], it.values[1])
    };
    // A provider is not told of sensitivity, which Terraform itself plans an update for.
    let has_new_value = |it: &Compared| it.values[0] != it.values[1];
    match advice {
        EditAdvice::Planned { is_change: false, .. }
            if all.iter().all(|it| is_concrete(it) && has_new_value(it)) =>
        {
            Vec::new()
        }
        EditAdvice::Planned { replacing, left_to_cloud, .. } => {
            // A provider may lay the replacement on another argument than the one that changes.
            let is_laid_elsewhere = !replacing.is_empty()
                && all.iter().all(|it| !replacing.contains(&it.cause.argument));
            let answered = |it: Compared| {
                let replaces = is_laid_elsewhere || replacing.contains(&it.cause.argument);
                match replaces {
                    _ if !it.is_fit_to_ask() => it.cause,
                    // The state that it is shown lacks what a real one would have from the cloud.
                    true if it.cause.uncertainty == Some(Uncertainty::NewArgument) => it.cause,
                    true if becomes_link(it.values[0], it.values[1]) => {
                        it.doubted(Uncertainty::NeedsCloud)
                    }
                    true if it.values[0].is_null()
                        && left_to_cloud.contains(&it.cause.argument)
                        && !it.goes_by_values
                        && it.cause.uncertainty.is_some() =>
                    {
                        it.doubted(Uncertainty::NeedsCloud)
                    }
                    true => Cause::certain(it.cause.argument, Effect::Replace),
                    false => Cause::certain(it.cause.argument, Effect::Update),
                }
            };
            all.into_iter().map(answered).collect()
        }
        EditAdvice::Refused if all.iter().all(is_concrete) => {
            all.into_iter().map(|it| it.doubted(Uncertainty::Refused)).collect()
        }
        // Where the facts already allow for the values, they know what the made-up state lacks.
        EditAdvice::NeedsCloud
            if all.iter().all(|it| !it.goes_by_values && it.cause.effect < Effect::Replace) =>
        {
            all.into_iter().map(|it| it.doubted(Uncertainty::NeedsCloud)).collect()
        }
        _ => {
            let unsettled = |it: Compared| Cause {
                uncertainty: it.cause.uncertainty.map(|_| Uncertainty::NeedsCloud),
                ..it.cause
            };
            all.into_iter().map(unsettled).collect()
        }
    }
}
