//! What a check exercised, and what it did not and why.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_sim::config::{Config, MissingModule};
use tfchurn_sim::plan::Unchecked;
use tfchurn_sim::source::{Place, Sources};

use tfchurn_explore::{Starts, is_repeated};
use tfchurn_oracles::wording::counted;

/// Something that was not checked, or was checked on a guess.
#[derive(Clone, Debug)]
pub struct Omission {
    pub kind: OmissionKind,
    /// An address, a type, a variable or a folder.
    pub subject: String,
    pub reason: String,
    pub place: Option<Place>,
    /// The block, if the omission is only that it got no instance.
    pub(crate) idle_block: Option<Block>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OmissionKind {
    /// The run is not to be trusted until this is mended.
    Fault,
    Untried,
    /// It was checked, but on a guess.
    Guess,
}

impl Omission {
    pub(crate) fn new(kind: OmissionKind, subject: String, reason: impl ToString) -> Self {
        Self { kind, subject, reason: reason.to_string(), place: None, idle_block: None }
    }

    fn at(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }
}

/// A resource block by its real file and its offset, so that it counts once however it is reached.
type Block = (PathBuf, usize);

#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// Whether each has `count` or `for_each`.
    declared: BTreeMap<Block, bool>,
    exercised: BTreeSet<Block>,
}

impl Coverage {
    pub fn declared(&self) -> usize {
        self.declared.len()
    }

    /// How many resource blocks had an instance.
    pub fn exercised(&self) -> usize {
        self.exercised.len()
    }

    /// The same two figures, for the blocks with `count` or `for_each`: exercised, and declared.
    pub fn repeated(&self) -> (usize, usize) {
        let repeated = || self.declared.iter().filter(|(_, is_repeated)| **is_repeated);
        (repeated().filter(|(block, _)| self.exercised.contains(block)).count(), repeated().count())
    }

    pub(crate) fn merge(&mut self, other: Coverage) {
        self.declared.extend(other.declared);
        self.exercised.extend(other.exercised);
    }

    pub(crate) fn has_exercised(&self, block: &Block) -> bool {
        self.exercised.contains(block)
    }
}

pub(crate) fn measure(
    starts: &Starts,
    config: &Config,
    shown: &Sources,
) -> (Coverage, Vec<Omission>) {
    let real: Vec<PathBuf> = shown
        .files()
        .map(|(_, file)| file.path.canonicalize().unwrap_or(file.path.clone()))
        .collect();
    let mut omissions = of_inputs(starts, config, shown);
    let (mut coverage, mut assumed) = (Coverage::default(), BTreeSet::new());
    for (node, resource) in config.resources().filter(|(_, it)| it.is_managed()) {
        let span = config[node].span;
        let block = (real[span.file.0 as usize].clone(), span.start as usize);
        coverage.declared.insert(block.clone(), resource.repetition.term().is_some());
        if starts.exercised.contains(&node) {
            coverage.exercised.insert(block);
        } else if !starts.unchecked.iter().any(|it| it.node == node && it.argument.is_none()) {
            let reason = if is_repeated(config, node) {
                "no values that were tried give it an instance"
            } else {
                "no values that were tried work"
            };
            omissions.push(Omission {
                idle_block: Some(block),
                ..Omission::new(OmissionKind::Untried, config.describe(node), reason)
                    .at(shown.place(span))
            });
        }
        let kind = &resource.name.block.kind;
        if !resource.has_schema && resource.facts.is_none() && assumed.insert(kind) {
            let reason = "there are no facts on this type, so what replaces it is assumed";
            let omission = Omission::new(OmissionKind::Guess, kind.to_string(), reason);
            omissions.push(omission.at(shown.place(span)));
        }
    }
    omissions
        .retain(|it| it.idle_block.as_ref().is_none_or(|block| !coverage.has_exercised(block)));
    (coverage, omissions)
}

/// What was guessed or missing.
fn of_inputs(starts: &Starts, config: &Config, shown: &Sources) -> Vec<Omission> {
    let failure = starts.failure.iter().map(|failure| {
        let reason = format!(
            "no guess at the missing variables works ({}); give them with `-var-file`",
            failure.message
        );
        let subject = "the folder's own values".into();
        Omission {
            place: failure.place.clone(),
            ..Omission::new(OmissionKind::Untried, subject, reason)
        }
    });
    let guessed = config.root_variables().filter(|(_, name, _)| starts.guessed.contains(name));
    let guessed = guessed.map(|(node, name, _)| {
        let reason = "it has no value, so one was guessed";
        Omission::new(OmissionKind::Guess, format!("var.{name}"), reason)
            .at(shown.place(config[node].span))
    });
    let unevaluated = unevaluated(config, &starts.unchecked, shown);
    let assumed = starts.assumptions.iter().map(|&(node, assumption)| {
        Omission::new(OmissionKind::Guess, config.describe(node), assumption)
            .at(shown.place(config[node].span))
    });
    failure.chain(guessed).chain(unevaluated).chain(assumed).collect()
}

/// The modules that are missing, and the declarations that a gap reached.
pub(crate) fn unevaluated<'a>(
    config: &Config,
    unchecked: impl IntoIterator<Item = &'a Unchecked>,
    shown: &Sources,
) -> Vec<Omission> {
    let modules = config.missing_modules.iter().map(|(&call, why)| {
        let (kind, cause) = match why {
            MissingModule::NotInstalled => (OmissionKind::Untried, "it is not installed".into()),
            MissingModule::OtherSource => {
                (OmissionKind::Fault, "the installed copy is from another source".into())
            }
            MissingModule::OtherVersion { installed, wanted } => (
                OmissionKind::Fault,
                format!("version {installed} is installed, but the code asks for `{wanted}`"),
            ),
        };
        let reason = format!("{cause}; run `terraform init` or `terraform get`");
        Omission::new(kind, config.describe(call), reason).at(shown.place(config[call].span))
    });
    let gaps = unchecked.into_iter().map(|Unchecked { node, argument, gap }| {
        let argument = argument.as_ref().map(|name| format!(".{name}")).unwrap_or_default();
        Omission::new(OmissionKind::Untried, config.describe(*node) + &argument, &gap.reason)
            .at(shown.place(gap.span))
    });
    modules.chain(gaps).collect()
}

/// The single `edits` and the sets of starting `values` that were left out in the folder `root`.
pub(crate) fn untried(edits: usize, values: usize, root: &Path) -> Vec<Omission> {
    let left_out = [
        (edits, "single edit", "only a sample was tried; `--scenarios` makes it larger"),
        (values, "starting point", "there are too many to try them all"),
    ];
    let omission = |(count, noun, reason)| {
        let subject = format!("{} in {}", counted(count, noun), root.display());
        Omission::new(OmissionKind::Untried, subject, reason)
    };
    left_out.into_iter().filter(|(count, ..)| *count > 0).map(omission).collect()
}
