//! One provider process, and calls to it. It is killed, with all that it started, when this is dropped.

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

use super::stub::Stub;
use crate::protocol::{WINDOW_BYTES, frame, next_chunk, unframe};
use crate::system::{Group, connect};

/// A provider refuses to run without this, which tells it that it was not started by hand.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const GREETING_BYTES: u64 = 4096;
const REPLY_BYTES: usize = 256 << 20;

const POLL: Duration = Duration::from_millis(50);
const QUIET: [&str; 6] = [
    "TF_LOG_SDK",
    "TF_LOG_SDK_PROTO",
    "TF_LOG_SDK_FRAMEWORK",
    "TF_LOG_SDK_HELPER_SCHEMA",
    "TF_LOG_SDK_MUX",
    "TF_LOG_PROVIDER",
];

/// All that a provider is ever asked. It is never asked to apply, read or import.
#[derive(Clone, Copy)]
pub enum Method {
    Schema,
    Configure,
    Validate,
    Plan,
    Upgrade,
    Move,
}

/// Each reads as the rest of a sentence about the provider.
#[derive(Debug, thiserror::Error)]
pub enum Breakdown {
    #[error("it cannot be started: {0}")]
    Unstartable(#[from] io::Error),
    #[error("it ended before it answered")]
    Ended,
    #[error("it gave no answer in {0:?}, and was killed")]
    Silent(Duration),
    #[error("it does not speak plugin protocol 5 or 6")]
    Foreign,
    #[error("it sent too much, and was killed")]
    Flood,
    #[error("it was interrupted")]
    Stopped,
}

impl From<h2::Error> for Breakdown {
    fn from(_: h2::Error) -> Breakdown {
        Breakdown::Ended
    }
}

pub struct Connection<'a> {
    pub is_version_6: bool,
    requests: SendRequest<Bytes>,
    runtime: Runtime,
    stop: &'a AtomicBool,
    _group: Group,
}

/// Nothing of the user's environment is passed on.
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
        .envs(QUIET.map(|it| (it, "off")))
        .env(format!("TF_LOG_PROVIDER_{}", name.to_uppercase()), "off");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

fn within<T>(
    runtime: &Runtime,
    timeout: Duration,
    stop: &AtomicBool,
    work: impl Future<Output = Result<T, Breakdown>>,
) -> Result<T, Breakdown> {
    let (started, mut work) = (Instant::now(), std::pin::pin!(work));
    while !stop.load(Ordering::Relaxed) {
        match runtime.block_on(async { tokio::time::timeout(POLL, &mut work).await }) {
            Ok(outcome) => return outcome,
            Err(_) if started.elapsed() > timeout => return Err(Breakdown::Silent(timeout)),
            Err(_) => {}
        }
    }
    Err(Breakdown::Stopped)
}

/// Gives the body of the reply.
async fn send(
    requests: &mut SendRequest<Bytes>,
    path: &str,
    message: Vec<u8>,
) -> Result<h2::RecvStream, Breakdown> {
    let request = http::Request::post(format!("http://provider/{path}"))
        .header("content-type", "application/grpc")
        .header("te", "trailers")
        .body(());
    poll_fn(|context| requests.poll_ready(context)).await?;
    let (reply, mut body) =
        requests.send_request(request.map_err(|_| Breakdown::Foreign)?, false)?;
    body.send_data(frame(&message), true)?;
    Ok(reply.await?.into_body())
}

impl<'a> Connection<'a> {
    /// `name` is the provider's, such as `aws`.
    pub fn open(
        binary: &Path,
        name: &str,
        (home, stub): (&Path, &Stub),
        timeout: Duration,
        stop: &'a AtomicBool,
    ) -> Result<Connection<'a>, Breakdown> {
        let mut group = Group::start(&mut command(binary, name, home, stub))?;
        let mut output = BufReader::new(
            group.leader.as_mut().and_then(|it| it.stdout.take()).ok_or(Breakdown::Ended)?,
        );
        let (sender, greeting) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || {
            let mut line = Vec::new();
            _ = output.by_ref().take(GREETING_BYTES).read_until(b'\n', &mut line);
            _ = sender.send(String::from_utf8_lossy(&line).into_owned());
            _ = io::copy(&mut output, &mut io::sink());
        });
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build()?;
        let (is_version_6, requests) = within(&runtime, timeout, stop, async {
            let greeting = greeting.await.unwrap_or_default();
            let (version, socket) = match greeting.trim().split('|').collect::<Vec<_>>()[..] {
                [_, version @ ("5" | "6"), "unix", socket, "grpc", ..] => {
                    (version, home.join(socket))
                }
                [""] => return Err(Breakdown::Ended),
                _ => return Err(Breakdown::Foreign),
            };
            let stream = connect(socket).await?;
            let mut builder = h2::client::Builder::new();
            builder.initial_window_size(WINDOW_BYTES).initial_connection_window_size(WINDOW_BYTES);
            let (requests, driver) = builder.handshake(stream).await?;
            tokio::spawn(driver);
            // What a provider prints comes as a stream, and it blocks unless that is read.
            let mut own = requests.clone();
            tokio::spawn(async move {
                let mut body = send(&mut own, "plugin.GRPCStdio/StreamStdio", Vec::new()).await?;
                while next_chunk(&mut body).await?.is_some() {}
                Ok::<_, Breakdown>(())
            });
            Ok((version == "6", requests))
        })?;
        Ok(Connection { is_version_6, requests, runtime, stop, _group: group })
    }

    /// `None` if the provider refuses the call itself.
    pub fn call<R: Message + Default>(
        &mut self,
        method: Method,
        request: &impl Message,
        timeout: Duration,
    ) -> Result<Option<R>, Breakdown> {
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
        within(&self.runtime, timeout, self.stop, async {
            let (mut body, mut reply) =
                (send(&mut self.requests, &path, request.encode_to_vec()).await?, Vec::new());
            while let Some(chunk) = next_chunk(&mut body).await? {
                reply.extend(chunk);
                if reply.len() > REPLY_BYTES {
                    return Err(Breakdown::Flood);
                }
            }
            unframe(&reply).map(|it| R::decode(it).map_err(|_| Breakdown::Foreign)).transpose()
        })
    }
}
