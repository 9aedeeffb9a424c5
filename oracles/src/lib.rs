//! Judges what the simulator plans against what should have happened.
//!
//! An [`edit::Edit`] is carried out as a [`trial::Trial`], which is one step under one semantics.
//! The oracles in [`invariants`] judge the trial, often by comparing it with [`hindsight`]. A
//! [`campaign`] tests the simulator and the oracles on generated configurations.

#![deny(missing_docs)]

pub mod campaign;
mod difference;
pub mod edit;
pub mod generate;
pub mod hindsight;
pub mod inputs;
pub mod invariants;
pub mod moved;
pub mod recreation;
pub mod trace;
pub mod trial;
pub mod wording;
