//! Works out from a backend's settings where a state is kept. `diff` treats a folder in the base
//! and a folder in the head as the same root if they have the same state, even if their names
//! differ.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_sim::config::tidy;
use tfchurn_sim::files::Vfs;
use tfchurn_sim::guesses::fingerprint;
use tfchurn_sim::source::{Place, Sources, Span};
use tfchurn_sim::syntax::{Block, Body};
use tfchurn_sim::value::{Digest, Text, Value};

use crate::expressions::StandaloneScope;
use crate::paths::relative;
use crate::terragrunt::RemoteState;

/// The backend settings that pick one state within a store, such as the `key` in an S3 bucket.
const NAME_SETTINGS: [&str; 8] = [
    "address",
    "key",
    "name",
    "path",
    "prefix",
    "schema_name",
    "secret_suffix",
    "workspace_key_prefix",
];
/// The backend settings that pick the store which holds the states, such as an S3 `bucket`.
const STORE_SETTINGS: [&str; 7] = [
    "bucket",
    "conn_str",
    "container_name",
    "hostname",
    "namespace",
    "organization",
    "storage_account_name",
];

/// For each backend, the settings that are needed to locate a state. If the code lacks one of them,
/// its value must come from `-backend-config`.
const REQUIRED_SETTINGS: [(&str, &[&str]); 10] = [
    ("azurerm", &["storage_account_name", "container_name", "key"]),
    ("consul", &["address", "path"]),
    ("cos", &["bucket", "key"]),
    ("gcs", &["bucket", "prefix"]),
    ("http", &["address"]),
    ("local", &["path"]),
    ("oss", &["bucket", "key"]),
    ("pg", &["conn_str"]),
    ("remote", &["organization", "name"]),
    ("s3", &["bucket", "key"]),
];

/// Where a root keeps its state, or where a `terraform_remote_state` reads from.
#[derive(Clone, Debug)]
pub struct StateLocation {
    pub backend: Text,
    /// A hash of each setting that affects the location. The values are not kept, since they may be
    /// secret or unknown.
    settings: BTreeMap<&'static str, Digest>,
    /// The settings whose values are unknown.
    unknown: BTreeSet<&'static str>,
    /// The real path of a local state.
    pub file: Option<PathBuf>,
    /// Whether the state is a local file inside the root's folder, and so moves with the folder.
    is_beside_code: bool,
    /// Whether a setting has a placeholder to fill in, such as `$name`, `{{ name }}` or `<name>`.
    pub(crate) is_template: bool,
    /// The place of the backend block.
    pub place: Option<Place>,
}

impl StateLocation {
    /// `folder` is the real path of the folder in which Terraform runs. The path of a local state is
    /// hashed relative to `top`, so that two copies of a repository agree.
    pub(crate) fn new(backend: &str, config: &Value, folder: &Path, top: &Path) -> StateLocation {
        let setting = |name: &str| {
            let value = config.get(name).or_else(|| config.get("workspaces")?.get(name));
            value.filter(|it| !it.is_null())
        };
        let all = NAME_SETTINGS
            .iter()
            .chain(&STORE_SETTINGS)
            .filter_map(|it| Some((*it, fingerprint(setting(it)?))));
        let (mut settings, path): (BTreeMap<_, _>, _) = (all.collect(), setting("path"));
        let local_path =
            path.map_or(Some("terraform.tfstate"), Value::as_str).filter(|_| backend == "local");
        let file = local_path.map(|it| tidy(&folder.join(it)));
        settings.extend(file.iter().map(|it| ("path", Digest::default().and(relative(it, top)))));
        let is_beside_code =
            local_path.is_some_and(|it| !it.contains("..") && Path::new(it).is_relative());
        let is_unknown = |name: &&str| {
            config.is_unknown() || setting(name).is_some_and(|it| !it.is_wholly_known())
        };
        let unknown = NAME_SETTINGS.into_iter().chain(STORE_SETTINGS).filter(is_unknown).collect();
        let mut texts =
            NAME_SETTINGS.iter().chain(&STORE_SETTINGS).filter_map(|it| setting(it)?.as_str());
        StateLocation {
            is_template: texts.any(|it| it.contains(['$', '{', '<'])),
            backend: backend.into(),
            settings,
            unknown,
            file,
            is_beside_code,
            place: None,
        }
    }

