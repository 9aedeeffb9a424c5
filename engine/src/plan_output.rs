//! Reads a real plan: `show -json` from 0.12, and before that the text that `plan` prints.

use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;
use tfchurn_sim::address::Address;
use tfchurn_sim::plan::Action;

use crate::outcome::{Outcome, Place};

#[derive(Deserialize)]
pub(crate) struct Shown {
    #[expect(dead_code, reason = "tells a plan from other JSON")]
    format_version: String,
    #[serde(default, deserialize_with = "without_ephemerals")]
    pub resource_changes: Vec<PlannedChange>,
    #[serde(default)]
    pub resource_drift: Vec<PlannedChange>,
}

/// OpenTofu lists the opening of an ephemeral resource among the changes.
fn without_ephemerals<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<PlannedChange>, D::Error> {
    let lasting =
        Vec::<Json>::deserialize(from)?.into_iter().filter(|it| it["mode"] != "ephemeral");
    lasting.map(|it| PlannedChange::deserialize(it).map_err(serde::de::Error::custom)).collect()
}

#[derive(Debug, Deserialize)]
pub(crate) struct PlannedChange {
    pub address: Address,
    pub previous_address: Option<Address>,
    pub deposed: Option<String>,
    change: Change,
}

#[derive(Debug, Deserialize)]
struct Change {
    actions: Vec<Verb>,
    #[serde(default)]
    before: Json,
    #[serde(default)]
    after: Json,
    #[serde(default)]
    after_unknown: Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verb {
    NoOp,
    Read,
    Create,
    Update,
    Delete,
    Forget,
    #[serde(other)]
    Other,
}

impl PlannedChange {
    /// In the order in which they are to be done.
    pub fn verbs(&self) -> &[Verb] {
        &self.change.actions
    }

    pub fn does(&self, verb: Verb) -> bool {
        self.verbs().contains(&verb)
    }

    pub fn replaces(&self) -> bool {
        self.does(Verb::Create) && self.verbs().len() > 1
    }

    /// The id of the object that is there now.
    pub fn id(&self) -> Option<&str> {
        self.change.before["id"].as_str()
    }

    /// The object's `name` argument, before and after.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.change.before, &self.change.after].into_iter().filter_map(|it| it["name"].as_str())
    }

    /// Whether it is an update that may rightly come to nothing, as all that differs is not yet
    /// known, or only a value's sensitivity does.
    pub fn may_be_idle(&self) -> bool {
        let Change { before, after, after_unknown, .. } = &self.change;
        let is_open = |name: &String| {
            let mut found = Vec::new();
            gather_unknown(&after_unknown[name], &mut Vec::new(), &mut found);
            !found.is_empty()
        };
        let mut attributes = before.as_object().into_iter().flatten();
        self.does(Verb::Update)
            && attributes.all(|(name, old)| after[name] == *old || is_open(name))
    }
}

impl Shown {
    pub fn parse(text: &str) -> Result<Shown, String> {
        serde_json::from_str(text).map_err(|error| error.to_string())
    }

    pub fn outcome(&self) -> Result<Outcome, String> {
        let mut outcome = Outcome::default();
        for own @ PlannedChange { address, deposed, change, .. } in &self.resource_changes {
            // A record has one action for an address, and the current object's comes first.
            if deposed.is_some() && outcome.record.actions.contains_key(address) {
                continue;
            }
            let mut unknown = Vec::new();
            gather_unknown(&change.after_unknown, &mut Vec::new(), &mut unknown);
            let action = match own.verbs() {
                [Verb::NoOp] => continue,
                [Verb::Delete] if !address.is_managed() => continue,
                // Some releases also list the reads that they have already made.
                _ if !address.is_managed() && unknown.is_empty() => continue,
                _ if !address.is_managed() => Action::Read,
                [Verb::Create] => Action::Create,
                [Verb::Update] => Action::Update,
                [Verb::Delete] => Action::Delete,
                [Verb::Forget] => Action::Forget,
                _ if own.replaces() => Action::Replace,
                verbs => return Err(format!("`{address}` has the actions {verbs:?}")),
            };
            outcome.unknown.insert(address.clone(), unknown.into_iter().collect());
            outcome.record.actions.insert(address.clone(), action);
        }
        Ok(outcome)
    }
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
