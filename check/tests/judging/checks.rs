//! Tests of `check`: which values it starts from, which edits it tries, and what it does not report.

use tfchurn_check::finding::ValueChange;
use tfchurn_check::finding::{Finding, Severity, by_cause};
use tfchurn_check::{Options, Report, check_folder, check_tree};
use tfchurn_project::{Project, RootOptions};
use tfchurn_sim::config::Folder;

use crate::NOTHING;

fn checked_with(code: &str, options: &Options) -> Report {
    check_folder(Folder::in_memory([("main.tf", code)]), options, &()).unwrap()
}

fn checked(code: &str) -> Report {
    checked_with(code, &Options::default())
}

fn writing_baseline() -> Options {
    Options { writes_baseline: true, ..Options::default() }
}

fn summary(report: &Report) -> Vec<String> {
    report
        .findings
        .iter()
        .map(|it| {
            let inputs: Vec<_> =
                it.scenario.edit.subjects().iter().map(|it| it.to_string()).collect();
            format!("{} {} {} by {}", it.severity, it.oracle, it.site.resource, inputs.join("+"))
                .replace("null_resource.", "")
        })
        .collect()
}

fn tree(files: &[(&str, &str)]) -> tempfile::TempDir {
    let top = tempfile::tempdir().unwrap();
    for (path, text) in files {
        std::fs::create_dir_all(top.path().join(path).parent().unwrap()).unwrap();
        std::fs::write(top.path().join(path), text).unwrap();
    }
    top
}

fn hosts(list: &str) -> String {
    format!(
        "resource \"null_resource\" \"host\" {{\n  count    = length({list})\n  triggers = {{ name = {list}[count.index] }}\n}}\n"
    )
}

const NAMES: &str = "variable \"names\" { default = [\"a\", \"b\", \"c\"] }\n";

#[test]
fn literals_in_locals_and_counts_are_edited() {
    let local = "locals { names = [\"a\", \"b\"] }\n".to_owned() + &hosts("local.names");
    assert_eq!(summary(&checked(&local)), ["error stable-identity host by local.names"]);
    let counts = "resource \"null_resource\" \"node\" { count = \"2\" }\nresource \"null_resource\" \"link\" {\ncount = \"2\"\n\
                  triggers = { a = \"${element(compact(null_resource.node.*.id), count.index)}\" }\n}";
    assert_eq!(
        summary(&checked(counts)),
        ["error unchanged-referent link by link.count+node.count"]
    );
}

#[test]
fn an_empty_collection_is_grown_and_its_switch_turned_on() {
    let code = "variable \"on\" { default = false }\nvariable \"rules\" {\ntype = list(object({ port = number }))\ndefault = []\n}\n\
                resource \"null_resource\" \"rule\" {\ncount = var.on ? length(var.rules) : 0\ntriggers = var.rules[count.index]\n}";
    let report = checked(code);
    assert_eq!(summary(&report), ["error stable-identity rule by rules"]);
    assert_eq!(report.findings[0].scenario.vars["on"], true.into());
    let turned_off = checked_with(
        code,
        &Options {
            given: RootOptions {
                values: [("on".into(), false.into())].into(),
                ..RootOptions::default()
            },
            ..Options::default()
        },
    );
    assert_eq!(
        (turned_off.findings.len(), turned_off.coverage.exercised(), turned_off.omissions.len()),
        (0, 0, 1)
    );
}

