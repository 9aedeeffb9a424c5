//! Terragrunt's units, read without Terragrunt. Nothing that they name is run or downloaded.

mod file;
mod functions;
mod generate;
mod reader;
mod source;
mod stack;
mod unit;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use functions::UNIT_FILE;
use reader::Reader;
pub use source::{CACHE_FOLDER, Code};
use stack::STACK_FILE;
pub(crate) use stack::STACK_FOLDER;
pub use unit::{Assumption, Input, Unit};

use crate::paths::{files_in, has_code, real};

/// The file in a unit's own folder that takes its `moved` blocks. Terragrunt copies it over the
/// code, so it is not named as a module's own file would be.
pub const MOVES_FILE: &str = "unit_moved.tf";

/// The units under a folder. All paths are real.
#[derive(Default)]
pub(crate) struct Units {
    /// Each with the folder of its code, if that can be found.
    pub all: Vec<(PathBuf, Option<PathBuf>)>,
    /// The folders whose `terragrunt.hcl` is only included, or copied by a stack.
    pub parts: BTreeSet<PathBuf>,
}

impl Units {
    pub fn under(top: &Path) -> Units {
        Units::among(&files_in(&real(top)).collect::<Vec<_>>())
    }

    pub fn among(files: &[PathBuf]) -> Units {
        let folders_with =
            |name| files.iter().filter(move |it| it.ends_with(name)).filter_map(|it| it.parent());
        let mut units = Units::default();
        let members = |it: &Path| stack::members(&Reader::new(it, &|_| None), it);
        let stacks: Vec<_> = folders_with(STACK_FILE).map(|it| (it, members(it))).collect();
        let all = stacks.iter().flat_map(|it| it.1.iter().flatten());
        units
            .parts
            .extend(all.filter_map(|it| it.template.clone().filter(|own| *own != it.folder)));
        let mut folders: BTreeSet<PathBuf> = folders_with(UNIT_FILE).map(Into::into).collect();
        for (stack, members) in stacks.into_iter().filter(|it| !units.parts.contains(it.0)) {
            match members {
                Ok(all) => folders.extend(
                    all.into_iter()
                        .filter(|it| !it.is_stack || it.template.is_none())
                        .map(|it| it.folder),
                ),
                // Reading this gives the error again, where it can be told.
                Err(_) => _ = folders.insert(stack.join(STACK_FOLDER)),
            }
        }
        for folder in folders {
            let reader = Reader::new(&folder, &|_| None);
            let read = unit::read_file(&reader).ok().flatten();
            let included =
                read.iter().flat_map(|it| &it.0.included).filter(|it| it.ends_with(UNIT_FILE));
            units.parts.extend(included.filter_map(|it| it.parent()).map(Into::into));
            let code = read
                .and_then(|(file, own)| unit::find_code(&reader, &file, &own).ok())
                .map(|it| it.0);
            if code.as_deref().is_none_or(has_code) {
                units.all.push((folder.clone(), code));
            }
        }
        units.all.retain(|it| !units.parts.contains(&it.0));
        units
    }
}

/// The folder of the code of the unit in `folder`. `Some(None)` if it is a unit whose code cannot be found.
pub(crate) fn code_of(folder: &Path) -> Option<Option<PathBuf>> {
    let reader = Reader::new(folder, &|_| None);
    let read = unit::read_file(&reader).transpose()?;
    Some(read.and_then(|(file, own)| unit::find_code(&reader, &file, &own)).ok().map(|it| it.0))
}
