//! A rewrite is offered only if it is right for every root and value that it affects.

use std::path::Path;
use std::process::Command;

use serde_json::Value as Json;
use tfchurn_sim::config::{Config, Folder, LoadOptions};
use tfchurn_sim::plan::{Action, Inputs, PlanRequest};
use tfchurn_sim::scenario::{World, parse_setting};
use tfchurn_sim::semantics::NamedSemantics;
use tfchurn_sim::value::Value;

use crate::{DEPLOYED, SHIFTING, changed, finish, folder, pick, tfchurn};

pub fn apply(top: &Path, diff: &Json) {
    std::fs::write(top.join("fix.diff"), diff.as_str().unwrap()).unwrap();
    let run = finish(Command::new("git").current_dir(top).args(["apply", "fix.diff"]));
    assert_eq!(run.status, 0, "{}\n{diff}", run.err);
}

/// The diff for the first finding, or the note that says why there is none.
fn offer(files: &[(&str, &str)], arguments: &str) -> String {
    let report = tfchurn(folder(files), &format!("check {arguments} --format json")).json();
    let finding = &report["findings"][0];
    assert_eq!(finding["oracle"], "stable-identity", "{report}");
    let mut notes = finding["notes"].as_array().unwrap().iter().filter_map(Json::as_str);
    let refusal = notes.find_map(|it| it.strip_prefix("no rewrite is offered: "));
    finding["fix"]["diff"].as_str().or(refusal).unwrap_or("nothing").into()
}

#[test]
fn no_rewrite_is_offered_where_other_values_reach_the_code() {
    let caller = "module \"m\" {\n  source = \"../m\"\n  hosts  = [\"x\", \"y\"]\n}";
    let example = "module \"m\" { source = \"acme/hosts/null\" }";
    let guessed = SHIFTING.replace("default = [\"alder\", \"birch\"]", "type = list(string)");
    let by_workspace = SHIFTING
        .replace("length(var.hosts)", "terraform.workspace == \"x\" ? 0 : length(var.hosts)");
    let git = (".git/HEAD", "");
    for (files, arguments, wanted) in [
        (
            &[("m/main.tf", SHIFTING), ("dev/main.tf", caller), ("prod/main.tf", caller)][..],
            "-r",
            "other root modules",
        ),
        (&[("m/main.tf", SHIFTING), ("dev/main.tf", caller), git], "m", "other root modules"),
        (&[("main.tf", SHIFTING), ("examples/a/main.tf", example)], "", "other root modules"),
        (&[("modules/m/main.tf", SHIFTING)], "modules/m", "other root modules"),
        (
            &[("main.tf", SHIFTING), ("prod.tfvars", "hosts = [\"x\"]")],
            "",
            "`prod.tfvars` gives other",
        ),
        (
            &[("a/main.tf", SHIFTING), ("env/p.tfvars", "hosts = [\"x\"]"), git],
            "a",
            "`env/p.tfvars` gives other",
        ),
        (
            &[("a/main.tf", SHIFTING), ("p/terragrunt.hcl", "terraform { source = \"../a\" }")],
            "a",
            "other root modules",
        ),
        (&[("main.tf", SHIFTING)], "", "the default of `hosts`"),
        (
            &[("main.tf", SHIFTING), DEPLOYED, ("deploy.sh", "terraform apply -var 'hosts=[]'")],
            "",
            "`deploy.sh` gives other",
        ),
        (&[("main.tf", &guessed)], "", "your real values"),
        (&[("main.tf", &by_workspace)], "", "each workspace"),
    ] {
        let offered = offer(files, arguments);
        assert!(offered.contains(wanted), "{files:?}: {offered}");
    }
    let shared =
        folder(&[("m/main.tf", SHIFTING), ("dev/main.tf", caller), ("prod/main.tf", caller)]);
    assert!(tfchurn(&shared, "check -r").out.contains("roots: dev, prod"));
}

