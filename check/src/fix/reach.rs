//! Whom a rewrite reaches: each root that holds the code, in each of its environments.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tfchurn_explore::{Breadth, Starts};
use tfchurn_project::paths::real;
use tfchurn_project::repository::Repository;
use tfchurn_project::terragrunt::CACHE_FOLDER;
use tfchurn_project::{RootModule, environments, with_unsaved};
use tfchurn_sim::address::{Key, Pattern};
use tfchurn_sim::config::{Callee, Config, ModuleFile, ModuleId, NodeId, NodeKind, Term, TermKind};
use tfchurn_sim::plan::{Eager, Inputs, Plan, Request};
use tfchurn_sim::scenario::{
    VariableSource, World, gather_variables, import_state, read_variables,
};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::source::Span;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Text, Value};

use super::code::Code;
use super::draft::Draft;
use super::refusal::Refusal;
use crate::secrets::Secrets;

/// The name of a resource that is added only to learn a value.
const SAMPLE: &str = "tfchurn_sample";

/// The path to one instance of a module.
pub(super) type Calls = Vec<(Text, Key)>;

pub(super) struct Root<'a> {
    pub module: &'a RootModule,
    pub secrets: Secrets,
    /// The folder's own values come first, if they can be applied.
    pub deployments: Vec<Deployment<'a>>,
    repository: &'a Repository,
}

/// A root, applied with one set of values.
pub(super) struct Deployment<'a> {
    config: &'a Config,
    semantics: Semantics,
    /// The file that they come from, unless they are the folder's own.
    pub file: Option<String>,
    pub inputs: Inputs,
    /// The variables whose values are our guesses.
    guessed: Vec<Text>,
    pub state: State,
    real_state: Option<State>,
}

