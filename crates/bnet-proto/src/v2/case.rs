use core::fmt;

use super::messages::*;
use super::{Message, Reader};
use crate::{Sender, UnknownValue};

macro_rules! cases {
    ($($number:literal $name:literal $sender:ident $variant:ident($message:ty),)*) => {
        /// Which case of the envelope a message is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Case {
            $(#[doc = concat!("`", $name, "`.")] $variant = $number,)*
        }

        impl Case {
            /// Every case.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The case with this field number.
            pub const fn from_number(number: u32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// Its name in the schema, such as `state_batch`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// Who may send it.
            pub const fn sender(self) -> Sender {
                match self {
                    $(Self::$variant => Sender::$sender,)*
                }
            }
        }

        impl Message {
            /// Which case this is.
            pub const fn case(&self) -> Case {
                match self {
                    $(Self::$variant(_) => Case::$variant,)*
                }
            }
        }

        $(impl From<$message> for Message {
            fn from(message: $message) -> Self {
                Self::$variant(message)
            }
        })*
    };
}

macro_rules! enum_getters {
    ($($message:ty { $field:ident: $values:ty })*) => {
        $(impl $message {
            /// The field of this name, as its enum.
            pub fn $field(&self) -> Result<$values, UnknownValue> {
                self.$field.try_into().map_err(|_| UnknownValue(self.$field))
            }
        })*
    };
}

include!("generated/tables.rs");

impl Case {
    /// Its field number in the envelope.
    pub const fn number(self) -> u32 {
        self as u32
    }

    /// The known case that an encoded envelope holds, if any, without decoding or checking it.
    pub fn of(envelope: &[u8]) -> Option<Self> {
        let (mut reader, mut case) = (Reader(envelope), None);
        while let Some(key) = reader.key().ok()? {
            reader.skip(key, 0).ok()?;
            case = Self::from_number(key.number()).or(case);
        }
        case
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
