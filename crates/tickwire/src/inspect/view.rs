//! What the dissector tells a view.

use std::net::SocketAddr;

use anyhow::Result;

use crate::capture::{Ends, Side, Time};
use crate::protocol::{Message, Protocol};

/// One way to show a capture's messages.
pub(super) trait View {
    fn show(&mut self, entry: &Entry<'_>) -> Result<()>;

    /// The capture has ended.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

pub(super) struct Entry<'a> {
    /// `None` in a raw stream, like `ends`.
    pub(super) time: Option<Time>,
    pub(super) ends: Option<Ends>,
    pub(super) protocol: Protocol,
    pub(super) from: Side,
    /// Its length on the wire, with any prefix.
    pub(super) size: usize,
    pub(super) content: Content<'a>,
}

pub(super) enum Content<'a> {
    Message(&'a Message),
    /// Bytes that do not decode, or are missing.
    Error {
        cause: &'a str,
        bytes: &'a [u8],
        may_be_secret: bool,
    },
    /// The end of a stream, by FIN or RST.
    End(&'static str),
}

impl Entry<'_> {
    pub(super) fn kind(&self) -> &str {
        match self.content {
            Content::Message(message) => &message.kind,
            Content::Error { .. } => "error",
            Content::End(how) => how,
        }
    }

    pub(super) fn address(&self, side: Side) -> Option<SocketAddr> {
        self.ends.map(|ends| if side == Side::Client { ends.client } else { ends.server })
    }
}
