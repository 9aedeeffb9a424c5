//! The last stage of shrinking, which works on the text: it deletes steps, blocks and arguments
//! until no more can be deleted.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use super::GeneratedCase;

impl GeneratedCase {
    /// Returns the smallest part of the case for which `still_shows` is true. The expected actions
    /// are dropped, since they are valid only for the whole case.
    pub fn minimal(&self, mut still_shows: impl FnMut(&GeneratedCase) -> bool) -> GeneratedCase {
        let mut smallest = GeneratedCase { expected_actions: None, ..self.clone() };
        smallest.refactor.iter_mut().for_each(|it| it.pure_steps.clear());
        if !still_shows(&smallest) {
            return self.clone();
        }
        loop {
            let Some(smaller) = smallest.smaller_cases().find(&mut still_shows) else {
                return smallest;
            };
            smallest = smaller;
        }
    }

    /// Every case that results from deleting one step, block or argument.
    pub fn smaller_cases(&self) -> impl Iterator<Item = GeneratedCase> {
        let steps = (0..self.case.steps.len()).map(|at| {
            let mut part = self.clone();
            part.case.steps.remove(at);
            part
        });
        let chunks = self
            .code
            .iter()
            .flat_map(|(path, text)| chunks(text).into_iter().map(move |it| (path, text, it)));
        let without = chunks.flat_map(|(path, text, chunk)| {
            // A refactoring case has several versions of each file. So try deleting the chunk from all
            // files in its folder (`all`), as well as from this file alone (`one`).
            let (header, mut all, mut one) =
                (text[chunk.clone()].lines().next(), self.clone(), self.clone());
            let versions = all.code.iter_mut().filter(|(other_path, _)| {
                Path::new(other_path).parent() == Path::new(path).parent()
            });
            for (_, other_text) in versions {
                let same = chunk_at(other_text, header);
                same.into_iter().for_each(|it| other_text.replace_range(it, ""));
            }
            one.code.get_mut(path).into_iter().for_each(|it| it.replace_range(chunk.clone(), ""));
            (all.code != one.code).then_some(all).into_iter().chain([one])
        });
        steps.chain(without).map(GeneratedCase::tidied)
    }

    /// Removes the files that nothing refers to, and runs of blank lines.
    fn tidied(mut self) -> GeneratedCase {
        let swapped: BTreeSet<_> =
            self.case.steps.iter().flat_map(|it| it.swap.values()).cloned().collect();
        let all = self.code.values().cloned().collect::<String>();
        let is_called = |path: &str| {
            Path::new(path)
                .parent()
                .into_iter()
                .flatten()
                .all(|it| all.contains(&format!("/{}\"", it.display())))
        };
        self.code.retain(|path, _| {
            is_called(path) && (path.ends_with(".tf") || swapped.contains(Path::new(path)))
        });
        self.case.steps.iter_mut().for_each(|step| {
            step.swap.retain(|_, it| it.to_str().is_some_and(|it| self.code.contains_key(it)))
        });
        for text in self.code.values_mut() {
            *text =
                text.trim().replace("\n\n\n", "\n\n").replace("\n\n}", "\n}").replace("{\n}", "{}")
                    + "\n";
        }
        self
    }
}

/// The byte ranges that could be deleted, longest first. Each is a line with balanced brackets, or
/// the lines from an opening bracket to its closing one.
fn chunks(text: &str) -> Vec<Range<usize>> {
    let (mut all, mut open_starts, mut at) = (Vec::new(), Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        let (opened, closed) =
            (line.matches(['{', '[', '(']).count(), line.matches(['}', ']', ')']).count());
        match opened.cmp(&closed) {
            std::cmp::Ordering::Greater => open_starts.push(at),
            std::cmp::Ordering::Less => {
                all.extend(open_starts.pop().map(|start| start..at + line.len()))
            }
            std::cmp::Ordering::Equal => {
                all.extend((!line.trim().is_empty()).then_some(at..at + line.len()))
            }
        }
        at += line.len();
    }
    all.sort_by_key(|it| std::cmp::Reverse(it.len()));
    all
}

/// The first chunk that starts with the line `header`.
fn chunk_at(text: &str, header: Option<&str>) -> Option<Range<usize>> {
    chunks(text)
        .into_iter()
        .filter(|it| text[it.clone()].lines().next() == header)
        .min_by_key(|it| it.start)
}
