//! Every output format shows a finding, and escapes markup in the user's text.

use crate::{CHECK_FORMATS, SHIFTING, folder, tfchurn};

#[test]
fn each_format_shows_the_finding() {
    let code = folder(&[("main.tf", SHIFTING), crate::DEPLOYED]);
    for format in ["json", "junit", "github", "markdown"] {
        insta::assert_snapshot!(format, tfchurn(&code, &format!("check --format {format}")).out);
    }
    let sarif = tfchurn(&code, "check --format sarif").json();
    insta::assert_snapshot!("sarif", format!("{:#}", sarif["runs"][0]["results"]));
    insta::assert_snapshot!(
        "dot",
        tfchurn(&code, r#"plan --set 'hosts=["birch"]' --format dot"#).out
    );
    let page = tfchurn(&code, "check --format html").out;
    assert!(
        page.contains("<svg")
            && page.contains("class=\"victim\"")
            && page.contains("class=\"path\"")
    );
}

#[test]
fn markup_and_control_characters_stay_text() {
    let hostile = "<script>alert(1)</script> ``` ]]> \\n::error::x \\u001b[2J";
    let code = SHIFTING
        .replace("alder", hostile)
        .replace("length(var.hosts)", "length(var.hosts) # \u{1b}[31m \u{9b} <img src=x>");
    let work = folder(&[("a, b:<i>.tf", &code)]);
    let checks = CHECK_FORMATS.map(|format| format!("check --format {format}"));
    let plans = ["text", "html", "dot"]
        .map(|format| format!(r#"plan --set 'hosts=["<script>\u001b"]' --format {format}"#));
    for line in checks.iter().chain(&plans) {
        let run = crate::finish(crate::command(work.path(), line).env("CLICOLOR_FORCE", "1"));
        assert_ne!(run.status, 1, "{line}: {}", run.err);
        assert!(
            !run.out.contains("\u{1b}[2J")
                && !run.out.contains("\u{1b}[31m ")
                && !run.out.contains('\u{9b}'),
            "{line}"
        );
        if line.ends_with("html") || line.ends_with("junit") {
            assert!(
                !["<script", "<img", "<i>", "]]>"].iter().any(|markup| run.out.contains(markup)),
                "{line}"
            );
        }
    }
    let annotations = tfchurn(&work, "check --format github").out;
    assert_eq!(annotations.lines().count(), 2);
    assert!(annotations.contains("file=a%2C b%3A<i>.tf,"));
    assert!(tfchurn(&work, "check --format markdown").out.contains("\n````text\n"));
}
