//! Which providers may be run for a change. A provider is a program, and the head may be a stranger's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use tfchurn_sim::config::Config;
use tfchurn_sim::provider::{Adviser, Dependency, EditAdvice, Revision, UpgradeAdvice};
use tfchurn_sim::value::Text;

use crate::commands::options::Options;
use crate::report::omission::{Omission, Reason, Subject};

/// Passes on only the questions for providers that the base uses, or that the user names.
#[derive(Debug)]
pub struct Gate {
    adviser: Arc<dyn Adviser>,
    /// The base's and the head's, by source.
    providers: [BTreeMap<Text, Dependency>; 2],
    named: Vec<Text>,
    refused: Mutex<BTreeSet<Text>>,
}

/// As `--trust-provider` takes it.
fn full_name(provider: &Dependency) -> Text {
    provider
        .host
        .as_ref()
        .map_or(provider.source.clone(), |host| format!("{host}/{}", provider.source).into())
}

impl Gate {
    /// Has both versions of the code ask through it. `None` if the user has not asked for that.
    pub fn install(options: &Options, configs: [&mut Config; 2]) -> Option<Arc<Gate>> {
        let adviser = options.adviser.clone()?;
        let providers = configs.each_ref().map(|config| {
            let sources = BTreeSet::from_iter(config.resources().map(|it| &it.1.provider_source));
            sources.into_iter().map(|it| (it.clone(), config.dependency(it))).collect()
        });
        let gate = Arc::new(Gate {
            adviser,
            providers,
            named: options.trusted_providers.clone(),
            refused: Mutex::default(),
        });
        configs.into_iter().for_each(|it| it.adviser = Some(gate.clone()));
        Some(gate)
    }

    /// One for each provider that it did not let through.
    pub fn omissions(&self) -> Vec<Omission> {
        let refused = self.refused.lock().map(|it| it.clone()).unwrap_or_default();
        refused
            .into_iter()
            .map(|it| Omission::new(Subject::Named(it), Reason::UntrustedProvider))
            .collect()
    }

    /// `provider`, with what the other version of the code knows of where its binary is.
    fn admit(&self, provider: &Dependency) -> Option<Dependency> {
        // A lock file spells out the registry that the code leaves unsaid.
        let is_same_host = |it: &Dependency| {
            provider.host.is_none() && it.host.is_none()
                || [&it.host, &it.locked_host].contains(&&provider.host) && provider.host.is_some()
        };
        let name = full_name(provider);
        if !self.providers[0].get(&provider.source).is_some_and(is_same_host)
            && !self.named.iter().any(|it| it.eq_ignore_ascii_case(&name))
        {
            self.refused.lock().into_iter().for_each(|mut it| _ = it.insert(name.clone()));
            return None;
        }
        let mut own = provider.clone();
        for side in self.providers.iter().filter_map(|it| it.get(&provider.source)) {
            own.installed_in.extend(
                side.installed_in.iter().filter(|it| !provider.installed_in.contains(it)).cloned(),
            );
            own.checksums.extend(
                side.checksums.iter().filter(|_| side.versions == provider.versions).cloned(),
            );
        }
        Some(own)
    }
}

impl Adviser for Gate {
    fn edit(&self, provider: &Dependency, edit: &Revision) -> Option<EditAdvice> {
        // Terraform's own types have no binary.
        (!edit.kind.starts_with("terraform_")).then_some(())?;
        self.adviser.edit(&self.admit(provider)?, edit)
    }

    fn upgrade(&self, [old, new]: [&Dependency; 2], edit: &Revision) -> Option<UpgradeAdvice> {
        self.adviser.upgrade([&self.admit(old)?, &self.admit(new)?], edit)
    }
}
