//! One bnet client on tokio: it logs in, and prints the account's characters.
//!
//! Start the `mio_server` example first, which takes any number as a token.

use std::error::Error;
use std::net::SocketAddr;

use bnet_session::{Client, ClientEvent, v2};
use tickwire_net::Driver;

pub(crate) async fn characters(
    zone: SocketAddr,
    token: &str,
) -> Result<v2::Master, Box<dyn Error>> {
    let mut client = Client::default();
    client.connect(token)?;
    let mut driver = Driver::connect(zone, client).await?;
    loop {
        match driver.next_event().await.ok_or("the connection is gone")? {
            ClientEvent::Authenticated(_) => driver.node_mut().send(v2::GetMasterCmsg {})?,
            ClientEvent::Masters(master) => return Ok(master),
            ClientEvent::Disconnected { reason } => return Err(reason.into()),
            _ => {}
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    println!("{:#?}", characters(([127, 0, 0, 1], 8090).into(), "1").await?);
    Ok(())
}
