//! One revision of a user's repository: its files, the role of each folder, and its root modules
//! with their values. Start at [`Project`] and [`RootModule`]. [`revisions`] compares two revisions.

mod case_folder;
mod expressions;
pub mod files;
pub mod layout;
pub mod learned;
pub mod literals;
mod memo;
pub mod paths;
mod project;
pub mod remote;
pub mod revisions;
mod root;
pub mod scripts;
mod settings;
pub mod terragrunt;
mod upstream;
pub mod writing;

pub use case_folder::CaseFolder;
pub use project::Project;
pub use root::{RootModule, RootOptions};
pub use settings::{Environment, Exclusions, FailOn, SETTINGS_FILE, Settings};
