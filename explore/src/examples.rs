//! The values that a module's own examples, tests and environments give it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tfchurn_project::environments;
use tfchurn_project::paths::{file_name, is_variable_file};
use tfchurn_project::repository::{EXAMPLE_FOLDERS, Repository};
use tfchurn_sim::config::{Config, Constraint, Folder, ModuleFile, ModuleId, Node, NodeId, tidy};
use tfchurn_sim::eval::{self, Observer};
use tfchurn_sim::plan::{Eager, Inputs, Planner};
use tfchurn_sim::scenario::{VariableSource, gather_variables};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::source::FileId;
use tfchurn_sim::state::State;
use tfchurn_sim::syntax::{Block, parse_body};
use tfchurn_sim::value::{Text, Type, Value};

use crate::hints::Hints;
use crate::inputs::Values;
use crate::invent::{Fullness, Inventor, Options};
use crate::repair::{Effort, Repairer};

pub struct Example {
    /// The file or folder that it is from.
    pub path: PathBuf,
    pub values: Values,
    pub is_variable_file: bool,
}

pub fn harvest(config: &Config, semantics: Semantics) -> Vec<Example> {
    let Some(root) = config.folder.root().and_then(|root| root.canonicalize().ok()) else {
        return Vec::new();
    };
    let files = files_near(config, &root);
    let environments = environments::of(config).into_iter();
    let mut found = Vec::from_iter(
        environments.filter_map(|it| Some((it.files.last()?.clone(), it.values(config).ok()?))),
    );
    let mut callers = BTreeSet::new();
    for file in &files {
        let (name, folder) =
            (file.file_name().unwrap_or_default().to_string_lossy(), file.parent().unwrap_or(file));
        if name.ends_with(".tftest.hcl") || name.ends_with(".tofutest.hcl") {
            found.extend(from_test(config, file).into_iter().map(|values| (file.clone(), values)));
        } else if ModuleFile::named(&name).is_some() && !folder.as_os_str().is_empty() {
            callers.insert(folder);
        }
    }
    let from_callers: Vec<_> = callers
        .into_par_iter()
        .flat_map_iter(|folder| {
            let calls = from_caller(config, &root, &tidy(&root.join(folder)), semantics)
                .unwrap_or_default();
            calls.into_iter().map(move |values| (folder.to_owned(), values))
        })
        .collect();
    let example = |(path, values): (PathBuf, Values)| Example {
        is_variable_file: is_variable_file(&path.to_string_lossy()),
        path,
        values,
    };
    found.into_iter().chain(from_callers).filter(|(_, it)| !it.is_empty()).map(example).collect()
}

fn is_submodule(root: &Path) -> bool {
    root.parent().is_some_and(|parent| parent.ends_with("modules"))
}

/// The module's own files, and those of the examples and tests that may call it.
fn files_near(config: &Config, root: &Path) -> Vec<PathBuf> {
    let examples_in = |home: &Path| -> Vec<PathBuf> {
        let tops = EXAMPLE_FOLDERS.map(|name| home.join(name));
        let under = |top| config.folder.files_under(top).into_iter().map(move |it| top.join(it));
        tops.iter().map(PathBuf::as_path).flat_map(under).collect()
    };
    let own = config.folder.file_names(Path::new("")).unwrap_or_default();
    let mut files: Vec<PathBuf> = own.into_iter().map(PathBuf::from).collect();
    files.extend(examples_in(Path::new("")));
    // Loading every example above for every folder would be slow, so its source must name this one.
    let endings = ['"', '?', '/'].map(|end| format!("/{}{end}", file_name(root)));
    let names_it = |file: &PathBuf| {
        let is_source = |line: &str| {
            line.trim_start().starts_with("source") && endings.iter().any(|it| line.contains(it))
        };
        ModuleFile::named(&file_name(file)).is_some()
            && config.folder.read_text(file).is_ok_and(|text| text.lines().any(is_source))
    };
    let repository = Repository::around(&config.folder);
    let mut home = PathBuf::new();
    for (steps, above) in root.ancestors().enumerate().skip(1) {
        home.push("..");
        // The examples beside `modules` may reach `modules/x` through the main module.
        if steps == 2 && is_submodule(root) {
            files.extend(examples_in(&home));
        } else if repository.holds(above) && !repository.is_example(root) {
            files.extend(examples_in(&home).into_iter().filter(names_it));
        }
    }
    let is_hidden = |path: &PathBuf| {
        path.iter().any(|name| name != ".." && name.to_string_lossy().starts_with('.'))
    };
    files.retain(|path| !is_hidden(path));
    files
}

/// The literal values of each `run` block, over those of the file.
fn from_test(config: &Config, file: &Path) -> Vec<Values> {
    let body = config
        .folder
        .read_text(file)
        .ok()
        .and_then(|text| parse_body(&text, FileId::default()).ok())
        .unwrap_or_default();
    let literals = |block: &Block| -> Values {
        let declared =
            block.body.attributes.iter().filter(|it| config.root_variable(&it.name.text).is_some());
        let values =
            declared.filter_map(|it| Some((it.name.text.clone(), eval::constant(&it.value).ok()?)));
        values.filter(|(_, value)| value.is_wholly_known()).collect()
    };
    let shared: Values = body.blocks_of("variables").flat_map(literals).collect();
    let is_plain = |run: &&Block| {
        run.body.blocks_of("module").next().is_none() && run.body.get("expect_failures").is_none()
    };
    let run = |run: &Block| {
        shared
            .clone()
            .into_iter()
            .chain(run.body.blocks_of("variables").flat_map(literals))
            .collect()
    };
    body.blocks_of("run").filter(is_plain).map(run).collect()
}

