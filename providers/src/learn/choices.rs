//! Finds the arguments for which some of the provider's own choices get another answer than the rest.

use tfchurn_sim::provider::learned::{Answer, Entry, Question};
use tfchurn_sim::value::Text;

use super::draft::Fill;
use super::probe::Probe;
use super::trial::Edit;
use crate::client::Breakdown;
use crate::protocol::blocks::below;
use crate::protocol::datum::Datum;

/// Of a longer list, this many are tried, evenly spread.
const MOST_CHOICES: usize = 8;

/// An argument of one block, with the values that are left to try against its first.
struct Enumerated {
    name: Text,
    first: Datum,
    others: Vec<Datum>,
    /// Whether the change from its first value to its second replaces.
    replaces: bool,
}

impl Enumerated {
    /// Even rounds go to one of the others, and odd ones come back from it.
    fn edit(&self, round: usize) -> Option<(Text, Option<Datum>, Datum)> {
        let mut values = [self.first.clone(), self.others.get(round / 2)?.clone()];
        values.rotate_left(round % 2);
        let [old, new] = values;
        Some((self.name.clone(), Some(old), new))
    }
}

fn answer_up(entry: &Entry) -> Option<bool> {
    let Some(Answer::Measured(any)) = entry.forces_replacement else { return None };
    Some(entry.conditional.get(&Question::Up).copied().unwrap_or(any))
}

impl Probe<'_, '_> {
    fn enumerated(&mut self, path: &[Text]) -> Vec<Enumerated> {
        let names = self.trials.block(path).attributes.iter().filter(|it| it.1.ty == "string");
        let enumerated = |(name, _): (&Text, _)| {
            let own = below(path, name);
            let replaces = answer_up(self.entry(&own)?)?;
            let [first, _, rest @ ..] = self.trials.drafter.samples.choices(&own) else {
                return None;
            };
            let others = rest
                .iter()
                .rev()
                .step_by(rest.len().div_ceil(MOST_CHOICES).max(1))
                .cloned()
                .collect();
            Some(Enumerated { name: name.clone(), first: first.clone(), others, replaces })
        };
        names.filter_map(enumerated).collect()
    }

    pub(super) fn choices(&mut self, path: &[Text]) -> Result<(), Breakdown> {
        let all = self.enumerated(path);
        for round in 0..2 * MOST_CHOICES {
            let edits = |replaces| {
                Edit::from_iter(
                    all.iter().filter(|it| it.replaces == replaces).filter_map(|it| it.edit(round)),
                )
            };
            for (edits, replaces) in [false, true].map(|it| (edits(it), it)) {
                // Nearly all answer as they did, which one plan can show for the whole block.
                if edits.is_empty()
                    || (edits.len() > 1 && self.all_answer(path, &edits, replaces)? == Some(true))
                {
                    continue;
                }
                for edit in edits {
                    let own = below(path, &edit.0);
                    if self.entry(&own).is_some_and(|it| !it.depends_on_values)
                        && self.all_answer(path, &vec![edit], replaces)? == Some(false)
                    {
                        self.entry(&own).into_iter().for_each(|it| it.depends_on_values = true);
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether each of `edits` replaces, or else whether none does. `None` if the provider refuses them.
    fn all_answer(
        &mut self,
        path: &[Text],
        edits: &Edit,
        replaces: bool,
    ) -> Result<Option<bool>, Breakdown> {
        let Some(outcome) = self.trials.try_edit(path, edits, &[Fill::Required])? else {
            return Ok(None);
        };
        // A provider may take two spellings for one value.
        let is_answered = |name: &Text| {
            outcome.replacing.contains(&below(path, name)) || outcome.kept.contains(name)
        };
        Ok(Some(match (replaces, edits.len()) {
            (false, _) => outcome.replacing.is_empty(),
            (true, 1) if !outcome.replacing.is_empty() => true,
            (true, _) => edits.iter().all(|it| is_answered(&it.0)),
        }))
    }
}
