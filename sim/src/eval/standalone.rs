//! Evaluates expressions outside any module, such as Terragrunt's, which may call extra functions.

use std::path::PathBuf;

use super::{EvalHost, FileEnvironment, Functions, Observer};
use crate::diagnostic::SpanError;
use crate::folder::Folder;
use crate::syntax::Expr;
use crate::value::Value;

/// An evaluator that can read files but has no configuration.
pub struct Standalone(FileEnvironment);

impl Standalone {
    /// An evaluator whose `file()` calls are relative to `folder`. They may read only within the
    /// repository that contains `folder`, or within one of `extra_folders`.
    pub fn new(folder: Folder, extra_folders: Vec<PathBuf>) -> Standalone {
        Standalone(FileEnvironment::new(folder, extra_folders, false, None))
    }

    /// Evaluates `expr`, which may refer only to the members of `variables`.
    pub fn evaluate(
        &self,
        expr: &Expr,
        variables: &Value,
        functions: Option<&dyn Functions>,
        observer: &mut dyn Observer,
    ) -> Result<Value, SpanError> {
        let surroundings =
            EvalHost { environment: Some(&self.0), functions, ..EvalHost::default() };
        surroundings
            .evaluate_observed(expr, variables, observer)
            .map_err(|error| error.fault().clone())
    }
}
