//! The process under which the providers run. It reads a question on each line, and answers on one.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::expert::Experts;
use super::question::{Answer, Question};
use super::store::Store;
use super::{edit, upgrade};
use crate::client::{Breakdown, Patience, in_namespace, raise_loopback};

/// The arguments with which this very program calls [`serve`].
pub struct HelperCommand {
    pub arguments: Vec<OsString>,
    /// One more, if it is in a network namespace of its own.
    pub if_isolated: OsString,
}

pub struct Helper {
    command: HelperCommand,
    process: Option<(Child, BufReader<ChildStdout>)>,
    is_unisolated: bool,
}

impl Helper {
    pub fn new(command: HelperCommand) -> Helper {
        Helper { command, process: None, is_unisolated: false }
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

    pub fn ask(&mut self, question: &Question, store: &Store) -> Result<Answer, String> {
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

impl Drop for Helper {
    /// The end of its input tells it to kill the providers, and to remove their folders.
    fn drop(&mut self) {
        self.process.iter_mut().for_each(|it| drop(it.0.wait()));
    }
}

/// Answers questions until standard input ends.
pub fn serve(is_isolated: bool, patience: Patience) -> io::Result<()> {
    if is_isolated {
        raise_loopback()?;
    }
    let mut experts = Experts::new(patience);
    for line in io::stdin().lock().lines() {
        let (question, store): (Question, Store) = serde_json::from_str(&line?)?;
        let answer = answer(&mut experts, &question, &store).map_err(|it| it.to_string());
        writeln!(io::stdout(), "{}", serde_json::to_string(&answer)?)?;
    }
    Ok(())
}

fn answer(experts: &mut Experts, question: &Question, store: &Store) -> Result<Answer, Breakdown> {
    let Question { provider, earlier, kind, sides } = question;
    match earlier {
        None => edit::answer(experts.one(provider, store)?, kind, sides).map(Answer::Edit),
        Some(earlier) => upgrade::answer(experts.two([earlier, provider], store)?, kind, sides)
            .map(Answer::Upgrade),
    }
}
