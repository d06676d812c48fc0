//! The server's entities, by id.
//!
//! A tick looks each moving entity up several times, and in a tree that would take a third of a large
//! scene's time. Ids are handed out in order, so those in use lie close together. This is a table
//! with a place for every id, of which only the pages that hold something exist.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Index;

use super::entity::Entity;
use crate::EntityId;

const PAGE_LEN: usize = 128;

type Entry = Option<Box<(EntityId, Entity)>>;

#[derive(Debug, Default)]
pub(super) struct Entities {
    pages: Vec<Option<Box<[Entry; PAGE_LEN]>>>,
    len: usize,
}

impl Entities {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn contains_key(&self, id: &EntityId) -> bool {
        self.get(id).is_some()
    }

    #[inline]
    pub(super) fn get(&self, id: &EntityId) -> Option<&Entity> {
        let (page, place) = position(id);
        Some(&self.pages.get(page)?.as_ref()?[place].as_ref()?.1)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, id: &EntityId) -> Option<&mut Entity> {
        let (page, place) = position(id);
        Some(&mut self.pages.get_mut(page)?.as_mut()?[place].as_mut()?.1)
    }

    pub(super) fn insert(&mut self, id: EntityId, entity: Entity) {
        let (page, place) = position(&id);
        self.pages.resize_with(self.pages.len().max(page + 1), || None);
        let entries = self.pages[page].get_or_insert_with(|| Box::new([const { None }; PAGE_LEN]));
        self.len += usize::from(entries[place].replace(Box::new((id, entity))).is_none());
    }

    pub(super) fn remove(&mut self, id: &EntityId) -> Option<Entity> {
        let (page, place) = position(id);
        let page = self.pages.get_mut(page)?;
        let (_, entity) = *page.as_mut()?[place].take()?;
        page.take_if(|entries| entries.iter().all(Option::is_none));
        self.len -= 1;
        Some(entity)
    }

    /// In order of id, as are the next two.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&EntityId, &Entity)> {
        let entries = self.pages.iter().flatten().flat_map(|entries| entries.iter());
        entries.flatten().map(|entry| (&entry.0, &entry.1))
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (&EntityId, &mut Entity)> {
        let entries = self.pages.iter_mut().flatten().flat_map(|entries| entries.iter_mut());
        entries.flatten().map(|entry| (&entry.0, &mut entry.1))
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Entity> {
        self.iter().map(|(_, entity)| entity)
    }
}

impl Index<&EntityId> for Entities {
    type Output = Entity;

    fn index(&self, id: &EntityId) -> &Entity {
        self.get(id).expect("the caller knows that it exists")
    }
}

/// The page, and the place in that.
fn position(id: &EntityId) -> (usize, usize) {
    let number = id.number() as usize;
    (number / PAGE_LEN, number % PAGE_LEN)
}
