//! Loads `resource` and `data` blocks, with their nested blocks and `lifecycle` settings.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Loader;
use super::call::{BY_KEY, Providers, provider_of};
use super::editable::ValueRole;
use super::{Condition, Loop, Lowering, NodeId, NodeKind, Repetition, Term, TermKind, values};
use crate::address::{Address, BlockName, Key, Mode, ResourceName};
use crate::diagnostic::Fault;
use crate::provider::{Effect, Field, KnownType, Schema, Shape, StandIn, TypeFacts, VersionFit};
use crate::semantics::Feature;
use crate::source::Span;
use crate::syntax::{Block, Body, Expr, ExprKind};
use crate::term::lower::{self, Binding};
use crate::value::{Keys, Text, Value};

const META_SETTINGS: [&str; 7] =
    ["connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"];

/// A `resource` or `data` block.
#[derive(Debug)]
pub struct Resource {
    /// Its address, without instance keys.
    pub name: Arc<ResourceName>,
    /// Its `count` or `for_each`.
    pub repetition: Repetition,
    /// Sorted by name. The nested blocks of one type are one argument.
    pub arguments: Vec<Argument>,
    /// The names of `arguments`, in the same order.
    pub argument_names: Keys,
    /// The type's schema, with a field assumed for each argument that it lacks.
    pub schema: Arc<Schema>,
    /// Whether the provider's schema is known.
    pub has_schema: bool,
    /// The provider version that the schema is from, if the code does not allow that version.
    pub stand_in: Option<StandIn>,
    /// How well the schema matches the provider's major version in use.
    pub fit: VersionFit,
    /// What is known of how the cloud treats this type.
    pub facts: Option<Arc<TypeFacts>>,
    /// Its `lifecycle` block.
    pub lifecycle: Lifecycle,
    /// Whether it is the data source of a `check` block, which is read at every apply.
    pub(crate) is_in_check: bool,
    /// The provider configuration that manages it, such as `aws.west`.
    pub provider: Text,
    /// `provider` under the provider's main name, so that it is equal for all configurations that
    /// reach the same objects.
    account: Text,
    /// Such as `hashicorp/aws`.
    pub provider_source: Text,
    /// The provider block that sets the region, for a data source whose result depends on it.
    pub(crate) region_from: Option<NodeId>,
}

/// One argument of a resource, or all its nested blocks of one type.
#[derive(Debug)]
pub struct Argument {
    /// The name of the argument or of the block type.
    pub name: Text,
    /// From the name to the end of the value.
    pub span: Span,
    /// Its value.
    pub term: Term,
    /// Its position in the schema.
    pub(crate) field: usize,
    pub(crate) dependencies: crate::term::LazyDependencies,
}

impl Argument {
    /// Whether it is written as blocks, with no `=`.
    pub fn is_block(&self) -> bool {
        matches!(self.term.kind, TermKind::Blocks(_))
    }
}

/// The settings of a `lifecycle` block.
#[derive(Debug, Default)]
pub struct Lifecycle {
    /// Whether the block sets `create_before_destroy`. A resource can also inherit it.
    pub create_before_destroy: bool,
    /// Whether `destroy = false` is set, so that an old object is forgotten and not destroyed.
    pub forgets: bool,
    /// Where `prevent_destroy` is set.
    pub prevent_destroy: Option<Span>,
    /// The items of `ignore_changes`.
    pub ignored: Vec<Ignored>,
    /// The items of `replace_triggered_by`.
    pub triggers: Vec<ReplaceTrigger>,
    /// The `precondition` blocks.
    pub preconditions: Vec<Condition>,
    /// The `postcondition` blocks.
    pub postconditions: Vec<Condition>,
}

impl Lifecycle {
    /// Whether `ignore_changes` covers the whole of the argument `name`.
    pub fn ignores_all_of(&self, name: &str) -> bool {
        self.ignored.iter().any(|it| match &it.path[..] {
            [only] => only.key.as_str() == Some(name),
            path => path.is_empty(),
        })
    }
}

/// One item of `ignore_changes`. An empty path is `all`.
#[derive(Debug)]
pub struct Ignored {
    /// The argument's name, then the keys within it.
    pub path: Vec<IgnoredStep>,
    /// Where the item is written.
    pub span: Span,
}

