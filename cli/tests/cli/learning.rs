//! `learn`, on real providers and on ones that misbehave, and the choice of facts by version.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::{command, contents, finish, folder, real, tfchurn, write};

const BOX: &str = "terraform {\n  required_providers {\n    acme = { source = \"corp/acme\" }\n  }\n}\n\n\
    variable \"size\" { default = 2 }\nresource \"acme_box\" \"a\" { size = var.size }\n";

/// A root whose provider is a shell script. `$OUT` in it is a folder that it may write to.
fn with_provider(script: &str) -> (TempDir, TempDir) {
    let (out, system) = (folder(&[]), std::env::consts::OS.replace("macos", "darwin"));
    let processor = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    let path = format!(
        ".terraform/providers/example.com/corp/acme/1.0.0/{system}_{processor}/terraform-provider-acme"
    );
    let script = format!("#!/bin/sh\nPATH=/usr/bin:/bin\necho $$ > $OUT/pid\n{script}\n")
        .replace("$OUT", out.path().to_str().unwrap());
    let top = folder(&[("main.tf", BOX), (&path, &script)]);
    std::fs::set_permissions(top.path().join(path), PermissionsExt::from_mode(0o755)).unwrap();
    (top, out)
}

/// A process that has been killed is still listed until it is next scheduled, so this waits for that.
fn is_running(pid_file: &Path) -> bool {
    let path = format!("/proc/{}/stat", std::fs::read_to_string(pid_file).unwrap().trim());
    (0..100).all(|attempt| {
        std::thread::sleep(std::time::Duration::from_millis(attempt));
        std::fs::read_to_string(&path).is_ok_and(|it| !it.contains(") Z "))
    })
}

#[test]
fn a_provider_that_misbehaves_is_named_and_leaves_nothing() {
    for (script, wanted) in [
        ("sleep 600 & echo $! > $OUT/pid; wait", "gave no answer in 2s, and was killed"),
        ("echo '1|5|unix|$OUT/deaf|grpc|'; sleep 600", "gave no answer in 2s, and was killed"),
        ("echo panic >&2; exit 2", "ended before it answered"),
        ("exec tr '\\0' x < /dev/zero", "does not speak plugin protocol 5 or 6"),
        ("yes >&2 & exec yes", "does not speak plugin protocol 5 or 6"),
    ] {
        let (top, out) = with_provider(script);
        let (_deaf, before) =
            (UnixListener::bind(out.path().join("deaf")).unwrap(), contents(top.path()));
        let run = tfchurn(&top, "learn --timeout 2s");
        assert!(
            run.status == 1 && run.err.contains("corp/acme 1.0.0") && run.err.contains(wanted),
            "{script}: {}",
            run.err
        );
        assert_eq!(contents(top.path()), before);
        assert!(!is_running(&out.path().join("pid")), "{script}");
    }
}

#[test]
fn nothing_of_the_users_environment_or_home_reaches_a_provider() {
    let (top, out) = with_provider("env > $OUT/seen; ls -A $HOME > $OUT/home");
    let home = folder(&[(".aws/credentials", "hunter2")]);
    finish(
        command(top.path(), "learn")
            .env("HOME", home.path())
            .envs([("AWS_SECRET_ACCESS_KEY", "hunter2"), ("HTTPS_PROXY", "hunter2")]),
    );
    let [seen, listed] =
        ["seen", "home"].map(|it| std::fs::read_to_string(out.path().join(it)).unwrap());
    assert!(seen.contains("HTTPS_PROXY=http://127.0.0.1:") && !seen.contains("hunter2"), "{seen}");
    assert_eq!(listed, "");
}

#[test]
fn no_other_command_starts_a_provider() {
    let (top, out) = with_provider("");
    for line in ["check", "plan", "diff --base ."] {
        assert_eq!(tfchurn(&top, line).status, 0, "{line}");
    }
    assert_eq!(contents(out.path()), []);
}

fn learned(version: &str, size: Json) -> (String, String) {
    let file = json!({ "format": 1, "provider": "corp/acme", "version": version, "resources": { "acme_box": { "attributes": { "size": size } } }, "data_sources": {} });
    (format!(".tfchurn/providers/corp-acme-{version}.json"), file.to_string())
}

#[test]
fn facts_are_those_of_the_locked_version_or_else_of_the_nearest() {
    let old = learned("1.4.0", json!({ "type": "number", "forces_replacement": true }));
    let new = learned(
        "2.1.0",
        json!({ "type": "number", "forces_replacement": true, "conditional": { "up": false, "down": true } }),
    );
    let top =
        folder(&[("live/main.tf", BOX), (&old.0, &old.1), (&new.0, &new.1), (".git/HEAD", "")]);
    for (version, size, action, is_noted) in [
        ("1.4.0", 3, "replace", false),
        ("1.9.0", 3, "replace", true),
        ("2.1.0", 3, "update", false),
        ("2.1.0", 1, "replace", false),
    ] {
        write(
            &top,
            &[(
                "live/.terraform.lock.hcl",
                &format!("provider \"example.com/corp/acme\" {{\n  version = \"{version}\"\n}}\n"),
            )],
        );
        let plan =
            tfchurn(&top, &format!("plan live --set size={size} --semantics latest --format json"))
                .json();
        assert_eq!(plan["latest"][0]["acme_box.a"], action, "{version}");
        assert_eq!(
            tfchurn(&top, "check live").out.contains("is taken from corp/acme 1.4.0"),
            is_noted,
            "{version}"
        );
    }
}

#[test]
#[ignore = "needs the binaries that .ci/install-terraform puts in TFCHURN_ENGINES"]
fn the_real_small_providers_give_the_built_in_facts() {
    let code = "resource \"null_resource\" \"a\" {}\nresource \"random_pet\" \"a\" {}\nresource \"tls_self_signed_cert\" \"a\" {}\n";
    let (top, plugins) = (folder(&[("main.tf", code)]), real::engine().join("plugins/plugins"));
    real::terraform(top.path(), &["init", &format!("-plugin-dir={}", plugins.display())]);
    let facts = |name: &str| {
        std::fs::read_to_string(
            top.path().join(format!(".tfchurn/providers/hashicorp-{name}.json")),
        )
        .unwrap()
    };
    assert_eq!(tfchurn(&top, "learn").status, 0);
    let random: Json = serde_json::from_str(&facts("random-3.9.0")).unwrap();
    let length = json!({ "type": "number", "optional": true, "computed": true, "default": 2, "forces_replacement": true });
    assert_eq!(
        (
            random["resources"].as_object().unwrap().len(),
            &random["resources"]["random_pet"]["attributes"]["length"]
        ),
        (1, &length)
    );
    assert_eq!(tfchurn(&top, "learn --all").status, 0);
    for name in ["null-3.3.0", "random-3.9.0", "tls-4.3.0"] {
        let packed = std::fs::File::open(
            crate::repository().join(format!("sim/data/providers/{name}.json.gz")),
        )
        .unwrap();
        assert_eq!(
            facts(name),
            std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap()
        );
    }
}
