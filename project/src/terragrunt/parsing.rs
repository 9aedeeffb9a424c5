//! Evaluates a unit's file and those that it includes, in the order that Terragrunt does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfchurn_sim::diagnostic::{Diagnostic, SpanError};
use tfchurn_sim::guesses::fingerprint;
use tfchurn_sim::syntax::{Attribute, Block, Body, Expr, ExprKind};
use tfchurn_sim::value::{Guess, GuessSource, Origin, Privacy, Text, Value};

use super::file::{EvaluatedFile, Setting, Unsimulated};
use super::functions::{FunctionContext, Parent};
use super::generate;
use super::reader::{Reader, UNIT_FILE};
use crate::expressions::StandaloneScope;
use crate::paths::relative;

/// How many files one unit may read with `read_terragrunt_config`.
const MAX_CONFIGS: usize = 64;
/// Blocks that change neither the code nor the values of a plan. A block that is neither ignored nor
/// supported is reported as an assumption.
const IGNORED_BLOCKS: [&str; 6] =
    ["catalog", "dependencies", "engine", "error_hook", "errors", "exclude"];
const SUPPORTED_BLOCKS: [&str; 8] = [
    "dependency",
    "extra_arguments",
    "feature",
    "generate",
    "include",
    "locals",
    "remote_state",
    "terraform",
];

pub(super) fn context<'a>(
    reader: &'a Reader,
    folder: &'a Path,
    parents: Vec<Parent>,
) -> FunctionContext<'a> {
    FunctionContext { reader, folder, parents, read_config }
}

/// Implements `read_terragrunt_config`, with a cache that also detects cycles.
fn read_config(reader: &Reader, file: &Path) -> Result<Value, String> {
    if let Some(known) = reader.configs.borrow().get(file) {
        return known.clone().ok_or("the file reads itself".into());
    }
    if reader.configs.borrow().len() == MAX_CONFIGS {
        return Err(format!("more than {MAX_CONFIGS} files are read"));
    }
    reader.configs.borrow_mut().insert(file.into(), None);
    let read = read(reader, file, folder_of(file), &Value::NULL, None).map(|it| it.to_value());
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

/// One file, ready to be evaluated.
pub(super) struct ParsedFile<'a> {
    pub body: Body,
    pub file: PathBuf,
    pub context: FunctionContext<'a>,
    /// The names that its expressions can use, such as `values`, `feature` and `include`.
    pub names: Vec<(&'static str, Value)>,
    /// For an included file, `Some(true)` if its `merge_strategy` is `deep`, and `Some(false)` for
    /// a shallow merge. `None` for `no_merge`, and for a file that is not included by another.
    pub merges_deeply: Option<bool>,
}

/// Evaluates `file` and merges it with the files that it includes. `folder` is the folder in which
/// Terragrunt would evaluate the file, which for a member of a stack is where the member would be
/// generated. `values` and `autoinclude` come from that stack, and `autoinclude` is merged last.
pub(super) fn read<'a>(
    reader: &'a Reader,
    file: &Path,
    folder: &'a Path,
    values: &Value,
    autoinclude: Option<ParsedFile<'a>>,
) -> Result<EvaluatedFile, Diagnostic> {
    let names = vec![("values", values.clone())];
    let (body, bare) = (reader.parse(file)?, context(reader, folder, Vec::new()));
    let mut main =
        ParsedFile { body, file: file.into(), context: bare, names, merges_deeply: None };
    let mut parents: Vec<ParsedFile> =
        main.body.blocks_of("include").map(|it| main.included(it)).collect::<Result<_, _>>()?;
    main.context.parents = parents.iter().flat_map(|it| it.context.parents.clone()).collect();
    // Every file sees the features of all the files, and the unit's features take precedence.
    let merged_files = parents.iter().filter(|it| it.merges_deeply.is_some()).chain([&main]);
    let features =
        Value::object(merged_files.flat_map(ParsedFile::features).collect::<BTreeMap<_, _>>());
    parents
        .iter_mut()
        .chain([&mut main])
        .for_each(|it| it.names.push(("feature", features.clone())));
    let mut files: Vec<EvaluatedFile> =
        parents.iter().map(|it| it.evaluate(&BTreeMap::new())).collect();
    let exposed: Vec<_> = main
        .context
        .parents
        .iter()
        .zip(&files)
        .map(|(parent, file)| (parent.label.clone(), file.to_value()))
        .collect();
    main.names.push((
        "include",
        match &exposed[..] {
            [(label, only)] if label.is_empty() => only.clone(),
            _ => Value::object(exposed),
        },
    ));
    let merge = |files: &[EvaluatedFile], top: EvaluatedFile| {
        let merged_files = parents
            .iter()
            .zip(files)
            .rev()
            .filter_map(|(it, file)| Some((file, it.merges_deeply?)));
        merged_files
            .fold(top, |over, (under, merges_deeply)| under.clone().merged(over, merges_deeply))
    };
    // Every file also sees the dependencies of all the files.
    let last = autoinclude.iter().map(|it| it.dependencies(&it.scope()));
    let declared = EvaluatedFile {
        dependencies: main.dependencies(&main.scope()),
        ..EvaluatedFile::default()
    };
    let mut dependencies = merge(&files, declared).dependencies;
    dependencies.extend(last.flatten());
    if !dependencies.is_empty() {
        files = parents.iter().map(|it| it.evaluate(&dependencies)).collect();
    }
    let mut all = merge(&files, main.evaluate(&dependencies));
    if let Some(last) = autoinclude {
        all = all.merged(last.evaluate(&dependencies), false);
    }
    Ok(EvaluatedFile { included: parents.into_iter().map(|it| it.file).collect(), ..all })
}

