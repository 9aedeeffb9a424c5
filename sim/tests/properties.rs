//! Properties that must be true of any expression and any layout of a configuration. The seeds are fixed.

#![cfg(test)]

mod common;

use common::grammar::{COLLECTIONS, Generator, SYNTAX, forms};
use tfchurn_sim::config::{Config, Folder, LoadOptions};
use tfchurn_sim::eval::{constant, evaluate};
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::{NamedSemantics, Semantics};
use tfchurn_sim::source::FileId;
use tfchurn_sim::syntax::{Expr, parse_expression};
use tfchurn_sim::value::{Digest, Text, Value};

fn parse(source: &str) -> Expr {
    parse_expression(source, FileId::default()).unwrap()
}

/// Whether everything that is known in `partial` agrees with the wholly known value `whole`.
fn is_consistent(partial: &Value, whole: &Value) -> bool {
    let keys = |value: &Value| value.as_map().map(|map| map.keys().clone());
    match partial.bare() {
        // Once the type of a conditional's other arm is known, it may convert the result to a string.
        Value::Bool(_) | Value::Number(_) if whole.as_str() == Some(&partial.to_string()) => true,
        Value::String(text) if whole.as_number().is_some_and(|it| it.to_string() == *text) => true,
        _ if partial.children().is_empty() && !partial.is_unknown() => partial == whole,
        Value::Unknown(unknown) => {
            partial.equals(whole) != Some(false) || (unknown.ty != whole.ty() && !whole.is_null())
        }
        Value::Seq(set) if set.is_set() => {
            let mut known = set.items().iter().filter(|it| it.is_wholly_known());
            known.all(|member| whole.children().iter().any(|real| is_consistent(member, real)))
        }
        _ => {
            let (predicted, real) = (partial.children(), whole.children());
            keys(partial) == keys(whole)
                && predicted.len() == real.len()
                && predicted
                    .iter()
                    .zip(real)
                    .all(|(predicted, real)| is_consistent(predicted, real))
        }
    }
}

#[test]
fn hiding_an_input_never_changes_what_stays_known() {
    let (mut generator, mut chooser) =
        (Generator(Digest::of_seed(1)), Generator(Digest::of_seed(2)));
    let (mut still_known, mut wrong) = (0, String::new());
    for form in [SYNTAX, COLLECTIONS].into_iter().flat_map(forms).flat_map(|form| [form; 300]) {
        let mut inputs: Vec<(Text, Value)> = Vec::new();
        let source = generator.fill(form, &mut |part| match constant(&parse(&part)) {
            Ok(value) if chooser.below(4) == 0 => {
                inputs.push((format!("v{}", inputs.len()).into(), value));
                format!("v{}", inputs.len() - 1)
            }
            _ => part,
        });
        let hide = |(name, value): &(Text, Value)| (name.clone(), Value::unknown(value.ty()));
        let (hidden, given) = (Value::object(inputs.iter().map(hide)), Value::object(inputs));
        let run = |inputs| evaluate(&parse(&source), inputs, Semantics::FIXED);
        let Ok(whole) = run(&given) else { continue };
        match run(&hidden) {
            Ok(partial) if is_consistent(&partial, &whole) => {
                still_known += usize::from(!hidden.is_wholly_known() && !partial.is_unknown());
            }
            // These may fail with a hidden input, since only a known operand or condition suppresses an
            // error in the other operand or arm.
            Err(_) if ["||", "&&", " ? "].iter().any(|it| form.contains(it)) => {}
            partial => {
                let partial = partial.map_or_else(|fault| fault.to_string(), |it| it.to_string());
                wrong += &format!("{source} with {given}\n  is {whole}, not {partial}\n");
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
    assert!(still_known > 1000, "{still_known}");
}

/// How a resource may use the earlier one, `OTHER`.
const USES: [&str; 6] = [
    "OTHER[0].id",
    "element(OTHER[*].id, count.index)",
    "element(compact(OTHER[*].id), count.index)",
    "try(OTHER[count.index].id, null)",
    "length(OTHER)",
    "OTHER[*].output",
];

/// Blocks in which each name is a number between `<` and `>`.
fn random_blocks(generator: &mut Generator) -> Vec<String> {
    let mut blocks = vec![r#"variable "n" { default = 2 }"#.to_owned()];
    for at in 0..2 + generator.below(5) {
        let other = format!("terraform_data.<{}>", generator.below(at.max(1)));
        let used = if at == 0 { "1" } else { USES[generator.below(USES.len())] };
        let through_local = at > 0 && generator.below(2) == 0;
        if through_local {
            blocks.push(format!("locals {{ <{at}> = {other} }}"));
        }
        let used =
            used.replace("OTHER", &if through_local { format!("local.<{at}>") } else { other });
        let count = ["var.n", "2", "var.n + 1"][generator.below(3)];
        let argument = ["input", "triggers_replace"][generator.below(2)];
        blocks.push(format!(
            "resource \"terraform_data\" \"<{at}>\" {{\ncount = {count}\n{argument} = {used}\n}}"
        ));
    }
    blocks
}

/// The sorted actions of each step. The numbers in `files` are replaced by `names` for the run, and
/// restored in the result.
fn plans(files: &[String], names: &[String], semantics: Semantics) -> Vec<Vec<String>> {
    let pairs = || names.iter().enumerate().map(|(at, name)| (format!("<{at}>"), name));
    let named = |text: &str| pairs().fold(text.to_owned(), |it, (at, name)| it.replace(&at, name));
    let unnamed = |text: String| pairs().fold(text, |it, (at, name)| it.replace(name, &at));
    let files = files.iter().enumerate().map(|(at, text)| (format!("{at}.tf"), named(text)));
    let config = Config::load(Folder::in_memory(files), LoadOptions::default()).unwrap();
    let steps = r#"[{"set": {"n": 3}}, {"taint": ["terraform_data.<0>[1]"]}, {"set": {"n": 1}}]"#;
    let steps: Vec<Step> = serde_json::from_str(&named(steps)).unwrap();
    let records = World::new(&config).run(semantics, &steps).unwrap();
    let sorted = |record| {
        let mut actions: Vec<_> =
            unnamed(common::actions(record)).split(", ").map(Into::into).collect();
        actions.sort();
        actions
    };
    records.iter().map(sorted).collect()
}

#[test]
fn names_and_the_order_of_blocks_and_files_do_not_change_a_plan() {
    let mut generator = Generator(Digest::of_seed(3));
    for _ in 0..200 {
        let mut blocks = random_blocks(&mut generator);
        let plain = [blocks.join("\n")];
        let names: Vec<_> = (0..8).map(|at| format!("name_{at}")).collect();
        let renamed: Vec<_> = (0..8).map(|at| format!("x{}_{at}", generator.below(100))).collect();
        let mut files = vec![String::new(); 3];
        while !blocks.is_empty() {
            files[generator.below(3)] +=
                &(blocks.swap_remove(generator.below(blocks.len())) + "\n");
        }
        for NamedSemantics { semantics, name, .. } in
            [NamedSemantics::old(), NamedSemantics::latest(), NamedSemantics::fixed()]
        {
            let wanted = plans(&plain, &names, semantics);
            assert!(wanted[1].contains(&"replace terraform_data.<0>[1]".into()), "{wanted:?}");
            assert_eq!(plans(&files, &renamed, semantics), wanted, "{name}: {files:#?}");
        }
    }
}
