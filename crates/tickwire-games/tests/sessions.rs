//! What all sessions share, written once on core's traits and run for each protocol.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use tickwire_core::session::{Ending, SessionClient, SessionServer};
use tickwire_core::{Input, Instant, Link, Machine, Peer, Solo};
use tickwire_sim::{Conditions, Host, Sim};

const ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)), 7000);
const SEATS: usize = 3;

trait Protocol {
    type Server: SessionServer + 'static;
    type Client: SessionClient + 'static;

    /// The smallest thing that a player may send again and again.
    const PING: &[u8];
    /// How a client hears of a kick, and of a shutdown.
    const TOLD: [Ending; 2] = [Ending::Kicked, Ending::ShutDown];

    /// One with [`SEATS`] seats.
    fn server() -> Self::Server;

    fn client(now: Instant, number: usize) -> Self::Client;

    /// Lets everyone in, if the server asks.
    fn answer(_: &mut Self::Server, _: Instant, _: <Self::Server as Machine>::Event) {}
}

macro_rules! test_each {
    ($($module:ident: $protocol:ident { $($test:ident),* })*) => {$(
        mod $module {$(
            #[test]
            fn $test() {
                super::$test::<super::$protocol>();
            }
        )*}
    )*};
}

test_each! {
    bnet: Bnet { both_ends_learn_why, a_flood_ends_only_its_sender, the_silent_take_no_seat }
    arena: Arena { both_ends_learn_why, a_flood_ends_only_its_sender, the_silent_take_no_seat }
    ronin: Ronin { both_ends_learn_why, a_flood_ends_only_its_sender, the_silent_take_no_seat }
    scene: Scene { both_ends_learn_why, a_flood_ends_only_its_sender, the_silent_take_no_seat }
    rtype: Rtype { both_ends_learn_why, a_flood_hardly_reaches_the_game }
}

fn both_ends_learn_why<P: Protocol>() {
    let mut game = Game::<P>::new();
    let [leaver, kicked, last] = [(); SEATS].map(|()| game.join());
    let peers = game.peers();
    assert!(peers.len() == SEATS && game.sim[last].is_member());
    let late = game.join();
    assert_eq!(game.ending_of(late), Some(Ending::Full));
    assert!(matches!(game.endings[..], [(_, Ending::Full)]));
    game.endings.clear();

    let now = game.sim.now();
    game.sim[leaver].disconnect(now);
    game.run();
    let now = game.sim.now();
    assert!(game.sim[game.server].kick_peer(now, peers[1]));
    assert!(!game.sim[game.server].kick_peer(now, peers[1]));
    assert_eq!(game.peers(), peers[2..]);
    game.sim[game.server].shut_down(now);
    game.run();

    let expected = peers.into_iter().zip([Ending::Left, Ending::Kicked, Ending::ShutDown]);
    assert_eq!(game.endings, expected.collect::<Vec<_>>());
    assert_eq!(game.ending_of(leaver), Some(Ending::Left));
    assert_eq!([game.ending_of(kicked), game.ending_of(last)], P::TOLD.map(Some));
    assert!(game.peers().is_empty() && !game.sim[last].is_member());
    assert_eq!(game.sim.violations(), []);
}

fn a_flood_ends_only_its_sender<P: Protocol>() {
    let mut game = Game::<P>::new();
    let [flooder, other] = [(); 2].map(|()| game.join());
    let peer = game.peers()[0];
    game.flood(peer);
    assert_eq!(game.endings, [(peer, Ending::Flooding)]);
    assert_eq!(game.ending_of(flooder), Some(Ending::Flooding));
    assert!(game.sim[other].is_member());
}

/// With no connection to end, what is over the rate is ignored.
fn a_flood_hardly_reaches_the_game<P: Protocol>() {
    let mut game = Game::<P>::new();
    game.join();
    let events = game.flood(game.peers()[0]);
    assert!((1..2_000).contains(&events), "{events}");
}

fn the_silent_take_no_seat<P: Protocol>() {
    let mut game = Game::<P>::new();
    let silent = (1_000..1_100).map(Peer::connection);
    for peer in silent.clone() {
        game.sim[game.server].handle(Instant::ZERO, Input::Opened(peer, Link::new(ADDRESS)));
    }
    let players = [(); SEATS].map(|()| game.join());
    assert!(players.iter().all(|&player| game.sim[player].is_member()));
    assert_eq!((game.peers().len(), &game.endings[..]), (SEATS, &[][..]));
    (0..30).for_each(|_| game.run());
    assert!(game.endings.iter().map(|(peer, _)| *peer).eq(silent));
}

struct Game<P: Protocol> {
    sim: Sim,
    server: Host<Solo<P::Server>>,
    clients: usize,
    endings: Vec<(Peer, Ending)>,
}

impl<P: Protocol> Game<P> {
    fn new() -> Self {
        let mut sim = Sim::new(1, Conditions::default().latency(Duration::from_millis(10)));
        Self { server: sim.listen(ADDRESS, P::server()), sim, clients: 0, endings: Vec::new() }
    }

    fn join(&mut self) -> Host<Solo<P::Client>> {
        self.clients += 1;
        let client = self.sim.dial(ADDRESS, P::client(self.sim.now(), self.clients));
        self.run();
        client
    }

    /// Runs for half a second.
    fn run(&mut self) {
        for _ in 0..10 {
            self.step(Duration::from_millis(50));
        }
    }

