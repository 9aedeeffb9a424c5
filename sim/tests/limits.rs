//! Tests that exceeding each limit ends the run with the limit's name and a place, and that large
//! realistic inputs stay within all limits.

#![cfg(test)]

mod common;

use common::{folder, latest, output, output_of};
use tfchurn_sim::config::{Config, Folder, LoadOptions};
use tfchurn_sim::files::Vfs;
use tfchurn_sim::format::decode;
use tfchurn_sim::limits::{self, Limit};
use tfchurn_sim::scenario::{Step, World};

/// A thousand numbers, a million of them, eight million spaces, and a source of unknowns.
const LARGE: &str = r#"
locals {
  thousand = range(1000)
  million  = flatten([for _ in local.thousand : local.thousand])
  spaces   = format("%8000000s", "")
}
resource "a_b" "new" {}
"#;

#[track_caller]
fn assert_past(limit: Limit, shown: &str) {
    let (place, rest) = shown.split_once(": ").unwrap_or_default();
    let shown = &shown[..shown.floor_char_boundary(300)];
    assert!(place.contains(".tf") && rest.starts_with(&limit.to_string()), "{shown}");
}

/// Evaluates `source` inside `try`, which must not catch a limit.
fn value(source: &str) -> String {
    output(&format!("output \"o\" {{ value = try({source}, 0) }}{LARGE}"))
}

/// `body` for each of a million values of `n`.
fn repeated(body: &str) -> String {
    format!("[for n in local.million : {body}]")
}

/// A chain of locals. Each is the expression `step`, with `@` replaced by the local before it.
fn chain(first: &str, step: &str, length: usize) -> String {
    let link =
        |at: usize| format!("a{} = {}\n", at + 1, step.replace('@', &format!("local.a{at}")));
    let links: String = (0..length).map(link).collect();
    format!("resource \"a_b\" \"new\" {{}}\nlocals {{\na0 = {first}\n{links}}}\n")
}

