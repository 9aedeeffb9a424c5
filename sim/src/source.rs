//! Source files, and places in them.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

/// The position of a file in its [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The file that the bytes are in.
    pub file: FileId,
    /// The offset of the first byte.
    pub start: u32,
    /// The offset just past the last byte.
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    /// Returns the span as a range for slicing the file's text.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether `inner` lies within this span.
    pub fn contains(self, inner: Span) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }
}

/// The path and the text of one file.
#[derive(Clone, Debug)]
pub struct SourceFile {
    /// The path to show, relative to the working directory.
    pub path: PathBuf,
    /// The path with links resolved, which is the same however the file was reached.
    pub real_path: PathBuf,
    /// The file's contents.
    pub text: Arc<str>,
    /// Whether git ignores the file, or it is generated from the environment. Reports must not
    /// quote it.
    pub is_secret: bool,
}

impl SourceFile {
    /// Creates a file that is not secret, and whose real path is `path`.
    pub fn new(path: PathBuf, text: Arc<str>) -> SourceFile {
        SourceFile { real_path: path.clone(), path, text, is_secret: false }
    }
}

/// A span together with its file, so that it can outlive the configuration.
#[derive(Clone, Debug)]
pub struct Place {
    /// The file.
    pub file: Arc<SourceFile>,
    /// The range of bytes in the file's text.
    pub range: Range<usize>,
}

impl Place {
    /// Returns the line on which the place starts, counted from 1.
    pub fn line(&self) -> usize {
        self.text_before().matches('\n').count() + 1
    }

    /// Returns the column at which the place starts, in characters and counted from 1.
    pub fn column(&self) -> usize {
        self.text_before().chars().rev().take_while(|&c| c != '\n').count() + 1
    }

    /// The empty place just after this one.
    #[must_use]
    pub fn end(&self) -> Place {
        Place { file: self.file.clone(), range: self.range.end..self.range.end }
    }

    /// Returns the source text at the place.
    pub fn text(&self) -> &str {
        self.file.text.get(self.range.clone()).unwrap_or_default()
    }

    /// Returns the text of the line on which the place starts.
    pub fn whole_line(&self) -> &str {
        let start = self.text_before().rfind('\n').map_or(0, |at| at + 1);
        self.file.text[start..].lines().next().unwrap_or_default()
    }

    /// Returns the real path and the start offset, which identify the place however its file was
    /// reached.
    pub fn identity(&self) -> (PathBuf, usize) {
        (self.file.real_path.clone(), self.range.start)
    }

    fn text_before(&self) -> &str {
        self.file.text.get(..self.range.start).unwrap_or_default()
    }
}

/// Every file that a configuration was read from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<Arc<SourceFile>>,
}

impl std::ops::Index<FileId> for Sources {
    type Output = SourceFile;

    fn index(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }
}

impl Sources {
    /// Adds a file that is not secret, and returns its id.
    pub fn add(&mut self, path: PathBuf, text: Arc<str>) -> FileId {
        self.add_file(SourceFile::new(path, text))
    }

    /// Adds a file, and returns its id.
    pub fn add_file(&mut self, file: SourceFile) -> FileId {
        self.files.push(Arc::new(file));
        FileId(self.files.len() as u32 - 1)
    }

    /// Joins a span with its file.
    pub fn place(&self, span: Span) -> Place {
        Place { file: self.files[span.file.0 as usize].clone(), range: span.range() }
    }

    /// Returns every file with its id, in the order in which they were added.
    pub fn files(&self) -> impl Iterator<Item = (FileId, &Arc<SourceFile>)> {
        (0..).map(FileId).zip(&self.files)
    }
}
