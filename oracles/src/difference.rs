//! Compares the inputs before and after a step, to find whether the step only adds, removes or
//! reorders elements, and which ones. `stable-identity` judges only steps of that kind.

use std::collections::BTreeSet;

use tfchurn_sim::semantics::Quirks;
use tfchurn_sim::value::{Digest, Type, Value};

use crate::inputs::{Element, SEPARATORS, elements, identity_of_part, input_value};
use crate::trial::Trial;

/// How a step changes the elements of its inputs. Each element is identified by a hash of its
/// content, as in [`Element::identity`].
#[derive(Debug, Default)]
pub struct InputDifference {
    /// The removed elements, and all elements nested in them.
    pub removed: BTreeSet<Digest>,
    /// The elements that stay, but inside which something changed. Each is listed with both its old
    /// and its new identity, so that it is not mistaken for an added element.
    pub modified: BTreeSet<Digest>,
    /// Whether any element was added, removed or moved. If not, only numbers changed.
    pub has_elements: bool,
    pub is_reordering: bool,
    /// Whether the step does more than edit elements: it changes the code, or turns a feature on by
    /// adding to an empty collection. Only shifts are judged in such a step.
    pub has_other_changes: bool,
}

impl InputDifference {
    /// Returns `None` if the step does anything besides adding, removing and reordering elements. A
    /// step that changes the code always has a difference, since it could do any of those.
    pub fn of(trial: &Trial) -> Option<InputDifference> {
        let any = || InputDifference {
            has_elements: true,
            has_other_changes: true,
            ..InputDifference::default()
        };
        InputDifference::of_inputs(trial).or_else(|| trial.is_revision().then(any))
    }

    fn of_inputs(trial: &Trial) -> Option<InputDifference> {
        let step = trial.step;
        if !(step.taint.is_empty()
            && step.vanish.is_empty()
            && step.swap.is_empty()
            && step.hide.is_empty()
            && step.should_converge())
        {
            return None;
        }
        let mut difference = None;
        for (name, _) in step.assignments() {
            let (old, new) =
                (input_value(&trial.before.world, name)?, input_value(&trial.edited_world, name)?);
            difference.get_or_insert_with(InputDifference::default).compare(
                &old,
                &new,
                Digest::default().and(name),
            )?;
        }
        difference
    }

    /// Records how `new` differs from `old`. Returns `None` if a value is changed in place.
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
        self.has_other_changes |= old.children().is_empty();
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
                    let new_identity = Element::new(counterpart, element.context).identity;
                    self.modified.extend([element.identity, new_identity]);
                    self.compare(element.value, counterpart, element.context)?;
                }
            }
        }
        let is_shorter_list = old.as_seq().is_some() && old.children().len() > new.children().len();
        (!is_shorter_list || remaining.next().is_none()).then_some(())
    }

    /// Compares lists that are kept in one string, such as `"a,b,c"`.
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
    old.as_seq().is_some() && old.has_same_length_and_keys(new) && sorted(old) == sorted(new)
}
