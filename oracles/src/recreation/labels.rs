//! Labels each instance with the element that it is made for, such as `"web"` in `["web", "db"]`.
//! Two instances that look alike are the same object if they are made for the same element.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::config::NodeId;
use tfchurn_sim::value::{Digest, Text, Value};

use super::observations::Observations;

/// Describes one key of an instance. An instance has a label for each `count` or `for_each` on the
/// way to it, the outermost first.
#[derive(Clone, Debug, Default)]
pub(super) struct KeyLabel {
    /// The key, if it is a name.
    pub name: Option<Text>,
    /// The key, if it is a position.
    position: Option<usize>,
    /// A hash of the element, if no other in the collection is equal to it.
    element: Option<Digest>,
    /// The strings in the element that no other element has.
    texts: BTreeSet<Text>,
    /// Whether the element is a single string or number.
    is_text: bool,
    has_siblings: bool,
}

/// Whether two instances are made for the same element.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum LabelMatch {
    /// They are made for different elements.
    Differ,
    Unknown,
    Same,
}

/// The labels of a run's instances, worked out once for each collection.
pub(super) struct KeyLabels<'a> {
    observations: &'a Observations<'a>,
    cache: BTreeMap<(NodeId, Vec<Key>), Vec<KeyLabel>>,
}

/// Every string and number in `element`, as text.
pub(super) fn texts_in(element: &Value) -> BTreeSet<Text> {
    let mut found = BTreeSet::new();
    element.any(&mut |part| {
        found
            .extend(part.as_text().cloned().or_else(|| Some(part.as_number()?.to_string().into())));
        false
    });
    found
}

impl<'a> KeyLabels<'a> {
    pub fn new(observations: &'a Observations<'a>) -> KeyLabels<'a> {
        KeyLabels { observations, cache: BTreeMap::new() }
    }

    /// The labels of one instance. `siblings` is how many instances its resource has.
    pub fn of(&mut self, address: &Address, siblings: usize) -> Vec<KeyLabel> {
        let config = self.observations.config;
        let node = config.node_of(&address.resource);
        let mut owners = Vec::from_iter(
            node.iter().flat_map(|it| [*it].into_iter().chain(config.calls_around(*it))),
        );
        owners.reverse();
        let keys = address.module_keys.iter().chain([&address.key]).enumerate();
        let label = |(at, key): (usize, &Key)| {
            let position = match key {
                Key::None => return None,
                Key::Index(position) => Some(*position),
                Key::Name(name) => name.parse().ok(),
            };
            let name = if let (Key::Name(name), None) = (key, position) {
                Some(name.clone())
            } else {
                None
            };
            let site = owners.get(at).map(|it| (*it, address.module_keys[..at].to_vec()));
            let element = site.and_then(|it| self.element(it, key));
            // A lone `[0]` only means that the resource is switched on, so it gets no label.
            (name.is_some() || element.is_some() || siblings > 1).then(|| KeyLabel {
                name,
                position,
                ..element.unwrap_or_default()
            })
        };
        keys.filter_map(label).collect()
    }

    fn element(&mut self, site: (NodeId, Vec<Key>), key: &Key) -> Option<KeyLabel> {
        let collection = self.observations.collections.get(&site)?;
        let at = match (key, collection.as_map()) {
            (Key::Index(at), _) => *at,
            (Key::Name(name), Some(map)) => map.keys().binary_search(name).ok()?,
            (Key::Name(name), None) => {
                return Some(KeyLabel {
                    texts: [name.clone()].into(),
                    is_text: true,
                    has_siblings: collection.children().len() > 1,
                    ..KeyLabel::default()
                });
            }
            (Key::None, _) => return None,
        };
        if !self.cache.contains_key(&site) {
            let all = self.of_elements(collection.children());
            self.cache.insert(site.clone(), all);
        }
        self.cache.get(&site)?.get(at).cloned()
    }

    fn of_elements(&mut self, elements: &[Value]) -> Vec<KeyLabel> {
        let mut texts: Vec<BTreeSet<Text>> = elements.iter().map(texts_in).collect();
        // An element that is another instance inherits that instance's labels.
        for (element, element_texts) in elements.iter().zip(&mut texts) {
            let observations = self.observations;
            for other in
                element.get("id").into_iter().flat_map(|it| observations.referenced_instances(it))
            {
                element_texts.extend(
                    self.of(other, elements.len())
                        .into_iter()
                        .flat_map(|it| it.name.into_iter().chain(it.texts)),
                );
            }
        }
        let (mut text_counts, mut counts) =
            (BTreeMap::<Text, usize>::new(), BTreeMap::<Digest, usize>::new());
        texts.iter().flatten().for_each(|it| *text_counts.entry(it.clone()).or_default() += 1);
        let digests: Vec<Digest> = elements.iter().map(|it| Digest::default().and(it)).collect();
        digests.iter().for_each(|it| *counts.entry(*it).or_default() += 1);
        let label = |((element, mut texts), digest): ((&Value, BTreeSet<Text>), Digest)| {
            texts.retain(|it| text_counts[it] == 1);
            let element_digest = Some(digest).filter(|it| counts[it] == 1 && !texts.is_empty());
            KeyLabel {
                element: element_digest,
                texts,
                is_text: element.children().is_empty(),
                has_siblings: elements.len() > 1,
                ..KeyLabel::default()
            }
        };
        elements.iter().zip(texts).zip(digests).map(label).collect()
    }
}

