//! Has a provider plan one edit, against a state that it first plans from the base.

use std::collections::BTreeSet;

use tfchurn_sim::provider::EditAdvice;
use tfchurn_sim::value::Text;

use super::conform;
use super::expert::Expert;
use super::prior::{self, Filling};
use super::question::Sides;
use crate::client::Breakdown;
use crate::protocol::datum::Datum;

pub fn answer(expert: &mut Expert, kind: &Text, sides: &Sides) -> Result<EditAdvice, Breakdown> {
    let Some(schema) = expert.schema(kind).map(|it| it.block) else {
        return Ok(EditAdvice::Unanswered);
    };
    let [before, after] = [&sides.before, &sides.after].map(|it| conform::config(&schema, it));
    let mut plan = |prior: &Datum, config: &Datum| expert.plan(kind, &schema, prior, config);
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
        // A state that the base itself would replace is not one that the base could have left.
        let Some(control) = plan(&prior, &before)?.filter(|it| it.replacing.is_empty()) else {
            continue;
        };
        match plan(&prior, &after)? {
            // A call to the cloud that fails reads as an update, with no error.
            _ if control.asks_api => return Ok(EditAdvice::Unanswered),
            Some(planned) if planned.asks_api => return Ok(EditAdvice::NeedsCloud),
            Some(planned) => answers.push((planned.replacing, planned.value != control.value)),
            None => is_refused = true,
        }
    }
    let is_left_to_cloud =
        |name: &&Text| *created.get(name) == Datum::Unknown && sides.stored == Datum::Null;
    Ok(match &answers[..] {
        [] if is_refused => EditAdvice::Refused,
        [] => EditAdvice::Unanswered,
        [first, second] if first.0.is_empty() != second.0.is_empty() => EditAdvice::NeedsCloud,
        _ => EditAdvice::Planned {
            replacing: answers
                .iter()
                .flat_map(|it| &it.0)
                .filter_map(|it| it.first().cloned())
                .collect(),
            is_change: answers.iter().any(|it| it.1),
            left_to_cloud: BTreeSet::from_iter(
                schema.attributes.keys().filter(is_left_to_cloud).cloned(),
            ),
        },
    })
}
