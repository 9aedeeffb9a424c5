//! HTTP GET with redirects and retries. Credentials are sent to only one origin, wherever a redirect leads.

use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tfchurn_sim::limits::Limit;
use ureq::tls::{RootCerts, TlsConfig};
use url::{Origin, Url};

use crate::error::{FetchError, Result};
use crate::limits;

const PAUSE_BEFORE_RETRY: Duration = Duration::from_millis(500);

static AGENT: LazyLock<ureq::Agent> = LazyLock::new(|| {
    // Use the system's root certificates, as a company may have added its own.
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    #[expect(deprecated, reason = "the other provider would add minutes to every install")]
    let tls =
        tls.unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let settings =
        ureq::Agent::config_builder().tls_config(tls.build()).http_status_as_error(false);
    settings
        .max_redirects(0)
        .user_agent(concat!("tfchurn/", env!("CARGO_PKG_VERSION")))
        .build()
        .into()
});

/// The value of the `Authorization` header, and the only origin that receives it.
#[derive(Clone)]
pub(crate) struct Authorization {
    pub origin: Origin,
    pub header: String,
}

/// The settings for a request.
#[derive(Clone)]
pub(crate) struct Client<'a> {
    pub authorization: Option<Authorization>,
    /// How long a server may take to answer.
    pub timeout: Duration,
    pub retries: u64,
    pub stop: &'a AtomicBool,
}

pub(crate) struct Response<'a> {
    /// The final URL, after redirects.
    pub url: Url,
    response: ureq::http::Response<ureq::Body>,
    stop: &'a AtomicBool,
}

fn connection_error(url: &Url, what: &'static str) -> FetchError {
    FetchError::Connection { host: url.host_str().unwrap_or_default().into(), what }
}

impl<'a> Client<'a> {
    /// Requests a small response, all of which must arrive within the timeout.
    pub fn get(&self, url: &Url) -> Result<Response<'a>> {
        self.follow_redirects(url, self.timeout)
    }

    pub fn download(&self, url: &Url) -> Result<Response<'a>> {
        self.follow_redirects(url, limits::TRANSFER_TIME)
    }

    pub fn download_for(&self, url: &Url, time: Duration) -> Result<Response<'a>> {
        self.follow_redirects(url, time)
    }

    fn follow_redirects(&self, url: &Url, time: Duration) -> Result<Response<'a>> {
        let mut url = url.clone();
        for _ in 0..=limits::HOPS.most {
            let response = self.with_retries(&url, time)?;
            let Some(next) =
                response.header("location").filter(|_| response.response.status().is_redirection())
            else {
                return Ok(response);
            };
            let next = url
                .join(next)
                .ok()
                .filter(|it| it.scheme() == "https" || it.scheme() == url.scheme());
            url = next.ok_or_else(|| {
                connection_error(&url, "redirects to an address that is not secure")
            })?;
        }
        Err(limits::HOPS.into())
    }

    fn with_retries(&self, url: &Url, time: Duration) -> Result<Response<'a>> {
        let mut outcome = self.send(url, time);
        for _ in 0..self.retries {
            if outcome.as_ref().is_ok_and(|it| it.status() < 500 && it.status() != 429) {
                break;
            }
            std::thread::sleep(PAUSE_BEFORE_RETRY);
            outcome = self.send(url, time);
        }
        outcome
    }

    fn send(&self, url: &Url, time: Duration) -> Result<Response<'a>> {
        if self.stop.load(Ordering::Relaxed) {
            return Err(FetchError::Interrupted);
        }
        let settings = AGENT.get(url.as_str()).config().timeout_global(Some(time));
        let mut request = settings
            .timeout_connect(Some(self.timeout))
            .timeout_recv_response(Some(self.timeout))
            .build();
        if let Some(authorization) =
            self.authorization.as_ref().filter(|it| it.origin == url.origin())
        {
            request = request.header("Authorization", &authorization.header);
        }
        let response = request.call().map_err(|error| match error {
            ureq::Error::Timeout(_) => connection_error(url, "does not answer in time"),
            ureq::Error::Io(it) if it.kind() == std::io::ErrorKind::InvalidData => {
                connection_error(url, "has no certificate that this machine trusts")
            }
            _ => connection_error(url, "cannot be reached"),
        })?;
        Ok(Response { url: url.clone(), response, stop: self.stop })
    }
}

impl Response<'_> {
    pub fn status(&self) -> u16 {
        self.response.status().as_u16()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok().filter(|it| !it.is_empty())
    }

    /// Turns any status other than 2xx into an error.
    pub fn successful(self) -> Result<Self> {
        match self.response.status().is_success() {
            true => Ok(self),
            false => Err(FetchError::Status {
                host: self.url.host_str().unwrap_or_default().into(),
                status: self.status(),
            }),
        }
    }

    pub fn save(&mut self, into: &mut impl Write, limit: Limit) -> Result<()> {
        let (mut body, mut buffer, mut size) =
            (self.response.body_mut().as_reader(), vec![0; 1 << 16], 0);
        while !self.stop.load(Ordering::Relaxed) {
            let count = body
                .read(&mut buffer)
                .map_err(|_| connection_error(&self.url, "does not finish its answer"))?;
            if count == 0 {
                return Ok(());
            }
            size += count;
            limit.check(size)?;
            into.write_all(&buffer[..count])?;
        }
        Err(FetchError::Interrupted)
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.save(&mut bytes, limits::ANSWER_BYTES).map(|()| bytes)
    }
}
