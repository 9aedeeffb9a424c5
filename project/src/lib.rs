//! A user's files: which folders are root modules, their values and settings, the repository around
//! them, and how we write among them.

mod case_folder;
pub mod files;
pub mod literals;
pub mod repository;
mod root_module;
pub mod roots;
mod settings;

pub use case_folder::CaseFolder;
pub use root_module::{Given, RootModule};
pub use settings::{FailOn, SETTINGS_FILE, Settings};
