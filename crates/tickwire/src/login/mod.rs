//! The accounts file that bnet and Ronin share, and bnet's tokens and REST exchange.

pub(crate) mod accounts;
pub(crate) mod characters;
pub(crate) mod client;
mod passwords;
pub(crate) mod server;
pub(crate) mod throttle;
pub(crate) mod token;

/// Password hashes at one time. Each takes a core and 19 MiB.
pub(crate) const MAX_HASHES: usize = 2;
