//! The two views that print each message as it comes: text, and `--json`.

use std::io::Write;
use std::net::SocketAddr;

use anyhow::Result;
use serde::Serialize;

use super::view::{Content, Entry, View};
use crate::capture::Side;
use crate::escape;
use crate::output::Output;
use crate::value::{FieldsText, Value, start_of};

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
        let (kind, show_secrets) = (entry.kind(), self.show_secrets);
        let (details, is_whole) = details(entry, show_secrets, MAX_INLINE);
        let fields = match entry.content {
            Content::Message(message) if !is_whole => message.fields(),
            _ => {
                let line = format!("{place}{kind:<22} {details}");
                return Ok(writeln!(self.out, "{}", line.trim_end())?);
            }
        };
        let inline = FieldsText { fields, without_tables: true, show_secrets };
        match start_of(&inline, 0) {
            (_, true) => writeln!(self.out, "{place}{kind}")?,
            (_, false) => writeln!(self.out, "{place}{kind:<22} {inline}")?,
        }
        for (name, table) in fields.iter().filter(|(_, value)| value.is_table()) {
            let mut index = 0usize;
            table.try_for_each_item(|item| {
                writeln!(self.out, "{:15}{name}[{index}]={}", "", item.text(show_secrets))?;
                index += 1;
                anyhow::Ok(())
            })?;
        }
        Ok(())
    }
}

/// What follows an entry's kind, on one line that is safe for a terminal, and whether that is all
/// of it. A message's fields are cut to `limit` bytes.
pub(super) fn details(entry: &Entry<'_>, show_secrets: bool, limit: usize) -> (String, bool) {
    let whole = match entry.content {
        Content::Message(message) => {
            let fields = message.fields();
            return start_of(FieldsText { fields, without_tables: false, show_secrets }, limit);
        }
        Content::Error { cause, bytes: bytes @ [_, ..], may_be_secret }
            if show_secrets || !may_be_secret =>
        {
            let (shown, rest) = bytes.split_at(bytes.len().min(MAX_HEX_BYTES));
            let more = if rest.is_empty() { "" } else { "…" };
            format!("{} [{}{more}]", escape::terminal(cause), hex::encode(shown))
        }
        Content::Error { cause, .. } => escape::terminal(cause).into_owned(),
        Content::End(_) => String::new(),
    };
    (whole, true)
}
