//! The provider schemas that are compiled into tfchurn. Each type is decompressed on first use.

use std::sync::{Arc, LazyLock, RwLock};

use flate2::read::DeflateDecoder;
use rustc_hash::FxHashMap;

use super::{Schema, fields};
use crate::address::Mode;
use crate::semantics::Version;
use crate::value::Text;

/// The built-in schemas of one provider version.
pub(super) struct BuiltIn {
    pub source: &'static str,
    pub version: Version,
    /// For resources and for data sources, a line for each type: its name, and its range in [`PACKED`].
    indexes: [&'static str; 2],
}

include!(concat!(env!("OUT_DIR"), "/providers.rs"));
static PACKED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/providers.bin"));

impl BuiltIn {
    pub fn schema(&'static self, mode: Mode, kind: &Text) -> Option<Arc<Schema>> {
        type Decoded = FxHashMap<(Version, bool, Text), Option<Arc<Schema>>>;
        static DECODED: LazyLock<RwLock<Decoded>> = LazyLock::new(RwLock::default);
        let key = (self.version, mode == Mode::Data, kind.clone());
        if let Some(known) = DECODED.read().ok()?.get(&key) {
            return known.clone();
        }
        let (_, rest) = self.indexes[usize::from(key.1)].split_once(&format!("\n{kind} "))?;
        let schema = decode(kind, rest.lines().next()?);
        DECODED.write().ok()?.entry(key).or_insert(schema).clone()
    }
}

fn decode(kind: &str, range: &str) -> Option<Arc<Schema>> {
    let (start, end) = range.split_once(' ')?;
    let packed = PACKED.get(start.parse().ok()?..end.parse().ok()?)?;
    fields::schema(kind, &std::io::read_to_string(DeflateDecoder::new(packed)).ok()?).ok()
}

#[cfg(test)]
pub(super) fn newest(kind: &str) -> Option<(Version, Arc<Schema>)> {
    let all = BUILT_IN
        .iter()
        .filter_map(|it| Some((it.version, it.schema(Mode::Managed, &kind.into())?)));
    all.max_by_key(|it| it.0)
}

#[cfg(test)]
mod tests {
    use super::super::Effect;
    use super::*;

    #[test]
    fn every_type_decodes() {
        let lines = BUILT_IN.iter().flat_map(|it| it.indexes).flat_map(str::lines);
        for (name, range) in lines.filter_map(|it| it.split_once(' ')) {
            assert!(decode(name, range).is_some(), "{name}");
        }
    }

    #[test]
    fn an_unknown_and_a_new_value_are_different_questions() {
        let (_, volume) = newest("aws_ebs_volume").unwrap();
        let effects = |name| volume.field(name).map(|it| (it.on_change, it.on_unknown)).unwrap();
        assert_eq!(effects("availability_zone"), (Effect::Replace, Effect::Replace));
        assert_eq!(effects("region"), (Effect::Replace, Effect::Update));
        assert_eq!(effects("size"), (Effect::Update, Effect::Update));
    }
}
