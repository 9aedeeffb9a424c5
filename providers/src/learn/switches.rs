//! Finds flags that change what another argument does, such as `user_data_replace_on_change` and
//! `publish`.

use tfchurn_sim::provider::learned::{Answer, ChangeKind};
use tfchurn_sim::value::Text;

use super::draft::Fill;
use super::probe::Probe;
use super::tester::{BlockEdit, MemberEdit};
use crate::client::ProviderError;
use crate::protocol::datum::Datum;

impl Probe<'_, '_> {
    /// For each flag, sets the flag and changes all in-place arguments at once. If the plan then has more
    /// replacing or unknown paths than without the flag, tries the arguments one at a time.
    pub(super) fn switches(&mut self) -> Result<(), ProviderError> {
        let all = self.facts.attributes.iter();
        let flags: Vec<Text> = all
            .clone()
            .filter(|(_, it)| it.ty == "bool" && it.optional)
            .map(|it| it.0.clone())
            .collect();
        let in_place = all.filter(|(_, it)| {
            it.ty != "bool"
                && !it.asks_api
                && it.forces_replacement == Some(Answer::Measured(false))
        });
        let in_place: Vec<Text> = in_place.map(|it| it.0.clone()).collect();
        let edits: BlockEdit =
            in_place.iter().filter_map(|name| self.edit(&[], name, ChangeKind::Up)).collect();
        let Some(without_flag) =
            self.tester.try_edit(&[], &edits, &[Fill::Required])?.filter(|_| !edits.is_empty())
        else {
            return Ok(());
        };
        for flag in flags {
            let flag_on =
                MemberEdit { name: flag.clone(), old: Datum::Bool(true), new: Datum::Bool(true) };
            let switched = |edits: &[_]| [edits, std::slice::from_ref(&flag_on)].concat();
            let outcome = self.tester.try_edit(&[], &switched(&edits), &[Fill::Required])?;
            if outcome.is_none_or(|it| {
                it.replacing.is_subset(&without_flag.replacing)
                    && it.unknown.is_subset(&without_flag.unknown)
            }) {
                continue;
            }
            let with_flag_only =
                self.tester.try_edit(&[], &switched(&[]), &[Fill::Required])?.unwrap_or_default();
            for edit in &edits {
                let Some(outcome) = self.tester.try_edit(
                    &[],
                    &switched(std::slice::from_ref(edit)),
                    &[Fill::Required],
                )?
                else {
                    continue;
                };
                if !outcome.replacing.is_subset(&with_flag_only.replacing) {
                    self.entry(std::slice::from_ref(&edit.name))
                        .into_iter()
                        .for_each(|it| it.forces_replacement_if = Some(flag.clone()));
                    continue;
                }
                let known = self.in_place.get(&edit.name).cloned().unwrap_or_default();
                for path in outcome
                    .unknown
                    .iter()
                    .filter(|it| !known.contains(*it) && !with_flag_only.unknown.contains(*it))
                {
                    self.entry(path).into_iter().for_each(|it| {
                        it.unknown_on_update_if
                            .entry(flag.clone())
                            .or_default()
                            .push(edit.name.clone())
                    });
                }
            }
        }
        Ok(())
    }
}
