//! Tests of reading files: encodings, editors' leftovers, links, and which paths a configuration may read.

#![cfg(test)]

mod common;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tfchurn_sim::config::Folder;

const CLEAN: [(&str, &str); 6] = [
    (
        "main.tf",
        "# Größe\nvariable \"é\" {}\nvariable \"b\" {}\nvariable \"c\" {}\n\
         module \"m\" {\n  source = \"./my module\"\n}\n\
         locals {\n  text = <<-END\n    one\n    two\n  END\n}\n\
         output \"o\" {\n  value = [var.é, var.b, var.c, local.名前, local.text, module.m.o]\n}\n",
    ),
    ("more code.tf.json", "{\n  \"locals\": {\"名前\": \"é\"}\n}\n"),
    ("my module/main.tf", "output \"o\" {\n  value = \"ü\"\n}\n"),
    ("terraform.tfvars", "# é\né = [\n  \"à\",\n]\n"),
    ("b.auto.tfvars.json", "{\n  \"b\": \"ß\"\n}\n"),
    ("case.json", "{\n  \"vars\": {\"c\": \"ñ\"}\n}\n"),
];

const RESULT: &str = r#"[["à"], "ß", "ñ", "é", "one\ntwo\n", "ü"]"#;

/// A repository in a temporary folder, which also has room for files outside the repository.
struct Checkout(TempDir);

impl Checkout {
    fn new() -> Checkout {
        let checkout = Checkout(tempfile::tempdir().unwrap());
        checkout.write("../.git/config", "token");
        CLEAN.iter().for_each(|(name, text)| checkout.write(name, text));
        checkout
    }

