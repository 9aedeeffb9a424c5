//! Probes one resource type: plans changes to each argument, and turns the results into facts.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use tfchurn_sim::provider::learned::{Answer, ChangeKind, Entry, Recomputed};
use tfchurn_sim::value::Text;

use super::draft::{self, Fill};
use super::trial::{BlockEdit, MemberEdit, PlanEffects, Trials, size};
use crate::client::ProviderError;
use crate::client::dummies;
use crate::protocol::blocks::{self, SchemaPath, below};
use crate::protocol::datum::Datum;

const EVERY_FILL: [Fill; 3] = [Fill::Required, Fill::All, Fill::NoStrings];
/// In a type with more attributes than this, blocks deeper than `HUGE_TYPE_DEPTH` are neither probed
/// nor kept.
const HUGE_TYPE_SIZE: usize = 3000;
const HUGE_TYPE_DEPTH: usize = 3;

pub struct Probe<'a, 'p> {
    pub(super) trials: Trials<'a, 'p>,
    pub(super) facts: Entry,
    /// The top-level arguments that update in place, each with the paths that its update left unknown.
    pub(super) in_place: BTreeMap<Text, BTreeSet<SchemaPath>>,
}

/// The result of probing one type.
pub struct ProbedType {
    pub facts: Entry,
    /// How often the provider crashed or hung.
    pub crashes: usize,
}

/// A copy of `schema`, without its deepest blocks if it is huge. A few types nest a rule language
/// in itself, which takes megabytes of schema.
pub fn pruned(schema: &Entry) -> Entry {
    fn cut(block: &mut Entry, depth: usize) {
        if depth == 0 {
            (block.attributes, block.blocks) = Default::default();
        }
        block.blocks.values_mut().for_each(|it| cut(it, depth - 1));
    }
    let mut copy = schema.clone();
    if size(schema) > HUGE_TYPE_SIZE {
        cut(&mut copy, HUGE_TYPE_DEPTH + 1);
    }
    copy
}

impl<'a, 'p> Probe<'a, 'p> {
    pub fn run(trials: Trials<'a, 'p>) -> Result<ProbedType, ProviderError> {
        let mut probe = Probe { facts: pruned(trials.schema), in_place: BTreeMap::new(), trials };
        let (mut pending, mut probed) = (VecDeque::from([SchemaPath::new()]), Vec::new());
        while let Some(path) = pending.pop_front() {
            // A change to `timeouts` is assumed never to replace, so that block is not probed.
            let is_inert = path == ["timeouts"];
            let Some(block) = probe.entry(&path) else { continue };
            for (name, entry) in block
                .attributes
                .iter_mut()
                .chain(&mut block.blocks)
                .filter(|(name, it)| draft::is_argument(&below(&path, name), it))
            {
                entry.forces_replacement =
                    Some(if is_inert || below(&path, name) == ["timeouts"] {
                        Answer::Measured(false)
                    } else {
                        Answer::Unknown
                    });
                pending.extend(entry.nesting.map(|_| below(&path, name)));
            }
            let is_kept = !block.attributes.is_empty() || !block.blocks.is_empty();
            if is_kept && !is_inert && !probe.trials.is_exhausted() {
                probe.trials.learn_samples(&path)?;
                probe.defaults(&path)?;
                probe.attributes(&path)?;
                probed.push(path.clone());
                probe.blocks(&path)?;
                if path.is_empty() {
                    probe.switches()?;
                }
            }
        }
        probe.trials.extend_budget();
        probed.iter().try_for_each(|it| probe.choices(it))?;
        probe.note_recomputed();
        Ok(ProbedType { facts: probe.facts, crashes: probe.trials.crashes })
    }

    pub(super) fn entry(&mut self, path: &[Text]) -> Option<&mut Entry> {
        path.iter().try_fold(&mut self.facts, |it, name| {
            it.attributes.get_mut(name).or(it.blocks.get_mut(name))
        })
    }

