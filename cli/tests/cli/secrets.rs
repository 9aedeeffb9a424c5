//! A value that a finding does not need must not appear in any format, error or saved file.

use std::path::Path;

use rayon::prelude::*;
use serde_json::json;

use crate::{
    CHECK_FORMATS, SHIFTING, changed, command, contents, finish, folder, pick, tfchurn, write,
};

/// Places for a secret: code beside the resource, and a line inside it.
const PLACES: [(&str, &str); 17] = [
    ("variable \"token\" { default = \"SECRET\" }", "user_data = var.token"),
    ("variable \"token\" {\nsensitive = true\ndefault = \"SECRET\"\n}", "user_data = var.token"),
    ("variable \"from_file\" {}", "user_data = var.from_file"),
    ("variable \"from_file\" {}\nprovider \"aws\" { token = var.from_file }", ""),
    ("variable \"from_environment\" {}", "tags = { a = base64encode(var.from_environment) }"),
    ("variable \"from_spare_file\" { default = 1 }", "user_data = var.from_spare_file"),
    ("locals { token = \"x-SECRET\" }", "subnet_id = \"${local.token}${count.index}\""),
    ("locals { all = yamldecode(file(\"a.yaml\")) }", "user_data = local.all.token"),
    (
        "data \"vault_generic_secret\" \"v\" {}",
        "subnet_id = \"${data.vault_generic_secret.v.data.p}${count.index}\"",
    ),
    ("", "user_data = \"SECRET\""),
    ("", "user_data = <<-EOT\n  SECRET\n  EOT"),
    ("# SECRET", "# SECRET"),
    ("/* SECRET */", "connection { password = \"SECRET\" }"),
    ("terraform {\nbackend \"pg\" { conn_str = \"postgres://u:SECRET@db\" }\n}", ""),
    (
        "provider \"x\" { apikey = \"SECRET\" }",
        "provisioner \"local-exec\" { command = \"SECRET\" }",
    ),
    (
        "module \"m\" {\nsource = \"git::https://u:SECRET@example.invalid/m\"\nkey = \"SECRET\"\n}",
        "user_data = module.m.out",
    ),
    ("variable \"from_file\" {}\noutput \"broken\" { value = tonumber(var.from_file) }", ""),
];

fn assert_no_secret(top: &Path, line: &str, context: &str) -> i32 {
    let run = finish(command(top, line).env("TF_VAR_from_environment", "SECRET"));
    let saved: String = contents(&top.join("out")).into_iter().map(|(_, text)| text).collect();
    let all = run.out + &run.err + &saved;
    assert!(!all.contains("SECRET") && !all.contains("U0VDUkVU"), "{line}\n{context}\n{all}");
    run.status
}

#[test]
fn a_marker_in_any_place_reaches_no_output() {
    let data = json!({ "mode": "data", "type": "vault_generic_secret", "name": "v", "instances": [{ "attributes": { "data": { "p": "SECRET" } } }] });
    let state = json!({ "version": 4, "resources": [data] }).to_string();
    for seed in 0..2 * PLACES.len() as u64 {
        let (beside, inside) = PLACES[seed as usize % PLACES.len()];
        let hosts = "[{ name = \"a\", key_data = \"SECRET-1\" }, { name = \"b\", key_data = \"SECRET-2\" }]";
        let (declared, given) = pick(seed, 0, &[("default = HOSTS", ""), ("", "hosts = HOSTS")]);
        let mut lines = vec!["count = length(var.hosts)", "ami = var.hosts[count.index].name"];
        lines.insert(pick(seed, 1, &[0, 1, 2]), inside);
        let code = format!(
            "variable \"hosts\" {{ {declared} }}\nresource \"aws_instance\" \"host\" {{\n{}\n}}\n{beside}\n",
            lines.join("\n")
        );
        let (code, values) = (
            code.replace("HOSTS", hosts),
            given.replace("HOSTS", hosts) + "\nfrom_file = \"SECRET\"",
        );
        let files = [
            ("in/main.tf", &*code),
            ("in/terraform.tfvars", &values),
            ("in/spare.tfvars", "from_spare_file = \"SECRET\""),
            ("in/a.yaml", "token: SECRET"),
            ("state.json", &state),
            ("in/override.tf", "resource \"aws_instance\" \"host\" { user_data = \"SECRET\" }"),
        ];
        let top = folder(&files[..pick(seed, 2, &[5, 5, 6])]);
        let wanted = if beside.contains("broken") { 1 } else { 2 };
        for format in CHECK_FORMATS {
            let flag = if format == "json" {
                "--save out"
            } else {
                pick(seed, 3, &["-r", "--state state.json"])
            };
            let line = format!("check in --scenarios 0 --format {format} {flag}");
            assert_eq!(assert_no_secret(top.path(), &line, &code), wanted, "{line}\n{code}");
        }
        let format = pick(seed, 4, &["text", "json", "html", "dot"]);
        assert_no_secret(top.path(), &format!("plan in --set hosts=[] --format {format}"), &code);
        assert!(wanted == 1 || tfchurn(&top, "replay out").status == 0, "{code}");
    }
}

