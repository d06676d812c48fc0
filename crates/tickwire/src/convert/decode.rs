//! Decodes each message of a file, and puts together those that a tool has wrapped.
//!
//! Wrapped hex has no mark: it looks like several messages of one length, and then a shorter one.
//! So lines are joined only when the first does not decode alone, and all together do.

use std::io::Read;

use anyhow::{Result, anyhow};
use etherparse::{SlicedPacket, TransportSlice};

use super::hex_text::next_message;
use super::lines::{Lines, Numbered};
use super::{Results, check_length};
use crate::protocol::{Codec, Message};

/// The bytes in a line of `xxd -p`.
const XXD_WIDTH: usize = 30;
/// Those of `xxd -i`, `od -An`, `xxd -p`, 64 columns, and `basenc`.
const WRAP_WIDTHS: [usize; 5] = [12, 16, XXD_WIDTH, 32, 38];

pub(super) fn run(
    codec: &dyn Codec,
    mut lines: Lines<impl Read>,
    results: &mut Results<'_>,
) -> Result<()> {
    let limit = codec.frame_limit();
    let mut printer = Printer { results, suspect: None };
    let mut ahead = None;
    loop {
        let next = if ahead.is_some() { ahead.take() } else { next_message(&mut lines, limit)? };
        let (number, mut bytes) = match next {
            None => return Ok(()),
            Some(Numbered { number, content: Ok(bytes) }) => (number, bytes),
            Some(Numbered { number, content: Err(error) }) => {
                printer.results.fail(number, error)?;
                continue;
            }
        };
        let (width, alone) = (bytes.len(), decode(codec, &bytes));
        if alone.is_ok() || !WRAP_WIDTHS.contains(&width) {
            printer.print(number, width, alone)?;
            continue;
        }
        while bytes.len().is_multiple_of(width) && bytes.len() <= limit && ahead.is_none() {
            let following = number + (bytes.len() / width) as u64;
            match next_message(&mut lines, limit)? {
                None => break,
                Some(Numbered { number, content: Ok(more) })
                    if number == following && (1..=width).contains(&more.len()) =>
                {
                    bytes.extend(more)
                }
                other => ahead = other,
            }
        }
        // A short line may be a header that lacks its end, which any next line would supply.
        let stands_alone = |line: &[u8]| {
            codec.recognize(line.len(), line).is_some() && decode(codec, line).is_ok()
        };
        let is_evident = |second| width >= XXD_WIDTH || !stands_alone(second);
        match decode(codec, &bytes) {
            whole @ Ok(_) if bytes.chunks(width).nth(1).is_some_and(is_evident) => {
                printer.print(number, bytes.len(), whole)?
            }
            _ => {
                if width == XXD_WIDTH && bytes.len() > width {
                    printer.suspect = Some(number);
                }
                for (number, line) in (number..).zip(bytes.chunks(width)) {
                    printer.print(number, line.len(), decode(codec, line))?;
                }
            }
        }
    }
}

struct Printer<'r, 'a> {
    results: &'r mut Results<'a>,
    /// The number of a line that follows, or starts, what `xxd -p` may have wrapped.
    suspect: Option<u64>,
}

impl Printer<'_, '_> {
    fn print(&mut self, number: u64, length: usize, decoded: Result<Message>) -> Result<()> {
        let may_be_wrapped = self.suspect == Some(number);
        self.suspect = (length == XXD_WIDTH).then_some(number + 1);
        match decoded {
            Ok(message) => Ok(self.results.out.json_line(&message.value)?),
            Err(error) if may_be_wrapped => self.results.fail(number, anyhow!(
                "it may be part of a longer message, as `xxd -p` wraps at {XXD_WIDTH} bytes; put \
                 each message on one line. By itself: {error:#}"
            )),
            Err(error) => self.results.fail(number, error),
        }
    }
}

fn decode(codec: &dyn Codec, bytes: &[u8]) -> Result<Message> {
    check_length(codec, bytes)?;
    codec.decode(bytes).map_err(|error| match headers_len(bytes) {
        Some(length) => anyhow!(
            "this is a whole packet, with {length} bytes of headers; copy only its payload, or give \
             the capture to `tickwire inspect`"
        ),
        None => error,
    })
}

/// Where the payload starts, if these bytes are a whole TCP or UDP packet.
fn headers_len(bytes: &[u8]) -> Option<usize> {
    // The link headers of raw IP, loopback, Ethernet, Linux cooked v1, a VLAN, and cooked v2.
    [0, 4, 14, 16, 18, 20].into_iter().find_map(|link_len| {
        let payload = match SlicedPacket::from_ip(bytes.get(link_len..)?).ok()?.transport? {
            TransportSlice::Udp(udp) => udp.payload(),
            TransportSlice::Tcp(tcp) => tcp.payload(),
            _ => return None,
        };
        Some(payload.as_ptr().addr() - bytes.as_ptr().addr())
    })
}
