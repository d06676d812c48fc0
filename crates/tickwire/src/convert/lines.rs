//! The lines of a text file, each with a bound on its length.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;

use crate::capture::{self, Foreign};

/// Room for the largest message, 1 MiB, in its longest spelling.
const MAX_LINE: u64 = 32 << 20;

/// What was read at one place in the file, or why it is bad.
pub(super) struct Numbered<T> {
    /// The line on which it starts.
    pub(super) number: u64,
    pub(super) content: Result<T>,
}

/// Gives the lines that are not blank, without the space around them. An `Err` from a method is the
/// whole file's, and ends the reading.
pub(super) struct Lines<R> {
    input: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    number: u64,
    /// A line that was looked at, and not taken.
    ahead: Option<Numbered<String>>,
}

impl<R: Read> Lines<R> {
    pub(super) fn new(input: R) -> Self {
        let input = BufReader::with_capacity(64 << 10, DecodeReaderBytes::new(input));
        Self { input, number: 0, ahead: None }
    }

    pub(super) fn next(&mut self) -> Result<Option<Numbered<String>>> {
        if let Some(line) = self.ahead.take() {
            return Ok(Some(line));
        }
        loop {
            let mut line = Vec::new();
            let length = self.input.by_ref().take(MAX_LINE + 1).read_until(b'\n', &mut line)?;
            self.number += 1;
            refuse_binary(self.number, &line)?;
            let content = match length as u64 {
                0 => return Ok(None),
                length if length > MAX_LINE && !line.ends_with(b"\n") => {
                    self.input.skip_until(b'\n')?;
                    Err(anyhow!("over 32 MiB long; each line must hold one message"))
                }
                _ => text(line),
            };
            if !content.as_ref().is_ok_and(String::is_empty) {
                return Ok(Some(Numbered { number: self.number, content }));
            }
        }
    }

    /// Takes the next line only if `read` makes something of it.
    pub(super) fn next_if<T>(&mut self, read: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
        let line = self.next()?;
        let taken = line.as_ref().and_then(|line| read(line.content.as_ref().ok()?));
        self.ahead = line.filter(|_| taken.is_none());
        Ok(taken)
    }
}

fn text(line: Vec<u8>) -> Result<String> {
    let mut text = String::from_utf8(line).context("not text; save the file as UTF-8")?;
    if text.contains('\0') {
        bail!("not text, or UTF-16 with no byte-order mark; save the file as UTF-8");
    }
    text.truncate(text.trim_end().len());
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').trim_start().len());
    Ok(text)
}

/// Such a file would give an error for each of its accidental lines, and none would say why.
fn refuse_binary(number: u64, line: &[u8]) -> Result<()> {
    let is_capture = match number {
        1 => line.len() >= 4 && capture::starts_as_pcap(line),
        // pcapng starts with two line breaks, a length and then this mark.
        3 => matches!(line.get(4..8), Some([0x4d, 0x3c, 0x2b, 0x1a] | [0x1a, 0x2b, 0x3c, 0x4d])),
        _ => false,
    };
    ensure!(!is_capture, "it is a capture; try `tickwire inspect`");
    match Foreign::of(line) {
        Some(packed @ Foreign::Packed { .. }) if number == 1 => bail!("{packed}"),
        _ => Ok(()),
    }
}
