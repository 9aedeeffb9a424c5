//! Runs a real `terraform` or `tofu`, both to check the simulator against it and to hunt for faults
//! in the binary itself.
//!
//! The binary really applies, so it gets nothing that could touch anything real. `admit` selects
//! the files and refuses unsafe code, `plugins` selects the providers, and `process` runs each
//! command in a temporary folder with an empty environment. The binary and the providers are trusted.

mod admit;
mod agreement;
mod campaign;
mod dependencies;
mod engine;
mod error;
mod findings;
mod hunt;
mod ingredients;
mod known;
mod mistakes;
mod observation;
mod outcome;
mod plan_output;
mod plugins;
mod process;
mod promises;
mod reads;
mod script;
mod session;
mod state;
mod transcript;
mod workspace;

pub use agreement::Agreement;
pub use campaign::{EngineCampaign, EngineReport, TestSubject};
pub use engine::{Engine, EngineReplay};
pub use error::EngineError;
pub use findings::{FaultExample, Findings, FoundFault};
pub use ingredients::Ingredient;
pub use known::{KnownFault, KnownFaults, Signature};
pub use outcome::{Disagreement, RunComparison};
pub use process::EngineSettings;
pub use promises::{Breach, PlannerFaultKind};
pub use script::{SCRIPT_FILE, quoted};
