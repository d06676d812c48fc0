//! Wire version 2: its handshake, and schemas that have grown apart.

use scene_sync::dynamic::MAX_SCHEMA_LEN;
use scene_sync::wire::Packet;
use scene_sync::{
    Client, ClientConfig, ClientEvent, ClientState, DecodeError, DisconnectReason as Reason,
    RequestError, SceneError, Schema, Server, ServerConfig, ServerEvent, Spawn, Value,
};
use tickwire_core::{Delivery, Input, Instant, Machine};

use crate::support::*;

#[derive(Value, Debug, PartialEq)]
struct Ready;

#[derive(Value, Debug, PartialEq)]
struct Surrender;

mod old {
    use scene_sync::{Kind, Schema};

    use crate::support::{Chat, Wave};

    #[derive(Kind, Clone, Debug, PartialEq)]
    #[scene(client_spawn, rpcs(Wave))]
    pub(super) struct Hero {
        #[scene(stream, owner)]
        pub(super) x: f32,
        #[scene(owner)]
        pub(super) hat: u8,
    }

    pub(super) fn schema() -> Schema {
        Schema::default().kind::<Hero>().message::<Chat>()
    }
}

/// Each addition comes first, so that every number moves.
mod new {
    use scene_sync::{Kind, Schema};

    use crate::support::{Buy, Chat, Confirm, Shout, Wave};

    #[derive(Kind, Clone, Debug, PartialEq)]
    #[scene(client_spawn, rpcs(Shout, Buy, Confirm, Wave))]
    pub(super) struct Hero {
        #[scene(stream, owner, default = 50)]
        pub(super) mana: u16,
        #[scene(input = i8, default)]
        pub(super) lean: i8,
        #[scene(owner)]
        pub(super) hat: u8,
        #[scene(stream, owner)]
        pub(super) x: f32,
    }

    #[derive(Kind)]
    #[scene(client_spawn, rpcs(Confirm))]
    pub(super) struct Horse {
        pub(super) speed: u8,
    }

    pub(super) fn schema() -> Schema {
        Schema::default().kind::<Horse>().kind::<Hero>().message::<super::Ready>().message::<Chat>()
    }
}

const OLD: old::Hero = old::Hero { x: 1.0, hat: 2 };
const NEW: new::Hero = new::Hero { mana: 50, lean: 0, hat: 2, x: 1.0 };

fn evolving() -> ServerConfig {
    ServerConfig::v2().allow_evolution(true)
}

fn join(table: &mut Table, schema: Schema) -> usize {
    let client = Client::new(table.now, schema, ClientConfig::v2().send_interval(STEP), "");
    let index = table.connect(client.unwrap());
    table.flush();
    index
}

fn meet(config: ServerConfig, server: Schema, client: Schema) -> Table {
    let mut table = Table::serving(Server::new(server, config));
    join(&mut table, client);
    table
}

fn heard<M: Value>(table: &Table) -> Vec<M> {
    let by_server = table.events.iter().filter_map(|event| match event {
        ServerEvent::Message { message, .. } => message.get(),
        _ => None,
    });
    let by_client = table.ends[0].events.iter().filter_map(|event| match event {
        ClientEvent::Message(message) => message.get(),
        _ => None,
    });
    by_server.chain(by_client).collect()
}

#[test]
fn both_versions_play_in_one_game_and_an_old_server_says_wrong_version() {
    let mut table = meet(ServerConfig::v2(), schema(), schema());
    table.join();
    let first_bytes = |wire: &mut Wire| wire.take().iter().map(|it| it[0]).collect::<Vec<_>>();
    assert_eq!(first_bytes(&mut table.ends[0].down), [0x11, 0x02, 0x05]);
    assert_eq!(first_bytes(&mut table.ends[1].down), [0x02, 0x05]);
    for (author, viewer) in [(0, 1), (1, 0)] {
        let id = table.give(author, Player::default());
        table.client(author).set(id, Player::POSE, pose(3.0)).unwrap();
        table.run(SECOND);
        assert_eq!(table.client(viewer).get(id, Player::POSE), Some(pose(3.0)));
    }

    let table = meet(ServerConfig::default(), schema(), schema());
    assert_eq!(table.reasons(0), [Some(Reason::WrongVersion), Some(Reason::WrongVersion)]);
    let mut table = Table::serving(Server::new(new::schema(), evolving()));
    table.dial(old::schema(), "");
    table.flush();
    assert_eq!(table.reasons(0), [Some(Reason::WrongSchema), Some(Reason::WrongSchema)]);
}

