//! Tests of the built binary, as a user or a script would call it.

mod arena;
mod arena_live;
mod convert;
mod copies;
mod delta;
mod files;
mod live;
mod login;
mod memory;
mod merged;
mod packets;
mod pipes;
mod quic;
mod ronin;
mod run;
mod scene;
mod server;
mod sim;
mod spellings;
mod streams;
mod summaries;
mod vectors;
mod views;
mod wrappings;
