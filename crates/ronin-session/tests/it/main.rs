//! The Ronin machines, together and against raw messages.

mod battles;
mod exploration;
mod lobby;
mod properties;
mod store;
mod support;
mod tickets;
