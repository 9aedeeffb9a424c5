//! Fixes a needless replacement with an equivalent expression whose value is known while planning.
//!
//! For example, `compact(aws_instance.node[*].id)` becomes `aws_instance.node[*].id`.

use tfchurn_sim::config::NodeId;
use tfchurn_sim::provider::Derivation;
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{BinaryOperator, Expr, ExprKind};

use super::code::{Declared, ModuleCode, pick, plain, reference};
use super::draft::Draft;

/// Attributes that are unique to an instance and never empty.
const IDENTIFIERS: [&str; 3] = [".arn", ".id", ".self_link"];

/// Rewrites the arguments of `victim`, and the locals that they read.
pub(super) fn draft(code: ModuleCode, victim: NodeId) -> Option<Draft> {
    let victim = code.declared(victim)?;
    let (mut draft, mut rewritten_spans) = (Draft::default(), Vec::<Span>::new());
    let mut pending = Vec::from_iter(victim.block.body.expressions().into_iter().rev());
    while let Some(expr) = pending.pop() {
        if rewritten_spans.iter().any(|it| it.contains(expr.span)) {
            continue;
        }
        let new = indexed_directly(code, &victim, expr)
            .or_else(|| without_filter(code, expr))
            .or_else(|| copied_argument(code, expr))
            .or_else(|| inherited(code, &victim, expr, &mut draft));
        if let Some(new) = new {
            draft.replace(code.config, expr.span, new);
            rewritten_spans.push(expr.span);
        } else if let Some(("local", name)) = reference(expr) {
            pending.extend(code.local(name).into_iter().flat_map(Expr::descendants).rev());
        }
    }
    (!rewritten_spans.is_empty()).then_some(draft)
}

fn call<'a>(expr: &'a Expr, name: &str) -> Option<&'a [Expr]> {
    let ExprKind::Call(call) = &plain(expr).kind else { return None };
    (call.name.text == name && !call.spreads).then_some(&call.arguments)
}

/// If `expr` is a splat such as `aws_instance.node[*].id`, over one of the `IDENTIFIERS` of a
/// resource with `count`, returns that resource.
fn identifiers<'a>(code: ModuleCode<'a>, expr: &'a Expr) -> Option<Declared<'a>> {
    let (source, _) = code.splat(code.definition(expr)).filter(|it| IDENTIFIERS.contains(&it.1))?;
    code.named_by(source)
        .filter(|it| it.block.kind.text == "resource" && it.block.body.get("count").is_some())
}

/// Drops `compact`, `distinct`, `try` or an equivalent `for` around a list of ids. Ids are unique
/// and never empty, so these leave the list unchanged. But they make the whole list unknown if one
/// element is unknown.
fn without_filter(code: ModuleCode, expr: &Expr) -> Option<String> {
    let inner = match &expr.kind {
        ExprKind::Call(call)
            if matches!(&*call.name.text, "compact" | "distinct" | "try") && !call.spreads =>
        {
            call.arguments.first()?
        }
        ExprKind::For(each) if each.key.is_none() => {
            let is_item = |it: &Expr| matches!(&it.kind, ExprKind::Variable(name) if *name == each.header.value_name);
            let ExprKind::Binary(BinaryOperator::NotEqual, item, blank) =
                &each.filter.as_ref()?.kind
            else {
                return None;
            };
            (is_item(&each.value)
                && is_item(item)
                && (blank.as_str() == Some("") || matches!(blank.kind, ExprKind::Null)))
            .then_some(&each.header.collection)?
        }
        _ => return None,
    };
    let text = without_filter(code, inner)
        .or_else(|| identifiers(code, inner).map(|_| code.text(inner.span).into()))?;
    // An index after `[*]` would apply to each element, so the splat needs parentheses.
    let is_indexed =
        code.config.sources[expr.span.file].text[expr.span.range().end..].starts_with(['[', '.']);
    Some(if is_indexed && text.contains("[*]") { format!("({text})") } else { text })
}

fn has_same_count(code: ModuleCode, one: &Declared, other: &Declared) -> bool {
    let [count, other_count] =
        [one, other].map(|it| it.block.body.get("count").map(|it| code.text(plain(it).span)));
    count.is_some() && (count == other_count || count == Some(&format!("length({})", other.name)))
}

