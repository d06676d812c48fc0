//! Schemas and values at run time: the texts, the builder, and the methods by name.

use proptest::prelude::*;
use scene_sync::dynamic::{
    Callers, Data, KindDef, MAX_SCHEMA_LEN, Mode, PropertyDef, RpcDef, Shape, Target,
};
use scene_sync::{
    Authority, Client, ClientConfig, ClientEvent, ClientId, DecodeError, EntityId, Kind, Rpc,
    SceneError, Schema, Server, ServerConfig, ServerEvent, Spawn, Value,
};

use crate::support::*;

#[derive(Kind)]
#[scene(client_spawn, outlives_owner, rpcs(Open))]
struct Door {
    #[scene(stream, owner, range = -1.0..=1.0, precision = 0.006)]
    angle: f32,
    #[scene(default = 100)]
    health: u8,
    #[scene(input = i8, default)]
    push: (bool, i16),
}

#[derive(Rpc)]
#[scene(from = anyone, to = server, reply = bool)]
struct Open;

const DOOR: &str = "scene(kinds(Door:kind(anyone,stays,properties(\
    angle:stream(owner,range(-1,1,0.006)),health:change(server,u8)=0x64,\
    push:stream(server,tuple(bool,i16),i8)=0x000000),rpcs(Open:reliable(anyone,server,tuple(),bool)))),\
    messages(Chat:tuple(string),list_u8:list(u8)))";

#[test]
fn the_derives_the_builder_and_the_text_give_one_schema() {
    let typed = Schema::default().kind::<Door>().message::<Chat>().message::<Vec<u8>>();
    let angle = PropertyDef::new("angle", Shape::quantized(-1.0, 1.0, 0.006).unwrap());
    let push = PropertyDef::new("push", Shape::Tuple(vec![Shape::Bool, Shape::I16]));
    let open = RpcDef::new("Open", Callers::Anyone, Target::Server, Shape::Tuple(vec![]));
    let door = (KindDef::new("Door").with_client_spawn().outliving_owner())
        .with_property(angle.with_mode(Mode::Stream).with_authority(Authority::Owner))
        .with_property(PropertyDef::new("health", Shape::U8).with_default(100).unwrap())
        .with_property(
            push.with_input(Shape::I8).with_default([Data::from(false), 0.into()]).unwrap(),
        )
        .with_rpc(open.with_reply(Shape::Bool));
    let built = (Schema::default().with_kind(door))
        .and_then(|schema| schema.with_message("Chat", Shape::Tuple(vec![Shape::String])))
        .and_then(|schema| schema.with_message("list_u8", "list(u8)".parse().unwrap()));
    let as_saved =
        format!("\u{feff}{}\r\n", DOOR.replace(',', " ,\r\n\t").replace("u8)))", "u8),))"));

    for schema in [typed.clone(), built.unwrap(), DOOR.parse().unwrap(), as_saved.parse().unwrap()]
    {
        assert_eq!(schema.full_text(), DOOR);
        assert_eq!(schema.fingerprint(), typed.fingerprint());
    }
    let short = typed.to_string();
    assert!(short.contains("fixed(-167,167,0.006)") && !short.contains(['=', 'C']), "{short}");
    assert_eq!(short.parse::<Schema>().unwrap().full_text(), short);
}

#[test]
fn types_of_one_name_stay_apart() {
    mod other {
        #[derive(scene_sync::Kind)]
        pub(super) struct Car;
        #[derive(scene_sync::Value)]
        pub(super) struct Chat<T>(T);
    }
    let schema = schema().kind::<other::Car>().message::<other::Chat<u8>>().message::<Vec<Chat>>();
    let schema = schema.message::<Result<(u8, [i8; 2]), Option<Chat>>>();
    assert_eq!(schema.to_string().matches("Car:kind").count(), 2);
    let parsed: Schema = schema.full_text().parse().unwrap();
    assert_eq!(parsed.fingerprint(), schema.fingerprint());
    assert!(parsed.kinds().map(KindDef::name).eq(["Player", "Prop", "Car", "Car.2"]));
    let names = ["Chat", "Chat_u8", "list_Chat", "result_tuple_u8_array_2_i8_option_Chat"];
    assert!(parsed.messages().map(|message| message.name()).eq(names));
}

