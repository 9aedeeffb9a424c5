//! A real `terraform` or `tofu`: as the judge of the simulator, and as the subject of a hunt for
//! its own faults.
//!
//! It applies for real, so it is given nothing that could touch anything real: `admit` picks the
//! files and refuses what is unsafe, `plugins` picks the providers, and `process` runs each command
//! in a temporary folder with an empty environment. The binary and the providers are trusted.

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
pub use campaign::{Campaign, EngineReport, Judged};
pub use engine::{Engine, Replay};
pub use error::EngineError;
pub use findings::{Example, Findings, Found};
pub use ingredients::Ingredient;
pub use known::{KnownFault, KnownFaults, Signature};
pub use outcome::{Comparison, Disagreement};
pub use process::Settings;
pub use promises::{Breach, Fault};
pub use script::{SCRIPT_FILE, quoted};
