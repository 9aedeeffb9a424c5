//! Reads a real plan: `show -json` from 0.12, and before that the text that `plan` prints.

use serde::Deserialize;
use serde_json::Value as Json;
use tfchurn_sim::address::Address;
use tfchurn_sim::plan::Action;

use crate::outcome::{Outcome, Place};

#[derive(Deserialize)]
struct Shown {
    #[expect(dead_code, reason = "tells a plan from other JSON")]
    format_version: String,
    #[serde(default)]
    resource_changes: Vec<ResourceChange>,
}

#[derive(Deserialize)]
struct ResourceChange {
    address: Address,
    deposed: Option<String>,
    change: Change,
}

#[derive(Deserialize)]
struct Change {
    actions: Vec<String>,
    #[serde(default)]
    after_unknown: Json,
}

pub(crate) fn from_json(text: &str) -> Result<Outcome, String> {
    let shown: Shown = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let mut outcome = Outcome::default();
    for ResourceChange { address, deposed, change } in shown.resource_changes {
        // A record has one action for an address, and the current object's comes first.
        if deposed.is_some() && outcome.record.actions.contains_key(&address) {
            continue;
        }
        let mut unknown = Vec::new();
        gather_unknown(&change.after_unknown, &mut Vec::new(), &mut unknown);
        let actions: Vec<&str> = change.actions.iter().map(String::as_str).collect();
        let action = match actions.as_slice() {
            ["no-op"] => continue,
            ["delete"] if !address.is_managed() => continue,
            // Some releases also list the reads that they have already made.
            _ if !address.is_managed() && unknown.is_empty() => continue,
            _ if !address.is_managed() => Action::Read,
            ["create"] => Action::Create,
            ["update"] => Action::Update,
            ["delete"] => Action::Delete,
            ["forget"] => Action::Forget,
            ["delete", "create"] | ["create", "delete"] => Action::Replace,
            _ => return Err(format!("`{address}` has the actions {actions:?}")),
        };
        outcome.unknown.insert(address.clone(), unknown.into_iter().collect());
        outcome.record.actions.insert(address, action);
    }
    Ok(outcome)
}

fn gather_unknown(mask: &Json, place: &mut Place, found: &mut Vec<Place>) {
    let children: Vec<(String, &Json)> = match mask {
        Json::Bool(true) => return found.push(place.clone()),
        Json::Array(items) => (0..).map(|at: usize| at.to_string()).zip(items).collect(),
        Json::Object(members) => members.iter().map(|(key, it)| (key.clone(), it)).collect(),
        _ => return,
    };
    for (key, child) in children {
        place.push(key);
        gather_unknown(child, place, found);
        place.pop();
    }
}

pub(crate) fn from_text(text: &str) -> Result<Outcome, String> {
    let mut outcome = Outcome::default();
    let Some((_, changes)) = text.split_once("will perform the following actions:") else {
        let is_empty = text.contains("No changes.") || text.contains("This plan does nothing");
        return if is_empty { Ok(outcome) } else { Err("it lists no actions".into()) };
    };
    let mut current: Option<Address> = None;
    for line in changes.lines().map(str::trim).take_while(|line| !line.starts_with("Plan: ")) {
        let Some((first, rest)) = line.split_once(' ') else { continue };
        let action = match first {
            "+" => Action::Create,
            "-" => Action::Delete,
            "~" => Action::Update,
            "-/+" | "+/-" => Action::Replace,
            "<=" => Action::Read,
            _ => {
                let rest = rest.trim().trim_end_matches(" (forces new resource)");
                // An argument that cannot be evaluated is shown as it is written.
                let is_unknown = rest.ends_with("<computed>")
                    || rest.rsplit(" => ").next().is_some_and(|new| new.contains("${"));
                if let Some(address) = current.clone().filter(|_| is_unknown) {
                    let argument = first.split(['.', ':']).take(1).map(Into::into).collect();
                    outcome.unknown.entry(address).or_default().insert(argument);
                }
                continue;
            }
        };
        let address = rest.split(' ').next().unwrap_or_default();
        let address = address.parse::<Address>().map_err(|error| error.to_string())?;
        if address.is_managed() || action == Action::Read {
            outcome.record.actions.insert(address.clone(), action);
        }
        current = Some(address);
    }
    Ok(outcome)
}
