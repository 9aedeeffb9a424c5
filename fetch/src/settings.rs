//! Reads the user's CLI configuration for Terraform or OpenTofu, such as `~/.terraformrc` and
//! `TF_TOKEN_` variables: tokens, hosts, timeouts and retries.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde::Deserialize;
use tfchurn_sim::files::Vfs;
use tfchurn_sim::source::FileId;
use tfchurn_sim::syntax::{Body, parse_body};
use tfchurn_sim::value::{Text, Value};
use tfchurn_sim::{eval, format};

use crate::address::host_name;
use crate::error::{FetchError, Result};
use crate::process;

const DEFAULT_TIMEOUT_SECONDS: u64 = 10;
const MAX_RETRIES: u64 = 5;

/// The environment variables of the process. `Debug` does not show them, as they may hold tokens.
#[derive(Clone, Default)]
pub struct ProcessVariables(pub BTreeMap<Text, Text>);

impl std::fmt::Debug for ProcessVariables {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Variables")
    }
}

impl ProcessVariables {
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(Text::as_str).filter(|it| !it.is_empty())
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(Into::into)
    }

    /// The folders in which Terraform keeps providers for all root modules.
    pub fn plugin_caches(&self) -> Vec<PathBuf> {
        let home = self.get("HOME").unwrap_or_default();
        let files = CliConfig::read(self, false).map(|it| it.files).unwrap_or_default();
        let configured_folders = files.into_iter().filter_map(|it| it.plugin_cache_dir);
        let configured_folders = configured_folders
            .map(|it| PathBuf::from(it.replace("${HOME}", home).replace("$HOME", home)));
        let mirror = self.path("HOME").map(|it| it.join(".terraform.d/plugins"));
        // A relative path would be inside the untrusted checkout.
        self.path("TF_PLUGIN_CACHE_DIR")
            .into_iter()
            .chain(configured_folders)
            .chain(mirror)
            .filter(|it| it.is_absolute())
            .collect()
    }

    /// The folder of tfchurn's download cache.
    pub fn cache_folder(&self) -> Option<PathBuf> {
        let xdg = self.path("XDG_CACHE_HOME").filter(|it| it.is_absolute());
        let fallback =
            || self.path("LOCALAPPDATA").or_else(|| Some(self.path("HOME")?.join(".cache")));
        Some(xdg.or_else(fallback)?.join("tfchurn"))
    }
}

/// The parts of one CLI configuration file that tfchurn uses.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ConfigFile {
    credentials: BTreeMap<String, Credentials>,
    credentials_helper: BTreeMap<String, CredentialsHelper>,
    host: BTreeMap<String, HostBlock>,
    plugin_cache_dir: Option<String>,
    registry_protocols: Protocols,
}

#[derive(Deserialize)]
struct Credentials {
    token: Option<String>,
}

#[derive(Deserialize)]
struct CredentialsHelper {
    #[serde(default)]
    args: Vec<String>,
}

#[derive(Deserialize)]
struct HostBlock {
    #[serde(default)]
    services: BTreeMap<String, serde_json::Value>,
}

#[derive(Default, Deserialize)]
struct Protocols {
    retry_count: Option<u64>,
    request_timeout_seconds: Option<u64>,
}

/// The CLI configuration from all files and environment variables.
pub(crate) struct CliConfig<'a> {
    variables: &'a ProcessVariables,
    /// Later files override earlier ones.
    files: Vec<ConfigFile>,
    folders: Vec<PathBuf>,
}

