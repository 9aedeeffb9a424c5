//! A deterministic simulator of Terraform's plan and apply. Nothing here reads a clock, starts a
//! thread or prints.
//!
//! Files are loaded as a [`config::Config`]. A [`plan::Planner`] turns that and a [`state::State`]
//! into a plan, and applies it. A [`scenario::World`] runs a sequence of edits, plans and applies.
//!
//! ```
//! use tfchurn_sim::config::Config;
//! use tfchurn_sim::scenario::{Step, World};
//! use tfchurn_sim::semantics::NamedSemantics;
//!
//! let config = Config::from_text(
//!     r#"
//!     resource "null_resource" "node" { count = 2 }
//!     resource "null_resource" "link" {
//!       count    = 2
//!       triggers = { node = element(null_resource.node.*.id, count.index) }
//!     }"#,
//! )?;
//! let taint = Step { taint: vec!["null_resource.node[0]".parse()?], ..Step::default() };
//! for (named, changes) in [(NamedSemantics::old(), 3), (NamedSemantics::latest(), 2)] {
//!     let records = World::new(&config).run(named.semantics, &[taint.clone()])?;
//!     assert_eq!(records[0].actions.len(), changes);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![deny(missing_docs)]

pub mod address;
pub mod apply;
pub mod assumptions;
pub mod config;
mod conflict_index;
pub mod diagnostic;
pub mod eval;
pub mod files;
pub mod folder;
pub mod format;
pub mod functions;
pub mod guesses;
pub mod limits;
mod order;
pub mod plan;
pub mod provider;
pub mod scenario;
pub mod semantics;
pub mod source;
pub mod state;
pub mod syntax;
pub mod term;
pub mod value;

pub use value::message;
