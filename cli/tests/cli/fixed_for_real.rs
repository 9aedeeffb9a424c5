//! Generates hazards, fixes them with `--fix`, and checks the result with a real Terraform.

use std::path::Path;

use rayon::prelude::*;
use serde_json::{Value as Json, json};

use crate::real::terraform;
use crate::{pick, tfchurn, write};

const CASES: u64 = 200;
/// Cases are batched as modules of one root, so that one run of Terraform covers many.
const BATCH: usize = 25;
pub const PART: &str = "variable \"name\" {}\n\nresource \"terraform_data\" \"it\" {\ntriggers_replace = var.name\n}\n\noutput \"id\" {\nvalue = terraform_data.it.id\n}\n";

/// Code that shifts when its first element, `ash`, is removed.
pub fn shifting(seed: u64) -> String {
    let (element, read) =
        pick(seed, 0, &[("\"NAME\"", ""), ("{ name = \"NAME\", size = 1 }", ".name")]);
    let [ash, elm, oak] = ["ash", "elm", "oak"].map(|it| element.replace("NAME", it));
    let items = format!("[{ash}, {elm}, {oak}]");
    let (list, source) = pick(
        seed,
        1,
        &[
            ("var.items", "variable \"items\" {\ndefault = ITEMS\n}"),
            ("local.items", "locals {\nitems = ITEMS # in order\n}"),
            (
                "local.all",
                "variable \"items\" {\ndefault = ITEMS\n}\n\nlocals {\nall = concat(var.items, [])\n}",
            ),
        ],
    );
    let (repetition, at) = pick(
        seed,
        2,
        &[
            ("count = length(LIST)", "count.index"),
            ("count = length(LIST) # one each", "count.index"),
            ("count = var.on ? length(LIST) : 0", "count.index"),
            ("for_each = { for at, item in concat(LIST, []) : at => item }", "each.key"),
        ],
    );
    let value = pick(
        seed,
        3,
        &[
            "LIST[AT]READ",
            "element(LIST, AT)READ",
            "[LIST[AT]READ, var.zones[AT]]",
            "\"${LIST[AT]READ}-${AT}\"",
        ],
    );
    let (block, name, argument) = pick(
        seed,
        4,
        &[
            ("resource \"terraform_data\" \"it\" {", "terraform_data.it", "triggers_replace"),
            ("resource \"terraform_data\" \"it\" {", "terraform_data.it", "triggers_replace"),
            ("module \"it\" {\nsource = \"./part\"", "module.it", "name"),
        ],
    );
    let user = match at {
        "each.key" => pick(
            seed,
            5,
            &[
                "",
                "REPEAT\ntriggers_replace = OWN[AT].id",
                "for_each = OWN\ntriggers_replace = each.value.id",
            ],
        ),
        _ => pick(
            seed,
            5,
            &[
                "",
                "REPEAT\ntriggers_replace = OWN[AT].id",
                "count = length(OWN)\ntriggers_replace = element(OWN.*.id, AT)",
                "input = OWN[*].id",
            ],
        ),
    };
    let code = format!(
        "{source}\n\nvariable \"on\" {{\ndefault = true\n}}\n\nvariable \"zones\" {{\ndefault = [\"a\", \"b\", \"c\"]\n}}\n\n\
         # The things themselves.\n{block}\nREPEAT\n{argument} = {value}\n}}\n\nresource \"terraform_data\" \"user\" {{\n{user}\n}}\n\n\
         output \"all\" {{\nvalue = {{ for at, it in OWN : at => it.id }}\n}}\n"
    );
    let words = [
        ("REPEAT", repetition),
        ("ITEMS", &items),
        ("LIST", list),
        ("AT", at),
        ("READ", read),
        ("OWN", name),
    ];
    words.iter().fold(code, |code, (word, meaning)| code.replace(word, meaning))
}

