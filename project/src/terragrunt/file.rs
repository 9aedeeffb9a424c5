//! What one of Terragrunt's files says, with those that it includes merged in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfchurn_sim::config::tidy;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{Attribute, Block, Body, Expr, ExprKind};
use tfchurn_sim::value::{Marks, Origin, Text, Value};

use super::functions::{Context, UNIT_FILE};
use super::generate::{self, Generated};
use super::reader::Reader;
use crate::expressions::Scope;
use crate::paths::real;

/// How many files one unit may read with `read_terragrunt_config`.
const MOST_CONFIGS: usize = 64;

#[derive(Clone)]
pub(super) struct Setting {
    pub value: Value,
    pub span: Span,
}

#[derive(Default)]
pub(super) struct File {
    locals: Option<Value>,
    dependencies: BTreeMap<Text, Value>,
    features: BTreeMap<Text, Value>,
    pub included: Vec<PathBuf>,
    pub inputs: BTreeMap<Text, Setting>,
    /// The parts of `inputs` of which not even the names are known.
    pub unknown_inputs: Vec<Value>,
    /// What `terraform.source` comes to, and then what it would come to under other conditions.
    pub sources: Vec<Setting>,
    pub variable_files: Vec<Value>,
    pub generated: BTreeMap<Text, Generated>,
    /// The `backend` and the `config` of `remote_state`.
    pub backend: Option<(Value, Value)>,
}

pub(super) fn context<'a>(
    reader: &'a Reader,
    folder: &'a Path,
    parents: Vec<(Text, PathBuf)>,
) -> Context<'a> {
    Context { reader, folder, parents, read_config }
}

