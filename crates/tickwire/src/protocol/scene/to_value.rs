//! A message's JSON form: `type`, then its fields in wire order, with values as hex. Where the
//! schema explains a value, `name` and `data` follow, and text shows only those.

use anyhow::{Context as _, Result, ensure};
use scene_sync::wire::{PacedInput, Packet, Record, Update, take_prefix};
use scene_sync::{ClientId, DecodeError, DisconnectReason, EntityId};

use super::data::Allowance;
use super::names::{Context, Named, Names};
use super::values::Streamed;
use super::{MAX_MESSAGE_LEN, type_name};
use crate::capture::Side;
use crate::protocol::Message;
use crate::value::{Fields, Lazy, Value};

/// Text gives only the length of longer bytes.
const MAX_BYTES_SHOWN: usize = 32;

impl Names {
    /// Reads the connection's next message.
    pub(super) fn read(&mut self, from: Side, mut bytes: &[u8]) -> Result<Message> {
        ensure!(bytes.len() <= MAX_MESSAGE_LEN, "a message is at most {MAX_MESSAGE_LEN} bytes");
        let at = take_prefix(&mut bytes)?.map(|time| time.as_micros());
        let packet = Packet::decode(bytes)?;
        self.follow_packet(from, &packet);
        self.follow_request(from, &packet);
        let kind = type_name(&packet);
        let form = Form::default().with("type", json_only(Value::word(kind))).optional("at", at);
        let form = self.packet(form, from, packet, &mut Allowance::for_message(bytes.len()));
        let value = form.context(kind)?.into();
        Ok(Message { kind: kind.into(), value, shares: self.values.take_shares() })
    }

    fn packet(
        &mut self,
        form: Form,
        from: Side,
        packet: Packet<'_>,
        left: &mut Allowance,
    ) -> Result<Form> {
        Ok(match packet {
            Packet::Hello { version, schema, credentials } => form
                .with("version", version)
                .with("schema", Value::word(format_args!("{schema:016x}")))
                .with("credentials", Value::Secret(Value::word(hex::encode(credentials)).into())),
            Packet::Welcome { client, tick_interval, time } => {
                form.with("client", client).with("tick_interval", tick_interval).with("time", time)
            }
            Packet::Goodbye { code, text } => {
                let reason = DisconnectReason::from_goodbye(code, "").to_string();
                let code =
                    Value::Coded(code.into(), reason.trim_end_matches(": ").to_owned().into());
                form.with("code", code).with("text", Value::Text(text.into()))
            }
            Packet::Ping { number } => form.with("number", number),
            Packet::Pong { number, time } => form.with("number", number).with("time", time),
            Packet::Message { number, value } => {
                let named = self.message(number, value, left);
                form.index("number", number, &named).value("value", value, named)
            }
            Packet::Stream { tick, updates } => form
                .with("tick", tick)
                .with("updates", self.updates(Side::Server, &packet, updates)?),
            Packet::Changes { tick, records } => {
                form.with("tick", tick).with("records", self.records(tick, records)?)
            }
            Packet::OwnerStream { stamp, updates } => form
                .with("stamp", stamp)
                .with("updates", self.updates(Side::Client, &packet, updates)?),
            Packet::OwnerChanges { stamp, updates } | Packet::OwnerPatches { stamp, updates } => {
                form.with("stamp", stamp)
                    .with("updates", self.updates(Side::Client, &packet, updates)?)
            }
            Packet::Spawn { request, kind, parent, values } => {
                let named = self.spawn(kind, values, left);
                let form = form.with("request", request).index("kind", kind, &named);
                form.optional("parent", parent).value("values", values, named)
            }
            Packet::Despawn { entity } => form.with("entity", entity),
            Packet::Request { request, entity, rpc, arguments } => {
                let named = self.call(entity, rpc, arguments, left);
                let form = form.with("request", request).with("entity", entity);
                form.index("rpc", rpc, &named).value("arguments", arguments, named)
            }
            Packet::Reply { request, value } => {
                let named = self.reply(from, request, value, left);
                form.with("request", request).value("value", value, named)
            }
            Packet::Failure { request, code, text } => form
                .with("request", request)
                .with("code", code)
                .with("text", Value::Text(text.into())),
            Packet::Call { entity, rpc, to, arguments } => {
                let named = self.call(entity, rpc, arguments, left);
                let form = form.with("entity", entity).index("rpc", rpc, &named);
                form.optional("to", to).value("arguments", arguments, named)
            }
            Packet::Called { entity, rpc, caller, arguments } => {
                let named = self.call(entity, rpc, arguments, left);
                let form = form.with("entity", entity).index("rpc", rpc, &named);
                form.with("caller", caller).value("arguments", arguments, named)
            }
            Packet::Packed { tick, bits } => self.packed(form.with("tick", tick), &packet, bits),
            Packet::OwnerPacked { stamp, time, bits } => {
                self.packed(form.with("stamp", stamp).with("time", time), &packet, bits)
            }
            Packet::Ack { tick, spawns, parts } => form
                .with("tick", tick)
                .with("spawns", spawns)
                .with("parts", Value::Text(hex::encode(parts))),
            Packet::Schema { text } => form.with("text", Value::Text(text.into())),
            Packet::Steps { interval, step, time, patience } => form
                .with("interval", interval)
                .with("step", step)
                .with("time", time)
                .with("patience", patience),
            Packet::Inputs { entity, property, epoch, step, view, inputs } => form
                .with("entity", entity)
                .with("property", property)
                .with("epoch", epoch)
                .with("step", step)
                .with("view", view)
                .with("inputs", self.paced_inputs(entity, property, inputs)?),
            Packet::Ticket { grace, token, room } => form
                .with("grace", grace)
                .with("token", Value::Secret(Value::word(hex::encode(token)).into()))
                .with("room", Value::Text(room.into())),
            Packet::Resume { version, schema, token, room } => form
                .with("version", version)
                .with("schema", Value::word(format_args!("{schema:016x}")))
                .with("token", Value::Secret(Value::word(hex::encode(token)).into()))
                .with("room", Value::Text(room.into())),
            Packet::Recent { first, messages } => {
                form.with("first", first).value("messages", messages, None)
            }
            Packet::Pace { step, early } => form.with("step", step).with("early", early),
            Packet::Teleported { entity, property, time } => {
                form.with("entity", entity).with("property", property).with("time", time)
            }
            Packet::Report {
                round_trip,
                jitter,
                view_delay,
                input_delay,
                mispredictions,
                loss,
            } => form
                .with("round_trip", round_trip)
                .with("jitter", jitter)
                .with("view_delay", view_delay)
                .with("input_delay", input_delay)
                .with("mispredictions", mispredictions)
                .with("loss", loss),
            _ => form,
        })
    }

