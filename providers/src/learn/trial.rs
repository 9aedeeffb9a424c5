//! Has a provider plan one change to a made-up object, and tells what the change itself did.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tfchurn_sim::provider::learned::Entry;
use tfchurn_sim::value::Text;

use super::draft::{self, Drafter, Fill};
use crate::client::Breakdown;
use crate::client::{self, Complaint, Plugin, Reply};
use crate::protocol::blocks::{self, Path};
use crate::protocol::datum::Datum;

/// For one type. They are counts and not times, so that the facts are the same on any machine.
const MOST_PLANS: usize = 2000;
/// A plan costs the provider in proportion to the schema, so a huge type gets fewer.
const MOST_MEMBERS_PLANNED: usize = 1_000_000;
const FEWEST_PLANS: usize = 80;
const MOST_CRASHES: usize = 4;
const MOST_MENDINGS: usize = 5;

/// An object that the provider accepts.
pub struct Baseline {
    pub config: Datum,
    /// The plan that creates it, if the provider made one.
    pub created: Option<Datum>,
    state: Datum,
    /// What a plan with no edit does to it.
    noise: Outcome,
}

#[derive(Clone, Default)]
pub struct Outcome {
    pub replacing: BTreeSet<Path>,
    pub unknown: BTreeSet<Path>,
    pub asks_api: bool,
    /// The edited members that the plan leaves as they were.
    pub kept: BTreeSet<Text>,
}

/// For some members of one block, the value in the state and the value in the configuration. The
/// first is `None` to leave the state as it is.
pub type Edit = Vec<(Text, Option<Datum>, Datum)>;

pub struct Trials<'a, 'p> {
    pub plugin: &'a mut Plugin<'p>,
    pub kind: &'a Text,
    pub schema: &'a Entry,
    pub drafter: Drafter,
    pub plans: usize,
    most_plans: usize,
    pub crashes: usize,
    baselines: BTreeMap<(Path, Fill, bool), Option<Rc<Baseline>>>,
}

type Planned = Result<(Datum, Outcome), Vec<Complaint>>;

pub fn size(block: &Entry) -> usize {
    block.attributes.len() + block.blocks.values().map(size).sum::<usize>()
}

impl<'a, 'p> Trials<'a, 'p> {
    pub fn new(plugin: &'a mut Plugin<'p>, kind: &'a Text, schema: &'a Entry) -> Self {
        Trials {
            plugin,
            kind,
            schema,
            drafter: Drafter::default(),
            plans: 0,
            most_plans: (MOST_MEMBERS_PLANNED / size(schema).max(1))
                .clamp(FEWEST_PLANS, MOST_PLANS),
            crashes: 0,
            baselines: BTreeMap::new(),
        }
    }

    pub fn is_spent(&self) -> bool {
        self.plans >= self.most_plans || self.crashes >= MOST_CRASHES
    }

    /// From now on it makes up to a quarter as many plans again, so that later questions cost the first none.
    pub fn allow_more(&mut self) {
        self.most_plans = self.plans + self.most_plans / 4;
    }

