//! Evaluates string templates, such as `"node-${count.index}"`.

use super::{Error, EvalResult, Evaluator, Observer};
use crate::limits;
use crate::source::Span;
use crate::term::Term;
use crate::value::{Marks, Refinement, Type, Value};

/// A string that is being built from a template's parts.
#[derive(Default)]
struct Rendering {
    /// The text before the first unknown part.
    text: String,
    is_unknown: bool,
    marks: Marks,
}

impl<O: Observer + ?Sized> Evaluator<'_, O> {
    pub(super) fn template(&mut self, parts: &[Term], span: Span) -> EvalResult {
        let mut rendering = Rendering::default();
        for part in parts {
            match part.constant() {
                Some(Value::String(literal)) if !rendering.is_unknown => {
                    rendering.text.push_str(literal)
                }
                _ => rendering.push(&self.required(part, &Type::String)?, span)?,
            }
        }
        self.rendered(rendering, span)
    }

    pub(super) fn join(&mut self, pieces: &Term, span: Span) -> EvalResult {
        let pieces = self.value(pieces)?;
        if !pieces.is_wholly_known() {
            return Ok(Value::unknown(Type::String).with_deep_marks_of(&pieces));
        }
        let mut rendering = Rendering::default();
        rendering.marks.add_outer(&pieces);
        pieces.children().iter().try_for_each(|piece| rendering.push(piece, span))?;
        self.rendered(rendering, span)
    }

    fn rendered(&mut self, rendering: Rendering, span: Span) -> EvalResult {
        let quirks = self.host.semantics.quirks;
        let value = match rendering.is_unknown {
            true => {
                Value::refined(Type::String, Refinement::starting_with(&rendering.text), quirks)
            }
            false => Value::string(&rendering.text),
        };
        self.charge_for_shallow_build(value.with_marks(rendering.marks), span)
    }
}

impl Rendering {
    fn push(&mut self, piece: &Value, span: Span) -> Result<(), Error> {
        self.marks.add_outer(piece);
        match piece.as_str() {
            Some(text) if !self.is_unknown => self.text.push_str(text),
            _ => self.is_unknown = true,
        }
        limits::STRING_BYTES.check(self.text.len()).map_err(|limit| Error::too_large(span, limit))
    }
}
