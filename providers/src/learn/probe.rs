//! Probes one resource type: plans changes to each argument, and turns the results into facts.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use tfchurn_sim::provider::learned::{Answer, ChangeKind, Entry, Recomputed};
use tfchurn_sim::value::Text;

use super::draft::{self, Fill};
use super::tester::{BlockEdit, ChangeTester, MemberEdit, PlanEffects, size};
use crate::client::ProviderError;
use crate::client::dummies;
use crate::protocol::blocks::{self, SchemaPath, child_path};
use crate::protocol::datum::Datum;

const EVERY_FILL: [Fill; 3] = [Fill::Required, Fill::All, Fill::NoStrings];
/// In a type with more attributes than this, the contents of blocks deeper than `HUGE_TYPE_DEPTH`
/// are dropped, and so are not probed.
const HUGE_TYPE_SIZE: usize = 3000;
const HUGE_TYPE_DEPTH: usize = 3;

pub struct Probe<'a, 'p> {
    pub(super) tester: ChangeTester<'a, 'p>,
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
    pub fn run(tester: ChangeTester<'a, 'p>) -> Result<ProbedType, ProviderError> {
        let mut probe = Probe { facts: pruned(tester.schema), in_place: BTreeMap::new(), tester };
        let (mut pending, mut probed) = (VecDeque::from([SchemaPath::new()]), Vec::new());
        while let Some(path) = pending.pop_front() {
            // A change to `timeouts` is assumed never to replace, so that block is not probed.
            let is_inert = path == ["timeouts"];
            let Some(block) = probe.entry(&path) else { continue };
            for (name, entry) in block
                .attributes
                .iter_mut()
                .chain(&mut block.blocks)
                .filter(|(name, it)| draft::is_argument(&child_path(&path, name), it))
            {
                entry.forces_replacement =
                    Some(if is_inert || child_path(&path, name) == ["timeouts"] {
                        Answer::Measured(false)
                    } else {
                        Answer::Unknown
                    });
                pending.extend(entry.nesting.map(|_| child_path(&path, name)));
            }
            let has_contents = !block.attributes.is_empty() || !block.blocks.is_empty();
            if has_contents && !is_inert && !probe.tester.is_exhausted() {
                probe.tester.learn_samples(&path)?;
                probe.defaults(&path)?;
                probe.attributes(&path)?;
                probed.push(path.clone());
                probe.blocks(&path)?;
                if path.is_empty() {
                    probe.switches()?;
                }
            }
        }
        probe.tester.reset_budget();
        probed.iter().try_for_each(|it| probe.choices(it))?;
        probe.record_recomputed();
        Ok(ProbedType { facts: probe.facts, crashes: probe.tester.crashes })
    }

    pub(super) fn entry(&mut self, path: &[Text]) -> Option<&mut Entry> {
        path.iter().try_fold(&mut self.facts, |it, name| {
            it.attributes.get_mut(name).or(it.blocks.get_mut(name))
        })
    }

