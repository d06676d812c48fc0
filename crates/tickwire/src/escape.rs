//! Keeps text from the wire from acting on whatever shows it.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;

/// For a terminal: one line, with no escape sequence and no change of writing direction.
pub(crate) fn terminal(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_hidden(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped.into()
}

/// Writes compact JSON that is safe for a terminal too. serde_json alone escapes only ASCII's
/// first 32 characters.
pub(crate) fn json(out: impl Write, value: &impl Serialize) -> serde_json::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(out, TerminalJson))
}

struct TerminalJson;

impl serde_json::ser::Formatter for TerminalJson {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        mut text: &str,
    ) -> io::Result<()> {
        if text.bytes().any(|byte| byte >= 0x7f) {
            while let Some((at, c)) = text.char_indices().find(|&(_, c)| is_hidden(c)) {
                out.write_all(&text.as_bytes()[..at])?;
                c.encode_utf16(&mut [0; 2])
                    .iter()
                    .try_for_each(|unit| write!(out, "\\u{unit:04x}"))?;
                text = &text[at + c.len_utf8()..];
            }
        }
        out.write_all(text.as_bytes())
    }
}

/// For a Mermaid label, where most punctuation means something. Cut to `limit` bytes and a `…`.
pub(crate) fn mermaid(text: &str, limit: usize) -> String {
    let mut escaped = String::new();
    for c in terminal(text).chars() {
        let whole = escaped.len();
        if c.is_ascii_punctuation() && !"_-.,=()[]{}/|+*!?'\"".contains(c) {
            escaped += &format!("#{};", u32::from(c));
        } else {
            escaped.push(c);
        }
        if escaped.len() > limit {
            let last_word = escaped.rfind(' ').filter(|&at| at > limit / 2 && at < whole);
            escaped.replace_range(last_word.map_or(whole, |at| at + 1).., "…");
            break;
        }
    }
    escaped
}

/// Controls, line breaks, changes of direction, and what a font draws as nothing. Joiners and
/// variation selectors stay, since emoji and several scripts are spelled with them.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{fff9}'..='\u{fffb}')
        || matches!(c, '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' | '\u{fffe}' | '\u{ffff}')
        || matches!(c, '\u{e0000}'..='\u{e007f}')
}
