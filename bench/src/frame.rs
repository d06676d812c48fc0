//! The `frame/` cases.

use crate::harness::Case;

pub fn cases() -> Vec<Case> {
    Vec::new()
}