impl KeyLabel {
    /// Hashes for finding candidates: two labels that match have at least one token in common.
    pub fn tokens(&self) -> impl Iterator<Item = Digest> {
        let texts = self.name.iter().chain(&self.texts).map(|it| Digest::default().and(it));
        texts.chain(self.element).chain(self.position.map(|it| Digest::default().and(it)))
    }

    /// The element as text, if it is a single string or number.
    pub fn text(&self) -> Option<&Text> {
        self.texts.first().filter(|_| self.is_text)
    }

    fn has_element(&self) -> bool {
        self.name.is_some() || !self.texts.is_empty()
    }

    fn agreement(&self, new: &KeyLabel) -> LabelMatch {
        let names = |one: &KeyLabel, other: &KeyLabel| {
            one.name.as_ref().is_some_and(|it| other.texts.contains(it))
        };
        let is_same = match (&self.name, &new.name) {
            // With two named keys, only the keys are compared. Equal elements prove nothing, since one
            // member of a map may leave while an unrelated one joins with the same settings.
            (Some(old_key), Some(new_key)) => {
                old_key == new_key || names(self, new) || names(new, self)
            }
            _ if !self.has_element() || !new.has_element() => match self.position.zip(new.position)
            {
                Some((old_key, new_key)) => old_key == new_key,
                None => return LabelMatch::Unknown,
            },
            _ => {
                let is_one_element = self.element.is_some() && self.element == new.element;
                is_one_element
                    || names(self, new)
                    || names(new, self)
                    || (self.text().is_some() && self.text() == new.text())
            }
        };
        if is_same { LabelMatch::Same } else { LabelMatch::Differ }
    }

    /// Whether both are made for an equal element, in collections that have other elements too.
    pub fn is_rekeyed_as(&self, new: &KeyLabel) -> bool {
        self.has_siblings
            && new.has_siblings
            && self.element.is_some()
            && self.element == new.element
    }
}

/// Compares the labels of two instances. `renamed_keys` has the pairs of old and new keys that other
/// instances have shown to be mere renames.
pub(super) fn agreement(
    old: &[KeyLabel],
    new: &[KeyLabel],
    renamed_keys: &BTreeSet<(Text, Text)>,
) -> LabelMatch {
    let of = |old: &KeyLabel, new: &KeyLabel| match old.name.clone().zip(new.name.clone()) {
        Some(names) if renamed_keys.contains(&names) => LabelMatch::Same,
        _ => old.agreement(new),
    };
    if old.len() == new.len() && !old.is_empty() {
        let in_order = old.iter().zip(new).map(|(old, new)| of(old, new));
        return in_order.fold(LabelMatch::Same, |least, it| if it < least { it } else { least });
    }
    // The instances have different numbers of keys, as when `module.m["a"].r["b"]` becomes
    // `r["a-b"]`. So each label of the longer list is matched against every label of the shorter.
    let best = |all: &mut dyn Iterator<Item = LabelMatch>| {
        all.reduce(|most, it| if it > most { it } else { most })
    };
    let each = match old.len() > new.len() {
        true => {
            Vec::from_iter(old.iter().filter_map(|old| best(&mut new.iter().map(|it| of(old, it)))))
        }
        false => {
            Vec::from_iter(new.iter().filter_map(|new| best(&mut old.iter().map(|it| of(it, new)))))
        }
    };
    match &each[..] {
        [_, ..] if each.iter().all(|it| *it == LabelMatch::Same) => LabelMatch::Same,
        [_, ..] if each.iter().all(|it| *it == LabelMatch::Differ) => LabelMatch::Differ,
        _ => LabelMatch::Unknown,
    }
}
