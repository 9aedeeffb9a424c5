//! Reads a real plan: `show -json` from 0.12, and before that the text that `plan` prints.

use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;
use tfchurn_sim::address::Address;
use tfchurn_sim::plan::Action;

use crate::outcome::{StepOutcome, ValuePath};

/// The output of `show -json` for a saved plan.
#[derive(Deserialize)]
pub(crate) struct JsonPlan {
    #[expect(dead_code, reason = "distinguishes a plan from other JSON")]
    format_version: String,
    #[serde(default, deserialize_with = "without_ephemerals")]
    pub resource_changes: Vec<PlannedChange>,
    #[serde(default)]
    pub resource_drift: Vec<PlannedChange>,
}

/// OpenTofu lists the opening of an ephemeral resource among the changes.
fn without_ephemerals<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<PlannedChange>, D::Error> {
    let changes =
        Vec::<Json>::deserialize(from)?.into_iter().filter(|it| it["mode"] != "ephemeral");
    changes.map(|it| PlannedChange::deserialize(it).map_err(serde::de::Error::custom)).collect()
}

/// One entry of a plan's `resource_changes` or `resource_drift`.
#[derive(Debug, Deserialize)]
pub(crate) struct PlannedChange {
    pub address: Address,
    pub previous_address: Option<Address>,
    pub deposed: Option<String>,
    change: JsonChange,
}

#[derive(Debug, Deserialize)]
struct JsonChange {
    actions: Vec<PlanAction>,
    #[serde(default)]
    before: Json,
    #[serde(default)]
    after: Json,
    #[serde(default)]
    after_unknown: Json,
}

/// One element of a change's `actions`. A replacement has two.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PlanAction {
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
    /// The change's actions, in the order in which they should be applied.
    pub fn verbs(&self) -> &[PlanAction] {
        &self.change.actions
    }

    pub fn does(&self, verb: PlanAction) -> bool {
        self.verbs().contains(&verb)
    }

    pub fn replaces(&self) -> bool {
        self.does(PlanAction::Create) && self.verbs().len() > 1
    }

    /// The id of the existing object, if there is one.
    pub fn id(&self) -> Option<&str> {
        self.change.before["id"].as_str()
    }

    /// The object's `name` argument, before and after.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.change.before, &self.change.after].into_iter().filter_map(|it| it["name"].as_str())
    }

    /// Whether this is an update that the apply may legitimately skip, because every difference is
    /// either unknown until then or only a change of sensitivity.
    pub fn may_be_no_op(&self) -> bool {
        let JsonChange { before, after, after_unknown, .. } = &self.change;
        let has_unknown = |name: &String| {
            let mut found = Vec::new();
            gather_unknown(&after_unknown[name], &mut Vec::new(), &mut found);
            !found.is_empty()
        };
        let mut attributes = before.as_object().into_iter().flatten();
        self.does(PlanAction::Update)
            && attributes.all(|(name, old)| after[name] == *old || has_unknown(name))
    }
}

impl JsonPlan {
    pub fn parse(text: &str) -> Result<JsonPlan, String> {
        serde_json::from_str(text).map_err(|error| error.to_string())
    }

    pub fn outcome(&self) -> Result<StepOutcome, String> {
        let mut outcome = StepOutcome::default();
        for planned @ PlannedChange { address, deposed, change, .. } in &self.resource_changes {
            // A record has one action per address, and the current object's action takes priority.
            if deposed.is_some() && outcome.record.actions.contains_key(address) {
                continue;
            }
            let mut unknown = Vec::new();
            gather_unknown(&change.after_unknown, &mut Vec::new(), &mut unknown);
            let action = match planned.verbs() {
                [PlanAction::NoOp] => continue,
                [PlanAction::Delete] if !address.is_managed() => continue,
                // Some releases also list the reads that they have already made.
                _ if !address.is_managed() && unknown.is_empty() => continue,
                _ if !address.is_managed() => Action::Read,
                [PlanAction::Create] => Action::Create,
                [PlanAction::Update] => Action::Update,
                [PlanAction::Delete] => Action::Delete,
                [PlanAction::Forget] => Action::Forget,
                _ if planned.replaces() => Action::Replace,
                verbs => return Err(format!("`{address}` has the actions {verbs:?}")),
            };
            outcome.unknown.insert(address.clone(), unknown.into_iter().collect());
            outcome.record.actions.insert(address.clone(), action);
        }
        Ok(outcome)
    }
}

fn gather_unknown(mask: &Json, place: &mut ValuePath, found: &mut Vec<ValuePath>) {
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

/// Parses the text that `plan` prints in releases before 0.12.
pub(crate) fn from_text(text: &str) -> Result<StepOutcome, String> {
    let mut outcome = StepOutcome::default();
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
