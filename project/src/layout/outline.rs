//! A cheap summary of one folder (its calls, variables, outputs and backend), read from its syntax
//! without loading any module.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tfchurn_sim::config::{Folder, ModuleSource, SourceKind, read_blocks};
use tfchurn_sim::source::Sources;
use tfchurn_sim::syntax::Block;
use tfchurn_sim::value::{Digest, Text};

use super::role::RoleHints;
use super::state::StateLocation;
use crate::paths::relative;
use crate::terragrunt::{Unit, UnitCode, UnitSurroundings};
use tfchurn_sim::files::Vfs;

const META_ARGUMENTS: [&str; 6] =
    ["count", "depends_on", "for_each", "providers", "source", "version"];

/// The files that a layout is built from. `vfs` does not record reads, so that building a layout
/// does not make a root seem to depend on every file.
pub(crate) struct LayoutFiles {
    pub vfs: Vfs,
    /// The real path of the top of the repository.
    pub top: PathBuf,
    /// The real path of the folder that the user named on the command line.
    pub anchor: PathBuf,
}

/// What the syntax of one folder shows.
#[derive(Clone, Debug)]
pub struct Outline {
    pub(crate) hints: RoleHints,
    /// The real paths of the local modules that this folder calls. For a unit, they include its
    /// source.
    pub calls: Vec<PathBuf>,
    pub remote_calls: Vec<RemoteCall>,
    /// Whether the folder may call modules that are not listed here, because its code does not
    /// parse or a `source` is not a literal.
    pub has_unread_calls: bool,
    pub state: StateLocation,
    /// A hash of each block's header. For a unit, a hash of each input and of the source. When a
    /// root's folder is renamed, most of these hashes stay the same, which is how `diff` recognises
    /// the root.
    pub(crate) features: BTreeSet<Digest>,
    pub variables: BTreeSet<Text>,
    /// The names of the outputs, or `None` if the code is unreadable or comes from a remote source.
    pub(crate) outputs: Option<BTreeSet<Text>>,
    /// For a unit, the real paths of the folders whose `terragrunt.hcl` it includes.
    pub(super) includes: Vec<PathBuf>,
    /// False for a Terragrunt folder that has nothing to run.
    pub(crate) has_code: bool,
}

/// A module call, or a unit's source, that is not a local path.
#[derive(Clone, Debug)]
pub struct RemoteCall {
    pub source: Text,
    /// The names of the call's arguments. Empty for a unit, because a unit may pass inputs that its
    /// module does not declare.
    pub arguments: Vec<Text>,
}

impl RemoteCall {
    pub fn of(block: &Block) -> Option<RemoteCall> {
        let source = block.body.get("source")?.as_str().filter(|_| block.kind.text == "module")?;
        let names = block.body.attributes.iter().map(|it| it.name.text.clone());
        let arguments = names.filter(|it| !META_ARGUMENTS.contains(&it.as_str())).collect();
        let is_remote = ModuleSource::parse(source).kind != SourceKind::Relative;
        is_remote.then(|| RemoteCall { source: source.into(), arguments })
    }

    /// Whether the call's remote address may refer to the module in `folder`, as it does when a
    /// repository calls itself by its git URL. `top` is the top of the repository, and `module` is
    /// the outline of `folder`.
    pub(super) fn may_name(&self, folder: &Path, top: &Path, module: &Outline) -> bool {
        let source = ModuleSource::parse(&self.source);
        let path_matches = match source.subfolder {
            "" if folder == top => {
                !self.arguments.is_empty()
                    || source.repository().is_some_and(|it| top.ends_with(it))
            }
            "" => {
                source.kind == SourceKind::Absolute
                    && Path::new(source.package).ends_with(relative(folder, top))
            }
            inside => folder.ends_with(inside),
        };
        path_matches && self.arguments.iter().all(|it| module.variables.contains(it))
    }
}

impl Outline {
    /// `folder` is a real path.
    pub(crate) fn of(tree: &LayoutFiles, folder: &Path, is_unit: bool) -> Outline {
        let vfs = &tree.vfs;
        let unit = is_unit
            .then(|| Unit::read(vfs, folder, &UnitSurroundings::default()).transpose())
            .flatten();
        let (code, mut sources) =
            (unit.as_ref().and_then(|it| it.as_ref().ok()), Sources::default());
        let files = code.map_or_else(|| Folder::new(vfs, folder), |it| it.folder.clone());
        let read = read_blocks(&files, Path::new(""), true, &mut sources);
        let has_code = !matches!(read, Ok(None))
            || matches!(unit, Some(Err(_)))
            || code.is_some_and(|it| !matches!(it.code, UnitCode::Local));
        let is_unread = read.is_err()
            || matches!(unit, Some(Err(_)))
            || code.is_some_and(|it| {
                matches!(it.code, UnitCode::Missing(_)) && it.remote_source.is_none()
            });
        let blocks = read.ok().flatten().unwrap_or_default();
        let root = files.root().unwrap_or(folder);
        let called = blocks
            .iter()
            .filter(|it| it.kind.text == "module")
            .filter_map(|it| it.body.get("source"));
        let local = called
            .clone()
            .filter_map(|it| it.as_str())
            .filter(|it| ModuleSource::parse(it).kind == SourceKind::Relative);
        let mut calls: Vec<PathBuf> = local.map(|it| vfs.real(&root.join(it))).collect();
        calls.extend(Some(vfs.real(root)).filter(|it| it != folder));
        let header = |it: &Block| {
            it.labels.iter().fold(Digest::default().and(&it.kind.text), |all, it| all.and(&it.text))
        };
        let inputs = code
            .iter()
            .flat_map(|it| &it.inputs)
            .map(|(name, it)| Digest::default().and((name, &it.value)));
        // Many units run the same code, so block headers would not distinguish them. Their inputs
        // and source are hashed instead.
        let features = match code {
            Some(it) => inputs
                .chain([
                    Digest::default().and((relative(&vfs.real(root), folder), &it.remote_source))
                ])
                .collect(),
            None => blocks.iter().map(header).collect(),
        };
        let of_unit = code
            .and_then(|it| it.remote_source.clone())
            .map(|source| RemoteCall { source, arguments: Vec::new() });
        let named = |kind: &str| {
            blocks
                .iter()
                .filter(|it| it.kind.text == kind)
                .filter_map(|it| Some(it.labels.first()?.text.clone()))
                .collect()
        };
        Outline {
            hints: RoleHints {
                is_unit: unit.is_some(),
                ..RoleHints::of(vfs, folder, &tree.top, &blocks)
            },
            remote_calls: blocks.iter().filter_map(RemoteCall::of).chain(of_unit).collect(),
            has_unread_calls: is_unread || called.clone().any(|it| it.as_str().is_none()),
            state: StateLocation::of_root(
                vfs,
                &blocks,
                &sources,
                code.and_then(|it| it.remote_state.as_ref()),
                folder,
                &tree.anchor,
            ),
            variables: named("variable"),
            outputs: (!is_unread && code.is_none_or(|it| matches!(it.code, UnitCode::Local)))
                .then(|| named("output")),
            includes: code.map(|it| it.included_units.clone()).unwrap_or_default(),
            calls,
            features,
            has_code,
        }
    }
}
