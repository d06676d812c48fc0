//! Reads the JSON form of a message strictly.
//!
//! Numbers are parsed from their own text, so none is rounded twice or clamped. An error gives the
//! path to the value and never the value, which may be a secret.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Error, Result, anyhow};
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

pub(crate) const LONE_CARRIAGE_RETURN: &str =
    "lines end in a lone carriage return; save them with LF or CRLF";
/// Protobuf's limit, which is the deepest of any protocol here.
const MAX_DEPTH: usize = 100;
/// More than the largest map that fits in a message.
const MAX_KEYS: usize = 1 << 18;

/// A JSON value whose type is not yet known, and where it is.
pub(crate) struct Json<'a> {
    text: &'a str,
    path: String,
    depth: usize,
}

impl<'a> Json<'a> {
    pub(crate) fn parse(line: &'a str) -> Result<Self> {
        let raw: &RawValue = serde_json::from_str(line).map_err(|error| {
            let cause = error.to_string().replace(" line 1 column ", " column ");
            anyhow!("not JSON: {cause}; {}", advice(line, error.column()))
        })?;
        Ok(Self { text: raw.get(), path: String::new(), depth: 0 })
    }

    pub(crate) fn text(&self) -> &'a str {
        self.text
    }

    pub(crate) fn is_null(&self) -> bool {
        self.text == "null"
    }

    pub(crate) fn object(&self) -> Result<BTreeMap<String, Self>> {
        if self.depth > MAX_DEPTH {
            return Err(anyhow!("nested more than {MAX_DEPTH} deep"));
        }
        let entries = (serde_json::Deserializer::from_str(self.text).deserialize_map(Entries))
            .map_err(|_| self.expected("an object"))?;
        let entries = entries.ok_or_else(|| self.error(format_args!("over {MAX_KEYS} keys")))?;
        let mut object = BTreeMap::new();
        for (key, raw) in entries {
            let dot = if self.path.is_empty() { "" } else { "." };
            let path = format!("{}{dot}{key:.64}", self.path);
            let value = Self { text: raw.get(), path, depth: self.depth + 1 };
            if let Some(earlier) = object.insert(key, value) {
                return Err(earlier.error("this key is given twice"));
            }
        }
        Ok(object)
    }

    pub(crate) fn list(&self) -> Result<impl Iterator<Item = Self>> {
        let mut rest = self.text.strip_prefix('[').ok_or_else(|| self.expected("a list"))?;
        // One at a time, since a line can hold millions. The text is known to be valid.
        let items = std::iter::from_fn(move || {
            let mut reader = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
            let item = reader.next()?.ok()?;
            rest = rest[reader.byte_offset()..].trim_start().strip_prefix(',').unwrap_or_default();
            Some(item)
        });
        Ok(items.enumerate().map(|(index, raw)| Self {
            text: raw.get(),
            path: format!("{}[{index}]", self.path),
            depth: self.depth,
        }))
    }

    /// The same place, holding other JSON: a map's key, to be read as its type.
    pub(crate) fn with_text<'b>(&self, text: &'b str) -> Json<'b> {
        Json { text, path: self.path.clone(), depth: self.depth }
    }

    pub(crate) fn string(&self) -> Result<String> {
        self.read("a string")
    }

    pub(crate) fn boolean(&self) -> Result<bool> {
        self.read("true or false")
    }

    /// A whole number, with or without quotes.
    pub(crate) fn integer<T: TryFrom<i128>>(&self) -> Result<T> {
        let digits = self.text.trim_matches('"');
        let number = digits.parse().ok().or_else(|| whole_number(digits));
        number.and_then(|number| T::try_from(number).ok()).ok_or_else(|| {
            let bits = (8 * size_of::<T>()).min(64);
            let min = if T::try_from(-1).is_ok() { -1i128 << (bits - 1) } else { 0 };
            self.expected(format_args!("a whole number from {min} to {}", min + (1 << bits) - 1))
        })
    }

    /// A number, with or without quotes, or `"NaN"`, `"Infinity"` or `"-Infinity"`.
    pub(crate) fn float<T: FromStr + Copy + Into<f64>>(&self) -> Result<T> {
        let digits = self.text.trim_matches('"');
        let named = matches!(digits, "NaN" | "Infinity" | "-Infinity");
        digits.parse().ok().filter(|&number: &T| named || number.into().is_finite()).ok_or_else(
            || {
                self.expected(format_args!(
                    "a number in the range of a {}-bit float",
                    8 * size_of::<T>()
                ))
            },
        )
    }

    pub(crate) fn expected(&self, what: impl Display) -> Error {
        self.error(format_args!("expected {what}"))
    }

    /// The error for a value whose key is none of `known`.
    pub(crate) fn unknown_key<S: AsRef<str>>(
        &self,
        key: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Error {
        self.error(format_args!("unknown key; {}", suggest(key, known)))
    }

    pub(crate) fn error(&self, cause: impl Display) -> Error {
        if self.path.is_empty() { anyhow!("{cause}") } else { anyhow!("{}: {cause}", self.path) }
    }

    fn read<T: serde::Deserialize<'a>>(&self, what: &str) -> Result<T> {
        serde_json::from_str(self.text).map_err(|_| self.expected(what))
    }
}

