//! Matches the declarations of two versions of the code, and finds the lines on which they differ.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::path::PathBuf;

use similar::{Algorithm, DiffTag, capture_diff_slices};
use tfchurn_sim::config::{Config, NodeId, NodeKind};
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{self, RegionKind};

use crate::report::destroyed::SourceLine;

/// The base and the head, with each declaration matched by name to its counterpart.
pub struct CodeDiff<'a> {
    pub base: &'a Config,
    pub head: &'a Config,
    in_base: HashMap<NodeId, NodeId>,
    in_head: HashMap<NodeId, NodeId>,
}

fn identity(config: &Config, node: NodeId) -> (String, Discriminant<NodeKind>) {
    (config.describe(node), discriminant(&config[node].kind))
}

impl<'a> CodeDiff<'a> {
    pub fn between(base: &'a Config, head: &'a Config) -> CodeDiff<'a> {
        let old: HashMap<_, _> = base.nodes().map(|(id, _)| (identity(base, id), id)).collect();
        let pairs = head.nodes().filter_map(|(id, _)| Some((id, *old.get(&identity(head, id))?)));
        let in_base: HashMap<NodeId, NodeId> = pairs.collect();
        CodeDiff {
            in_head: in_base.iter().map(|(new, old)| (*old, *new)).collect(),
            in_base,
            base,
            head,
        }
    }

    pub fn in_base(&self, node: NodeId) -> Option<NodeId> {
        self.in_base.get(&node).copied()
    }

    pub fn in_head(&self, node: NodeId) -> Option<NodeId> {
        self.in_head.get(&node).copied()
    }

    /// Whether a declaration of the head is new, or differs in more than formatting and comments.
    /// For a variable that a module call sets, only the call's argument is compared.
    pub fn is_new_or_changed(&self, node: NodeId) -> bool {
        let code = |config: &Config, node: NodeId| {
            let argument = config[node].variable().and_then(|it| it.argument.as_ref());
            code_lines(text(config, argument.map_or(config[node].extent, |it| it.span))).concat()
        };
        self.in_base(node).is_none_or(|old| code(self.base, old) != code(self.head, node))
    }

    /// Returns the first line of `new` that differs from `old` in more than formatting and comments.
    pub fn first_line(&self, old: Option<Span>, new: Span) -> Option<SourceLine> {
        let [before, after] =
            [old.map_or("", |it| text(self.base, it)), text(self.head, new)].map(code_lines);
        let line = SourceLine::from(&self.head.sources.place(new));
        (before.concat() != after.concat())
            .then(|| SourceLine { number: line.number + first_difference(&before, &after), ..line })
    }

    /// Returns the first changed line of each data file that the code read.
    pub fn data_files(&self) -> Vec<SourceLine> {
        let read = |config: &Config, file: &PathBuf| {
            let bytes = config.folder.read(file).unwrap_or_default();
            Vec::from_iter(String::from_utf8_lossy(&bytes).lines().map(String::from))
        };
        let changed = |file: PathBuf| {
            let (before, after) = (read(self.base, &file), read(self.head, &file));
            (before != after).then(|| {
                SourceLine::new(
                    self.head.folder.full_path(&file),
                    1 + first_difference(&before, &after),
                )
            })
        };
        self.head
            .files_read()
            .into_iter()
            .chain(self.base.files_read())
            .filter_map(changed)
            .collect()
    }
}

pub fn text(config: &Config, span: Span) -> &str {
    config.sources[span.file].text.get(span.range()).unwrap_or_default()
}

/// Returns each line without comments, and without the spaces and commas outside strings.
pub fn code_lines(text: &str) -> Vec<String> {
    let (mut code, mut at) = (String::new(), 0);
    let bare = |part: &str| part.replace([' ', '\t', ','], "");
    for region in syntax::regions(text) {
        code += &bare(text.get(at..region.range.start).unwrap_or_default());
        let content = text.get(region.range.start.max(at)..region.range.end).unwrap_or_default();
        code.extend(content.chars().filter(|it| region.kind != RegionKind::Comment || *it == '\n'));
        at = at.max(region.range.end);
    }
    (code + &bare(&text[at..])).lines().map(String::from).collect()
}

/// Returns the index in `after` of the first line of code that differs from `before`.
pub fn first_difference(before: &[String], after: &[String]) -> usize {
    let has_code = |lines: &[String]| lines.iter().position(|it| !it.is_empty());
    let changes = capture_diff_slices(Algorithm::Myers, before, after);
    let first = changes.iter().filter(|it| it.tag() != DiffTag::Equal).find_map(|it| {
        let skipped =
            has_code(&after[it.new_range()]).or(has_code(&before[it.old_range()]).map(|_| 0))?;
        Some(it.new_range().start + skipped)
    });
    first.unwrap_or(0).min(after.len().saturating_sub(1))
}
