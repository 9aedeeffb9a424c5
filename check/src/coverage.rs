//! What a check exercised, and what it did not and why.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_explore::{Drivers, MOST_TRIED_SINGLY, Searched, Starts, is_repeated};
use tfchurn_oracles::wording::counted;
use tfchurn_sim::config::{Config, MissingModule, NodeId};
use tfchurn_sim::plan::Unchecked;
use tfchurn_sim::source::{Place, Sources};
use tfchurn_sim::value::Text;

/// Something that was not checked, or was checked on a guess.
#[derive(Clone, Debug)]
pub struct Omission {
    pub kind: OmissionKind,
    /// An address, a type, a variable or a folder.
    pub subject: String,
    pub reason: String,
    pub place: Option<Place>,
    /// What another call to the same code may make good.
    lack: Option<Lack>,
}

#[derive(Clone, Debug)]
enum Lack {
    Instances(Block),
    Edits(Block),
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
        Self { kind, subject, reason: reason.to_string(), place: None, lack: None }
    }

    pub(crate) fn out_of_time(folder: &Path) -> Self {
        Omission::new(
            OmissionKind::Untried,
            format!("the folder {}", folder.display()),
            OUT_OF_TIME,
        )
    }

    pub(crate) fn at(self, place: Place) -> Self {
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
    /// Those on which every source that decides the instances was edited.
    edited: BTreeSet<Block>,
}

impl Coverage {
    pub fn declared(&self) -> usize {
        self.declared.len()
    }

    /// How many resource blocks had an instance.
    pub fn exercised(&self) -> usize {
        self.exercised.len()
    }

    /// The same for the blocks with `count` or `for_each`.
    pub fn repeated(&self) -> Repeated {
        let repeated = || self.declared.iter().filter(|(_, is_repeated)| **is_repeated);
        let among =
            |blocks: &BTreeSet<Block>| repeated().filter(|(it, _)| blocks.contains(it)).count();
        Repeated {
            edited: among(&self.edited),
            exercised: among(&self.exercised),
            declared: repeated().count(),
        }
    }

    pub(crate) fn merge(&mut self, other: Coverage) {
        self.declared.extend(other.declared);
        self.exercised.extend(other.exercised);
        self.edited.extend(other.edited);
    }

    pub(crate) fn makes_good(&self, omission: &Omission) -> bool {
        match &omission.lack {
            Some(Lack::Instances(block)) => self.exercised.contains(block),
            Some(Lack::Edits(block)) => self.edited.contains(block),
            None => false,
        }
    }
}

#[derive(serde::Serialize)]
pub struct Repeated {
    /// Those on which every source that decides the instances was edited.
    pub edited: usize,
    pub exercised: usize,
    pub declared: usize,
}

/// `edited` are the inputs on which some edit was judged.
pub(crate) fn measure(
    starts: &Starts,
    (drivers, edited): (&BTreeMap<NodeId, Drivers>, &BTreeSet<Text>),
    config: &Config,
    shown: &Sources,
) -> (Coverage, Vec<Omission>) {
    let real: Vec<PathBuf> = shown
        .files()
        .map(|(_, file)| file.path.canonicalize().unwrap_or(file.path.clone()))
        .collect();
    let mut omissions = of_inputs(starts, config, shown);
    let (mut coverage, mut assumed) = (Coverage::default(), BTreeSet::new());
    let has_gap: BTreeSet<NodeId> =
        starts.unchecked.iter().filter(|it| it.argument.is_none()).map(|it| it.node).collect();
    for (node, resource) in config.resources().filter(|(_, it)| it.is_managed()) {
        let span = config[node].span;
        let block = (real[span.file.0 as usize].clone(), span.start as usize);
        let mut omit = |lack, subject, reason| {
            let omission =
                Omission::new(OmissionKind::Untried, subject, reason).at(shown.place(span));
            omissions.push(Omission { lack: Some(lack), ..omission });
        };
        coverage.declared.insert(block.clone(), resource.repetition.term().is_some());
        coverage.exercised.extend(starts.exercised.contains(&node).then(|| block.clone()));
        let name = || config.describe(node);
        match drivers.get(&node).map(|it| (it.is_untraced, it.inputs.difference(edited).next())) {
            Some((false, None)) => _ = coverage.edited.insert(block),
            Some((_, Some(input))) => {
                let subject = format!("{} by `{input}`", name());
                omit(
                    Lack::Edits(block),
                    subject,
                    "no edit of what decides its instances could be tried",
                );
            }
            Some((true, None)) => {
                omit(Lack::Edits(block), name(), "nothing that can be edited decides its instances")
            }
            None if has_gap.contains(&node) => {}
            None if is_repeated(config, node) => omit(
                Lack::Instances(block),
                name(),
                "no values that were tried give it an instance",
            ),
            None => omit(Lack::Instances(block), name(), "no values that were tried work"),
        }
        let kind = &resource.name.block.kind;
        if !resource.has_schema && resource.facts.is_none() && assumed.insert(kind) {
            let reason = "there are no facts on this type, so what replaces it is assumed; `tfchurn learn` would settle that";
            let omission = Omission::new(OmissionKind::Guess, kind.to_string(), reason);
            omissions.push(omission.at(shown.place(span)));
        }
    }
    omissions.retain(|it| !coverage.makes_good(it));
    (coverage, omissions)
}

