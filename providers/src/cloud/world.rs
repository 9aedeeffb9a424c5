//! The objects in the test cloud, and the record of the calls that changed them.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::apply::InjectedFailure;

use super::planning;
use super::schema::CloudType;
use crate::protocol::datum::Datum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CloudOperation {
    Create,
    Update,
    Delete,
}

/// One call to change an object. Its times come from a clock that ticks when any call starts or ends.
#[derive(Clone, Debug, PartialEq)]
pub struct CloudCall {
    pub operation: CloudOperation,
    /// `None` for a creation that made nothing.
    pub id: Option<String>,
    pub started: usize,
    /// `None` unless it succeeded.
    pub ended: Option<usize>,
}

#[derive(Default)]
pub struct CloudState {
    objects: BTreeMap<String, Datum>,
    /// The id of each server's current attachment, by server.
    slots: BTreeMap<String, String>,
    /// The operations that must fail, each with the `name` of the objects that it fails for.
    failures: BTreeSet<(InjectedFailure, String)>,
    calls: Vec<CloudCall>,
    clock: usize,
}

/// The result of a call: the object, or null if there is none, and the error if the call failed.
pub(super) struct CallResult {
    pub object: Datum,
    pub refusal: Option<String>,
}

fn text<'a>(object: &'a Datum, attribute: &str) -> &'a str {
    object.get(attribute).as_str().unwrap_or_default()
}

impl CloudState {
    /// The ids of the objects that a read would find.
    pub fn ids(&self) -> BTreeSet<String> {
        self.objects.keys().filter(|it| self.read(it) != Datum::Null).cloned().collect()
    }

    /// Removes and returns the recorded calls, in the order in which they started.
    pub fn take_calls(&mut self) -> Vec<CloudCall> {
        std::mem::take(&mut self.calls)
    }

    /// Replaces the set of operations that must fail. Each applies to the objects with that `name`.
    pub fn set_failures(&mut self, failures: BTreeSet<(InjectedFailure, String)>) {
        self.failures = failures;
    }

    /// Deletes an object behind the planner's back.
    pub fn vanish(&mut self, id: &str) {
        self.objects.remove(id);
    }

    /// Changes a server's `size` behind the planner's back.
    pub fn drift(&mut self, id: &str) {
        if let Some(size) = self.objects.get_mut(id).and_then(|it| it.get_mut("size")) {
            *size = Datum::Number(if let Datum::Number(old) = size { *old + 100.0 } else { 100.0 });
        }
    }

    /// Returns null if the object is gone, or is an attachment that a newer one has displaced.
    pub(super) fn read(&self, id: &str) -> Datum {
        let is_displaced =
            |it: &Datum| self.slots.get(text(it, "server")).is_some_and(|it| it != id);
        self.objects.get(id).filter(|it| !is_displaced(it)).cloned().unwrap_or_default()
    }

    /// Any id can be imported, as if someone had made that object by hand.
    pub(super) fn import(&mut self, kind: CloudType, id: &str) -> Datum {
        let serial = self.tick();
        let made = || {
            let planned = planning::plan(kind, &Datum::Null, kind.blank()).0;
            let mut object = planning::complete(kind, planned, serial);
            object.set(&"id".into(), Datum::String(id.into()));
            object
        };
        self.objects.entry(id.into()).or_insert_with(made).clone()
    }

    fn tick(&mut self) -> usize {
        self.clock += 1;
        self.clock
    }

    /// Records the start of a call, and returns its time.
    pub(super) fn start(&mut self, prior: &Datum, planned: &Datum) -> usize {
        let operation = match (prior, planned) {
            (Datum::Null, _) => CloudOperation::Create,
            (_, Datum::Null) => CloudOperation::Delete,
            _ => CloudOperation::Update,
        };
        let (id, started) = (prior.get("id").as_str().map(String::from), self.tick());
        self.calls.push(CloudCall { operation, id, started, ended: None });
        started
    }

    /// Carries out the call that began at the time `started`.
    pub(super) fn finish(
        &mut self,
        started: usize,
        kind: CloudType,
        prior: Datum,
        planned: Datum,
    ) -> CallResult {
        let effect = match (&prior, &planned) {
            (Datum::Null, _) => self.create(kind, planned, started),
            (_, Datum::Null) => self.delete(prior),
            _ => self.update(kind, prior, planned, started),
        };
        let ended = self.tick();
        if let Some(call) = self.calls.iter_mut().rfind(|it| it.started == started) {
            call.id = call.id.take().or(effect.object.get("id").as_str().map(String::from));
            call.ended = effect.refusal.is_none().then_some(ended);
        }
        effect
    }

