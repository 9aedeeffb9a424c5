//! The comments that opt a block out of findings: `tfchurn-ignore` and `tfchurn-append-only`.
//!
//! Such a comment goes directly above a declaration, inside it, or at the end of its last line:
//!
//! ```hcl
//! # tfchurn-ignore: stable-identity
//! resource "aws_instance" "web" { ... }
//! ```

use std::ops::Range;
use std::path::Path;

use tfchurn_oracles::invariants::no_recreation::NoRecreation;
use tfchurn_oracles::invariants::{self, Oracle};
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{self, RegionKind};
use tfchurn_sim::value::Text;

use crate::report::baseline::{Baseline, BaselineEntry};
use crate::report::finding::Finding;
use crate::report::{Report, rules};

const IGNORE: &str = "tfchurn-ignore:";
const APPEND_ONLY: &str = "tfchurn-append-only";

/// One directive in a comment. A comment that names several oracles has a directive for each.
struct Directive {
    span: Span,
    /// The offset of the line of code below the comment, if the comment has a line to itself.
    above: Option<u32>,
    /// The oracle to ignore, or `None` for append-only.
    oracle: Option<String>,
    is_used: bool,
}

/// The directives in a configuration, and which of them have been used.
pub(crate) struct Ignores(Vec<Directive>);

/// Removes the findings that an ignore comment in `config` or the baseline covers. Destroyed
/// instances stay listed. `folder` is the root that the report is about, and `relative_path` is the
/// same root relative to the folder that the user named.
pub(crate) fn apply_ignores_and_baseline(
    report: &mut Report,
    config: Option<&Config>,
    baseline: &Baseline,
    folder: &Path,
    relative_path: &Path,
) {
    if let Some(config) = config {
        let mut ignores = Ignores::read(config);
        let is_ignored = |finding: &mut Finding| {
            let place = &finding.site.declaration;
            let is_declared = |span: Span| {
                span.range().contains(&place.range.start)
                    && config.sources[span.file].path == place.file.path
            };
            config.nodes().any(|(id, node)| {
                is_declared(node.extent) && ignores.covers(config, finding.oracle, id)
            })
        };
        report.ignored = report.findings.extract_if(.., is_ignored).count();
    }
    let folder = baseline.folder_name(folder, relative_path);
    report.baseline_entries =
        report.findings.iter().map(|it| BaselineEntry::of(&folder, it)).collect();
    report.baselined = report
        .findings
        .extract_if(.., |it| baseline.accepts(&BaselineEntry::of(&folder, it)))
        .count();
}

impl Directive {
    fn applies_to(&self, extent: Span, config: &Config) -> bool {
        let text = &config.sources[extent.file].text;
        let is_on_one_line = |from: u32, to: u32| {
            text.get(from as usize..to as usize).is_some_and(|between| !between.contains('\n'))
        };
        self.span.file == extent.file
            && (extent.contains(self.span)
                || is_on_one_line(extent.end, self.span.start)
                || self.above.is_some_and(|code| is_on_one_line(code, extent.start)))
    }
}

/// Returns the text of a `#` or `//` comment, without the marker.
fn comment_text(comment: &str) -> Option<&str> {
    Some(comment.strip_prefix('#').or(comment.strip_prefix("//"))?.trim())
}

/// Whether a comment looks like disabled code. A directive above it was meant for that code.
fn is_commented_out_code(text: &str) -> bool {
    let after_name = text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    text.ends_with(['{', '}', '[', ']'])
        || (after_name.trim_start().starts_with(['=', '"']) && after_name.len() < text.len())
}

/// Returns the offset of the first line below the comment at `range` that is not a comment. `None`
/// if the comment follows code on its line, or if commented-out code comes in between.
fn code_under(text: &str, range: &Range<usize>) -> Option<u32> {
    let before = text[..range.start].rsplit('\n').next().unwrap_or_default();
    before.trim_start_matches('\u{FEFF}').trim().is_empty().then_some(())?;
    let mut start = range.end + text[range.end..].find('\n')? + 1;
    for line in text[start..].split_inclusive('\n') {
        match comment_text(line.trim()) {
            Some(content) if is_commented_out_code(content) => return None,
            Some(_) => start += line.len(),
            None => return Some(start as u32),
        }
    }
    None
}

