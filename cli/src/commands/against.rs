//! What `fuzz` and `replay` share when they run a real binary.

use std::path::Path;

use tfchurn_engine::{Engine, EngineSettings, KnownFaults, Signature};
use tfchurn_project::files::read_named;
use tfchurn_project::writing::write_atomically;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::semantics::NamedSemantics;
use tfchurn_sim::{format, limits};

use super::announce;
use crate::args::Against;
use crate::{progress, render};

/// The only environment variable that the binary inherits by default. It is harmless, since it only
/// limits the number of threads.
const THREADS: &str = "GOMAXPROCS";

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|it: char| !it.is_ascii_digit())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}

impl Against {
    /// Sets up the binary for a command that accepts at most one `--against`.
    pub(super) fn engine(
        &self,
        requested_semantics: &[NamedSemantics],
    ) -> Result<Option<(Engine, NamedSemantics)>, Diagnostic> {
        match &self.against[..] {
            [_, _, ..] => Err(Diagnostic::new("only `fuzz` takes `--against` more than once")),
            one => one.first().map(|it| self.start(it, requested_semantics)).transpose(),
        }
    }

    /// Sets up `binary`, and returns it with the semantics to compare it with: the entry of
    /// `requested_semantics` if there is one, and otherwise the semantics of the binary's release.
    pub(super) fn start(
        &self,
        binary: &Path,
        requested_semantics: &[NamedSemantics],
    ) -> Result<(Engine, NamedSemantics), Diagnostic> {
        if requested_semantics.len() > 1 {
            return Err(Diagnostic::new("with `--against`, give `--semantics` only one release"));
        }
        let inherited = |name: &str| Some((name.to_owned(), std::env::var(name).ok()?));
        let given = self.env.iter().map(|it| match it.split_once('=') {
            Some((name, _)) if !is_variable_name(name) => Err(Diagnostic::new(format!(
                "`--env` needs a variable name, and `{name}` is not valid as one"
            ))),
            Some((name, value)) => Ok((name.into(), value.into())),
            None => inherited(it).filter(|_| is_variable_name(it)).ok_or_else(|| {
                Diagnostic::new(format!("`--env {it}` names a variable that is not set"))
            }),
        });
        let engine = Engine::new(EngineSettings {
            binary: binary.into(),
            plugin_dir: self.plugin_dir.clone(),
            environment: inherited(THREADS)
                .into_iter()
                .map(Ok)
                .chain(given)
                .collect::<Result<_, _>>()?,
            secret_variables: self.env.iter().filter(|it| !it.contains('=')).cloned().collect(),
            timeout: self.timeout,
            stop: progress::interruption().clone(),
            deadline: None,
        });
        let engine = engine.map_err(Diagnostic::new)?;
        let named = requested_semantics.first().unwrap_or(engine.named()).clone();
        announce(std::slice::from_ref(&named));
        Ok((engine, named))
    }

    /// Reads the baseline. With `--write-baseline`, the file need not exist yet.
    pub(super) fn known_faults(&self) -> Result<KnownFaults, Diagnostic> {
        match self.baseline.as_ref().filter(|it| !self.write_baseline || it.exists()) {
            Some(path) => format::from_json(path, &read_named(path, limits::FILE_BYTES)?),
            None => Ok(KnownFaults::default()),
        }
    }

    /// With `--write-baseline`, adds the `new` faults to the baseline. Otherwise returns whether
    /// there are any, in which case the run fails.
    pub(super) fn record_new_faults<'a>(
        &self,
        baseline: &KnownFaults,
        mut new: impl Iterator<Item = &'a Signature>,
    ) -> Result<bool, Diagnostic> {
        let Some(path) = self.baseline.as_ref().filter(|_| self.write_baseline) else {
            return Ok(new.next().is_some());
        };
        let mut all = baseline.clone();
        new.for_each(|it| all.add(it));
        write_atomically(path, all.to_json().as_bytes())?;
        let added = all.faults.len() - baseline.faults.len();
        render::notice(&format!("added {added} to the known faults in `{}`", path.display()));
        Ok(false)
    }
}
