//! The bnet game in the simulator: bots on a bad link, and plain clients that follow the protocol.

use std::net::SocketAddr;
use std::time::Duration;

use bnet_session::terrain::Terrain;
use bnet_session::v2::batch::Change;
use bnet_session::v2::{self, Component, OpError, VanishKind, Vec3};
use bnet_session::{Client, ClientEvent, DisconnectReason, Entities, ZoneConfig};
use tickwire_core::Solo;
use tickwire_games::bnet::{Account, Bot, World};
use tickwire_games::{Player, PlayerEvent, Server, ServerEvent};
use tickwire_sim::{Conditions, Host, Sim};

const ADDRESS: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::new(192, 0, 2, 1)), 8090);

fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

fn bad_link() -> Conditions {
    Conditions::default().loss(0.2).duplicate(0.05).latency(seconds(0.1)).jitter(seconds(0.05))
}

/// A token is its account's id.
fn start(seed: u64, link: Conditions) -> (Sim, Host<Solo<World>>) {
    let mut sim = Sim::new(seed, link);
    let judge = |token: &str| token.parse().ok().map(Account::new);
    let world = sim.listen(ADDRESS, World::new(seed, ZoneConfig::default(), judge));
    (sim, world)
}

fn add_bots(sim: &mut Sim, seed: u64, count: u64) -> Vec<Host<Solo<Bot>>> {
    (1..=count).map(|id| sim.dial(ADDRESS, Bot::new(seed << 16 | id, id.to_string()))).collect()
}

fn assert_converges(seed: u64, link: Conditions, players: u64, play: f64) {
    let (mut sim, world) = start(seed, link);
    let bots = add_bots(&mut sim, seed, players);
    sim.run_for(seconds(play));
    sim[world].freeze();
    bots.iter().for_each(|&bot| sim[bot].freeze());
    let difference = |sim: &Sim| bots.iter().find_map(|&bot| sim[bot].difference_from(&sim[world]));
    for _ in 0..30 {
        sim.run_for(seconds(1.0));
        if difference(&sim).is_none() {
            break;
        }
    }
    assert_eq!(difference(&sim), None, "seed {seed}");
    assert_eq!(sim.violations(), []);
    for activity in sim[world].activity() {
        assert!(activity.count >= activity.least, "seed {seed}: {activity:?}");
        assert!(activity.least > 0 || players < 24 || play < 30.0, "{activity:?}");
    }
    assert!(sim.take_events(world).iter().all(|event| matches!(event, ServerEvent::Joined { .. })));
    for bot in bots {
        let events = sim.take_events(bot);
        assert_eq!(events[0], PlayerEvent::Joined);
        assert!(
            events[1..].iter().all(|event| matches!(event, PlayerEvent::RoundTrip(_))),
            "{events:?}"
        );
    }
}

#[test]
fn a_town_converges_on_a_bad_link() {
    (0..3).for_each(|seed| assert_converges(seed, bad_link(), 24, 30.0));
}

#[test]
fn short_long_and_lonely_runs_converge() {
    for (players, play) in [(24, 0.5), (24, 5.0), (1, 600.0), (2, 600.0)] {
        assert_converges(7, bad_link(), players, play);
    }
}

#[test]
fn a_view_that_is_cut_off_differs() {
    let (mut sim, world) = start(1, Conditions::default());
    let bots = add_bots(&mut sim, 1, 4);
    sim.run_for(seconds(2.0));
    sim.partition(world.ip(), bots[0].ip());
    sim.run_for(seconds(8.0));
    sim[world].freeze();
    sim.run_for(seconds(1.0));
    assert!(sim[bots[0]].difference_from(&sim[world]).is_some());
    assert_eq!(sim[bots[1]].difference_from(&sim[world]), None);
}

#[test]
fn bots_report_how_they_end() {
    let (mut sim, world) = start(1, Conditions::default().latency(seconds(0.05)));
    let bots = add_bots(&mut sim, 1, 2);
    let stranger = sim.dial(ADDRESS, Bot::new(0, "forged"));
    sim.run_for(seconds(1.0));
    let now = sim.now();
    sim[bots[0]].leave(now);
    sim[world].shut_down(now);
    sim.run_for(seconds(1.0));
    let joined = [PlayerEvent::Joined, PlayerEvent::RoundTrip(seconds(0.1))];
    let failed = |reason| PlayerEvent::Failed(format!("disconnected by the zone: {reason}"));
    assert_eq!(sim.take_events(bots[0]), [&joined[..], &[PlayerEvent::Left]].concat());
    assert_eq!(sim.take_events(bots[1]), [&joined[..], &[failed("SERVER_SHUTDOWN")]].concat());
    assert_eq!(sim.take_events(stranger), [failed("AUTH_FAILED")]);
    assert_eq!(sim.violations(), []);
}

