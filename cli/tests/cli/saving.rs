//! Saving cases with `--save` and `--emit`, which must never overwrite the user's files.

use crate::{SHIFTING, command, contents, finish, folder, tfchurn};

const CASE: &str = "found/stable-identity-null_resource.host";

#[test]
fn a_saved_case_has_only_what_the_finding_needs() {
    let code = r#"
terraform {
  backend "s3" { bucket = "state" }
}
variable "hosts" { description = "Who runs it" }
variable "token" { sensitive = true }
locals {
  unused = jsondecode(var.token)
  more   = yamldecode(file("more.yaml"))
}
# One for each host.
resource "aws_instance" "host" {
  count     = terraform.workspace == "prod" ? length(var.hosts) : 0
  ami       = split(":", var.hosts[count.index])[1]
  user_data = local.more.script
}
resource "aws_s3_bucket" "logs" {}"#;
    let values = "hosts = [\"alder:image1\", \"birch:image2\"]\ntoken = \"{}\"";
    let top =
        folder(&[("main.tf", code), ("terraform.tfvars", values), ("more.yaml", "script: run")]);
    assert_eq!(
        finish(command(top.path(), "check --save found").env("TF_WORKSPACE", "prod")).status,
        2
    );
    let files = contents(&top.path().join("found")).into_iter().skip(1);
    insta::assert_snapshot!(
        files.map(|(path, text)| format!("== {}\n{text}", path.display())).collect::<String>()
    );
    assert_eq!(tfchurn(&top, "replay found").status, 0);
}

#[test]
fn a_file_that_we_did_not_write_is_never_lost() {
    for (line, user_file) in [
        ("check --save found", format!("{CASE}/NOTES.md")),
        ("check --save found", format!("{CASE}/main.tf")),
        ("fuzz --cases 1 --emit found", "found/case-000000/case.json".into()),
    ] {
        let top = folder(&[("main.tf", SHIFTING)]);
        assert!([(), ()].iter().all(|()| tfchurn(&top, line).status != 1));
        std::fs::write(top.path().join(&user_file), "mine").unwrap();
        let (before, run) = (contents(top.path()), tfchurn(&top, line));
        assert_eq!((run.status, run.err.contains(&user_file)), (1, true), "{}", run.err);
        assert_eq!(contents(top.path()), before);
    }
}

#[test]
fn our_own_case_is_replaced_and_fails_no_later_check() {
    let top = folder(&[("main.tf", SHIFTING)]);
    tfchurn(&top, "check --save found");
    std::fs::write(top.path().join("main.tf"), SHIFTING.replace("alder", "aspen")).unwrap();
    assert_eq!(tfchurn(&top, "check --save found").status, 2);
    assert!(
        std::fs::read_to_string(top.path().join(CASE).join("main.tf")).unwrap().contains("aspen")
    );
    std::fs::write(top.path().join("main.tf"), "resource \"null_resource\" \"host\" {}").unwrap();
    assert_eq!([tfchurn(&top, "check -r").status, tfchurn(&top, "check -r found").status], [0, 2]);
}
