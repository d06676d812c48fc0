//! Writes a message from its JSON form.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use scene_sync::wire::{PacedInput, Packet, Record, TIME_UNIT_MICROS, Update, put_prefix};
use scene_sync::{ClientId, EntityId, Instant};

use super::{MAX_MESSAGE_LEN, TYPES};
use crate::json::{self, Json};

const RECORDS: [&str; 10] =
    ["SPAWN", "DESPAWN", "OWNER", "UPDATE", "GRANT", "REVOKE", "CAUSE", "REST", "PATCH", "PARENT"];
const MAX_RPC: u8 = 63;

pub(super) fn message(json: &Json<'_>) -> Result<Vec<u8>> {
    let (mut it, mut out) = (Object::new(json)?, Vec::new());
    let kind = it.choice("type", &TYPES)?;
    // Few messages have it, so an error does not suggest it.
    if it.left.contains_key("at") {
        put_prefix(&mut out, Instant::from_micros(it.time("at")?));
    }
    let mut put = |packet: Packet<'_>| packet.encode(&mut out);
    match kind {
        "HELLO" => put(Packet::Hello {
            version: it.integer("version")?,
            schema: it.fingerprint("schema")?,
            credentials: &it.hex("credentials")?,
        }),
        "WELCOME" => put(Packet::Welcome {
            client: it.client("client")?,
            tick_interval: it.integer("tick_interval")?,
            time: it.integer("time")?,
        }),
        "GOODBYE" => put(Packet::Goodbye { code: it.integer("code")?, text: &it.text("text")? }),
        "PING" => put(Packet::Ping { number: it.integer("number")? }),
        "PONG" => put(Packet::Pong { number: it.integer("number")?, time: it.integer("time")? }),
        "MESSAGE" => {
            put(Packet::Message { number: it.integer("number")?, value: &it.value("value")? })
        }
        "STREAM" => put(Packet::Stream { tick: it.integer("tick")?, updates: &it.updates()? }),
        "CHANGES" => put(Packet::Changes {
            tick: it.integer("tick")?,
            records: &it.each("records", record)?,
        }),
        "OWNER_STREAM" => {
            put(Packet::OwnerStream { stamp: it.integer("stamp")?, updates: &it.updates()? })
        }
        "OWNER_CHANGES" => {
            put(Packet::OwnerChanges { stamp: it.integer("stamp")?, updates: &it.updates()? })
        }
        "SPAWN" => put(Packet::Spawn {
            request: it.integer("request")?,
            kind: it.integer("kind")?,
            parent: it.optional("parent", Object::entity)?,
            values: &it.value("values")?,
        }),
        "DESPAWN" => put(Packet::Despawn { entity: it.entity("entity")? }),
        "REQUEST" => put(Packet::Request {
            request: it.integer("request")?,
            entity: it.entity("entity")?,
            rpc: it.rpc()?,
            arguments: &it.value("arguments")?,
        }),
        "REPLY" => {
            put(Packet::Reply { request: it.integer("request")?, value: &it.value("value")? })
        }
        "FAILURE" => put(Packet::Failure {
            request: it.integer("request")?,
            code: it.integer("code")?,
            text: &it.text("text")?,
        }),
        "CALL" => put(Packet::Call {
            entity: it.entity("entity")?,
            rpc: it.rpc()?,
            to: it.optional("to", Object::client)?,
            arguments: &it.value("arguments")?,
        }),
        "SCHEMA" => put(Packet::Schema { text: &it.text("text")? }),
        "SCHEMA_WANTED" => put(Packet::SchemaWanted),
        "STEPS" => put(Packet::Steps {
            interval: it.integer("interval")?,
            step: it.integer("step")?,
            time: it.integer("time")?,
            patience: it.integer("patience")?,
        }),
        "INPUTS" => put(Packet::Inputs {
            entity: it.entity("entity")?,
            property: it.integer("property")?,
            epoch: it.integer("epoch")?,
            step: it.integer("step")?,
            view: it.time("view")?,
            inputs: &it.each("inputs", paced_input)?,
        }),
        "TICKET" => put(Packet::Ticket {
            grace: it.integer("grace")?,
            token: it.hex("token")?.try_into().ok().context("a token is 16 bytes")?,
            room: &it.text("room")?,
        }),
        "TICKET_TAKEN" => put(Packet::TicketTaken),
        "RESUME" => put(Packet::Resume {
            version: it.integer("version")?,
            schema: it.fingerprint("schema")?,
            token: it.hex("token")?.try_into().ok().context("a token is 16 bytes")?,
            room: &it.text("room")?,
        }),
        "CAUGHT_UP" => put(Packet::CaughtUp),
        "PACKED" => put(Packet::Packed { tick: it.integer("tick")?, bits: &it.bits()? }),
        "OWNER_PACKED" => put(Packet::OwnerPacked {
            stamp: it.integer("stamp")?,
            time: it.time("time")?,
            bits: &it.bits()?,
        }),
        "ACK" => put(Packet::Ack {
            tick: it.integer("tick")?,
            spawns: it.integer("spawns")?,
            parts: &it.hex("parts")?,
        }),
        "OWNER_PATCHES" => {
            put(Packet::OwnerPatches { stamp: it.integer("stamp")?, updates: &it.updates()? })
        }
        "RECENT" => {
            put(Packet::Recent { first: it.integer("first")?, messages: &it.hex("messages")? })
        }
        "PACE" => put(Packet::Pace { step: it.integer("step")?, early: it.integer("early")? }),
        "TELEPORTED" => put(Packet::Teleported {
            entity: it.entity("entity")?,
            property: it.integer("property")?,
            time: it.time("time")?,
        }),
        "REPORT" => put(Packet::Report {
            round_trip: it.time("round_trip")?,
            jitter: it.time("jitter")?,
            view_delay: it.time("view_delay")?,
            input_delay: it.time("input_delay")?,
            mispredictions: it.integer("mispredictions")?,
            loss: it.integer("loss")?,
        }),
        _ => put(Packet::Called {
            entity: it.entity("entity")?,
            rpc: it.rpc()?,
            caller: it.client("caller")?,
            arguments: &it.value("arguments")?,
        }),
    }
    it.finish()?;
    ensure!(out.len() <= MAX_MESSAGE_LEN, "a message is at most {MAX_MESSAGE_LEN} bytes");
    // Its text is all that the steps above have not checked.
    Packet::decode(&out).context("text")?;
    Ok(out)
}

