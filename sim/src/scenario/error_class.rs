//! Why a plan or an apply failed, told from the words of a real binary or from our own.

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ErrorClass {
    #[error("a crash")]
    Crash,
    #[error("a cycle")]
    Cycle,
    #[error("`prevent_destroy`")]
    PreventDestroy,
    #[error("a `count` or a `for_each`")]
    Repetition,
    #[error("a `moved` or a `removed` block")]
    Refactoring,
    #[error("an ephemeral value")]
    Ephemeral,
    #[error("a condition")]
    Condition,
    #[error("a plan that is not kept")]
    PlanNotKept,
    #[error("an expression")]
    Expression,
}

/// In lower case. The first class that has a phrase in a message is its class.
const PHRASES: [(ErrorClass, &[&str]); 8] = [
    (ErrorClass::Crash, &["panic:", "crash"]),
    (ErrorClass::Cycle, &["cycle:", "a cycle", "cyclic"]),
    (ErrorClass::PreventDestroy, &["prevent_destroy", "cannot be destroyed"]),
    (
        ErrorClass::Repetition,
        &["invalid count", "invalid for_each", "'count'", "`count`", "`for_each`"],
    ),
    (ErrorClass::Refactoring, &["still exists", "still declared"]),
    (ErrorClass::Ephemeral, &["ephemeral"]),
    (ErrorClass::Condition, &["condition fail", "invalid value for variable", "is not valid"]),
    (
        ErrorClass::PlanNotKept,
        &["inconsistent final plan", "not what the plan said", "diffs didn't match"],
    ),
];

impl ErrorClass {
    pub fn of(message: &str) -> ErrorClass {
        let message = message.to_lowercase();
        let own = PHRASES.iter().find(|(_, phrases)| phrases.iter().any(|it| message.contains(it)));
        own.map_or(ErrorClass::Expression, |(class, _)| *class)
    }
}
