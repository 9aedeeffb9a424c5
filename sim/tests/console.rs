//! Compares values, types and failures with `terraform console`, on generated expressions:
//!
//! ```text
//! TFCHURN_TERRAFORM=path/to/terraform cargo test -p tfchurn-sim --test console -- --ignored
//! ```
//!
//! The binary must be the newest release modelled. `TFCHURN_SEED` picks other expressions.

#![cfg(test)]

mod common;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use common::grammar::{COLLECTIONS, Generator, SYNTAX, forms};
use tfchurn_sim::config::{Config, Folder, LoadOptions};
use tfchurn_sim::functions;
use tfchurn_sim::scenario::World;
use tfchurn_sim::value::{Digest, Type, Value};

const CALLS_PER_FORM: usize = 50;

const OTHER_FUNCTIONS: &str = r#"
    abs(@n) ¦ ceil(@n) ¦ floor(@n) ¦ log(@n, @n) ¦ max(@n, @n) ¦ min(@n, @n, @n) ¦ pow(@n, @i)
    parseint(@s, @n) ¦ parseint("10", @i) ¦ signum(@n) ¦ range(@i) ¦ range(@i, @i, @n)
    chomp(@s) ¦ endswith(@s, @k) ¦ indent(@i, @s) ¦ lower(@s) ¦ split(@s, @s) ¦ strcontains(@s, @k)
    strrev(@s) ¦ substr(@s, @i, @i) ¦ title(@s) ¦ trim(@s, @s) ¦ trimprefix(@s, @k) ¦ trimspace(@s)
    trimsuffix(@s, @k) ¦ upper(@s) ¦ format(@f, @n) ¦ format(@f, @s) ¦ regex(@r, @s)
    regexall(@r, @s) ¦ replace(@s, @s, @s) ¦ replace(@s, @R, "<$1>")
    tobool(@b) ¦ tonumber(@n) ¦ tostring(@a) ¦ convert(@a, @y) ¦ convert(@l, @y) ¦ convert(@m, @y)
    ephemeralasnull(@a) ¦ sensitive(@a) ¦ nonsensitive(sensitive(@a)) ¦ issensitive(@a)
    issensitive([sensitive(@a), @a][@i]) ¦ issensitive(@b ? sensitive(@k) : @k)
    base64encode(@s) ¦ base64decode(base64encode(@s)) ¦ base64decode(@s) ¦ urlencode(@s)
    textencodebase64(@s, @E) ¦ textdecodebase64(textencodebase64(@s, "UTF-16LE"), @E)
    csvdecode(@C) ¦ jsondecode(@j) ¦ yamldecode(@Y) ¦ base64gzip(@s) != ""
    base64sha256(@s) ¦ base64sha512(@s) ¦ md5(@s) ¦ sha1(@s) ¦ sha256(@s) ¦ sha512(@s)
    uuidv5("dns", @s) ¦ uuidv5(@s, @s)
    cidrhost(@c, @n) ¦ cidrnetmask(@c) ¦ cidrsubnet(@c, abs(@i), abs(@i)) ¦ cidrsubnets(@c, @i, @i, @i)
    formatdate(@D, @d) ¦ timeadd(@d, @e) ¦ timecmp(@d, @d)
    basename(@p) ¦ dirname(@p) ¦ abspath("/${@p}") ¦ pathexpand(@p) ¦ file(@F) ¦ filebase64(@F)
    filebase64sha256(@F) ¦ filebase64sha512(@F) ¦ fileexists(@F) ¦ filemd5(@F) ¦ filesha1(@F)
    filesha256(@F) ¦ filesha512(@F) ¦ fileset("files", @g) ¦ templatefile(@F, @m)
    templatestring(local.template, @m)
    provider::terraform::encode_expr(@a) ¦ provider::terraform::encode_tfvars(@m)
"#;

const NOT_COMPARED: &[(&str, &[&str])] = &[
    ("new in each run", &["bcrypt", "plantimestamp", "timestamp", "uuid"]),
    ("only in OpenTofu", &["base64gunzip", "cidrcontains", "urldecode"]),
    ("gone since 0.15", &["list", "map"]),
    ("we give no value for it", &["provider::terraform::decode_tfvars", "rsadecrypt"]),
];

const HEREDOCS: [&str; 2] = [
    "<<-END\n    a ${@s}\n      b\n\n    ${@n}\n  END\n",
    "<<END\n%{ for x in @l ~}\n  ${x}\n%{ endfor ~}\nEND\n",
];

/// `@@` marks where each type starts.
const CODE: &str = r#"
terraform {
  required_providers {
    terraform = { source = "terraform.io/builtin/terraform" }
  }
}
locals {
  template = "<$${a}>"
  texts    = [for it in local.results : try(jsonencode(it["@@"]), "infinite")]
  shown    = [for it in local.texts : "${issensitive(it) ? "secret " : ""}${nonsensitive(it)}"]
  results  = [RESULTS]
}
"#;

fn all_forms() -> Vec<&'static str> {
    [SYNTAX, COLLECTIONS, OTHER_FUNCTIONS].into_iter().flat_map(forms).chain(HEREDOCS).collect()
}

#[test]
fn every_function_is_compared_or_excused() {
    let forms = all_forms();
    for name in functions::all().map(|function| function.name()) {
        let is_compared = forms.iter().any(|form| form.starts_with(&format!("{name}(")));
        let is_excused = NOT_COMPARED.iter().any(|(_, names)| names.contains(&name));
        assert_ne!(is_compared, is_excused, "{name}");
    }
}

