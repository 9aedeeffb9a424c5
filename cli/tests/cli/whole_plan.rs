//! The whole plan of a change, its outcome, `--accept`, and the comment.

use serde_json::Value as Json;

use crate::{changed, command, finish, git, tfchurn};

const DIFF: &str = "diff --base main --format json";
const VOLUME: &str =
    "resource \"aws_ebs_volume\" \"a\" {\navailability_zone = \"a\"\nsize = 1\n}\n";

/// A line for each entry under `key`.
fn listed(report: &Json, key: &str) -> Vec<String> {
    let line = |it: &Json| {
        let arguments = it["arguments"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        let words = ["action", "address", "previous_address", "environment"]
            .into_iter()
            .filter_map(|key| it[key].as_str());
        Vec::from_iter(words.chain(arguments)).join(" ")
    };
    report[key].as_array().unwrap().iter().map(line).collect()
}

fn compared(before: &str, after: &str) -> Json {
    tfchurn(changed(&[("main.tf", before)], &[("main.tf", after)]), DIFF).json()
}

#[test]
fn every_kind_of_change_is_listed_with_its_arguments() {
    let named = |name: &str| VOLUME.replace("\"a\" {", &format!("\"{name}\" {{"));
    let topic = |name| format!("resource \"aws_sns_topic\" \"{name}\" {{ name = \"{name}\" }}\n");
    let before = ["grown", "moved", "zoned"].map(named).concat() + &topic("gone") + &topic("kept");
    let after = named("grown").replace("= 1", "= 2")
        + &named("renamed")
        + &named("zoned").replace("= \"a\"", "= \"b\"")
        + &topic("new")
        + &topic("adopted")
        + "moved {\nfrom = aws_ebs_volume.moved\nto = aws_ebs_volume.renamed\n}\nimport {\nto = aws_sns_topic.adopted\nid = \"x\"\n}\n\
           removed {\nfrom = aws_sns_topic.kept\nlifecycle { destroy = false }\n}\n";
    let report = compared(&before, &after);
    let wanted = [
        "update aws_ebs_volume.grown size",
        "move aws_ebs_volume.renamed aws_ebs_volume.moved",
        "replace aws_ebs_volume.zoned availability_zone",
        "import aws_sns_topic.adopted",
        "delete aws_sns_topic.gone",
        "forget aws_sns_topic.kept",
        "create aws_sns_topic.new",
    ];
    assert_eq!(listed(&report, "changes"), wanted);
    assert_eq!(["add", "change", "destroy"].map(|it| report["counts"][it].clone()), [2, 1, 2]);
}

#[test]
fn no_change_is_reported_only_if_no_value_could_cause_one() {
    let sized = |size: &str, more: &str| VOLUME.replace("= 1", &format!("= {size}")) + more;
    let lookup = |name| format!("data \"aws_ssm_parameter\" \"a\" {{ name = \"{name}\" }}\n");
    let picked = |size| format!("data.aws_ssm_parameter.a.value == \"large\" ? {size} : 1");
    let provider = |settings| format!("{VOLUME}provider \"aws\" {{\n{settings}\n}}\n");
    let required = |version| {
        format!(
            "{VOLUME}terraform {{\nrequired_providers {{\naws = {{ version = \"{version}\" }}\n}}\n}}\n"
        )
    };
    let gated = |size| {
        sized(
            &format!("{size}\ncount = data.aws_ssm_parameter.a.value == \"on\" ? 1 : 0"),
            &lookup("a"),
        )
    };
    let tried = |text: &str| {
        format!(
            "{}resource \"terraform_data\" \"a\" {{ triggers_replace = {text} }}\n",
            lookup("a")
        )
    };
    let encoded =
        |word| tried(&format!("jsonencode([data.aws_ssm_parameter.a.value, \"{word}\"])"));
    let triggered = |text: &str| {
        format!("{VOLUME}resource \"terraform_data\" \"a\" {{ triggers_replace = {text} }}\n")
    };
    let stamped = |word| triggered(&format!("\"{word} ${{timestamp()}} ${{uuid()}}\""));
    let aliased = |argument| {
        sized(
            &format!("1\n{argument}"),
            "provider \"aws\" { region = \"a\" }\nprovider \"aws\" {\nalias = \"b\"\nregion = \"b\"\n}\n",
        )
    };
    for (before, after, wanted) in [
        (stamped("a"), "locals { a = 1 }\n".to_owned() + &stamped("a"), "no-change"),
        (stamped("a"), stamped("b"), "destroys"),
        (
            triggered("lower(aws_ebs_volume.a.id)"),
            triggered("local.id") + "locals { id = lower(aws_ebs_volume.a.id) }\n",
            "no-change",
        ),
        (triggered("aws_ebs_volume.a.id"), triggered("lower(aws_ebs_volume.a.id)"), "unknown"),
        (
            triggered("aws_ebs_volume.a.id"),
            triggered("split(\"/\", aws_ebs_volume.a.id)[0]"),
            "unknown",
        ),
        (
            triggered("lower(\"a-${aws_ebs_volume.a.id}\")"),
            triggered("lower(\"b-${aws_ebs_volume.a.id}\")"),
            "destroys",
        ),
        (aliased(""), aliased("provider = aws.b"), "unknown"),
        (provider("profile = \"a\""), provider("profile = \"b\""), "unknown"),
        (required("~> 5.0"), required("~> 5.0, >= 6"), "unknown"),
        (VOLUME.into(), sized("local.size", "locals { size = 1 }\n"), "no-change"),
        (required(">= 5"), required(">= 6"), "no-change"),
        (
            tried("data.aws_ssm_parameter.a.value"),
            tried("try(data.aws_ssm_parameter.a.value, 1)")
                .replace("{ name = \"a\" }", "{\nname = \"a\"\nregion = null\n}"),
            "no-change",
        ),
        (sized(&picked(9), &lookup("a")), sized(&picked(8), &lookup("a")), "safe"),
        (gated(1), gated(2), "safe"),
        (VOLUME.into(), sized("1", "output \"id\" { value = aws_ebs_volume.a.id }\n"), "safe"),
        (provider(""), provider("max_retries = 3"), "safe"),
        (required("~> 5.0"), required("~> 6.0"), "safe"),
        (VOLUME.into(), sized("1", "module \"a\" { source = \"acme/a/aws\" }\n"), "safe"),
        (
            tried("data.aws_ssm_parameter.a.value"),
            tried("data.aws_ssm_parameter.a.value").replace("name = \"a\"", "name = \"b\""),
            "unknown",
        ),
        (encoded("a"), encoded("b"), "destroys"),
    ] {
        assert_eq!(compared(&before, &after)["outcome"], wanted, "{after}");
    }
    let report = compared(&provider(""), &provider("default_tags {\ntags = { team = \"a\" }\n}"));
    assert_eq!(listed(&report, "changes"), ["update aws_ebs_volume.a tags_all"]);
}

#[test]
fn a_change_outside_the_code_is_not_silent_if_it_may_matter() {
    let chart =
        "resource \"helm_release\" \"a\" {\nname = \"a\"\nchart = \"${path.module}/chart\"\n}\n";
    let before = [
        ("live/main.tf", &*(VOLUME.to_owned() + chart)),
        ("live/chart/Chart.yaml", "version: 1"),
        ("live/README.md", "a"),
    ];
    for (after, wanted) in [
        (&[("live/README.md", "b")][..], "no-change"),
        (&[("live/chart/Chart.yaml", "version: 2")], "safe"),
        (&[("live/main.tf", chart), (".tfchurn.hcl", "exclude = [\"live\"]")], "unknown"),
    ] {
        assert_eq!(
            tfchurn(changed(&before, after), &format!("{DIFF} -r")).json()["outcome"],
            wanted,
            "{after:?}"
        );
    }
}

#[test]
fn a_missing_module_that_is_moved_or_forgotten_is_not_destroyed() {
    let call = |name| format!("{VOLUME}module \"{name}\" {{ source = \"acme/a/aws\" }}\n");
    for (after, wanted) in [
        (call("new"), "destroys"),
        (call("new") + "moved {\nfrom = module.old\nto = module.new\n}\n", "safe"),
        (
            VOLUME.to_owned() + "removed {\nfrom = module.old\nlifecycle { destroy = false }\n}\n",
            "safe",
        ),
        (
            call("old").replace(
                VOLUME,
                "moved {\nfrom = aws_ebs_volume.a\nto = module.old.aws_ebs_volume.a\n}\n",
            ),
            "unknown",
        ),
    ] {
        assert_eq!(compared(&call("old"), &after)["outcome"], wanted, "{after}");
    }
}

#[test]
fn a_new_root_or_environment_creates_what_it_declares() {
    let code = "variable \"zone\" {}\n".to_owned() + &VOLUME.replace("= \"a\"", "= var.zone");
    let before = [("old/main.tf", &*code), ("old/envs/prod.tfvars", "zone = \"a\"\n")];
    let top =
        changed(&before, &[("old/envs/test.tfvars", "zone = \"b\"\n"), ("new/main.tf", VOLUME)]);
    let report = tfchurn(&top, &format!("{DIFF} -r")).json();
    assert_eq!(
        listed(&report, "changes"),
        ["create aws_ebs_volume.a", "create aws_ebs_volume.a test"]
    );
}

#[test]
fn accepting_one_loss_accepts_no_other() {
    let call = "variable \"zone\" {}\nmodule \"db\" {\nsource = \"./db\"\nzone = var.zone\n}\n";
    let module =
        "variable \"zone\" {}\n".to_owned() + &VOLUME.replace("= \"a\"", "= var.zone\ncount = 2");
    let files = |zone| {
        [
            ("main.tf", call),
            ("db/main.tf", &*module),
            ("envs/prod.tfvars", zone),
            ("envs/test.tfvars", zone),
        ]
    };
    let top = changed(&files("zone = \"a\"\n"), &files("zone = \"b\"\n"));
    for (addresses, status) in [
        ("module.db", 0),
        ("module.db.aws_ebs_volume.a", 0),
        ("prod:module.db test:module.db.aws_ebs_volume.a", 0),
        ("test:module.db", 2),
        ("module.db.aws_ebs_volume.a[0]", 2),
        ("module.d aws_ebs_volume.a", 2),
    ] {
        let flags = String::from_iter(addresses.split(' ').map(|it| format!(" --accept {it}")));
        let run = tfchurn(&top, &format!("{DIFF}{flags}"));
        assert_eq!(
            (run.status, &run.json()["outcome"]),
            (status, &"destroys".into()),
            "{addresses}"
        );
        assert_eq!(run.err.contains("destroys nothing there"), addresses.starts_with("module.d "));
    }
}

#[test]
fn the_comment_leads_with_the_loss_and_links_each_line_in_its_own_version() {
    let database = "resource \"aws_rds_cluster\" \"main\" { engine = \"aurora-mysql\" }\n";
    let call = "module \"db\" { source = \"./db\" }\n";
    let top = changed(
        &[("main.tf", &(VOLUME.to_owned() + call)), ("db/main.tf", database)],
        &[("main.tf", &VOLUME.replace("= \"a\"", "= \"b\""))],
    );
    git(&top, "commit -qam change");
    let [base, head] =
        ["HEAD~1", "HEAD"].map(|it| git(&top, &format!("rev-parse {it}")).trim().to_owned());
    let mut diff = command(top.path(), "diff --base HEAD~1 --format markdown");
    let comment = finish(
        diff.env("GITHUB_SERVER_URL", "https://example.com").env("GITHUB_REPOSITORY", "o/r"),
    )
    .out;
    let wanted = format!(
        "**Destroys the data in `module.db.aws_rds_cluster.main` and 1 more: +1 ~0 -2.** It has 2 errors.\n\n\
         | Root | Outcome | Plan |\n|---|---|---|\n| `.` | destroys | +1 ~0 -2 |\n\n\
         **Destroyed** in `module.db`:\n\n\
         - delete `module.db.aws_rds_cluster.main` **with its data**: its block is gone ([`main.tf:5`](https://example.com/o/r/blob/{base}/main.tf#L5))\n\n\
         **Destroyed**:\n\n\
         - replace `aws_ebs_volume.a` **with its data**: `availability_zone` really changes ([`main.tf:2`](https://example.com/o/r/blob/{head}/main.tf#L2))\n\n"
    );
    assert_eq!(comment.split("<details>").next().unwrap(), wanted);
    for format in ["markdown", "text", "html"] {
        let said = tfchurn(&top, &format!("diff --base HEAD~1 --verbose --format {format}")).out;
        assert!(said.contains("`module.db.aws_rds_cluster.main` and 1 more: +1 ~0 -2"), "{said}");
        assert!(["victims", "quirk", "xercised"].iter().all(|it| !said.contains(it)), "{said}");
    }
}

#[test]
fn a_harmless_change_to_many_resources_has_a_short_comment() {
    let module = |tag| {
        String::from_iter((0..40).map(|at| {
            format!("resource \"aws_sqs_queue\" \"q{at}\" {{ tags = {{ version = {tag} }} }}\n")
        }))
    };
    let top = changed(
        &[("main.tf", "module \"queues\" { source = \"./a\" }\n"), ("a/main.tf", &module(1))],
        &[("a/main.tf", &module(2))],
    );
    let comment = tfchurn(&top, "diff --base main --format markdown").out;
    assert!(comment.starts_with("**Safe: +0 ~40 -0.**") && comment.len() < 300, "{comment}");
}
