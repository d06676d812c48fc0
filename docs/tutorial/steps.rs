//! The tutorial's project after each step, as a module. The last one has a test.

#![expect(dead_code, reason = "no step's `main` is called")]
#![expect(unused_imports, reason = "the first step imports what the second needs")]

include!(concat!(env!("OUT_DIR"), "/steps.rs"));
