//! A rewrite as a patch. Nothing in a patch can be starred out, so one that would show too much is
//! withheld.

use std::ops::Range;

use similar::TextDiff;
use tfchurn_sim::source::{FileId, Span};
use tfchurn_sim::syntax::{self, Region, RegionKind};

use super::rewrite::Texts;
use super::{Fixer, Refusal, Target};
use crate::secrets::is_plain_setting;

/// `git apply` needs one line on each side of a change.
const CONTEXT_LINES: usize = 1;

pub(super) fn of(fixer: &Fixer, target: &Target, texts: &Texts) -> Result<String, Refusal> {
    let mut patch = String::new();
    for (&id, new) in texts {
        let file = &target.config.sources[id];
        let diff = TextDiff::from_lines(&*file.text, new.as_str());
        let lengths = file.text.split_inclusive('\n').map(str::len);
        let ends = lengths.scan(0, |end, length| {
            *end += length;
            Some(*end)
        });
        let starts: Vec<usize> = [0].into_iter().chain(ends).collect();
        let regions = syntax::regions(&file.text);
        for operation in diff.grouped_ops(CONTEXT_LINES).concat() {
            let start_of =
                |line: usize| starts.get(line).copied().ok_or(Refusal::FailsInSimulation);
            let lines =
                start_of(operation.old_range().start)?..start_of(operation.old_range().end)?;
            let is_changed = operation.tag() != similar::DiffTag::Equal;
            let mut shown = regions.iter().filter(|it| overlap(&it.range, &lines));
            if file.text[lines.clone()] != fixer.shown[id].text[lines.clone()]
                || !shown.all(|it| is_harmless(target, id, it, is_changed))
            {
                return Err(Refusal::WouldShowText);
            }
        }
        let path = fixer.repository.name_of(&file.path);
        let [old, new] = ["a", "b"].map(|side| quoted(&format!("{side}/{path}")));
        patch += &diff.unified_diff().context_radius(CONTEXT_LINES).header(&old, &new).to_string();
    }
    Ok(patch)
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

/// Whether literal text may be shown: a block's label, or a plain setting such as a zone. On a line
/// that only surrounds a change, it must be in a resource whose provider would have marked a secret.
fn is_harmless(target: &Target, file: FileId, region: &Region, is_changed: bool) -> bool {
    let Region { kind, range } = region;
    let (config, text) = (target.config, &target.config.sources[file].text[range.clone()]);
    let span = Span { file, start: range.start as u32, end: range.end as u32 };
    let module = config[target.node].module;
    let is_label = config[module].blocks.iter().any(|it| is_label_in(it, span));
    let has_facts = config.nodes_of(module).any(|(_, node)| {
        node.extent.contains(span)
            && node.resource().is_some_and(|it| {
                it.has_schema && it.arguments.iter().any(|own| own.term.span.contains(span))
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
