//! Reads one folder's files into one list of blocks, with override files merged in.

use std::path::Path;

use super::Folder;
use crate::diagnostic::{Diagnostic, SpanError};
use crate::limits;
use crate::source::{SourceFile, Sources};
use crate::syntax::{self, Block, Body, ExprKind};
use crate::value::Privacy;

/// A file that Terraform or OpenTofu reads as configuration.
#[derive(Clone, Copy, PartialEq)]
pub struct ModuleFile<'a> {
    stem: &'a str,
    /// Whether it is in JSON syntax.
    pub is_json: bool,
    /// Whether only OpenTofu reads it.
    pub is_tofu: bool,
}

impl<'a> ModuleFile<'a> {
    /// Parses a file name. Returns `None` if it is not a file of code, or is hidden, like an
    /// editor's `.#main.tf`.
    pub fn named(name: &'a str) -> Option<ModuleFile<'a>> {
        let native = name.strip_suffix(".json");
        let (stem, extension) = native.unwrap_or(name).rsplit_once('.')?;
        let is_read = matches!(extension, "tf" | "tofu") && !name.starts_with('.');
        is_read.then_some(ModuleFile {
            stem,
            is_json: native.is_some(),
            is_tofu: extension == "tofu",
        })
    }

    /// Whether its blocks are merged into those of the other files.
    pub fn is_override(self) -> bool {
        self.stem == "override" || self.stem.ends_with("_override")
    }
}

/// The blocks of the module in `path`, or `None` if there are no files of code there.
pub fn read_blocks(
    folder: &Folder,
    path: &Path,
    reads_tofu: bool,
    sources: &mut Sources,
) -> Result<Option<Vec<Block>>, Diagnostic> {
    let names = folder.file_names(path).unwrap_or_default();
    let files: Vec<_> =
        names.iter().filter_map(|name| Some((name, ModuleFile::named(name)?))).collect();
    let is_read = |file: ModuleFile| match file.is_tofu {
        true => reads_tofu,
        false => {
            !reads_tofu || files.iter().all(|(_, it)| *it != ModuleFile { is_tofu: true, ..file })
        }
    };
    let mut read: Vec<_> = files.iter().filter(|(_, file)| is_read(*file)).collect();
    read.sort_by_key(|(_, file)| file.is_override());
    let (mut blocks, mut punctuation) = (Vec::new(), 0);
    for (name, file) in &read {
        let path = path.join(name);
        let text: std::sync::Arc<str> = folder.read_text(&path)?.into();
        punctuation += limits::punctuation(&text);
        limits::PUNCTUATION.check(punctuation).map_err(|limit| {
            Diagnostic::new(format!("cannot read `{}`: {limit}", folder.full_path(&path).display()))
        })?;
        let id = sources.add_file(SourceFile {
            path: folder.full_path(&path),
            real_path: folder.real_path(&path),
            text: text.clone(),
            is_secret: folder.privacy(&path) == Privacy::Secret,
        });
        let parse = if file.is_json { syntax::parse_json_body } else { syntax::parse_body };
        let added =
            parse(&text, id).and_then(only_blocks).and_then(|parsed| match file.is_override() {
                true => parsed.into_iter().try_for_each(|block| merge(&mut blocks, block)),
                false => {
                    blocks.extend(parsed);
                    Ok(())
                }
            });
        added.map_err(|fault| fault.locate(sources))?;
    }
    Ok((!read.is_empty()).then_some(blocks))
}

fn only_blocks(body: Body) -> Result<Vec<Block>, SpanError> {
    match body.attributes.first() {
        Some(stray) => Err(SpanError::new(
            stray.name.span,
            format!("`{}` is set outside any block", stray.name.text),
        )),
        None => Ok(body.blocks),
    }
}

/// Merges a block of an override file into the block that it overrides.
fn merge(blocks: &mut Vec<Block>, over: Block) -> Result<(), SpanError> {
    let labels = || over.labels.iter().map(|label| &label.text);
    let mut bases = blocks.iter_mut().filter(|it| {
        it.kind.text == over.kind.text && it.labels.iter().map(|label| &label.text).eq(labels())
    });
    if matches!(over.kind.text.as_str(), "locals" | "terraform" | "provider") {
        let is_kept = |name: &str| over.body.attribute(name).is_none();
        bases.for_each(|base| base.body.attributes.retain(|it| is_kept(&it.name.text)));
        blocks.push(over);
        return Ok(());
    }
    let base = bases
        .next()
        .ok_or_else(|| SpanError::new(over.header(), "there is no such block to override"))?;
    merge_body(&mut base.body, over.body);
    Ok(())
}

fn merge_body(base: &mut Body, over: Body) {
    let kind = |block: &Block| match block.labels.first() {
        Some(label) if block.kind.text == "dynamic" => label.text.clone(),
        _ => block.kind.text.clone(),
    };
    let (lifecycles, nested): (Vec<_>, Vec<_>) =
        over.blocks.into_iter().partition(|it| kind(it) == "lifecycle");
    let given: Vec<_> = over
        .attributes
        .iter()
        .map(|it| it.name.text.clone())
        .chain(nested.iter().map(kind))
        .collect();
    base.attributes.retain(|it| !given.contains(&it.name.text));
    base.blocks.retain(|it| !given.contains(&kind(it)));
    base.attributes.extend(over.attributes);
    base.blocks.extend(nested);
    for mut lifecycle in lifecycles {
        // Terraform ignores `replace_triggered_by` and an empty `ignore_changes` in an override.
        lifecycle.body.attributes.retain(|it| match (&*it.name.text, &it.value.kind) {
            ("ignore_changes", ExprKind::Tuple(items)) => !items.is_empty(),
            (name, _) => name != "replace_triggered_by",
        });
        match base.blocks.iter_mut().find(|it| kind(it) == "lifecycle") {
            Some(existing) => merge_body(&mut existing.body, lifecycle.body),
            None => base.blocks.push(lifecycle),
        }
    }
}
