//! RPCs, requests and the game's own messages.

use std::time::Duration;

use scene_sync::wire::Packet;
use scene_sync::{
    ClientEvent, ClientId, DecodeError, Reply, RequestError, SceneError, ServerEvent, Spawn,
};
use tickwire_core::{Action, Delivery};

use crate::support::*;

/// Who got a call since this was last asked: `s` for the server, and each client's index.
fn recipients(table: &mut Table, caller: ClientId) -> String {
    table.flush();
    let mut names = String::new();
    for (name, calls) in [("s".to_owned(), table.server_calls())]
        .into_iter()
        .chain((0..table.ends.len()).map(|index| (index.to_string(), table.client_calls(index))))
    {
        assert!(calls.iter().all(|call| call.caller() == caller));
        names += &name.repeat(calls.len());
    }
    table.forget();
    names
}

fn replies(table: &Table) -> Vec<Reply> {
    let reply =
        |event: &_| if let ClientEvent::Reply(it) = event { Some(it.clone()) } else { None };
    table.ends[0].events.iter().filter_map(reply).collect()
}

#[test]
fn each_rpc_reaches_those_that_it_declares_with_the_true_caller() {
    let mut table = Table::new(3);
    let (mine, theirs) = (table.give(0, Player::default()), table.give(1, Player::default()));
    let (me, third, server) = (table.id(0), table.id(2), ClientId::SERVER);

    table.client(0).call(mine, Shoot(1)).unwrap();
    assert_eq!(recipients(&mut table, me), "s");
    table.client(0).call(theirs, Hit(1)).unwrap();
    assert_eq!(recipients(&mut table, me), "1");
    table.client(0).call(mine, Wave(1)).unwrap();
    assert_eq!(recipients(&mut table, me), "s12");
    table.client(0).call(theirs, Shout(None)).unwrap();
    assert_eq!(recipients(&mut table, me), "s012");
    table.client(0).call_to(mine, third, Whisper(1)).unwrap();
    assert_eq!(recipients(&mut table, me), "2");
    table.client(0).call_to(mine, third, Wave(1)).unwrap();
    assert_eq!(recipients(&mut table, me), "2");

    table.server.call(mine, Wave(1)).unwrap();
    assert_eq!(recipients(&mut table, server), "012");
    table.server.call_to(mine, third, Shout(None)).unwrap();
    assert_eq!(recipients(&mut table, server), "2");
    table.server.call(mine, Spark).unwrap();
    table.flush();
    assert_eq!(table.ends[0].down.log[0].0, Action::Send(Delivery::Unreliable));
    assert_eq!(recipients(&mut table, server), "s012");

    assert_eq!(table.client(0).call(mine, Whisper(1)), Err(SceneError::WrongMethod));
    assert_eq!(table.client(0).call(mine, Buy(1)), Err(SceneError::WrongMethod));
    assert_eq!(table.client(0).call_to(mine, third, Shoot(1)), Err(SceneError::Forbidden));
    let prop = table.give(0, Prop::default());
    assert_eq!(table.client(0).call(prop, Shoot(1)), Err(SceneError::NotInSchema));
}

#[test]
fn an_rpc_to_a_bots_owner_is_the_same_event_on_the_server() {
    let mut table = Table::new(2);
    let bot = table.server.spawn(Player { is_bot: true, ..Player::default() }).unwrap();
    let player = table.give(1, Player::default());
    table.client(0).call(bot, Hit(7)).unwrap();
    table.client(0).call(player, Hit(7)).unwrap();
    table.flush();
    let calls = [table.server_calls(), table.client_calls(1)].concat();
    let seen: Vec<_> =
        calls.iter().map(|call| (call.entity(), call.caller(), call.get())).collect();
    assert_eq!(seen, [bot, player].map(|entity| (entity, table.id(0), Some(Hit(7)))));
    assert_eq!(calls[0].get::<Shoot>(), None);
}

#[test]
fn a_reliable_rpc_comes_between_spawn_and_despawn() {
    let mut table = Table::new(1);
    let old = table.give(0, Player::default());
    table.ends[0].down.holds_reliable = true;
    let named = table.server.spawn(Prop::default()).unwrap();
    table.server.call(old, Shout(Some(named))).unwrap();
    let brief = table.server.spawn(Player::default()).unwrap();
    table.server.set(brief, Player::HEALTH, 1).unwrap();
    table.server.call(brief, Wave(1)).unwrap();
    table.server.despawn(brief).unwrap();
    table.run(SECOND);
    table.ends[0].down.hold(false);
    table.flush();
    assert_eq!(table.story(0), ["spawned 2", "call 1", "spawned 3", "call 3", "despawned 3"]);
}

#[test]
fn an_rpc_that_crosses_its_despawn_is_dropped() {
    let mut table = Table::new(2);
    let id = table.give(0, Player::default());
    table.ends[0].up.hold(true);
    table.client(0).call(id, Shout(None)).unwrap();
    table.client(0).request(Default::default(), id, Buy(1), SECOND).unwrap();
    table.flush();
    table.server.despawn(id).unwrap();
    table.server.spawn(Spawn::new(Player::default()).owner(table.id(0))).unwrap();
    table.ends[0].up.hold(false);
    table.run(4 * STEP);
    assert!(table.events.is_empty(), "{:?}", table.events);
    assert_eq!(table.story(1), ["despawned 1", "spawned 2"]);
    assert_eq!(replies(&table)[0].get::<Buy>(), Some(Err(RequestError::UnknownEntity)));
}

