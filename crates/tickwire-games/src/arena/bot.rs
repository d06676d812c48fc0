//! The scripted player, which also checks its session.
//!
//! It builds a view of the room from events alone, and reports an event that does not fit that view
//! as a violation. It keeps a hash of each snapshot that it is handed. Holding those against the
//! server's finds a delta that was rebuilt wrongly, even if a later snapshot has put things right.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use arena_session::{
    Client, ClientConfig, ClientDisconnectReason, ClientEvent, ClientId, ClientState, Clips,
    ConnectError, Features, PeerError, Phase, SendError, room,
};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use tickwire_core::{CloseCause, Input, Instant, Seq};

use super::World;
use super::history::History;
use super::layout::{Controls, Point, TICK, read_slots};
use crate::ticked::{Ticked, impl_machine};
use crate::ticker::Ticker;
use crate::{Player, PlayerEvent};

/// Up to this many bots each fire twice a second. More share that pace, as each kill goes to all.
pub(super) const FULL_PACE_PLAYERS: u32 = 15;
/// As the host, it starts once nobody has come or gone for this long.
const WAIT_FOR_OTHERS: Duration = Duration::from_secs(2);
/// How far from its target it may aim, in centimetres along each axis.
const AIM_ERROR: i16 = 50;
/// With no acknowledgements nothing is resent, and a lost keyframe costs a second. No link that can
/// be played on loses ten in a row.
const MAX_MISSED_AT_THE_END: u32 = 300;
/// A 20 ms Opus frame of silence.
const SILENCE: &[u8] = &[0xf8, 0xff, 0xfe];

/// A scripted player. It gets ready, starts the match if it is the host, wanders, shoots at whoever
/// is nearest, and now and then chats or speaks.
#[derive(Debug)]
pub struct Bot {
    session: Client,
    rng: Xoshiro256PlusPlus,
    ticker: Ticker,
    now: Instant,
    is_frozen: bool,
    has_said_ready: bool,
    start_at: Instant,
    input_tick: u32,
    input: Vec<u8>,
    keys: u8,
    frames_to_speak: u8,
    view: View,
    history: History,
    matches_played: u64,
    messages_received: u64,
    /// It has had a second snapshot.
    has_played: bool,
    close_cause: Option<CloseCause>,
    events: VecDeque<PlayerEvent>,
}

/// Built from events alone, as a game would.
#[derive(Debug, Default)]
struct View {
    /// Whether each player is ready.
    players: BTreeMap<ClientId, bool>,
    host: Option<ClientId>,
    phase: Phase,
    kills: u64,
    chats: u64,
}

impl Bot {
    /// A player who joins as soon as its connection opens. `seed` decides what it does.
    ///
    /// To ask for no extension, set the config's features to `Features::NONE`.
    pub fn new(
        now: Instant,
        seed: u64,
        config: ClientConfig,
        name: &str,
    ) -> Result<Self, ConnectError> {
        let mut session = Client::new(config);
        session.connect(now, name)?;
        Ok(Self::around(now, seed, session))
    }

    /// As [`new`](Self::new), for a server that wants a join token.
    pub fn with_token(
        now: Instant,
        seed: u64,
        config: ClientConfig,
        token: &str,
    ) -> Result<Self, ConnectError> {
        let mut session = Client::new(config);
        session.connect_with_token(now, token)?;
        Ok(Self::around(now, seed, session))
    }

    fn around(now: Instant, seed: u64, session: Client) -> Self {
        Self {
            session,
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            ticker: Ticker::new(now, TICK),
            now,
            is_frozen: false,
            has_said_ready: false,
            start_at: now,
            input_tick: 0,
            input: Vec::new(),
            keys: 1,
            frames_to_speak: 0,
            view: View::default(),
            history: History::default(),
            matches_played: 0,
            messages_received: 0,
            has_played: false,
            close_cause: None,
            events: VecDeque::new(),
        }
    }

    /// How many matches it has played to their end.
    pub fn matches_played(&self) -> u64 {
        self.matches_played
    }

    fn gather(&mut self) -> Result<(), SendError> {
        if !self.has_said_ready {
            self.session.set_ready(true)?;
            self.has_said_ready = true;
        }
        let is_host = self.view.host == self.session.id();
        if is_host && self.start_at <= self.now && self.view.players.values().all(|&ready| ready) {
            // The server may want more players, and does not say so.
            self.start_at = self.now + WAIT_FOR_OTHERS;
            self.session.start_match()?;
        }
        Ok(())
    }

