//! Collects the values that a module's examples, tests and environments give its variables.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tfchurn_project::layout::{EXAMPLE_FOLDERS, RemoteCall};
use tfchurn_project::paths::{file_name, is_test_file, is_variable_file};
use tfchurn_sim::config::{
    Config, Constraint, Folder, ModuleFile, ModuleId, ModuleSource, Node, NodeId, tidy,
};
use tfchurn_sim::eval::{self, Observer};
use tfchurn_sim::files::Vfs;
use tfchurn_sim::plan::{HindsightOptions, Inputs, Planner};
use tfchurn_sim::scenario::{VariableSource, gather_variables};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::source::FileId;
use tfchurn_sim::state::State;
use tfchurn_sim::syntax::{Block, parse_body};
use tfchurn_sim::value::{Privacy, Text, Type, Value};

use crate::hints::Hints;
use crate::inputs::InputValues;
use crate::invent::{Inventor, OptionalMembers, ValueOptions};
use crate::repair::{Effort, Repairer};

/// One set of real values for a module's variables.
pub struct ExampleValues {
    /// The file or folder that it is from.
    pub path: PathBuf,
    pub values: InputValues,
    pub is_variable_file: bool,
}

/// Searches the files around a module. They only suggest values, so they are not recorded as reads.
struct Harvester<'a> {
    config: &'a Config,
    semantics: Semantics,
    vfs: Vfs,
    folder: Folder,
    /// The real path of `folder`.
    root: PathBuf,
}

/// Returns the values of each environment, each test run and each example's call to the module.
pub fn harvest(
    config: &Config,
    semantics: Semantics,
    environments: Vec<(PathBuf, Inputs)>,
) -> Vec<ExampleValues> {
    let Some((vfs, root)) = config.folder.vfs().map(Vfs::unrecorded).zip(config.folder.root())
    else {
        return Vec::new();
    };
    let (folder, root) = (config.folder.clone().with_vfs(&vfs), vfs.real(root));
    let harvester = Harvester { config, semantics, vfs, folder, root };
    let of_environment = |(path, it): (PathBuf, Inputs)| ExampleValues {
        path,
        values: it.variables,
        is_variable_file: true,
    };
    let mut found = Vec::from_iter(environments.into_iter().map(of_environment));
    let example = |path: &Path, values| ExampleValues {
        path: config.folder.full_path(path),
        values,
        is_variable_file: false,
    };
    let (files, mut callers) = (harvester.files_near(), BTreeSet::new());
    for file in &files {
        let (name, folder) = (file_name(file), file.parent().unwrap_or(file));
        if is_test_file(&name) {
            found.extend(harvester.values_of_test(file).into_iter().map(|it| example(file, it)));
        } else if ModuleFile::named(&name).is_some() && !folder.as_os_str().is_empty() {
            callers.insert(folder);
        }
    }
    found.par_extend(callers.into_par_iter().flat_map_iter(|folder| {
        let calls = harvester.values_of_caller(&tidy(&harvester.root.join(folder)));
        calls.into_iter().flatten().map(move |it| example(folder, it))
    }));
    found.retain(|it| !it.values.is_empty());
    found
}

fn is_submodule(root: &Path) -> bool {
    root.parent().is_some_and(|parent| parent.ends_with("modules"))
}

