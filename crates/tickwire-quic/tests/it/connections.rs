//! Opening, using and closing connections between two honest ends.

use std::net::SocketAddr;

use bytes::BytesMut;
use tickwire_core::Transport::Messages;
use tickwire_core::{
    Action, CloseCause, Delivery, Endpoint, Input, Instant, Machine, NodeInput, Peer, Solo,
    Transmit,
};
use tickwire_quic::{Layer, Quic, QuicNode, SocketRequest};
use tickwire_sim::{Conditions, Host, Nat, Sim};

use crate::toys::{Caller, Probe, Seen, pieces};
use crate::{SERVER, configs, far, ms};

type End = (Host<Solo<Probe>>, Peer);

/// A server and a client that has spoken, each with its name for the other.
fn pair(sim: &mut Sim) -> [End; 2] {
    let ends = [sim.listen(SERVER, Probe::new(Messages)), sim.dial(SERVER, Probe::new(Messages))];
    let ends = ends.map(|end| match sim.next_event(end, Instant::from_secs(9)) {
        Some(Seen::Opened(peer, _)) => (end, peer),
        other => panic!("{other:?}"),
    });
    sim[ends[1].0].send(ends[1].1, b"hello");
    assert!(matches!(sim.next_event(ends[0].0, Instant::from_secs(20)), Some(Seen::Data(..))));
    ends
}

