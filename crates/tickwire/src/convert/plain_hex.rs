//! Reads one line of hex digits.

use anyhow::{Context, Result, bail, ensure};

pub(super) const LOOKS_LIKE_JSON: &str = "this looks like JSON, not hex; try `tickwire encode`";

/// Pairs of digits, with or without `0x` and separators.
pub(super) fn read(line: &str) -> Result<Vec<u8>> {
    let is_separator = |c: char| matches!(c, ':' | ',' | '-') || c.is_whitespace();
    let groups = line
        .split(is_separator)
        .flat_map(|group| group.split("0x"))
        .flat_map(|group| group.split("0X"));
    let mut bytes = Vec::new();
    for group in groups {
        let column = |at: usize| {
            line[..group.as_ptr().addr() - line.as_ptr().addr() + at].chars().count() + 1
        };
        match group.char_indices().find(|(_, c)| !c.is_ascii_hexdigit()) {
            Some((0, '{')) => bail!(LOOKS_LIKE_JSON),
            Some((at, c)) => bail!("{c:?} at column {} is not a hex digit", column(at)),
            None => {}
        }
        bytes.extend(hex::decode(group).ok().with_context(|| {
            format!(
                "an odd number of hex digits starts at column {}; write two for each byte",
                column(0)
            )
        })?);
    }
    ensure!(
        !bytes.is_empty() || line.eq_ignore_ascii_case("0x"),
        "no hex digits; write 0x for the empty message"
    );
    Ok(bytes)
}
