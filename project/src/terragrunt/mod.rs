//! Terragrunt's units, read without Terragrunt. Nothing that they name is run or downloaded.

mod arguments;
mod file;
mod functions;
mod generate;
mod json;
mod parsing;
mod reader;
mod source;
mod stack;
mod unit;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use reader::Reader;
pub(crate) use reader::{Outputs, Surroundings};
pub use source::Code;
use stack::STACK_FILE;
pub(crate) use stack::STACK_FOLDER;
use tfchurn_sim::files::Vfs;
pub(crate) use unit::RemoteState;
pub use unit::{Assumption, Input, Unit};

/// The file in a unit's own folder that takes its `moved` blocks. Terragrunt copies it over the
/// code, so it is not named as a module's own file would be.
pub const MOVES_FILE: &str = "unit_moved.tf";

pub fn has_unit_file(vfs: &Vfs, folder: &Path) -> bool {
    reader::unit_file(vfs, folder).is_some()
}

/// The folders that Terragrunt may run in. All paths are real.
#[derive(Default)]
pub(crate) struct Units {
    pub all: BTreeSet<PathBuf>,
    /// The folders that a stack copies, and that are not run themselves.
    pub parts: BTreeSet<PathBuf>,
}

impl Units {
    /// `files` are Terragrunt's own.
    pub fn among(vfs: &Vfs, files: &BTreeSet<PathBuf>) -> Units {
        let (mut units, surroundings) = (Units::default(), Surroundings::default());
        let members = |it: &Path| stack::members(&Reader::new(vfs, it, &surroundings), it);
        let stacks =
            files.iter().filter(|it| it.ends_with(STACK_FILE)).filter_map(|it| it.parent());
        let stacks: Vec<_> = stacks.map(|it| (it, members(it))).collect();
        let all = stacks.iter().flat_map(|it| it.1.iter().flatten());
        units
            .parts
            .extend(all.filter_map(|it| it.template.clone().filter(|own| *own != it.folder)));
        units.all.extend(
            files
                .iter()
                .filter_map(|it| it.parent())
                .filter(|it| has_unit_file(vfs, it))
                .map(Into::into),
        );
        for (stack, members) in stacks.into_iter().filter(|it| !units.parts.contains(it.0)) {
            match members {
                Ok(all) => units.all.extend(
                    all.into_iter()
                        .filter(|it| !it.is_stack || it.template.is_none())
                        .map(|it| it.folder),
                ),
                // Reading this gives the error again, where it can be told.
                Err(_) => _ = units.all.insert(stack.join(STACK_FOLDER)),
            }
        }
        units.all.retain(|it| !units.parts.contains(it));
        units
    }
}
