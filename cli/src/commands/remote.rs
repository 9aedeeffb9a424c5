//! Opens a project with its remote modules, from the download cache or with `--fetch` the network.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfchurn_check::{Options, with_modules};
use tfchurn_fetch::{Downloader, ProcessVariables};
use tfchurn_project::remote::{Fetcher, Remote};
use tfchurn_project::{Project, RootOptions};
use tfchurn_sim::diagnostic::Diagnostic;

use crate::{progress, render};

/// Opens the project in one folder. A command opens it again after each round of downloads.
pub struct Opener {
    folder: PathBuf,
    checkouts: Option<PathBuf>,
    pub downloader: Option<Arc<Downloader>>,
    pub variables: ProcessVariables,
}

impl Opener {
    pub fn new(
        folder: &Path,
        may_fetch: bool,
        checkouts: Option<&PathBuf>,
        given: &RootOptions,
    ) -> Result<Opener, Diagnostic> {
        let variables = ProcessVariables((*given.process_environment).clone());
        let mut downloader = Downloader::offline(variables.clone());
        if may_fetch {
            let no_cache_folder = || {
                Diagnostic::new("`--fetch` has no folder for its cache")
                    .with_help("set `XDG_CACHE_HOME` or `HOME`")
            };
            downloader = Some(
                downloader.ok_or_else(no_cache_folder)?.online(progress::interruption().clone()),
            );
        }
        Ok(Opener {
            folder: folder.into(),
            checkouts: checkouts.cloned(),
            downloader: downloader.map(Arc::new),
            variables,
        })
    }

    /// Opens the project with the remote modules that are available so far.
    pub fn open(&self) -> Project {
        let fetcher = self.downloader.clone().map(|it| it as Arc<dyn Fetcher>);
        Project::open_with(&self.folder, &Remote { checkouts: self.checkouts.clone(), fetcher })
    }

    /// Opens the project, after fetching the modules that its root calls if that is allowed.
    pub fn open_root(&self, given: &RootOptions) -> Project {
        let project = with_modules(
            || self.open(),
            false,
            &Options { given: given.clone(), ..Options::default() },
        );
        self.notices().iter().for_each(|it| render::notice(it));
        project
    }

    pub fn notices(&self) -> Vec<String> {
        self.downloader.iter().flat_map(|it| it.notices()).collect()
    }
}
