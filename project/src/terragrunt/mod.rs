//! Reads Terragrunt units without running Terragrunt. Nothing that they name is run or downloaded here.

mod arguments;
mod file;
mod functions;
mod generate;
mod json;
mod parsing;
mod parts;
mod reader;
mod source;
mod stack;
mod unit;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(crate) use parts::RemoteState;
pub use parts::{UnitAssumption, UnitInput};
use reader::Reader;
pub(crate) use reader::{DependencyOutputs, UnitSurroundings};
pub use source::UnitCode;
use stack::STACK_FILE;
pub(crate) use stack::STACK_FOLDER;
use tfchurn_sim::files::Vfs;
pub use unit::Unit;
pub(crate) use unit::UnitVariables;

/// The file in a unit's folder to which `--fix` writes the unit's `moved` blocks. Terragrunt copies
/// the unit's files into the module's folder, so a common name such as `moved.tf` could overwrite
/// one of the module's files.
pub const UNIT_MOVED_FILE: &str = "unit_moved.tf";

pub fn has_unit_file(vfs: &Vfs, folder: &Path) -> bool {
    reader::unit_file(vfs, folder).is_some()
}

/// The folders that Terragrunt may run in. All paths are real.
#[derive(Default)]
pub(crate) struct Units {
    pub all: BTreeSet<PathBuf>,
    /// The folders that a stack copies to generate its units and nested stacks. Terragrunt is never
    /// run in them.
    pub templates: BTreeSet<PathBuf>,
}

impl Units {
    /// Finds the units that `files`, which are Terragrunt's unit and stack files, define.
    pub fn among(vfs: &Vfs, files: &BTreeSet<PathBuf>) -> Units {
        let (mut units, surroundings) = (Units::default(), UnitSurroundings::default());
        let members = |it: &Path| stack::members(&Reader::new(vfs, it, &surroundings), it);
        let stacks =
            files.iter().filter(|it| it.ends_with(STACK_FILE)).filter_map(|it| it.parent());
        let stacks: Vec<_> = stacks.map(|it| (it, members(it))).collect();
        let all = stacks.iter().flat_map(|it| it.1.iter().flatten());
        units.templates.extend(
            all.filter_map(|it| it.template.clone().filter(|template| *template != it.folder)),
        );
        units.all.extend(
            files
                .iter()
                .filter_map(|it| it.parent())
                .filter(|it| has_unit_file(vfs, it))
                .map(Into::into),
        );
        for (stack, members) in stacks.into_iter().filter(|it| !units.templates.contains(it.0)) {
            match members {
                Ok(all) => units.all.extend(
                    all.into_iter()
                        .filter(|it| !it.is_stack || it.template.is_none())
                        .map(|it| it.folder),
                ),
                // List the stack's folder as a unit, so that loading it hits the error again and reports it.
                Err(_) => _ = units.all.insert(stack.join(STACK_FOLDER)),
            }
        }
        units.all.retain(|it| !units.templates.contains(it));
        units
    }
}
