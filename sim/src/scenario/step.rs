//! One edit, followed by a plan and an apply.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::address::{Address, Pattern};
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
        self.target.is_empty() && !self.destroy
    }

    /// The variables and literals that it changes.
    pub fn assignments(&self) -> impl Iterator<Item = (&Text, &Value)> {
        self.set.iter().chain(&self.edit)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<String> =
            (self.assignments().map(|(name, value)| format!("{name} = {value}")))
                .chain(
                    self.swap.iter().map(|(file, new)| {
                        format!("swap {} for {}", file.display(), new.display())
                    }),
                )
                .chain(self.hide.iter().map(|name| format!("{name} = (known after apply)")))
                .chain(self.taint.iter().map(|address| format!("taint {address}")))
                .chain(self.vanish.iter().map(|address| format!("{address} vanishes")))
                .chain(self.destroy.then(|| "-destroy".into()))
                .chain(self.target.iter().map(|target| format!("-target={target}")))
                .collect();
        f.write_str(&if parts.is_empty() { "plan again".into() } else { parts.join(", ") })
    }
}
