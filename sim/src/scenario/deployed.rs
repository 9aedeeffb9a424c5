//! Reads real state and plans: state files, and `terraform show -json` of a state or a saved plan.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::address::{Address, BlockName, Key, Mode, Pattern};
use crate::config::Config;
use crate::diagnostic::Diagnostic;
use crate::eval::Observer;
use crate::plan::{Action, Inputs, PlanRequest, Planner};
use crate::semantics::{Quirks, Semantics};
use crate::state::{Instance, State};
use crate::value::{MapKind, Text, Type, Value};

/// A state file, or the JSON of a state or a plan. Each kind sets only some of these keys.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    version: Option<u32>,
    resources: Vec<StoredResource>,
    format_version: Option<String>,
    terraform_version: String,
    values: Option<ShownValues>,
    prior_state: Option<Box<Document>>,
    planned_values: Option<serde::de::IgnoredAny>,
    variables: BTreeMap<Text, PlanVariable>,
    resource_changes: Vec<ResourceChange>,
    errored: bool,
}

/// An address, or `None` for an ephemeral resource, which is opened and closed but never changed.
type StoredAddress = Option<Address>;

fn stored<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<StoredAddress, D::Error> {
    let text = String::deserialize(deserializer)?;
    match text.parse() {
        Err(_) if text.starts_with("ephemeral.") || text.contains(".ephemeral.") => Ok(None),
        parsed => parsed.map(Some).map_err(serde::de::Error::custom),
    }
}

#[derive(Deserialize)]
struct StoredResource {
    module: Option<Pattern>,
    mode: String,
    #[serde(rename = "type")]
    kind: Text,
    name: Text,
    instances: Vec<StoredInstance>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredInstance {
    index_key: Option<Value>,
    status: String,
    deposed: Option<String>,
    attributes: Json,
    sensitive_attributes: Vec<Vec<Json>>,
}

#[derive(Deserialize)]
struct ShownValues {
    root_module: ShownModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ShownModule {
    resources: Vec<ShownResource>,
    child_modules: Vec<ShownModule>,
}

#[derive(Deserialize)]
struct ShownResource {
    #[serde(deserialize_with = "stored")]
    address: StoredAddress,
    #[serde(default)]
    values: Json,
    #[serde(default)]
    sensitive_values: Json,
    #[serde(default)]
    tainted: bool,
    deposed_key: Option<String>,
}

#[derive(Deserialize)]
struct PlanVariable {
    value: Option<Value>,
}

#[derive(Deserialize)]
struct ResourceChange {
    #[serde(deserialize_with = "stored")]
    address: StoredAddress,
    #[serde(default)]
    provider_name: String,
    deposed: Option<String>,
    action_reason: Option<String>,
    change: Actions,
}

#[derive(Deserialize)]
struct Actions {
    actions: Vec<String>,
}

/// A real plan, from `terraform show -json`.
pub struct SavedPlan {
    /// The release that made the plan, such as `1.15.5` or `tofu-1.11.5`.
    pub release: String,
    /// Whether planning stopped at an error, so that the plan has only the changes before that.
    pub is_partial: bool,
    /// The values of the root variables that the configuration declares.
    pub variables: BTreeMap<Text, Value>,
    /// The state before the plan. Instances that `-replace` names are tainted in it.
    pub prior: State,
    /// The action on each instance that has a change.
    pub actions: BTreeMap<Address, Action>,
}

impl Document {
    fn parse(path: &Path, text: &str) -> Result<Document, Diagnostic> {
        // The parser's own message may quote a value, and these files hold secrets.
        serde_json::from_str(text.trim_start_matches('\u{FEFF}')).map_err(
            |error: serde_json::Error| {
                let what = if error.is_data() {
                    "is not as Terraform writes it"
                } else {
                    "is not valid JSON"
                };
                Diagnostic::new(format!(
                    "cannot read `{}`: line {} {what}",
                    path.display(),
                    error.line()
                ))
            },
        )
    }

