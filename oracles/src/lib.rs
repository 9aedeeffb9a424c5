//! What should have happened.
//!
//! An [`edit::Edit`] is made as a [`trial::Trial`], which is one step under one semantics. The
//! [`invariants`] judge it against [`hindsight`]. A [`campaign`] tests all that on generated graphs.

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
