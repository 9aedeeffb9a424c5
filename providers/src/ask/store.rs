//! The disk cache of schemas, answers and checksums. Everything in it can be recomputed, so a failed
//! read is a cache miss and a failed write is ignored.

use std::io::Write;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Clone, Deserialize, Serialize)]
pub struct DiskCache(Option<PathBuf>);

pub fn hashed(what: &impl Serialize) -> String {
    hex::encode(Sha256::digest(serde_json::to_vec(what).unwrap_or_default()))
}

impl DiskCache {
    /// Each release of tfchurn has a separate folder, since its questions may differ.
    pub fn at(cache: Option<PathBuf>) -> DiskCache {
        DiskCache(cache.map(|it| it.join("asked").join(env!("CARGO_PKG_VERSION"))))
    }

    pub fn read<T: DeserializeOwned>(&self, section: &str, key: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.0.as_ref()?.join(section).join(key)).ok()?).ok()
    }

    /// Writes atomically, so that a parallel run never sees part of a file.
    pub fn write(&self, section: &str, key: &str, what: &impl Serialize) {
        let Some(folder) = self.0.as_ref().map(|it| it.join(section)) else { return };
        let write = || {
            std::fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(&serde_json::to_vec(what)?)?;
            file.persist(folder.join(key)).map_err(std::io::Error::from)
        };
        drop(write());
    }
}
