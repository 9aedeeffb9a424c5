//! `diff`: its verdicts, the lines that they blame, and the values that they depend on.

use tempfile::TempDir;

use crate::{CHECK_FORMATS, Run, SHIFTING, changed, contents, destroyed, folder, tfchurn, write};

const DIFF: &str = "diff --base main --format json";
const NOTHING: [&str; 0] = [];

fn diff(before: &str, after: &str) -> Run {
    tfchurn(changed(&[("main.tf", before)], &[("main.tf", after)]), DIFF)
}

fn findings(run: &Run) -> Vec<String> {
    let line = |it: &serde_json::Value| {
        ["severity", "oracle", "resource"].map(|key| it[key].as_str().unwrap()).join(" ")
    };
    run.json()["findings"].as_array().unwrap().iter().map(line).collect()
}

const ESTATE: &str = r#"locals {
  zone  = "eu-west-1a"
  hosts = ["alder", "birch"]
}

resource "aws_ebs_volume" "ledger" {
  availability_zone = local.zone
  size              = 10
}

resource "aws_s3_bucket" "logs" {
  bucket = "logs"
}

resource "aws_dynamodb_table" "old" {
  name = "old"
}

resource "null_resource" "host" {
  count    = length(local.hosts)
  triggers = { name = local.hosts[count.index] }
}

resource "terraform_data" "a" {}

resource "terraform_data" "b" {
  triggers_replace = 1
}

resource "terraform_data" "link" {
  triggers_replace = compact([terraform_data.a.id, terraform_data.b.id])[0]
}

resource "aws_instance" "web" {
  ami = "ami-0a1b2c3d"
}

data "aws_ami" "base" {}
"#;

fn estate() -> TempDir {
    let after = [
        ("eu-west-1a", "eu-west-1b"),
        ("\"alder\", ", ""),
        ("\"logs\" {", "\"audit\" {"),
        ("resource \"aws_dynamodb_table\" \"old\" {\n  name = \"old\"\n}\n\n", ""),
        ("replace = 1", "replace = 2"),
        ("\"ami-0a1b2c3d\"", "data.aws_ami.base.id"),
    ];
    let after = after.iter().fold(ESTATE.to_owned(), |code, (old, new)| code.replace(old, new));
    changed(&[("main.tf", ESTATE)], &[("main.tf", &after)])
}

#[test]
fn each_destroyed_instance_has_a_verdict_and_the_line_that_causes_it() {
    let top = estate();
    let run = tfchurn(&top, DIFF);
    assert_eq!(
        destroyed(&run),
        [
            "removed delete aws_dynamodb_table.old by main.tf:15",
            "needed replace aws_ebs_volume.ledger by main.tf:2",
            "undecided replace aws_instance.web by main.tf:31",
            "moved delete aws_s3_bucket.logs by main.tf:11",
            "shifted replace null_resource.host[0] by main.tf:3",
            "shifted delete null_resource.host[1] by main.tf:3",
            "needed replace terraform_data.b by main.tf:23",
            "needless replace terraform_data.link by main.tf:23",
        ]
    );
    assert_eq!((run.status, &run.json()["complete"]), (2, &true.into()));
    insta::assert_snapshot!("text", tfchurn(&top, "diff --base main").out);
    insta::assert_snapshot!("markdown", tfchurn(&top, "diff --base main --format markdown").out);
    for format in CHECK_FORMATS {
        let run = tfchurn(&top, &format!("diff --base main --format {format}"));
        assert!(run.status == 2 && run.out.contains("terraform_data.b"), "{format}: {}", run.out);
        assert!(!run.out.contains("tfchurn-"), "{format} names a temporary folder: {}", run.out);
    }
}

#[test]
fn the_missing_moved_blocks_end_the_destruction() {
    let network = |vpc: &str, repetition: &str, range: &str| {
        format!(
            "resource \"aws_vpc\" \"{vpc}\" {{ cidr_block = \"10.0.0.0/16\" }}\n\
             resource \"aws_subnet\" \"s\" {{\n{repetition}\nvpc_id = aws_vpc.{vpc}.id\ncidr_block = {range}\n}}\n"
        )
    };
    let counted = network("main", "count = 2", "\"10.0.${count.index}.0/24\"");
    let keyed = network("this", "for_each = { b = 0, a = 1 }", "\"10.0.${each.value}.0/24\"");
    let call =
        |name: &str, more: &str| format!("module \"{name}\" {{\nsource = \"./net\"\n{more}\n}}\n");
    for (before, after, inner, blocks) in [
        (&counted, &keyed, &counted, 3),
        (&counted, &call("net", ""), &counted, 2),
        (&call("net", ""), &call("core", ""), &counted, 1),
        (&call("net", ""), &call("net", "count = 1"), &counted, 1),
        (&call("net", ""), &call("net", ""), &counted.replace("main", "this"), 1),
    ] {
        let top = changed(
            &[("main.tf", before), ("net/main.tf", &counted)],
            &[("main.tf", after), ("net/main.tf", inner)],
        );
        let run = tfchurn(&top, DIFF);
        assert!(destroyed(&run).iter().any(|it| it.starts_with("moved")), "{after}");
        let report = run.json();
        let moved = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|it| it["moved"].as_array().unwrap());
        let moved: std::collections::BTreeSet<_> =
            moved.map(|it| ["folder", "from", "to"].map(|key| it[key].as_str().unwrap())).collect();
        assert_eq!(moved.len(), blocks, "{moved:?}");
        for (at, [folder, from, to]) in moved.into_iter().enumerate() {
            write(
                &top,
                &[(
                    &format!("{folder}/moved{at}.tf"),
                    &format!("moved {{\nfrom = {from}\nto = {to}\n}}"),
                )],
            );
        }
        assert_eq!(destroyed(&tfchurn(&top, DIFF)), NOTHING, "{after}");
    }
}

