//! How each kind of field is read and written.
//!
//! A type with one encoding is a [`Field`]. Where a type has several, as bytes do, the table of
//! packets names a [`Layout`]. Writing goes to a [`Sink`], so the same code first measures and
//! checks a packet, and then writes it.

use bytes::BufMut;

use crate::{DecodeError, DecodeErrorKind, EncodeError};

/// A value with one layout. It is `pub` in a private module, which seals [`Item`](crate::Item).
pub trait Field<'a>: Sized {
    fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError>;
    fn write(&self, out: &mut impl Sink) -> Result<(), EncodeError>;
}

/// One of several layouts that a type has.
pub(crate) trait Layout<'a, T> {
    fn read(reader: &mut Reader<'a>) -> Result<T, DecodeError>;
    fn write(value: &T, out: &mut impl Sink) -> Result<(), EncodeError>;
}

/// The type's own layout.
pub(crate) struct Plain;
/// All that remains, up to a limit.
pub(crate) struct Rest<const LIMIT: usize = { usize::MAX }>;
/// Zeros to the end, kept as their number.
pub(crate) struct Padding;

const MIN_PADDING: usize = crate::DISCOVERY_REQUEST_LEN - 5;

#[derive(Clone, Copy, Debug)]
pub struct Reader<'a> {
    pub(crate) rest: &'a [u8],
    pub(crate) offset: usize,
}

impl<'a> Reader<'a> {
    pub(crate) const fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, offset: 0 }
    }

    #[inline]
    fn take(&mut self, len: usize) -> Result<&'a [u8], DecodeError> {
        let taken = self.rest.split_off(..len).ok_or(DecodeErrorKind::Truncated.at(self.offset))?;
        self.offset += len;
        Ok(taken)
    }

    fn text(&self, just_taken: &'a [u8]) -> Result<&'a str, DecodeError> {
        str::from_utf8(just_taken)
            .map_err(|_| DecodeErrorKind::NotUtf8.at(self.offset - just_taken.len()))
    }
}

pub trait Sink {
    fn put(&mut self, bytes: &[u8]);
}

/// Counts bytes, so that a packet is checked before any of it is written.
pub(crate) struct Measure(pub(crate) usize);

impl Sink for Measure {
    fn put(&mut self, bytes: &[u8]) {
        self.0 += bytes.len();
    }
}

impl<B: BufMut> Sink for &mut B {
    fn put(&mut self, bytes: &[u8]) {
        self.put_slice(bytes);
    }
}

pub(crate) fn check_len(len: usize, limit: usize) -> Result<(), EncodeError> {
    if len > limit { Err(EncodeError::TooLong { len, limit }) } else { Ok(()) }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl<'a> Field<'a> for $number {
            #[inline]
            fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError> {
                let mut bytes = [0; size_of::<Self>()];
                bytes.copy_from_slice(reader.take(size_of::<Self>())?);
                Ok(Self::from_le_bytes(bytes))
            }

            fn write(&self, out: &mut impl Sink) -> Result<(), EncodeError> {
                out.put(&self.to_le_bytes());
                Ok(())
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, u128, f32);

impl<'a, T: Field<'a> + Copy + Default, const N: usize> Field<'a> for [T; N] {
    fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError> {
        let mut items = [T::default(); N];
        for item in &mut items {
            *item = T::read(reader)?;
        }
        Ok(items)
    }

    fn write(&self, out: &mut impl Sink) -> Result<(), EncodeError> {
        self.iter().try_for_each(|item| item.write(out))
    }
}

impl<'a> Field<'a> for &'a [u8] {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError> {
        let len = u8::read(reader)?;
        reader.take(len.into())
    }

    fn write(&self, out: &mut impl Sink) -> Result<(), EncodeError> {
        check_len(self.len(), u8::MAX.into())?;
        out.put(&[self.len() as u8]);
        out.put(self);
        Ok(())
    }
}

impl<'a> Field<'a> for &'a str {
    fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError> {
        let bytes = Field::read(reader)?;
        reader.text(bytes)
    }

    fn write(&self, out: &mut impl Sink) -> Result<(), EncodeError> {
        self.as_bytes().write(out)
    }
}

impl<'a, T: Field<'a>> Layout<'a, T> for Plain {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<T, DecodeError> {
        T::read(reader)
    }

    fn write(value: &T, out: &mut impl Sink) -> Result<(), EncodeError> {
        value.write(out)
    }
}

impl<'a, const LIMIT: usize> Layout<'a, &'a [u8]> for Rest<LIMIT> {
    fn read(reader: &mut Reader<'a>) -> Result<&'a [u8], DecodeError> {
        if reader.rest.len() > LIMIT {
            return Err(DecodeErrorKind::TooLong { limit: LIMIT }.at(reader.offset));
        }
        reader.take(reader.rest.len())
    }

    fn write(bytes: &&'a [u8], out: &mut impl Sink) -> Result<(), EncodeError> {
        check_len(bytes.len(), LIMIT)?;
        out.put(bytes);
        Ok(())
    }
}

impl<'a, const LIMIT: usize> Layout<'a, &'a str> for Rest<LIMIT> {
    fn read(reader: &mut Reader<'a>) -> Result<&'a str, DecodeError> {
        let bytes = <Self as Layout<&[u8]>>::read(reader)?;
        reader.text(bytes)
    }

    fn write(text: &&'a str, out: &mut impl Sink) -> Result<(), EncodeError> {
        Self::write(&text.as_bytes(), out)
    }
}

impl<'a> Layout<'a, u16> for Padding {
    fn read(reader: &mut Reader<'a>) -> Result<u16, DecodeError> {
        let start = reader.offset;
        let zeros: &[u8] = Rest::<{ u16::MAX as usize }>::read(reader)?;
        match zeros.iter().position(|&byte| byte != 0) {
            _ if zeros.len() < MIN_PADDING => Err(DecodeErrorKind::Truncated.at(start)),
            Some(index) => Err(DecodeErrorKind::BadPadding.at(start + index)),
            None => Ok(zeros.len() as u16),
        }
    }

    fn write(&len: &u16, out: &mut impl Sink) -> Result<(), EncodeError> {
        if usize::from(len) < MIN_PADDING {
            return Err(EncodeError::TooLittlePadding);
        }
        (0..len).for_each(|_| out.put(&[0]));
        Ok(())
    }
}

/// The layout that a field is marked with, or else its type's own.
macro_rules! layout {
    () => {
        $crate::wire::Plain
    };
    ($layout:ty) => {
        $layout
    };
}
pub(crate) use layout;
