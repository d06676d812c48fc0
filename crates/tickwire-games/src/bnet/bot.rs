//! The scripted player, which also checks the zone.
//!
//! To join, it lists its characters, makes one if there is none, selects the first, and asks for
//! its own entity until the zone answers. From then on `script` takes the turns. One alarm serves
//! for the repeats and for the turns. Each event first updates the entities and the terrain, and
//! what does not fit those, or turns the tick back, is reported as a violation.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::time::Duration;

use bnet_proto::v2::{
    ChunkPos, CreateMasterCmsg, GetMasterCmsg, GetSelfCmsg, Master, SelectMasterCmsg,
};
use bnet_session::terrain::{Chunk, ChunkError, Terrain, TerrainEvent};
use bnet_session::{Client, ClientEvent, DisconnectReason, Entities, Secret, SendError};
use bytes::BytesMut;
use tickwire_core::{CloseCause, Input, Instant, Machine, Transmit, Transport};

use super::World;
use super::ground::Square;
use super::script::Script;
use crate::{Player, PlayerEvent};

/// It asks only for the chunks this near, which are enough to see all who share its town.
const CHUNK_REACH: u32 = 2;
/// A zone may drop a `get_self` that comes before the character has loaded.
const ASK_AGAIN: Duration = Duration::from_secs(2);
/// From authentication to being in the world.
const JOIN_TIMEOUT: Duration = Duration::from_secs(60);

/// A scripted player for any bnet zone. Have the host dial.
///
/// It checks the first chunk that it gets, and keeps the rest as they came until its view is
/// compared: decoded, they would take a hundred times the memory.
#[derive(Debug)]
pub struct Bot {
    client: Client,
    script: Script,
    seed: u64,
    now: Instant,
    stage: Stage,
    /// When to take the next turn, or to ask again.
    alarm: Option<Instant>,
    entities: Entities,
    terrain: Terrain,
    decoded_terrain: OnceCell<Terrain>,
    /// The chunk that it stood in when it last looked for some to request.
    requested_from: Option<Square>,
    has_checked_a_chunk: bool,
    last_tick: u64,
    /// It has seen an entity change since its first turn.
    has_played: bool,
    close_cause: Option<CloseCause>,
    events: VecDeque<PlayerEvent>,
    is_frozen: bool,
}

#[derive(Clone, Copy, Debug)]
enum Stage {
    Connecting,
    Joining { deadline: Instant, has_selected: bool },
    Playing { own_id: u64 },
    Over,
}

impl Bot {
    /// A player that presents `token`, and whose choices follow from `seed`.
    pub fn new(seed: u64, token: impl Into<Secret>) -> Self {
        let mut bot = Self {
            client: Client::default(),
            script: Script::new(seed),
            seed,
            now: Instant::ZERO,
            stage: Stage::Connecting,
            alarm: None,
            entities: Entities::default(),
            terrain: Terrain::default(),
            decoded_terrain: OnceCell::new(),
            requested_from: None,
            has_checked_a_chunk: false,
            last_tick: 0,
            has_played: false,
            close_cause: None,
            events: VecDeque::new(),
            is_frozen: false,
        };
        if let Err(error) = bot.client.connect(token) {
            bot.finish(PlayerEvent::Failed(error.to_string()));
        }
        bot.play();
        bot
    }

    fn play(&mut self) {
        while let Some(event) = self.client.poll_event() {
            if !matches!(self.stage, Stage::Over) {
                self.observe(&event);
                let sent = self.react(event);
                self.check(sent);
            }
        }
        let here = self.square();
        if let Some(centre) = here.filter(|_| here != self.requested_from) {
            self.requested_from = here;
            if let Some(request) = self.terrain.poll_request_where(|pos| is_needed(centre, pos)) {
                let sent = self.client.send(request);
                self.check(sent);
            }
        }
    }

    /// Keeps its view, and checks the zone's promises.
    fn observe(&mut self, event: &ClientEvent) {
        if let Err(error) = self.entities.apply(event) {
            self.violation(error);
        }
        for change in self.terrain.apply(event) {
            self.requested_from = None;
            match change {
                // A zone may patch a chunk that is on offer but was never asked for.
                TerrainEvent::Forgotten(_) | TerrainEvent::Invalid(_, ChunkError::Revision(_)) => {}
                other => self.violation(format_args!("{other:?}")),
            }
        }
        match event {
            ClientEvent::Entity { server_tick: 0, .. } => {}
            &ClientEvent::Entity { server_tick, .. } => {
                if server_tick < self.last_tick {
                    self.violation(format_args!("the tick went back to {server_tick}"));
                }
                self.last_tick = server_tick;
                self.has_played |= self.script.has_acted();
            }
            ClientEvent::Skipped(cause) => self.violation(format_args!("the zone sent {cause}")),
            ClientEvent::ChunkManifest(_) | ClientEvent::WorldInfo(_) => {
                (self.requested_from, self.decoded_terrain) = (None, OnceCell::new());
            }
            ClientEvent::ChunkData(data) if !self.has_checked_a_chunk => {
                (self.has_checked_a_chunk, self.decoded_terrain) = (true, OnceCell::new());
                if let Err(error) = Chunk::decode(data) {
                    self.violation(format_args!("an invalid chunk: {error}"));
                }
            }
            ClientEvent::ChunkData(_) | ClientEvent::ChunkPatch(_) => {
                _ = self.decoded_terrain.take()
            }
            _ => {}
        }
    }

