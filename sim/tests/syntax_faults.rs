//! Syntax errors. Each row marks the text to be underlined with `«` and `»`.
#![cfg(test)]

use tfchurn_sim::diagnostic::SpanError;
use tfchurn_sim::limits;
use tfchurn_sim::source::FileId;
use tfchurn_sim::syntax::{
    parse_body, parse_expression, parse_json_body, parse_json_values, parse_template,
};

fn check<T: std::fmt::Debug>(
    parse: fn(&str, FileId) -> Result<T, SpanError>,
    rows: &[(&str, &str)],
) {
    for (marked, message) in rows {
        let mut source = marked.replace(['«', '»'], "");
        let fault = parse(&source, FileId(0)).expect_err(marked);
        source.insert(fault.span.range().end, '»');
        source.insert(fault.span.range().start, '«');
        assert_eq!((source.as_str(), fault.to_string().as_str()), (*marked, *message));
    }
}

#[test]
fn what_is_unclosed_is_shown_where_it_opened() {
    let rows = [
        ("a «{»\n b {\n }\n", "unclosed `{`"),
        ("a {\n b = «[»1,\n}", "unclosed `[`"),
        ("a = f«(»1\nb = 2\nc = g()", "unclosed `(`"),
        ("a = «[»1,\nb = 2\n", "unclosed `[`"),
        ("a = «\"»b\nc = \"d\"", "unclosed string"),
        ("a = \"«${»b\"\n", "unclosed `${`"),
        ("a = \"«${»b + \"\n", "unclosed `${`"),
        ("a = «<<-EOT»\nb\nEOF\n", "unclosed heredoc; no line has only `EOT`"),
        ("a = 1 «/*» b", "unclosed comment"),
        ("a = \"«%{ if» b }%{ else }\"", "unclosed directive; add `%{ endif }`"),
    ];
    check(parse_body, &rows);
    check(parse_template, &[("«%{for» a in b}", "unclosed directive; add `%{ endfor }`")]);
}

#[test]
fn a_likely_cause_is_named() {
    let rows = [
        ("a = «“»b”", "curly quotes cannot enclose a string; use `\"`"),
        ("a = «\"»b”", "unclosed string; a curly quote does not close it"),
        ("a «'»b' {}", "single quotes cannot enclose a string; use `\"`"),
        ("a«\0» \0", "found a NUL byte; the file may be binary or UTF-16 rather than UTF-8"),
        ("«<<<<<<<» HEAD\n", "unresolved merge conflict"),
        ("a = [\n1,\n«<<<<<<<» HEAD\n", "unresolved merge conflict"),
        ("a = [1\n«=======»\n", "unresolved merge conflict"),
        ("a = «${»b}", "`${` can only be used inside a string"),
        ("a = «10.0.0.0»/8", "not a number; a string needs quotes"),
        ("a =«\u{a0}»1", "expected an expression, found the character U+00A0"),
    ];
    check(parse_body, &rows);
}

#[test]
fn bodies_and_expressions() {
    let rows = [
        ("a = 1\n«a» = 2", "`a` is already set"),
        ("a = 1\n«}»", "this `}` closes nothing"),
        ("a =«»\nb = 1", "expected an expression, found the end of the line"),
        ("a = b «c»", "expected the end of the line, found `c`"),
        ("a«:» 1", "expected `=` or `{`, found `:`"),
        ("a «\"${b}\"» {}", "a name or label cannot contain `${` or `%{`"),
        ("a = [1\n«2»]", "expected `,` or `]`, found `2`"),
        ("a = { b «1» }", "expected `=` after the key, found `1`"),
        ("a = f(b...«,» c)", "expected `)` after `...`, found `,`"),
        ("a = b ? c«»", "expected `:`, found the end of the text"),
        ("a = [for b «of» c : b]", "expected `in`, found `of`"),
        ("a = { for b in c : b «}»", "expected `=>`, found `}`"),
        ("a = b.*.c.«*»", "`.*` cannot follow another `.*`; use `[*]`"),
        ("a = «1e99999»", "past the limit of 10000 digits in a number"),
    ];
    check(parse_body, &rows);
    check(parse_expression, &[("1\n«2»", "expected the end of the expression, found `2`")]);
    let many: String = (0..40).map(|at| format!("a{at} = 1\n")).collect();
    check(parse_body, &[(&(many + "«a7» = 2"), "`a7` is already set")]);
}