#[test]
fn no_rewrite_is_offered_that_would_break_what_the_simulator_leaves_out() {
    for (inside, beside, wanted) in [
        ("", "import {\n  to = null_resource.host[0]\n  id = 1\n}", "cannot be adapted"),
        (
            "",
            "output \"o\" {\n  value = 1\n  depends_on = [null_resource.host[0]]\n}",
            "cannot be adapted",
        ),
        (
            "provisioner \"local-exec\" {\nwhen = destroy\ncommand = count.index\n}",
            "",
            "cannot be adapted",
        ),
        ("", "terraform { required_version = \"~> 1.0.0\" }", "terraform state mv"),
        (
            "provisioner \"local-exec\" { command = count.index }",
            "",
            "command = index(var.hosts, each.value)",
        ),
        (
            "",
            "provider \"x\" { host = null_resource.host[0].id }",
            "null_resource.host[var.hosts[0]].id",
        ),
    ] {
        let code = SHIFTING.replace("] }\n", &format!("] }}\n{inside}\n")) + beside;
        let offered = offer(&[("main.tf", &code), DEPLOYED], "");
        assert!(offered.contains(wanted), "{code}: {offered}");
    }
}

#[test]
fn a_patch_applies_from_the_top_of_the_repository() {
    for (name, code) in
        [("a/b/main.tf", SHIFTING.into()), ("a/b/my \"é\".tf", SHIFTING.replace('\n', "\r\n"))]
    {
        let top = changed(&[(name, &code), ("a/b/terraform.tfvars", DEPLOYED.1)], &[]);
        let report = tfchurn(top.path().join("a"), "check b --format json").json();
        apply(top.path(), &report["findings"][0]["fix"]["diff"]);
        assert_eq!(tfchurn(&top, "check a/b").status, 0);
    }
}

#[test]
fn no_advice_replaces_a_resource_that_holds_data() {
    let code = "resource \"random_password\" \"p\" { length = 20 }\nresource \"aws_rds_cluster\" \"db\" {\n\
                engine = \"aurora\"\nmaster_password = random_password.p.result\nlifecycle { ignore_changes = all }\n}";
    let unique = "resource \"aws_db_instance\" \"db\" {\nidentifier = \"db\"\nlifecycle { create_before_destroy = true }\n}";
    for (code, wanted) in [(code, "updated in place"), (unique, "`prevent_destroy`")] {
        let report = tfchurn(folder(&[("main.tf", code)]), "check --format json").json();
        let help = report["findings"][0]["help"].as_str().unwrap();
        assert!(help.contains(wanted) && !help.contains("replace_triggered_by"), "{help}");
    }
}

/// A configuration with a shift, and how to write an element with a given name.
fn generated(seed: u64) -> (String, &'static str) {
    let (element, read, ty) = pick(
        seed,
        0,
        &[
            ("NAME", "", "list(string)"),
            ("NAME", "", "any"),
            (
                "{ name = NAME, size = 1 }",
                ".name",
                "list(object({ name = string, size = number }))",
            ),
            ("{ host = NAME, port = 80 }", ".host", "list(any)"),
        ],
    );
    let written =
        ["\"ash\"", "\"elm\"", "\"oak\""].map(|it| element.replace("NAME", it)).join(", ");
    let computed =
        format!("[for it in terraform_data.seed : {}]", element.replace("NAME", "it.id"));
    let lists =
        ["var.items", "var.items", "concat(var.items, [])", &format!("[{written}]"), &computed];
    let (repetition, position) = pick(
        seed,
        1,
        &[
            ("count = length(local.items)", "count.index"),
            ("count = var.on ? length(local.items) : 0", "count.index"),
            ("count = local.total", "count.index"),
            ("count = length(local.items) + 1", "count.index"),
            ("count = max(length(local.items), length(var.zones))", "count.index"),
            ("for_each = { for at, it in local.items : at => at }", "each.value"),
        ],
    );
    let extra =
        pick(seed, 2, &["", "", "input = element(var.zones, POSITION)", "input = POSITION > 5"]);
    let user = pick(
        seed,
        3,
        &[
            "",
            "output \"all\" { value = [for it in terraform_data.it : it.id] }",
            "resource \"terraform_data\" \"user\" {\n  input = [for it in terraform_data.it : it.triggers_replace]\n}",
        ],
    );
    let code = format!(
        "variable \"items\" {{\n  type = {ty}\n  default = [{written}]\n}}\nvariable \"on\" {{ default = true }}\n\
         variable \"zones\" {{ default = [\"a\"] }}\nvariable \"seeds\" {{ default = 3 }}\n\
         resource \"terraform_data\" \"seed\" {{ count = var.seeds }}\n\
         locals {{\n  items = {}\n  total = length(local.items)\n}}\n\n\
         resource \"terraform_data\" \"it\" {{\n  {repetition}\n  triggers_replace = element(local.items, POSITION){read}\n  {extra}\n}}\n\n{user}\n",
        pick(seed, 4, &lists),
    );
    (code.replace("POSITION", position), element)
}

