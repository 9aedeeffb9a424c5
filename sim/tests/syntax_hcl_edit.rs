//! Agreement with hcl-edit, an independent parser. Its tree is turned into ours and both are
//! printed, which shows any difference in grouping as parentheses.
#![cfg(test)]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hcl_edit::expr::{self as theirs, Expression, ObjectKey, TraversalOperator};
use hcl_edit::template::{Directive, Element, Strip};
use hcl_edit::{Decorated, Ident, structure};
use tfchurn_sim::source::{FileId, Span};
use tfchurn_sim::syntax::*;
use tfchurn_sim::value::Text;

#[test]
fn agrees_on_snippets() {
    for source in [
        "a = 1 - 2 - 3 * 4 % 5 / 6 + -b",
        "a = !b && c || d == e != f && g <= h",
        "a = b ? c ? 1 : 2.5 : (d > 1e3) ? null : true",
        "a = [b.*.c[0], b.*.c.0, b[*].c[0].d, b[*].c[*].d, b.0.c, b[c][\"d\"]]",
        "a = { b = 1, \"c d\" : 2\n (e) = 3, null = 4, f.g = {} }",
        "a = provider::b::c(d(), [1, 2]...)",
        "a = [for b in c : { for k, v in b : k => v... if v } if b]",
        r#"a = ["", "\u00e9\n$${b}", "${b}", "b ${~ c ~} d${"e"}"]"#,
        r#"a = "%{ if b ~} c %{~ else } d %{ endif }%{ for k, v in e } ${v} %{~ endfor }""#,
        "a = <<E\n b\\n\n${c~}\n\n d\nE\nb = <<-E\n    c\n\n      ${d}\n  E\n",
        "# a\nb \"c\" d {\n  e { f = 1 } // g\n  /* h */ e {}\n}\n",
    ] {
        assert_eq!(compare(source), Ok("agree"), "{source}");
    }
}

#[test]
fn differs_only_where_hcl_edit_departs_from_terraform() {
    for (source, fault) in [
        ("a = { b = 1, b = 2 }", "hcl-edit refuses a repeated key"),
        ("a = { for k in x : k => a ? b :\n c }", "hcl-edit refuses a line break"),
        ("a = <<-E\n  %{if b}\n  c\n  %{endif}\nE\n", "hcl-edit leaves indent in a heredoc"),
    ] {
        assert_eq!(compare(source), Ok(fault), "{source}");
    }
}

#[test]
#[ignore = "needs a folder of Terraform projects, named by TFCHURN_CHECKOUTS"]
fn agrees_on_checkouts() {
    let folder = std::env::var_os("TFCHURN_CHECKOUTS").expect("TFCHURN_CHECKOUTS is not set");
    let mut counts = BTreeMap::new();
    for path in terraform_files(Path::new(&folder)) {
        let outcome = compare(&std::fs::read_to_string(&path).unwrap());
        let outcome = outcome.inspect_err(|why| println!("{}: {why}", path.display()));
        *counts.entry(outcome.unwrap_or("disagree")).or_insert(0) += 1;
    }
    println!("{counts:#?}");
    assert!(counts.contains_key("agree") && !counts.contains_key("disagree"));
}

fn terraform_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let path = entry.path();
        if entry.file_type().unwrap().is_dir() {
            files.extend(terraform_files(&path));
        } else if path.is_file() && path.extension().is_some_and(|extension| extension == "tf") {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// Returns `agree`, or the known bug in hcl-edit that explains a difference.
fn compare(source: &str) -> Result<&'static str, String> {
    let ours = parse_body(source, FileId(0)).map_err(|fault| format!("{fault:?}"))?.to_string();
    let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let theirs = match hcl_edit::parser::parse_body(&source) {
        Ok(parsed) => body(&parsed).to_string(),
        Err(error) => return known_refusal(&source, &error, &ours).ok_or(error.to_string()),
    };
    if ours == theirs {
        return Ok("agree");
    }
    let unindented = |text: &str| {
        let lines = text.split("\\n").flat_map(|line| line.split(['"', '}']));
        lines.map(|line| line.trim_start_matches(' ').trim_start_matches("\\t")).collect::<String>()
    };
    let is_blank = |line: &str| !line.is_empty() && line.trim().is_empty();
    let can_misindent =
        source.contains("<<-") && (source.contains("%{") || source.lines().any(is_blank));
    if can_misindent && unindented(&ours) == unindented(&theirs) {
        return Ok("hcl-edit leaves indent in a heredoc");
    }
    Err(format!("{:#?}", ours.lines().zip(theirs.lines()).find(|(ours, theirs)| ours != theirs)))
}

