//! `diff --ask-providers`, with small real providers and with scripts that play untrusted ones.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::{Run, changed, command, destroyed, finish, folder, git, write};

/// With these facts, only the provider's binary can say what a new `length` does.
pub const DOUBT: (&str, &str) = (
    "facts.json",
    r#"{ "resources": { "random_pet": { "replaces_when": { "length": { "rules": [{ "then": "undecided" }] } } } } }"#,
);
pub const ASK: &str = "diff --base main --format json --facts facts.json --ask-providers";

pub fn platform() -> String {
    let processor = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    format!("{}_{processor}", std::env::consts::OS.replace("macos", "darwin"))
}

pub fn mirror(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("TFCHURN_ENGINES").unwrap()).join(name).join("plugins")
}

pub fn requiring(name: &str, source: &str, version: &str) -> String {
    format!(
        "terraform {{\n  required_providers {{\n    {name} = {{ source = \"{source}\", version = \"{version}\" }}\n  }}\n}}\n"
    )
}

pub fn pets(source: &str, length: u8) -> String {
    requiring("random", source, "3.9.0")
        + &format!("resource \"random_pet\" \"a\" {{ length = {length} }}\n")
        + "resource \"terraform_data\" \"b\" { triggers_replace = random_pet.a.id }\n"
}

pub fn lock_file(source: &str, checksum: &str) -> String {
    format!("provider \"{source}\" {{\n  version = \"3.9.0\"\n  hashes = [\"{checksum}\"]\n}}\n")
}

pub fn verdicts(run: &Run) -> Vec<String> {
    destroyed(run).iter().map(|it| it.split(' ').next().unwrap().into()).collect()
}

fn longer_pets(source: &str) -> TempDir {
    changed(&[("main.tf", &pets("hashicorp/random", 2)), DOUBT], &[("main.tf", &pets(source, 3))])
}

/// Installs a script as a provider under `top`. Returns the file to which it writes its environment.
fn plant(top: &Path, source: &str, out: &TempDir) -> PathBuf {
    let (seen, name) = (
        out.path().join("seen"),
        format!("example.com/{source}/3.9.0/{}/terraform-provider-random", platform()),
    );
    let script = format!(
        "#!/bin/sh\nPATH=/usr/bin:/bin\n{{ env; cat /proc/$PPID/environ; }} > {}\n",
        seen.display()
    );
    write(top, &[("script", &script)]);
    // Another process makes the copy, since a file that any fork of this one holds open cannot be run.
    finish(std::process::Command::new("install").args(["-D", "script", &name]).current_dir(top));
    assert_eq!(top.join(name).metadata().unwrap().permissions().mode() & 0o100, 0o100);
    seen
}

#[test]
#[ignore = "needs real providers"]
fn a_providers_answer_is_used_and_cached() {
    let (top, cache) = (longer_pets("hashicorp/random"), folder(&[]));
    let run = |line: &str| finish(command(top.path(), line).env("XDG_CACHE_HOME", cache.path()));
    assert_eq!(
        verdicts(&run("diff --base main --format json --facts facts.json")),
        ["undecided"; 2]
    );
    let line = format!("{ASK} --plugin-dir {}", mirror("providers-new").display());
    assert_eq!(verdicts(&run(&line)), ["needed"; 2]);
    // No provider can start without a temporary folder, so this answer must come from the cache.
    let again = finish(
        command(top.path(), &line).env("XDG_CACHE_HOME", cache.path()).env("TMPDIR", "/nowhere"),
    );
    assert_eq!(verdicts(&again), ["needed"; 2]);
}

#[test]
#[ignore = "needs real providers"]
fn a_binary_must_match_the_lock_file_that_terraform_writes() {
    let (top, plugins) = (longer_pets("hashicorp/random"), mirror("providers-new"));
    crate::real::terraform(top.path(), &["init", &format!("-plugin-dir={}", plugins.display())]);
    let run = || finish(&mut command(top.path(), &format!("{ASK} --allow-incomplete")));
    assert_eq!(verdicts(&run()), ["needed"; 2]);
    write(&top, &[(".terraform.lock.hcl", &lock_file("hashicorp/random", "h1:another"))]);
    let refused = run();
    assert_eq!(verdicts(&refused), ["undecided"; 2]);
    assert!(refused.err.contains("matches no checksum in the lock file"), "{}", refused.err);
}

