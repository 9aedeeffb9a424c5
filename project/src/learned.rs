//! Reads and writes `.tfchurn/providers`, where `tfchurn learn` stores what it found out about
//! providers. The files apply to the folder that holds `.tfchurn` and to every folder under it.

use std::path::{Path, PathBuf};

use tfchurn_sim::config::{Folder, LoadOptions};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::Vfs;
use tfchurn_sim::provider::learned::{Entry, ProviderFile};
use tfchurn_sim::{format, limits};

use crate::paths::ancestors_in_repository;
use crate::writing::write_atomically;

const FOLDER: &str = ".tfchurn/providers";

fn read<T: serde::de::DeserializeOwned>(
    vfs: &Vfs,
    path: &Path,
) -> Result<ProviderFile<T>, Diagnostic> {
    format::from_json(path, &format::decode(path, vfs.read(path, limits::STATE_BYTES))?)
}

/// Adds to `options` what was learned in `folder` and in its parents within the repository, nearest
/// first.
pub(crate) fn add(vfs: &Vfs, folder: &Path, options: &mut LoadOptions) -> Result<(), Diagnostic> {
    // These reads are not recorded: only tfchurn uses the files, so editing them changes no real plan.
    let vfs = &vfs.unrecorded();
    for place in ancestors_in_repository(vfs, folder).iter().map(|it| it.join(FOLDER)) {
        let names = Folder::new(vfs, &place).file_names(Path::new("")).unwrap_or_default();
        for path in names
            .iter()
            .filter(|it| it.ends_with(".json"))
            .map(|it| place.join(it))
            .filter(|it| vfs.is_file(it))
        {
            std::sync::Arc::make_mut(&mut options.knowledge).add_learned(read(vfs, &path)?);
        }
    }
    Ok(())
}

/// Writes the file for this provider version and returns its path. If the file already exists, its
/// entries for types that are not in `learned` are kept.
pub fn write(folder: &Path, learned: &ProviderFile<Entry>) -> Result<PathBuf, Diagnostic> {
    let place = tfchurn_sim::config::tidy(&folder.join(FOLDER));
    let path =
        place.join(format!("{}-{}.json", learned.provider.replace('/', "-"), learned.version));
    let mut all = learned.clone();
    if path.symlink_metadata().is_ok() {
        let old: ProviderFile<Entry> = read(&Vfs::disk(), &path)
            .map_err(|it| it.with_help("move it away, and learn again"))?;
        all.resources = old.resources.into_iter().chain(all.resources).collect();
        all.data_sources = old.data_sources.into_iter().chain(all.data_sources).collect();
    }
    std::fs::create_dir_all(&place)
        .map_err(|why| Diagnostic::new(format!("cannot write `{}`: {why}", place.display())))?;
    write_atomically(&path, all.to_json().as_bytes()).map(|()| path)
}
