//! Loads `resource` and `data` blocks, with their nested blocks and `lifecycle` settings.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Loader;
use super::call::{Providers, provider_of};
use super::editable::ValueRole;
use super::{
    Argument, Ignored, IgnoredStep, Lifecycle, Loop, Lowering, NodeId, NodeKind, ReplaceTrigger,
    Resource, Term, TermKind, values,
};
use crate::address::{BlockName, Key, Mode, ResourceName};
use crate::diagnostic::SpanError;
use crate::provider::{Effect, Field, KnownType, Shape, TypeFacts};
use crate::semantics::Feature;
use crate::source::Span;
use crate::syntax::{Block, Body, Expr, ExprKind};
use crate::term::lower::{self, Binding};
use crate::value::{Text, Value};

const META_SETTINGS: [&str; 7] =
    ["connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"];

/// Whether a constant argument should be editable, because changing it could do harm. That is so
/// for an attribute that forces replacement of an object which others may be using, unless the
/// attribute is part of the object's name. It is also so for an inline block, such as a `route`, of
/// an object whose destruction is a loss.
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
    ) -> Result<NodeKind, SpanError> {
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
        let KnownType { schema, has_schema, facts, fallback_version: stand_in, fit } =
            known.map_err(|why| SpanError::new(block.header(), why))?;
        self.fallback_versions.extend(stand_in.clone());
        let provider = providers.resolve(provider);
        let account =
            provider.replacen(local_name.as_str(), knowledge.main_name(&local_name), 1).into();
        if Arc::strong_count(&schema) == 1 {
            // This resource has its own copy of the schema. Count it towards the limit on
            // expressions, since each field takes about as much memory as two of them.
            lowering.expressions += schema.fields.len() * 2;
        }
        let (block_name, is_managed) = (name.to_string(), name.mode == Mode::Managed);
        let argument = |(name, (span, mut term)): (Text, (Span, Term))| {
            let is_tags = is_managed && matches!(&*name, "tags" | "labels");
            let role = if is_tags { ValueRole::Table } else { ValueRole::Setting };
            if is_tags || term.children().next().is_some() {
                self.name_sources(node, &format!("{block_name}.{name}"), role, &mut term, lowering);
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
            fallback_version: stand_in,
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
    ) -> Result<BTreeMap<Text, (Span, Term)>, SpanError> {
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

    fn nested(&mut self, block: &Block) -> Result<Term, SpanError> {
        let members =
            self.members(&block.body, &[])?.into_iter().map(|(name, (_, term))| (name, term));
        Ok(Term { kind: lower::record(members.collect()), span: block.span })
    }

    fn dynamic(&mut self, name: &Text, block: &Block) -> Result<TermKind, SpanError> {
        let incomplete =
            || SpanError::new(block.header(), "a dynamic block needs `for_each` and `content`");
        let collection = self.term(block.body.get("for_each").ok_or_else(incomplete)?)?;
        let content = block.body.blocks_of("content").next().ok_or_else(incomplete)?;
        let iterator = match block.body.get("iterator").map(|expr| &expr.kind) {
            Some(ExprKind::Variable(label) | ExprKind::String(label)) => label,
            _ => name,
        };
        self.features.add(Feature::Expressions);
        let outer = self.bound.len();
        self.bound.extend([Binding::Unnamed, Binding::Iterator(iterator.clone())]);
        // Terraform checks the `content` block only if `for_each` has an element, so popular
        // modules have errors there that go unnoticed. An error therefore becomes a gap.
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

    fn lifecycle(&mut self, resource: &Body) -> Result<Lifecycle, SpanError> {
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

    fn trigger(&mut self, expr: &Expr, span: Span) -> Result<ReplaceTrigger, SpanError> {
        self.features.add(Feature::Triggers);
        let malformed =
            || SpanError::new(span, "expected a resource, an instance, or an attribute of one");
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
        let key = written.map(|key| self.whole_expression(key)).transpose()?;
        let path = steps[1 + usize::from(key.is_some())..].iter().map(|step| last_step(step));
        Ok(ReplaceTrigger {
            resource,
            path: path.collect::<Option<_>>().ok_or_else(malformed)?,
            key,
            span,
        })
    }
}

fn ignored(lifecycle: &Body) -> Result<Vec<Ignored>, SpanError> {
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
            path: path.ok_or_else(|| SpanError::new(span, "expected the name of an argument"))?,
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
