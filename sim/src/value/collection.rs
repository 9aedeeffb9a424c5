//! Sequences (lists, sets and tuples) and maps (maps and objects).
//!
//! Each collection stores a summary of its contents, so that asking whether a list of a thousand
//! ids contains an unknown does not visit the ids.

use std::sync::{Arc, OnceLock};

use super::fingerprint::CachedFingerprint;
use super::{Keys, MapKind, ObjectType, SeqKind, Text, Type, Value, compare_names, order};
use crate::limits::{self, Limit};

/// A summary of a value and everything inside it, computed once when a collection is built.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contents {
    /// Whether anything at any depth is unknown.
    pub unknown: bool,
    /// Whether anything at any depth has marks.
    pub marked: bool,
    /// Whether anything at any depth is sensitive.
    pub sensitive: bool,
    depth: u16,
    /// The size of the value: about one for each scalar and each collection in it, and more for a long
    /// string or number. Shared memory counts each time that it appears, because printing or
    /// comparing visits it each time.
    parts: u32,
}

/// A string adds one to `Contents::parts` for every this many bytes of its length.
const BYTES_PER_PART: usize = 32;

impl Contents {
    const LEAF: Contents =
        Contents { unknown: false, marked: false, sensitive: false, depth: 0, parts: 1 };

    /// The summary of a collection that has these children.
    fn of_children(children: &[Value]) -> Contents {
        children.iter().map(Value::contents).fold(Contents::LEAF, |all, child| Contents {
            unknown: all.unknown | child.unknown,
            marked: all.marked | child.marked,
            sensitive: all.sensitive | child.sensitive,
            depth: all.depth.max(child.depth.saturating_add(1)),
            parts: all.parts.saturating_add(child.parts),
        })
    }

    /// A measure of the work that it takes to visit the whole value.
    pub fn parts(self) -> usize {
        self.parts as usize
    }
}

/// A list, set or tuple.
#[derive(Debug)]
pub struct Seq {
    kind: SeqKind,
    items: Vec<Value>,
    contents: Contents,
    ty: OnceLock<Type>,
    pub(super) fingerprint: CachedFingerprint,
}

impl Seq {
    /// Whether this is a list, a set or a tuple.
    pub fn kind(&self) -> &SeqKind {
        &self.kind
    }

    /// The elements, in order.
    pub fn items(&self) -> &[Value] {
        &self.items
    }

    /// Whether this is a set.
    pub fn is_set(&self) -> bool {
        matches!(self.kind, SeqKind::Set(_))
    }

    /// False for a set in which an unknown may turn out equal to another member.
    pub fn is_length_known(&self) -> bool {
        !(self.is_set() && self.contents.unknown && self.items.len() > 1)
    }

    /// Builds a sequence of the same kind and element type from `items`.
    pub fn with_items(&self, items: Vec<Value>) -> Value {
        Value::seq(self.kind.clone(), items)
    }

    pub(super) fn ty(&self) -> Type {
        let compute = || match &self.kind {
            SeqKind::List(element) => Type::list(element.clone()),
            SeqKind::Set(element) => Type::set(element.clone()),
            SeqKind::Tuple => Type::tuple(self.items.iter().map(Value::ty).collect()),
        };
        self.ty.get_or_init(compute).clone()
    }
}

/// A map or object, with its entries sorted by key.
#[derive(Debug)]
pub struct Map {
    kind: MapKind,
    keys: Keys,
    values: Vec<Value>,
    contents: Contents,
    ty: OnceLock<Type>,
    pub(super) fingerprint: CachedFingerprint,
}

impl Map {
    /// Whether this is a map, an object or an open object.
    pub fn kind(&self) -> &MapKind {
        &self.kind
    }

    /// The keys, in sorted order.
    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    /// The values, in the order of their keys.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// The index of `key` in [`Map::keys`].
    pub fn position(&self, key: &str) -> Option<usize> {
        self.keys.binary_search_by(|candidate| compare_names(candidate, key)).ok()
    }