    /// The error message, if this operation on `object` was set to fail.
    fn injected_failure(&self, failure: InjectedFailure, object: &Datum) -> Option<String> {
        let must_fail = self.failures.contains(&(failure, text(object, "name").into()));
        must_fail.then(|| "the step says that this fails".into())
    }

    fn create(&mut self, kind: CloudType, planned: Datum, serial: usize) -> CallResult {
        if let refusal @ Some(_) = self.injected_failure(InjectedFailure::Create, &planned) {
            return CallResult { object: Datum::Null, refusal };
        }
        let object = planning::complete(kind, planned, serial);
        if kind == CloudType::Attachment {
            self.slots.insert(text(&object, "server").into(), text(&object, "id").into());
        }
        self.objects.insert(text(&object, "id").into(), object.clone());
        CallResult { refusal: self.injected_failure(InjectedFailure::AfterCreate, &object), object }
    }

    fn update(
        &mut self,
        kind: CloudType,
        prior: Datum,
        planned: Datum,
        serial: usize,
    ) -> CallResult {
        let is_gone = !self.objects.contains_key(text(&prior, "id"));
        let refusal = self.injected_failure(InjectedFailure::Update, &prior);
        if let refusal @ Some(_) = refusal.or(is_gone.then(|| "the object is gone".into())) {
            return CallResult { object: prior, refusal };
        }
        let object = planning::complete(kind, planned, serial);
        self.objects.insert(text(&prior, "id").into(), object.clone());
        CallResult { object, refusal: None }
    }

    fn delete(&mut self, prior: Datum) -> CallResult {
        let lists_it = |it: &Datum| matches!(it.get("keys"), Datum::List(all) if all.contains(prior.get("id")));
        let in_use = self.objects.values().any(lists_it).then(|| "the object is in use".into());
        if let refusal @ Some(_) = self.injected_failure(InjectedFailure::Delete, &prior).or(in_use)
        {
            return CallResult { object: prior, refusal };
        }
        self.objects.remove(text(&prior, "id"));
        CallResult { object: Datum::Null, refusal: None }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn apply(
        world: &mut CloudState,
        kind: CloudType,
        prior: &Datum,
        arguments: Json,
    ) -> CallResult {
        let mut proposed = if arguments.is_null() { Datum::Null } else { kind.blank() };
        for (name, value) in arguments.as_object().into_iter().flatten() {
            proposed.set(&name.into(), Datum::from_json(value));
        }
        let planned = planning::plan(kind, prior, proposed).0;
        let started = world.start(prior, &planned);
        world.finish(started, kind, prior.clone(), planned)
    }

    #[test]
    fn a_key_loses_its_comment_and_stays_while_it_is_in_use() {
        let (world, none) = (&mut CloudState::default(), &Datum::Null);
        let key =
            apply(world, CloudType::Key, none, json!({ "public_key": "ssh-rsa AAAA me\n" })).object;
        assert_eq!(text(&key, "public_key"), "ssh-rsa AAAA");
        let server =
            apply(world, CloudType::Server, none, json!({ "keys": [text(&key, "id")] })).object;
        assert!(apply(world, CloudType::Key, &key, Json::Null).refusal.is_some());
        apply(world, CloudType::Server, &server, Json::Null);
        assert!(apply(world, CloudType::Key, &key, Json::Null).refusal.is_none());
        let outcomes = world.take_calls().into_iter().map(|it| (it.operation, it.ended.is_some()));
        let (create, delete) = (CloudOperation::Create, CloudOperation::Delete);
        let wanted =
            [(create, true), (create, true), (delete, false), (delete, true), (delete, true)];
        assert_eq!((Vec::from_iter(outcomes), world.ids().len()), (wanted.into(), 0));
    }

    #[test]
    fn a_server_holds_only_its_last_attachment() {
        let mut world = CloudState::default();
        let mut attach =
            || apply(&mut world, CloudType::Attachment, &Datum::Null, json!({ "server": "s" }));
        let [first, last] = [attach().object, attach().object];
        assert_eq!(world.read(text(&first, "id")), Datum::Null);
        assert_eq!(world.read(text(&last, "id")), last);
    }

    #[test]
    fn a_creation_fails_before_or_after_the_object_is_made() {
        for (failure, made) in [(InjectedFailure::Create, 0), (InjectedFailure::AfterCreate, 1)] {
            let mut world = CloudState::default();
            world.set_failures([(failure, "a".to_owned())].into());
            let effect = apply(&mut world, CloudType::Server, &Datum::Null, json!({ "name": "a" }));
            assert!(effect.refusal.is_some());
            assert_eq!(world.ids().len(), made);
        }
    }
}
