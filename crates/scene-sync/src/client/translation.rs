//! Between the client's schema and the server's.
//!
//! The wire is numbered by the server's schema, and the client's copy of the scene by its own. Every
//! number that crosses goes through these tables, in which what one side lacks is `None`. With one
//! schema on both sides, as in wire version 1, each number stands for itself.

use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use crate::schema::{Key, KindDef, KindEntry};
use crate::value::Blob;
use crate::{DecodeError, Schema};

#[derive(Debug, Default)]
pub(super) struct Translation {
    kinds: Numbering,
    /// By our number. `None` for a kind that the server lacks.
    shared_kinds: Vec<Option<Arc<SharedKind>>>,
    pub(super) messages: Numbering,
}

/// A kind that both sides have.
#[derive(Debug)]
pub(super) struct SharedKind {
    pub(super) ours: KindEntry,
    pub(super) theirs: KindEntry,
    pub(super) properties: Numbering,
    pub(super) rpcs: Numbering,
}

/// Pairs the numbers in one of our lists with those in the server's.
#[derive(Debug, Default)]
pub(super) struct Numbering {
    by_ours: Vec<Option<u32>>,
    by_theirs: Vec<Option<u32>>,
}

impl Translation {
    /// The two schemas have been found compatible.
    pub(super) fn new(ours: &Schema, theirs: &Schema) -> Self {
        let share = |kind: &KindEntry| {
            let theirs = theirs.find_kind(Key::Name(&kind.name)).ok()?;
            Some(Arc::new(SharedKind::new(kind, theirs)))
        };
        let shared_kinds: Vec<_> = ours.kind_entries().iter().map(share).collect();
        let kinds = shared_kinds.iter().map(|kind| Some(kind.as_ref()?.theirs.number));
        let messages = (0..ours.messages().len()).map(|number| ours.message_in(theirs, number));
        Self {
            kinds: Numbering::new(kinds, theirs.kinds().len()),
            messages: Numbering::new(messages, theirs.messages().len()),
            shared_kinds,
        }
    }

    /// One of our kinds, if the server has it.
    pub(super) fn our_kind(&self, number: u32) -> Option<&Arc<SharedKind>> {
        self.shared_kinds[number as usize].as_ref()
    }

    /// The kind that the server names, if we have it.
    pub(super) fn their_kind(&self, number: u32) -> Result<Option<&Arc<SharedKind>>, DecodeError> {
        Ok(self.kinds.ours(number)?.and_then(|number| self.our_kind(number)))
    }
}

impl SharedKind {
    fn new(ours: &KindEntry, theirs: &KindEntry) -> Self {
        let properties = ours.properties().map(|it| theirs.find_property(&it.name).ok());
        let rpcs = ours.rpcs().map(|it| theirs.find_rpc(Key::Name(&it.name)).ok());
        Self {
            properties: Numbering::new(properties, theirs.properties.len()),
            rpcs: Numbering::new(rpcs, theirs.rpcs.len()),
            ours: ours.clone(),
            theirs: theirs.clone(),
        }
    }

    /// The values of the server's spawn, as our kind has them.
    pub(super) fn values_for_us(&self, values: &[u8]) -> Result<Blob, DecodeError> {
        rearrange(values, &self.theirs, &self.ours, &self.properties.by_ours)
    }

    /// The values of our spawn, as the server's kind has them.
    pub(super) fn values_for_them(&self, values: &[u8]) -> Result<Blob, DecodeError> {
        rearrange(values, &self.ours, &self.theirs, &self.properties.by_theirs)
    }
}

impl Numbering {
    /// `by_ours` gives the server's number for each of ours.
    fn new(by_ours: impl Iterator<Item = Option<impl Into<u32>>>, their_len: usize) -> Self {
        let by_ours: Vec<_> = by_ours.map(|theirs| theirs.map(Into::into)).collect();
        let mut by_theirs = vec![None; their_len];
        for (ours, theirs) in (0..).zip(&by_ours) {
            if let Some(theirs) = theirs {
                by_theirs[*theirs as usize] = Some(ours);
            }
        }
        Self { by_ours, by_theirs }
    }

    /// Our number for one that the server sent. It is an error if the server's own schema lacks it.
    pub(super) fn ours<N: Into<u32> + TryFrom<u32>>(
        &self,
        theirs: N,
    ) -> Result<Option<N>, DecodeError> {
        let ours = self.by_theirs.get(theirs.into() as usize).ok_or(DecodeError::NotInSchema)?;
        Ok(ours.and_then(|number| number.try_into().ok()))
    }

    pub(super) fn theirs<N: Into<u32> + TryFrom<u32>>(&self, ours: N) -> Option<N> {
        self.by_ours[ours.into() as usize]?.try_into().ok()
    }
}

/// `sources` has, for each property of `to`, its place in `from`. One with none takes its default.
fn rearrange(
    values: &[u8],
    from: &KindDef,
    to: &KindDef,
    sources: &[Option<u32>],
) -> Result<Blob, DecodeError> {
    let is_in_place = (0..).zip(sources).all(|(place, &source)| source == Some(place));
    if is_in_place && from.properties.len() == to.properties.len() {
        return Ok(Blob::from_slice(values));
    }
    let given = from.split(values, |_, value| value)?;
    let mut rearranged = Blob::new();
    for (property, source) in to.properties().zip(sources) {
        let value = source.map(|place| given[place as usize]).or(property.default.as_deref());
        rearranged.extend_from_slice(value.ok_or(DecodeError::NotInSchema)?);
    }
    Ok(rearranged)
}
