//! bnet's login: the parts that need a socket, a clock or a key, and so are not in `bnet-session`.
//!
//! A player trades a name and a password for a token at the login server, and shows that token to a
//! zone, which takes it once. The two servers share nothing but a secret.
//!
//! | Who | Uses | Feature (both are on by default) |
//! | --- | --- | --- |
//! | A game | `LoginClient`, to get a token | `client` |
//! | A login server | `Issuer`, to make one | `tokens` |
//! | A zone | `Verifier`, to check and spend one | `tokens` |
//!
//! The bodies of the HTTP exchange are in [`bnet_session::login`].

#![forbid(unsafe_code)]

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "tokens")]
mod token;

pub use bnet_session::Secret;
pub use bnet_session::login::{Credentials, LoginError};

#[cfg(feature = "client")]
pub use self::client::{CallError, LoginClient};
#[cfg(feature = "tokens")]
pub use self::token::{Account, Issuer, Role, ShortSecret, TokenError, Verifier};

#[cfg(all(doctest, feature = "client"))]
#[doc = include_str!("../README.md")]
struct Readme;