#[test]
fn switches_written_as_strings_are_turned_on() {
    for (default, gate, wanted) in [
        ("false", "var.mode", "true"),
        ("single", r#"var.mode == "cluster""#, "cluster"),
        ("single", "local.is_cluster", "cluster"),
    ] {
        let code = format!(
            "{NAMES}variable \"mode\" {{ default = \"{default}\" }}\nlocals {{ is_cluster = \"cluster\" == var.mode }}\n{}",
            hosts("var.names")
                .replace("length(var.names)", &format!("{gate} ? length(var.names) : 0"))
        );
        let report = checked(&code);
        assert_eq!(summary(&report), ["error stable-identity host by names"], "{gate}");
        assert_eq!(report.findings[0].scenario.vars["mode"], wanted.into());
    }
}

#[test]
fn guesses_that_happen_to_be_alike_are_no_collision() {
    let with = |second: &str| {
        let writer = |name: &str, bucket: &str| {
            format!(
                "variable \"{name}\" {{}}\nresource \"aws_s3_bucket_policy\" \"{name}\" {{\nbucket = var.{bucket}\npolicy = \"{name}\"\n}}\n"
            )
        };
        summary(&checked(&(writer("logs", "logs") + &writer("site", second)))).len()
    };
    assert_eq!((with("site"), with("logs")), (0, 2));
}

#[test]
fn a_guessed_value_passes_a_regex_validation_and_a_file_call() {
    let code = NAMES.to_owned()
        + &hosts("var.names")
        + "variable \"parent\" {\ntype = string\nvalidation { condition = can(regex(\"^folders/[0-9]+$\", var.parent)) }\n}\n\
           variable \"key_path\" { type = string }\nlocals { key = file(var.key_path) }";
    assert_eq!(summary(&checked(&code)), ["error stable-identity host by names"]);
}

#[test]
fn switching_off_is_not_tried_as_an_edit() {
    let code = "variable \"create\" { default = true }\nresource \"aws_vpc\" \"own\" { count = var.create ? 1 : 0 }\n\
                resource \"null_resource\" \"borrowed\" { count = var.create ? 0 : 1 }\n\
                resource \"aws_internet_gateway\" \"out\" {\nvpc_id = try(aws_vpc.own[0].id, \"vpc-1\")\n}";
    let report = checked(code);
    assert_eq!((summary(&report), report.coverage.exercised()), (vec![], 3));
}

#[test]
fn a_shift_is_listed_before_the_apply_failure_that_it_causes() {
    let code = NAMES.to_owned()
        + "resource \"aws_subnet\" \"each\" {\nfor_each = toset(var.names)\nvpc_id = \"v\"\ntags = { Name = each.key }\n\
           cidr_block = cidrsubnet(\"10.0.0.0/16\", 8, index(var.names, each.key))\n}";
    let report = checked(&code);
    let oracles = |group: &Vec<&Finding>| group.iter().map(|it| it.oracle).collect::<Vec<_>>();
    let groups: Vec<_> = by_cause(&report.findings).iter().map(oracles).collect();
    assert_eq!(groups, [["stable-identity", "applies-cleanly"]]);
}

#[test]
fn a_lookup_by_workspace_asks_for_a_workspace() {
    let code = "locals { sizes = { prod = 3 } }\noutput \"size\" { value = local.sizes[terraform.workspace] }";
    let outcome = check_folder(Folder::in_memory([("main.tf", code)]), &Options::default(), &());
    assert_eq!(outcome.err().unwrap().help.unwrap(), "choose a workspace with `TF_WORKSPACE`");
}

#[test]
fn loosely_typed_elements_get_the_members_that_the_code_reads() {
    let code = "variable \"rules\" {\ntype = any\ndefault = []\n}\n\
                resource \"null_resource\" \"rule\" {\ncount = length(var.rules)\ntriggers = { a = var.rules[count.index].target }\n}";
    assert_eq!(summary(&checked(code)), ["error stable-identity rule by rules"]);
}

#[test]
fn parallel_lists_move_together() {
    let code = NAMES.to_owned()
        + "variable \"zones\" { default = [\"x\", \"y\", \"z\"] }\nresource \"null_resource\" \"host\" {\n\
           for_each = { for i, name in var.names : name => i }\ntriggers = { a = each.key, b = element(var.zones, each.value), c = var.names[each.value] }\n}";
    assert_eq!(summary(&checked(&code)), NOTHING);
}

#[test]
fn a_shorter_list_that_does_not_wrap_round_moves_with_the_longer() {
    let code = NAMES.to_owned()
        + "variable \"disks\" { default = [\"x\", \"y\"] }\nresource \"null_resource\" \"host\" {\n\
           count = length(var.names)\ntriggers = { a = var.names[count.index], b = try(var.disks[count.index], null) }\n}";
    assert_eq!(summary(&checked(&code)), ["error stable-identity host by disks+names"]);
}

#[test]
fn a_list_leaves_its_count_behind_only_if_it_may_wrap_round() {
    let edited = |pick: &str| {
        let code = format!(
            "{NAMES}variable \"n\" {{ default = 3 }}\nresource \"null_resource\" \"host\" {{\ncount = var.n\ntriggers = {{ a = {pick} }}\n}}"
        );
        let quiet_n = Options { append_only: vec!["n".into()], ..Options::default() };
        summary(&checked_with(&code, &quiet_n))
    };
    assert_eq!(edited("var.names[count.index]"), NOTHING);
    assert_eq!(edited("element(var.names, count.index)"), ["error stable-identity host by names"]);
}

#[test]
fn an_update_that_follows_a_change_of_tags_is_not_reported() {
    let code = |tags: &str| {
        format!(
            "variable \"tags\" {{ default = {tags} }}\nresource \"terraform_data\" \"queue\" {{ input = {{ name = 1, tags = var.tags }} }}\n\
                 resource \"terraform_data\" \"policy\" {{ input = terraform_data.queue.output.name }}"
        )
    };
    let inputs = |tags| {
        checked_with(&code(tags), &writing_baseline())
            .baseline_entries
            .into_iter()
            .map(|it| it.input)
            .collect::<Vec<_>>()
    };
    assert_eq!(inputs("{ team = 1 }"), ["taint terraform_data.queue"]);
    assert_eq!(inputs("[1]"), ["tags", "taint terraform_data.queue"]);
}

#[test]
fn a_long_edit_is_narrowed_to_what_differs() {
    let long = ["a", "b", "c"].map(|it| it.repeat(40));
    let code = format!(
        "variable \"site\" {{ default = {{ size = 1, names = {long:?} }} }}\n{}",
        hosts("var.site.names")
    );
    let removed = ValueChange {
        path: "site.names[0]".into(),
        before: Some(long[0].as_str().into()),
        after: None,
    };
    assert_eq!(checked(&code).findings[0].scenario.changes, [removed]);
}

#[test]
fn a_list_that_is_taken_whole_is_edited_alone() {
    let code = NAMES.to_owned()
        + "variable \"admins\" { default = [\"x\", \"y\", \"z\"] }\nresource \"null_resource\" \"host\" {\n\
           count = length(var.names)\ntriggers = { a = var.names[count.index], b = join(\",\", var.admins) }\n}";
    assert_eq!(summary(&checked(&code)), ["error stable-identity host by names"]);
}

#[test]
fn folders_whose_keys_come_from_one_module_share_a_cause() {
    let keys = "variable \"names\" {}\noutput \"keyed\" { value = { for i, name in var.names : i => name } }";
    let user = NAMES.to_owned()
        + "module \"keys\" {\nsource = \"../keys\"\nnames = var.names\n}\n\
           resource \"null_resource\" \"host\" {\nfor_each = module.keys.keyed\ntriggers = { a = each.value }\n}";
    let alone = NAMES.to_owned() + &hosts("var.names");
    let top = tree(&[
        ("keys/main.tf", keys),
        ("a/main.tf", &user),
        ("b/main.tf", &user),
        ("c/main.tf", &alone),
    ]);
    let report = check_tree(&Project::open(top.path()), &Options::default(), &()).unwrap();
    assert_eq!(by_cause(&report.findings).iter().map(Vec::len).collect::<Vec<_>>(), [2, 1]);
}

#[test]
fn a_new_element_passes_validation() {
    let code = "variable \"tiers\" {\ndefault = [\"gold\"]\nvalidation {\nerror_message = \"No.\"\n\
                condition = length(var.tiers) > 0 && alltrue([for it in var.tiers : contains([\"gold\", \"iron\"], it)])\n}\n}\n";
    let report = checked(&(code.to_owned() + &hosts("var.tiers")));
    assert_eq!(report.findings[0].scenario.steps[0].to_string(), r#"tiers = ["iron", "gold"]"#);
}

#[test]
fn what_only_an_older_admitted_release_does_is_a_warning() {
    let code = |version: &str| {
        format!(
            "terraform {{ required_version = \"{version}\" }}\nresource \"null_resource\" \"node\" {{ count = 2 }}\n\
             resource \"null_resource\" \"link\" {{\ncount = 2\ntriggers = {{ a = try(null_resource.node[count.index].id, \"\") }}\n}}"
        )
    };
    let severities =
        |version| checked(&code(version)).findings.iter().map(|it| it.severity).collect::<Vec<_>>();
    assert_eq!(severities(">= 1.6"), []);
    assert_eq!(severities(">= 1.3"), [Severity::Warning]);
    assert_eq!(severities("~> 1.5.0"), [Severity::Error]);
    let blame = &checked(&code(">= 1.3")).findings[0].cause.blame;
    assert_eq!(
        blame.quirks.iter().map(|it| it.name()).collect::<Vec<_>>(),
        ["try-checks-references"]
    );
    assert_eq!(blame.releases_in_words(), "0.12.0 to 1.5.7");
}

#[test]
fn a_refusal_after_a_taint_is_reported_only_if_the_resource_asks_for_it() {
    let group = |lifecycle: &str| {
        format!(
            "resource \"aws_security_group\" \"web\" {{\nname = \"web\"\n{lifecycle}\n}}\nresource \"aws_instance\" \"web\" {{ vpc_security_group_ids = [aws_security_group.web.id] }}"
        )
    };
    assert_eq!(summary(&checked(&group(""))), NOTHING);
    let held_by_name = "resource \"aws_db_subnet_group\" \"db\" { name = \"db\" }\n\
                        resource \"aws_db_instance\" \"db\" { db_subnet_group_name = aws_db_subnet_group.db.name }";
    assert_eq!(summary(&checked(held_by_name)), NOTHING);
    let creates_first = group("vpc_id = \"vpc-1\"\nlifecycle { create_before_destroy = true }");
    assert_eq!(
        summary(&checked(&creates_first)),
        ["warning applies-cleanly aws_security_group.web by taint aws_security_group.web"]
    );
}

#[test]
fn a_data_source_may_find_any_number_of_things() {
    let code = "data \"aws_subnets\" \"all\" {}\nresource \"null_resource\" \"it\" {\n\
                triggers = { a = one(data.aws_subnets.all.ids), b = data.aws_subnets.all.ids[7], c = split(\"/\", data.aws_subnets.all.id)[2] }\n}";
    assert_eq!(checked(code).coverage.exercised(), 1);
}

#[test]
fn comments_ignore_a_finding_or_make_an_input_append_only() {
    let ignored = checked(&format!(
        "{NAMES}# tfchurn-ignore: stable-identity # accepted\n# more words\n{}",
        hosts("var.names")
    ));
    assert_eq!((ignored.findings.len(), ignored.ignored, ignored.notices.len()), (0, 1, 0));
    let stale = checked(&format!("{NAMES}\n# tfchurn-ignore: converges\n{}", hosts("var.names")));
    assert_eq!(
        (stale.findings.len(), &stale.notices[..]),
        (1, &["main.tf:3: this ignore of `converges` no longer matches a finding".to_owned()][..])
    );
    let detached = checked(&format!("# tfchurn-ignore: all\n{NAMES}{}", hosts("var.names")));
    assert_eq!(detached.findings.len(), 1);
    assert_eq!(
        summary(&checked(&format!("# tfchurn-append-only\n{NAMES}{}", hosts("var.names")))),
        NOTHING
    );
}

#[test]
fn a_baseline_outlives_moved_lines_but_not_a_new_hazard() {
    let mut options = Options::default();
    options.baseline.findings =
        checked_with(&(NAMES.to_owned() + &hosts("var.names")), &writing_baseline())
            .baseline_entries;
    let moved = checked_with(&format!("\n\n{}{NAMES}", hosts("var.names")), &options);
    assert_eq!((moved.findings.len(), moved.baselined), (0, 1));
    let wider = format!(
        "{NAMES}variable \"more\" {{ default = [\"x\", \"y\"] }}\n{}",
        hosts("concat(var.names, var.more)")
    );
    assert_eq!(summary(&checked_with(&wider, &options)), ["error stable-identity host by more"]);
}

#[test]
fn a_rewrite_adapts_references_and_moves_every_instance() {
    let code = format!(
        "{NAMES}{}output \"ids\" {{ value = null_resource.host[*].id }}\n",
        hosts("var.names")
    );
    assert!(checked(&code).findings[0].fix.is_none(), "a default gives no keys");
    let deployed = Folder::in_memory([
        ("main.tf", &*code),
        ("terraform.tfvars", r#"names = ["a", "b", "c"]"#),
    ]);
    let report = check_folder(deployed, &Options::default(), &()).unwrap();
    insta::assert_snapshot!(report.findings[0].fix.as_ref().unwrap().diff);
    let repeats =
        "variable \"names\" { default = [\"a\", \"b\", \"a\"] }\n".to_owned() + &hosts("var.names");
    assert!(checked(&repeats).findings[0].fix.is_none());
}

#[test]
fn what_cannot_be_evaluated_is_listed_and_the_rest_is_checked() {
    let code = format!(
        "{NAMES}module \"net\" {{ source = \"acme/net/aws\" }}\n{}resource \"null_resource\" \"route\" {{ count = length(module.net.tables) }}\n",
        hosts("var.names")
    );
    let report = checked(&code);
    assert_eq!(summary(&report), ["error stable-identity host by names"]);
    let subjects: Vec<String> = report.omissions.iter().map(|it| it.subject.to_string()).collect();
    assert_eq!(subjects, ["module.net", "null_resource.route"]);
}

#[test]
fn a_library_takes_values_from_its_examples_and_a_broken_folder_stops_no_other() {
    let module = "variable \"names\" { default = [] }\n".to_owned() + &hosts("var.names");
    let example = "module \"it\" {\nsource = \"../..\"\nnames = [\"from\", \"example\"]\n}";
    let top = tree(&[
        ("main.tf", &module),
        ("examples/one/main.tf", example),
        ("examples/broken/main.tf", "resource {"),
    ]);
    let alone = check_folder(Folder::on_disk(top.path()), &Options::default(), &()).unwrap();
    assert_eq!(alone.findings[0].scenario.vars["names"].to_string(), r#"["from", "example"]"#);
    let all = check_tree(&Project::open(top.path()), &Options::default(), &()).unwrap();
    assert_eq!((all.findings.len(), all.folders.len(), all.failures.len()), (1, 2, 1));
}

#[test]
fn a_module_that_is_only_part_of_a_root_is_judged_by_what_the_root_passes() {
    let module = "variable \"names\" {}\n".to_owned() + &hosts("var.names");
    let root = "variable \"name\" { default = \"only\" }\nmodule \"it\" {\nsource = \"../module\"\nnames = [var.name]\n}";
    let top = tree(&[("module/main.tf", &module), ("live/main.tf", root)]);
    let report = check_tree(&Project::open(top.path()), &Options::default(), &()).unwrap();
    assert_eq!(
        (report.findings.len(), report.folders.len(), report.coverage.exercised()),
        (0, 1, 1)
    );
}
