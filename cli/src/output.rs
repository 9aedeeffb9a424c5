//! What a command ends with.

/// Terraform's own convention, which `plan -detailed-exitcode` and tflint follow.
#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Clean = 0,
    Error = 1,
    Findings = 2,
}

/// What a command has for standard output.
pub struct Output {
    pub text: String,
    pub status: Status,
}
