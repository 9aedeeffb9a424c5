//! Memoisation: reuses the value of a costly call, declaration or `for` element whose inputs are
//! unchanged.
//!
//! An edit is planned, applied and planned again under several semantics, and most expressions have
//! the same value each time. Each thread has its own cache. A hit replays the side effects of the
//! evaluation, including the steps that it spent, so no result depends on what the cache holds.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use foldhash::quality::FoldHasher;
use rustc_hash::FxHashMap;

use super::work::ImplicitInputs;
use super::{Error, EvalResult, Evaluator, Observer};
use crate::address::Key;
use crate::functions::Function;
use crate::semantics::{Consulted, Semantics};
use crate::source::Span;
use crate::term::{Constraint, LazyDependencies, Selector, Term, TermInput, TermInputs};
use crate::value::{ConversionError, Digest, Text, Value, fingerprint};

/// The capacity of one generation of the cache, in the unit of `Contents::parts`. One part is a
/// scalar, a collection's header or about 32 bytes of a string.
const GENERATION_PARTS: usize = 800_000;
const PARTS_PER_ENTRY: usize = 4;
/// A result that took less work than this to compute is not worth the memory to cache.
const MIN_STEPS: usize = 48;
/// If a call's arguments have fewer parts than this, making the call is faster than a cache lookup.
const MIN_ARGUMENT_PARTS: usize = 8;

/// What every expression of a walk may depend on, besides the values that it refers to.
#[derive(Clone, Copy)]
pub(crate) struct MemoContext {
    /// A hash of the walk's settings.
    settings: u64,
    /// The data files whose contents a step has edited, as a bit set like [`ImplicitInputs::data_files`].
    edited_files: u64,
    /// A hash of the edited contents of those files.
    edits: u64,
}

impl MemoContext {
    pub fn new(settings: impl Hash, literals: &BTreeMap<Text, Value>) -> MemoContext {
        let (mut hasher, mut edited_files) = (fingerprint::hasher(), 0);
        settings.hash(&mut hasher);
        let settings = hasher.finish();
        for (name, value) in literals.iter().filter(|(name, _)| name.starts_with('.')) {
            edited_files |= data_file_bit(name);
            name.hash(&mut hasher);
            value.write_fingerprint(&mut hasher);
        }
        MemoContext { settings, edited_files, edits: hasher.finish() }
    }
}

fn data_file_bit(data_file: &Text) -> u64 {
    1 << Digest::default().and(data_file).index_below(u64::BITS as usize)
}

/// The side effects of an evaluation, which are replayed when its value is reused.
#[derive(Clone, Copy)]
pub(super) struct Effects {
    consulted_semantics: Consulted,
    implicit_inputs: ImplicitInputs,
    may_fail_later: bool,
    depends_on_id_order: bool,
}

/// A cached value, with the effects and the costs to replay on a hit.
#[derive(Clone)]
struct CacheEntry {
    value: Value,
    semantics: Semantics,
    effects: Effects,
    steps: usize,
    terms: usize,
    parts: usize,
}

/// A cache with two generations. When the young one is full, the old one is discarded and the young
/// one becomes the old one. A hit in the old generation moves the entry back to the young one, so
/// entries that are in use survive.
#[derive(Default)]
struct MemoCache {
    young: FxHashMap<u64, CacheEntry>,
    old: FxHashMap<u64, CacheEntry>,
    young_parts: usize,
}

thread_local! {
    static CACHE: RefCell<MemoCache> = RefCell::default();
}

impl MemoCache {
    /// Finds an entry that is valid under `semantics`. Results that differ between semantics are
    /// stored at consecutive keys, so this advances `key` to the match or to the first free key.
    fn find(&mut self, key: &mut u64, semantics: Semantics) -> Option<CacheEntry> {
        loop {
            let entry = self.get(*key)?;
            if entry.effects.consulted_semantics.is_same_under(entry.semantics, semantics) {
                return Some(entry);
            }
            *key = key.wrapping_add(1);
        }
    }

