//! Checks that code from an untrusted pull request cannot make `--fetch` leak secrets, run programs or
//! write outside the cache.

use super::mock::{HOST, Server, User, tar_gz, zip};
use super::{call, of_registry, volume};
use crate::{command, finish, folder, git, write};

const TOKEN: &str = "dummy-token-7f3a";

#[test]
fn a_token_goes_to_its_own_registry_alone_and_is_never_shown() {
    let credentials = format!(r#"{{"credentials": {{"{HOST}": {{"token": "{TOKEN}"}}}}}}"#);
    let helper = format!(
        "#!/bin/sh\n[ \"$*\" = \"own get {HOST}\" ] && echo '{{\"token\": \"{TOKEN}\"}}'\n"
    );
    for way in ["variable", "login", "helper"] {
        let (user, elsewhere) = (User::new(), Server::start());
        user.server.publish_code("acme/disk/aws", &[("1.0.0", &volume("a"))]);
        user.server.route(
            "/v1/acme/moved/aws/versions",
            302,
            &format!("Location: {}/moved", elsewhere.address),
            "",
        );
        elsewhere.route("/moved", 401, "", TOKEN);
        let direct = call("direct", &format!("{}/a.zip?key={TOKEN}", elsewhere.address), "");
        let top = folder(&[(
            "main.tf",
            &(of_registry("disk", "") + &of_registry("moved", "") + &direct),
        )]);
        let mut check = command(top.path(), "check --fetch --verbose");
        match way {
            "variable" => {
                _ = check
                    .env("TF_TOKEN_modules_example_com", TOKEN)
                    .env("TF_TOKEN_example_com", "another")
            }
            "login" => write(&user.home, &[(".terraform.d/credentials.tfrc.json", &credentials)]),
            _ => {
                let program = ".terraform.d/plugins/terraform-credentials-vault";
                write(
                    &user.home,
                    &[
                        (program, &helper),
                        (
                            ".terraform.d/a.tfrc",
                            "credentials_helper \"vault\" { args = [\"own\"] }",
                        ),
                    ],
                );
                finish(
                    std::process::Command::new("chmod")
                        .arg("+x")
                        .arg(user.home.path().join(program)),
                );
            }
        }
        let run = finish(user.prepare(&mut check));
        assert!(
            run.out.contains("Covered 1 of 1") && !(run.out.clone() + &run.err).contains(TOKEN),
            "{way}: {}",
            run.out
        );
        for (path, header) in user.server.requests() {
            assert_eq!(
                header,
                path.starts_with("/v1/").then(|| format!("Bearer {TOKEN}")),
                "{way}: {path}"
            );
        }
        assert_eq!(
            Vec::from_iter(elsewhere.requests().into_iter().map(|it| it.1)),
            [None, None],
            "{way}"
        );
    }
}

#[test]
fn a_source_cannot_leak_a_secret() {
    let user = User::new();
    let address = &user.server.address;
    let unit = format!("terraform {{\n  source = \"{address}/${{get_env(\"SECRET\")}}.zip\"\n}}\n");
    let root = format!(
        "variable \"secret\" {{}}\n{}",
        call("a", &format!("{address}/${{var.secret}}.zip"), "")
    );
    let top = folder(&[("unit/terragrunt.hcl", &unit), ("root/main.tf", &root)]);
    let run = finish(user.prepare(
        command(top.path(), "check -r --fetch").env("SECRET", TOKEN).env("TF_VAR_secret", TOKEN),
    ));
    assert_eq!(
        (user.server.requests(), run.out.matches("so it is not fetched").count()),
        (vec![], 2),
        "{}",
        run.out
    );
}

#[test]
fn a_package_neither_unpacks_nor_reads_outside_itself() {
    let user = User::new();
    let outside = user.home.path().join("outside");
    write(&outside, &[("main.tf", &volume("a")), ("secret", TOKEN)]);
    let (link, up) = (format!("-> {}", outside.display()), "../../../../outside");
    let reader = |path: &str| {
        format!(
            "resource \"terraform_data\" \"a\" {{ for_each = toset([file(\"{path}/secret\")]) }}\n"
        )
    };
    for (name, archive, reason) in [
        ("up.tgz", tar_gz(&[(&format!("{up}/new.tf"), "# new")]), "leads out of it"),
        ("up.zip", zip(&[(&format!("{up}/new.tf"), "# new")]), "leads out of it"),
        ("code.tgz", tar_gz(&[("main.tf", &format!("-> {up}/main.tf"))]), "leads out of it"),
        ("through.tgz", tar_gz(&[("a", &link), ("a/new.tf", "# new")]), "not installed"),
        (
            "link.tgz",
            tar_gz(&[("a", &format!("-> {up}")), ("main.tf", &reader("${path.module}/a"))]),
            "module.a.terraform_data.a",
        ),
        (
            "read.tgz",
            tar_gz(&[("main.tf", &reader(&outside.to_string_lossy()))]),
            "outside the repository",
        ),
        (
            "call.tgz",
            tar_gz(&[("main.tf", &call("b", "../../..", ""))]),
            "leads out of its package",
        ),
    ] {
        user.server.route(&format!("/{name}"), 200, "", archive);
        let top =
            folder(&[("main.tf", &call("a", &format!("{}/{name}", user.server.address), ""))]);
        let run = user.run(&top, "check --fetch");
        let said = run.out + &run.err;
        assert!(said.contains(reason) && !said.contains(TOKEN), "{name}: {said}");
        assert_eq!(std::fs::read_dir(&outside).unwrap().count(), 2, "{name}");
    }
}

#[test]
fn an_archive_that_unpacks_past_the_limit_is_refused_and_leaves_nothing() {
    let user = User::new();
    let mut header = tar::Header::new_gnu();
    header.set_path("zeros").unwrap();
    header.set_size(1 << 30);
    header.set_cksum();
    let packed = |bytes: &[u8]| {
        std::io::Read::bytes(std::io::BufReader::new(flate2::read::GzEncoder::new(
            bytes,
            flate2::Compression::fast(),
        )))
        .map(Result::unwrap)
        .collect::<Vec<u8>>()
    };
    user.server.route(
        "/big.tgz",
        200,
        "",
        [packed(header.as_bytes()), packed(&[0; 1 << 20]).repeat(1024)].concat(),
    );
    let run = user.run(
        folder(&[("main.tf", &call("a", &format!("{}/big.tgz", user.server.address), ""))]),
        "check --fetch",
    );
    assert!(run.out.contains("past the limit of 268435456 bytes"), "{}", run.out);
    assert_eq!(crate::contents(&user.cache()), []);
}

#[test]
fn git_runs_no_filter_and_obeys_no_repository_that_a_pull_request_holds() {
    let user = User::new();
    user.release("a", "v1", &[("main.tf", &volume("a")), (".gitattributes", "* filter=mark\n")]);
    let mark = user.home.path().join("mark");
    git(
        &user.home,
        &format!("config --file .gitconfig filter.mark.smudge 'touch {}'", mark.display()),
    );
    let top = folder(&[]);
    git(&top, "init -q");
    git(&top, &format!("clone -q --bare {}/git/a.git inner", user.home.path().display()));
    let embedded = call("b", &format!("git::file://{}/inner", top.path().display()), "");
    write(&top, &[("main.tf", &(call("a", "git::https://git.example.com/a.git", "") + &embedded))]);
    let run = user.run(&top, "check --fetch");
    assert!(
        run.out.contains("Covered 1 of 1") && run.out.contains("bare repository") && !mark.exists(),
        "{}",
        run.out
    );
}
