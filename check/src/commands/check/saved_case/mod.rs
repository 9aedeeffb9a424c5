//! Saves a finding as a case that `replay` runs and that is safe to share. The case has only the
//! declarations and arguments that the finding needs, with stand-ins for values. It is replayed
//! before it is returned.

mod draft;

use std::collections::BTreeSet;
use std::path::PathBuf;

use tfchurn_sim::config::{Config, NodeId, tidy};
use tfchurn_sim::scenario::{Case, ExpectedFinding, Step};
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{Block, Body};
use tfchurn_sim::value::Text;

use crate::commands::check::reproduction::{FindingSignature, Reproduction, with_stand_ins};
use crate::report::finding::Finding;
use crate::report::saved_case::SavedCase;
use crate::secrets::{Likeness, StandIns};
use draft::CaseDraft;

const MAX_NAME_LENGTH: usize = 120;

/// Returns `None` if the finding cannot be reproduced without a value that may not be shown.
pub(super) fn of(finding: &Finding, real: &Reproduction) -> Option<SavedCase> {
    let (world, signature) = (real.world(), &real.signature);
    let config = world.config();
    let claim = ExpectedFinding {
        oracle: finding.oracle.into(),
        resource: finding.site.resource.to_string(),
        on: finding.scenario.semantics.clone(),
    };
    let case = Case {
        facts: config.knowledge().added_facts().clone(),
        workspace: world.inputs.workspace.clone(),
        vars: world.inputs.variables.clone(),
        steps: real.steps.clone(),
        finds: Some(vec![claim]),
        ..Case::default()
    };
    let every_resource = config.resources().map(|(node, _)| node);
    let widest: Vec<NodeId> = every_resource.chain(real.nodes.iter().copied()).collect();
    let mut drafts =
        [&real.nodes, &widest].into_iter().map(|seeds| CaseDraft::of(config, seeds, &case));
    let mut draft = drafts.find(|it| it.replay(signature).is_some())?;
    let names: BTreeSet<String> = real.nodes.iter().map(|&it| config.describe(it)).collect();
    // The first pass may remove the last use of a resource, which the second pass can then drop.
    for _ in 0..2 {
        draft = without_needless_parts(&draft, signature, &names).unwrap_or(draft);
    }
    let mut plainer = draft.clone();
    plainer.case.workspace = None;
    let mut draft =
        anonymised(if plainer.replay(signature).is_some() { &plainer } else { &draft }, real)?;
    let read: Vec<PathBuf> =
        draft.replay(signature)?.files_read().iter().map(|it| tidy(it)).collect();
    draft.data.retain(|path, _| read.contains(path));
    let safe = |c: char| if c.is_alphanumeric() || "._".contains(c) { c } else { '-' };
    let name = format!("{}-{}", finding.oracle, finding.site.resource);
    let name = name.chars().take(MAX_NAME_LENGTH).map(safe).collect();
    let (edit, effect) = (finding.scenario.edit.clone(), finding.text.effect.clone());
    draft.replay(signature).map(|_| SavedCase {
        name,
        edit,
        effect,
        files: draft.files(),
        case: draft.case.clone(),
    })
}

/// Applies a change to as many of `items` as possible. `accepts` tries the change on a slice, and
/// returns whether it kept it. A slice that is refused is split in half, down to single items.
fn minimise<T>(items: &[T], accepts: &mut impl FnMut(&[T]) -> bool) {
    if !items.is_empty() && !accepts(items) && items.len() > 1 {
        let (first, second) = items.split_at(items.len() / 2);
        minimise(first, accepts);
        minimise(second, accepts);
    }
}

