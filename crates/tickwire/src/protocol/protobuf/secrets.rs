//! Tells by a field's name that it holds a secret.

use crate::value::{Name, Value};

/// A field is masked in text if its name contains one of these.
const SECRET_WORDS: [&str; 5] = ["token", "password", "passwd", "secret", "ticket"];

pub(super) fn named(name: String, value: Value) -> (Name, Value) {
    let lower = name.to_ascii_lowercase();
    let is_secret = SECRET_WORDS.iter().any(|word| lower.contains(word));
    (name.into(), if is_secret { Value::Secret(Box::new(value)) } else { value })
}
