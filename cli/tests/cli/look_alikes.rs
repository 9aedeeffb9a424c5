//! Tests the `moved` blocks that `diff` writes, on generated refactorings with many near-identical
//! objects. The generator knows which object is which.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use serde_json::{Value as Json, json};
use tfchurn_sim::config::{Config, Folder, LoadOptions};
use tfchurn_sim::plan::{HindsightOptions, Inputs, PlanRequest, Planner};
use tfchurn_sim::semantics::NamedSemantics;
use tfchurn_sim::state::State;

use crate::dice::{Dice, seeds};
use crate::real::terraform;
use crate::{contents, tfchurn, write};

const MEMBERS: [&str; 7] = ["web", "db", "cache", "api", "zebra", "mail", "bob"];
const NAMES: [&str; 8] = ["disk", "key", "link", "host", "token", "queue", "alpha", "omega"];

/// What distinguishes the instances of a resource, if anything does.
#[derive(Clone, Copy, PartialEq)]
enum Look {
    Bare,
    Constant,
    Named,
    /// It holds the id of the same member's instance of an earlier resource.
    Link {
        to: usize,
        is_named: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Count,
    ForEach,
    /// A separate block for each member, with a name that does not reveal the member.
    Spelled,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Root,
    InModule,
    ModuleEach,
}

#[derive(Clone)]
struct Version {
    members: Vec<&'static str>,
    names: Vec<&'static str>,
    form: Form,
    place: Place,
    call: &'static str,
}

pub struct Refactoring {
    looks: Vec<Look>,
    versions: [Version; 2],
}

impl Refactoring {
    pub fn new(seed: u64) -> Refactoring {
        let dice = Dice::new(seed);
        let (pool, names) = (dice.shuffled(MEMBERS.into()), dice.shuffled(NAMES.into()));
        let (count, size) = (1 + dice.below(4), 2 + dice.below(3));
        let link = |at| Look::Link { to: dice.below(at), is_named: !dice.one_in(3) };
        let look = |at| {
            if at > 0 && !dice.one_in(3) {
                link(at)
            } else {
                dice.pick(&[Look::Bare, Look::Bare, Look::Constant, Look::Named])
            }
        };
        let places = [Place::Root, Place::Root, Place::InModule, Place::ModuleEach];
        let forms = [
            Form::Count,
            Form::Count,
            Form::Count,
            Form::Count,
            Form::ForEach,
            Form::ForEach,
            Form::ForEach,
            Form::Spelled,
        ];
        let old = Version {
            members: pool[..size].into(),
            names: names[..count].into(),
            form: dice.pick(&forms),
            place: dice.pick(&places),
            call: "app",
        };
        let mut new =
            Version { form: if dice.one_in(4) { old.form } else { Form::ForEach }, ..old.clone() };
        (0..count)
            .filter(|_| dice.one_in(3))
            .for_each(|at| new.names[at] = names[NAMES.len() - 1 - at]);
        if dice.one_in(2) {
            (new.place, new.call) = (dice.pick(&places), dice.pick(&["app", "service"]));
        }
        // With `count` or separate blocks, a different list would be a shift and not a refactoring.
        if new.form == Form::ForEach && old.form != Form::Spelled {
            new.members.retain(|it| *it == pool[0] || !dice.one_in(5));
            new.members.extend(pool[size..].iter().filter(|_| dice.one_in(5)));
            new.members = dice.shuffled(new.members);
        }
        Refactoring { looks: (0..count).map(look).collect(), versions: [old, new] }
    }

    /// Writes the code before the refactoring if `side` is 0, and after it if `side` is 1.
    pub fn write(&self, side: usize, folder: &Path) {
        let files = self.versions[side].files(&self.looks);
        write(folder, &Vec::from_iter(files.iter().map(|(path, text)| (*path, &**text))));
    }

    /// Maps the old address to the new one, for each object that both versions have.
    fn expected_moves(&self) -> BTreeMap<String, String> {
        let [old, new] = &self.versions;
        let all = (0..self.looks.len()).flat_map(|at| old.members.iter().map(move |it| (at, *it)));
        all.filter_map(|(at, member)| Some((old.address(at, member)?, new.address(at, member)?)))
            .collect()
    }
}

impl Version {
    fn address(&self, resource: usize, member: &str) -> Option<String> {
        let at = self.members.iter().position(|it| *it == member)?;
        let key = match self.form {
            Form::Count => format!("[{at}]"),
            Form::ForEach => format!("[\"{member}\"]"),
            Form::Spelled => format!("_{at}"),
        };
        let (call, name) = (self.call, self.names[resource]);
        Some(match self.place {
            Place::Root => format!("terraform_data.{name}{key}"),
            Place::InModule => format!("module.{call}.terraform_data.{name}{key}"),
            Place::ModuleEach => format!("module.{call}{key}.terraform_data.{name}"),
        })
    }

