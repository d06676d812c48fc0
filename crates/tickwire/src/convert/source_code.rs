//! Bytes as a program spells them: an array such as `{0x05, 0x08}`, or a string such as
//! `b'\x05\x08'`. A declaration around either is passed over.

use std::io::Read;

use anyhow::{Context, Result, anyhow, bail};

use super::lines::Lines;
use super::plain_hex::{self, LOOKS_LIKE_JSON};

/// Whether a line is a comment, the start of a declaration, or the length that `xxd -i` declares.
pub(super) fn holds_no_bytes(line: &str) -> bool {
    let code = without_comment(line);
    code.is_empty()
        || code.ends_with("] =")
        || (code.starts_with("unsigned int ") && code.contains("_len = "))
}

/// Reads an array or a string that starts on this line, if one does. The inner error is the
/// message's.
pub(super) fn read(
    line: &str,
    lines: &mut Lines<impl Read>,
    limit: usize,
) -> Result<Option<Result<Vec<u8>>>> {
    let code = without_comment(line);
    if code.starts_with("\\x") {
        return Ok(Some(unescape(code)));
    }
    let Some(quote) = code.find(['"', '\'']) else {
        let value = code.split_once('=').map_or(code, |(_, value)| value);
        // A type such as `[]byte` has brackets too, so the last one opens the array.
        let Some(open) = value.rfind(['{', '[']).filter(|_| code != "{}") else { return Ok(None) };
        if value[..open].contains("0x") {
            return Ok(Some(Err(anyhow!(
                "bytes come before this array; each line must hold one message"
            ))));
        }
        return array(&value[open + 1..], lines, limit).map(Some);
    };
    if code[..quote].contains('{') && !code[..quote].contains('=') {
        return Ok(Some(Err(anyhow!(LOOKS_LIKE_JSON))));
    }
    // What looked like a comment may be inside the string.
    let mut bytes = string(&line[quote..], line[..quote].ends_with(['b', 'B']));
    let mut goes_on = line.ends_with('\\');
    while goes_on
        && let Some(line) =
            lines.next_if(|it| it.starts_with(['"', '\'']).then(|| it.to_owned()))?
    {
        goes_on = line.ends_with('\\');
        match (&mut bytes, string(&line, true)) {
            (Ok(bytes), Ok(more)) if bytes.len() <= limit => bytes.extend(more),
            (Ok(_), error @ Err(_)) => bytes = error,
            _ => {}
        }
    }
    Ok(Some(bytes))
}

fn without_comment(line: &str) -> &str {
    let end = ["/*", "//"].iter().filter_map(|start| line.find(start)).min();
    line[..end.unwrap_or(line.len())].trim_end()
}

/// `first` is what follows the opening bracket.
fn array(first: &str, lines: &mut Lines<impl Read>, limit: usize) -> Result<Result<Vec<u8>>> {
    let mut bytes = Ok(Vec::new());
    let mut add = |code: &str| {
        let items = code.split(['}', ']']).next().unwrap_or_default();
        for item in items.split([',', ' ', '\t']).filter(|item| !item.is_empty()) {
            match (&mut bytes, byte(item)) {
                (Ok(bytes), Ok(byte)) if bytes.len() <= limit => bytes.push(byte),
                (Ok(_), Err(error)) => bytes = Err(error),
                _ => break,
            }
        }
        items.len() < code.len()
    };
    // A stray bracket must not swallow the messages after it. Only a last item has no comma.
    let is_of_array =
        |code: &&str| code.contains([',', '}', ']', '"']) || code.len() <= "0x00".len();
    let mut is_closed = add(first);
    while !is_closed {
        match lines.next_if(|line| Some(without_comment(line)).filter(is_of_array).map(&mut add))? {
            Some(closes) => is_closed = closes,
            None => return Ok(Err(anyhow!("this line opens an array that is never closed"))),
        }
    }
    Ok(bytes)
}

fn byte(item: &str) -> Result<u8> {
    if item.starts_with('"') {
        bail!(LOOKS_LIKE_JSON);
    }
    let digits = item.strip_prefix("0x").or_else(|| item.strip_prefix("0X"));
    // One digit alone means the same in hex and in decimal.
    let digits = digits.or(Some(item).filter(|it| it.len() == 1));
    let digits = digits
        .context("a bare number in an array could be decimal or hex; write each byte as in 0x1f")?;
    u8::from_str_radix(digits, 16).ok().context("an item of the array is not one byte in hex")
}

/// `text` starts with the opening quote. Without `is_bytes` or an escape, the string holds hex.
fn string(text: &str, is_bytes: bool) -> Result<Vec<u8>> {
    let (quote, rest) = text.split_at(1);
    let mut is_escaped = false;
    let end = rest.find(|c: char| {
        let closes = !is_escaped && quote.starts_with(c);
        is_escaped = !is_escaped && c == '\\';
        closes
    });
    let (body, after) = rest.split_at(end.context("a string is not closed")?);
    if without_comment(&after[1..]).contains(['"', '\'']) {
        bail!("this line has several strings; each line must hold one message");
    }
    if is_bytes || body.contains('\\') { unescape(body) } else { plain_hex::read(body) }
}

/// The escapes that Python, C, Go and Rust have in common.
fn unescape(text: &str) -> Result<Vec<u8>> {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [] => return Ok(bytes),
            [b'\\', b'x', ..] => {
                let digits = rest.get(2..4).and_then(|digits| hex::decode(digits).ok());
                (digits.context("\\x needs two hex digits")?[0], 4)
            }
            [b'\\', b'0'..=b'7', ..] => {
                let digits =
                    rest[1..].iter().take(3).take_while(|digit| matches!(digit, b'0'..=b'7'));
                let number =
                    digits.clone().fold(0, |number, digit| number * 8 + u32::from(digit - b'0'));
                (
                    u8::try_from(number).ok().context("an octal escape is over 377")?,
                    1 + digits.count(),
                )
            }
            [b'\\', mark @ (b'\\' | b'\'' | b'"'), ..] => (mark, 2),
            [b'\\', ..] => {
                let place = b"abtnvfr".iter().position(|letter| rest.get(1) == Some(letter));
                (
                    7 + place
                        .context("a string has an unknown escape; write each byte as in \\x1f")?
                        as u8,
                    2,
                )
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
