//! What should have happened, and the search for where it did not.
//!
//! A [`trial::Trial`] is one step under one semantics, and the [`invariants`] judge it. Two
//! searches make trials: a [`campaign`] over generated graphs, and a [`check`] of a user's folder.

pub mod campaign;
pub mod check;
mod difference;
pub mod engine;
mod explore;
pub mod files;
pub mod finding;
pub mod fix;
pub mod generate;
pub mod hindsight;
pub mod invariants;
pub mod outline;
pub mod picture;
pub mod repository;
pub mod secrets;
pub mod trace;
pub mod trial;
pub mod why;
pub mod wording;
