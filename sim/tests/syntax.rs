//! Tests of the native syntax. Each row is source text and how its tree prints. Templates are
//! expected to parse as they do in Terraform 1.15.
#![cfg(test)]

use tfchurn_sim::source::{FileId, Span};
use tfchurn_sim::syntax::{Expr, ExprKind, parse_body, parse_expression, parse_template};

fn expression(source: &str) -> Expr {
    parse_expression(source, FileId(0)).unwrap_or_else(|fault| panic!("{source}: {fault}"))
}

fn check_expressions(rows: &[(&str, &str)]) {
    for (source, printed) in rows {
        assert_eq!(expression(source).to_string(), *printed, "{source}");
        assert_eq!(expression(&source.replace('\n', "\r\n")).to_string(), *printed, "{source}");
    }
}

fn check_bodies(rows: &[(&str, &str)]) {
    for (source, printed) in rows {
        for source in [source.to_string(), source.replace('\n', "\r\n")] {
            let body = parse_body(&source, FileId(0)).map(|body| body.to_string());
            assert_eq!(body.as_deref(), Ok(*printed), "{source}");
        }
    }
}

/// Shows the grouping, which printing leaves implicit.
fn grouped(expr: &Expr) -> String {
    match &expr.kind {
        ExprKind::Unary(operator, inner) => format!("({operator:?} {})", grouped(inner)),
        ExprKind::Binary(operator, left, right) => {
            format!("({} {} {})", grouped(left), operator.symbol(), grouped(right))
        }
        ExprKind::Conditional { condition, then, otherwise } => {
            format!("({} ? {} : {})", grouped(condition), grouped(then), grouped(otherwise))
        }
        ExprKind::Attribute(source, name) => format!("{}.{}", grouped(source), name.text),
        ExprKind::Index(source, key) => format!("{}[{key}]", grouped(source)),
        ExprKind::Splat { source, each } => format!("each({}, {})", grouped(source), grouped(each)),
        ExprKind::SplatItem => "it".to_owned(),
        _ => expr.to_string(),
    }
}

#[test]
fn operators_and_splats_group_as_in_terraform() {
    for (source, grouping) in [
        ("a - b - c", "((a - b) - c)"),
        ("a || b && c == d < e + f * g", "(a || (b && (c == (d < (e + (f * g))))))"),
        ("a % b - c >= d != e && f || g", "((((((a % b) - c) >= d) != e) && f) || g)"),
        ("!a.b && -c[0] + 1", "((Not a.b) && ((Negate c[0]) + 1))"),
        ("a-b -1", "(a-b - 1)"),
        ("a ? b ? 1 : 2 : c ? 3 : 4", "(a ? (b ? 1 : 2) : (c ? 3 : 4))"),
        ("a.0.1.id", "a[0][1].id"),
        ("a.*.id[0]", "each(a, it.id)[0]"),
        ("a.*.id.0", "each(a, it.id[0])"),
        ("a[*].id[0]", "each(a, it.id[0])"),
        ("a[*].b[*].c", "each(a, each(it.b, it.c))"),
        ("a.*.b[*].c", "each(each(a, it.b), it.c)"),
        ("a[ * ].b.*.c[0] * 2", "(each(a, each(it.b, it.c)[0]) * 2)"),
    ] {
        assert_eq!(grouped(&expression(source)), grouping, "{source}");
    }
}

#[test]
fn terms() {
    check_expressions(&[
        ("[1.50, 1e3, 1.e2, 25E-1, 007, 0x10]", "[1.5, 1000, 100, 2.5, 7, 16]"),
        ("12345678901234567890123", "12345678901234567890123"),
        ("[null, true, false, nullable,]", "[null, true, false, nullable]"),
        ("größe-1.名前", "größe-1.名前"),
        ("provider::x::f(\n1,\n)", "provider::x::f(1)"),
        ("f(a.b...) + g(1...) + h(a.*.b...)", "f(a.b...) + g(1...) + h(a[*].b...)"),
        ("!\n# why\na /* b\n*/ ? 1 // c\n: 2", "!a ? 1 : 2"),
        ("{ null = 1, true: 2, for_x = 3 }", "{ null = 1, true = 2, for_x = 3 }"),
        ("{\n(k) = 1\n\n\"a b\" = 2,\na.b = 3 }", "{ (k) = 1, \"a b\" = 2, a.b = 3 }"),
        ("{ a = 1, a = 2, for = 3 }", "{ a = 1, a = 2, \"for\" = 3 }"),
        ("[for k,v in x: v if k]", "[for k, v in x : v if k]"),
        ("{\nfor k in x : k => a ? b :\nc...\n}", "{ for k in x : k => a ? b : c... }"),
        ("[format, for-x]", "[format, for-x]"),
    ]);
}