#[test]
#[ignore = "needs real providers"]
fn an_upgrade_is_judged_by_both_binaries() {
    // The oldest build is not laid out as a mirror.
    let (old, flat) = (folder(&[]), mirror("providers-old").with_file_name("bin"));
    let place = old.path().join("example.com/hashicorp/random/2.3.0");
    std::fs::create_dir_all(place.join(platform())).unwrap();
    let binary = place.join(platform()).join("terraform-provider-random");
    std::os::unix::fs::symlink(flat.join("terraform-provider-random_v2.3.0_x4"), binary).unwrap();
    let pet = "resource \"random_pet\" \"a\" { length = 3 }\n";
    let request = "resource \"tls_cert_request\" \"b\" {\n  key_algorithm = \"ECDSA\"\n  private_key_pem = \"k\"\n  subject {}\n}\n";
    for (name, versions, earlier, resource, status, words) in [
        (
            "random",
            ["2.3.0", "3.9.0"],
            old.path().into(),
            pet,
            0,
            "the plans of both were compared",
        ),
        (
            "tls",
            ["3.1.0", "4.3.0"],
            mirror("providers-earlier"),
            request,
            2,
            "no longer has the argument `key_algorithm`",
        ),
    ] {
        let [before, after] =
            versions.map(|it| requiring(name, &format!("hashicorp/{name}"), it) + resource);
        let top = changed(&[("main.tf", &before)], &[("main.tf", &after)]);
        let line = format!(
            "diff --base main --ask-providers --plugin-dir {}",
            mirror("providers-new").display()
        );
        let run = finish(command(top.path(), &line).env("TF_PLUGIN_CACHE_DIR", earlier));
        assert!(run.status == status && run.out.contains(words), "{}{}", run.out, run.err);
    }
}

#[test]
fn no_credential_reaches_a_provider_or_its_parent() {
    let (top, plugins, out) = (longer_pets("hashicorp/random"), folder(&[]), folder(&[]));
    let seen = plant(plugins.path(), "hashicorp/random", &out);
    let line = format!("{ASK} --plugin-dir {}", plugins.path().display());
    let run = finish(
        command(top.path(), &line)
            .envs([("AWS_SECRET_ACCESS_KEY", "hunter2"), ("HOME", "/hunter2")]),
    );
    let seen = std::fs::read_to_string(seen).unwrap();
    assert!(seen.contains("TF_PLUGIN_MAGIC_COOKIE") && !seen.contains("hunter2"), "{seen}");
    assert!(run.err.contains("gave no answer on `random_pet`"), "{}", run.err);
    assert_eq!(verdicts(&run), ["undecided"; 2]);
}

#[test]
fn a_provider_that_the_base_does_not_use_is_run_only_if_it_is_named() {
    for source in ["stranger/random", "example.com/hashicorp/random"] {
        let (top, plugins, out) = (longer_pets(source), folder(&[]), folder(&[]));
        let seen = plant(plugins.path(), source.trim_start_matches("example.com/"), &out);
        let line = format!("{ASK} --plugin-dir {}", plugins.path().display());
        let run = finish(&mut command(top.path(), &line));
        assert!(!seen.exists() && run.out.contains("`--trust-provider`"), "{}", run.out);
        finish(&mut command(top.path(), &format!("{line} --trust-provider {source}")));
        assert!(seen.exists(), "{source}");
    }
}

#[test]
fn a_binary_that_a_change_brings_is_never_run() {
    for place in [".terraform", "elsewhere"] {
        let (top, out) = (longer_pets("hashicorp/random"), folder(&[]));
        let seen = plant(&top.path().join(place).join("providers"), "hashicorp/random", &out);
        _ = std::os::unix::fs::symlink(place, top.path().join(".terraform"));
        git(&top, "add -f .terraform");
        let run = finish(&mut command(top.path(), ASK));
        assert!(!seen.exists() && run.err.contains("is committed"), "{}", run.err);
    }
}
