//! `--fetch`, against a registry and repositories on this machine.

mod mock;
mod providers;
mod real;
mod strangers;

use mock::{HOST, User, tar_gz, zip};

use crate::{changed, command, destroyed, folder, git, write};

const DIFF: &str = "diff --base main --format json";
const FETCH: &str = "diff --base main --format json --fetch";

fn volume(zone: &str) -> String {
    format!("resource \"aws_ebs_volume\" \"a\" {{\n  availability_zone = \"{zone}\"\n}}\n")
}

fn call(name: &str, source: &str, version: &str) -> String {
    let version =
        if version.is_empty() { String::new() } else { format!("  version = \"{version}\"\n") };
    format!("module \"{name}\" {{\n  source = \"{source}\"\n{version}}}\n")
}

fn of_registry(name: &str, version: &str) -> String {
    call(name, &format!("{HOST}/acme/{name}/aws"), version)
}

#[test]
fn a_bump_is_fetched_on_both_sides_once_and_only_with_the_flag() {
    let user = User::new();
    user.server.publish_code("acme/disk/aws", &[("1.0.0", &volume("a")), ("2.0.0", &volume("b"))]);
    let code = |version| of_registry("disk", version) + &of_registry("other", "1.0.0");
    let top = changed(&[("main.tf", &code("1.0.0"))], &[("main.tf", &code("2.0.0"))]);
    assert_eq!(
        (user.run(&top, DIFF).status, user.server.requests(), user.cache().exists()),
        (1, vec![], false)
    );

    let (fetched, wanted) =
        (user.run(&top, FETCH), ["needed replace module.disk.aws_ebs_volume.a by main.tf:3"]);
    assert_eq!((destroyed(&fetched), fetched.status), (wanted.map(String::from).into(), 2));
    assert!(user.server.requests().iter().all(|it| !it.0.contains("other")));
    for line in [DIFF, FETCH] {
        assert_eq!(
            (user.run(&top, line).out, user.server.requests()),
            (fetched.out.clone(), vec![])
        );
    }
    assert_eq!(git(&top, "status --porcelain --ignored"), " M main.tf\n");
}

#[test]
fn a_data_file_that_only_a_cached_module_names_is_compared() {
    let user = User::new();
    let zone = "trimspace(file(\"${path.root}/../zone.txt\"))";
    let module =
        format!("resource \"aws_ebs_volume\" \"a\" {{\n  availability_zone = {zone}\n}}\n");
    user.server.publish_code("acme/disk/aws", &[("1.0.0", &module)]);
    let code = of_registry("disk", "1.0.0");
    let top = changed(&[("live/main.tf", &code), ("zone.txt", "a")], &[("zone.txt", "b")]);
    assert_eq!(user.run(&top, "check live --fetch").status, 0);
    let run = user.run(&top, "diff --base main --recursive --format json");
    assert_eq!((run.status, run.json()["outcome"].as_str()), (2, Some("destroys")));
}

#[test]
fn nested_calls_and_the_modules_that_feed_a_change_are_fetched() {
    let user = User::new();
    user.server.publish_code(
        "acme/zones/aws",
        &[("1.0.0", "output \"all\" { value = [\"a\", \"a\"] }\n")],
    );
    user.release("disk", "v1", &[("main.tf", &volume("a"))]);
    user.release("disk", "v2", &[("main.tf", &volume("b"))]);
    let wrapper =
        |tag| call("inner", &format!("git::https://git.example.com/disk.git?ref={tag}"), "");
    user.server
        .publish_code("acme/app/aws", &[("1.0.0", &wrapper("v1")), ("1.1.0", &wrapper("v2"))]);
    let code = |version, at| {
        of_registry("app", version)
            + &of_registry("zones", "")
            + &volume(&format!("${{module.zones.all[{at}]}}"))
    };
    let top = changed(&[("main.tf", &code("~> 1.0.0", 0))], &[("main.tf", &code("~> 1.1", 1))]);
    assert_eq!(
        destroyed(&user.run(&top, FETCH)),
        ["needed replace module.app.module.inner.aws_ebs_volume.a by main.tf:3"]
    );
}

