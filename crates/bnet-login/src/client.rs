//! The login call, over HTTP or HTTPS.

use std::time::Duration;
use std::{fmt, io};

use bnet_session::Secret;
use bnet_session::login::{self, Credentials, LoginError};
use ureq::Agent;
use ureq::http::header::RETRY_AFTER;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// Gets tokens from one login server. Threads may share it.
///
/// ```no_run
/// use bnet_login::{Credentials, LoginClient};
///
/// let login = LoginClient::new("https://login.example.com");
/// let token = login.log_in(&Credentials::new("mira", "open sesame"))?;
///
/// let mut client = bnet_session::Client::default();
/// client.connect(token)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// The password goes only to the server that was named: through no proxy, and after no redirect.
/// The HTTP library writes requests to the `log` crate at its trace level, so keep that level off
/// for the targets that begin with `ureq`.
#[derive(Clone)]
pub struct LoginClient {
    agent: Agent,
    url: String,
    timeout: Duration,
}

/// Why a login call gave no token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// No whole answer came: the URL is wrong, or the server is down, slow or not trusted.
    #[error(transparent)]
    Unanswered(io::Error),
    /// The server answered, but with no token.
    #[error("{cause}")]
    #[non_exhaustive]
    Refused {
        /// What the status and the body say.
        cause: LoginError,
        /// How long the server asks for before the next try, if it gave that in seconds.
        retry_after: Option<Duration>,
    },
}

impl LoginClient {
    /// For the server at `base_url`, such as `http://localhost:8080`.
    ///
    /// With `https`, this reads the system's root certificates, and the server's must lead to one.
    pub fn new(base_url: &str) -> Self {
        let mut config =
            Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        if base_url.to_ascii_lowercase().starts_with("https:") {
            config = config.tls_config(TlsConfig::builder().root_certs(system_roots()).build());
        }
        Self {
            agent: config.build().into(),
            url: login::url(base_url),
            timeout: Duration::from_secs(10),
        }
    }

    /// How long a whole call may take. The default is 10 s.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Asks for a token, which is good for one connection to a zone.
    ///
    /// It blocks, so call it away from the frame loop or the async runtime. It never tries twice.
    pub fn log_in(&self, credentials: &Credentials) -> Result<Secret, CallError> {
        let request = self.agent.post(&self.url).config().timeout_global(Some(self.timeout));
        let request = request.build().content_type("application/json");
        let mut response = request.send(credentials.to_json()).map_err(unanswered)?;

        let status = response.status().as_u16();
        let seconds = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok());
        let retry_after = seconds.and_then(|it| it.parse().ok()).map(Duration::from_secs);
        let mut body = Vec::new();
        // A refusal's body may be a proxy's long page, and adds nothing to its status.
        if status == 200 {
            let reader = response.body_mut().as_reader();
            let mut reader = io::Read::take(reader, login::MAX_BODY_LEN as u64 + 1);
            io::copy(&mut reader, &mut body).map_err(|error| unanswered(error.into()))?;
        }
        login::parse_response(status, &body)
            .map_err(|cause| CallError::Refused { cause, retry_after })
    }
}

impl fmt::Debug for LoginClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoginClient").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}

fn system_roots() -> RootCerts {
    let found = rustls_native_certs::load_native_certs().certs;
    found.iter().map(|der| Certificate::from_der(der).to_owned()).into()
}

fn unanswered(error: ureq::Error) -> CallError {
    CallError::Unanswered(match error {
        ureq::Error::Timeout(_) => io::ErrorKind::TimedOut.into(),
        error => error.into_io(),
    })
}