    pub fn block(&self, path: &[Text]) -> &'a Entry {
        path.iter().fold(self.schema, |block, name| block.blocks.get(name).unwrap_or(block))
    }

    /// Validates the block at `path` with everything set, only to hear what values it wants.
    pub fn listen(&mut self, path: &[Text]) -> Result<(), Breakdown> {
        let mut config = self.drafter.config(self.schema, &[], path, Fill::All);
        let block = self.block(path);
        let computed = block
            .attributes
            .iter()
            .filter(|(name, it)| it.computed && draft::is_argument(&blocks::below(path, name), it));
        let members: Vec<_> = computed
            .map(|(name, it)| {
                (
                    name.clone(),
                    self.drafter.samples.value(&it.ty, &blocks::below(path, name), false),
                )
            })
            .collect();
        config = draft::with(self.schema, &config, path, &members).unwrap_or(config);
        let complaints = self.plugin.validate(self.kind, &config)?;
        self.drafter.samples.mend(&complaints, block, path);
        Ok(())
    }

    pub fn plan(&mut self, state: &Datum, config: &Datum) -> Result<Planned, Breakdown> {
        if self.is_spent() {
            return Ok(Err(Vec::new()));
        }
        self.plans += 1;
        Ok(match self.plugin.plan(self.kind, self.schema, state, config)? {
            Reply::Planned(client::Planned { value: planned, replacing, asks_api }) => {
                let mut unknown = BTreeSet::new();
                draft::unknowns(self.schema, &planned, &[], &mut unknown);
                Ok((planned, Outcome { replacing, unknown, asks_api, ..Outcome::default() }))
            }
            Reply::Refused(complaints) => Err(complaints),
            Reply::Lost(_) => {
                self.crashes += 1;
                self.drafter.avoids_empty_blocks = true;
                Err(Vec::new())
            }
        })
    }

    /// One that has the block at `path`.
    pub fn baseline(
        &mut self,
        path: &[Text],
        fill: Fill,
        prefers_zero: bool,
    ) -> Result<Option<Rc<Baseline>>, Breakdown> {
        let key = (path.to_vec(), fill, prefers_zero);
        if let Some(known) = self.baselines.get(&key) {
            return Ok(known.clone());
        }
        let (mut needed, mut found) = (self.drafter.needed.clone(), None);
        for _ in 0..MOST_MENDINGS {
            let (config, avoided) = (
                self.drafter.config(self.schema, &[], path, fill),
                self.drafter.avoids_empty_blocks,
            );
            let (created, mut complaints) = match self.plan(&Datum::Null, &config)? {
                Ok((created, _)) => (Some(created), Vec::new()),
                Err(_) if avoided != self.drafter.avoids_empty_blocks => continue,
                Err(complaints) => (None, complaints),
            };
            let state = self.drafter.applied(
                self.schema,
                created.as_ref().unwrap_or(&config),
                &[],
                prefers_zero,
            );
            match self.plan(&state, &config)? {
                Ok((_, noise)) if found.is_none() || created.is_some() => {
                    found = Some(Rc::new(Baseline { config, created, state, noise }));
                    needed = self.drafter.needed.clone();
                }
                other => complaints.extend(other.err().into_iter().flatten()),
            }
            let is_mended = avoided != self.drafter.avoids_empty_blocks
                || self.drafter.samples.mend(&complaints, self.block(path), path)
                || (fill == Fill::Required && self.supply(&complaints, path));
            if !is_mended {
                break;
            }
        }
        self.drafter.needed = needed;
        self.baselines.insert(key, found.clone());
        Ok(found)
    }

    /// Sets from now on what the complaints name. Tells whether that is anything new.
    fn supply(&mut self, complaints: &[Complaint], path: &[Text]) -> bool {
        let known = self.drafter.needed.len();
        for word in complaints
            .iter()
            .flat_map(|it| it.message.split(|it: char| it != '_' && !it.is_alphanumeric()))
        {
            for (at, block) in [&[][..], path].map(|it| (it, self.block(it))) {
                let entry = block.attributes.get(word).or(block.blocks.get(word));
                let is_left_out = entry.is_some_and(|it| it.optional && !it.computed);
                self.drafter.needed.extend(is_left_out.then(|| blocks::below(at, &word.into())));
            }
        }
        self.drafter.needed.len() > known
    }

    /// Tries the baselines of `fills` until the provider accepts the edit of the block at `path`.
    pub fn try_edit(
        &mut self,
        path: &[Text],
        edit: &Edit,
        fills: &[Fill],
    ) -> Result<Option<Outcome>, Breakdown> {
        let old: Vec<_> =
            edit.iter().filter_map(|(name, old, _)| Some((name.clone(), old.clone()?))).collect();
        let new: Vec<_> = edit.iter().map(|(name, _, new)| (name.clone(), new.clone())).collect();
        let own: BTreeSet<Path> = edit.iter().map(|it| blocks::below(path, &it.0)).collect();
        for (&fill, prefers_zero) in fills.iter().flat_map(|it| [(it, false), (it, true)]) {
            let Some(baseline) = self.baseline(path, fill, prefers_zero)? else { continue };
            let noise = &baseline.noise;
            let masks = |it: &Path| {
                !own.contains(it)
                    && own.iter().any(|own| own.starts_with(it) || it.starts_with(own))
            };
            let both = draft::with(self.schema, &baseline.state, path, &old).zip(draft::with(
                self.schema,
                &baseline.config,
                path,
                &new,
            ));
            let Some((state, config)) = both.filter(|_| !noise.replacing.iter().any(masks)) else {
                continue;
            };
            let crashes = self.crashes;
            match self.plan(&state, &config)? {
                Ok((planned, mut outcome)) => {
                    let planned = draft::inside(self.schema, &planned, path);
                    let kept = old
                        .iter()
                        .filter(|(name, it)| planned.is_some_and(|all| all.get(name) == it));
                    outcome.kept = kept.map(|it| it.0.clone()).collect();
                    outcome
                        .replacing
                        .retain(|it| own.contains(it) || !noise.replacing.contains(it));
                    outcome.unknown.retain(|it| {
                        !noise.unknown.contains(it) && !own.iter().any(|own| it.starts_with(own))
                    });
                    outcome.asks_api &= !noise.asks_api;
                    return Ok(Some(outcome));
                }
                Err(_) if self.crashes > crashes => break,
                Err(_) => {}
            }
        }
        Ok(None)
    }
}
