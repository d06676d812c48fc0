//! One handle for either side of a scene, in the terms that another language can hold: ids are
//! numbers, values are [`Data`](scene_sync::dynamic::Data), and each error says what it is about.
//!
//! A [`Scene`] is a server or a client, on our sockets or bare. While a game's step function runs,
//! the same handle reads and writes that step. So its methods take `&self`, and a script may call
//! them from inside [`Scene::play`].

mod calls;
mod config;
mod entities;
mod error;
mod event;
mod host;
mod scene;
mod steps;

pub use entities::shape_of;
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, EventType};
pub use scene::Scene;
pub use steps::StepInfo;
