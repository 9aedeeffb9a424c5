//! Tracks *placeholders*: realistic values, such as a region, that a few data sources return in
//! place of the user's real ones. A failure that only a placeholder causes is not the
//! configuration's fault.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::provider::TypeFacts;
use crate::source::Span;
use crate::value::Value;

/// The placeholder values in one configuration, and the places in the code that read them.
#[derive(Debug, Default)]
pub(crate) struct Placeholders {
    values: FxHashSet<Value>,
    /// The headers of the data sources that return placeholders, and of the locals that refer to
    /// one directly or indirectly.
    holders: FxHashSet<Span>,
    /// The references to any of the `holders`.
    readers: BTreeSet<Span>,
}

impl Placeholders {
    pub fn note_data_source(&mut self, header: Span, facts: Option<&TypeFacts>) {
        for value in facts.into_iter().flat_map(|it| it.returns.values()) {
            self.values.insert(value.clone());
            self.holders.insert(header);
        }
    }

    /// Records a local value that reads a placeholder.
    pub fn note_local(&mut self, header: Span) {
        self.holders.insert(header);
    }

    /// Returns whether the declaration at `header` contains placeholders. If it does, `reference`,
    /// which refers to that declaration, is added to `readers`.
    pub fn note_reference(&mut self, reference: Span, header: Span) -> bool {
        let holds = self.are_held_by(header);
        self.readers.extend(holds.then_some(reference));
        holds
    }

    pub fn are_held_by(&self, header: Span) -> bool {
        self.holders.contains(&header)
    }

    /// Whether the code at `span` refers to something that holds placeholders.
    pub(super) fn are_read_in(&self, span: Span) -> bool {
        let from = self.readers.range(Span { end: span.start, ..span }..);
        from.take_while(|it| it.file == span.file && it.start < span.end)
            .any(|it| span.contains(*it))
    }

    pub(super) fn include(&self, value: &Value) -> bool {
        self.values.contains(value)
    }
}
