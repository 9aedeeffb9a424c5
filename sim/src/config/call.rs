//! Loads module calls: finds the module, and binds the caller's arguments to its variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Loader;
use super::load_error::LoadError;
use super::node::BY_KEY;
use super::provider_versions::ProviderSources;
use super::{
    Lowering, MissingModule, Module, ModuleId, ModuleSource, Names, NodeId, NodeKind, Repetition,
    RepetitionKind, SourceKind, tidy, values,
};
use crate::diagnostic::SpanError;
use crate::files::PackageRequest;
use crate::limits;
use crate::semantics::Feature;
use crate::syntax::{Block, Body, Expr, ExprKind};
use crate::value::Text;

const META_ARGUMENTS: [&str; 8] = [
    "count",
    "depends_on",
    "for_each",
    "ignore_nested_deprecations",
    "lifecycle",
    "providers",
    "source",
    "version",
];

/// The provider configuration that each name in a module refers to. Objects created through
/// different configurations may be in different accounts, where their names do not collide.
#[derive(Clone, Default)]
pub(super) struct Providers {
    configurations: BTreeMap<Text, Text>,
    pub sources: ProviderSources,
}

impl Providers {
    pub(super) fn declare(&mut self, module: &Module) {
        for block in module.blocks.iter().filter(|it| it.kind.text == "provider") {
            let name = declared_name(block);
            self.configurations
                .insert(name.as_str().into(), format!("{}{name}", module.prefix()).into());
        }
    }

    pub(super) fn resolve(&self, name: Text) -> Text {
        self.configurations.get(&name).cloned().unwrap_or(name)
    }

    /// The providers of a called module: the inherited ones, overridden by the call's `providers`.
    fn passed_by(&self, call: &Body) -> Providers {
        let mut passed = self.clone();
        if let Some(ExprKind::Object(pairs)) = call.get("providers").map(|expr| &expr.kind) {
            let pair = |(inner, outer): &(Expr, Expr)| {
                Some((provider_name(inner)?, self.resolve(provider_name(outer)?)))
            };
            passed.configurations.extend(pairs.iter().filter_map(pair));
        }
        passed
    }
}

/// Returns the module's name for the provider configuration that a resource uses: its `provider`
/// argument, or else the prefix of its type, such as `aws` for `aws_instance`.
pub(super) fn provider_of(kind: &str, body: &Body) -> Text {
    let implied = || kind.split('_').next().unwrap_or(kind).into();
    body.get("provider").and_then(provider_name).unwrap_or_else(implied)
}

/// Returns the name that a `provider` block declares, such as `aws` or `aws.west`.
pub(super) fn declared_name(provider: &Block) -> String {
    let alias = provider.body.get("alias").and_then(provider_name);
    provider.labels.iter().map(|it| it.text.clone()).chain(alias).collect::<Vec<_>>().join(".")
}

fn provider_name(expr: &Expr) -> Option<Text> {
    match &expr.kind {
        ExprKind::Variable(name) | ExprKind::String(name) => Some(name.clone()),
        ExprKind::Attribute(base, alias) => {
            Some(format!("{}.{}", provider_name(base)?, alias.text).into())
        }
        ExprKind::Index(base, key) => Some(match key.as_str() {
            Some(key) => format!("{}[{key}]", provider_name(base)?).into(),
            None => format!("{}{BY_KEY}", provider_name(base)?).into(),
        }),
        _ => None,
    }
}

/// The `source` of a call. One that is computed, as newer releases allow, is left as written.
fn source(block: &Block) -> Result<(Text, &Expr), SpanError> {
    let expr = block
        .body
        .get("source")
        .ok_or_else(|| SpanError::new(block.header(), "a module needs a `source`"))?;
    match &expr.kind {
        ExprKind::String(source) => Ok((source.clone(), expr)),
        _ => Ok((expr.to_string().into(), expr)),
    }
}

