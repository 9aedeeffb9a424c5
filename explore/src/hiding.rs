//! The inputs of a reusable module for which a caller may pass a value that is known only after apply.

use tfchurn_oracles::edit::{Edit, Hidden};
use tfchurn_oracles::inputs::input_value;
use tfchurn_project::layout::configures_provider;
use tfchurn_sim::config::{Config, Constraint, ModuleId};
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::value::{Text, Type, Value};

use crate::edits::Candidate;
use crate::hints::Hints;
use crate::inputs::{Input, InputKind};
use crate::invent::{Fullness, Inventor};
use crate::starts::Start;

const DEEPEST: usize = 4;

/// A module that configures a provider or a backend is applied by itself, and has no caller.
pub fn is_reusable(config: &Config) -> bool {
    !configures_provider(&config[ModuleId::ROOT].blocks)
}

/// Whether what goes by this name is usually made by another resource.
fn is_handle(name: &str) -> bool {
    let last = name.rsplit('_').next().unwrap_or(name);
    matches!(last, "id" | "ids" | "arn" | "arns" | "link" | "links" | "tags")
        || name.ends_with("key_name")
}

pub fn candidates(start: &Start, inputs: &[Input]) -> Vec<Candidate> {
    let config = start.deployed.world.config();
    let mut all = Vec::new();
    for input in inputs.iter().filter(|it| it.kind == InputKind::Variable && it.decides_instances) {
        let Some(variable) = config.root_variable(&input.name) else { continue };
        let mut members = Vec::new();
        if is_handle(&input.name) && holds_only_strings(variable.constraint.ty()) {
            members.push(None);
        } else {
            handles(&variable.constraint, 0, &mut members);
        }
        members.sort();
        members.dedup();
        for member in members {
            let has_caller = member.is_none() && start.computed.contains(&input.name);
            let edit = Edit::Hide(Hidden { variable: input.name.clone(), member, has_caller });
            all.push(Candidate::new(edit, input.nodes.clone()));
        }
    }
    all
}

fn holds_only_strings(ty: &Type) -> bool {
    matches!(ty.element().unwrap_or(ty), Type::String | Type::Any)
}

fn handles(constraint: &Constraint, depth: usize, found: &mut Vec<Option<Text>>) {
    for (at, part) in constraint.parts().iter().enumerate().filter(|_| depth < DEEPEST) {
        match constraint.ty() {
            Type::Object(it) if is_handle(&it.keys[at]) && holds_only_strings(part.ty()) => {
                found.push(Some(it.keys[at].clone()));
            }
            _ => handles(part, depth + 1, found),
        }
    }
}

/// Hides the value that the variable has, or else one that has something to hide.
pub fn steps(world: &World, Hidden { variable: name, member, has_caller }: &Hidden) -> Vec<Step> {
    let hide = vec![member.as_ref().map_or(name.clone(), |it| format!("{name}.{it}").into())];
    let has_text =
        |value: &Value| value.any(&mut |it| it.as_str().is_some_and(|it| !it.is_empty()));
    let has_part = |value: Value| match member {
        Some(member) => value.any(&mut |it| it.get(member).is_some_and(has_text)),
        None => has_text(&value),
    };
    let as_it_is = input_value(world, name).is_some_and(has_part).then(Step::default);
    let filled = world.config().root_variable(name).filter(|_| !has_caller).map(|variable| {
        let fullness = member.as_ref().map_or(Fullness::Lean, Fullness::With);
        let value = Inventor { fullness, network: 0, hints: &Hints::new() }.value(
            name,
            &variable.constraint,
            0,
            0,
        );
        Step { set: [(name.clone(), value)].into(), ..Step::default() }
    });
    as_it_is.into_iter().chain(filled).map(|step| Step { hide: hide.clone(), ..step }).collect()
}
