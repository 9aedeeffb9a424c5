//! Formats a rewrite as a patch. A patch with masked text would not apply, so one that might show
//! a secret is withheld.

use std::ops::Range;

use similar::{DiffTag, TextDiff};
use tfchurn_sim::config::Config;
use tfchurn_sim::source::{FileId, Sources, Span};
use tfchurn_sim::syntax::{self, Region, RegionKind};

use crate::report::refusal::Refusal;
use crate::secrets::is_plain_setting;

/// `git apply` needs one line on each side of a change.
const CONTEXT_LINES: usize = 1;

/// The lines in which two versions of a file differ.
pub(super) struct Patch<'a> {
    /// `None` for a new file.
    old: Option<&'a str>,
    diff: TextDiff<'a, 'a, str>,
}

/// A patch from `old` to `new`, or `None` if it would reveal a secret. `masked` is `old` with its
/// secrets masked.
pub(crate) fn patch_of(name: &str, old: Option<&str>, masked: &str, new: &str) -> Option<String> {
    let patch = Patch::new(old, new);
    let is_clear = |old: &str| patch.hunks().all(|it| old.get(it.0.clone()) == masked.get(it.0));
    old.is_none_or(is_clear).then(|| patch.unified(name))
}

impl<'a> Patch<'a> {
    pub fn new(old: Option<&'a str>, new: &'a str) -> Patch<'a> {
        Patch { old, diff: TextDiff::from_lines(old.unwrap_or_default(), new) }
    }

    /// Formats a unified diff. `path` is relative to the top of the repository.
    pub fn unified(&self, path: &str) -> String {
        let [before, after] = ["a", "b"].map(|side| quoted(&format!("{side}/{path}")));
        let before = if self.old.is_some() { &before } else { "/dev/null" };
        self.diff.unified_diff().context_radius(CONTEXT_LINES).header(before, &after).to_string()
    }

    /// The byte ranges of the old lines in the patch, each with its new text unless it is context.
    pub fn hunks(&self) -> impl Iterator<Item = (Range<usize>, Option<String>)> {
        let mut starts = vec![0];
        self.diff
            .iter_old_slices()
            .for_each(|line| starts.push(starts[starts.len() - 1] + line.len()));
        self.diff.grouped_ops(CONTEXT_LINES).concat().into_iter().map(move |it| {
            let new = || it.new_range().filter_map(|at| self.diff.new_slice(at)).collect();
            let Range { start, end } = it.old_range();
            (starts[start]..starts[end], (it.tag() != DiffTag::Equal).then(new))
        })
    }

    /// Checks that the patch reveals no secret. `masked` is the code with its secrets masked.
    pub fn check_reveals_nothing(
        &self,
        config: &Config,
        masked: &Sources,
        id: FileId,
    ) -> Result<(), Refusal> {
        let old = &config.sources[id].text;
        let regions = syntax::regions(old);
        for (lines, changed) in self.hunks() {
            let mut touched = regions.iter().filter(|it| overlap(&it.range, &lines));
            if old.get(lines.clone()) != masked[id].text.get(lines.clone())
                || !touched.all(|it| is_harmless(config, id, it, changed.is_some()))
            {
                return Err(Refusal::WouldShowText);
            }
        }
        Ok(())
    }
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

/// Whether a string or comment in a patch is safe to show. Only a block's label or a plain setting,
/// such as a zone, is safe. On an unchanged line, the setting must also be in a resource whose
/// schema we have, since only a schema tells us which arguments are secret.
fn is_harmless(config: &Config, file: FileId, region: &Region, is_changed: bool) -> bool {
    let Region { kind, range } = region;
    let text = &config.sources[file].text[range.clone()];
    let span = Span { file, start: range.start as u32, end: range.end as u32 };
    let is_label =
        config.modules.iter().flat_map(|it| it.blocks.iter()).any(|it| is_label_in(it, span));
    let has_facts = config.nodes().any(|(_, node)| {
        node.extent.contains(span)
            && node.resource().is_some_and(|it| {
                it.has_schema
                    && it.arguments.iter().any(|argument| argument.term.span.contains(span))
            })
    });
    *kind == RegionKind::Quoted
        && (is_label || (is_plain_setting(text) && (is_changed || has_facts)))
}

fn is_label_in(block: &syntax::Block, span: Span) -> bool {
    block.header().contains(span) || block.body.blocks.iter().any(|it| is_label_in(it, span))
}

/// A path as git writes it in a patch.
fn quoted(path: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    match path.contains(|c: char| c.is_control() || matches!(c, '"' | '\\' | ' ')) {
        true => format!("\"{}\"", path.bytes().map(escape).collect::<String>()),
        false => path.into(),
    }
}