/// Rewrites `element(f(X[*].id), count.index)` to `X[count.index].id`, if `f` does not change the
/// list and `X` has the same count as the victim.
fn indexed_directly<'a>(code: ModuleCode<'a>, victim: &Declared, expr: &'a Expr) -> Option<String> {
    let (from, _) = pick(expr).filter(|it| reference(it.1) == Some(("count", "index")))?;
    let mut inner = plain(from);
    loop {
        let list_inside_split_join =
            || match (call(inner, "split")?, call(call(inner, "split")?.get(1)?, "join")?) {
                ([one, _], [other, list])
                    if one.as_str() == Some(",") && other.as_str() == Some(",") =>
                {
                    Some(list)
                }
                _ => None,
            };
        let Some(next) = call(inner, "compact")
            .or(call(inner, "distinct"))
            .and_then(|it| it.first())
            .or_else(list_inside_split_join)
        else {
            break;
        };
        inner = plain(next);
    }
    let source = identifiers(code, inner)
        .filter(|it| inner.span != plain(from).span && has_same_count(code, victim, it))?;
    Some(format!("{}[count.index]{}", source.name, code.splat(code.definition(inner))?.1))
}

/// Splits `X.a`, `X[k].a` or `X[*].a` into the resource, the attribute and the instance's expression.
fn attribute<'a>(
    code: ModuleCode<'a>,
    expr: &'a Expr,
) -> Option<(Declared<'a>, &'a str, &'a Expr)> {
    let (instance, name) = match (&expr.kind, code.splat(expr)) {
        (ExprKind::Splat { .. }, Some((source, rest))) => (source, rest.strip_prefix('.')?),
        (ExprKind::Attribute(base, name), _) => (&**base, name.text.as_str()),
        _ => return None,
    };
    let whole = if let ExprKind::Index(whole, _) = &instance.kind { whole } else { instance };
    Some((code.named_by(whole).filter(|it| it.block.kind.text == "resource")?, name, instance))
}

/// If `expr` reads a computed attribute that is only a copy of one of the resource's arguments,
/// returns an expression that reads the argument instead. The argument is known while planning.
fn copied_argument(code: ModuleCode, expr: &Expr) -> Option<String> {
    let (source, name, _) = attribute(code, expr)?;
    let Some(Derivation::Copy { of }) =
        &code.config[source.node].resource()?.schema.field(name)?.derivation
    else {
        return None;
    };
    Some(format!("{}{of}", code.text(expr.span).strip_suffix(name)?))
}

/// If `expr` reads an attribute that a resource inherits from another, returns an expression that
/// reads it from that other resource. For example, an instance's zone is that of its subnet, and
/// the subnet's zone stays known while the instance is replaced.
fn inherited<'a>(
    code: ModuleCode<'a>,
    victim: &Declared,
    expr: &'a Expr,
    draft: &mut Draft,
) -> Option<String> {
    let is_count_index = |it: &Expr| reference(it) == Some(("count", "index"));
    let from = pick(expr)
        .filter(|it| is_count_index(it.1) && code.splat(it.0).is_some())
        .map(|it| plain(it.0));
    let (source, name, instance) = attribute(code, from.unwrap_or(expr))?;
    let is_single = code.config[source.node].repetition()?.term().is_none();
    let is_paired = (from.is_some() || pick(instance).is_some_and(|it| is_count_index(it.1)))
        && has_same_count(code, victim, &source);
    let facts = code.config[source.node]
        .resource()?
        .facts
        .as_ref()
        .filter(|_| (is_single || is_paired) && source.block.body.get(name).is_none())?;
    let given = facts.survives.get(name)?.iter().find_map(|it| source.block.body.attribute(it))?;
    let id = pick(plain(&given.value)).map_or(plain(&given.value), |it| it.0);
    let (parent, "id", _) = attribute(code, id)? else { return None };
    parent.block.body.get(name)?;
    let text = |start, end| code.text(Span { start, end, ..id.span });
    let whole = plain(&given.value).span;
    let new = format!(
        "{}{name}{}",
        text(whole.start, id.span.end).strip_suffix("id")?,
        text(id.span.end, whole.end)
    );
    if draft.deployed_code_edits.is_none() {
        let before = Span { end: given.name.span.start, ..given.name.span };
        draft.deployed_code_edits.get_or_insert_default().replace(
            code.config,
            before,
            format!("{name} = {new}\n"),
        );
    }
    Some(new)
}
