//! Tests of the built binary, as a user or a script would call it.

mod arena;
mod arena_live;
mod bot;
mod convert;
mod copies;
mod delta;
mod files;
#[cfg(unix)]
mod flood;
mod hosting;
mod live;
mod login;
mod memory;
mod merged;
mod overload;
mod packets;
mod pipes;
mod proxy;
mod quic;
mod restarts;
mod ronin;
mod run;
mod scene;
mod server;
mod signals;
mod sim;
mod spellings;
mod streams;
mod summaries;
#[cfg(unix)]
mod types;
mod unread;
mod vectors;
mod views;
mod watch;
mod wrappings;
