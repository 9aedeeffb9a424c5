//! A few data sources are given realistic values, such as a region, which need not be the user's.
//! What fails only for those values is not the configuration's fault.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::provider::TypeFacts;
use crate::source::Span;
use crate::value::Value;

#[derive(Debug, Default)]
pub(crate) struct Placeholders {
    values: FxHashSet<Value>,
    /// The headers of those data sources, and of the locals that refer to one, however indirectly.
    holders: FxHashSet<Span>,
    /// The references to any of those.
    readers: BTreeSet<Span>,
}

impl Placeholders {
    pub fn note_data_source(&mut self, header: Span, facts: Option<&TypeFacts>) {
        for value in facts.into_iter().flat_map(|it| it.returns.values()) {
            self.values.insert(value.clone());
            self.holders.insert(header);
        }
    }

    /// One that reads a placeholder.
    pub fn note_local(&mut self, header: Span) {
        self.holders.insert(header);
    }

    /// Tells whether the declaration at `header`, which `reference` names, holds placeholders.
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