#[test]
#[ignore = "needs a Terraform binary in TFCHURN_TERRAFORM"]
fn expressions_agree_with_terraform() {
    let seed = std::env::var("TFCHURN_SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut generator = Generator(Digest::of_seed(seed));
    let forms = all_forms().into_iter().flat_map(|form| [form; CALLS_PER_FORM]);
    let mut sources: Vec<_> = forms.map(|form| generator.fill(form, &mut |part| part)).collect();
    sources.sort();
    sources.dedup();

    let folder = tempfile::tempdir().unwrap();
    write_files(folder.path(), &sources);
    let (real, simulated) = (real_answers(folder.path()), simulated_answers(folder.path()));
    assert_eq!((real.len(), simulated.len()), (sources.len(), sources.len()));
    let (mut compared, mut failures, mut lenient, mut wrong) = (0, 0, 0, Vec::new());
    for ((source, real), simulated) in sources.iter().zip(real).zip(simulated) {
        // Our numbers have no infinity and no negative zero.
        let is_modelled = !real.starts_with("infinite") && !real.starts_with("[-0]");
        let Some(simulated) = simulated.filter(|_| is_modelled) else { continue };
        compared += 1;
        failures += usize::from(real.starts_with("\"failed\""));
        if simulated != real && is_known_leniency(source, &real, &simulated) {
            lenient += 1;
        } else if simulated != real {
            wrong.push(format!("{source}\n  real: {real}\n  ours: {simulated}"));
        }
    }
    println!(
        "{compared} of {} expressions compared; {failures} of those fail, {lenient} leniently differ",
        sources.len()
    );
    assert!(wrong.is_empty(), "{} differ, seed {seed}:\n{}", wrong.len(), wrong.join("\n"));
    assert!(
        compared * 100 > sources.len() * 98 && failures * 2 < compared && lenient * 500 < compared
    );
}

/// Whether a difference is an accepted one. The simulator unifies some collections that Terraform
/// refuses to, and decides the element type of some empty ones. Neither changes a value in code that
/// Terraform accepts, unless `try` is around it.
fn is_known_leniency(source: &str, real: &str, simulated: &str) -> bool {
    let same_value = real.split(" of type").next() == simulated.split(" of type").next();
    let is_collection = simulated.starts_with("[[") || simulated.starts_with("[{");
    (same_value && real.contains("(dynamic)"))
        || (real.starts_with("\"failed\"") && source.contains(" ? ") && is_collection)
}

fn write_files(folder: &Path, sources: &[String]) {
    let result = |source| format!("{{ \"@@\" = try([{source}], \"failed\") }},\n");
    let code = CODE.replace("RESULTS", &sources.iter().map(result).collect::<String>());
    std::fs::create_dir_all(folder.join("files/deep")).unwrap();
    for (path, text) in
        [("main.tf", &*code), ("files/a.txt", "é\r\n"), ("files/deep/b.tpl", "${a}"), ("rc", "")]
    {
        std::fs::write(folder.join(path), text).unwrap();
    }
}

fn console(folder: &Path, question: &str) -> String {
    let binary = std::env::var("TFCHURN_TERRAFORM").expect("TFCHURN_TERRAFORM is not set");
    let mut child = Command::new(binary)
        .args(["console", "-no-color"])
        .envs([("CHECKPOINT_DISABLE", "1"), ("TF_CLI_CONFIG_FILE", "rc")])
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(child.stdin.take().unwrap(), "{question}").unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

fn answer(json: &str, ty: &str) -> String {
    format!("{json} of type {}", ty.replace(|c: char| c.is_whitespace() || c == ',', ""))
}

fn real_answers(folder: &Path) -> Vec<String> {
    let lines = console(folder, "[for it in local.shown : base64encode(it)]");
    let decoded = |line: &str| match line.split('"').nth(1) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap(),
        None => "unknown".into(),
    };
    let values: Vec<_> = lines.lines().filter(|line| line.ends_with(',')).map(decoded).collect();
    let types = console(folder, "type(local.results)");
    let types = types.split("@@:").skip(1).map(|rest| rest.rsplit_once(",\n    }),").unwrap().0);
    values.iter().zip(types).map(|(json, ty)| answer(json, ty)).collect()
}

/// The simulator's answer for each expression, or `None` for a gap.
fn simulated_answers(folder: &Path) -> Vec<Option<String>> {
    let config = Config::load(Folder::on_disk(folder), LoadOptions::default()).unwrap();
    let (_, values) = common::first_plan(&World::new(&config), common::latest()).unwrap();
    let pairs = values["local.shown"].children().iter().zip(values["local.results"].children());
    let to_answer = |(json, result): (&Value, &Value)| {
        Some(answer(json.as_str()?, &spelling(&result.children()[0].ty())))
    };
    pairs.map(to_answer).collect()
}

/// A type as the console writes it.
fn spelling(ty: &Type) -> String {
    let parts = ty.parts().iter().map(spelling);
    match ty {
        Type::Any => "dynamic".into(),
        Type::List(element) => format!("list({})", spelling(element)),
        Type::Set(element) => format!("set({})", spelling(element)),
        Type::Map(element) => format!("map({})", spelling(element)),
        Type::Tuple(_) => format!("tuple([{}])", parts.collect::<String>()),
        Type::Object(object) => {
            let members = object.keys.iter().zip(parts).map(|(key, ty)| format!("{key}:{ty}"));
            format!("object({{{}}})", members.collect::<String>())
        }
        primitive => primitive.to_string(),
    }
}