#[test]
fn a_bad_text_names_its_mistake() {
    let kind = |body: &str| format!("scene(kinds(A:kind(server,goes,{body})),messages())");
    let property = |text: &str| kind(&format!("properties({text}),rpcs()"));
    let shape = |text: &str| property(&format!("a:change(server,{text})"));
    let nested =
        |depth| shape(&format!("{}range(0,1,1){}", "list(".repeat(depth), ")".repeat(depth)));
    let many = |count, shape: &str| {
        property(&(0..count).map(|n| format!("p{n}:change(server,{shape}),")).collect::<String>())
    };
    for good in [nested(63), many(256, "u8"), many(16, "tuple()")] {
        good.parse::<Schema>().unwrap();
    }
    let texts = [
        String::new(),
        "scene(kinds(),\n  messages()".into(),
        "scene(kinds(),messages()) scene".into(),
        "scene(messages(),kinds())".into(),
        "scene(kinds(),messages(A:u8,A:u8))".into(),
        "x".repeat(MAX_SCHEMA_LEN + 1),
        "a(".repeat(MAX_SCHEMA_LEN / 2),
        nested(64),
        many(257, "u8"),
        many(17, "array(9,tuple())"),
        shape("u128"),
        shape("\x1b[2J"),
        shape("enum()"),
        shape("struct(x:u8,x:u8)"),
        shape("struct(u8)"),
        shape("tuple(x:u8)"),
        shape("array(-1,u8)"),
        shape("range(0,1,0)"),
        shape("range(NaN,1,1)"),
        shape("fixed(0,4294967296,1)"),
        shape("fixed(0,9,1e308)"),
        property("a:change(server,u8),a:change(server,u8)"),
        property(&format!("{}:change(server,u8)", "n".repeat(129))),
        property("a\u{202e}:change(server,u8)"),
        property("a:often(server,u8)"),
        property("a:spawn(owner,u8)"),
        property("a:change(server,u8,u8)"),
        property("a:change(server,u8)=100"),
        property("a:change(server,bool)=0x02"),
        kind("properties(),rpcs(Ask:reliable(owner,others,u8,u8))"),
    ];
    let errors = texts.map(|text| text.parse::<Schema>().unwrap_err().to_string());
    insta::assert_snapshot!(errors.join("\n"));
}

#[test]
fn a_value_of_countless_parts_is_refused() {
    let decode = |shape: &str, mut bytes: &[u8]| shape.parse::<Shape>().unwrap().decode(&mut bytes);
    let endless = "array(4000000000,array(4000000000,tuple()))";
    assert_eq!(decode(endless, &[]), Err(DecodeError::TooLarge));
    assert_eq!(decode("array(4000000000,u8)", &[1, 2]), Err(DecodeError::Truncated));
    assert_eq!(decode("array(524288,bool)", &[0; 65_536]), Err(DecodeError::TooLarge));
    assert_eq!(decode("tuple(bool,u8)", &[0x0f, 0]), Ok([Data::from(true), 7.into()].into()));
    assert_eq!(decode("bool", &[2]), Err(DecodeError::BadValue));
}

#[test]
fn a_quantized_value_stays_within_its_range() {
    let typed = Schema::default().kind::<Door>();
    let mut server = Server::new(typed.clone(), ServerConfig::default());
    let mut parsed = Server::new(typed.full_text().parse().unwrap(), ServerConfig::default());
    for angle in [1.0, -1.0] {
        let id = server.spawn(Door { angle, health: 0, push: (false, 0) }).unwrap();
        assert_eq!(server.get(id, Door::ANGLE), Some(angle));
        let id = parsed.spawn(Spawn::named("Door", [("angle", angle.into())])).unwrap();
        assert_eq!(parsed.get_by_name(id, "angle"), Some(angle.into()));
    }
}

