//! Turns results into text, with one file for each output format. This file has what they share.
//!
//! Every format escapes the names and values from users' files, so that none can act as markup or
//! as a terminal control sequence.

pub mod account;
pub mod campaign;
mod destroyed;
pub mod dot;
mod drawing;
pub mod edits;
mod faults;
pub mod fixes;
pub mod github;
pub mod gitlab;
pub mod html;
pub mod hunt;
pub mod json;
pub mod junit;
pub mod markdown;
pub mod plans;
pub mod replays;
pub mod report;
pub mod sarif;
pub mod snippet;
mod summary;

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};
use sha2::{Digest, Sha256};
use tfchurn_check::finding::Finding;
use tfchurn_oracles::moved::MovedBlock;
use tfchurn_oracles::wording::address_list;
use tfchurn_project::paths;
use tfchurn_sim::config::tidy;
use tfchurn_sim::files::Vfs;
use tfchurn_sim::source::Place;

/// The colour or weight of a piece of terminal text.
#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Doubtful,
    Bad,
}

/// Builds text for a terminal. Control characters in the text are escaped, so the only ones in the
/// result are the colours and line ends that `Page` adds.
#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn span(&mut self, tone: Tone, text: impl AsRef<str>) {
        let style = match tone {
            Tone::Plain => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Faint => Style::new().dimmed(),
            Tone::Good => AnsiColor::Green.on_default(),
            Tone::Doubtful => AnsiColor::Yellow.on_default(),
            Tone::Bad => AnsiColor::Red.on_default().bold(),
        };
        _ = write!(self.0, "{style}{}{style:#}", printable(text.as_ref()));
    }

    pub fn line(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.span(tone, text);
        self.0.push('\n');
    }

    /// Appends text that another renderer has already escaped.
    pub fn verbatim(&mut self, rendered: &str) {
        self.0.push_str(rendered);
    }

    /// Appends a table, with each column as wide as its widest cell.
    pub fn table(&mut self, rows: &[Vec<(Tone, String)>]) {
        let length = |text: &str| printable(text).chars().count();
        let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
        let widths: Vec<usize> = (0..columns)
            .map(|at| {
                rows.iter().filter_map(|row| row.get(at)).map(|it| length(&it.1)).max().unwrap_or(0)
            })
            .collect();
        for row in rows {
            let mut padding = 2;
            for ((tone, text), width) in row.iter().zip(&widths) {
                self.0.extend(std::iter::repeat_n(' ', padding));
                self.span(*tone, text);
                padding = width - length(text) + 3;
            }
            self.0.push('\n');
        }
    }

    pub fn finish(self) -> String {
        self.0
    }
}

/// Whether a character could control a terminal or reorder the text that a reader sees.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}' | '\u{FFFE}' | '\u{FFFF}')
}

/// Returns `text` as one line, with unprintable characters escaped.
pub fn printable(text: &str) -> String {
    text.chars().fold(String::with_capacity(text.len()), |mut safe, c| {
        if is_unprintable(c) {
            safe.extend(c.escape_default())
        } else {
            safe.push(c)
        }
        safe
    })
}

/// Like [`printable`], for each line of `text`. Tabs become spaces.
fn printable_lines(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| printable(&line.replace('\t', "    ")))
}