fn paced_input(it: &mut Object<'_>, out: &mut Vec<u8>) -> Result<()> {
    let (earlier, value) = (it.time("earlier")?, it.optional("value", |it, key| it.value(key))?);
    ensure!(value.as_ref().is_none_or(|it| it.len() <= 255), "an input is at most 255 bytes");
    ensure!(earlier / TIME_UNIT_MICROS < 1 << 31, "an input's `earlier` is too large");
    PacedInput { earlier, value: value.as_deref() }.encode(out);
    Ok(())
}

fn record(it: &mut Object<'_>, out: &mut Vec<u8>) -> Result<()> {
    match it.choice("type", &RECORDS)? {
        "SPAWN" => Record::Spawn {
            entity: it.entity("entity")?,
            kind: it.integer("kind")?,
            owner: it.client("owner")?,
            parent: it.optional("parent", Object::entity)?,
            values: &it.value("values")?,
        }
        .encode(out),
        "DESPAWN" => Record::Despawn(it.entity("entity")?).encode(out),
        "CAUSE" => Record::Cause {
            entity: it.entity("entity")?,
            by: it.entity("by")?,
            step: it.integer("step")?,
            place: it.integer("place")?,
        }
        .encode(out),
        "OWNER" => Record::Owner(it.entity("entity")?, it.client("owner")?).encode(out),
        "REST" => Record::Rest(it.entity("entity")?, it.integer("property")?).encode(out),
        "PATCH" => it.update(|patch| Record::Patch(patch).encode(out))?,
        "PARENT" => {
            Record::Parent(it.entity("entity")?, it.optional("parent", Object::entity)?)
                .encode(out);
        }
        "UPDATE" => it.update(|update| Record::Update(update).encode(out))?,
        name => {
            it.update(|update| Record::Reset { update, is_held: name == "GRANT" }.encode(out))?
        }
    }
    Ok(())
}

/// An object whose keys are taken one by one, so that any left over can be refused.
struct Object<'a> {
    json: Json<'a>,
    left: BTreeMap<String, Json<'a>>,
    known: Vec<&'static str>,
}

