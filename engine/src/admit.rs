//! The safety check for a case: selects the files that a real binary gets, and refuses a case that
//! could touch anything real.
//!
//! Each file is checked on its own, before overrides are merged, and whether or not this binary
//! would read it. Its kinds of block and its providers must be on an allowlist. Within those, the
//! types and arguments that are known to be unsafe are refused.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use tfchurn_sim::config::{Folder, ModuleFile, tidy};
use tfchurn_sim::scenario::Case;
use tfchurn_sim::source::FileId;
use tfchurn_sim::syntax::{self, Attribute, Block, Body, Expr, ExprKind, Name};

use crate::error::EngineError;
use crate::plugins::{BUILT_IN, HARMLESS, needs_no_plugin};
use crate::reads::{FileRead, FileReads};

/// Resource types with side effects, in providers that are otherwise harmless, and what each does.
const UNSAFE_TYPES: [(&str, &str); 3] = [
    ("terraform_remote_state", "reads a remote state"),
    ("template_dir", "writes files"),
    ("tls_certificate", "connects to a server"),
];

/// The only two commands that a provisioner may run: this one, and [`FAILING_COMMAND`].
pub(crate) const SUCCEEDING_COMMAND: &str = "exit 0";
pub(crate) const FAILING_COMMAND: &str = "exit 1";

/// One version of a case's code that has passed the safety check.
#[derive(Default)]
pub(crate) struct AdmittedCode {
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    pub providers: BTreeSet<String>,
}

/// The result of a safety check. The error is the reason for refusing the case.
type SafetyResult<T = ()> = Result<T, String>;

/// Checks and returns the code at the start of the case, and after each step with a `swap`.
pub(crate) fn stages(folder: &Folder, case: &Case) -> Result<Vec<AdmittedCode>, EngineError> {
    let all = || {
        if case.facts != Default::default() {
            return Err("it depends on `facts` of the simulated cloud".into());
        }
        if case.steps.iter().any(|step| !step.edit.is_empty()) {
            return Err("it has an `edit` step: use `set` or `swap`".into());
        }
        if case.steps.iter().any(|step| !step.hide.is_empty()) {
            return Err("it has a `hide` step: call the module with a computed value".into());
        }
        let (mut stages, mut current) = (vec![admit(folder)?], folder.clone());
        for step in case.steps.iter().filter(|step| !step.swap.is_empty()) {
            for (file, replacement) in &step.swap {
                let text = read(folder, &safe_path(folder, replacement)?)?;
                current = current.with(safe_path(folder, file)?, text);
            }
            stages.push(admit(&current)?);
        }
        Ok(stages)
    };
    all().map_err(EngineError::Refused)
}

fn admit(folder: &Folder) -> SafetyResult<AdmittedCode> {
    let mut checker =
        SafetyChecker { folder, admitted: AdmittedCode::default(), modules: Vec::new() };
    checker.modules.push(PathBuf::new());
    let mut checked_count = 0;
    while let Some(module) = checker.modules.get(checked_count).cloned() {
        checked_count += 1;
        let names = folder.file_names(&module).unwrap_or_default();
        for name in names.iter().filter(|name| ModuleFile::named(name).is_some()) {
            let path = module.join(name);
            checker.file(&module, &path).map_err(|why| format!("{}: {why}", path.display()))?;
        }
    }
    Ok(checker.admitted)
}

/// Normalises `path`. Fails if the path leaves the folder, directly or through a symlink, or names
/// a hidden file or one of Terraform's state or settings files.
fn safe_path(folder: &Folder, path: &Path) -> SafetyResult<PathBuf> {
    let tidied = tidy(path);
    let leaves = |root: &Path| {
        let real = root.join(&tidied).canonicalize().ok().zip(root.canonicalize().ok());
        real.is_some_and(|(real, root)| !real.starts_with(root))
    };
    if !tidied.components().all(|part| matches!(part, Component::Normal(_)))
        || folder.root().is_some_and(leaves)
    {
        return Err(format!("`{}` is outside the case's folder", path.display()));
    }
    let is_special = |name: &str| {
        name.starts_with(['.', '~'])
            || ["tfstate", "tfvars", "terraform.d"].iter().any(|it| name.contains(it))
    };
    match tidied.iter().any(|name| is_special(&name.to_string_lossy().to_lowercase())) {
        true => Err(format!("`{}` is hidden, or holds state or settings", path.display())),
        false => Ok(tidied),
    }
}

