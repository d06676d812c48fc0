//! Lists that are read without allocating.
//!
//! Decoding a packet walks each list once to check it, and keeps only its bytes and its count. The
//! items are decoded again as the caller iterates, which by then cannot fail.

use core::{fmt, slice};

use crate::wire::{Field, Layout, Reader, Sink, check_len};
use crate::{Capsule, DecodeError, EncodeError, Player};

/// A packet's list: the caller's slice, or checked bytes whose items are read on demand.
#[derive(Clone, Copy)]
pub struct List<'a, T>(Source<'a, T>);

#[derive(Clone, Copy, Debug)]
enum Source<'a, T> {
    Items(&'a [T]),
    Encoded { len: usize, bytes: &'a [u8] },
}

/// What a [`List`] can hold: inputs, players or capsules. It is sealed.
pub trait Item<'a>: Field<'a> + Copy {}

impl<'a> Item<'a> for &'a [u8] {}
impl<'a> Item<'a> for Player<'a> {}
impl Item<'_> for Capsule {}

/// The items of a [`List`].
#[derive(Clone, Debug)]
pub struct Iter<'a, T>(Cursor<'a, T>);

#[derive(Clone, Debug)]
enum Cursor<'a, T> {
    Items(slice::Iter<'a, T>),
    Encoded { left: usize, reader: Reader<'a> },
}

impl<'a, T: Item<'a>> List<'a, T> {
    /// A list of these items, to encode.
    pub const fn new(items: &'a [T]) -> Self {
        Self(Source::Items(items))
    }

    /// How many items it has.
    pub fn len(&self) -> usize {
        self.iter().len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The items, in order.
    pub fn iter(&self) -> Iter<'a, T> {
        Iter(match self.0 {
            Source::Items(items) => Cursor::Items(items.iter()),
            Source::Encoded { len, bytes } => {
                Cursor::Encoded { left: len, reader: Reader::new(bytes) }
            }
        })
    }
}

impl<'a, T: Item<'a>> IntoIterator for List<'a, T> {
    type Item = T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<'a, T: Item<'a>> Iterator for Iter<'a, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        match &mut self.0 {
            Cursor::Items(items) => items.next().copied(),
            Cursor::Encoded { left, reader } => {
                *left = left.checked_sub(1)?;
                T::read(reader).ok()
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match &self.0 {
            Cursor::Items(items) => items.size_hint(),
            &Cursor::Encoded { left, .. } => (left, Some(left)),
        }
    }
}

impl<'a, T: Item<'a>> ExactSizeIterator for Iter<'a, T> {}

impl<'a, T: Item<'a> + PartialEq> PartialEq for List<'a, T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<'a, T: Item<'a> + fmt::Debug> fmt::Debug for List<'a, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// A count of this many bytes, then the items.
pub(crate) struct Counted<const WIDTH: usize>;

impl<'a, T: Item<'a>, const WIDTH: usize> Layout<'a, List<'a, T>> for Counted<WIDTH> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<List<'a, T>, DecodeError> {
        let len = if WIDTH == 1 { u8::read(reader)?.into() } else { u32::read(reader)? as usize };
        let start = *reader;
        // Each item takes at least a byte, so a false count ends with the input.
        for _ in 0..len {
            T::read(reader)?;
        }
        Ok(List(Source::Encoded { len, bytes: &start.rest[..reader.offset - start.offset] }))
    }

    fn write(list: &List<'a, T>, out: &mut impl Sink) -> Result<(), EncodeError> {
        check_len(list.len(), (u32::MAX >> (32 - 8 * WIDTH)) as usize)?;
        out.put(&list.len().to_le_bytes()[..WIDTH]);
        list.iter().try_for_each(|item| item.write(out))
    }
}
