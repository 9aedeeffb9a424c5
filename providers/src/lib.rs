//! Everything that speaks Terraform's plugin protocol.
//!
//! [`learn`] asks a real provider what forces replacement in general, and [`ask`] about one change.
//! Both run it through [`client`]. [`cloud`] is a server: a provider of our own, which records what
//! a real planner does with it.

pub mod ask;
pub mod client;
pub mod cloud;
pub mod learn;
mod protocol;
pub mod system;
