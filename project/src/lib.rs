//! One revision of a user's repository: its files, each folder's role, and its roots with their
//! values. [`revisions`] holds two of them, and says what differs.

mod case_folder;
mod expressions;
pub mod files;
pub mod layout;
pub mod learned;
pub mod literals;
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
pub use root::{Given, RootModule};
pub use settings::{Environment, Exclusions, FailOn, SETTINGS_FILE, Settings};
