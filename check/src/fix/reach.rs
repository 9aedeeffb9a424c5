//! Proves a rewrite in a root that it affects, in each of that root's environments.

use std::path::PathBuf;

use tfchurn_oracles::moved::MovedBlock;
use tfchurn_project::paths::{file_name, is_in_tool_folder, is_test_file};
use tfchurn_project::{Project, RootModule, RootOptions};
use tfchurn_sim::address::Key;
use tfchurn_sim::config::{Callee, Config, ModuleFile, ModuleId, NodeId, NodeKind, Term, TermKind};
use tfchurn_sim::plan::{Action, HindsightOptions, Plan, PlanRequest};
use tfchurn_sim::source::FileId;
use tfchurn_sim::state::State;
use tfchurn_sim::syntax::{self, Expr, ExprKind};
use tfchurn_sim::value::{Privacy, Text, Value};

use super::code::ModuleCode;
use super::deployments::{Deployment, DeploymentValues, deployment_values};
use super::draft::{Draft, RekeyedBlock};
use super::proof::{self, MoveClaim};
use crate::report::refusal::Refusal;
use crate::report::resource_id::ResourceId;
use crate::secrets::{Secrets, texts_in};

/// The path to one instance of a module.
pub(super) type ModuleInstancePath = Vec<(Text, Key)>;

/// A root module, applied in simulation in every way that it may be deployed.
pub(super) struct DeployedRoot<'a> {
    pub module: &'a RootModule,
    pub secrets: Secrets,
    /// The root as applied with each set of values. The values that the user gave come first, if
    /// they can be applied.
    pub deployments: Vec<Deployment>,
}

