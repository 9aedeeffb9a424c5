//! Checks that `why`, given a real plan, reaches the verdicts that `diff` predicted without one.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;
use serde_json::Value as Json;

use crate::dice::seeds;
use crate::fixed_for_real::{PART, edited, hiding, shifting};
use crate::look_alikes::{Refactoring, calls};
use crate::real::terraform;
use crate::{tfchurn, write};

/// Writes the code before or after a shift, a needless replacement or a refactoring.
fn write_case(seed: u64, is_after: bool, root: &Path) {
    let folder = root.join(format!("c{seed}"));
    _ = std::fs::remove_dir_all(&folder);
    let code = match seed % 4 {
        0 => return Refactoring::new(seed).write(is_after.into(), &folder),
        1 => hiding(seed),
        _ => {
            shifting(seed)
                + "resource \"terraform_data\" \"whole\" {\ntriggers_replace = length(terraform_data.user) + length(var.zones)\n}\n"
        }
    };
    write(
        &folder,
        &[("main.tf", &if is_after { edited(&code) } else { code }), ("part/main.tf", PART)],
    );
}

fn verdicts(all: &Json) -> BTreeMap<String, String> {
    let text = |it: &Json| it.as_str().unwrap().to_owned();
    all.as_array().unwrap().iter().map(|it| (text(&it["address"]), text(&it["verdict"]))).collect()
}

/// Returns how many verdicts were compared.
fn compare(seeds: &[u64]) -> usize {
    let top = tempfile::tempdir().unwrap();
    let [before, root] = ["before", "root"].map(|it| top.path().join(it));
    for folder in [&before, &root] {
        write(folder, &[("main.tf", &calls(seeds))]);
        seeds.iter().for_each(|it| write_case(*it, false, folder));
    }
    terraform(&root, &["init"]);
    terraform(&root, &["apply", "-auto-approve"]);
    seeds.iter().for_each(|it| write_case(*it, true, &root));
    terraform(&root, &["init"]);
    terraform(&root, &["plan", "-out=saved"]);
    write(top.path(), &[("plan.json", &terraform(&root, &["show", "-json", "saved"]))]);
    let of_diff =
        verdicts(&tfchurn(&root, "diff --base ../before --format json").json()["destroyed"]);
    let mut of_why =
        verdicts(&tfchurn(&root, "why ../plan.json --format json").json()["replacements"]);
    // Only `diff` has the old code, and so sees which element each look-alike was made for. That may
    // settle a tie, or show one with the look-alikes of another case.
    of_why.retain(|address, verdict| {
        let is_refactored =
            seeds.iter().any(|it| it % 4 == 0 && address.starts_with(&format!("module.c{it}.")));
        !is_refactored
            || (verdict != "undecided" && of_diff.get(address).is_none_or(|it| it != "undecided"))
    });
    let differing = Vec::from_iter(
        of_why
            .iter()
            .map(|(address, it)| (address, it, of_diff.get(address)))
            .filter(|it| Some(it.1) != it.2),
    );
    assert!(differing.is_empty(), "{differing:#?}");
    of_why.len()
}

#[test]
#[ignore = "needs the binaries that .ci/install-terraform puts in TFCHURN_ENGINES"]
fn why_agrees_with_diff() {
    let seeds = seeds(120);
    let compared: usize = seeds.par_chunks(20).map(compare).sum();
    println!("{compared} verdicts agree");
    assert!(compared > seeds.len());
}