impl<'a> CliConfig<'a> {
    /// Uses only the environment variables, and reads no file.
    pub fn of_variables(variables: &'a ProcessVariables) -> CliConfig<'a> {
        CliConfig { variables, files: Vec::new(), folders: Vec::new() }
    }

    pub fn read(variables: &'a ProcessVariables, is_tofu: bool) -> Result<CliConfig<'a>> {
        let under = |variable, name: &str| variables.path(variable).map(|it| it.join(name));
        let mut main_files = [
            [under("HOME", ".terraformrc"), under("APPDATA", "terraform.rc"), None],
            [
                under("HOME", ".tofurc"),
                under("APPDATA", "tofu.rc"),
                under("XDG_CONFIG_HOME", "opentofu/tofurc"),
            ],
        ];
        main_files.rotate_left(usize::from(is_tofu));
        let folders = [
            under("HOME", ".terraform.d"),
            under("APPDATA", "terraform.d"),
            under("XDG_CONFIG_HOME", "opentofu"),
        ];
        let folders = Vec::from_iter(folders.into_iter().flatten());
        let is_settings =
            |it: &PathBuf| it.to_string_lossy().trim_end_matches(".json").ends_with(".tfrc");
        let paths =
            match variables.path("TF_CLI_CONFIG_FILE").or(variables.path("TERRAFORM_CONFIG")) {
                Some(only) => vec![only],
                None => {
                    let main = main_files.into_iter().flatten().flatten().find(|it| it.is_file());
                    main.into_iter()
                        .chain(folders.iter().flat_map(|it| files_in(it)).filter(is_settings))
                        .collect()
                }
            };
        let files = paths
            .iter()
            .filter(|it| it.is_file())
            .map(|it| read_file(it))
            .collect::<Result<_>>()?;
        Ok(CliConfig { variables, files, folders })
    }

    fn for_host<'s, T>(
        &'s self,
        host: &str,
        table: impl Fn(&'s ConfigFile) -> &'s BTreeMap<String, T>,
    ) -> Option<&'s T> {
        let mut all = self.files.iter().rev().flat_map(table);
        all.find(|it| host_name(it.0).as_deref() == Some(host)).map(|it| it.1)
    }

    /// The service URLs from the user's `host` block for `host`. If there is one, service discovery is skipped.
    pub fn services(&self, host: &str) -> Option<&BTreeMap<String, serde_json::Value>> {
        self.for_host(host, |it| &it.host).map(|it| &it.services)
    }

    /// The token for `host`, from a `TF_TOKEN_` variable, a `credentials` block or a credentials helper,
    /// in that order. A helper runs in `folder`.
    pub fn token(&self, host: &str, folder: &Path, stop: &AtomicBool) -> Result<Option<String>> {
        let is_for_host = |name: &str| {
            let encoded =
                name.strip_prefix("TF_TOKEN_").map(|it| it.replace("__", "-").replace('_', "."));
            encoded.and_then(|it| host_name(&it)).as_deref() == Some(host)
        };
        let token_variable =
            self.variables.0.iter().find(|it| is_for_host(it.0) && !it.1.is_empty());
        let token = token_variable.map(|it| it.1.to_string());
        match token.or_else(|| self.for_host(host, |it| &it.credentials)?.token.clone()) {
            Some(token) => Ok(Some(token.trim().into())),
            None => self.ask_helper(host, folder, stop),
        }
    }

    fn ask_helper(&self, host: &str, folder: &Path, stop: &AtomicBool) -> Result<Option<String>> {
        let Some((name, helper)) =
            self.files.iter().rev().flat_map(|it| &it.credentials_helper).next()
        else {
            return Ok(None);
        };
        let name = format!("terraform-credentials-{name}");
        let plugins = self.folders.iter().flat_map(|it| files_in(&it.join("plugins")));
        let is_helper = |it: &PathBuf| {
            let rest = it.file_name().and_then(|it| it.to_str()?.strip_prefix(&name));
            it.is_file()
                && rest.is_some_and(|it| it.is_empty() || it == ".exe" || it.starts_with("_v"))
        };
        let program =
            plugins.flat_map(|it| [files_in(&it), vec![it]].concat()).filter(is_helper).max();
        let Some(program) = program else { return Ok(None) };
        let answer = process::run(
            Command::new(program).args(&helper.args).args(["get", host]),
            folder,
            stop,
        )?;
        Ok(answer.and_then(|it| serde_json::from_reader::<_, Credentials>(it).ok()?.token))
    }

    fn number(&self, variable: &str, setting: fn(&Protocols) -> Option<u64>) -> Option<u64> {
        let from_variable = self.variables.get(variable).and_then(|it| it.parse().ok());
        from_variable
            .or_else(|| self.files.iter().rev().find_map(|it| setting(&it.registry_protocols)))
    }

    pub fn retries(&self) -> u64 {
        self.number("TF_REGISTRY_DISCOVERY_RETRY", |it| it.retry_count)
            .unwrap_or(1)
            .min(MAX_RETRIES)
    }

    pub fn timeout(&self) -> Duration {
        let seconds = self.number("TF_REGISTRY_CLIENT_TIMEOUT", |it| it.request_timeout_seconds);
        Duration::from_secs(seconds.filter(|it| *it > 0).unwrap_or(DEFAULT_TIMEOUT_SECONDS))
            .min(crate::limits::TRANSFER_TIME)
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    Vfs::disk().list(folder).unwrap_or_default().into_iter().map(|it| folder.join(it.0)).collect()
}

/// Parses one CLI configuration file. It may hold tokens, so no error quotes any of its text.
fn read_file(path: &Path) -> Result<ConfigFile> {
    let text = Vfs::disk().read_text(path).map_err(|it| FetchError::Settings(it.message))?;
    let unreadable =
        |what: &str| FetchError::Settings(format!("cannot read `{}`: {what}", path.display()));
    let json = match text.trim_start_matches('\u{FEFF}').trim_start().starts_with('{') {
        true => text,
        false => match parse_body(&text, FileId::default()) {
            Ok(body) => value_of(&body).to_json().to_string(),
            Err(fault) => {
                let line = 1 + text
                    .bytes()
                    .take(fault.span.start as usize)
                    .filter(|it| *it == b'\n')
                    .count();
                return Err(unreadable(&format!("line {line} is not valid")));
            }
        },
    };
    format::from_json(path, &json)
        .map_err(|_| unreadable("its credentials or hosts are not as Terraform takes them"))
}

/// Converts `body` to its JSON form, in which `kind "label" { … }` is `{"kind": {"label": { … }}}`.
fn value_of(body: &Body) -> Value {
    let attributes = body
        .attributes
        .iter()
        .filter_map(|it| Some((it.name.text.clone(), eval::constant(&it.value).ok()?)));
    let blocks = body.blocks.iter().map(|block| {
        let same_kind = body
            .blocks_of(&block.kind.text)
            .filter_map(|it| Some((it.labels.first()?.text.clone(), value_of(&it.body))));
        (
            block.kind.text.clone(),
            if block.labels.is_empty() {
                value_of(&block.body)
            } else {
                Value::object(BTreeMap::from_iter(same_kind))
            },
        )
    });
    Value::object(BTreeMap::from_iter(attributes.chain(blocks)))
}
