//! Realistic repositories: pinned releases, real plans and states, and the limits of CI.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::real::engine;
use crate::{SHIFTING, changed, command, contents, finish, folder, repository, tfchurn, write};

fn sample(name: &str) -> PathBuf {
    repository().join("cli/tests/folders/repositories").join(name)
}

#[test]
fn a_version_file_chooses_the_release() {
    assert_eq!(tfchurn(sample("version-file"), "check").status, 2);
    for (file, text, wanted) in [
        (".terraform-version", "\u{FEFF}v1.5.7\r\n", "1.5.7"),
        ("a/.opentofu-version", "1.11.5", "tofu-1.11.5"),
        (".tool-versions", "terraform-docs 0.1.0\nterraform 1.9.8 # pinned\n", "1.9.8"),
        (".terraform-version", "latest:^1", "1.15.5"),
    ] {
        let top = changed(&[("a/main.tf", SHIFTING), (file, text)], &[]);
        assert_eq!(tfchurn(&top, "check a --format json").json()["semantics"], json!([wanted]));
    }
}

#[test]
fn why_reads_a_plan_that_was_stopped_from_standard_input() {
    let case = sample("why-prevent-destroy");
    let piped = |format| {
        finish(
            command(&case, &format!("why - --format {format}"))
                .stdin(std::fs::File::open(case.join("plan.json")).unwrap()),
        )
    };
    assert_eq!(piped("json").json()["differences"], json!([]));
    insta::assert_snapshot!(piped("markdown").out);
}

#[test]
fn an_ephemeral_variable_needs_no_value() {
    for flags in ["", "--var pw=x"] {
        let account = tfchurn(
            sample("why-ephemeral-variable"),
            &format!("why plan.json --format json {flags}"),
        )
        .json();
        assert_eq!(account["replacements"][0]["verdict"], "needed");
    }
}

#[test]
fn a_state_holds_what_remote_state_gave() {
    assert_eq!(tfchurn(sample("remote-state/app"), "check --state terraform.tfstate").status, 2);
}

#[test]
#[ignore = "needs real binaries"]
fn real_plans_and_states_of_the_newer_language_are_read() {
    for (name, binary) in [
        ("why-tofu-ephemeral", "tofu-1.11.5/bin/tofu"),
        ("why-check-block", "1.15.5/bin/terraform"),
        ("state-partly-sensitive", "1.15.5/bin/terraform"),
    ] {
        let top = folder(&[("main.tf", &contents(&sample(name))[0].1)]);
        let real = |line: &str| {
            let mut command = Command::new(engine().with_file_name(binary));
            command
                .current_dir(&top)
                .env_clear()
                .env("CHECKPOINT_DISABLE", "1")
                .env("HOME", top.path());
            let run = finish(command.args(line.split(' ')));
            assert_eq!(run.status, 0, "{}", run.err);
            run.out
        };
        let plugins = engine().join("plugins/plugins");
        let host = plugins.read_dir().unwrap().map(|it| it.unwrap().file_name()).max().unwrap();
        let source =
            |name| format!("{name} = {{ source = \"{}/hashicorp/{name}\" }}\n", host.display());
        write(
            &top,
            &[(
                "providers.tf",
                &format!(
                    "terraform {{\nrequired_providers {{\n{}}}\n}}",
                    ["null", "random"].map(source).concat()
                ),
            )],
        );
        real(&format!("init -plugin-dir={}", plugins.display()));
        real("apply -auto-approve");
        real("plan -var v=2 -out=saved");
        write(&top, &[("plan.json", &real("show -json saved"))]);
        let account = tfchurn(&top, "why plan.json --format json").json();
        assert_eq!(
            (&account["replacements"][0]["verdict"], &account["differences"]),
            (&json!("needed"), &json!([])),
            "{name}"
        );
        assert_eq!(tfchurn(&top, "check --state terraform.tfstate").status, 0, "{name}");
    }
}

/// Thirty roots with a hazard each, and three that share one.
fn many_roots() -> tempfile::TempDir {
    let standalone = (0..30).map(|it| (format!("own/{it}/main.tf"), SHIFTING));
    let callers = (0..3)
        .map(|it| (format!("callers/{it}/main.tf"), "module \"m\" { source = \"../../shared\" }"));
    let files: Vec<_> =
        standalone.chain(callers).chain([("shared/main.tf".into(), SHIFTING)]).collect();
    changed(&files.iter().map(|(path, text)| (&**path, *text)).collect::<Vec<_>>(), &[])
}

#[test]
fn the_findings_of_the_shards_add_up_to_those_of_the_whole() {
    let top = many_roots();
    let findings = |line: String| {
        let run = tfchurn(&top, &line);
        assert_ne!(run.status, 1, "{line}: {}", run.err);
        let place = |it: &Json| {
            format!("{} {} {} {}", it["folder"], it["other_folders"], it["oracle"], it["resource"])
        };
        run.json()["findings"].as_array().unwrap().iter().map(place).collect::<Vec<_>>()
    };
    let shorter = SHIFTING.replace("\"alder\", ", "\"elm\", \"alder\", ");
    write(&top, &[("shared/main.tf", &shorter), ("own/7/main.tf", &shorter)]);
    for (line, count) in [("check -r --format json", 31), ("diff -r --base main --format json", 2)]
    {
        let mut parts: Vec<String> =
            (1..=4).flat_map(|it| findings(format!("{line} --shard {it}/4"))).collect();
        let mut whole = findings(line.into());
        [&mut parts, &mut whole].into_iter().for_each(|it| it.sort());
        assert_eq!((parts.len(), parts), (count, whole));
        assert_eq!(findings(format!("{line} --shard 99/99")), [""; 0]);
    }
}

#[test]
fn reports_keep_to_the_limits_of_github_and_say_what_they_leave_out() {
    let top = many_roots();
    let annotations = tfchurn(&top, "check -r --format github").out;
    assert_eq!(annotations.lines().filter(|it| it.starts_with("::error")).count(), 10);
    assert!(annotations.contains("title=tfchurn%3A 22 more::"), "{annotations}");
    let comment = tfchurn(&top, "check -r --format markdown").out;
    assert!(comment.len() < 32_768 && comment.contains("There is no room for"));
}

#[test]
fn a_finding_in_a_downloaded_module_is_shown_at_its_call_and_keeps_its_fingerprint() {
    let call = "module \"m\" {\n  source = \"acme/m/null\"\n  hosts  = [\"a\", \"b\"]\n}\n";
    let manifest = r#"{"Modules": [{"Key": "m", "Dir": ".terraform/modules/m"}]}"#;
    let top = folder(&[
        ("main.tf", call),
        (".terraform/modules/m/main.tf", SHIFTING),
        (".terraform/modules/modules.json", manifest),
    ]);
    assert!(tfchurn(&top, "check --format github").out.contains("file=main.tf,line=1,"));
    let before = tfchurn(&top, "check --format gitlab");
    insta::assert_snapshot!(before.out);
    write(&top, &[("main.tf", &format!("\n\n{call}"))]);
    assert_eq!(
        tfchurn(&top, "check --format gitlab").json()[0]["fingerprint"],
        before.json()[0]["fingerprint"]
    );
    let sarif = tfchurn(&top, "check --format sarif").json();
    assert_eq!(
        sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "main.tf"
    );
}
