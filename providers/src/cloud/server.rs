//! The test cloud's gRPC server, which accepts calls on a socket and passes each to the provider.

use std::io;
use std::path::Path;
use std::thread::JoinHandle;

use bytes::Bytes;
use h2::RecvStream;
use h2::server::SendResponse;
use http::{HeaderMap, HeaderValue, Request, Response};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::oneshot;

use super::{SharedState, provider};
use crate::protocol::{WINDOW_BYTES, frame, next_chunk, unframe};
use crate::system;

const SERVICE: &str = "/tfplugin6.Provider/";
const OK: u16 = 0;
const UNIMPLEMENTED: u16 = 12;

pub struct Server {
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    pub fn start(socket: &Path, world: SharedState) -> io::Result<Server> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build()?;
        let listener = runtime.block_on(async { system::listen(socket) })?;
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(stream, world.clone()));
            }
        });
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().spawn(move || _ = runtime.block_on(stopped))?;
        Ok(Server { stop: Some(stop), thread: Some(thread) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    world: SharedState,
) -> Result<(), h2::Error> {
    let mut builder = h2::server::Builder::new();
    builder.initial_window_size(WINDOW_BYTES).initial_connection_window_size(WINDOW_BYTES);
    let mut connection = builder.handshake(stream).await?;
    while let Some(call) = connection.accept().await {
        let (request, response) = call?;
        tokio::spawn(answer(request, response, world.clone()));
    }
    Ok(())
}

async fn answer(
    request: Request<RecvStream>,
    mut response: SendResponse<Bytes>,
    world: SharedState,
) -> Result<(), h2::Error> {
    let (head, mut body) = request.into_parts();
    // The other services are endless streams that a client does not need, so they are unimplemented.
    let reply = match head.uri.path().strip_prefix(SERVICE) {
        Some(method) => {
            let mut bytes = Vec::new();
            while let Some(chunk) = next_chunk(&mut body).await? {
                bytes.extend(chunk);
            }
            provider::call(method, unframe(&bytes).unwrap_or_default(), &world).await
        }
        None => None,
    };
    let mut head = Response::new(());
    head.headers_mut().insert("content-type", HeaderValue::from_static("application/grpc"));
    let mut stream = response.send_response(head, false)?;
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", if reply.is_some() { OK } else { UNIMPLEMENTED }.into());
    reply.map_or(Ok(()), |it| stream.send_data(frame(&it), false))?;
    stream.send_trailers(trailers)
}
