//! Tries advice before it is given: follows it in a copy of the code, and runs the scenario again.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_explore::Start;
use tfchurn_oracles::invariants::{self, CodeEdit, Harm, Remedy};
use tfchurn_oracles::trial::{self, Trial};
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::plan::Eager;
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::source::Span;
use tfchurn_sim::state::State;
use tfchurn_sim::syntax::ExprKind;

use super::code::Code;
use super::deployments::carried_over;
use super::draft::Draft;
use super::reach::redrafted;
use crate::report::finding::{Finding, ResourceId};

/// Each oracle that sees something, with the resource and the harm.
type Seen = BTreeMap<(&'static str, ResourceId), Harm>;

/// The first of the finding's remedies that ends it, and that brings in no other loss.
pub(crate) fn first_cure<'f>(
    finding: &'f Finding,
    start: &Start,
    semantics: Semantics,
) -> Option<&'f Remedy> {
    let (world, steps) = (&start.deployed.world, &finding.scenario.steps);
    let (own, remedies) =
        ((finding.oracle, finding.site.resource.clone()), &finding.account.remedies);
    let before = seen(world.clone(), steps, semantics)?;
    let is_cure = |remedy: &Remedy| {
        let new = redrafted(world.config(), &draft(world.config(), &remedy.edits)?).ok()?;
        let mut world = carried_over(&world.inputs, world.config(), &new, semantics);
        world.state =
            world.planner(semantics).carry_out(&State::default(), Eager::default()).ok()?.1;
        let after = seen(world, steps, semantics)?;
        let is_worse =
            |(key, harm): (_, &Harm)| *harm > Harm::InPlace && before.get(key) < Some(harm);
        Some(!after.contains_key(&own) && !after.iter().any(is_worse))
    };
    remedies.iter().find(|it| is_cure(it) == Some(true))
}

/// In the last of `steps`, or in a plan with no edit. `None` if that cannot be carried out.
fn seen(world: World, steps: &[Step], semantics: Semantics) -> Option<Seen> {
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

/// Writes the `lifecycle` of `node` anew, with what `edits` do to it.
fn write_settings(
    config: &Config,
    node: NodeId,
    edits: &[CodeEdit],
    draft: &mut Draft,
) -> Option<()> {
    let code = Code::around(config, node);
    let block = code.declared(node)?.block;
    let old = block.body.blocks_of("lifecycle").next();
    let attributes = old.into_iter().flat_map(|it| &it.body.attributes);
    let mut settings = BTreeMap::from_iter(
        attributes.map(|it| (&*it.name.text, code.text(it.value.span).to_owned())),
    );
    for edit in edits {
        match *edit {
            CodeEdit::Set { node: own, setting } if own == node => {
                _ = settings.insert(setting, "true".into())
            }
            CodeEdit::List { node: own, setting, ref item } if own == node => {
                let listed = old.and_then(|it| it.body.get(setting)).map(|it| &it.kind);
                let earlier =
                    if let Some(ExprKind::Tuple(items)) = listed { &items[..] } else { &[] };
                let items =
                    Vec::from_iter(earlier.iter().map(|it| code.text(it.span)).chain([&**item]));
                settings.insert(setting, format!("[{}]", items.join(", ")));
            }
            CodeEdit::Drop { node: own, setting } if own == node => {
                settings.remove(setting);
                let own = block.body.attribute(setting).map(|it| it.name.span.to(it.value.span));
                own.into_iter().for_each(|it| draft.replace(config, it, ""));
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
    // A block on one line can hold no second setting, so it is opened up.
    let header = block.header();
    let opening =
        header.end + 1 + code.text(Span { start: header.end, ..block.span }).find('{')? as u32;
    let at = |start| Span { start, end: start, ..header };
    draft.replace(config, at(opening), "\n");
    draft.replace(config, old.map_or(at(block.span.end - 1), |it| it.span), new);
    Some(())
}
