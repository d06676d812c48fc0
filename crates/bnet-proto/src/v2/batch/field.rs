//! How each kind of field is read into a view.

use core::marker::PhantomData;

use super::list::{Item, List};
use super::place::Place;
use crate::wire::{FIXED32, Key, LEN, Malformed, Reader, Result, VARINT};

/// A message that is read without allocating.
pub(super) trait Fields<'a>: Default {
    /// Reads `bytes` over what it holds, as protobuf does with a message that comes twice.
    fn merge(&mut self, bytes: &'a [u8], place: Place<'a>) -> Result<()>;
}

/// A field's type in the schema.
pub(super) trait Kind<'a> {
    type Value;

    fn merge(
        value: &mut Self::Value,
        key: Key,
        from: &mut Reader<'a>,
        place: Place<'a>,
    ) -> Result<()>;
}

macro_rules! kinds {
    ($($kind:ident: $value:ty = |$key:ident, $from:ident| $read:expr;)*) => {$(
        pub(super) struct $kind;

        impl<'a> Kind<'a> for $kind {
            type Value = $value;

            #[inline(always)]
            fn merge(value: &mut $value, $key: Key, $from: &mut Reader<'a>, _: Place<'a>) -> Result<()> {
                *value = $read;
                Ok(())
            }
        }
    )*};
}

kinds! {
    Bool: bool = |key, from| varint(key, from)? != 0;
    Enum: i32 = |key, from| varint(key, from)? as i32;
    Uint32: u32 = |key, from| varint(key, from)? as u32;
    Uint64: u64 = |key, from| varint(key, from)?;
    Sint64: i64 = |key, from| unzigzag(varint(key, from)?);
    Fixed32: u32 = |key, from| fixed32(key, from)?;
    Float: f32 = |key, from| f32::from_bits(fixed32(key, from)?);
    Text: &'a str = |key, from| str::from_utf8(from.delimited(key)?).map_err(|_| Malformed::Utf8)?;
}

/// A message field.
pub(super) struct One<M>(PhantomData<M>);

impl<'a, M: Fields<'a>> Kind<'a> for One<M> {
    type Value = Option<M>;

    #[inline(always)]
    fn merge(value: &mut Option<M>, key: Key, from: &mut Reader<'a>, at: Place<'a>) -> Result<()> {
        value.get_or_insert_default().merge(from.delimited(key)?, at)
    }
}

/// A repeated field.
pub(super) struct Many<T>(PhantomData<T>);

impl<'a, T: Item> Kind<'a> for Many<T> {
    type Value = List<'a, T>;

    #[inline(always)]
    fn merge(list: &mut List<'a, T>, key: Key, from: &mut Reader<'a>, at: Place<'a>) -> Result<()> {
        let run = T::run(key, from)?;
        list.append(run, T::count(run, at)?, at);
        Ok(())
    }
}

impl<M: for<'a> Fields<'a>> Item for M {
    fn run<'a>(key: Key, from: &mut Reader<'a>) -> Result<&'a [u8]> {
        from.delimited(key)
    }

    fn count(run: &[u8], place: Place<'_>) -> Result<usize> {
        M::default().merge(run, place).map(|()| 1)
    }

    #[inline]
    fn take(run: &mut Option<Reader<'_>>) -> Option<Self> {
        let mut item = M::default();
        item.merge(run.take()?.0, Place::default()).ok().map(|()| item)
    }
}

/// `sint32`, the only number that a component repeats.
impl Item for i32 {
    #[inline]
    fn run<'a>(key: Key, from: &mut Reader<'a>) -> Result<&'a [u8]> {
        match key.wire_type() {
            LEN => from.delimited(key),
            _ => key.expect(VARINT).and_then(|()| from.skip(key, 0)),
        }
    }

    #[inline]
    fn count(run: &[u8], _: Place<'_>) -> Result<usize> {
        // Steps to a neighbouring tile take one byte each.
        if run.is_ascii() {
            return Ok(run.len());
        }
        let (mut reader, mut count) = (Reader(run), 0);
        while !reader.0.is_empty() {
            reader.varint()?;
            count += 1;
        }
        Ok(count)
    }

    #[inline(always)]
    fn take(run: &mut Option<Reader<'_>>) -> Option<Self> {
        let value = run.as_mut()?.varint().ok()?;
        Some(unzigzag(u64::from(value as u32)) as i32)
    }
}

#[inline(always)]
fn varint(key: Key, from: &mut Reader<'_>) -> Result<u64> {
    key.expect(VARINT)?;
    from.varint()
}

#[inline(always)]
fn fixed32(key: Key, from: &mut Reader<'_>) -> Result<u32> {
    key.expect(FIXED32)?;
    from.fixed().map(u32::from_le_bytes)
}

#[inline(always)]
fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}
