//! A unit as a root module: its code, with its own files and the generated ones laid over it, and its inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_sim::config::{Config, Folder, tidy};
use tfchurn_sim::diagnostic::{Diagnostic, Fault};
use tfchurn_sim::scenario::VariableSource;
use tfchurn_sim::semantics::Quirks;
use tfchurn_sim::source::{Place, Span};
use tfchurn_sim::value::{Marks, Text, Value};
use walkdir::{DirEntry, WalkDir};

use super::file::{File, Setting};
use super::functions::UNIT_FILE;
use super::reader::{ENVIRONMENT, Outputs, Reader};
use super::source::{self, Code};
use super::stack::{self, Member};
use crate::expressions::Scope;
use crate::literals::without_literals;
use crate::paths::{real, relative};

const VALUES_FILE: &str = "terragrunt.values.hcl";

pub struct Unit {
    pub folder: Folder,
    pub code: Code,
    /// Of `terraform.source`.
    pub source: Option<Place>,
    /// What that comes to, unless it is a local path.
    pub(crate) source_value: Option<Text>,
    pub inputs: BTreeMap<Text, Input>,
    /// What could not be worked out, apart from single inputs.
    pub assumptions: Vec<(String, Assumption)>,
    /// The real paths that the generated files would have in the unit's folder.
    generated: BTreeSet<PathBuf>,
    /// Whether its folder is the user's, and what is read of it is what any real run reads.
    pub is_certain: bool,
    pub(crate) variable_files: Vec<PathBuf>,
    pub(crate) backend: Option<(Value, Value)>,
}

pub struct Input {
    /// Null if nothing is known of it.
    pub value: Value,
    pub place: Place,
    pub assumption: Option<Assumption>,
    /// The folder of the unit whose output it is made from.
    pub dependency: Option<PathBuf>,
    pub reads_environment: bool,
}

#[derive(Clone)]
pub struct Assumption {
    pub reason: String,
    pub place: Place,
}

/// A unit's file, evaluated, and the real path of the folder that it is in.
pub(super) fn read_file(reader: &Reader) -> Result<Option<(File, PathBuf)>, Diagnostic> {
    let (folder, values) = match stack::member_at(reader)? {
        Some(Member { template: Some(template), values, is_stack: false, .. }) => {
            (template, values)
        }
        Some(Member { template: None, .. }) => {
            let message = format!(
                "`{}` has a source that is not downloaded",
                reader.shown(&reader.unit).display()
            );
            return Err(Diagnostic::new(message).with_help("run `terragrunt stack generate`"));
        }
        _ if !reader.unit.join(UNIT_FILE).is_file() => return Ok(None),
        _ => (reader.unit.clone(), own_values(reader)?),
    };
    Ok(Some((File::read(reader, &folder.join(UNIT_FILE), &reader.unit, &values)?, folder)))
}

fn own_values(reader: &Reader) -> Result<Value, Diagnostic> {
    let file = reader.unit.join(VALUES_FILE);
    let body = file.is_file().then(|| reader.parse(&file)).transpose()?.unwrap_or_default();
    let scope = Scope::new(&reader.unit, Vec::new(), None);
    Ok(Value::object(
        body.attributes.iter().map(|it| (it.name.text.clone(), scope.value(&it.value))),
    ))
}

/// `own` is the folder of the unit's files.
pub(super) fn find_code(
    reader: &Reader,
    file: &File,
    own: &Path,
) -> Result<(PathBuf, Code), Diagnostic> {
    let Some(Setting { value, span }) = file.sources.first() else {
        return Ok((own.into(), Code::Local));
    };
    let find = |it: &Value| {
        [&reader.unit, own].iter().find_map(|folder| source::find(it.as_str()?, folder))
    };
    let is_local = value.as_str().is_some_and(source::is_local);
    let other = || {
        file.sources
            .iter()
            .filter(|_| !is_local)
            .find_map(|it| Some((find(&it.value)?.0, Code::OtherVersion)))
    };
    let missing = |message: &str| {
        without_literals(Fault::new(*span, message).locate(&reader.sources.borrow()))
    };
    find(value).or_else(other).ok_or_else(|| match value.as_str() {
        None => reader.not_text("the unit's source", value, *span),
        Some(_) if is_local => missing("the unit's source has no .tf file"),
        Some(_) => missing("this version of the unit's source is not downloaded")
            .with_help("run `terragrunt init -backend=false` in the unit"),
    })
}

