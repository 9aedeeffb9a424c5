//! The result of one step, in the form that case files store.

use std::collections::BTreeMap;

use serde::de::{Error as _, IntoDeserializer};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::ErrorClass;
use crate::address::Address;
use crate::eval::Error;
use crate::plan::{Action, Plan};

/// The actions that one step planned, and the error that it ended with, if any.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// The action on each instance that has a change.
    pub actions: BTreeMap<Address, Action>,
    /// Why the plan failed, with one error on each line.
    pub error: Option<String>,
    /// Why the apply failed.
    pub apply_error: Option<String>,
}

impl Record {
    /// Records a successful plan. A deposed object in scope counts as a deletion.
    pub fn of(plan: &Plan, apply_error: Option<&Error>) -> Record {
        let deposed = plan
            .prior
            .deposed
            .iter()
            .filter(|it| plan.scope.as_ref().is_none_or(|scope| scope.is_targeted(it)));
        let changes = plan.changes.iter().map(|change| (change.address.clone(), change.action));
        let actions = deposed.map(|it| (it.clone(), Action::Delete)).chain(changes).collect();
        Record { actions, error: None, apply_error: apply_error.map(on_one_line) }
    }

    /// Records a plan that failed.
    pub fn failed(error: &Error) -> Record {
        Record { error: Some(on_one_line(error)), ..Record::default() }
    }

    /// Whether the plan or the apply failed.
    pub fn ends_run(&self) -> bool {
        self.error.is_some() || self.apply_error.is_some()
    }

    /// Whether both records have the same actions, and fail with an error of the same class. The
    /// wording of the errors may differ.
    pub fn matches(&self, other: &Record) -> bool {
        let is_alike = |one: &Option<String>, other: &Option<String>| match (one, other) {
            (Some(one), Some(other)) => ErrorClass::is_shared(one, other),
            _ => one == other,
        };
        self.actions == other.actions
            && is_alike(&self.error, &other.error)
            && is_alike(&self.apply_error, &other.apply_error)
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.actions
            .iter()
            .try_for_each(|(address, action)| map.serialize_entry(address, action))?;
        for (key, message) in [("error", &self.error), ("apply_error", &self.apply_error)] {
            message.iter().try_for_each(|message| map.serialize_entry(key, message))?;
        }
        map.end()
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Record, D::Error> {
        let mut entries = BTreeMap::<String, String>::deserialize(deserializer)?;
        let (error, apply_error) = (entries.remove("error"), entries.remove("apply_error"));
        let entry = |(address, action): (String, String)| {
            Ok((
                address.parse().map_err(D::Error::custom)?,
                Action::deserialize(action.into_deserializer())?,
            ))
        };
        Ok(Record {
            actions: entries.into_iter().map(entry).collect::<Result<_, D::Error>>()?,
            error,
            apply_error,
        })
    }
}

/// A user's `error_message` may have several lines, which must not be taken for several errors.
fn on_one_line(error: &Error) -> String {
    error.to_string().replace('\n', " ")
}

#[cfg(test)]
mod tests {
    use super::{Error, Record};
    use crate::source::Span;

    #[test]
    fn a_failure_matches_any_one_of_several_errors_but_not_by_a_line_of_its_own_message() {
        let real = |errors: &str| Record { error: Some(errors.into()), ..Record::default() };
        let ours =
            Record::failed(&Error::invalid(Span::default(), "`a` is still declared\nsee below"));
        assert!(ours.matches(&real("Invalid index\nMoved object still exists")));
        assert!(!ours.matches(&real("Invalid index")));
    }
}
