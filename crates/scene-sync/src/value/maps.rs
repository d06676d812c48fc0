//! Maps as values. Each travels as a list of pairs, in the order of its keys.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use super::{Reader, Value, Writer};
use crate::DecodeError;

macro_rules! map {
    ($(#[$meta:meta])* $ty:ty where $($bounds:tt)*) => {
        $(#[$meta])*
        impl<$($bounds)*> Value for $ty {
            fn encode(&self, writer: &mut Writer) {
                let mut pairs = Vec::from_iter(self);
                pairs.sort_unstable_by_key(|pair| pair.0);
                writer.list(&pairs, |(key, value), writer| {
                    key.encode(writer);
                    value.encode(writer);
                });
            }
            fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                Vec::<(K, V)>::decode(reader).map(Self::from_iter)
            }
            fn describe(text: &mut String) {
                Vec::<(K, V)>::describe(text);
            }
            fn name(text: &mut String) {
                Vec::<(K, V)>::name(text);
            }
        }
    };
}

map!(BTreeMap<K, V> where K: Value + Ord, V: Value);
map!(
    #[cfg(feature = "std")]
    std::collections::HashMap<K, V, S>
    where K: Value + Ord + core::hash::Hash, V: Value, S: core::hash::BuildHasher + Default + 'static
);
