//! Which findings a baseline suppresses, and that files written by earlier releases still load.

use crate::{SHIFTING, changed, contents, folder, repository, tfchurn};

#[test]
fn an_entry_matches_from_any_working_directory_and_only_its_own_folder() {
    let files = [("s/dev/main.tf", SHIFTING), ("s/prod/main.tf", SHIFTING), (".git/HEAD", "")];
    for top in [folder(&files), folder(&files[..2])] {
        let status = |from: &str, line: &str| tfchurn(top.path().join(from), line).status;
        assert_eq!(status("", "check s/dev --baseline k.json --write-baseline"), 0);
        assert_eq!(status("s/dev", "check --baseline ../../k.json"), 0);
        assert_eq!(status("s/prod", "check --baseline ../../k.json"), 2);
        assert_eq!(status("s", "check prod --baseline ../k.json --write-baseline"), 0);
        assert_eq!(status("", "check -r s --baseline k.json"), 0);
    }
}

#[test]
fn an_entry_does_not_suppress_a_finding_that_has_become_worse() {
    let volumes = |zone: &str| {
        format!(
            "variable \"names\" {{ default = [\"a\", \"b\"] }}\nresource \"aws_ebs_volume\" \"x\" {{\n\
             for_each = {{ for at, name in var.names : name => at }}\navailability_zone = {zone}\n\
             tags = {{ Position = each.value }}\n}}"
        )
    };

    let with_data = format!(
        "{SHIFTING}resource \"aws_ebs_volume\" \"x\" {{ snapshot_id = null_resource.host[0].id }}"
    );
    for (before, after) in [(volumes("1"), volumes("each.value")), (SHIFTING.into(), with_data)] {
        let top = folder(&[("main.tf", &before)]);
        assert_eq!(tfchurn(&top, "check --baseline k.json --write-baseline").status, 0);
        std::fs::write(top.path().join("main.tf"), &after).unwrap();
        assert_eq!(tfchurn(&top, "check --baseline k.json").status, 2, "{after}");
        assert_eq!(tfchurn(&top, "check --baseline k.json --write-baseline").status, 0);
        std::fs::write(top.path().join("main.tf"), &before).unwrap();
        assert_eq!(tfchurn(&top, "check --baseline k.json").status, 0, "{before}");
    }
}

#[test]
fn only_a_baseline_is_overwritten() {
    let top = folder(&[
        ("main.tf", SHIFTING),
        ("terraform.tfstate", "{\"version\":4}"),
        (".tfchurn.hcl", "baseline = \"main.tf\""),
    ]);
    let before = contents(top.path());
    for line in ["check --baseline terraform.tfstate --write-baseline", "check --write-baseline"] {
        let run = tfchurn(&top, line);
        assert_eq!((run.status, run.err.contains("is not a baseline")), (1, true), "{}", run.err);
    }
    assert_eq!(contents(top.path()), before);
}

#[cfg(unix)]
#[test]
fn a_baseline_that_is_replaced_keeps_its_mode() {
    use std::os::unix::fs::PermissionsExt;
    let top = folder(&[("main.tf", SHIFTING), ("k.json", "")]);
    let file = top.path().join("k.json");
    std::fs::set_permissions(&file, std::fs::Permissions::from_mode(0o600)).unwrap();
    assert_eq!(tfchurn(&top, "check --baseline k.json --write-baseline").status, 0);
    let written = file.metadata().unwrap();
    assert_eq!((written.permissions().mode() & 0o777, written.len() > 0), (0o600, true));
}

#[test]
fn the_files_of_each_release_still_work() {
    for release in std::fs::read_dir(repository().join("cli/tests/released")).unwrap() {
        let files = contents(&release.unwrap().path());
        let release = changed(
            &Vec::from_iter(files.iter().map(|(path, text)| (path.to_str().unwrap(), &**text))),
            &[],
        );
        let readme = std::fs::read_to_string(release.path().join("README.md")).unwrap();
        let lines: Vec<&str> =
            readme.lines().filter_map(|it| it.strip_prefix("tfchurn ")).collect();
        assert!(!lines.is_empty());
        for line in lines {
            let run = tfchurn(&release, line);
            assert_eq!(run.status, 0, "{line}: {}{}", run.out, run.err);
        }
    }
}
