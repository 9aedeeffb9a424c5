//! What functions see of the world: the semantics, the moment, and the configuration's files.

use std::sync::Arc;

use super::environment::{Template, refusal};
use super::{Environment, ErrorKind, Unobserved, Work};
use crate::assumptions::{Assumption, Placeholders, Record};
use crate::functions::{FOLDER_IN_MEMORY, Failure, Host, Moment};
use crate::limits::{self, BYTES_PER_STEP, Limit};
use crate::semantics::{Quirks, Semantics};
use crate::source::{FileId, Span};
use crate::syntax;
use crate::value::{Digest, Value, is_made_up};

/// A template may render another. With the limit on nesting, this bounds the stack.
const DEEPEST_TEMPLATE: usize = 8;
/// Finding a file takes several system calls.
const STEPS_PER_FILE: usize = 400;
const STEPS_PER_PUNCTUATION_MARK: usize = 4;

/// Functions that Terraform lacks.
pub trait Functions {
    /// The arguments are wholly known.
    fn call(&self, name: &str, arguments: &[Value], span: Span) -> Result<Value, String>;
}

#[derive(Clone)]
pub(crate) struct Surroundings<'a> {
    pub environment: Option<&'a Environment>,
    pub functions: Option<&'a dyn Functions>,
    pub semantics: Semantics,
    pub moment: Moment,
    pub templates_deep: usize,
    pub work: Work,
}

impl Default for Surroundings<'_> {
    fn default() -> Self {
        let moment = Moment { run: 0, entropy: Digest::default(), is_plan: false };
        Surroundings {
            environment: None,
            functions: None,
            semantics: Semantics::FIXED,
            moment,
            templates_deep: 0,
            work: Work::default(),
        }
    }
}

impl<'a> Surroundings<'a> {
    /// The files that `path` may be among, once the search for it is paid for.
    fn files_for(&self, path: &str) -> Result<&'a Environment, Failure> {
        let environment = self.environment.ok_or_else(|| refusal("named outside a module"))?;
        if is_made_up(path) {
            return Err(refusal("whose name is known only after apply"));
        }
        self.spend(STEPS_PER_FILE)?;
        Ok(environment)
    }

    /// `None` in a template, whose places are not in the configuration's files.
    pub fn placeholders(&self) -> Option<&'a Placeholders> {
        self.environment.filter(|_| self.templates_deep == 0).map(|it| &it.placeholders)
    }
}

impl Record for Surroundings<'_> {
    fn assume(&self, assumption: Assumption) {
        self.work.assume(assumption);
    }
}

impl Host for Surroundings<'_> {
    fn quirks(&self) -> Quirks {
        self.semantics.quirks
    }

    fn moment(&self) -> Moment {
        self.moment
    }

    fn spend(&self, steps: usize) -> Result<(), Limit> {
        self.work.spend(steps)
    }

    fn spend_on_cached(&self, key: &str, steps: usize) -> Result<(), Limit> {
        self.work.spend_on_cached(key, steps)
    }

    fn working_folder(&self) -> &str {
        self.environment.map_or(FOLDER_IN_MEMORY, Environment::working_folder)
    }

    fn read_file(&self, path: &str) -> Result<Option<Arc<[u8]>>, Failure> {
        let kept = self.environment.and_then(|it| it.already_read(path));
        let bytes = kept.map_or_else(|| self.files_for(path)?.read(path), Ok)?;
        self.spend(bytes.as_ref().map_or(0, |bytes| bytes.len() / BYTES_PER_STEP))?;
        Ok(bytes)
    }

    fn list_files(&self, folder: &str) -> Result<Vec<String>, Failure> {
        let files = self.files_for(folder)?.files_under(folder)?;
        self.spend(files.len() * STEPS_PER_FILE)?;
        Ok(files.iter().map(|file| file.to_string_lossy().replace('\\', "/")).collect())
    }

    fn render(&self, template: &str, variables: &Value) -> Result<Value, Failure> {
        if self.templates_deep == DEEPEST_TEMPLATE {
            return Err(Failure::Unsupported(
                format!("templates render each other {DEEPEST_TEMPLATE} deep").into(),
            ));
        }
        let inner = Surroundings { templates_deep: self.templates_deep + 1, ..self.clone() };
        let compile = || {
            let punctuation = limits::punctuation(template);
            limits::PUNCTUATION.check(punctuation)?;
            let parsed = syntax::parse_template(template, FileId::default());
            let lowered = parsed.and_then(|expr| self.lower(&expr, variables));
            Ok(Template { lowered, steps: punctuation * STEPS_PER_PUNCTUATION_MARK })
        };
        let compiled = match self.environment.filter(|_| self.functions.is_none()) {
            Some(environment) => environment.template(template, variables, compile)?,
            None => Arc::new(compile()?),
        };
        // A template that fails at its end has been parsed all the same.
        self.spend(compiled.steps)?;
        let lowered = compiled.lowered.as_ref().map_err(|it| it.clone().into());
        let rendered = lowered.and_then(|it| inner.run(it, variables, &mut Unobserved));
        let rendered = rendered.map_err(|error| match error.kind() {
            ErrorKind::TooLarge(limit) => Failure::TooLarge(limit),
            _ => Failure::Invalid(crate::message!(
                "in the template: ",
                error.fault().message.clone()
            )),
        })?;
        // The gap's place is in the template, which is not among the sources.
        match rendered
            .deep_marks()
            .gap
            .filter(|gap| Some(gap) != variables.deep_marks().gap.as_ref())
        {
            Some(gap) => Err(Failure::Unsupported(gap.reason.clone())),
            None => Ok(rendered),
        }
    }
}
