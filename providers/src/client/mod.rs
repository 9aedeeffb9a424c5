//! Runs a provider's own binary where it can touch nothing real.
//!
//! It gets an empty environment and home, dummy settings, and a stub in place of every server. It is
//! never asked to apply, read or import.

mod connection;
pub(crate) mod dummies;
mod installed;
mod isolation;
mod plugin;
mod stub;

pub use connection::{ProviderError, Timeouts};
pub use installed::Installed;
pub(crate) use isolation::in_namespace;
pub use isolation::{enter_namespace, raise_loopback};
pub(crate) use plugin::{PlanResult, PlannedObject, ProviderClient, ProviderDiagnostic};