impl<'a> ParsedFile<'a> {
    /// A scope without the file's locals.
    fn bare_scope(&self) -> StandaloneScope<'_> {
        let FunctionContext { reader, folder, parents, .. } = &self.context;
        let readable = parents.iter().map(|it| it.folder.clone()).chain([folder.into()]).collect();
        let mut scope =
            StandaloneScope::new(reader.vfs, folder_of(&self.file), readable, Some(&self.context));
        scope.guesses = Some(reader.guessed_inputs());
        scope.privacy = reader.privacy(&self.file);
        self.names.iter().for_each(|(name, value)| scope.define(name, value.clone()));
        scope
    }

    fn scope(&self) -> StandaloneScope<'_> {
        let mut scope = self.bare_scope();
        if self.names.iter().all(|it| it.0 != "local") {
            scope.define_locals(locals(&self.body));
        }
        scope
    }

    /// Parses the file that the `include` block names.
    fn included(&self, block: &Block) -> Result<ParsedFile<'a>, Diagnostic> {
        let (FunctionContext { reader, folder, .. }, scope) = (&self.context, self.bare_scope());
        let path = scope.setting(&block.body, "path");
        let text = path
            .as_str()
            .ok_or_else(|| reader.not_text("which file is included", &path, block.header()))?;
        reader.is_uncertain.update(|it| it || !path.guesses().is_empty());
        let file = reader.vfs.real(&folder.join(text));
        let body = reader.parse(&file).map_err(|failure| match path.privacy() {
            Privacy::Public => failure,
            _ => reader
                .failure(SpanError::new(block.header(), "cannot read the file that this includes")),
        })?;
        let merges_deeply = match scope.setting(&block.body, "merge_strategy").as_str() {
            Some("no_merge") => None,
            strategy => Some(strategy == Some("deep")),
        };
        let parent = Parent { label: label(block), folder: folder_of(&file).into() };
        let context = context(reader, folder, vec![parent]);
        Ok(ParsedFile { body, file, context, names: self.names.clone(), merges_deeply })
    }

    fn features(&self) -> Vec<(Text, Value)> {
        let blocks: Vec<&Block> = self.body.blocks_of("feature").collect();
        // A real run may override a feature with `--feature`, and so may read other files than we
        // do.
        self.context.reader.is_uncertain.update(|it| it || !blocks.is_empty());
        self.context.reader.features.borrow_mut().extend(blocks.iter().map(|it| label(it)));
        let scope = if blocks.is_empty() { self.bare_scope() } else { self.scope() };
        let feature = |it: &Block| {
            let guess = Guess::of(GuessSource::Feature(label(it)));
            let value = scope.setting(&it.body, "default").with_guess(guess);
            (label(it), Value::object([("value".into(), value)]))
        };
        blocks.into_iter().map(feature).collect()
    }

    fn dependencies(&self, scope: &StandaloneScope) -> BTreeMap<Text, Setting> {
        self.body.blocks_of("dependency").map(|it| (label(it), settings(it, scope))).collect()
    }

    /// Evaluates this file without merging. `others` holds the `dependency` blocks of all the
    /// unit's files. It is empty in the first pass, which collects them.
    fn evaluate(&self, others: &BTreeMap<Text, Setting>) -> EvaluatedFile {
        let (body, mut scope) = (&self.body, self.scope());
        let mut config = EvaluatedFile {
            locals: scope.named("local").cloned(),
            dependencies: self.dependencies(&scope),
            ..EvaluatedFile::default()
        };
        let all = config.dependencies.iter().chain(others).collect::<BTreeMap<_, _>>();
        config.outputs = all
            .into_iter()
            .map(|(name, it)| (name.clone(), dependency(it, &self.context)))
            .collect();
        scope.define("dependency", Value::object(config.outputs.clone()));
        config.generated = generate::all(body, &scope);
        body.get("inputs").into_iter().for_each(|it| add_inputs(&mut config, it, &scope));
        let mut blocks: Vec<&Block> = body.blocks.iter().collect();
        for Block { body, .. } in body.blocks_of("terraform") {
            config.sources =
                body.get("source").map(|it| alternatives(it, &scope)).unwrap_or_default();
            config.extra_arguments.extend(
                body.blocks_of("extra_arguments").map(|it| (label(it), settings(it, &scope))),
            );
            blocks.extend(&body.blocks);
            if let Some(list) = body.get("exclude_from_copy") {
                let unsimulated =
                    Unsimulated { span: list.span, fingerprint: fingerprint(&scope.value(list)) };
                config.unsimulated.insert("`exclude_from_copy`".into(), unsimulated);
            }
        }
        for block in blocks.into_iter().filter(|it| {
            !SUPPORTED_BLOCKS.iter().chain(&IGNORED_BLOCKS).any(|kind| it.kind.text == *kind)
        }) {
            let Setting { value, span } = settings(block, &scope);
            if runs_before_plan(block, &value) {
                let fingerprint = self.context.named_files(&value).and(fingerprint(&value));
                let name = format!("{} {}", block.kind.text, label(block));
                config
                    .unsimulated
                    .insert(format!("`{}`", name.trim_end()), Unsimulated { span, fingerprint });
            }
        }
        let attribute =
            |name| body.get(name).map(|it| Setting { value: scope.value(it), span: it.span });
        let assigned = attribute("remote_state");
        config.iam_role = attribute("iam_role");
        config.remote_state =
            body.blocks_of("remote_state").next().map(|it| settings(it, &scope)).or(assigned);
        config
    }
}