    /// The value stored under `key`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|at| &self.values[at])
    }

    /// Like [`Map::get`], but an open object also has a value for every attribute that it does not list.
    pub fn member(&self, key: &str) -> Option<Value> {
        match (self.get(key), &self.kind) {
            (Some(value), _) => Some(value.clone()),
            (None, MapKind::Open(rest)) => Some(match rest.bare() {
                Value::Opaque(opaque) => opaque.member(key).with_marks_of(rest),
                _ => rest.clone(),
            }),
            (None, _) => None,
        }
    }

    /// Each key with its value, in sorted order.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&Text, &Value)> {
        self.keys.iter().zip(&self.values)
    }

    /// Builds a map of the same kind and keys from `values`.
    pub fn with_values(&self, values: Vec<Value>) -> Value {
        Value::keyed(self.kind.clone(), self.keys.clone(), values)
    }

    /// The same map with `key` set to `value`, or removed.
    pub fn with_member(&self, key: &Text, value: Option<Value>) -> Value {
        let others = self.entries().filter(|(name, _)| *name != key);
        let others = others.map(|(key, value)| (key.clone(), value.clone()));
        Value::from_entries(self.kind.clone(), others.chain(value.map(|new| (key.clone(), new))))
    }

    pub(super) fn ty(&self) -> Type {
        let compute = || match &self.kind {
            MapKind::Map(element) => Type::map(element.clone()),
            MapKind::Open(_) => Type::Any,
            MapKind::Object => Type::Object(Arc::new(ObjectType {
                keys: self.keys.clone(),
                types: self.values.iter().map(Value::ty).collect(),
            })),
        };
        self.ty.get_or_init(compute).clone()
    }
}

impl Value {
    /// Builds a sequence. The items must already have the element type. The items of a set are
    /// sorted, and duplicates are dropped.
    pub fn seq(kind: SeqKind, mut items: Vec<Value>) -> Value {
        if matches!(kind, SeqKind::Set(_)) {
            items = order::as_set(items);
        }
        let contents = Contents::of_children(&items);
        Value::Seq(Arc::new(Seq {
            kind,
            items,
            contents,
            ty: OnceLock::new(),
            fingerprint: Default::default(),
        }))
    }

    /// Builds a tuple.
    pub fn tuple(items: Vec<Value>) -> Value {
        Value::seq(SeqKind::Tuple, items)
    }

    /// Builds a list. The items must already have the type `element`.
    pub fn list(element: Type, items: Vec<Value>) -> Value {
        Value::seq(SeqKind::List(element), items)
    }

    /// Builds a set from items in any order. They must already have the type `element`.
    pub fn set(element: Type, items: Vec<Value>) -> Value {
        Value::seq(SeqKind::Set(element), items)
    }

    /// Builds a map or object from sorted `keys` and from `values` in the same order.
    pub fn keyed(kind: MapKind, keys: Keys, values: Vec<Value>) -> Value {
        debug_assert!(keys.len() == values.len());
        let mut contents = Contents::of_children(&values);
        let key_parts = keys.iter().map(|key| (key.len() / BYTES_PER_PART) as u32);
        contents.parts = key_parts.fold(contents.parts, u32::saturating_add);
        if let MapKind::Open(rest) = &kind {
            contents.unknown |= rest.is_unknown();
        }
        Value::Map(Arc::new(Map {
            kind,
            keys,
            values,
            contents,
            ty: OnceLock::new(),
            fingerprint: Default::default(),
        }))
    }

    /// Builds a map or object from entries in any order. If a key is repeated, its last value wins.
    pub fn from_entries(kind: MapKind, entries: impl IntoIterator<Item = (Text, Value)>) -> Value {
        let mut entries: Vec<_> = entries.into_iter().collect();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        let keys = entries.iter().map(|(key, _)| key.clone()).collect();
        Value::keyed(kind, keys, entries.into_iter().map(|(_, value)| value).collect())
    }

    /// Builds an object from entries in any order.
    pub fn object(entries: impl IntoIterator<Item = (Text, Value)>) -> Value {
        Value::from_entries(MapKind::Object, entries)
    }

    /// Builds a map from entries in any order. The values must already have the type `element`.
    pub fn map(element: Type, entries: impl IntoIterator<Item = (Text, Value)>) -> Value {
        Value::from_entries(MapKind::Map(element), entries)
    }

    /// The summary of this value and everything inside it. Takes constant time.
    #[inline]
    pub fn contents(&self) -> Contents {
        match self {
            Value::Seq(seq) => seq.contents,
            Value::Map(map) => map.contents,
            Value::Unknown(_) => Contents { unknown: true, ..Contents::LEAF },
            Value::String(text) => {
                Contents { parts: 1 + (text.len() / BYTES_PER_PART) as u32, ..Contents::LEAF }
            }
            Value::Number(number) => Contents { parts: number.parts() as u32, ..Contents::LEAF },
            Value::Marked(marked) => marked.contents(),
            _ => Contents::LEAF,
        }
    }

    /// Returns the value, or the limit that it exceeds if it is too deep or too large to visit.
    pub fn within_limits(self) -> Result<Value, Limit> {
        let contents = self.contents();
        limits::NESTING.check(contents.depth.into())?;
        limits::VALUE_PARTS.check(contents.parts())?;
        limits::STRING_BYTES.check(self.as_text().map_or(0, Text::len))?;
        Ok(self)
    }
}