/// How a list that holds the marker gets to `var.hosts`: the unit's inputs, and a file that git ignores.
const PRIVATE_SOURCES: [(&str, (&str, &str)); 9] = [
    ("", ("", "")),
    ("inputs = { hosts = jsondecode(get_env(\"HOSTS\")) }", ("", "")),
    ("inputs = { hosts = [for it in jsondecode(get_env(\"HOSTS\")) : it] }", ("", "")),
    ("inputs = { hosts = jsondecode(file(\"private.json\")) }", ("private.json", "LIST")),
    (
        "inputs = read_terragrunt_config(\"private.hcl\").locals",
        ("private.hcl", "locals {\nhosts = LIST\n}"),
    ),
    (
        "generate \"a\" {\npath = \"a.auto.tfvars\"\nif_exists = \"overwrite\"\ncontents = \"hosts = ${get_env(\"HOSTS\")}\"\n}",
        ("", ""),
    ),
    (
        "generate \"a\" {\npath = \"a_override.tf\"\nif_exists = \"overwrite\"\ncontents = \"variable \\\"hosts\\\" { default = ${get_env(\"HOSTS\")} }\"\n}",
        ("", ""),
    ),
    ("", ("private.auto.tfvars", "hosts = LIST")),
    ("", ("private_override.tf", "variable \"hosts\" {\ndefault = LIST # SECRET\n}")),
];

#[test]
fn a_marker_from_the_environment_or_an_ignored_file_is_neither_shown_nor_written() {
    let elements = [
        ("\"SECRET-N\"", ""),
        ("{ \"name\": \"SECRET-N\" }", ".name"),
        ("{ \"name\": \"hostN\", \"tags\": { \"SECRET-N\": \"SECRET\" } }", ".name"),
        ("\"N7351\"", ""),
    ];
    let cases = Vec::from_iter(
        PRIVATE_SOURCES.into_iter().flat_map(|it| elements.map(|element| (it, element))),
    );
    cases.into_par_iter().for_each(|((unit, (name, text)), (element, read))| {
        let list = format!("[{}]", ["1", "2", "3"].map(|it| element.replace('N', it)).join(", "));
        let code = |name: &str, repetition: &str, item: &str| {
            format!("variable \"hosts\" {{ type = list(any) }}\nresource \"aws_instance\" \"{name}\" {{\n{repetition}\nami = {item}{read}\n}}\n")
        };
        let counted = |name| code(name, "count = length(var.hosts)", "var.hosts[count.index]");
        let files = [("main.tf", &*counted("host")), (".gitignore", "private*\n"), ("terragrunt.hcl", unit)];
        let top = changed(&files[..if unit.is_empty() { 2 } else { 3 }], &[]);
        write(&top, &[(name, &*text.replace("LIST", &list))][..usize::from(!name.is_empty())]);
        let run = |line: &str| {
            let mut command = command(top.path(), line);
            let run = finish(command.env(if unit.is_empty() && name.is_empty() { "TF_VAR_hosts" } else { "HOSTS" }, &list));
            let written = contents(top.path()).into_iter().filter(|it| it.0 != Path::new(name)).map(|it| it.1);
            let all = run.out + &run.err + &written.collect::<String>();
            assert!(!all.contains("SECRET") && !all.contains("7351"), "{line}\n{unit}\n{name}: {list}\n{all}");
            run.status
        };
        for format in CHECK_FORMATS {
            assert_eq!(run(&format!("check --scenarios 0 --verbose --format {format}")), 2, "{unit}{name}");
        }
        ["check --save out", "check --fix --dry-run", "check --fix", "plan --set hosts=[]"].into_iter().for_each(|it| _ = run(it));
        for head in [counted("server"), code("host", "count = 2", "var.hosts[count.index + 1]"), code("host", "count = 4", "var.hosts[count.index]")] {
            write(&top, &[("main.tf", &head)]);
            ["--format json", "--verbose", "--fix --dry-run", "--fix"].into_iter().for_each(|it| _ = run(&format!("diff --base main {it}")));
        }
    });
}

