//! Reads a message's bytes as people and their tools write them.
//!
//! Most forms take one line: plain hex, and strings with escapes. A hex dump and an array in source
//! code go on over several, and show by themselves where they end.

use std::io::Read;

use anyhow::{Result, anyhow, ensure};

use super::dump::Row;
use super::lines::{Lines, Numbered};
use super::{plain_hex, source_code, too_long};
use crate::json::LONE_CARRIAGE_RETURN;

/// The most characters that a byte takes in any spelling, with room to spare.
const MAX_SPELLING: usize = 8;

/// The next message's bytes. Of one that is longer than `limit`, not all are kept.
pub(super) fn next_message(
    lines: &mut Lines<impl Read>,
    limit: usize,
) -> Result<Option<Numbered<Vec<u8>>>> {
    let (number, line) = loop {
        match lines.next()? {
            None => return Ok(None),
            Some(Numbered { number, content }) => {
                match content.and_then(|line| checked(line, limit)) {
                    Ok(line) if source_code::holds_no_bytes(&line) => {}
                    Ok(line) => break (number, line),
                    Err(error) => return Ok(Some(Numbered { number, content: Err(error) })),
                }
            }
        }
    };
    let content = if let Some(row) = Row::first(&line) {
        row.read_dump(lines, limit)?
    } else if let Some(content) = source_code::read(&line, lines, limit)? {
        content
    } else {
        plain_hex::read(&line).map_err(|error| match Row::parse(&line) {
            Some(row) if row.is_set_apart => {
                anyhow!("this row of a hex dump does not follow the one before; each message must start at offset 0")
            }
            _ => error,
        })
    };
    Ok(Some(Numbered { number, content }))
}

fn checked(line: String, limit: usize) -> Result<String> {
    // It may have ended a message, so it must not join two.
    ensure!(!line.contains('\r'), LONE_CARRIAGE_RETURN);
    if line.len() <= MAX_SPELLING * limit { Ok(line) } else { Err(too_long(limit)) }
}