#[test]
fn a_different_object_at_a_new_address_is_not_a_move() {
    let user = |name: &str| format!("resource \"aws_iam_user\" \"{name}\" {{ name = \"{name}\" }}");
    let run = diff(&user("ann"), &user("bob"));
    assert_eq!(
        (destroyed(&run), run.status),
        (vec!["removed delete aws_iam_user.ann by main.tf:1".into()], 0)
    );
}

#[test]
fn what_every_plan_replaces_is_not_blamed_on_the_change() {
    let always = "resource \"terraform_data\" \"run\" { triggers_replace = timestamp() }\n";
    let run = diff(always, &format!("{always}resource \"terraform_data\" \"new\" {{}}"));
    assert_eq!((destroyed(&run), findings(&run)), (vec![], vec![]));
}

#[test]
fn a_plan_that_prevent_destroy_stops_is_an_error() {
    let code = "resource \"terraform_data\" \"a\" {\ntriggers_replace = 1\nlifecycle { prevent_destroy = true }\n}";
    let run = diff(code, &code.replace('1', "2"));
    assert_eq!(
        (findings(&run), &run.json()["complete"]),
        (vec!["error plannable terraform_data.a".into()], &false.into())
    );
}

#[test]
fn a_module_is_compared_for_any_caller_and_says_which() {
    let code = |name: &str| {
        format!(
            "variable \"names\" {{\ntype = set(string)\ndefault = []\n}}\n\
             resource \"aws_s3_bucket\" \"b\" {{\nfor_each = var.names\nbucket = \"{name}\"\n}}"
        )
    };
    let run = diff(&code("${each.key}"), &code("new-${each.key}"));
    assert_eq!(findings(&run), ["error destroys aws_s3_bucket.b"]);
    assert_eq!(run.json()["findings"][0]["vars"]["names"].as_array().unwrap().len(), 3);
    let given = changed(
        &[("main.tf", &code("${each.key}")), ("terraform.tfvars", "names = []")],
        &[("main.tf", &code("new-${each.key}"))],
    );
    assert_eq!(destroyed(&tfchurn(given, DIFF)), NOTHING);
}

#[test]
fn a_new_requirement_on_callers_is_a_finding() {
    let before = "variable \"size\" { default = 0 }\nresource \"terraform_data\" \"a\" { count = var.size }\n";
    let required = diff(before, &format!("{before}variable \"zone\" {{}}"));
    assert_eq!(findings(&required), ["error plannable var.zone"]);
    let stricter = before.replace(
        "{ default = 0 }",
        "{\nvalidation {\ncondition = var.size < 3\nerror_message = \"Too many.\"\n}\n}",
    );
    let refused = changed(
        &[("main.tf", before), ("terraform.tfvars", "size = 5")],
        &[("main.tf", &stricter)],
    );
    assert_eq!(findings(&tfchurn(refused, DIFF)), ["error plannable var.size"]);
}

#[test]
fn each_environment_gets_its_answer_from_its_own_files() {
    let code = "variable \"zone\" {}\nvariable \"size\" {}\nresource \"aws_ebs_volume\" \"a\" {\navailability_zone = var.zone\nsize = var.size\n}";
    for (root, [test, prod, common]) in [
        (".", ["test.tfvars", "prod.tfvars", "common.tfvars"]),
        (".", ["envs/test.tfvars", "envs/prod.tfvars", "envs/common.tfvars"]),
        (".", ["env/test/terraform.tfvars", "env/prod/terraform.tfvars", "terraform.tfvars"]),
        ("app", ["vars/test/app.tfvars", "vars/prod/app.tfvars", "vars/common.tfvars"]),
    ] {
        let before = [
            (&*format!("{root}/main.tf"), code),
            (test, "zone = \"a\""),
            (prod, "\nzone = \"a\""),
            (common, "size = 1"),
        ];
        let top = changed(&before, &[(prod, "\nzone = \"b\"")]);
        let wanted = format!("needed replace aws_ebs_volume.a by {prod}:2 in prod");
        assert_eq!(destroyed(&tfchurn(&top, &format!("{DIFF} -r"))), [wanted]);
        assert_eq!(
            destroyed(&tfchurn(&top, &format!("{DIFF} -r --var-file {test} -var size=1"))),
            NOTHING
        );
        assert_eq!(
            destroyed(&tfchurn(&top, &format!("{DIFF} -r --var-file {prod} -var size=1"))).len(),
            1
        );
    }
}

