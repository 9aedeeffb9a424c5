//! Fixes instances whose keys are stable, but which take a value from a position in a list.
//!
//! A table in a new local pins each instance to its current value. For example,
//! `index(var.hosts, each.key)` becomes `local.hosts_numbers[each.key]`.

use std::collections::BTreeSet;

use tfchurn_sim::config::{ModuleId, NodeId};
use tfchurn_sim::syntax::{Expr, ExprKind};
use tfchurn_sim::value::{Text, Value};

use super::code::{ModuleCode, plain, reference};
use super::draft::{Draft, RekeyedBlock};
use super::proof::check_variable;
use super::reach::{self, DeployedRoot};
use super::rekey::{NUMBERS_COMMENT, NewLocal, locals_block, number_table};
use crate::report::refusal::Refusal;

const PLACES_COMMENT: &str =
    "# Each instance keeps its place for good. Add an entry for a new one.";

/// An `index` or `element` call whose value changes when its list is edited.
pub(super) struct ListLookup<'a> {
    whole: &'a Expr,
    list: &'a Expr,
    /// The expression that identifies the instance, which becomes its key in the table.
    key: &'a Expr,
    /// The block's `count` for `element(list, count.index)`, and `None` for `index(list, each.key)`.
    count: Option<&'a Expr>,
}

/// The lookups in the block of `node` whose list is a variable or a local.
pub(super) fn lookups<'a>(code: ModuleCode<'a>, node: NodeId) -> Vec<ListLookup<'a>> {
    let Some(body) = code.declared(node).map(|it| &it.block.body) else { return Vec::new() };
    let lookup = |whole: &'a Expr| {
        let ExprKind::Call(call) = &whole.kind else { return None };
        let [list, key] = &call.arguments[..] else { return None };
        let uses_each =
            key.descendants().into_iter().any(|it| matches!(reference(it), Some(("each", _))));
        let count = match (call.name.text.as_str(), reference(plain(key))) {
            ("index", _) if uses_each => None,
            ("element", Some(("count", "index"))) => Some(body.get("count")?),
            _ => return None,
        };
        matches!(reference(plain(list)), Some(("var" | "local", _))).then_some(ListLookup {
            whole,
            list,
            key,
            count,
        })
    };
    body.expressions().into_iter().filter_map(lookup).collect()
}

/// Drafts a rewrite that adds a table, and reads it in place of each of the block's lookups. If the
/// block looks things up in several lists, only the first list is handled.
pub(super) fn draft(
    code: ModuleCode,
    node: NodeId,
    roots: &[DeployedRoot],
) -> Result<Draft, Refusal> {
    let declared = code.declared(node).ok_or(Refusal::NoList)?;
    let (all, block) = (lookups(code, node), declared.block);
    let first = all.first().ok_or(Refusal::NoList)?;
    let list = code.text(first.list.span);
    let values_expression = first.count.map_or(list.into(), |it| {
        format!("[for at in range({}) : element({list}, at)]", code.text(it.span))
    });
    let mut samples = BTreeSet::new();
    for root in roots {
        let config = &root.module.config;
        let copies = root.copies_of(code).flat_map(|it| config.nodes_of(it));
        let named = copies
            .filter(|it| it.1.extent.range() == block.span.range())
            .flat_map(|it| &it.1.references);
        let named = named.filter(|it| first.list.span.range().contains(&it.span.range().start));
        let sources = Vec::from_iter(config.graph.upstream(named.map(|it| it.node)).iter());
        let variables = sources
            .iter()
            .map(|it| &config[*it])
            .filter(|it| it.module == ModuleId::ROOT && it.variable().is_some());
        for deployment in root.real_deployments(&sources)? {
            variables
                .clone()
                .try_for_each(|it| check_variable(deployment, [&deployment.module; 2], &it.name))?;
            for (_, value) in reach::sample(deployment, code, &values_expression)? {
                if root.is_secret(&value) {
                    return Err(Refusal::KeysSecret);
                }
                let names = value
                    .children()
                    .iter()
                    .map(|it| it.as_text().filter(|_| !it.has_made_up()).cloned());
                samples
                    .insert(names.collect::<Option<Vec<Text>>>().ok_or(Refusal::PositionMatters)?);
            }
        }
    }
    let names = samples.last().ok_or(Refusal::NoRealValues)?;
    samples.iter().all(|it| names.starts_with(it)).then_some(()).ok_or(Refusal::PositionMatters)?;
    let stem = list.rsplit('.').next().unwrap_or(list);
    let (name, comment, table, need) = match first.count {
        None => (
            format!("{stem}_numbers"),
            NUMBERS_COMMENT,
            number_table(names),
            "element now needs a number",
        ),
        Some(_) => {
            let label = block.labels.last().map_or("", |it| &it.text);
            // The table is a map and not a list, because removing an entry from a list would shift
            // the others again.
            let line = |(at, it): (usize, &Text)| format!("    {at} = {}\n", Value::string(it));
            let lines: String = names.iter().enumerate().map(line).collect();
            (
                format!("{label}_{stem}"),
                PLACES_COMMENT,
                format!("{{\n{lines}  }}"),
                "instance now needs an entry",
            )
        }
    };
    let (mut draft, local) = (Draft::default(), code.free_local(&name, &table));
    for ListLookup { whole, key, .. } in all.iter().filter(|it| code.text(it.list.span) == list) {
        draft.replace(code.config, whole.span, format!("local.{local}[{}]", code.text(key.span)));
    }
    if code.local(&local).is_none() {
        draft.add_after(
            code.config,
            block.span,
            &locals_block(&[NewLocal {
                comment: Some(comment),
                name: local.clone(),
                value: table,
            }]),
        );
    }
    draft.note = Some(format!("a new {need} in `local.{local}`"));
    // The table must match what is deployed. Listing the block in `rekeyed` makes the proof require
    // the same evidence for that as it does for new keys.
    draft.rekeyed = vec![RekeyedBlock { folder: reach::folder_of(code), name: declared.name }];
    Ok(draft)
}
