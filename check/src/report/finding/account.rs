//! The text of a finding. A `Message` keeps the values that it quotes separate from its words until
//! it is rendered, so that secret values can be masked.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tfchurn_oracles::invariants::Remedy;
use tfchurn_oracles::moved::MovedBlock;
use tfchurn_oracles::wording::name_list;
use tfchurn_sim::address::Pattern;
use tfchurn_sim::message::Message;
use tfchurn_sim::source::Place;
use tfchurn_sim::value::Text;

use crate::report::refusal::Refusal;
use crate::report::severity::Downgrade;

/// What a finding tells its reader: the effect, the lines involved, notes and advice.
#[derive(Clone, Debug)]
pub struct FindingText {
    /// The end of the headline, which starts with the edit. In "removing the first element of
    /// `hosts` replaces 2 instances", this is "replaces 2 instances".
    pub effect: String,
    /// Annotated places in the code. The first is the line at fault.
    pub labels: Vec<(Place, Message)>,
    /// Notes that the reader needs in order to judge the finding. They are always shown.
    pub caveats: Vec<Caveat>,
    /// Further notes, such as an argument's old and new values. A brief report leaves them out.
    pub details: Vec<Message>,
    pub help: String,
    /// Possible fixes, the likeliest first. `help` suggests the first one until they have been
    /// tested in simulation.
    pub remedies: Vec<Remedy>,
    /// The advice to give if none of the remedies works.
    pub(crate) fallback: String,
    /// The `moved` blocks that are missing, each with the folder of the module that it belongs in.
    pub moved: BTreeSet<(PathBuf, MovedBlock)>,
}

/// A note that qualifies a finding.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Caveat {
    #[error("data is lost with each one that is destroyed")]
    DataLoss,
    #[error("tfchurn invented the {} of {}", if .0.len() == 1 { "value" } else { "values" }, name_list(.0))]
    Invented(Vec<Text>),
    #[error("this line is in the base")]
    InBase,
    #[error("{0}")]
    Doubt(Downgrade),
    #[error("no rewrite is offered: {0}")]
    NoPatch(Refusal),
    #[error("no `moved` block is advised: {0}")]
    NoBlocks(Refusal),
    #[error("not fixed: {0}")]
    NotFixed(Refusal),
}

/// A rewrite of the code that fixes a finding.
#[derive(Clone, Debug, Default)]
pub struct Fix {
    /// A unified diff, with paths from the top of the repository.
    pub diff: String,
    /// The old and new addresses in the `moved` blocks that it adds.
    pub moves: Vec<(Pattern, Pattern)>,
    /// The same change as the diff: each run of old lines, with its new text.
    pub replacements: Vec<(Place, String)>,
}

impl FindingText {
    pub(crate) fn new(
        effect: impl Into<String>,
        place: Place,
        label: impl Into<Message>,
        help: &str,
    ) -> FindingText {
        let (caveats, details, remedies, fallback, moved) = Default::default();
        FindingText {
            effect: effect.into(),
            labels: vec![(place, label.into())],
            caveats,
            details,
            help: help.into(),
            remedies,
            fallback,
            moved,
        }
    }

    /// The help text that suggests `remedy`, if there is one, and then `fallback`.
    pub(crate) fn help_with(remedy: Option<&Remedy>, fallback: &str) -> String {
        remedy.map_or(fallback.into(), |it| format!("{}; or {fallback}", it.advice))
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.details
            .iter()
            .map(ToString::to_string)
            .chain(self.caveats.iter().map(ToString::to_string))
    }
}
