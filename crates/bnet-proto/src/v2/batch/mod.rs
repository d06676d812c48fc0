//! State batches, unpacked in place to one (entity, change) each.
//!
//! ```
//! use bnet_proto::v2::batch::{Batch, ChangeView, ComponentView};
//!
//! # let frame = b"\x1a\x13\x08\x07\x12\x0f\x09\x2a\0\0\0\0\0\0\0\x12\x04\x1a\x02\x10\x63";
//! if let Some(batch) = Batch::from_envelope(frame)? {
//!     let tick = batch.walk(|entity_id, change| {
//!         if let ChangeView::Component(ComponentView::Health(health)) = change {
//!             assert_eq!((entity_id, health.current), (42, 99));
//!         }
//!     })?;
//!     assert_eq!(tick, 7);
//! }
//! # Ok::<(), bnet_proto::DecodeError>(())
//! ```
//!
//! The walk allocates nothing: strings and lists borrow from the frame. It accepts the same bytes
//! as [`decode`](super::decode) and gives the same values, however the fields are ordered,
//! repeated or split. It also keeps unknown components.

mod components;
mod field;
mod list;
mod place;

use core::fmt;

use bytes::Bytes;

pub use self::components::*;
use self::field::Fields;
pub use self::list::{List, ListIter};
use self::place::Place;
use super::{Case, Component, Envelope, VanishEntitySmsg, last_unknown};
use crate::wire::{self, FIXED64, Reader, VARINT};
use crate::{DecodeError, Unknown};

/// How far below the envelope each message lies.
const BATCH_DEPTH: u32 = 1;
const UPDATE_DEPTH: u32 = 2;
const DELTA_DEPTH: u32 = 3;

/// A `state_batch`, still encoded.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// The envelope's fields from the batch on. Every `state_batch` among them is part of it.
    fields: &'a [u8],
}

/// One thing that a batch says about an entity, borrowed from the frame.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ChangeView<'a> {
    /// A component, which replaces the previous one of its kind.
    Component(ComponentView<'a>),
    /// A component of a newer schema.
    Unknown {
        /// Its field number in `ComponentDelta`, which tells its kind.
        number: u32,
        /// The component as it arrived, for a caller who has a newer schema.
        bytes: &'a [u8],
    },
    /// A `ComponentDelta` that holds nothing.
    Empty,
    /// The entity is no longer seen.
    Vanish(VanishEntitySmsg),
}

/// A [`ChangeView`] that owns its values.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Change {
    /// A component, which replaces the previous one of its kind.
    Component(Component),
    /// A component of a newer schema.
    Unknown(Unknown),
    /// A `ComponentDelta` that holds nothing.
    Empty,
    /// The entity is no longer seen.
    Vanish(VanishEntitySmsg),
}

impl<'a> Batch<'a> {
    /// The batch in an envelope, or `None` if it holds another case. The batch's own fields are
    /// checked by [`walk`](Self::walk).
    #[inline]
    pub fn from_envelope(envelope: &'a [u8]) -> Result<Option<Self>, DecodeError> {
        let Some(fields) = find_batch(envelope).map_err(DecodeError::borrowed)? else {
            return Ok(None);
        };
        let replaced = &envelope[..envelope.len() - fields.len()];
        if !replaced.is_empty() && Case::of(replaced).is_some() {
            // A case that the batch replaces must still be valid. No encoder writes one.
            Envelope::from_bytes(replaced)?;
        }
        Ok(Some(Self { fields }))
    }

    /// Calls `visit` with each entity id and change in order, and returns the batch's
    /// `server_tick`, which is 0 for the answer to a request.
    ///
    /// The changes before a fault are visited. To apply all or none, walk once to check.
    #[inline]
    pub fn walk(&self, mut visit: impl FnMut(u64, &ChangeView<'a>)) -> Result<u64, DecodeError> {
        walk_envelope(Reader(self.fields), &mut visit).map_err(DecodeError::borrowed)
    }
}

impl fmt::Debug for Batch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batch(<{}>)", self.fields.len())
    }
}

