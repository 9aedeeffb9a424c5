//! The commands that analyse a project. [`check()`] searches a folder for harmful edits, [`diff()`]
//! reports what a change destroys, [`plan`] simulates one scenario, and [`why`] explains a real
//! plan. Each returns [`finding`]s from which private and sensitive values are removed.

mod commands;
mod fix;
mod report;
mod secrets;

pub use commands::check::{check, check_folder, check_since, check_tree};
pub use commands::diff::{diff, fetch_and_diff};
pub use commands::downloads::{fetch_reached_modules, with_modules};
pub use commands::fixing::{FixOutcome, FixedFinding, fix_check, fix_diff};
pub use commands::options::{Acceptance, Options};
pub use commands::{plan, why};
pub use report::baseline::{Baseline, BaselineEntry, Damage};
pub use report::coverage::{Coverage, RepeatedBlockCounts};
pub use report::destroyed::Destroyed;
pub use report::omission::{Omission, OmissionKind, OmissionReason, OmissionSubject};
pub use report::plan::{
    Certainty, ChangeOutcome, PlanCounts, PlannedAction, PlannedChange, RootPlan,
};
pub use report::refusal::Refusal;
pub use report::saved_case::SavedCase;
pub use report::verdict::Verdict;
pub use report::{Base, PathStatus, Report, destroyed, finding, picture, rules};
