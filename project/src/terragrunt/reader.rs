//! Reads and parses the files of one unit, limits which files it may read, and holds the state that
//! is shared while they are evaluated.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::{Diagnostic, SpanError};
use tfchurn_sim::files::{NamedPaths, Package, PackageRequest, Tracking, Unavailable, Vfs};
use tfchurn_sim::guesses::GuessChoices;
use tfchurn_sim::limits;
use tfchurn_sim::source::{SourceFile, Sources, Span};
use tfchurn_sim::syntax::{self, Body};
use tfchurn_sim::value::{Digest, Privacy, Text, Value};

use super::json;
use crate::expressions::{GuessUses, GuessedInputs};
use crate::literals::without_literals;
use crate::paths::{is_variable_file, named_like};

pub(super) const UNIT_FILE: &str = "terragrunt.hcl";

/// The unit's file in `folder`. Terragrunt prefers the JSON form.
pub(super) fn unit_file(vfs: &Vfs, folder: &Path) -> Option<PathBuf> {
    ["terragrunt.hcl.json", UNIT_FILE]
        .map(|it| folder.join(it))
        .into_iter()
        .find(|it| vfs.is_file(it))
}

/// The outputs of a unit that another depends on.
#[derive(Default)]
pub(crate) struct DependencyOutputs {
    /// `None` if the outputs cannot be evaluated.
    pub known: Option<Value>,
    /// For each output that could be evaluated, a hash of its value and of how that was computed.
    /// `diff` compares these hashes to tell whether an output may change.
    pub formulas: BTreeMap<Text, Digest>,
    /// A hash of the files of the unit that is depended on. It is used for the outputs that are not
    /// in `formulas`, which are taken to be unchanged as long as the files are.
    pub files: Digest,
}

/// What the evaluation of a unit can use apart from the unit's files.
#[derive(Default)]
pub(crate) struct UnitSurroundings<'a> {
    /// Returns the outputs of the unit at a real path.
    pub outputs: Option<&'a dyn Fn(&Path) -> DependencyOutputs>,
    /// The environment variables of the process.
    pub process: Option<&'a BTreeMap<Text, Text>>,
    /// The environment variables that may not be read.
    pub withheld: Option<&'a BTreeSet<Text>>,
    /// The environment variables from the `env` of an `environment` block in `.tfchurn.hcl`. They
    /// override those of the process.
    pub declared_variables: Option<&'a BTreeMap<Text, Value>>,
    /// For each guess, such as an unset `get_env("STAGE")`, the values that it is taken not to
    /// have, because those values are tried in separate runs.
    pub excluded: GuessChoices,
    /// The value of `TF_DATA_DIR`: where `terraform init` keeps its files, if not in `.terraform`.
    pub tf_data_dir: Option<&'a Path>,
}

/// The state of reading one unit. All paths except `name` are real.
pub(super) struct Reader<'a> {
    pub vfs: &'a Vfs,
    /// The unit's folder, as the user spelled it.
    name: &'a Path,
    pub unit: PathBuf,
    pub checkout: Option<PathBuf>,
    pub surroundings: &'a UnitSurroundings<'a>,
    pub sources: RefCell<Sources>,
    /// The folders of the unit's dependencies. A value's `Origin` is an index into this list.
    pub dependencies: RefCell<Vec<PathBuf>>,
    /// Caches the results of `read_terragrunt_config`. An entry is `None` while its file is being read.
    pub configs: RefCell<BTreeMap<PathBuf, Option<Value>>>,
    pub guess_uses: RefCell<GuessUses>,
    /// The environment variables that were read and were set.
    pub process_variables: RefCell<BTreeSet<Text>>,
    /// The names of the `feature` blocks that were read.
    pub features: RefCell<BTreeSet<Text>>,
    /// Whether a real run may read other files than we did, because the path of an `include`
    /// depends on a guess or the unit has `feature` blocks.
    pub is_uncertain: Cell<bool>,
}