/// A plain client, and what it has seen.
struct Visitor {
    host: Host<Solo<Client>>,
    id: u64,
    entities: Entities,
    terrain: Terrain,
}

impl Visitor {
    /// Joins, and gives every event up to then.
    fn join(sim: &mut Sim, account: u64) -> (Self, Vec<ClientEvent>) {
        let mut client = Client::default();
        client.connect(account.to_string()).unwrap();
        let host = sim.dial(ADDRESS, client);
        let mut visitor =
            Self { host, id: 0, entities: Entities::default(), terrain: Terrain::default() };
        let mut events = visitor.wait(sim, 0.1);
        sim[host].send(v2::GetMasterCmsg {}).unwrap();
        sim[host].send(v2::SelectMasterCmsg { master_id: account }).unwrap();
        sim[host].send(v2::GetSelfCmsg {}).unwrap();
        events.extend(visitor.wait(sim, 0.1));
        (visitor, events)
    }

    fn wait(&mut self, sim: &mut Sim, time: f64) -> Vec<ClientEvent> {
        sim.run_for(seconds(time));
        let events = sim.take_events(self.host);
        for event in &events {
            self.entities.apply(event).unwrap();
            self.terrain.apply(event);
            if let ClientEvent::OwnEntity(own) = event {
                self.id = own.master_entity_id;
            }
        }
        events
    }

    fn tile(&self) -> Vec3 {
        self.entities.get(self.id).unwrap().position().unwrap()
    }

    fn east(&self, steps: impl IntoIterator<Item = i64>) -> Vec<Vec3> {
        let here = self.tile();
        steps.into_iter().map(|step| Vec3 { x: here.x + step, y: here.y, z: -999 }).collect()
    }
}

fn pair() -> (Sim, Visitor, Visitor) {
    let (mut sim, _) = start(1, Conditions::default());
    let (mut first, second) = (Visitor::join(&mut sim, 1).0, Visitor::join(&mut sim, 2).0);
    first.wait(&mut sim, 0.0);
    (sim, first, second)
}

fn vanished(events: &[ClientEvent]) -> Vec<(u64, VanishKind)> {
    let vanish = |event: &ClientEvent| match event {
        ClientEvent::Entity { entity_id, change: Change::Vanish(how), .. } => {
            Some((*entity_id, how.kind().unwrap()))
        }
        _ => None,
    };
    events.iter().filter_map(vanish).collect()
}

#[test]
fn joining_follows_the_protocol() {
    let (mut sim, _) = start(1, Conditions::default());
    let (mut visitor, events) = Visitor::join(&mut sim, 9);
    use ClientEvent::*;
    assert!(
        matches!(
            &events[..],
            [
                Connecting,
                Connected,
                Authenticated(_),
                WorldInfo(_),
                Masters(_),
                Weather(_),
                OwnedBestias(_),
                ChunkManifest(v2::ChunkManifestSmsg { reset: true, .. }),
                OwnEntity(_),
                Entity {
                    server_tick: 0,
                    change: Change::Component(Component::MasterVisual(_)),
                    ..
                },
                ..,
                ChunkData(_),
            ]
        ),
        "{events:?}"
    );

    let mut request = visitor.terrain.poll_request().unwrap();
    assert_eq!(request.chunks.len(), 120);
    request.chunks.extend([request.chunks[0], v2::ChunkPos { x: i32::MIN, y: i32::MAX, z: 0 }]);
    sim[visitor.host].send(request).unwrap();
    let count =
        |events: Vec<_>| events.iter().filter(|event| matches!(event, ChunkData(_))).count();
    assert_eq!(count(visitor.wait(&mut sim, 0.5)), 40, "four a tick");
    assert_eq!(count(visitor.wait(&mut sim, 5.0)), 80);
    visitor.terrain.decode(usize::MAX);
    assert_eq!(visitor.terrain.chunks().count(), 121);
    assert_eq!(visitor.terrain.chunks().map(|(_, chunk)| chunk.revision()).sum::<u32>(), 2);
}

#[test]
fn a_path_is_cut_extended_and_stopped() {
    let (mut sim, mut walker, mut watcher) = pair();
    let start = walker.tile().x;
    sim[walker.host].walk(walker.east([1, 2, 4, 5])).unwrap();
    sim[walker.host].extend_walk(walker.east([3, 3, 4])).unwrap();
    walker.wait(&mut sim, 2.0);
    assert_eq!(walker.tile().x, start + 3);
    assert!((31..34).contains(&walker.tile().z));

    sim[walker.host].walk(walker.east([2, 3])).unwrap();
    sim[walker.host].walk([Vec3 { x: i64::MIN, y: i64::MAX, z: 0 }]).unwrap();
    walker.wait(&mut sim, 1.0);
    sim[walker.host].walk(walker.east(1..10)).unwrap();
    walker.wait(&mut sim, 0.5);
    sim[walker.host].stop().unwrap();
    walker.wait(&mut sim, 2.0);
    watcher.wait(&mut sim, 0.0);
    assert_eq!(walker.tile().x, start + 5);
    assert_eq!(watcher.entities.get(walker.id).unwrap().position(), Some(walker.tile()));
}

