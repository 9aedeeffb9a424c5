//! One GET, with its redirects and retries. Credentials go to one origin, wherever a redirect leads.

use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tfchurn_sim::limits::Limit;
use ureq::tls::{RootCerts, TlsConfig};
use url::{Origin, Url};

use crate::error::{Error, Result};
use crate::limits;

const PAUSE_BEFORE_RETRY: Duration = Duration::from_millis(500);

static AGENT: LazyLock<ureq::Agent> = LazyLock::new(|| {
    // The system's own roots, as a company may have added one.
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

#[derive(Clone)]
pub(crate) struct Client<'a> {
    /// The value of the `Authorization` header, and the one origin that gets it.
    pub authorization: Option<(Origin, String)>,
    /// How long a server may take to answer.
    pub timeout: Duration,
    pub retries: u64,
    pub stop: &'a AtomicBool,
}

pub(crate) struct Answer<'a> {
    /// After redirects.
    pub url: Url,
    response: ureq::http::Response<ureq::Body>,
    stop: &'a AtomicBool,
}

fn connection(url: &Url, what: &'static str) -> Error {
    Error::Connection { host: url.host_str().unwrap_or_default().into(), what }
}

impl<'a> Client<'a> {
    /// For an answer that is small, and so must come whole within the time-out.
    pub fn get(&self, url: &Url) -> Result<Answer<'a>> {
        self.follow(url, self.timeout)
    }

    pub fn download(&self, url: &Url) -> Result<Answer<'a>> {
        self.follow(url, limits::TRANSFER_TIME)
    }

    pub fn download_for(&self, url: &Url, time: Duration) -> Result<Answer<'a>> {
        self.follow(url, time)
    }

    fn follow(&self, url: &Url, time: Duration) -> Result<Answer<'a>> {
        let mut url = url.clone();
        for _ in 0..=limits::HOPS.most {
            let answer = self.with_retries(&url, time)?;
            let Some(next) =
                answer.header("location").filter(|_| answer.response.status().is_redirection())
            else {
                return Ok(answer);
            };
            let next = url
                .join(next)
                .ok()
                .filter(|it| it.scheme() == "https" || it.scheme() == url.scheme());
            url =
                next.ok_or_else(|| connection(&url, "redirects to an address that is not secure"))?;
        }
        Err(limits::HOPS.into())
    }

    fn with_retries(&self, url: &Url, time: Duration) -> Result<Answer<'a>> {
        let mut outcome = self.once(url, time);
        for _ in 0..self.retries {
            if outcome.as_ref().is_ok_and(|it| it.status() < 500 && it.status() != 429) {
                break;
            }
            std::thread::sleep(PAUSE_BEFORE_RETRY);
            outcome = self.once(url, time);
        }
        outcome
    }

    fn once(&self, url: &Url, time: Duration) -> Result<Answer<'a>> {
        if self.stop.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        let settings = AGENT.get(url.as_str()).config().timeout_global(Some(time));
        let mut request = settings
            .timeout_connect(Some(self.timeout))
            .timeout_recv_response(Some(self.timeout))
            .build();
        if let Some((_, value)) = self.authorization.as_ref().filter(|it| it.0 == url.origin()) {
            request = request.header("Authorization", value);
        }
        let response = request.call().map_err(|error| match error {
            ureq::Error::Timeout(_) => connection(url, "does not answer in time"),
            ureq::Error::Io(it) if it.kind() == std::io::ErrorKind::InvalidData => {
                connection(url, "has no certificate that this machine trusts")
            }
            _ => connection(url, "cannot be reached"),
        })?;
        Ok(Answer { url: url.clone(), response, stop: self.stop })
    }
}

impl Answer<'_> {
    pub fn status(&self) -> u16 {
        self.response.status().as_u16()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok().filter(|it| !it.is_empty())
    }

    pub fn successful(self) -> Result<Self> {
        match self.response.status().is_success() {
            true => Ok(self),
            false => Err(Error::Status {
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
                .map_err(|_| connection(&self.url, "does not finish its answer"))?;
            if count == 0 {
                return Ok(());
            }
            size += count;
            limit.check(size)?;
            into.write_all(&buffer[..count])?;
        }
        Err(Error::Interrupted)
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.save(&mut bytes, limits::ANSWER_BYTES).map(|()| bytes)
    }
}
