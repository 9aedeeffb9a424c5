//! `tfchurn plan`: plans one scenario under several semantics.
use std::collections::BTreeMap;

use tfchurn_check::plan::{Depth, Script};
use tfchurn_explore::Progress;
use tfchurn_project::{CaseFolder, RootModule, RootOptions};
use tfchurn_sim::apply::Interleaving;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::scenario::{Step, parse_setting};
use tfchurn_sim::value::{Text, Value};

use super::remote::Opener;
use super::{CommandResult, announce};
use crate::args::{PlanArgs, PlanFormat};
use crate::output::{Output, Status};
use crate::progress::{Meter, Timed};
use crate::render::{self, dot, html, json, plans};

pub fn run(args: &PlanArgs, given: RootOptions) -> CommandResult {
    let meter = Meter::new("steps", args.variables.profile);
    let progress = Timed { meter: &meter, limit: None };
    progress.phase("load");
    let project =
        Opener::new(&args.dir, args.network.fetch, args.loading.checkouts.as_ref(), &given)?
            .open_root(&given);
    let (case, given) = (
        CaseFolder::of(&project, "".as_ref())?,
        RootOptions { semantics: args.releases.list(), ..given },
    );
    let (code, given) = case.root_module(given, &project)?;
    let module = RootModule::in_folder(&project, code, &given)?;
    let (semantics, depth) = match args.format {
        PlanFormat::Json => (args.releases.or_defaults(), Depth::Records),
        PlanFormat::Text => (args.releases.or_defaults(), Depth::Findings),
        PlanFormat::Html => (args.releases.or_defaults(), Depth::Pictures),
        PlanFormat::Dot => (module.semantics[..1].to_vec(), Depth::Pictures),
    };
    announce(&semantics);
    let from_flags = [step(args)?];
    let uses_case_steps = from_flags[0] == Step::default() && !case.case.steps.is_empty();
    let script = Script {
        steps: if uses_case_steps { &case.case.steps } else { &from_flags },
        semantics: &semantics,
        interleaving: args.seed.map_or(Interleaving::Lucky, Interleaving::Seeded),
        depth,
    };
    let comparison = script.play_on(&module, args.variables.state.as_deref(), &progress)?;
    progress.phase("output");
    if args.format != PlanFormat::Text {
        let notes = plans::notes(&comparison).into_iter().chain(plans::unevaluated(&comparison));
        notes.for_each(|note| render::notice(&note));
    }
    let text = match args.format {
        PlanFormat::Text => plans::text(&comparison),
        PlanFormat::Json => json::plan(&comparison),
        PlanFormat::Html => html::plan(&comparison, &case.name),
        PlanFormat::Dot => dot::plan(&comparison),
    };
    meter.finish();
    Ok(Output { text, status: Status::Clean })
}

/// The step that the flags describe.
fn step(args: &PlanArgs) -> Result<Step, Diagnostic> {
    Ok(Step {
        hide: args.hide.iter().map(Into::into).collect(),
        set: assignments("--set", &args.set)?,
        edit: assignments("--edit", &args.edit)?,
        taint: args.taint.clone(),
        vanish: args.vanish.clone(),
        target: args.target.clone(),
        destroy: args.destroy,
        swap: BTreeMap::new(),
        ..Step::default()
    })
}

fn assignments(flag: &str, given: &[String]) -> Result<BTreeMap<Text, Value>, Diagnostic> {
    let assignment = |setting: &String| {
        let (name, text) = setting
            .split_once('=')
            .ok_or_else(|| Diagnostic::new(format!("`{flag}` takes NAME=VALUE")))?;
        let value = parse_setting(text).map_err(|why| {
            Diagnostic::new(format!("cannot read the value of `{flag} {name}`: {why}"))
        })?;
        Ok((name.trim().into(), value))
    };
    given.iter().map(assignment).collect()
}
