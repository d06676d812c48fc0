//! What things cost on the wire, and in allocations.

use bytes::BytesMut;
use scene_sync::wire::{Packet, Update};
use scene_sync::{EntityId, ServerConfig, Spawn};
use tickwire_core::{Input, Machine};

use crate::support::*;

const CROWDS: [usize; 3] = [2, 24, 200];

fn crowd(players: usize) -> (Table, Vec<EntityId>) {
    let mut table = Table::new(players);
    let ids = (0..players).map(|index| table.give(index, Player::default())).collect();
    (table, ids)
}

/// The entities that the streamed updates in some messages are about.
fn streamed(messages: &[Vec<u8>]) -> Vec<EntityId> {
    let mut entities = Vec::new();
    for message in messages {
        if let Packet::Stream { mut updates, .. } = Packet::decode(message).unwrap() {
            while !updates.is_empty() {
                entities.push(Update::decode(&mut updates).unwrap().entity);
            }
        }
    }
    entities
}

/// The length of the one call among some messages, less its one byte of arguments.
fn call_overhead(wire: &mut Wire) -> usize {
    let messages = wire.take();
    let [call] = &messages[..] else { panic!("{messages:?}") };
    call.len() - 1
}

#[test]
fn upload_is_under_32_bytes_an_update_however_many_play() {
    let totals = CROWDS.map(|players| {
        let (mut table, ids) = crowd(players);
        let (last, mut sent, mut received) = (players - 1, 0, 0);
        // Only the measured client needs to hear the crowd.
        table.ends[..last].iter_mut().for_each(|end| end.down.holds_unreliable = true);
        for update in 1..=1000 {
            for (index, &id) in ids.iter().enumerate() {
                table.client(index).set(id, Player::POSE, pose(update as f32)).unwrap();
            }
            table.run(STEP);
            sent += table.ends[last].up.take().concat().len();
            received += table.ends[last].down.take().concat().len();
            table.ends[..last].iter_mut().for_each(|end| end.down.lose_unreliable());
            table.forget();
        }
        assert_eq!(table.server.get(ids[last], Player::POSE), Some(pose(1000.0)));
        assert!(received > 299 * 24 * last, "it heard all the others: {received}");
        sent
    });
    // 29 bytes an update and 40 pings. From the 128th entity on, an id takes a second byte.
    assert_eq!(totals, [29_080, 29_080, 30_080]);
}

#[test]
fn upload_stays_under_32_bytes_in_an_old_game_after_a_correction() {
    let mut table = Table::new(1);
    for _ in 0..10_000 {
        let id = table.server.spawn(Prop::default()).unwrap();
        table.server.despawn(id).unwrap();
    }
    let id = table.give(0, Player::default());
    table.server.correct(id, Player::POSE, pose(-1.0)).unwrap();
    table.flush();
    for update in 1..=1000 {
        table.client(0).set(id, Player::POSE, pose(update as f32)).unwrap();
        table.run(STEP);
    }
    assert_eq!(table.ends[0].up.take().concat().len(), 31_080);
}

#[test]
fn state_never_returns_to_its_author() {
    for players in CROWDS {
        let (mut table, ids) = crowd(players);
        for update in 1..=20 {
            table.client(0).set(ids[0], Player::POSE, pose(update as f32)).unwrap();
            table.client(0).set(ids[0], Player::WEAPON, update).unwrap();
            table.run(STEP);
        }
        table.run(SECOND / 4);
        let is_pong =
            |message: &Vec<u8>| matches!(Packet::decode(message), Ok(Packet::Pong { .. }));
        let echoed: Vec<_> =
            table.ends[0].down.take().into_iter().filter(|it| !is_pong(it)).collect();
        assert_eq!(echoed.concat().len(), 0);
        for index in 1..players {
            let seen = table.client(index).entity::<Player>(ids[0]).unwrap();
            assert_eq!((seen.pose, seen.weapon), (pose(20.0), 20));
        }

        table.server.correct(ids[0], Player::POSE, pose(0.0)).unwrap();
        table.flush();
        assert_eq!(table.story(0), ["corrected 1"]);
    }
}