#[test]
fn messages_in_another_order_match_by_name() {
    let server = Schema::default().message::<Ready>().message::<Surrender>();
    let client = Schema::default().message::<Surrender>().message::<Ready>();
    let mut table = meet(ServerConfig::v2(), server, client);
    table.client(0).send(&Ready).unwrap();
    table.server.broadcast(&Ready).unwrap();
    table.flush();
    assert_eq!((heard(&table), heard::<Surrender>(&table)), (vec![Ready, Ready], vec![]));
}

#[test]
fn an_old_client_plays_on_a_new_server() {
    let mut table = meet(evolving(), new::schema(), old::schema());
    let (owner, now) = (table.id(0), table.now);
    let root = table.server.spawn(NEW).unwrap();
    let horse = table.server.spawn(Spawn::new(new::Horse { speed: 1 }).parent(root)).unwrap();
    let me = table.server.spawn(Spawn::new(NEW).owner(owner).parent(horse)).unwrap();
    table.flush();
    assert_eq!(table.story(0)[1..], ["spawned 1", "spawned 3"]);
    assert_eq!((table.client(0).entity(me), table.client(0).parent(me)), (Some(OLD), Some(root)));

    let server = &mut table.server;
    server.set(horse, new::Horse::SPEED, 2).unwrap();
    server.set_owner(horse, owner).unwrap();
    server.correct(me, new::Hero::MANA, 9).unwrap();
    server.set(root, new::Hero::MANA, 9).unwrap();
    server.set(root, new::Hero::HAT, 3).unwrap();
    server.call(root, Shout(None)).unwrap();
    server.call(root, Wave(4)).unwrap();
    for entity in [me, horse] {
        server.request(now, entity, Confirm, 9 * SECOND).unwrap();
    }
    server.broadcast(&Ready).and(server.broadcast(&Chat("down".into()))).unwrap();
    let client = table.client(0);
    client.set(me, old::Hero::X, 5.0).and(client.set(me, old::Hero::HAT, 6)).unwrap();
    client.call(me, Wave(7)).and(client.send(&Chat("up".into()))).unwrap();
    client.spawn(OLD).unwrap();
    table.run(SECOND);

    assert_eq!(heard::<Chat>(&table), [Chat("up".into()), Chat("down".into())]);
    assert!(table.client_calls(0).iter().map(|call| call.get()).eq([Some(Wave(4))]));
    assert_eq!(table.server_calls().last().unwrap().get(), Some(Wave(7)));
    let refusals = table.events.iter().filter(|event| {
        matches!(event, ServerEvent::Reply(it) if it.get::<Confirm>() == Some(Err(RequestError::Refused)))
    });
    assert_eq!(refusals.count(), 2);
    let heroes = table.server.entities().into_iter().map(|(_, hero): (_, new::Hero)| hero);
    let changed =
        [new::Hero { mana: 9, hat: 3, ..NEW }, new::Hero { mana: 9, hat: 6, x: 5.0, ..NEW }, NEW];
    assert!(heroes.eq(changed));
    assert_eq!(table.client(0).get(root, old::Hero::HAT), Some(3));

    table.forget();
    table.server.despawn(root).unwrap();
    table.flush();
    assert_eq!(table.story(0), ["despawned 3", "despawned 1"]);
}

#[test]
fn a_new_client_plays_on_an_old_server() {
    let mut table = meet(evolving(), old::schema(), new::schema());
    let (me, now) = (table.give(0, OLD), table.now);
    let client = table.client(0);
    assert_eq!(client.entity(me), Some(NEW));
    client.set(me, new::Hero::MANA, 9).and(client.set(me, new::Hero::X, 5.0)).unwrap();
    (0..200).for_each(|_| client.send_input(me, new::Hero::LEAN, 1).unwrap());
    client.call(me, Shout(None)).and(client.call(me, Wave(7))).unwrap();
    client.send(&Ready).and(client.send(&Chat("up".into()))).unwrap();
    client.request(now, me, Buy(1), SECOND).unwrap();
    client.spawn(new::Horse { speed: 1 }).unwrap();
    client.spawn(new::Hero { mana: 1, ..NEW }).unwrap();
    table.server.broadcast(&Chat("down".into())).unwrap();
    table.run(SECOND);

    assert_eq!(heard::<Chat>(&table), [Chat("up".into()), Chat("down".into())]);
    assert!(table.server_calls().iter().map(|call| call.get()).eq([Some(Wave(7))]));
    let errors = table.ends[0].events.iter().filter_map(|event| match event {
        ClientEvent::Reply(reply) => Some(reply.data().unwrap().err()),
        _ => None,
    });
    assert!(errors.eq([Some(RequestError::Refused), Some(RequestError::Refused), None]));
    let heroes = table.server.entities().into_iter().map(|(_, hero): (_, old::Hero)| hero);
    assert!(heroes.eq([old::Hero { x: 5.0, ..OLD }, OLD]));
    assert_eq!(table.client(0).get(me, new::Hero::MANA), Some(9));

    table.server.set_owner(me, scene_sync::ClientId::SERVER).unwrap();
    table.flush();
    assert_eq!(table.client(0).set(me, new::Hero::MANA, 1), Err(SceneError::NotAuthority));
}