    fn get(&mut self, key: u64) -> Option<CacheEntry> {
        if let Some(entry) = self.young.get(&key) {
            return Some(entry.clone());
        }
        let entry = self.old.remove(&key)?;
        self.insert(key, entry.clone());
        Some(entry)
    }

    fn insert(&mut self, key: u64, entry: CacheEntry) {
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
    /// Runs `work`, and returns its result and its side effects, without those of earlier evaluations.
    /// Afterwards the evaluator has both sets of effects, as if `work` had been called directly.
    pub(super) fn with_effects<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Effects) {
        let earlier_inputs = self.host.work.take_implicit_inputs();
        let earlier_may_fail = std::mem::take(&mut self.may_fail_later);
        let earlier_depends_on_order = std::mem::take(&mut self.depends_on_id_order);
        let (result, consulted_semantics) = Consulted::during(|| work(self));
        let (implicit_inputs, may_fail_later, depends_on_id_order) =
            (self.host.work.implicit_inputs(), self.may_fail_later, self.depends_on_id_order);
        self.replay(Effects {
            consulted_semantics,
            implicit_inputs: earlier_inputs,
            may_fail_later: earlier_may_fail,
            depends_on_id_order: earlier_depends_on_order,
        });
        (
            result,
            Effects { consulted_semantics, implicit_inputs, may_fail_later, depends_on_id_order },
        )
    }

    pub(super) fn replay(&mut self, effects: Effects) {
        effects.consulted_semantics.record();
        self.host.work.add_implicit_inputs(effects.implicit_inputs);
        self.may_fail_later |= effects.may_fail_later;
        self.depends_on_id_order |= effects.depends_on_id_order;
    }

    /// The value of `term`, from the cache if its `dependencies` are unchanged.
    #[inline]
    pub fn memoised_value(&mut self, dependencies: &LazyDependencies, term: &Term) -> EvalResult {
        self.memoised(dependencies, term, |it| it.value(term))
    }

    /// The result of `work`, from the cache if possible. `work` must evaluate nothing but `term`.
    #[inline]
    pub fn memoised(
        &mut self,
        dependencies: &LazyDependencies,
        term: &Term,
        work: impl FnOnce(&mut Self) -> EvalResult,
    ) -> EvalResult {
        let context = self.memo_context.filter(|_| !self.observer.watches_terms());
        match context.and_then(|it| Some((it, dependencies.get(term, self.bound.len())?))) {
            Some((context, dependencies)) => {
                self.cached(self.key_of(context.settings, dependencies), work)
            }
            None => work(self),
        }
    }

    /// The cache key of a call, or `None` if the call is not worth caching. Only functions that read
    /// files, or that parse or print large arguments, take longer than hashing those arguments.
    pub(super) fn key_of_call(&self, function: &Function, arguments: &[Value]) -> Option<u64> {
        let size = || arguments.iter().map(|it| it.contents().parts()).sum::<usize>();
        let is_costly = function.depends_on_files()
            || (function.handles_text() && size() >= MIN_ARGUMENT_PARTS);
        (is_costly && !function.is_volatile()).then_some(())?;
        let mut hasher = fingerprint::hasher();
        (function.name(), arguments.len()).hash(&mut hasher);
        if function.depends_on_files() {
            (self.host.environment?.id, self.host.template_depth).hash(&mut hasher);
        }
        arguments.iter().for_each(|it| it.write_fingerprint(&mut hasher));
        Some(hasher.finish())
    }

    pub(super) fn note_data_file(&self, name: &Text) {
        self.host.work.add_implicit_inputs(ImplicitInputs::of_data_files(data_file_bit(name)));
    }

    /// `given`, converted to the `constraint` of the variable that is declared at `declaration`.
    pub fn convert_variable(
        &mut self,
        given: &Value,
        constraint: &Constraint,
        declaration: Span,
        to_error: impl FnOnce(ConversionError) -> Error,
    ) -> EvalResult {
        let admit = |this: &mut Self| {
            let value = constraint
                .convert_with_defaults(given, this.host.semantics.quirks)
                .map_err(to_error)?;
            this.spend(value.weight(), declaration).map(|()| value)
        };
        match self
            .host
            .environment
            .filter(|_| given.as_map().is_some() || given.contents().parts() >= MIN_ARGUMENT_PARTS)
        {
            Some(environment) => {
                let mut hasher = fingerprint::hasher();
                (environment.id, declaration).hash(&mut hasher);
                given.write_fingerprint(&mut hasher);
                self.cached(hasher.finish(), admit)
            }
            None => admit(self),
        }
    }

