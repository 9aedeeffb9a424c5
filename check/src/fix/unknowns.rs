//! Rewrites that give the same value by a way which a plan can follow.

use tfchurn_sim::config::NodeId;
use tfchurn_sim::provider::Derivation;
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{BinaryOperator, Expr, ExprKind};

use super::code::{Code, Declared, pick, plain, reference};
use super::draft::Draft;

/// No two instances share one of these, and none is empty.
const IDENTIFIERS: [&str; 3] = [".arn", ".id", ".self_link"];

/// For the arguments of `victim`, and the locals that they read.
pub(super) fn draft(code: Code, victim: NodeId) -> Option<Draft> {
    let victim = code.declared(victim)?;
    let (mut draft, mut done) = (Draft::default(), Vec::<Span>::new());
    let mut pending = Vec::from_iter(victim.block.body.expressions().into_iter().rev());
    while let Some(expr) = pending.pop() {
        if done.iter().any(|it| it.contains(expr.span)) {
            continue;
        }
        let new = picked_first(code, &victim, expr)
            .or_else(|| without_filter(code, expr))
            .or_else(|| configured(code, expr))
            .or_else(|| inherited(code, &victim, expr, &mut draft));
        if let Some(new) = new {
            draft.replace(code.config, expr.span, new);
            done.push(expr.span);
        } else if let Some(("local", name)) = reference(expr) {
            pending.extend(code.local(name).into_iter().flat_map(Expr::descendants).rev());
        }
    }
    (!done.is_empty()).then_some(draft)
}

fn call<'a>(expr: &'a Expr, name: &str) -> Option<&'a [Expr]> {
    let ExprKind::Call(call) = &plain(expr).kind else { return None };
    (call.name.text == name && !call.spreads).then_some(&call.arguments)
}

/// The counted resource whose identifiers `expr` lists.
fn identifiers<'a>(code: Code<'a>, expr: &'a Expr) -> Option<Declared<'a>> {
    let (source, _) = code.splat(code.definition(expr)).filter(|it| IDENTIFIERS.contains(&it.1))?;
    code.named_by(source)
        .filter(|it| it.block.kind.text == "resource" && it.block.body.get("count").is_some())
}

/// `compact(ids)` and its like leave a list of identifiers as it is, and only hide it from a plan.
fn without_filter(code: Code, expr: &Expr) -> Option<String> {
    let inner = match &expr.kind {
        ExprKind::Call(own)
            if matches!(&*own.name.text, "compact" | "distinct" | "try") && !own.spreads =>
        {
            own.arguments.first()?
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
    // A full splat would take in an index that follows it.
    let is_indexed =
        code.config.sources[expr.span.file].text[expr.span.range().end..].starts_with(['[', '.']);
    Some(if is_indexed && text.contains("[*]") { format!("({text})") } else { text })
}

fn has_same_count(code: Code, one: &Declared, other: &Declared) -> bool {
    let [own, its] =
        [one, other].map(|it| it.block.body.get("count").map(|it| code.text(plain(it).span)));
    own.is_some() && (own == its || own == Some(&format!("length({})", other.name)))
}

/// `element(f(X[*].id), count.index)`, where `f` changes nothing and `X` has an instance for each of
/// the victim's, is `X[count.index].id`.
fn picked_first<'a>(code: Code<'a>, victim: &Declared, expr: &'a Expr) -> Option<String> {
    let (from, _) = pick(expr).filter(|it| reference(it.1) == Some(("count", "index")))?;
    let mut inner = plain(from);
    loop {
        let rejoined =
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
            .or_else(rejoined)
        else {
            break;
        };
        inner = plain(next);
    }
    let source = identifiers(code, inner)
        .filter(|it| inner.span != plain(from).span && has_same_count(code, victim, it))?;
    Some(format!("{}[count.index]{}", source.name, code.splat(code.definition(inner))?.1))
}

/// The resource and the attribute in `X.a`, `X[k].a` or `X[*].a`, and the expression for its instance.
fn attribute<'a>(code: Code<'a>, expr: &'a Expr) -> Option<(Declared<'a>, &'a str, &'a Expr)> {
    let (instance, name) = match (&expr.kind, code.splat(expr)) {
        (ExprKind::Splat { .. }, Some((source, rest))) => (source, rest.strip_prefix('.')?),
        (ExprKind::Attribute(base, name), _) => (&**base, name.text.as_str()),
        _ => return None,
    };
    let whole = if let ExprKind::Index(whole, _) = &instance.kind { whole } else { instance };
    Some((code.named_by(whole).filter(|it| it.block.kind.text == "resource")?, name, instance))
}

/// An attribute that only repeats an argument is unknown in a plan, where the argument is not.
fn configured(code: Code, expr: &Expr) -> Option<String> {
    let (source, name, _) = attribute(code, expr)?;
    let Some(Derivation::Copy { of }) =
        &code.config[source.node].resource()?.schema.field(name)?.derivation
    else {
        return None;
    };
    Some(format!("{}{of}", code.text(expr.span).strip_suffix(name)?))
}

/// An instance's zone is that of its subnet, which a plan knows while the instance is replaced.
fn inherited<'a>(
    code: Code<'a>,
    victim: &Declared,
    expr: &'a Expr,
    draft: &mut Draft,
) -> Option<String> {
    let is_own_position = |it: &Expr| reference(it) == Some(("count", "index"));
    let from = pick(expr)
        .filter(|it| is_own_position(it.1) && code.splat(it.0).is_some())
        .map(|it| plain(it.0));
    let (source, name, instance) = attribute(code, from.unwrap_or(expr))?;
    let is_single = code.config[source.node].repetition()?.term().is_none();
    let is_paired = (from.is_some() || pick(instance).is_some_and(|it| is_own_position(it.1)))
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
    if draft.as_deployed.is_none() {
        let before = Span { end: given.name.span.start, ..given.name.span };
        draft.as_deployed.get_or_insert_default().replace(
            code.config,
            before,
            format!("{name} = {new}\n"),
        );
    }
    Some(new)
}