    /// Records the defaults that the provider fills in when it plans a creation. The top level is planned
    /// twice, and a value that differs between the two plans is random and so not a default.
    fn defaults(&mut self, path: &[Text]) -> Result<(), ProviderError> {
        let Some(base_object) = self.tester.base_object(path, Fill::Required, false)? else {
            return Ok(());
        };
        let again = if path.is_empty() {
            self.tester.plan(&Datum::Null, &base_object.config)?.ok().map(|it| it.0)
        } else {
            None
        };
        let schema = self.tester.schema;
        let inside = |value| draft::inside(schema, value, path);
        let (Some(given), Some(created), Some(block)) = (
            inside(&base_object.config),
            base_object.created.as_ref().and_then(inside),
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

    /// The edit that makes the kind of change `change_kind` to an attribute. `None` if that change is not
    /// possible for the attribute, or would show nothing that another kind does not.
    pub(super) fn edit(
        &mut self,
        path: &[Text],
        name: &Text,
        change_kind: ChangeKind,
    ) -> Option<MemberEdit> {
        let attribute_path = child_path(path, name);
        let is_learned = self.tester.drafter.samples.is_learned(&attribute_path);
        let entry = self.entry(&attribute_path)?.clone();
        let [first, second] = [false, true]
            .map(|it| self.tester.drafter.samples.value(&entry.ty, &attribute_path, it));
        let can_be_unset = entry.optional
            && !entry.computed
            && entry.default.is_none()
            && !entry.default_from_provider;
        let (old, new) = match change_kind {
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
            .tester
            .block(path)
            .attributes
            .iter()
            .filter(|(name, it)| draft::is_argument(&child_path(path, name), it));
        let mut answers: BTreeMap<&Text, BTreeMap<ChangeKind, bool>> =
            all.map(|it| (it.0, BTreeMap::new())).collect();
        for change_kind in [
            ChangeKind::Up,
            ChangeKind::Unknown,
            ChangeKind::Down,
            ChangeKind::Add,
            ChangeKind::Remove,
        ] {
            let edits: BlockEdit =
                answers.keys().filter_map(|name| self.edit(path, name, change_kind)).collect();
            // One replacement in a plan can hide the effects of other edits, so only the edits that are
            // likely to be in place are planned together.
            let is_likely_in_place = |name| {
                if change_kind == ChangeKind::Up {
                    !path.is_empty()
                } else {
                    answers[name].get(&ChangeKind::Up) == Some(&false)
                }
            };
            let in_place: BlockEdit =
                edits.iter().filter(|it| is_likely_in_place(&it.name)).cloned().collect();
            let together = if in_place.len() > 1 {
                self.tester.try_edit(path, &in_place, &[Fill::Required])?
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
                    None => self.tester.try_edit(path, &vec![edit.clone()], &EVERY_FILL)?,
                };
                if let (Some(outcome), Some(known)) = (outcome, answers.get_mut(&edit.name)) {
                    known.insert(change_kind, !outcome.replacing.is_empty());
                    self.record_effects(&child_path(path, &edit.name), change_kind, outcome);
                }
            }
        }
        answers
            .into_iter()
            .for_each(|(name, answers)| self.record_replacement(&child_path(path, name), answers));
        Ok(())
    }

    fn blocks(&mut self, path: &[Text]) -> Result<(), ProviderError> {
        for (name, block) in &self.tester.block(path).blocks {
            let (block_path, drafter, mut answers) =
                (child_path(path, name), &self.tester.drafter, BTreeMap::new());
            if block_path == ["timeouts"] || !draft::is_argument(&block_path, block) {
                continue;
            }
            let element = drafter.with_some_argument(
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
            for (change_kind, old, new) in
                edits.into_iter().filter(|it| it.0 != ChangeKind::Remove || !block.required)
            {
                if let Some(outcome) = self.tester.try_edit(
                    path,
                    &vec![MemberEdit { name: name.clone(), old, new }],
                    &EVERY_FILL,
                )? {
                    // If the provider blames the replacement on an argument inside the block, the block
                    // itself does not force replacement. That argument is recorded when it is probed.
                    let counts = |it: &SchemaPath| {
                        change_kind == ChangeKind::Unknown
                            || *it == block_path
                            || !it.starts_with(&block_path)
                    };
                    answers.insert(change_kind, outcome.replacing.iter().any(counts));
                    self.record_effects(&block_path, change_kind, outcome);
                }
            }
            self.record_replacement(&block_path, answers);
        }
        Ok(())
    }

    fn record_effects(&mut self, path: &[Text], change_kind: ChangeKind, outcome: PlanEffects) {
        if let Some(entry) = self.entry(path) {
            entry.asks_api |= outcome.asks_api;
            let keeps_its_value = outcome.replacing.is_empty()
                && path.last().is_some_and(|it| outcome.unchanged.contains(it));
            entry.ignores_removal |=
                change_kind == ChangeKind::Remove && keeps_its_value && entry.nesting.is_none();
        }
        let is_change = change_kind == ChangeKind::Up
            || (change_kind == ChangeKind::Add
                && self.entry(path).is_some_and(|it| it.nesting.is_some()));
        if outcome.replacing.is_empty() && is_change {
            self.in_place.entry(path[0].clone()).or_default().extend(outcome.unknown);
        }
    }

    fn record_replacement(&mut self, path: &[Text], answers: BTreeMap<ChangeKind, bool>) {
        let Some(entry) = self.entry(path).filter(|_| !answers.is_empty()) else { return };
        let replaces = answers.values().any(|it| *it);
        entry.forces_replacement = Some(Answer::Measured(replaces));
        if replaces && answers.values().any(|it| !it) {
            entry.conditional = answers;
        }
    }

    /// Records which computed attributes become unknown on an update, and after which arguments.
    fn record_recomputed(&mut self) {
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
