//! Reuses the value of a costly call, declaration or `for` element whose inputs are the same.
//!
//! An edit is planned, applied and planned again under several semantics, and most expressions come
//! out the same each time. Each thread has a cache of its own. A hit repeats all that the evaluation
//! noted on its way, so no result depends on what the cache holds.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use foldhash::quality::FoldHasher;
use rustc_hash::FxHashMap;

use super::work::Notes;
use super::{Error, Evaluator, Observer, Outcome};
use crate::address::Key;
use crate::functions::Function;
use crate::semantics::{Consulted, Semantics};
use crate::source::Span;
use crate::term::{Constraint, Dependencies, Dependency, LazyDependencies, Selector, Term};
use crate::value::{Digest, Mismatch, Text, Value, fingerprint};

/// How much one generation of the cache holds, in parts of values. A part is about 32 bytes.
const GENERATION_PARTS: usize = 800_000;
const PARTS_PER_ENTRY: usize = 4;
/// What took fewer steps is not worth the room.
const FEWEST_STEPS: usize = 48;
/// A call with smaller arguments is cheaper to make than to look up.
const FEWEST_ARGUMENT_PARTS: usize = 8;

/// What every expression of a walk may depend on, besides what it names.
#[derive(Clone, Copy)]
pub(crate) struct Context {
    settings: u64,
    /// The data files that steps have replaced, as [`Notes::data_files`] has them.
    edited_files: u64,
    /// A fingerprint of what replaces them.
    edits: u64,
}

impl Context {
    pub fn new(settings: impl Hash, literals: &BTreeMap<Text, Value>) -> Context {
        let (mut hasher, mut edited_files) = (fingerprint::hasher(), 0);
        settings.hash(&mut hasher);
        let settings = hasher.finish();
        for (name, value) in literals.iter().filter(|(name, _)| name.starts_with('.')) {
            edited_files |= bit_of(name);
            name.hash(&mut hasher);
            value.write_fingerprint(&mut hasher);
        }
        Context { settings, edited_files, edits: hasher.finish() }
    }
}

fn bit_of(data_file: &Text) -> u64 {
    1 << Digest::default().and(data_file).below(u64::BITS as usize)
}

/// What an evaluation does besides giving a value.
#[derive(Clone, Copy)]
pub(super) struct Effects {
    asked: Consulted,
    notes: Notes,
    has_risked: bool,
    has_read_order: bool,
}

#[derive(Clone)]
struct Entry {
    value: Value,
    semantics: Semantics,
    effects: Effects,
    steps: usize,
    terms: usize,
    parts: usize,
}

/// When the young generation is full it becomes the old one, so what is still in use survives.
#[derive(Default)]
struct Cache {
    young: FxHashMap<u64, Entry>,
    old: FxHashMap<u64, Entry>,
    young_parts: usize,
}

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

impl Cache {
    /// Semantics that give other results are kept at the keys that follow. This leaves `key` at the
    /// entry, or else at the first that is free.
    fn find(&mut self, key: &mut u64, semantics: Semantics) -> Option<Entry> {
        loop {
            let entry = self.get(*key)?;
            if entry.effects.asked.cannot_tell(entry.semantics, semantics) {
                return Some(entry);
            }
            *key = key.wrapping_add(1);
        }
    }

    fn get(&mut self, key: u64) -> Option<Entry> {
        if let Some(entry) = self.young.get(&key) {
            return Some(entry.clone());
        }
        let entry = self.old.remove(&key)?;
        self.insert(key, entry.clone());
        Some(entry)
    }

    fn insert(&mut self, key: u64, entry: Entry) {
        if self.young_parts > GENERATION_PARTS {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
            self.young_parts = 0;
        }
        self.young_parts += entry.parts;
        self.young.insert(key, entry);
    }
}

