//! Generated units, whose variables must get the values that a real `terragrunt plan` gives them.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::{Value as Json, json};
use tfchurn_oracles::inputs::input_value;
use tfchurn_project::{Project, RootModule, RootOptions};
use tfchurn_sim::scenario::World;

use crate::dice::{Dice, seeds};
use crate::terragrunt::real_terragrunt;
use crate::{changed, finish};

const VARIABLES: [(&str, &str, &str); 4] = [
    ("a", "string", "\"default\""),
    ("b", "string", "\"default\""),
    ("m", "map(string)", "{}"),
    ("l", "list(string)", "[]"),
];

struct Generator {
    dice: Dice,
    files: BTreeMap<String, String>,
}

impl Generator {
    /// A string expression, in one of many forms, whose value shows which `file` it came from.
    fn text(&self, file: &str) -> String {
        let ways = [
            "\"FILE\"",
            "\"FILE\"",
            "null",
            "local.own",
            "\"FILE-${feature.tier.value}\"",
            "get_env(\"SET\", \"FILE\")",
            "get_env(\"UNSET\", \"FILE\")",
            "\"FILE-${basename(get_terragrunt_dir())}\"",
            "\"FILE-${path_relative_to_include(LABEL)}\"",
            "read_terragrunt_config(find_in_parent_folders(\"site.hcl\")).locals.site",
            "yamldecode(file(find_in_parent_folders(\"site.yaml\"))).site",
            "run_cmd(\"--terragrunt-quiet\", \"echo\", \"FILE\")",
        ];
        let label = if file == "unit" { "\"root\"" } else { "" };
        self.dice.pick(&ways).replace("FILE", file).replace("LABEL", label)
    }

    fn inputs(&self, file: &str) -> String {
        let all = [
            format!("a = {}", self.text(file)),
            format!("b = {}", self.text(file)),
            format!("m = {{ {file} = \"x\", shared = \"{file}\" }}"),
            format!("l = [\"{file}\"]"),
        ];
        format!(
            "inputs = {{\n{}\n}}\n",
            Vec::from_iter(all.into_iter().filter(|_| !self.dice.one_in(3))).join("\n")
        )
    }

    fn arguments(&mut self, file: &str) -> String {
        let (dice, mut block) = (&self.dice, String::new());
        let commands = dice.pick(&[
            "[\"plan\"]",
            "get_terraform_commands_that_need_vars()",
            "[\"plan\", \"apply\"]",
            "[\"destroy\"]",
        ]);
        let path = format!("${{get_repo_root()}}/{file}.tfvars");
        self.files.insert(
            format!("{file}.tfvars"),
            format!("{} = \"{file}-file\"\n", dice.pick(&["a", "b"])),
        );
        let arguments = [
            "\"-var\", \"a=FILE-flag\"",
            "\"-var=b=FILE-flag\"",
            "\"-var-file=PATH\"",
            "\"-var-file\", \"PATH\"",
            "\"-lock=false\"",
        ];
        let settings = [
            format!(
                "arguments = [{}]",
                dice.pick(&arguments).replace("FILE", file).replace("PATH", &path)
            ),
            format!("required_var_files = [\"{path}\"]"),
            format!(
                "optional_var_files = [\"${{get_terragrunt_dir()}}/absent.tfvars\", \"{path}\"]"
            ),
            format!("env_vars = {{ TF_VAR_{} = \"{file}-environment\" }}", dice.pick(&["a", "b"])),
        ];
        settings.iter().filter(|_| dice.one_in(3)).for_each(|it| _ = writeln!(block, "{it}"));
        format!(
            "extra_arguments \"{}\" {{\ncommands = {commands}\n{block}}}\n",
            dice.pick(&["values", file])
        )
    }

    /// `source` is that line of the `terraform` block, if this file has it.
    fn file(&mut self, name: &str, source: &str) -> String {
        let arguments = if self.dice.one_in(2) { self.arguments(name) } else { String::new() };
        let mut text = format!(
            "locals {{\nown = \"{name}-local\"\n}}\nterraform {{\n{source}{arguments}}}\n{}",
            self.inputs(name)
        );
        if text.contains("feature.tier") || self.dice.one_in(4) {
            _ = writeln!(text, "feature \"tier\" {{\ndefault = \"{name}-tier\"\n}}");
        }
        if self.dice.one_in(10) {
            _ = writeln!(
                text,
                "generate \"{name}\" {{\npath = \"{name}.auto.tfvars\"\nif_exists = \"overwrite\"\ncontents = \"b = \\\"{name}-generated\\\"\"\n}}"
            );
        }
        text
    }