/// One step in the path of an `ignore_changes` item.
#[derive(Debug)]
pub struct IgnoredStep {
    /// The attribute name or the index.
    pub key: Value,
    /// Whether it is written `[key]`, and not `.key`.
    pub is_index: bool,
}

/// One item of `replace_triggered_by`.
#[derive(Debug)]
pub struct ReplaceTrigger {
    /// The resource that it names.
    pub resource: NodeId,
    /// The instance key, if one is given.
    pub key: Option<Term>,
    /// The attribute, if one is named.
    pub path: Vec<Value>,
    /// Where the item is written.
    pub span: Span,
}

impl Resource {
    /// Whether it is a `resource` block, and not a `data` block.
    pub fn is_managed(&self) -> bool {
        self.name.block.mode == Mode::Managed
    }

    /// Identifies the account and region of an instance. Two instances can collide only if their
    /// results are equal.
    pub fn account(&self, instance: &Address) -> (Text, Vec<Key>) {
        let keys =
            instance.module_keys.iter().chain([&instance.key]).filter(|it| **it != Key::None);
        (
            self.account.clone(),
            keys.take(usize::from(self.provider.ends_with(BY_KEY))).cloned().collect(),
        )
    }

    /// The argument `name`, if the block sets it.
    pub fn argument(&self, name: &str) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.name == name)
    }
}

/// Whether editing the argument is risky enough to try: it is a setting that replaces an object
/// which others may be using, or an inline block whose change may replace its whole owner. An
/// argument that names the object does not count as a setting.
fn is_risky_to_edit(name: &Text, field: &Field, facts: &TypeFacts) -> bool {
    match field.shape {
        Shape::Attribute(_) => {
            field.on_change == Effect::Replace
                && !facts.in_use_by.is_empty()
                && !facts.is_naming(name)
        }
        Shape::Block(..) => facts.holds.is_some() && facts.standalone_type(name).is_some(),
    }
}

impl Loader {
    pub(super) fn resource(
        &mut self,
        node: NodeId,
        block: &Block,
        name: BlockName,
        providers: &Providers,
        lowering: &mut Lowering,
    ) -> Result<NodeKind, Fault> {
        if name.kind == "terraform_data" {
            self.features.add(Feature::TerraformData);
        }
        let repetition = self.repetition(node, &name.to_string(), &block.body, lowering)?;
        self.nodes[node.0].depends_on = lowering.depends_on(&block.body)?;
        // Terraform lets a resource wait for itself, to no effect.
        self.nodes[node.0].depends_on.retain(|reference| reference.node != node);
        let members = lowering.members(&block.body, &META_SETTINGS)?;
        let (knowledge, provider) = (&self.options.knowledge, provider_of(&name.kind, &block.body));
        let local_name = Text::new(provider.split(['.', '[']).next().unwrap_or_default());
        let wanted = self.provider_versions.wanted(&providers.sources, &local_name);
        let known = knowledge.of_type(name.mode, &name.kind, &wanted, members.keys());
        let KnownType { schema, has_schema, facts, stand_in, fit } =
            known.map_err(|why| Fault::new(block.header(), why))?;
        self.stand_ins.extend(stand_in.clone());
        let provider = providers.resolve(provider);
        let account =
            provider.replacen(local_name.as_str(), knowledge.main_name(&local_name), 1).into();
        if Arc::strong_count(&schema) == 1 {
            // A schema that is not shared takes as much memory as an expression or two for each field.
            lowering.expressions += schema.fields.len() * 2;
        }
        let (block_name, is_managed) = (name.to_string(), name.mode == Mode::Managed);
        let argument = |(name, (span, mut term)): (Text, (Span, Term))| {
            let is_tags = is_managed && matches!(&*name, "tags" | "labels");
            let usage = if is_tags { ValueRole::Table } else { ValueRole::Setting };
            if is_tags || term.children().next().is_some() {
                self.name_sources(
                    node,
                    &format!("{block_name}.{name}"),
                    usage,
                    &mut term,
                    lowering,
                );
            }
            let field = schema.position(&name).unwrap_or_default();
            if facts.as_ref().is_some_and(|it| is_risky_to_edit(&name, &schema.fields[field], it)) {
                self.name_constant(node, &format!("{block_name}.{name}"), &mut term, lowering);
            }
            Argument {
                name,
                span,
                term: lowering.finish(term),
                field,
                dependencies: Default::default(),
            }
        };
        let arguments: Vec<Argument> = members.into_iter().map(argument).collect();
        Ok(NodeKind::Resource(Box::new(Resource {
            provider,
            account,
            provider_source: wanted.source,
            name: Arc::new(ResourceName {
                modules: self.modules[self.nodes[node.0].module.0].path.clone(),
                block: name,
            }),
            argument_names: arguments.iter().map(|argument| argument.name.clone()).collect(),
            lifecycle: lowering.lifecycle(&block.body)?,
            region_from: None,
            is_in_check: !is_managed
                && self.modules[self.nodes[node.0].module.0]
                    .blocks
                    .iter()
                    .any(|it| it.kind.text == "check" && it.span.contains(block.span)),
            has_schema,
            stand_in,
            fit,
            repetition,
            arguments,
            schema,
            facts,
        })))
    }
}

