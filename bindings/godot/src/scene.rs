//! The class `TickwireScene`.
//!
//! Every method takes `&self`, because a script calls back in while `play` runs its step function.

use std::cell::RefCell;
use std::rc::Rc;

use godot::prelude::*;
use scene_sync::dynamic::{Data, Mode, Shape};
use scene_sync::{ClientId, EntityId, Focus, Instant, Schema, Spawn};
use tickwire_bindings::{Error, Event, EventType, Result, Scene, shape_of};

use crate::variants::{client_of, entity_of, from_arguments, peer_of};
use crate::variants::{to_arguments, to_data, to_plain, to_variant};

/// A scene's server or client, as the add-on's nodes use it. A game should use those instead.
///
/// A method that fails returns false, 0, null or an empty value, and `take_error` then tells why.
#[derive(GodotClass)]
#[class(init, base = RefCounted)]
struct TickwireScene {
    scene: RefCell<Option<Rc<Scene>>>,
    error: RefCell<String>,
}

#[godot_api]
impl TickwireScene {
    /// What is wrong with a schema's text, or nothing.
    #[func]
    fn check_schema(text: String) -> String {
        text.parse::<Schema>().err().map(|error| error.to_string()).unwrap_or_default()
    }

    #[func]
    fn check_shape(text: String) -> String {
        text.parse::<Shape>().err().map(|error| error.to_string()).unwrap_or_default()
    }

    #[func]
    fn take_error(&self) -> String {
        self.error.take()
    }

    #[func]
    fn listen(&self, address: String, schema: String, settings: AnyDictionary) -> bool {
        self.open(&settings, |settings| Scene::server(Some(&address), &schema, Some(settings)))
    }

    #[func]
    fn dial(&self, address: String, credentials: PackedByteArray, settings: AnyDictionary) -> bool {
        self.open(&settings, |settings| {
            Scene::client(
                Some(&address),
                Instant::ZERO,
                None,
                Some(settings),
                credentials.as_slice(),
            )
        })
    }

    #[func]
    fn close(&self) {
        // Inside a step, `play` holds the scene, which is dropped as that returns.
        if let Some(scene) = self.scene.take().and_then(Rc::into_inner) {
            self.noted(scene.close());
        }
    }

    #[func]
    fn local_port(&self) -> u16 {
        self.value(|scene| Ok(scene.listener()?.0.port()))
    }

    #[func]
    fn fingerprint(&self) -> String {
        self.value(|scene| Ok(scene.listener()?.1.to_string()))
    }

    /// The time of the latest poll, in microseconds, as all times here are.
    #[func]
    fn now(&self) -> i64 {
        self.value(|scene| Ok(micros(scene.now())))
    }

    #[func]
    fn server_time(&self) -> i64 {
        self.value(|scene| Ok(micros(scene.server_time()?)))
    }

    #[func]
    fn poll(&self) -> bool {
        self.done(Scene::poll)
    }

    #[func]
    fn flush(&self) -> bool {
        self.done(Scene::flush)
    }

    /// A client is not told of changes to streamed properties, since it draws those.
    #[func]
    fn poll_event(&self) -> VarDictionary {
        self.value(|scene| {
            while let Some(event) = scene.poll_event()? {
                let is_from_server = event.client.is_none();
                if !(event.event_type == EventType::Changed && event.is_streamed && is_from_server)
                {
                    return Ok(to_dictionary(event));
                }
            }
            Ok(VarDictionary::new())
        })
    }

    #[func]
    fn accept(&self, peer: i64) -> bool {
        self.for_peer(peer, |scene, client| scene.with_server(|server| server.accept(client)))
    }

    #[func]
    fn kick(&self, peer: i64, reason: String) -> bool {
        self.for_peer(peer, |scene, client| {
            scene.with_server(|server| server.kick(scene.now(), client, &reason))
        })
    }