impl<'a> DeployedRoot<'a> {
    /// Applies `module` with every set of values that it may be deployed with. That includes every
    /// variables file in the repository that sets one of its variables.
    pub fn new(module: &'a RootModule) -> Result<DeployedRoot<'a>, Refusal> {
        let (mut deployments, mut secrets) = (Vec::new(), Secrets::in_code(&module.config));
        for way in deployment_values(module)? {
            let loaded = module.reload(&module.project, &way.given).ok();
            match loaded.and_then(|it| Deployment::new(way.fill_in_flags(it), &way)) {
                Some(deployment) => {
                    secrets.add_applied(&deployment.world(), deployment.semantics());
                    deployments.push(deployment);
                }
                None => way.refusal().map_or(Ok(()), Err)?,
            }
        }
        Ok(DeployedRoot { module, secrets, deployments })
    }

    /// Whether `value` is a secret, and so must not be written into the code.
    pub fn is_secret(&self, value: &Value) -> bool {
        value.contents().sensitive
            || value.privacy() == Privacy::Secret
            || texts_in(value).iter().any(|it| self.secrets.are_in(it))
    }

    /// The modules of this root that are loaded from the same folder as `code`.
    pub fn copies_of(&self, code: ModuleCode) -> impl Iterator<Item = ModuleId> {
        let (config, wanted) = (&self.module.config, folder_of(code));
        config
            .module_ids()
            .filter(move |&module| folder_of(ModuleCode { config, module }) == wanted)
    }

    /// The deployments that have real values for `sources`, the nodes that the keys are made from.
    /// Fails if any source may be unknown while planning.
    pub fn real_deployments(&self, sources: &[NodeId]) -> Result<Vec<&Deployment>, Refusal> {
        let (config, mut variables) = (&self.module.config, Vec::new());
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
        let is_real = |deployment: &&Deployment| {
            let is_given = |name: &&Text| deployment.module.inputs.variables.contains_key(*name);
            variables.iter().all(|it| !deployment.guessed.contains(it))
                && (!deployment.is_doubtful
                    || deployment.name.is_none()
                    || variables.iter().any(is_given))
        };
        let real = Vec::from_iter(self.deployments.iter().filter(is_real));
        match self.module.unit.as_ref().is_some_and(|it| !it.is_certain)
            || variables.iter().any(|it| proof::is_from_elsewhere(self.module, it))
        {
            true => Err(Refusal::UnitValues(self.module.project.name_of(&self.module.home()))),
            false if real.is_empty() => Err(Refusal::NoRealValues),
            false => Ok(real),
        }
    }

    /// Checks that no test, `moved` block or `import` block uses the keys of the block `name`, which
    /// is getting new ones.
    pub fn check_addresses(&self, code: ModuleCode, name: &str) -> Result<(), Refusal> {
        let (config, vfs) = (&self.module.config, self.module.project.vfs.unrecorded());
        let is_named = |expr: &Expr| {
            let ExprKind::Attribute(base, last) = &expr.kind else { return false };
            let first = match &base.kind {
                ExprKind::Variable(it) => it,
                ExprKind::Attribute(_, it) => &it.text,
                _ => return false,
            };
            name.rsplit('.').take(2).eq([last.text.as_str(), first.as_str()])
        };
        // `length` is safe, since the number of instances does not change.
        let reads_keys = |expr: &&Expr| {
            let is_count = matches!(&expr.kind, ExprKind::Call(call) if call.name.text == "length");
            !is_count
                && !matches!(expr.kind, ExprKind::Tuple(_))
                && expr.children().into_iter().any(is_named)
        };
        for folder in [self.module.home(), folder_of(code)] {
            for file in vfs
                .walk(&folder, |it| !is_in_tool_folder(it))
                .iter()
                .filter(|it| is_test_file(&file_name(it)))
                .map(|it| folder.join(it))
            {
                let body = vfs
                    .read_text(&file)
                    .ok()
                    .and_then(|it| syntax::parse_body(&it, FileId::default()).ok());
                if body.is_none_or(|it| it.expressions().iter().any(reads_keys)) {
                    return Err(Refusal::KeysInUse(self.module.project.name_of(&file)));
                }
            }
        }
        let mut blocks = config
            .modules
            .iter()
            .flat_map(|it| it.blocks.iter())
            .filter(|it| matches!(&*it.kind.text, "moved" | "import"));
        let naming = blocks.find(|it| it.body.expressions().iter().any(reads_keys));
        naming.map_or(Ok(()), |block| Err(ModuleCode { config, ..code }.in_use(block.span)))
    }

    /// Checks that, in every environment, `draft` plans nothing that the old code would not, and that
    /// its keys match what is deployed. Returns the rewritten configuration.
    pub fn prove(&self, draft: &Draft) -> Result<Config, Refusal> {
        if self
            .module
            .unit
            .as_ref()
            .is_some_and(|unit| draft.texts().keys().any(|it| !unit.is_editable(it)))
            || draft.files().any(|it| it.0.is_secret)
        {
            return Err(Refusal::GeneratedFile);
        }
        let new = load_rewritten(&self.module.config, draft)?;
        proof::check_release(self.module, Some(new.features))?;
        let committed =
            if draft.rekeyed.is_empty() { None } else { self.module.project.committed_revisions() };
        if !draft.rekeyed.is_empty() {
            self.check_none_is_missing(committed.iter().flatten().next())?;
        }
        for deployment in &self.deployments {
            let old = &deployment.module.config;
            // An environment has different code only if the code is generated, or its values choose a module.
            let other =
                (old.digest != self.module.config.digest).then(|| load_rewritten(old, draft));
            let other = other.transpose()?;
            let rewritten = other.as_ref().unwrap_or(&new);
            let claim = MoveClaim {
                deployed: deployment,
                unrewritten: (&deployment.module, &deployment.inputs),
                rewritten,
            };
            let rekeyed = |config: &Config| {
                let all = config.nodes().filter(|it| it.1.repetition().is_some()).map(|it| it.0);
                Vec::from_iter(all.filter(|it| {
                    draft.rekeyed.contains(&RekeyedBlock {
                        folder: folder_of(ModuleCode::around(config, *it)),
                        name: super::code::name(&config[*it]).unwrap_or_default(),
                    })
                }))
            };
            let added = rewritten.moves.iter().filter(|it| {
                old.moves.iter().all(|known| (&known.from, &known.to) != (&it.from, &it.to))
            });
            let blocks = Vec::from_iter(added.map(|it| MovedBlock {
                within: it.within.clone(),
                from: it.from.clone(),
                to: it.to.clone(),
            }));
            claim.check_declarations([old, rewritten].map(rekeyed), &blocks)?;
            match (&deployment.real_state, &committed) {
                (Some(state), _) if has_pending(deployment, state, &rekeyed(old), true) => {
                    return Err(Refusal::ChangesPending);
                }
                (None, Some(versions)) => check_committed(deployment, versions, &rekeyed(old))?,
                _ => {}
            }
            let state = match draft
                .deployed_code_edits
                .as_ref()
                .filter(|_| deployment.real_state.is_none())
            {
                Some(spelled_out) => {
                    state_after_first_apply(deployment, &load_rewritten(old, spelled_out)?)
                        .ok_or(Refusal::FailsInSimulation)?
                }
                None => deployment.state.clone(),
            };
            claim.check_plan(&state)?;
            if !draft.rekeyed.is_empty() {
                claim.check_outputs(&state)?;
            }
        }
        Ok(new)
    }

    /// Checks that no caller or environment is missing from the working files, because a sparse
    /// checkout leaves it out or it was deleted without a commit. Anything in `last_commit` may
    /// still be deployed.
    fn check_none_is_missing(&self, last_commit: Option<&Project>) -> Result<(), Refusal> {
        let (module, project) = (self.module, &self.module.project);
        project.left_out_file().map_or(Ok(()), |it| Err(Refusal::LeftOut(project.name_of(it))))?;
        let earlier = last_commit
            .filter(|_| module.given.state.is_none())
            .and_then(|it| module.reload(it, &module.given).ok());
        let environments = |it: &RootModule| it.possible_deployments().unwrap_or_default();
        let current = environments(module);
        let is_kept =
            earlier.iter().flat_map(environments).all(|it| it.is_none() || current.contains(&it));
        is_kept.then_some(()).ok_or(Refusal::Uncommitted)
    }

    /// Whether the working files are the only evidence of what is deployed: no state and no commits.
    pub fn lacks_history(&self) -> bool {
        self.deployments
            .iter()
            .any(|it| it.real_state.is_none() && it.module.explicit_variables.is_empty())
            && self.module.project.committed_revisions().is_none()
    }
}

/// Whether planning the current code against `state` would change an instance of `nodes`, or of
/// anything that depends on them. Creating an instance of `nodes` counts as a change only if
/// `counts_new` is true.
fn has_pending(deployment: &Deployment, state: &State, nodes: &[NodeId], counts_new: bool) -> bool {
    let (config, world) = (&deployment.module.config, deployment.world());
    let plan =
        |state| world.planner(deployment.semantics()).plan(state, PlanRequest::default()).ok();
    let (Some(pending), Some(base_replan)) = (plan(state), plan(&deployment.state)) else {
        return true;
    };
    let inside = config
        .nodes()
        .map(|it| it.0)
        .filter(|it| config.calls_around(*it).chain([*it]).any(|it| nodes.contains(&it)));
    let inside = Vec::from_iter(inside);
    let after = config.graph.downstream(inside.iter().copied());
    let matters = |plan: &Plan| {
        let mut changes = plan
            .changes
            .iter()
            .filter(|it| it.address.is_managed() && base_replan.action(&it.address).is_none());
        changes.any(|it| match it.node {
            Some(node) if inside.contains(&node) => counts_new || it.action != Action::Create,
            node => node.is_some_and(|it| after[it]) && it.action.alters(),
        })
    };
    matters(&pending)
}

/// Checks that `nodes` have the same instances in each of the committed `versions` as in the
/// working files, since an uncommitted edit may not have been applied. The first of `versions` is
/// the last commit, which must already declare `nodes`.
fn check_committed(
    deployment: &Deployment,
    versions: &[Project],
    nodes: &[NodeId],
) -> Result<(), Refusal> {
    let module = &deployment.module;
    let names = Vec::from_iter(nodes.iter().map(|it| ResourceId::of(&module.config, *it)));
    let values = module
        .inputs
        .variables
        .clone()
        .into_iter()
        .filter(|it| module.explicit_variables.contains(&it.0) && module.unit.is_none())
        .collect();
    let way = DeploymentValues::of(RootOptions {
        values,
        variables: Vec::new(),
        allows_undeclared: true,
        ..module.given.clone()
    });
    let earlier =
        versions.iter().map(|it| Deployment::new(module.reload(it, &way.given).ok()?, &way));
    let earlier = Vec::from_iter(earlier);
    let has_blocks =
        |it: &Deployment| names.iter().all(|name| name.find(&it.module.config).is_some());
    let is_committed = earlier.first().and_then(Option::as_ref).is_some_and(has_blocks)
        || deployment.is_doubtful
        || nodes.is_empty();
    match is_committed
        && !earlier.iter().flatten().any(|it| has_pending(deployment, &it.state, nodes, false))
    {
        true => Ok(()),
        false => Err(Refusal::Uncommitted),
    }
}

/// Loads `config` again with `draft` applied.
pub(super) fn load_rewritten(config: &Config, draft: &Draft) -> Result<Config, Refusal> {
    Config::load(draft.over(&config.folder), config.options.clone())
        .map_err(|_| Refusal::FailsInSimulation)
}

fn state_after_first_apply(deployment: &Deployment, config: &Config) -> Option<State> {
    let world = super::deployments::world_with_same_inputs(
        &deployment.inputs,
        &deployment.module.config,
        config,
        deployment.semantics(),
    );
    Some(
        world
            .planner(deployment.semantics())
            .run_hindsight(&State::default(), HindsightOptions::default())
            .ok()?
            .1,
    )
}

/// Evaluates `expression` in each instance of the module of `code`, and leaves out nulls.
pub(super) fn sample(
    deployment: &Deployment,
    code: ModuleCode,
    expression: &str,
) -> Result<Vec<(ModuleInstancePath, Value)>, Refusal> {
    // The expression is in no file, so it gets an unused file id. The parentheses let it span
    // several lines.
    let expr = syntax::parse_expression(&format!("({expression})"), FileId(u32::MAX))
        .map_err(|_| Refusal::FailsInSimulation)?;
    let (world, wanted) = (deployment.world(), folder_of(code));
    let (config, mut samples) = (world.config(), Vec::new());
    for module in
        config.module_ids().filter(|&module| folder_of(ModuleCode { config, module }) == wanted)
    {
        let all = world.planner(deployment.semantics()).inspect(module, &expr);
        let all = all.ok_or(Refusal::FailsInSimulation)?.into_iter();
        samples.extend(all.filter(|it| !it.value.is_null()).map(|it| (it.calls, it.value)));
    }
    Ok(samples)
}

/// The real path of a module's folder.
pub(super) fn folder_of(code: ModuleCode) -> PathBuf {
    code.config.folder.real_path(&code.config[code.module].folder)
}

/// Checks that a module can be rewritten. It must not be downloaded, use JSON or override files, or
/// mix `.tf` and `.tofu` files.
pub(super) fn check_files(code: ModuleCode) -> Result<(), Refusal> {
    let (config, module) = (code.config, &code.config[code.module]);
    if module.is_installed || is_in_tool_folder(&folder_of(code)) {
        return Err(Refusal::InstalledModule);
    }
    let names = config.folder.file_names(&module.folder).unwrap_or_default();
    let files = names.iter().filter_map(|name| Some((name, ModuleFile::named(name)?)));
    let are_all_rewritable = |files: &[(&String, ModuleFile)]| {
        files
            .iter()
            .all(|(_, it)| !it.is_json && !it.is_override() && it.is_tofu == files[0].1.is_tofu)
    };
    // A file with nothing but `terraform` blocks, such as `versions.tofu`, refers to no instance.
    let has_code = |(name, _): &(&String, ModuleFile)| {
        let text = config.folder.read_text(&module.folder.join(name)).ok();
        let body = text.and_then(|it| syntax::parse_body(&it, FileId::default()).ok());
        body.is_none_or(|it| it.blocks.iter().any(|block| block.kind.text != "terraform"))
    };
    let is_plain = are_all_rewritable(&Vec::from_iter(files.clone()))
        || are_all_rewritable(&Vec::from_iter(files.filter(has_code)));
    is_plain.then_some(()).ok_or(Refusal::OtherFiles)
}

/// Checks that `term` is safe to make keys from. It must not use the workspace, a provider's
/// function, or a function whose result differs between runs.
pub(super) fn check_term(term: &Term) -> Result<(), Refusal> {
    match &term.kind {
        TermKind::Workspace => Err(Refusal::Workspaces),
        TermKind::Call { callee: Callee::Provider(_), .. } => Err(Refusal::KeysUnknown),
        TermKind::Call { callee: Callee::BuiltIn(function), .. } if function.is_volatile() => {
            Err(Refusal::KeysUnknown)
        }
        // A file has the same contents wherever the checkout is.
        TermKind::Call { callee: Callee::BuiltIn(function), arguments, .. }
            if function.reads_file() =>
        {
            arguments.iter().enumerate().try_for_each(|(at, argument)| match check_term(argument) {
                Err(Refusal::KeysFromLocalPath) if at == 0 => Ok(()),
                result => result,
            })
        }
        _ if matches!(term.call(), Some(("abspath" | "pathexpand", _))) => {
            Err(Refusal::KeysFromLocalPath)
        }
        _ => term.children().try_for_each(check_term),
    }
}
