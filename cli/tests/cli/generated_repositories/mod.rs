//! Tests `diff` on generated repositories, each with a generated change to one of its files.

mod files;
mod model;
mod real;

use std::collections::BTreeSet;
use std::path::Path;

use files::{PLAIN, Style};
use model::{Origin, Repository};
use rayon::prelude::*;
use serde_json::Value as Json;
use tempfile::TempDir;

use crate::dice::{Dice, seeds};
use crate::{changed, tfchurn, write};

struct Case {
    seed: u64,
    versions: [Repository; 2],
}

impl Case {
    fn new(seed: u64) -> Case {
        let dice = Dice::new(seed);
        let old = Repository::new(&dice);
        Case { seed, versions: [old.clone(), old.changed(&dice)] }
    }

    /// Turns the files of the first version under `top` into those of the second.
    fn change(&self, style: Style, top: &Path) {
        let [old, new] = self.versions.each_ref().map(|it| style.files(it).all);
        let gone = old.keys().filter(|it| !new.contains_key(*it)).map(|it| (&**it, ""));
        write(top, &Vec::from_iter(gone.chain(new.iter().map(|(path, text)| (&**path, &**text)))));
    }

    /// With the first version on the branch `main`, and the second in the files.
    fn checkout(&self, style: Style) -> TempDir {
        let top = changed(
            &Vec::from_iter(
                style.files(&self.versions[0]).all.iter().map(|(path, text)| (&**path, &**text)),
            ),
            &[],
        );
        self.change(style, top.path());
        top
    }

    /// Checks the report against what is really `destroyed`. If the report is incomplete, returns what it
    /// left unchecked.
    fn judge(&self, style: Style, destroyed: &[(usize, &str, String)]) -> Option<String> {
        let run = tfchurn(self.checkout(style), "diff -r --base main --format json");
        let (report, context) = (
            run.json(),
            format!("seed {}: {:#?}\n{}{}", self.seed, self.versions, run.err, run.out),
        );
        let place = |(at, environment, address): &(usize, &str, String)| {
            (style.home(*at, self.versions[0].roots[*at].layout, environment), address.clone())
        };
        let (real, listed) = (
            BTreeSet::from_iter(destroyed.iter().map(place)),
            report["destroyed"].as_array().unwrap(),
        );
        let of = |it: &Json| {
            (it["folder"].as_str().unwrap().to_owned(), it["address"].as_str().unwrap().to_owned())
        };
        let is_complete = report["complete"] == true;
        assert!(
            real.is_subset(&listed.iter().map(of).collect()) || (!is_complete && run.status != 0),
            "a false all-clear, {context}"
        );
        let is_stated = |it: &&Json| {
            it["verdict"] != "undecided"
                && !it["values"].as_str().is_some_and(|it| it.contains("any other value"))
                && !it["reason"].as_str().unwrap().contains("its folder is deleted")
        };
        let invented =
            Vec::from_iter(listed.iter().filter(is_stated).map(of).filter(|it| !real.contains(it)));
        assert!(invented.is_empty(), "{invented:?} is not destroyed, {context}");
        (!is_complete).then(|| format!("seed {}: {}", self.seed, report["unchecked"]))
    }
}

fn assert_mostly_complete(outcomes: &[(Case, Option<String>)]) {
    let whole = Vec::from_iter(
        outcomes.iter().filter(|it| !it.0.versions.iter().any(Repository::has_missing_module)),
    );
    let incomplete = Vec::from_iter(whole.iter().filter_map(|it| it.1.as_deref()));
    let destroying = outcomes
        .iter()
        .filter(|it| !it.0.versions[0].destroyed_by(&it.0.versions[1]).is_empty())
        .count();
    let (all, complete) = (outcomes.len(), whole.len() - incomplete.len());
    println!(
        "{all} changes, of which {destroying} destroy; no false all-clear; {complete} of the {} with nothing missing are complete",
        whole.len()
    );
    assert!(incomplete.len() * 20 <= whole.len(), "{}", incomplete.join("\n"));
}

#[test]
fn whatever_is_destroyed_is_named_or_the_report_is_incomplete() {
    let judge = |case: Case| {
        let unchecked = case.judge(PLAIN, &case.versions[0].destroyed_by(&case.versions[1]));
        (case, unchecked)
    };
    assert_mostly_complete(
        &seeds(400).into_par_iter().map(Case::new).map(judge).collect::<Vec<_>>(),
    );
}

/// What the report says is destroyed and whether it is complete, without folder names or lines.
fn answer(report: &Json) -> (BTreeSet<String>, bool) {
    let line = |it: &Json| format!("{} {} {}", it["verdict"], it["action"], it["address"]);
    (report["destroyed"].as_array().unwrap().iter().map(line).collect(), report["complete"] == true)
}

#[test]
fn renaming_or_moving_a_value_does_not_change_the_report() {
    seeds(80).into_par_iter().map(Case::new).for_each(|case| {
        let run = |style| {
            answer(&tfchurn(case.checkout(style), "diff -r --base main --format json").json())
        };
        let (names, plain) = (["zones", "main", "password"], run(PLAIN));
        for (at, style) in [
            Style { names, ..PLAIN },
            Style { literals: Origin::Local, ..PLAIN },
            Style { literals: Origin::SharedFile, ..PLAIN },
        ]
        .into_iter()
        .enumerate()
        {
            assert_eq!(run(style), plain, "seed {}, style {at}: {:#?}", case.seed, case.versions);
        }
    });
}

#[test]
fn a_recursive_diff_agrees_with_the_diff_of_each_root() {
    seeds(80).into_par_iter().map(Case::new).for_each(|case| {
        let top = case.checkout(PLAIN);
        let all = tfchurn(&top, "diff -r --base main --format json").json();
        let roots = case.versions[0].roots.iter().enumerate();
        for home in roots.flat_map(|(at, root)| {
            root.layout.environments().iter().map(move |it| PLAIN.home(at, root.layout, it))
        }) {
            let (alone, mut filtered) = (
                tfchurn(&top, &format!("diff {home} --base main --format json")).json(),
                all.clone(),
            );
            filtered["destroyed"].as_array_mut().unwrap().retain(|it| it["folder"] == home);
            assert_eq!(answer(&alone).0, answer(&filtered).0, "seed {}, {home}", case.seed);
            assert!(
                alone["complete"] == true || all["complete"] == false,
                "seed {}, {home}",
                case.seed
            );
        }
    });
}
