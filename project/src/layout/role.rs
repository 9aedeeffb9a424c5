//! Decides the role of a folder of code: root, unit, example, library, part or case. No other file
//! decides it.

use std::path::{Path, PathBuf};

use tfchurn_sim::config::{Folder, ModuleFile};
use tfchurn_sim::files::Vfs;
use tfchurn_sim::scenario::{CASE_FILE, Case};
use tfchurn_sim::syntax::Block;

use crate::paths::{file_name, has_code, is_in_tool_folder, is_variable_file};
use crate::writing::RECEIPT_FILE;

/// The folders in which Terraform's standard module structure keeps a module's examples and tests.
pub const EXAMPLE_FOLDERS: [&str; 4] = ["example", "examples", "test", "tests"];

/// What a folder of code is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Terraform is run in it.
    Root,
    /// Terragrunt is run in it.
    Unit,
    /// A root that demonstrates or tests a library.
    Example,
    /// A reusable module. Its callers choose its values, and we cannot see all of them.
    Library,
    /// A module that a root or a unit in the repository calls. It is checked through those callers.
    Part,
    /// A case for `replay`, whose findings are intentional.
    Case,
}

impl Role {
    /// Whether the folder has one set of real values in each environment, even if we do not know them.
    pub fn is_deployed(self) -> bool {
        matches!(self, Role::Root | Role::Unit | Role::Example)
    }
}

/// The evidence for a folder's role that does not depend on its callers.
#[derive(Clone, Debug, Default)]
pub(crate) struct RoleHints {
    pub is_unit: bool,
    /// Whether the folder has a backend, a state file or variables files. A child module needs none
    /// of these, so they show that the folder is deployed.
    pub has_deployment: bool,
    pub has_provider: bool,
    pub has_examples: bool,
    pub is_in_examples: bool,
    pub is_in_modules: bool,
    /// Whether the folder is inside a module that has examples, as `wrappers/` is in many published
    /// modules.
    pub is_in_library: bool,
}

/// The roles of the folders that call a given folder through local paths, directly or indirectly.
/// Each field is true if at least one caller has that role.
#[derive(Clone, Copy, Default)]
pub(crate) struct CallerRoles {
    pub are_deployed: bool,
    pub are_examples: bool,
    pub are_libraries: bool,
}

/// Whether a module configures a provider or a backend, and so says where it is deployed.
pub fn configures_provider(blocks: &[Block]) -> bool {
    // A `provider` block with nothing but an `alias` configures nothing. It only declares a
    // provider that the caller must pass.
    let has_settings = |it: &Block| {
        !it.body.blocks.is_empty() || it.body.attributes.iter().any(|it| it.name.text != "alias")
    };
    has_backend(blocks) || blocks.iter().any(|it| it.kind.text == "provider" && has_settings(it))
}

fn has_backend(blocks: &[Block]) -> bool {
    let settings = blocks.iter().filter(|it| it.kind.text == "terraform");
    settings.flat_map(|it| &it.body.blocks).any(|it| matches!(&*it.kind.text, "backend" | "cloud"))
}

impl RoleHints {
    /// `folder` and `top` are real paths.
    pub fn of(vfs: &Vfs, folder: &Path, top: &Path, blocks: &[Block]) -> RoleHints {
        let vfs = vfs.unrecorded();
        let may_hold_values = |subfolder: &Path| {
            !is_in_tool_folder(subfolder)
                && !EXAMPLE_FOLDERS[..2].contains(&&*file_name(subfolder))
                && subfolder.iter().count() < 3
                && !has_code(&vfs, &folder.join(subfolder))
        };
        let is_deployment_file = |file: &PathBuf| {
            is_variable_file(&file_name(file)) || file == Path::new("terraform.tfstate")
        };
        let holds_code = |name: &&str| {
            let files = vfs.walk(&folder.join(name), |it| !is_in_tool_folder(it));
            files.iter().any(|it| ModuleFile::named(&file_name(it)).is_some())
        };
        let folder_and_parents =
            || folder.ancestors().take_while(|it| it.starts_with(top) && *it != top);
        let shows_examples =
            |it: &Path| EXAMPLE_FOLDERS[..2].iter().any(|name| vfs.is_folder(&it.join(name)));
        // A folder named `test` or `tests` holds examples only if its parent has code or examples.
        // Otherwise it is probably a test environment.
        let is_for_examples = |place: &Path| match EXAMPLE_FOLDERS
            .iter()
            .position(|it| place.ends_with(it))
        {
            Some(0 | 1) => true,
            Some(_) => place.parent().is_some_and(|it| has_code(&vfs, it) || shows_examples(it)),
            None => false,
        };
        RoleHints {
            is_unit: false,
            has_deployment: has_backend(blocks)
                || vfs.walk(folder, may_hold_values).iter().any(is_deployment_file),
            has_provider: configures_provider(blocks),
            has_examples: EXAMPLE_FOLDERS.iter().any(holds_code),
            is_in_examples: folder_and_parents().any(is_for_examples),
            is_in_modules: folder_and_parents().any(|it| it.ends_with("modules")),
            is_in_library: folder_and_parents()
                .filter_map(Path::parent)
                .any(|it| shows_examples(it) && has_code(&vfs, it)),
        }
    }

    /// The role that the folder has if nothing calls it.
    pub fn role_without_callers(&self) -> Role {
        self.role(CallerRoles::default())
    }

    pub fn role(&self, callers: CallerRoles) -> Role {
        match self {
            RoleHints { is_unit: true, .. } => Role::Unit,
            RoleHints { is_in_examples: true, has_deployment: false, .. }
                if callers.are_examples =>
            {
                Role::Part
            }
            RoleHints { is_in_examples: true, .. } if !callers.are_deployed => Role::Example,
            RoleHints { has_deployment: true, .. } => Role::Root,
            _ if callers.are_deployed && !self.has_examples => Role::Part,
            _ if callers.are_libraries || callers.are_examples || self.is_in_modules => {
                Role::Library
            }
            RoleHints { has_provider: false, .. } if self.has_examples || self.is_in_library => {
                Role::Library
            }
            _ => Role::Root,
        }
    }
}

/// Whether `folder` is a case to replay. A folder whose case file only sets values is an ordinary root.
pub(super) fn is_case(vfs: &Vfs, folder: &Path) -> bool {
    let is_scenario = |case: Case| case.finds.is_some() || !case.steps.is_empty();
    vfs.is_file(&folder.join(CASE_FILE))
        && (vfs.is_file(&folder.join(RECEIPT_FILE))
            || Case::read(&Folder::new(vfs, folder)).ok().flatten().is_some_and(is_scenario))
}
