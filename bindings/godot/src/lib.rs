//! The native half of the Godot add-on: one class, which is a scene's server or client in terms of
//! `Variant`s. The nodes that a game uses are scripts on top of it, in `addons/tickwire`.

mod scene;
mod variants;

use godot::prelude::*;

struct Extension;

// SAFETY: The library only registers a class, and keeps to the rules of the `godot` crate.
#[gdextension]
unsafe impl ExtensionLibrary for Extension {}