impl From<&ChangeView<'_>> for Change {
    fn from(view: &ChangeView<'_>) -> Self {
        match *view {
            ChangeView::Component(ref component) => Self::Component(component.into()),
            ChangeView::Unknown { number, bytes } => {
                Self::Unknown(Unknown { number, bytes: Bytes::copy_from_slice(bytes) })
            }
            ChangeView::Empty => Self::Empty,
            ChangeView::Vanish(vanish) => Self::Vanish(vanish),
        }
    }
}

/// In a oneof the last case wins, and its repeats since the last other case are merged.
fn find_batch(envelope: &[u8]) -> wire::Result<Option<&[u8]>> {
    let (mut reader, mut found) = (Reader(envelope), None);
    loop {
        let from_here = reader.0;
        let Some(key) = reader.key()? else { return Ok(found) };
        if key.number() == Case::StateBatch.number() {
            reader.delimited(key)?;
            found = found.or(Some(from_here));
        } else {
            reader.skip(key, 0)?;
            found = found.filter(|_| Case::from_number(key.number()).is_none());
        }
    }
}

fn walk_envelope<'a>(
    mut envelope: Reader<'a>,
    visit: &mut impl FnMut(u64, &ChangeView<'a>),
) -> wire::Result<u64> {
    let mut server_tick = 0;
    while let Some(key) = envelope.key()? {
        if key.number() != Case::StateBatch.number() {
            envelope.skip(key, 0)?;
            continue;
        }
        let mut batch = Reader(envelope.delimited(key)?);
        while let Some(key) = batch.key()? {
            match key.number() {
                2 => walk_update(batch.delimited(key)?, visit)?,
                1 => server_tick = key.expect(VARINT).and_then(|()| batch.varint())?,
                _ => drop(batch.skip(key, BATCH_DEPTH)?),
            }
        }
    }
    Ok(server_tick)
}

#[inline(always)]
fn walk_update<'a>(
    update: &'a [u8],
    visit: &mut impl FnMut(u64, &ChangeView<'a>),
) -> wire::Result<()> {
    let (entity_id, mut reader) = match update.split_first_chunk::<11>() {
        // Most updates are an id and one short component, and need no search for a later id.
        Some(([0x09, id @ .., 0x12, len @ ..0x80], delta)) if delta.len() == usize::from(*len) => {
            (u64::from_le_bytes(*id), Reader(&update[9..]))
        }
        _ => (last_entity_id(update)?, Reader(update)),
    };
    let mut vanish = None;
    while let Some(key) = reader.key()? {
        match key.number() {
            2 => {
                let mut change = ChangeView::Empty;
                read_delta(reader.delimited(key)?, &mut change)?;
                visit(entity_id, &change);
            }
            1 => drop(reader.fixed::<8>()?),
            3 => VanishEntitySmsg::merge(
                vanish.get_or_insert_default(),
                reader.delimited(key)?,
                Place::new(&[]),
            )?,
            _ => drop(reader.skip(key, UPDATE_DEPTH)?),
        }
    }
    if let Some(vanish) = vanish {
        visit(entity_id, &ChangeView::Vanish(vanish));
    }
    Ok(())
}

/// The id may come after the components, or twice.
fn last_entity_id(update: &[u8]) -> wire::Result<u64> {
    let (mut reader, mut entity_id) = (Reader(update), 0);
    while let Some(key) = reader.key()? {
        match key.number() {
            1 => entity_id = u64::from_le_bytes(key.expect(FIXED64).and_then(|()| reader.fixed())?),
            2 => drop(reader.delimited(key)?),
            _ => drop(reader.skip(key, UPDATE_DEPTH)?),
        }
    }
    Ok(entity_id)
}

#[inline(always)]
fn read_delta<'a>(delta: &'a [u8], change: &mut ChangeView<'a>) -> wire::Result<()> {
    merge_components(delta, change)?;
    if let ChangeView::Empty = change
        && let Some((number, bytes)) = last_unknown(delta, DELTA_DEPTH)?
    {
        *change = ChangeView::Unknown { number, bytes };
    }
    Ok(())
}
