//! Follows a secret back through the code, to the literals that it is made from.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::config::{Config, Node, NodeId, NodeKind};
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{Block, Body, Call, Expr, ExprKind, TemplatePart};
use tfchurn_sim::value::Text;

/// Longer key paths are truncated, so that the whole value at this depth counts as secret.
const MAX_PATH_LENGTH: usize = 4;
/// Functions whose results have the same members as their arguments.
const SHAPE_PRESERVING: &[&str] =
    &["coalesce", "concat", "merge", "sensitive", "tolist", "tomap", "toset", "try"];

/// The keys that lead to the secret part of a value. `None` is any key or position.
type KeyPath = Vec<Option<Text>>;

/// A name that is bound to each element of a collection, by `for_each` or by a `for` expression.
struct IteratorBinding<'a> {
    scope: Span,
    collection: &'a Expr,
    /// Whether the name is bound to a key and a value, as `each` is, so that the element is `each.value`.
    is_pair: bool,
}

/// An index of a configuration's syntax by span, which also resolves the names in it.
pub(super) struct SyntaxIndex<'a> {
    config: &'a Config,
    blocks: BTreeMap<Span, &'a Block>,
    expressions: BTreeMap<Span, &'a Expr>,
    locals: BTreeMap<Span, &'a Expr>,
    /// The nodes that each reference refers to.
    referents: BTreeMap<Span, Vec<NodeId>>,
    /// The bindings of each name, with the outermost first.
    bindings: BTreeMap<&'a str, Vec<IteratorBinding<'a>>>,
}

impl<'a> SyntaxIndex<'a> {
    pub fn of(config: &'a Config) -> SyntaxIndex<'a> {
        let (blocks, expressions, locals, referents, bindings) = Default::default();
        let mut index = SyntaxIndex { config, blocks, expressions, locals, referents, bindings };
        for block in config.modules.iter().flat_map(|module| module.blocks.iter()) {
            if index.blocks.insert(block.span, block).is_none() {
                index.add_block(block, "each");
            }
            let locals = block.body.attributes.iter().filter(|_| block.kind.text == "locals");
            index.locals.extend(locals.map(|it| (it.name.span, &it.value)));
        }
        for reference in config.nodes().flat_map(|(_, node)| &node.references) {
            index.referents.entry(reference.span).or_default().push(reference.node);
        }
        index
    }

    fn add_block(&mut self, block: &'a Block, iterator: &'a str) {
        let Body { attributes, blocks } = &block.body;
        if let Some(collection) = block.body.get("for_each") {
            self.bind(iterator, IteratorBinding { scope: block.span, collection, is_pair: true });
        }
        attributes.iter().for_each(|it| self.add_expression(&it.value));
        for nested in blocks {
            match nested.body.get("iterator").map(|it| &it.kind) {
                Some(ExprKind::Variable(name)) => self.add_block(nested, name),
                _ => self.add_block(nested, &nested.labels.first().unwrap_or(&nested.kind).text),
            }
        }
    }

    fn add_expression(&mut self, expr: &'a Expr) {
        self.expressions.entry(expr.span).or_insert(expr);
        if let ExprKind::For(each) = &expr.kind {
            let (scope, collection) = (each.value.span, &each.header.collection);
            self.bind(
                &each.header.value_name,
                IteratorBinding { scope, collection, is_pair: false },
            );
        }
        expr.children().into_iter().for_each(|child| self.add_expression(child));
    }

    fn bind(&mut self, name: &'a str, binding: IteratorBinding<'a>) {
        self.bindings.entry(name).or_default().push(binding);
    }

    pub fn expressions(&self) -> impl Iterator<Item = &'a Expr> {
        self.expressions.values().copied()
    }

