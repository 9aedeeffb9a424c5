//! `tfchurn explain`: the manual pages of oracles, rules and quirks, and the glossary.
//!
//! `docs/oracles.md`, `docs/releases.md` and `docs/glossary.md` are saved copies of these pages.

use std::fmt::Write;

use tfchurn_check::rules;
use tfchurn_oracles::invariants;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::semantics::{Quirk, Release};

use super::CommandResult;
use crate::output::{Output, Status};

const GLOSSARY: &str = include_str!("../glossary.md");

pub fn run(name: Option<&str>) -> CommandResult {
    let text = match name {
        None => index(),
        Some("oracles") => oracles(),
        Some("releases") => releases(),
        Some("glossary") => GLOSSARY.into(),
        Some(name) => (invariants::manual(name).map(|page| format!("# {name}\n\n{page}")))
            .or_else(|| {
                rules::ALL
                    .iter()
                    .find(|it| it.name == name)
                    .map(|it| format!("# {name}\n\n{}\n", it.promise))
            })
            .or_else(|| Quirk::named(name).map(quirk))
            .ok_or_else(|| {
                Diagnostic::new(format!("there is no topic `{name}`"))
                    .with_help("`tfchurn explain` lists the topics")
            })?,
    };
    Ok(Output { text, status: Status::Clean })
}

fn index() -> String {
    let oracles: String = invariants::ALL
        .iter()
        .map(|it| format!("  {:<20} {}\n", it.name(), invariants::promise(it.name())))
        .collect();
    let quirks: String = Quirk::ALL.iter().map(|it| format!("  {it}\n")).collect();
    let rules = rules::ALL.map(|it| format!("  {:<20} {}\n", it.name, it.promise)).concat();
    let others = [
        ("oracles", "The pages of all oracles."),
        ("releases", "All releases, and the quirks of each."),
        ("glossary", "The terms that tfchurn uses."),
    ];
    let others = others.map(|(name, summary)| format!("  {name:<20} {summary}\n")).concat();
    format!(
        "Oracles:\n{oracles}\nOther findings:\n{rules}\nQuirks:\n{quirks}\nOther topics:\n{others}\n`tfchurn explain NAME` shows a page.\n"
    )
}

/// Describes the releases that have `quirk`.
fn releases_with(quirk: Quirk) -> String {
    Release::describe(Release::all().iter().filter(|release| release.semantics().has(quirk)))
}

fn quirk(quirk: Quirk) -> String {
    format!(
        "# {quirk}\n\n{}\n\nReleases: {}\nCase: {}\n",
        quirk.explanation(),
        releases_with(quirk),
        quirk.case()
    )
}

fn oracles() -> String {
    let mut page = String::from(
        "# The oracles\n\n<!-- Made by `tfchurn explain oracles`. Edit the doc comments in oracles/src/invariants. -->\n\n\
         An oracle is a promise about one step. Under each, the tests run the configuration that fails and its twin\n\
         that holds, on the latest release, after the steps shown.\n",
    );
    for oracle in invariants::ALL {
        let manual = invariants::manual(oracle.name()).unwrap_or_default();
        _ = write!(page, "\n## {}\n\n{}", oracle.name(), manual.replace("\n## ", "\n### "));
    }
    page
}

fn releases() -> String {
    let mut page = String::from(
        "# Releases and quirks\n\n<!-- Made by `tfchurn explain releases`. Edit the tables in sim/src/semantics. -->\n\n\
         A *quirk* is one way in which a release loses or guesses what it could know, and a release is a set of quirks.\n\
         `old` is 0.9.4, and applies its quirks to the whole language, `for_each` included. `latest` is the newest\n\
         Terraform here. `fixed` has no quirks. A version newer than the table runs as the newest, with a notice.\n\n\
         What no quirk covers holds under `fixed` too: `compact`, `distinct`, `sort`, `join` and other functions that read\n\
         every element give up on one unknown, as do a `for` with an unknown filter and a conditional with an unknown\n\
         condition, and `depends_on` puts off a data source.\n\n\
         ## Releases\n\n| Versions | Confirmed by a real binary | Quirks gained | Quirks lost |\n| --- | --- | --- | --- |\n",
    );
    let mut before: Option<&Release> = None;
    for release in Release::all() {
        let earlier = before.filter(|it| it.product == release.product).or(release.forked_from());
        let had = |quirk| earlier.is_some_and(|it| it.semantics().has(quirk));
        let list = |is_gained: bool| {
            let changed = Quirk::ALL
                .iter()
                .filter(|&&it| release.semantics().has(it) == is_gained && had(it) != is_gained);
            changed.map(|it| format!("`{it}`")).collect::<Vec<_>>().join(", ")
        };
        let confirmed = if release.measured.is_some() {
            release.name()
        } else {
            "no: read from source alone".into()
        };
        let fork =
            release.forked_from().map(|it| format!(" (against {})", it.name())).unwrap_or_default();
        _ = writeln!(
            page,
            "| {}{fork} | {confirmed} | {} | {} |",
            release.span(),
            list(true),
            list(false)
        );
        before = Some(release);
    }
    page +=
        "\n## Quirks\n\n| Quirk | What it does | Releases | Case |\n| --- | --- | --- | --- |\n";
    for &quirk in Quirk::ALL {
        _ = writeln!(
            page,
            "| `{quirk}` | {} | {} | `{}` |",
            quirk.explanation().replace('|', "\\|"),
            releases_with(quirk),
            quirk.case()
        );
    }
    page
}
