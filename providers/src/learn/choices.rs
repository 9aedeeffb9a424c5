//! Finds the enum-like arguments for which replacement depends on the values involved. The values
//! to try come from the provider's validation errors.

use tfchurn_sim::provider::learned::{Answer, ChangeKind, Entry};
use tfchurn_sim::value::Text;

use super::draft::Fill;
use super::probe::Probe;
use super::tester::{BlockEdit, MemberEdit};
use crate::client::ProviderError;
use crate::protocol::blocks::child_path;
use crate::protocol::datum::Datum;

/// The most values that are tried for one argument. A longer list is sampled evenly.
const MAX_CHOICES: usize = 8;

/// An enum-like argument, with the other values to try against its first value.
struct EnumArgument {
    name: Text,
    first: Datum,
    others: Vec<Datum>,
    /// Whether changing it from its first value to its second forces replacement.
    replaces: bool,
}

impl EnumArgument {
    /// Even rounds change the first value to one of the others, and odd rounds change it back.
    fn edit(&self, round: usize) -> Option<MemberEdit> {
        let mut values = [self.first.clone(), self.others.get(round / 2)?.clone()];
        values.rotate_left(round % 2);
        let [old, new] = values;
        Some(MemberEdit { name: self.name.clone(), old, new })
    }
}

/// Whether changing the argument from its first sample to its second forces replacement, if known.
fn replaces_on_second_sample(entry: &Entry) -> Option<bool> {
    let Some(Answer::Measured(any)) = entry.forces_replacement else { return None };
    Some(entry.conditional.get(&ChangeKind::Up).copied().unwrap_or(any))
}

impl Probe<'_, '_> {
    fn enum_arguments(&mut self, path: &[Text]) -> Vec<EnumArgument> {
        let names = self.tester.block(path).attributes.iter().filter(|it| it.1.ty == "string");
        let enum_arguments = |(name, _): (&Text, _)| {
            let argument = child_path(path, name);
            let replaces = replaces_on_second_sample(self.entry(&argument)?)?;
            let [first, _, rest @ ..] = self.tester.drafter.samples.choices(&argument) else {
                return None;
            };
            let others = rest
                .iter()
                .rev()
                .step_by(rest.len().div_ceil(MAX_CHOICES).max(1))
                .cloned()
                .collect();
            Some(EnumArgument { name: name.clone(), first: first.clone(), others, replaces })
        };
        names.filter_map(enum_arguments).collect()
    }

    pub(super) fn choices(&mut self, path: &[Text]) -> Result<(), ProviderError> {
        let all = self.enum_arguments(path);
        for round in 0..2 * MAX_CHOICES {
            let edits = |replaces| {
                BlockEdit::from_iter(
                    all.iter().filter(|it| it.replaces == replaces).filter_map(|it| it.edit(round)),
                )
            };
            for (edits, replaces) in [false, true].map(|it| (edits(it), it)) {
                // Nearly all values behave like the first two. So plan all the block's edits together, and
                // try them one by one only if that plan shows an exception.
                if edits.is_empty()
                    || (edits.len() > 1
                        && self.behaves_as_expected(path, &edits, replaces)? == Some(true))
                {
                    continue;
                }
                for edit in edits {
                    let argument = child_path(path, &edit.name);
                    if self.entry(&argument).is_some_and(|it| !it.depends_on_values)
                        && self.behaves_as_expected(path, &vec![edit], replaces)? == Some(false)
                    {
                        self.entry(&argument)
                            .into_iter()
                            .for_each(|it| it.depends_on_values = true);
                    }
                }
            }
        }
        Ok(())
    }

    /// Plans `edits`, and returns whether the result is as expected. If `replaces` is true, every edit
    /// is expected to force replacement, and otherwise none is. `None` if the provider rejects the edits.
    fn behaves_as_expected(
        &mut self,
        path: &[Text],
        edits: &BlockEdit,
        replaces: bool,
    ) -> Result<Option<bool>, ProviderError> {
        let Some(outcome) = self.tester.try_edit(path, edits, &[Fill::Required])? else {
            return Ok(None);
        };
        // A provider may treat two spellings as one value, and then keeps the old one.
        let is_answered = |name: &Text| {
            outcome.replacing.contains(&child_path(path, name)) || outcome.unchanged.contains(name)
        };
        Ok(Some(match (replaces, edits.len()) {
            (false, _) => outcome.replacing.is_empty(),
            (true, 1) if !outcome.replacing.is_empty() => true,
            (true, _) => edits.iter().all(|it| is_answered(&it.name)),
        }))
    }
}
