//! Computes the `h1:` checksum that a lock file records for an unpacked provider.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use base64::Engine;
use sha2::{Digest, Sha256};

use super::store::{DiskCache, hashed};

const CHUNK_BYTES: usize = 1 << 20;

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let walk = walkdir::WalkDir::new(folder).follow_links(true).into_iter();
    let entries = walk.collect::<Result<Vec<_>, _>>()?;
    let mut files = Vec::from_iter(
        entries.into_iter().filter(|it| it.file_type().is_file()).map(|it| it.into_path()),
    );
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(files)
}

/// A hash of the paths, sizes and modification times of the files in `folder`. No file is read.
pub fn fingerprint(folder: &Path) -> io::Result<String> {
    let stamp = |path: PathBuf| {
        let about = path.metadata()?;
        Ok((path.canonicalize()?, about.len(), about.modified()?))
    };
    Ok(hashed(&files_in(folder)?.into_iter().map(stamp).collect::<io::Result<Vec<_>>>()?))
}

/// The `h1:` checksum of `folder`. A large provider takes seconds to read, so the result is cached
/// by fingerprint.
pub fn of_package(folder: &Path, fingerprint: &str, store: &DiskCache) -> io::Result<String> {
    if let Some(known) = store.read("checksums", fingerprint) {
        return Ok(known);
    }
    let mut listing = Sha256::new();
    for path in files_in(folder)? {
        let (mut file, mut content) =
            (BufReader::with_capacity(CHUNK_BYTES, File::open(&path)?), Sha256::new());
        while let chunk @ [_, ..] = file.fill_buf()? {
            let length = chunk.len();
            content.update(chunk);
            file.consume(length);
        }
        let name = path.strip_prefix(folder).unwrap_or(&path).display();
        listing.update(format!("{}  {name}\n", hex::encode(content.finalize())));
    }
    let checksum =
        format!("h1:{}", base64::engine::general_purpose::STANDARD.encode(listing.finalize()));
    store.write("checksums", fingerprint, &checksum);
    Ok(checksum)
}