/// What to do about a line that stops being JSON at this column.
fn advice(line: &str, column: usize) -> &'static str {
    let (before, from) = line.split_at_checked(column.saturating_sub(1)).unwrap_or((line, ""));
    if line.contains('\r') {
        LONE_CARRIAGE_RETURN
    } else if ["#", "//", "```"].iter().any(|mark| line.starts_with(mark)) {
        "remove comments and Markdown's fences"
    } else if line.starts_with('[') {
        "each line must hold one message; `jq -c '.[]'` makes that of an array"
    } else if line == "{" {
        "each line must hold one whole message; `jq -c` puts each on a line"
    } else if before.trim_end().ends_with(',') && from.starts_with(['}', ']']) {
        "remove the comma before it"
    } else if from.starts_with("NaN") || from.starts_with("Infinity") {
        r#"write "NaN", "Infinity" and "-Infinity" in quotes"#
    } else {
        "each line must hold one whole message"
    }
}

/// A number such as `1e18` or `2.50e1`, exactly, if it is whole. A float would round it.
fn whole_number(text: &str) -> Option<i128> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    text.parse::<f64>().ok()?;
    let digits = format!("{whole}{fraction}");
    let significant = digits.trim_end_matches('0');
    if matches!(significant, "" | "-" | "+") {
        return Some(0);
    }
    let zeros = (digits.len() - significant.len()) as i128;
    let shift = i128::from(exponent.parse::<i64>().ok()?) + zeros - fraction.len() as i128;
    significant.parse::<i128>().ok()?.checked_mul(10i128.checked_pow(shift.try_into().ok()?)?)
}

/// What to write in place of a name that is none of `known`.
pub(crate) fn suggest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<_> = known.into_iter().map(|known| known.as_ref().to_owned()).collect();
    let name = format!("{name:.64}").to_lowercase();
    let likeness = |known: &&String| (strsim::jaro(&name, &known.to_lowercase()) * 100.0) as u32;
    match known.iter().max_by_key(likeness) {
        None => "this message has no fields".into(),
        Some(best) if likeness(&best) > 80 => format!("did you mean {best}?"),
        Some(_) if known.len() > 20 => format!("try {}, …", known[..20].join(", ")),
        Some(_) => format!("try {}", known.join(", ")),
    }
}

/// An object's entries with its repeated keys, which a map would drop.
struct Entries;

impl<'a> Visitor<'a> for Entries {
    /// `None` if there are too many.
    type Value = Option<Vec<(String, &'a RawValue)>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry().transpose());
        let entries: Vec<_> = entries.take(MAX_KEYS + 1).collect::<Result<_, _>>()?;
        while entries.len() > MAX_KEYS && map.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {}
        Ok((entries.len() <= MAX_KEYS).then_some(entries))
    }
}