fn read(folder: &Folder, path: &Path) -> SafetyResult<Vec<u8>> {
    folder.read(path).map_err(|error| format!("cannot read `{}`: {error}", path.display()))
}

struct SafetyChecker<'a> {
    folder: &'a Folder,
    admitted: AdmittedCode,
    /// The module folders found so far, without duplicates. This is also the work queue.
    modules: Vec<PathBuf>,
}

impl SafetyChecker<'_> {
    fn file(&mut self, module: &Path, path: &Path) -> SafetyResult {
        let path = safe_path(self.folder, path)?;
        let text = self.folder.read_text(&path).map_err(|error| error.message)?;
        let is_json = path.extension().is_some_and(|it| it == "json");
        let parse = if is_json { syntax::parse_json_body } else { syntax::parse_body };
        let body = parse(&text, FileId::default()).map_err(|fault| fault.to_string())?;
        if let Some(stray) = body.attributes.first() {
            return Err(format!("`{}` is not known to be harmless", stray.name.text));
        }
        body.blocks.iter().try_for_each(|block| self.block(module, block))?;
        self.admitted.files.insert(path, text.into_bytes());

        let mut reads = FileReads::new(Some(module));
        reads.body(&body)?;
        for FileRead { path, is_template } in reads.files {
            let path = safe_path(self.folder, &path)?;
            if self.folder.has_file(&path) {
                let bytes = read(self.folder, &path)?;
                if is_template {
                    FileReads::check_template(&String::from_utf8_lossy(&bytes))?;
                }
                self.admitted.files.entry(path).or_insert(bytes);
            }
        }
        Ok(())
    }

    fn block(&mut self, module: &Path, block: &Block) -> SafetyResult {
        let body = &block.body;
        match (block.kind.text.as_str(), block.labels.as_slice()) {
            ("variable" | "output", [_]) | ("locals" | "moved", []) => Ok(()),
            ("terraform", []) => self.settings(body),
            ("provider", [name]) => self.provider(&name.text),
            ("module", [_]) => self.call(module, body),
            ("resource" | "data" | "ephemeral" | "action", [kind, _]) => {
                self.resource_type(&kind.text)?;
                self.resource(body)
            }
            ("removed", []) => self.resource(body),
            ("import", []) => {
                let names = body.get("to").map(names).unwrap_or_default();
                self.resource_type(names.iter().rev().nth(1).copied().unwrap_or_default())?;
                self.resource(body)
            }
            ("check", [_]) => {
                let mut nested = body.blocks.iter().filter(|it| it.kind.text != "assert");
                nested.try_for_each(|block| self.block(module, block))
            }
            (kind, _) => Err(format!("this `{kind}` block is not known to be harmless")),
        }
    }

    fn settings(&mut self, body: &Body) -> SafetyResult {
        let is_harmless = |name: &&Name| matches!(&*name.text, "required_version" | "experiments");
        let attributes = body.attributes.iter().map(|it| &it.name).filter(|it| !is_harmless(it));
        let blocks = body.blocks.iter().map(|it| &it.kind);
        let mut others = attributes.chain(blocks.filter(|it| it.text != "required_providers"));
        if let Some(other) = others.next() {
            return Err(format!("`{}` in the `terraform` block could reach outside", other.text));
        }
        for entry in body.blocks.iter().flat_map(|block| &block.body.attributes) {
            let name = &entry.name.text;
            self.provider(name)?;
            let ExprKind::Object(members) = &entry.value.kind else { continue };
            let is_other =
                |key: &Expr| matches!(text(key), Some("version" | "configuration_aliases"));
            for (_, source) in members.iter().filter(|(key, _)| !is_other(key)) {
                let source = text(source).unwrap_or_default();
                let owner = if name == BUILT_IN { "builtin" } else { "hashicorp" };
                if !source.rsplit('/').take(2).eq([name.as_str(), owner]) {
                    return Err(format!("the name `{name}` refers to the provider `{source}`"));
                }
            }
        }
        Ok(())
    }

    fn provider(&mut self, name: &str) -> SafetyResult {
        if !needs_no_plugin(name) && !HARMLESS.contains(&name) {
            let allowed = HARMLESS.join(", ");
            return Err(format!(
                "the provider `{name}` is not the built-in one, nor one of {allowed}"
            ));
        }
        self.admitted.providers.insert(name.into());
        Ok(())
    }

    fn resource_type(&mut self, kind: &str) -> SafetyResult {
        match UNSAFE_TYPES.iter().find(|(name, _)| *name == kind) {
            Some((_, side_effect)) => Err(format!("`{kind}` {side_effect}")),
            None => self.provider(kind.split('_').next().unwrap_or_default()),
        }
    }

    fn resource(&mut self, body: &Body) -> SafetyResult {
        let blocks =
            body.blocks.iter().filter(|it| !is_harmless_provisioner(it)).cloned().collect();
        for name in member_names(&Body { attributes: body.attributes.clone(), blocks }) {
            match name?.as_str() {
                "provisioner" | "connection" => return Err("a provisioner runs commands".into()),
                "filename" => return Err("`filename` could read any file".into()),
                _ => {}
            }
        }
        body.get("provider").map_or(Ok(()), |provider| self.provider_reference(provider))
    }

    fn provider_reference(&mut self, reference: &Expr) -> SafetyResult {
        let quoted = text(reference).and_then(|text| text.split('.').next());
        self.provider(quoted.or(names(reference).first().copied()).unwrap_or_default())
    }

    fn call(&mut self, module: &Path, body: &Body) -> SafetyResult {
        let names: Vec<String> = member_names(body).collect::<SafetyResult<_>>()?;
        let sources = names.iter().filter(|name| *name == "source").count();
        if let Some(ExprKind::Object(passed)) = body.get("providers").map(|it| &it.kind) {
            passed.iter().try_for_each(|(_, provider)| self.provider_reference(provider))?;
        }
        let source = match (sources, body.get("source").and_then(text)) {
            // An override need not repeat the source.
            (0, _) => return Ok(()),
            (1, Some(source)) => source,
            _ => return Err("a module's `source` is not one plain string".into()),
        };
        let is_local = (source.starts_with("./") || source.starts_with("../"))
            && !source.contains("//")
            && !source.contains(['?', ':', '\\', '%', '#', '$']);
        if !is_local {
            return Err(format!("the module `{source}` is not a local folder"));
        }
        let folder = safe_path(self.folder, &module.join(source))?;
        if !self.modules.contains(&folder) {
            self.modules.push(folder);
        }
        Ok(())
    }
}

