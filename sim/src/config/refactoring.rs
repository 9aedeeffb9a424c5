//! Loads `moved`, `removed` and `import` blocks.

use super::Loader;
use super::{Config, ModuleId, NodeId, NodeKind, RepetitionKind, values};
use crate::address::{Key, Pattern, ResourceName};
use crate::diagnostic::SpanError;
use crate::semantics::Feature;
use crate::source::Span;
use crate::syntax::{Block, Expr, ExprKind};
use crate::value::Text;

/// A `moved` block. `from` and `to` are relative to each instance of the module `within`.
#[derive(Clone, Debug)]
pub struct Move {
    /// The path of the module that has the block.
    pub within: Vec<Text>,
    /// The old address.
    pub from: Pattern,
    /// The new address.
    pub to: Pattern,
    /// The block's header.
    pub span: Span,
}

impl Move {
    /// Whether the move is of a single instance, which it is if either address ends in a key.
    /// Otherwise every instance moves and keeps its key.
    pub(crate) fn is_of_one_instance(&self) -> bool {
        [&self.from, &self.to].into_iter().any(|end| last_key(end) != Some(&Key::None))
    }

    /// Returns the resource or the module call that `from` names, if it is still declared. For a
    /// move of one instance, the key in `from` must also fit the block: a number for `count`, a
    /// string for `for_each`, and otherwise none.
    pub(super) fn declared_source(&self, config: &Config) -> Option<NodeId> {
        let node = config.declaration_of(&self.within, &self.from)?;
        let has_kind_of_key = matches!(
            (config[node].repetition()?.kind(), last_key(&self.from)?),
            (RepetitionKind::Single, Key::None)
                | (RepetitionKind::Count, Key::Index(_))
                | (RepetitionKind::ForEach, Key::Name(_))
        );
        (has_kind_of_key || !self.is_of_one_instance()).then_some(node)
    }
}

impl Config {
    /// Returns the resource or the module call that `pattern` names in the module `within`,
    /// whatever its keys.
    pub(crate) fn declaration_of(&self, within: &[Text], pattern: &Pattern) -> Option<NodeId> {
        let inner = pattern.modules.iter().map(|(name, _)| name);
        let mut modules: Vec<Text> = within.iter().chain(inner).cloned().collect();
        if let Some((block, _)) = &pattern.resource {
            return self.node_of(&ResourceName { modules, block: block.clone() });
        }
        let name = modules.pop()?;
        let caller = self.modules.iter().find(|it| it.path == modules)?;
        let mut nodes = caller.nodes.clone().map(NodeId);
        nodes.find(|&it| {
            self[it].name == name && matches!(self[it].kind, NodeKind::CallStart { .. })
        })
    }
}

fn last_key(pattern: &Pattern) -> Option<&Key> {
    pattern.resource.as_ref().map(|(_, key)| key).or(pattern.modules.last().map(|(_, key)| key))
}

/// A `removed` block.
#[derive(Clone, Debug)]
pub struct Removal {
    /// The address that is removed, from the root.
    pub from: Pattern,
    /// Whether the objects are destroyed. If not, they are only dropped from the state.
    pub destroys: bool,
    /// The block's header.
    pub span: Span,
}

/// The address that a `from` or `to` argument names.
fn endpoint(block: &Block, name: &str) -> Result<Pattern, SpanError> {
    let expr = block
        .body
        .get(name)
        .ok_or_else(|| SpanError::new(block.header(), format!("`{name}` is required")))?;
    Pattern::from_expr(expr)
        .ok_or_else(|| SpanError::new(expr.span, "expected the address of a resource or a module"))
}

impl Loader {
    pub(super) fn moved(&mut self, module: ModuleId, block: &Block) -> Result<(), SpanError> {
        let (from, to) = (endpoint(block, "from")?, endpoint(block, "to")?);
        if from.resource.is_some() != to.resource.is_some() {
            return Err(SpanError::new(
                block.header(),
                "a resource and a module cannot move to each other",
            ));
        }
        self.features.add(Feature::Moved);
        self.moves.push(Move {
            within: self.modules[module.0].path.clone(),
            from,
            to,
            span: block.header(),
        });
        Ok(())
    }

    pub(super) fn removed(&mut self, module: ModuleId, block: &Block) -> Result<(), SpanError> {
        let mut from = endpoint(block, "from")?;
        let mut keys =
            from.modules.iter().map(|it| &it.1).chain(from.resource.iter().map(|it| &it.1));
        if keys.any(|it| *it != Key::None) {
            return Err(SpanError::new(
                block.header(),
                "a `removed` block names a whole resource or module, so its address cannot have an instance key",
            ));
        }
        self.features.add(Feature::Removed);
        from.modules
            .splice(..0, self.modules[module.0].path.iter().map(|name| (name.clone(), Key::None)));
        let lifecycle = block.body.blocks_of("lifecycle").next();
        let destroys = lifecycle.map(|it| values::flag(&it.body, "destroy")).transpose()?.flatten();
        // Where the block does not say, Terraform destroys and OpenTofu forgets.
        let destroys = destroys.unwrap_or(!self.options.reads_tofu);
        self.removals.push(Removal { from, destroys, span: block.header() });
        Ok(())
    }

    pub(super) fn import(&mut self, module: ModuleId, block: &Block) -> Result<(), SpanError> {
        let to = block
            .body
            .get("to")
            .ok_or_else(|| SpanError::new(block.header(), "`to` is required"))?;
        self.features.add(Feature::Import);
        let pattern = Pattern::from_expr(&without_computed_keys(to));
        self.imports.extend(pattern.filter(|it| it.resource.is_some() && module == ModuleId::ROOT));
        Ok(())
    }
}

fn without_computed_keys(expr: &Expr) -> Expr {
    let kind = match &expr.kind {
        ExprKind::Index(base, key) if Key::literal(key).is_none() => {
            return without_computed_keys(base);
        }
        ExprKind::Index(base, key) => {
            ExprKind::Index(Box::new(without_computed_keys(base)), key.clone())
        }
        ExprKind::Attribute(base, name) => {
            ExprKind::Attribute(Box::new(without_computed_keys(base)), name.clone())
        }
        other => other.clone(),
    };
    Expr { kind, span: expr.span }
}
