//! Describes edits in words, such as "removing the first element of `hosts`".

use tfchurn_check::finding::{Finding, ValueChange, joint_effect};
use tfchurn_oracles::edit::{Edit, HiddenInput, Source, SourceShape};
use tfchurn_oracles::wording::and_list;
use tfchurn_sim::address::Key;
use tfchurn_sim::message::shortened;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::value::{Text, Value};

pub fn headline(finding: &Finding) -> String {
    finding_sentence(finding, &finding.text.effect)
}

/// The headline for a group of findings with one cause.
pub fn joint_headline(group: &[&Finding]) -> String {
    finding_sentence(group[0], &joint_effect(group))
}

fn finding_sentence(finding: &Finding, effect: &str) -> String {
    match finding.scenario.edit {
        Edit::Nothing if needs_only_other_values(finding) => {
            format!("with other values, the code {effect}")
        }
        _ => sentence(&finding.scenario.edit, effect),
    }
}

/// Whether the finding needs no edit, but was found with other values than the user's.
fn needs_only_other_values(Finding { scenario, .. }: &Finding) -> bool {
    matches!(scenario.edit, Edit::Nothing | Edit::FirstApply)
        && scenario.has_other_values
        && !scenario.vars.is_empty()
}

/// The starting values, for a finding that has no edit to show them.
pub fn values(finding: &Finding) -> Option<String> {
    let values = finding.scenario.vars.iter().map(|(name, value)| format!("{name} = {value}"));
    needs_only_other_values(finding).then(|| shortened(Vec::from_iter(values).join(", ")))
}

/// Joins the edit, as the subject of a sentence, to its `effect`.
pub fn sentence(edit: &Edit, effect: &str) -> String {
    let subject = match edit {
        Edit::FirstApply => "the first apply".into(),
        Edit::Nothing => "the code as it stands".into(),
        Edit::Revise => "this change".into(),
        Edit::GivenStep => "this step".into(),
        Edit::RealPlan => "this plan".into(),
        Edit::Change(source) if source.is_result => format!("a new {}", place(source)),
        Edit::Change(source) if source.shape == SourceShape::Blank => {
            format!("setting {}", place(source))
        }
        Edit::Change(source) if source.shape == SourceShape::Flag => {
            format!("switching {}", place(source))
        }
        Edit::Change(source) => format!("changing {}", place(source)),
        Edit::Reorder(source) if source.is_result => format!("a new order of {}", place(source)),
        Edit::Reorder(source) => format!("reordering {}", place(source)),
        Edit::Hide(HiddenInput { variable, member: None, .. }) => {
            format!("passing a computed `{variable}`")
        }
        Edit::Hide(HiddenInput { variable, member: Some(member), .. }) => {
            format!("passing a computed `{member}` in `{variable}`")
        }
        Edit::Insert(source, _) if source.is_result => {
            format!("one more element in {}", place(source))
        }
        Edit::Taint(address) => format!("replacing `{address}`"),
        Edit::Vanish(address) => format!("losing `{address}`"),
        Edit::Insert(source, at) => match (source.shape, place(source)) {
            (SourceShape::Number, place) => format!("raising {place} by one"),
            (SourceShape::Blank, place) => format!("giving {place} its first elements"),
            (SourceShape::List, place) if *at > 0 && source.has_more_concatenated => {
                format!("adding an element to the middle of {place}")
            }
            (SourceShape::List, place) if *at == source.length => format!("appending to {place}"),
            (SourceShape::List, place) if *at == 0 => format!("adding to the front of {place}"),
            (_, place) => format!("adding an element to {place}"),
        },
        Edit::Remove(source, at) => match (source.shape, place(source)) {
            (SourceShape::Number, place) => format!("lowering {place} by one"),
            (SourceShape::Member, place) => format!("leaving out {place}"),
            (_, place) if at + 1 == source.length && !source.has_more_concatenated => {
                format!("removing the last element of {place}")
            }
            (_, place) if *at == 0 => format!("removing the first element of {place}"),
            (_, place) => format!("removing an element from the middle of {place}"),
        },
    };
    format!("{subject} {effect}")
}

/// Names the edited part of the inputs, such as `servers.web.disks`.
fn place(Source { inputs, path, .. }: &Source) -> String {
    let step =
        |key: &Key| if let Key::Name(name) = key { format!(".{name}") } else { key.to_string() };
    let path: String = path.iter().map(step).collect();
    let name = |name: &Text| match (name.starts_with('.'), path.trim_start_matches('.')) {
        (true, inner) if !inner.is_empty() => format!("`{inner}` in `{name}`"),
        _ => format!("`{name}{path}`"),
    };
    let names: Vec<String> = inputs.iter().map(name).collect();
    match &names[..] {
        [first, _, _, _, ..] => {
            format!("{first} and the {} related inputs", names.len() - 1)
        }
        _ => and_list(&names),
    }
}

/// The scenario's edits: a line for each earlier step, one for each input that the last step
/// changes, and one for the rest of that step.
pub fn lines(finding: &Finding) -> Vec<String> {
    let Some((last, earlier)) = finding.scenario.steps.split_last() else { return Vec::new() };
    let brief = |it: &Option<Value>| it.as_ref().map(|it| shortened(it.to_string()));
    let change =
        |ValueChange { path, before, after }: &ValueChange| match (brief(before), brief(after)) {
            (Some(before), Some(after)) => format!("{path} = {before} -> {after}"),
            (Some(before), None) => format!("remove {path} = {before}"),
            (None, after) => format!("add {path} = {}", after.unwrap_or_default()),
        };
    let rest = Step { set: Default::default(), edit: Default::default(), ..last.clone() };
    let rest = (rest != Step::default()).then(|| rest.to_string());
    let earlier = earlier.iter().skip(usize::from(finding.scenario.has_setup));
    let earlier = earlier.map(|step| format!("first {}", shortened(step.to_string())));
    // Reordering a list of expressions, such as `[aws_subnet.a.id, aws_subnet.b.id]`, has no values
    // to show, so it is described in words.
    let swap = match &finding.scenario.edit {
        Edit::Reorder(source) if finding.scenario.changes.is_empty() => {
            Some(format!("the first two elements of {} change places", place(source)))
        }
        _ => None,
    };
    earlier.chain(finding.scenario.changes.iter().map(change)).chain(swap).chain(rest).collect()
}