    #[func]
    fn stats(&self, peer: i64) -> VarDictionary {
        self.value(|scene| {
            let stats = scene.stats(client_of(peer)?)?;
            Ok(vdict! {
                "round_trip" => stats.round_trip.as_secs_f64(),
                "jitter" => stats.jitter.as_secs_f64(),
                "loss" => stats.loss,
                "view_delay" => stats.view_delay.as_secs_f64(),
                "input_delay" => stats.input_delay.as_secs_f64(),
                "mispredictions" => stats.mispredictions.cast_signed(),
                "bytes_sent" => stats.bytes_sent.cast_signed(),
                "bytes_received" => stats.bytes_received.cast_signed(),
            })
        })
    }

    /// For each property of a kind, whether it streams and whether it has an input.
    #[func]
    fn properties(&self, kind: String) -> VarDictionary {
        self.value(|scene| {
            let mut all = VarDictionary::new();
            for property in scene.kind_named(&kind)?.properties() {
                let facts = vdict! {
                    "is_streamed" => property.mode() == Mode::Stream,
                    "has_input" => property.input().is_some(),
                };
                all.set(property.name(), &facts);
            }
            Ok(all)
        })
    }

    #[func]
    fn rpcs(&self, kind: String) -> PackedStringArray {
        self.value(|scene| Ok(scene.kind_named(&kind)?.rpcs().map(|it| it.name().into()).collect()))
    }

    #[func]
    fn spawn(&self, kind: String, values: Variant, owner: i64, parent: i64, hidden: bool) -> u32 {
        self.value(|scene| {
            let values = to_data(&values, &shape_of(&scene.kind_named(&kind)?))?;
            let owner = (owner != 0).then(|| client_of(owner)).transpose()?;
            let options = |spawn| {
                let spawn = owner.into_iter().fold(spawn, Spawn::owner);
                let spawn = entity_of(parent).into_iter().fold(spawn, Spawn::parent);
                if hidden { spawn.hidden() } else { spawn }
            };
            Ok(scene.spawn(&kind, values, options)?.number())
        })
    }

    #[func]
    fn despawn(&self, entity: i64) -> bool {
        self.for_entity(entity, Scene::despawn)
    }

    /// The owner's peer id, or 0 if the entity is gone.
    #[func]
    fn owner(&self, entity: i64) -> i64 {
        self.value(|scene| Ok(peer_of(scene.relations(entity_of(entity)?)?.0)))
    }

    #[func]
    fn set_owner(&self, entity: i64, peer: i64) -> bool {
        self.for_peer(peer, |scene, client| {
            let entity = entity_of(entity)?;
            scene.with_server(|server| server.set_owner(entity, client))
        })
    }

    /// With peer 0, this sets the default.
    #[func]
    fn set_visible(&self, entity: i64, peer: i64, is_visible: bool) -> bool {
        self.for_entity(entity, |scene, entity| {
            let client = (peer != 0).then(|| client_of(peer)).transpose()?;
            scene.with_server(|server| match client {
                Some(client) => server.set_visible(entity, client, is_visible),
                None => server.set_visible_by_default(entity, is_visible),
            })
        })
    }

    #[func]
    fn locate(&self, kind: String, property: String) -> bool {
        self.done(|scene| scene.locate(&kind, &property))
    }

    #[func]
    fn set_focus(&self, peer: i64, entity: i64, radius: f32) -> bool {
        self.for_peer(peer, |scene, client| {
            let focus = Focus::on(entity_of(entity)?, radius);
            scene.with_server(|server| server.set_focus(client, focus))
        })
    }

    #[func]
    fn entities(&self, kind: String) -> PackedInt32Array {
        self.value(|scene| Ok(numbers(scene.entities(&kind)?)))
    }

    #[func]
    fn children(&self, kind: String) -> PackedInt32Array {
        self.value(|scene| Ok(numbers(scene.children(&kind)?)))
    }

    /// The entities of every kind that a client is to draw.
    #[func]
    fn drawn(&self) -> PackedInt32Array {
        self.value(|scene| {
            let mut ids = Vec::new();
            for kind in scene.schema().kinds() {
                ids.extend(scene.drawn(kind.name())?);
            }
            Ok(numbers(ids))
        })
    }

