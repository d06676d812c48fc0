//! The room against a plain model of its rules, and the faults known from other lobbies.

use std::time::Duration;

use lobby_flow::Instant;
use lobby_flow::room::{
    CancelRule, Config, Error, Event, JoinError, Phase, Player, Room, StartRule, View,
};
use proptest::prelude::*;

fn at(millis: u64) -> Instant {
    Instant::from_millis(millis)
}

fn ready_room(config: Config, players: u8) -> Room<u8> {
    let mut room = Room::new(config, ());
    for id in 1..=players {
        room.join(at(0), id, &format!("p{id}"), ()).unwrap();
        room.set_ready(at(0), id, true).unwrap();
    }
    events(&mut room);
    room
}

fn events<D, S>(room: &mut Room<u8, D, S>) -> Vec<Event<u8>> {
    std::iter::from_fn(|| room.poll_event()).collect()
}

#[test]
fn the_longest_present_player_succeeds_the_host_and_can_start() {
    let mut room = ready_room(Config::default(), 3);
    // Coming back puts a player last, whatever their id.
    room.leave(at(1), 2).unwrap();
    room.join(at(1), 2, "p2", ()).unwrap();
    room.set_ready(at(1), 2, true).unwrap();
    events(&mut room);

    room.leave(at(2), 1).unwrap();
    assert_eq!(events(&mut room), [Event::Left(1), Event::Host(3)]);
    assert_eq!(room.start(at(2), 2), Err(Error::NotHost));
    assert_eq!(room.start(at(2), 3), Ok(()));
}

#[test]
fn a_cancelled_countdown_starts_nothing_and_the_next_runs_in_full() {
    for (cancelled_at, by_leaving) in [(1, false), (3_000, false), (2_999, true), (3_000, true)] {
        let mut room = ready_room(Config::default().min_players(2), 2);
        room.start(at(0), 1).unwrap();
        if by_leaving {
            room.leave(at(cancelled_at), 2).unwrap();
        } else {
            room.set_ready(at(cancelled_at), 2, false).unwrap();
        }
        assert_eq!(events(&mut room).last(), Some(&Event::Phase(Phase::Lobby)));
        room.handle_timeout(at(3_000));
        assert_eq!((events(&mut room), room.poll_timeout()), (vec![], None));

        _ = room.join(at(3_500), 2, "p2", ());
        room.set_ready(at(3_500), 2, true).unwrap();
        room.start(at(3_500), 1).unwrap();
        room.handle_timeout(at(6_499));
        assert_eq!(room.view().phase(), Phase::Countdown);
        room.handle_timeout(at(6_500));
        assert_eq!(room.view().phase(), Phase::Playing);
    }
}

#[test]
fn each_refusal_has_its_reason() {
    let mut room = ready_room(Config::default().capacity(2), 1);
    let invalid = Err(JoinError::NameInvalid { max: 32 });
    assert_eq!(room.join(at(0), 1, "x", ()), Err(JoinError::AlreadyJoined));
    assert_eq!(room.join(at(0), 2, "", ()), invalid);
    assert_eq!(room.join(at(0), 2, &"é".repeat(17), ()), invalid);
    assert_eq!(room.join(at(0), 2, "p1", ()), Err(JoinError::NameTaken));
    room.join(at(0), 2, &"é".repeat(16), ()).unwrap();
    assert_eq!(room.join(at(0), 3, "x", ()), Err(JoinError::Full));
    assert_eq!(room.start(at(0), 1), Err(Error::NotAllReady));
    room.kick(at(0), 1, 2).unwrap();
    room.start(at(0), 1).unwrap();
    room.handle_timeout(at(3_000));
    assert_eq!(room.join(at(3_000), 3, "x", ()), Err(JoinError::MatchRunning));
}

