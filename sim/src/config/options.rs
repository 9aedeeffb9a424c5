//! What a configuration is loaded with, apart from its files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::provider::Knowledge;
use crate::value::{Text, Value};

#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    pub knowledge: Arc<Knowledge>,
    /// Whether `.tofu` files are read, and hide `.tf` files of the same name.
    pub reads_tofu: bool,
    /// Where `terraform init` keeps its files, if not in `.terraform`.
    pub data_folder: Option<PathBuf>,
    /// Local copies of remote modules, by their `source`.
    pub module_copies: BTreeMap<Text, PathBuf>,
    /// What other roots give, by names such as `data.terraform_remote_state.net.outputs.vpc`.
    pub remote_outputs: BTreeMap<Text, Value>,
    /// Where `terraform init` ran, from the root module, if that was in a copy of it.
    pub installed_in: PathBuf,
    /// Where `terraform init` ran for the other side of a change, whose modules serve this one too.
    pub other_installation: Option<PathBuf>,
    /// Whether a module that is only in a cache of downloads counts as missing, which is quicker.
    pub skips_downloads: bool,
    /// What the `source` and `version` of calls come to where they are not literals, by address.
    pub computed_calls: BTreeMap<Text, ComputedCall>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ComputedCall {
    pub source: Text,
    pub version: Option<Text>,
    /// If not, a download could carry a secret to any host.
    pub is_public: bool,
}
