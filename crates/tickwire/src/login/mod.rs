//! The accounts file and the password checks that bnet and Ronin share, and bnet's login server.

pub(crate) mod accounts;
pub(crate) mod characters;
pub(crate) mod hashers;
pub(crate) mod names;
mod passwords;
pub(crate) mod server;
pub(crate) mod throttle;
