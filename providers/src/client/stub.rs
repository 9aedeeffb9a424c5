//! A local HTTP server that a provider is sent to instead of any real server. It hands out a dummy
//! token, and rejects every other request at once, so that nothing is retried.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use base64::Engine;
use serde_json::json;

pub const UUID: &str = "00000000-0000-0000-0000-000000000001";
const REQUEST_BYTES: u64 = 1 << 20;

pub struct Stub {
    pub address: SocketAddr,
    refused_count: Arc<AtomicUsize>,
    is_closed: Arc<AtomicBool>,
}

impl Stub {
    pub fn start() -> io::Result<Stub> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let stub = Stub {
            address: listener.local_addr()?,
            refused_count: Arc::default(),
            is_closed: Arc::default(),
        };
        let (refused_count, is_closed) = (stub.refused_count.clone(), stub.is_closed.clone());
        std::thread::spawn(move || {
            for stream in
                listener.incoming().take_while(|_| !is_closed.load(Ordering::Relaxed)).flatten()
            {
                _ = answer(stream, &refused_count);
            }
        });
        Ok(stub)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// How many requests it has refused.
    pub fn refused_count(&self) -> usize {
        self.refused_count.load(Ordering::Relaxed)
    }
}

impl Drop for Stub {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::Relaxed);
        _ = TcpStream::connect(self.address);
    }
}

fn answer(mut stream: TcpStream, refused_count: &AtomicUsize) -> io::Result<()> {
    stream.set_read_timeout(Some(Duration::from_secs(1)))?;
    let mut reader = BufReader::new((&stream).take(REQUEST_BYTES));
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let length = head
        .iter()
        .find_map(|it| it.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
    io::copy(&mut reader.take(length.unwrap_or(0)), &mut io::sink())?;
    let (status, body) = if head.first().is_some_and(|it| it.contains(" /token")) {
        let claims = json!({ "oid": UUID, "tid": UUID, "appid": UUID }).to_string();
        let token =
            format!("e30.{}.x", base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(claims));
        (
            "200 OK",
            json!({ "access_token": token, "token_type": "Bearer", "expires_in": "86400", "expires_on": "4102444800", "not_before": "0" }),
        )
    } else {
        refused_count.fetch_add(1, Ordering::Relaxed);
        (
            "400 Bad Request",
            json!({ "error": { "code": 400, "message": "there is no cloud here" } }),
        )
    };
    let body = body.to_string();
    write!(
        stream,
        "HTTP/1.1 {status}\r\ncontent-type: application/json\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}",
        body.len()
    )
}
