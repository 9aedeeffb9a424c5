//! Sets up `diff --ask-providers`, and implements `run-providers`, the helper process that it starts.

use std::path::PathBuf;
use std::sync::Arc;

use tfchurn_fetch::{Downloader, ProcessVariables, ProviderPackage};
use tfchurn_providers::ask::{self, Asker, BinarySources, DownloadedProvider, HelperCommand};
use tfchurn_providers::client::{Installed, Timeouts};
use tfchurn_providers::system::platform;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::provider::ProviderDependency;

use super::CommandResult;
use crate::args::{ProviderArgs, RunProvidersArgs};
use crate::output::{Output, Status};
use crate::progress;

impl ProviderArgs {
    /// Returns `None` without `--ask-providers`.
    pub(super) fn asker(
        &self,
        downloader: Option<Arc<Downloader>>,
        variables: &ProcessVariables,
    ) -> Result<Option<Arc<Asker>>, Diagnostic> {
        if let Some(folder) = self.plugin_dir.as_ref().filter(|it| !it.is_dir()) {
            return Err(Diagnostic::new(format!(
                "`--plugin-dir` names `{}`, which is not a folder",
                folder.display()
            )));
        }
        let timeout = format!("--timeout={}s", self.provider_timeout.as_secs().max(1));
        let helper = HelperCommand {
            arguments: vec!["run-providers".into(), timeout.into()],
            if_isolated: "--isolated".into(),
        };
        let asker = || {
            Arc::new(Asker::new(
                sources(self.plugin_dir.clone(), downloader, variables),
                variables.cache_folder(),
                helper,
            ))
        };
        Ok(self.ask_providers.then(asker))
    }
}

/// The places to look for provider binaries.
pub(super) fn sources(
    plugin_dir: Option<PathBuf>,
    downloader: Option<Arc<Downloader>>,
    variables: &ProcessVariables,
) -> BinarySources {
    let download = move |provider: &ProviderDependency| {
        let package =
            downloader.as_ref().map_or(Ok(None), |it| it.provider(provider, &platform()))?;
        Ok(package.map(|ProviderPackage { version, binary, checksum }| DownloadedProvider {
            installed: Installed { source: provider.source.clone(), version, binary },
            checksum,
        }))
    };
    BinarySources {
        plugin_dir,
        is_committed: Box::new(tfchurn_project::files::is_committed),
        plugin_caches: variables.plugin_caches(),
        download: Box::new(download),
    }
}

pub fn run(args: &RunProvidersArgs) -> CommandResult {
    let timeouts = Timeouts { timeout: args.timeout, stop: progress::interruption() };
    ask::serve(args.isolated, timeouts).map_err(Diagnostic::new)?;
    Ok(Output { text: String::new(), status: Status::Clean })
}