    fn repository(seed: u64) -> BTreeMap<String, String> {
        let variable = |(name, ty, default): (&str, &str, &str)| {
            format!(
                "variable \"{name}\" {{\ntype = {ty}\ndefault = {default}\n}}\noutput \"{name}\" {{\nvalue = [var.{name}]\n}}\n"
            )
        };
        let fixed = [
            ("module/main.tf", VARIABLES.map(variable).concat()),
            ("site.hcl", "locals {\nsite = \"north\"\n}\n".into()),
            ("site.yaml", "site: south\n".into()),
        ];
        let mut generator = Generator {
            dice: Dice::new(seed),
            files: fixed.map(|(path, text)| (path.to_owned(), text)).into(),
        };
        let mut includes = Vec::new();
        for name in ["root", "common"].into_iter().take(1 + generator.dice.below(2)) {
            let text = generator.file(name, "");
            generator.files.insert(format!("{name}.hcl"), text);
            includes.push((
                name,
                generator.dice.pick(&["shallow", "shallow", "deep", "deep", "no_merge"]),
            ));
        }
        for path in ["module/terraform.tfvars", "live/unit/own.auto.tfvars"]
            .into_iter()
            .filter(|_| generator.dice.one_in(8))
        {
            generator.files.insert(path.into(), format!("a = \"{path}\"\n"));
        }
        let unit = if generator.dice.one_in(6) {
            let include = |(name, strategy): &(&str, &str)| {
                (
                    name.to_string(),
                    json!({ "path": format!("../../{name}.hcl"), "merge_strategy": strategy }),
                )
            };
            let inputs = json!({ "a": "${local.own}", "m": { "unit": "x" }, "l": ["unit"] });
            let all = json!({ "include": Json::from_iter(includes.iter().map(include)), "locals": { "own": "json" }, "terraform": { "source": "../../module" }, "inputs": inputs });
            ("live/unit/terragrunt.hcl.json", all.to_string())
        } else {
            let include = |(name, strategy): &(&str, &str)| {
                format!(
                    "include \"{name}\" {{\npath = find_in_parent_folders(\"{name}.hcl\")\nmerge_strategy = \"{strategy}\"\n}}\n"
                )
            };
            (
                "live/unit/terragrunt.hcl",
                includes.iter().map(include).collect::<String>()
                    + &generator.file("unit", "source = \"../../module\"\n"),
            )
        };
        generator.files.insert(unit.0.into(), unit.1);
        generator.files
    }
}

enum Comparison {
    Same,
    /// The values differ, and tfchurn reports its value as an assumption.
    Noticed,
    /// Terragrunt refuses the unit.
    Invalid,
}

fn compare(seed: u64) -> Comparison {
    let files = Generator::repository(seed);
    let top = changed(&Vec::from_iter(files.iter().map(|(path, text)| (&**path, &**text))), &[]);
    let unit = top.path().join("live/unit");
    let process = Vec::from_iter(
        [("SET", "set")]
            .into_iter()
            .chain(seed.is_multiple_of(5).then_some(("TF_VAR_a", "process"))),
    );
    let given = RootOptions {
        process_environment: Arc::new(
            process.iter().map(|it| (it.0.into(), it.1.into())).collect(),
        ),
        ..RootOptions::default()
    };
    let ours = RootModule::load(&Project::open(&unit), Path::new(""), &given);
    let saved = top.path().join("saved");
    if finish(
        real_terragrunt(&unit, &format!("plan -out={}", saved.display())).envs(process.clone()),
    )
    .status
        != 0
    {
        return Comparison::Invalid;
    }
    let real =
        finish(real_terragrunt(&unit, &format!("show -json {}", saved.display())).envs(process))
            .json();
    let ours = ours.map_err(|why| format!("seed {seed}: {why}: {files:?}")).unwrap();
    let (world, unit) =
        (World::new(&ours.config).with_inputs(ours.inputs.clone()), ours.unit.as_ref().unwrap());
    let mut outcome = Comparison::Same;
    for (name, ..) in VARIABLES {
        let (simulated, wanted) = (
            input_value(&world, &name.into()).unwrap().to_json(),
            &real["output_changes"][name]["after"][0],
        );
        if simulated != *wanted {
            let is_noticed = !unit.assumptions.is_empty()
                || unit.inputs.get(name).is_some_and(|it| it.assumption.is_some());
            assert!(
                is_noticed,
                "seed {seed}: `{name}` is {wanted}, and not {simulated}\n{}",
                files.iter().map(|(path, text)| format!("# {path}\n{text}\n")).collect::<String>()
            );
            outcome = Comparison::Noticed;
        }
    }
    outcome
}

#[test]
#[ignore = "needs the binaries that .ci/install-terraform puts in TFCHURN_ENGINES"]
fn no_value_differs_from_real_terragrunts_without_a_notice() {
    let all: Vec<Comparison> = seeds(20).into_par_iter().map(compare).collect();
    let same = all.iter().filter(|it| matches!(it, Comparison::Same)).count();
    let noticed = all.iter().filter(|it| matches!(it, Comparison::Noticed)).count();
    println!(
        "{same} units agree, {noticed} differ with a notice, none without, and Terragrunt refuses {}",
        all.len() - same - noticed
    );
    assert!(same * 2 > all.len());
}
