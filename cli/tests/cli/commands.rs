//! What each command prints, and its exit status.

use serde_json::json;

use crate::{SHIFTING, code_of, command, contents, finish, folder, repository, tfchurn};

#[test]
fn check_finds_the_edit_the_victims_and_the_line() {
    for (case, line) in [
        ("core/compact-of-splat", 11),
        ("core/remove-from-middle", 6),
        ("core/for-each-by-position", 23),
    ] {
        let code = code_of(case);
        let before = contents(code.path());
        let run = tfchurn(&code, "check --format json");
        assert_eq!((run.status, &run.json()["findings"][0]["line"]), (2, &json!(line)), "{case}");
        insta::assert_snapshot!(case.replace('/', "-"), tfchurn(&code, "check").out);
        assert_eq!(contents(code.path()), before);
    }
}

#[test]
fn check_is_quiet_on_safe_code_and_on_what_only_old_releases_do() {
    for case in [
        "core/index-in-for-each",
        "core/for-each-by-name",
        "aws/for-each-name",
        "core/volume-attachments",
    ] {
        let run = tfchurn(code_of(case), "check --format json");
        assert_eq!(
            (run.status, &run.json()["findings"], &run.json()["unchecked"]),
            (0, &json!([]), &json!([])),
            "{case}"
        );
    }
    let old = tfchurn(code_of("core/volume-attachments"), "check --semantics old --format json");
    assert_eq!((old.status, old.json()["findings"].as_array().unwrap().len()), (2, 2));
}

#[test]
fn nothing_exercised_does_not_read_as_clean() {
    let idle =
        folder(&[("main.tf", "resource \"null_resource\" \"never\" { count = false ? 1 : 0 }")]);
    insta::assert_snapshot!(tfchurn(&idle, "check").out);
}

#[test]
fn variables_follow_terraforms_precedence() {
    let code = folder(&[
        ("main.tf", "variable \"n\" {}\nresource \"null_resource\" \"it\" { count = var.n }"),
        ("terraform.tfvars", "n = 2"),
        ("other.tfvars", "n = 3"),
    ]);
    let count = |flags: &str| {
        let run = finish(
            command(
                code.path(),
                &format!("plan --destroy --semantics latest --format json {flags}"),
            )
            .env("TF_VAR_n", "1"),
        );
        run.json()["latest"][0].as_object().unwrap().len()
    };
    assert_eq!(
        [
            count(""),
            count("-var n=4 -var-file=other.tfvars"),
            count("--var-file other.tfvars -var=n=4")
        ],
        [2, 3, 4]
    );
}

#[test]
fn plan_shows_releases_side_by_side_and_keys_json_as_typed() {
    let case = repository().join("corpus/cases/core/element-of-splat");
    insta::assert_snapshot!(tfchurn(&case, "plan --set nodes=3").out);
    let recorded: serde_json::Value =
        serde_json::from_slice(&std::fs::read(case.join("case.json")).unwrap()).unwrap();
    let run = tfchurn(&case, "plan --semantics 0.11,2.5 --format json");
    assert_eq!(
        run.json(),
        json!({ "0.11": recorded["recorded"]["0.11.14"], "2.5": recorded["recorded"]["1.15.5"] })
    );
    assert!(run.err.contains("2.5 is newer than any release modelled"));
}

