//! Restoring a server from a saved scene.
//!
//! The length and the checksum are checked before the body is read. Each saved kind is then mapped
//! to the new schema by name. Clients and entities are added by the running server's own methods,
//! with each counter first set so that the saved id comes next, so the usual checks apply to them.
//! Every client starts suspended, and one that cannot resume has a grace that is already over.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::vec::Vec;
use core::net::{Ipv4Addr, SocketAddr};
use core::time::Duration;

use sha2::{Digest, Sha256};
use tickwire_core::{Instant, Link};

use super::{AS_DECLARED, CHECKSUM_LEN, HEADER_LEN, MAGIC, OWNER, RestoreError, SERVER, VERSION};
use crate::info::Mode;
use crate::schema::{Key, KindEntry, quoted, shape_bits};
use crate::server::config::MAX_CLIENTS;
use crate::server::connections::ConnectionState;
use crate::server::entity::Entity;
use crate::server::resume::Suspension;
use crate::server::seats::Stage;
use crate::server::{Server, ServerConfig};
use crate::wire::{Take, VERSION_2};
use crate::{Authority, ClientId, DisconnectReason, EntityId, Focus, Schema};

type Outcome<T = ()> = Result<T, RestoreError>;

/// A saved kind, as the new schema has it.
struct SavedKind {
    kind: KindEntry,
    /// Each saved property's place in `kind`, unless it has been removed.
    places: Vec<Option<u8>>,
}

impl Server {
    /// A server that goes on from what [`save`](Self::save) gave.
    ///
    /// Clients that can resume are [`suspended`](Self::suspended), with the grace that they had left,
    /// counted from `now`. The rest leave in the first events, as if their connections had just ended.
    ///
    /// Call [`keep_history`](Self::keep_history) and [`locate`](Self::locate) again, if the game does.
    ///
    /// The schema may have changed. Kinds and properties match by name, a property that has been added
    /// takes its `default`, and one that has been removed is passed over. An entity whose kind is gone,
    /// a changed shape and a missing default are errors.
    pub fn restore(
        now: Instant,
        schema: Schema,
        config: ServerConfig,
        saved: &[u8],
    ) -> Result<Self, RestoreError> {
        let body = &mut unwrap(saved)?;
        let mut server = Self::new(schema, config);
        server.advance(now);
        let (last_entity, last_client) = (body.varint()?, body.varint()?);
        // The counts go on from here, and must not be about to overflow.
        server.requests.last = body.varint::<i64>()?.cast_unsigned();
        server.tickets.count = body.varint()?;

        let mut kinds = BTreeMap::new();
        for _ in 0..body.varint::<u32>()? {
            kinds.insert(body.varint::<u32>()?, read_kind(&server.schema, body)?);
        }
        let mut priorities = Vec::new();
        for _ in 0..body.varint::<u32>()? {
            let client = server.restore_client(body)?;
            for _ in 0..body.varint::<u32>()? {
                priorities.push((body.entity()?, client, body.varint::<u16>()?));
            }
        }
        for _ in 0..body.varint::<u32>()? {
            server.restore_entity(&kinds, body)?;
        }
        for (entity, client, priority) in priorities {
            check(server.set_priority_for(entity, client, priority).is_ok())?;
        }
        check(body.is_empty())?;

        server.entity_numbers.continue_from(last_entity);
        server.seats.numbers.continue_from(last_client);
        server.release_expired();
        Ok(server)
    }

    fn restore_client(&mut self, body: &mut &[u8]) -> Outcome<ClientId> {
        let (client, grace) = (body.client()?, Duration::from_millis(body.varint()?));
        let count = body.varint::<u8>()?;
        check(count <= 2 && self.seats.len() < MAX_CLIENTS)?;
        let hashes = (0..count).map(|_| body.array()).collect::<Result<Vec<_>, _>>()?;
        check(hashes.iter().all(|hash| self.tickets.find(hash).is_none()))?;

        // A seat is made for a connection. This one's has gone, and its address was not kept.
        let nowhere = SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0));
        let (key, _) = self.seats.table.open(
            self.now,
            nowhere.into(),
            Link::new(nowhere),
            ConnectionState::default(),
        );
        self.seats.numbers.continue_from(u32::from(client.number()).wrapping_sub(1));
        let id = self.seats.add(key, VERSION_2);
        self.seats.table.remove(key);
        check(self.seats[id].client == client)?;

        let (reason, until) = if hashes.is_empty() || self.config.resume.is_none() {
            (DisconnectReason::ShutDown, self.now)
        } else {
            (DisconnectReason::Restarting, self.now + grace)
        };
        self.tickets.restore(id, &hashes);
        self.seats.set_stage(id, Stage::Suspended);
        self.suspensions.add(id, Suspension { reason, until, is_reported: true });
        self.seats[id].sight.focus = read_optional(body, read_focus)?;
        Ok(client)
    }

    fn restore_entity(&mut self, kinds: &BTreeMap<u32, SavedKind>, body: &mut &[u8]) -> Outcome {
        let id = body.entity()?;
        let kind = kinds.get(&body.varint()?).ok_or(RestoreError::Damaged)?;
        let (owner, parent) = (body.client()?, EntityId::new(body.varint()?));
        let (priority, is_public) = (body.varint::<u16>()?.max(1), body.byte()? != 0);
        let mut exceptions = Vec::new();
        for _ in 0..body.varint::<u16>()? {
            exceptions.push((body.client()?, body.byte()? != 0));
        }
        let entity = Entity { parent, priority, is_public, ..read_properties(kind, body)? };

        self.entity_numbers.continue_from(id.number() - 1);
        check(self.insert(entity, owner) == Ok(id))?;
        for (client, is_visible) in exceptions {
            check(self.set_visible(id, client, is_visible).is_ok())?;
        }
        Ok(())
    }
}

