//! bnet's login: accounts, tokens, and both ends of the REST exchange.

pub(crate) mod accounts;
pub(crate) mod client;
pub(crate) mod server;
mod throttle;
pub(crate) mod token;
