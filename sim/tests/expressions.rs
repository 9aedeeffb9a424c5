//! Tests of the evaluator. Each row is an expression and its printed value. The tests of built-in
//! functions are beside their code.

mod common;

use common::{check, output};

/// `id` is an unknown string, `ids` a list with one unknown, and `flag` an unknown bool.
fn value(source: &str) -> String {
    let code = format!(
        r#"output "o" {{ value = {source} }}
        resource "null_resource" "new" {{}}
        locals {{
          id     = null_resource.new.id
          ids    = tolist(["a", local.id])
          flag   = local.id == "x"
          secret = sensitive({{ hunter2 = "hunter2" }})
        }}"#
    );
    output(&code).replace("(known after apply)", "?").replace("main.tf:1: ", "error: ")
}

#[test]
fn selecting_keeps_what_is_known() {
    let rows = [
        ("local.ids[0]", r#""a""#),
        ("local.ids[1]", "?"),
        ("local.ids[2]", "error: invalid index: there is no element 2 among 2 «local.ids[2]»"),
        ("local.ids[length(local.id)]", "?"),
        ("{ a = 1, b = local.id }.a", "1"),
        ("{ (local.id) = 1, b = 2 }", "?"),
        ("[{ a = 1 }, { a = local.id }][*].a", "[1, ?]"),
        ("local.id[*]", "?"),
        ("null[*]", "[]"),
        ("[for at, it in local.ids : at]", "[0, 1]"),
        (r#"[for it in local.ids : it if it != ""]"#, "?"),
        ("{ for at, it in local.ids : at => it }", r#"{ "0" = "a", "1" = ? }"#),
        ("{ for it in local.ids : it => 1 }", "?"),
        (r#"{ for it in local.ids : "k" => it... }"#, r#"{ k = ["a", ?] }"#),
        (
            r#"{ for it in local.ids : "k" => it }"#,
            r#"error: two elements give the same key «"k"»"#,
        ),
    ];
    check(&rows, value);
}

#[test]
fn operators_use_what_is_known() {
    let rows = [
        ("length(local.id) + 1", "?"),
        ("local.id == null", "?"),
        (r#""a-${local.id}" == "b""#, "false"),
        (r#""a-${local.id}" != null"#, "true"),
        ("local.id == 1", "false"),
        ("local.flag || true", "true"),
        ("false && local.flag", "false"),
        ("true && local.flag", "?"),
        ("true || [][0]", "true"),
        ("null && true", "false"),
        ("null || false", "error: a bool is required, not null «null»"),
        ("false && []", "error: a bool is required, not a tuple «[]»"),
        (r#""%{ if false }${local.id}%{ endif }b""#, r#""b""#),
        (r#""%{ for it in local.ids }${it}%{ endfor }""#, "?"),
    ];
    check(&rows, value);
}

#[test]
fn arithmetic_rounds_once() {
    let rows = [
        ("0.1 - 1", "-0.9"),
        ("10 - 1e-7", "9.9999999"),
        ("0.1 + 0.2", "0.3"),
        ("1 / -8", "-0.125"),
        ("-7.5 % 2", "-1.5"),
        ("toset([[16], [1e-7], [0.1]])", "[[0.1], [16], [0.0000001]]"),
        ("length(toset([[1.00000000001], [1.00000000002], [1.00000000001]]))", "2"),
    ];
    check(&rows, value);
}

#[test]
fn the_arm_not_taken_lends_its_type_and_its_sensitivity() {
    let rows = [
        (r#"true ? 1 : "a""#, r#""1""#),
        (r#"true ? "a" : local.id"#, r#""a""#),
        (r#"true ? "a" : [][0]"#, r#""a""#),
        (r#"local.flag ? "a" : "a""#, "?"),
        ("(local.flag ? 1 : 2) < 3", "true"),
        (r#"can(true ? "a" : [])"#, "false"),
        (r#"can((true ? null : ["a"])[*])"#, "false"),
        (r#"true ? "a" : sensitive("b")"#, "(sensitive value)"),
        (r#"true ? tolist([1]) : toset(["a"])"#, "[1]"),
        (r#"false ? { a = "x", b = null, c = [] } : {}"#, "{}"),
        (r#"can(true ? { a = "x", b = null, c = [] } : {})"#, "false"),
    ];
    check(&rows, value);
}

#[test]
fn conversions_and_filters_fail_as_in_terraform() {
    let rows = [
        ("can(convert(tostring(null), list(string)))", "false"),
        (r#"can(convert(toset(["a"]), tuple([string])))"#, "false"),
        ("can([for it in [] : it if null])", "false"),
        ("[for it in [] : it if it.a]", "[]"),
    ];
    check(&rows, value);
}

#[test]
fn try_does_not_swallow_a_gap() {
    let unknown = "gap: the function `nope` is not known";
    let outside = "gap: a file outside the repository is not read";
    let rows = [
        ("try(local.ids[5], local.ids[0])", r#""a""#),
        ("try(local.ids, [])", "?"),
        ("try(nope(1), 2)", unknown),
        ("can(nope())", unknown),
        ("try(upper(nope().a[0]), 2)", unknown),
        ("try([for it in nope() : it], [])", unknown),
        ("try([nope()], [])", unknown),
        ("nope() ? 1 : 2", unknown),
        ("try(1, nope())", "1"),
        ("[1, nope()][0]", "1"),
        (r#"try(file("../secret"), "")"#, outside),
        (r#"can(fileexists("/elsewhere"))"#, outside),
        (r#"try(file("missing"), "none")"#, r#""none""#),
        (
            "try(convert({}, object({ a = optional(string) })), 1)",
            "gap: `convert` is not simulated for optional attributes",
        ),
    ];
    check(&rows, value);
}

#[test]
fn a_provider_function_is_a_function_of_its_arguments() {
    let rows = [
        (r#"provider::aws::arn_parse("a").region == provider::aws::arn_parse("a").region"#, "true"),
        (
            r#"provider::aws::arn_parse("a").region == provider::aws::arn_parse("b").region"#,
            "false",
        ),
        ("provider::aws::arn_parse(local.id)", "?"),
        ("provider::aws::arn_parse(local.secret)", "(sensitive value)"),
        ("provider::terraform::encode_expr([1])", r#""[1]""#),
    ];
    check(&rows, value);
}

#[test]
fn no_error_quotes_a_sensitive_value() {
    for source in [
        "{}[one(values(local.secret))]",
        "lookup({}, one(keys(local.secret)))",
        "file(one(values(local.secret)))",
        "one(values(local.secret)) + 1",
        "[for key, _ in local.secret : {}[key]]",
        "[for it in local.secret : lookup({}, it)]",
        "[for it in [local.secret] : [for key in keys(it) : file(key)]]",
        r#"[for it in toset([sensitive(upper("HUNTER${2}"))]) : {}[lower(it)]]"#,
        r#""%{ for it in local.secret }${jsondecode(it)}%{ endfor }""#,
        r#"templatestring("$${{}[it]}", { it = one(values(local.secret)) })"#,
    ] {
        let shown = value(source);
        assert!(shown.starts_with("error: ") && !shown.contains("hunter2"), "{source}: {shown}");
    }
}
