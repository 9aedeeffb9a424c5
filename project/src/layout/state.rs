//! Where a state is kept. Two roots with one state are the same root, whatever their folders are called.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_sim::config::tidy;
use tfchurn_sim::files::Vfs;
use tfchurn_sim::guesses::fingerprint;
use tfchurn_sim::source::{Place, Sources, Span};
use tfchurn_sim::syntax::{Block, Body};
use tfchurn_sim::value::{Digest, Text, Value};

use crate::expressions::Scope;
use crate::paths::relative;
use crate::terragrunt::RemoteState;

/// A backend's settings that tell one state from another, and those that say which store it is in.
const NAMING: [&str; 8] = [
    "address",
    "key",
    "name",
    "path",
    "prefix",
    "schema_name",
    "secret_suffix",
    "workspace_key_prefix",
];
const STORES: [&str; 7] = [
    "bucket",
    "conn_str",
    "container_name",
    "hostname",
    "namespace",
    "organization",
    "storage_account_name",
];

/// For each backend, the settings without which it takes the rest from `-backend-config`.
const REQUIRED: [(&str, &[&str]); 10] = [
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

#[derive(Clone, Debug)]
pub struct StateLocation {
    pub backend: Text,
    /// A fingerprint of each setting that bears on the place. Some are secrets, or are not known.
    settings: BTreeMap<&'static str, Digest>,
    /// Those of them whose values are not known.
    unknown: BTreeSet<&'static str>,
    /// The real path of a local state.
    pub file: Option<PathBuf>,
    /// Whether nothing names the file, so that it goes wherever the folder goes.
    is_beside_code: bool,
    /// Whether a script or a person is meant to fill it in, as in `$name`, `{{ name }}` or `<name>`.
    pub(crate) is_template: bool,
    /// Of the backend's block.
    pub place: Option<Place>,
}

impl StateLocation {
    /// `folder` is the real path of where Terraform runs. A local state is named from `top`, so
    /// that two copies of a repository agree.
    pub(crate) fn new(backend: &str, config: &Value, folder: &Path, top: &Path) -> StateLocation {
        let setting = |name: &str| {
            let own = config.get(name).or_else(|| config.get("workspaces")?.get(name));
            own.filter(|it| !it.is_null())
        };
        let all =
            NAMING.iter().chain(&STORES).filter_map(|it| Some((*it, fingerprint(setting(it)?))));
        let (mut settings, path): (BTreeMap<_, _>, _) = (all.collect(), setting("path"));
        let written =
            path.map_or(Some("terraform.tfstate"), Value::as_str).filter(|_| backend == "local");
        let file = written.map(|it| tidy(&folder.join(it)));
        settings.extend(file.iter().map(|it| ("path", Digest::default().and(relative(it, top)))));
        let is_beside_code =
            written.is_some_and(|it| !it.contains("..") && Path::new(it).is_relative());
        let is_unknown = |name: &&str| {
            config.is_unknown() || setting(name).is_some_and(|it| !it.is_wholly_known())
        };
        let unknown = NAMING.into_iter().chain(STORES).filter(is_unknown).collect();
        let mut texts = NAMING.iter().chain(&STORES).filter_map(|it| setting(it)?.as_str());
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

    /// That of a root with these `blocks`. Terragrunt's `remote_state` fills in what they leave out.
    pub(crate) fn of_root(
        vfs: &Vfs,
        (blocks, sources): (&[Block], &Sources),
        remote_state: Option<&RemoteState>,
        (folder, top): (&Path, &Path),
    ) -> StateLocation {
        let settings = blocks.iter().filter(|it| it.kind.text == "terraform");
        let own = settings
            .flat_map(|it| &it.body.blocks)
            .rfind(|it| matches!(&*it.kind.text, "backend" | "cloud"));
        let place = |span: Span| sources.place(span);
        let (backend, config, place) = match (remote_state, own) {
            (Some(it), _) => (it.backend.clone(), it.config.clone(), Some(it.place.clone())),
            (None, Some(block)) => {
                let backend = block.labels.first().map_or("remote".into(), |it| it.text.clone());
                let config = values_of(&block.body, &Scope::new(vfs, folder, Vec::new(), None));
                (backend, config, Some(place(block.header())))
            }
            (None, None) => ("local".into(), Value::NULL, None),
        };
        StateLocation { place, ..StateLocation::new(&backend, &config, folder, top) }
    }

    /// Whether the code says exactly where it is, and that does not follow from the folder alone.
    pub fn is_named(&self) -> bool {
        let required = REQUIRED.iter().find(|it| it.0 == self.backend);
        !self.is_beside_code
            && required.is_some_and(|it| it.1.iter().all(|it| self.settings.contains_key(it)))
    }

    /// Equal for two locations that are both named, and are the same.
    pub fn identity(&self) -> Option<Digest> {
        self.is_named().then(|| Digest::default().and((&self.backend, &self.settings)))
    }

    /// The settings that make it another place than `other`. `backend` stands for its type.
    pub fn differences(&self, other: &StateLocation) -> Vec<&'static str> {
        if self.backend != other.backend {
            return vec!["backend"];
        }
        let goes_along = self.is_beside_code && other.is_beside_code;
        let has_one_name = self.file.as_ref().map(|it| it.file_name())
            == other.file.as_ref().map(|it| it.file_name());
        let differs = |name: &&str| self.settings.get(name) != other.settings.get(name);
        NAMING
            .into_iter()
            .chain(STORES)
            .filter(|it| differs(it) && !(goes_along && has_one_name))
            .collect()
    }

    /// Whether the place of a state goes by a backend's setting of this name.
    pub fn goes_by(setting: &str) -> bool {
        NAMING.contains(&setting) || STORES.contains(&setting)
    }

    /// Whether `-backend-config` must say where it is.
    pub fn is_partial(&self) -> bool {
        self.file.is_none() && !self.is_named()
    }

    /// Whether `-backend-config` could make `other` the state that is read at this location.
    pub(crate) fn may_be_made(&self, other: &StateLocation) -> bool {
        let differs = |name: &&str| {
            self.settings.get(name).zip(other.settings.get(name)).is_some_and(|(a, b)| a != b)
        };
        self.backend == other.backend
            && other.is_partial()
            && !NAMING.iter().chain(&STORES).any(differs)
    }

    pub(crate) fn is_known(&self) -> bool {
        NAMING.iter().all(|it| !self.unknown.contains(it))
    }

    /// Whether a `terraform_remote_state` with this location reads `other`. A store that only one
    /// side names may come from `-backend-config`.
    pub(crate) fn may_be(&self, other: &StateLocation) -> bool {
        let both = |name: &&str| match self.unknown.contains(name) || other.unknown.contains(name) {
            true => other.settings.contains_key(name).then_some(true),
            false => Some(self.settings.get(name)? == other.settings.get(name)?),
        };
        self.backend == other.backend
            && NAMING.iter().any(|it| both(it) == Some(true))
            && NAMING.iter().chain(&STORES).all(|it| both(it) != Some(false))
    }
}

fn values_of(body: &Body, scope: &Scope) -> Value {
    let own = body.attributes.iter().map(|it| (it.name.text.clone(), scope.value(&it.value)));
    Value::object(
        own.chain(body.blocks.iter().map(|it| (it.kind.text.clone(), values_of(&it.body, scope)))),
    )
}