impl Unit {
    /// `None` if `folder` is no unit.
    pub(crate) fn read(folder: &Path, outputs: Outputs) -> Result<Option<Unit>, Diagnostic> {
        let reader = Reader::new(folder, outputs);
        let Some((file, own)) = read_file(&reader)? else { return Ok(None) };
        let (root, code) = find_code(&reader, &file, &own)?;
        let outermost = file
            .included
            .iter()
            .filter_map(|it| it.parent())
            .chain([&*reader.unit])
            .min_by_key(|it| it.iter().count());
        let top = reader.checkout.as_deref().or(outermost).filter(|it| it.parent().is_some());
        let maker = Maker {
            reader: &reader,
            top: top.map(|it| (it.to_string_lossy().into(), relative(it, &root))),
        };
        let source = file.sources.first();
        let is_plain = |it: &Value| it.deep_marks().is_empty();
        let unknown = file.unknown_inputs.iter().chain(&file.variable_files);
        let mut unit = Unit {
            folder: if root == reader.unit {
                Folder::on_disk(folder)
            } else {
                with_own_files(Folder::on_disk(reader.shown(&root)).with_home(folder), &own)
            },
            source: source.map(|it| maker.place(it.span)),
            source_value: source
                .filter(|_| code != Code::Local)
                .and_then(|it| it.value.as_text().cloned()),
            inputs: file
                .inputs
                .iter()
                .map(|(name, it)| (name.clone(), maker.input(name, it)))
                .collect(),
            assumptions: unknown
                .clone()
                .filter_map(|it| Some(("some inputs".into(), maker.assumption(it)?)))
                .collect(),
            generated: BTreeSet::new(),
            is_certain: own == reader.unit
                && code == Code::Local
                && !reader.is_uncertain.get()
                && unknown.chain(source.map(|it| &it.value)).all(is_plain),
            variable_files: file
                .variable_files
                .iter()
                .filter_map(|it| maker.variable_file(it.as_str()?, &root))
                .collect(),
            backend: file.backend.clone(),
            code,
        };
        for generated in file.generated.values() {
            let Some(path) = generated
                .path()
                .filter(|it| !(generated.spares_a_file() && unit.folder.has_file(it)))
            else {
                continue;
            };
            let subject = format!("the generated file {}", path.display());
            unit.assumptions.extend(maker.assumption(&generated.settings).map(|it| (subject, it)));
            if let Some(text) = &generated.text {
                unit.folder = unit.folder.with_from_home(path, maker.portable(text));
                unit.generated.insert(tidy(&reader.unit.join(path)));
            }
        }
        Ok(Some(unit))
    }

    /// Leaves out what we assumed and `config` would refuse, so that the search invents it.
    pub(crate) fn variable_sources(&self, config: &Config) -> Vec<VariableSource> {
        let fits = |name: &Text, input: &Input| {
            let is_own = input.assumption.is_none() && input.dependency.is_none();
            config
                .root_variable(name)
                .is_some_and(|it| is_own || it.constraint.admit(&input.value, Quirks::NONE).is_ok())
        };
        let given = self.inputs.iter().filter(|(name, it)| !it.value.is_null() && fits(name, it));
        let inputs = given.map(|(name, it)| VariableSource::Input {
            name: name.clone(),
            value: it.value.clone(),
        });
        inputs.chain(self.variable_files.iter().cloned().map(VariableSource::File)).collect()
    }

    /// Whether a change to the file at the real path `file` would last.
    pub fn keeps(&self, file: &Path) -> bool {
        !self.generated.contains(file) && file.iter().all(|it| it != stack::STACK_FOLDER)
    }

    /// Whether every real run gives the variable `name` the value that it has here.
    pub fn is_sure_of(&self, name: &str) -> bool {
        let is_own = |it: &Input| {
            it.assumption.is_none() && it.dependency.is_none() && !it.reads_environment
        };
        self.is_certain && self.inputs.get(name).is_none_or(is_own)
    }
}

/// Terragrunt copies them over the code.
fn with_own_files(code: Folder, own: &Path) -> Folder {
    let is_own = |it: &DirEntry| {
        let is_other = || {
            it.file_name().to_string_lossy().starts_with('.') || it.path().join(UNIT_FILE).exists()
        };
        it.depth() == 0 || !it.file_type().is_dir() || !is_other()
    };
    let files: Vec<DirEntry> =
        WalkDir::new(own).into_iter().filter_entry(is_own).flatten().collect();
    let unit = Folder::on_disk(own);
    let read = |it: &DirEntry| {
        let path = it.path().strip_prefix(own).ok().filter(|it| unit.is_in_repository(it))?;
        Some((path.to_owned(), unit.read(path).ok()?))
    };
    files
        .iter()
        .filter_map(read)
        .fold(code, |code, (path, bytes)| code.with_from_home(&path, bytes))
}

struct Maker<'a> {
    reader: &'a Reader<'a>,
    /// The top of the repository as an absolute path, and as seen from the code.
    top: Option<(String, String)>,
}

impl Maker<'_> {
    fn place(&self, span: Span) -> Place {
        self.reader.sources.borrow().place(span)
    }

    fn assumption(&self, value: &Value) -> Option<Assumption> {
        let gap = value.deep_marks().gap?;
        Some(Assumption { reason: self.portable(&gap.reason), place: self.place(gap.span) })
    }

    fn input(&self, name: &str, Setting { value, span }: &Setting) -> Input {
        let (origins, dependencies) =
            (value.deep_marks().origins, self.reader.dependencies.borrow());
        Input {
            value: if value.is_unknown() {
                Value::NULL
            } else {
                self.plain(name, &value.edit_marks(&|it| *it = Marks::default()))
            },
            place: self.place(*span),
            assumption: self.assumption(value),
            dependency: origins
                .iter()
                .find_map(|it| dependencies.get(it.0 as usize))
                .map(|it| self.reader.shown(it)),
            reads_environment: origins.contains(&ENVIRONMENT),
        }
    }

    fn plain(&self, name: &str, value: &Value) -> Value {
        let mut at = 0;
        match value.as_str() {
            Some(text) => Value::string(&self.portable(text)),
            None if value.is_unknown() => Value::opaque(name, &[]),
            None => value.map_children(|it| {
                at += 1;
                self.plain(&format!("{name}.{at}"), it)
            }),
        }
    }

    /// With paths that are the same in every copy of the repository.
    fn portable(&self, text: &str) -> String {
        self.top
            .as_ref()
            .map_or(text.into(), |(absolute, from_code)| text.replace(absolute, from_code))
    }

    fn variable_file(&self, path: &str, root: &Path) -> Option<PathBuf> {
        let file = [&*self.reader.unit, root]
            .map(|it| tidy(&it.join(path)))
            .into_iter()
            .find(|it| it.is_file())?;
        self.reader.may_read(&file).then(|| self.reader.shown(&real(&file)))
    }
}
