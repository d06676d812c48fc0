//! Plays any game in the simulator, and judges the result.
//!
//! The game runs for the time that was asked for. The server and the players are then frozen, while
//! the protocol runs on over the same link. The run has converged once every player's view has
//! equalled the server's for a while, and the game has seen the least activity that it states.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Result;
use tickwire_core::{Instant, Node, Solo};
use tickwire_games::{Player, PlayerEvent, Server, ServerEvent};
use tickwire_sim::{Host, Sim};

use super::files::{Files, Wanted};
use super::{Outcome, Scenario};
use crate::output::Output;
use crate::recording::Labels;

const FIRST_PLAYER: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
/// How often events are taken and views compared.
const SLICE: Duration = Duration::from_millis(500);
const MAX_SETTLING: Duration = Duration::from_secs(30);
/// Views must stay equal this long, since a late copy of an old message could still spoil one.
const CALM: Duration = Duration::from_secs(2);
/// With turnover, one player leaves and another comes this often.
const TURNOVER: Duration = Duration::from_secs(3);

pub(super) struct Cast<'a, P: Player> {
    pub(super) address: SocketAddr,
    pub(super) labels: Labels,
    pub(super) server: P::Server,
    /// Makes the player with this number.
    pub(super) player: &'a dyn Fn(Instant, u64) -> P,
    pub(super) has_turnover: bool,
}

/// Looks at the server and the players as play starts, and after each slice of it.
pub(super) type Watch<'a, P> =
    dyn FnMut(&mut Sim, Host<Solo<<P as Player>::Server>>, &[Host<P>]) + 'a;

struct Run<'a, P: Player> {
    sim: Sim,
    server: Host<Solo<P::Server>>,
    seats: Vec<Seat<P>>,
    files: Files<'a>,
    /// Broken promises of the protocol. The simulator keeps those of the contract.
    violations: Vec<String>,
}

struct Seat<P> {
    host: Host<P>,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Joining,
    Playing,
    Dismissed,
    Failed(String),
}

impl<P: Player<Server: 'static> + Node<Event = PlayerEvent> + 'static> Cast<'_, P> {
    pub(super) fn play(
        self,
        scenario: &Scenario,
        seed: u64,
        wanted: Wanted<'_>,
        out: &Output,
    ) -> Result<Outcome> {
        self.play_watched(scenario, seed, wanted, out, None)
    }

    pub(super) fn play_watched(
        self,
        scenario: &Scenario,
        seed: u64,
        wanted: Wanted<'_>,
        out: &Output,
        mut watch: Option<&mut Watch<'_, P>>,
    ) -> Result<Outcome> {
        let mut sim = scenario.network(seed);
        let server = sim.listen(self.address, self.server);
        let files = Files::new(wanted, &self.labels)?;
        let mut run = Run { sim, server, seats: Vec::new(), files, violations: Vec::new() };
        let seat = |run: &mut Run<'_, P>| {
            let ip = player_ip(run.seats.len() as u64);
            let player = (self.player)(run.sim.now(), run.seats.len() as u64);
            run.seats.push(Seat { host: run.sim.add(ip, player), state: State::Joining });
        };
        (0..scenario.players).for_each(|_| seat(&mut run));
        run.files.server.as_ref().inspect(|_| run.sim.capture(server));
        run.files.player.as_ref().inspect(|_| run.sim.capture(run.seats[0].host));

        let end = Instant::ZERO + scenario.seconds;
        let stretch = if watch.is_some() { SLICE } else { TURNOVER };
        loop {
            if let Some(watch) = &mut watch {
                let players: Vec<_> = run.seats.iter().map(|seat| seat.host).collect();
                watch(&mut run.sim, server, &players);
            }
            if run.sim.now() >= end {
                break;
            }
            run.advance(stretch.min(end - run.sim.now()))?;
            if self.has_turnover && run.sim.now() < end && run.dismiss_one() {
                seat(&mut run);
            }
        }
        let traffic: Vec<_> = run.seats.iter().map(|seat| run.sim.traffic(seat.host)).collect();
        let player_seconds = f64::from(scenario.players) * scenario.seconds.as_secs_f64();
        let rate = |bytes: u64| (bytes as f64 / player_seconds * 10.0).round() / 10.0;

        let obstacle = run.settle()?;
        let contract = run.sim.violations().iter().map(ToString::to_string);
        let violations: Vec<_> = contract.chain(run.violations).collect();
        run.files.finish(out)?;
        Ok(Outcome {
            protocol: scenario.protocol.to_string(),
            seed,
            converged: obstacle.is_none(),
            violations: violations.len(),
            digest: format!("{:016x}", run.sim.digest()),
            upload_bytes_per_second: rate(traffic.iter().map(|it| it.sent).sum()),
            download_bytes_per_second: rate(traffic.iter().map(|it| it.received).sum()),
            feel: None,
            problem: violations
                .into_iter()
                .next()
                .or(obstacle.map(|why| format!("did not converge: {why}"))),
        })
    }
}