    /// The location for a root with these `blocks`. Terragrunt's `remote_state` takes precedence.
    pub(crate) fn of_root(
        vfs: &Vfs,
        blocks: &[Block],
        sources: &Sources,
        remote_state: Option<&RemoteState>,
        folder: &Path,
        top: &Path,
    ) -> StateLocation {
        let settings = blocks.iter().filter(|it| it.kind.text == "terraform");
        let backend_block = settings
            .flat_map(|it| &it.body.blocks)
            .rfind(|it| matches!(&*it.kind.text, "backend" | "cloud"));
        let place = |span: Span| sources.place(span);
        let (backend, config, place) = match (remote_state, backend_block) {
            (Some(it), _) => (it.backend.clone(), it.config.clone(), Some(it.place.clone())),
            (None, Some(block)) => {
                let backend = block.labels.first().map_or("remote".into(), |it| it.text.clone());
                let config =
                    values_of(&block.body, &StandaloneScope::new(vfs, folder, Vec::new(), None));
                (backend, config, Some(place(block.header())))
            }
            (None, None) => ("local".into(), Value::NULL, None),
        };
        StateLocation { place, ..StateLocation::new(&backend, &config, folder, top) }
    }

    /// Whether the code gives every setting that is needed to locate the state. False for a local
    /// state file inside the root's folder, whose location only follows from the folder's.
    pub fn is_fully_specified(&self) -> bool {
        let required = REQUIRED_SETTINGS.iter().find(|it| it.0 == self.backend);
        !self.is_beside_code
            && required.is_some_and(|it| it.1.iter().all(|it| self.settings.contains_key(it)))
    }

    /// A hash that identifies the location, or `None` if the location is not fully named.
    pub fn identity(&self) -> Option<Digest> {
        self.is_fully_specified().then(|| Digest::default().and((&self.backend, &self.settings)))
    }

    /// The names of the settings in which the two locations differ, or `backend` if the types differ.
    pub fn differences(&self, other: &StateLocation) -> Vec<&'static str> {
        if self.backend != other.backend {
            return vec!["backend"];
        }
        let are_beside_code = self.is_beside_code && other.is_beside_code;
        let has_same_file_name = self.file.as_ref().map(|it| it.file_name())
            == other.file.as_ref().map(|it| it.file_name());
        let differs = |name: &&str| self.settings.get(name) != other.settings.get(name);
        NAME_SETTINGS
            .into_iter()
            .chain(STORE_SETTINGS)
            .filter(|it| differs(it) && !(are_beside_code && has_same_file_name))
            .collect()
    }

    /// Whether a backend setting of this name affects the location of the state.
    pub fn is_location_setting(setting: &str) -> bool {
        NAME_SETTINGS.contains(&setting) || STORE_SETTINGS.contains(&setting)
    }

    /// Whether the location must be completed with `-backend-config`.
    pub fn is_partial(&self) -> bool {
        self.file.is_none() && !self.is_fully_specified()
    }

    /// Whether `other` lacks some settings, and `-backend-config` could supply them so that it
    /// becomes this location.
    pub(crate) fn may_complete(&self, other: &StateLocation) -> bool {
        let differs = |name: &&str| {
            self.settings.get(name).zip(other.settings.get(name)).is_some_and(|(a, b)| a != b)
        };
        self.backend == other.backend
            && other.is_partial()
            && !NAME_SETTINGS.iter().chain(&STORE_SETTINGS).any(differs)
    }

    /// Whether every setting that names the state has a known value.
    pub(crate) fn is_known(&self) -> bool {
        NAME_SETTINGS.iter().all(|it| !self.unknown.contains(it))
    }

    /// Whether a `terraform_remote_state` with this location may read `other`. A setting that only one
    /// side has is not a mismatch, since it may come from `-backend-config`.
    pub(crate) fn may_read(&self, other: &StateLocation) -> bool {
        let agrees = |name: &&str| match self.unknown.contains(name) || other.unknown.contains(name)
        {
            true => other.settings.contains_key(name).then_some(true),
            false => Some(self.settings.get(name)? == other.settings.get(name)?),
        };
        self.backend == other.backend
            && NAME_SETTINGS.iter().any(|it| agrees(it) == Some(true))
            && NAME_SETTINGS.iter().chain(&STORE_SETTINGS).all(|it| agrees(it) != Some(false))
    }
}

fn values_of(body: &Body, scope: &StandaloneScope) -> Value {
    let attributes =
        body.attributes.iter().map(|it| (it.name.text.clone(), scope.value(&it.value)));
    Value::object(
        attributes
            .chain(body.blocks.iter().map(|it| (it.kind.text.clone(), values_of(&it.body, scope)))),
    )
}
