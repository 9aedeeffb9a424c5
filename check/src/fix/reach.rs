//! Whom a rewrite reaches. Its `moved` blocks fit one set of values, so there must be no other.

use std::path::Path;

use tfchurn_oracles::inputs::input_value;
use tfchurn_sim::config::{Callee, ModuleFile, ModuleId, NodeId, NodeKind, Term, TermKind};
use tfchurn_sim::plan::Inputs;
use tfchurn_sim::scenario::{VariableSource, World, read_variables};
use tfchurn_sim::value::Text;

use super::{Fixer, Refusal, Target};

/// The code to be changed must serve this root alone, and must be all of the resource.
pub(super) fn check_code(fixer: &Fixer, target: &Target) -> Result<(), Refusal> {
    let (config, repository) = (target.config, fixer.repository);
    let calls = || config.calls_around(target.node);
    let is_shared = |id: ModuleId| {
        let module = &config[id];
        let on_disk = config.folder.full_path(&module.folder);
        module.is_installed
            || module.folder.starts_with("..")
            || config.modules.iter().filter(|it| it.folder == module.folder).count() > 1
            || repository.callers_of(&on_disk) > usize::from(module.call.is_some())
    };
    let mut modules = calls().chain([target.node]).map(|node| config[node].module);
    if modules.any(is_shared) || repository.is_library(&config.folder) {
        return Err(Refusal::SharedModule);
    }
    if calls().any(|call| config[call].repetition().is_some_and(|it| it.term().is_some())) {
        return Err(Refusal::RepeatedModule);
    }
    let names = config.folder.file_names(&config[config[target.node].module].folder);
    let names = names.unwrap_or_default();
    let files: Vec<ModuleFile> = names.iter().filter_map(|it| ModuleFile::named(it)).collect();
    let is_plain = |it: &ModuleFile| !it.is_json && !it.is_override();
    if !files.iter().all(|it| is_plain(it) && it.is_tofu == files[0].is_tofu) {
        return Err(Refusal::OtherFiles);
    }
    let block = format!("{}[", target.resource.name.block);
    match repository.test_that_names(&config.folder, &block) {
        Some(test) => Err(Refusal::KeysInUse(test)),
        None => Ok(()),
    }
}

/// What the keys are made from must be known while planning, real, and the same for everyone.
pub(super) fn check_values(fixer: &Fixer, sources: &[NodeId]) -> Result<(), Refusal> {
    let config = fixer.world.config();
    let mut variables = Vec::new();
    for node in sources.iter().map(|&id| &config[id]) {
        match &node.kind {
            NodeKind::Variable(_) if node.module == ModuleId::ROOT => variables.push(&node.name),
            NodeKind::Variable(it) => it.argument.iter().try_for_each(check_term)?,
            NodeKind::Local(term) | NodeKind::Output { value: term, .. } => check_term(term)?,
            NodeKind::Resource(_) | NodeKind::CallStart { module: None, .. } => {
                return Err(Refusal::KeysUnknown);
            }
            _ => node.repetition().and_then(|it| it.term()).into_iter().try_for_each(check_term)?,
        }
    }
    if variables.iter().any(|name| fixer.guessed.contains(*name)) {
        return Err(Refusal::NoRealValues);
    }
    let repository = fixer.repository;
    let mut files = repository.variable_files(&config.folder).into_iter();
    let other = files.find(|file| differs(fixer, file, &variables));
    let other = other.or_else(|| repository.terragrunt_file_naming(&variables));
    other.map_or(Ok(()), |file| Err(Refusal::OtherValues(repository.name_of(&file))))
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

/// Whether whoever applies the root with `file` has other values for `variables` than we have.
fn differs(fixer: &Fixer, file: &Path, variables: &[&Text]) -> bool {
    let (ours, config) = (fixer.world, fixer.world.config());
    let Ok(own) = read_variables(config, file) else { return !variables.is_empty() };
    let usual =
        tfchurn_sim::scenario::gather_variables(config, &[VariableSource::File(file.into())]);
    let inputs = Inputs { variables: usual.unwrap_or_default(), ..Inputs::default() };
    let theirs = World::new(config).with_inputs(inputs);
    let is_other = |name: &&Text| {
        input_value(&theirs, name).is_some_and(|it| Some(it) != input_value(ours, name))
    };
    !own.is_empty() && variables.iter().any(is_other)
}
