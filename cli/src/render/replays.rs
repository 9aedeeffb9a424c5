//! The results of `replay`, as text, JSON and JUnit.

use serde_json::json;
use tfchurn_corpus::{ReplayMismatch, ReplayResult};
use tfchurn_engine::{Breach, Signature};
use tfchurn_oracles::wording::counted;
use tfchurn_project::CaseFolder;
use tfchurn_sim::diagnostic::Diagnostic;

use super::junit::{self, TestResult};
use super::{Page, Tone, faults, json::pretty};

/// A bug that a real binary showed while a case was replayed on it.
pub struct PlannerFault {
    pub binary: String,
    pub signature: Signature,
    pub breach: Breach,
    /// Whether the baseline lists it.
    pub is_known: bool,
}

/// The result of replaying one case.
pub enum CaseResult {
    Done(ReplayResult, Option<Box<PlannerFault>>),
    Skipped(String),
    Failed(Diagnostic),
}

impl CaseResult {
    fn done(&self) -> Option<&ReplayResult> {
        if let CaseResult::Done(replayed, _) = self { Some(replayed) } else { None }
    }

    fn fault(&self) -> Option<&PlannerFault> {
        if let CaseResult::Done(_, fault) = self { fault.as_deref() } else { None }
    }

    pub fn new_fault(&self) -> Option<&PlannerFault> {
        self.fault().filter(|it| !it.is_known)
    }

    fn status_word(&self) -> &'static str {
        match self {
            CaseResult::Skipped(_) => "skipped",
            CaseResult::Failed(_) => "error",
            _ if self.new_fault().is_some() => "fault",
            _ if !self.mismatches().is_empty() => "mismatch",
            _ => "ok",
        }
    }

    /// The lines to show under the case: errors, faults, mismatches and known differences.
    fn remarks(&self) -> Vec<String> {
        let replayed = match self {
            CaseResult::Skipped(why) => return vec![why.clone()],
            CaseResult::Failed(failure) => return vec![failure.to_string()],
            CaseResult::Done(replayed, _) => replayed,
        };
        let fault = self.fault().into_iter().flat_map(
            |PlannerFault { binary, breach, is_known, .. }| {
                let kind = if *is_known { "a known fault" } else { "a fault" };
                [format!("{kind} of {binary}: {}.", breach.fault), faults::due(breach)]
            },
        );
        let excused = replayed.excused.iter().filter(|_| replayed.mismatches.is_empty());
        let excused =
            excused.map(|it| format!("a known difference on {}: {}", it.release, it.reason));
        fault.chain(replayed.mismatches.iter().map(describe)).chain(excused).collect()
    }

    pub fn mismatches(&self) -> &[ReplayMismatch] {
        self.done().map_or(&[], |replayed| &replayed.mismatches)
    }
}

fn describe(mismatch: &ReplayMismatch) -> String {
    let step = mismatch.step.map(|step| format!(", step {step}")).unwrap_or_default();
    format!("{}{step}: {}", mismatch.release, mismatch.detail)
}

/// For each semantics, the oracles that the case violates.
fn behaviours(replayed: &ReplayResult) -> impl Iterator<Item = (&str, String)> {
    replayed.broken.iter().map(|(name, oracles)| match oracles {
        None => (&**name, "cannot start".into()),
        Some(none) if none.is_empty() => (&**name, "clean".into()),
        Some(oracles) => (&**name, oracles.iter().copied().collect::<Vec<_>>().join(" + ")),
    })
}

fn done<'a>(runs: &'a [(&CaseFolder, CaseResult)]) -> impl Iterator<Item = &'a ReplayResult> {
    runs.iter().filter_map(|(_, run)| run.done())
}

pub fn text(runs: &[(&CaseFolder, CaseResult)]) -> String {
    let mut page = Page::default();
    for (entry, run) in runs {
        let (tone, status_word) = match run.status_word() {
            status_word @ "ok" => (Tone::Good, status_word.into()),
            status_word @ "skipped" => (Tone::Doubtful, status_word.into()),
            status_word => (Tone::Bad, status_word.to_uppercase()),
        };
        page.span(tone, format!("{status_word:<9}"));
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
        run.remarks().iter().for_each(|remark| page.line(tone, format!("         {remark}")));
    }
    let (plans, mismatches): (usize, usize) =
        (done(runs).map(|it| it.plans).sum(), done(runs).map(|it| it.mismatches.len()).sum());
    let not_run = if done(runs).count() < runs.len() {
        format!(", {} not run", runs.len() - done(runs).count())
    } else {
        String::new()
    };
    let noun = if mismatches == 1 { "mismatch" } else { "mismatches" };
    let faults = match runs.iter().filter_map(|(_, run)| run.new_fault()).count() {
        0 => String::new(),
        count => format!(", {} of the binary", counted(count, "fault")),
    };
    page.line(Tone::Plain, "");
    page.line(
        Tone::Strong,
        format!(
            "{}, {} of real binaries, {mismatches} {noun}{faults}{not_run}.",
            counted(done(runs).count(), "case"),
            counted(plans, "plan")
        ),
    );
    page.finish()
}

pub fn json(runs: &[(&CaseFolder, CaseResult)]) -> String {
    let result = |(entry, run): &(&CaseFolder, CaseResult)| {
        let reason = run.done().is_none().then(|| run.remarks().concat());
        let fault = run.fault().map(|it| {
            let mut json = faults::json(&it.signature, &it.breach);
            json["known"] = it.is_known.into();
            json
        });
        let broken: serde_json::Map<_, _> = run
            .done()
            .into_iter()
            .flat_map(|it| &it.broken)
            .map(|(name, it)| (name.clone(), json!(it)))
            .collect();
        json!({ "case": entry.name, "title": entry.case.title, "source": entry.case.source, "verdict": run.status_word(), "reason": reason, "broken": broken, "real_fault": fault })
    };
    pretty(&json!({
        "cases": done(runs).count(),
        "plans": done(runs).map(|it| it.plans).sum::<usize>(),
        "mismatches": done(runs).flat_map(|it| &it.mismatches).collect::<Vec<_>>(),
        "known_differences": done(runs).flat_map(|it| &it.excused).collect::<Vec<_>>(),
        "results": runs.iter().map(result).collect::<Vec<_>>(),
    }))
}

pub fn junit(runs: &[(&CaseFolder, CaseResult)]) -> String {
    let test = |(entry, run): &(&CaseFolder, CaseResult)| {
        let status_word = match run {
            CaseResult::Skipped(why) => TestResult::Skipped(why.clone()),
            CaseResult::Failed(failure) => TestResult::Errors(failure.to_string()),
            _ if run.new_fault().is_none() && run.mismatches().is_empty() => match run.fault() {
                Some(_) => TestResult::Skipped("the baseline lists its fault".into()),
                None => TestResult::Passes(String::new()),
            },
            _ => TestResult::Fails(entry.case.title.clone(), run.remarks().join("\n") + "\n"),
        };
        (entry.name.clone(), status_word)
    };
    junit::suite("replay", runs.iter().map(test))
}
