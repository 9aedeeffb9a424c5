//! The answers for a project: [`check()`] searches edits of a folder, [`diff()`] says what a change destroys, [`plan`] plays one scenario, and
//! [`why`] accounts for a real plan. Each gives [`finding`]s, with only what may be shown.

mod baseline;
mod choice;
mod coverage;
pub mod destroyed;
mod diff;
pub mod finding;
pub mod fix;
mod folder;
mod ignores;
mod mend;
mod options;
pub mod picture;
pub mod plan;
mod recursive;
mod report;
mod reporter;
mod reproduction;
mod rerun;
mod saved_case;
mod secrets;
mod since;
mod units;
mod verdict;
pub mod why;

pub use baseline::{Baseline, Damage, Entry};
pub use coverage::{Coverage, Omission, OmissionKind, Repeated};
pub use destroyed::Destroyed;
pub use diff::diff;
pub use folder::check;
pub use mend::{Mended, Mending, mend_check, mend_diff};
pub use options::Options;
pub use recursive::check_tree;
pub use report::{Base, Report};
pub use saved_case::SavedCase;
pub use since::check_since;
pub use verdict::Verdict;
