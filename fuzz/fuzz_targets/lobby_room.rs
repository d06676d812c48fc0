//! Under any commands and rules, a room has one host, starts only as its rules allow, and can be
//! followed from its events alone. A refused command changes nothing.

#![no_main]

use std::time::Duration;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use lobby_flow::Instant;
use lobby_flow::room::{CancelRule, Config, Event, Phase, Room, StartRule, View};

#[derive(Arbitrary, Debug)]
struct Rules {
    start: u8,
    cancel: u8,
    min_players: u8,
    late_join: bool,
    countdown: u8,
    match_length: Option<u8>,
    results_time: u8,
}

#[derive(Arbitrary, Debug)]
enum Step {
    Join(u8, u8),
    Leave(u8),
    Kick(u8, u8),
    Ready(u8, bool),
    Settings(u8, u8),
    Start(u8),
    End,
    Wait(u8),
}

fuzz_target!(|case: (Rules, Vec<Step>)| {
    let (rules, steps) = case;
    let millis = |millis: u8| Duration::from_millis(millis.into());
    let start_rule = [StartRule::HostWhenAllReady, StartRule::HostAnyTime, StartRule::AllReady]
        [usize::from(rules.start % 3)];
    let cancel_rule = [CancelRule::AnyChange, CancelRule::Unready, CancelRule::TooFewPlayers]
        [usize::from(rules.cancel % 3)];
    let least = usize::from(rules.min_players % 3 + 1);
    let config = Config::default()
        .capacity(4)
        .max_name_len(5)
        .min_players(least)
        .start_rule(start_rule)
        .cancel_rule(cancel_rule)
        .late_join(rules.late_join)
        .countdown(millis(rules.countdown))
        .match_length(rules.match_length.map(millis))
        .results_time(millis(rules.results_time));
    let mut room: Room<u8, (), u8> = Room::new(config, 0);
    let (mut view, mut now) = (View::new(0), Instant::ZERO);
    // What the events alone say: id and readiness in order of arrival.
    let (mut players, mut phase, mut began) = (Vec::<(u8, bool)>::new(), Phase::Lobby, now);

    for step in steps {
        let before = format!("{room:?}");
        let is_done = match step {
            Step::Join(id, len) => {
                room.join(now, id % 6, &"x".repeat(usize::from(len % 7)), ()).is_ok()
            }
            Step::Leave(id) => room.leave(now, id % 6).is_ok(),
            Step::Kick(by, id) => room.kick(now, by % 6, id % 6).is_ok(),
            Step::Ready(id, is_ready) => room.set_ready(now, id % 6, is_ready).is_ok(),
            Step::Settings(by, settings) => room.set_settings(by % 6, settings).is_ok(),
            Step::Start(by) => room.start(now, by % 6).is_ok(),
            Step::End => room.end_match(now).is_ok(),
            Step::Wait(time) => {
                now += millis(time);
                room.handle_timeout(now);
                assert!(room.poll_timeout().is_none_or(|deadline| deadline > now));
                true
            }
        };
        assert!(is_done || before == format!("{room:?}"));

        while let Some(event) = room.poll_event() {
            match event {
                Event::Joined(id) => players.push((id, false)),
                Event::Left(id) => players.retain(|player| player.0 != id),
                Event::Ready(id) | Event::Unready(id) => {
                    let player = players.iter_mut().find(|player| player.0 == id).unwrap();
                    player.1 = !player.1;
                }
                Event::Phase(next) => {
                    let all_ready = players.iter().all(|player| player.1);
                    match (phase, next) {
                        (Phase::Lobby, Phase::Countdown) => {
                            assert!(all_ready || start_rule == StartRule::HostAnyTime);
                        }
                        (Phase::Countdown, Phase::Playing) => {
                            assert!(
                                players.len() >= least && now - began >= millis(rules.countdown)
                            );
                        }
                        (Phase::Countdown, Phase::Lobby) | (Phase::Playing, Phase::Ended) => {}
                        (Phase::Playing, Phase::Lobby) => assert!(players.is_empty()),
                        (Phase::Ended, Phase::Lobby) => assert!(players.iter().all(|it| !it.1)),
                        other => panic!("{other:?}"),
                    }
                    (phase, began) = (next, now);
                }
                _ => {}
            }
        }
        let real = room.view();
        assert!(real.players().map(|it| (it.id, it.is_ready)).eq(players.iter().copied()));
        assert!(real.players().enumerate().all(|(place, it)| it.is_host == (place == 0)));
        assert!(real.phase() == phase && players.len() <= 4);
        view.set_players(real.players().cloned());
        assert!(view.players().eq(real.players()) && view.host() == real.host());
    }
});
