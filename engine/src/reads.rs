//! Finds the files that expressions read, and rejects function calls that could read outside the case.

use std::path::{Path, PathBuf};

use tfchurn_sim::source::FileId;
use tfchurn_sim::syntax::{self, Body, Call, Expr, ExprKind, ForHeader, TemplatePart};

use crate::plugins::{BUILT_IN, HARMLESS};

/// Walks expressions, and collects the files that they read.
pub(crate) struct FileReads<'a> {
    /// The folder of the module. `None` within a template, which may read nothing.
    module: Option<&'a Path>,
    pub files: Vec<FileRead>,
    /// Whether a loop variable may shadow the built-in `path` object.
    is_path_hidden: bool,
}

pub(crate) struct FileRead {
    /// Relative to the root module.
    pub path: PathBuf,
    /// Whether the file is rendered as a template.
    pub is_template: bool,
}

impl<'a> FileReads<'a> {
    pub fn new(module: Option<&'a Path>) -> FileReads<'a> {
        FileReads { module, files: Vec::new(), is_path_hidden: false }
    }

    /// Fails if rendering `text` could read a file.
    pub fn check_template(text: &str) -> Result<(), String> {
        if !text.contains("file") && !text.contains("::") {
            return Ok(());
        }
        let template = syntax::parse_template(text, FileId::default());
        FileReads::new(None).expr(&template.map_err(|_| "a template cannot be checked")?)
    }

    pub fn body(&mut self, body: &Body) -> Result<(), String> {
        self.all(body.attributes.iter().map(|attribute| &attribute.value))?;
        body.blocks.iter().try_for_each(|block| {
            self.is_path_hidden |=
                block.kind.text == "dynamic" && block.body.get("iterator").is_some();
            self.body(&block.body)
        })
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<(), String> {
        exprs.into_iter().try_for_each(|expr| self.expr(expr))
    }

    fn expr(&mut self, expr: &Expr) -> Result<(), String> {
        use ExprKind::*;
        match &expr.kind {
            // The string may be rendered later, by `template_file` or `templatestring`.
            String(text) if self.module.is_some() && text.contains("${") => {
                FileReads::check_template(text)
            }
            Null | Bool(_) | Number(_) | String(_) | Variable(_) | SplatItem => Ok(()),
            Template(parts) => self.parts(parts),
            Interpolation(inner) | Parentheses(inner) | Attribute(inner, _) | Unary(_, inner) => {
                self.expr(inner)
            }
            Tuple(items) => self.all(items),
            Object(members) => self.all(members.iter().flat_map(|(key, value)| [key, value])),
            Index(a, b) | Binary(_, a, b) | Splat { source: a, each: b } => self.all([&**a, b]),
            Conditional { condition, then, otherwise } => self.all([&**condition, then, otherwise]),
            For(it) => {
                self.note_names(&it.header);
                self.all(
                    [&it.header.collection, &it.value].into_iter().chain(&it.key).chain(&it.filter),
                )
            }
            Call(call) => self.call(call).and_then(|()| self.all(&call.arguments)),
        }
    }

    fn parts(&mut self, parts: &[TemplatePart]) -> Result<(), String> {
        parts.iter().try_for_each(|part| match part {
            TemplatePart::Literal(_) => Ok(()),
            TemplatePart::Interpolation(expr) => self.expr(expr),
            TemplatePart::If { condition, then, otherwise } => {
                self.expr(condition).and(self.parts(then)).and(self.parts(otherwise))
            }
            TemplatePart::For { header, body } => {
                self.note_names(header);
                self.expr(&header.collection).and(self.parts(body))
            }
        })
    }

    fn note_names(&mut self, header: &ForHeader) {
        self.is_path_hidden |=
            header.key_name.iter().chain([&header.value_name]).any(|it| it == "path");
    }

    fn call(&mut self, call: &Call) -> Result<(), String> {
        let name = call.name.text.strip_prefix("core::").unwrap_or(&call.name.text);
        if let Some(provider) = name.split("::").nth(1) {
            return match provider == BUILT_IN || HARMLESS.contains(&provider) {
                true => Ok(()),
                false => Err(format!("`{name}` is a function of the provider `{provider}`")),
            };
        }
        if !name.contains("file") {
            return Ok(());
        }
        let path = call.arguments.first().filter(|_| name != "fileset" && !call.spreads);
        let path = path.and_then(|path| self.path(path));
        let path = path.ok_or_else(|| format!("`{name}` could read outside the case's folder"))?;
        self.files.push(FileRead { path, is_template: name == "templatefile" });
        Ok(())
    }

    /// Resolves a path argument. Only `"name"` and forms like `"${path.module}/name"` can be resolved.
    fn path(&self, expr: &Expr) -> Option<PathBuf> {
        let module = self.module?;
        let parts = match &expr.kind {
            ExprKind::String(path) => return Some(path.as_str().into()),
            ExprKind::Template(parts) if !self.is_path_hidden => parts.as_slice(),
            _ => return None,
        };
        let [TemplatePart::Interpolation(base), TemplatePart::Literal(rest)] = parts else {
            return None;
        };
        let ExprKind::Attribute(object, name) = &base.kind else { return None };
        let base = match (&object.kind, name.text.as_str()) {
            (ExprKind::Variable(object), "module") if object == "path" => module,
            (ExprKind::Variable(object), "root" | "cwd") if object == "path" => Path::new(""),
            _ => return None,
        };
        Some(base.join(rest.strip_prefix('/')?))
    }
}
