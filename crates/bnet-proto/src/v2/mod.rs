//! The schema of protocol version 2.
//!
//! A [`Message`] is one case of the envelope. Make one from any case's struct with `into`, and get
//! one from bytes with [`decode`]. An enum field is an `i32`, so that a newer peer's number is not
//! lost; the method of the same name reads it as the enum.

pub mod batch;
mod case;
mod path;

#[rustfmt::skip]
#[allow(missing_docs, clippy::large_enum_variant)]
#[path = "generated/messages.rs"]
mod messages;

use alloc::vec::Vec;
use core::fmt;

use bytes::{BufMut, Bytes};

pub use self::case::Case;
pub use self::messages::component_delta::Component;
pub use self::messages::envelope::Message;
pub use self::messages::*;
use crate::wire::{LEN, Reader};
use crate::{DecodeError, Unknown};

/// What a client of this schema announces in [`Authentication`].
pub const PROTOCOL_VERSION: u32 = ProtocolVersion::Current as u32;

/// The schema as an encoded `google.protobuf.FileDescriptorSet`. Its root is `bnet.Envelope`.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!("generated/descriptors.binpb");

/// What a valid envelope holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Decoded {
    /// A case of this schema.
    Known(Message),
    /// No known case, but a field that may be a case of a newer schema.
    Unknown(Unknown),
    /// No field at all.
    Empty,
}

/// Decodes one envelope: a frame's payload, without the length prefix.
///
/// Unknown fields inside a known case are dropped. [`batch`] keeps unknown components.
pub fn decode(envelope: &[u8]) -> Result<Decoded, DecodeError> {
    if let Some(message) = Envelope::from_bytes(envelope)?.message {
        return Ok(Decoded::Known(message));
    }
    Ok(match last_unknown(envelope, 0).map_err(DecodeError::borrowed)? {
        Some((number, bytes)) => {
            Decoded::Unknown(Unknown { number, bytes: Bytes::copy_from_slice(bytes) })
        }
        None => Decoded::Empty,
    })
}

impl Message {
    /// The envelope that holds this message, without the length prefix.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.encoded_len());
        self.encode(&mut bytes);
        bytes
    }
}

impl Envelope {
    /// Decodes an envelope, dropping all that is unknown. [`decode`] keeps an unknown case.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        prost::Message::decode(bytes)
            .map_err(|error| DecodeError::owned(fault_within_a_field(bytes).unwrap_or(error)))
    }

    /// The envelope's bytes, without the length prefix.
    pub fn to_bytes(&self) -> Vec<u8> {
        prost::Message::encode_to_vec(self)
    }
}

/// Appends an envelope whose case `number` holds the encoded message `bytes`, for a case that this
/// schema lacks.
///
/// # Panics
///
/// If `number` is not a protobuf field number: 1 to 2²⁹ − 1.
pub fn encode_raw(number: u32, bytes: &[u8], out: &mut impl BufMut) {
    assert!((1..1 << 29).contains(&number), "{number} is not a protobuf field number");
    prost::encoding::encode_varint(u64::from(number << 3 | LEN), out);
    prost::encoding::encode_varint(bytes.len() as u64, out);
    out.put_slice(bytes);
}

impl fmt::Debug for Authentication {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { token: _, client_version, protocol_version } = self;
        f.debug_struct("Authentication")
            .field("client_version", client_version)
            .field("protocol_version", protocol_version)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for AuthenticationSuccess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { server_version, permissions, http_ticket: _ } = self;
        f.debug_struct("AuthenticationSuccess")
            .field("server_version", server_version)
            .field("permissions", permissions)
            .finish_non_exhaustive()
    }
}

/// The likeliest case of a oneof none of whose fields is known: the last message, or else the last
/// field.
#[cold]
fn last_unknown(fields: &[u8], depth: u32) -> crate::wire::Result<Option<(u32, &[u8])>> {
    let mut reader = Reader(fields);
    let mut message = None;
    let mut other = None;
    while let Some(key) = reader.key()? {
        let last = if key.wire_type() == LEN { &mut message } else { &mut other };
        *last = Some((key.number(), reader.skip(key, depth)?));
    }
    Ok(message.or(other))
}

/// prost reads on past the end of a case, and then blames whatever it finds there. Decoding each
/// field alone names the real cause.
#[cold]
fn fault_within_a_field(envelope: &[u8]) -> Option<prost::DecodeError> {
    let mut reader = Reader(envelope);
    loop {
        let start = reader.0;
        let key = reader.key().ok()??;
        reader.skip(key, 0).ok()?;
        let field = &start[..start.len() - reader.0.len()];
        if let Err(error) = <Envelope as prost::Message>::decode(field) {
            return Some(error);
        }
    }
}