    /// The bits as hex, and the values in them. Text shows the hex only if some of those are missing.
    fn packed(&mut self, form: Form, packet: &Packet<'_>, bits: &[u8]) -> Form {
        let (values, is_whole) = self.values.unpack(packet);
        let form = match is_whole {
            true => form.with("bits", json_only(Value::Text(hex::encode(bits)))),
            false => form.value("bits", bits, None),
        };
        if values.is_empty() {
            return form;
        }
        let (names, len) =
            (self.without_history(), values.iter().map(|it| 1 + it.value.len()).sum());
        let updates = Lazy::new(move |give| {
            let mut left = Allowance::for_message(len);
            values.iter().try_for_each(
                |&Streamed { kind, entity, property, note, made_at, ref value }| {
                    let update = Update { entity, property, note, value };
                    let named = names.update(Side::Server, kind, &update, &mut left);
                    let form = Form::default().update(update, named);
                    give(form.with("at", json_only(made_at.as_micros().into())).into())
                },
            )
        });
        form.with("updates", Value::LazyList(updates))
    }

    fn record(&self, context: &Context, record: Record<'_>, left: &mut Allowance) -> Form {
        let kind = context.kind;
        let form = |name| Form::default().with("type", Value::word(name));
        match record {
            Record::Spawn { entity, kind, owner, parent, values } => {
                let named = self.spawn(kind, values, left);
                let form = form("SPAWN").with("entity", entity).index("kind", kind, &named);
                form.with("owner", owner).optional("parent", parent).value("values", values, named)
            }
            Record::Despawn(entity) => form("DESPAWN").with("entity", entity),
            Record::Owner(entity, owner) => {
                form("OWNER").with("entity", entity).with("owner", owner)
            }
            Record::Update(update) => {
                form("UPDATE").update(update, self.name(Side::Server, kind, update, left))
            }
            Record::Patch(patch) => {
                form("PATCH").update(patch, self.name_patch(context, patch, left))
            }
            Record::Rest(entity, property) => {
                form("REST").with("entity", entity).with("property", property)
            }
            Record::Parent(entity, parent) => {
                form("PARENT").with("entity", entity).optional("parent", parent)
            }
            Record::Reset { update, is_held } => {
                let form = form(if is_held { "GRANT" } else { "REVOKE" });
                form.update(update, self.name(Side::Server, kind, update, left))
            }
            Record::Cause { entity, by, step, place } => form("CAUSE")
                .with("entity", entity)
                .with("by", by)
                .with("step", step)
                .with("place", place),
            _ => Form::default(),
        }
    }