#[test]
fn quoted_templates() {
    check_expressions(&[
        (r#""\n\t\"\\ \u00e9 \U0001F600""#, r#""\n\t\"\\ é 😀""#),
        (r#""e\u0301""#, "\"\u{e9}\""),
        (r#""$${a} %%{b} $$${c} $$ 5%""#, r#""$${a} %%{b} $$${c} $$ 5%""#),
        (r#""$ ${~a}%${b}""#, r#""\u0024${a}%${b}""#),
        (r#""a\n ${~ b ~} \n\t c""#, r#""a${b}c""#),
        (r#""${ "${a}" }""#, r#""${"${a}"}""#),
        (r#""${a~} ""#, r#"" ${~a}""#),
        (r#""%{ if a } b %{~ else ~} c %{ endif }""#, r#""%{if a} b%{else}c %{endif}""#),
        (r#""%{ for k, v in x }${v}%{ endfor }""#, r#""%{for k, v in x}${v}%{endfor}""#),
        (r#""${f(\"a\", \"${g(\"b\")}\")}""#, r#""${f("a", "${g("b")}")}""#),
        ("\"${\n  a +\n  b\n}\"", r#""${a + b}""#),
    ]);
}

#[test]
fn only_a_template_that_needs_evaluating_is_one() {
    assert!(matches!(expression(r#""a$${b}""#).kind, ExprKind::String(text) if text == "a${b}"));
    assert!(matches!(expression("<<E\na\nb\nE").kind, ExprKind::String(_)));
    assert!(matches!(expression(r#""${~ a ~}""#).kind, ExprKind::Interpolation(_)));
    assert!(matches!(expression(r#"" ${~ a}""#).kind, ExprKind::Template(_)));
}

#[test]
fn heredocs() {
    check_expressions(&[
        ("<<E\nE", r#""""#),
        ("<<E\n a\\n \"$${b}\"\nEE\nE x\n  E  \n", r#"" a\\n \"$${b}\"\nEE\nE x\n""#),
        ("<<E\n${a}E\nE", r#""${a}E\n""#),
        ("<<E\n${<<F\nE\nF\n}\nE", r#""${"E\n"}\n""#),
        ("<<E\n${a~}\n\n b \n${~c}\nE", r#""${a}\n b${c}\n""#),
        ("<<-E\n    a\n  \n\n      b\n  E", r#""a\n  \n\n  b\n""#),
        ("<<-E\n  a\n${b}\n  E", r#""  a\n${b}\n""#),
        ("<<-E\n  %{if a}\n  b\n  %{endif}\n  E", r#""%{if a}\nb\n%{endif}\n""#),
        ("<<-E\n  a\n  %{if b~}\n  c\n   d\n  %{endif~}\nE", r#""a\n%{if b}  c\n d\n%{endif}""#),
        ("<<-E\n  a\n  %{~if b}\n  c\n  %{~endif}\nE", r#""  a\n%{if b}\n  c\n%{endif}\n""#),
        ("<<-E\n    a\n${~b}\n    c\n  E", r#""a${b}\nc\n""#),
    ]);
}

#[test]
fn bare_templates() {
    for (source, printed) in [
        ("", r#""""#),
        ("\u{feff}${a}", r#""${a}""#),
        ("\"a\\n\"\r\n$${b}", r#""\"a\\n\"\r\n$${b}""#),
        ("a \n \n %{~ if b ~} \n \n c%{ endif }", r#""a \n \n%{if b} \n c%{endif}""#),
    ] {
        assert_eq!(parse_template(source, FileId(0)).unwrap().to_string(), printed);
    }
}

#[test]
fn bodies() {
    check_bodies(&[
        ("", ""),
        ("\u{feff}# a\n// b\n/* c */ a = 1 # d\nb = 2 // e", "a = 1\nb = 2\n"),
        ("a = <<E\nx\nE\nb = <<E\ny\nE", "a = \"x\\n\"\nb = \"y\\n\"\n"),
        ("a = [<<E\nx\nE\n, (1\n+ 2)]\n", "a = [\"x\\n\", (1 + 2)]\n"),
        ("a = {\n b = c\n (d) = 1\n}\n", "a = { b = c, (d) = 1 }\n"),
        ("a \"b\" {\n c {}\n c { d = 1 }\n}", "a \"b\" {\n  c {}\n  c {\n    d = 1\n  }\n}\n"),
    ]);
}

#[test]
fn bodies_of_terraform_0_11() {
    check_bodies(&[
        ("tags { \"Name\" = 1, \"a:b\" = 2 }", "tags {\n  Name = 1\n  \"a:b\" = 2\n}\n"),
        ("locals\n\n{ a = 1 }", "locals {\n  a = 1\n}\n"),
        ("a {\n b = 1,\n c = 2, d = 3 }", "a {\n  b = 1\n  c = 2\n  d = 3\n}\n"),
        ("a { b = \"x\" c = 2 }", "a {\n  b = \"x\"\n  c = 2\n}\n"),
        ("\"resource\" a b {}", "resource \"a\" \"b\" {}\n"),
    ]);
}

#[test]
fn spans_are_true_to_the_given_text() {
    let source = "\u{feff}é \"l\" {\r\n  a = -f(x).y[*].z  # c\r\n  b = <<E\r\nx\r\n  E \r\n} \r\n";
    let text = |span: Span| &source[span.range()];
    let block = &parse_body(source, FileId(3)).unwrap().blocks[0];
    assert_eq!(block.span.file, FileId(3));
    assert_eq!(text(block.header()), "é \"l\"");
    assert!(text(block.span).ends_with('}'));
    assert_eq!(text(block.body.get("a").unwrap().span), "-f(x).y[*].z");
    assert_eq!(text(block.body.get("b").unwrap().span), "<<E\r\nx\r\n  E");
}
