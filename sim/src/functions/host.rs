//! What a built-in function may ask of the evaluator, and how it can fail.

use std::sync::Arc;

use crate::assumptions::AssumptionRecorder;
use crate::limits::Limit;
use crate::message::Message;
use crate::semantics::Quirks;
use crate::value::{Digest, Value};

/// Why a function call has no result.
#[derive(Clone, Debug, PartialEq)]
pub enum FunctionError {
    /// Terraform would reject the call too, and `try` catches this. The message never quotes an
    /// argument that is sensitive.
    Invalid(Message),
    /// The simulator cannot tell what Terraform would return.
    Unsupported(Message),
    /// The call exceeds a limit. This ends the run, even inside `try`.
    TooLarge(Limit),
}

impl From<Limit> for FunctionError {
    fn from(limit: Limit) -> FunctionError {
        FunctionError::TooLarge(limit)
    }
}

/// When a call happens, for the functions whose result differs in each run.
#[derive(Clone, Copy, Debug)]
pub struct CallTime {
    /// How many applies came before this one. The simulated clock advances by over a year with each
    /// apply, in such a way that the year, month, day, hour, minute and second all change.
    pub run: u32,
    /// The source of randomness. It differs for each call, instance and run.
    pub entropy: Digest,
    /// Whether this is a plan, in which `timestamp`, `uuid` and `bcrypt` are unknown.
    pub is_plan: bool,
}

/// The working folder of a configuration that is not on any disk.
pub(crate) const FOLDER_IN_MEMORY: &str = "/root-module";

/// The services that the evaluator provides to built-in functions.
pub trait Host: AssumptionRecorder {
    /// The quirks of the release being simulated.
    fn quirks(&self) -> Quirks;

    /// When the call happens.
    fn moment(&self) -> CallTime;

    /// Counts `steps` against the limit on work.
    fn spend(&self, _steps: usize) -> Result<(), Limit> {
        Ok(())
    }

    /// Like [`Host::spend`], for work whose result is cached under `key`, so that repeating it is free.
    fn spend_on_cached(&self, _key: &str, _steps: usize) -> Result<(), Limit> {
        Ok(())
    }

    /// The absolute path of the root module.
    fn working_folder(&self) -> &str {
        FOLDER_IN_MEMORY
    }

    /// The bytes of a file, or `None` if there is no such file. Paths are relative to the root
    /// module.
    fn read_file(&self, path: &str) -> Result<Option<Arc<[u8]>>, FunctionError>;

    /// Every regular file under a folder, relative to it, with `/` between names.
    fn list_files(&self, folder: &str) -> Result<Vec<String>, FunctionError>;

    /// Evaluates `template` with the members of `variables` in scope. They may contain unknowns.
    fn render(&self, template: &str, variables: &Value) -> Result<Value, FunctionError>;
}
