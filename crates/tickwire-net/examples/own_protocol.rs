//! A protocol of your own: a dice server and its client, in the simulator and then over TCP.
//!
//! The client sends a byte, the number of sides, and the server answers with a byte, the roll.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::time::Duration;

use tickwire_core::bytes::{BufMut, BytesMut};
use tickwire_core::{CloseCause, Delivery, Input, Instant, Machine, Peer, Transmit, Transport};
use tickwire_net::Driver;
use tickwire_sim::{Conditions, Sim};

/// Rolls for any number of peers. A peer's newer question replaces one that is not yet answered,
/// so that one who never reads cannot fill the memory.
#[derive(Default)]
struct Server {
    now: Instant,
    questions: BTreeMap<Peer, u8>,
    blocked: BTreeSet<Peer>,
    /// Randomness would come from a seed. These dice only count.
    rolls: u8,
}

impl Server {
    fn next_to_answer(&self) -> Option<Peer> {
        self.questions.keys().copied().find(|peer| !self.blocked.contains(peer))
    }
}

impl Machine for Server {
    type Event = ();

    fn transport(&self) -> Transport {
        Transport::Stream
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        match input {
            // A stream comes in pieces of any size. Longer messages need `bnet_frame`, or the like.
            Input::Data(peer, bytes) => self.questions.extend(bytes.last().map(|&it| (peer, it))),
            Input::Blocked(peer) => _ = self.blocked.insert(peer),
            Input::Writable(peer) => _ = self.blocked.remove(&peer),
            Input::Closed(peer, _) => {
                _ = (self.questions.remove(&peer), self.blocked.remove(&peer))
            }
            _ => {}
        }
    }

    fn poll_transmit(&mut self, _: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        let (peer, sides) = self.questions.remove_entry(&self.next_to_answer()?)?;
        self.rolls = self.rolls.wrapping_add(1);
        buf.put_u8(self.rolls % sides.max(1) + 1);
        Some(Transmit::send(peer, Delivery::Reliable))
    }

    fn poll_event(&mut self) -> Option<()> {
        None
    }

    /// While output waits, the deadline is now.
    fn poll_timeout(&self) -> Option<Instant> {
        self.next_to_answer().map(|_| self.now)
    }
}

/// Asks once, and ends with one event.
enum Client {
    Dialling,
    Asking(Peer, Instant),
    Waiting { deadline: Instant },
    Reporting(Result<u8, CloseCause>, Instant),
    Done,
}

impl Machine for Client {
    type Event = Result<u8, CloseCause>;

    fn transport(&self) -> Transport {
        Transport::Stream
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        *self = match (&*self, input) {
            (Self::Reporting(..) | Self::Done, _) => return,
            (Self::Dialling, Input::Opened(peer, _)) => Self::Asking(peer, now),
            (Self::Waiting { .. }, Input::Data(_, bytes)) if !bytes.is_empty() => {
                Self::Reporting(Ok(bytes[0]), now)
            }
            (Self::Waiting { deadline }, Input::Timeout) if *deadline <= now => {
                Self::Reporting(Err(CloseCause::TimedOut), now)
            }
            // A dial that failed is a `Closed` with no `Opened`.
            (_, Input::Closed(_, cause)) => Self::Reporting(Err(cause), now),
            _ => return,
        };
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        let Self::Asking(peer, _) = *self else { return None };
        *self = Self::Waiting { deadline: now + Duration::from_secs(10) };
        buf.put_u8(6);
        Some(Transmit::send(peer, Delivery::Reliable))
    }

    fn poll_event(&mut self) -> Option<Self::Event> {
        let Self::Reporting(roll, _) = *self else { return None };
        *self = Self::Done;
        Some(roll)
    }

    fn poll_timeout(&self) -> Option<Instant> {
        match *self {
            Self::Asking(_, at) | Self::Waiting { deadline: at } | Self::Reporting(_, at) => {
                Some(at)
            }
            Self::Dialling | Self::Done => None,
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let (mut sim, address) = (Sim::new(1, Conditions::default().loss(0.2)), "192.0.2.1:7".parse()?);
    sim.listen(address, Server::default());
    let client = sim.dial(address, Client::Dialling);
    sim.run_for(Duration::from_secs(30));
    assert_eq!(sim.take_events(client), [Ok(2)]);
    assert_eq!(sim.violations(), []);

    let mut server = Driver::listen("127.0.0.1:0", Server::default()).await?;
    let address = server.local_addr().ok_or("the server is not bound")?;
    let mut client = Driver::connect(address, Client::Dialling).await?;
    tokio::select! {
        roll = client.next_event() => println!("rolled {}", roll.ok_or("no answer")??),
        _ = server.next_event() => return Err("the server stopped".into()),
    }
    Ok(())
}

#[test]
fn runs_to_its_end() {
    main().unwrap();
}
