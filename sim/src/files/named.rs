//! Hashes the files whose paths appear in a value. A program, a provider or a module that we cannot
//! run may read those files, so a change to them may change its result.

use std::path::{Path, PathBuf};

use super::{Vfs, tidy};
use crate::limits;
use crate::value::{Digest, Value};

/// Longer strings are skipped. They are policies or scripts, which have too many words to look up.
const MAX_TEXT_BYTES: usize = 1024;

impl Vfs {
    /// Treats each word of each string in `value` as a path relative to `from`, which must have its
    /// links resolved, and hashes the files and folders that exist there. They are recorded as
    /// read. A word that names `from` or one of its ancestors, such as `.`, is skipped, since it is
    /// probably a working directory and not an input. `locate` resolves a path, or returns `None`
    /// if the path is missing or may not be read.
    pub fn digest_of_named(
        &self,
        from: &Path,
        value: &Value,
        locate: impl Fn(&Path) -> Option<PathBuf>,
    ) -> Digest {
        let (unrecorded, mut all) = (self.unrecorded(), Digest::default());
        let content = |file: &Path| self.read(file, limits::FILE_BYTES).ok();
        value.any(&mut |part| {
            let text = part.as_str().filter(|it| it.len() <= MAX_TEXT_BYTES);
            let words = text.into_iter().flat_map(|it| it.split_whitespace().chain([it]));
            let paths = words.map(|it| tidy(&from.join(it.trim_matches(['"', '\'', ';']))));
            for path in paths.filter(|it| !from.starts_with(it)).filter_map(|it| locate(&it)) {
                all = match unrecorded.is_folder(&path) {
                    true => self
                        .walk(&path, |_| true)
                        .iter()
                        .fold(all, |all, it| all.and((it, content(&path.join(it))))),
                    false => all.and(content(&path)),
                };
            }
            false
        });
        all
    }
}