    /// The value cached under `key`, or else the result of `work`. Errors are not cached.
    pub(super) fn cached<E>(
        &mut self,
        key: u64,
        work: impl FnOnce(&mut Self) -> Result<Value, E>,
    ) -> Result<Value, E> {
        let semantics = self.host.semantics;
        // A result that read an edited data file is stored under a key that includes the edits. Which
        // files `work` reads is not known until it has run, so both keys are looked up.
        let (edited_files, edits) =
            self.memo_context.map_or((0, 0), |it| (it.edited_files, it.edits));
        let reads_edits =
            |effects: &Effects| effects.implicit_inputs.data_files & edited_files != 0;
        let (mut key, mut key_with_edits) = (key, key ^ edits);
        let found = CACHE.with_borrow_mut(|cache| {
            let without_edits =
                cache.find(&mut key, semantics).filter(|it| !reads_edits(&it.effects));
            without_edits.or_else(|| {
                (edited_files != 0).then(|| cache.find(&mut key_with_edits, semantics))?
            })
        });
        if let Some(entry) = found {
            self.replay(entry.effects);
            self.host.work.add(entry.steps);
            self.term_count += entry.terms;
            self.cached_steps += entry.steps;
            return Ok(entry.value);
        }
        let (spent, terms, cached) = (self.host.work.spent(), self.term_count, self.cached_steps);
        let (result, effects) = self.with_effects(work);
        let value = result?;
        if !effects.implicit_inputs.is_volatile && self.host.work.spent() - spent >= MIN_STEPS {
            let (steps, terms) = (self.host.work.spent() - spent, self.term_count - terms);
            // The entry's size is estimated from the work that built it. Work that went into inner cached
            // values is left out, because their entries already count that memory.
            let exclusive_steps = steps.saturating_sub(self.cached_steps - cached);
            let parts = PARTS_PER_ENTRY + value.contents().parts().min(exclusive_steps);
            self.cached_steps = cached + steps;
            let entry =
                CacheEntry { value: value.clone(), semantics, effects, steps, terms, parts };
            let key = if reads_edits(&effects) { key_with_edits } else { key };
            CACHE.with_borrow_mut(|it| it.insert(key, entry));
        }
        Ok(value)
    }

    fn key_of(&self, context: u64, dependencies: &TermInputs) -> u64 {
        let hasher = &mut fingerprint::hasher();
        (context, dependencies.site).hash(hasher);
        for dependency in &dependencies.all {
            match dependency {
                TermInput::Declared(slot, path) => {
                    self.hash_part(self.frames.value(self.frame, *slot), path, hasher)
                }
                TermInput::Bound(at, path) => self.hash_part(&self.bound[*at], path, hasher),
                TermInput::EachValue(path) => self.hash_part(&self.each_value, path, hasher),
                TermInput::Output { call, output } => self
                    .module_value(*call, |frame| self.frames.value(frame, *output).clone())
                    .write_fingerprint(hasher),
                TermInput::InstanceKey => self.key.hash(hasher),
                TermInput::SelfObject => self.self_object.write_fingerprint(hasher),
                TermInput::Literal(name) => {
                    self.edited(name).is_some().hash(hasher);
                    self.edited(name).inspect(|it| it.write_fingerprint(hasher));
                }
            }
        }
        hasher.finish()
    }

    /// Hashes only the part of `whole` that `path` selects, so that `local.rules["a"]` stays cached
    /// when `local.rules["b"]` changes. More is hashed where more can affect the result: all of a
    /// container that has a mark, and all of `whole` if it contains an unknown, since some releases
    /// then treat all of it as unknown.
    fn hash_part(&self, whole: &Value, path: &[Selector], hasher: &mut FoldHasher) {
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
