//! Finds the roots in the repository that may write the state that a `terraform_remote_state` reads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use tfchurn_sim::config::{Config, Module, ModuleId};
use tfchurn_sim::syntax::{Block, Expr, ExprKind};
use tfchurn_sim::value::{Text, Value};

use crate::expressions::StandaloneScope;
use crate::layout::{Outline, StateLocation};
use crate::paths::WORKSPACES_FOLDER;
use crate::project::Project;

/// One `terraform_remote_state` data source.
pub(super) struct RemoteRead {
    pub address: String,
    /// The real paths of the roots whose state it may read.
    pub writers: Vec<PathBuf>,
    /// Whether the data source is certain to read the state of the only root in `writers`, in the
    /// default workspace.
    pub is_exact: bool,
}

/// Every `terraform_remote_state` in `config`, with the roots that it may read.
pub(super) fn reads(
    project: &Project,
    config: &Config,
    variables: &BTreeMap<Text, Value>,
) -> Vec<RemoteRead> {
    let is_read = |it: &&Block| {
        it.kind.text == "data"
            && it.labels.first().is_some_and(|it| it.text == "terraform_remote_state")
    };
    let Some(folder) = config.folder.root().map(|it| project.vfs.real(it)) else {
        return Vec::new();
    };
    let of_module = |module: &Module| {
        let mut scope = StandaloneScope::new(&project.vfs, &folder, Vec::new(), None);
        // The arguments of module calls are not evaluated here, so only the root's variables are known.
        let given = config.root_variables().filter(|_| module.call.is_none());
        let given = given.filter_map(|(_, name, it)| {
            Some((name.clone(), variables.get(name).or(it.default.as_ref())?.clone()))
        });
        scope.define("var", Value::object(given));
        scope.define(
            "path",
            Value::object(["module", "root", "cwd"].map(|it| (it.into(), ".".into()))),
        );
        let locals = module.blocks.iter().filter(|it| it.kind.text == "locals");
        scope.define_locals(locals.flat_map(|it| &it.body.attributes).collect());
        let read = |block: &Block| {
            let (backend, settings) =
                (scope.setting(&block.body, "backend"), scope.setting(&block.body, "config"));
            let location =
                StateLocation::new(backend.as_str()?, &settings, &folder, &project.real_folder());
            let named = writers(project, &location);
            let is_only = named.len() == 1;
            let writers = if named.is_empty() {
                possible_writers(project, &location, &names_read(module, block))
            } else {
                named
            };
            let is_plain =
                ["count", "for_each", "workspace"].iter().all(|it| block.body.get(it).is_none());
            let prefix: String = module.path.iter().map(|it| format!("module.{it}.")).collect();
            Some(RemoteRead {
                address: format!(
                    "{prefix}data.terraform_remote_state.{}",
                    block.labels.last()?.text
                ),
                is_exact: is_plain
                    && is_only
                    && location.is_known()
                    && std::ptr::eq(module, &config[ModuleId::ROOT]),
                writers,
            })
        };
        Vec::from_iter(module.blocks.iter().filter(is_read).filter_map(read))
    };
    config
        .modules
        .iter()
        .filter(|it| it.blocks.iter().any(|it| is_read(&it)))
        .flat_map(of_module)
        .collect()
}

/// The output names that `module` reads from the data source `block`. If the module ever uses the
/// result as a whole, returns every attribute name and string in the module.
fn names_read<'m>(module: &'m Module, block: &Block) -> BTreeSet<&'m str> {
    let all = Vec::from_iter(module.blocks.iter().flat_map(|it| it.body.expressions()));
    let member = |expr: &'m Expr| match &expr.kind {
        ExprKind::Attribute(base, name) => Some((&**base, name.text.as_str())),
        ExprKind::Index(base, key) => Some((&**base, key.as_str()?)),
        _ => None,
    };
    let is_result = |expr: &'m Expr| {
        let access =
            member(expr).filter(|it| block.labels.last().is_some_and(|label| label.text == it.1));
        access.and_then(|it| member(it.0)).is_some_and(|it| it.1 == "terraform_remote_state")
    };
    let is_outputs = |expr| {
        is_result(expr) || member(expr).is_some_and(|it| it.1 == "outputs" && is_result(it.0))
    };
    let members = all.iter().filter_map(|it| member(it));
    let output_names = Vec::from_iter(
        members.clone().filter(|it| it.1 != "outputs" && is_outputs(it.0)).map(|it| it.1),
    );
    match all.iter().filter(|it| is_result(it)).count() == output_names.len() {
        true => output_names.into_iter().collect(),
        false => members.map(|it| it.1).chain(all.iter().filter_map(|it| it.as_str())).collect(),
    }
}

fn deployed_roots(project: &Project) -> impl Iterator<Item = (&PathBuf, &Outline)> {
    let all = project
        .layout()
        .folders
        .iter()
        .filter(|it| it.1.role.is_deployed() && !project.is_in_other_copy(it.0));
    all.map(|it| (it.0, &it.1.outline))
}

/// The roots that may write the state at `location` although their backend settings do not match
/// it. If `location` is the local state of a workspace, that is the root which holds the file.
/// Otherwise they are the roots whose backend `-backend-config` could complete to `location`, and
/// that have an output in `names`.
fn possible_writers(
    project: &Project,
    location: &StateLocation,
    names: &BTreeSet<&str>,
) -> Vec<PathBuf> {
    let folder = location.file.as_ref().and_then(|it| it.ancestors().nth(2));
    if let Some(root) =
        folder.filter(|it| it.ends_with(WORKSPACES_FOLDER)).and_then(|it| it.parent())
    {
        return Vec::from_iter(Some(project.vfs.real(root)).filter(|it| project.has_code(it)));
    }
    let has_output = |it: &Outline| {
        it.outputs.as_ref().is_none_or(|all| all.iter().any(|it| names.contains(it.as_str())))
    };
    deployed_roots(project)
        .filter(|it| location.may_complete(&it.1.state) && has_output(it.1))
        .map(|it| it.0.clone())
        .collect()
}

/// The roots whose backend settings match `location`.
fn writers(project: &Project, location: &StateLocation) -> Vec<PathBuf> {
    // A local state is usually in its root's folder, which may be outside the repository's layout.
    let state_folder =
        location.file.as_ref().and_then(|it| it.parent()).map(|it| project.vfs.real(it));
    let writes = |it: &PathBuf| {
        project.has_code(it) && location.may_read(&Outline::of(&project.tree(), it, false).state)
    };
    if let Some(state_folder) = state_folder.filter(writes) {
        return vec![state_folder];
    }
    // If some root matches with every setting known, the roots that match only because a setting is
    // unknown are dropped.
    let (named, others): (Vec<_>, Vec<_>) = deployed_roots(project)
        .filter(|it| location.may_read(&it.1.state))
        .partition(|it| it.1.state.is_known() && location.is_known());
    if named.is_empty() { others } else { named }.into_iter().map(|it| it.0.clone()).collect()
}
