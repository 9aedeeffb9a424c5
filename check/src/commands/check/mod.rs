//! `tfchurn check`: searches the edits of a root's inputs for those that break a promise.

mod adjustments;
mod choice;
mod coverage;
mod folder;
mod recheck;
mod recursive;
mod reporter;
mod reproduction;
mod rerun;
mod saved_case;
mod since;
mod slow_plans;
mod time_sharing;

pub(crate) use folder::check_root;
pub use folder::{check, check_folder};
pub use recursive::check_tree;
pub use since::check_since;
