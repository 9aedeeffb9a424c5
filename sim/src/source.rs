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
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, inner: Span) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    /// As seen from the working directory.
    pub path: PathBuf,
    /// The same for one file, by whichever path it was reached.
    pub real_path: PathBuf,
    pub text: Arc<str>,
    /// Whether git ignores it, or it is generated from the environment. Its text is not for reports.
    pub is_secret: bool,
}

impl SourceFile {
    pub fn new(path: PathBuf, text: Arc<str>) -> SourceFile {
        SourceFile { real_path: path.clone(), path, text, is_secret: false }
    }
}

/// A span together with its file, so that it can outlive the configuration.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<SourceFile>,
    pub range: Range<usize>,
}

impl Place {
    /// Counted from 1.
    pub fn line(&self) -> usize {
        self.text_before().matches('\n').count() + 1
    }

    /// In characters, counted from 1.
    pub fn column(&self) -> usize {
        self.text_before().chars().rev().take_while(|&c| c != '\n').count() + 1
    }

    /// The empty place just after this one.
    #[must_use]
    pub fn end(&self) -> Place {
        Place { file: self.file.clone(), range: self.range.end..self.range.end }
    }

    pub fn text(&self) -> &str {
        self.file.text.get(self.range.clone()).unwrap_or_default()
    }

    /// The line on which it starts.
    pub fn whole_line(&self) -> &str {
        let start = self.text_before().rfind('\n').map_or(0, |at| at + 1);
        self.file.text[start..].lines().next().unwrap_or_default()
    }

    /// The same for one place on disk, by whichever path its file was reached.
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
    pub fn add(&mut self, path: PathBuf, text: Arc<str>) -> FileId {
        self.add_file(SourceFile::new(path, text))
    }

    pub fn add_file(&mut self, file: SourceFile) -> FileId {
        self.files.push(Arc::new(file));
        FileId(self.files.len() as u32 - 1)
    }

    pub fn place(&self, span: Span) -> Place {
        Place { file: self.files[span.file.0 as usize].clone(), range: span.range() }
    }

    pub fn files(&self) -> impl Iterator<Item = (FileId, &Arc<SourceFile>)> {
        (0..).map(FileId).zip(&self.files)
    }
}
