//! A scene written to bytes, and read back.

use scene_sync::{
    Authority, ClientConfig, ClientId, ClientState, EntityId, Focus, Instant, RestoreError, Schema,
    Server, ServerEvent, Spawn,
};
use tickwire_core::{Input, Machine};
use tickwire_sim::{Conditions, Sim};

use crate::roaming::*;
use crate::support::*;

/// The kinds as a later build has them: in another order, and with one more property.
mod later {
    use scene_sync::Kind;

    use crate::support::{Buy, Confirm, Hit, Shoot, Shout, Spark, Wave, Whisper};

    #[derive(Kind)]
    #[scene(rpcs(Shoot, Hit, Wave, Shout, Whisper, Spark, Buy, Confirm))]
    pub(super) struct Player {
        #[scene(default = 50)]
        pub(super) mana: u8,
        pub(super) health: u8,
        #[scene(spawn)]
        pub(super) is_bot: bool,
        #[scene(stream, owner)]
        pub(super) pose: [[f32; 3]; 2],
        #[scene(owner)]
        pub(super) weapon: u8,
    }
}

/// Two players who resume and one who does not, each with an entity, in a scene that uses all that is
/// saved.
fn busy_game() -> (Game, [EntityId; 3]) {
    let mut game = Game::new(Sim::new(1, Conditions::default()), resuming(), 2);
    game.join(ClientConfig::default());
    game.run(SECOND);
    let clients = [0, 1, 2].map(|index| game.id(index));
    let server = game.server();
    let players = clients.map(|owner| {
        let player = Player { health: owner.number() as u8, ..Player::default() };
        server.spawn(Spawn::new(player).owner(owner)).unwrap()
    });
    let secret = server.spawn(Spawn::new(Car::default()).hidden()).unwrap();
    server.spawn(Spawn::new(Prop { position: [1.0; 3] }).parent(secret)).unwrap();
    server.set_visible(secret, clients[0], true).unwrap();
    server.set_authority(players[0], Player::POSE, Authority::Server).unwrap();
    server.set_priority(players[1], 5).unwrap();
    server.set_priority_for(players[0], clients[1], 9).unwrap();
    let gone = server.spawn(Prop::default()).unwrap();
    server.despawn(gone).unwrap();
    game.run(SECOND);
    game.forget();
    (game, players)
}

fn restore(schema: Schema, saved: &[u8]) -> Result<Server, RestoreError> {
    Server::restore(Instant::ZERO, schema, resuming(), saved)
}

#[test]
fn players_who_resume_notice_only_that_the_others_have_gone() {
    let (mut game, players) = busy_game();
    game.restart(schema(), 5 * SECOND);
    game.run(5 * SECOND);
    for index in 0..2 {
        let story = ["Suspended { reason: Restarting }", "despawned 3", "Resumed"];
        assert_eq!(game.story(index), story);
        assert_eq!(game.players[index].copy, game.expected(index));
    }
    assert_eq!([0, 1].map(|index| game.players[index].copy.len()), [4, 2]);
    assert!(!game.players[0].copy[&players[0]].can_move);
    assert_eq!(game.story(2), ["Disconnected { reason: ShutDown }"]);

    // No id is given out twice.
    assert_eq!(game.server().spawn(Prop::default()).unwrap().number(), 7);
    game.join(ClientConfig::v2());
    game.run(SECOND);
    assert_eq!(game.id(3).number(), 4);
}

#[test]
fn a_client_keeps_its_focus_and_its_priorities() {
    let (mut game, players) = busy_game();
    let id = game.id(1);
    let [near, far] =
        [5.0, 50.0].map(|x| game.server().spawn(Prop { position: [x, 0.0, 0.0] }).unwrap());
    game.server().set_focus(id, Focus::at([0.0; 3], 10.0)).unwrap();
    game.restart(schema(), SECOND);
    game.server().locate(Prop::POSITION, |position| position).unwrap();
    game.run(5 * SECOND);
    assert_eq!([near, far].map(|it| game.players[1].copy.contains_key(&it)), [true, false]);

    let saved = game.server().save();
    game.server().set_priority_for(players[0], id, 9).unwrap();
    assert_eq!(game.server().save(), saved);
    game.server().set_priority_for(players[0], id, None).unwrap();
    assert_ne!(game.server().save(), saved);
}

#[test]
fn old_clients_resume_on_a_server_whose_schema_has_grown() {
    let (mut game, players) = busy_game();
    let grown = Schema::default().kind::<Car>().kind::<Prop>().kind::<later::Player>();
    game.restart(grown.message::<Chat>(), SECOND);
    game.run(5 * SECOND);
    assert_eq!(game.client(1).state(), ClientState::Connected);
    assert_eq!(game.server().get(players[1], later::Player::MANA), Some(50));
    assert_eq!(game.server().get(players[1], later::Player::HEALTH), Some(2));

    game.client(1).set(players[1], Player::WEAPON, 4).unwrap();
    game.run(SECOND);
    assert_eq!(game.client(0).get(players[1], Player::WEAPON), Some(4));

    // And back again, which passes over the new property.
    game.restart(schema(), SECOND);
    game.run(5 * SECOND);
    assert_eq!(game.players[0].copy, game.expected(0));
}

#[test]
fn a_schema_that_cannot_hold_the_scene_is_refused_by_name() {
    let saved = busy_game().0.server().save();
    let text = schema().full_text();
    for (from, to, cause) in [
        ("Car:", "Cart:", "there is no kind \"Car\""),
        ("health:", "life:", "the new property Player.life has no default"),
        ("bool", "u8", "the property Player.is_bot has another shape"),
    ] {
        let error = restore(text.replacen(from, to, 1).parse().unwrap(), &saved).unwrap_err();
        assert_eq!(error, RestoreError::Incompatible(cause.into()));
    }
}

#[test]
fn a_checkpoint_reads_back_the_same_and_its_grace_runs_on_the_new_clock() {
    let (mut game, _) = busy_game();
    game.cut_off(0);
    game.run(30 * SECOND);
    let saved = game.server().save();
    let mut server = restore(schema(), &saved).unwrap();
    let leavers = |server: &mut Server| {
        let events = std::iter::from_fn(|| server.poll_event());
        let leaver = |event| match event {
            ServerEvent::Disconnected { client, .. } => Some(ClientId::number(client)),
            _ => None,
        };
        Vec::from_iter(events.filter_map(leaver))
    };
    assert_eq!(leavers(&mut server), [3]);
    let settled = server.save();
    assert_eq!(restore(schema(), &settled).unwrap().save(), settled);

    for (seconds, gone) in [(39, &[][..]), (41, &[1]), (59, &[]), (60, &[2])] {
        server.handle(Instant::from_secs(seconds), Input::Timeout);
        assert_eq!(leavers(&mut server), gone, "at {seconds} s");
    }
}

#[test]
fn every_cut_and_every_flipped_bit_is_an_error() {
    let saved = busy_game().0.server().save();
    let error = |bytes: &[u8]| restore(schema(), bytes).unwrap_err();
    for at in 0..saved.len() {
        assert_eq!(error(&saved[..at]), RestoreError::CutShort);
        let mut damaged = saved.clone();
        damaged[at] ^= 1 << (at % 8);
        assert!(error(&damaged) == RestoreError::Damaged || at < 18, "at {at}");
    }
    assert_eq!(error(&[&saved[..], b"\n"].concat()), RestoreError::Damaged);
    assert_eq!(error(b"{\"not\": \"a scene\"}"), RestoreError::NotAScene);
    assert_eq!(error(&[&saved[..8], &[2, 0]].concat()), RestoreError::Newer(2));
}
