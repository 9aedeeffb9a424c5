//! The files that one unit is read from, and what it can see beyond them.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::{Diagnostic, Fault};
use tfchurn_sim::files::{Package, Request, Tracking, Unavailable, Vfs};
use tfchurn_sim::guesses::Choices;
use tfchurn_sim::limits;
use tfchurn_sim::source::{SourceFile, Sources, Span};
use tfchurn_sim::syntax::{self, Body};
use tfchurn_sim::value::{Digest, Privacy, Text, Value};

use super::json;
use crate::expressions::GuessUses;
use crate::literals::without_literals;
use crate::paths::{is_variable_file, named_like};

pub(super) const UNIT_FILE: &str = "terragrunt.hcl";

/// Terragrunt prefers the JSON form.
pub(super) fn unit_file(vfs: &Vfs, folder: &Path) -> Option<PathBuf> {
    ["terragrunt.hcl.json", UNIT_FILE]
        .map(|it| folder.join(it))
        .into_iter()
        .find(|it| vfs.is_file(it))
}

/// What another unit gives.
#[derive(Default)]
pub(crate) struct Outputs {
    /// `None` if they cannot be worked out.
    pub known: Option<Value>,
    /// For each output that was evaluated, a hash of how it is made.
    pub formulas: BTreeMap<Text, Digest>,
    /// A hash of that unit's files, which stands for the other outputs.
    pub files: Digest,
}

#[derive(Default)]
pub(crate) struct Surroundings<'a> {
    /// By the real path of a unit.
    pub outputs: Option<&'a dyn Fn(&Path) -> Outputs>,
    /// The variables of the process.
    pub process: Option<&'a BTreeMap<Text, Text>>,
    /// Those of them that are not to be read.
    pub withheld: Option<&'a BTreeSet<Text>>,
    /// Those that an environment sets, which are stronger.
    pub chosen: Option<&'a BTreeMap<Text, Value>>,
    pub excluded: Choices,
    pub data_folder: Option<&'a Path>,
}

/// All paths but `name` are real.
pub(super) struct Reader<'a> {
    pub vfs: &'a Vfs,
    /// The unit's folder as its user names it.
    name: &'a Path,
    pub unit: PathBuf,
    pub checkout: Option<PathBuf>,
    pub surroundings: &'a Surroundings<'a>,
    pub sources: RefCell<Sources>,
    /// The folders of the units that origins stand for.
    pub dependencies: RefCell<Vec<PathBuf>>,
    /// What `read_terragrunt_config` gave. `None` while a file is being read.
    pub configs: RefCell<BTreeMap<PathBuf, Option<Value>>>,
    pub guess_uses: RefCell<GuessUses>,
    /// The variables of the process that were set, and were read.
    pub process_variables: RefCell<BTreeSet<Text>>,
    /// Whether a real run may well read other files.
    pub is_uncertain: Cell<bool>,
}

impl<'a> Reader<'a> {
    pub fn new(vfs: &'a Vfs, name: &'a Path, surroundings: &'a Surroundings) -> Reader<'a> {
        let (unit, checkout) = (vfs.real(name), vfs.checkout_of(name));
        let (sources, dependencies, configs, guess_uses, process_variables, is_uncertain) =
            Default::default();
        Reader {
            vfs,
            name,
            unit,
            checkout,
            surroundings,
            sources,
            dependencies,
            configs,
            guess_uses,
            process_variables,
            is_uncertain,
        }
    }

    pub fn shown(&self, path: &Path) -> PathBuf {
        named_like(self.vfs, path, self.name)
    }

    /// The downloaded copy of `source`, which is written in `file`. One that is made from something
    /// more private than that file could carry a secret to any host, so it is not asked for.
    pub fn package(&self, source: &Value, file: &Path) -> Result<Package, Unavailable> {
        let text = source.as_str().ok_or(Unavailable::NotFetched)?;
        if source.privacy() > self.privacy(file).min(Privacy::Uncommitted) {
            return Err(Unavailable::Failed(
                "it is made from the environment or from a file that is not committed, so it is not fetched".into(),
            ));
        }
        self.vfs.package(&Request::of(text))
    }

    /// Checked code may be anyone's, so it reads nothing outside its repository and the downloads.
    pub fn may_read(&self, file: &Path) -> bool {
        match &self.checkout {
            _ if Package::holding(&self.vfs.real(file)).is_some() => true,
            Some(top) => Folder::new(self.vfs, top).is_in_repository(file),
            None => {
                let name = self.vfs.real(file).to_string_lossy().into_owned();
                name.trim_end_matches(".json").ends_with(".hcl") || is_variable_file(&name)
            }
        }
    }

    /// Who may see what the file holds.
    pub fn privacy(&self, file: &Path) -> Privacy {
        if self.vfs.tracking(file) == Tracking::Ignored { Privacy::Secret } else { Privacy::Public }
    }

    pub fn parse(&self, file: &Path) -> Result<Body, Diagnostic> {
        let shown = self.shown(file);
        let refusal = |why: &dyn std::fmt::Display| {
            Diagnostic::new(format!("cannot read `{}`: {why}", shown.display()))
        };
        if !self.may_read(file) {
            return Err(refusal(&"it is outside the repository"));
        }
        let text = self.vfs.read_text(&shown)?;
        limits::PUNCTUATION.check(limits::punctuation(&text)).map_err(|limit| refusal(&limit))?;
        let (real_path, is_secret) = (self.vfs.real(file), self.privacy(file) == Privacy::Secret);
        let id = self.sources.borrow_mut().add_file(SourceFile {
            path: shown,
            real_path,
            text: text.as_str().into(),
            is_secret,
        });
        let body = match file.to_string_lossy() {
            name if name.ends_with(".hcl.json") => {
                syntax::parse_json_templates(&text, id).map(json::with_blocks)
            }
            name if name.ends_with(".json") => syntax::parse_json_values(&text, id),
            _ => syntax::parse_body(&text, id),
        };
        body.map_err(|fault| self.failure(fault))
    }

    pub fn failure(&self, fault: Fault) -> Diagnostic {
        without_literals(fault.locate(&self.sources.borrow()))
    }

    /// Says why `value`, which `what` names and which is written at `span`, is no text.
    pub fn not_text(&self, what: &str, value: &Value, span: Span) -> Diagnostic {
        let gap = value.deep_marks().gap;
        let (span, why) =
            gap.map_or((span, "it is not a string".into()), |it| (it.span, it.reason.clone()));
        self.failure(Fault::new(span, format!("cannot work out {what}: {why}")))
    }
}
