//! One edit, followed by a plan and an apply.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::address::{Address, Pattern};
use crate::apply::{InjectedFailure, InjectedFailures};
use crate::format::is_default;
use crate::plan::PlanRequest;
use crate::value::{Text, Value};

/// The edits to make before a plan, and the options of that plan and its apply.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    /// New values for root variables. They stay for later steps.
    #[serde(skip_serializing_if = "is_default")]
    pub set: BTreeMap<Text, Value>,
    /// New values for literals in the code, for data files and for the results of data sources.
    #[serde(skip_serializing_if = "is_default")]
    pub edit: BTreeMap<Text, Value>,
    /// Root variables that are unknown in this plan. `name.member` hides only that member.
    #[serde(skip_serializing_if = "is_default")]
    pub hide: Vec<Text>,
    /// Instances to taint before the plan.
    #[serde(skip_serializing_if = "is_default")]
    pub taint: Vec<Address>,
    /// Instances that are deleted outside Terraform.
    #[serde(skip_serializing_if = "is_default")]
    pub vanish: Vec<Address>,
    /// The `-target` addresses.
    #[serde(skip_serializing_if = "is_default")]
    pub target: Vec<Pattern>,
    /// Whether to plan with `-destroy`.
    #[serde(skip_serializing_if = "is_default")]
    pub destroy: bool,
    /// Files of the code to replace, each with the file that has its new text.
    #[serde(skip_serializing_if = "is_default")]
    pub swap: BTreeMap<PathBuf, PathBuf>,
    /// The operations that fail in this apply. The next step starts from the partial state.
    #[serde(skip_serializing_if = "is_default")]
    pub fail: InjectedFailures,
    /// Instances that are named with `-replace`.
    #[serde(skip_serializing_if = "is_default")]
    pub replace: Vec<Address>,
    /// Whether the plan refreshes the state.
    #[serde(skip_serializing_if = "is_default")]
    pub refresh: Refresh,
    /// Servers of the test cloud whose `size` is changed outside Terraform.
    #[serde(skip_serializing_if = "is_default")]
    pub drift: Vec<Address>,
    /// Instances whose deposed objects are deleted from the test cloud outside Terraform.
    #[serde(skip_serializing_if = "is_default")]
    pub vanish_deposed: Vec<Address>,
    /// Whether each target is written in the long form, such as `resource.aws_instance.web`.
    #[serde(skip_serializing_if = "is_default")]
    pub long_targets: bool,
    /// Instances that a real plan must not change, since none of their dependencies changes.
    #[serde(skip_serializing_if = "is_default")]
    pub keeps: Vec<Pattern>,
}

/// Whether a plan first refreshes the state from the cloud.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Refresh {
    /// Refreshes and then plans, as Terraform does by default.
    #[default]
    First,
    /// `-refresh=false`.
    Never,
    /// `-refresh-only`.
    Only,
}

impl Refresh {
    /// Returns the flag that `terraform plan` needs for this mode, if any.
    pub fn flag(self) -> Option<&'static str> {
        match self {
            Refresh::First => None,
            Refresh::Never => Some("-refresh=false"),
            Refresh::Only => Some("-refresh-only"),
        }
    }
}

impl Step {
    /// Returns the options of this step's plan.
    pub fn request(&self) -> PlanRequest<'_> {
        PlanRequest {
            targets: &self.target,
            destroy: self.destroy,
            hidden: &self.hide,
            ..PlanRequest::default()
        }
    }

    /// Whether the plan is meant to bring everything in line with the configuration.
    pub fn is_complete(&self) -> bool {
        self.target.is_empty() && !self.destroy && self.refresh != Refresh::Only
    }

    /// Whether the step is complete and injects no failure, so that the next plan should be empty.
    pub fn should_converge(&self) -> bool {
        self.is_complete() && self.fail.is_empty()
    }

    /// Returns the first key that is set and that only a real binary supports.
    pub fn key_not_simulated(&self) -> Option<&'static str> {
        // `-replace` is simulated by tainting the instance. If a step is targeted or fails, the
        // taint could remain for later steps, which a real `-replace` does not.
        let keys = [
            ("refresh", self.refresh != Refresh::First),
            ("drift", !self.drift.is_empty()),
            ("vanish_deposed", !self.vanish_deposed.is_empty()),
            ("replace", !self.replace.is_empty() && !self.should_converge()),
        ];
        keys.into_iter().find(|(_, is_set)| *is_set).map(|(key, _)| key)
    }

    /// Returns each injected failure, once for each of its patterns.
    pub fn failures(&self) -> impl Iterator<Item = (InjectedFailure, &Pattern)> {
        self.fail.iter().flat_map(|(failure, all)| all.iter().map(|it| (*failure, it)))
    }

    /// Returns the variables and literals that the step changes, with their new values.
    pub fn assignments(&self) -> impl Iterator<Item = (&Text, &Value)> {
        self.set.iter().chain(&self.edit)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<String> = (self
            .assignments()
            .map(|(name, value)| format!("{name} = {value}")))
        .chain(
            self.swap
                .iter()
                .map(|(file, new)| format!("swap {} for {}", file.display(), new.display())),
        )
        .chain(self.hide.iter().map(|name| format!("{name} = (known after apply)")))
        .chain(self.taint.iter().map(|address| format!("taint {address}")))
        .chain(self.vanish.iter().map(|address| format!("{address} vanishes")))
        .chain(self.vanish_deposed.iter().map(|address| format!("the deposed {address} vanishes")))
        .chain(self.drift.iter().map(|address| format!("{address} drifts")))
        .chain(self.failures().map(|(failure, it)| format!("{failure} {it} fails")))
        .chain(self.refresh.flag().map(String::from))
        .chain(self.replace.iter().map(|address| format!("-replace={address}")))
        .chain(self.destroy.then(|| "-destroy".into()))
        .chain(self.target.iter().map(|target| format!("-target={target}")))
        .collect();
        f.write_str(&if parts.is_empty() { "plan again".into() } else { parts.join(", ") })
    }
}