#[test]
fn each_version_reads_its_own_data_file() {
    let code = "resource \"terraform_data\" \"a\" { for_each = toset(yamldecode(file(\"../names.yaml\"))) }";
    let top = changed(
        &[("app/main.tf", code), ("names.yaml", "- a\n- b\n- c\n")],
        &[("names.yaml", "- a\n- c\n")],
    );
    assert_eq!(
        destroyed(&tfchurn(&top, &format!("{DIFF} -r"))),
        ["removed delete terraform_data.a[\"b\"] by names.yaml:2"]
    );
}

#[test]
fn ignores_and_baselines_suppress_findings_but_not_destruction() {
    let volume = |comment: &str, zone: &str| {
        format!(
            "{comment}\nresource \"aws_ebs_volume\" \"a\" {{ availability_zone = \"{zone}\" }}\n{SHIFTING}"
        )
    };
    let ignored = diff(&volume("", "a"), &volume("# tfchurn-ignore: destroys", "b"));
    assert_eq!((ignored.status, destroyed(&ignored).len()), (0, 1));
    let top = changed(&[("main.tf", &volume("", "a"))], &[("main.tf", &volume("", "b"))]);
    for command in ["diff --base main", "check"] {
        assert_eq!(tfchurn(&top, command).status, 2);
        tfchurn(&top, &format!("{command} --baseline known.json --write-baseline"));
    }
    assert_eq!(tfchurn(&top, "check --baseline known.json").status, 0);
    let known = tfchurn(&top, &format!("{DIFF} --baseline known.json"));
    assert_eq!((known.status, destroyed(&known).len()), (0, 1));
}

#[test]
fn no_value_of_either_version_is_shown() {
    let code = "variable \"token\" {}\nresource \"aws_ebs_volume\" \"a\" { snapshot_id = var.token }\n\
                resource \"aws_db_instance\" \"db\" { password = \"MARKER-one\" }\n";
    let after = code.split_inclusive('\n').take(2).collect::<String>();
    let top = changed(
        &[("main.tf", code), ("terraform.tfvars", "token = \"MARKER-two\"")],
        &[("main.tf", &after), ("terraform.tfvars", "token = \"MARKER-three\"")],
    );
    for format in CHECK_FORMATS {
        let run = tfchurn(&top, &format!("diff --base main --verbose --format {format}"));
        assert!(run.status == 2 && !(run.out + &run.err).contains("MARKER"), "{format}");
    }
}

#[test]
fn rearranging_blocks_among_files_destroys_nothing() {
    let work = folder(&[]);
    tfchurn(&work, "fuzz --cases 80 --seed 15 --semantics fixed --emit before");
    let before = work.path().join("before");
    for (path, text) in contents(&before) {
        let (name, is_code) =
            (path.to_str().unwrap(), path.extension().is_some_and(|it| it == "tf"));
        let blocks: Vec<&str> =
            if is_code { text.split_inclusive("\n}\n").collect() } else { Vec::new() };
        for (at, block) in blocks.iter().enumerate() {
            let file = format!("after/{}{}.tf", name.trim_end_matches(".tf"), 999 - at);
            write(
                &work,
                &[(
                    &file,
                    &format!(
                        "# Moved here.\r\n{}",
                        block.replace("\n  ", "\n\n\t").replace(" = ", "   = ")
                    ),
                )],
            );
        }
        write(&work, &Vec::from_iter((!is_code).then_some((&*format!("after/{name}"), &*text))));
    }
    for (head, compared) in [("after", 80), ("before", 0)] {
        let run = tfchurn(&work, &format!("diff --base before {head} -r --format json"));
        assert_eq!(
            (run.status, destroyed(&run), findings(&run)),
            (0, vec![], vec![]),
            "{}",
            run.err
        );
        assert_eq!(run.json()["folders"], compared);
    }
}

#[test]
fn a_flag_between_twins_is_found_by_check() {
    let twin = |name: &str, arms: &str| {
        format!(
            "resource \"aws_dynamodb_table\" \"{name}\" {{\ncount = var.scaled ? {arms}\nname = \"orders\"\n}}\n"
        )
    };
    let code = format!(
        "variable \"scaled\" {{ default = false }}\n{}{}",
        twin("fixed", "0 : 1"),
        twin("scaled", "1 : 0")
    );
    let run = tfchurn(folder(&[("main.tf", &code)]), "check --format json");
    assert!(
        findings(&run).contains(&"error no-recreation aws_dynamodb_table.fixed".into()),
        "{}",
        run.out
    );
}