#[test]
fn unpolled_events_stop_commands_but_not_leaving() {
    let mut room = ready_room(Config::default(), 1);
    let accepted = (0..10_000).take_while(|_| room.set_data(1, ()).is_ok()).count();
    assert_eq!(accepted, 4_096);
    assert_eq!(room.join(at(0), 2, "x", ()), Err(JoinError::Backlog));
    assert!(room.leave(at(0), 1).is_ok());
}

#[test]
fn a_view_keeps_one_player_an_id_and_one_host() {
    let mut view: View<u8> = View::new(());
    let host = |id, name| Player::new(id, name, ()).host(true);
    let events = view.set_players([host(1, "a"), host(1, "b"), host(2, "c")]);
    assert_eq!(events, [Event::Joined(1), Event::Joined(2), Event::Host(1)]);
    assert!(view.players().eq(&[host(1, "a"), host(2, "c").host(false)]));
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Join(u8, u8),
    Leave(u8),
    Kick(u8, u8),
    Ready(u8, bool),
    Data(u8),
    Settings(u8),
    Start(u8),
    End,
    Wait(u64),
}

fn step() -> impl Strategy<Value = Step> {
    let id = || 0..4u8;
    prop_oneof![
        4 => (id(), 0..6u8).prop_map(|(id, name)| Step::Join(id, name)),
        1 => id().prop_map(Step::Leave),
        1 => (id(), id()).prop_map(|(by, id)| Step::Kick(by, id)),
        8 => (id(), prop::bool::weighted(0.85)).prop_map(|(id, ready)| Step::Ready(id, ready)),
        1 => id().prop_map(Step::Data),
        1 => id().prop_map(Step::Settings),
        5 => id().prop_map(Step::Start),
        1 => Just(Step::End),
        4 => (0..4u64).prop_map(Step::Wait),
    ]
}

/// Three seats, and each timed phase lasts 3 ms.
#[derive(Debug)]
struct Model {
    rules: (StartRule, CancelRule, usize, bool),
    /// Id, name and readiness. The first is the host.
    players: Vec<(u8, u8, bool)>,
    phase: Phase,
    since: u64,
    now: u64,
}

impl Model {
    /// Says whether the step is allowed.
    fn apply(&mut self, step: Step) -> bool {
        let (start_rule, cancel_rule, least, late_join) = self.rules;
        let seat = |id| self.players.iter().position(|player| player.0 == id);
        let before_match = matches!(self.phase, Phase::Lobby | Phase::Countdown);
        let mut cancels = false;
        match step {
            Step::Join(id, name)
                if self.players.iter().all(|other| other.0 != id && other.1 != name)
                    && self.players.len() < 3
                    && (late_join || self.phase != Phase::Playing) =>
            {
                self.players.push((id, name, false));
                cancels = cancel_rule == CancelRule::AnyChange;
            }
            Step::Kick(by, id) if seat(by) == Some(0) => return self.apply(Step::Leave(id)),
            Step::Leave(id) if seat(id).is_some() => {
                self.players.retain(|player| player.0 != id);
                cancels = cancel_rule == CancelRule::AnyChange;
            }
            Step::Ready(id, ready) if before_match && seat(id).is_some() => {
                let seat = seat(id).unwrap();
                let was_ready = std::mem::replace(&mut self.players[seat].2, ready);
                cancels = was_ready && !ready && cancel_rule != CancelRule::TooFewPlayers;
            }
            Step::Data(id) if seat(id).is_some() => {}
            Step::Settings(by) if seat(by) == Some(0) && self.phase == Phase::Lobby => {}
            Step::Start(by) if seat(by) == Some(0) && self.can_start() => {
                self.enter(Phase::Countdown);
            }
            Step::End if self.phase == Phase::Playing => self.enter(Phase::Ended),
            Step::Wait(millis) => {
                self.now += millis;
                match self.phase {
                    _ if self.now < self.since + 3 => {}
                    Phase::Lobby => {}
                    Phase::Countdown => self.enter(Phase::Playing),
                    Phase::Playing => self.enter(Phase::Ended),
                    Phase::Ended => {
                        self.players.iter_mut().for_each(|player| player.2 = false);
                        self.enter(Phase::Lobby);
                    }
                }
            }
            _ => return false,
        }
        let is_cancelled =
            self.phase == Phase::Countdown && (cancels || self.players.len() < least);
        if is_cancelled || self.players.is_empty() {
            self.enter(Phase::Lobby);
        }
        if start_rule == StartRule::AllReady && self.can_start() {
            self.enter(Phase::Countdown);
        }
        true
    }