    fn instances(self, config: &Config) -> Vec<Arc<Instance>> {
        let mut instances = Vec::new();
        for resource in self.resources.into_iter().filter(|it| it.mode != "ephemeral") {
            let mode = if resource.mode == "data" { Mode::Data } else { Mode::Managed };
            let block = BlockName { mode, kind: resource.kind, name: resource.name };
            let modules = resource.module.map(|module| module.modules).unwrap_or_default();
            for stored in resource.instances.into_iter().filter(|it| it.deposed.is_none()) {
                let key = stored.index_key.as_ref().and_then(Key::of).unwrap_or_default();
                let address =
                    Pattern { modules: modules.clone(), resource: Some((block.clone(), key)) }
                        .to_address();
                let mut sensitive = Json::Null;
                stored.sensitive_attributes.iter().for_each(|path| mark(&mut sensitive, path));
                instances.extend(address.map(|it| {
                    instance(config, it, &stored.attributes, &sensitive, stored.status == "tainted")
                }));
            }
        }
        let mut modules: Vec<ShownModule> =
            self.values.map(|values| values.root_module).into_iter().collect();
        while let Some(module) = modules.pop() {
            modules.extend(module.child_modules);
            let current = module.resources.into_iter().filter(|it| it.deposed_key.is_none());
            instances.extend(current.filter_map(|it| {
                Some(instance(config, it.address?, &it.values, &it.sensitive_values, it.tainted))
            }));
        }
        instances
    }
}

fn has_true(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().any(has_true),
        Json::Object(members) => members.values().any(has_true),
        other => *other == Json::Bool(true),
    }
}

/// Marks one of a state file's `sensitive_attributes` paths in `sensitive`, which has the layout of
/// `sensitive_values` in `terraform show -json`.
fn mark(sensitive: &mut Json, path: &[Json]) {
    let key = path.first().map(|step| step["value"].get("value").unwrap_or(&step["value"]));
    match key.and_then(Json::as_str) {
        Some(key) if *sensitive != true => mark(&mut sensitive[key], &path[1..]),
        _ => *sensitive = true.into(),
    }
}

/// Marks the parts of `value` that `sensitive` flags. A list is sensitive as a whole if any element
/// is, since a set's order may differ from the file's.
fn with_sensitivity(value: Value, sensitive: &Json) -> Value {
    match value.as_map().filter(|_| sensitive.is_object()) {
        Some(map) => map.with_values(
            map.entries()
                .map(|(key, it)| with_sensitivity(it.clone(), &sensitive[key.as_str()]))
                .collect(),
        ),
        None if has_true(sensitive) => value.sensitive(),
        None => value,
    }
}

/// Builds an instance from its attributes in JSON, converted to the types of its schema.
fn instance(
    config: &Config,
    address: Address,
    attributes: &Json,
    sensitive: &Json,
    is_tainted: bool,
) -> Arc<Instance> {
    let schema = config.resource(&address.resource).map(|resource| &resource.schema);
    let attribute = |(name, json): (&String, &Json)| {
        let field = schema.and_then(|schema| schema.field(name));
        // A state file wraps a dynamically typed value as `{"type": ..., "value": ...}`.
        let is_wrapped = field.is_none_or(|it| it.ty() == Type::Any)
            && json.as_object().is_some_and(|it| it.keys().eq(["type", "value"]))
            && (field.is_some() || json["type"].is_array());
        let value =
            Value::from_json(if is_wrapped { &json["value"] } else { json }).unwrap_or(Value::NULL);
        let value = field
            .filter(|_| !value.is_null())
            .map_or(value.clone(), |field| field.conform(&value, Quirks::NONE));
        (Text::new(name), with_sensitivity(value, &sensitive[name]))
    };
    let kind = match schema.is_some_and(|schema| schema.is_exact) {
        true => MapKind::Object,
        false => MapKind::Open(Value::opaque(&address.to_string(), &[])),
    };
    let value =
        Value::from_entries(kind, attributes.as_object().into_iter().flatten().map(attribute));
    Arc::new(Instance { address, value, arguments: Value::NULL, is_tainted })
}

/// Reads a real state. `text` is a state file or `terraform show -json` of one, and `path` names it
/// in errors.
pub fn import_state(
    config: &Config,
    inputs: &Inputs,
    path: &Path,
    text: &str,
) -> Result<State, Diagnostic> {
    let document = Document::parse(path, text)?;
    let refusal = match (document.version, &document.format_version) {
        _ if document.planned_values.is_some() => "it is a plan, which `tfchurn why` reads",
        (Some(4), _) | (None, Some(_)) => {
            return Ok(with_applied_arguments(
                config,
                inputs,
                State::from_instances(document.instances(config)),
            ));
        }
        (Some(_), _) => "only version 4, which Terraform writes from 0.12 on, is read",
        (None, None) => "it is neither a state file nor `terraform show -json` of one",
    };
    Err(Diagnostic::new(format!("cannot read `{}`: {refusal}", path.display())))
}

/// An observer that records the evaluated arguments of each instance.
#[derive(Default)]
struct ArgumentRecorder(BTreeMap<Address, Value>);

impl Observer for ArgumentRecorder {
    fn arguments(&mut self, address: &Address, arguments: &Value) {
        self.0.insert(address.clone(), arguments.clone());
    }
}

/// Fills in the arguments that each instance was last applied with, which a real state does not
/// record. If the code plans no change for an instance, its current arguments are taken to be the
/// applied ones. Other instances are left without arguments.
fn with_applied_arguments(config: &Config, inputs: &Inputs, state: State) -> State {
    let mut arguments = ArgumentRecorder::default();
    let Ok(plan) = Planner::new(config, inputs, Semantics::FIXED).plan_observed(
        &state,
        PlanRequest::default(),
        &mut arguments,
    ) else {
        return state;
    };
    let adopted = |instance: &Arc<Instance>| match arguments.0.get(&instance.address) {
        Some(current) if plan.change(&instance.address).is_none() && current.is_wholly_known() => {
            Arc::new(Instance { arguments: current.clone(), ..Instance::clone(instance) })
        }
        _ => instance.clone(),
    };
    State::from_instances(plan.prior.instances().map(adopted))
}

impl SavedPlan {
    /// Parses `text`, the output of `terraform show -json` for a plan. `path` names it in errors.
    pub fn parse(config: &Config, path: &Path, text: &str) -> Result<SavedPlan, Diagnostic> {
        let help = "give the output of `terraform show -json PLANFILE`";
        let document = Document::parse(path, text).map_err(|error| error.with_help(help))?;
        if document.planned_values.is_none() {
            return Err(
                Diagnostic::new(format!("`{}` is not a plan", path.display())).with_help(help)
            );
        }
        let changes: Vec<_> =
            document.resource_changes.into_iter().filter(|it| it.deposed.is_none()).collect();
        let mut prior = State::from_instances(
            document.prior_state.map(|it| it.instances(config)).unwrap_or_default(),
        );
        let is_forced = |it: &&ResourceChange| {
            matches!(
                it.action_reason.as_deref(),
                Some("replace_by_request" | "replace_because_tainted")
            )
        };
        for address in changes.iter().filter(is_forced).flat_map(|it| &it.address) {
            prior.put(
                address,
                prior.get(address).map(|it| Instance { is_tainted: true, ..Instance::clone(it) }),
            );
        }
        let action = |change: ResourceChange| {
            let action = match &change.change.actions[..] {
                [_, _] => Action::Replace,
                [only] => Action::deserialize(Json::from(only.as_str())).ok()?,
                _ => return None,
            };
            Some((change.address?, action))
        };
        let declared =
            document.variables.into_iter().filter(|(name, _)| config.root_variable(name).is_some());
        let variables = declared
            .map(|(name, variable)| (name, variable.value.unwrap_or(Value::NULL)))
            .collect();
        let is_tofu =
            changes.iter().any(|it| it.provider_name.contains("opentofu") || it.address.is_none());
        Ok(SavedPlan {
            release: if is_tofu { "tofu-" } else { "" }.to_owned() + &document.terraform_version,
            is_partial: document.errored,
            variables,
            prior,
            actions: changes.into_iter().filter_map(action).collect(),
        })
    }
}