#[test]
fn the_winner_of_a_conflict_depends_on_the_seed() {
    let case = repository().join("corpus/cases/founding/twenty-keys-on-one-server");
    let survivor = |seed: u32| {
        let findings = tfchurn(&case, &format!("check --scenarios 0 --seed {seed} --format json"))
            .json()["findings"]
            .clone();
        assert_eq!(findings.as_array().unwrap().len(), 1);
        findings[0]["notes"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()
            .as_str()
            .unwrap()
            .split("only")
            .nth(1)
            .unwrap()
            .to_owned()
    };
    assert!((1..4).map(survivor).collect::<std::collections::BTreeSet<_>>().len() > 1);
}

#[test]
fn fuzz_prints_the_same_bytes_at_any_thread_count() {
    let [one, two] =
        [1, 2].map(|jobs| tfchurn(".", &format!("fuzz --cases 150 --seed 4 --jobs {jobs}")));
    assert_eq!((one.status, &one.out), (0, &two.out));
    assert!(
        one.out.contains("== unchanged-referent under old: 2 resources, 1 step"),
        "{}",
        one.out
    );
}

#[test]
fn emitted_cases_replay() {
    let work = folder(&[]);
    let counts = tfchurn(&work, "fuzz --cases 12 --shard 2/3 --emit out --format json").json();
    assert_eq!(
        (&counts["cases"], &counts["violations"]["fixed"]["converges"]),
        (&json!(4), &json!(0))
    );
    let replayed = tfchurn(&work, "replay out --format json");
    assert_eq!((replayed.status, &replayed.json()["cases"]), (0, &json!(4)));
}

#[test]
fn replay_prints_a_line_for_each_issue_and_fails_on_a_mismatch() {
    insta::assert_snapshot!(tfchurn(repository().join("corpus/cases"), "replay remote").out);
    let wrong = folder(&[
        ("main.tf", SHIFTING),
        (
            "case.json",
            r#"{ "steps": [{}], "recorded": { "1.5.7": [{ "null_resource.host[0]": "replace" }] } }"#,
        ),
    ]);
    let run = tfchurn(&wrong, "replay . --format json");
    assert_eq!(
        (run.status, &run.json()["mismatches"][0]["detail"]),
        (2, &json!("null_resource.host[0]: recorded replace, simulated nothing"))
    );
}

#[test]
fn a_saved_finding_replays_even_when_its_module_is_above_it() {
    let root = "module \"hosts\" {\n  source = \"../../hosts\"\n  hosts  = [\"a\", \"b\"]\n}";
    let work = folder(&[("hosts/main.tf", SHIFTING), ("live/prod/main.tf", root)]);
    assert_eq!(tfchurn(&work, "check live/prod --save saved").status, 2);
    std::fs::remove_dir_all(work.path().join("hosts")).unwrap();
    let replayed = tfchurn(&work, "replay saved --format json");
    assert_eq!(
        (replayed.status, &replayed.json()["results"][0]["broken"]["latest"]),
        (0, &json!(["stable-identity"]))
    );
}

#[test]
fn thresholds_baselines_and_settings_decide_the_status() {
    let code = folder(&[("main.tf", SHIFTING)]);
    let status = |line: &str| tfchurn(&code, line).status;
    assert_eq!(
        [status("check"), status("check --fail-on never"), status("check --baseline known.json")],
        [2, 0, 1]
    );
    assert_eq!(
        [
            status("check --baseline known.json --write-baseline"),
            status("check --baseline known.json")
        ],
        [0, 0]
    );
    let written = std::fs::read_to_string(code.path().join("known.json")).unwrap();
    insta::assert_snapshot!(written);
    std::fs::write(
        code.path().join("known.json"),
        format!("\u{FEFF}{}", written.replace('\n', "\r\n")),
    )
    .unwrap();
    for (settings, wanted) in [
        ("baseline = \"known.json\"", 0),
        ("append_only = [\"hosts\"]", 0),
        ("fail_on = \"never\"", 0),
        ("failon = 1", 1),
    ] {
        std::fs::write(code.path().join(".tfchurn.hcl"), settings).unwrap();
        assert_eq!(status("check"), wanted, "{settings}");
    }
}

#[test]
fn a_profile_names_phases_and_lines() {
    for line in ["plan --profile", "check --profile"] {
        let err = tfchurn(folder(&[("main.tf", SHIFTING)]), line).err;
        assert!(err.contains("ms  load") && err.contains("main.tf:5  null_resource.host"), "{err}");
    }
}