/// Explains why hcl-edit rejects `source`. A line break is blamed only if hcl-edit agrees once each
/// attribute is on one line.
fn known_refusal(
    source: &str,
    error: &hcl_edit::parser::Error,
    ours: &str,
) -> Option<&'static str> {
    if error.message().contains("duplicate") || error.message().contains("redefined") {
        return Some("hcl-edit refuses a repeated key");
    }
    let line = source.lines().nth(error.location().line() - 1)?;
    let agrees = body(&hcl_edit::parser::parse_body(ours).ok()?).to_string() == ours;
    let breaks = line.contains("=>") || line.trim_end().ends_with(['!', '-', '?', ':']);
    (agrees && breaks).then_some("hcl-edit refuses a line break")
}

fn name(text: &str) -> Name {
    Name { text: text.into(), span: Span::default() }
}

fn node(kind: ExprKind) -> Expr {
    Expr { kind, span: Span::default() }
}

fn body(from: &structure::Body) -> Body {
    let attribute = |from: &structure::Attribute| Attribute {
        name: name(&from.key),
        value: expression(&from.value),
    };
    let block = |from: &structure::Block| Block {
        kind: name(&from.ident),
        labels: from.labels.iter().map(|label| name(label)).collect(),
        body: body(&from.body),
        span: Span::default(),
    };
    Body {
        attributes: from.attributes().map(attribute).collect(),
        blocks: from.blocks().map(block).collect(),
    }
}

fn expression(from: &Expression) -> Expr {
    let boxed = |from: &Expression| Box::new(expression(from));
    node(match from {
        Expression::Null(_) => ExprKind::Null,
        Expression::Bool(flag) => ExprKind::Bool(**flag),
        Expression::Number(number) => {
            let written =
                number.as_repr().map_or(number.value().to_string(), |raw| raw.to_string());
            ExprKind::Number(written.parse().unwrap())
        }
        Expression::String(text) => ExprKind::String(text.as_str().into()),
        Expression::Array(items) => ExprKind::Tuple(items.iter().map(expression).collect()),
        Expression::Object(entries) => ExprKind::Object(
            entries.iter().map(|(from, value)| (key(from), expression(value.expr()))).collect(),
        ),
        Expression::StringTemplate(elements) => template(elements.iter()),
        Expression::HeredocTemplate(heredoc) => template(heredoc.template.iter()),
        Expression::Parenthesis(inner) => ExprKind::Parentheses(boxed(inner.inner())),
        Expression::Variable(variable) => ExprKind::Variable(variable.as_str().into()),
        Expression::Conditional(inner) => ExprKind::Conditional {
            condition: boxed(&inner.cond_expr),
            then: boxed(&inner.true_expr),
            otherwise: boxed(&inner.false_expr),
        },
        Expression::FuncCall(call) => {
            let words = call.name.namespace.iter().chain([&call.name.name]);
            ExprKind::Call(Box::new(Call {
                name: name(&words.map(|word| word.as_str()).collect::<Vec<_>>().join("::")),
                arguments: call.args.iter().map(expression).collect(),
                spreads: call.args.expand_final(),
            }))
        }
        Expression::Traversal(inner) => {
            return traversal(expression(&inner.expr), &inner.operators);
        }
        Expression::UnaryOp(inner) => match *inner.operator {
            theirs::UnaryOperator::Neg => {
                ExprKind::Unary(UnaryOperator::Negate, boxed(&inner.expr))
            }
            theirs::UnaryOperator::Not => ExprKind::Unary(UnaryOperator::Not, boxed(&inner.expr)),
        },
        Expression::BinaryOp(inner) => {
            let operator = operator(inner.operator.as_str());
            ExprKind::Binary(operator, boxed(&inner.lhs_expr), boxed(&inner.rhs_expr))
        }
        Expression::ForExpr(inner) => ExprKind::For(Box::new(For {
            header: header(
                &inner.intro.key_var,
                &inner.intro.value_var,
                &inner.intro.collection_expr,
            ),
            key: inner.key_expr.as_ref().map(expression),
            value: expression(&inner.value_expr),
            groups: inner.grouping,
            filter: inner.cond.as_ref().map(|filter| expression(&filter.expr)),
        })),
    })
}

fn operator(symbol: &str) -> BinaryOperator {
    use BinaryOperator::*;
    let logic = [Or, And, Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual];
    let mut all = logic.into_iter().chain([Add, Subtract, Multiply, Divide, Modulo]);
    all.find(|operator| operator.symbol() == symbol).unwrap()
}