impl Loader {
    /// Loads the module that `block` calls, if it is there to load.
    pub(super) fn called_module(
        &mut self,
        call: NodeId,
        block: &Block,
        names: &mut Names,
        providers: &Providers,
    ) -> Result<Option<(ModuleId, Arc<Names>)>, LoadError> {
        let (source, expr) = source(block)?;
        let (name, caller) =
            (self.nodes[call.0].name.clone(), &self.modules[self.nodes[call.0].module.0]);
        let path = [&caller.path[..], std::slice::from_ref(&name)].concat();
        limits::MODULE_DEPTH.check(path.len()).map_err(|limit| {
            SpanError::new(expr.span, format!("{limit}; does the module call itself?"))
        })?;
        let computed =
            self.options.computed_calls.get(&*format!("{}module.{name}", caller.prefix()));
        let is_literal = |name| block.body.get(name).is_none_or(|it| it.as_str().is_some());
        let version = block.body.get("version").and_then(Expr::as_str).map(Text::new);
        let (source, version) = match computed {
            Some(it) => (it.source.clone(), it.version.clone()),
            None if is_literal("source") && is_literal("version") => (source, version),
            None => {
                self.missing_modules.insert(call, MissingModule::Computed);
                return Ok(None);
            }
        };
        let (source, may_download) =
            (source.replace('\\', "/"), computed.is_none_or(|it| it.is_public));
        let is_local = ModuleSource::parse(&source).kind == SourceKind::Relative;
        let is_installed = caller.is_installed || !is_local;
        let folder = match is_local {
            true => Some(tidy(&caller.folder.join(&source)))
                .filter(|it| !self.leaves_package(&caller.folder, it))
                .ok_or_else(|| {
                    MissingModule::Unavailable("its source leads out of its package".into())
                }),
            false => {
                let (version, is_tofu) = (version.map(Into::into), self.options.reads_tofu);
                self.remote_folder(
                    &path.join("."),
                    PackageRequest { source, version, is_tofu },
                    may_download,
                )?
            }
        };
        let folder = match folder {
            Ok(folder) => folder,
            Err(why) => {
                self.missing_modules.insert(call, why);
                return Ok(None);
            }
        };
        let Some(blocks) = self.blocks(&folder)? else {
            let why = if is_local { MissingModule::NoCode } else { MissingModule::NotInstalled };
            self.missing_modules.insert(call, why);
            return Ok(None);
        };
        let id = ModuleId(self.modules.len());
        let module = Module { path, folder, call: Some(call), nodes: 0..0, blocks, is_installed };
        let inner = self.module(module, providers.passed_by(&block.body))?;
        if let Some(call_names) = names.calls.get_mut(&name) {
            call_names.outputs = Some(
                inner
                    .outputs
                    .iter()
                    .map(|(name, &it)| (name.clone(), (it, inner.slot(it))))
                    .collect(),
            );
        }
        Ok(Some((id, inner)))
    }

    pub(super) fn call(
        &mut self,
        call: NodeId,
        block: &Block,
        called: Option<(ModuleId, Arc<Names>)>,
        lowering: &mut Lowering,
    ) -> Result<NodeKind, SpanError> {
        let name = format!("module.{}", self.nodes[call.0].name);
        let repetition = self.repetition(call, &name, &block.body, lowering)?;
        self.nodes[call.0].depends_on = lowering.depends_on(&block.body)?;
        if repetition.kind() != RepetitionKind::Single || block.body.get("depends_on").is_some() {
            self.features.add(Feature::ModuleRepetition);
        }
        if let Some((module, inner)) = &called {
            self.pass_arguments(&name, block, inner, lowering)?;
            self.name_defaults(*module);
            let is_missing = |node: &&super::Node| {
                node.variable().is_some_and(|it| it.argument.is_none() && it.default.is_none())
            };
            if let Some(missing) =
                self.nodes[self.modules[module.0].nodes.clone()].iter().find(is_missing)
            {
                return Err(SpanError::new(
                    block.header(),
                    format!("the variable `{}` is required", missing.name),
                ));
            }
        }
        Ok(NodeKind::CallStart {
            repetition,
            module: called.map(|(id, _)| id),
            source: source(block)?.0,
        })
    }

    fn pass_arguments(
        &mut self,
        call: &str,
        block: &Block,
        inner: &Names,
        outer: &Lowering,
    ) -> Result<(), SpanError> {
        // In a block named `_`, even `count` or `source` is an argument.
        let escaped = block.body.blocks_of("_").flat_map(|it| values::settings(&it.body));
        let plain = values::settings(&block.body)
            .filter(|it| it.name.text != "_" && !META_ARGUMENTS.contains(&it.name.text.as_str()));
        for argument in plain.chain(escaped) {
            let name = &argument.name;
            let unknown =
                || SpanError::new(name.span, format!("the module has no variable `{}`", name.text));
            let node = *inner.variables.get(&name.text).ok_or_else(unknown)?;
            let mut lowering = Lowering::new(outer.names);
            lowering.repetition = outer.repetition;
            self.note_bare_splat(&argument.value);
            let term = self.editable(
                node,
                &format!("{call}.{}", name.text),
                &argument.value,
                &mut lowering,
            )?;
            self.record_lowering(node, lowering)?;
            if let NodeKind::Variable(variable) = &mut self.nodes[node.0].kind {
                variable.argument = Some(term);
            }
        }
        Ok(())
    }

    /// Lowers a block's `count`, `for_each` or `enabled`, and puts `count` or `each` in scope for
    /// the expressions that `lowering` handles next.
    pub(super) fn repetition(
        &mut self,
        node: NodeId,
        block_name: &str,
        body: &Body,
        lowering: &mut Lowering,
    ) -> Result<Repetition, SpanError> {
        let repetition = match (body.get("count"), body.get("for_each")) {
            (Some(count), _) => Repetition::Count(self.editable(
                node,
                &format!("{block_name}.count"),
                count,
                lowering,
            )?),
            (_, Some(each)) => {
                self.features.add(Feature::Expressions);
                Repetition::ForEach(self.editable(
                    node,
                    &format!("{block_name}.for_each"),
                    each,
                    lowering,
                )?)
            }
            (None, None) => match body.blocks_of("lifecycle").find_map(|it| it.body.get("enabled"))
            {
                Some(flag) => Repetition::Enabled(self.editable(
                    node,
                    &format!("{block_name}.enabled"),
                    flag,
                    lowering,
                )?),
                None => Repetition::Single,
            },
        };
        lowering.repetition = repetition.kind();
        Ok(repetition)
    }
}
