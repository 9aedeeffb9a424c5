//! Tells whether a step only adds elements to its inputs, removes them or reorders them, and which.

use std::collections::BTreeSet;

use tfchurn_sim::semantics::Quirks;
use tfchurn_sim::value::{Digest, Type, Value};

use crate::inputs::{Element, SEPARATORS, elements, identity_of_part, input_value};
use crate::trial::Trial;

#[derive(Debug, Default)]
pub struct Difference {
    /// The elements that went, and all inside them.
    pub removed: BTreeSet<Digest>,
    /// The elements inside which something came or went.
    pub modified: BTreeSet<Digest>,
    /// If not, only numbers changed.
    pub has_elements: bool,
    pub is_reordering: bool,
    /// Whether it is more than an edit of elements: a feature is turned on by giving something empty
    /// its first, or the code changes. Then only shifts are judged.
    pub does_more: bool,
}

impl Difference {
    /// `None` if the step does anything but add, remove and reorder. A revision may do anything.
    pub fn of(trial: &Trial) -> Option<Difference> {
        let any = || Difference { has_elements: true, does_more: true, ..Difference::default() };
        Difference::of_inputs(trial).or_else(|| trial.is_revision().then(any))
    }

    fn of_inputs(trial: &Trial) -> Option<Difference> {
        let step = trial.step;
        if !(step.taint.is_empty()
            && step.vanish.is_empty()
            && step.swap.is_empty()
            && step.hide.is_empty()
            && step.is_meant_to_settle())
        {
            return None;
        }
        let mut difference = None;
        for (name, _) in step.assignments() {
            let (old, new) =
                (input_value(&trial.before.world, name)?, input_value(&trial.edited, name)?);
            difference.get_or_insert_with(Difference::default).compare(
                &old,
                &new,
                Digest::default().and(name),
            )?;
        }
        difference
    }

    fn compare(&mut self, old: &Value, new: &Value, context: Digest) -> Option<()> {
        let is_count = |value: &Value| {
            value.convert(&Type::Number, Quirks::NONE).is_ok_and(|it| it.as_number().is_some())
        };
        let is_collection =
            |value: &Value| value.as_seq().is_some() || value.as_map().is_some() || value.is_null();
        if old == new || (is_count(old) && is_count(new)) {
            return Some(());
        }
        if let (Some(old), Some(new)) = (old.as_str(), new.as_str()) {
            return self.compare_joined(old, new);
        }
        if !is_collection(old) || !is_collection(new) {
            return None;
        }
        if is_reordered(old, new) {
            (self.has_elements, self.is_reordering) = (true, true);
            return Some(());
        }
        self.does_more |= old.children().is_empty();
        self.has_elements |= old.children().len() != new.children().len();
        let mut remaining = new.children().iter().peekable();
        for (at, element) in elements(old, context).enumerate() {
            let counterpart = match old.as_map() {
                Some(map) => new.get(&map.keys()[at]),
                None if old.children().len() == new.children().len() => remaining.next(),
                None if old.children().len() > new.children().len() => {
                    remaining.next_if(|it| *it == element.value)
                }
                None => Some(remaining.find(|it| *it == element.value)?),
            };
            match counterpart {
                None => self.remove(&element),
                Some(counterpart) if counterpart == element.value => {}
                Some(counterpart) => {
                    self.modified.insert(element.identity);
                    self.compare(element.value, counterpart, element.context)?;
                }
            }
        }
        let is_shorter_list = old.as_seq().is_some() && old.children().len() > new.children().len();
        (!is_shorter_list || remaining.next().is_none()).then_some(())
    }

    /// For a list that is kept in one string.
    fn compare_joined(&mut self, old: &str, new: &str) -> Option<()> {
        let separator = SEPARATORS.into_iter().find(|it| old.contains(it) || new.contains(it))?;
        let [old, new] =
            [old, new].map(|it| it.split(separator).map(identity_of_part).collect::<BTreeSet<_>>());
        self.has_elements = true;
        self.removed.extend(old.difference(&new));
        (old.is_subset(&new) || new.is_subset(&old)).then_some(())
    }

    fn remove(&mut self, element: &Element) {
        self.has_elements = true;
        self.removed.insert(element.identity);
        elements(element.value, element.context).for_each(|inner| self.remove(&inner));
    }
}

fn is_reordered(old: &Value, new: &Value) -> bool {
    let sorted = |list: &Value| {
        let mut all: Vec<_> = list.children().iter().map(|it| Digest::default().and(it)).collect();
        all.sort();
        all
    };
    old.as_seq().is_some() && old.is_parallel_to(new) && sorted(old) == sorted(new)
}
