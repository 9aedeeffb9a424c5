//! Edits that hide an input: they make a variable of a reusable module unknown until apply, as it is
//! when a caller passes another resource's id.

use std::collections::BTreeSet;

use tfchurn_oracles::edit::{Edit, HiddenInput};
use tfchurn_oracles::inputs::input_value;
use tfchurn_project::layout::configures_provider;
use tfchurn_sim::config::{
    Argument, Config, Constraint, ModuleId, Node, NodeId, Repetition, TermKind,
};
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::source::Span;
use tfchurn_sim::value::{Text, Type, Value};

use crate::edits::CandidateEdit;
use crate::hints::{self, Hints};
use crate::inputs::{Input, InputKind, is_blank, repetition_references};
use crate::invent::{Inventor, OptionalMembers};
use crate::starts::Start;
use crate::switches::modes;

const MAX_DEPTH: usize = 4;

/// Whether the module may have callers. One that configures a provider or a backend is a root.
pub fn is_reusable(config: &Config) -> bool {
    !configures_provider(&config[ModuleId::ROOT].blocks)
}

/// Whether a value with this name is usually computed by another resource, as an id or an ARN is.
pub fn is_computed_name(name: &str) -> bool {
    let last = name.rsplit('_').next().unwrap_or(name);
    matches!(last, "id" | "ids" | "arn" | "arns" | "link" | "links" | "tags")
        || name.ends_with("key_name")
}

/// Returns an edit that hides each string which can reach a `count` or a `for_each`. `read` is the
/// result of [`members_read_for_keys`].
pub fn candidates(start: &Start, inputs: &[Input], read: &BTreeSet<&Text>) -> Vec<CandidateEdit> {
    let (config, mut all) = (start.deployed.world.config(), Vec::new());
    for input in inputs.iter().filter(|it| it.kind == InputKind::Variable && it.decides_instances) {
        let Some(variable) = config.root_variable(&input.name) else { continue };
        let mut members = BTreeSet::new();
        if holds_only_strings(variable.constraint.ty()) {
            members.insert(None);
        } else {
            strings_in(&variable.constraint, 0, &mut members);
        }
        let is_choice = || modes(config, input.nodes[0]).iter().any(|it| !it.is_empty());
        // A variable with a literal default is probably given literals too.
        let is_written_out = variable.default.as_ref().is_some_and(|it| !is_blank(it))
            && !start.computed.contains(&input.name);
        members
            .retain(|it| !is_written_out || is_computed_name(it.as_ref().unwrap_or(&input.name)));
        for member in members {
            let is_unlikely = match &member {
                Some(name) if is_computed_name(name) => false,
                Some(name) if read.contains(name) => true,
                Some(_) => continue,
                None => {
                    !is_computed_name(&input.name)
                        && (is_choice() || !reaches_reference_argument(config, input))
                }
            };
            let has_caller = member.is_none() && start.computed.contains(&input.name);
            let hidden =
                HiddenInput { variable: input.name.clone(), member, has_caller, is_unlikely };
            all.push(CandidateEdit::new(Edit::Hide(hidden), input.nodes.clone()));
        }
    }
    all
}

/// The attributes that are read on the way to some `count` or `for_each`.
pub fn members_read_for_keys(config: &Config) -> BTreeSet<&Text> {
    let repeated = config.nodes().filter_map(|(node, it)| Some((node, it.repetition()?.term()?)));
    let (nodes, mut pending): (Vec<_>, Vec<_>) = repeated.unzip();
    let upstream =
        config.graph.upstream(nodes.into_iter().flat_map(|it| repetition_references(config, it)));
    let values = upstream.iter().map(|it| &config[it]).filter(|it| it.resource().is_none());
    pending.extend(values.flat_map(Node::terms));
    let mut names = BTreeSet::new();
    while let Some(term) = pending.pop() {
        names.extend(hints::member(term));
        pending.extend(term.children());
    }
    names
}

/// Whether the input reaches an argument that usually takes another resource's output, such as
/// `subnet_id` or `policy`, or an argument that accepts any type.
fn reaches_reference_argument(config: &Config, input: &Input) -> bool {
    let is_value = |it: &NodeId| config[*it].resource().is_none();
    let downstream = config.graph.closure(input.nodes.iter().copied(), |it| {
        config.graph.needed_by(it).filter(move |_| is_value(&it))
    });
    let takes_it = |node: NodeId| {
        let resource = config[node].resource().filter(|it| it.is_managed())?;
        let reads = |span: Span| {
            let mut named = config[node].references.iter().filter(|it| span.contains(it.span));
            named.any(|it| downstream[it.node] && is_value(&it.node))
        };
        let is_repeated = matches!(&resource.repetition, Repetition::ForEach(it) if reads(it.span));
        let is_reached = |it: &&Argument| {
            reads(it.span)
                || (is_repeated
                    && it.term.any(&mut |it| {
                        matches!(it.kind, TermKind::InstanceKey | TermKind::EachValue)
                    }))
        };
        resource.arguments.iter().filter(is_reached).find(|it| {
            let last = it.name.rsplit('_').next().unwrap_or_default();
            (is_computed_name(&it.name) && last != "tags")
                || matches!(last, "policy" | "member" | "members" | "bucket")
                || (resource.schema.is_exact
                    && resource.schema.field(&it.name).is_some_and(|it| it.ty() == Type::Any))
        })
    };
    downstream.iter().any(|it| takes_it(it).is_some())
}

fn holds_only_strings(ty: &Type) -> bool {
    matches!(ty.element().unwrap_or(ty), Type::String | Type::Any)
}

fn strings_in(constraint: &Constraint, depth: usize, found: &mut BTreeSet<Option<Text>>) {
    for (at, part) in constraint.parts().iter().enumerate().filter(|_| depth < MAX_DEPTH) {
        match constraint.ty() {
            Type::Object(it) if holds_only_strings(part.ty()) => {
                _ = found.insert(Some(it.keys[at].clone()))
            }
            _ => strings_in(part, depth + 1, found),
        }
    }
}

/// The steps that hide the variable: with its current value, and then with an invented one.
pub fn steps(
    world: &World,
    HiddenInput { variable: name, member, has_caller, .. }: &HiddenInput,
) -> Vec<Step> {
    let hide = vec![member.as_ref().map_or(name.clone(), |it| format!("{name}.{it}").into())];
    let has_text =
        |value: &Value| value.any(&mut |it| it.as_str().is_some_and(|it| !it.is_empty()));
    let has_part = |value: Value| match member {
        Some(member) => value.any(&mut |it| it.get(member).is_some_and(has_text)),
        None => has_text(&value),
    };
    let as_it_is = input_value(world, name).is_some_and(has_part).then(Step::default);
    let filled = world.config().root_variable(name).filter(|_| !has_caller).map(|variable| {
        let optional_members = member.as_ref().map_or(OptionalMembers::Lean, OptionalMembers::With);
        let value = Inventor { optional_members, network: 0, hints: &Hints::new() }.value(
            name,
            &variable.constraint,
            0,
            0,
        );
        Step { set: [(name.clone(), value)].into(), ..Step::default() }
    });
    as_it_is.into_iter().chain(filled).map(|step| Step { hide: hide.clone(), ..step }).collect()
}