#[test]
fn a_refusal_names_what_differs() {
    let changed = |from, to| old::schema().full_text().replace(from, to).parse().unwrap();
    let cases = [
        (
            evolving(),
            changed("owner,u8", "owner,u16"),
            "the property Hero.hat has a different shape",
        ),
        (evolving(), changed("owner,u8", "server,u8"), "Hero.hat has a different authority"),
        (evolving(), changed("hat:change", "hat:stream"), "Hero.hat has a different mode"),
        (evolving(), changed("others", "everyone"), "the RPC Hero.Wave has a different caller"),
        (evolving(), changed("tuple(u8)", "tuple(i8)"), "the RPC Hero.Wave has a different shape"),
        (evolving(), changed("anyone", "server"), "the kind Hero has a different rule"),
        (evolving(), changed("tuple(string)", "u8"), "the message Chat has a different shape"),
        (evolving(), changed(",hat", ",cap"), "Hero.hat is only on the server, and has no default"),
        (
            evolving(),
            changed(",hat:", ",cap:spawn(server,u8),hat:"),
            "Hero.cap is only on the client, and has no",
        ),
        (ServerConfig::v2(), new::schema(), "the kind Horse is only on the client"),
        (ServerConfig::v2(), changed("Chat", "Talk"), "the message Chat is only on the server"),
    ];
    for (config, client, expected) in cases {
        let table = meet(config, old::schema(), client);
        let [server, client] = table.reasons(0);
        assert!(
            matches!(&client, Some(Reason::IncompatibleSchema(it)) if it.contains(expected)),
            "{client:?}"
        );
        assert_eq!((server, table.events.len()), (client, 1));
    }
}

#[test]
fn only_an_accepted_client_learns_the_schema_and_one_direction_replays() {
    let learner = || Client::without_schema(Instant::ZERO, ClientConfig::v2(), "").unwrap();
    let mut table = Table::serving(Server::new(schema(), ServerConfig::v2()));
    table.game = |_, _| {};
    table.connect(learner());
    table.run(SECOND);
    assert_eq!(table.ends[0].down.log, []);
    let [ServerEvent::Hello { client, .. }] = table.events[..] else { panic!() };
    table.server.accept(client).unwrap();
    let id = table.server.spawn(Prop { position: [1.0; 3] }).unwrap();
    table.flush();

    let mut replay = learner();
    replay.handle(table.now, Input::Opened(peer(0), link()));
    for message in table.ends[0].down.take() {
        replay.handle(table.now, Input::data(peer(0), &message));
    }
    assert_eq!(replay.schema().full_text(), schema().full_text());
    assert_eq!(replay.get_by_name(id, "position"), Some([1.0; 3].into()));
}

#[test]
fn a_peers_bad_schema_ends_the_session_with_its_cause() {
    let (deep, huge) = ("list(".repeat(20_000), " ".repeat(MAX_SCHEMA_LEN + 1));
    for (text, cause) in [("scene(", "line 1, column 7"), (&deep, "nested"), (&huge, "too large")] {
        let mut table = Table::serving(Server::new(schema(), ServerConfig::v2()));
        table.connect(Client::without_schema(table.now, ClientConfig::v2(), "").unwrap());
        table.ends[0].up.hold(true);
        let mut bytes = Vec::new();
        Packet::Schema { text }.encode(&mut bytes);
        table.ends[0].down.flight.push_back((Delivery::Reliable, bytes));
        table.forge(0, Packet::Hello { version: 2, schema: 1, credentials: &[] });
        table.forge(0, Packet::Schema { text });
        for reason in table.reasons(0) {
            assert!(
                matches!(&reason, Some(Reason::Protocol(it)) if it.contains(cause)),
                "{reason:?}"
            );
        }
    }
}

#[test]
fn a_schema_that_was_not_asked_for_is_out_of_place() {
    let mut table = meet(ServerConfig::v2(), schema(), schema());
    assert_eq!(table.client(0).state(), ClientState::Connected);
    table.forge(0, Packet::Schema { text: &schema().full_text() });
    assert_eq!(table.reasons(0)[0], Some(DecodeError::Unexpected.into()));
}
