//! The scene's machines, through their public API.

mod bytes;
mod calls;
mod contract;
mod model;
mod narrow;
mod network;
mod order;
mod properties;
mod schemas;
mod sessions;
mod shapes;
mod spawner;
mod support;
mod values;
mod versions;