    fn paced_inputs(&self, entity: EntityId, property: u8, bytes: &[u8]) -> Result<Value> {
        let (mut kinds, mut rest) = (Vec::new(), bytes);
        while !rest.is_empty() {
            PacedInput::decode(&mut rest).with_context(|| format!("inputs[{}]", kinds.len()))?;
            kinds.push(self.kind_of(entity));
        }
        Ok(self.list(bytes, kinds, move |names, &kind, rest, left| {
            let PacedInput { earlier, value } = PacedInput::decode(rest)?;
            let form = Form::default().with("earlier", earlier);
            let Some(value) = value else { return Ok(form) };
            Ok(form.value(
                "value",
                value,
                kind.and_then(|it| names.input(it, property, value, left)),
            ))
        }))
    }

    fn records(&mut self, tick: u64, bytes: &[u8]) -> Result<Value> {
        let (mut contexts, mut rest) = (Vec::new(), bytes);
        while !rest.is_empty() {
            let taken = self.take_record(tick, &mut rest);
            contexts.push(taken.with_context(|| format!("records[{}]", contexts.len()))?.1);
        }
        Ok(self.list(bytes, contexts, |names, context, rest, left| {
            Ok(names.record(context, Record::decode(rest)?, left))
        }))
    }

    fn updates(&mut self, from: Side, packet: &Packet<'_>, bytes: &[u8]) -> Result<Value> {
        let (mut contexts, mut rest) = (Vec::new(), bytes);
        while !rest.is_empty() {
            let taken = self.take_update(packet, &mut rest);
            contexts.push(taken.with_context(|| format!("updates[{}]", contexts.len()))?);
        }
        let are_patches = matches!(packet, Packet::OwnerPatches { .. });
        Ok(self.list(bytes, contexts, move |names, context, rest, left| {
            let update = Update::decode(rest)?;
            let named = match are_patches {
                true => names.name_patch(context, update, left),
                false => names.name(from, context.kind, update, left),
            };
            Ok(Form::default().update(update, named))
        }))
    }

    /// A message can hold 65,536 items, so each is made only while it is shown. They have been
    /// checked, and `contexts` has what was known of each at the time.
    fn list<C: 'static>(
        &self,
        bytes: &[u8],
        contexts: Vec<C>,
        take: impl Fn(&Self, &C, &mut &[u8], &mut Allowance) -> Result<Form, DecodeError> + 'static,
    ) -> Value {
        let (names, bytes) = (self.without_history(), bytes.to_vec());
        Value::LazyList(Lazy::new(move |give| {
            let (mut rest, mut left) = (&*bytes, Allowance::for_message(bytes.len()));
            let mut forms = contexts.iter().flat_map(|it| take(&names, it, &mut rest, &mut left));
            forms.try_for_each(|form| give(form.into()))
        }))
    }

    fn name(
        &self,
        from: Side,
        kind: Option<u32>,
        update: Update<'_>,
        left: &mut Allowance,
    ) -> Named {
        self.update(from, kind?, &update, left)
    }

    /// A patch is explained by the whole value that it makes.
    fn name_patch(&self, context: &Context, patch: Update<'_>, left: &mut Allowance) -> Named {
        let value = context.patched.as_deref()?;
        left.extend(value.len());
        self.name(Side::Server, context.kind, Update { value, ..patch }, left)
    }
}

#[derive(Default)]
struct Form(Fields);

impl Form {
    fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.0.push((key.into(), value.into()));
        self
    }

    fn optional(self, key: &'static str, value: Option<impl Into<Value>>) -> Self {
        value.into_iter().fold(self, |form, value| form.with(key, value))
    }

    /// A place in the schema, which text leaves out if it has the name.
    fn index(self, key: &'static str, number: impl Into<Value>, named: &Named) -> Self {
        self.with(key, if named.is_some() { json_only(number.into()) } else { number.into() })
    }

    fn update(self, update: Update<'_>, named: Named) -> Self {
        self.with("entity", update.entity)
            .index("property", update.property, &named)
            .optional("note", Some(update.note).filter(|&note| note != 0))
            .value("value", update.value, named)
    }

    fn value(self, key: &'static str, bytes: &[u8], named: Named) -> Self {
        let form = self.with(key, json_only(Value::Text(hex::encode(bytes))));
        let text = match named {
            Some((name, data)) => return form.with("name", Value::word(name)).with("data", data),
            None if bytes.len() > MAX_BYTES_SHOWN => format!("({} bytes)", bytes.len()),
            None => format!("0x{}", hex::encode(bytes)),
        };
        form.with(key, Value::TextOnly(Value::word(text).into()))
    }
}

impl From<Form> for Value {
    fn from(form: Form) -> Self {
        Self::Object(form.0)
    }
}

impl From<EntityId> for Value {
    fn from(id: EntityId) -> Self {
        id.number().into()
    }
}

impl From<ClientId> for Value {
    fn from(id: ClientId) -> Self {
        id.number().into()
    }
}

fn json_only(value: Value) -> Value {
    Value::JsonOnly(value.into())
}