#[test]
fn reliable_messages_cross_a_bad_link_whole_and_in_order_and_a_seed_replays() {
    let run = |seed| {
        let mut sim = Sim::over_quic(seed, far().loss(0.1).duplicate(0.05));
        let [(server, peer), (client, _)] = pair(&mut sim);
        let sent = [0, 1, 1150, 0, 5_000, 100_000, 3]
            .map(|len| (0..len).map(|at| at as u8).collect::<Vec<_>>());
        sent.iter().for_each(|message| sim[server].send(peer, message));
        sim.run_for(ms(10_000));
        assert!(pieces(&sim.take_events(client)) == sent);
        assert_eq!(sim.violations(), []);
        sim.digest()
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}

#[test]
fn a_close_delivers_what_was_sent_and_an_idle_connection_lasts() {
    let mut sim = Sim::over_quic(0, far());
    let [(server, peer), (client, its_peer)] = pair(&mut sim);
    sim.run_for(ms(120_000));
    sim[server].send(peer, &[1; 30_000]);
    sim[server].queue(peer, Action::Close, &[]);
    sim.run_for(ms(1_000));
    let seen = sim.take_events(client);
    assert!(matches!(&seen[0], Seen::Data(_, message, _) if message.len() == 30_000));
    assert_eq!(seen[1..], [Seen::Closed(its_peer, CloseCause::Finished)]);
}

#[test]
fn silence_ends_a_connection_and_a_dial() {
    let mut sim = Sim::over_quic(0, far());
    let [(server, _), (client, peer)] = pair(&mut sim);
    sim.crash(server);
    let newcomer = sim.dial(SERVER, Probe::new(Messages));
    sim.run_for(ms(11_000));
    assert!(matches!(sim.take_events(newcomer)[..], [Seen::Closed(_, CloseCause::TimedOut)]));
    assert_eq!(sim.take_events(client), []);
    sim.run_for(ms(25_000));
    assert_eq!(sim.take_events(client), [Seen::Closed(peer, CloseCause::TimedOut)]);
}

#[test]
fn a_connection_follows_a_client_to_another_network() {
    let mut sim = Sim::over_quic(0, far());
    let [(server, peer), (client, its_peer)] = pair(&mut sim);
    sim.run_for(ms(1_000));
    sim.put_behind_nat(client.ip(), [203, 0, 113, 9].into(), Nat::Symmetric);
    sim[client].send(its_peer, b"from the train");
    sim.run_for(ms(1_000));
    sim[server].send(peer, b"welcome back");
    sim.run_for(ms(1_000));
    assert_eq!(pieces(&sim.take_events(server)), ["from the train"]);
    assert_eq!(pieces(&sim.take_events(client)), ["welcome back"]);
}

#[test]
fn a_wrapped_node_listens_and_dials_on_plain_datagrams() {
    let (server_config, client_config) = configs();
    let mut sim = Sim::new(0, far());
    let server = sim.listen(SERVER, Quic::server(server_config.clone(), Probe::new(Messages)));
    let own: SocketAddr = "192.0.2.2:9000".parse().unwrap();
    let mut node = QuicNode::new(Caller::new(own));
    node.set_server(Caller::LISTENER, server_config);
    node.set_client(Caller::DIALLER, client_config);
    node.dial(SERVER, None);
    let caller = sim.add(own.ip(), node);
    sim.run_for(ms(1_000));
    assert_eq!(sim.take_events(caller), [Ok(own), Ok(SERVER)]);
    assert!(
        matches!(sim.take_events(server)[..], [Seen::Opened(_, from), Seen::Data(..)] if from == own)
    );

    let now = sim.now();
    sim[server].close(now);
    sim.run_for(ms(2_100));
    assert!(sim[server].is_closed());
    assert_eq!(sim.take_events(caller), [Err(CloseCause::Finished)]);
    assert_eq!(sim.violations(), []);
}

#[test]
fn a_new_certificate_is_for_newcomers_and_drops_nobody() {
    let (server_config, old_pin) = configs();
    let mut sim = Sim::new(0, Conditions::default());
    let server = sim.listen(SERVER, Quic::server(server_config, Probe::echoing(Messages)));
    let dial = |sim: &mut Sim, config| {
        let client = Quic::client(sim.now(), SERVER, config, Probe::new(Messages));
        let client = sim.dial(SERVER, client);
        (client, sim.next_event(client, sim.now() + ms(1_000)).unwrap())
    };
    let (early, Seen::Opened(peer, _)) = dial(&mut sim, old_pin.clone()) else { panic!() };

    let renewed = tickwire_quic::Identity::self_signed().unwrap();
    sim[server].set_server(tickwire_quic::ServerConfig::new(crate::ALPN, &renewed).unwrap());
    let new_pin = tickwire_quic::ClientConfig::pinned(crate::ALPN, renewed.fingerprint()).unwrap();
    assert!(matches!(dial(&mut sim, new_pin).1, Seen::Opened(..)));
    assert!(matches!(dial(&mut sim, old_pin).1, Seen::Closed(_, CloseCause::Untrusted)));
    sim[early].send(peer, b"still here");
    sim.run_for(ms(100));
    assert_eq!(pieces(&sim.take_events(early)), ["still here"]);
}

/// A client's layer that is driven by hand, and the one server that answers it.
struct ByHand {
    layer: Layer,
    server: Quic<Probe>,
    now: Instant,
    inputs: Vec<(Instant, Input<'static>)>,
}

impl ByHand {
    fn dial(addresses: &[SocketAddr]) -> Self {
        let (server, client) = configs();
        let mut layer = Layer::new(1);
        layer.set_client(Endpoint(0), client);
        layer.dial(Instant::ZERO, Endpoint(0), addresses);
        Self {
            layer,
            server: Quic::server(server, Probe::new(Messages)),
            now: Instant::ZERO,
            inputs: vec![],
        }
    }

    fn run_for(&mut self, millis: u64) {
        let own = |socket: u16| SocketAddr::from(([198, 18, 0, 1], 5000 + socket));
        for _ in 0..millis {
            self.now += ms(1);
            self.layer.handle_timeout(self.now);
            self.server.handle(self.now, Input::Timeout);
            while let Some(request) = self.layer.poll_socket_request() {
                if let SocketRequest::Bind(socket, address) = request {
                    self.layer.bound(socket, Ok(address), false);
                }
            }
            self.layer.flush(self.now);
            for packet in self.layer.packets().filter(|packet| packet.destination == SERVER) {
                self.server
                    .handle(self.now, Input::data(own(packet.socket.0).into(), packet.bytes));
            }
            self.layer.sent(usize::MAX);
            let mut buf = BytesMut::new();
            while let Some(transmit) = self.server.poll_transmit(self.now, &mut buf) {
                let socket =
                    tickwire_quic::SocketId(transmit.peer().address().unwrap().port() - 5000);
                self.layer.receive(self.now, socket, SERVER, None, &buf.split());
            }
            while let Some(NodeInput::Endpoint(_, input)) = self.layer.poll_input() {
                self.inputs.push((self.now, input));
            }
        }
    }
}

#[test]
fn a_silent_address_costs_a_dial_a_quarter_of_a_second() {
    let silent: SocketAddr = "[2001:db8::1]:7000".parse().unwrap();
    let mut client = ByHand::dial(&[silent, SERVER, silent]);
    client.run_for(900);
    let [(at, Input::Opened(_, link))] = client.inputs[..] else { panic!("{:?}", client.inputs) };
    assert!(
        link.address() == SERVER && (ms(250)..ms(260)).contains(&(at - Instant::ZERO)),
        "{at:?}"
    );

    let mut client = ByHand::dial(&[silent, silent]);
    client.run_for(10_400);
    assert!(matches!(client.inputs[..], [(_, Input::Closed(_, CloseCause::TimedOut))]));
    assert!(client.layer.is_idle());
}

#[test]
fn a_waiting_message_is_replaced_only_by_one_with_its_key() {
    let mut client = ByHand::dial(&[SERVER]);
    client.run_for(10);
    let (_, Input::Opened(peer, _)) = client.inputs[0] else { panic!() };
    let mut send = |key: Option<u32>, first_byte: u8, len: usize| {
        let transmit = Transmit::send(peer, Delivery::Unreliable);
        let transmit = key.map_or(transmit.clone(), |key| transmit.replacing(key));
        _ = client.layer.transmit(client.now, &transmit, &vec![first_byte; len]);
    };
    // The first has begun at once, and uses up what may leave in one go.
    for (key, len) in
        [(Some(1), 40_000), (Some(1), 2_001), (Some(2), 11), (None, 2_002), (None, 2_003)]
    {
        send(key, 9, len);
    }
    for (key, len) in [(Some(1), 2_004), (Some(2), 12), (None, 13)] {
        send(key, 9, len);
    }
    client.run_for(500);
    let events: Vec<_> = std::iter::from_fn(|| client.server.poll_event()).collect();
    let mut lens: Vec<_> = pieces(&events).iter().map(|message| message.len()).collect();
    lens.sort();
    assert_eq!(lens, [12, 13, 2_002, 2_003, 2_004, 40_000]);
}