    fn play(&mut self) -> Result<(), SendError> {
        let players = (self.view.players.len() as u32).max(1);
        if self.rng.random_ratio(1, 20) {
            self.keys = [1, 2, 4, 8, 5, 6, 9, 10][self.rng.random_range(0..8u32) as usize];
        }
        let fires = self.rng.random_ratio(1, players.max(FULL_PACE_PLAYERS));
        let target = if fires { self.take_aim() } else { None };
        self.input_tick = self.input_tick.wrapping_add(1);
        self.input.clear();
        Controls { keys: self.keys, aim: target.map(|(_, _, aim)| aim) }.write(&mut self.input);
        let view_tick = self.history.last_tick().unwrap_or(0);
        self.session.send_input(self.input_tick, view_tick, &self.input)?;
        if let Some((target, clips, _)) = target {
            self.session.send_shot(self.input_tick, target, clips)?;
        }

        // The room as a whole speaks and chats at one pace, however many are in it.
        if self.frames_to_speak > 0 {
            self.frames_to_speak -= 1;
            self.session.send_voice(SILENCE)?;
            if self.frames_to_speak == 0 {
                self.session.set_talking(false)?;
            }
        } else if self.rng.random_ratio(1, 60 * players) {
            self.frames_to_speak = 10;
            self.session.set_talking(true)?;
        }
        if self.rng.random_ratio(1, 30 * players) {
            self.session.send_chat(self.now, "over here")?;
        }
        Ok(())
    }

    fn take_aim(&mut self) -> Option<(ClientId, Clips, Point)> {
        let (tick, snapshot) = self.session.snapshot()?;
        let living = read_slots(snapshot).filter(|slot| slot.health > 0);
        let me = living.clone().find(|slot| Some(slot.client) == self.session.id())?;
        let others = living.filter(|slot| slot.client != me.client);
        let target = others.min_by_key(|slot| slot.at.distance_squared(me.at))?;
        let mut near = |at: i16| at.saturating_add(self.rng.random_range(-AIM_ERROR..=AIM_ERROR));
        let aim = Point { x: near(target.at.x), y: near(target.at.y) };
        Some((target.client, target.clips(tick), aim))
    }

    /// Takes in an event, and says whether the protocol allows it.
    fn follow(&mut self, event: &ClientEvent) -> bool {
        match event {
            ClientEvent::Joined { .. } => {
                self.events.push_back(PlayerEvent::Joined);
                if self.is_ticking() {
                    _ = self.session.send_chat(self.now, "hello");
                }
            }
            &ClientEvent::Room(event) => return self.follow_room(event),
            &ClientEvent::Snapshot(tick) => {
                let last = self.history.last_tick();
                let Some((_, snapshot)) = self.session.snapshot() else { return false };
                self.history.add(tick, snapshot);
                self.has_played |= last.is_some();
                return last.is_none_or(|last| Seq(tick).is_after(Seq(last)));
            }
            ClientEvent::Kill(_) => self.view.kills += 1,
            ClientEvent::Chat { .. } => self.view.chats += 1,
            ClientEvent::Voice(frame) => return Some(frame.speaker) != self.session.id(),
            &ClientEvent::RoundTrip(time) => self.events.push_back(PlayerEvent::RoundTrip(time)),
            // A later release may add types, and an unreliable packet may overtake the join's answer.
            ClientEvent::Error(PeerError::Malformed(error)) => {
                return matches!(error.kind(), arena_packets::DecodeErrorKind::UnknownType(_));
            }
            ClientEvent::Error(PeerError::NotJoined(packet_type)) => {
                return packet_type.is_reliable() != Some(true);
            }
            ClientEvent::Error(_) => return false,
            ClientEvent::Disconnected { reason } => {
                if let ClientDisconnectReason::Transport(cause) = *reason {
                    self.close_cause = Some(cause);
                }
                self.events.push_back(match reason {
                    ClientDisconnectReason::Left => PlayerEvent::Left,
                    reason => PlayerEvent::Failed(reason.to_string()),
                });
            }
            _ => {}
        }
        true
    }