    /// A spawn's event for each of these entities, which are drawn and in ascending order.
    #[func]
    fn drawn_spawns(&self, wanted: PackedInt32Array) -> VarArray {
        self.value(|scene| {
            let mut drawn = scene.with_client(|client| Ok(client.drawn_snapshots(scene.now())))?;
            let wanted = wanted.as_slice();
            drawn.retain(|it| wanted.binary_search(&it.entity().number().cast_signed()).is_ok());
            let events = drawn.iter().map(|it| Event::of_snapshot(EventType::Spawned, it));
            Ok(events.map(|event| to_dictionary(event).to_variant()).collect())
        })
    }

    #[func]
    fn has_authority(&self, entity: i64, property: String) -> bool {
        self.value(|scene| scene.has_authority(entity_of(entity)?, &property))
    }

    #[func]
    fn get_value(&self, entity: i64, property: String) -> Variant {
        self.read(entity, &property, Scene::get)
    }

    #[func]
    fn draw(&self, entity: i64, property: String) -> Variant {
        self.read(entity, &property, Scene::draw)
    }

    #[func]
    fn rewind(&self, view: i64, entity: i64, property: String) -> Variant {
        self.read(entity, &property, |scene, id, name| scene.rewind(instant(view), id, name))
    }

    #[func]
    fn keep_history(&self, kind: String, property: String) -> bool {
        self.done(|scene| scene.keep_history(&kind, &property))
    }

    #[func]
    fn set_value(&self, entity: i64, property: String, value: Variant) -> bool {
        self.write(entity, &property, &value, Scene::set)
    }

    #[func]
    fn teleport(&self, entity: i64, property: String, value: Variant) -> bool {
        self.write(entity, &property, &value, Scene::teleport)
    }

    #[func]
    fn correct(&self, entity: i64, property: String, value: Variant) -> bool {
        self.write(entity, &property, &value, Scene::correct)
    }

    /// With peer 0, it goes to all whom it is declared for.
    #[func]
    fn call_rpc(&self, entity: i64, peer: i64, rpc: String, arguments: AnyArray) -> bool {
        self.for_entity(entity, |scene, entity| {
            let to = (peer != 0).then(|| client_of(peer)).transpose()?;
            scene.call(entity, to, &rpc, read_arguments(scene, entity, &rpc, &arguments)?)
        })
    }

    #[func]
    fn request(&self, entity: i64, rpc: String, arguments: AnyArray, seconds: f64) -> i64 {
        self.value(|scene| {
            let entity = entity_of(entity)?;
            let arguments = read_arguments(scene, entity, &rpc, &arguments)?;
            Ok(scene.request(entity, &rpc, arguments, seconds)?.cast_signed())
        })
    }

    #[func]
    fn reply(&self, request: i64, value: Variant) -> bool {
        let request = request.cast_unsigned();
        self.done(|scene| scene.reply(request, Ok(to_data(&value, &scene.reply_shape(request)?)?)))
    }

    #[func]
    fn reply_error(&self, request: i64, text: String) -> bool {
        self.done(|scene| scene.reply(request.cast_unsigned(), Err(&text)))
    }

    #[func]
    fn step(&self, at: i64) -> bool {
        self.done(|scene| scene.step(instant(at)))
    }

    #[func]
    fn poll_step(&self) -> bool {
        self.value(Scene::poll_step)
    }

    /// `run` gets a dictionary of facts about the step, and the input or null.
    #[func]
    fn play(&self, entity: i64, property: String, input: Variant, run: Callable) -> bool {
        self.for_entity(entity, |scene, entity| {
            let shape = scene.property(entity, &property)?.input().cloned().unwrap_or(Shape::Bool);
            let input = (!input.is_nil()).then(|| to_data(&input, &shape)).transpose()?;
            scene.play(entity, &property, input, |step, input| {
                let facts = vdict! {
                    "number" => step.number.cast_signed(),
                    "interval" => step.interval.as_secs_f64(),
                    "view" => micros(step.view),
                    "is_replay" => step.is_replay,
                };
                let input = input.map(|input| to_variant(&input, &shape)).unwrap_or_default();
                run.call(&[facts.to_variant(), input]);
            })
        })
    }
}

