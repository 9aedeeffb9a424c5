use std::collections::BTreeMap;

use tfchurn_corpus::Entry;
use tfchurn_oracles::check::{Options, Progress, Subject};
use tfchurn_oracles::outline::{Depth, Outline, Player};
use tfchurn_oracles::secrets::Secrets;
use tfchurn_sim::apply::Interleaving;
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::scenario::{Step, World, import_state, parse_setting};
use tfchurn_sim::semantics::Named;
use tfchurn_sim::value::{Text, Value};

use super::{Outcome, announce};
use crate::args::{Plan, PlanFormat};
use crate::progress::Meter;
use crate::render::plans::Comparison;
use crate::render::{self, dot, html, json};
use crate::{Output, Status};

pub fn run(args: &Plan, mut options: Options) -> Outcome {
    let meter = Meter::new("steps", args.variables.profile);
    meter.phase("load");
    let entry = Entry::read(args.dir.display().to_string(), Folder::on_disk(&args.dir))?;
    let code;
    (code, options.load) = entry.code(options.load, args.loading.checkouts.as_deref())?;
    (options.values, options.semantics) = (entry.case.vars.clone(), args.releases.list());
    options.workspace = options.workspace.or(entry.case.workspace.clone());
    let subject = Subject::load(code, &options)?;
    let semantics = if args.format == PlanFormat::Dot {
        subject.semantics[..1].to_vec()
    } else {
        args.releases.or_usual()
    };
    announce(&semantics);
    let steps = match step(args)? {
        nothing if nothing == Step::default() && !entry.case.steps.is_empty() => {
            entry.case.steps.clone()
        }
        step => vec![step],
    };
    let mut world = World::new(&subject.config).with_inputs(subject.inputs.clone());
    if let Some(path) = &args.variables.state {
        world.state = import_state(&subject.config, &subject.inputs, path)?;
    }

    let depth = match args.format {
        PlanFormat::Json => Depth::Records,
        PlanFormat::Text => Depth::Findings,
        PlanFormat::Html | PlanFormat::Dot => Depth::Pictures,
    };
    let mut secrets = if depth == Depth::Records {
        Secrets::in_code(&subject.config)
    } else {
        Secrets::of(&world, &steps, semantics[0].semantics)
    };
    secrets.add(&world, None);
    let shown = secrets.mask(&subject.config);
    let interleaving = args.seed.map_or(Interleaving::Lucky, Interleaving::Seeded);
    let play = |named: &Named| {
        let player = Player {
            semantics: named.semantics,
            interleaving,
            depth,
            secrets: &secrets,
            shown: &shown,
            progress: &meter,
        };
        player.play(world.clone(), args.variables.state.is_none(), &steps)
    };
    let outlines: Vec<Result<Outline, Diagnostic>> = semantics.iter().map(play).collect();
    meter.phase("output");
    if let Some(Err(failure)) = outlines.last().filter(|_| outlines.iter().all(Result::is_err)) {
        return Err(failure.clone());
    }
    let steps: Vec<Step> = steps.iter().map(|step| secrets.hide(step, &subject.config)).collect();
    let comparison = Comparison { semantics: &semantics, steps: &steps, outlines: &outlines };
    if args.format != PlanFormat::Text {
        comparison
            .notes()
            .iter()
            .chain(&comparison.unevaluated())
            .for_each(|note| render::notice(note));
    }
    let text = match args.format {
        PlanFormat::Text => comparison.text(true),
        PlanFormat::Json => json::plan(&comparison),
        PlanFormat::Html => html::plan(&comparison, &entry.name),
        PlanFormat::Dot => dot::plan(&comparison),
    };
    meter.finish();
    Ok(Output { text, status: Status::Clean })
}

fn step(args: &Plan) -> Result<Step, Diagnostic> {
    Ok(Step {
        set: assignments("--set", &args.set)?,
        edit: assignments("--edit", &args.edit)?,
        taint: args.taint.clone(),
        vanish: args.vanish.clone(),
        target: args.target.clone(),
        destroy: args.destroy,
        swap: BTreeMap::new(),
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
