//! Tests of the built binary, as a user or a script would call it.

mod convert;
mod delta;
mod files;
mod packets;
mod pipes;
mod run;
mod streams;
mod summaries;
mod vectors;
mod views;