/// Checks the header and the checksum, and gives what is between them.
fn unwrap(saved: &[u8]) -> Outcome<&[u8]> {
    let Some(mut rest) = saved.strip_prefix(MAGIC) else {
        let is_its_start = MAGIC.starts_with(saved);
        return Err(if is_its_start { RestoreError::CutShort } else { RestoreError::NotAScene });
    };
    let version = u16::from_le_bytes(rest.array().or(Err(RestoreError::CutShort))?);
    if version > VERSION {
        return Err(RestoreError::Newer(version));
    }
    let len = u64::from_le_bytes(rest.array().or(Err(RestoreError::CutShort))?);
    let body = usize::try_from(len).ok().and_then(|len| rest.bytes(len).ok());
    let body = body.filter(|_| rest.len() >= CHECKSUM_LEN).ok_or(RestoreError::CutShort)?;
    check(version == VERSION && *rest == *Sha256::digest(&saved[..HEADER_LEN + body.len()]))?;
    Ok(body)
}

fn read_kind(schema: &Schema, body: &mut &[u8]) -> Outcome<SavedKind> {
    let incompatible = |text| Err(RestoreError::Incompatible(text));
    let name = read_text(body)?;
    let Ok(kind) = schema.find_kind(Key::Name(name)) else {
        return incompatible(format!("there is no kind {}", quoted(name)));
    };
    let count = body.varint::<u16>()?;
    check(count <= 256)?;
    let mut places = Vec::new();
    for _ in 0..count {
        let (property, shape) = (read_text(body)?, read_text(body)?);
        let place = kind.find_property(property).ok();
        if place.is_some_and(|place| shape_bits(kind.property(place).shape()) != shape) {
            return incompatible(format!("the property {name}.{property} has another shape"));
        }
        places.push(place);
    }
    for (property, place) in kind.properties().zip(0..=u8::MAX) {
        if property.default.is_none() && !places.contains(&Some(place)) {
            let property = property.name();
            return incompatible(format!("the new property {name}.{property} has no default"));
        }
    }
    Ok(SavedKind { kind: kind.clone(), places })
}

fn read_properties(SavedKind { kind, places }: &SavedKind, body: &mut &[u8]) -> Outcome<Entity> {
    let mut values: Vec<_> =
        kind.properties().map(|it| it.default.as_deref().unwrap_or_default()).collect();
    let mut handovers = Vec::new();
    for &place in places {
        let (authority, value) = (body.byte()?, read_bytes(body)?);
        let Some(place) = place else { continue };
        values[usize::from(place)] = kind.property(place).format.check(value)?;
        match authority {
            AS_DECLARED => {}
            SERVER => handovers.push((place, Authority::Server)),
            OWNER => handovers.push((place, Authority::Owner)),
            _ => return Err(RestoreError::Damaged),
        }
    }
    let mut entity = Entity::new(kind.clone(), &values.concat())?;
    for (place, authority) in handovers {
        // Under the new schema it may be a property that cannot be handed over.
        if entity.info(place).mode != Mode::Spawn && entity.info(place).input.is_none() {
            entity.cell_mut(place).authority = authority;
            entity.cell_mut(place).start_epoch();
        }
    }
    Ok(entity)
}

fn read_focus(body: &mut &[u8]) -> Outcome<Focus> {
    let entity = EntityId::new(body.varint()?);
    let center = read_optional(body, read_floats)?;
    let [radius, margin] = read_floats(body)?;
    Ok(Focus { entity, center, radius, margin: 0.0 }.margin(margin))
}

fn read_optional<T>(body: &mut &[u8], read: fn(&mut &[u8]) -> Outcome<T>) -> Outcome<Option<T>> {
    (body.byte()? != 0).then(|| read(body)).transpose()
}

fn read_floats<const N: usize>(body: &mut &[u8]) -> Outcome<[f32; N]> {
    let mut floats = [0.0; N];
    for float in &mut floats {
        *float = f32::from_le_bytes(body.array()?);
    }
    Ok(floats)
}

fn read_bytes<'a>(body: &mut &'a [u8]) -> Outcome<&'a [u8]> {
    let len = body.varint()?;
    Ok(body.bytes(len)?)
}

fn read_text<'a>(body: &mut &'a [u8]) -> Outcome<&'a str> {
    str::from_utf8(read_bytes(body)?).or(Err(RestoreError::Damaged))
}

fn check(is_sound: bool) -> Outcome {
    if is_sound { Ok(()) } else { Err(RestoreError::Damaged) }
}