#[test]
fn a_mistake_by_name_is_an_error_and_changes_nothing() {
    let mut server = Server::new(DOOR.parse().unwrap(), ServerConfig::v2());
    let angle = || ("angle", Data::from(0));
    let id = server.spawn(Spawn::named("Door", [angle()])).unwrap();
    let before = server.snapshot(id).unwrap().data();
    let outcomes = [
        server.spawn(Spawn::named("Gate", [angle()])).map(drop),
        server.spawn(Spawn::named("Door", [angle(), ("helth", 1.into())])).map(drop),
        server.set_by_name(id, "helth", 1),
        server.broadcast_by_name("Shout", ()),
        server.spawn(Spawn::named("Door", [])).map(drop),
        server.set_by_name(id, "health", 256),
        server.set_by_name(id, "health", 1.0),
        server.set_by_name(id, "push", [true]),
        server.set_by_name(id, "angle", f64::NAN),
        server.call_by_name(id, "Open", ()),
        server.set_authority_by_name(id, "push", Authority::Owner),
        server.apply_input_by_name(id, "health", |_, _| {}).map(drop),
        server.set(id, Door::HEALTH, 1),
    ];
    use SceneError::*;
    let expected =
        [[NotInSchema; 4], [WrongShape; 4], [NotFinite, WrongMethod, Forbidden, Forbidden]];
    assert!(
        outcomes.map(Result::unwrap_err).iter().eq(expected.iter().flatten().chain(&[WrongKind]))
    );
    assert!(server.snapshots().map(|it| it.data()).eq([before]));
}

#[derive(Value, Clone, Debug, PartialEq)]
enum Order {
    Wait,
    Follow(EntityId, ClientId),
    Carry { load: i64, label: String },
}

#[derive(Kind, Clone, Debug, Default, PartialEq)]
struct Sample {
    small: (bool, u8, i8, u16),
    large: (i16, u32, i32, u64),
    floats: (f32, f64),
    orders: Vec<Option<Order>>,
    units: Vec<()>,
}

proptest! {
    #[test]
    fn data_has_the_bits_of_the_rust_type(
        small: (bool, u8, i8, u16),
        large: (i16, u32, i32, u64),
        floats in (-1e30..1e30f32, -1e300..1e300),
        (load, label, units) in (any::<i64>(), ".{0,200}", 0..300usize),
    ) {
        let follow = Order::Follow(EntityId::new(7).unwrap(), ClientId::new(8));
        let carry = Order::Carry { load, label: label.clone() };
        let orders = vec![Some(Order::Wait), None, Some(follow), Some(carry)];
        let sample = Sample { small, large, floats, orders, units: vec![(); units] };
        let mut server = Server::new(Schema::default().kind::<Sample>(), ServerConfig::v2());
        let (from, to) = (server.spawn(sample.clone()).unwrap(), server.spawn(Sample::default()).unwrap());
        let Some(Data::Struct(fields)) = server.snapshot(from).unwrap().data() else { panic!() };
        for (name, data) in fields {
            server.set_by_name(to, &name, data).unwrap();
        }
        prop_assert_eq!(server.entity(to), Some(sample));

        let backwards = Data::fields([("label", label.as_str().into()), ("load", load.into())]);
        server.set_by_name(to, "orders", [Some(Data::variant("Carry", backwards))]).unwrap();
        prop_assert_eq!(server.get(to, Sample::ORDERS), Some(vec![Some(Order::Carry { load, label })]));
    }
}

/// Does one thing by its typed method, or by name.
macro_rules! either {
    ($is_typed:expr, $typed:expr, $named:expr) => {
        if $is_typed { $typed.unwrap() } else { $named.unwrap() }
    };
}

