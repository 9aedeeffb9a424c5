//! Checks that `--fetch` chooses the same code as real `terraform get` and `tofu get`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value as Json;

use super::call;
use super::mock::{HOST, User, tar_gz, zip};
use crate::{finish, folder, git, write};

const VERSIONS: [&str; 10] = [
    "1.2.0",
    "0.9.0",
    "1.10.0",
    "2.1.0",
    "1.0.0",
    "1.2.5",
    "3.0.0-rc1",
    "2.0.0",
    "1.3.0-beta",
    "0.10.1",
];

const CONSTRAINTS: [&str; 25] = [
    "",
    "1.2.0",
    "= 1.0.0",
    "1.2",
    "v1.2.5",
    "~> 1",
    "~> 1.0",
    "~> 1.2.0",
    "~>1.2",
    "~> 0.9",
    "~> 0.9.0",
    ">= 1.0",
    "> 2.0.0",
    "< 2",
    "<= 1.2.5",
    ">= 1.0, < 1.10",
    "!= 2.1.0",
    "~> 1.2, != 1.10.0",
    "3.0.0-rc1",
    "= 1.3.0-beta",
    "=1.3.0-beta",
    ">= 3.0.0-rc1",
    "> 2.1.0-beta",
    "> 9",
    "1.3.0",
];

/// Code that can be identified by the name of its resource.
fn named(name: &str) -> String {
    format!("resource \"terraform_data\" \"is_{}\" {{}}\n", name.replace('.', "_"))
}

fn name_in(text: &str) -> Option<String> {
    Some(text.split_once("is_")?.1.split('"').next()?.into())
}

/// Each source, with its `version`.
fn publish(user: &User) -> Vec<(String, &'static str)> {
    let (server, codes) = (&user.server, VERSIONS.map(named));
    server.publish_code(
        "acme/net/aws",
        &Vec::from_iter(VERSIONS.into_iter().zip(codes.iter().map(String::as_str))),
    );
    let first = user.release(
        "acme/net",
        "v1.0.0",
        &[("main.tf", &named("first")), ("a/main.tf", &named("a")), ("a/b/main.tf", &named("b"))],
    );
    user.release("acme/net", "release/2", &[("main.tf", &named("second"))]);
    let repository = user.home.path().join("git/acme/net.git");
    ["branch v1.0.0", "branch old v1.0.0~0"].iter().for_each(|it| drop(git(&repository, it)));
    user.release("acme/net", "last", &[("main.tf", &named("third"))]);
    server.route(
        "/packed.zip",
        200,
        "",
        zip(&[("top/main.tf", &named("top")), ("top/b/main.tf", &named("inner"))]),
    );
    server.route("/plain", 200, "", tar_gz(&[("main.tf", &named("plain"))]));
    server.route("/page", 200, "X-Terraform-Get: git::https://git.example.com/acme/net.git//a", "");
    server.publish(
        "acme/packed/aws",
        &[
            ("1.0.0", "/packed.zip//top".into()),
            ("2.0.0", format!("{}/packed.zip//top/b", server.address)),
        ],
    );
    server.publish(
        "acme/cloned/aws",
        &[("1.0.0", "git::https://git.example.com/acme/net.git//a?ref=v1.0.0".into())],
    );

    let of_registry = CONSTRAINTS.map(|it| ("net/aws", it)).into_iter();
    let of_registry = of_registry.chain([
        ("packed/aws", "1.0.0"),
        ("packed/aws//b", "1.0.0"),
        ("packed/aws", ""),
        ("cloned/aws//b", ""),
        ("none/aws", ""),
    ]);
    let of_git = [
        "",
        "?ref=v1.0.0",
        "?ref=old",
        "?ref=release/2",
        "?ref=release%2F2&depth=1",
        &format!("?ref={first}"),
        &format!("?ref={}", &first[..8]),
        "//a/b?ref=last",
        "?ref=none",
    ];
    let of_git = of_git.map(|it| format!("git::https://git.example.com/acme/net.git{it}"));
    let shorthands = [
        "github.com/acme/net?ref=v1.0.0",
        "github.com/acme/net/a",
        "git@git.example.com:acme/net.git//a?ref=old",
    ];
    let of_web = ["packed.zip//top/b", "packed.zip//*", "plain?archive=tar.gz", "page", "page//b"]
        .map(|it| format!("{}/{it}", server.address));
    let others =
        of_git.into_iter().chain(shorthands.map(String::from)).chain(of_web).map(|it| (it, ""));
    of_registry
        .map(|(name, version)| (format!("{HOST}/acme/{name}"), version))
        .chain(others)
        .collect()
}

fn installed_by(binary: &Path, user: &User, code: &str) -> Option<String> {
    let top = folder(&[("main.tf", code)]);
    let run = finish(user.prepare(Command::new(binary).arg("get").env_clear().current_dir(&top)));
    let manifest = std::fs::read_to_string(top.path().join(".terraform/modules/modules.json"))
        .ok()
        .filter(|_| run.status == 0)?;
    let manifest: Json = serde_json::from_str(&manifest).unwrap();
    let installed = manifest["Modules"].as_array()?.iter().find(|it| it["Key"] == "a")?;
    name_in(
        &std::fs::read_to_string(top.path().join(installed["Dir"].as_str()?).join("main.tf"))
            .ok()?,
    )
}

#[test]
#[ignore = "needs real binaries"]
fn real_binaries_install_the_code_that_is_fetched() {
    let engines = PathBuf::from(std::env::var("TFCHURN_ENGINES").unwrap());
    let user = User::new();
    let (sources, mut found) = (publish(&user), 0);
    let mut differences = Vec::new();
    for (binary, semantics) in
        [("1.15.5/bin/terraform", "1.15.5"), ("tofu-1.11.5/bin/tofu", "tofu-1.11.5")]
    {
        for (source, version) in &sources {
            let (code, top) =
                (call("a", source, version), folder(&[("base/main.tf", "# empty\n")]));
            write(&top, &[("head/main.tf", &code)]);
            let report = user
                .run(
                    &top,
                    &format!("diff --base base head --fetch --format json --semantics {semantics}"),
                )
                .json();
            let (ours, real) = (
                name_in(&report["changes"].to_string()),
                installed_by(&engines.join(binary), &user, &code),
            );
            found += usize::from(real.is_some());
            differences.extend(
                (ours != real)
                    .then(|| format!("{semantics}: {source} {version}: {ours:?}, not {real:?}")),
            );
        }
    }
    assert!(
        differences.is_empty() && found > 70,
        "{found} are installed\n{}",
        differences.join("\n")
    );
}
