//! Why an evaluation, a plan or an apply failed.

use std::sync::Arc;

use crate::address::Address;
use crate::diagnostic::Fault;
use crate::limits::Limit;
use crate::message::Message;
use crate::source::Span;
use crate::term::NodeId;
use crate::value::Value;

/// Small, because `try` makes failure an ordinary path.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", .0.fault)]
pub struct Error(Arc<Details>);

#[derive(Clone, Debug, PartialEq)]
struct Details {
    fault: Fault,
    kind: ErrorKind,
    node: Option<NodeId>,
    instance: Option<Address>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An expression or a condition fails.
    Invalid,
    /// Past one of our limits. `try` cannot catch it.
    TooLarge(Limit),
    /// `count` or `for_each` is not known until apply.
    UnknownInstances,
    /// Where a provider connects is not known until apply, so it cannot read what it manages.
    UnknownProvider,
    /// The planned operations cannot be put in order.
    Cycle,
    PreventDestroy,
    /// Apply produced something else than the plan promised.
    PlanNotKept,
    /// The cloud refused an operation.
    Refused,
}

impl Error {
    pub fn new(kind: ErrorKind, span: Span, message: impl Into<Message>) -> Error {
        Error(Arc::new(Details {
            fault: Fault { message: message.into(), span },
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

    /// The instance whose plan was not kept.
    pub fn instance(&self) -> Option<&Address> {
        self.0.instance.as_ref()
    }

    pub fn fault(&self) -> &Fault {
        &self.0.fault
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The declaration that failed.
    pub fn node(&self) -> Option<NodeId> {
        self.0.node
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        Error::invalid(fault.span, fault.message)
    }
}

/// The elements of a sensitive collection carry no mark of their own, so a failure might quote one.
pub(super) fn censored(error: Error, collection: &Value) -> Error {
    match error.kind() {
        ErrorKind::Invalid if collection.is_sensitive() => Error::invalid(
            error.fault().span,
            "this fails for an element; the reason is hidden because the collection is sensitive",
        ),
        _ => error,
    }
}

/// Sets aside a failure that the language may drop, and passes on one that it may not.
pub(super) fn droppable<T>(outcome: Result<T, Error>) -> Result<Result<T, Error>, Error> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::TooLarge(_)) => Err(error),
        other => Ok(other),
    }
}