    /// Records the defaults that the provider fills in when it plans a creation. The top level is planned
    /// twice, and a value that differs between the two plans is random and so not a default.
    fn defaults(&mut self, path: &[Text]) -> Result<(), ProviderError> {
        let Some(baseline) = self.trials.baseline(path, Fill::Required, false)? else {
            return Ok(());
        };
        let again = if path.is_empty() {
            self.trials.plan(&Datum::Null, &baseline.config)?.ok().map(|it| it.0)
        } else {
            None
        };
        let schema = self.trials.schema;
        let inside = |value| draft::inside(schema, value, path);
        let (Some(given), Some(created), Some(block)) = (
            inside(&baseline.config),
            baseline.created.as_ref().and_then(inside),
            self.entry(path),
        ) else {
            return Ok(());
        };
        for (name, entry) in block
            .attributes
            .iter_mut()
            .filter(|(name, it)| !it.required && *given.get(name) == Datum::Null)
        {
            let value = created.get(name);
            if !value.is_blank()
                && !value.has_unknown()
                && again.as_ref().is_none_or(|it| it.get(name) == value)
            {
                let json = value.to_json().to_string();
                entry.default_from_provider = dummies::is_from_settings(&json);
                entry.default =
                    serde_json::from_str(&json).ok().filter(|_| !entry.default_from_provider);
            }
        }
        block
            .blocks
            .iter_mut()
            .for_each(|(name, it)| it.computed |= *created.get(name) == Datum::Unknown);
        Ok(())
    }

    /// The edit that makes the kind of change `question` to an attribute. `None` if that change is not
    /// possible for the attribute, or would show nothing that another kind does not.
    pub(super) fn edit(
        &mut self,
        path: &[Text],
        name: &Text,
        question: ChangeKind,
    ) -> Option<MemberEdit> {
        let attribute_path = below(path, name);
        let is_learned = self.trials.drafter.samples.is_learned(&attribute_path);
        let entry = self.entry(&attribute_path)?.clone();
        let [first, second] = [false, true]
            .map(|it| self.trials.drafter.samples.value(&entry.ty, &attribute_path, it));
        let can_be_unset = entry.optional
            && !entry.computed
            && entry.default.is_none()
            && !entry.default_from_provider;
        let (old, new) = match question {
            ChangeKind::Up => (first, second),
            ChangeKind::Unknown => (first, Datum::Unknown),
            ChangeKind::Down
                if is_learned
                    || name.ends_with("version")
                    || entry.ty == "number"
                    || entry.ty == "bool" =>
            {
                (second, first)
            }
            ChangeKind::Add if can_be_unset => (Datum::Null, second),
            ChangeKind::Remove if can_be_unset => (second, Datum::Null),
            _ => return None,
        };
        Some(MemberEdit { name: name.clone(), old, new })
    }

    fn attributes(&mut self, path: &[Text]) -> Result<(), ProviderError> {
        let all = self
            .trials
            .block(path)
            .attributes
            .iter()
            .filter(|(name, it)| draft::is_argument(&below(path, name), it));
        let mut answers: BTreeMap<&Text, BTreeMap<ChangeKind, bool>> =
            all.map(|it| (it.0, BTreeMap::new())).collect();
        for question in [
            ChangeKind::Up,
            ChangeKind::Unknown,
            ChangeKind::Down,
            ChangeKind::Add,
            ChangeKind::Remove,
        ] {
            let edits: BlockEdit =
                answers.keys().filter_map(|name| self.edit(path, name, question)).collect();
            // One replacement in a plan can hide the effects of other edits, so only the edits that are
            // likely to be in place are planned together.
            let is_likely_in_place = |name| {
                if question == ChangeKind::Up {
                    !path.is_empty()
                } else {
                    answers[name].get(&ChangeKind::Up) == Some(&false)
                }
            };
            let in_place: BlockEdit =
                edits.iter().filter(|it| is_likely_in_place(&it.name)).cloned().collect();
            let together = if in_place.len() > 1 {
                self.trials.try_edit(path, &in_place, &[Fill::Required])?
            } else {
                None
            };
            let together = together.filter(|it| it.replacing.is_empty() && !it.asks_api);
            for edit in edits {
                let outcome = match together
                    .as_ref()
                    .filter(|_| in_place.iter().any(|it| it.name == edit.name))
                {
                    Some(outcome) => Some(outcome.clone()),
                    None => self.trials.try_edit(path, &vec![edit.clone()], &EVERY_FILL)?,
                };
                if let (Some(outcome), Some(known)) = (outcome, answers.get_mut(&edit.name)) {
                    known.insert(question, !outcome.replacing.is_empty());
                    self.note(&below(path, &edit.name), question, outcome);
                }
            }
        }
        answers.into_iter().for_each(|(name, answers)| self.conclude(&below(path, name), answers));
        Ok(())
    }