impl<P: Player<Server: 'static> + Node<Event = PlayerEvent> + 'static> Run<'_, P> {
    fn advance(&mut self, duration: Duration) -> Result<()> {
        self.sim.run_for(duration);
        for event in self.sim.take_events(self.server) {
            if let ServerEvent::Violation(what) = event {
                self.violations.push(format!("the server: {what}"));
            }
        }
        for (index, seat) in self.seats.iter_mut().enumerate() {
            for event in self.sim.take_events(seat.host) {
                match (event, &seat.state) {
                    (PlayerEvent::Violation(what), _) => {
                        self.violations.push(format!("player {index}: {what}"))
                    }
                    (PlayerEvent::Joined, State::Joining) => seat.state = State::Playing,
                    (PlayerEvent::Failed(why), State::Joining | State::Playing) => {
                        seat.state = State::Failed(why)
                    }
                    _ => {}
                }
            }
        }
        self.files
            .add(self.sim.take_records(self.server), self.sim.take_records(self.seats[0].host))
    }

    /// Tells the longest-present player to leave, sparing the first, whom `--plot` follows.
    fn dismiss_one(&mut self) -> bool {
        let seat = self.seats.iter_mut().skip(1).find(|seat| seat.state == State::Playing);
        let now = self.sim.now();
        seat.map(|seat| {
            seat.state = State::Dismissed;
            self.sim[seat.host].leave(now);
        })
        .is_some()
    }

    /// Freezes the world and lets the protocol catch up. Gives what is still wrong at the end.
    fn settle(&mut self) -> Result<Option<String>> {
        self.sim[self.server].freeze();
        self.seats.iter().for_each(|seat| self.sim[seat.host].freeze());
        let (limit, mut calm_since) = (self.sim.now() + MAX_SETTLING, None);
        loop {
            self.advance(SLICE)?;
            let (now, obstacle) = (self.sim.now(), self.obstacle());
            calm_since = obstacle.is_none().then(|| calm_since.unwrap_or(now));
            if now >= limit || calm_since.is_some_and(|since| now - since >= CALM) {
                return Ok(obstacle);
            }
        }
    }

    fn obstacle(&self) -> Option<String> {
        let server = &self.sim[self.server];
        let of_player = self.seats.iter().enumerate().find_map(|(index, seat)| {
            let obstacle = match &seat.state {
                State::Joining => "did not get in".into(),
                State::Failed(why) => format!("failed: {why}"),
                State::Playing => {
                    format!("sees another world: {}", self.sim[seat.host].difference_from(server)?)
                }
                State::Dismissed => return None,
            };
            Some(format!("player {index} {obstacle}"))
        });
        of_player.or_else(|| {
            let scarce = server.activity().into_iter().find(|it| it.count < it.least)?;
            Some(format!(
                "the game saw {} {}, and needs {}",
                scarce.count, scarce.name, scarce.least
            ))
        })
    }
}

/// Where the player with this number plays from.
pub(super) fn player_ip(number: u64) -> IpAddr {
    Ipv4Addr::from_bits(FIRST_PLAYER.to_bits() + number as u32).into()
}