/// The arguments of each instance, sorted and without the keys.
fn arguments(world: &World) -> Vec<String> {
    let instances = world.state.managed().filter(|it| it.address.resource.block.name != "seed");
    let mut all: Vec<String> = instances.map(|it| it.arguments.to_string()).collect();
    all.sort();
    all
}

#[test]
fn a_rewrite_holds_for_values_that_the_search_never_saw() {
    let (semantics, mut offered, mut compared) = (NamedSemantics::latest().semantics, 0, 0);
    for seed in 0..120 {
        let (code, element) = generated(seed);
        let ids = element.replace("NAME", "terraform_data.new.id");
        let caller = format!(
            "resource \"terraform_data\" \"new\" {{}}\nmodule \"m\" {{\nsource = \"..\"\nitems = [{ids}]\n}}"
        );
        let values = format!(
            "items = [{}]",
            ["\"ash\"", "\"elm\"", "\"oak\""].map(|it| element.replace("NAME", it)).join(", ")
        );
        let files =
            [("main.tf", &*code), ("terraform.tfvars", &values), ("caller/main.tf", &caller)];
        let top = folder(&files[..pick(seed, 5, &[2, 2, 2, 3])]);
        let load =
            |path| Config::load(Folder::on_disk(top.path().join(path)), LoadOptions::default());
        let (old, report) =
            (load("").unwrap(), tfchurn(&top, "check --scenarios 0 --format json").json());
        let mut findings = report["findings"].as_array().unwrap().iter();
        let Some(fix) = findings.find_map(|it| it["fix"].get("diff")) else { continue };
        offered += 1;
        apply(top.path(), fix);
        let new = load("").unwrap();
        load("caller").iter().for_each(|it| World::new(it).start(semantics).unwrap());

        let mut deployed = World::new(&old);
        deployed.start(semantics).unwrap();
        let names = [
            &["\"ash\"", "\"elm\"", "\"oak\""][..],
            &["\"ash\"", "\"elm\"", "\"oak\"", "\"ash#3\"", "\"ash_3\"", "\"\""],
            &["\"fir\"", "\"yew\""],
            &[],
            &["\"ash\"", "\"elm\"", "\"oak\"", "\"ash\""],
            &["\"ash\"", "\"elm\"", "\"oak\"", "null"],
        ];
        for (at, names) in names.into_iter().enumerate() {
            let items: Vec<_> = names.iter().map(|it| element.replace("NAME", it)).collect();
            let items = parse_setting(&format!("[{}]", items.join(", "))).unwrap();
            let variables = [("items".into(), items), ("seeds".into(), Value::from(3 + at))];
            let inputs = Inputs { variables: variables.into(), ..Inputs::default() };
            let [mut before, mut after] =
                [&old, &new].map(|it| World::new(it).with_inputs(inputs.clone()));
            if before.start(semantics).is_err() {
                continue;
            }
            let plan = after.planner(semantics).plan(&deployed.state, PlanRequest::default());
            // A repeated or missing name may fail the plan, but must not destroy anything.
            if at > 3 {
                let mut changes = plan.iter().flat_map(|it| &it.changes);
                assert!(!changes.any(|it| it.action == Action::Delete), "{code}\n{names:?}");
                continue;
            }
            // The first two lists start with the deployed names, so nothing may be destroyed.
            let plan = plan.unwrap();
            let is_harmless = |action: Action| at > 1 || (at == 1 && !action.destroys());
            assert!(plan.changes.iter().all(|it| is_harmless(it.action)), "{code}\n{names:?}");
            after.start(semantics).unwrap();
            assert_eq!(arguments(&after), arguments(&before), "{code}\n{names:?}");
            compared += 1;
        }
    }
    assert!(offered > 20 && compared > 3 * offered, "{offered} offered, {compared} compared");
}