/// Thirty levels of modules, each of which contains `body` and calls the next level twice.
fn fan_out(body: &str) -> String {
    let module = |level: usize| {
        let call = |name| format!("module \"{name}\" {{ source = \"../m{}\" }}\n", level + 1);
        let calls = if level < 30 { call("a") + &call("b") } else { String::new() };
        (format!("m{level}/main.tf"), format!("{calls}{body}"))
    };
    output_of(
        Folder::in_memory((0..=30).map(module))
            .with("main.tf", r#"module "m" { source = "./m0" }"#),
    )
}

#[test]
fn the_size_of_files() {
    let disk = tempfile::tempdir().unwrap();
    for (name, limit) in [("main.tf", limits::FILE_BYTES), ("state", limits::STATE_BYTES)] {
        let path = disk.path().join(name);
        std::fs::File::create(&path).unwrap().set_len(limit.most as u64 + 1).unwrap();
        let wanted = format!("cannot read `{}`: {limit}", path.display());
        assert_eq!(decode(&path, Vfs::disk().read(&path, limit)).unwrap_err().to_string(), wanted);
    }
    assert_past(limits::FILE_BYTES, &output_of(Folder::on_disk(disk.path())));

    let dense = format!("a = [{}]", "1,".repeat(limits::PUNCTUATION.most));
    assert_past(limits::PUNCTUATION, &output(&format!("locals {{ {dense} }}")));
    assert_past(
        limits::PUNCTUATION,
        &output_of(folder(&[("main.tf", ""), ("terraform.tfvars", &dense)])),
    );
    assert_past(limits::PUNCTUATION, &value(r#"yamldecode(replace(local.spaces, "    ", "[],"))"#));
}

#[test]
fn nesting() {
    assert_past(limits::NESTING, &value(&"[".repeat(100_000)));
    for step in ["[@]", r#"a_b.new.id == "" ? [@] : null"#, "slice(tolist([@]), 0, 0)"] {
        assert_past(limits::NESTING, &output(&chain("1", step, 300)));
    }
    let wrapping = |at| format!("resource \"a_b\" \"r{}\" {{ of = a_b.r{at} }}\n", at + 1);
    let resources: String = (0..300).map(wrapping).collect();
    assert_past(limits::NESTING, &output(&(resources + r#"resource "a_b" "r0" {}"#)));
}

#[test]
fn modules() {
    assert_past(limits::MODULE_DEPTH, &output(r#"module "m" { source = "./" }"#));
    assert_past(limits::DECLARATIONS, &fan_out(""));
    assert_past(limits::DECLARATIONS, &fan_out(&"provider \"a\" {}\n".repeat(100)));
    assert_past(
        limits::EXPRESSIONS,
        &fan_out(&format!("locals {{ a = [{}] }}", "path.root,".repeat(2000))),
    );
}

#[test]
fn instances() {
    assert_past(limits::INSTANCES, &output(r#"resource "a_b" "c" { count = 1e12 }"#));
    let root = "module \"m\" {\nsource = \"./m\"\ncount = 1000\n}";
    let inner = "module \"n\" {\nsource = \"../n\"\ncount = 1000\n}";
    let files = [("main.tf", root), ("m/main.tf", inner), ("n/main.tf", "")];
    assert_past(limits::INSTANCES, &output_of(folder(&files)));
}

#[test]
fn the_size_of_values() {
    for (limit, source) in [
        (limits::STRING_BYTES, r#"format("%999999999999d", 1)"#),
        (limits::STRING_BYTES, r#"indent(9999999999, "a\nb")"#),
        (limits::VALUE_PARTS, "setproduct(local.thousand, local.thousand, local.thousand)"),
        (limits::VALUE_PARTS, &repeated("local.thousand")),
        (limits::VALUE_PARTS, &repeated("{ (local.spaces) = 1 }")),
        (limits::VALUE_PARTS, &repeated("1e9999")),
        (limits::NUMBER_DIGITS, "1e999999999"),
    ] {
        assert_past(limit, &value(source));
    }
    assert_eq!(value("range(1e18)"), "0", "Terraform itself refuses this, so `try` catches it");
}

#[test]
fn values_that_double() {
    for (limit, first, step) in [
        (limits::STRING_BYTES, r#""ab""#, r#""${@}${@}""#),
        (limits::VALUE_PARTS, "[1]", "concat(@, @)"),
        (limits::VALUE_PARTS, "[1]", "[@, @]"),
        (limits::VALUE_PARTS, "1", r#"a_b.new.id == "" ? [@, @] : null"#),
        (limits::NUMBER_DIGITS, "10", "@ * @"),
    ] {
        assert_past(limit, &output(&chain(first, step, 60)));
    }
}

/// Adds code that uses up most of the work limit quickly and in little memory, so that a test has
/// only the rest to use up.
fn with_little_work_left(code: &str) -> Folder {
    let reads = r#"locals { used = [for n in range(40) : startswith(local.spaces, n)] }"#;
    folder(&[("a.tf", LARGE), ("b.tf", reads), ("main.tf", code)])
}

#[track_caller]
fn assert_too_much_work(code: Folder) {
    let shown = output_of(code);
    assert!(shown.starts_with("main.tf:"), "{shown}");
    assert_past(limits::WORK, &shown);
}

#[test]
fn loops_that_keep_little_but_do_much() {
    for body in [
        "length([for m in local.thousand : m if m + n < 0])",
        "contains(local.million, -1 - n)",
        "[local.million, n] == [local.million, 0]",
        "length(n < 0 ? [] : local.million)",
        r#"md5([local.spaces, n][0]) == """#,
        r#"can(regex("(a{900}|${n})+x", "a"))"#,
        r#""a${n * 1e-9000}" == """#,
    ] {
        let code = format!("locals {{ a = try({}, 0) }}", repeated(body));
        assert_too_much_work(with_little_work_left(&code));
    }
}

#[test]
fn many_large_values_at_once() {
    for large in [r#""${local.spaces}x""#, "reverse(local.million)", "chunklist(local.million, 99)"]
    {
        let locals: String = (0..200).map(|at| format!("a{at} = {large}\n")).collect();
        assert_too_much_work(with_little_work_left(&format!("locals {{\n{locals}}}")));
    }
    for settings in ["count = 400000", "count = 1000\nsecurity_groups = local.million"] {
        let code = format!("resource \"aws_instance\" \"a\" {{\n{settings}\n}}");
        assert_too_much_work(with_little_work_left(&code));
    }
}

#[test]
fn templates_share_their_callers_work() {
    let code = with_little_work_left(r#"output "o" { value = templatefile("t", {}) }"#);
    let itself = r#"${templatefile("t", {})}"#;
    assert_eq!(
        output_of(code.clone().with("t", itself)),
        "gap: templates render each other 8 deep"
    );
    assert_too_much_work(code.with("t", itself.repeat(20)));
}

#[test]
fn a_default_gets_work_in_proportion_to_its_length() {
    let default = "[for a in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] : ".repeat(5) + "a]]]]]";
    let shown = output(&format!("variable \"a\" {{ default = {default} }}"));
    assert!(
        shown.starts_with("main.tf:1: past the limit of") && shown.contains("in a literal value")
    );
}

fn sizes_of_plans(config: &Config, first: &str, steps: &str) -> Vec<usize> {
    let steps: Vec<Step> = serde_json::from_str(steps).unwrap();
    let mut world = World::new(config);
    world.edit(&serde_json::from_str(first).unwrap()).unwrap();
    world.run(latest(), &steps).unwrap().iter().map(|record| record.actions.len()).collect()
}

/// Quadratic work in this test or the next two would exceed the work limit.
#[test]
fn a_hundred_thousand_instances_of_each_of_two_resources() {
    let cluster = concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus/cases/scale/cluster");
    let config = Config::load(Folder::on_disk(cluster), LoadOptions::default()).unwrap();
    let taint = r#"[{"taint": ["terraform_data.node[7]"]}]"#;
    assert_eq!(sizes_of_plans(&config, r#"{"set": {"nodes": 100000}}"#, taint), [2]);
}

#[test]
fn ten_thousand_blocks() {
    let block = |at| {
        format!("resource \"aws_instance\" \"r{}\" {{ ami = aws_instance.r{at}.id }}\n", at + 1)
    };
    let code: String = (0..9999).map(block).collect();
    let config = Config::from_text(&(code + r#"resource "aws_instance" "r0" {}"#)).unwrap();
    assert_eq!(sizes_of_plans(&config, "{}", r#"[{"taint": ["aws_instance.r0"]}]"#), [10_000]);
}

#[test]
fn a_chain_of_ten_thousand_locals() {
    let code = chain("0", "@ + 1", 10_000);
    assert_eq!(output(&format!("output \"o\" {{ value = local.a10000 }}\n{code}")), "10000");
}