#[test]
fn a_module_sees_its_own_files_at_the_path_that_terraform_gives_it() {
    let user = User::new();
    let code = "resource \"terraform_data\" \"path\" { triggers_replace = path.module }\n\
                resource \"terraform_data\" \"file\" { input = file(\"${path.module}/../size\") }\n";
    user.release(
        "net",
        "v1.0.0",
        &[("inner/main.tf", code), ("size", "1"), (".gitattributes", "size export-ignore\n")],
    );
    user.release("net", "v1.0.1", &[("size", "2")]);
    let code = |tag| call("net", &format!("git@git.example.com:net.git//inner?ref={tag}"), "");
    let report = user
        .run(changed(&[("main.tf", &code("v1.0.0"))], &[("main.tf", &code("v1.0.1"))]), FETCH)
        .json();
    assert_eq!(
        (&report["outcome"], &report["changes"][0]["address"]),
        (&"safe".into(), &"module.net.terraform_data.file".into())
    );
}

#[test]
fn a_branch_is_refreshed_and_its_cached_copy_is_used_if_the_server_is_down() {
    let (user, top) = (
        User::new(),
        folder(&[("main.tf", &call("a", "git::https://git.example.com/a.git?ref=line/1.2.0", ""))]),
    );
    let declared =
        |line: &str| user.run(&top, line).json()["coverage"]["resources"]["declared"].clone();
    user.release("a", "first", &[("main.tf", &volume("a"))]);
    git(user.home.path().join("git/a.git"), "checkout -qb line/1.2.0");
    assert_eq!(declared("check --format json --fetch"), 1);
    user.release("a", "second", &[("more.tf", "resource \"terraform_data\" \"b\" {}\n")]);
    assert_eq!([declared("check --format json"), declared("check --format json --fetch")], [1, 2]);
    std::fs::remove_dir_all(user.home.path().join("git")).unwrap();
    assert!(
        user.run(&top, "check --fetch")
            .out
            .contains("`git.example.com/a.git` could not be refreshed")
    );
}

#[test]
fn a_failure_names_its_source_and_affects_only_that_module() {
    let user = User::new();
    user.server.publish_code("acme/disk/aws", &[("1.0.0", &volume("a")), ("2.0.0", &volume("b"))]);
    user.server.route("/v1/acme/down/aws/versions", 503, "", "");
    user.release("tagged", "1.0.0", &[("main.tf", &volume("a"))]);
    let code = |version: &str| {
        let others =
            ["git::https://git.example.com/tagged.git?ref=", "s3::https://example.com/a.zip?v="];
        let others = others
            .iter()
            .zip(["tagged", "bucket"])
            .map(|(it, name)| call(name, &format!("{it}{version}"), ""));
        String::from_iter(
            ["disk", "down", "gone"].map(|it| of_registry(it, version)).into_iter().chain(others),
        )
    };
    let run =
        user.run(changed(&[("main.tf", &code("1.0.0"))], &[("main.tf", &code("2.0.0"))]), FETCH);
    assert_eq!((destroyed(&run).len(), &run.json()["complete"]), (1, &false.into()));
    for reason in [
        "acme/down/aws` cannot be fetched: `127.0.0.1` answers with status 503",
        "acme/gone/aws` cannot be fetched: the registry has no such module",
        "tagged.git` cannot be fetched: the repository has no `2.0.0`",
        "only registries, git and archives",
    ] {
        assert!(run.out.contains(reason), "{reason}: {}", run.out);
    }
    assert_eq!(
        user.server.requests().iter().filter(|it| it.0.contains("acme/down")).count(),
        4,
        "two tries for each side"
    );
}

#[test]
fn archives_and_pages_that_name_a_source_are_followed() {
    let (user, code) = (User::new(), volume("a"));
    let server = &user.server;
    server.route("/a.zip", 200, "", zip(&[("a-1/main.tf", &code)]));
    server.route(
        "/b",
        200,
        "",
        tar_gz(&[("real.tf.in", &code), ("main.tf", "-> real.tf.in"), ("stray", "-> /etc/hosts")]),
    );
    server.route("/c", 200, "", "<meta name=\"terraform-get\" content=\"./a.zip//a-1\">");
    server.route("/d.zip", 302, "Location: /a.zip", "");
    for (source, is_found) in [
        ("a.zip//*", true),
        ("b?archive=tgz", true),
        ("c", true),
        ("d.zip//a-1", true),
        ("a.zip//a-1?checksum=md5:00", false),
        ("a.zip//b", false),
    ] {
        let top = folder(&[("main.tf", &call("a", &format!("{}/{source}", server.address), ""))]);
        let run = user.run(&top, "plan --fetch --taint module.a.aws_ebs_volume.a");
        assert_eq!(run.out.contains("replace"), is_found, "{source}: {}{}", run.out, run.err);
    }
}

