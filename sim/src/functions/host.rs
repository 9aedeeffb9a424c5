//! What a built-in function may ask of the evaluator, and how it can fail.

use std::sync::Arc;

use crate::assumptions::Record;
use crate::limits::Limit;
use crate::message::Message;
use crate::semantics::Quirks;
use crate::value::{Digest, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// Terraform would refuse the call too, and `try` catches it. The message never quotes an
    /// argument that is sensitive.
    Invalid(Message),
    /// The simulator cannot tell what Terraform would return.
    Unsupported(Message),
    /// Ends the run, whatever `try` is around the call.
    TooLarge(Limit),
}

impl From<Limit> for Failure {
    fn from(limit: Limit) -> Failure {
        Failure::TooLarge(limit)
    }
}

/// The moment of a call, for the functions that are new in each run.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// How many applies came before. Each is over a year after the last, in every field of a date.
    pub run: u32,
    /// Differs for each call in each instance in each run.
    pub entropy: Digest,
    /// In a plan, `timestamp`, `uuid` and `bcrypt` are unknown.
    pub is_plan: bool,
}

/// The working folder of a configuration that is not on any disk.
pub(crate) const FOLDER_IN_MEMORY: &str = "/root-module";

pub trait Host: Record {
    fn quirks(&self) -> Quirks;

    fn moment(&self) -> Moment;

    /// Counts `steps` against the limit on work.
    fn spend(&self, _steps: usize) -> Result<(), Limit> {
        Ok(())
    }

    /// The same for work whose result is kept under `key`, so that repeating it is free.
    fn spend_on_cached(&self, _key: &str, _steps: usize) -> Result<(), Limit> {
        Ok(())
    }

    /// The absolute path of the root module.
    fn working_folder(&self) -> &str {
        FOLDER_IN_MEMORY
    }

    /// The bytes of a file, or `None` if there is no such file. Paths are relative to the root
    /// module.
    fn read_file(&self, path: &str) -> Result<Option<Arc<[u8]>>, Failure>;

    /// Every regular file under a folder, relative to it, with `/` between names.
    fn list_files(&self, folder: &str) -> Result<Vec<String>, Failure>;

    /// Evaluates `template` with the members of `variables`, which may hold unknowns, in scope.
    fn render(&self, template: &str, variables: &Value) -> Result<Value, Failure>;
}
