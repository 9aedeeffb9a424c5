//! The files that a value names. A program, a provider or a module that we cannot run may read them.

use std::path::{Path, PathBuf};

use super::{Vfs, tidy};
use crate::limits;
use crate::value::{Digest, Value};

/// No real path is longer, and a policy or a script is not worth a look for each of its words.
const LONGEST_TEXT: usize = 1024;

impl Vfs {
    /// A hash of the files, and of those in the folders, that the words in `value` name from the real
    /// path `from`. They are recorded as read. A folder that holds `from` is only a place to run in.
    /// `locate` says where a path leads, if it is there and may be read.
    pub fn digest_of_named(
        &self,
        from: &Path,
        value: &Value,
        locate: impl Fn(&Path) -> Option<PathBuf>,
    ) -> Digest {
        let (unrecorded, mut all) = (self.unrecorded(), Digest::default());
        let content = |file: &Path| self.read(file, limits::FILE_BYTES).ok();
        value.any(&mut |part| {
            let text = part.as_str().filter(|it| it.len() <= LONGEST_TEXT);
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