fn drive_data(distance: &mut Data, speed: Data) {
    let (Data::Float(distance), Data::Integer(speed)) = (distance, speed) else { panic!() };
    *distance += speed as f64 * 0.3;
}

/// Uses every method once, and gives what each side sent and heard.
fn play(server: Server, client: Client, [typed_server, typed_client]: [bool; 2]) -> [String; 4] {
    let mut table = Table::serving(server);
    table.connect(client);
    table.flush();
    let (owner, now, server) = (table.id(0), table.now, &mut table.server);
    let named = [
        ("is_bot", false.into()),
        ("pose", [[0; 3]; 2].into()),
        ("weapon", 0.into()),
        ("health", 0.into()),
    ];
    let spawns = match typed_server {
        true => [Spawn::new(Player::default()), Spawn::new(Car::default())],
        false => [Spawn::named("Player", named), Spawn::named("Car", [("distance", 0.into())])],
    };
    let [me, car] = spawns.map(|spawn| server.spawn(spawn.owner(owner)).unwrap());
    let chat = server.schema().messages().next().unwrap().name().to_owned();
    either!(
        typed_server,
        server.broadcast(&Chat("all".into())),
        server.broadcast_by_name(&chat, ["all"])
    );
    either!(
        typed_server,
        server.send(owner, &Chat("you".into())),
        server.send_by_name(owner, &chat, ["you"])
    );
    either!(
        typed_server,
        server.call(me, Shout(Some(car))),
        server.call_by_name(me, "Shout", [Some(car)])
    );
    either!(
        typed_server,
        server.call_to(me, owner, Whisper(1)),
        server.call_to_by_name(me, owner, "Whisper", [1])
    );
    either!(
        typed_server,
        server.request(now, me, Confirm, SECOND),
        server.request_by_name(now, me, "Confirm", (), SECOND)
    );
    table.flush();

    let asked = table.client_calls(0).pop().unwrap();
    let client = table.client(0);
    let chat = client.schema().messages().next().unwrap().name().to_owned();
    let prop = Spawn::named("Prop", [("position", [0; 3].into())]);
    either!(typed_client, client.spawn(Prop::default()), client.spawn(prop));
    either!(
        typed_client,
        client.reply::<Confirm>(&asked, Ok(true)),
        client.reply_data(&asked, Ok(true.into()))
    );
    either!(
        typed_client,
        client.set(me, Player::POSE, pose(1.5)),
        client.set_by_name(me, "pose", pose(1.5))
    );
    either!(typed_client, client.set(me, Player::WEAPON, 2), client.set_by_name(me, "weapon", 2));
    either!(
        typed_client,
        client.send_input(car, Car::DISTANCE, 5),
        client.send_input_by_name(car, "distance", 5)
    );
    either!(typed_client, client.send(&Chat("hi".into())), client.send_by_name(&chat, ["hi"]));
    either!(typed_client, client.call(me, Shoot(3)), client.call_by_name(me, "Shoot", [3]));
    either!(
        typed_client,
        client.call_to(me, owner, Whisper(4)),
        client.call_to_by_name(me, owner, "Whisper", [4])
    );
    either!(
        typed_client,
        client.request(now, me, Buy(5), SECOND),
        client.request_by_name(now, me, "Buy", [5], SECOND)
    );
    assert_eq!(client.predict_by_name(car, "distance", drive_data), Some(1.5.into()));
    assert!(client.unconfirmed_inputs_by_name(car, "distance").eq([5.into()]));
    table.run(4 * STEP);

    let asked = table.server_calls().pop().unwrap();
    let server = &mut table.server;
    either!(
        typed_server,
        server.reply::<Buy>(&asked, Ok(6)),
        server.reply_data(&asked, Ok(6.into()))
    );
    either!(
        typed_server,
        server.apply_input(car, Car::DISTANCE, drive),
        server.apply_input_by_name(car, "distance", drive_data)
    );
    either!(typed_server, server.set(me, Player::HEALTH, 7), server.set_by_name(me, "health", 7));
    either!(
        typed_server,
        server.correct(me, Player::WEAPON, 8),
        server.correct_by_name(me, "weapon", 8)
    );
    either!(
        typed_server,
        server.set_authority(me, Player::POSE, Authority::Server),
        server.set_authority_by_name(me, "pose", Authority::Server)
    );
    assert_eq!(server.authority_by_name(me, "pose"), Some(Authority::Server));
    table.run(SECOND);

    let (client, server) = (&table.ends[0].client, &table.server);
    assert!(client.snapshots().map(|it| it.data()).eq(server.snapshots().map(|it| it.data())));
    assert!(
        client.has_authority_by_name(me, "weapon") && !client.has_authority_by_name(me, "pose")
    );
    let drawn = client.interpolate_by_name(table.now, car, "distance", |_, to, _| to);
    assert_eq!([drawn, client.get_by_name(car, "distance")], [Some(1.5.into()), Some(1.5.into())]);
    let server_heard = table.events.iter().filter_map(|event| match event {
        ServerEvent::Changed { change, .. } => Some(format!("{:?}", change.data())),
        ServerEvent::Call(call) => Some(format!("{} {:?}", call.rpc().name(), call.data())),
        ServerEvent::Reply(reply) => Some(format!("{:?}", reply.data())),
        ServerEvent::Message { message, .. } => Some(format!("{:?}", message.data())),
        _ => None,
    });
    let client_heard = table.ends[0].events.iter().filter_map(|event| match event {
        ClientEvent::Spawned(it) => Some(format!("{} {:?}", it.kind().name(), it.data())),
        ClientEvent::Changed(it) | ClientEvent::Corrected(it) => {
            let name = format!("{}.{}", it.kind().name(), it.property().name());
            Some(format!("{name} {:?} after {:?}", it.data(), it.previous_data()))
        }
        ClientEvent::Call(call) => Some(format!("{} {:?}", call.rpc().name(), call.data())),
        ClientEvent::Reply(reply) => Some(format!("{:?}", reply.data())),
        _ => None,
    });
    let [server_heard, client_heard] =
        [server_heard.collect::<Vec<_>>(), client_heard.collect()].map(|lines| lines.join("\n"));
    let end = &table.ends[0];
    [format!("{:?}", end.up.log), format!("{:?}", end.down.log), server_heard, client_heard]
}