fn key(from: &ObjectKey) -> Expr {
    match from {
        ObjectKey::Ident(word) => node(ExprKind::String(word.as_str().into())),
        ObjectKey::Expression(Expression::Null(_)) => node(ExprKind::String("null".into())),
        ObjectKey::Expression(other) => expression(other),
    }
}

fn header(key: &Option<Decorated<Ident>>, value: &Ident, collection: &Expression) -> ForHeader {
    ForHeader {
        key_name: key.as_ref().map(|key| key.as_str().into()),
        value_name: value.as_str().into(),
        collection: expression(collection),
    }
}

/// hcl-edit lists the steps flat, so this decides which of them a splat applies to.
fn traversal(source: Expr, steps: &[Decorated<TraversalOperator>]) -> Expr {
    use TraversalOperator::*;
    let Some((step, mut rest)) = steps.split_first() else { return source };
    let source = Box::new(source);
    let kind = match step.value() {
        GetAttr(word) => ExprKind::Attribute(source, name(word)),
        Index(key) => ExprKind::Index(source, Box::new(expression(key))),
        LegacyIndex(at) => {
            ExprKind::Index(source, Box::new(node(ExprKind::Number((**at as usize).into()))))
        }
        splat @ (AttrSplat(_) | FullSplat(_)) => {
            let reached = rest.iter().take_while(|step| {
                matches!(
                    (splat, step.value()),
                    (FullSplat(_), _) | (_, GetAttr(_) | LegacyIndex(_))
                )
            });
            let each = rest.split_off(..reached.count()).unwrap();
            ExprKind::Splat { source, each: Box::new(traversal(node(ExprKind::SplatItem), each)) }
        }
    };
    traversal(node(kind), rest)
}

fn template<'a>(elements: impl Iterator<Item = &'a Element>) -> ExprKind {
    let elements: Vec<_> = elements.collect();
    match elements[..] {
        [Element::Interpolation(lone)] => ExprKind::Interpolation(Box::new(expression(&lone.expr))),
        _ => ExprKind::Template(parts(elements, Strip::None, Strip::None)),
    }
}

/// hcl-edit records `~` without applying it, so this applies it. `before` and `after` are the strip
/// marks of the sequences that enclose the elements.
fn parts<'a>(
    elements: impl IntoIterator<Item = &'a Element>,
    mut before: Strip,
    after: Strip,
) -> Vec<TemplatePart> {
    let mut parts = Vec::new();
    let mut elements = elements.into_iter().peekable();
    while let Some(element) = elements.next() {
        parts.push(match element {
            Element::Literal(text) => {
                let next = elements.peek().map_or(after, |next| marks(next).0);
                TemplatePart::Literal(stripped(text, before.strip_end(), next.strip_start()))
            }
            Element::Interpolation(inner) => TemplatePart::Interpolation(expression(&inner.expr)),
            Element::Directive(inner) => directive(inner),
        });
        before = marks(element).1;
    }
    parts.retain(|part| !matches!(part, TemplatePart::Literal(text) if text.is_empty()));
    parts
}

fn directive(from: &Directive) -> TemplatePart {
    match from {
        Directive::If(inner) => {
            let (start, middle, end) = (&inner.if_expr, &inner.else_expr, inner.endif_expr.strip);
            let after_then = middle.as_ref().map_or(end, |middle| middle.strip);
            TemplatePart::If {
                condition: expression(&start.cond_expr),
                then: parts(&start.template, start.strip, after_then),
                otherwise: parts(
                    middle.iter().flat_map(|middle| &middle.template),
                    after_then,
                    end,
                ),
            }
        }
        Directive::For(inner) => {
            let start = &inner.for_expr;
            TemplatePart::For {
                header: header(&start.key_var, &start.value_var, &start.collection_expr),
                body: parts(&start.template, start.strip, inner.endfor_expr.strip),
            }
        }
    }
}

/// The strip marks (`~`) on an element's first and last sequence.
fn marks(element: &Element) -> (Strip, Strip) {
    match element {
        Element::Literal(_) => (Strip::None, Strip::None),
        Element::Interpolation(inner) => (inner.strip, inner.strip),
        Element::Directive(inner) => match &**inner {
            Directive::If(inner) => (inner.if_expr.strip, inner.endif_expr.strip),
            Directive::For(inner) => (inner.for_expr.strip, inner.endfor_expr.strip),
        },
    }
}

fn stripped(text: &str, at_start: bool, at_end: bool) -> Text {
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    if let Some(first) = lines.first_mut().filter(|_| at_start) {
        *first = first.trim_start();
    }
    if let Some(last) = lines.last_mut().filter(|_| at_end) {
        *last = last.trim_end();
    }
    lines.concat().into()
}
