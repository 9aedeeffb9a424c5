//! Schemas, answers and checksums on disk. All of it can be worked out again, so a file that cannot
//! be read or written is as good as none.

use std::io::Write;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Clone, Deserialize, Serialize)]
pub struct Store(Option<PathBuf>);

pub fn hashed(what: &impl Serialize) -> String {
    hex::encode(Sha256::digest(serde_json::to_vec(what).unwrap_or_default()))
}

impl Store {
    /// Another release may ask in another way, so each has a folder of its own.
    pub fn at(cache: Option<PathBuf>) -> Store {
        Store(cache.map(|it| it.join("asked").join(env!("CARGO_PKG_VERSION"))))
    }

    pub fn read<T: DeserializeOwned>(&self, shelf: &str, key: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.0.as_ref()?.join(shelf).join(key)).ok()?).ok()
    }

    /// A parallel run sees all of the file or none.
    pub fn write(&self, shelf: &str, key: &str, what: &impl Serialize) {
        let Some(folder) = self.0.as_ref().map(|it| it.join(shelf)) else { return };
        let write = || {
            std::fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(&serde_json::to_vec(what)?)?;
            file.persist(folder.join(key)).map_err(std::io::Error::from)
        };
        drop(write());
    }
}
