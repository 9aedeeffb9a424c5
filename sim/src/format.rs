//! Helpers for reading users' files: text decoding, JSON parsing, and the version of our file
//! formats.

use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
use crate::limits::Limit;
use crate::syntax::{self, RegionKind};

const CURRENT: u32 = 1;

/// The `format` key. A file from a later tfchurn is refused rather than half read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct FormatVersion;

impl TryFrom<u32> for FormatVersion {
    type Error = String;

    fn try_from(version: u32) -> Result<FormatVersion, String> {
        match version {
            CURRENT => Ok(FormatVersion),
            _ => Err(format!("this tfchurn reads format {CURRENT}, not format {version}")),
        }
    }
}

impl From<FormatVersion> for u32 {
    fn from(_: FormatVersion) -> u32 {
        CURRENT
    }
}

/// Whether `value` is its type's default, for serde's `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Reads all of `source`, and fails if it has more bytes than `limit` allows.
pub fn read_all(source: impl Read, limit: Limit) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit.most as u64 + 1).read_to_end(&mut bytes)?;
    limit.check(bytes.len()).map_err(std::io::Error::other)?;
    Ok(bytes)
}

/// Decodes the result of reading the file `path` as UTF-8, with advice if it has another encoding.
pub fn decode(path: &Path, bytes: std::io::Result<Vec<u8>>) -> Result<String, Diagnostic> {
    let cannot_read = |why: &dyn std::fmt::Display| {
        Diagnostic::new(format!("cannot read `{}`: {why}", path.display()))
    };
    let bytes = bytes.map_err(|error| cannot_read(&error))?;
    if bytes.starts_with(b"\0GITCRYPT") {
        return Err(cannot_read(&"it is encrypted").with_help("run `git-crypt unlock`"));
    }
    // Without a byte order mark, the UTF-16 form of ASCII is valid UTF-8 that is half zeros.
    if matches!(bytes[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, _, ..] | [_, 0, ..]) {
        return Err(cannot_read(&"it is UTF-16").with_help("save the file as UTF-8"));
    }
    String::from_utf8(bytes).or_else(|error| {
        // Terraform does not look at the bytes of a comment.
        let text = String::from_utf8_lossy(error.as_bytes());
        let comments =
            syntax::regions(&text).into_iter().filter(|it| it.kind == RegionKind::Comment);
        let count = |text: &str| text.matches(char::REPLACEMENT_CHARACTER).count();
        let is_hcl = path.extension().is_some_and(|it| it != "json");
        if is_hcl && comments.map(|it| count(&text[it.range])).sum::<usize>() == count(&text) {
            return Ok(text.into());
        }
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
        Err(cannot_read(&format!("line {line} is not UTF-8; is it Latin-1?"))
            .with_help("save the file as UTF-8"))
    })
}

/// Decodes a state or a plan in JSON. UTF-16 is accepted, since that is what
/// `terraform show -json > plan.json` writes in PowerShell.
pub fn decode_output(path: &Path, bytes: std::io::Result<Vec<u8>>) -> Result<String, Diagnostic> {
    match bytes {
        Ok(bytes) if bytes.starts_with(b"PK\x03\x04") => {
            let name = path.display();
            Err(Diagnostic::new(format!("`{name}` is a saved plan, which only Terraform reads"))
                .with_help("pipe it through `terraform show -json`, as in `terraform show -json PLAN | tfchurn why -`"))
        }
        Ok(bytes) => Ok(encoding_rs::UTF_8.decode(&bytes).0.into()),
        failure => decode(path, failure),
    }
}

/// Parses the JSON `text` of the file `path`.
pub fn from_json<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Diagnostic> {
    serde_json::from_str(text.trim_start_matches('\u{FEFF}'))
        .map_err(|error| Diagnostic::new(format!("cannot read `{}`: {error}", path.display())))
}