#[test]
fn a_units_remote_source_is_compared_at_both_versions() {
    let user = User::new();
    user.release("infra", "v1.0.0", &[("disk/main.tf", &volume("a"))]);
    user.server.publish_code("acme/disk/aws", &[("2.0.0", &volume("b"))]);
    let unit = |source: &str| format!("terraform {{\n  source = \"{source}\"\n}}\n");
    let top = changed(
        &[
            (
                "live/terragrunt.hcl",
                &unit("git::https://git.example.com/infra.git//disk?ref=v1.0.0"),
            ),
            ("other/terragrunt.hcl", &unit(&format!("tfr://{HOST}/acme/other/aws?version=1.0.0"))),
        ],
        &[("live/terragrunt.hcl", &unit(&format!("tfr://{HOST}/acme/disk/aws?version=2.0.0")))],
    );
    assert_eq!(
        destroyed(&user.run(&top, &format!("{FETCH} -r"))),
        ["needed replace aws_ebs_volume.a by live/terragrunt.hcl:2"]
    );
    assert!(user.server.requests().iter().all(|it| !it.0.contains("other")));
    let check = user.run(&top, "check --base main -r --fetch --fail-on never");
    assert_eq!(check.status, 0, "{}{}", check.out, check.err);
}

#[test]
fn a_submodule_is_read_at_each_sides_commit() {
    let user = User::new();
    let [old, new] = [("v1", "a"), ("v2", "b")]
        .map(|(tag, zone)| user.release("tools", tag, &[("disk/main.tf", &volume(zone))]));
    let modules = "[submodule \"tools\"]\npath = tools\nurl = ../tools.git\n";
    let top =
        changed(&[("main.tf", &call("disk", "./tools/disk", "")), (".gitmodules", modules)], &[]);
    std::fs::create_dir(top.path().join("tools")).unwrap();
    git(&top, "remote add origin https://git.example.com/infra.git");
    for commit in [old, new] {
        git(&top, &format!("update-index --add --cacheinfo 160000,{commit},tools"));
        git(&top, "commit -qm pin");
    }
    assert_eq!(user.run(&top, "diff --base HEAD~1").status, 1);
    for line in ["--fetch", "--head HEAD --recursive"] {
        let run = user.run(&top, &format!("diff --base HEAD~1 --format json {line}"));
        assert_eq!(
            destroyed(&run),
            ["needed replace module.disk.aws_ebs_volume.a by tools/disk/main.tf:2"]
        );
    }
    assert_eq!(std::fs::read_dir(top.path().join("tools")).unwrap().count(), 0);
}

#[test]
fn what_is_installed_in_one_folder_serves_the_other() {
    let source = "git::https://git.example.com/disk.git?ref=v1";
    let manifest = format!(
        r#"{{"Modules":[{{"Key":"new","Source":"{source}","Dir":".terraform/modules/new"}}]}}"#
    );
    let top = folder(&[
        ("base/main.tf", &call("old", source, "")),
        ("head/main.tf", &call("new", source, "")),
    ]);
    write(
        &top,
        &[
            ("head/.terraform/modules/modules.json", &manifest),
            ("head/.terraform/modules/new/main.tf", &volume("a")),
        ],
    );
    let run = User::new().run(&top, "diff --base base head --format json");
    assert!(
        destroyed(&run)[0].starts_with("moved delete module.old.aws_ebs_volume.a"),
        "{}",
        run.out
    );
}

#[test]
fn parallel_runs_share_a_cache_and_a_broken_entry_is_fetched_again() {
    let user = User::new();
    user.server.publish_code("acme/disk/aws", &[("1.0.0", &volume("a"))]);
    let top = folder(&[("main.tf", &of_registry("disk", "1.0.0"))]);
    let start = |_| {
        user.prepare(&mut command(top.path(), "check --fetch"))
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    assert!(Vec::from_iter((0..6).map(start)).iter_mut().all(|it| it.wait().unwrap().success()));
    assert_eq!(std::fs::read_dir(user.cache().join("scratch")).unwrap().count(), 0);
    std::fs::read_dir(user.cache().join("index"))
        .unwrap()
        .for_each(|it| std::fs::write(it.unwrap().path(), "{").unwrap());
    assert_eq!(["check", "check --fetch", "check"].map(|it| user.run(&top, it).status), [1, 0, 0]);
}
