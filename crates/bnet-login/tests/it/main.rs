//! The crate, through its public API.

mod client;
mod tokens;
