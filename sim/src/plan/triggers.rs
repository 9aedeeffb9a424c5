//! Decides whether an item of `replace_triggered_by` replaces an instance.

use super::resources::InstanceSite;
use super::{Change, Phase, Walk};
use crate::address::Key;
use crate::config::ReplaceTrigger;
use crate::eval::{Error, Observer, follow};
use crate::semantics::Quirk;
use crate::source::Span;

impl<O: Observer + ?Sized> Walk<'_, O> {
    /// Returns the span of the first trigger that fires for this instance.
    pub(super) fn trigger(&mut self, site: &InstanceSite) -> Result<Option<Span>, Error> {
        if matches!(self.run.phase, Phase::Refresh) {
            return Ok(None);
        }
        for trigger in &site.resource.lifecycle.triggers {
            let key = trigger.key.as_ref().map(|term| self.evaluator.value(term)).transpose()?;
            let changes = self.log.changes_within(trigger.resource, &site.address.module_keys);
            let changes = match key.as_ref().and_then(Key::of) {
                Some(key) => changes
                    .binary_search_by(|it| it.address.key.cmp(&key))
                    .map_or(&[][..], |at| &changes[at..=at]),
                None => changes,
            };
            if changes.iter().any(|change| fires(trigger, change)) {
                return Ok(Some(trigger.span));
            }
            let declared =
                self.evaluator.frames.value(site.frame, self.run.config[trigger.resource].slot);
            let exists = match &key {
                Some(key) => follow(declared, std::slice::from_ref(key)).is_some(),
                None => declared.is_unknown() || !declared.children().is_empty(),
            };
            if !exists && changes.is_empty() && self.has(Quirk::ReplaceTriggerNeedsInstance) {
                return Err(Error::invalid(
                    trigger.span,
                    "`replace_triggered_by` names something that has no instance",
                ));
            }
        }
        Ok(None)
    }
}

fn fires(trigger: &ReplaceTrigger, change: &Change) -> bool {
    let before = change.before.as_ref().and_then(|before| follow(&before.value, &trigger.path));
    change.action.alters()
        && (trigger.path.is_empty() || before != follow(&change.after, &trigger.path))
}
