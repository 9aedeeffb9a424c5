//! A rewrite as edits to the text of files, formatted as `terraform fmt` would format them.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfchurn_project::files::{Overlay, Unsaved};
use tfchurn_project::terragrunt::UNIT_MOVED_FILE;
use tfchurn_sim::address::Pattern;
use tfchurn_sim::config::{Config, Folder, tidy};
use tfchurn_sim::source::{SourceFile, Span};
use tfchurn_sim::syntax::{self, RegionKind};

/// The old and new address of an instance or a module instance.
pub(super) type AddressMove = (Pattern, Pattern);

/// A byte range of a file, and its new text.
type TextEdit = (Range<usize>, String);

/// A rewrite that is not yet proved or written.
#[derive(Clone, Default)]
pub(super) struct Draft {
    /// The edits of each file, by its real path.
    edits: BTreeMap<PathBuf, (Arc<SourceFile>, Vec<TextEdit>)>,
    /// The moves in the root that has the finding.
    pub moves: Vec<AddressMove>,
    /// The blocks that get new keys.
    pub rekeyed: Vec<RekeyedBlock>,
    /// What the user needs to know after the rewrite is applied.
    pub note: Option<String>,
    /// Edits to the old code that write out a value which the cloud would fill in, such as the zone
    /// that an instance gets from its subnet. The proof applies the old code with these edits, so
    /// that the simulated state has the same value as a real state would.
    pub deployed_code_edits: Option<Box<Draft>>,
    /// Caches the edited texts, which are needed again for each root that shares the code.
    texts: OnceCell<Unsaved>,
}

/// Identifies a block across all the roots that use its module.
#[derive(Clone, PartialEq)]
pub(super) struct RekeyedBlock {
    /// The real path of the module.
    pub folder: PathBuf,
    /// The block's name in the module, such as `aws_instance.node`.
    pub name: String,
}

impl Draft {
    pub fn replace(&mut self, config: &Config, span: Span, new: impl Into<String>) {
        self.edits_of(config.sources.place(span).file).push((span.range(), new.into()));
    }

    fn edits_of(&mut self, file: Arc<SourceFile>) -> &mut Vec<TextEdit> {
        self.texts.take();
        &mut self.edits.entry(file.real_path.clone()).or_insert((file, Vec::new())).1
    }

    /// Whether both drafts make exactly the same edits.
    pub fn has_edits_of(&self, other: &Draft) -> bool {
        self.edits
            .iter()
            .map(|(path, it)| (path, &it.1))
            .eq(other.edits.iter().map(|(path, it)| (path, &it.1)))
    }

    /// Whether both drafts give the same block new keys, or edit overlapping text.
    pub fn conflicts_with(&self, other: &Draft) -> bool {
        let overlaps = |(path, (_, other_edits)): (&PathBuf, &(_, Vec<TextEdit>))| {
            let mut edits = self.edits.get(path).into_iter().flat_map(|it| &it.1);
            edits.any(|(a, _)| other_edits.iter().any(|(b, _)| a.start < b.end && b.start < a.end))
        };
        other.rekeyed.iter().any(|it| self.rekeyed.contains(it)) || other.edits.iter().any(overlaps)
    }

    /// Adds the edits of `other`, which must not conflict with this draft.
    pub fn merge(&mut self, other: &Draft) {
        for (file, edits) in other.edits.values() {
            let merged = self.edits_of(file.clone());
            // When both drafts add blocks to the same new file, put a blank line between them.
            merged
                .extend((file.text.is_empty() && !merged.is_empty()).then(|| (0..0, "\n".into())));
            merged.extend(edits.iter().cloned());
        }
        self.moves.extend(other.moves.iter().cloned());
        self.rekeyed.extend(other.rekeyed.iter().cloned());
        if let Some(deployed_code_edits) = &other.deployed_code_edits {
            self.deployed_code_edits.get_or_insert_default().merge(deployed_code_edits);
        }
    }