/// Whether `block` can affect the plan. A hook cannot if it runs after the plan, or only for other
/// commands.
fn runs_before_plan(block: &Block, settings: &Value) -> bool {
    let earlier = ["init", "init-from-module", "terragrunt-read-config"];
    let commands = settings.get("commands").filter(|it| it.is_wholly_known()).map(Value::children);
    let has = |names: &[&str]| {
        commands.is_none_or(|it| it.iter().filter_map(Value::as_str).any(|it| names.contains(&it)))
    };
    match &*block.kind.text {
        "before_hook" => has(&earlier) || has(&["plan", "apply"]),
        "after_hook" => has(&earlier),
        _ => true,
    }
}

fn settings(block: &Block, scope: &StandaloneScope) -> Setting {
    let members =
        block.body.attributes.iter().map(|it| (it.name.text.clone(), scope.value(&it.value)));
    Setting { value: Value::object(members), span: block.header() }
}

/// Adds the inputs one at a time, so that each has its own span and a gap in one does not hide the rest.
fn add_inputs(file: &mut EvaluatedFile, expr: &Expr, scope: &StandaloneScope) {
    match &expr.kind {
        ExprKind::Call(call) if call.name.text == "merge" && !call.spreads => {
            call.arguments.iter().for_each(|it| add_inputs(file, it, scope));
        }
        ExprKind::Object(members) if members.iter().all(|it| it.0.as_str().is_some()) => {
            let input = |(key, it): &(Expr, Expr)| {
                Some((
                    key.as_str()?.into(),
                    Setting { value: scope.value(it), span: key.span.to(it.span) },
                ))
            };
            file.inputs.extend(members.iter().filter_map(input));
        }
        _ => match scope.value(expr) {
            value if value.is_unknown() => {
                file.unknown_inputs.push(Setting { value, span: expr.span })
            }
            all => {
                file.allow_overrides_by(all.guesses());
                let input = |(name, it): (&Text, &Value)| {
                    (
                        name.clone(),
                        Setting { value: it.clone().with_marks_of(&all), span: expr.span },
                    )
                };
                file.inputs.extend(all.as_map().into_iter().flat_map(|it| it.entries()).map(input));
            }
        },
    }
}

