//! The parts of a Terragrunt unit, such as its inputs and its assumptions, and how each is made from
//! the evaluated settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfchurn_sim::guesses::fingerprint;
use tfchurn_sim::source::{Place, Span};
use tfchurn_sim::value::{Digest, Guess, Marks, Text, Value};

use super::file::{EvaluatedFile, Setting, Unsimulated};
use super::generate::GeneratedFile;
use super::reader::Reader;
use crate::paths::relative;

/// One member of a unit's `inputs`.
pub struct UnitInput {
    /// Null if the value is wholly unknown.
    pub value: Value,
    pub place: Place,
    pub assumption: Option<UnitAssumption>,
    /// The folder of the unit whose output the value depends on.
    pub dependency: Option<PathBuf>,
    /// Whether the value has an absolute path, which differs from one machine to the next.
    pub has_absolute_path: bool,
    /// The value with its marks: gaps, guesses and privacy.
    pub(super) marked: Value,
}

/// A part of a unit that could not be evaluated or is not simulated.
#[derive(Clone)]
pub struct UnitAssumption {
    pub reason: String,
    pub place: Place,
    /// A hash of the settings involved. If it is the same in the base and the head, the change does
    /// not affect them.
    pub fingerprint: Digest,
}

/// Converts evaluated settings into the parts of a unit.
pub(super) struct UnitBuilder<'a> {
    pub reader: &'a Reader<'a>,
    top: Option<RepositoryTop>,
}

/// Two spellings of the path of the top of the repository.
struct RepositoryTop {
    absolute: String,
    /// Relative to the unit's code.
    from_code: String,
}

