//! The options for loading a configuration.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::provider::Knowledge;
use crate::value::{Text, Value};

/// Everything that a load needs besides the files.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// What is known about providers and clouds.
    pub knowledge: Arc<Knowledge>,
    /// Whether `.tofu` files are read, and hide `.tf` files of the same name.
    pub reads_tofu: bool,
    /// Where `terraform init` keeps its files, if not in `.terraform`.
    pub tf_data_dir: Option<PathBuf>,
    /// Local copies of remote modules, by their `source`.
    pub module_copies: BTreeMap<Text, PathBuf>,
    /// The outputs of other roots, by names such as `data.terraform_remote_state.net.outputs.vpc`.
    pub remote_outputs: BTreeMap<Text, Value>,
    /// Where `terraform init` ran, relative to the root module, if it ran in a copy of the module.
    pub installed_in: PathBuf,
    /// When two revisions are compared, where `terraform init` ran for the other one. The modules
    /// that are installed there are used as a fallback.
    pub other_installation: Option<PathBuf>,
    /// A real path, and the path that `abspath` and `path.cwd` give in its place. It is for a copy
    /// of the code that is deployed from another folder.
    pub relocation: Option<(PathBuf, PathBuf)>,
    /// Whether to treat a module that is only in the download cache as missing, which loads faster.
    pub skips_downloads: bool,
    /// The values of `source` and `version` for calls where they are not literals, by address.
    pub computed_calls: BTreeMap<Text, ComputedCall>,
}

/// The evaluated `source` and `version` of a module call.
#[derive(Clone, Debug, PartialEq)]
pub struct ComputedCall {
    /// The value of `source`.
    pub source: Text,
    /// The value of `version`.
    pub version: Option<Text>,
    /// Whether both are made only from public values. If not, the module is not downloaded, since
    /// the request could leak a secret to any host.
    pub is_public: bool,
}