/// Keeps the first value of each variable, local and output.
#[derive(Default)]
struct FirstValues(BTreeMap<NodeId, Value>);

impl Observer for FirstValues {
    fn declared(&mut self, node: NodeId, value: &Value) {
        self.0.entry(node).or_insert_with(|| value.clone());
    }
}

/// The source by which an example calls the module in `root` as it is published: that of a missing
/// module with the same place in its package, whose call sets nothing but our variables.
fn published_source(config: &Config, root: &Path, caller: &Config) -> Option<Text> {
    const META: [&str; 6] = ["count", "depends_on", "for_each", "providers", "source", "version"];
    let is_package =
        !is_submodule(root) && caller.folder.root().is_some_and(|it| it.starts_with(root));
    let source_of = |call: &Block| {
        let source = call.body.get("source")?.as_str()?;
        let path = source.split('?').next()?;
        let inside = path.split_once("://").map_or(path, |it| it.1).split_once("//").map(|it| it.1);
        let given = call.body.attributes.iter().map(|it| &it.name.text);
        let given: Vec<&Text> = given.filter(|it| !META.contains(&it.as_str())).collect();
        let is_ours = inside.map_or(is_package, |it| root.ends_with(it))
            && !given.is_empty()
            && given.iter().all(|name| config.root_variable(name).is_some());
        is_ours.then(|| (given.len(), Text::new(source)))
    };
    let is_missing =
        |it: &&Block| caller.missing_modules.keys().any(|call| caller[*call].extent == it.span);
    let calls = caller[ModuleId::ROOT].blocks.iter().filter(is_missing);
    Some(calls.filter_map(source_of).max()?.1)
}

/// Runs the configuration in `folder`, and takes the arguments of each of its calls to `root`.
fn from_caller(
    config: &Config,
    root: &Path,
    folder: &Path,
    semantics: Semantics,
) -> Option<Vec<Values>> {
    let calls_in = |caller: &Config| -> Vec<ModuleId> {
        let is_ours = |id: &ModuleId| {
            folder.join(&caller[*id].folder).canonicalize().is_ok_and(|it| it == root)
        };
        caller.module_ids().filter(is_ours).collect()
    };
    let mut caller = Config::load(Folder::on_disk(folder), config.options.clone()).ok()?;
    if calls_in(&caller).is_empty() {
        let mut options = config.options.clone();
        options.module_copies.insert(published_source(config, root, &caller)?, root.into());
        caller = Config::load(Folder::on_disk(folder), options).ok()?;
    }
    let calls = calls_in(&caller);
    calls.first()?;
    let names = caller.folder.file_names(Path::new("")).ok()?;
    let fixture = names
        .iter()
        .find(|name| is_variable_file(name))
        .map(|name| VariableSource::File(folder.join(name)));
    let given = Inputs {
        variables: gather_variables(&caller, fixture.as_slice()).ok()?,
        ..Inputs::default()
    };
    let options = Options::new(&caller, BTreeMap::new());
    let repairer = Repairer::new(&caller, semantics, &given, &options);
    let values = repairer.with_required(&given.variables);
    let inputs = repairer
        .settle(values.clone(), Effort::Little)
        .unwrap_or_else(|_| repairer.inputs(&values));
    let mut first = FirstValues::default();
    // An example that fails halfway has still given its earlier calls their arguments.
    let _ = Planner::new(&caller, &inputs, semantics).carry_out_observed(
        &State::default(),
        Eager::default(),
        &mut first,
    );
    let argument = |(id, node): (NodeId, &Node)| {
        let variable = node.variable().filter(|it| it.argument.is_some())?;
        Some((node.name.clone(), plain(&node.name, first.0.get(&id)?, &variable.constraint, 0)))
    };
    Some(
        calls
            .iter()
            .map(|&module| caller.nodes_of(module).filter_map(argument).collect())
            .collect(),
    )
}

/// `value` with its made-up strings, but otherwise as a variables file could hold it: what is opaque
/// or sensitive is invented afresh, and attributes that are null by default are left out.
fn plain(name: &str, value: &Value, constraint: &Constraint, position: usize) -> Value {
    let any = Constraint::of(Type::Any);
    let part = |at: usize| match constraint.ty() {
        Type::Object(_) | Type::Tuple(_) => constraint.parts().get(at).unwrap_or(&any),
        _ => constraint.parts().first().unwrap_or(&any),
    };
    match value {
        Value::Opaque(_) | Value::Unknown(_) | Value::Marked(_) => {
            Inventor { fullness: Fullness::Lean, network: 0, hints: &Hints::new() }
                .value(name, constraint, position, 0)
        }
        Value::Seq(seq) => Value::tuple(
            seq.items().iter().enumerate().map(|(at, it)| plain(name, it, part(at), at)).collect(),
        ),
        Value::Map(map) => {
            let members = map
                .entries()
                .enumerate()
                .filter(|(at, (_, it))| !(it.is_null() && part(*at).is_optional()));
            let key = |key: &str| tfchurn_sim::value::without_made_up(key).into();
            Value::object(
                members.map(|(at, (own, it))| (key(own), plain(own, it, part(at), position))),
            )
        }
        other => other.clone(),
    }
}
