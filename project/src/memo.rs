//! A cache for answers that are computed on first use.

use std::collections::BTreeMap;
use std::sync::Mutex;

/// A thread-safe cache of computed values.
#[derive(Debug)]
pub(crate) struct Memo<K, V>(Mutex<BTreeMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Memo<K, V> {
        Memo(Mutex::default())
    }
}

impl<K: Ord, V: Clone> Memo<K, V> {
    /// Returns the cached value or computes it. No lock is held during `compute`, which may recurse.
    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let cached = self.0.lock().ok().and_then(|it| it.get(&key).cloned());
        cached.unwrap_or_else(|| {
            let value = compute();
            self.0.lock().ok().map(|mut it| it.insert(key, value.clone()));
            value
        })
    }
}