#[test]
fn a_client_cannot_call_without_the_right_or_forge_the_caller() {
    let mut table = Table::new(2);
    let entity = table.give(1, Player::default());
    assert_eq!(table.client(0).call(entity, Wave(1)), Err(SceneError::Forbidden));
    assert_eq!(table.client(1).call(entity, Spark), Err(SceneError::Forbidden));

    // Another's `Wave`, the server's `Spark`, and a `Shoot` that is turned towards a client.
    let forgeries = [(0, 2, None, &[1][..]), (1, 5, None, &[]), (1, 0, Some(table.id(0)), &[1])];
    for (index, rpc, to, arguments) in forgeries {
        table.forge(index, Packet::Call { entity, rpc, to, arguments });
        assert!(matches!(
            table.events[..],
            [ServerEvent::Refused { error: SceneError::Forbidden, .. }]
        ));
        assert_eq!(recipients(&mut table, ClientId::SERVER), "");
    }

    table.forge(0, Packet::Called { entity, rpc: 1, caller: ClientId::SERVER, arguments: &[1] });
    assert_eq!(table.reasons(0)[0], Some(DecodeError::Unexpected.into()));
    assert_eq!(recipients(&mut table, ClientId::SERVER), "");
}

#[test]
fn a_request_ends_once_in_a_value_an_error_a_timeout_or_the_disconnection() {
    let mut table = Table::new(1);
    let (id, now) = (table.give(0, Player::default()), table.now);
    let timeouts = [SECOND, SECOND, SECOND, 9 * SECOND];
    let requests =
        timeouts.map(|timeout| table.client(0).request(now, id, Buy(3), timeout).unwrap());
    table.flush();
    let calls = table.server_calls();
    assert_eq!(table.server.reply::<Confirm>(&calls[0], Ok(true)), Err(SceneError::WrongMethod));
    table.server.reply::<Buy>(&calls[0], Ok(300)).unwrap();
    table.server.reply::<Buy>(&calls[0], Ok(301)).unwrap();
    table.server.reply::<Buy>(&calls[1], Err("sold out")).unwrap();
    table.run(SECOND);
    table.server.reply::<Buy>(&calls[2], Ok(302)).unwrap();
    table.server.shut_down(table.now);
    table.flush();

    let replies = replies(&table);
    assert!(replies.iter().map(Reply::request).eq(requests));
    let failed = RequestError::Failed("sold out".into());
    assert_eq!(
        replies.iter().map(|reply| reply.get::<Buy>().unwrap()).collect::<Vec<_>>(),
        [Ok(300), Err(failed), Err(RequestError::TimedOut), Err(RequestError::Disconnected)]
    );
}

#[test]
fn the_server_asks_players_and_bots_alike_and_only_the_asked_may_answer() {
    let mut table = Table::new(2);
    let bot = table.server.spawn(Player::default()).unwrap();
    let player = table.give(0, Player::default());
    for entity in [player, bot, player, bot] {
        table.server.request(table.now, entity, Confirm, SECOND).unwrap();
    }
    table.flush();
    table.forge(1, Packet::Reply { request: 1, value: &[0] });
    let (to_player, to_bot) = (table.client_calls(0), table.server_calls());
    table.client(0).reply::<Confirm>(&to_player[0], Ok(true)).unwrap();
    table.flush();
    table.server.reply::<Confirm>(&to_bot[0], Ok(false)).unwrap();
    table.disconnect(0);
    table.flush();
    table.run(SECOND);

    let outcomes = table.events.iter().filter_map(|event| match event {
        ServerEvent::Reply(reply) => reply.get::<Confirm>(),
        _ => None,
    });
    assert_eq!(
        outcomes.collect::<Vec<_>>(),
        [Ok(true), Ok(false), Err(RequestError::Disconnected), Err(RequestError::TimedOut)]
    );
}

#[test]
fn the_games_own_messages_travel_both_ways() {
    let mut table = Table::new(2);
    assert_eq!(table.client(0).send(&7u8), Err(SceneError::NotInSchema));
    table.client(0).send(&Chat("hé".into())).unwrap();
    table.server.broadcast(&Chat("all".into())).unwrap();
    table.server.send(table.id(1), &Chat("you".into())).unwrap();
    table.flush();
    let [ServerEvent::Message { client, message }] = &table.events[..] else { panic!() };
    assert_eq!((*client, message.get()), (table.id(0), Some(Chat("hé".into()))));
    let heard = [0, 1].map(|index| {
        let text =
            |event: &_| if let ClientEvent::Message(it) = event { it.get::<Chat>() } else { None };
        table.ends[index].events.iter().filter_map(text).map(|chat| chat.0).collect::<String>()
    });
    assert_eq!(heard, ["all", "allyou"]);
}

#[test]
fn in_a_crowd_calls_wait_for_the_tick_and_share_its_packets() {
    for (players, at_once) in [(3, 2), (4, 0)] {
        let mut table = Table::with(scene_sync::ServerConfig::default().batch_from(4), players);
        let entity = table.server.spawn(Spawn::new(Player::default()).owner(table.id(0))).unwrap();
        table.run(Duration::from_millis(100));
        table.forget();
        table.client(0).call(entity, Wave(1)).unwrap();
        table.server.call(entity, Spark).unwrap();
        table.flush();
        assert_eq!(table.client_calls(1).len(), at_once);
        table.run(Duration::from_millis(34));
        assert_eq!(table.client_calls(1).len(), 2);
    }
}