impl<'a> UnitBuilder<'a> {
    /// `root` is the real path of the unit's code.
    pub fn new(reader: &'a Reader<'a>, file: &EvaluatedFile, root: &Path) -> UnitBuilder<'a> {
        let outermost = file
            .included
            .iter()
            .filter_map(|it| it.parent())
            .chain([&*reader.unit])
            .min_by_key(|it| it.iter().count());
        let top = reader.checkout.as_deref().or(outermost).filter(|it| it.parent().is_some());
        UnitBuilder {
            reader,
            top: top.map(|it| RepositoryTop {
                absolute: it.to_string_lossy().into(),
                // The `./` keeps it distinct from a path that the unit itself makes relative.
                from_code: format!("./{}", relative(it, root)),
            }),
        }
    }

    pub fn place(&self, span: Span) -> Place {
        self.reader.sources.borrow().place(span)
    }

    pub fn assumption(&self, value: &Value) -> Option<UnitAssumption> {
        let gap = value.deep_marks().gap?;
        Some(UnitAssumption {
            reason: self.with_relative_paths(&gap.reason.to_string()),
            place: self.place(gap.span),
            fingerprint: fingerprint(value),
        })
    }

    /// The assumption that a generated variables file makes, if its text depends on a guess.
    pub fn guessed_values(&self, file: &GeneratedFile) -> Option<UnitAssumption> {
        let guess = file.settings.deep_marks().guesses.into_iter().next()?;
        Some(self.assumption_of_guess("its values depend on", &guess, file.span, &file.settings))
    }

    /// The assumption that `file` is not generated, if a guess is what disables it.
    pub fn guessed_switch(&self, file: &GeneratedFile) -> Option<UnitAssumption> {
        let disable = file.settings.get("disable").filter(|it| it.as_bool() == Some(true))?;
        let guess = disable.guesses().first()?;
        Some(self.assumption_of_guess("it is disabled by", guess, file.span, &file.settings))
    }

    pub fn guessed_parts(&self, file: &EvaluatedFile) -> BTreeMap<String, UnitAssumption> {
        let source =
            file.sources.first().map(|it| ("the unit's source".into(), Some(it.span), &it.value));
        let generated = (file.generated.iter())
            .map(|(name, it)| (format!("the block `generate {name}`"), it.span, &it.settings));
        let part = |(subject, span, value): (String, _, &Value)| {
            let guesses = value.deep_marks().guesses;
            let first = guesses.first()?.clone();
            let formulas = Value::NULL.with_marks(Marks { guesses, ..Marks::default() });
            Some((
                subject,
                self.assumption_of_guess("part of it depends on", &first, span, &formulas),
            ))
        };
        source.into_iter().chain(generated).filter_map(part).collect()
    }

    /// `effect` starts the reason, and `involved` is what the fingerprint covers.
    fn assumption_of_guess(
        &self,
        effect: &str,
        guess: &Guess,
        span: Option<Span>,
        involved: &Value,
    ) -> UnitAssumption {
        UnitAssumption {
            reason: format!("{effect} {}, which is not known here", guess.source),
            place: self.place(span.unwrap_or_default()),
            fingerprint: fingerprint(involved),
        }
    }

    pub fn assumptions(
        &self,
        file: &EvaluatedFile,
        of_arguments: &[(String, Unsimulated)],
    ) -> BTreeMap<String, UnitAssumption> {
        let unsimulated =
            file.unsimulated.iter().chain(of_arguments.iter().map(|it| (&it.0, &it.1))).map(
                |(name, it)| {
                    let reason =
                        "it may change the values or the code, and is not carried out here".into();
                    (
                        format!("the block {name}"),
                        UnitAssumption {
                            reason,
                            place: self.place(it.span),
                            fingerprint: it.fingerprint,
                        },
                    )
                },
            );
        let inputs = Value::tuple(file.unknown_inputs.iter().map(|it| it.value.clone()).collect());
        unsimulated.chain(self.assumption(&inputs).map(|it| ("some inputs".into(), it))).collect()
    }

    pub fn remote_state(&self, Setting { value, span }: &Setting) -> Option<RemoteState> {
        let (backend, config) =
            (value.get("backend")?.as_text()?.clone(), value.get("config").cloned());
        Some(RemoteState {
            backend,
            config: config.unwrap_or(Value::NULL),
            place: self.place(*span),
        })
    }

    pub fn input(&self, name: &str, Setting { value, span }: &Setting) -> UnitInput {
        let (origins, dependencies) =
            (value.deep_marks().origins, self.reader.dependencies.borrow());
        UnitInput {
            value: match value.is_unknown() {
                true => Value::NULL,
                false => self.concrete(name, &value.edit_marks(&|it| *it = Marks::default())),
            },
            place: self.place(*span),
            assumption: self.assumption(value),
            dependency: origins
                .iter()
                .find_map(|it| dependencies.get(it.0 as usize))
                .map(|it| self.reader.display_path(it)),
            has_absolute_path: value.any(&mut |it| {
                it.as_str().is_some_and(|text| self.with_relative_paths(text) != text)
            }),
            marked: value.clone(),
        }
    }

    /// Converts `value` to one that Terraform could be given: absolute paths in strings become
    /// relative, and each unknown becomes an opaque value that is named after `name`.
    fn concrete(&self, name: &str, value: &Value) -> Value {
        let mut at = 0;
        match value.as_str() {
            Some(text) => Value::string(&self.with_relative_paths(text)),
            None if value.is_unknown() => Value::opaque(name, &[]),
            None => value.map_children(|it| {
                at += 1;
                self.concrete(&format!("{name}.{at}"), it)
            }),
        }
    }

    /// Makes the absolute paths in `text` relative, so that they are the same in every copy of the repository.
    pub fn with_relative_paths(&self, text: &str) -> String {
        self.top.as_ref().map_or(text.into(), |top| text.replace(&top.absolute, &top.from_code))
    }
}

/// Terragrunt's `remote_state` block.
#[derive(Clone, Debug)]
pub(crate) struct RemoteState {
    pub backend: Text,
    pub config: Value,
    pub place: Place,
}
