//! Finds out, without planning, whether the code may read the workspace name or any files.

use std::borrow::Borrow;
use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Config, ModuleFile, ModuleId, NodeId, NodeSet};
use crate::files::{FolderPattern, NamedPaths, Vfs, tidy};
use crate::syntax::{Expr, ExprKind, TemplatePart};
use crate::value::{Digest, Text, Value};

impl Config {
    /// Every expression in the code. A folder that is called twice is visited once.
    fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let mut seen = BTreeSet::new();
        let modules = self.modules.iter().filter(move |it| seen.insert(&it.folder));
        modules.flat_map(|it| it.blocks.iter()).flat_map(|it| it.body.expressions())
    }

    /// Whether the code may read `terraform.workspace`, or `terraform.env`, which is its older name.
    pub fn reads_workspace(&self) -> bool {
        self.expressions().any(|it| match &it.kind {
            ExprKind::Attribute(base, name) if matches!(&*name.text, "workspace" | "env") => {
                matches!(&base.kind, ExprKind::Variable(root) if root == "terraform" || root == "tofu")
            }
            _ => false,
        })
    }

    /// Whether the code calls a function such as `file`, or may pass a path to a data source or a
    /// missing module. If so, only a run shows every file that it reads.
    pub fn reads_files(&self) -> bool {
        let is_reader =
            |name: &str| crate::functions::lookup(name).is_some_and(|it| it.reads_file());
        self.expressions()
            .any(|it| matches!(&it.kind, ExprKind::Call(call) if is_reader(&call.name.text)))
            || self.may_name_files()
    }

    /// Takes account of the values that the root's variables are given, since a path may be written
    /// there and not in the code.
    pub fn note_variable_values<'v>(&mut self, values: impl Iterator<Item = &'v Value>) {
        if self.may_be_given_path(values) {
            self.names_files = true.into();
        }
    }

    /// Whether a data source or a missing module may get a path of the repository from one of
    /// `values`. They are values of the root's variables, and are only computed if needed.
    pub fn may_be_given_path(&self, values: impl Iterator<Item = impl Borrow<Value>>) -> bool {
        let mut texts = BTreeSet::new();
        let mut add = |part: &Value| {
            texts.extend(part.as_text().filter(|it| it.contains(['.', '/'])).cloned());
            false
        };
        let is_root_variable =
            |it: NodeId| self[it].module == ModuleId::ROOT && self[it].variable().is_some();
        if self.inputs_of_external_nodes().iter().any(is_root_variable) {
            values.for_each(|it| _ = it.borrow().any(&mut add));
        }
        self.any_names_something(&texts)
    }

    /// Whether one of `texts` names a file or a folder of the repository.
    fn any_names_something(&self, texts: &BTreeSet<Text>) -> bool {
        let Some(vfs) = self.folder.vfs().filter(|_| !texts.is_empty()) else { return false };
        let is_own_or_outer_folder =
            |it: &Text| it.starts_with('.') && it.chars().all(|it| matches!(it, '.' | '/'));
        let finds = |named: &NamedPaths| texts.iter().any(|it| !named.in_text(it).is_empty());
        texts.iter().any(is_own_or_outer_folder)
            || self.with_named_paths(vfs, finds).contains(&true)
    }

    /// The data sources and the calls to missing modules, with the variables, locals and outputs
    /// that their arguments are computed from.
    fn inputs_of_external_nodes(&self) -> NodeSet {
        let references = |node: NodeId| {
            let side = self.side_inputs.iter().filter(move |it| it.node == node);
            let all = self[node].references.iter().chain(side.flat_map(|it| &it.references));
            all.map(|it| it.node).filter(|it| self[*it].resource().is_none())
        };
        self.graph.closure(self.external_nodes.values().copied(), references)
    }

    /// The expressions in the declaration `node`, apart from the `source` of a module call.
    fn expressions_of(&self, node: NodeId) -> impl Iterator<Item = &Expr> {
        let (extent, blocks) = (self[node].extent, &self[self[node].module].blocks);
        blocks.iter().filter(move |it| it.span.contains(extent)).flat_map(move |block| {
            let source = block.body.get("source").filter(|_| block.kind.text == "module");
            block.body.expressions().into_iter().filter(move |it| {
                extent.contains(it.span) && source.is_none_or(|source| source.span != it.span)
            })
        })
    }

    /// Whether a data source or a missing module may be given the path of a file to read.
    pub(crate) fn may_name_files(&self) -> bool {
        *self.names_files.get_or_init(|| {
            let mut texts = BTreeSet::new();
            for expr in
                self.inputs_of_external_nodes().iter().flat_map(|it| self.expressions_of(it))
            {
                match (&expr.kind, expr.as_str()) {
                    (_, Some(text)) => _ = texts.insert(Text::new(text)),
                    (ExprKind::Template(parts), _) => {
                        _ = texts.insert(with_wildcards(parts).into())
                    }
                    (ExprKind::Variable(name), _) if name == "path" => return true,
                    _ => {}
                }
            }
            self.any_names_something(&texts)
        })
    }

    /// A hash of the files named in the `arguments` of a data source or a missing module.
    pub(crate) fn digest_of_named(&self, arguments: &Value) -> Digest {
        let Some(vfs) = self.folder.vfs().filter(|_| self.may_name_files()) else {
            return Digest::default();
        };
        let digests = self.with_named_paths(vfs, |named| {
            let mut beside_code = Vec::new();
            arguments.any(&mut |part| {
                beside_code
                    .extend(part.as_str().into_iter().flat_map(|it| files_around(named, it)));
                false
            });
            [named.digest(arguments), named.digest_of_paths(&beside_code)]
        });
        let of_files = digests.into_iter().flatten().filter(|it| *it != Digest::default());
        of_files.fold(Digest::default(), Digest::and)
    }

    /// The real paths of the repository's files and folders that `text` names, by a path or by a
    /// pattern such as `objects/*.yaml`. They are not recorded as read.
    pub fn paths_named_in(&self, text: &str) -> Vec<PathBuf> {
        let Some(vfs) = self.folder.vfs() else { return Vec::new() };
        self.with_named_paths(&vfs.unrecorded(), |named| named.in_text(text)).concat()
    }

    /// Calls `look` for each folder from which a relative path may start. Terragrunt copies a unit's
    /// files over its source, so a unit has two.
    fn with_named_paths<T>(&self, vfs: &Vfs, look: impl Fn(&NamedPaths) -> T) -> Vec<T> {
        let root = self.folder.real_path(Path::new(""));
        let boundaries = LazyCell::new(|| self.folder.boundaries(&[]));
        let locate = |path: &Path| {
            let relative_path = path.strip_prefix(&root).unwrap_or(path);
            let found = self.folder.mounted(relative_path).map_or(path.into(), |it| root.join(it));
            self.folder.is_within(relative_path, &boundaries).then_some(found)
        };
        let unit = self.folder.home().map(|it| vfs.real(it)).filter(|it| *it != root);
        let folders = [&root].into_iter().chain(&unit);
        folders.map(|from| look(&NamedPaths { vfs, from, locate: &locate })).collect()
    }
}

/// The text of a template, with `*` in place of all that is computed.
fn with_wildcards(parts: &[TemplatePart]) -> String {
    let texts = parts.iter().map(|it| match it {
        TemplatePart::Literal(text) => text.as_str(),
        _ => "*",
    });
    texts.collect()
}

/// If `text` is the path of the root's folder or of one above it, as in `source_dir = path.module`,
/// returns the files in that folder. Terraform's own files are left out, or else no change to the
/// code could be decided.
fn files_around(named: &NamedPaths, text: &str) -> Vec<PathBuf> {
    let folder = Some(text).filter(|it| it.starts_with(['.', '/']));
    let folder =
        folder.map(|it| tidy(&named.from.join(it))).filter(|it| named.from.starts_with(it));
    let Some(folder) = folder.and_then(|it| (named.locate)(&it)) else { return Vec::new() };
    let is_data = |name: &str| {
        ModuleFile::named(name).is_none() && !name.contains(".tfvars") && !name.starts_with('.')
    };
    let mut files = named.matching(FolderPattern { folder, glob: "**".into() });
    files.retain(|it| it.file_name().is_some_and(|name| is_data(&name.to_string_lossy())));
    files
}
