//! Checks that the docs match the code: generated pages, stated limits and example commands.

use std::path::Path;

use tfchurn_sim::limits;

use crate::{contents, folder, repository, shell, tfchurn};

fn page(path: &str) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

#[test]
fn generated_pages_are_current() {
    for name in ["oracles", "releases", "glossary"] {
        let wanted = tfchurn(".", &format!("explain {name}")).out;
        assert!(
            page(&format!("docs/{name}.md")) == wanted,
            "run `tfchurn explain {name} > docs/{name}.md`"
        );
    }
}

/// The contents of the fenced blocks in `text` that are marked with `language`.
fn blocks<'a>(text: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = text.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn the_first_ten_minutes_work_as_typed() {
    let (text, empty) = (page("docs/start.md"), folder(&[]));
    let run = shell(empty.path(), &blocks(&text, "sh").concat());
    let mut printed = run.out.lines();
    for line in blocks(&text, "output").concat().lines() {
        assert!(printed.any(|it| it == line), "no `{line}` in:\n{}{}", run.out, run.err);
    }
    assert_eq!(run.status, 0, "{}", run.err);
}

#[test]
fn every_limit_is_stated() {
    let manual = (page("docs/checking.md") + &page("docs/fetching.md")).replace(',', "");
    for limit in limits::ALL.into_iter().chain(tfchurn_fetch::limits::ALL) {
        assert!(
            manual.contains(&format!("| {} | {} |", limit.most, limit.unit).replace(',', "")),
            "{limit}"
        );
    }
}

/// In a `console` block, each command runs on a copy of the corpus, and any lines after it are
/// among those that it prints. Commands in `sh` blocks need more than the repository has, so only
/// their flags are checked.
#[test]
fn the_commands_that_the_docs_show_work() {
    let cases: Vec<_> = contents(&repository().join("corpus/cases"))
        .into_iter()
        .map(|(path, text)| (Path::new("corpus/cases").join(path), text))
        .collect();
    let work = folder(
        &cases.iter().map(|(path, text)| (path.to_str().unwrap(), &**text)).collect::<Vec<_>>(),
    );
    let pages =
        std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .map(|path| std::fs::read_to_string(path).unwrap());
    let mut commands = 0;
    for text in pages.chain([page("README.md")]) {
        for block in
            text.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap())
        {
            for example in block.split("$ tfchurn ").skip(1) {
                let (line, shown) = example.split_once('\n').unwrap();
                let run = tfchurn(&work, line.split(" > ").next().unwrap());
                assert!(matches!(run.status, 0 | 2), "{line} gives {}: {}", run.status, run.err);
                let printed: Vec<&str> = run.out.lines().collect();
                assert!(
                    shown.lines().all(|it| it.is_empty() || printed.contains(&it)),
                    "{line} prints:\n{}",
                    run.out
                );
                commands += 1;
            }
        }
        for line in text.lines().filter_map(|line| {
            line.trim_start_matches([' ', '-']).trim_start_matches("run: ").strip_prefix("tfchurn ")
        }) {
            let help = tfchurn(&work, &format!("{} --help", line.split(' ').next().unwrap()));
            let mut flags = line.split([' ', '=']).filter(|word| word.starts_with("--"));
            let is_command = help.status == 0 && flags.all(|flag| help.out.contains(flag));
            assert!(is_command || help.err.contains("unrecognized subcommand"), "{line}");
        }
    }
    assert!(commands > 10);
}