/// Code in which adding one node makes the ids of all the nodes unknown to their readers.
pub fn hiding(seed: u64) -> String {
    let value = pick(
        seed,
        0,
        &[
            "element(compact(terraform_data.node[*].id), count.index)",
            "distinct(terraform_data.node[*].id)[count.index]",
            "element(split(\",\", join(\",\", terraform_data.node.*.id)), count.index)",
            "[for id in terraform_data.node[*].id : id if id != \"\"][count.index]",
            "local.ids[count.index]",
        ],
    );
    format!(
        "variable \"nodes\" {{\ndefault = {}\n}}\n\nresource \"terraform_data\" \"node\" {{\ncount = var.nodes\n}}\n\n\
         locals {{\nids = compact(terraform_data.node[*].id)\n}}\n\nresource \"terraform_data\" \"link\" {{\ncount = var.nodes\ntriggers_replace = {value}\n}}\n",
        pick(seed, 1, &[2, 3])
    )
}

/// Applies the edit that triggers the hazard.
pub fn edited(code: &str) -> String {
    let first = ["\"ash\", ", "{ name = \"ash\", size = 1 }, ", "\"a\", "];
    let code = first.iter().fold(code.to_owned(), |code, it| code.replace(&format!("[{it}"), "["));
    code.replace("default = 3", "default = 4").replace("default = 2", "default = 3")
}

/// Each change, outputs included, as its address and its actions.
fn plan(top: &Path) -> Vec<(String, Json)> {
    terraform(top, &["plan", "-out=saved"]);
    let shown: Json = serde_json::from_str(&terraform(top, &["show", "-json", "saved"])).unwrap();
    let resources = shown["resource_changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["address"].as_str().unwrap().into(), it["change"]["actions"].clone()));
    let outputs = shown["output_changes"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, it)| (name.clone(), it["actions"].clone()));
    resources.chain(outputs).filter(|it| it.1 != json!(["no-op"])).collect()
}

fn fix_and_plan(seeds: &[u64]) {
    let top = tempfile::tempdir().unwrap();
    let (root, case) = (top.path().join("root"), |seed: &u64| top.path().join(format!("c{seed}")));
    let calls = seeds.iter().map(|it| format!("module \"c{it}\" {{\nsource = \"../c{it}\"\n}}\noutput \"c{it}\" {{\nvalue = module.c{it}\n}}\n"));
    write(&root, &[("main.tf", &calls.collect::<String>())]);
    for seed in seeds {
        let code = if seed % 8 == 7 { hiding(*seed) } else { shifting(*seed) };
        // A default is no evidence of what is deployed, so the list is in a variables file too.
        let items =
            code.split_once("variable \"items\" {\ndefault").and_then(|it| it.1.lines().next());
        let values = items.map_or("\n".into(), |it| format!("items{it}\n"));
        write(
            case(seed),
            &[("main.tf", &code), ("part/main.tf", PART), ("terraform.tfvars", &values)],
        );
    }
    terraform(top.path(), &["fmt", "-recursive"]);
    terraform(&root, &["init"]);
    terraform(&root, &["apply", "-auto-approve"]);
    let code = |seed| std::fs::read_to_string(case(seed).join("main.tf")).unwrap();
    for seed in seeds {
        let (old, run) = (code(seed), tfchurn(case(seed), "check --fix --scenarios 0"));
        assert!(run.status == 0 && code(seed) != old, "{seed}:\n{old}\n{}{}", run.err, run.out);
        assert_eq!(
            code(seed).matches(" # ").count() - code(seed).matches("\n  # ").count(),
            old.matches(" # ").count(),
            "{}",
            code(seed)
        );
    }
    terraform(top.path(), &["fmt", "-recursive", "-check", "-diff"]);
    assert_eq!(plan(&root), []);
    seeds.iter().for_each(|seed| write(case(seed), &[("main.tf", &edited(&code(seed)))]));
    let changes = plan(&root);
    for (address, actions) in
        changes.iter().filter(|it| it.1.as_array().unwrap().contains(&json!("delete")))
    {
        assert!(
            address.contains("[\"ash\"]") && *actions == json!(["delete"]),
            "{address}: {actions}"
        );
    }
    assert!(
        seeds
            .iter()
            .all(|seed| changes.iter().any(|it| it.0.starts_with(&format!("module.c{seed}."))))
    );
}

#[test]
#[ignore = "needs the binaries that .ci/install-terraform puts in TFCHURN_ENGINES"]
fn fixed_code_plans_nothing_stays_formatted_and_loses_only_what_is_removed() {
    Vec::from_iter(0..CASES).par_chunks(BATCH).for_each(fix_and_plan);
}
