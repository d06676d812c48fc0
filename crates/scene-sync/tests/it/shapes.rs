//! Angles, quaternions and maps, and blending by shape.

use std::collections::{BTreeMap, HashMap};
use std::f32::consts::{PI, TAU};

use proptest::prelude::*;
use scene_sync::dynamic::{Data, Shape};
use scene_sync::{Kind, SceneError, Schema, Server, ServerConfig};

#[derive(Kind, Clone, Debug, Default, PartialEq)]
struct Turret {
    #[scene(angle, bits = 10)]
    aim: [f32; 2],
    #[scene(quaternion)]
    base: [f32; 4],
    ammo: BTreeMap<String, u8>,
    hits: HashMap<u16, bool>,
}

const UPRIGHT: [f32; 4] = [0.0, 0.0, 0.0, 1.0];

fn server() -> Server {
    Server::new(Schema::default().kind::<Turret>(), ServerConfig::v2())
}

fn stored(turret: Turret) -> Result<Turret, SceneError> {
    let mut server = server();
    let id = server.spawn(turret)?;
    Ok(server.entity(id).unwrap())
}

proptest! {
    #[test]
    fn an_angle_wraps_and_is_within_half_a_step(radians in -100.0_f32..100.0) {
        let turret = Turret { aim: [radians, 0.0], base: UPRIGHT, ..Turret::default() };
        let once = stored(turret).unwrap();
        prop_assert!((-PI..PI).contains(&once.aim[0]));
        let error = (once.aim[0] - radians + PI).rem_euclid(TAU) - PI;
        prop_assert!(error.abs() < TAU / 2048.0 + 1e-4, "{error}");
        prop_assert_eq!(stored(once.clone()).unwrap(), once);
    }

    #[test]
    fn a_quaternion_keeps_its_rotation(parts in [-1.0_f32..1.0, -1.0..1.0, -1.0..1.0, 0.01..1.0]) {
        let length = parts.iter().map(|part| part * part).sum::<f32>().sqrt();
        for base in [parts, parts.map(|part| -part)] {
            let read = stored(Turret { base, ..Turret::default() }).unwrap().base;
            let side = read.iter().zip(base).map(|(a, b)| a * b).sum::<f32>().signum();
            for (read, part) in read.into_iter().zip(base) {
                prop_assert!((read - side * part / length).abs() < 0.0006, "{read} {part}");
            }
        }
    }
}

#[test]
fn no_rotation_is_exact_and_a_quaternion_of_no_length_is_refused() {
    assert_eq!(stored(Turret { base: UPRIGHT, ..Turret::default() }).unwrap().base, UPRIGHT);
    assert_eq!(stored(Turret::default()), Err(SceneError::NotFinite));
    let turret = Turret { aim: [f32::NAN, 0.0], base: UPRIGHT, ..Turret::default() };
    assert_eq!(stored(turret), Err(SceneError::NotFinite));
}

#[test]
fn a_map_is_a_list_of_pairs_in_the_order_of_its_keys() {
    let ammo = [("shells".to_owned(), 3), ("nails".to_owned(), 9)].into();
    let hits = (0..20).map(|key| (key, key == 0)).collect();
    let turret = Turret { aim: [0.0; 2], base: UPRIGHT, ammo, hits };
    let mut server = server();
    let id = server.spawn(turret.clone()).unwrap();
    assert_eq!(server.entity(id), Some(turret));
    let pairs = (0..20).map(|key| Data::List(vec![key.into(), (key == 0).into()]));
    assert_eq!(server.get_by_name(id, "hits"), Some(Data::List(pairs.collect())));
}

#[test]
fn rotations_have_a_text_and_work_by_name() {
    let text = Schema::default().kind::<Turret>().full_text();
    assert!(text.contains("aim:change(server,array(2,angle(10))),"), "{text}");
    assert!(text.contains("base:change(server,quaternion(12)),"), "{text}");
    assert_eq!(text.parse::<Schema>().unwrap().full_text(), text);
    for bad in ["angle(1)", "quaternion(25)"] {
        assert_eq!(bad.parse::<Shape>().unwrap_err().to_string(), "`bits` must be from 2 to 24");
    }

    let mut server = server();
    let id = server.spawn(Turret { base: UPRIGHT, ..Turret::default() }).unwrap();
    server.set_by_name(id, "base", [0, -2, 0, 0]).unwrap();
    server.set_by_name(id, "aim", [1.5 * PI, 0.0]).unwrap();
    assert_eq!(server.get_by_name(id, "base"), Some([0.0, 1.0, 0.0, 0.0].into()));
    assert_eq!(server.get(id, Turret::AIM), Some([-PI / 2.0, 0.0]));
    assert_eq!(server.set_by_name(id, "base", [0, 1, 0]), Err(SceneError::WrongShape));
}

#[test]
fn values_blend_by_their_shape() {
    let blend = |shape: &str, from: Data, to: Data, t| {
        format!("{:.2?}", shape.parse::<Shape>().unwrap().blend(&from, &to, t))
    };
    assert_eq!(blend("angle(8)", 3.0.into(), (-3.0).into(), 0.25), "Float(3.07)");
    assert_eq!(blend("angle(8)", 3.0.into(), (-3.0).into(), 2.0), "Float(-2.72)");
    assert_eq!(
        blend("quaternion(9)", UPRIGHT.into(), [-0.8, 0.0, 0.0, -0.6].into(), 0.5),
        "List([Float(0.45), Float(0.00), Float(0.00), Float(0.89)])"
    );
    let body = |x: f32, lives: u8| Data::fields([("x", Some(x).into()), ("lives", lives.into())]);
    assert_eq!(
        blend("struct(x:option(f32),lives:u8)", body(1.0, 3), body(2.0, 2), 1.5),
        format!("{:.2?}", body(2.5, 3))
    );
    assert_eq!(blend("list(f32)", [1.0].into(), [3.0, 3.0].into(), 0.5), "List([Float(1.00)])");
    let (walk, fly) = (Data::variant("Walk", 1.0), Data::variant("Fly", 3.0));
    assert_eq!(blend("enum(Walk:f32,Fly:f32)", walk, fly, 0.5), "Variant(\"Walk\", Float(1.00))");
}
