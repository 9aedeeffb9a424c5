//! A unit as a root module: its code, with its own files and the generated ones laid over it, and its inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_sim::config::{Config, Folder, tidy};
use tfchurn_sim::diagnostic::{Diagnostic, Fault};
use tfchurn_sim::files::{Unavailable, Vfs};
use tfchurn_sim::guesses::fingerprint;
use tfchurn_sim::plan::Inputs;
use tfchurn_sim::scenario::{VariableSource, from_input};
use tfchurn_sim::semantics::Quirks;
use tfchurn_sim::source::{Place, Sources, Span};
use tfchurn_sim::value::{Digest, Marks, Privacy, Text, Value};

use super::arguments::Arguments;
use super::file::{File, Setting, Unread};
use super::parsing;
use super::reader::{Reader, Surroundings, UNIT_FILE, unit_file};
use super::source::{self, Code};
use super::stack::{self, Member};
use crate::expressions::{GuessUses, Scope};
use crate::paths::relative;

const VALUES_FILE: &str = "terragrunt.values.hcl";
/// Terragrunt passes its null inputs in this file, since the environment cannot hold a null.
const NULLS_FILE: &str = ".terragrunt-null-vars.auto.tfvars.json";

pub struct Unit {
    pub folder: Folder,
    pub code: Code,
    /// Of `terraform.source`.
    pub source: Option<Place>,
    /// What that comes to, unless it is a local path.
    pub remote_source: Option<Text>,
    pub inputs: BTreeMap<Text, Input>,
    /// What could not be worked out or is not read, apart from single inputs, by what a report calls it.
    pub assumptions: BTreeMap<String, Assumption>,
    /// Whether its folder is the user's, and what is read of it is what any real run reads.
    pub is_certain: bool,
    pub guess_uses: GuessUses,
    /// Where `terragrunt init` has installed modules and providers, from the code.
    pub installed_in: Option<PathBuf>,
    /// A fingerprint of its `iam_role`.
    pub iam_role: Option<Digest>,
    pub(crate) workspace: Option<Text>,
    pub(crate) remote_state: Option<RemoteState>,
    /// The real paths of the folders whose `terragrunt.hcl` it includes.
    pub(crate) included_units: Vec<PathBuf>,
    /// The variables of the process that are set, and that it reads.
    pub(crate) process_variables: BTreeSet<Text>,
    /// Terragrunt's own files.
    pub sources: Sources,
    /// The real paths that the generated files would have in the unit's folder.
    generated: BTreeSet<PathBuf>,
    arguments: Vec<VariableSource>,
}

pub struct Input {
    /// Null if nothing is known of it.
    pub value: Value,
    pub place: Place,
    pub assumption: Option<Assumption>,
    /// The folder of the unit whose output it is made from.
    pub dependency: Option<PathBuf>,
    /// With its gaps, guesses and privacy.
    marked: Value,
}

#[derive(Clone)]
pub struct Assumption {
    pub reason: String,
    pub place: Place,
    /// Equal in two versions if the change does not reach it.
    pub fingerprint: Digest,
}

/// A unit's file, evaluated, and the real path of the folder that it is in.
fn read_file(reader: &Reader) -> Result<Option<(File, PathBuf)>, Diagnostic> {
    let member = stack::member_at(reader)?;
    let (folder, values) = match &member {
        Some(Member { template: Some(template), values, is_stack: false, .. }) => {
            (template.clone(), values.clone())
        }
        Some(Member { template: None, .. }) => {
            let message = format!(
                "`{}` has a source that is not downloaded",
                reader.shown(&reader.unit).display()
            );
            return Err(Diagnostic::new(message)
                .with_help("give `--fetch`, or run `terragrunt stack generate`"));
        }
        _ if unit_file(reader.vfs, &reader.unit).is_none() => return Ok(None),
        _ => (reader.unit.clone(), own_values(reader)?),
    };
    let file = unit_file(reader.vfs, &folder).unwrap_or(folder.join(UNIT_FILE));
    let autoinclude = member.and_then(|it| it.autoinclude(reader));
    Ok(Some((parsing::read(reader, &file, &reader.unit, &values, autoinclude)?, folder)))
}

fn own_values(reader: &Reader) -> Result<Value, Diagnostic> {
    let file = reader.unit.join(VALUES_FILE);
    let body =
        reader.vfs.is_file(&file).then(|| reader.parse(&file)).transpose()?.unwrap_or_default();
    let scope = Scope::new(reader.vfs, &reader.unit, Vec::new(), None);
    let values = body.attributes.iter().map(|it| (it.name.text.clone(), scope.value(&it.value)));
    Ok(Value::object(values.map(|(name, it)| (name, it.with_privacy(reader.privacy(&file))))))
}

