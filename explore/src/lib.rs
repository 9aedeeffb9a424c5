//! Searches a user's configuration for edits that cause harm.
//!
//! [`Starts::find`] chooses the input values to start from, and applies them in simulation.
//! [`Search::run`] then tries edits on each start, and returns the violations as [`Hit`]s.

mod attempt;
mod deciding_inputs;
mod edits;
mod examples;
mod footprints;
mod grow;
mod hiding;
mod hints;
mod input_context;
mod inputs;
mod invent;
mod neighbour;
mod progress;
mod redraw;
mod repair;
mod results;
mod search;
mod starts;
mod steps;
mod switches;
mod together;
mod upgrade;

pub use attempt::Hit;
pub use deciding_inputs::{DecidingInputs, deciding_inputs};
pub use footprints::MAX_TRIED_INDIVIDUALLY;

pub use hiding::is_computed_name;
pub use inputs::{is_repeated, repetition_references};
pub use progress::Progress;
pub use redraw::{RedrawScope, Redrawn, redrawn};
pub use search::{Search, SearchResult, USUAL_SCENARIOS};
pub use starts::{Breadth, Seeds, Start, StartOrigin, Starts};
pub use upgrade::{Upgraded, upgrade};