#[test]
fn an_rpc_costs_four_bytes_and_six_relayed_for_bot_and_player_alike() {
    for players in CROWDS {
        let (mut table, ids) = crowd(players);
        let bot = table.server.spawn(Player { is_bot: true, ..Player::default() }).unwrap();
        table.flush();
        table.forget();

        for target in [ids[1], bot] {
            table.client(0).call(target, Hit(9)).unwrap();
            table.flush();
            assert_eq!(call_overhead(&mut table.ends[0].up), 4);
        }
        assert_eq!(call_overhead(&mut table.ends[1].down), 6);
        assert_eq!(table.server_calls()[0].entity(), bot);

        table.client(0).call(ids[0], Wave(9)).unwrap();
        table.flush();
        assert_eq!(call_overhead(&mut table.ends[0].up), 4);
        assert_eq!(call_overhead(&mut table.ends[1].down), 6);
        table.server.call(bot, Wave(9)).unwrap();
        table.flush();
        assert_eq!(call_overhead(&mut table.ends[1].down), 6);

        let to = table.id(1);
        table.client(0).call_to(bot, to, Whisper(9)).unwrap();
        table.flush();
        assert!(call_overhead(&mut table.ends[0].up) <= 4);
        assert_eq!(call_overhead(&mut table.ends[1].down), 6);
    }
}

#[test]
fn a_tick_takes_as_few_datagrams_as_fit() {
    let mut table = Table::new(1);
    let ids: Vec<_> = (0..300).map(|_| table.server.spawn(Prop::default()).unwrap()).collect();
    table.run(SECOND / 2 + STEP);
    table.forget();
    ids.iter().for_each(|&id| table.server.set(id, Prop::POSITION, [1.0; 3]).unwrap());
    table.run(4 * STEP);

    let messages = table.ends[0].down.take();
    assert_eq!(streamed(&messages), ids);
    // 127 updates of 14 bytes and 173 of 15 are 4,373 bytes.
    let lens: Vec<_> = messages.iter().map(Vec::len).collect();
    assert_eq!(lens, [1192, 1190, 1187, 812]);
}

#[test]
fn under_a_budget_priority_decides_and_nothing_starves() {
    let mut table = Table::with(ServerConfig::default().budget(3_000), 1);
    let ids: Vec<_> = (0..40).map(|_| table.server.spawn(Prop::default()).unwrap()).collect();
    table.server.set_priority(ids[39], 10).unwrap();
    table.server.set_priority(ids[38], 3).unwrap();
    table.run(SECOND);
    table.forget();
    for step in 0..1000 {
        ids.iter().for_each(|&id| table.server.set(id, Prop::POSITION, [step as f32; 3]).unwrap());
        table.run(STEP);
    }

    let messages = table.ends[0].down.take();
    assert!((29_000..=30_300).contains(&messages.concat().len()), "{}", messages.concat().len());
    let updates = streamed(&messages);
    let count = |id: &EntityId| updates.iter().filter(|&it| it == id).count();
    let ordinary = ids[..38].iter().map(count);
    let (least, most) = (ordinary.clone().min().unwrap(), ordinary.max().unwrap());
    let (middling, urgent) = (count(&ids[38]), count(&ids[39]));
    assert!(least >= 35 && (2 * most..4 * most).contains(&middling), "{least} {most} {middling}");
    assert_eq!(urgent, 300, "it goes in every tick");

    table.run(SECOND);
    assert_eq!(table.client(0).entities::<Prop>(), table.server.entities::<Prop>());
}

#[test]
fn a_server_tick_allocates_nothing() {
    for budget in [None, Some(4_000)] {
        let mut table = Table::with(ServerConfig::default().budget(budget), 24);
        let ids: Vec<_> = (0..24).map(|index| table.give(index, Player::default())).collect();
        let bot = table.server.spawn(Spawn::new(Player::default())).unwrap();
        // The budget holds back the spawns too.
        table.run(SECOND);
        let (mut allocations, mut sent, mut buf) = (0, 0, BytesMut::with_capacity(2048));
        for step in 0..400 {
            table.now += STEP;
            let (now, mut uploads) = (table.now, Vec::new());
            for (index, end) in table.ends.iter_mut().enumerate() {
                end.client.set(ids[index], Player::POSE, pose(step as f32)).unwrap();
                while end.client.poll_transmit(now, &mut buf).is_some() {
                    uploads.push((peer(index), buf.to_vec()));
                    buf.clear();
                }
            }
            let server = &mut table.server;
            let counted = allocation_counter::measure(|| {
                uploads
                    .iter()
                    .for_each(|(peer, bytes)| server.handle(now, Input::data(*peer, bytes)));
                while server.poll_event().is_some() {}
                server.set(bot, Player::POSE, pose(step as f32)).unwrap();
                server.handle(now, Input::Timeout);
                while server.poll_transmit(now, &mut buf).is_some() {
                    sent += buf.len();
                    buf.clear();
                }
            });
            allocations += if step < 200 { 0 } else { counted.count_total };
        }
        assert_eq!(allocations, 0, "{budget:?}");
        assert!(sent > 300_000, "{sent}");
    }
}
