//! What the world does with each request.
//!
//! Questions are answered at once, and hits and chat go out at once. A walk, a logout or a request
//! for chunks is only noted, and the ticks carry it out while the seat is busy. A path is cut at
//! its first step that cannot be walked. A request that this game does not have gets an error, and
//! the session goes on.

use std::time::Duration;

use bnet_proto::v2::*;
use rand::RngExt;

use super::World;
use super::avatar::{Avatar, MAX_HEALTH, Seat, seat_of};
use super::seats;
use super::view::View;
use crate::bnet::ground::{Square, VIEW_RADIUS};

const MAX_PATH_TILES: usize = 1_024;
const MAX_CHAT_BYTES: usize = 1_024;
const ATTACK_RANGE: u64 = 64;
const LOGOUT_COUNTDOWN: Duration = Duration::from_secs(20);

/// The refusal becomes an `operation_error`.
type Outcome = Result<(), OpError>;

const REFUSED: OpError = OpError::RequestRefused;

impl World {
    pub(super) fn on_request(&mut self, seat: Seat, message: Message) {
        let outcome = match message {
            Message::GetMaster(_) => self.list_masters(seat),
            Message::SelectMaster(choice) => self.enter_world(seat, choice.master_id),
            Message::CreateMaster(_) => Err(OpError::MasterMaxMastersReached),
            Message::GetSelf(_) => self.describe_self(seat),
            Message::GetInventory(_) => {
                self.answer(seat, vec![InventoryComponentSmsg::default().into()])
            }
            Message::GetSkills(_) => self.answer(seat, vec![SkillListSmsg::default().into()]),
            Message::ChunkRequest(request) => self.queue_chunks(seat, &request.chunks),
            Message::MoveActiveEntity(_) | Message::AttackEntity(_) if self.is_frozen => {
                Err(REFUSED)
            }
            Message::MoveActiveEntity(request) => self.walk(seat, request),
            Message::AttackEntity(request) => self.attack(seat, request),
            Message::ChatCmsg(request) => self.chat(seat, request),
            Message::RequestLogout(_) => self.start_logout(seat),
            _ => Err(REFUSED),
        };
        if let Err(code) = outcome {
            self.send(seat, OperationError { code: code.into(), args: Vec::new() });
        }
    }

    pub(super) fn stop(&mut self, seat: Seat) {
        if let Some(avatar) = self.seats.avatar_mut(seat).filter(|avatar| !avatar.path.is_empty()) {
            (avatar.path, avatar.stride, avatar.changed.path) = (Default::default(), 0, true);
            self.changed.insert(seat);
        }
    }

    fn home(&self, seat: Seat) -> Vec3 {
        let (x, y) = seats::home(seat);
        self.ground.tile(x, y).expect("every home is on the map")
    }

    /// An account has one character, whose id is the account's.
    fn list_masters(&mut self, seat: Seat) -> Outcome {
        let guest = &self.seats[seat];
        let master = MasterInfo {
            master_id: guest.account_id,
            name: guest.name.clone(),
            level: 1,
            position: Some(guest.avatar.as_ref().map_or(self.home(seat), |avatar| avatar.tile)),
            ..Default::default()
        };
        let masters =
            Master { max_available_master_slots: 1, master: vec![master], ..Default::default() };
        self.send(seat, masters);
        Ok(())
    }

    fn enter_world(&mut self, seat: Seat, master_id: u64) -> Outcome {
        if self.seats.avatar(seat).is_some() {
            return Ok(());
        }
        if master_id != self.seats[seat].account_id {
            return Err(OpError::MasterNotOwned);
        }
        let tile = self.home(seat);
        let (view, manifest) = View::open(Square::of(tile), &self.ground);
        self.counts.entered += 1;
        self.counts.present += 1;
        self.seats[seat].avatar = Some(Avatar::new(self.counts.entered, seat, tile, view));
        self.seats.relocate(seat, None, Some(Square::of(tile)));
        self.busy.insert(seat);
        self.changed.insert(seat);
        self.send(
            seat,
            WeatherSmsg { region_id: 1, temperature_celsius: 18.0, ..Default::default() },
        );
        self.send(seat, OwnedBestiasSmsg::default());
        self.send(seat, manifest);
        Ok(())
    }

    fn describe_self(&mut self, seat: Seat) -> Outcome {
        let avatar = self.seats.avatar(seat).ok_or(REFUSED)?;
        let (master_entity_id, private) = (avatar.entity_id, avatar.private_components());
        let master_id = self.seats[seat].account_id;
        self.send(seat, SelfSmsg { master_id, master_entity_id, available_bestias: Vec::new() });
        self.answer(seat, private)
    }

    /// Sends a player some of its private components, in a batch of tick 0.
    fn answer(&mut self, seat: Seat, mut components: Vec<Component>) -> Outcome {
        let guest = &mut self.seats[seat];
        let avatar = guest.avatar.as_mut().ok_or(REFUSED)?;
        // Before its first tick the entity is new to its player, so all of it comes, look first.
        if let Err(index) = avatar.seen.binary_search(&avatar.entity_id) {
            avatar.seen.insert(index, avatar.entity_id);
            components = avatar.appearance(&guest.name, true);
        }
        let updates = vec![avatar.update(components)];
        self.send(seat, StateBatchSmsg { server_tick: 0, updates });
        Ok(())
    }

