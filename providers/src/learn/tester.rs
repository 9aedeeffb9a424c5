//! Asks a provider to plan one change to a made-up object, and separates the change's effects from
//! what the provider would plan anyway.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tfchurn_sim::provider::learned::Entry;
use tfchurn_sim::value::Text;

use super::draft::{self, Drafter, Fill};
use crate::client::ProviderError;
use crate::client::{self, PlanResult, ProviderClient, ProviderDiagnostic};
use crate::protocol::blocks::{self, SchemaPath};
use crate::protocol::datum::Datum;

/// The most plans for one type. The limits are counts and not times, so that the facts are the
/// same on any machine.
const MAX_PLANS: usize = 2000;
/// The budget for plans times attributes. A plan takes time in proportion to the size of the schema,
/// so a huge type gets fewer plans.
const MAX_MEMBERS_PLANNED: usize = 1_000_000;
const MIN_PLANS: usize = 80;
const MAX_CRASHES: usize = 4;
const MAX_ATTEMPTS: usize = 5;

/// A made-up object that the provider accepts, to which edits are applied.
pub struct BaseObject {
    pub config: Datum,
    /// The plan that creates it, if the provider made one.
    pub created: Option<Datum>,
    state: Datum,
    /// What a plan with no edit does to the object.
    noise: PlanEffects,
}

/// What a plan does to an object.
#[derive(Clone, Default)]
pub struct PlanEffects {
    pub replacing: BTreeSet<SchemaPath>,
    pub unknown: BTreeSet<SchemaPath>,
    pub asks_api: bool,
    /// The edited members that the plan leaves as they were.
    pub unchanged: BTreeSet<Text>,
}

/// A change to one attribute or nested block.
#[derive(Clone)]
pub struct MemberEdit {
    pub name: Text,
    /// The value in the state.
    pub old: Datum,
    /// The value in the configuration.
    pub new: Datum,
}

/// Changes to members of one block, which are planned together.
pub type BlockEdit = Vec<MemberEdit>;

/// Plans changes to one resource type, within a budget of plans and crashes.
pub struct ChangeTester<'a, 'p> {
    pub client: &'a mut ProviderClient<'p>,
    pub kind: &'a Text,
    pub schema: &'a Entry,
    pub drafter: Drafter,
    pub plans: usize,
    max_plans: usize,
    pub crashes: usize,
    base_objects: BTreeMap<(SchemaPath, Fill, bool), Option<Rc<BaseObject>>>,
}

/// The planned object and the plan's effects, or the provider's errors.
type PlanAttempt = Result<(Datum, PlanEffects), Vec<ProviderDiagnostic>>;

/// The number of attributes in `block`, at any depth.
pub fn size(block: &Entry) -> usize {
    block.attributes.len() + block.blocks.values().map(size).sum::<usize>()
}

impl<'a, 'p> ChangeTester<'a, 'p> {
    pub fn new(client: &'a mut ProviderClient<'p>, kind: &'a Text, schema: &'a Entry) -> Self {
        ChangeTester {
            client,
            kind,
            schema,
            drafter: Drafter::default(),
            plans: 0,
            max_plans: (MAX_MEMBERS_PLANNED / size(schema).max(1)).clamp(MIN_PLANS, MAX_PLANS),
            crashes: 0,
            base_objects: BTreeMap::new(),
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.plans >= self.max_plans || self.crashes >= MAX_CRASHES
    }

    /// Resets the remaining budget to a quarter of the original one. The last phase of probing calls
    /// this, so that it has plans of its own however many the earlier phases used.
    pub fn reset_budget(&mut self) {
        self.max_plans = self.plans + self.max_plans / 4;
    }

    pub fn block(&self, path: &[Text]) -> &'a Entry {
        path.iter().fold(self.schema, |block, name| block.blocks.get(name).unwrap_or(block))
    }

    /// Validates the block at `path` with every argument set. An error such as "expected one of
    /// [a, b]" reveals values that the provider accepts.
    pub fn learn_samples(&mut self, path: &[Text]) -> Result<(), ProviderError> {
        let mut config = self.drafter.config(self.schema, &[], path, Fill::All);
        let block = self.block(path);
        let computed = block.attributes.iter().filter(|(name, it)| {
            it.computed && draft::is_argument(&blocks::child_path(path, name), it)
        });
        let members: Vec<_> = computed
            .map(|(name, it)| {
                (
                    name.clone(),
                    self.drafter.samples.value(&it.ty, &blocks::child_path(path, name), false),
                )
            })
            .collect();
        config = draft::with(self.schema, &config, path, &members).unwrap_or(config);
        let errors = self.client.validate(self.kind, &config)?;
        self.drafter.samples.learn_from_errors(&errors, block, path);
        Ok(())
    }