    fn react(&mut self, event: ClientEvent) -> Result<(), SendError> {
        match (event, self.stage) {
            (ClientEvent::Authenticated(_), _) => {
                let deadline = self.now + JOIN_TIMEOUT;
                (self.stage, self.alarm) =
                    (Stage::Joining { deadline, has_selected: false }, Some(deadline));
                self.client.send(GetMasterCmsg {})?;
            }
            (ClientEvent::Masters(masters), Stage::Joining { deadline, has_selected: false }) => {
                let Some(master) = masters.master.first() else {
                    return self.create_master(&masters);
                };
                self.stage = Stage::Joining { deadline, has_selected: true };
                self.client.send(SelectMasterCmsg { master_id: master.master_id })?;
                self.ask_for_self()?;
            }
            (ClientEvent::OperationSuccess(_), Stage::Joining { has_selected: false, .. }) => {
                self.client.send(GetMasterCmsg {})?;
            }
            (ClientEvent::OperationError(error), Stage::Joining { has_selected: false, .. }) => {
                let code =
                    error.code().map_or_else(|e| e.to_string(), |code| code.as_str_name().into());
                self.finish(PlayerEvent::Failed(format!("could not get a character: {code}")));
            }
            (ClientEvent::OwnEntity(own), Stage::Joining { .. }) => {
                self.stage = Stage::Playing { own_id: own.master_entity_id };
                self.alarm = Some(self.now + self.script.pause(&self.entities));
                self.events.push_back(PlayerEvent::Joined);
                self.client.ping(self.now)?;
            }
            (ClientEvent::RoundTrip(time), _) => {
                self.events.push_back(PlayerEvent::RoundTrip(time))
            }
            (ClientEvent::Disconnected { reason: DisconnectReason::Logout }, _) => {
                self.finish(PlayerEvent::Left)
            }
            (ClientEvent::Disconnected { reason }, _) => {
                if let DisconnectReason::ConnectFailed(cause) | DisconnectReason::Transport(cause) =
                    reason
                {
                    self.close_cause = Some(cause);
                }
                self.finish(PlayerEvent::Failed(reason.to_string()));
            }
            _ => {}
        }
        Ok(())
    }

    fn on_alarm(&mut self) -> Result<(), SendError> {
        match self.stage {
            Stage::Joining { deadline, .. } if deadline <= self.now => {
                self.finish(PlayerEvent::Failed("the zone did not let it into the world".into()));
            }
            Stage::Joining { .. } => self.ask_for_self()?,
            Stage::Playing { own_id } if !self.is_frozen => {
                let sent = self.script.act(&mut self.client, &self.entities, own_id);
                self.alarm = Some(self.now + self.script.pause(&self.entities));
                sent?;
            }
            _ => {}
        }
        Ok(())
    }

    fn create_master(&mut self, masters: &Master) -> Result<(), SendError> {
        self.client.send(CreateMasterCmsg {
            name: format!("Bot{}", self.seed % 1_000_000_000),
            spawn_point_id: masters.spawn_points.first().map_or(0, |point| point.id),
            ..Default::default()
        })
    }

    fn ask_for_self(&mut self) -> Result<(), SendError> {
        self.alarm = Some(self.now + ASK_AGAIN);
        self.client.send(GetSelfCmsg {})
    }

    fn square(&self) -> Option<Square> {
        let Stage::Playing { own_id } = self.stage else {
            return None;
        };
        self.entities.get(own_id)?.position().map(Square::of)
    }

    fn check(&mut self, sent: Result<(), SendError>) {
        match sent {
            // The session has just ended, and its own event says why.
            Ok(()) | Err(SendError::NotAuthenticated) => {}
            Err(error) => self.finish(PlayerEvent::Failed(error.to_string())),
        }
    }

    fn violation(&mut self, what: impl ToString) {
        self.events.push_back(PlayerEvent::Violation(what.to_string()));
    }

    fn finish(&mut self, last_event: PlayerEvent) {
        (self.stage, self.alarm) = (Stage::Over, None);
        self.client.disconnect(self.now);
        self.events.push_back(last_event);
    }

    fn compare(&self, world: &World) -> Result<(), String> {
        let (Stage::Playing { own_id }, Some(centre)) = (self.stage, self.square()) else {
            return Err("it is not in the world".into());
        };
        world.compare_entities(own_id, &self.entities)?;
        let terrain = self.decoded_terrain.get_or_init(|| {
            let mut terrain = self.terrain.clone();
            terrain.decode(usize::MAX);
            terrain
        });
        world.compare_terrain(own_id, terrain, |pos| is_needed(centre, pos))
    }
}

impl Machine for Bot {
    type Event = PlayerEvent;

    fn transport(&self) -> Transport {
        self.client.transport()
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        if input == Input::Timeout && self.alarm.take_if(|alarm| *alarm <= self.now).is_some() {
            let sent = self.on_alarm();
            self.check(sent);
        }
        self.client.handle(now, input);
        self.play();
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.client.poll_transmit(now, buf)
    }

    fn poll_event(&mut self) -> Option<PlayerEvent> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        let waiting = (!self.events.is_empty()).then_some(self.now);
        Instant::earliest([waiting, self.alarm, self.client.poll_timeout()])
    }
}

impl Player for Bot {
    type Server = World;

    fn freeze(&mut self) {
        self.is_frozen = true;
    }

    fn leave(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.client.disconnect(now);
        self.play();
    }

    fn messages_received(&self) -> u64 {
        self.client.messages_received()
    }

    fn has_played(&self) -> bool {
        self.has_played
    }

    fn close_cause(&self) -> Option<CloseCause> {
        self.close_cause
    }

    fn difference_from(&self, server: &World) -> Option<String> {
        self.compare(server).err()
    }
}

fn is_needed(centre: Square, pos: ChunkPos) -> bool {
    centre.distance(Square(pos.x, pos.y)) <= CHUNK_REACH
}
