//! Where a value came from: who may see it, and whether we only guessed it.

use std::fmt;
use std::sync::Arc;

use super::{Digest, Text};

/// Who may see a value, by its source. What is made from two values takes the greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Privacy {
    /// Whoever can read the repository can read it.
    #[default]
    Public,
    /// It is from a flag, or from a file that git neither tracks nor ignores. No report shows it.
    Uncommitted,
    /// It is from the environment, a command or an ignored file. Nor is it written into a file.
    Secret,
}

/// Something whose real value we do not have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GuessSource {
    Workspace,
    /// A root variable that nothing gives a value.
    Variable(Text),
    /// A root variable's default, which a real run may override.
    Default(Text),
    /// A variable of the environment that Terragrunt reads.
    Environment(Text),
    /// A function of Terragrunt's that runs a program or asks a cloud.
    Command(Text),
    /// A call whose module is not installed.
    Module(Text),
    DataSource(Text),
    /// Another root, whose outputs cannot be worked out.
    Dependency(Text),
    /// How a value that a provider computes is spelled. Ours is only a placeholder.
    Computed,
    /// One of Terragrunt's that cannot be evaluated.
    Expression,
}

impl fmt::Display for GuessSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            GuessSource::Expression => f.write_str("an input that cannot be worked out"),
            GuessSource::Computed => f.write_str("a value that the provider computes"),
            GuessSource::Workspace => f.write_str("the workspace"),
            GuessSource::Variable(name) => write!(f, "`{name}`"),
            GuessSource::Default(name) => write!(f, "the default of `{name}`"),
            GuessSource::Environment(name) => write!(f, "the environment variable {name}"),
            GuessSource::Command(name) => write!(f, "the result of `{name}`"),
            GuessSource::Module(name) | GuessSource::DataSource(name) => write!(f, "`{name}`"),
            GuessSource::Dependency(name) => write!(f, "the outputs of `{name}`"),
        }
    }
}

/// The mark on a value that is made from a guess.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Guess {
    /// Stands for how the value is made. Two values that are equal, and have equal formulas, stay
    /// equal whatever the source really is.
    pub formula: Digest,
    pub source: Arc<GuessSource>,
    /// Whether the value is the guess itself, and nothing has been done to it.
    pub is_itself: bool,
}

impl Guess {
    /// The mark on the guess itself.
    pub fn of(source: GuessSource) -> Guess {
        Guess { formula: Digest::default().and(&source), source: Arc::new(source), is_itself: true }
    }

    pub fn is_plain_default(&self) -> bool {
        self.is_itself && matches!(*self.source, GuessSource::Default(_))
    }
}