    pub fn plan(&mut self, state: &Datum, config: &Datum) -> Result<PlanAttempt, ProviderError> {
        if self.is_exhausted() {
            return Ok(Err(Vec::new()));
        }
        self.plans += 1;
        Ok(match self.client.plan(self.kind, self.schema, state, config)? {
            PlanResult::Planned(client::PlannedObject { value: planned, replacing, asks_api }) => {
                let mut unknown = BTreeSet::new();
                draft::unknowns(self.schema, &planned, &[], &mut unknown);
                Ok((
                    planned,
                    PlanEffects { replacing, unknown, asks_api, ..PlanEffects::default() },
                ))
            }
            PlanResult::Refused(errors) => Err(errors),
            PlanResult::Failed(_) => {
                self.crashes += 1;
                self.drafter.avoids_empty_blocks = true;
                Err(Vec::new())
            }
        })
    }

    /// Finds an object that the provider accepts and that has the block at `path`. The result is cached.
    pub fn base_object(
        &mut self,
        path: &[Text],
        fill: Fill,
        prefers_zero: bool,
    ) -> Result<Option<Rc<BaseObject>>, ProviderError> {
        let key = (path.to_vec(), fill, prefers_zero);
        if let Some(known) = self.base_objects.get(&key) {
            return Ok(known.clone());
        }
        let (mut actually_required, mut found) = (self.drafter.actually_required.clone(), None);
        for _ in 0..MAX_ATTEMPTS {
            let (config, avoided) = (
                self.drafter.config(self.schema, &[], path, fill),
                self.drafter.avoids_empty_blocks,
            );
            let (created, mut errors) = match self.plan(&Datum::Null, &config)? {
                Ok((created, _)) => (Some(created), Vec::new()),
                Err(_) if avoided != self.drafter.avoids_empty_blocks => continue,
                Err(errors) => (None, errors),
            };
            let state = self.drafter.applied(
                self.schema,
                created.as_ref().unwrap_or(&config),
                &[],
                prefers_zero,
            );
            match self.plan(&state, &config)? {
                Ok((_, noise)) if found.is_none() || created.is_some() => {
                    found = Some(Rc::new(BaseObject { config, created, state, noise }));
                    actually_required = self.drafter.actually_required.clone();
                }
                other => errors.extend(other.err().into_iter().flatten()),
            }
            let has_learned = avoided != self.drafter.avoids_empty_blocks
                || self.drafter.samples.learn_from_errors(&errors, self.block(path), path)
                || (fill == Fill::Required && self.require_named(&errors, path));
            if !has_learned {
                break;
            }
        }
        self.drafter.actually_required = actually_required;
        self.base_objects.insert(key, found.clone());
        Ok(found)
    }

    /// Marks the optional arguments that the errors name as required. Returns whether any is new.
    fn require_named(&mut self, errors: &[ProviderDiagnostic], path: &[Text]) -> bool {
        let known = self.drafter.actually_required.len();
        for word in errors
            .iter()
            .flat_map(|it| it.message.split(|it: char| it != '_' && !it.is_alphanumeric()))
        {
            for (at, block) in [&[][..], path].map(|it| (it, self.block(it))) {
                let entry = block.attributes.get(word).or(block.blocks.get(word));
                let is_left_out = entry.is_some_and(|it| it.optional && !it.computed);
                self.drafter
                    .actually_required
                    .extend(is_left_out.then(|| blocks::child_path(at, &word.into())));
            }
        }
        self.drafter.actually_required.len() > known
    }

    /// Plans `edit` of the block at `path`, trying each of `fills` until the provider accepts it.
    pub fn try_edit(
        &mut self,
        path: &[Text],
        edit: &BlockEdit,
        fills: &[Fill],
    ) -> Result<Option<PlanEffects>, ProviderError> {
        let old: Vec<_> = edit.iter().map(|it| (it.name.clone(), it.old.clone())).collect();
        let new: Vec<_> = edit.iter().map(|it| (it.name.clone(), it.new.clone())).collect();
        let edited: BTreeSet<SchemaPath> =
            edit.iter().map(|it| blocks::child_path(path, &it.name)).collect();
        for (&fill, prefers_zero) in fills.iter().flat_map(|it| [(it, false), (it, true)]) {
            let Some(base_object) = self.base_object(path, fill, prefers_zero)? else { continue };
            let noise = &base_object.noise;
            let masks = |noisy: &SchemaPath| {
                !edited.contains(noisy)
                    && edited.iter().any(|it| it.starts_with(noisy) || noisy.starts_with(it))
            };
            let both = draft::with(self.schema, &base_object.state, path, &old).zip(draft::with(
                self.schema,
                &base_object.config,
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
                    let unchanged = old
                        .iter()
                        .filter(|(name, it)| planned.is_some_and(|all| all.get(name) == it));
                    outcome.unchanged = unchanged.map(|it| it.0.clone()).collect();
                    outcome
                        .replacing
                        .retain(|it| edited.contains(it) || !noise.replacing.contains(it));
                    outcome.unknown.retain(|unknown| {
                        !noise.unknown.contains(unknown)
                            && !edited.iter().any(|it| unknown.starts_with(it))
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
