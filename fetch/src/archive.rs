//! Extracts zip and tar archives through an [`Unpacker`].

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use tar::EntryType;

use crate::error::{FetchError, Result};
use crate::limits;
use crate::unpacker::Unpacker;

/// The extensions that mark a URL as an archive.
pub(crate) const EXTENSIONS: [&str; 8] =
    [".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz"];

const LONGEST_LINK: u64 = 4096;

/// Detects the format from the first bytes, since a registry's URL need not have an extension.
pub(crate) fn unpack(mut file: File, into: &mut Unpacker) -> Result<()> {
    let mut start = [0; 3];
    file.rewind()?;
    file.read_exact(&mut start).map_err(broken)?;
    file.rewind()?;
    let (bytes, top) = (BufReader::new(file), Path::new(""));
    match &start {
        [b'P', b'K', _] => unpack_zip(bytes, into),
        [0x1F, 0x8B, _] => unpack_tar(flate2::read::MultiGzDecoder::new(bytes), top, into),
        b"BZh" => unpack_tar(bzip2::read::MultiBzDecoder::new(bytes), top, into),
        [0xFD, b'7', b'z'] => unpack_tar(lzma_rust2::XzReader::new(bytes, true), top, into),
        _ => unpack_tar(bytes, top, into),
    }
}

fn broken<E>(_: E) -> FetchError {
    FetchError::BrokenArchive
}

/// Extracts a tar archive into `folder`, which is relative to the top of the package.
pub(crate) fn unpack_tar(bytes: impl Read, folder: &Path, into: &mut Unpacker) -> Result<()> {
    // Headers and skipped entries count towards the limit too, or an archive could be endless.
    let mut bounded = bytes.take(limits::PACKAGE_BYTES.most as u64);
    let outcome =
        tar::Archive::new(&mut bounded).entries().map_err(broken)?.try_for_each(|entry| {
            let entry = entry.map_err(broken)?;
            let name = folder.join(entry.path().map_err(broken)?);
            let target = entry.link_name().map_err(broken)?.unwrap_or_default().into_owned();
            match entry.header().entry_type() {
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    into.file(&name, entry)
                }
                EntryType::Directory => into.folder(&name),
                EntryType::Symlink => into.link(&name, target),
                EntryType::Link => into.copy(&name, &folder.join(target)),
                _ => Ok(()),
            }
        });
    if bounded.limit() == 0 { Err(limits::PACKAGE_BYTES.into()) } else { outcome }
}

fn unpack_zip(bytes: impl Read + Seek, into: &mut Unpacker) -> Result<()> {
    let mut archive = zip::ZipArchive::new(bytes).map_err(broken)?;
    for at in 0..archive.len() {
        let entry = archive.by_index(at).map_err(broken)?;
        let name = entry.enclosed_name().ok_or(FetchError::Escapes)?;
        if entry.is_dir() {
            into.folder(&name)?;
        } else if entry.is_symlink() {
            into.link(&name, io::read_to_string(entry.take(LONGEST_LINK)).map_err(broken)?.into())?;
        } else {
            into.file(&name, entry)?;
        }
    }
    Ok(())
}
