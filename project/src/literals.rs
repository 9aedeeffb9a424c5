//! Finds the string literals in a source file and masks them with `*`, so that a line can be quoted
//! when we do not know which strings are secret: `token = "abc"` becomes `token = "***"`.

use std::ops::Range;
use std::sync::Arc;

use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::source::{Place, SourceFile};
use tfchurn_sim::syntax::{self, Region, RegionKind};

/// Masks every string in the line that a load error quotes. Until the code is loaded, there is no
/// way to know which strings are secret.
pub fn without_literals(mut failure: Diagnostic) -> Diagnostic {
    if let Some(place) = failure.place.take_if(|it| it.file.is_secret) {
        let (file, line) = (place.file.path.display(), place.line());
        return Diagnostic::new(format!("{file}:{line}: this line does not load"))
            .with_help("it is not shown, as the file is ignored or is made from the environment; `terraform validate` gives the cause");
    }
    failure.place = failure.place.map(masked);
    failure
}

/// Returns `place` in a copy of its file in which every string except local paths is masked.
fn masked(mut place: Place) -> Place {
    let mut bytes = place.file.text.as_bytes().to_vec();
    let is_local_path = |it: &Range<usize>| {
        let text = &place.file.text[it.clone()];
        text.starts_with("./") || text.starts_with("../")
    };
    let values = literal_values(&place.file).into_iter().filter(|it| !is_local_path(it));
    values.for_each(|range| bytes[range].fill(b'*'));
    let text = String::from_utf8_lossy(&bytes).into();
    place.file = Arc::new(SourceFile { text, ..SourceFile::clone(&place.file) });
    place
}

/// The first line of `place`, with its strings masked.
pub fn masked_line(place: &Place) -> Place {
    let (start, length) =
        (place.range.start, place.text().lines().next().unwrap_or_default().len());
    masked(Place { range: start..start + length, ..place.clone() })
}

/// The byte ranges of a file's string literals, except block labels and JSON keys.
pub fn literal_values(file: &SourceFile) -> Vec<Range<usize>> {
    let (text, is_json) = (&*file.text, file.path.extension().is_some_and(|it| it == "json"));
    let is_name = |Region { range, .. }: &Region| {
        let after = text[range.end..].strip_prefix('"').unwrap_or_default().trim_start_matches(' ');
        let mut before = text[..range.start].bytes().rev().take_while(|&byte| byte != b'\n');
        match is_json {
            true => after.starts_with(':'),
            false => after.starts_with(['{', '"']) && before.all(|byte| byte != b'='),
        }
    };
    let is_value = |region: &Region| match region.kind {
        RegionKind::Comment => false,
        RegionKind::Quoted => !is_name(region),
        RegionKind::Heredoc => true,
    };
    syntax::regions(text).into_iter().filter(is_value).map(|it| it.range).collect()
}
