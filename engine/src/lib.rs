//! All that starts another Terraform program: a provider, which [`learn`] asks, and a real
//! `terraform` or `tofu` as the judge of the simulator.
//!
//! The judge applies for real, so it is given nothing that could touch anything real: `admit` picks the
//! files and refuses what is unsafe, `plugins` picks the providers, and `process` runs each command
//! in a temporary folder with an empty environment. The binary and the providers are trusted.

mod admit;
mod batch;
mod campaign;
mod engine;
mod error;
pub mod learn;
mod outcome;
mod plan_output;
mod plugins;
mod process;
mod promises;
mod reads;
mod script;
mod shrink;
mod state;
mod system;
mod workspace;

pub use campaign::{EngineReport, FaultReport, Hunt};
pub use engine::Engine;
pub use error::EngineError;
pub use outcome::{Comparison, Disagreement};
pub use process::Settings;
pub use promises::Fault;
pub use script::script;