pub(crate) const GUESSED: &str = "it has no value, so one was guessed";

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
        Omission::new(OmissionKind::Guess, format!("var.{name}"), GUESSED)
            .at(shown.place(config[node].span))
    });
    let unevaluated = unevaluated(config, &starts.unchecked, shown);
    let assumed = starts.assumptions.iter().map(|&(node, assumption)| {
        Omission::new(OmissionKind::Guess, config.describe(node), assumption)
            .at(shown.place(config[node].span))
    });
    let results = starts.all.iter().flat_map(|it| it.deployed.world.inputs.literals.keys());
    let shaped = results.collect::<BTreeSet<_>>().into_iter().filter_map(|name| {
        let reason = "it decides instances and only the cloud has it, so a value was guessed";
        let place = shown.place(config[config.result(name)?.0].span);
        Some(Omission::new(OmissionKind::Guess, name.to_string(), reason).at(place))
    });
    let mut excused: BTreeSet<_> =
        starts.all.iter().flat_map(|it| &*it.deployed.world.inputs.excused).collect();
    starts.unchecked.iter().for_each(|it| _ = excused.remove(&it.gap.span));
    let excused = excused.into_iter().map(|&span| {
        let reason = "it fails with the values and files at hand, and is passed over";
        Omission::new(OmissionKind::Guess, "an expression".into(), reason).at(shown.place(span))
    });
    failure.chain(guessed).chain(unevaluated).chain(assumed).chain(shaped).chain(excused).collect()
}

/// The modules that are missing, and the declarations that a gap reached.
pub(crate) fn unevaluated<'a>(
    config: &Config,
    unchecked: impl IntoIterator<Item = &'a Unchecked>,
    shown: &Sources,
) -> Vec<Omission> {
    let modules = config.missing_modules.iter().map(|(&call, why)| {
        let stale = |cause: &str| format!("{cause}; run `terraform init` or `terraform get`");
        let (kind, reason) = match why {
            MissingModule::NotInstalled => (OmissionKind::Untried, stale("it is not installed")),
            MissingModule::NoCode => (
                OmissionKind::Untried,
                "its folder has no .tf file; fetch it, or mend its `source`".into(),
            ),
            MissingModule::OtherSource => {
                (OmissionKind::Fault, stale("the installed copy is from another source"))
            }
            MissingModule::OtherVersion { installed, wanted } => {
                let cause =
                    format!("version {installed} is installed, but the code asks for `{wanted}`");
                (OmissionKind::Fault, stale(&cause))
            }
        };
        Omission::new(kind, config.describe(call), reason).at(shown.place(config[call].span))
    });
    let gaps = unchecked.into_iter().map(|Unchecked { node, argument, gap }| {
        let argument = argument.as_ref().map(|name| format!(".{name}")).unwrap_or_default();
        Omission::new(OmissionKind::Untried, config.describe(*node) + &argument, &gap.reason)
            .at(shown.place(gap.span))
    });
    modules.chain(gaps).collect()
}

/// What the search of the folder `root` left out.
pub(crate) fn untried(searched: &Searched, starts: &Starts, root: &Path) -> Vec<Omission> {
    let alike = format!(
        "in a collection of over {MOST_TRIED_SINGLY}, those that reach the same resources are taken to be alike, and three are tried"
    );
    let left_out = [
        (OmissionKind::Untried, searched.untried, "single edit", OUT_OF_TIME),
        (
            OmissionKind::Untried,
            starts.untried,
            "starting point",
            "there are too many, or there was no time, to try them all",
        ),
        (OmissionKind::Guess, searched.alike, "element", &alike),
    ];
    let omission = |(kind, count, noun, reason)| {
        Omission::new(kind, format!("{} in {}", counted(count, noun), root.display()), reason)
    };
    left_out.into_iter().filter(|(_, count, ..)| *count > 0).map(omission).collect()
}

pub(crate) const OUT_OF_TIME: &str = "the run was stopped first; a longer `--time` tries more";
