//! Tests advice before it is given, by following it in a copy of the code and rerunning the scenario.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_explore::Start;
use tfchurn_oracles::invariants::{self, CodeEdit, Harm, Remedy};
use tfchurn_oracles::trial::{self, Trial};
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::plan::HindsightOptions;
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::source::Span;
use tfchurn_sim::state::State;
use tfchurn_sim::syntax::ExprKind;

use super::code::ModuleCode;
use super::deployments::world_with_same_inputs;
use super::draft::Draft;
use super::reach::load_rewritten;
use crate::report::finding::{Finding, ResourceId};

/// The harm of each violation, by oracle and resource.
type Violations = BTreeMap<(&'static str, ResourceId), Harm>;

/// The first of the finding's remedies that fixes it and causes no new loss, when the remedy is
/// applied to a copy of the code.
pub(crate) fn first_working_remedy<'f>(
    finding: &'f Finding,
    start: &Start,
    semantics: Semantics,
) -> Option<&'f Remedy> {
    let (world, steps) = (&start.deployed.world, &finding.scenario.steps);
    let (finding_key, remedies) =
        ((finding.oracle, finding.site.resource.clone()), &finding.text.remedies);
    let before = violations(world.clone(), steps, semantics)?;
    let fixes_finding = |remedy: &Remedy| {
        let new = load_rewritten(world.config(), &draft(world.config(), &remedy.edits)?).ok()?;
        let mut world = world_with_same_inputs(&world.inputs, world.config(), &new, semantics);
        world.state = world
            .planner(semantics)
            .run_hindsight(&State::default(), HindsightOptions::default())
            .ok()?
            .1;
        let after = violations(world, steps, semantics)?;
        let is_worse =
            |(key, harm): (_, &Harm)| *harm > Harm::InPlace && before.get(key) < Some(harm);
        Some(!after.contains_key(&finding_key) && !after.iter().any(is_worse))
    };
    remedies.iter().find(|it| fixes_finding(it) == Some(true))
}

/// The violations in the last of `steps`, or in a plain plan if there are none. Returns `None` if
/// the step cannot be carried out.
fn violations(world: World, steps: &[Step], semantics: Semantics) -> Option<Violations> {
    let nothing = [Step::default()];
    let steps = if steps.is_empty() { &nothing } else { steps };
    let judge = |trial: &Trial, at| {
        (at == Some(steps.len() - 1) && trial.is_feasible()).then(|| {
            let all = invariants::judge(trial, invariants::ALL).into_iter();
            all.map(|it| ((it.oracle, ResourceId::of(trial.config(), it.node)), it.harm)).collect()
        })
    };
    trial::follow(world, steps, semantics, judge).ok()?
}

fn draft(config: &Config, edits: &[CodeEdit]) -> Option<Draft> {
    let (mut draft, mut nodes) = (Draft::default(), BTreeSet::new());
    for edit in edits {
        match edit {
            CodeEdit::Replace(span, new) => draft.replace(config, *span, new),
            CodeEdit::Set { node, .. }
            | CodeEdit::List { node, .. }
            | CodeEdit::Drop { node, .. } => {
                nodes.insert(*node);
            }
        }
    }
    nodes.into_iter().try_for_each(|it| write_settings(config, it, edits, &mut draft))?;
    Some(draft)
}

/// Rewrites the `lifecycle` block of `node` with `edits` applied.
fn write_settings(
    config: &Config,
    node: NodeId,
    edits: &[CodeEdit],
    draft: &mut Draft,
) -> Option<()> {
    let code = ModuleCode::around(config, node);
    let block = code.declared(node)?.block;
    let old = block.body.blocks_of("lifecycle").next();
    let attributes = old.into_iter().flat_map(|it| &it.body.attributes);
    let mut settings = BTreeMap::from_iter(
        attributes.map(|it| (&*it.name.text, code.text(it.value.span).to_owned())),
    );
    for edit in edits {
        match *edit {
            CodeEdit::Set { node: edited, setting } if edited == node => {
                _ = settings.insert(setting, "true".into())
            }
            CodeEdit::List { node: edited, setting, ref item } if edited == node => {
                let listed = old.and_then(|it| it.body.get(setting)).map(|it| &it.kind);
                let earlier =
                    if let Some(ExprKind::Tuple(items)) = listed { &items[..] } else { &[] };
                let items =
                    Vec::from_iter(earlier.iter().map(|it| code.text(it.span)).chain([&**item]));
                settings.insert(setting, format!("[{}]", items.join(", ")));
            }
            CodeEdit::Drop { node: edited, setting } if edited == node => {
                settings.remove(setting);
                let written =
                    block.body.attribute(setting).map(|it| it.name.span.to(it.value.span));
                written.into_iter().for_each(|it| draft.replace(config, it, ""));
            }
            _ => {}
        }
    }
    let conditions =
        old.into_iter().flat_map(|it| &it.body.blocks).map(|it| code.text(it.span).into());
    let lines = Vec::from_iter(
        settings.iter().map(|(name, it)| format!("{name} = {it}")).chain(conditions),
    );
    let new = if lines.is_empty() {
        String::new()
    } else {
        format!("\nlifecycle {{\n{}\n}}\n", lines.join("\n"))
    };
    // A block on one line can hold only one argument, so add a line break after its opening brace
    // to make room for `lifecycle`.
    let header = block.header();
    let opening =
        header.end + 1 + code.text(Span { start: header.end, ..block.span }).find('{')? as u32;
    let at = |start| Span { start, end: start, ..header };
    draft.replace(config, at(opening), "\n");
    draft.replace(config, old.map_or(at(block.span.end - 1), |it| it.span), new);
    Some(())
}