    /// `name` is relative to the root module, which is one level inside the repository.
    fn path(&self, name: &str) -> PathBuf {
        tfchurn_sim::config::tidy(&self.0.path().join("my repo/root é").join(name))
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    #[cfg(unix)]
    fn link(&self, name: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    fn output(&self) -> String {
        common::output_of(Folder::on_disk(self.path("")))
    }

    fn value(&self, source: &str) -> String {
        self.write("override.tf", format!("output \"o\" {{ value = {source} }}"));
        self.output()
    }
}

#[test]
fn an_editors_habits_change_nothing() {
    let habits: [fn(&str) -> String; 6] = [
        |text| text.into(),
        |text| format!("\u{FEFF}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| text.trim_end().into(),
        |text| text.replace("  ", "\t"),
        |text| format!("\u{FEFF}{}", text.trim_end().replace('\n', "\r\n").replace("  ", "\t")),
    ];
    for (name, text) in CLEAN {
        for changed in habits.map(|habit| habit(text)) {
            let checkout = Checkout::new();
            checkout.write(name, &changed);
            assert_eq!(checkout.output(), RESULT, "{name}: {changed:?}");
        }
    }
}

#[test]
fn leftovers_are_skipped() {
    let checkout = Checkout::new();
    for name in ["main.tf~", "#main.tf#", ".main.tf.swp", "._main.tf", "main.tf.bak", "old.tf/a"] {
        checkout.write(name, "not { code");
    }
    for name in ["terraform.tfvars~", "#b.auto.tfvars#", "b.auto.tfvars.json~", "case.json~"] {
        checkout.write(name, "not { values");
    }
    #[cfg(unix)]
    for name in [".#main.tf", ".#main.tf.json", ".#b.auto.tfvars", ".#b.auto.tfvars.json"] {
        checkout.link(name, "user@host.1234");
    }
    #[cfg(unix)]
    checkout.link("terraform.tfvars.json", "../not-made-yet.tfvars.json");
    assert_eq!(checkout.output(), RESULT);
}

#[test]
fn other_encodings_are_refused_by_name() {
    for (name, text) in CLEAN {
        let wide =
            |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
        let marked = format!("\u{FEFF}{text}");
        let line = text.lines().position(|line| !line.is_ascii()).unwrap() + 1;
        let latin = text.chars().map(|c| u8::try_from(c).unwrap_or(0xE9)).collect();
        let rows: [(Vec<u8>, String); 4] = [
            (wide(&marked, u16::to_le_bytes), "it is UTF-16".into()),
            (wide(&marked, u16::to_be_bytes), "it is UTF-16".into()),
            (wide(text, u16::to_le_bytes), "it is UTF-16".into()),
            (latin, format!("line {line} is not UTF-8; is it Latin-1?")),
        ];
        for (bytes, why) in rows {
            let checkout = Checkout::new();
            checkout.write(name, bytes);
            let path = checkout.path(name);
            assert_eq!(checkout.output(), format!("cannot read `{}`: {why}", path.display()));
        }
    }
}

#[cfg(unix)]
#[test]
fn linked_files_and_modules_are_followed() {
    for name in CLEAN.map(|(name, _)| name).into_iter().chain(["my module"]) {
        for elsewhere in ["../common", "../../outside"] {
            let checkout = Checkout::new();
            let target = checkout.path(elsewhere).join(Path::new(name).file_name().unwrap());
            fs::create_dir_all(checkout.path(elsewhere)).unwrap();
            fs::rename(checkout.path(name), &target).unwrap();
            checkout.link(name, target);
            assert_eq!(checkout.output(), RESULT, "{name} in {elsewhere}");
        }
    }
}

#[cfg(unix)]
fn with_traps() -> Checkout {
    let checkout = Checkout::new();
    checkout.write("../inside.txt", "inside");
    checkout.write("../../outside/secret.txt", "secret");
    checkout.link("link-in", "../inside.txt");
    checkout.link("link-out", "../../outside/secret.txt");
    checkout.link("folder-out", "../../outside");
    checkout.link("link-git", "../.git/config");
    let made = std::process::Command::new("mkfifo").arg(checkout.path("pipe")).status();
    assert!(made.unwrap().success());
    checkout
}

#[cfg(unix)]
#[test]
fn functions_read_only_regular_files_in_the_repository() {
    let checkout = with_traps();
    let outside = "gap: a file outside the repository is not read";
    let irregular = "gap: a file cannot be read: it is not a regular file";
    let absolute = checkout.path("../../outside/secret.txt");
    let refused = [
        ("../../outside/secret.txt", outside),
        (absolute.to_str().unwrap(), outside),
        ("link-out", outside),
        ("folder-out/secret.txt", outside),
        ("folder-out/missing", outside),
        ("../.git/config", outside),
        ("link-git", outside),
        ("pipe", irregular),
    ];
    for call in ["file(PATH)", "fileexists(PATH)", "filesha256(PATH)", "templatefile(PATH, {})"] {
        let call = |path: &str| format!("try({}, 0)", call.replace("PATH", &format!("{path:?}")));
        common::check(&refused, |path| checkout.value(&call(path)));
    }
    let rows = [
        (r#"file("../inside.txt")"#, r#""inside""#),
        (r#"can(fileexists("my module"))"#, "false"),
        (r#"file("link-in")"#, r#""inside""#),
        (r#"file("${path.cwd}/link-in")"#, r#""inside""#),
        (r#"file(abspath("link-in"))"#, r#""inside""#),
        (r#"fileset("..", "**/{config,*.txt,pipe}")"#, r#"["inside.txt"]"#),
        (r#"fileset("folder-out", "*")"#, outside),
        (r#"fileset(".", "../../outside/*")"#, outside),
    ];
    common::check(&rows, |source| checkout.value(source));
}

#[cfg(unix)]
#[test]
fn code_is_not_read_from_a_pipe_or_a_disguised_file() {
    let rows = [
        ("pipe", "it is not a regular file"),
        ("link-out", "it links to another kind of file outside the repository"),
        ("link-git", "it links to another kind of file outside the repository"),
    ];
    common::check(&rows, |target| {
        let checkout = with_traps();
        checkout.link("trap.tf", target);
        checkout.output().rsplit("`: ").next().unwrap().into()
    });
}

#[test]
fn an_installed_module_reads_its_own_files_wherever_it_is() {
    let checkout = Checkout::new();
    checkout.write("../../cache/m/main.tf", r#"output "o" { value = file("${path.module}/a") }"#);
    checkout.write("../../cache/m/a", "own");
    checkout.write("../../cache/beside", "other");
    checkout.write("remote.tf", r#"module "r" { source = "a/b/c" }"#);
    let manifest = r#"{"Modules": [{"Key": "r", "Dir": "../../cache/m"}]}"#;
    checkout.write(".terraform/modules/modules.json", manifest);
    assert_eq!(checkout.value("module.r.o"), r#""own""#);
    assert!(checkout.value(r#"file("../../cache/beside")"#).starts_with("gap: "));
}
