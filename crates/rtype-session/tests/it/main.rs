//! The session machines, alone, against each other, and against the original programs.

mod captures;
mod client;
mod delivery;
mod originals;
mod properties;
mod seats;
mod support;
mod traces;
