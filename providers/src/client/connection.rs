//! Starts one provider process, and makes gRPC calls to it. Dropping the connection kills the
//! process and its children.

use std::future::poll_fn;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use h2::client::SendRequest;
use prost::Message;
use tokio::runtime::Runtime;

use super::installed::Installed;
use super::stub::Stub;
use crate::protocol::{WINDOW_BYTES, frame, next_chunk, unframe};
use crate::system::{ProcessGroup, connect};

/// A provider refuses to run without this cookie, which shows that it was not started by hand.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const MAX_GREETING_BYTES: u64 = 4096;
const MAX_REPLY_BYTES: usize = 256 << 20;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const LOG_LEVEL_VARIABLES: [&str; 6] = [
    "TF_LOG_SDK",
    "TF_LOG_SDK_PROTO",
    "TF_LOG_SDK_FRAMEWORK",
    "TF_LOG_SDK_HELPER_SCHEMA",
    "TF_LOG_SDK_MUX",
    "TF_LOG_PROVIDER",
];

/// The only calls that are made to a provider. It is never asked to apply, read or import.
#[derive(Clone, Copy)]
pub enum Method {
    Schema,
    Configure,
    Validate,
    Plan,
    Upgrade,
    Move,
}

/// Why a provider process failed. "It" in each message is the provider.
#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    #[error("it cannot be started: {0}")]
    CannotStart(#[from] io::Error),
    #[error("it ended before it answered")]
    Ended,
    #[error("it gave no answer in {0:?}, and was killed")]
    TimedOut(Duration),
    #[error("it does not speak plugin protocol 5 or 6")]
    WrongProtocol,
    #[error("it sent too much, and was killed")]
    ReplyTooLarge,
    #[error("it was interrupted")]
    Stopped,
}

impl From<h2::Error> for ProviderError {
    fn from(_: h2::Error) -> ProviderError {
        ProviderError::Ended
    }
}

/// How long to wait for a provider, and when to give up early.
#[derive(Clone, Copy)]
pub struct Timeouts<'a> {
    /// The time limit for starting and for fetching the schema. Other calls get a fraction of it.
    pub timeout: Duration,
    /// Once this is set, the provider is killed.
    pub stop: &'a AtomicBool,
}

pub struct Connection<'a> {
    pub is_version_6: bool,
    requests: SendRequest<Bytes>,
    runtime: Runtime,
    stop: &'a AtomicBool,
    _group: ProcessGroup,
}

