//! Table tests on small repositories in memory: roles, environments, recorded reads, the pairing of
//! roots, and the precedence of a unit's values.

#![expect(clippy::unwrap_used, reason = "helpers of tests")]

use std::path::Path;

use tfchurn_project::files::Overlay;
use tfchurn_project::paths::relative;
use tfchurn_project::revisions::Revisions;
use tfchurn_project::{Project, RootModule, RootOptions};

type Files<'a> = &'a [(&'a str, &'a str)];

const CODE: &str = "variable \"zone\" { default = \"a\" }\nresource \"terraform_data\" \"it\" { input = var.zone }\n";
const BACKEND: &str = "terraform {\nbackend \"s3\" {\nbucket = \"b\"\nkey = \"one\"\n}\n}\n";
const CALL: &str = "module \"m\" { source = \"../m\" }\n";
const VALUES: &str = "zone = \"b\"\n";

fn project(files: Files) -> Project {
    let all = files
        .iter()
        .chain(&[(".git/HEAD", "")])
        .map(|(path, text)| (Path::new("/top").join(path), *text));
    Project::new(Overlay::memory(all), Path::new("/top"))
}

fn load(files: Files, root: &str) -> RootModule {
    RootModule::load(&project(files).tracking_reads(), root.as_ref(), &RootOptions::default())
        .unwrap()
}

#[test]
fn each_folder_has_one_role() {
    let rows: [(Files, &str); 11] = [
        (&[("a/main.tf", CODE)], "a Root"),
        (&[("a/main.tf", CALL), ("m/main.tf", CODE)], "a Root, m Part"),
        (&[("a/main.tf", CALL), ("m/main.tf", CODE), ("m/backend.tf", BACKEND)], "a Root, m Root"),
        (&[("a/main.tf", CALL), ("m/main.tf", CODE), ("m/prod.tfvars", VALUES)], "a Root, m Root"),
        (
            &[("modules/a/main.tf", CALL), ("modules/m/main.tf", CODE)],
            "modules/a Library, modules/m Library",
        ),
        (
            &[("m/main.tf", CODE), ("m/examples/a/main.tf", "module \"m\" { source = \"../..\" }")],
            "m Library, m/examples/a Example",
        ),
        (&[("m/main.tf", BACKEND), ("m/examples/a/main.tf", CODE)], "m Root, m/examples/a Example"),
        (&[("test/main.tf", CODE)], "test Root"),
        (
            &[("examples/a/main.tf", CODE), ("test/a/main.tf", CALL), ("test/m/main.tf", CODE)],
            "examples/a Example, test/a Example, test/m Part",
        ),
        (
            &[
                ("l/main.tf", CODE),
                ("l/examples/e/main.tf", CODE),
                ("l/a/main.tf", CALL),
                ("l/m/main.tf", CODE),
            ],
            "l Library, l/a Library, l/examples/e Example, l/m Library",
        ),
        (
            &[("m/main.tf", CODE), ("live/terragrunt.hcl", "terraform { source = \"../m\" }")],
            "live Unit, m Part",
        ),
    ];
    for (files, wanted) in rows {
        let layout = project(files).layout_below();
        let roles = Vec::from_iter(
            layout.folders.values().map(|it| format!("{} {:?}", it.name.display(), it.role)),
        );
        assert_eq!(roles.join(", "), wanted, "{files:?}");
    }
}

#[test]
fn variables_files_that_fit_a_root_are_its_environments() {
    let declared = "environment \"live\" { vars = { zone = \"c\" } }";
    let rows: [(Files, &str); 9] = [
        (&[], "-"),
        (&[("a/terraform.tfvars", VALUES)], "-"),
        (&[("a/envs/dev.tfvars", VALUES), ("a/envs/prod.tfvars", VALUES)], "dev prod"),
        (&[("a/test/terraform.tfvars", VALUES)], "test"),
        (&[("config/prod/a.tfvars", VALUES)], "prod"),
        (&[("elsewhere/deep/x.tfvars", VALUES)], "- elsewhere/deep/x"),
        (&[("a/backend.tfvars", "bucket = \"b\"")], "-"),
        (&[("b/main.tf", CODE), ("b/prod.tfvars", VALUES)], "-"),
        (&[("a/prod.tfvars", VALUES), (".tfchurn.hcl", declared)], "live"),
    ];
    for (files, wanted) in rows {
        let all = load(&[files, &[("a/main.tf", CODE)]].concat(), "a").deployments().unwrap();
        let names = Vec::from_iter(all.iter().map(|it| it.as_ref().map_or("-", |it| &it.name)));
        assert_eq!(names.join(" "), wanted, "{files:?}");
    }
}

