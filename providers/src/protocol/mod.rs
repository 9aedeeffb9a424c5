//! The messages and values of the plugin protocol, and their framing in gRPC.

pub mod blocks;
pub mod datum;
pub mod wire;

use bytes::Bytes;

/// The size of a gRPC message's prefix: a compression flag and the length.
const PREFIX_BYTES: usize = 5;
pub const WINDOW_BYTES: u32 = 16 << 20;

pub fn frame(message: &[u8]) -> Bytes {
    [&[0], &(message.len() as u32).to_be_bytes()[..], message].concat().into()
}

/// `None` if the body holds no message.
pub fn unframe(body: &[u8]) -> Option<&[u8]> {
    body.get(PREFIX_BYTES..)
}

pub async fn next_chunk(body: &mut h2::RecvStream) -> Result<Option<Bytes>, h2::Error> {
    let chunk = body.data().await.transpose()?;
    body.flow_control().release_capacity(chunk.as_ref().map_or(0, Bytes::len))?;
    Ok(chunk)
}