impl Lowering<'_> {
    /// A body's attributes, and its nested blocks as a tuple of objects for each type.
    fn members(
        &mut self,
        body: &Body,
        skipped: &[&str],
    ) -> Result<BTreeMap<Text, (Span, Term)>, Fault> {
        self.expressions += body.blocks.len();
        let mut nested: BTreeMap<Text, Vec<Term>> = BTreeMap::new();
        for block in body.blocks.iter().filter(|it| !skipped.contains(&it.kind.text.as_str())) {
            let (name, kind) = match (block.kind.text.as_str(), &block.labels[..]) {
                ("dynamic", [name]) => (name, self.dynamic(&name.text, block)?),
                _ => (&block.kind, lower::tuple(vec![self.nested(block)?])),
            };
            nested.entry(name.text.clone()).or_default().push(Term { kind, span: block.span });
        }
        let joined = |(name, parts): (Text, Vec<Term>)| {
            let span = parts[0].span;
            (name, (span, Term { kind: TermKind::Blocks(parts), span }))
        };
        let mut members: BTreeMap<_, _> = nested.into_iter().map(joined).collect();
        for attribute in
            body.attributes.iter().filter(|it| !skipped.contains(&it.name.text.as_str()))
        {
            members.insert(
                attribute.name.text.clone(),
                (attribute.name.span.to(attribute.value.span), self.term(&attribute.value)?),
            );
        }
        Ok(members)
    }

    fn nested(&mut self, block: &Block) -> Result<Term, Fault> {
        let members =
            self.members(&block.body, &[])?.into_iter().map(|(name, (_, term))| (name, term));
        Ok(Term { kind: lower::record(members.collect()), span: block.span })
    }

    fn dynamic(&mut self, name: &Text, block: &Block) -> Result<TermKind, Fault> {
        let incomplete =
            || Fault::new(block.header(), "a dynamic block needs `for_each` and `content`");
        let collection = self.term(block.body.get("for_each").ok_or_else(incomplete)?)?;
        let content = block.body.blocks_of("content").next().ok_or_else(incomplete)?;
        let iterator = match block.body.get("iterator").map(|expr| &expr.kind) {
            Some(ExprKind::Variable(label) | ExprKind::String(label)) => label,
            _ => name,
        };
        self.features.add(Feature::Expressions);
        let outer = self.bound.len();
        self.bound.extend([Binding::Unnamed, Binding::Iterator(iterator.clone())]);
        // Terraform checks the content only when there is an element, and popular modules have
        // errors there that go unnoticed. So an error becomes a gap.
        let value = self.nested(content).unwrap_or_else(|fault| Term {
            span: fault.span,
            kind: TermKind::Constant(Value::unsupported(fault.span, fault.message)),
        });
        self.bound.truncate(outer);
        Ok(TermKind::For(Box::new(Loop {
            collection,
            key: None,
            value,
            filter: None,
            groups: false,
            dependencies: Default::default(),
        })))
    }

    fn lifecycle(&mut self, resource: &Body) -> Result<Lifecycle, Fault> {
        let Some(Block { body, .. }) = resource.blocks_of("lifecycle").next() else {
            return Ok(Lifecycle::default());
        };
        let triggers = values::reference_list(body, "replace_triggered_by")?;
        let mut lifecycle = Lifecycle {
            create_before_destroy: values::flag(body, "create_before_destroy")?.unwrap_or(false),
            forgets: matches!(values::flag(body, "destroy"), Ok(Some(false))),
            prevent_destroy: match values::flag(body, "prevent_destroy") {
                Ok(Some(true)) => body.get("prevent_destroy").map(|expr| expr.span),
                _ => None,
            },
            ignored: ignored(body)?,
            triggers: triggers
                .iter()
                .map(|(expr, span)| self.trigger(expr, *span))
                .collect::<Result<_, _>>()?,
            preconditions: self.conditions(body, "precondition")?,
            postconditions: Vec::new(),
        };
        self.has_self = true;
        lifecycle.postconditions = self.conditions(body, "postcondition")?;
        Ok(lifecycle)
    }

    fn trigger(&mut self, expr: &Expr, span: Span) -> Result<ReplaceTrigger, Fault> {
        self.features.add(Feature::Triggers);
        let malformed =
            || Fault::new(span, "expected a resource, an instance, or an attribute of one");
        let (mut steps, mut root) = (Vec::new(), expr);
        while let ExprKind::Attribute(base, _) | ExprKind::Index(base, _) = &root.kind {
            steps.insert(0, root);
            root = base;
        }
        let (ExprKind::Variable(kind), Some(ExprKind::Attribute(_, name))) =
            (&root.kind, steps.first().map(|it| &it.kind))
        else {
            return Err(malformed());
        };
        let block = BlockName { mode: Mode::Managed, kind: kind.clone(), name: name.text.clone() };
        let (resource, _) = *self.names.resources.get(&block).ok_or_else(malformed)?;
        let written = steps.get(1).and_then(|it| {
            if let ExprKind::Index(_, key) = &it.kind { Some(&**key) } else { None }
        });
        self.references.push(super::Reference {
            node: resource,
            key: written.and_then(Key::literal),
            span,
        });
        let key = written.map(|key| self.top(key)).transpose()?;
        let path = steps[1 + usize::from(key.is_some())..].iter().map(|step| last_step(step));
        Ok(ReplaceTrigger {
            resource,
            path: path.collect::<Option<_>>().ok_or_else(malformed)?,
            key,
            span,
        })
    }
}