/// `own` is the folder of the unit's files.
fn find_code(reader: &Reader, file: &File, own: &Path) -> (PathBuf, Code) {
    let Some(Setting { value, span }) = file.sources.first() else {
        return (own.into(), Code::Local);
    };
    let places = [&reader.unit, own];
    let find = |it: &Value| {
        places.iter().find_map(|folder| source::find(reader.vfs, it.as_str()?, folder))
    };
    if let Some(found) = find(value) {
        return found;
    }
    let missing = |message: &str| reader.failure(Fault::new(*span, message));
    if value.as_str().is_some_and(source::is_local) {
        return (own.into(), Code::Missing(missing("the unit's source has no .tf file")));
    }
    let in_working_tree = |it: &Value| {
        places.iter().find_map(|folder| source::in_working_tree(reader.vfs, it.as_str()?, folder))
    };
    // With no `ref`, the repository's own code is another in each version of it.
    let is_own =
        value.as_str().is_some_and(|it| !it.contains("ref=")) && in_working_tree(value).is_some();
    let package = if is_own {
        Err(Unavailable::NotFetched)
    } else {
        reader.package(value, &own.join(UNIT_FILE))
    };
    let unavailable = match package {
        Ok(package) => return (reader.vfs.real(&package.folder()), Code::Downloaded),
        Err(why) => why,
    };
    let other = file
        .sources
        .iter()
        .find_map(|it| find(&it.value).map(|it| it.0).or_else(|| in_working_tree(&it.value)));
    other.map(|it| (it, Code::OtherVersion)).unwrap_or_else(|| {
        let why = match (value.as_str(), unavailable) {
            (None, _) => reader.not_text("the unit's source", value, *span),
            (_, Unavailable::Failed(why)) => {
                missing(&format!("the unit's source is not here: {why}"))
            }
            (_, Unavailable::NotFetched) => missing(
                "this version of the unit's source is not downloaded",
            )
            .with_help("give `--fetch`, or run `terragrunt init -backend=false` in the unit"),
        };
        (own.into(), Code::Missing(why))
    })
}

impl Unit {
    /// `None` if `folder` is no unit.
    pub(crate) fn read(
        vfs: &Vfs,
        folder: &Path,
        surroundings: &Surroundings,
    ) -> Result<Option<Unit>, Diagnostic> {
        let reader = Reader::new(vfs, folder, surroundings);
        let Some((file, own)) = read_file(&reader)? else { return Ok(None) };
        let (root, code) = find_code(&reader, &file, &own);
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
        let files = match root == reader.unit {
            true => Folder::new(vfs, folder),
            false => {
                Folder::new(vfs, reader.shown(&root)).of_unit(folder.into(), reader.shown(&own))
            }
        };
        let arguments = Arguments::of(&file.extra_arguments, |path| {
            let real =
                Some(files.real_path(path)).filter(|it| vfs.is_file(it) && reader.may_read(it));
            real.map(|it| reader.shown(&it))
        });
        let source = file.sources.first();
        let address = source.and_then(|it| it.value.as_text());
        let data_folder = surroundings.data_folder.unwrap_or(Path::new(".terraform"));
        let working =
            source::working_folder(vfs, address.map_or("", |it| it), &reader.unit, data_folder);
        let mut unit = Unit {
            folder: files,
            source: source.map(|it| maker.place(it.span)),
            remote_source: address.filter(|it| !source::is_local(it)).cloned(),
            inputs: file
                .inputs
                .iter()
                .map(|(name, it)| (name.clone(), maker.input(name, it)))
                .collect(),
            assumptions: maker.assumptions(&file, &arguments.unread),
            is_certain: false,
            guess_uses: reader.guess_uses.take(),
            installed_in: working
                .filter(|_| !matches!(code, Code::Downloaded))
                .map(|it| relative(&it, &root).into()),
            iam_role: file.iam_role.as_ref().map(|it| fingerprint(&it.value)),
            workspace: arguments.workspace,
            remote_state: file.remote_state.as_ref().and_then(|it| maker.remote_state(it)),
            included_units: (file.included.iter().filter_map(|it| {
                Some(it.parent()?.into())
                    .filter(|_| unit_file(vfs, it.parent().unwrap_or(it)).as_ref() == Some(it))
            }))
            .collect(),
            process_variables: reader.process_variables.take(),
            sources: reader.sources.borrow().clone(),
            generated: BTreeSet::new(),
            arguments: arguments.sources,
            code,
        };
        unit.is_certain = own == reader.unit
            && matches!(unit.code, Code::Local)
            && !reader.is_uncertain.get()
            && unit.assumptions.is_empty()
            && source.is_none_or(|it| it.value.deep_marks().is_empty());
        unit.generate(&file, &maker);
        Ok(Some(unit))
    }