/// Whether `block` is a provisioner whose command does nothing but succeed or fail.
fn is_harmless_provisioner(block: &Block) -> bool {
    let is_harmless = |it: &Attribute| match it.name.text.as_str() {
        "command" => matches!(text(&it.value), Some(SUCCEEDING_COMMAND | FAILING_COMMAND)),
        name => matches!(name, "when" | "on_failure"),
    };
    block.kind.text == "provisioner"
        && matches!(&block.labels[..], [kind] if kind.text == "local-exec")
        && block.body.blocks.is_empty()
        && block.body.get("command").is_some()
        && block.body.attributes.iter().all(is_harmless)
}

/// The names of the attributes and blocks in `body`, in lower case. Terraform 0.11 ignores case,
/// and accepts a block that is written as an attribute.
fn member_names(body: &Body) -> impl Iterator<Item = SafetyResult<String>> {
    let names = body.attributes.iter().map(|it| &it.name);
    names.chain(body.blocks.iter().map(|it| &it.kind)).map(|name| match name.text.is_ascii() {
        true => Ok(name.text.to_ascii_lowercase()),
        false => Err(format!("`{}` is not known to be harmless", name.text)),
    })
}

fn text(expr: &Expr) -> Option<&str> {
    if let ExprKind::String(text) = &expr.kind { Some(text) } else { None }
}

/// The names in a reference such as `a.b[0].c`.
fn names(expr: &Expr) -> Vec<&str> {
    match &expr.kind {
        ExprKind::Variable(name) => vec![name],
        ExprKind::Attribute(base, name) => [names(base), vec![&name.text]].concat(),
        ExprKind::Index(base, _) => names(base),
        _ => Vec::new(),
    }
}
