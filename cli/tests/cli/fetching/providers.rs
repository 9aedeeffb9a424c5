//! Downloading providers from a registry.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::mock::{HOST, User, zip};
use crate::asking::{ASK, DOUBT, lock_file, mirror, pets, platform, verdicts};
use crate::{changed, folder, write};

/// Returns the archive's checksum. If `listed` is set, the registry reports that checksum instead.
fn publish(user: &User, binary: &[u8], listed: Option<&str>) -> String {
    let archive = zip(&[("terraform-provider-random_v3.9.0", binary)]);
    let checksum = hex::encode(Sha256::digest(&archive));
    let location =
        json!({ "download_url": "/files/random.zip", "shasum": listed.unwrap_or(&checksum) });
    let path = format!("/v1/acme/random/3.9.0/download/{}", platform().replace('_', "/"));
    user.server.route(&path, 200, "", location.to_string());
    user.server.route("/files/random.zip", 200, "", archive);
    checksum
}

fn source() -> String {
    format!("{HOST}/acme/random")
}

#[test]
fn an_archive_with_a_wrong_checksum_is_not_cached() {
    for (listed, words) in [
        (Some("00"), "does not match its checksum"),
        (None, "matches no checksum in the lock file"),
    ] {
        let (user, lock) = (User::new(), lock_file(&source(), "zh:00"));
        publish(&user, b"#!/bin/sh\n", listed);
        let before = [("main.tf", &*pets(&source(), 2)), DOUBT, (".terraform.lock.hcl", &lock)];
        let run = user
            .run(changed(&before, &[("main.tf", &pets(&source(), 3))]), &format!("{ASK} --fetch"));
        assert!(run.err.contains(words) && !user.cache().join("providers").exists(), "{}", run.err);
    }
}

#[test]
fn nothing_is_downloaded_without_the_flag_or_for_a_change_that_reaches_no_instance() {
    let user = User::new();
    let top =
        changed(&[("main.tf", &pets(&source(), 2)), DOUBT], &[("main.tf", &pets(&source(), 3))]);
    assert!(user.run(&top, ASK).err.contains("give `--fetch` or `--plugin-dir`"));
    write(
        &top,
        &[(
            "main.tf",
            &(pets(&source(), 2) + "resource \"random_id\" \"c\" { byte_length = 1 }\n"),
        )],
    );
    assert_eq!(user.run(&top, &format!("{ASK} --fetch")).status, 0);
    assert_eq!(user.server.requests(), []);
}

#[test]
#[ignore = "needs real providers"]
fn a_provider_is_fetched_once_for_diff_and_for_learn() {
    let (user, plugins) = (User::new(), walkdir::WalkDir::new(mirror("providers-new")));
    let binary = plugins
        .into_iter()
        .flatten()
        .find(|it| it.file_name() == "terraform-provider-random_v3.9.0");
    let checksum = publish(&user, &std::fs::read(binary.unwrap().path()).unwrap(), None);
    let (code, lock) = (pets(&source(), 2), lock_file(&source(), &format!("zh:{checksum}")));
    let uninitialised = folder(&[("main.tf", &code)]);
    let learned = user.run(&uninitialised, "learn --fetch");
    assert!(learned.out.contains("acme/random 3.9.0: 1 resource type"), "{}", learned.err);
    assert_eq!(user.server.requests().len(), 2);
    let top = changed(
        &[("main.tf", &code), DOUBT, (".terraform.lock.hcl", &lock)],
        &[("main.tf", &pets(&source(), 3))],
    );
    assert_eq!(
        (verdicts(&user.run(&top, ASK)), user.server.requests()),
        (vec!["needed".into(); 2], vec![])
    );
}
