//! One bnet client in a fixed-step game loop: it logs in, and prints the account's characters.
//!
//! Start the `mio_server` example first, which takes any number as a token.

use std::error::Error;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use bnet_session::{Client, ClientEvent, v2};
use tickwire_net::{Driver, Polled};

const FRAME: Duration = Duration::from_micros(16_667);

pub(crate) fn characters(zone: SocketAddr, token: &str) -> Result<v2::Master, Box<dyn Error>> {
    let mut client = Client::default();
    client.connect(token)?;
    let mut net = Polled::new(Driver::connect(zone, client))?;
    let (mut events, mut next_frame) = (Vec::new(), Instant::now());
    loop {
        net.poll(|_, event| events.push(event));
        for event in events.drain(..) {
            match event {
                ClientEvent::Authenticated(_) => net.node_mut().send(v2::GetMasterCmsg {})?,
                ClientEvent::Masters(master) => return Ok(master),
                ClientEvent::Disconnected { reason } => return Err(reason.into()),
                _ => {}
            }
        }
        // A game would update and draw here.
        net.flush();
        next_frame += FRAME;
        std::thread::sleep(next_frame.saturating_duration_since(Instant::now()));
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("{:#?}", characters(([127, 0, 0, 1], 8090).into(), "1")?);
    Ok(())
}