    /// For each block of one resource or call: the suffix of its name, its first line, the expression for
    /// its member, and the key that selects the same member of another resource.
    fn repetitions(&self, list: &str) -> Vec<[String; 4]> {
        let spelled = |(at, member)| {
            [format!("_{at}"), String::new(), format!("\"{member}\""), format!("_{at}")]
        };
        match self.form {
            Form::Count => vec![[
                String::new(),
                format!("count = length({list})\n"),
                format!("{list}[count.index]"),
                "[count.index]".into(),
            ]],
            Form::ForEach => vec![[
                String::new(),
                format!("for_each = toset({list})\n"),
                "each.key".into(),
                "[each.key]".into(),
            ]],
            Form::Spelled => self.members.iter().enumerate().map(spelled).collect(),
        }
    }

    fn resources(&self, looks: &[Look], repetitions: &[[String; 4]]) -> String {
        let block = |(look, name): (&Look, &&str), [ending, first, member, key]: &[String; 4]| {
            let argument = match *look {
                Look::Bare => String::new(),
                Look::Constant => "triggers_replace = \"same\"\n".into(),
                Look::Named => format!("triggers_replace = {member}\n"),
                Look::Link { to, is_named } => {
                    let member_field =
                        if is_named { format!(", member = {member}") } else { String::new() };
                    format!(
                        "triggers_replace = {{ id = terraform_data.{}{key}.id{member_field} }}\n",
                        self.names[to]
                    )
                }
            };
            format!("resource \"terraform_data\" \"{name}{ending}\" {{\n{first}{argument}}}\n")
        };
        looks
            .iter()
            .zip(&self.names)
            .flat_map(|resource| repetitions.iter().map(move |it| block(resource, it)))
            .collect()
    }

    fn files(&self, looks: &[Look]) -> Vec<(&'static str, String)> {
        let (list, call) = (format!("locals {{\nmembers = {:?}\n}}\n", self.members), self.call);
        match self.place {
            Place::Root => {
                vec![("main.tf", list + &self.resources(looks, &self.repetitions("local.members")))]
            }
            Place::InModule => vec![
                (
                    "main.tf",
                    format!(
                        "{list}module \"{call}\" {{\nsource = \"./all\"\nmembers = local.members\n}}\n"
                    ),
                ),
                (
                    "all/main.tf",
                    "variable \"members\" {}\n".to_owned()
                        + &self.resources(looks, &self.repetitions("var.members")),
                ),
            ],
            Place::ModuleEach => {
                let call = |[ending, first, member, _]: [String; 4]| {
                    format!(
                        "module \"{call}{ending}\" {{\nsource = \"./one\"\n{first}member = {member}\n}}\n"
                    )
                };
                let single = [String::new(), String::new(), "var.member".into(), String::new()];
                vec![
                    (
                        "main.tf",
                        list + &String::from_iter(
                            self.repetitions("local.members").into_iter().map(call),
                        ),
                    ),
                    (
                        "one/main.tf",
                        "variable \"member\" {}\n".to_owned() + &self.resources(looks, &[single]),
                    ),
                ]
            }
        }
    }
}

/// Maps each object of `before` that `after` keeps to its new address.
fn kept(before: &Path, after: &Path) -> BTreeMap<String, String> {
    let [old, new] = [before, after]
        .map(|it| Config::load(Folder::on_disk(it), LoadOptions::default()).unwrap());
    let (inputs, semantics) = (Inputs::default(), NamedSemantics::latest().semantics);
    let state = Planner::new(&old, &inputs, semantics)
        .run_hindsight(&State::default(), HindsightOptions::default())
        .unwrap()
        .1;
    let plan = Planner::new(&new, &inputs, semantics).plan(&state, PlanRequest::default()).unwrap();
    let moved = state
        .managed()
        .map(|old| (old, plan.prior.managed().find(|it| it.value == old.value).unwrap()));
    let stays =
        moved.filter(|it| plan.action(&it.1.address) != Some(tfchurn_sim::plan::Action::Delete));
    stays.map(|(old, new)| (old.address.to_string(), new.address.to_string())).collect()
}

/// Fixes the refactoring in `top/after`. Returns how many objects needed moving and how many were moved.
fn fix(seed: u64, top: &Path) -> (usize, usize) {
    let (case, [before, after, advised]) =
        (Refactoring::new(seed), ["before", "after", "advised"].map(|it| top.join(it)));
    [(0, &before), (1, &after), (1, &advised)]
        .into_iter()
        .for_each(|(side, folder)| case.write(side, folder));
    let report = tfchurn(&after, "diff --base ../before --format json").json();
    let blocks = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["moved"].as_array().unwrap());
    let blocks = BTreeSet::from_iter(
        blocks.map(|it| ["folder", "from", "to"].map(|key| it[key].as_str().unwrap())),
    );
    for (at, [folder, from, to]) in blocks.into_iter().enumerate() {
        write(
            advised.join(folder),
            &[(&format!("moved{at}.tf"), &format!("moved {{\nfrom = {from}\nto = {to}\n}}\n"))],
        );
    }
    tfchurn(&after, "diff --base ../before --fix");
    let (expected_moves, written) = (case.expected_moves(), kept(&before, &after));
    for (old, new) in kept(&before, &advised).iter().chain(&written).filter(|it| it.0 != it.1) {
        assert_eq!(
            expected_moves.get(old),
            Some(new),
            "seed {seed}: {old}\n{:#?}\n{:#?}",
            contents(&before),
            contents(&after)
        );
    }
    let wanted = Vec::from_iter(expected_moves.iter().filter(|it| it.0 != it.1));
    (wanted.len(), wanted.iter().filter(|it| written.contains_key(it.0)).count())
}

