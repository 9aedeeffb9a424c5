//! Dummy settings that let a provider be configured, with every address pointing at the stub server.

use serde_json::Value as Json;
use tfchurn_sim::provider::learned::Entry;

use super::stub::{Stub, UUID};
use crate::protocol::blocks;
use crate::protocol::datum::Datum;

/// Settings for the providers that need more than an address and a token.
const SETTINGS_BY_PROVIDER: &str = include_str!("../../data/settings.json");
const ADDRESS_SUFFIXES: [&str; 6] = ["address", "endpoint", "host", "server", "uri", "url"];
const CREDENTIAL_NAMES: [&str; 5] = ["api_key", "api_token", "auth", "token", "access_token"];
/// Substrings of the dummy settings. If a default that a provider plans contains one, such as the
/// dummy region, the default depends on the provider's settings and is not a constant.
const DUMMY_SUBSTRINGS: [&str; 5] = ["eu-north-1", "europe-north1", "tfchurn-", "127.0.0.1", UUID];

pub fn is_from_settings(default: &str) -> bool {
    DUMMY_SUBSTRINGS.iter().any(|it| default.contains(it))
}

pub fn settings(provider: &str, schema: &Entry, stub: &Stub) -> Datum {
    let known: Json = serde_json::from_str(
        &SETTINGS_BY_PROVIDER.replace("{stub}", &stub.url()).replace("{uuid}", UUID),
    )
    .unwrap_or_default();
    match known.get(provider.split('-').next().unwrap_or(provider)) {
        Some(given) => from_table(schema, given),
        None => guess_settings(schema, stub),
    }
}

/// Takes from `given` the settings that this version's schema has, converted to their types.
fn from_table(schema: &Entry, given: &Json) -> Datum {
    let mut settings = blocks::empty(schema);
    for (name, entry) in &schema.attributes {
        match &given[name.as_str()] {
            Json::Bool(flag) if entry.ty == "string" => {
                settings.set(name, Datum::String(flag.to_string()))
            }
            value => settings.set(name, Datum::from_json(value)),
        }
    }
    for (name, block) in schema.blocks.iter().filter(|(name, _)| given.get(name.as_str()).is_some())
    {
        settings.set(name, blocks::wrap(block, blocks::empty(block)));
    }
    settings
}

/// Guesses settings from their names. Every address is set, since its default may be a real socket
/// or server.
fn guess_settings(schema: &Entry, stub: &Stub) -> Datum {
    let mut settings = blocks::empty(schema);
    for (name, entry) in schema.attributes.iter().filter(|it| it.1.ty == "string") {
        if name.rsplit('_').next().is_some_and(|it| ADDRESS_SUFFIXES.contains(&it)) {
            settings.set(name, Datum::String(stub.url()));
        } else if entry.required || CREDENTIAL_NAMES.contains(&name.as_str()) {
            // Some providers check the length of a token, and 64 characters is the usual length.
            settings.set(name, Datum::String(format!("tfchurn-{}", "0".repeat(56))));
        }
    }
    for (name, block) in schema.blocks.iter().filter(|it| it.1.required) {
        settings.set(name, blocks::wrap(block, guess_settings(block, stub)));
    }
    settings
}