    pub fn merged<'d>(drafts: impl Iterator<Item = &'d Draft>) -> Draft {
        let mut all = Draft::default();
        drafts.for_each(|it| all.merge(it));
        all
    }

    /// Adds blocks after the one at `span`, and after any comment on its last line.
    pub fn add_after(&mut self, config: &Config, span: Span, blocks: &str) {
        let rest = config.sources[span.file]
            .text
            .get(span.range().end..)
            .and_then(|it| it.lines().next())
            .unwrap_or_default();
        let end = span.end + if rest.contains("/*") { 0 } else { rest.len() as u32 };
        self.replace(
            config,
            Span { start: end, end, ..span },
            format!("\n\n{}", blocks.trim_end()),
        );
    }

    /// Adds blocks to a file in the Terragrunt unit's folder. They cannot go in the module's code,
    /// which other units may share.
    pub fn add_to_unit(&mut self, config: &Config, blocks: &str) {
        let path = tidy(&config.folder.home().unwrap_or(Path::new("")).join(UNIT_MOVED_FILE));
        let known = config.sources.files().map(|it| it.1).find(|it| it.path == path).cloned();
        let gap = if known.is_some() { "\n" } else { "" };
        let real_path = config.folder.vfs().map_or(path.clone(), |it| it.real(&path));
        let file = known.unwrap_or_else(|| {
            Arc::new(SourceFile { real_path, ..SourceFile::new(path, "".into()) })
        });
        let end = file.text.len();
        self.edits_of(file).push((end..end, format!("{gap}{blocks}")));
    }

    /// Each file that changes, with its new text.
    pub fn files(&self) -> impl Iterator<Item = (&Arc<SourceFile>, &str)> {
        self.edits.values().map(|it| &it.0).zip(self.texts().values().map(|it| &**it))
    }

    /// Returns `folder` with the rewritten files laid over it.
    pub fn over(&self, folder: &Folder) -> Folder {
        match folder.vfs() {
            Some(vfs) => folder.clone().with_vfs(&Overlay::over(vfs, self.texts().clone())),
            None => self
                .texts()
                .iter()
                .fold(folder.clone(), |all, (path, text)| all.with(path, &**text)),
        }
    }

    pub fn texts(&self) -> &Unsaved {
        self.texts.get_or_init(|| {
            let texts = self.edits.values().map(|(file, edits)| edited(&file.text, edits.clone()));
            self.edits.keys().cloned().zip(texts.map(Into::into)).collect()
        })
    }
}

/// Applies `edits` to `old`, keeps its line endings, and aligns the edited lines.
fn edited(old: &str, mut edits: Vec<TextEdit>) -> String {
    let (mut text, mut touched, mut at) = (String::new(), Vec::new(), 0);
    let is_crlf = old.contains("\r\n");
    edits.sort_by_key(|it| it.0.start);
    for (range, new) in edits {
        text += old.get(at..range.start).unwrap_or_default();
        let start = text.len();
        text += &if is_crlf { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new };
        touched.push(start..text.len());
        at = range.end;
    }
    text += old.get(at..).unwrap_or_default();
    aligned(&text, &touched)
}

/// The positions in one line of code that matter for alignment. A heredoc counts as part of the
/// line that opens it.
struct LineLayout {
    range: Range<usize>,
    /// The offset of its `=`, unless the value continues on later lines.
    assignment: Option<usize>,
    /// The offset of a comment that follows code.
    comment: Option<usize>,
    /// Whether it starts outside any comment or string.
    is_code: bool,
}