    /// Gives how many events the server had.
    fn step(&mut self, duration: Duration) -> usize {
        self.sim.run_for(duration);
        let (events, now) = (self.sim.take_events(self.server), self.sim.now());
        let count = events.len();
        for event in events {
            self.endings.extend(P::Server::ended(&event));
            P::answer(&mut self.sim[self.server], now, event);
        }
        count
    }

    /// Gives the server 200,000 pings in two seconds, and counts its events.
    fn flood(&mut self, peer: Peer) -> usize {
        let each_step = |_| {
            let now = self.sim.now();
            for _ in 0..100 {
                self.sim[self.server].handle(now, Input::data(peer, P::PING));
            }
            self.step(Duration::from_millis(1))
        };
        (0..2_000).map(each_step).sum()
    }

    fn peers(&self) -> Vec<Peer> {
        let server = &self.sim[self.server];
        let peers: Vec<_> = server.members().map(|(_, peer)| peer).collect();
        assert_eq!(peers.len(), server.member_count());
        peers
    }

    fn ending_of(&mut self, client: Host<Solo<P::Client>>) -> Option<Ending> {
        self.sim.take_events(client).last().and_then(P::Client::ended)
    }
}

struct Bnet;

impl Protocol for Bnet {
    type Server = bnet_session::Zone;
    type Client = bnet_session::Client;

    const PING: &[u8] = b"\0\0\0\x03\xc2\x07\0";

    fn server() -> Self::Server {
        Self::Server::new(bnet_session::ZoneConfig::default().max_clients(SEATS))
    }

    fn client(_: Instant, number: usize) -> Self::Client {
        let mut client = Self::Client::default();
        client.connect(number.to_string()).unwrap();
        client
    }

    fn answer(zone: &mut Self::Server, now: Instant, event: bnet_session::ZoneEvent) {
        if let bnet_session::ZoneEvent::TokenPresented { peer, token, .. } = event {
            zone.accept(now, peer, token.expose().parse().unwrap()).unwrap();
        }
    }
}

struct Arena;

impl Protocol for Arena {
    type Server = arena_session::Server;
    type Client = arena_session::Client;

    const PING: &[u8] = b"\x04\0\0\0\0\0\0\0\0";

    fn server() -> Self::Server {
        Self::Server::new(arena_session::ServerConfig::default().max_clients(SEATS))
    }

    fn client(now: Instant, number: usize) -> Self::Client {
        let mut client = Self::Client::new(Default::default());
        client.connect(now, &number.to_string()).unwrap();
        client
    }
}

struct Ronin;

impl Protocol for Ronin {
    type Server = ronin_session::Server;
    type Client = ronin_session::Client;

    /// An envelope of no known case.
    const PING: &[u8] = b"";

    fn server() -> Self::Server {
        Self::Server::new(ronin_session::ServerConfig::new([1; 32]).max_clients(SEATS))
    }

    fn client(now: Instant, number: usize) -> Self::Client {
        let credentials = ronin_session::Credentials::new(number.to_string(), "open sesame");
        Self::Client::new(now, Default::default(), credentials, [0; 32])
    }

    fn answer(lobby: &mut Self::Server, now: Instant, event: ronin_session::ServerEvent) {
        use ronin_session::{Answer, PlayerId, Query};

        let ronin_session::ServerEvent::Ask { request, query } = event else { return };
        let answer = match query {
            Query::CheckCredentials { credentials, .. } => {
                Answer::Identified(PlayerId(credentials.name().parse().unwrap()))
            }
            Query::CheckOut(_) => Answer::CheckedOut { name: "Ada".into(), characters: vec![] },
            Query::Write(..) => Answer::Written,
        };
        lobby.answer(now, request, answer).unwrap();
    }
}

struct Scene;

impl Protocol for Scene {
    type Server = scene_sync::Server;
    type Client = scene_sync::Client;

    const PING: &[u8] = b"\x04\0";

    fn server() -> Self::Server {
        Self::Server::new(Default::default(), scene_sync::ServerConfig::v2().max_clients(SEATS))
    }

    fn client(now: Instant, _: usize) -> Self::Client {
        Self::Client::new(now, Default::default(), scene_sync::ClientConfig::v2(), "").unwrap()
    }

    fn answer(server: &mut Self::Server, _: Instant, event: scene_sync::ServerEvent) {
        if let scene_sync::ServerEvent::Hello { client, .. } = event {
            server.accept(client).unwrap();
        }
    }
}

struct Rtype;

impl Protocol for Rtype {
    type Server = rtype_session::Server;
    type Client = rtype_session::Client;

    /// An INPUT with no number, which is never taken for a repeat.
    const PING: &[u8] = b"\x05\x08\0\0\0\0\0\x08";
    const TOLD: [Ending; 2] = [Ending::Other; 2];

    fn server() -> Self::Server {
        let config = rtype_session::ServerConfig::new(rtype_packets::Dialect::Released, [1; 32]);
        Self::Server::new(config.max_clients(SEATS))
    }

    fn client(now: Instant, _: usize) -> Self::Client {
        let config = rtype_session::ClientConfig::new(rtype_packets::Dialect::Released);
        let mut client = Self::Client::new(config);
        client.connect(now, ADDRESS.into(), "Ada".parse().unwrap()).unwrap();
        client
    }
}
