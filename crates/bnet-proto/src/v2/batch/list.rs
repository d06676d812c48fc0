//! Repeated fields that are read without allocating.
//!
//! A list's items usually lie in one run of bytes, which is all that the list then keeps. But
//! protobuf lets a repeated field come in any number of pieces, even across repeats of the message
//! around it. Such a list keeps its [`Place`] instead, and its iterator searches the component for
//! the pieces.

use core::fmt;
use core::marker::PhantomData;

use super::place::{MAX_ROUTE, Place};
use crate::wire::{Key, Reader, Result};

/// A repeated field, checked but still encoded. Iterate over it to get the items.
#[derive(Clone, Copy, Default)]
pub struct List<'a, T> {
    len: usize,
    items: Items<'a>,
    item: PhantomData<T>,
}

/// What a list holds. One field on the wire is a run of items: one message, or packed numbers.
pub(super) trait Item: Sized {
    fn run<'a>(key: Key, from: &mut Reader<'a>) -> Result<&'a [u8]>;

    /// Checks the items of a run, and counts them.
    fn count(run: &[u8], place: Place<'_>) -> Result<usize>;

    /// Takes the next item off a checked run.
    fn take(run: &mut Option<Reader<'_>>) -> Option<Self>;
}

#[derive(Clone, Copy, Default)]
enum Items<'a> {
    #[default]
    None,
    /// All in one field on the wire, as packed numbers usually are.
    Run(&'a [u8]),
    Scattered(Place<'a>),
}

impl<'a, T> List<'a, T> {
    /// How many items it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no item.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub(super) fn append(&mut self, run: &'a [u8], count: usize, place: Place<'a>) {
        self.len += count;
        self.items = match self.items {
            Items::None => Items::Run(run),
            _ => Items::Scattered(place),
        };
    }
}

impl<'a, T: Item> IntoIterator for List<'a, T> {
    type Item = T;
    type IntoIter = ListIter<'a, T>;

    #[inline]
    fn into_iter(self) -> ListIter<'a, T> {
        let (run, place) = match self.items {
            Items::None => (None, Place::default()),
            Items::Run(run) => (Some(Reader(run)), Place::default()),
            Items::Scattered(place) => (None, place),
        };
        let mut levels = [Reader::default(); MAX_ROUTE];
        levels[0] = Reader(place.root);
        ListIter {
            left: self.len,
            run,
            search: Search { place, levels, level: 0 },
            item: self.item,
        }
    }
}

impl<T: Item + Copy + fmt::Debug> fmt::Debug for List<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(*self).finish()
    }
}

/// The items of a [`List`].
#[derive(Clone)]
pub struct ListIter<'a, T> {
    left: usize,
    run: Option<Reader<'a>>,
    search: Search<'a>,
    item: PhantomData<T>,
}

impl<T: Item> Iterator for ListIter<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.left = self.left.checked_sub(1)?;
        loop {
            if let Some(item) = T::take(&mut self.run) {
                return Some(item);
            }
            // Through a copy, so that the usual single run is read from registers.
            let mut search = self.search;
            self.run = Some(Reader(search.next_run::<T>()?));
            self.search = search;
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<T: Item> ExactSizeIterator for ListIter<'_, T> {}

impl<T> fmt::Debug for ListIter<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ListIter").field("left", &self.left).finish_non_exhaustive()
    }
}

/// A depth-first search for every field at one place.
#[derive(Clone, Copy)]
struct Search<'a> {
    place: Place<'a>,
    levels: [Reader<'a>; MAX_ROUTE],
    level: usize,
}

impl<'a> Search<'a> {
    #[inline(never)]
    fn next_run<T: Item>(&mut self) -> Option<&'a [u8]> {
        loop {
            let reader = &mut self.levels[self.level];
            match reader.key().ok()? {
                None => self.level = self.level.checked_sub(1)?,
                Some(key) if key.number() != self.place.number(self.level) => {
                    reader.skip(key, 0).ok()?;
                }
                Some(key) if self.level + 1 == self.place.len as usize => {
                    return T::run(key, reader).ok();
                }
                Some(key) => {
                    self.levels[self.level + 1] = Reader(reader.delimited(key).ok()?);
                    self.level += 1;
                }
            }
        }
    }
}
