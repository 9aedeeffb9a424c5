//! "No findings" must mean that everything was checked. Every format must say when a run is incomplete.

use serde_json::json;

use crate::{CHECK_FORMATS, Run, SHIFTING, command, finish, folder, tfchurn};

const SAFE: &str = "resource \"null_resource\" \"safe\" {}\n";

/// Each format must name `cause`, and mark the run in its own way.
fn assert_incomplete(run: impl Fn(&str) -> Run, cause: &str, status: i32) {
    for format in CHECK_FORMATS {
        let run = run(&format!("--format {format}"));
        let mark = match (format, status) {
            ("json", _) => "\"complete\": false",
            ("sarif", 1) => "\"executionSuccessful\": false",
            ("sarif", _) => "\"level\": \"warning\"",
            ("junit", 1) => "<error",
            ("junit", _) => "<skipped",
            ("github", 1) => "::error",
            ("github", _) => "::warning",
            _ => "Not checked",
        };
        assert!(
            run.status == status && run.out.contains(mark) && run.out.contains(cause),
            "{cause}, {format}: {}",
            run.out
        );
    }
}

#[test]
fn skipped_work_is_reported_in_every_format() {
    let remote = "module \"m\" {\n  source  = \"acme/net/aws\"\n  version = \"~> 2.0\"\n}\n";
    let manifest = |source, version| {
        json!({ "Modules": [{ "Key": "m", "Source": source, "Version": version, "Dir": "m" }] })
            .to_string()
    };
    let installed = |manifest| {
        vec![
            ("main.tf", format!("{SAFE}{remote}")),
            (".terraform/modules/modules.json", manifest),
            ("m/main.tf", SAFE.into()),
        ]
    };
    let refusing = "variable \"x\" {}\nvariable \"y\" {\n  default = 1\n  validation {\n    condition = var.y > 1\n    error_message = \"No.\"\n  }\n}";
    let one = |name, code: &str| vec![(name, code.to_owned())];
    let calls = |other| format!("module \"m\" {{ source = \"../{other}\" }}");
    for (files, flags, cause, status) in [
        (one("main.tf", remote), "", "not installed", 1),
        (one("main.tf", &format!("{SAFE}{remote}")), "", "not installed", 0),
        (installed(manifest("acme/net/aws", "1.0.0")), "", "version 1.0.0 is installed", 1),
        (installed(manifest("other/net/aws", "2.0.0")), "", "another source", 1),
        (one("main.tf", refusing), "", "its default is rejected", 1),
        (one("main.tf", "resource \"a\" \"b\" { c = [][0] }"), "", "no element 0", 0),
        (
            [one("main.tf", "variable \"x\" {}"), one("prod/main.tf", SAFE)].concat(),
            "",
            "--recursive",
            1,
        ),
        ([one("main.tf", SAFE), one(".old/main.tf", SHIFTING)].concat(), "-r", "it is hidden", 0),
        (
            [one("a/main.tf", &calls("b")), one("b/main.tf", &calls("a")), one("c/main.tf", SAFE)]
                .concat(),
            "-r",
            "call itself",
            1,
        ),
        (one("main.tf", &format!("{SAFE}{}", calls("gone"))), "", "no .tf file", 0),
        (one("main.tf", SAFE), "--time 0s", "a longer `--time`", 1),
    ] {
        let top = folder(&files.iter().map(|(name, text)| (*name, &**text)).collect::<Vec<_>>());
        assert_incomplete(
            |format| tfchurn(&top, &format!("check {flags} {format}")),
            cause,
            status,
        );
    }
    let current = installed(manifest("example.com/acme/net/aws", "2.3.0"));
    let top = folder(&current.iter().map(|(name, text)| (*name, &**text)).collect::<Vec<_>>());
    assert_eq!(tfchurn(&top, "check --format json").json()["complete"], true);
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupt_shows_in_every_format() {
    let safe = |at| {
        format!(
            "variable \"v{at}\" {{ default = [\"a\"] }}\nresource \"a\" \"r{at}\" {{ for_each = toset(var.v{at}) }}\n"
        )
    };
    let top = folder(&[("main.tf", &(0..1500).map(safe).collect::<String>())]);
    let run = |format: &str| {
        crate::interrupted(&mut command(top.path(), &format!("check --scenarios 99999 {format}")))
    };
    assert_incomplete(run, "interrupted", 1);
}

#[cfg(unix)]
#[test]
fn a_linked_folder_is_checked_once_or_listed() {
    let outside = folder(&[("main.tf", SHIFTING)]);
    let top = folder(&[("ok/main.tf", SAFE), (".real/main.tf", SHIFTING)]);
    for (name, target) in [
        ("prod", top.path().join(".real")),
        ("same", top.path().join("ok")),
        ("up", top.path().into()),
        ("out", outside.path().into()),
    ] {
        std::os::unix::fs::symlink(target, top.path().join(name)).unwrap();
    }
    let report = tfchurn(&top, "check -r --format json").json();
    assert_eq!((&report["findings"][0]["folder"], &report["folders"]), (&json!("prod"), &json!(2)));
    assert_eq!(report["unchecked"][0]["subject"], "the folder out");
}

#[test]
fn giving_one_variable_does_not_hide_the_other_starting_values() {
    let code = SHIFTING
        .replace("var.hosts[count.index]", "var.restore ? var.hosts[count.index] : null")
        + "variable \"restore\" { default = false }\nvariable \"region\" { default = \"x\" }";
    let top = folder(&[("main.tf", &code), ("prod.tfvars", "restore = true")]);
    let status = |line: &str| finish(command(top.path(), line).env("TF_VAR_region", "y")).status;
    assert_eq!(
        [status("check"), status("check -var region=z"), status("check -var restore=false")],
        [2, 2, 0]
    );
}

#[test]
fn an_ignore_covers_its_own_block_only() {
    let above = |lines: &str| SHIFTING.replace("\nresource", &format!("\n{lines}\nresource"));
    let inside = |line: &str| SHIFTING.replace("  count", &format!("  {line}\n  count"));
    for (code, status) in [
        (above("# tfchurn-ignore: all\n# tflint-ignore: a_rule\n# They are disposable."), 0),
        (inside("# tfchurn-ignore: all"), 0),
        (above("# tfchurn-ignore: all\n# resource \"a\" \"old\" {\n#   count = 2\n# }"), 2),
        (above("# resource \"a\" \"old\" { # tfchurn-ignore: all\n# }"), 2),
        (above("/*\n# tfchurn-ignore: all\n*/"), 2),
        (above("locals {} # tfchurn-ignore: all"), 2),
        (inside("input = \"use # tfchurn-ignore: all # to skip\""), 2),
        (inside("input = <<E\n# tfchurn-ignore: all\nE"), 2),
    ] {
        assert_eq!(tfchurn(folder(&[("main.tf", &code)]), "check").status, status, "{code}");
    }
}

#[test]
fn plan_shows_every_destroy_and_all_that_it_could_not_evaluate() {
    let code = "variable \"n\" { default = 0 }\nresource \"a\" \"many\" { count = var.n }\nresource \"z\" \"precious\" { count = var.n > 0 ? 0 : 1 }";
    let shown = tfchurn(folder(&[("main.tf", code)]), "plan --semantics latest --set n=250").out;
    assert!(
        shown.lines().any(|it| it.split_whitespace().eq(["z.precious[0]", "delete"]))
            && shown.contains("and 50 more, none"),
        "{shown}"
    );
    let remote = "variable \"n\" { default = 1 }\nmodule \"m\" {\nsource = \"a/b/c\"\nn = var.n\n}";
    let shown = tfchurn(folder(&[("main.tf", remote)]), "plan --set n=0").out;
    assert!(
        shown.contains("not evaluated, so it may change: module.m")
            && !shown.contains("no changes"),
        "{shown}"
    );
}

#[test]
fn why_knows_the_workspace() {
    let code = "resource \"null_resource\" \"new\" {}\nresource \"null_resource\" \"link\" {\n\
                triggers = { a = terraform.workspace, b = compact([\"x\", null_resource.new.id])[0] }\n}";
    let link = json!({ "address": "null_resource.link", "values": { "id": "1", "triggers": { "a": "prod", "b": "x" } } });
    let plan = json!({
        "planned_values": {},
        "prior_state": { "values": { "root_module": { "resources": [link] } } },
        "resource_changes": [{ "address": "null_resource.link", "change": { "actions": ["delete", "create"] } }],
    }).to_string();
    let files = [("main.tf", code), ("plan.json", &plan), (".terraform/environment", "prod")];
    let verdict = |files, workspace| {
        let top = folder(files);
        finish(command(top.path(), "why plan.json --format json").env("TF_WORKSPACE", workspace))
            .json()["replacements"][0]["verdict"]
            .clone()
    };
    assert_eq!(
        [verdict(&files[..2], "prod"), verdict(&files, ""), verdict(&files[..2], "")],
        ["needless", "needless", "undecided"]
    );
}
