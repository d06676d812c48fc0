//! Hex dumps: rows of an offset, some bytes, and perhaps the same bytes as text. Wireshark, tcpdump,
//! xxd, od and `hexdump -C` all write these.

use std::io::Read;

use anyhow::{Result, anyhow};

use super::lines::Lines;

/// The bytes in a full row, where a tool does not mark its offsets with a colon.
const USUAL_WIDTH: usize = 16;
/// No tool writes longer rows, so a longer line is not worth taking apart.
const MAX_ROW_LEN: usize = 2_048;

pub(super) struct Row {
    offset: String,
    has_colon: bool,
    /// Whether a colon or a wide gap shows that the offset is not just more bytes.
    pub(super) is_set_apart: bool,
    /// How many digits the first group has.
    group_len: usize,
    bytes: Vec<u8>,
}

impl Row {
    /// The line as the start of a dump, if it is not just hex that begins with zeros.
    pub(super) fn first(line: &str) -> Option<Self> {
        let row = Self::parse(line).filter(|row| row.is_at(0))?;
        (row.is_set_apart || row.group_len == 2 || row.offset.len() % 2 == 1).then_some(row)
    }

    pub(super) fn parse(line: &str) -> Option<Self> {
        let line = line.strip_prefix("0x").unwrap_or(line);
        let (offset, rest) = line.get(..line.len().min(MAX_ROW_LEN))?.split_once([' ', '\t'])?;
        let has_colon = offset.ends_with(':');
        let offset = offset.trim_end_matches(':');
        if line.len() > MAX_ROW_LEN || !(4..=16).contains(&offset.len()) || !is_hex(offset) {
            return None;
        }
        let is_set_apart = has_colon || rest.starts_with(' ');
        let mut rest = rest.trim_start();
        let group_len = rest.find(' ').unwrap_or(rest.len());
        let mut bytes = Vec::new();
        // A wide gap leads to the text, except for the one that some tools leave halfway.
        loop {
            let (part, after) = rest.split_once("  ").unwrap_or((rest, ""));
            for group in part.split(' ') {
                bytes.extend(hex::decode(group).ok()?);
            }
            let is_halfway = bytes.len() == USUAL_WIDTH / 2 && group_len == 2 && !has_colon;
            rest = after;
            if !is_halfway || !rest.split(' ').next().is_some_and(|it| it.len() == 2 && is_hex(it))
            {
                return Some(Self {
                    offset: offset.into(),
                    has_colon,
                    is_set_apart,
                    group_len,
                    bytes,
                });
            }
        }
    }

    /// Reads the rows that follow this first one. The inner error is the message's.
    pub(super) fn read_dump(
        self,
        lines: &mut Lines<impl Read>,
        limit: usize,
    ) -> Result<Result<Vec<u8>>> {
        let width =
            if self.has_colon { self.bytes.len() } else { self.bytes.len().max(USUAL_WIDTH) };
        let mut problem = (self.group_len > 2 && !self.has_colon).then_some(
            "this dump is of words, whose bytes may be swapped; use `xxd` or `hexdump -C`",
        );
        let mut bytes = self.bytes;
        let mut length = bytes.len();
        loop {
            let is_full = length.is_multiple_of(width);
            let more = lines.next_if(|line| match Self::parse(line) {
                Some(row) if problem.is_some() && !row.is_at(0) => Some(row.bytes),
                Some(row) if is_full && row.is_at(length) => Some(row.bytes),
                None if line == "*" => {
                    problem = Some(
                        "this dump has a `*` in place of repeated rows; make it again with -v",
                    );
                    Some(Vec::new())
                }
                // od and hexdump end with the length alone.
                None if line.len() == self.offset.len() && !self.has_colon => {
                    (means(line, length) || (problem.is_some() && is_hex(line))).then(Vec::new)
                }
                _ => None,
            })?;
            let Some(more) = more else {
                return Ok(problem.map_or(Ok(bytes), |problem| Err(anyhow!(problem))));
            };
            length += more.len();
            if bytes.len() <= limit {
                bytes.extend(more);
            }
        }
    }

    fn is_at(&self, offset: usize) -> bool {
        means(&self.offset, offset)
    }
}

/// od counts in octal unless it is told otherwise.
fn means(digits: &str, offset: usize) -> bool {
    [16, 8, 10].into_iter().any(|radix| usize::from_str_radix(digits, radix) == Ok(offset))
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
