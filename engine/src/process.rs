//! Runs the binary in a temporary folder, with an empty environment, and leaves nothing behind.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tempfile::TempDir;

use crate::error::EngineError;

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

/// A command and all that it started. They are killed when this is dropped.
pub(crate) struct Group(pub Child);

impl Drop for Group {
    fn drop(&mut self) {
        // The leader is not yet reaped, so the group's number cannot have passed to another.
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

impl<'a> Sandbox<'a> {
    pub fn new(settings: &'a Settings) -> Result<Sandbox<'a>, EngineError> {
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("tfchurn-").permissions(private).tempdir()?;
        let sandbox = Sandbox { settings, folder };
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
        let child = Command::new(&self.settings.binary)
            .args(arguments)
            .current_dir(self.path("code"))
            .env_clear()
            .envs(ENVIRONMENT)
            .env("HOME", self.path("home"))
            .env("TF_CLI_CONFIG_FILE", self.path("home/.terraformrc"))
            // Relative, since the path of a socket must be short.
            .env("TMPDIR", "../home")
            .stdin(Stdio::null())
            .stdout(File::create(&output)?)
            .stderr(File::create(&errors)?)
            .process_group(0)
            .spawn();
        let group = Group(child.map_err(|error| self.unusable(error))?);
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
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        loop {
            let status = waitid(WaitId::Pid(Pid::from_child(&group.0)), options);
            self.check_stop()?;
            if outputs.iter().any(|it| it.metadata().is_ok_and(|it| it.len() > OUTPUT_BYTES)) {
                return Err(self.unusable(format!("`{command}` printed too much, and was killed")));
            }
            if let Some(status) = status.map_err(|error| self.unusable(error))? {
                return Ok(status.exit_status());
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
