//! A user's files: which folders are root modules, their values and settings, the repository around
//! them, and how we write among them.

mod case_folder;
mod checkouts;
pub mod environments;
mod expressions;
pub mod files;
mod git;
pub mod learned;
pub mod literals;
pub mod paths;
mod releases;
mod remote_state;
pub mod repository;
pub mod revisions;
mod root_module;
pub mod roots;
mod settings;
pub mod terragrunt;
pub mod tree;
mod upstream;

pub use case_folder::CaseFolder;
pub use root_module::{Deployment, Given, RootModule, Unsaved, with_unsaved};
pub use settings::{FailOn, SETTINGS_FILE, Settings};
