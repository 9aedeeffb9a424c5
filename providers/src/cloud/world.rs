//! What exists in the cloud, and the record of what was done to it.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::apply::Failure;

use super::planning;
use super::schema::Kind;
use crate::protocol::datum::Datum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Create,
    Update,
    Delete,
}

/// One call that was to change an object. Its times count the starts and ends of all calls.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub operation: Operation,
    /// `None` for a creation that made nothing.
    pub id: Option<String>,
    pub started: usize,
    /// `None` unless it succeeded.
    pub ended: Option<usize>,
}

#[derive(Default)]
pub struct World {
    objects: BTreeMap<String, Datum>,
    /// By server, the attachment that it holds.
    slots: BTreeMap<String, String>,
    /// Each with the `name` of the objects to which it happens.
    failures: BTreeSet<(Failure, String)>,
    calls: Vec<Call>,
    clock: usize,
}

/// What a call leaves: the object, or null, and why the call failed if it did.
pub(super) struct Effect {
    pub object: Datum,
    pub refusal: Option<String>,
}

fn text<'a>(object: &'a Datum, attribute: &str) -> &'a str {
    object.get(attribute).as_str().unwrap_or_default()
}

impl World {
    /// Those that a read would find.
    pub fn ids(&self) -> BTreeSet<String> {
        self.objects.keys().filter(|it| self.read(it) != Datum::Null).cloned().collect()
    }

    /// The calls since this was last asked, in the order in which they started.
    pub fn take_calls(&mut self) -> Vec<Call> {
        std::mem::take(&mut self.calls)
    }

    /// From now on only these fail, each for the objects with that `name`.
    pub fn set_failures(&mut self, failures: BTreeSet<(Failure, String)>) {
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

    /// Null if it is gone, or is an attachment whose place another has taken.
    pub(super) fn read(&self, id: &str) -> Datum {
        let is_ousted = |it: &Datum| self.slots.get(text(it, "server")).is_some_and(|it| it != id);
        self.objects.get(id).filter(|it| !is_ousted(it)).cloned().unwrap_or_default()
    }

    /// Any id can be imported, as if someone had made that object by hand.
    pub(super) fn import(&mut self, kind: Kind, id: &str) -> Datum {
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

    /// Records the start of a call, and gives its time.
    pub(super) fn start(&mut self, prior: &Datum, planned: &Datum) -> usize {
        let operation = match (prior, planned) {
            (Datum::Null, _) => Operation::Create,
            (_, Datum::Null) => Operation::Delete,
            _ => Operation::Update,
        };
        let (id, started) = (prior.get("id").as_str().map(String::from), self.tick());
        self.calls.push(Call { operation, id, started, ended: None });
        started
    }

    /// Carries out the call that `started`.
    pub(super) fn finish(
        &mut self,
        started: usize,
        kind: Kind,
        prior: Datum,
        planned: Datum,
    ) -> Effect {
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

    fn planted(&self, failure: Failure, object: &Datum) -> Option<String> {
        let is_due = self.failures.contains(&(failure, text(object, "name").into()));
        is_due.then(|| "the step says that this fails".into())
    }

    fn create(&mut self, kind: Kind, planned: Datum, serial: usize) -> Effect {
        if let refusal @ Some(_) = self.planted(Failure::Create, &planned) {
            return Effect { object: Datum::Null, refusal };
        }
        let object = planning::complete(kind, planned, serial);
        if kind == Kind::Attachment {
            self.slots.insert(text(&object, "server").into(), text(&object, "id").into());
        }
        self.objects.insert(text(&object, "id").into(), object.clone());
        Effect { refusal: self.planted(Failure::AfterCreate, &object), object }
    }

    fn update(&mut self, kind: Kind, prior: Datum, planned: Datum, serial: usize) -> Effect {
        let is_gone = !self.objects.contains_key(text(&prior, "id"));
        let refusal = self.planted(Failure::Update, &prior);
        if let refusal @ Some(_) = refusal.or(is_gone.then(|| "the object is gone".into())) {
            return Effect { object: prior, refusal };
        }
        let object = planning::complete(kind, planned, serial);
        self.objects.insert(text(&prior, "id").into(), object.clone());
        Effect { object, refusal: None }
    }

    fn delete(&mut self, prior: Datum) -> Effect {
        let lists_it = |it: &Datum| matches!(it.get("keys"), Datum::List(all) if all.contains(prior.get("id")));
        let in_use = self.objects.values().any(lists_it).then(|| "the object is in use".into());
        if let refusal @ Some(_) = self.planted(Failure::Delete, &prior).or(in_use) {
            return Effect { object: prior, refusal };
        }
        self.objects.remove(text(&prior, "id"));
        Effect { object: Datum::Null, refusal: None }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn apply(world: &mut World, kind: Kind, prior: &Datum, arguments: Json) -> Effect {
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
        let (world, none) = (&mut World::default(), &Datum::Null);
        let key =
            apply(world, Kind::Key, none, json!({ "public_key": "ssh-rsa AAAA me\n" })).object;
        assert_eq!(text(&key, "public_key"), "ssh-rsa AAAA");
        let server = apply(world, Kind::Server, none, json!({ "keys": [text(&key, "id")] })).object;
        assert!(apply(world, Kind::Key, &key, Json::Null).refusal.is_some());
        apply(world, Kind::Server, &server, Json::Null);
        assert!(apply(world, Kind::Key, &key, Json::Null).refusal.is_none());
        let outcomes = world.take_calls().into_iter().map(|it| (it.operation, it.ended.is_some()));
        let (create, delete) = (Operation::Create, Operation::Delete);
        let wanted =
            [(create, true), (create, true), (delete, false), (delete, true), (delete, true)];
        assert_eq!((Vec::from_iter(outcomes), world.ids().len()), (wanted.into(), 0));
    }

    #[test]
    fn a_server_holds_only_its_last_attachment() {
        let mut world = World::default();
        let mut attach =
            || apply(&mut world, Kind::Attachment, &Datum::Null, json!({ "server": "s" }));
        let [first, last] = [attach().object, attach().object];
        assert_eq!(world.read(text(&first, "id")), Datum::Null);
        assert_eq!(world.read(text(&last, "id")), last);
    }

    #[test]
    fn a_creation_fails_before_or_after_the_object_is_made() {
        for (failure, made) in [(Failure::Create, 0), (Failure::AfterCreate, 1)] {
            let mut world = World::default();
            world.set_failures([(failure, "a".to_owned())].into());
            let effect = apply(&mut world, Kind::Server, &Datum::Null, json!({ "name": "a" }));
            assert!(effect.refusal.is_some());
            assert_eq!(world.ids().len(), made);
        }
    }
}