impl Ignores {
    pub fn read(config: &Config) -> Ignores {
        let mut comments = Vec::new();
        for (file, source) in config.sources.files().filter(|(_, it)| it.text.contains("tfchurn-"))
        {
            let regions = syntax::regions(&source.text).into_iter();
            for range in regions.filter(|it| it.kind == RegionKind::Comment).map(|it| it.range) {
                let Some(content) = comment_text(&source.text[range.clone()]) else { continue };
                // Other tools' directives, and a reason, may share the line.
                let directives = content.split('#').flat_map(|it| it.split("//")).map(str::trim);
                let directives = directives.take_while(|it| !is_commented_out_code(it));
                let oracles = directives.flat_map(|it| match it.strip_prefix(IGNORE) {
                    Some(list) => list.split(',').map(|it| Some(it.trim().to_owned())).collect(),
                    None => Vec::from_iter(it.starts_with(APPEND_ONLY).then_some(None)),
                });
                comments.extend(oracles.map(|oracle| Directive {
                    span: Span { file, start: range.start as u32, end: range.end as u32 },
                    above: code_under(&source.text, &range),
                    oracle,
                    is_used: false,
                }));
            }
        }
        Ignores(comments)
    }

    /// Whether `oracle` is ignored for `node`. Marks the matching directives as used. An ignore on a
    /// module call covers everything inside the module.
    pub fn covers(&mut self, config: &Config, oracle: &str, node: NodeId) -> bool {
        let extents: Vec<Span> =
            config.calls_around(node).chain([node]).map(|owner| config[owner].extent).collect();
        let names = |it: &Directive| {
            it.oracle.as_deref().is_some_and(|named| named == oracle || named == "all")
        };
        let matching = self
            .0
            .iter_mut()
            .filter(|it| names(it) && extents.iter().any(|&extent| it.applies_to(extent, config)));
        matching.map(|comment| comment.is_used = true).count() > 0
    }

    /// Returns the variables and literals that are marked append-only, and marks those directives as used.
    pub fn append_only(&mut self, config: &Config) -> Vec<Text> {
        let variables = config.root_variables().map(|(node, name, _)| (name, config[node].extent));
        let inputs = variables.chain(config.literals.iter().map(|it| (&it.name, it.span)));
        let mut is_marked = |extent: Span| {
            self.0
                .iter_mut()
                .filter(|it| it.oracle.is_none() && it.applies_to(extent, config))
                .map(|it| it.is_used = true)
                .count()
                > 0
        };
        inputs.filter(|(_, extent)| is_marked(*extent)).map(|(name, _)| name.clone()).collect()
    }

    /// Returns a notice for each unused directive in the root module. A directive in another module
    /// may be needed by other callers.
    pub fn unused(&self, config: &Config) -> Vec<String> {
        let is_in_root_module = |it: &&Directive| {
            config.modules[0].blocks.iter().any(|block| block.span.file == it.span.file)
        };
        let notice = |comment: &Directive| {
            let place = config.sources.place(comment.span);
            let what = match &comment.oracle {
                None => format!("`{APPEND_ONLY}` is on no variable or literal"),
                Some(name) if name != "all" && invariants::named(name).is_none() => {
                    format!(
                        "`{name}` is not a kind of finding, so this ignores nothing; `tfchurn explain` lists the kinds"
                    )
                }
                Some(name) => format!("this ignore of `{name}` no longer matches a finding"),
            };
            format!("{}:{}: {what}", place.file.path.display(), place.line())
        };
        // Some rules are reported only by `diff`, so `check` cannot call their ignores unused.
        let is_unused = |it: &&Directive| {
            !it.is_used
                && !matches!(it.oracle.as_deref(), Some(name) if rules::ALL.iter().any(|it| it.name == name) || name == NoRecreation.name())
        };
        self.0.iter().filter(is_unused).filter(is_in_root_module).map(notice).collect()
    }
}