impl<'a> Root<'a> {
    /// Any variables file in the repository that fits the root is taken to be deployed with it.
    pub fn new(
        module: &'a RootModule,
        state: Option<&Path>,
        repository: &'a Repository,
    ) -> Result<Root<'a>, Refusal> {
        let (config, semantics) = (&module.config, module.semantics[0].semantics);
        let state = state
            .map(|it| import_state(config, &module.inputs, it))
            .transpose()
            .map_err(|_| Refusal::FailsInSimulation)?;
        let mut given = vec![(None, module.inputs.clone(), state)];
        let whole = environments::of(config)
            .into_iter()
            .map(|it| Vec::from_iter(it.files.iter().map(|it| config.folder.full_path(it))));
        let spare =
            repository.variable_files(&config.folder).into_iter().filter(|_| module.unit.is_none());
        for files in whole.chain(spare.map(|it| vec![it])) {
            let name = repository.name_of(&files[files.len() - 1]);
            let sources: Vec<_> = files.iter().cloned().map(VariableSource::File).collect();
            let Ok(variables) = gather_variables(config, &sources) else {
                return Err(Refusal::UnreadValues(name));
            };
            let inputs = Inputs { variables, ..Inputs::default() };
            let fits =
                files.iter().any(|it| read_variables(config, it).is_ok_and(|it| !it.is_empty()));
            if fits && given.iter().all(|it| it.1.variables != inputs.variables) {
                given.push((Some(name), inputs, None));
            }
        }
        let (mut deployments, mut secrets) = (Vec::new(), Secrets::in_code(config));
        for (file, inputs, real_state) in given {
            let starts = Starts::find(
                config,
                semantics,
                (&inputs, &BTreeSet::new()),
                (real_state.clone(), Breadth::Given),
                &(),
            );
            let Some(world) = starts.all.first().map(|it| &it.deployed.world) else {
                file.map_or(Ok(()), |it| Err(Refusal::UnreadValues(it)))?;
                continue;
            };
            secrets.add_applied(world, semantics);
            let (inputs, state) = (world.inputs.clone(), world.state.clone());
            deployments.push(Deployment {
                config,
                semantics,
                file,
                inputs,
                guessed: starts.guessed,
                state,
                real_state,
            });
        }
        Ok(Root { module, secrets, deployments, repository })
    }

    /// The modules here that are loaded from the same folder as `code`.
    pub fn copies_of(&self, code: Code) -> impl Iterator<Item = ModuleId> {
        let (config, wanted) = (&self.module.config, folder_of(code));
        config.module_ids().filter(move |&module| folder_of(Code { config, module }) == wanted)
    }

    /// Those whose keys are real. What the keys are made from, `sources`, must be known while planning.
    pub fn real_deployments(&self, sources: &[NodeId]) -> Result<Vec<&Deployment<'a>>, Refusal> {
        let config = &self.module.config;
        let mut variables = Vec::new();
        for node in sources.iter().map(|&id| &config[id]) {
            match &node.kind {
                NodeKind::Variable(_) if node.module == ModuleId::ROOT => {
                    variables.push(&node.name)
                }
                NodeKind::Variable(it) => it.argument.iter().try_for_each(check_term)?,
                NodeKind::Local(term) | NodeKind::Output { value: term, .. } => check_term(term)?,
                NodeKind::Resource(_) | NodeKind::CallStart { module: None, .. } => {
                    return Err(Refusal::KeysUnknown);
                }
                _ => node
                    .repetition()
                    .and_then(|it| it.term())
                    .into_iter()
                    .try_for_each(check_term)?,
            }
        }

        match &self.module.unit {
            Some(unit) if !unit.is_certain || !variables.iter().all(|it| unit.is_sure_of(it)) => {
                return Err(Refusal::UnitValues(
                    self.repository.name_of(config.folder.home().unwrap_or(Path::new(""))),
                ));
            }
            Some(_) => self
                .repository
                .unit_without_code()
                .map_or(Ok(()), |it| Err(Refusal::UncheckedRoot(it)))?,
            None if let Some(file) = self.repository.terragrunt_file_naming(&variables) => {
                return Err(Refusal::OtherValues(self.repository.name_of(&file)));
            }
            None => {}
        }
        let real: Vec<_> = self
            .deployments
            .iter()
            .filter(|own| variables.iter().all(|it| !own.guessed.contains(it)))
            .collect();
        if real.is_empty() { Err(Refusal::NoRealValues) } else { Ok(real) }
    }

    /// Nothing else may name the instances that are keyed anew by their addresses.
    pub fn check_addresses(&self, code: Code, name: &str) -> Result<(), Refusal> {
        let (config, keyed) = (&self.module.config, format!("{name}["));
        if let Some(test) = self.repository.test_that_names(&config.folder, &keyed) {
            return Err(Refusal::KeysInUse(test));
        }
        let own = Code { config, ..code };
        let blocks = config.modules.iter().flat_map(|module| module.blocks.iter());
        let mut naming = blocks.filter(|it| {
            matches!(&*it.kind.text, "moved" | "import") && own.text(it.span).contains(&keyed)
        });
        naming.next().map_or(Ok(()), |block| Err(own.in_use(block.span)))
    }

    /// In every environment, `draft` plans nothing that the old code would not. Gives the new code.
    pub fn prove(&self, draft: &Draft) -> Result<Config, Refusal> {
        if self
            .module
            .unit
            .as_ref()
            .is_some_and(|unit| draft.texts().keys().any(|it| !unit.keeps(it)))
        {
            return Err(Refusal::GeneratedFile);
        }
        let new = redrafted(&self.module.config, draft)?;
        if self.module.semantics[0].release.is_some_and(|it| !it.features.covers(new.features)) {
            return Err(Refusal::ReleaseTooOld);
        }
        let as_deployed =
            draft.as_deployed.as_ref().map(|it| redrafted(&self.module.config, it)).transpose()?;
        for own in &self.deployments {
            let mut plan = own
                .plan(own.config, own.real_state.as_ref().unwrap_or(&State::default()))
                .into_iter()
                .flat_map(|it| it.changes);
            let is_moved = |address: &Pattern| {
                draft.moves.iter().any(|it| {
                    it.0.resource.as_ref().map(|it| &it.0)
                        == address.resource.as_ref().map(|it| &it.0)
                })
            };
            if own.real_state.is_some() && plan.any(|it| is_moved(&it.address.to_pattern())) {
                return Err(Refusal::ChangesPending);
            }
            let state = match as_deployed.as_ref().filter(|_| own.real_state.is_none()) {
                Some(config) => own.applied(config).ok_or(Refusal::FailsInSimulation)?,
                None => own.state.clone(),
            };
            let changes = |config| {
                own.plan(config, &state).map(|plan| {
                    Vec::from_iter(
                        plan.changes
                            .into_iter()
                            .filter(|it| it.address.is_managed())
                            .map(|it| (it.address.resource.clone(), it.action)),
                    )
                })
            };
            if changes(&new).zip(changes(own.config)).is_none_or(|(after, before)| {
                after.len() > before.len() || after.iter().any(|it| !before.contains(it))
            }) {
                return Err(Refusal::FailsInSimulation);
            }
        }
        Ok(new)
    }
}