#[test]
fn peers_built_from_a_text_send_the_same_bytes_as_typed_ones() {
    let versions = [
        (ServerConfig::default(), ClientConfig::default(), schema().to_string()),
        (ServerConfig::v2(), ClientConfig::v2(), schema().full_text()),
    ];
    for (server_config, client_config, text) in versions {
        let [typed, rest @ ..] =
            [[true; 2], [true, false], [false, true], [false; 2]].map(|typed| {
                let [ours, theirs] =
                    typed.map(|it| if it { schema() } else { text.parse().unwrap() });
                let client = Client::new(Default::default(), theirs, client_config.clone(), "");
                play(Server::new(ours, server_config.clone()), client.unwrap(), typed)
            });
        rest.iter().for_each(|game| assert_eq!(*game, typed));
        insta::assert_snapshot!("events_as_data", typed[2..].join("\n\n"));
    }
}

#[test]
fn a_client_with_the_short_text_or_no_schema_plays_in_version_2() {
    let (now, server) = (Default::default(), || Server::new(schema(), ServerConfig::v2()));
    let typed = Client::new(now, schema(), ClientConfig::v2(), "").unwrap();
    let expected = play(server(), typed, [true; 2]);
    let short = Client::new(now, schema().to_string().parse().unwrap(), ClientConfig::v2(), "");
    for client in [short, Client::without_schema(now, ClientConfig::v2(), "")] {
        assert_eq!(play(server(), client.unwrap(), [true, false])[2..], expected[2..]);
    }
}