impl<O: Observer + ?Sized> Evaluator<'_, O> {
    /// Runs `work`, and gives its effects apart from those of all that came before.
    pub(super) fn with_effects<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Effects) {
        let earlier = (self.surroundings.work.take_notes(), self.has_risked, self.has_read_order);
        (self.has_risked, self.has_read_order) = (false, false);
        let (result, asked) = Consulted::during(|| work(self));
        let (notes, has_risked, has_read_order) =
            (self.surroundings.work.notes(), self.has_risked, self.has_read_order);
        self.repeat(Effects {
            asked,
            notes: earlier.0,
            has_risked: earlier.1,
            has_read_order: earlier.2,
        });
        (result, Effects { asked, notes, has_risked, has_read_order })
    }

    pub(super) fn repeat(&mut self, effects: Effects) {
        effects.asked.again();
        self.surroundings.work.add_notes(effects.notes);
        self.has_risked |= effects.has_risked;
        self.has_read_order |= effects.has_read_order;
    }

    /// The value of `term`, whose `dependencies` these are.
    #[inline]
    pub fn reused(&mut self, dependencies: &LazyDependencies, term: &Term) -> Outcome {
        self.memoised(dependencies, term, |it| it.value(term))
    }

    /// The result of `work`, which evaluates nothing but `term`.
    #[inline]
    pub fn memoised(
        &mut self,
        dependencies: &LazyDependencies,
        term: &Term,
        work: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let context = self.context.filter(|_| !self.observer.watches_terms());
        match context.and_then(|it| Some((it, dependencies.get(term, self.bound.len())?))) {
            Some((context, dependencies)) => {
                self.cached(self.key_of(context.settings, dependencies), work)
            }
            None => work(self),
        }
    }

    /// `None` if the call is not worth keeping. Those that work on text cost the most for their size.
    pub(super) fn key_of_call(&self, function: &Function, arguments: &[Value]) -> Option<u64> {
        let size = || arguments.iter().map(|it| it.contents().parts()).sum::<usize>();
        let is_costly = function.reads_surroundings()
            || (function.handles_text() && size() >= FEWEST_ARGUMENT_PARTS);
        (is_costly && !function.is_volatile()).then_some(())?;
        let mut hasher = fingerprint::hasher();
        (function.name(), arguments.len()).hash(&mut hasher);
        if function.reads_surroundings() {
            (self.surroundings.environment?.id, self.surroundings.templates_deep).hash(&mut hasher);
        }
        arguments.iter().for_each(|it| it.write_fingerprint(&mut hasher));
        Some(hasher.finish())
    }

    pub(super) fn note_data_file(&self, name: &Text) {
        self.surroundings.work.add_notes(Notes::of_data_files(bit_of(name)));
    }

    /// `given`, converted to the `constraint` of the variable that is declared at `declaration`.
    pub fn admitted(
        &mut self,
        given: &Value,
        constraint: &Constraint,
        declaration: Span,
        refusal: impl FnOnce(Mismatch) -> Error,
    ) -> Outcome {
        let admit = |this: &mut Self| {
            let value =
                constraint.admit(given, this.surroundings.semantics.quirks).map_err(refusal)?;
            this.spend(value.weight(), declaration).map(|()| value)
        };
        match self.surroundings.environment.filter(|_| {
            given.as_map().is_some() || given.contents().parts() >= FEWEST_ARGUMENT_PARTS
        }) {
            Some(environment) => {
                let mut hasher = fingerprint::hasher();
                (environment.id, declaration).hash(&mut hasher);
                given.write_fingerprint(&mut hasher);
                self.cached(hasher.finish(), admit)
            }
            None => admit(self),
        }
    }

    /// A failure is not kept.
    pub(super) fn cached<E>(
        &mut self,
        key: u64,
        work: impl FnOnce(&mut Self) -> Result<Value, E>,
    ) -> Result<Value, E> {
        let semantics = self.surroundings.semantics;
        // Which data files it reads shows only as it runs. If an edited one is among them, the
        // edits are part of its key.
        let (edited_files, edits) = self.context.map_or((0, 0), |it| (it.edited_files, it.edits));
        let reads_edits = |effects: &Effects| effects.notes.data_files & edited_files != 0;
        let (mut key, mut key_with_edits) = (key, key ^ edits);
        let found = CACHE.with_borrow_mut(|cache| {
            let plain = cache.find(&mut key, semantics).filter(|it| !reads_edits(&it.effects));
            plain.or_else(|| {
                (edited_files != 0).then(|| cache.find(&mut key_with_edits, semantics))?
            })
        });
        if let Some(entry) = found {
            self.repeat(entry.effects);
            self.surroundings.work.add(entry.steps);
            self.terms += entry.terms;
            self.cached_steps += entry.steps;
            return Ok(entry.value);
        }
        let (spent, terms, cached) =
            (self.surroundings.work.spent(), self.terms, self.cached_steps);
        let (result, effects) = self.with_effects(work);
        let value = result?;
        if !effects.notes.is_volatile && self.surroundings.work.spent() - spent >= FEWEST_STEPS {
            let (steps, terms) = (self.surroundings.work.spent() - spent, self.terms - terms);
            // What the entries inside this one hold is not counted twice.
            let own_steps = steps.saturating_sub(self.cached_steps - cached);
            let parts = PARTS_PER_ENTRY + value.contents().parts().min(own_steps);
            self.cached_steps = cached + steps;
            let entry = Entry { value: value.clone(), semantics, effects, steps, terms, parts };
            let key = if reads_edits(&effects) { key_with_edits } else { key };
            CACHE.with_borrow_mut(|it| it.insert(key, entry));
        }
        Ok(value)
    }

    fn key_of(&self, context: u64, dependencies: &Dependencies) -> u64 {
        let hasher = &mut fingerprint::hasher();
        (context, dependencies.site).hash(hasher);
        for dependency in &dependencies.all {
            match dependency {
                Dependency::Declared(slot, path) => {
                    self.write_part(self.frames.value(self.frame, *slot), path, hasher)
                }
                Dependency::Bound(at, path) => self.write_part(&self.bound[*at], path, hasher),
                Dependency::EachValue(path) => self.write_part(&self.each_value, path, hasher),
                Dependency::Output { call, output } => self
                    .module_value(*call, |frame| self.frames.value(frame, *output).clone())
                    .write_fingerprint(hasher),
                Dependency::InstanceKey => self.key.hash(hasher),
                Dependency::Own => self.own.write_fingerprint(hasher),
                Dependency::Literal(name) => {
                    self.edited(name).is_some().hash(hasher);
                    self.edited(name).inspect(|it| it.write_fingerprint(hasher));
                }
            }
        }
        hasher.finish()
    }

    /// Follows `path` for as long as the rest of `whole` can have no bearing on what it picks.
    /// An unknown anywhere does in some releases, and so does a mark on the whole.
    fn write_part(&self, whole: &Value, path: &[Selector], hasher: &mut FoldHasher) {
        let (mut part, mut depth) = (whole, 0u8);
        for selector in path.iter().filter(|_| whole.is_wholly_known()) {
            let name = match (selector, &self.key) {
                (Selector::Name(name), _) | (Selector::InstanceKey, Key::Name(name)) => Some(name),
                (Selector::Bound(at), _) => self.bound[*at].as_text(),
                (Selector::InstanceKey, _) => None,
            };
            let member = match (part, name) {
                (Value::Map(map), Some(name)) => map.get(name),
                _ => None,
            };
            let Some(member) = member else { break };
            (part, depth) = (member, depth.wrapping_add(1));
        }
        depth.hash(hasher);
        part.write_fingerprint(hasher);
    }
}
