//! Everything that uses the network: downloads of remote modules, unit sources, git submodules and
//! providers, and the cache that holds them.
//!
//! The addresses to fetch may come from an untrusted pull request. So fetching runs no program except
//! git and the user's credentials helper, a token is sent only to its registry, and no error quotes a
//! password or a server's response.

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