fn ignored(lifecycle: &Body) -> Result<Vec<Ignored>, Fault> {
    let is_all = |expr: &Expr| match &expr.kind {
        ExprKind::Variable(word) | ExprKind::String(word) => word == "all",
        ExprKind::Tuple(items) => {
            items.iter().any(|it| matches!(&it.kind, ExprKind::String(star) if star == "*"))
        }
        _ => false,
    };
    if let Some(all) = lifecycle.get("ignore_changes").filter(|expr| is_all(expr)) {
        return Ok(vec![Ignored { path: Vec::new(), span: all.span }]);
    }
    let item = |(expr, span): (std::borrow::Cow<Expr>, Span)| {
        let base = |step: &&Expr| match &step.kind {
            ExprKind::Attribute(base, _) | ExprKind::Index(base, _) => Some((**base).clone()),
            _ => None,
        };
        let steps: Vec<Expr> =
            std::iter::successors(Some(expr.into_owned()), |it| base(&it)).collect();
        let step = |it: &Expr| {
            Some(IgnoredStep {
                key: last_step(it)?,
                is_index: matches!(it.kind, ExprKind::Index(..)),
            })
        };
        let path = steps.iter().rev().map(step).collect::<Option<_>>();
        Ok(Ignored {
            path: path.ok_or_else(|| Fault::new(span, "expected the name of an argument"))?,
            span,
        })
    };
    values::reference_list(lifecycle, "ignore_changes")?.into_iter().map(item).collect()
}

/// The name or literal key that a traversal ends with.
fn last_step(expr: &Expr) -> Option<Value> {
    match &expr.kind {
        ExprKind::Variable(name) => Some(Value::String(name.clone())),
        ExprKind::Attribute(_, name) => Some(Value::String(name.text.clone())),
        ExprKind::Index(_, key) => crate::eval::literal(key).ok(),
        _ => None,
    }
}
