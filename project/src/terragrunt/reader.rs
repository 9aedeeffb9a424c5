//! The files that one unit is read from.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::{Diagnostic, Fault};
use tfchurn_sim::limits;
use tfchurn_sim::source::{Sources, Span};
use tfchurn_sim::syntax::{self, Body};
use tfchurn_sim::value::{Origin, Value};

use crate::literals::without_literals;
use crate::paths::{checkout_of, named_like, real};

/// Marks a value that came from an environment variable. Any other origin is a dependency.
pub(super) const ENVIRONMENT: Origin = Origin(u32::MAX);

/// Gives the outputs of the unit in a folder, if they can be worked out.
pub(crate) type Outputs<'a> = &'a dyn Fn(&Path) -> Option<Value>;

/// All paths but `name` are real.
pub(super) struct Reader<'a> {
    /// The unit's folder as its user names it.
    name: &'a Path,
    pub unit: PathBuf,
    pub checkout: Option<PathBuf>,
    pub outputs: Outputs<'a>,
    pub sources: RefCell<Sources>,
    /// The folders of the units that origins stand for.
    pub dependencies: RefCell<Vec<PathBuf>>,
    /// What `read_terragrunt_config` gave. `None` while a file is being read.
    pub configs: RefCell<BTreeMap<PathBuf, Option<Value>>>,
    /// Whether a real run may well read other files, or get other inputs from them.
    pub is_uncertain: Cell<bool>,
}

impl<'a> Reader<'a> {
    pub fn new(name: &'a Path, outputs: Outputs<'a>) -> Reader<'a> {
        let (unit, (sources, dependencies, configs, is_uncertain)) =
            (real(name), Default::default());
        Reader {
            checkout: checkout_of(&unit),
            name,
            unit,
            outputs,
            sources,
            dependencies,
            configs,
            is_uncertain,
        }
    }

    pub fn shown(&self, path: &Path) -> PathBuf {
        named_like(path, self.name)
    }

    /// Checked code may be anyone's, so it reads nothing outside its repository.
    pub fn may_read(&self, file: &Path) -> bool {
        match &self.checkout {
            Some(top) => Folder::on_disk(top).is_in_repository(file),
            None => real(file).extension().is_some_and(|it| it == "hcl" || it == "tfvars"),
        }
    }

    pub fn parse(&self, file: &Path) -> Result<Body, Diagnostic> {
        let shown = self.shown(file);
        let refusal = |why: &dyn std::fmt::Display| {
            Diagnostic::new(format!("cannot read `{}`: {why}", shown.display()))
        };
        if !self.may_read(file) {
            return Err(refusal(&"it is outside the repository"));
        }
        let text = Folder::on_disk("").read_text(&shown)?;
        limits::PUNCTUATION.check(limits::punctuation(&text)).map_err(|limit| refusal(&limit))?;
        let is_json = file.extension().is_some_and(|it| it == "json");
        let id = self.sources.borrow_mut().add(shown, text.as_str().into());
        let body = if is_json {
            syntax::parse_json_values(&text, id)
        } else {
            syntax::parse_body(&text, id)
        };
        body.map_err(|fault| without_literals(fault.locate(&self.sources.borrow())))
    }

    /// Says why `value`, which `what` names and which is written at `span`, is no text.
    pub fn not_text(&self, what: &str, value: &Value, span: Span) -> Diagnostic {
        let gap = value.deep_marks().gap;
        let (span, why) =
            gap.as_ref().map_or((span, "it is not a string"), |it| (it.span, &it.reason));
        let fault = Fault::new(span, format!("cannot work out {what}: {why}"));
        without_literals(fault.locate(&self.sources.borrow()))
    }
}
