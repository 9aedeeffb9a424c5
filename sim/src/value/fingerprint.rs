//! Fingerprints of values, for cache keys and fast comparisons.
//!
//! A fingerprint hashes all that code could observe: content, types, marks and refinements.

use std::hash::{BuildHasher, Hash, Hasher};
use std::mem::discriminant;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::quality::{FoldHasher, RandomState};

use super::{MapKind, SeqKind, Value};

/// A hasher for fingerprints. Equal hashes are taken to mean identical values, so the seed is
/// random, which keeps anyone from writing a file that causes a collision. The hashes therefore
/// differ between processes, and only a cache may depend on them.
pub(crate) fn hasher() -> FoldHasher {
    static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    SEED.build_hasher()
}

/// The fingerprint of a collection, computed on first use. Zero means not computed yet.
#[derive(Debug, Default)]
pub(super) struct CachedFingerprint(AtomicU64);

impl CachedFingerprint {
    fn get_or(&self, write: impl FnOnce(&mut FoldHasher)) -> u64 {
        let mut fingerprint = self.0.load(Ordering::Relaxed);
        if fingerprint == 0 {
            let mut hasher = hasher();
            write(&mut hasher);
            fingerprint = hasher.finish();
            self.0.store(fingerprint, Ordering::Relaxed);
        }
        fingerprint
    }
}

impl Value {
    pub(super) fn fingerprint(&self) -> u64 {
        let mut hasher = hasher();
        self.write_fingerprint(&mut hasher);
        hasher.finish()
    }

    /// Feeds the value to `hasher`. Two values write the same data exactly when one
    /// [is identical to](Value::is_identical_to) the other.
    pub(crate) fn write_fingerprint(&self, hasher: &mut FoldHasher) {
        let write_children = |hasher: &mut FoldHasher| {
            self.children().len().hash(hasher);
            self.children().iter().for_each(|it| it.write_fingerprint(hasher));
        };
        discriminant(self).hash(hasher);
        match self {
            Value::Null(ty) => ty.hash(hasher),
            Value::Bool(flag) => flag.hash(hasher),
            Value::Number(number) => number.hash(hasher),
            Value::String(text) => (text.len(), text).hash(hasher),
            Value::Unknown(unknown) => unknown.hash(hasher),
            Value::Opaque(opaque) => opaque.hash(hasher),
            Value::Marked(marked) => {
                marked.marks.hash(hasher);
                marked.value.write_fingerprint(hasher);
            }
            Value::Seq(seq) => hasher.write_u64(seq.fingerprint.get_or(|hasher| {
                discriminant(seq.kind()).hash(hasher);
                if let SeqKind::List(element) | SeqKind::Set(element) = seq.kind() {
                    element.hash(hasher);
                }
                write_children(hasher);
            })),
            Value::Map(map) => hasher.write_u64(map.fingerprint.get_or(|hasher| {
                (discriminant(map.kind()), map.keys()).hash(hasher);
                match map.kind() {
                    MapKind::Map(element) => element.hash(hasher),
                    MapKind::Open(rest) => rest.write_fingerprint(hasher),
                    MapKind::Object => {}
                }
                write_children(hasher);
            })),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::{TestHost, evaluate};

    #[test]
    fn values_have_one_fingerprint_exactly_when_they_are_identical() {
        let source = r#"[null, tostring(null), 1, "1", true, [], tolist([]), toset([]), {}, tomap({}),
["a"], tolist(["a"]), toset(["a"]), ["a", "b"], ["ab"], [["a"], "b"], [["a", "b"]], { a = 1 }, { b = 1 },
tomap({ a = 1 }), sensitive("1"), [sensitive("a")], from(1, "1"), id, untyped, upper(id), gap, opaque, open]"#;
        let samples = || evaluate(&source.replace('\n', ""), &TestHost::default()).unwrap();
        let (some, others) = (samples(), samples());
        for one in some.children() {
            for other in others.children() {
                let is_same = one.fingerprint() == other.fingerprint();
                assert_eq!(is_same, one.is_identical_to(other), "{one:?} and {other:?}");
            }
        }
    }
}