fn redrafted(config: &Config, draft: &Draft) -> Result<Config, Refusal> {
    Config::load(with_unsaved(config.folder.clone(), &draft.texts()), config.options.clone())
        .map_err(|_| Refusal::FailsInSimulation)
}

impl Deployment<'_> {
    /// These values, for another version of the code.
    pub fn world<'c>(&self, config: &'c Config) -> World<'c> {
        let mut inputs = self.inputs.clone();
        if !inputs.excused.is_empty() && config.digest != self.config.digest {
            // The expressions that fail on our guesses are now at other places.
            inputs.excused = Default::default();
            let starts = Starts::find(
                config,
                self.semantics,
                (&inputs, &BTreeSet::new()),
                (None, Breadth::Given),
                &(),
            );
            inputs.excused = starts
                .all
                .first()
                .map(|it| it.deployed.world.inputs.excused.clone())
                .unwrap_or_default();
        }
        World::new(config).with_inputs(inputs)
    }

    pub fn plan(&self, config: &Config, state: &State) -> Option<Plan> {
        self.world(config).planner(self.semantics).plan(state, Request::default()).ok()
    }

    fn applied(&self, config: &Config) -> Option<State> {
        Some(
            self.world(config)
                .planner(self.semantics)
                .carry_out(&State::default(), Eager::default())
                .ok()?
                .1,
        )
    }

    /// The value of the expression at `span` in each instance of its module that has one.
    pub fn sample(&self, code: Code, span: Span) -> Result<Vec<(Calls, Value)>, Refusal> {
        let (mut draft, end) = (Draft::default(), code.config.sources[span.file].text.len() as u32);
        let block = format!(
            "\nresource \"terraform_data\" \"{SAMPLE}\" {{\n  input = try({}, null)\n}}\n",
            code.text(span)
        );
        draft.replace(code.config, Span { start: end, end, ..span }, block);
        let config = redrafted(self.config, &draft)?;
        let world = World::new(&config).with_inputs(self.inputs.clone());
        let (_, state) = world
            .planner(self.semantics)
            .carry_out(&self.state, Eager::default())
            .map_err(|_| Refusal::FailsInSimulation)?;
        let own = state.managed().filter(|it| it.address.resource.block.name == SAMPLE);
        Ok(own
            .filter_map(|it| {
                Some((
                    it.address.to_pattern().modules,
                    it.arguments.get("input").filter(|it| !it.is_null())?.clone(),
                ))
            })
            .collect())
    }
}

pub(super) fn folder_of(code: Code) -> PathBuf {
    real(&code.config.folder.full_path(&code.config[code.module].folder))
}

/// The code must be the user's own, and must be all that there is of the module.
pub(super) fn check_files(code: Code, repository: &Repository) -> Result<(), Refusal> {
    let (config, module) = (code.config, &code.config[code.module]);
    if module.is_installed || folder_of(code).iter().any(|it| it == CACHE_FOLDER) {
        return Err(Refusal::InstalledModule);
    }
    let names = config.folder.file_names(&module.folder).unwrap_or_default();
    let files: Vec<ModuleFile> = names.iter().filter_map(|it| ModuleFile::named(it)).collect();
    let is_plain =
        |it: &ModuleFile| !it.is_json && !it.is_override() && it.is_tofu == files[0].is_tofu;
    if !files.iter().all(is_plain) {
        return Err(Refusal::OtherFiles);
    }
    if repository.shares_files(&folder_of(code)) { Err(Refusal::LinkedFiles) } else { Ok(()) }
}

pub(super) fn check_term(term: &Term) -> Result<(), Refusal> {
    match &term.kind {
        TermKind::Workspace => Err(Refusal::Workspaces),
        TermKind::Call { callee: Callee::Provider(_), .. } => Err(Refusal::KeysUnknown),
        TermKind::Call { callee: Callee::BuiltIn(function), .. } if function.is_volatile() => {
            Err(Refusal::KeysUnknown)
        }
        _ => term.children().try_for_each(check_term),
    }
}
