//! Runs the binary in a temporary folder, with an empty environment, and leaves nothing behind.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use tfchurn_providers::system::{ProcessGroup, ProcessStatus, private_folder};

use crate::error::EngineError;
use crate::transcript::{Ending, Transcript};

const POLL_INTERVAL: Duration = Duration::from_millis(4);
const MAX_OUTPUT_BYTES: u64 = 256 << 20;

/// Which binary to run, and how.
#[derive(Clone, Debug, Default)]
pub struct EngineSettings {
    /// A path, or a name to find on `PATH`.
    pub binary: PathBuf,
    /// A folder with providers somewhere under it. With none, only `terraform_data` and the test
    /// cloud can be used.
    pub plugin_dir: Option<PathBuf>,
    /// Environment variables for the binary. `HOME`, `TMPDIR` and `TF_CLI_CONFIG_FILE` are overridden,
    /// so that they always point into the temporary folder.
    pub environment: BTreeMap<String, String>,
    /// The names of the variables that may hold secrets. Saved scripts omit their values.
    pub secret_variables: BTreeSet<String>,
    /// The time limit for each command.
    pub timeout: Duration,
    /// Once this is set, the running commands are killed and no more are started.
    pub stop: Arc<AtomicBool>,
    /// The time at which commands are stopped, as if `stop` had been set.
    pub deadline: Option<Instant>,
}

/// Environment variables that the user's settings may override.
const DEFAULT_ENVIRONMENT: [(&str, &str); 4] = [
    // These three only save time. Turning TLS off is safe, since a provider's socket is in a folder
    // that no other user can enter.
    ("TF_DISABLE_PLUGIN_TLS", "1"),
    ("TF_SKIP_PROVIDER_VERIFY", "1"),
    ("GOGC", "800"),
    // Two threads are enough to expose a race, and more would only compete with the other jobs.
    ("GOMAXPROCS", "2"),
];

/// Environment variables that the user's settings cannot override.
const FIXED_ENVIRONMENT: [(&str, &str); 3] =
    [("CHECKPOINT_DISABLE", "1"), ("TF_IN_AUTOMATION", "1"), ("TF_INPUT", "0")];

/// A command's output, or a one-line reason for its failure.
pub(crate) type CommandResult<T = String> = Result<T, String>;

/// The temporary folder in which the binary runs. The folder is removed when this is dropped.
pub(crate) struct Sandbox<'a> {
    settings: &'a EngineSettings,
    folder: TempDir,
    /// The value of `TF_REATTACH_PROVIDERS`.
    pub reattachment: Option<String>,
}

impl EngineSettings {
    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed) || self.deadline.is_some_and(|it| it < Instant::now())
    }
}

impl<'a> Sandbox<'a> {
    pub fn new(settings: &'a EngineSettings) -> Result<Sandbox<'a>, EngineError> {
        let sandbox = Sandbox { settings, folder: private_folder()?, reattachment: None };
        for name in ["code", "home", "plugins"] {
            fs::create_dir(sandbox.path(name))?;
        }
        fs::write(sandbox.path("home/.terraformrc"), "disable_checkpoint = true\n")?;
        Ok(sandbox)
    }

    /// A path within the sandbox. Commands run in its `code` folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn unusable(&self, why: impl ToString) -> EngineError {
        EngineError::Binary { path: self.settings.binary.clone(), why: why.to_string() }
    }

    /// Runs a preparatory command, such as `init` or `version`. If it hangs, that is returned as an
    /// error, and is not reported as a fault of the planner.
    pub fn ask(&self, arguments: &[&str]) -> Result<CommandResult, EngineError> {
        let transcript = self.run(arguments)?;
        if let Ending::TimedOut(timeout) = transcript.ending {
            let path = self.settings.binary.clone();
            return Err(EngineError::TimedOut { path, command: transcript.command, timeout });
        }
        Ok(transcript.failure().map_or(Ok(transcript.output), Err))
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Transcript, EngineError> {
        self.check_stop()?;
        // Output goes to files, since a pipe would never close while a stray child holds it open.
        let (output, errors) = (self.path("output"), self.path("errors"));
        let mut process = Command::new(&self.settings.binary);
        process
            .args(arguments)
            .current_dir(self.path("code"))
            .env_clear()
            .envs(DEFAULT_ENVIRONMENT)
            .envs(&self.settings.environment)
            .envs(FIXED_ENVIRONMENT)
            .envs(self.reattachment.iter().map(|it| ("TF_REATTACH_PROVIDERS", it)))
            .env("HOME", self.path("home"))
            .env("TF_CLI_CONFIG_FILE", self.path("home/.terraformrc"))
            // Relative, since the path of a socket must be short.
            .env("TMPDIR", "../home")
            .stdin(Stdio::null())
            .stdout(File::create(&output)?)
            .stderr(File::create(&errors)?);
        let mut group = ProcessGroup::start(&mut process).map_err(|error| self.unusable(error))?;
        let command = arguments.first().copied().unwrap_or_default();
        let ending = self.wait(&group, command, [&output, &errors])?;
        let processor_time = group.end();
        let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let errors = read(&errors)?.replace(&*self.folder.path().to_string_lossy(), "");
        Ok(Transcript {
            command: command.into(),
            ending,
            output: read(&output)?,
            errors,
            processor_time,
        })
    }

    fn wait(
        &self,
        group: &ProcessGroup,
        command: &str,
        outputs: [&Path; 2],
    ) -> Result<Ending, EngineError> {
        let (started, timeout) = (Instant::now(), self.settings.timeout);
        loop {
            let status = group.poll();
            self.check_stop()?;
            if outputs.iter().any(|it| it.metadata().is_ok_and(|it| it.len() > MAX_OUTPUT_BYTES)) {
                return Err(self.unusable(format!("`{command}` printed too much, and was killed")));
            }
            if let ProcessStatus::Ended(code) = status.map_err(|error| self.unusable(error))? {
                return Ok(code.map_or(Ending::Signalled, Ending::Exited));
            }
            if started.elapsed() > timeout {
                return Ok(Ending::TimedOut(timeout));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn check_stop(&self) -> Result<(), EngineError> {
        if self.settings.is_stopped() { Err(EngineError::Stopped) } else { Ok(()) }
    }
}

/// Finds the binary. The path is made absolute, since commands run in another folder.
pub(crate) fn locate(binary: &Path) -> Result<PathBuf, EngineError> {
    let unusable = |why: String| EngineError::Binary { path: binary.into(), why };
    let is_name = binary.parent() == Some(Path::new(""));
    let found = which::which(binary).map_err(|_| match binary.metadata() {
        _ if is_name => unusable("it is not on PATH".into()),
        Err(error) => unusable(error.to_string()),
        Ok(_) => unusable("it is not a program".into()),
    })?;
    std::path::absolute(found).map_err(|error| unusable(error.to_string()))
}
