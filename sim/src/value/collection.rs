//! Sequences and maps. Each remembers a summary of its contents, so that asking whether a list of
//! a thousand ids holds an unknown does not visit them.

use std::sync::{Arc, OnceLock};

use super::fingerprint::CachedFingerprint;
use super::{Keys, MapKind, ObjectType, SeqKind, Text, Type, Value, compare_names, order};
use crate::limits::{self, Limit};

#[derive(Clone, Copy, Debug, Default)]
pub struct Contents {
    pub unknown: bool,
    pub marked: bool,
    pub sensitive: bool,
    depth: u16,
    /// Counts shared parts each time that they appear, as printing or comparing them would.
    parts: u32,
}

/// A string weighs one part more for each stretch of this many bytes.
const BYTES_PER_PART: usize = 32;

impl Contents {
    const LEAF: Contents =
        Contents { unknown: false, marked: false, sensitive: false, depth: 0, parts: 1 };

    fn around(children: &[Value]) -> Contents {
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

#[derive(Debug)]
pub struct Seq {
    kind: SeqKind,
    items: Vec<Value>,
    contents: Contents,
    ty: OnceLock<Type>,
    pub(super) fingerprint: CachedFingerprint,
}

impl Seq {
    pub fn kind(&self) -> &SeqKind {
        &self.kind
    }

    pub fn items(&self) -> &[Value] {
        &self.items
    }

    pub fn is_set(&self) -> bool {
        matches!(self.kind, SeqKind::Set(_))
    }

    /// False for a set in which an unknown may turn out equal to another member.
    pub fn is_length_known(&self) -> bool {
        !(self.is_set() && self.contents.unknown && self.items.len() > 1)
    }

    /// A sequence of the same kind and element type.
    pub fn with_items(&self, items: Vec<Value>) -> Value {
        Value::seq(self.kind.clone(), items)
    }

    pub(super) fn ty(&self) -> Type {
        let work_out = || match &self.kind {
            SeqKind::List(element) => Type::list(element.clone()),
            SeqKind::Set(element) => Type::set(element.clone()),
            SeqKind::Tuple => Type::tuple(self.items.iter().map(Value::ty).collect()),
        };
        self.ty.get_or_init(work_out).clone()
    }
}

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
    pub fn kind(&self) -> &MapKind {
        &self.kind
    }

    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    pub fn values(&self) -> &[Value] {
        &self.values
    }

    pub fn position(&self, key: &str) -> Option<usize> {
        self.keys.binary_search_by(|own| compare_names(own, key)).ok()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|at| &self.values[at])
    }

    /// Like [`Map::get`], but an open object has every attribute.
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

    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&Text, &Value)> {
        self.keys.iter().zip(&self.values)
    }

    /// A map of the same kind and keys.
    pub fn with_values(&self, values: Vec<Value>) -> Value {
        Value::keyed(self.kind.clone(), self.keys.clone(), values)
    }

    /// The same map with `key` set to `value`, or removed.
    pub fn with_member(&self, key: &Text, value: Option<Value>) -> Value {
        let others = self.entries().filter(|(own, _)| *own != key);
        let others = others.map(|(key, value)| (key.clone(), value.clone()));
        Value::from_entries(self.kind.clone(), others.chain(value.map(|new| (key.clone(), new))))
    }

    pub(super) fn ty(&self) -> Type {
        let work_out = || match &self.kind {
            MapKind::Map(element) => Type::map(element.clone()),
            MapKind::Open(_) => Type::Any,
            MapKind::Object => Type::Object(Arc::new(ObjectType {
                keys: self.keys.clone(),
                types: self.values.iter().map(Value::ty).collect(),
            })),
        };
        self.ty.get_or_init(work_out).clone()
    }
}

impl Value {
    /// The items must already have the element type. A set is sorted and loses its repeats.
    pub fn seq(kind: SeqKind, mut items: Vec<Value>) -> Value {
        if matches!(kind, SeqKind::Set(_)) {
            items = order::as_set(items);
        }
        let contents = Contents::around(&items);
        Value::Seq(Arc::new(Seq {
            kind,
            items,
            contents,
            ty: OnceLock::new(),
            fingerprint: Default::default(),
        }))
    }

    pub fn tuple(items: Vec<Value>) -> Value {
        Value::seq(SeqKind::Tuple, items)
    }

    pub fn list(element: Type, items: Vec<Value>) -> Value {
        Value::seq(SeqKind::List(element), items)
    }

    pub fn set(element: Type, items: Vec<Value>) -> Value {
        Value::seq(SeqKind::Set(element), items)
    }

    /// `values` are in the order of `keys`.
    pub fn keyed(kind: MapKind, keys: Keys, values: Vec<Value>) -> Value {
        debug_assert!(keys.len() == values.len());
        let mut contents = Contents::around(&values);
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

    /// Entries come in any order, and the last of a repeated key wins.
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

    pub fn object(entries: impl IntoIterator<Item = (Text, Value)>) -> Value {
        Value::from_entries(MapKind::Object, entries)
    }

    pub fn map(element: Type, entries: impl IntoIterator<Item = (Text, Value)>) -> Value {
        Value::from_entries(MapKind::Map(element), entries)
    }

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

    /// Refuses a value too deep or too large to visit.
    pub fn within_limits(self) -> Result<Value, Limit> {
        let contents = self.contents();
        limits::NESTING.check(contents.depth.into())?;
        limits::VALUE_PARTS.check(contents.parts())?;
        limits::STRING_BYTES.check(self.as_text().map_or(0, Text::len))?;
        Ok(self)
    }
}