/// The command that starts a provider. None of the user's environment is passed on.
fn command(binary: &Path, name: &str, home: &Path, stub: &Stub) -> Command {
    let mut command = Command::new(binary);
    command.env_clear().current_dir(home).env("HOME", home).env("PATH", home);
    // Relative, since the path of a socket must be short.
    command
        .env("TMPDIR", ".")
        .env("TF_PLUGIN_MAGIC_COOKIE", COOKIE)
        .env("PLUGIN_PROTOCOL_VERSIONS", "6,5");
    command.envs(["HTTP_PROXY", "HTTPS_PROXY", "AWS_ENDPOINT_URL"].map(|it| (it, stub.url())));
    command
        .env("GCE_METADATA_HOST", stub.address.to_string())
        .env("AWS_EC2_METADATA_DISABLED", "true");
    command.envs([
        ("CHECKPOINT_DISABLE", "1"),
        ("ARM_PROVIDER_ENHANCED_VALIDATION", "false"),
        ("GOGC", "400"),
        ("GOMAXPROCS", "1"),
    ]);
    command
        .envs(LOG_LEVEL_VARIABLES.map(|it| (it, "off")))
        .env(format!("TF_LOG_PROVIDER_{}", name.to_uppercase()), "off");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

/// Runs `work` until it finishes, `timeout` passes, or `stop` is set.
fn run_with_timeout<T>(
    runtime: &Runtime,
    timeout: Duration,
    stop: &AtomicBool,
    work: impl Future<Output = Result<T, ProviderError>>,
) -> Result<T, ProviderError> {
    let (started, mut work) = (Instant::now(), std::pin::pin!(work));
    while !stop.load(Ordering::Relaxed) {
        match runtime.block_on(async { tokio::time::timeout(POLL_INTERVAL, &mut work).await }) {
            Ok(outcome) => return outcome,
            Err(_) if started.elapsed() > timeout => return Err(ProviderError::TimedOut(timeout)),
            Err(_) => {}
        }
    }
    Err(ProviderError::Stopped)
}

/// Sends one gRPC request, and returns the body of the reply.
async fn send(
    requests: &mut SendRequest<Bytes>,
    path: &str,
    message: Vec<u8>,
) -> Result<h2::RecvStream, ProviderError> {
    let request = http::Request::post(format!("http://provider/{path}"))
        .header("content-type", "application/grpc")
        .header("te", "trailers")
        .body(());
    poll_fn(|context| requests.poll_ready(context)).await?;
    let (reply, mut body) =
        requests.send_request(request.map_err(|_| ProviderError::WrongProtocol)?, false)?;
    body.send_data(frame(&message), true)?;
    Ok(reply.await?.into_body())
}

impl<'a> Connection<'a> {
    /// Starts the provider with `home` as its working folder, and connects to its socket.
    pub fn open(
        provider: &Installed,
        home: &Path,
        stub: &Stub,
        Timeouts { timeout, stop }: Timeouts<'a>,
    ) -> Result<Connection<'a>, ProviderError> {
        let mut group =
            ProcessGroup::start(&mut command(&provider.binary, provider.name(), home, stub))?;
        let mut output = BufReader::new(
            group.leader.as_mut().and_then(|it| it.stdout.take()).ok_or(ProviderError::Ended)?,
        );
        let (sender, greeting) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || {
            let mut line = Vec::new();
            _ = output.by_ref().take(MAX_GREETING_BYTES).read_until(b'\n', &mut line);
            _ = sender.send(String::from_utf8_lossy(&line).into_owned());
            _ = io::copy(&mut output, &mut io::sink());
        });
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build()?;
        let (is_version_6, requests) = run_with_timeout(&runtime, timeout, stop, async {
            let greeting = greeting.await.unwrap_or_default();
            let (version, socket) = match greeting.trim().split('|').collect::<Vec<_>>()[..] {
                [_, version @ ("5" | "6"), "unix", socket, "grpc", ..] => {
                    (version, home.join(socket))
                }
                [""] => return Err(ProviderError::Ended),
                _ => return Err(ProviderError::WrongProtocol),
            };
            let stream = connect(socket).await?;
            let mut builder = h2::client::Builder::new();
            builder.initial_window_size(WINDOW_BYTES).initial_connection_window_size(WINDOW_BYTES);
            let (requests, driver) = builder.handshake(stream).await?;
            tokio::spawn(driver);
            // A provider sends its output as a stream, and blocks unless that stream is read.
            let mut stdio = requests.clone();
            tokio::spawn(async move {
                let mut body = send(&mut stdio, "plugin.GRPCStdio/StreamStdio", Vec::new()).await?;
                while next_chunk(&mut body).await?.is_some() {}
                Ok::<_, ProviderError>(())
            });
            Ok((version == "6", requests))
        })?;
        Ok(Connection { is_version_6, requests, runtime, stop, _group: group })
    }

    /// Calls a method. `None` if the reply has no message, as for a method that is not implemented.
    pub fn call<R: Message + Default>(
        &mut self,
        method: Method,
        request: &impl Message,
        timeout: Duration,
    ) -> Result<Option<R>, ProviderError> {
        let [five, six] = match method {
            Method::Schema => ["GetSchema", "GetProviderSchema"],
            Method::Configure => ["Configure", "ConfigureProvider"],
            Method::Validate => ["ValidateResourceTypeConfig", "ValidateResourceConfig"],
            Method::Plan => ["PlanResourceChange"; 2],
            Method::Upgrade => ["UpgradeResourceState"; 2],
            Method::Move => ["MoveResourceState"; 2],
        };
        let path = if self.is_version_6 {
            format!("tfplugin6.Provider/{six}")
        } else {
            format!("tfplugin5.Provider/{five}")
        };
        run_with_timeout(&self.runtime, timeout, self.stop, async {
            let (mut body, mut reply) =
                (send(&mut self.requests, &path, request.encode_to_vec()).await?, Vec::new());
            while let Some(chunk) = next_chunk(&mut body).await? {
                reply.extend(chunk);
                if reply.len() > MAX_REPLY_BYTES {
                    return Err(ProviderError::ReplyTooLarge);
                }
            }
            unframe(&reply)
                .map(|it| R::decode(it).map_err(|_| ProviderError::WrongProtocol))
                .transpose()
        })
    }
}