#[test]
fn a_root_records_the_files_that_it_reads_and_no_others() {
    let unit =
        "include { path = find_in_parent_folders(\"root.hcl\") }\nterraform { source = \"../m\" }";
    let others: Files = &[
        ("m/main.tf", CODE),
        ("b/main.tf", CODE),
        ("a/README.md", ""),
        ("a/prod.tfvars", VALUES),
        ("root.hcl", ""),
    ];
    let rows: [(Files, &str); 3] = [
        (&[("a/main.tf", CODE), ("a/x.auto.tfvars", VALUES)], "a/main.tf a/x.auto.tfvars"),
        (&[("a/main.tf", CALL)], "a/main.tf m/main.tf"),
        (&[("a/terragrunt.hcl", unit)], "a/terragrunt.hcl m/main.tf root.hcl"),
    ];
    for (files, wanted) in rows {
        let vfs = load(&[files, others].concat(), "a").project.vfs;
        let read = vfs
            .reads()
            .contents
            .into_iter()
            .filter(|it| vfs.is_file(it))
            .map(|it| relative(&it, "/top".as_ref()));
        assert_eq!(Vec::from_iter(read).join(" "), wanted, "{files:?}");
    }
}

#[test]
fn roots_are_paired_by_state_whatever_their_folders_are_called() {
    let other = &BACKEND.replace("one", "two");
    let rows: [(Files, Files, &str); 5] = [
        (&[("a/main.tf", BACKEND)], &[("b/main.tf", BACKEND), ("b/more.tf", CODE)], "a>b"),
        (
            &[("a/main.tf", BACKEND), ("b/main.tf", other)],
            &[("b/main.tf", BACKEND), ("a/main.tf", other)],
            "b>a a>b",
        ),
        (&[("a/main.tf", BACKEND)], &[("a/main.tf", other)], "a>a"),
        (&[("a/main.tf", CODE)], &[("b/main.tf", CODE)], "a>b"),
        (&[("a/main.tf", CODE)], &[("b/main.tf", "resource \"x\" \"y\" {}")], ">b a>"),
    ];
    for (base, head, wanted) in rows {
        let pairs = Revisions::between(project(base), project(head)).all_pairs().unwrap().0;
        let name =
            |it: &Option<std::path::PathBuf>| it.clone().unwrap_or_default().display().to_string();
        assert_eq!(
            Vec::from_iter(pairs.iter().map(|it| format!("{}>{}", name(&it.base), name(&it.head))))
                .join(" "),
            wanted,
            "{head:?}"
        );
    }
}

#[test]
fn a_units_values_follow_terragrunts_precedence() {
    let include = |strategy: &str| {
        format!("include \"r\" {{\npath = \"../root.hcl\"\nmerge_strategy = \"{strategy}\"\n}}\n")
    };
    let arguments = |commands: &str, more: &str| {
        format!(
            "terraform {{\nextra_arguments \"x\" {{\ncommands = [\"{commands}\"]\n{more}\n}}\n}}\ninputs = {{ zone = \"input\" }}"
        )
    };
    for (unit, wanted) in [
        (include("shallow"), Some("included")),
        (include("no_merge"), None),
        (include("shallow") + "inputs = { zone = \"own\" }", Some("own")),
        (arguments("plan", "arguments = [\"-var\", \"zone=flag\"]"), Some("flag")),
        (arguments("destroy", "arguments = [\"-var\", \"zone=flag\"]"), Some("input")),
        (arguments("plan", "env_vars = { TF_VAR_zone = \"process\" }"), Some("process")),
        (
            "feature \"f\" { default = \"on\" }\ninputs = { zone = feature.f.value }".into(),
            Some("on"),
        ),
    ] {
        let module = load(
            &[
                ("a/main.tf", CODE),
                ("a/terragrunt.hcl", &unit),
                ("root.hcl", "inputs = { zone = \"included\" }"),
            ],
            "a",
        );
        assert_eq!(
            module.inputs.variables.get("zone").and_then(|it| it.as_str()),
            wanted,
            "{unit}"
        );
    }
}