#[test]
fn templates() {
    let rows = [
        (r#""a«\d»""#, r"`\d` is not an escape; write `\\` for a backslash"),
        (r#""«\u12»""#, r"`\u12` needs 4 hexadecimal digits"),
        (r#""«\ud800»""#, r"`\ud800` is not a character"),
        (r#""${«}»""#, "expected an expression, found `}`"),
        (r#""«%{endif»}""#, "this `endif` has no `if`"),
        (r#""%{if a}«%{endfor»}""#, "expected `endif`, found `endfor`"),
        (r#""%{if a}%{else}«%{else»}""#, "expected `endif`, found `else`"),
        (r#""%{«elif» a}""#, "expected `if`, `else`, `endif`, `for` or `endfor`, found `elif`"),
        ("<<E« »\nE", "expected the end of the line after the heredoc's marker, found a space"),
    ];
    check(parse_expression, &rows);
}

#[test]
fn json() {
    let rows = [
        ("«»", "expected a JSON value, found the end of the text"),
        (r#"«{»"locals": {}"#, "unclosed `{`"),
        (r#"{"locals": {}«,» }"#, "JSON allows no comma after the last item"),
        (r#"{«locals»: {}}"#, "expected a key in double quotes, found `locals`"),
        (r#"{"resource": {"a": «1»}}"#, "expected a JSON object"),
        (r#"{"locals": {"a": 1, «"a"»: 2}}"#, "`a` is already set"),
        (r#"{"locals": {"a": "${b «c»}"}}"#, "expected `}`, found `c`"),
        (r#"{"locals": {"a": "\ud83d\ude00\n${\"é\" «c»}"}}"#, "expected `}`, found `c`"),
    ];
    check(parse_json_body, &rows);
    let rows = [
        (r#"{"a": 1, «"a"»: 2}"#, "`a` is already set"),
        (r#"{"a": {"b": 1, «"b"»: 2}}"#, "`b` is already set"),
        ("«[]»", "expected a JSON object"),
    ];
    check(parse_json_values, &rows);
}

/// Parses, prints, clones and drops the deepest tree of a shape on a thread's usual stack.
fn check_depth(shape: impl Fn(usize) -> Result<String, SpanError> + Send, deepest: usize) {
    std::thread::scope(|scope| {
        let run = move || {
            let printed = shape(deepest).unwrap();
            for repeats in [deepest + 1, 50_000] {
                assert_eq!(shape(repeats).expect_err(&printed).message, limits::NESTING.into());
            }
        };
        std::thread::Builder::new().stack_size(2 << 20).spawn_scoped(scope, run).unwrap();
    });
}

#[test]
fn no_tree_is_deeper_than_the_limit() {
    for (before, after, levels) in [
        ("(", ")", 1),
        ("[", "]", 1),
        ("{a=", "}", 1),
        ("f(", ")", 1),
        ("a[", "]", 1),
        ("[for a in b:", "]", 1),
        ("\"${", "}\"", 1),
        ("<<E\n${", "}\nE\n", 1),
        ("\"%{if a}${", "}%{endif}\"", 2),
        ("!", "", 1),
        ("a?b:", "", 1),
        ("", "+1", 1),
        ("", ".a", 1),
        ("", "[0]", 1),
        ("", "[*]", 1),
        ("(", ".a*1+1?1:1)", 5),
    ] {
        let shape = |n: usize| {
            let source = format!("{}x{}", before.repeat(n), after.repeat(n));
            parse_expression(&source, FileId(0)).map(|expr| expr.clone().to_string())
        };
        check_depth(shape, (limits::NESTING.most - 1) / levels);
    }
}

#[test]
fn blocks_directives_and_json_count_towards_the_depth() {
    let most = limits::NESTING.most;
    let nest = |before: &str, n, after: &str| before.repeat(n) + &after.repeat(n);
    let file = FileId(0);
    check_depth(|n| Ok(parse_body(&nest("a {\n", n, "}\n"), file)?.to_string()), most);
    let directives = |n| nest("%{if a}", n, "%{endif}");
    check_depth(|n| Ok(parse_template(&directives(n), file)?.to_string()), most - 2);
    let arrays = |n| format!("{{\"a\": {}}}", nest("[", n, "]"));
    check_depth(|n| Ok(parse_json_values(&arrays(n), file)?.to_string()), most);
    let nested = |n| nest("{\"a\": {}, \"a\": ", n, "}").replace(": }", ": {}}");
    let provider = |n| format!("{{\"provider\": {{\"p\": {}}}}}", nested(n));
    check_depth(|n| Ok(parse_json_body(&provider(n), file)?.to_string()), most - 2);
    let mixed = |n| format!("{{\"a\": [[\"${{{}}}\"]]}}", nest("[", n, "]"));
    check_depth(|n| Ok(parse_json_body(&mixed(n), file)?.to_string()), most - 3);
}

#[test]
fn breadth_is_not_depth() {
    let wide = format!("[{}]", "a.b + c[0] * -1, \"%{if a}%{endif}\", ".repeat(20_000));
    assert!(parse_expression(&wide, FileId(0)).is_ok());
}