    fn can_start(&self) -> bool {
        self.phase == Phase::Lobby
            && self.players.len() >= self.rules.2
            && (self.rules.0 == StartRule::HostAnyTime || self.players.iter().all(|p| p.2))
    }

    fn enter(&mut self, phase: Phase) {
        (self.phase, self.since) = (phase, self.now);
    }
}

proptest! {
    #[test]
    fn the_room_follows_the_model_and_a_view_follows_the_room(
        rules in (
            prop::sample::select(
                &[StartRule::HostWhenAllReady, StartRule::HostAnyTime, StartRule::AllReady][..]
            ),
            prop::sample::select(
                &[CancelRule::AnyChange, CancelRule::Unready, CancelRule::TooFewPlayers][..]
            ),
            1..3usize,
            any::<bool>(),
        ),
        steps in prop::collection::vec(step(), 0..200),
    ) {
        let length = Duration::from_millis(3);
        let config = Config::default()
            .capacity(3)
            .countdown(length)
            .match_length(length)
            .results_time(length)
            .start_rule(rules.0)
            .cancel_rule(rules.1)
            .min_players(rules.2)
            .late_join(rules.3);
        let mut room: Room<u8, usize, usize> = Room::new(config, 0);
        let mut view = View::new(0);
        let mut model = Model { rules, players: vec![], phase: Phase::Lobby, since: 0, now: 0 };

        for (fresh, step) in (1..).zip(steps) {
            let is_allowed = model.apply(step);
            let now = at(model.now);
            let is_done = match step {
                Step::Join(id, name) => room.join(now, id, &name.to_string(), 0).is_ok(),
                Step::Leave(id) => room.leave(now, id).is_ok(),
                Step::Kick(by, id) => room.kick(now, by, id).is_ok(),
                Step::Ready(id, ready) => room.set_ready(now, id, ready).is_ok(),
                Step::Data(id) => room.set_data(id, fresh).is_ok(),
                Step::Settings(by) => room.set_settings(by, fresh).is_ok(),
                Step::Start(by) => room.start(now, by).is_ok(),
                Step::End => room.end_match(now).is_ok(),
                Step::Wait(_) => {
                    room.handle_timeout(now);
                    true
                }
            };
            prop_assert_eq!(is_done, is_allowed, "{:?}", step);

            let mut told = events(&mut room);
            prop_assert!(is_done || told.is_empty());
            let real = room.view();
            let players = real.players().map(|p| (p.id, p.name.parse().unwrap(), p.is_ready));
            prop_assert_eq!(&players.collect::<Vec<_>>(), &model.players);
            prop_assert_eq!(real.host(), model.players.first().map(|player| player.0));
            prop_assert_eq!(real.phase(), model.phase);
            let deadline = (model.phase != Phase::Lobby).then(|| at(model.since + 3));
            prop_assert_eq!(room.poll_timeout(), deadline);

            let mut seen = view.set_players(real.players().cloned());
            seen.extend(view.set_settings(*real.settings()));
            seen.extend(view.set_phase(now, real.phase(), real.remaining(now)));
            // A countdown that restarts at once shows in a view only as more time remaining.
            if told.ends_with(&[Event::Phase(Phase::Lobby), Event::Phase(Phase::Countdown)]) {
                told.truncate(told.len() - 2);
            }
            prop_assert_eq!(seen, told);
            prop_assert_eq!((view.host(), view.remaining(now)), (real.host(), real.remaining(now)));
        }
    }
}