impl TickwireScene {
    fn open(&self, settings: &AnyDictionary, make: impl FnOnce(&Data) -> Result<Scene>) -> bool {
        // A value of any other type is refused by name, as one that fits no setting.
        let setting = |(name, value): (Variant, Variant)| {
            (name.stringify().to_string().into(), to_plain(&value).unwrap_or(().into()))
        };
        let scene = self.noted(make(&Data::Struct(settings.iter_shared().map(setting).collect())));
        self.scene.replace(scene.map(Rc::new));
        self.scene.borrow().is_some()
    }

    fn noted<T>(&self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| self.error.replace(error.message)).ok()
    }

    fn value<T: Default>(&self, call: impl FnOnce(&Scene) -> Result<T>) -> T {
        let scene = self.scene.borrow().clone();
        let scene = scene.ok_or_else(|| Error::invalid("there is no session"));
        self.noted(scene.and_then(|scene| call(&scene))).unwrap_or_default()
    }

    fn done(&self, call: impl FnOnce(&Scene) -> Result) -> bool {
        self.value(|scene| call(scene).map(|()| true))
    }

    fn for_peer(&self, peer: i64, call: impl FnOnce(&Scene, ClientId) -> Result) -> bool {
        self.done(|scene| call(scene, client_of(peer)?))
    }

    fn for_entity(&self, entity: i64, call: impl FnOnce(&Scene, EntityId) -> Result) -> bool {
        self.done(|scene| call(scene, entity_of(entity)?))
    }

    fn read(
        &self,
        entity: i64,
        property: &str,
        get: impl FnOnce(&Scene, EntityId, &str) -> Result<Data>,
    ) -> Variant {
        self.error.borrow_mut().clear();
        self.value(|scene| {
            let entity = entity_of(entity)?;
            let def = scene.property(entity, property)?;
            Ok(to_variant(&get(scene, entity, property)?, def.shape()))
        })
    }

    fn write(
        &self,
        entity: i64,
        property: &str,
        value: &Variant,
        set: impl FnOnce(&Scene, EntityId, &str, Data) -> Result,
    ) -> bool {
        self.for_entity(entity, |scene, entity| {
            set(scene, entity, property, to_data(value, scene.property(entity, property)?.shape())?)
        })
    }
}

fn read_arguments(scene: &Scene, entity: EntityId, rpc: &str, given: &AnyArray) -> Result<Data> {
    from_arguments(&given.iter_shared().collect::<Vec<_>>(), scene.rpc(entity, rpc)?.arguments())
}

fn to_dictionary(event: Event) -> VarDictionary {
    let number = |entity: Option<EntityId>| entity.map_or(0, EntityId::number);
    let value = match &event.data {
        Some((data, shape)) if event.event_type == EventType::Call => {
            to_arguments(data, shape).to_variant()
        }
        Some((data, shape)) => to_variant(data, shape),
        None => PackedByteArray::from(&event.credentials[..]).to_variant(),
    };
    vdict! {
        "type" => format!("{:?}", event.event_type),
        "peer" => event.client.map_or(0, peer_of),
        "entity" => number(event.entity),
        "parent" => number(event.parent),
        "predicted" => number(event.predicted),
        "request" => event.request.cast_signed(),
        "view" => event.view.map_or(0, micros),
        "kind" => event.kind,
        "name" => event.name,
        "reason" => &event.reason.map(|reason| reason.to_variant()).unwrap_or_default(),
        "value" => &value,
    }
}

fn numbers(mut ids: Vec<EntityId>) -> PackedInt32Array {
    ids.sort_unstable();
    ids.into_iter().map(|id| id.number().cast_signed()).collect()
}

fn micros(time: Instant) -> i64 {
    time.as_micros().cast_signed()
}

fn instant(micros: i64) -> Instant {
    Instant::from_micros(micros.max(0).cast_unsigned())
}