impl<'a> Reader<'a> {
    pub fn new(vfs: &'a Vfs, name: &'a Path, surroundings: &'a UnitSurroundings) -> Reader<'a> {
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
            features: RefCell::default(),
            is_uncertain,
        }
    }

    /// A hash of the repository's files that `value` mentions by paths that start at `from`. The reads
    /// are recorded, so a change to one of these files counts as a change to the unit.
    pub fn named_files(&self, from: &Path, value: &Value) -> Digest {
        let locate =
            |it: &Path| (self.may_read(it) || it.starts_with(&self.unit)).then(|| it.into());
        NamedPaths { vfs: self.vfs, from, locate: &locate }.digest(value)
    }

    pub fn guessed_inputs(&self) -> GuessedInputs<'_> {
        GuessedInputs { excluded: &self.surroundings.excluded, uses: &self.guess_uses }
    }

    /// The real path `path`, as messages show it.
    pub fn display_path(&self, path: &Path) -> PathBuf {
        named_like(self.vfs, path, self.name)
    }

    /// Returns the downloaded copy of the module address `source`, which is written in `file`. The
    /// address is not requested if it contains a value that is secret or is more private than
    /// `file`, such as an environment variable, because untrusted code could use the request to
    /// send that value to any host.
    pub fn package(&self, source: &Value, file: &Path) -> Result<Package, Unavailable> {
        let text = source.as_str().ok_or(Unavailable::NotFetched)?;
        if source.privacy() > self.privacy(file).min(Privacy::Uncommitted) {
            return Err(Unavailable::Failed(
                "it is made from the environment or from a file that is not committed, so it is not fetched".into(),
            ));
        }
        self.vfs.package(&PackageRequest::of(text))
    }

    /// Whether the unit may read `file`. Its code is untrusted, so it may read only files in its
    /// repository and downloaded modules. If the unit is not in a repository, it may read only HCL
    /// and variables files.
    pub fn may_read(&self, file: &Path) -> bool {
        match &self.checkout {
            _ if Package::top_containing(&self.vfs.real(file)).is_some() => true,
            Some(top) => Folder::new(self.vfs, top).is_in_repository(file),
            None => {
                let name = self.vfs.real(file).to_string_lossy().into_owned();
                name.trim_end_matches(".json").ends_with(".hcl") || is_variable_file(&name)
            }
        }
    }

    /// The contents of a file are secret if git ignores it.
    pub fn privacy(&self, file: &Path) -> Privacy {
        if self.vfs.tracking(file) == Tracking::Ignored { Privacy::Secret } else { Privacy::Public }
    }

    pub fn parse(&self, file: &Path) -> Result<Body, Diagnostic> {
        let display_path = self.display_path(file);
        let refusal = |why: &dyn std::fmt::Display| {
            Diagnostic::new(format!("cannot read `{}`: {why}", display_path.display()))
        };
        if !self.may_read(file) {
            return Err(refusal(&"it is outside the repository"));
        }
        let text = self.vfs.read_text(&display_path)?;
        limits::PUNCTUATION.check(limits::punctuation(&text)).map_err(|limit| refusal(&limit))?;
        let (real_path, is_secret) = (self.vfs.real(file), self.privacy(file) == Privacy::Secret);
        let id = self.sources.borrow_mut().add_file(SourceFile {
            path: display_path,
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

    pub fn failure(&self, fault: SpanError) -> Diagnostic {
        without_literals(fault.locate(&self.sources.borrow()))
    }

    /// An error that says why `value`, written at `span`, is not a string. `what` describes the value.
    pub fn not_text(&self, what: &str, value: &Value, span: Span) -> Diagnostic {
        let gap = value.deep_marks().gap;
        let (span, why) =
            gap.map_or((span, "it is not a string".into()), |it| (it.span, it.reason.clone()));
        self.failure(SpanError::new(span, format!("cannot work out {what}: {why}")))
    }
}
