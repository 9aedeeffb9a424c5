//! The [`Host`] that built-in functions run in. It tells them which release is simulated and when
//! the call happens, reads the configuration's files for them, and renders their templates.

use std::sync::Arc;

use super::environment::{ParsedTemplate, not_read};
use super::{ErrorKind, FileEnvironment, Unobserved, Work};
use crate::assumptions::{Assumption, AssumptionRecorder, Placeholders};
use crate::functions::{CallTime, FOLDER_IN_MEMORY, FunctionError, Host};
use crate::limits::{self, BYTES_PER_STEP, Limit};
use crate::semantics::{Quirks, Semantics};
use crate::source::{FileId, Span};
use crate::syntax;
use crate::value::{Digest, Value, is_made_up};

/// How deeply `templatefile` calls may nest. With the limit on the nesting of expressions, this
/// prevents a stack overflow.
const MAX_TEMPLATE_DEPTH: usize = 8;
/// The units of work charged for looking up a file, which takes several system calls.
const STEPS_PER_FILE: usize = 400;
const STEPS_PER_PUNCTUATION_MARK: usize = 4;

/// Extra functions that another tool, such as Terragrunt, provides.
pub trait Functions {
    /// Calls the function `name` with wholly known arguments. The error is a message for the user.
    fn call(&self, name: &str, arguments: &[Value], span: Span) -> Result<Value, String>;
}

/// What an evaluation can use besides the values of declarations.
#[derive(Clone)]
pub(crate) struct EvalHost<'a> {
    pub environment: Option<&'a FileEnvironment>,
    pub functions: Option<&'a dyn Functions>,
    pub semantics: Semantics,
    pub moment: CallTime,
    /// How many templates are being rendered around the current expression.
    pub template_depth: usize,
    pub work: Work,
}

impl Default for EvalHost<'_> {
    fn default() -> Self {
        let moment = CallTime { run: 0, entropy: Digest::default(), is_plan: false };
        EvalHost {
            environment: None,
            functions: None,
            semantics: Semantics::FIXED,
            moment,
            template_depth: 0,
            work: Work::default(),
        }
    }
}

impl<'a> EvalHost<'a> {
    /// Checks that `path` can be looked up, counts the cost, and returns the environment to look in.
    fn files_for(&self, path: &str) -> Result<&'a FileEnvironment, FunctionError> {
        let environment = self.environment.ok_or_else(|| not_read("named outside a module"))?;
        if is_made_up(path) {
            return Err(not_read("whose name is known only after apply"));
        }
        self.spend(STEPS_PER_FILE)?;
        Ok(environment)
    }

    /// The configuration's placeholder values. They are looked up by the span of the code that reads
    /// them, so this is `None` in a template file, whose spans are not in the configuration's sources.
    pub fn placeholders(&self) -> Option<&'a Placeholders> {
        self.environment.filter(|_| self.template_depth == 0).map(|it| &it.placeholders)
    }
}

impl AssumptionRecorder for EvalHost<'_> {
    fn assume(&self, assumption: Assumption) {
        self.work.assume(assumption);
    }
}

impl Host for EvalHost<'_> {
    fn quirks(&self) -> Quirks {
        self.semantics.quirks
    }

    fn moment(&self) -> CallTime {
        self.moment
    }

    fn spend(&self, steps: usize) -> Result<(), Limit> {
        self.work.spend(steps)
    }

    fn spend_on_cached(&self, key: &str, steps: usize) -> Result<(), Limit> {
        self.work.spend_on_cached(key, steps)
    }

    fn working_folder(&self) -> &str {
        self.environment.map_or(FOLDER_IN_MEMORY, FileEnvironment::working_folder)
    }

    fn read_file(&self, path: &str) -> Result<Option<Arc<[u8]>>, FunctionError> {
        let cached = self.environment.and_then(|it| it.cached_contents(path));
        let bytes = cached.map_or_else(|| self.files_for(path)?.read(path), Ok)?;
        self.spend(bytes.as_ref().map_or(0, |bytes| bytes.len() / BYTES_PER_STEP))?;
        Ok(bytes)
    }

    fn list_files(&self, folder: &str) -> Result<Vec<String>, FunctionError> {
        let files = self.files_for(folder)?.files_under(folder)?;
        self.spend(files.len() * STEPS_PER_FILE)?;
        Ok(files.iter().map(|file| file.to_string_lossy().replace('\\', "/")).collect())
    }

    fn render(&self, template: &str, variables: &Value) -> Result<Value, FunctionError> {
        if self.template_depth == MAX_TEMPLATE_DEPTH {
            return Err(FunctionError::Unsupported(
                format!("templates render each other {MAX_TEMPLATE_DEPTH} deep").into(),
            ));
        }
        let inner = EvalHost { template_depth: self.template_depth + 1, ..self.clone() };
        let compile = || {
            let punctuation = limits::punctuation(template);
            limits::PUNCTUATION.check(punctuation)?;
            let parsed = syntax::parse_template(template, FileId::default());
            let lowered = parsed.and_then(|expr| self.lower(&expr, variables));
            Ok(ParsedTemplate { lowered, steps: punctuation * STEPS_PER_PUNCTUATION_MARK })
        };
        let compiled = match self.environment.filter(|_| self.functions.is_none()) {
            Some(environment) => environment.template(template, variables, compile)?,
            None => Arc::new(compile()?),
        };
        // Parsing is charged even if it failed, since the error may be at the template's end.
        self.spend(compiled.steps)?;
        let lowered = compiled.lowered.as_ref().map_err(|it| it.clone().into());
        let rendered = lowered.and_then(|it| inner.run(it, variables, &mut Unobserved));
        let rendered = rendered.map_err(|error| match error.kind() {
            ErrorKind::TooLarge(limit) => FunctionError::TooLarge(limit),
            _ => FunctionError::Invalid(crate::message!(
                "in the template: ",
                error.fault().message.clone()
            )),
        })?;
        // A gap that arose inside the template has a span that no report can show, because templates
        // are not among the sources. Failing here makes the caller create a gap at the function call.
        match rendered
            .deep_marks()
            .gap
            .filter(|gap| Some(gap) != variables.deep_marks().gap.as_ref())
        {
            Some(gap) => Err(FunctionError::Unsupported(gap.reason.clone())),
            None => Ok(rendered),
        }
    }
}
