use core::fmt::{self, Write};
use core::str::FromStr;

/// A player's name: up to eight bytes, none of them NUL.
///
/// The wire does not check its encoding. `Display` shows bytes that are not UTF-8 as U+FFFD, and
/// leaves control characters as they are.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Username([u8; 8]);

impl Username {
    /// The name `text`, if the wire can carry it whole.
    pub fn new(text: &str) -> Result<Self, UsernameError> {
        if text.contains('\0') {
            return Err(UsernameError::Nul);
        }
        let mut field = [0; 8];
        let used = field.get_mut(..text.len()).ok_or(UsernameError::TooLong { len: text.len() })?;
        used.copy_from_slice(text.as_bytes());
        Ok(Self(field))
    }

    /// The name in a wire field. Whatever follows the first NUL is dropped.
    pub fn from_field(mut field: [u8; 8]) -> Self {
        let len = Self(field).as_bytes().len();
        field[len..].fill(0);
        Self(field)
    }

    /// The name, without its padding.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    pub(crate) fn field(self) -> [u8; 8] {
        self.0
    }
}

impl FromStr for Username {
    type Err = UsernameError;

    fn from_str(text: &str) -> Result<Self, UsernameError> {
        Self::new(text)
    }
}

impl fmt::Display for Username {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.as_bytes().utf8_chunks() {
            f.write_str(chunk.valid())?;
            if !chunk.invalid().is_empty() {
                f.write_char(char::REPLACEMENT_CHARACTER)?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Username {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.as_bytes().escape_ascii())
    }
}

/// Why a text cannot be a [`Username`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UsernameError {
    /// It does not fit.
    #[error("the name is {len} bytes long, and at most 8 fit")]
    TooLong {
        /// Its length in bytes.
        len: usize,
    },
    /// The receiver would cut it short.
    #[error("the name contains a NUL")]
    Nul,
}
