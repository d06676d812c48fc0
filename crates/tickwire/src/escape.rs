//! Keeps text from the wire from acting on whatever shows it.

use std::borrow::Cow;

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

fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
