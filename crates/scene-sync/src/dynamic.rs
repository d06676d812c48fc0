//! Schemas and values with no Rust types, for tools, scripts and other languages.
//!
//! Parse a [`Schema`](crate::Schema) from its text, build it from [`KindDef`]s, or let a client
//! [learn it](crate::Client::without_schema) from its server. Each typed method of the machines has
//! a form that ends in `_by_name`, and each event gives its values as [`Data`]. The bytes are the
//! same, so such a peer plays with typed ones.
//!
//! ```
//! use scene_sync::dynamic::{Data, KindDef, Mode, PropertyDef, Shape};
//! use scene_sync::{Schema, Server, ServerConfig, Spawn};
//!
//! let player = KindDef::new("Player")
//!     .with_property(PropertyDef::new("position", "array(2,f32)".parse()?).with_mode(Mode::Stream))
//!     .with_property(PropertyDef::new("health", Shape::U8).with_default(100)?);
//! let schema = Schema::default().with_kind(player)?.with_message("Chat", Shape::String)?;
//!
//! let mut server = Server::new(schema.full_text().parse()?, ServerConfig::v2());
//! let id = server.spawn(Spawn::named("Player", [("position", [0.0, 0.0].into())]))?;
//! server.set_by_name(id, "position", [1.5, 2.0])?;
//! assert_eq!(server.get_by_name(id, "health"), Some(Data::Integer(100)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The forms by name also work on a schema of Rust types. The typed forms do not work on a kind or
//! a message that was parsed or built.

pub use crate::info::{Callers, Mode, Target};
pub use crate::schema::{KindDef, MAX_SCHEMA_LEN, MessageDef, PropertyDef, RpcDef, SchemaError};
pub use crate::value::{Data, Quantizer, Shape};
