//! Queries on the syntax of one module. Rewrites work on syntax, since it includes what the simulator
//! leaves out: provisioners, providers, imports and checks.

use std::collections::BTreeMap;

use tfchurn_sim::config::{Config, ModuleId, Node, NodeId, NodeKind};
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{Block, Expr, ExprKind};
use tfchurn_sim::value::Type;

use crate::report::refusal::Refusal;

/// Functions that always return a list.
const LIST_FUNCTIONS: [&str; 12] = [
    "compact",
    "concat",
    "csvdecode",
    "distinct",
    "flatten",
    "keys",
    "range",
    "slice",
    "sort",
    "split",
    "tolist",
    "values",
];

/// One module of a loaded configuration.
#[derive(Clone, Copy)]
pub(super) struct ModuleCode<'a> {
    pub config: &'a Config,
    pub module: ModuleId,
}

/// A resource, a data source or a module call.
#[derive(Clone)]
pub(super) struct Declared<'a> {
    pub node: NodeId,
    pub block: &'a Block,
    /// As a reference spells it, such as `aws_instance.node` or `module.app`.
    pub name: String,
}

/// Strips parentheses, and quotes around a lone interpolation.
pub(super) fn plain(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Parentheses(inner) | ExprKind::Interpolation(inner) => plain(inner),
        _ => expr,
    }
}

/// The two names of a reference such as `local.zones`.
pub(super) fn reference(expr: &Expr) -> Option<(&str, &str)> {
    let ExprKind::Attribute(base, name) = &expr.kind else { return None };
    let ExprKind::Variable(root) = &base.kind else { return None };
    Some((root, &name.text))
}

/// The declaration that a reference such as `data.aws_ami.base` or `module.app` names.
pub(super) fn declared_name(expr: &Expr) -> Option<String> {
    let ExprKind::Attribute(base, name) = &expr.kind else { return None };
    match (reference(base), reference(expr)) {
        (Some(("data", kind)), _) => Some(format!("data.{kind}.{}", name.text)),
        (_, names) => names.map(|(root, name)| format!("{root}.{name}")),
    }
}

/// The collection and the position in `list[at]` or `element(list, at)`.
pub(super) fn pick(expr: &Expr) -> Option<(&Expr, &Expr)> {
    match &expr.kind {
        ExprKind::Index(from, at) => Some((from, at)),
        ExprKind::Call(call)
            if call.name.text == "element"
                && let [from, at] = &call.arguments[..] =>
        {
            Some((from, at))
        }
        _ => None,
    }
}

/// How a reference spells a resource, a data source or a module call.
pub(super) fn name(node: &Node) -> Option<String> {
    match &node.kind {
        NodeKind::Resource(it) => Some(it.name.block.to_string()),
        NodeKind::CallStart { .. } => Some(format!("module.{}", node.name)),
        _ => None,
    }
}

impl<'a> ModuleCode<'a> {
    /// The module that declares `node`.
    pub fn around(config: &'a Config, node: NodeId) -> ModuleCode<'a> {
        ModuleCode { config, module: config[node].module }
    }

    pub fn blocks(self) -> &'a [Block] {
        &self.config[self.module].blocks
    }

    pub fn text(self, span: Span) -> &'a str {
        self.config.sources[span.file].text.get(span.range()).unwrap_or_default()
    }

    /// The refusal for a use of instance keys at `span` that cannot be rewritten.
    pub fn in_use(self, span: Span) -> Refusal {
        let place = self.config.sources.place(span);
        Refusal::KeysInUse(format!("{}:{}", place.file.path.display(), place.line()))
    }

    pub fn declarations(self) -> impl Iterator<Item = Declared<'a>> {
        let blocks: BTreeMap<Span, &Block> = self.blocks().iter().map(|it| (it.span, it)).collect();
        let nodes = self.config.nodes_of(self.module);
        nodes.filter_map(move |(node, declaration)| {
            Some(Declared {
                node,
                name: name(declaration)?,
                block: blocks.get(&declaration.extent)?,
            })
        })
    }

    pub fn declared(self, node: NodeId) -> Option<Declared<'a>> {
        let declaration = &self.config[node];
        Some(Declared {
            node,
            name: name(declaration)?,
            block: self.blocks().iter().find(|it| it.span == declaration.extent)?,
        })
    }

    /// The declaration that `expr` refers to.
    pub fn named_by(self, expr: &Expr) -> Option<Declared<'a>> {
        let wanted = declared_name(plain(expr))
            .filter(|it| !it.starts_with("var.") && !it.starts_with("local."))?;
        let mut candidates =
            self.config.nodes_of(self.module).filter(|it| wanted.ends_with(it.1.name.as_str()));
        self.declared(candidates.find(|it| name(it.1).as_ref() == Some(&wanted))?.0)
    }

    pub fn local(self, name: &str) -> Option<&'a Expr> {
        self.blocks().iter().filter(|it| it.kind.text == "locals").find_map(|it| it.body.get(name))
    }

    /// Chooses the name of a local that is to hold the expression `value`. Returns `name`, with a
    /// number appended if a local of that name already holds another expression.
    pub fn free_local(self, name: &str, value: &str) -> String {
        let mut names = [name.to_owned()].into_iter().chain((2..).map(|it| format!("{name}_{it}")));
        let words = |text: &'_ str| text.split_whitespace().collect::<String>();
        let is_free = |name: &String| {
            self.local(name).is_none_or(|it| words(self.text(it.span)) == words(value))
        };
        names.find(is_free).unwrap_or_default()
    }

    /// Follows references to locals, and returns the expression that defines `expr`.
    pub fn definition(self, expr: &'a Expr) -> &'a Expr {
        let local = reference(plain(expr)).filter(|(root, _)| *root == "local");
        local.and_then(|(_, name)| self.local(name)).map_or(plain(expr), |it| self.definition(it))
    }

    /// Splits the splat `X[*].a.b` or `X.*.a.b` into the expression `X` and the text `.a.b`.
    pub fn splat(self, expr: &'a Expr) -> Option<(&'a Expr, &'a str)> {
        let ExprKind::Splat { source, .. } = &plain(expr).kind else { return None };
        let rest = self.text(Span { start: source.span.end, ..plain(expr).span });
        Some((
            source,
            rest.strip_prefix("[*]").or(rest.strip_prefix(".*")).filter(|it| !it.contains('*'))?,
        ))
    }

    /// Whether `expr` is always a list, and never a map or a set.
    pub fn is_list(self, expr: &'a Expr) -> bool {
        let expr = self.definition(expr);
        match (&expr.kind, reference(expr)) {
            (ExprKind::Tuple(_), _) => true,
            (ExprKind::For(each), _) => each.key.is_none(),
            (ExprKind::Call(call), _) => LIST_FUNCTIONS.contains(&call.name.text.as_str()),
            (_, Some(("var", name))) => self.config.nodes_of(self.module).any(|(_, it)| {
                matches!(&it.kind, NodeKind::Variable(variable) if it.name == name && matches!(variable.constraint.ty(), Type::List(_)))
            }),
            _ => false,
        }
    }
}
