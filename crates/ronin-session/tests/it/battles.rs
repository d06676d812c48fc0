//! Two whole players and a lobby, in the simulator.

use std::time::Duration;

use ronin_session::*;
use tickwire_core::Solo;
use tickwire_sim::{Conditions, Host, Sim};

use crate::support::{PASSWORD, address, config, usual_answer};

struct Pair {
    sim: Sim,
    lobby: Host<Solo<Server>>,
    players: [Host<Participant>; 2],
}

impl Pair {
    /// Player 0 has invited player 1, who has just said yes.
    fn new(seed: u64, link: Conditions) -> Self {
        let mut sim = Sim::new(seed, link.latency(Duration::from_millis(20)));
        let lobby = sim.listen(address(9), Server::new(config()));
        let players = [1, 2].map(|id| {
            let credentials = Credentials::new(id.to_string(), PASSWORD);
            let node = Participant::new(
                sim.now(),
                ClientConfig::default(),
                address(9),
                credentials,
                [0; 32],
            );
            sim.add(address(id).ip(), node)
        });
        let mut pair = Self { sim, lobby, players };
        pair.run(5);
        pair.agree();
        pair
    }

    fn agree(&mut self) {
        self.player(0).lobby_mut().invite(PlayerId(2)).unwrap();
        self.run(3);
        let id = self.player(1).lobby().invitations().next().unwrap().id;
        self.player(1).lobby_mut().accept(id).unwrap();
    }

    fn player(&mut self, index: usize) -> &mut Participant {
        &mut self.sim[self.players[index]]
    }

    /// Gives what each player saw of its battle meanwhile.
    fn run(&mut self, seconds: u64) -> [Vec<String>; 2] {
        let end = self.sim.now() + Duration::from_secs(seconds);
        while self.sim.step(end) {
            for event in self.sim.take_events(self.lobby) {
                if let (ServerEvent::Ask { request, query }, now) = (event, self.sim.now()) {
                    self.sim[self.lobby].answer(now, request, usual_answer(&query)).unwrap();
                }
            }
        }
        assert_eq!(self.sim.violations(), []);
        self.players
            .map(|player| self.sim.take_events(player).into_iter().filter_map(describe).collect())
    }
}

fn describe(event: ParticipantEvent) -> Option<String> {
    match event {
        ParticipantEvent::Lobby(ClientEvent::BattleBegan(it)) => {
            Some(format!("{:?} {}", it.role, it.attempt))
        }
        ParticipantEvent::Lobby(ClientEvent::BattleEnded(_, reason)) => Some(format!("{reason:?}")),
        ParticipantEvent::Lobby(_) => None,
        event => Some(format!("{event:?}")),
    }
}

#[test]
fn both_see_every_event_in_order_before_the_end() {
    for seed in 0..10 {
        let mut pair = Pair::new(seed, Conditions::default().loss(0.2));
        assert_eq!(pair.run(5), [["Host 1", "Started"], ["Guest 1", "Started"]]);
        pair.player(0).command("a".into()).unwrap();
        pair.player(1).command("b".into()).unwrap();
        assert_eq!(pair.run(3)[0], [r#"Command(Host, b"a")"#, r#"Command(Guest, b"b")"#]);
        assert_eq!(pair.player(1).broadcast("no".into()), Err(SendError::NoBattle));
        assert_eq!(
            pair.player(0).broadcast(vec![0; MAX_PAYLOAD_LEN + 1].into()),
            Err(SendError::TooLarge)
        );

        (0..50).for_each(|number| pair.player(0).broadcast(vec![number].into()).unwrap());
        let now = pair.sim.now();
        pair.player(0).finish(now).unwrap();
        let [host, guest] = pair.run(10);
        assert_eq!((host.len(), &*host[50], &host), (51, "Finished", &guest));
    }
}

#[test]
fn a_guest_who_cannot_reach_the_host_swaps_roles_with_a_new_ticket() {
    let mut pair = Pair::new(0, Conditions::default());
    pair.sim.partition(address(1).ip(), address(2).ip());
    pair.run(7);
    let first = pair.player(0).lobby().battle().unwrap().ticket;
    assert_eq!(pair.run(2), [["Guest 2"], ["Host 2"]]);
    assert_ne!(pair.player(0).lobby().battle().unwrap().ticket, first);
    pair.sim.heal(address(1).ip(), address(2).ip());
    assert_eq!(pair.run(60), [["Started"], ["Started"]]);
}

#[test]
fn after_the_swap_fails_too_both_are_back_in_the_lobby() {
    let mut pair = Pair::new(0, Conditions::default());
    pair.sim.partition(address(1).ip(), address(2).ip());
    assert_eq!(
        pair.run(17),
        [["Host 1", "Guest 2", "Unreachable"], ["Guest 1", "Host 2", "Unreachable"]]
    );
    pair.sim.heal(address(1).ip(), address(2).ip());
    pair.agree();
    assert_eq!(pair.run(5), [["Host 1", "Started"], ["Guest 1", "Started"]]);
}

#[test]
fn whoever_remains_is_back_in_the_lobby() {
    for dropped in 0..3 {
        let mut pair = Pair::new(0, Conditions::default());
        pair.run(2);
        match pair.players.get(dropped) {
            Some(&player) => pair.sim.crash(player),
            None => pair.sim.partition(address(1).ip(), address(2).ip()),
        }
        pair.run(21);
        for other in (0..2).filter(|&other| other != dropped) {
            assert_eq!(pair.player(other).lobby().state(), ClientState::InLobby);
        }
    }
}
