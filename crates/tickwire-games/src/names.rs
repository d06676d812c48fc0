//! A player's name, which is all the credentials that scene's games ask for.

const MAX_NAME_LEN: usize = 32;

/// The name, or the reason to give for refusing it.
pub(crate) fn read_name(credentials: &[u8]) -> Result<&str, String> {
    let name = str::from_utf8(credentials).ok().filter(|it| (1..=MAX_NAME_LEN).contains(&it.len()));
    name.ok_or_else(|| format!("a name is 1 to {MAX_NAME_LEN} bytes of UTF-8"))
}
