//! One edit, followed by a plan and an apply.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::address::{Address, Pattern};
use crate::apply::{Failure, Failures};
use crate::format::is_default;
use crate::plan::Request;
use crate::value::{Text, Value};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    /// New values for root variables. They stay for later steps.
    #[serde(skip_serializing_if = "is_default")]
    pub set: BTreeMap<Text, Value>,
    /// New values for literals in the code, for data files and for the results of data sources.
    #[serde(skip_serializing_if = "is_default")]
    pub edit: BTreeMap<Text, Value>,
    /// Root variables that this plan does not know, each perhaps with `.member` for a part.
    #[serde(skip_serializing_if = "is_default")]
    pub hide: Vec<Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub taint: Vec<Address>,
    /// Instances that are deleted outside Terraform.
    #[serde(skip_serializing_if = "is_default")]
    pub vanish: Vec<Address>,
    #[serde(skip_serializing_if = "is_default")]
    pub target: Vec<Pattern>,
    #[serde(skip_serializing_if = "is_default")]
    pub destroy: bool,
    /// Each file, mapped to the file that replaces it.
    #[serde(skip_serializing_if = "is_default")]
    pub swap: BTreeMap<PathBuf, PathBuf>,
    /// What the cloud refuses in this apply. The case then goes on from where the apply stopped.
    #[serde(skip_serializing_if = "is_default")]
    pub fail: Failures,
    /// Instances that are named with `-replace`.
    #[serde(skip_serializing_if = "is_default")]
    pub replace: Vec<Address>,
    #[serde(skip_serializing_if = "is_default")]
    pub refresh: Refresh,
    /// Servers of the test cloud whose `size` is changed outside Terraform.
    #[serde(skip_serializing_if = "is_default")]
    pub drift: Vec<Address>,
    /// Instances whose deposed objects are deleted from the test cloud outside Terraform.
    #[serde(skip_serializing_if = "is_default")]
    pub vanish_deposed: Vec<Address>,
    /// Whether each target is written with the optional `resource.` before its type.
    #[serde(skip_serializing_if = "is_default")]
    pub long_targets: bool,
    /// What a real plan must leave as it is, since nothing that it depends on changes.
    #[serde(skip_serializing_if = "is_default")]
    pub keeps: Vec<Pattern>,
}

/// Whether a plan first reads what exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Refresh {
    #[default]
    First,
    /// `-refresh=false`.
    Never,
    /// `-refresh-only`.
    Only,
}

impl Refresh {
    pub fn flag(self) -> Option<&'static str> {
        match self {
            Refresh::First => None,
            Refresh::Never => Some("-refresh=false"),
            Refresh::Only => Some("-refresh-only"),
        }
    }
}

impl Step {
    pub fn request(&self) -> Request<'_> {
        Request {
            targets: &self.target,
            destroy: self.destroy,
            hidden: &self.hide,
            ..Request::default()
        }
    }

    /// Whether the plan is meant to bring everything in line with the configuration.
    pub fn is_complete(&self) -> bool {
        self.target.is_empty() && !self.destroy && self.refresh != Refresh::Only
    }

    /// Whether it is complete, and nothing in it keeps the apply from carrying that out.
    pub fn is_meant_to_settle(&self) -> bool {
        self.is_complete() && self.fail.is_empty()
    }

    /// The first key in it that only a real binary can carry out.
    pub fn key_not_simulated(&self) -> Option<&'static str> {
        // `replace` is simulated as a taint, which would outlive a step that does not carry it out.
        let keys = [
            ("refresh", self.refresh != Refresh::First),
            ("drift", !self.drift.is_empty()),
            ("vanish_deposed", !self.vanish_deposed.is_empty()),
            ("replace", !self.replace.is_empty() && !self.is_meant_to_settle()),
        ];
        keys.into_iter().find(|(_, is_set)| *is_set).map(|(key, _)| key)
    }

    /// Each failure, with one of the patterns that it is for.
    pub fn failures(&self) -> impl Iterator<Item = (Failure, &Pattern)> {
        self.fail.iter().flat_map(|(failure, all)| all.iter().map(|it| (*failure, it)))
    }

    /// The variables and literals that it changes.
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
