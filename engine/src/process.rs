//! Runs the binary in a temporary folder, with an empty environment, and leaves nothing behind.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::error::EngineError;
use crate::system::{Group, Running, private_folder};

const POLL: Duration = Duration::from_millis(3);
const OUTPUT_BYTES: u64 = 256 << 20;
const REASON_CHARS: usize = 160;

#[derive(Clone, Debug)]
pub struct Settings {
    /// A path, or a name to find on `PATH`.
    pub binary: PathBuf,
    /// A folder with providers somewhere under it. With none, only `terraform_data` can be used.
    pub plugin_dir: Option<PathBuf>,
    /// For each command.
    pub timeout: Duration,
    /// Once this is set, the running commands are killed and no more are started.
    pub stop: Arc<AtomicBool>,
}

/// All that the binary is told, besides where its folders are.
const ENVIRONMENT: [(&str, &str); 7] = [
    ("CHECKPOINT_DISABLE", "1"),
    ("TF_IN_AUTOMATION", "1"),
    ("TF_INPUT", "0"),
    // The rest only save time. A provider's socket is in a folder that no other user can enter.
    ("TF_DISABLE_PLUGIN_TLS", "1"),
    ("TF_SKIP_PROVIDER_VERIFY", "1"),
    ("GOGC", "400"),
    ("GOMAXPROCS", "1"),
];

/// What a command gave, or in one line why it failed.
pub(crate) type Reply<T = String> = Result<T, String>;

/// The folder is removed when this is dropped.
pub(crate) struct Sandbox<'a> {
    settings: &'a Settings,
    folder: TempDir,
}

impl<'a> Sandbox<'a> {
    pub fn new(settings: &'a Settings) -> Result<Sandbox<'a>, EngineError> {
        let sandbox = Sandbox { settings, folder: private_folder()? };
        for name in ["code", "home", "plugins"] {
            fs::create_dir(sandbox.path(name))?;
        }
        fs::write(sandbox.path("home/.terraformrc"), "disable_checkpoint = true\n")?;
        Ok(sandbox)
    }

    /// Commands run in `code`.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn unusable(&self, why: impl ToString) -> EngineError {
        EngineError::Binary { path: self.settings.binary.clone(), why: why.to_string() }
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Reply, EngineError> {
        self.check_stop()?;
        // Files, since a pipe that a stray child holds open would never end.
        let (output, errors) = (self.path("output"), self.path("errors"));
        let mut own = Command::new(&self.settings.binary);
        own.args(arguments)
            .current_dir(self.path("code"))
            .env_clear()
            .envs(ENVIRONMENT)
            .env("HOME", self.path("home"))
            .env("TF_CLI_CONFIG_FILE", self.path("home/.terraformrc"))
            // Relative, since the path of a socket must be short.
            .env("TMPDIR", "../home")
            .stdin(Stdio::null())
            .stdout(File::create(&output)?)
            .stderr(File::create(&errors)?);
        let group = Group::start(&mut own).map_err(|error| self.unusable(error))?;
        let command = arguments.first().copied().unwrap_or_default();
        let status = self.wait(&group, command, [&output, &errors])?;
        drop(group);
        let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        match status {
            Some(0) => Ok(Ok(read(&output)?)),
            Some(code) => Ok(Err(self.reason(&(read(&errors)? + &read(&output)?), code))),
            None => Err(self.unusable(format!("`{command}` was killed by a signal"))),
        }
    }

    /// Gives the exit code, or `None` after a signal.
    fn wait(
        &self,
        group: &Group,
        command: &str,
        outputs: [&Path; 2],
    ) -> Result<Option<i32>, EngineError> {
        let (started, timeout) = (Instant::now(), self.settings.timeout);
        loop {
            let status = group.poll();
            self.check_stop()?;
            if outputs.iter().any(|it| it.metadata().is_ok_and(|it| it.len() > OUTPUT_BYTES)) {
                return Err(self.unusable(format!("`{command}` printed too much, and was killed")));
            }
            if let Running::Ended(code) = status.map_err(|error| self.unusable(error))? {
                return Ok(code);
            }
            if started.elapsed() > timeout {
                let path = self.settings.binary.clone();
                return Err(EngineError::TimedOut { path, command: command.into(), timeout });
            }
            std::thread::sleep(POLL);
        }
    }

    fn check_stop(&self) -> Result<(), EngineError> {
        if self.settings.stop.load(Ordering::Relaxed) { Err(EngineError::Stopped) } else { Ok(()) }
    }

    /// The summary of an error. Details are left out, as they quote values.
    fn reason(&self, text: &str, code: i32) -> String {
        let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
        let is_heading = |line: &&str| line.ends_with(':');
        let bullets = lines().filter_map(|line| line.strip_prefix("* "));
        let summaries = lines().filter_map(|line| line.strip_prefix("Error: "));
        let panics = lines().filter(|line| line.starts_with("panic: "));
        let line = (panics.min())
            .or_else(|| summaries.filter(|line| !is_heading(line)).min())
            .or_else(|| bullets.filter(|line| !is_heading(line)).min())
            .or_else(|| lines().next());
        let Some(line) = line else { return format!("exit status {code}") };
        // The template provider puts its details in the summary.
        let line = line.split_inclusive("failed to render").next().unwrap_or(line);
        let line = line.replace(&*self.folder.path().to_string_lossy(), "");
        line.chars().filter(|c| !c.is_control()).take(REASON_CHARS).collect()
    }
}

/// An absolute path, since commands run in another folder.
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