#[test]
fn keys_from_an_ignored_file_are_in_no_block() {
    let keyed = SHIFTING
        .replace("count    = length(var.hosts)", "for_each = toset(var.hosts)")
        .replace("var.hosts[count.index]", "each.key");
    let top = changed(
        &[("main.tf", SHIFTING), (".gitignore", "*.tfvars")],
        &[("main.tf", &keyed), ("a.auto.tfvars", "hosts = [\"SECRET\"]")],
    );
    let run = tfchurn(&top, "diff --base main --fix --format json");
    assert_eq!((run.status, &run.json()["findings"][0]["moved"]), (2, &json!([])));
    assert!(!top.path().join("moved.tf").exists());
}

#[test]
fn an_error_shows_no_secret() {
    let database = |password: &str| {
        format!("resource \"aws_db_instance\" \"db\" {{\n  password = {password}\n}}")
    };
    let indexed = "variable \"a\" {}\noutput \"o\" { value = { b = 1 }[var.a] }";
    let overridden = "resource \"aws_db_instance\" \"db\" { password = \"SECRET\", port = [][0] }"
        .replace(',', "\n");
    for files in [
        &[("main.tf", &*database("\"SECRET${var.nope}\""))][..],
        &[("main.tf", &database("\"SECRET${[][0]}\""))],
        &[("main.tf", &database("tonumber(\"SECRET\")"))],
        &[("main.tf", &database("\"SECRET"))],
        &[("main.tf", &database("<<E\nSECRET ${(}\nE"))],
        &[("main.tf", &overridden), ("override.tf", &database("1"))],
        &[(
            "main.tf.json",
            r#"{"resource": {"a": {"b": {"password": "SECRET", "c": "${var.nope}"}}}}"#,
        )],
        &[("main.tf", indexed), ("terraform.tfvars", "a = \"SECRET\"")],
        &[("main.tf", indexed), ("terraform.tfvars", "a = SECRET")],
        &[("main.tf", "variable \"from_environment\" { type = list(string) }")],
    ] {
        for line in ["check", "plan", "check -r --format json"] {
            assert_eq!(assert_no_secret(folder(files).path(), line, files[0].1), 1, "{files:?}");
        }
    }
}

#[test]
fn a_sensitive_value_is_masked_in_a_quoted_line() {
    let code = r#"
variable "names" { default = ["SECRET-a", "SECRET-b"] }
locals { first = "SECRET-chain" }
resource "aws_db_instance" "host" {
  count    = length(var.names)
  password = var.names[count.index]
  username = join("-", [local.first, sensitive("SECRET-é-${count.index}"), var.names[count.index], "shown"])
}"#;
    let top = folder(&[("main.tf", code)]);
    for format in CHECK_FORMATS {
        assert_eq!(
            assert_no_secret(top.path(), &format!("check --save out --format {format}"), ""),
            2
        );
    }
    assert!(
        tfchurn(&top, "check")
            .out
            .contains(r#"sensitive("**********${count.index}"), var.names[count.index], "shown""#)
    );
}

#[test]
fn the_search_runs_on_the_real_values() {
    let code = r#"
variable "stores" {}
resource "aws_secretsmanager_secret_version" "it" { secret_string = jsonencode(var.stores.main) }
locals { zones = flatten([for it in var.stores : it.zones if it.kind == "disk"]) }
resource "aws_ebs_volume" "disk" {
  count             = length(local.zones)
  availability_zone = local.zones[count.index]
}"#;
    let values = r#"stores = { main = { kind = "disk", zones = ["SECRET-a", "SECRET-b"] } }"#;
    assert_eq!(
        assert_no_secret(
            folder(&[("main.tf", code), ("terraform.tfvars", values)]).path(),
            "check",
            ""
        ),
        2
    );
}

#[test]
fn vars_hold_the_edited_input_and_nothing_else_that_was_given() {
    let code = format!("{SHIFTING}variable \"region\" {{}}\nvariable \"size\" {{ type = number }}");
    let top = folder(&[
        ("main.tf", &code),
        ("terraform.tfvars", "region = \"north\"\nhosts = [\"x\", \"y\"]"),
    ]);
    let report = tfchurn(&top, "check --format json").json();
    assert_eq!(report["findings"][0]["vars"], json!({ "hosts": ["x", "y"], "size": 2 }));
}