    fn follow_room(&mut self, event: room::Event<ClientId>) -> bool {
        if matches!(event, room::Event::Joined(_) | room::Event::Left(_)) {
            self.start_at = self.now + WAIT_FOR_OTHERS;
        }
        let view = &mut self.view;
        match event {
            room::Event::Joined(id) => view.players.insert(id, false).is_none(),
            room::Event::Left(id) => view.players.remove(&id).is_some(),
            room::Event::Ready(id) => view.players.insert(id, true) == Some(false),
            room::Event::Unready(id) => view.players.insert(id, false) == Some(true),
            room::Event::Host(id) => view.host.replace(id) != Some(id),
            room::Event::Phase(phase) => {
                let last = std::mem::replace(&mut view.phase, phase);
                self.matches_played += u64::from((last, phase) == (Phase::Playing, Phase::Ended));
                self.has_said_ready &= phase != Phase::Ended;
                last != phase
            }
            _ => true,
        }
    }

    fn has_newest_snapshot(&self, world: &World) -> bool {
        let snapshot = self.session.snapshot();
        if self.view.phase == Phase::Playing {
            // The tick runs on in a frozen world, so it is left out of the comparison.
            return snapshot.is_some_and(|(tick, snapshot)| {
                Seq(tick).is_after(Seq(world.match_began_after))
                    && snapshot.get(4..) == world.snapshot.get(4..)
            });
        }
        let is_resent = self.session.features().contains(Features::ACKNOWLEDGEMENTS);
        let allowed = if is_resent { 0 } else { MAX_MISSED_AT_THE_END };
        let tick = snapshot.map(|(tick, _)| tick);
        let missed = self.session.id().and_then(|id| world.snapshots_since(id, tick));
        missed.is_some_and(|missed| missed <= allowed)
    }

    fn room_difference(&self, world: &World) -> Option<String> {
        let (view, room) = (&self.view, world.session.room());
        let players = room.players().map(|player| (player.id, player.is_ready)).collect();
        let told = self.session.id().and_then(|id| world.told(id));
        differ("the phase", view.phase, room.phase())
            .or_else(|| differ("the host", view.host, room.host()))
            .or_else(|| differ("who is ready", &view.players, &players))
            .or_else(|| {
                differ("the count of kills and chats", Some((view.kills, view.chats)), told)
            })
    }
}

fn differ<T: PartialEq + std::fmt::Debug>(what: &str, seen: T, real: T) -> Option<String> {
    (seen != real).then(|| format!("{what} is {seen:?} here, and {real:?} on the server"))
}

impl_machine!(Bot, PlayerEvent);

impl Ticked for Bot {
    type SessionEvent = ClientEvent;

    fn observe(&mut self, input: &Input<'_>) {
        self.messages_received += u64::from(matches!(input, Input::Data(..)));
    }

    fn on_session_event(&mut self, event: ClientEvent) {
        if !self.follow(&event) {
            self.events.push_back(PlayerEvent::Violation(format!("unexpected {event:?}")));
        }
    }

    fn is_ticking(&self) -> bool {
        !self.is_frozen && self.session.state() == ClientState::Joined
    }

    fn tick(&mut self) {
        // What a full queue or the chat limit refuses is left for another tick.
        _ = match self.view.phase {
            Phase::Lobby => self.gather(),
            Phase::Playing => self.play(),
            Phase::Countdown | Phase::Ended => Ok(()),
        };
    }
}

impl Player for Bot {
    type Server = World;

    fn freeze(&mut self) {
        self.is_frozen = true;
    }

    fn leave(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.session.disconnect(self.now);
    }

    fn messages_received(&self) -> u64 {
        self.messages_received
    }

    fn has_played(&self) -> bool {
        self.has_played
    }

    fn close_cause(&self) -> Option<CloseCause> {
        self.close_cause
    }

    fn difference_from(&self, world: &World) -> Option<String> {
        if self.session.state() != ClientState::Joined {
            return Some("it is not in the game".into());
        }
        if let Some(difference) = self.room_difference(world) {
            return Some(difference);
        }
        if !self.has_newest_snapshot(world) {
            return Some("its snapshot is not the server's newest".into());
        }
        let forged = self.history.first_not_in(&world.history)?;
        Some(format!("it was handed a snapshot for tick {forged} that the server did not make"))
    }
}
