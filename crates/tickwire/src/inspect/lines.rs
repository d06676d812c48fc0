//! The two views that print each message as it comes: text, and `--json`.

use std::io::Write;
use std::net::SocketAddr;

use anyhow::Result;
use serde::Serialize;

use super::view::{Content, Entry, View};
use crate::capture::Side;
use crate::escape;
use crate::output::Output;
use crate::value::{Value, fields_text};

/// Fields longer than this have their lists of objects set out below, an item a line.
const MAX_INLINE: usize = 100;
/// How much of a message that does not decode is shown.
const MAX_HEX_BYTES: usize = 32;

pub(super) struct JsonLines<'a>(pub(super) &'a Output);

#[derive(Serialize)]
struct Line<'a> {
    time: Option<f64>,
    src: Option<SocketAddr>,
    dst: Option<SocketAddr>,
    protocol: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

impl View for JsonLines<'_> {
    fn show(&mut self, entry: &Entry<'_>) -> Result<()> {
        let (message, error) = match entry.content {
            Content::Message(message) => (Some(&message.value), None),
            Content::Error { cause, .. } => (None, Some(cause)),
            Content::End(_) => return Ok(()),
        };
        Ok(self.0.json_line(&Line {
            time: entry.time.map(|time| time.seconds()),
            src: entry.address(entry.from),
            dst: entry.address(entry.from.other()),
            protocol: entry.protocol.to_string(),
            message,
            error,
        })?)
    }
}

/// The client is always on the left, so that the arrow alone gives the direction.
pub(super) struct TextLines<'a> {
    out: &'a Output,
    show_secrets: bool,
    /// The widest address so far on each side. A stream cannot look ahead for the widest of all.
    widths: [usize; 2],
}

impl<'a> TextLines<'a> {
    pub(super) fn new(out: &'a Output, show_secrets: bool) -> Self {
        Self { out, show_secrets, widths: [0; 2] }
    }
}

impl View for TextLines<'_> {
    fn show(&mut self, entry: &Entry<'_>) -> Result<()> {
        let [client, server] = Side::BOTH.map(|side| {
            let address = entry.address(side).map_or(String::new(), |address| address.to_string());
            let width = &mut self.widths[side as usize];
            *width = address.len().max(*width);
            format!("{address:<width$}")
        });
        let place = entry.time.map_or(String::new(), |time| {
            format!("{:>11.6}  {client} {} {server}  ", time.seconds(), entry.from.arrow())
        });
        let mut details = details(entry, self.show_secrets);
        let mut below = Vec::new();
        if let Content::Message(message) = entry.content
            && details.len() > MAX_INLINE
        {
            let is_table = |value: &Value| matches!(value, Value::List(items) if matches!(items[..], [Value::Object(_), ..]));
            let inline;
            (below, inline) =
                message.fields().iter().partition::<Vec<_>, _>(|(_, value)| is_table(value));
            details = fields_text(inline, self.show_secrets);
        }
        let line = format!("{place}{:<22} {details}", entry.kind());
        writeln!(self.out, "{}", line.trim_end())?;
        for (name, list) in below {
            let Value::List(items) = list else { continue };
            for (index, item) in items.iter().enumerate() {
                writeln!(self.out, "{:15}{name}[{index}]={}", "", item.text(self.show_secrets))?;
            }
        }
        Ok(())
    }
}

/// What follows an entry's kind, on one line that is safe for a terminal.
pub(super) fn details(entry: &Entry<'_>, show_secrets: bool) -> String {
    match entry.content {
        Content::Message(message) => fields_text(message.fields(), show_secrets),
        Content::Error { cause, bytes: bytes @ [_, ..], may_be_secret }
            if show_secrets || !may_be_secret =>
        {
            let (shown, rest) = bytes.split_at(bytes.len().min(MAX_HEX_BYTES));
            let more = if rest.is_empty() { "" } else { "…" };
            format!("{} [{}{more}]", escape::terminal(cause), hex::encode(shown))
        }
        Content::Error { cause, .. } => escape::terminal(cause).into_owned(),
        Content::End(_) => String::new(),
    }
}
