//! Reads `terragrunt.stack.hcl`, and lists the units that Terragrunt would generate from it.

use std::path::{Path, PathBuf};

use tfchurn_sim::config::tidy;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::syntax::{Block, Body};
use tfchurn_sim::value::Value;

use super::parsing::{ParsedFile, context, locals};
use super::reader::Reader;
use super::source::is_local;
use crate::expressions::StandaloneScope;

pub(super) const STACK_FILE: &str = "terragrunt.stack.hcl";
pub(crate) const STACK_FOLDER: &str = ".terragrunt-stack";
/// The most members that one stack file may have, counting those of its nested stacks.
const MAX_MEMBERS: usize = 2000;

/// A unit or a nested stack that a stack generates. All paths are real.
#[derive(Clone)]
pub(super) struct StackMember {
    /// The folder in which Terragrunt would generate the member.
    pub folder: PathBuf,
    /// The folder that Terragrunt would copy the member from, or `None` if that is not on this
    /// disk.
    pub template: Option<PathBuf>,
    pub values: Value,
    pub is_stack: bool,
    autoinclude: Option<Autoinclude>,
}

/// An `autoinclude` block: settings that a stack merges into one of its units.
#[derive(Clone)]
struct Autoinclude {
    body: Body,
    file: PathBuf,
    /// The names from the stack's file that its expressions can use.
    names: Vec<(&'static str, Value)>,
}

impl StackMember {
    pub fn autoinclude<'a>(&self, reader: &'a Reader) -> Option<ParsedFile<'a>> {
        let Autoinclude { body, file, names } = self.autoinclude.clone()?;
        Some(ParsedFile {
            body,
            file,
            context: context(reader, &reader.unit, Vec::new()),
            names,
            merges_deeply: None,
        })
    }
}

/// The members of the stack in `folder`, including those of nested stacks.
pub(super) fn members(reader: &Reader, folder: &Path) -> Result<Vec<StackMember>, Diagnostic> {
    let top = StackMember {
        folder: folder.into(),
        template: Some(folder.into()),
        values: Value::NULL,
        is_stack: true,
        autoinclude: None,
    };
    let (mut all, mut pending) = (Vec::new(), vec![top]);
    while let Some(stack) = pending.pop() {
        let children = direct_members(reader, &stack)?;
        pending.extend(children.iter().filter(|it| it.is_stack).cloned());
        all.extend(children);
        if all.len() > MAX_MEMBERS {
            let file = reader.display_path(&folder.join(STACK_FILE));
            return Err(Diagnostic::new(format!(
                "`{}` has more than {MAX_MEMBERS} members; does a stack hold itself?",
                file.display()
            )));
        }
    }
    Ok(all)
}

fn direct_members(reader: &Reader, stack: &StackMember) -> Result<Vec<StackMember>, Diagnostic> {
    let Some(template) = &stack.template else { return Ok(Vec::new()) };
    let (body, context) =
        (reader.parse(&template.join(STACK_FILE))?, context(reader, &stack.folder, Vec::new()));
    let mut scope = StandaloneScope::new(reader.vfs, template, Vec::new(), Some(&context));
    scope.guesses = Some(reader.guessed_inputs());
    scope.define("values", stack.values.clone());
    let names =
        vec![("values", stack.values.clone()), ("local", scope.define_locals(locals(&body)))];
    let blocks = body.blocks.iter().filter(|it| matches!(&*it.kind.text, "unit" | "stack"));
    let member = |block: &Block| {
        let setting = |name| scope.setting(&block.body, name);
        let (path, source) = (setting("path"), setting("source"));
        let path =
            path.as_str().ok_or_else(|| reader.not_text("its `path`", &path, block.header()))?;
        let within = if setting("no_dot_terragrunt_stack").as_bool() == Some(true) {
            ""
        } else {
            STACK_FOLDER
        };
        let downloaded = std::iter::once_with(|| {
            let remote = Some(&source).filter(|it| it.as_str().is_some_and(|it| !is_local(it)))?;
            Some(reader.package(remote, &template.join(STACK_FILE)).ok()?.folder())
        });
        let (folder, source) = (
            tidy(&stack.folder.join(within).join(path)),
            source.as_str().filter(|it| is_local(it)),
        );
        // Look for the member's files at its local source, then in the downloads. The folder that
        // `terragrunt stack generate` wrote may be stale, so it comes last.
        let places = source
            .into_iter()
            .flat_map(|it| [stack.folder.join(it), template.join(it)])
            .chain(downloaded.flatten())
            .chain([folder.clone()]);
        let template = places
            .map(|it| reader.vfs.real(&it))
            .find(|it| reader.vfs.list(it).is_ok_and(|it| !it.is_empty()));
        let autoinclude = block.body.blocks_of("autoinclude").next().map(|it| Autoinclude {
            body: it.body.clone(),
            file: stack.folder.join(STACK_FILE),
            names: names.clone(),
        });
        Ok(StackMember {
            folder,
            template,
            values: setting("values"),
            is_stack: block.kind.text == "stack",
            autoinclude,
        })
    };
    let mut members: Vec<StackMember> = blocks.clone().map(member).collect::<Result<_, _>>()?;
    let place = |(block, it): (&Block, &StackMember)| {
        let path = Value::string(&it.folder.to_string_lossy());
        Some((block.labels.first()?.text.clone(), Value::object([("path".into(), path)])))
    };
    let units = Value::object(blocks.zip(&members).filter_map(place));
    members
        .iter_mut()
        .flat_map(|it| &mut it.autoinclude)
        .for_each(|it| it.names.push(("unit", units.clone())));
    Ok(members)
}

/// The member that would be generated in the reader's folder.
pub(super) fn member_at(reader: &Reader) -> Result<Option<StackMember>, Diagnostic> {
    let is_generated = |folder: &Path| folder.iter().any(|it| it == STACK_FOLDER);
    if reader.vfs.list(&reader.unit).is_ok_and(|it| !it.is_empty()) && !is_generated(&reader.unit) {
        return Ok(None);
    }
    let stack = reader
        .unit
        .ancestors()
        .find(|it| !is_generated(it) && reader.vfs.is_file(&it.join(STACK_FILE)));
    let all = stack.map(|it| members(reader, it)).transpose()?.unwrap_or_default();
    Ok(all.into_iter().find(|it| it.folder == reader.unit))
}