impl<'a> Object<'a> {
    fn new(json: &Json<'a>) -> Result<Self> {
        Ok(Self { json: json.with_text(""), left: json.object()?, known: Vec::new() })
    }

    fn finish(self) -> Result<()> {
        match self.left.first_key_value() {
            Some((key, value)) => Err(value.unknown_key(key, self.known)),
            None => Ok(()),
        }
    }

    fn take(&mut self, key: &'static str) -> Result<Json<'a>> {
        self.known.push(key);
        self.left.remove(key).ok_or_else(|| self.json.error(format_args!("{key} is missing")))
    }

    fn optional<T>(
        &mut self,
        key: &'static str,
        read: fn(&mut Self, &'static str) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.left.get(key).is_some_and(|value| !value.is_null()) {
            return read(self, key).map(Some);
        }
        self.known.push(key);
        self.left.remove(key);
        Ok(None)
    }

    fn choice(&mut self, key: &'static str, names: &[&'static str]) -> Result<&'static str> {
        let given = self.take(key)?;
        let text = given.string()?;
        let found = names.iter().copied().find(|&name| name == text);
        found.ok_or_else(|| given.error(format!("no such type; {}", json::suggest(&text, names))))
    }

    fn integer<T: TryFrom<i128>>(&mut self, key: &'static str) -> Result<T> {
        self.take(key)?.integer()
    }

    fn time(&mut self, key: &'static str) -> Result<u64> {
        let given = self.take(key)?;
        let micros =
            given.integer().ok().filter(|micros: &u64| micros.is_multiple_of(TIME_UNIT_MICROS));
        micros.ok_or_else(|| {
            given.expected(format_args!("microseconds, a multiple of {TIME_UNIT_MICROS}"))
        })
    }

    fn text(&mut self, key: &'static str) -> Result<String> {
        self.take(key)?.string()
    }

    fn entity(&mut self, key: &'static str) -> Result<EntityId> {
        let given = self.take(key)?;
        let id = given.integer().ok().and_then(EntityId::new);
        id.ok_or_else(|| given.expected("a whole number from 1 to 2097151"))
    }

    fn client(&mut self, key: &'static str) -> Result<ClientId> {
        self.integer(key).map(ClientId::new)
    }

    fn rpc(&mut self) -> Result<u8> {
        let given = self.take("rpc")?;
        let number = given.integer().ok().filter(|&number| number <= MAX_RPC);
        number.ok_or_else(|| given.expected(format_args!("a whole number from 0 to {MAX_RPC}")))
    }

    fn hex(&mut self, key: &'static str) -> Result<Vec<u8>> {
        let given = self.take(key)?;
        hex::decode(given.string()?).map_err(|_| given.expected("hex, two digits for each byte"))
    }

    fn fingerprint(&mut self, key: &'static str) -> Result<u64> {
        let (given, mut bytes) = (self.take(key)?, [0; 8]);
        hex::decode_to_slice(given.string()?, &mut bytes)
            .map_err(|_| given.expected("16 hex digits"))?;
        Ok(u64::from_be_bytes(bytes))
    }

    /// The hex of a value. What `inspect` adds to explain it is passed over.
    fn value(&mut self, key: &'static str) -> Result<Vec<u8>> {
        self.left.retain(|key, _| key != "name" && key != "data");
        self.hex(key)
    }

    /// The hex of a packed datagram. The updates that `inspect` has found in it are passed over.
    fn bits(&mut self) -> Result<Vec<u8>> {
        self.left.remove("updates");
        self.hex("bits")
    }

    fn update(&mut self, encode: impl FnOnce(Update<'_>)) -> Result<()> {
        encode(Update {
            entity: self.entity("entity")?,
            property: self.integer("property")?,
            note: self.optional("note", Self::integer)?.unwrap_or(0),
            value: &self.value("value")?,
        });
        Ok(())
    }

    fn updates(&mut self) -> Result<Vec<u8>> {
        self.each("updates", |it, out| it.update(|update| update.encode(out)))
    }

    fn each(
        &mut self,
        key: &'static str,
        encode: fn(&mut Object<'_>, &mut Vec<u8>) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        for item in self.take(key)?.list()? {
            let mut object = Object::new(&item)?;
            encode(&mut object, &mut out)?;
            object.finish()?;
        }
        Ok(out)
    }
}
