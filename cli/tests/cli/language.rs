//! Edge cases of the Terraform language. A real binary confirmed each expectation.

use crate::{repository, tfchurn};

#[test]
fn code_is_read_and_planned_as_the_real_binaries_do() {
    let rows = [
        ("csv-bom", "check", 1, "starts with a byte order mark"),
        ("latin1-comment", "check", 2, "error[stable-identity]"),
        ("yaml-indent", "check", 0, "No findings."),
        ("output-type-for-each", "check", 0, "Tried edits on 1 of 1 resource"),
        ("output-type", r#"plan --set 'names=["a","b"]' --semantics latest"#, 0, "no changes"),
        (
            "output-type-optional",
            "plan --set more=1 --semantics latest",
            0,
            "terraform_data.a[2] create",
        ),
        (
            "override-lifecycle",
            "plan --set v=2 --semantics latest",
            0,
            "latest terraform_data.t update$",
        ),
        (
            "tofu-enabled",
            "plan --semantics tofu --set on=true",
            0,
            "a create terraform_data.b replace$",
        ),
        ("tofu-enabled-module", "check", 1, "no values that were tried give it an instance"),
        ("tofu-provider-for-each", "check", 0, "No findings."),
        ("tofu-removed", "plan --state terraform.tfstate --semantics tofu", 0, "gone forget$"),
    ];
    for (name, line, status, wanted) in rows {
        let run = tfchurn(repository().join("cli/tests/folders/language").join(name), line);
        let words = (run.err + &run.out).split_whitespace().collect::<Vec<_>>().join(" ") + "$";
        assert!(run.status == status && words.contains(wanted), "{name}: {} {words}", run.status);
    }
}
