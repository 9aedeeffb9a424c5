//! The error type of evaluations, plans and applies.

use std::sync::Arc;

use crate::address::Address;
use crate::diagnostic::SpanError;
use crate::limits::Limit;
use crate::message::Message;
use crate::source::Span;
use crate::term::NodeId;
use crate::value::Value;

/// Why an evaluation, a plan or an apply failed. The details are behind a pointer to keep `Result`s
/// small, since code that uses `try` raises and discards many errors.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", .0.fault)]
pub struct Error(Arc<Details>);

#[derive(Clone, Debug, PartialEq)]
struct Details {
    fault: SpanError,
    kind: ErrorKind,
    node: Option<NodeId>,
    instance: Option<Address>,
}

/// The category of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An expression or a condition fails.
    Invalid,
    /// One of the simulator's limits is exceeded. `try` cannot catch this.
    TooLarge(Limit),
    /// `count` or `for_each` is not known until apply.
    UnknownInstances,
    /// A provider's server address is not known until apply, so it cannot refresh its resources.
    UnknownProvider,
    /// The planned operations cannot be put in order.
    Cycle,
    /// The plan would destroy a resource that sets `prevent_destroy`.
    PreventDestroy,
    /// Apply produced something other than what the plan promised.
    PlanNotKept,
    /// The cloud refused an operation.
    Refused,
}

impl Error {
    /// An error at `span` that is not yet attributed to a declaration.
    pub fn new(kind: ErrorKind, span: Span, message: impl Into<Message>) -> Error {
        Error(Arc::new(Details {
            fault: SpanError { message: message.into(), span },
            kind,
            node: None,
            instance: None,
        }))
    }

    pub(crate) fn invalid(span: Span, message: impl Into<Message>) -> Error {
        Error::new(ErrorKind::Invalid, span, message)
    }

    pub(crate) fn too_large(span: Span, limit: Limit) -> Error {
        Error::new(ErrorKind::TooLarge(limit), span, limit)
    }

    #[must_use]
    pub(crate) fn in_node(mut self, node: NodeId) -> Error {
        Arc::make_mut(&mut self.0).node.get_or_insert(node);
        self
    }

    #[must_use]
    pub(crate) fn in_instance(mut self, instance: &Address) -> Error {
        Arc::make_mut(&mut self.0).instance = Some(instance.clone());
        self
    }

    /// The instance whose apply differed from its plan, if that is the error.
    pub fn instance(&self) -> Option<&Address> {
        self.0.instance.as_ref()
    }

    /// The message and its span.
    pub fn fault(&self) -> &SpanError {
        &self.0.fault
    }

    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The declaration that failed.
    pub fn node(&self) -> Option<NodeId> {
        self.0.node
    }
}

impl From<SpanError> for Error {
    fn from(fault: SpanError) -> Error {
        Error::invalid(fault.span, fault.message)
    }
}

/// Hides the message of an error in a loop over a sensitive collection. The elements are not marked
/// themselves, so the message might quote one.
pub(super) fn hide_if_sensitive(error: Error, collection: &Value) -> Error {
    match error.kind() {
        ErrorKind::Invalid if collection.is_sensitive() => Error::invalid(
            error.fault().span,
            "this fails for an element; the reason is hidden because the collection is sensitive",
        ),
        _ => error,
    }
}

/// Splits the errors of `outcome` in two. An error that `try` or an untaken conditional arm may
/// ignore becomes `Ok(Err(_))`. An exceeded limit must end the run, so it stays `Err(_)`.
pub(super) fn droppable<T>(outcome: Result<T, Error>) -> Result<Result<T, Error>, Error> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::TooLarge(_)) => Err(error),
        other => Ok(other),
    }
}
