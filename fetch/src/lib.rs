//! Everything that uses the network: downloads of remote modules, unit sources, git submodules and
//! providers, and the cache that holds them.
//!
//! An untrusted pull request may name what is fetched. So a source can start no program except git, a
//! token is sent only to its registry, and no error quotes a password or a server's response.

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
pub use settings::ProcessVariables;
