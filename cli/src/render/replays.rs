//! The results of `replay`.

use serde_json::json;
use tfchurn_corpus::{Mismatch, Replayed};
use tfchurn_oracles::wording::counted;
use tfchurn_project::CaseFolder;
use tfchurn_sim::diagnostic::Diagnostic;

use super::junit::{self, Verdict};
use super::{Page, Tone, json::pretty};

pub enum Run {
    Done(Replayed),
    Skipped(String),
    Failed(Diagnostic),
}

impl Run {
    fn done(&self) -> Option<&Replayed> {
        if let Run::Done(replayed) = self { Some(replayed) } else { None }
    }

    pub fn mismatches(&self) -> &[Mismatch] {
        self.done().map_or(&[], |replayed| &replayed.mismatches)
    }
}

fn describe(mismatch: &Mismatch) -> String {
    let step = mismatch.step.map(|step| format!(", step {step}")).unwrap_or_default();
    format!("{}{step}: {}", mismatch.release, mismatch.detail)
}

fn behaviours(replayed: &Replayed) -> impl Iterator<Item = (&str, String)> {
    replayed.broken.iter().map(|(name, oracles)| match oracles {
        None => (&**name, "cannot start".into()),
        Some(none) if none.is_empty() => (&**name, "clean".into()),
        Some(oracles) => (&**name, oracles.iter().copied().collect::<Vec<_>>().join(" + ")),
    })
}

fn done<'a>(runs: &'a [(&CaseFolder, Run)]) -> impl Iterator<Item = &'a Replayed> {
    runs.iter().filter_map(|(_, run)| run.done())
}

pub fn text(runs: &[(&CaseFolder, Run)]) -> String {
    let mut page = Page::default();
    for (entry, run) in runs {
        let (tone, verdict, remarks) = match run {
            Run::Skipped(why) => (Tone::Doubtful, "skipped", vec![why.clone()]),
            Run::Failed(failure) => (Tone::Bad, "ERROR", vec![failure.to_string()]),
            Run::Done(replayed) if replayed.mismatches.is_empty() => (
                Tone::Good,
                "ok",
                replayed
                    .excused
                    .iter()
                    .map(|it| format!("a known difference on {}: {}", it.release, it.reason))
                    .collect(),
            ),
            Run::Done(replayed) => {
                (Tone::Bad, "MISMATCH", replayed.mismatches.iter().map(describe).collect())
            }
        };
        page.span(tone, format!("{verdict:<9}"));
        page.span(Tone::Strong, &entry.name);
        page.span(Tone::Plain, format!(": {}", entry.case.title));
        page.span(
            Tone::Faint,
            entry.case.source.as_ref().map(|link| format!(" <{link}>")).unwrap_or_default(),
        );
        let behaviours: Vec<_> = run
            .done()
            .into_iter()
            .flat_map(behaviours)
            .map(|(name, what)| format!("{name}: {what}"))
            .collect();
        page.line(
            Tone::Plain,
            if behaviours.is_empty() {
                String::new()
            } else {
                format!(" [{}]", behaviours.join("; "))
            },
        );
        remarks.iter().for_each(|remark| page.line(tone, format!("         {remark}")));
    }
    let (plans, mismatches): (usize, usize) =
        (done(runs).map(|it| it.plans).sum(), done(runs).map(|it| it.mismatches.len()).sum());
    let not_run = if done(runs).count() < runs.len() {
        format!(", {} not run", runs.len() - done(runs).count())
    } else {
        String::new()
    };
    let noun = if mismatches == 1 { "mismatch" } else { "mismatches" };
    page.line(Tone::Plain, "");
    page.line(
        Tone::Strong,
        format!(
            "{}, {} of real binaries, {mismatches} {noun}{not_run}.",
            counted(done(runs).count(), "case"),
            counted(plans, "plan")
        ),
    );
    page.finish()
}

pub fn json(runs: &[(&CaseFolder, Run)]) -> String {
    let result = |(entry, run): &(&CaseFolder, Run)| {
        let (verdict, reason) = match run {
            Run::Done(replayed) => {
                (if replayed.mismatches.is_empty() { "ok" } else { "mismatch" }, None)
            }
            Run::Skipped(why) => ("skipped", Some(why.clone())),
            Run::Failed(failure) => ("error", Some(failure.to_string())),
        };
        let broken: serde_json::Map<_, _> = run
            .done()
            .into_iter()
            .flat_map(|it| &it.broken)
            .map(|(name, it)| (name.clone(), json!(it)))
            .collect();
        json!({ "case": entry.name, "title": entry.case.title, "source": entry.case.source, "verdict": verdict, "reason": reason, "broken": broken })
    };
    pretty(&json!({
        "cases": done(runs).count(),
        "plans": done(runs).map(|it| it.plans).sum::<usize>(),
        "mismatches": done(runs).flat_map(|it| &it.mismatches).collect::<Vec<_>>(),
        "known_differences": done(runs).flat_map(|it| &it.excused).collect::<Vec<_>>(),
        "results": runs.iter().map(result).collect::<Vec<_>>(),
    }))
}

pub fn junit(runs: &[(&CaseFolder, Run)]) -> String {
    let test = |(entry, run): &(&CaseFolder, Run)| {
        let verdict = match run {
            Run::Skipped(why) => Verdict::Skipped(why.clone()),
            Run::Failed(failure) => Verdict::Breaks(failure.to_string()),
            Run::Done(replayed) if replayed.mismatches.is_empty() => Verdict::Passes(String::new()),
            Run::Done(replayed) => Verdict::Fails(
                entry.case.title.clone(),
                replayed.mismatches.iter().map(|it| describe(it) + "\n").collect(),
            ),
        };
        (entry.name.clone(), verdict)
    };
    junit::suite("replay", runs.iter().map(test))
}
