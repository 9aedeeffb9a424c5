//! The result of a command: its standard output and its exit status.

/// The exit status. The values follow `terraform plan -detailed-exitcode` and tflint.
#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Clean = 0,
    Error = 1,
    Findings = 2,
}

/// The text to print on standard output, and the status to exit with.
pub struct Output {
    pub text: String,
    pub status: Status,
}
