//! The C library. `include/tickwire.h` is made from this source, and opens with the rules that a
//! caller must keep.
//!
//! Each function checks its pointers before it changes anything, and runs inside `status::guard`,
//! which turns an error or a panic into a code.

#![allow(clippy::missing_safety_doc, reason = "the header states one contract for all")]

mod pointers;
mod status;

mod data;
mod reading;

mod bare;
mod calls;
mod entities;
mod events;
mod scene;
mod steps;

mod deltas;