fn without_colour(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// Writes to standard error. A failure is ignored, since there is nowhere to report it.
pub fn write_stderr(text: &str) {
    _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn notice(text: &str) {
    write_stderr(&format!("note: {}\n", printable(text)));
}

pub fn location(place: &Place) -> String {
    format!("{}:{}", place.file.path.display(), place.line())
}

/// Returns `path` relative to the folder `named_folder`, with `/` as the separator.
fn relative(path: &Path, named_folder: &Path) -> String {
    let whole =
        |it: &Path| tidy(&std::path::absolute(Path::new(".").join(it)).unwrap_or(it.into()));
    paths::relative(&whole(path), &whole(named_folder))
}

/// Resolves links in `path`, and returns it relative to its repository, or else to `fallback`.
fn in_repository(path: &Path, fallback: &Path) -> String {
    let disk = Vfs::disk();
    paths::relative(
        &disk.real(path),
        &disk.checkout_of(path).unwrap_or_else(|| disk.real(fallback)),
    )
}

/// Identifies a finding across runs. The result has no line number, so it is stable when code
/// moves.
fn fingerprint(finding: &Finding, named_folder: &Path) -> String {
    format!(
        "{}:{}:{}",
        in_repository(&finding.site.folder, named_folder),
        finding.oracle,
        finding.site.resource
    )
}

fn hashed(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

/// How much to show of a finding.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Only what the reader needs to judge the finding and fix it.
    Brief,
    Full,
}

/// The labelled fields that every format shows of a finding, besides its headline and code.
fn fields(finding: &Finding) -> Vec<(&'static str, String)> {
    [impact_fields(finding), context_fields(finding, Detail::Full)].concat()
}

/// The fields that describe the edit and the instances that it affects.
fn impact_fields(finding: &Finding) -> Vec<(&'static str, String)> {
    let harmed =
        [("affects", &finding.impact.victims), ("indirectly affects", &finding.impact.cascade)];
    let harmed = harmed.into_iter().filter(|(_, it)| !it.is_empty());
    let edits = edits::lines(finding).into_iter().map(|line| ("edit", line));
    let changed = finding.cause.line.iter().map(|line| ("changed", line.to_string()));
    let environments = Vec::from_iter(finding.site.environments.iter().map(String::as_str));
    let environments =
        (!environments.is_empty()).then(|| ("environments", environments.join(", ")));
    edits
        .chain(edits::values(finding).map(|it| ("values", it)))
        .chain(changed)
        .chain(harmed.map(|(name, it)| (name, address_list(it))))
        .chain(environments)
        .collect()
}

/// The remaining fields: the roots, notes, affected releases and help.
fn context_fields(finding: &Finding, detail: Detail) -> Vec<(&'static str, String)> {
    let (mut all, is_full, blame) = (Vec::new(), detail == Detail::Full, &finding.cause.blame);
    let is_elsewhere =
        finding.site.declaration.file.path.parent().map(tidy) != Some(tidy(&finding.site.folder));
    let roots = [&finding.site.folder].into_iter().chain(&finding.site.other_folders);
    let roots: Vec<String> = roots.map(|it| it.display().to_string()).collect();
    all.extend(
        (roots.len() > 1 || (is_elsewhere && roots != ["."])).then(|| ("roots", roots.join(", "))),
    );
    all.extend(finding.site.call.iter().map(|it| ("downloaded by", location(it))));
    let notes = finding.text.notes().skip(if is_full { 0 } else { finding.text.details.len() });
    all.extend(notes.map(|note| ("note", note)));
    let quirks: Vec<&str> = blame.quirks.iter().map(|quirk| quirk.name()).collect();
    all.extend((is_full && !quirks.is_empty()).then(|| ("planner faults", quirks.join(", "))));
    if !blame.unaffected.is_empty() || (is_full && !blame.releases.is_empty()) {
        all.push(("releases", blame.releases_in_words()));
    }
    all.push(("help", finding.text.help.clone()));
    all
}

/// The missing `moved` blocks of `findings`, grouped under comments that name their folders.
fn moved_blocks(findings: &[&Finding]) -> String {
    let all: BTreeSet<_> = findings.iter().flat_map(|it| &it.text.moved).collect();
    let mut previous = None;
    let block = |(folder, block): &'_ (PathBuf, MovedBlock)| {
        let name = if folder.as_os_str().is_empty() { ".".as_ref() } else { &**folder };
        let heading = previous
            .replace(name.to_owned())
            .is_none_or(|it| it != name)
            .then(|| format!("# In {}/\n", name.display()));
        format!("{}{block}", heading.unwrap_or_default())
    };
    all.into_iter().map(block).collect::<Vec<_>>().join("\n")
}

/// A finding as plain lines, for formats that have one field for a message.
fn message(finding: &Finding) -> String {
    let lines =
        fields(finding).into_iter().map(|(name, text)| format!("\n{name}: {}", printable(&text)));
    printable(&format!("{}: {}", finding.site.resource, edits::headline(finding)))
        + &lines.collect::<String>()
        + &printable_lines(&moved_blocks(&[finding]))
            .map(|it| format!("\n{it}"))
            .collect::<String>()
}

/// Escapes text for HTML and SVG.
fn escape(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