fn read_config(reader: &Reader, file: &Path) -> Result<Value, String> {
    if let Some(known) = reader.configs.borrow().get(file) {
        return known.clone().ok_or("the file reads itself".into());
    }
    if reader.configs.borrow().len() == MOST_CONFIGS {
        return Err(format!("more than {MOST_CONFIGS} files are read"));
    }
    reader.configs.borrow_mut().insert(file.into(), None);
    let read = File::read(reader, file, folder_of(file), &Value::NULL).map(|it| it.to_value());
    match &read {
        Ok(value) => reader.configs.borrow_mut().insert(file.into(), Some(value.clone())),
        Err(_) => reader.configs.borrow_mut().remove(file),
    };
    read.map_err(|it| it.message)
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn label(block: &Block) -> Text {
    block.labels.first().map(|it| it.text.clone()).unwrap_or_default()
}

pub(super) fn locals(body: &Body) -> Vec<&Attribute> {
    body.blocks_of("locals").flat_map(|it| &it.body.attributes).collect()
}

impl File {
    /// `folder` is where Terragrunt would find the file, and `values` are those of its stack.
    pub fn read(
        reader: &Reader,
        file: &Path,
        folder: &Path,
        values: &Value,
    ) -> Result<File, Diagnostic> {
        let (body, bare) = (reader.parse(file)?, context(reader, folder, Vec::new()));
        let mut scope = Scope::new(folder_of(file), Vec::new(), Some(&bare));
        scope.define("values", values.clone());
        let (mut all, mut parents, mut exposed, mut deep) =
            (File::default(), Vec::new(), Vec::new(), false);
        for block in body.blocks_of("include") {
            let path = scope.setting(&block.body, "path");
            let text = path
                .as_str()
                .ok_or_else(|| reader.not_text("which file is included", &path, block.header()))?;
            reader.is_uncertain.update(|it| it || !path.deep_marks().is_empty());
            let included = real(&tidy(&folder.join(text)));
            parents.push((label(block), folder_of(&included).to_owned()));
            let own = context(reader, folder, parents[parents.len() - 1..].to_vec());
            let parent = File::default().evaluate(
                &reader.parse(&included)?,
                &included,
                &own,
                vec![("values", values.clone())],
                false,
            );
            exposed.push((label(block), parent.to_value()));
            let strategy = scope.setting(&block.body, "merge_strategy");
            deep |= strategy.as_str() == Some("deep");
            all.included.push(included);
            if strategy.as_str() != Some("no_merge") {
                all.merge(parent, deep);
            }
        }
        let exposed = match &exposed[..] {
            [(label, only)] if label.is_empty() => only.clone(),
            _ => Value::object(exposed),
        };
        let names = vec![("values", values.clone()), ("include", exposed)];
        Ok(all.evaluate(&body, file, &context(reader, folder, parents), names, deep))
    }

    /// Adds what `body` says to what its parents have said.
    fn evaluate(
        mut self,
        body: &Body,
        file: &Path,
        context: &Context,
        names: Vec<(&str, Value)>,
        deep: bool,
    ) -> File {
        let readable = context.parents.iter().map(|it| it.1.clone()).chain([context.folder.into()]);
        let mut scope = Scope::new(folder_of(file), readable.collect(), Some(context));
        names.into_iter().for_each(|(name, value)| scope.define(name, value));
        let feature = |it: &Block| {
            (label(it), Value::object([("value".into(), scope.setting(&it.body, "default"))]))
        };
        self.features.extend(body.blocks_of("feature").map(feature));
        scope.define("feature", Value::object(self.features.clone()));
        self.locals = Some(scope.define_locals(locals(body)));
        self.dependencies.extend(
            body.blocks_of("dependency").map(|it| (label(it), dependency(it, &scope, context))),
        );
        scope.define("dependency", Value::object(self.dependencies.clone()));
        let mut own = File { generated: generate::all(body, &scope), ..File::default() };
        body.get("inputs").into_iter().for_each(|it| own.add_inputs(it, &scope));
        for Block { body, .. } in body.blocks_of("terraform") {
            own.sources = body.get("source").map(|it| alternatives(it, &scope)).unwrap_or_default();
            own.variable_files.extend(
                body.blocks_of("extra_arguments").flat_map(|it| variable_files(&it.body, &scope)),
            );
        }
        let backend =
            |it: &Block| (scope.setting(&it.body, "backend"), scope.setting(&it.body, "config"));
        own.backend = body.blocks_of("remote_state").next().map(backend);
        self.merge(own, deep);
        self
    }

    /// One member at a time, so that each has its own line and its own gap.
    fn add_inputs(&mut self, expr: &Expr, scope: &Scope) {
        match &expr.kind {
            ExprKind::Call(call) if call.name.text == "merge" && !call.spreads => {
                call.arguments.iter().for_each(|it| self.add_inputs(it, scope));
            }
            ExprKind::Object(members) if members.iter().all(|it| it.0.as_str().is_some()) => {
                let input = |(key, it): &(Expr, Expr)| {
                    Some((
                        key.as_str()?.into(),
                        Setting { value: scope.value(it), span: key.span.to(it.span) },
                    ))
                };
                self.inputs.extend(members.iter().filter_map(input));
            }
            _ => match scope.value(expr) {
                all if all.is_unknown() => self.unknown_inputs.push(all),
                all => {
                    let input = |(name, it): (&Text, &Value)| {
                        (
                            name.clone(),
                            Setting { value: it.clone().with_marks_of(&all), span: expr.span },
                        )
                    };
                    self.inputs
                        .extend(all.as_map().into_iter().flat_map(|it| it.entries()).map(input));
                }
            },
        }
    }

    fn merge(&mut self, over: File, deep: bool) {
        for (name, mut input) in over.inputs {
            if let Some(under) = self.inputs.get(&name).filter(|_| deep) {
                input.value = merged(&under.value, &input.value);
            }
            self.inputs.insert(name, input);
        }
        if !over.sources.is_empty() {
            self.sources = over.sources;
        }
        self.unknown_inputs.extend(over.unknown_inputs);
        self.dependencies.extend(over.dependencies);
        self.features.extend(over.features);
        self.variable_files.extend(over.variable_files);
        self.generated.extend(over.generated);
        self.backend = over.backend.or(self.backend.take());
    }

    /// As `include` and `read_terragrunt_config` show it.
    fn to_value(&self) -> Value {
        let inputs =
            Value::object(self.inputs.iter().map(|(name, it)| (name.clone(), it.value.clone())));
        let source = self.sources.first().map_or(Value::NULL, |it| it.value.clone());
        let (backend, config) = self.backend.clone().unwrap_or((Value::NULL, Value::NULL));
        let members = [
            ("dependency", Value::object(self.dependencies.clone())),
            (
                "generate",
                Value::object(
                    self.generated.iter().map(|(name, it)| (name.clone(), it.settings.clone())),
                ),
            ),
            ("inputs", self.unknown_inputs.first().cloned().unwrap_or(inputs)),
            ("locals", self.locals.clone().unwrap_or(Value::NULL)),
            (
                "remote_state",
                Value::object([("backend".into(), backend), ("config".into(), config)]),
            ),
            ("terraform", Value::object([("source".into(), source)])),
        ];
        Value::object(members.map(|(name, it)| (name.into(), it)))
    }
}

/// Maps are merged at every depth, and lists are joined.
fn merged(under: &Value, over: &Value) -> Value {
    let both = match (under.as_map().zip(over.as_map()), under.as_seq().and(over.as_seq())) {
        (Some((under, over)), _) => {
            let own = over.entries().map(|(key, it)| {
                (key.clone(), under.get(key).map_or(it.clone(), |under| merged(under, it)))
            });
            Value::object(
                under
                    .entries()
                    .map(|(key, it)| (key.clone(), it.clone()))
                    .chain(own)
                    .collect::<BTreeMap<_, _>>(),
            )
        }
        (_, Some(_)) => Value::tuple([under.children(), over.children()].concat()),
        _ => return over.clone(),
    };
    both.with_marks_of(under).with_marks_of(over)
}

/// The other unit's own outputs come first, and `mock_outputs` stand in for the rest.
fn dependency(block: &Block, scope: &Scope, context: &Context) -> Value {
    let (setting, span) = (|name| scope.setting(&block.body, name), block.header());
    let folder = setting("config_path")
        .as_str()
        .map(|it| real(&tidy(&context.folder.join(it.trim_end_matches(UNIT_FILE)))));
    let is_read = setting("skip_outputs").as_bool() != Some(true)
        && setting("enabled").as_bool() != Some(false);
    let own = folder.as_deref().filter(|_| is_read).and_then(context.reader.outputs);
    let (mocks, gap) = (setting("mock_outputs"), |why| Value::unsupported(span, why));
    let mocked = Marks {
        gap: gap("`mock_outputs` stands in for an output").deep_marks().gap.filter(|_| is_read),
        ..Marks::default()
    };
    let mocks = mocks.as_map().map(|all| {
        all.with_values(
            all.values().iter().map(|it| it.clone().with_marks(mocked.clone())).collect(),
        )
    });
    let all = mocks.iter().chain(&own).filter_map(Value::as_map).flat_map(|it| it.entries());
    let all: BTreeMap<Text, Value> = all.map(|(name, it)| (name.clone(), it.clone())).collect();
    let outputs = if own.is_none() && mocks.is_none() {
        gap("the other unit's outputs cannot be worked out")
    } else {
        Value::object(all)
    };
    let mut folders = context.reader.dependencies.borrow_mut();
    folders.push(folder.unwrap_or_default());
    Value::object([("outputs".into(), outputs.with_origin(Origin(folders.len() as u32 - 1)))])
}

fn alternatives(expr: &Expr, scope: &Scope) -> Vec<Setting> {
    let (mut all, mut pending) = (Vec::new(), vec![expr]);
    while let Some(next) = pending.pop() {
        all.push(Setting { value: scope.value(next), span: expr.span });
        match &next.kind {
            ExprKind::Interpolation(inner) | ExprKind::Parentheses(inner) => pending.push(inner),
            ExprKind::Conditional { then, otherwise, .. } => {
                pending.extend([&**otherwise, &**then])
            }
            _ => {}
        }
    }
    all
}

fn variable_files(arguments: &Body, scope: &Scope) -> Vec<Value> {
    let each = |name| {
        let all = scope.setting(arguments, name);
        let own = all.children().iter().map(|it| it.clone().with_marks_of(&all));
        own.chain(all.is_unknown().then(|| all.clone())).collect::<Vec<_>>()
    };
    let flagged = each("arguments").into_iter().filter_map(|it| {
        Some(Value::string(it.as_str()?.strip_prefix("-var-file=")?).with_marks_of(&it))
    });
    flagged.chain(each("required_var_files")).chain(each("optional_var_files")).collect()
}
