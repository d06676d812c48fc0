//! The crate as a game sees it.

mod compact;
mod footprint;
mod network;
mod receiver;
mod rle;
mod sender;
mod support;