#[test]
fn walking_away_moves_the_view_and_ends_sight_and_hearing() {
    let (mut sim, mut walker, mut watcher) = pair();
    let west_edge = |terrain: &Terrain| terrain.offered().map(|pos| pos.x).min().unwrap();
    let before = west_edge(&walker.terrain);
    sim[walker.host].walk(walker.east(1..=192)).unwrap();
    assert_eq!(vanished(&walker.wait(&mut sim, 40.0)), [(watcher.id, VanishKind::OutOfSight)]);
    assert_eq!((west_edge(&walker.terrain), walker.terrain.offered().count()), (before + 6, 121));
    sim[walker.host].say("anyone?").unwrap();
    let events = watcher.wait(&mut sim, 0.1);
    assert_eq!(vanished(&events), [(walker.id, VanishKind::OutOfSight)]);
    assert!(!events.iter().any(|event| matches!(event, ClientEvent::Chat(_))));
}

#[test]
fn chat_and_blows_reach_their_audience_and_nonsense_is_refused() {
    let (mut sim, mut first, mut second) = pair();
    let client = &mut sim[first.host];
    client.say("to all").unwrap();
    client.whisper("Player2", "to one").unwrap();
    client.attack(second.id, 0, 1).unwrap();
    client.whisper("Nobody", "lost").unwrap();
    client.attack(first.id, 0, 1).unwrap();
    client.attack(u64::MAX, 0, 1).unwrap();
    client.send(v2::ChatCmsg { text: "?".into(), mode: 99, target_player_name: None }).unwrap();
    let summary = |events: Vec<ClientEvent>| -> Vec<String> {
        let line = |event| match event {
            ClientEvent::Chat(chat) => Some(format!("{}: {}", chat.sender_name?, chat.text)),
            ClientEvent::Damage(_) => Some("hit".into()),
            ClientEvent::OperationError(error) => {
                Some(error.code().map(|c: OpError| c.as_str_name()).ok()?.into())
            }
            _ => None,
        };
        events.into_iter().filter_map(line).collect()
    };
    let refused = "REQUEST_REFUSED";
    assert_eq!(
        summary(first.wait(&mut sim, 0.1)),
        ["Player1: to all", "hit", "CHAT_WHISPER_TARGET_UNAVAILABLE", refused, refused, refused]
    );
    assert_eq!(summary(second.wait(&mut sim, 0.0)), ["Player1: to all", "Player1: to one", "hit"]);
    let health: &v2::HealthComponentSmsg = first.entities.get(second.id).unwrap().get().unwrap();
    assert!(health.current < health.max);
}

#[test]
fn logout_takes_twenty_seconds_and_a_move_cancels_it() {
    let (mut sim, mut leaver, mut watcher) = pair();
    let intent = |visitor: &Visitor, id| {
        visitor.entities.get(id).unwrap().get::<v2::LogoutIntentSmsg>().copied()
    };
    sim[leaver.host].request_logout().unwrap();
    leaver.wait(&mut sim, 5.5);
    watcher.wait(&mut sim, 0.0);
    assert_eq!(intent(&leaver, leaver.id).unwrap().remaining_seconds, 15.0);
    assert_eq!(intent(&watcher, leaver.id), None);
    sim[leaver.host].walk(leaver.east([1])).unwrap();
    leaver.wait(&mut sim, 25.0);
    assert_eq!(intent(&leaver, leaver.id), None);

    sim[leaver.host].request_logout().unwrap();
    assert_eq!(vanished(&leaver.wait(&mut sim, 19.9)), []);
    let logout = ClientEvent::Disconnected { reason: DisconnectReason::Logout };
    assert_eq!(leaver.wait(&mut sim, 0.3).last(), Some(&logout));
    assert_eq!(vanished(&watcher.wait(&mut sim, 0.0)), [(leaver.id, VanishKind::Gone)]);
}

#[test]
fn the_first_48_share_a_town_and_later_ones_are_paired() {
    let (mut sim, _) = start(1, Conditions::default());
    let mut visitors: Vec<_> = (1..=52).map(|account| Visitor::join(&mut sim, account).0).collect();
    let mut in_sight = Vec::new();
    for visitor in &mut visitors {
        visitor.wait(&mut sim, 0.0);
        in_sight.push(visitor.entities.len());
    }
    assert_eq!(in_sight, [vec![48; 48], vec![2; 4]].concat());

    let now = sim.now();
    sim[visitors[0].host].disconnect(now);
    assert_eq!(vanished(&visitors[1].wait(&mut sim, 0.1)), [(visitors[0].id, VanishKind::Gone)]);
    assert_eq!(Visitor::join(&mut sim, 53).0.entities.len(), 48);
}