#[test]
fn no_moved_block_is_wrong_and_nine_objects_in_ten_get_one() {
    let counts: Vec<_> = seeds(400)
        .into_par_iter()
        .map(|seed| fix(seed, tempfile::tempdir().unwrap().path()))
        .collect();
    let (wanted, moved) = counts.iter().fold((0, 0), |all, it| (all.0 + it.0, all.1 + it.1));
    println!("{moved} of {wanted} objects were moved, and none wrongly");
    assert!(moved * 10 >= wanted * 9, "{moved} of {wanted}");
}

/// A root in `top` that calls the folder `c<seed>` for each seed, so that one run of Terraform serves many.
pub fn calls(seeds: &[u64]) -> String {
    seeds.iter().map(|it| format!("module \"c{it}\" {{\nsource = \"./c{it}\"\n}}\n")).collect()
}

fn confirm(seeds: &[u64]) {
    let top = tempfile::tempdir().unwrap();
    let (root, case) = (top.path().join("root"), |seed: &u64| top.path().join(seed.to_string()));
    let deploy = |version: &str| {
        for seed in seeds {
            let folder = root.join(format!("c{seed}"));
            _ = std::fs::remove_dir_all(&folder);
            contents(&case(seed).join(version))
                .iter()
                .for_each(|(path, text)| write(&folder, &[(path.to_str().unwrap(), text)]));
        }
        terraform(&root, &["init"]);
    };
    write(&root, &[("main.tf", &calls(seeds))]);
    let moved: usize = seeds.iter().map(|seed| fix(*seed, &case(seed)).1).sum();
    deploy("before");
    terraform(&root, &["apply", "-auto-approve"]);
    deploy("after");
    terraform(&root, &["plan", "-out=saved"]);
    let plan: Json = serde_json::from_str(&terraform(&root, &["show", "-json", "saved"])).unwrap();
    let changes = plan["resource_changes"].as_array().unwrap().iter();
    let kept = Vec::from_iter(changes.filter(|it| {
        it["previous_address"].is_string() && it["change"]["actions"] != json!(["delete"])
    }));
    for change in &kept {
        let [old, new] = ["previous_address", "address"].map(|it| {
            change[it].as_str().unwrap().strip_prefix("module.c").unwrap().split_once('.').unwrap()
        });
        assert_eq!(Refactoring::new(old.0.parse().unwrap()).expected_moves()[old.1], new.1);
        assert_eq!(change["change"]["actions"], json!(["no-op"]), "{change}");
    }
    assert_eq!(kept.len(), moved);
}

#[test]
#[ignore = "needs the binaries that .ci/install-terraform puts in TFCHURN_ENGINES"]
fn real_terraform_moves_the_same_objects_and_replaces_none_of_them() {
    seeds(200).par_chunks(20).for_each(confirm);
}
