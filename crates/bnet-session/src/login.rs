//! The REST login that trades a name and a secret for a token, as pure functions for both ends.
//!
//! ```
//! use bnet_session::login::{self, Credentials, Response};
//!
//! // The client posts this body to this URL, as `application/json`.
//! assert_eq!(login::url("http://localhost:8080/"), "http://localhost:8080/api/v1/auth/static");
//! let body = Credentials::new("mira", "open sesame").to_json();
//!
//! // The server reads it, and answers.
//! let response = match Credentials::from_json(body.as_bytes()) {
//!     Ok(credentials) if credentials.username() == "mira" => Response::granted(&"a JWT".into()),
//!     Ok(_) => Response::denied(),
//!     Err(error) => Response::error(400, &error.to_string()),
//! };
//!
//! let token = login::parse_response(response.status(), response.body().as_bytes())?;
//! assert_eq!(token.expose(), "a JWT");
//! # Ok::<(), login::LoginError>(())
//! ```
//!
//! A zone takes each token once, so every connection needs a new login.

use alloc::format;
use alloc::string::{String, ToString};
use core::fmt;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::Secret;

/// Where the request is posted.
pub const PATH: &str = "/api/v1/auth/static";

/// The TCP port that a login server usually listens on.
pub const DEFAULT_PORT: u16 = 8080;

/// The longest body that is read, in either direction: twice the longest first frame of a session.
pub const MAX_BODY_LEN: usize = 16 * 1024;

/// The URL to post to, on the login server at `base_url`.
pub fn url(base_url: &str) -> String {
    format!("{}{PATH}", base_url.trim_end_matches('/'))
}

/// The body of a login request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credentials {
    username: String,
    secret: Secret,
}

impl Credentials {
    /// A user's name and secret.
    pub fn new(username: impl Into<String>, secret: impl Into<Secret>) -> Self {
        Self { username: username.into(), secret: secret.into() }
    }

    /// Reads a request's body. Other keys are ignored.
    pub fn from_json(body: &[u8]) -> Result<Self, BodyError> {
        #[derive(Deserialize)]
        struct Body {
            username: String,
            token: String,
        }
        let Body { username, token } = parse(body, "the strings `username` and `token`")?;
        Ok(Self::new(username, token))
    }

    /// The request's body.
    pub fn to_json(&self) -> String {
        json!({ "username": self.username, "token": self.secret.expose() }).to_string()
    }

    /// The user's name.
    pub fn username(&self) -> &str {
        &self.username
    }

    /// The user's secret, which the request calls `token`.
    pub fn secret(&self) -> &Secret {
        &self.secret
    }
}

/// A login server's answer: an HTTP status and a JSON body.
#[derive(Clone, PartialEq, Eq)]
pub struct Response {
    status: u16,
    body: String,
}

impl Response {
    /// The credentials were right, and here is the token for the zone.
    pub fn granted(token: &Secret) -> Self {
        Self { status: 200, body: json!({ "token": token.expose() }).to_string() }
    }

    /// The name or the secret was wrong.
    pub fn denied() -> Self {
        Self::error(401, "Invalid credentials")
    }

    /// Any other failure, such as 400 for a bad body or 429 for too many tries.
    pub fn error(status: u16, message: &str) -> Self {
        Self { status, body: json!({ "error": message }).to_string() }
    }

    /// The HTTP status.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// The body, to send as `application/json`.
    pub fn body(&self) -> &str {
        &self.body
    }
}

/// Leaves out the body, which may hold a token.
impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response").field("status", &self.status).finish_non_exhaustive()
    }
}

/// Reads a login server's answer, and gives the token for [`Client::connect`](crate::Client::connect).
pub fn parse_response(status: u16, body: &[u8]) -> Result<Secret, LoginError> {
    #[derive(Deserialize)]
    struct Body {
        token: String,
    }
    match status {
        200 => Ok(parse::<Body>(body, "the string `token`")?.token.into()),
        401 => Err(LoginError::Denied),
        429 => Err(LoginError::RateLimited),
        _ => Err(LoginError::Status(status)),
    }
}

/// Why a login gave no token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoginError {
    /// The name or the secret is wrong.
    #[error("the login server refused the name or secret")]
    Denied,
    /// There have been too many tries.
    #[error("the login server has had too many tries; wait and try again")]
    RateLimited,
    /// Any other HTTP status.
    #[error("the login server answered with HTTP status {0}")]
    Status(u16),
    /// The status was 200, but the body holds no token.
    #[error("the login server's answer is unreadable: {0}")]
    Body(#[from] BodyError),
}

/// Why a body could not be read. It quotes nothing, since any part may be a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BodyError {
    /// It is longer than [`MAX_BODY_LEN`].
    #[error("the body is over {MAX_BODY_LEN} bytes")]
    TooLarge,
    /// It is not JSON.
    #[error("the body is not valid JSON at line {line}, column {column}")]
    Syntax {
        /// The line on which the parser stopped, counted from 1.
        line: usize,
        /// The column at which the parser stopped, counted from 1.
        column: usize,
    },
    /// It lacks these keys, or has them twice or with another type.
    #[error("the body must be a JSON object with {0}")]
    Shape(&'static str),
}

fn parse<T: DeserializeOwned>(body: &[u8], shape: &'static str) -> Result<T, BodyError> {
    if body.len() > MAX_BODY_LEN {
        return Err(BodyError::TooLarge);
    }
    // serde would take an array for a struct.
    if body.trim_ascii_start().starts_with(b"[") {
        return Err(BodyError::Shape(shape));
    }
    serde_json::from_slice(body).map_err(|error| match error.is_data() {
        true => BodyError::Shape(shape),
        false => BodyError::Syntax { line: error.line(), column: error.column() },
    })
}