/// Drops the resources and arguments that the finding does not need, and then the declarations that
/// only they used. `names` are the declarations that the finding is about.
fn without_needless_parts(
    draft: &CaseDraft,
    signature: &FindingSignature,
    names: &BTreeSet<String>,
) -> Option<CaseDraft> {
    let is_resource = |block: &Block| matches!(&*block.kind.text, "resource" | "data");
    let mut parts = Vec::new();
    for block in draft.modules.values().flatten() {
        let Body { attributes, blocks } = &block.body;
        let arguments =
            attributes.iter().filter(|it| is_resource(block) || it.name.text == "default");
        parts.extend(arguments.map(|it| it.name.span));
        parts.extend(blocks.iter().filter(|_| is_resource(block)).map(|it| it.kind.span));
    }
    let resources = draft.modules.values().flatten().filter(|it| is_resource(it));
    parts.extend(resources.map(|it| it.kind.span));
    let mut smallest = draft.clone();
    minimise(&parts, &mut |dropped: &[Span]| {
        let mut smaller = smallest.clone();
        for blocks in smaller.modules.values_mut() {
            blocks.retain(|it| !dropped.contains(&it.kind.span));
            for Block { body, .. } in blocks {
                body.attributes.retain(|it| !dropped.contains(&it.name.span));
                body.blocks.retain(|it| !dropped.contains(&it.kind.span));
            }
        }
        smaller.replay(signature).map(|_| smallest = smaller).is_some()
    });
    let config: Config = smallest.replay(signature)?;
    let is_seed = |node: &NodeId| {
        config[*node].resource().is_some() || names.contains(&config.describe(*node))
    };
    let seeds: Vec<NodeId> = config.nodes().map(|(id, _)| id).filter(is_seed).collect();
    Some(CaseDraft::of(&config, &seeds, &smallest.case)).filter(|it| it.replay(signature).is_some())
}

/// Replaces values with the least similar stand-ins that still reproduce the finding. A real value
/// may remain only if it is written in the code and is not sensitive. Otherwise returns `None`.
fn anonymised(draft: &CaseDraft, real: &Reproduction) -> Option<CaseDraft> {
    let disclosure = real.disclosure(false);
    let mut written = BTreeSet::new();
    replace_literals(&mut draft.clone(), &mut |text| {
        written.insert(Text::new(text));
        text.into()
    });
    let texts = written.iter().cloned().chain(draft.data.values().map(Text::new));
    let assigned = draft.case.steps.iter().flat_map(Step::assignments).map(|(_, value)| value);
    let values = draft.case.vars.values().chain(assigned);
    let mut stand_ins =
        StandIns::new(&disclosure, texts.chain(draft.case.workspace.clone()), values);
    let apply = |stand_ins: &StandIns| {
        let mut copy = draft.clone();
        replace_literals(&mut copy, &mut |text| stand_ins.text(text));
        copy.data.values_mut().for_each(|text| *text = stand_ins.text(text).into());
        copy.case.workspace = copy.case.workspace.map(|name| stand_ins.text(&name));
        (copy.case.vars, copy.case.steps) =
            with_stand_ins(stand_ins, &copy.case.vars, &copy.case.steps);
        copy
    };
    for likeness in [Likeness::Nothing, Likeness::Form] {
        minimise(&stand_ins.at(Likeness::Itself), &mut |texts: &[Text]| {
            stand_ins.set(texts, likeness);
            let shows = apply(&stand_ins).replay(&real.signature).is_some();
            stand_ins.set(if shows { &[] } else { texts }, Likeness::Itself);
            shows
        });
    }
    let files = real.world().config().sources.files();
    let secret_files: Vec<_> = files.filter(|it| it.1.is_secret).collect();
    let is_in_secret_file = |text: &str| secret_files.iter().any(|it| it.1.text.contains(text));
    let may_stay = |text: &Text| {
        written.contains(text) && !real.secrets.are_in(text) && !is_in_secret_file(text)
    };
    stand_ins.at(Likeness::Itself).iter().all(may_stay).then(|| apply(&stand_ins))
}

/// Replaces every string and number in the code, except the `source` of module calls.
fn replace_literals(draft: &mut CaseDraft, replace: &mut dyn FnMut(&str) -> Text) {
    fn in_body(body: &mut Body, is_call: bool, replace: &mut dyn FnMut(&str) -> Text) {
        for attribute in
            body.attributes.iter_mut().filter(|it| !is_call || it.name.text != "source")
        {
            attribute.value.replace_literals(replace);
        }
        body.blocks.iter_mut().for_each(|block| in_body(&mut block.body, false, replace));
    }
    for block in draft.modules.values_mut().flatten() {
        in_body(&mut block.body, block.kind.text == "module", replace);
    }
}
