//! Decides which providers `diff` may run. A provider is a program, and the head may be untrusted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use tfchurn_sim::config::Config;
use tfchurn_sim::provider::{
    Adviser, EditAdvice, InstanceRevision, ProviderDependency, UpgradeAdvice,
};
use tfchurn_sim::value::Text;

use crate::commands::options::Options;
use crate::report::omission::{Omission, OmissionReason, OmissionSubject};

/// An adviser that forwards questions only to providers that the base uses or the user trusts.
#[derive(Debug)]
pub struct TrustGate {
    adviser: Arc<dyn Adviser>,
    /// The providers of the base and of the head, by source.
    providers: [BTreeMap<Text, ProviderDependency>; 2],
    /// The providers that `--trust-provider` names.
    trusted_by_flag: Vec<Text>,
    refused: Mutex<BTreeSet<Text>>,
}

/// Returns the provider's name in the form that `--trust-provider` takes.
fn full_name(provider: &ProviderDependency) -> Text {
    provider
        .host
        .as_ref()
        .map_or(provider.source.clone(), |host| format!("{host}/{}", provider.source).into())
}

impl TrustGate {
    /// Sets a gate as the adviser of both versions. Returns `None` if providers are not to be asked.
    pub fn install(options: &Options, configs: [&mut Config; 2]) -> Option<Arc<TrustGate>> {
        let adviser = options.adviser.clone()?;
        let providers = configs.each_ref().map(|config| {
            let sources = BTreeSet::from_iter(config.resources().map(|it| &it.1.provider_source));
            sources.into_iter().map(|it| (it.clone(), config.dependency(it))).collect()
        });
        let gate = Arc::new(TrustGate {
            adviser,
            providers,
            trusted_by_flag: options.trusted_providers.clone(),
            refused: Mutex::default(),
        });
        configs.into_iter().for_each(|it| it.adviser = Some(gate.clone()));
        Some(gate)
    }

    /// Returns an omission for each provider that the gate refused.
    pub fn omissions(&self) -> Vec<Omission> {
        let refused = self.refused.lock().map(|it| it.clone()).unwrap_or_default();
        refused
            .into_iter()
            .map(|it| Omission::new(OmissionSubject::Named(it), OmissionReason::UntrustedProvider))
            .collect()
    }

    /// Returns `provider` if it is trusted, with the locations and checksums that either version knows for it.
    fn admit(&self, provider: &ProviderDependency) -> Option<ProviderDependency> {
        // A lock file names the registry host even where the code omits it.
        let is_same_host = |it: &ProviderDependency| {
            provider.host.is_none() && it.host.is_none()
                || [&it.host, &it.locked_host].contains(&&provider.host) && provider.host.is_some()
        };
        let name = full_name(provider);
        if !self.providers[0].get(&provider.source).is_some_and(is_same_host)
            && !self.trusted_by_flag.iter().any(|it| it.eq_ignore_ascii_case(&name))
        {
            self.refused.lock().into_iter().for_each(|mut it| _ = it.insert(name.clone()));
            return None;
        }
        let mut merged = provider.clone();
        for side in self.providers.iter().filter_map(|it| it.get(&provider.source)) {
            merged.installed_in.extend(
                side.installed_in.iter().filter(|it| !provider.installed_in.contains(it)).cloned(),
            );
            merged.checksums.extend(
                side.checksums.iter().filter(|_| side.versions == provider.versions).cloned(),
            );
        }
        Some(merged)
    }
}

impl Adviser for TrustGate {
    fn edit(&self, provider: &ProviderDependency, edit: &InstanceRevision) -> Option<EditAdvice> {
        // Terraform's built-in types have no provider binary.
        (!edit.kind.starts_with("terraform_")).then_some(())?;
        self.adviser.edit(&self.admit(provider)?, edit)
    }

    fn upgrade(
        &self,
        [old, new]: [&ProviderDependency; 2],
        edit: &InstanceRevision,
    ) -> Option<UpgradeAdvice> {
        self.adviser.upgrade([&self.admit(old)?, &self.admit(new)?], edit)
    }
}
