//! The helper process under which the providers run. It reads one JSON question per line from
//! standard input, and writes one JSON answer per line.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::pool::ProviderPool;
use super::question::{HelperAnswer, HelperQuestion};
use super::store::DiskCache;
use super::{edit, upgrade};
use crate::client::{ProviderError, Timeouts, in_namespace, raise_loopback};

/// The command-line arguments that make this same executable call [`serve`].
pub struct HelperCommand {
    pub arguments: Vec<OsString>,
    /// An extra argument that is passed if the helper runs in its own network namespace.
    pub if_isolated: OsString,
}

/// The parent's handle on the helper process, which is started for the first question.
pub struct HelperProcess {
    command: HelperCommand,
    process: Option<(Child, BufReader<ChildStdout>)>,
    is_unisolated: bool,
}

impl HelperProcess {
    pub fn new(command: HelperCommand) -> HelperProcess {
        HelperProcess { command, process: None, is_unisolated: false }
    }

    pub fn is_unisolated(&self) -> bool {
        self.is_unisolated
    }

    fn start(&mut self) -> io::Result<(Child, BufReader<ChildStdout>)> {
        let isolated = in_namespace();
        self.is_unisolated = isolated.is_none();
        let mut command = isolated.map_or_else(|| std::env::current_exe().map(Command::new), Ok)?;
        command
            .args(&self.command.arguments)
            .args((!self.is_unisolated).then_some(&self.command.if_isolated));
        // A provider can read its parent's environment, so the helper has none of the user's either.
        command.env_clear().envs(std::env::var_os("TMPDIR").map(|it| ("TMPDIR", it)));
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok((child, answers))
    }

    pub fn ask(
        &mut self,
        question: &HelperQuestion,
        store: &DiskCache,
    ) -> Result<HelperAnswer, String> {
        let mut exchange = || {
            let process = self.process.take().map_or_else(|| self.start(), Ok)?;
            let (child, answers) = self.process.insert(process);
            let mut questions = child.stdin.as_ref().ok_or(io::ErrorKind::BrokenPipe)?;
            questions.write_all((serde_json::to_string(&(question, store))? + "\n").as_bytes())?;
            let mut line = String::new();
            answers.read_line(&mut line)?;
            Ok::<_, io::Error>(serde_json::from_str(&line)?)
        };
        exchange().unwrap_or_else(|_| Err("the process that runs it has ended".into()))
    }
}

impl Drop for HelperProcess {
    /// Waiting closes the helper's input, which makes it kill the providers and remove their folders.
    fn drop(&mut self) {
        self.process.iter_mut().for_each(|(child, _)| drop(child.wait()));
    }
}

/// Answers questions until standard input ends.
pub fn serve(is_isolated: bool, timeouts: Timeouts) -> io::Result<()> {
    if is_isolated {
        raise_loopback()?;
    }
    let mut pool = ProviderPool::new(timeouts);
    for line in io::stdin().lock().lines() {
        let (question, store): (HelperQuestion, DiskCache) = serde_json::from_str(&line?)?;
        let answer = answer(&mut pool, &question, &store).map_err(|it| it.to_string());
        writeln!(io::stdout(), "{}", serde_json::to_string(&answer)?)?;
    }
    Ok(())
}

fn answer(
    pool: &mut ProviderPool,
    question: &HelperQuestion,
    store: &DiskCache,
) -> Result<HelperAnswer, ProviderError> {
    let HelperQuestion { provider, earlier, kind, sides } = question;
    match earlier {
        None => edit::answer(pool.one(provider, store)?, kind, sides).map(HelperAnswer::Edit),
        Some(earlier) => upgrade::answer(pool.two([earlier, provider], store)?, kind, sides)
            .map(HelperAnswer::Upgrade),
    }
}