    pub fn block(&self, node: &Node) -> Option<&'a Block> {
        self.blocks.get(&node.extent).copied()
    }

    /// Returns the expressions that may give a variable, a local or an output its value.
    pub fn values(&self, node: &Node) -> Vec<&'a Expr> {
        let attribute = |name| self.block(node)?.body.get(name);
        let call = self.config[node.module].call.and_then(|call| self.block(&self.config[call]));
        let values = match node.kind {
            NodeKind::Variable(_) => {
                [attribute("default"), call.and_then(|it| it.body.get(&node.name))]
            }
            NodeKind::Local(_) => [self.locals.get(&node.span).copied(), None],
            NodeKind::Output { .. } => [attribute("value"), None],
            _ => [None, None],
        };
        values.into_iter().flatten().collect()
    }

    /// Returns the expressions whose whole values flow into `secrets`, including `secrets` themselves.
    pub fn ingredients(&self, secrets: Vec<&'a Expr>) -> Vec<&'a Expr> {
        let mut pending: Vec<_> = secrets.into_iter().map(|it| (it, KeyPath::new())).collect();
        let (mut seen, mut ingredients) = (BTreeSet::new(), Vec::new());
        while let Some((expr, mut path)) = pending.pop() {
            path.truncate(MAX_PATH_LENGTH);
            if seen.insert((std::ptr::from_ref(expr), path.clone())) {
                ingredients.extend(path.is_empty().then_some(expr));
                pending.extend(self.sources(expr, &path));
            }
        }
        ingredients
    }

    /// Follows the part at `path` of the value of `expr` one step back. Returns the expressions that it
    /// comes from, each with the path to that part. For example, `a.b` with an empty path gives `a` with `[b]`.
    fn sources(&self, expr: &'a Expr, path: &[Option<Text>]) -> Vec<(&'a Expr, KeyPath)> {
        let (whole, inner) = (path.to_vec(), path.get(1..).unwrap_or_default().to_vec());
        match &expr.kind {
            ExprKind::Attribute(..) if let Some(nodes) = self.referents.get(&expr.span) => {
                nodes.iter().flat_map(|&node| self.declaration_sources(node, path)).collect()
            }
            ExprKind::Attribute(of, name) => vec![(of, prepend(Some(name.text.clone()), path))],
            ExprKind::Index(of, key) => vec![(of, prepend(literal_key(key), path))],
            ExprKind::Splat { source, .. } => vec![(source, vec![None])],
            ExprKind::Variable(name) => {
                self.iterator_source(name, expr.span, path).into_iter().collect()
            }
            ExprKind::Tuple(items) => items.iter().map(|it| (it, inner.clone())).collect(),
            ExprKind::Object(members) => {
                let wanted = path.first().cloned().flatten();
                let may_match =
                    |key| literal_key(key).zip(wanted.as_ref()).is_none_or(|(a, b)| a == *b);
                members
                    .iter()
                    .filter(|(key, _)| may_match(key))
                    .map(|(_, it)| (it, inner.clone()))
                    .collect()
            }
            ExprKind::For(each) => vec![(&each.value, inner)],
            ExprKind::Conditional { then, otherwise, .. } => {
                vec![(then, whole.clone()), (otherwise, whole)]
            }
            ExprKind::Parentheses(it) | ExprKind::Interpolation(it) => vec![(it, whole)],
            ExprKind::Template(parts) => {
                printed(parts).into_iter().map(|it| (it, KeyPath::new())).collect()
            }
            ExprKind::Call(call) => call_sources(call, path),
            _ => Vec::new(),
        }
    }

    fn declaration_sources(&self, id: NodeId, path: &[Option<Text>]) -> Vec<(&'a Expr, KeyPath)> {
        let nodes: Vec<&Node> = match &self.config[id].kind {
            NodeKind::CallEnd => {
                let module = self.config.module_called(id).into_iter();
                module.flat_map(|it| self.config.nodes_of(it)).map(|(_, node)| node).collect()
            }
            NodeKind::Output { .. } => vec![&self.config[id]],
            _ => {
                return self
                    .values(&self.config[id])
                    .into_iter()
                    .map(|it| (it, path.to_vec()))
                    .collect();
            }
        };
        // The path starts at the module call, so an instance key may come before the output's name.
        let outputs = nodes.into_iter().filter(|it| matches!(it.kind, NodeKind::Output { .. }));
        let of_output = |node: &Node| match path
            .iter()
            .take(2)
            .position(|it| it.as_ref() == Some(&node.name))
        {
            Some(at) => Some((self.values(node).pop()?, path[at + 1..].to_vec())),
            None => Some((self.values(node).pop()?, KeyPath::new()))
                .filter(|_| path.iter().all(Option::is_none)),
        };
        outputs.filter_map(of_output).collect()
    }

    fn iterator_source(
        &self,
        name: &str,
        place: Span,
        path: &[Option<Text>],
    ) -> Option<(&'a Expr, KeyPath)> {
        let binding = self.bindings.get(name)?.iter().rfind(|it| it.scope.contains(place))?;
        match path {
            [Some(member), rest @ ..] if binding.is_pair => {
                (member == "value").then(|| (binding.collection, prepend(None, rest)))
            }
            _ => Some((binding.collection, prepend(None, path))),
        }
    }
}

fn reads_file(call: &Call) -> bool {
    call.name.text.starts_with("file") || call.name.text == "templatefile"
}

fn prepend(key: Option<Text>, path: &[Option<Text>]) -> KeyPath {
    [key].into_iter().chain(path.iter().cloned()).collect()
}

fn literal_key(key: &Expr) -> Option<Text> {
    if let ExprKind::String(text) = &key.kind { Some(text.clone()) } else { None }
}

/// Returns the expressions whose values a template prints.
fn printed(parts: &[TemplatePart]) -> Vec<&Expr> {
    let of_part = |part| match part {
        &TemplatePart::Literal(_) => Vec::new(),
        TemplatePart::Interpolation(expr) => vec![expr],
        TemplatePart::If { then, otherwise, .. } => [printed(then), printed(otherwise)].concat(),
        TemplatePart::For { header, body } => [vec![&header.collection], printed(body)].concat(),
    };
    parts.iter().flat_map(of_part).collect()
}

/// Returns the arguments that flow into a call's result. Keys, indexes, lengths and file names do not.
fn call_sources<'a>(call: &'a Call, path: &[Option<Text>]) -> Vec<(&'a Expr, KeyPath)> {
    let with = |arguments: &'a [Expr], path: &[Option<Text>]| -> Vec<_> {
        arguments.iter().map(|it| (it, path.to_vec())).collect()
    };
    match (call.name.text.as_str(), &call.arguments[..]) {
        ("lookup" | "element", [of, key, fallback @ ..]) => {
            [vec![(of, prepend(literal_key(key), path))], with(fallback, path)].concat()
        }
        (name, all) if SHAPE_PRESERVING.contains(&name) && !call.spreads => with(all, path),
        (_, [_, rest @ ..]) if reads_file(call) => with(rest, &[]),
        (_, all) => {
            let mut texts = with(all, &[]);
            texts.retain(|(it, _)| !matches!(it.kind, ExprKind::Number(_)));
            texts
        }
    }
}
