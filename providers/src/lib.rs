//! All that speaks Terraform's plugin protocol.
//!
//! [`learn`] is a client, which asks a real provider what forces replacement. [`cloud`] is a server:
//! a provider of our own, which records what a real planner does with it.

pub mod cloud;
pub mod learn;
mod protocol;
pub mod system;
