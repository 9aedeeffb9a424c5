//! Handles values from outside the code: provider settings, data source results that a step
//! replaces, and inputs that are not known until apply.

use std::ops::Bound;

use super::{Phase, Walk};
use crate::config::{NodeId, ProviderBlock};
use crate::eval::{Error, ErrorKind, Observer};
use crate::value::{MapKind, Text, Value};

impl<O: Observer + ?Sized> Walk<'_, O> {
    /// Evaluates a provider block and returns its region. Fails only if the address of the
    /// provider's server, such as `host`, is unknown while there are instances to refresh. Any
    /// other failure in the block is ignored.
    pub(super) fn provider(
        &mut self,
        id: NodeId,
        provider: &ProviderBlock,
    ) -> Result<Value, Error> {
        let (config, prior) = (self.run.config, self.run.prior);
        for address in provider.addresses.iter().filter(|_| matches!(self.run.phase, Phase::Plan)) {
            let is_unknown = |it: Value| !it.is_wholly_known() && it.deep_marks().gap.is_none();
            if !self.evaluator.value(address).is_ok_and(is_unknown) {
                continue;
            }
            let name = config[config[id].module].prefix() + &config[id].name;
            let mut resources =
                config.resources().filter(|(_, it)| it.is_managed() && it.provider == name);
            if let Some((node, resource)) =
                resources.find(|(_, it)| !prior.instances_of(&it.name).is_empty())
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

    /// Takes the `result` of the data source or missing module `node`, and overrides each part for
    /// which there is a value from another root's outputs or from a step's edit.
    pub(super) fn result_as_edited(&mut self, node: NodeId, mut result: Value) -> Value {
        let (given, edits) = (&self.run.config.options.remote_outputs, &self.run.inputs.literals);
        if given.is_empty() && edits.is_empty() {
            return result;
        }
        let prefix = self.run.config.describe(node) + ".";
        let replacements = [given, edits].map(|all| {
            let after = all.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
            after.map_while(|(name, new)| Some((name, name.strip_prefix(&prefix)?, new)))
        });
        for (name, path, new) in replacements.into_iter().flatten() {
            let new = self.evaluator.observer.input(name, new.clone());
            result = with_part(&result, &path.split('.').collect::<Vec<_>>(), new);
        }
        result
    }

    /// Returns the value of the root variable `name`, with the parts that the request hides made
    /// unknown.
    pub(super) fn with_hidden_parts_unknown(&self, name: &Text, value: Value) -> Value {
        let hidden = self.run.hidden.iter().map(|it| it.split_once('.').unwrap_or((it, "")));
        hidden
            .filter(|(variable, _)| variable == name)
            .fold(value, |value, (_, member)| hide(&value, member))
    }
}

/// Returns `whole` with the part at `path` set to `new`. An unknown part stays unknown, since
/// editing a data source's result does not make Terraform read it any earlier.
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

/// Makes the strings unknown in each member called `member`, or everywhere if `member` is empty.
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