fn lines(text: &str) -> Vec<LineLayout> {
    let mut code = text.as_bytes().to_vec();
    for region in syntax::regions(text) {
        let filler = if region.kind == RegionKind::Comment { b'#' } else { b'_' };
        code[region.range].iter_mut().filter(|it| **it != b'\n').for_each(|it| *it = filler);
    }
    let (mut all, mut at, mut marker) = (Vec::<LineLayout>::new(), 0, None);
    for line in code.split_inclusive(|it| *it == b'\n') {
        let range = at..at + line.len();
        at = range.end;
        if let (Some(end), Some(last)) = (marker, all.last_mut()) {
            (marker, last.range.end) = (Some(end).filter(|it| text[range].trim() != *it), at);
            continue;
        }
        let opened = line.windows(2).position(|it| it == b"<<");
        marker = opened.map(|it| text[range.start + it + 2..at].trim_start_matches('-').trim());
        let is_assignment = |&it: &usize| {
            line[it] == b'='
                && !b"=!<>".contains(&line[it - 1])
                && !matches!(line.get(it + 1), Some(b'=' | b'>'))
        };
        let count =
            |from: usize, among: &[u8]| line[from..].iter().filter(|it| among.contains(it)).count();
        let assignment = (1..line.len())
            .find(is_assignment)
            .filter(|&it| count(it, b"([{") == count(it, b")]}"));
        let bare = line.trim_ascii_end();
        let comment = bare
            .iter()
            .rposition(|it| *it != b'#')
            .map(|it| it + 1)
            .filter(|&it| it < bare.len() && !bare[..it].trim_ascii().is_empty());
        all.push(LineLayout {
            assignment: assignment.map(|it| it + range.start),
            comment: comment.map(|it| it + range.start),
            is_code: !matches!(line.first(), Some(b'#' | b'_')),
            range,
        });
    }
    all
}

/// Aligns the `=` signs, and then the trailing comments, of consecutive lines as `terraform fmt`
/// does. Only groups of lines that overlap a byte range in `touched` are changed.
fn aligned(text: &str, touched: &[Range<usize>]) -> String {
    let is_touched = |it: &LineLayout| {
        let next = touched.get(touched.partition_point(|range| range.end <= it.range.start));
        next.is_some_and(|range| range.start < it.range.end)
    };
    // A group of aligned lines never crosses the end of a top-level block, so a block with no edit
    // can be skipped.
    let ends_top_level_block =
        |line: &LineLayout| text[line.range.clone()].trim_end() == "}" && line.is_code;
    let is_joined = |line: &LineLayout, _: &LineLayout| !ends_top_level_block(line);
    let block = |lines: &[LineLayout]| {
        let block_text = &text[lines[0].range.start..lines[lines.len() - 1].range.end];
        let touched: Vec<bool> = lines.iter().map(is_touched).collect();
        if !touched.contains(&true) {
            return block_text.into();
        }
        let block_text = align_column(block_text, &touched, |it| it.assignment);
        align_column(&block_text, &touched, |it| it.comment)
    };
    lines(text).chunk_by(is_joined).map(block).collect()
}

/// Pads consecutive lines so that the offsets which `column` returns line up. `touched` says for
/// each line whether it was edited, and a group with no edited line is left as it is.
fn align_column(text: &str, touched: &[bool], column: fn(&LineLayout) -> Option<usize>) -> String {
    let (mut all, lines) = (String::new(), Vec::from_iter(lines(text).into_iter().zip(touched)));
    for run in lines.chunk_by(|a, b| column(&a.0).is_some() && column(&b.0).is_some()) {
        let lead = |it: &LineLayout| Some(text[it.range.start..column(it)?].trim_end());
        let width =
            run.iter().filter_map(|it| lead(&it.0)).map(|it| it.chars().count()).max().unwrap_or(0);
        let is_touched = run.iter().any(|it| *it.1);
        for (line, _) in run {
            match lead(line).zip(column(line)).filter(|_| is_touched) {
                Some((lead, at)) => all += &format!("{lead:width$} {}", &text[at..line.range.end]),
                None => all += &text[line.range.clone()],
            }
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_lines_around_an_edit_are_lined_up_again() {
        let old = "a  = 1\n\ncount = 2 # é\nb     = <<E\nx = \"\nE\nc     = \"=\" # one\nd     = 4   # two\nlonger_name = {\n}\n";
        let new = "a  = 1\n\nfor_each = 2 # é\nb        = <<E\nx = \"\nE\nc        = \"=\" # one\nd        = 4   # two\nlonger_name = {\n}\n";
        assert_eq!(edited(old, vec![(8..13, "for_each".into())]), new);
    }
}