    fn queue_chunks(&mut self, seat: Seat, chunks: &[ChunkPos]) -> Outcome {
        if let Some(avatar) = self.seats.avatar_mut(seat) {
            for pos in chunks.iter().filter(|pos| pos.z == 0) {
                avatar.view.request(Square(pos.x, pos.y));
            }
            self.busy.insert(seat);
        }
        Ok(())
    }

    fn walk(&mut self, seat: Seat, request: MoveActiveEntity) -> Outcome {
        let avatar = self.seats.avatar_mut(seat).ok_or(REFUSED)?;
        avatar.logout_at = None;
        let wanted = request.path.unwrap_or_default();
        let is_extension = request.append && wanted.first.is_some();
        let kept = if is_extension { avatar.path.len() } else { 0 };
        let mut last = avatar.path.back().filter(|_| is_extension).copied().unwrap_or(avatar.tile);
        let walkable = wanted.tiles().take(MAX_PATH_TILES - kept).map_while(|tile| {
            last = self.ground.tile(tile.x, tile.y).filter(|&tile| distance(last, tile) == 1)?;
            Some(last)
        });
        let steps: Vec<_> = walkable.collect();
        if !steps.is_empty() {
            avatar.path.truncate(kept);
            avatar.path.extend(steps);
            avatar.changed.path = true;
            self.counts.moves += 1;
            self.changed.insert(seat);
            self.busy.insert(seat);
        } else if !is_extension {
            self.stop(seat);
        }
        Ok(())
    }

    fn attack(&mut self, seat: Seat, request: AttackEntityCmsg) -> Outcome {
        let attacker = self.seats.avatar(seat).ok_or(REFUSED)?;
        let (source_entity_id, from) = (attacker.entity_id, attacker.tile);
        let AttackEntityCmsg { entity_id, used_attack_id, skill_level } = request;
        let attack_id = used_attack_id.try_into().map_err(|_| REFUSED)?;
        let is_target = |target: &&mut Avatar| {
            target.entity_id == entity_id
                && entity_id != source_entity_id
                && distance(from, target.tile) <= ATTACK_RANGE
        };
        let target = self.seats.avatar_mut(seat_of(entity_id)).filter(is_target).ok_or(REFUSED)?;
        let damage = self.rng.random_range(5..=20);
        // Nobody dies here: a blow that would kill restores.
        target.health = if target.health > damage { target.health - damage } else { MAX_HEALTH };
        target.changed.health = true;
        let square = target.square();
        self.changed.insert(seat_of(entity_id));
        self.counts.hits += 1;
        let r#type = DamageType::Normal.into();
        let hit = DamageEntitySmsg {
            entity_id,
            source_entity_id,
            attack_id,
            damage,
            div: 1,
            skill_level,
            r#type,
        };
        self.broadcast(self.seats.holders(square).collect(), hit);
        Ok(())
    }

    fn chat(&mut self, seat: Seat, request: ChatCmsg) -> Outcome {
        let speaker = self.seats.avatar(seat).ok_or(REFUSED)?;
        if request.text.is_empty() || request.text.len() > MAX_CHAT_BYTES {
            return Err(REFUSED);
        }
        let hearers = match request.mode() {
            Ok(Mode::Public) => {
                let square = speaker.square();
                let is_in_earshot =
                    |other: &Avatar| other.square().distance(square) <= VIEW_RADIUS as u32;
                let near = self.seats.near(square);
                near.filter(|(_, other)| is_in_earshot(other)).map(|(seat, _)| seat).collect()
            }
            Ok(Mode::Whisper) => {
                let target = request.target_player_name.and_then(|name| self.seats.named(&name));
                let target = target.filter(|&seat| self.seats.avatar(seat).is_some());
                vec![target.ok_or(OpError::ChatWhisperTargetUnavailable)?]
            }
            Ok(Mode::Command) => return Err(OpError::ChatCommandUnknown),
            _ => return Err(REFUSED),
        };
        let chat = ChatSmsg {
            text: request.text,
            mode: request.mode,
            sender_name: Some(self.seats[seat].name.clone()),
            sender_entity_id: Some(speaker.entity_id),
        };
        self.counts.chats += 1;
        self.broadcast(hearers, chat);
        Ok(())
    }

    fn start_logout(&mut self, seat: Seat) -> Outcome {
        let avatar = self.seats.avatar_mut(seat).ok_or(REFUSED)?;
        avatar.logout_at.get_or_insert(self.now + LOGOUT_COUNTDOWN);
        self.busy.insert(seat);
        self.stop(seat);
        Ok(())
    }
}

/// In king's moves, whatever the heights.
fn distance(a: Vec3, b: Vec3) -> u64 {
    a.x.abs_diff(b.x).max(a.y.abs_diff(b.y))
}
