//! Flags that change what another argument does, as `user_data_replace_on_change` and `publish` do.

use tfchurn_sim::provider::learned::{Answer, Question};
use tfchurn_sim::value::Text;

use super::draft::Fill;
use super::probe::Probe;
use super::trial::Edit;
use crate::client::Breakdown;
use crate::protocol::datum::Datum;

impl Probe<'_, '_> {
    /// Changes all that is updated in place under each flag, and looks closer where more comes of that.
    pub(super) fn switches(&mut self) -> Result<(), Breakdown> {
        let all = self.facts.attributes.iter();
        let flags: Vec<Text> = all
            .clone()
            .filter(|(_, it)| it.ty == "bool" && it.optional)
            .map(|it| it.0.clone())
            .collect();
        let calm = all.filter(|(_, it)| {
            it.ty != "bool"
                && !it.asks_api
                && it.forces_replacement == Some(Answer::Measured(false))
        });
        let calm: Vec<Text> = calm.map(|it| it.0.clone()).collect();
        let edits: Edit =
            calm.iter().filter_map(|name| self.edit(&[], name, Question::Up)).collect();
        let Some(usual) =
            self.trials.try_edit(&[], &edits, &[Fill::Required])?.filter(|_| !edits.is_empty())
        else {
            return Ok(());
        };
        for flag in flags {
            let switched = |edits: &[_]| {
                [edits, &[(flag.clone(), Some(Datum::Bool(true)), Datum::Bool(true))]].concat()
            };
            let outcome = self.trials.try_edit(&[], &switched(&edits), &[Fill::Required])?;
            if outcome.is_none_or(|it| {
                it.replacing.is_subset(&usual.replacing) && it.unknown.is_subset(&usual.unknown)
            }) {
                continue;
            }
            let idle =
                self.trials.try_edit(&[], &switched(&[]), &[Fill::Required])?.unwrap_or_default();
            for edit in &edits {
                let Some(outcome) = self.trials.try_edit(
                    &[],
                    &switched(std::slice::from_ref(edit)),
                    &[Fill::Required],
                )?
                else {
                    continue;
                };
                if !outcome.replacing.is_subset(&idle.replacing) {
                    self.entry(std::slice::from_ref(&edit.0))
                        .into_iter()
                        .for_each(|it| it.forces_replacement_if = Some(flag.clone()));
                    continue;
                }
                let known = self.in_place.get(&edit.0).cloned().unwrap_or_default();
                for path in outcome
                    .unknown
                    .iter()
                    .filter(|it| !known.contains(*it) && !idle.unknown.contains(*it))
                {
                    self.entry(path).into_iter().for_each(|it| {
                        it.unknown_on_update_if
                            .entry(flag.clone())
                            .or_default()
                            .push(edit.0.clone())
                    });
                }
            }
        }
        Ok(())
    }
}