/// The value of `dependency.<name>`: the other unit's outputs where known, and otherwise `mock_outputs`.
fn dependency(Setting { value: block, span }: &Setting, context: &FunctionContext) -> Value {
    let (reader, flag) = (context.reader, |name| block.get(name).and_then(Value::as_bool));
    let path = block.get("config_path").and_then(Value::as_str);
    let folder = path.map(|it| {
        reader
            .vfs
            .real(&context.folder.join(it.trim_end_matches(".json").trim_end_matches(UNIT_FILE)))
    });
    let is_read = flag("skip_outputs") != Some(true) && flag("enabled") != Some(false);
    let outputs = folder
        .as_deref()
        .filter(|_| is_read)
        .zip(reader.surroundings.outputs)
        .map(|(it, read)| read(it));
    let is_private = block.get("config_path").is_some_and(|it| it.privacy() != Privacy::Public);
    let folder = folder.map(|it| if is_private { reader.unit.join("(not shown)") } else { it });
    let (outputs, name) =
        (outputs.unwrap_or_default(), folder.as_ref().map(|it| relative(it, &reader.unit)));
    let guess = Guess::of(GuessSource::Dependency(name.unwrap_or_default().into()));
    let guess = Guess { formula: guess.formula.and(outputs.files), is_unmodified: false, ..guess };
    let gap = |why| Value::unsupported(*span, why).with_guess(guess.clone());
    // Two outputs whose mocks are equal may have different real values. So each mock gets a
    // different formula (the hash by which guessed values are compared), and `diff` does not take
    // them to be equal.
    let mark_mock = |(name, mock): (&Text, &Value)| {
        let formula =
            outputs.formulas.get(name).unwrap_or(&guess.formula).and((&guess.source, name));
        let mock_guess = Guess { formula, ..guess.clone() };
        let marked = Value::unsupported(*span, "`mock_outputs` stands in for an output")
            .with_guess(mock_guess);
        mock.clone().with_marks(marked.marks().cloned().filter(|_| is_read).unwrap_or_default())
    };
    let mocks = block.get("mock_outputs").and_then(|all| {
        let map = all.as_map()?;
        Some(map.with_values(map.entries().map(mark_mock).collect()).with_marks_of(all))
    });
    let all = match (mocks, outputs.known) {
        (None, None) => gap("the other unit's outputs cannot be worked out"),
        (mocks, known) => {
            let all =
                mocks.iter().chain(&known).filter_map(Value::as_map).flat_map(|it| it.entries());
            let all: BTreeMap<Text, Value> =
                all.map(|(name, it)| (name.clone(), it.clone())).collect();
            Value::object(all)
        }
    };
    let mut folders = reader.dependencies.borrow_mut();
    folders.push(folder.unwrap_or_default());
    Value::object([("outputs".into(), all.with_origin(Origin(folders.len() as u32 - 1)))])
}

/// The value of `expr`, followed by the value of each of its conditional branches.
fn alternatives(expr: &Expr, scope: &StandaloneScope) -> Vec<Setting> {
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
