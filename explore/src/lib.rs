//! The search over a user's own inputs: where to start from, and which edits to try.

mod edits;
mod examples;
mod grow;
mod inputs;
mod invent;
mod neighbour;
mod parallel;
mod progress;
mod search;
mod starts;
mod switches;

pub use inputs::{gates, is_repeated};
pub use progress::Progress;
pub use search::{Hit, Search, Searched, USUAL_SCENARIOS};
pub use starts::{Start, Starts};
