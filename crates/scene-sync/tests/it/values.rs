//! Types on the wire.

use std::fmt::Write;
use std::time::Duration;

use proptest::prelude::*;
use scene_sync::wire::Packet;
use scene_sync::{
    ClientId, Codec, DecodeError, EntityId, Kind, SceneError, Schema, Server, ServerConfig, Spawn,
    Value,
};
use tickwire_core::{Action, Delivery};

use crate::support::*;

struct Seconds;

impl Codec<Duration> for Seconds {
    type Wire = f32;

    fn to_wire(value: &Duration) -> f32 {
        value.as_secs_f32()
    }
    fn from_wire(wire: f32) -> Duration {
        Duration::from_secs_f32(wire)
    }
}

#[derive(Value, Clone, Debug, PartialEq)]
enum Order<T> {
    Wait,
    Follow(EntityId, ClientId),
    Carry { r#type: T },
}

#[derive(Kind, Clone, Debug, PartialEq)]
struct Sample {
    numbers: (bool, i16, u64, f64),
    text: Result<String, i8>,
    orders: Vec<Option<Order<i64>>>,
    units: Vec<()>,
    #[scene(range = -10..=10, precision = 0.01)]
    aim: [f32; 2],
    #[scene(codec = Seconds, range = 0.0..=60.0, precision = 0.5)]
    fuse: Duration,
}

fn through_a_server<K: Kind>(value: K) -> Result<K, SceneError> {
    let mut server = Server::new(Schema::default().kind::<K>(), ServerConfig::default());
    let id = server.spawn(value)?;
    Ok(server.entity(id).unwrap())
}

fn sample() -> Sample {
    let (numbers, fuse) = ((true, -2, 3, 0.5), Duration::ZERO);
    Sample { numbers, text: Err(-1), orders: vec![], units: vec![(); 200], aim: [0.0; 2], fuse }
}

proptest! {
    #[test]
    fn values_come_back_as_they_were_or_within_their_precision(
        numbers in (any::<bool>(), any::<i16>(), any::<u64>(), -1e300..1e300),
        text in ".{0,200}",
        cargo: i64,
        aim in -10.0..=10.0f32,
    ) {
        let follow = Order::Follow(EntityId::new((1 << 21) - 1).unwrap(), ClientId::new(9));
        let orders = vec![Some(Order::Wait), None, Some(follow), Some(Order::Carry { r#type: cargo })];
        let sent = Sample { numbers, text: Ok(text), orders, aim: [aim, 0.0], ..sample() };
        let got = through_a_server(sent.clone()).unwrap();
        prop_assert!((got.aim[0] - aim).abs() <= 0.005_001);
        prop_assert_eq!(&got, &Sample { aim: [got.aim[0], 0.0], ..sent });
        prop_assert_eq!(through_a_server(got.clone()), Ok(got));
    }
}

#[test]
fn quantized_values_are_clamped_and_bad_ones_refused() {
    let got = through_a_server(Sample { aim: [1e30, -11.0], fuse: SECOND * 7 / 5, ..sample() });
    assert_eq!(got, Ok(Sample { aim: [10.0, -10.0], fuse: SECOND * 3 / 2, ..sample() }));
    let refused = |sample| through_a_server::<Sample>(sample).unwrap_err();
    assert_eq!(refused(Sample { aim: [f32::NAN, 0.0], ..sample() }), SceneError::NotFinite);
    assert_eq!(refused(Sample { text: Ok("x".repeat(65_536)), ..sample() }), SceneError::TooLarge);

    let mut table = Table::new(1);
    let values = [f32::INFINITY; 3].map(f32::to_le_bytes).concat();
    table.forge(0, Packet::Spawn { request: 1, kind: 1, parent: None, values: &values });
    assert_eq!(table.reasons(0)[0], Some(DecodeError::BadValue.into()));
}

#[cfg(all(feature = "glam-034", feature = "mint-05"))]
#[test]
#[allow(clippy::useless_conversion, reason = "arrays are one of the three cases")]
fn engines_vectors_need_no_newtype_and_share_a_schema() {
    macro_rules! body {
        ($vector:ty, $rotation:ty, $turn:expr) => {{
            #[derive(Kind)]
            struct Body {
                #[scene(range = -8.0..=8.0, precision = 0.5)]
                at: $vector,
                turn: $rotation,
                #[scene(quaternion)]
                small_turn: $rotation,
                #[scene(angle, bits = 2)]
                angles: $vector,
            }
            let (at, angles) = ([1.1, 2.0, 3.0].into(), [0.1, 4.7, 6.2].into());
            let body = Body { at, turn: $turn, small_turn: $turn, angles };
            let body = through_a_server(body).unwrap();
            let (parts, angles): ([f32; 4], [f32; 3]) =
                (body.small_turn.into(), body.angles.into());
            assert_eq!(parts.map(|part| (part * 1000.0).round()), [0.0, 600.0, 0.0, 800.0]);
            assert_eq!(angles, [0.0, -std::f32::consts::FRAC_PI_2, 0.0]);
            let floats: ([f32; 3], [f32; 4]) = (body.at.into(), body.turn.into());
            assert_eq!(floats, ([1.0, 2.0, 3.0], [0.0, 0.6, 0.0, 0.8]));
            Schema::default().kind::<Body>().fingerprint()
        }};
    }
    let plain = body!([f32; 3], [f32; 4], [0.0, 0.6, 0.0, 0.8]);
    assert_eq!(body!(glam::Vec3, glam::Quat, glam::quat(0.0, 0.6, 0.0, 0.8)), plain);
    assert_eq!(body!(mint::Point3<f32>, mint::Quaternion<f32>, [0.0, 0.6, 0.0, 0.8].into()), plain);
}

#[test]
fn the_schemas_text_is_stable() {
    let schema = schema().kind::<Sample>();
    insta::assert_snapshot!(format!("{schema}\n{:016x}", schema.fingerprint()));
}

#[test]
fn a_sessions_bytes_are_stable() {
    let mut table = Table::new(0);
    table.dial(schema(), "Ada");
    table.flush();
    let car = table.server.spawn(Spawn::new(Car { distance: 1.0 }).owner(table.id(0))).unwrap();
    table.flush();
    table.client(0).send_input(car, Car::DISTANCE, 5).unwrap();
    table.flush();
    table.server.apply_input(car, Car::DISTANCE, drive).unwrap();
    table.ends[0].up.holds_unreliable = true;
    table.run(24 * STEP);
    table.server.kick(table.now, table.id(0), "bye").unwrap();
    table.flush();

    let mut text = String::new();
    for (side, wire) in [("client", &table.ends[0].up), ("server", &table.ends[0].down)] {
        for (action, bytes) in &wire.log {
            let how = match action {
                Action::Send(Delivery::Reliable) => "reliable",
                Action::Send(_) => "unreliable",
                _ => "close",
            };
            writeln!(text, "{side} {how:10} {bytes:02x?}").unwrap();
        }
    }
    insta::assert_snapshot!(text);
}