    fn blocks(&mut self, path: &[Text]) -> Result<(), ProviderError> {
        for (name, block) in &self.trials.block(path).blocks {
            let (block_path, drafter, mut answers) =
                (below(path, name), &self.trials.drafter, BTreeMap::new());
            if block_path == ["timeouts"] || !draft::is_argument(&block_path, block) {
                continue;
            }
            let element = drafter.not_empty(
                block,
                &block_path,
                drafter.config(block, &block_path, &block_path, Fill::Required),
            );
            let stored = blocks::wrap(block, drafter.applied(block, &element, &block_path, false));
            let edits = [
                (ChangeKind::Add, blocks::absent(block), blocks::wrap(block, element)),
                (ChangeKind::Unknown, stored.clone(), Datum::Unknown),
                (ChangeKind::Remove, stored, blocks::absent(block)),
            ];
            for (question, old, new) in
                edits.into_iter().filter(|it| it.0 != ChangeKind::Remove || !block.required)
            {
                if let Some(outcome) = self.trials.try_edit(
                    path,
                    &vec![MemberEdit { name: name.clone(), old, new }],
                    &EVERY_FILL,
                )? {
                    // When a block is added or removed, a replacing path inside it does not count against the
                    // block. It is recorded when that argument is probed.
                    let counts = |it: &SchemaPath| {
                        question == ChangeKind::Unknown
                            || *it == block_path
                            || !it.starts_with(&block_path)
                    };
                    answers.insert(question, outcome.replacing.iter().any(counts));
                    self.note(&block_path, question, outcome);
                }
            }
            self.conclude(&block_path, answers);
        }
        Ok(())
    }

    fn note(&mut self, path: &[Text], question: ChangeKind, outcome: PlanEffects) {
        if let Some(entry) = self.entry(path) {
            entry.asks_api |= outcome.asks_api;
            let is_kept = outcome.replacing.is_empty()
                && path.last().is_some_and(|it| outcome.kept.contains(it));
            entry.ignores_removal |=
                question == ChangeKind::Remove && is_kept && entry.nesting.is_none();
        }
        let is_change = question == ChangeKind::Up
            || (question == ChangeKind::Add
                && self.entry(path).is_some_and(|it| it.nesting.is_some()));
        if outcome.replacing.is_empty() && is_change {
            self.in_place.entry(path[0].clone()).or_default().extend(outcome.unknown);
        }
    }

    fn conclude(&mut self, path: &[Text], answers: BTreeMap<ChangeKind, bool>) {
        let Some(entry) = self.entry(path).filter(|_| !answers.is_empty()) else { return };
        let replaces = answers.values().any(|it| *it);
        entry.forces_replacement = Some(Answer::Measured(replaces));
        if replaces && answers.values().any(|it| !it) {
            entry.conditional = answers;
        }
    }

    /// Records which computed attributes become unknown on an update, and after which arguments.
    fn note_recomputed(&mut self) {
        let in_place = std::mem::take(&mut self.in_place);
        for path in in_place.values().flatten().collect::<BTreeSet<_>>() {
            let others = || in_place.iter().filter(|it| *it.0 != path[0] || path.len() > 1);
            let after: Vec<Text> =
                others().filter(|it| it.1.contains(path)).map(|it| it.0.clone()).collect();
            if let Some(entry) = self.entry(path).filter(|it| it.computed && !after.is_empty()) {
                let is_always = after.len() > 1 && after.len() == others().count();
                entry.unknown_on_update = Some(if is_always {
                    Recomputed::Always(true)
                } else {
                    Recomputed::After(after)
                });
            }
        }
    }
}
