//! The scene's machines, through their public API.

mod bytes;
mod calls;
mod contract;
mod lobby;
mod model;
mod narrow;
mod network;
mod order;
mod paced;
mod prediction;
mod properties;
mod resume;
mod roaming;
mod saved;
mod schemas;
mod sessions;
mod shapes;
mod spawner;
mod support;
mod timed;
mod timeline;
mod values;
mod versions;