    fn generate(&mut self, file: &File, maker: &Maker) {
        for generated in file.generated.values() {
            let Some(path) = generated
                .path()
                .filter(|it| !(generated.spares_a_file() && self.folder.has_file(it)))
            else {
                continue;
            };
            let subject = format!("the generated file {}", path.display());
            self.assumptions.extend(maker.assumption(&generated.settings).map(|it| (subject, it)));
            if let Some(text) = &generated.text {
                self.folder = self.folder.clone().with_generated(
                    path,
                    &maker.portable(text),
                    generated.settings.privacy(),
                );
                self.generated.insert(tidy(&maker.reader.unit.join(path)));
            }
        }
        let nulls = self
            .inputs
            .iter()
            .filter(|it| it.1.marked.is_null())
            .map(|it| (it.0.clone(), Value::NULL));
        let nulls = Value::object(nulls);
        if !nulls.children().is_empty() {
            self.folder = self.folder.clone().with_generated(
                NULLS_FILE.as_ref(),
                &nulls.to_json().to_string(),
                Privacy::Public,
            );
        }
    }

    /// Those that are weaker than the variables of the process, and those that are stronger. It
    /// leaves out what we assumed and `config` would refuse, so that the search invents it.
    pub(crate) fn variable_sources(
        &self,
        config: &Config,
    ) -> (Vec<VariableSource>, Vec<VariableSource>) {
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
            privacy: it.marked.privacy(),
        });
        (inputs.collect(), self.arguments.clone())
    }

    /// The inputs that hold a guess, but for those that something stronger in `inputs` overrides.
    pub(crate) fn guessed_variables(&self, config: &Config, inputs: &Inputs) -> Vec<(Text, Value)> {
        let is_in_force = |name: &Text, input: &Input| {
            let given = inputs.variables.get(name).zip(config.root_variable(name));
            given.is_none_or(|(value, variable)| *value == from_input(variable, &input.value))
        };
        let guessed = self.inputs.iter().filter(|(name, it)| {
            !it.marked.deep_marks().guesses.is_empty() && is_in_force(name, it)
        });
        guessed.map(|(name, it)| (name.clone(), it.marked.clone())).collect()
    }

    /// Whether a change to the file at the real path `file` would last.
    pub fn keeps(&self, file: &Path) -> bool {
        !self.generated.contains(file) && file.iter().all(|it| it != stack::STACK_FOLDER)
    }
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
        Some(Assumption {
            reason: self.portable(&gap.reason.to_string()),
            place: self.place(gap.span),
            fingerprint: fingerprint(value),
        })
    }

    fn assumptions(
        &self,
        file: &File,
        of_arguments: &[(String, Unread)],
    ) -> BTreeMap<String, Assumption> {
        let unread = file.unread.iter().chain(of_arguments.iter().map(|it| (&it.0, &it.1))).map(
            |(name, it)| {
                let reason =
                    "it may change the values or the code, and is not carried out here".into();
                (
                    format!("the block {name}"),
                    Assumption { reason, place: self.place(it.span), fingerprint: it.fingerprint },
                )
            },
        );
        let inputs = Value::tuple(file.unknown_inputs.iter().map(|it| it.value.clone()).collect());
        unread.chain(self.assumption(&inputs).map(|it| ("some inputs".into(), it))).collect()
    }

    fn remote_state(&self, Setting { value, span }: &Setting) -> Option<RemoteState> {
        let (backend, config) =
            (value.get("backend")?.as_text()?.clone(), value.get("config").cloned());
        Some(RemoteState {
            backend,
            config: config.unwrap_or(Value::NULL),
            place: self.place(*span),
        })
    }

    fn input(&self, name: &str, Setting { value, span }: &Setting) -> Input {
        let (origins, dependencies) =
            (value.deep_marks().origins, self.reader.dependencies.borrow());
        Input {
            value: match value.is_unknown() {
                true => Value::NULL,
                false => self.plain(name, &value.edit_marks(&|it| *it = Marks::default())),
            },
            place: self.place(*span),
            assumption: self.assumption(value),
            dependency: origins
                .iter()
                .find_map(|it| dependencies.get(it.0 as usize))
                .map(|it| self.reader.shown(it)),
            marked: value.clone(),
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
}

/// Terragrunt's block of that name.
#[derive(Clone, Debug)]
pub(crate) struct RemoteState {
    pub backend: Text,
    pub config: Value,
    pub place: Place,
}
