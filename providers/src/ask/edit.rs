//! Asks a provider to plan one edit. Without a real state, the prior state is made up from the
//! provider's plan for creating the object as it was before the edit.

use std::collections::BTreeSet;

use tfchurn_sim::provider::EditAdvice;
use tfchurn_sim::value::Text;

use super::conform;
use super::pool::RunningProvider;
use super::prior::{self, Filling};
use super::question::Sides;
use crate::client::ProviderError;
use crate::protocol::blocks::SchemaPath;
use crate::protocol::datum::Datum;

/// What the edit does to one candidate prior state.
struct EditEffect {
    replacing: BTreeSet<SchemaPath>,
    is_change: bool,
}

pub fn answer(
    provider: &mut RunningProvider,
    kind: &Text,
    sides: &Sides,
) -> Result<EditAdvice, ProviderError> {
    let Some(schema) = provider.schema(kind).map(|it| it.block) else {
        return Ok(EditAdvice::Unanswered);
    };
    let [before, after] = [&sides.before, &sides.after].map(|it| conform::config(&schema, it));
    let mut plan = |prior: &Datum, config: &Datum| provider.plan(kind, &schema, prior, config);
    let Some(created) = plan(&Datum::Null, &before)?.map(|it| it.value) else {
        return Ok(EditAdvice::Unanswered);
    };
    let priors = match &sides.stored {
        Datum::Null => vec![Filling::Zeros, Filling::Values]
            .into_iter()
            .map(|it| prior::state(&schema, &created, it))
            .collect(),
        real => vec![prior::state(&schema, &conform::state(&schema, real), Filling::Zeros)],
    };
    let (mut answers, mut is_refused) = (Vec::new(), false);
    for prior in priors {
        // Skip a state that the unedited code would replace, since that code cannot have produced it.
        let Some(control) = plan(&prior, &before)?.filter(|it| it.replacing.is_empty()) else {
            continue;
        };
        match plan(&prior, &after)? {
            // A plan that tried to call the cloud cannot be trusted. The call failed, and the provider may
            // have planned an update instead of reporting that.
            _ if control.asks_api => return Ok(EditAdvice::Unanswered),
            Some(planned) if planned.asks_api => return Ok(EditAdvice::NeedsCloud),
            Some(planned) => answers.push(EditEffect {
                replacing: planned.replacing,
                is_change: planned.value != control.value,
            }),
            None => is_refused = true,
        }
    }
    let is_left_to_cloud =
        |name: &&Text| *created.get(name) == Datum::Unknown && sides.stored == Datum::Null;
    Ok(match &answers[..] {
        [] if is_refused => EditAdvice::Refused,
        [] => EditAdvice::Unanswered,
        [first, second] if first.replacing.is_empty() != second.replacing.is_empty() => {
            EditAdvice::NeedsCloud
        }
        _ => EditAdvice::Planned {
            replacing: answers
                .iter()
                .flat_map(|it| &it.replacing)
                .filter_map(|it| it.first().cloned())
                .collect(),
            is_change: answers.iter().any(|it| it.is_change),
            left_to_cloud: BTreeSet::from_iter(
                schema.attributes.keys().filter(is_left_to_cloud).cloned(),
            ),
        },
    })
}
