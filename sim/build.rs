//! Embeds the provider schemas and cloud facts from `data/` in the crate.
//!
//! Each resource type's schema is compressed separately, so that a run decompresses only the types
//! that it uses. A type that is the same in several provider versions is stored once. The cloud
//! facts are split by type too, so that a run parses only those that it uses.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::DeflateEncoder;
use serde_json::value::RawValue;

#[derive(serde::Deserialize)]
struct Provider {
    provider: String,
    version: String,
    resources: BTreeMap<String, Box<RawValue>>,
    data_sources: BTreeMap<String, Box<RawValue>>,
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=data");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    pack_providers(&out)?;
    split_cloud(&out)
}

/// Writes `cloud.rs`, with the JSON of each resource type in `data/cloud.json` as a separate string.
fn split_cloud(out: &Path) -> Result<(), Box<dyn Error>> {
    type Table = BTreeMap<String, Box<RawValue>>;
    let mut rest: Table = serde_json::from_str(&fs::read_to_string("data/cloud.json")?)?;
    let resources: Table =
        serde_json::from_str(rest.remove("resources").ok_or("no resources")?.get())?;
    let resources: Vec<_> = resources.iter().map(|(name, it)| (name, it.get())).collect();
    let rest = serde_json::to_string(&rest)?;
    let code = format!(
        "static RESOURCES: &[(&str, &str)] = &{resources:?};\nstatic REST: &str = {rest:?};\n"
    );
    Ok(fs::write(out.join("cloud.rs"), code)?)
}

/// Writes the compressed schemas to `providers.bin`, and an index of their byte ranges to `providers.rs`.
fn pack_providers(out: &Path) -> Result<(), Box<dyn Error>> {
    let files = fs::read_dir("data/providers")?.map(|it| it.map(|it| it.path()));
    let (mut encoder, mut ranges) =
        (DeflateEncoder::new(Vec::new(), Compression::new(4)), HashMap::new());
    let (mut packed, mut table) = (Vec::new(), String::new());
    for path in files.collect::<Result<BTreeSet<_>, _>>()? {
        let json = io::read_to_string(GzDecoder::new(fs::File::open(path)?))?;
        let Provider { provider, version, resources, data_sources } = serde_json::from_str(&json)?;
        let mut indexes = [String::new(), String::new()];
        for (index, types) in indexes.iter_mut().zip([resources, data_sources]) {
            for (name, facts) in types {
                if !ranges.contains_key(facts.get()) {
                    let start = packed.len();
                    encoder.write_all(facts.get().as_bytes())?;
                    packed.extend(encoder.reset(Vec::new())?);
                    ranges.insert(facts.get().to_owned(), format!("{start} {}", packed.len()));
                }
                *index += &format!("\n{name} {}", ranges[facts.get()]);
            }
        }
        let version = version.replace('.', ", ");
        table += &format!(
            "BuiltIn {{ source: {provider:?}, version: Version({version}), indexes: {indexes:?} }},\n"
        );
    }
    fs::write(out.join("providers.bin"), packed)?;
    fs::write(
        out.join("providers.rs"),
        format!("pub(super) static BUILT_IN: &[BuiltIn] = &[\n{table}];\n"),
    )?;
    Ok(())
}
