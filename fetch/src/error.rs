//! Why a source cannot be fetched. No message quotes a full address or a server's response, since
//! either may contain a secret.

use tfchurn_sim::limits::Limit;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum FetchError {
    #[error("only registries, git and archives over HTTP are fetched; run `terraform get`")]
    OtherKind,
    #[error("its {0} is not valid")]
    Malformed(&'static str),
    #[error("a server may not redirect to a registry, or to a folder on this machine")]
    Misdirected,
    #[error("it is a bare repository inside a checkout, whose settings git would obey")]
    EmbeddedRepository,
    #[error("`{host}` has no {kind} registry")]
    NoRegistry { host: String, kind: &'static str },
    #[error("the registry has no version of it that the code admits, for this system")]
    NoProvider,
    #[error("it matches no checksum in the lock file")]
    NotLocked,
    #[error("the registry has no such module, or shows it only with a token")]
    NoModule,
    #[error("the registry has no version that `{0}` admits")]
    NoVersion(String),
    #[error("the registry refuses access; set `{variable}`, or run `terraform login {host}`")]
    Denied { host: String, variable: String },
    #[error("`{host}` answers with status {status}")]
    Status { host: String, status: u16 },
    #[error("`{host}` {what}")]
    Connection { host: String, what: &'static str },
    #[error("the answer does not say where the code is")]
    NoLocation,
    #[error("it does not match its checksum")]
    Checksum,
    #[error("it is not a whole zip or tar archive")]
    BrokenArchive,
    #[error("it has a file or a link that leads out of it")]
    Escapes,
    #[error("its folder `{0}` does not match exactly one folder")]
    Wildcard(String),
    #[error(
        "git cannot read the repository, which may not exist or may need credentials; try `git ls-remote`"
    )]
    Unreadable,
    #[error("the repository has no `{0}`")]
    NoRevision(String),
    #[error("`{0}` {1}")]
    Program(String, &'static str),
    #[error("{0}")]
    Settings(String),
    #[error("it is {0}")]
    Limit(#[from] Limit),
    #[error("the cache cannot be written: {0}")]
    Cache(std::io::ErrorKind),
    #[error("the run was interrupted")]
    Interrupted,
}

impl From<std::io::Error> for FetchError {
    fn from(error: std::io::Error) -> FetchError {
        FetchError::Cache(error.kind())
    }
}

pub(crate) type Result<T> = std::result::Result<T, FetchError>;
