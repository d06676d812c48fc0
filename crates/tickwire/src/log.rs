//! Standard error: the log of the commands that use real sockets, and every command's remarks.

use std::io::{self, Write};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::login::names::is_invisible;
use crate::spool::{Entry, Spool};

/// About a mebibyte, and room for a line about each of 10,000 clients as a server stops.
const MAX_WAITING_LINES: usize = 12_000;

static SPOOL: OnceLock<Spool<String>> = OnceLock::new();

/// Turns the log on, as `RUST_LOG` says. From now on nothing waits for standard error's reader.
pub(crate) fn start() -> Result<()> {
    let filter = match std::env::var("RUST_LOG") {
        Ok(filter) if !filter.is_empty() => {
            filter.parse().context("RUST_LOG is not a log filter")?
        }
        _ => Targets::new().with_default(LevelFilter::WARN),
    };
    _ = SPOOL.set(Spool::start("log", MAX_WAITING_LINES, write_entry)?);
    // Records of the `log` crate stay unbridged: the HTTP client traces request bodies there.
    let layer = tracing_subscriber::fmt::layer().with_writer(|| Record);
    tracing_subscriber::registry().with(layer).with(filter).init();
    Ok(())
}

/// Writes text that ends in a line feed.
pub(crate) fn write(line: String) {
    match SPOOL.get() {
        Some(spool) => spool.push(line),
        // Standard error has nowhere to complain.
        None => _ = write_entry(Entry::Item(line)),
    }
}

/// Waits a short while for the lines so far, and gives how many have been lost in all.
pub(crate) fn drain() -> u64 {
    SPOOL.get().and_then(|spool| spool.drain().err()).map_or(0, |loss| loss.items)
}

fn write_entry(entry: Entry<String>) -> io::Result<()> {
    let line = match entry {
        Entry::Item(line) => line,
        Entry::Gap(lines) => {
            format!(
                "warning: {lines} lines of the log were lost here, since it was not being read\n"
            )
        }
    };
    io::stderr().write_all(line.as_bytes())
}

/// Takes the log's records, each whole in one write.
struct Record;

impl Write for Record {
    /// Spells out invisible characters, so that no player can pass for another in the log.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut line = String::with_capacity(bytes.len());
        for c in String::from_utf8_lossy(bytes).chars() {
            if !c.is_ascii() && is_invisible(c) {
                line.extend(c.escape_unicode());
            } else {
                line.push(c);
            }
        }
        write(line);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