impl Harvester<'_> {
    /// The module's own files, and those of the examples and tests that may call it.
    fn files_near(&self) -> Vec<PathBuf> {
        let Harvester { folder, root, .. } = self;
        let examples_in = |home: &Path| -> Vec<PathBuf> {
            let tops = EXAMPLE_FOLDERS.map(|name| home.join(name));
            let under = |top| folder.files_under(top).into_iter().map(move |it| top.join(it));
            tops.iter().map(PathBuf::as_path).flat_map(under).collect()
        };
        let module_files = folder.file_names(Path::new("")).unwrap_or_default();
        let mut files: Vec<PathBuf> = module_files.into_iter().map(PathBuf::from).collect();
        files.extend(examples_in(Path::new("")));
        let top = self.vfs.checkout_of(root).unwrap_or_else(|| self.vfs.real(".".as_ref()));
        let inner = root.strip_prefix(&top).unwrap_or(Path::new(""));
        let is_example = EXAMPLE_FOLDERS.iter().any(|name| inner.iter().any(|it| it == *name));
        let mut home = PathBuf::new();
        for (steps, above) in root.ancestors().enumerate().skip(1) {
            home.push("..");
            // The examples beside `modules` may reach `modules/x` through the main module.
            if steps == 2 && is_submodule(root) {
                files.extend(examples_in(&home));
            } else if above.starts_with(&top) && !is_example {
                files.extend(examples_in(&home).into_iter().filter(|it| self.may_call_module(it)));
            }
        }
        let is_hidden = |path: &PathBuf| {
            path.iter().any(|name| name != ".." && name.to_string_lossy().starts_with('.'))
        };
        files.retain(|path| !is_hidden(path) && folder.privacy(path) != Privacy::Secret);
        files
    }

    /// Whether a `module` block in `file` has a source that names the module's folder. Loading every
    /// example in the parent folders would be too slow.
    fn may_call_module(&self, file: &Path) -> bool {
        let (name, is_code) =
            (file_name(&self.root), ModuleFile::named(&file_name(file)).is_some());
        let text = is_code
            .then(|| self.folder.read_text(file).ok())
            .flatten()
            .filter(|it| it.contains(&*name));
        let body = text.and_then(|it| parse_body(&it, FileId::default()).ok()).unwrap_or_default();
        let sources = body.blocks_of("module").filter_map(|it| it.body.get("source")?.as_str());
        sources
            .map(ModuleSource::parse)
            .any(|it| Path::new(it.package).join(it.subfolder).iter().any(|it| it == &*name))
    }

    /// The literal values of each `run` block, on top of the test file's shared values.
    fn values_of_test(&self, file: &Path) -> Vec<InputValues> {
        let config = self.config;
        let body = self
            .folder
            .read_text(file)
            .ok()
            .and_then(|text| parse_body(&text, FileId::default()).ok())
            .unwrap_or_default();
        let literals = |block: &Block| -> InputValues {
            let declared = block
                .body
                .attributes
                .iter()
                .filter(|it| config.root_variable(&it.name.text).is_some());
            let values = declared
                .filter_map(|it| Some((it.name.text.clone(), eval::constant(&it.value).ok()?)));
            values.filter(|(_, value)| value.is_wholly_known()).collect()
        };
        let shared: InputValues = body.blocks_of("variables").flat_map(literals).collect();
        let is_plain = |run: &&Block| {
            run.body.blocks_of("module").next().is_none()
                && run.body.get("expect_failures").is_none()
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

    /// Some examples call the published copy of this module, by a registry or git source. Returns that
    /// source. It is recognised as a call to a missing module that has the same subfolder as this one,
    /// and that sets only variables which this module declares.
    fn published_source(&self, caller: &Config) -> Option<Text> {
        let Harvester { config, root, .. } = self;
        let is_package =
            !is_submodule(root) && caller.folder.root().is_some_and(|it| it.starts_with(root));
        let source_of = |call: &Block| {
            let RemoteCall { source, arguments } = RemoteCall::of(call)?;
            let inside = ModuleSource::parse(&source).subfolder;
            let is_ours = (if inside.is_empty() { is_package } else { root.ends_with(inside) })
                && !arguments.is_empty()
                && arguments.iter().all(|name| config.root_variable(name).is_some());
            is_ours.then(|| (arguments.len(), source.clone()))
        };
        let is_missing =
            |it: &&Block| caller.missing_modules.keys().any(|call| caller[*call].extent == it.span);
        let calls = caller[ModuleId::ROOT].blocks.iter().filter(is_missing);
        Some(calls.filter_map(source_of).max()?.1)
    }

    /// Runs the configuration in `folder`, and takes the arguments of each of its calls to our module.
    fn values_of_caller(&self, folder: &Path) -> Option<Vec<InputValues>> {
        let Harvester { config, vfs, root, semantics, .. } = self;
        let calls_in = |caller: &Config| -> Vec<ModuleId> {
            caller
                .module_ids()
                .filter(|id| vfs.real(&folder.join(&caller[*id].folder)) == *root)
                .collect()
        };
        let mut caller = Config::load(Folder::new(vfs, folder), config.options.clone()).ok()?;
        if calls_in(&caller).is_empty() {
            let mut options = config.options.clone();
            options.module_copies.insert(self.published_source(&caller)?, root.into());
            caller = Config::load(Folder::new(vfs, folder), options).ok()?;
        }
        let calls = calls_in(&caller);
        calls.first()?;
        let names = caller.folder.file_names(Path::new("")).ok()?;
        let fixture = names
            .iter()
            .find(|name| is_variable_file(name))
            .map(|name| VariableSource::File(folder.join(name)));
        let mut given = gather_variables(&caller, fixture.as_slice()).ok()?;
        // The values that an example passes may appear in a report. So secret values, such as those from
        // a file that git ignores, are dropped before it is run.
        let privacy = std::mem::take(&mut given.privacy);
        given.variables.retain(|name, _| privacy.get(name) != Some(&Privacy::Secret));
        let options = ValueOptions::new(&caller, BTreeMap::new());
        let repairer = Repairer::new(&caller, *semantics, &given, &options);
        let values = repairer.with_required(&given.variables);
        let inputs = repairer
            .repair_or_excuse(values.clone(), Effort::Little)
            .unwrap_or_else(|_| repairer.inputs(&values));
        let mut first = FirstValues::default();
        // An example that fails halfway has still given its earlier calls their arguments.
        let _ = Planner::new(&caller, &inputs, *semantics).run_hindsight_observed(
            &State::default(),
            HindsightOptions::default(),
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
}

/// Keeps the first value of each variable, local and output.
#[derive(Default)]
struct FirstValues(BTreeMap<NodeId, Value>);

impl Observer for FirstValues {
    fn declared(&mut self, node: NodeId, value: &Value) {
        self.0.entry(node).or_insert_with(|| value.clone());
    }
}

/// Converts `value` to what a variables file could hold, keeping its made-up strings. Opaque, unknown
/// and sensitive parts are invented afresh, and optional attributes that are null are left out.
fn plain(name: &str, value: &Value, constraint: &Constraint, position: usize) -> Value {
    let any = Constraint::of(Type::Any);
    let part = |at: usize| match constraint.ty() {
        Type::Object(_) | Type::Tuple(_) => constraint.parts().get(at).unwrap_or(&any),
        _ => constraint.parts().first().unwrap_or(&any),
    };
    match value {
        Value::Opaque(_) | Value::Unknown(_) | Value::Marked(_) => {
            Inventor { optional_members: OptionalMembers::Lean, network: 0, hints: &Hints::new() }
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
            let key = |key: &str| tfchurn_sim::value::with_short_ids(key).into();
            Value::object(
                members.map(|(at, (name, it))| (key(name), plain(name, it, part(at), position))),
            )
        }
        other => other.clone(),
    }
}
