//! JUnit XML.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use tfchurn_check::finding::Finding;
use tfchurn_check::{OmissionKind, Report};
use tfchurn_project::FailOn;

use super::{destroyed, location, message, printable, printable_lines, report, without_colour};

/// The result of one JUnit test.
pub(super) enum TestResult {
    /// Holds the test's output, which may be empty.
    Passes(String),
    /// Holds a summary, and the details.
    Fails(String, String),
    /// The test could not run. Holds the reason.
    Errors(String),
    Skipped(String),
}

pub(super) fn suite(name: &str, tests: impl IntoIterator<Item = (String, TestResult)>) -> String {
    let lines = |text: &str| printable_lines(&without_colour(text)).collect::<Vec<_>>().join("\n");
    let test = |(title, result): (String, TestResult)| {
        let (mut status, summary, details) = match &result {
            TestResult::Passes(_) => (TestCaseStatus::success(), "", ""),
            TestResult::Fails(summary, details) => {
                (TestCaseStatus::non_success(NonSuccessKind::Failure), &**summary, &**details)
            }
            TestResult::Errors(why) => {
                (TestCaseStatus::non_success(NonSuccessKind::Error), &**why, &**why)
            }
            TestResult::Skipped(why) => (TestCaseStatus::skipped(), &**why, &**why),
        };
        status
            .set_message(printable(without_colour(summary).trim()))
            .set_description(lines(details));
        let mut test = TestCase::new(printable(&title), status);
        test.set_classname(format!("tfchurn.{name}"));
        if let TestResult::Passes(output) = &result
            && !output.is_empty()
        {
            test.set_system_out(lines(output));
        }
        test
    };
    let (mut all, mut suite) = (quick_junit::Report::new("tfchurn"), TestSuite::new(name));
    suite.add_test_cases(tests.into_iter().map(test));
    all.add_test_suite(suite);
    all.to_string().unwrap_or_default()
}

/// Renders a test for each finding, failure and omission. A finding below the `fail_on` threshold
/// is a passing test, with the finding as its output.
pub fn check(report: &Report, fail_on: FailOn) -> String {
    let finding = |it: &Finding| {
        let details = format!("{}: {}\n{}", it.severity, location(it.place()), message(it));
        let result = if it.severity.fails(fail_on) {
            TestResult::Fails(super::edits::headline(it), details)
        } else {
            TestResult::Passes(details)
        };
        (format!("{}: {} ({})", it.oracle, it.site.resource, it.site.folder.display()), result)
    };
    let failures = report
        .failures
        .iter()
        .map(|(folder, why)| (folder.display().to_string(), TestResult::Errors(why.to_string())));
    let omissions = report.omissions.iter().map(|it| {
        let result =
            if it.kind() == OmissionKind::Fault { TestResult::Errors } else { TestResult::Skipped };
        (format!("not checked: {}", it.subject), result(it.reason.to_string()))
    });
    let summary = format!("{} {}", report::coverage(report), report::conclusion(report));
    let summary =
        [summary].into_iter().chain(destroyed::lines(report)).collect::<Vec<_>>().join("\n");
    let search = if report.has_checked() {
        TestResult::Passes(summary)
    } else {
        TestResult::Errors(summary)
    };
    suite(
        report::command(report),
        report
            .findings
            .iter()
            .map(finding)
            .chain(failures)
            .chain(omissions)
            .chain([("search".into(), search)]),
    )
}
