//! Entities' ids as numbers. A predicted id cannot be made from its number, so the latest are kept.

use std::cell::RefCell;
use std::collections::VecDeque;

use scene_sync::{EntityId, SceneError};

/// Far more than are ever unconfirmed at once.
const KEPT: usize = 4096;

thread_local! {
    /// Newest first.
    static PREDICTED: RefCell<VecDeque<EntityId>> = RefCell::default();
}

pub(crate) fn number(id: EntityId) -> u32 {
    if id.is_predicted() {
        PREDICTED.with_borrow_mut(|ids| {
            if !ids.contains(&id) {
                ids.truncate(KEPT - 1);
                ids.push_front(id);
            }
        });
    }
    id.number()
}

pub(crate) fn entity(number: u32) -> Result<EntityId, SceneError> {
    let predicted =
        || PREDICTED.with_borrow(|ids| ids.iter().find(|id| id.number() == number).copied());
    EntityId::new(number).or_else(predicted).ok_or(SceneError::UnknownEntity)
}
