//! What comes from outside the code: providers' settings, results that a step replaces, and inputs
//! that a caller only knows after apply.

use std::ops::Bound;

use super::{Phase, Walk};
use crate::config::{NodeId, Provider};
use crate::eval::{Error, ErrorKind, Observer};
use crate::value::{MapKind, Text, Value};

impl<O: Observer + ?Sized> Walk<'_, O> {
    /// Gives its region. A failure in its settings is the provider's concern, and not ours.
    pub(super) fn provider(&mut self, id: NodeId, provider: &Provider) -> Result<Value, Error> {
        let (config, prior) = (self.run.config, self.run.prior);
        for address in provider.addresses.iter().filter(|_| matches!(self.run.phase, Phase::Plan)) {
            let is_unknown = |it: Value| !it.is_wholly_known() && it.deep_marks().gap.is_none();
            if !self.evaluator.value(address).is_ok_and(is_unknown) {
                continue;
            }
            let name = config[config[id].module].prefix() + &config[id].name;
            let mut own =
                config.resources().filter(|(_, it)| it.is_managed() && it.provider == name);
            if let Some((node, resource)) =
                own.find(|(_, it)| !prior.instances_of(&it.name).is_empty())
            {
                let message = format!(
                    "this is not known until apply, so the provider cannot refresh `{}`",
                    resource.name
                );
                return Err(
                    Error::new(ErrorKind::UnknownProvider, address.span, message).in_node(node)
                );
            }
        }
        let region = provider.region.as_ref().and_then(|it| self.evaluator.value(it).ok());
        Ok(region.unwrap_or(Value::NULL))
    }

    /// What the data source or the missing module `node` gives, with the parts that a step replaces.
    pub(super) fn result_as_edited(&mut self, node: NodeId, mut result: Value) -> Value {
        let (given, edits) = (&self.run.config.options.remote_outputs, &self.run.inputs.literals);
        if given.is_empty() && edits.is_empty() {
            return result;
        }
        let prefix = self.run.config.describe(node) + ".";
        let own = [given, edits].map(|all| {
            let after = all.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
            after.map_while(|(name, new)| Some((name, name.strip_prefix(&prefix)?, new)))
        });
        for (name, path, new) in own.into_iter().flatten() {
            let new = self.evaluator.observer.input(name, new.clone());
            result = with_part(&result, &path.split('.').collect::<Vec<_>>(), new);
        }
        result
    }

    /// The value of the root variable `name`, with whatever the request hides made unknown.
    pub(super) fn as_hidden(&self, name: &Text, value: Value) -> Value {
        let hidden = self.run.hidden.iter().map(|it| it.split_once('.').unwrap_or((it, "")));
        hidden.filter(|(own, _)| own == name).fold(value, |value, (_, member)| hide(&value, member))
    }
}

/// What is not yet known stays so, since a replaced result is still read only when the real one is.
fn with_part(whole: &Value, path: &[&str], new: Value) -> Value {
    let Some((&first, rest)) = path.split_first() else {
        return if whole.is_wholly_known() { new.with_marks_of(whole) } else { whole.clone() };
    };
    let replaced = match whole.bare() {
        Value::Map(map) => {
            let old = map.member(first).unwrap_or(Value::NULL);
            map.with_member(&first.into(), Some(with_part(&old, rest, new)))
        }
        Value::Opaque(opaque) => {
            let member = (first.into(), with_part(&opaque.member(first), rest, new));
            Value::from_entries(MapKind::Open(whole.bare().clone()), [member])
        }
        _ => return whole.clone(),
    };
    replaced.with_marks_of(whole)
}

/// Makes unknown the strings in each member called `member`, or all of them if that is empty.
fn hide(value: &Value, member: &str) -> Value {
    match value.as_map() {
        Some(map) if !member.is_empty() => {
            let inner =
                |(key, it): (&Text, &Value)| hide(it, if key == member { "" } else { member });
            map.with_values(map.entries().map(inner).collect())
        }
        _ if member.is_empty() && value.as_text().is_some() => Value::unknown(value.ty()),
        _ => value.map_children(|it| hide(it, member)),
    }
}
