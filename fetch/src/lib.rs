//! All that uses the network: remote modules, the sources of units, git submodules, providers, and their cache.
//!
//! What is fetched may be named by a stranger's pull request. So a source starts no program but
//! git, a token goes only to its own registry, and no error quotes a password or a server's words.

mod address;
mod archive;
mod cache;
mod downloader;
mod error;
mod getter;
mod git;
mod http;
pub mod limits;
mod process;
mod provider;
mod registry;
mod settings;
mod unpacker;
mod web;

pub use downloader::Downloader;
pub use provider::ProviderPackage;
pub use settings::Variables;
