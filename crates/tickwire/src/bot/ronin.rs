//! Players who register, log in, and host battles on their lobby sockets.

use std::net::SocketAddr;

use anyhow::Result;
use ronin_session::{
    BATTLE_ALPN, ClientConfig, Credentials, LOBBY_ALPN, MAX_MESSAGE_LEN, Participant,
};
use tickwire_core::Instant;
use tickwire_games::ronin::Bot;
use tickwire_net::Driver;
use tickwire_net::quic::{self, Identity};

use super::crowd::{Crowd, Member};
use super::report::Report;
use crate::output::Output;
use crate::runtime::random;

pub(super) async fn play(
    args: &super::Args,
    crowd: Crowd,
    lobby: &[SocketAddr],
    out: &Output,
) -> Result<Report> {
    let listed = args.listed_credentials(out)?;
    let to_lobby = super::quic::config(args, LOBBY_ALPN)?.max_message_len(MAX_MESSAGE_LEN);
    let to_host = quic::ClientConfig::pinned_by_dial(BATTLE_ALPN)?.max_message_len(MAX_MESSAGE_LEN);
    // A player listens in its lobby's family, so it must know the address before it dials. If none
    // answers, each player finds that out and reports it in the usual way.
    let lobby = match lobby {
        [only] => *only,
        _ => quic::first_to_answer(lobby, to_lobby.clone()).await.unwrap_or(lobby[0]),
    };
    let join = async |member: Member| {
        let (name, password) = match &listed {
            Some(listed) => listed[member.index].clone(),
            // The account outlasts the run, so its password must be one that nobody can guess.
            None => (member.unique_name(), hex::encode(random::<16>()?)),
        };
        let credentials = Credentials::new(name, password).register(true);
        let identity = Identity::self_signed()?;
        let (config, fingerprint) = (ClientConfig::default(), identity.fingerprint().0);
        let node = Participant::new(Instant::ZERO, config, lobby, credentials, fingerprint);
        let hosting = quic::ServerConfig::new(BATTLE_ALPN, &identity)?;

        let mut driver = Driver::new(Bot::new(member.seed, node));
        driver.set_quic_client(Participant::LOBBY, to_lobby.clone());
        driver.set_quic_server(Participant::HOSTING, hosting.max_message_len(MAX_MESSAGE_LEN));
        driver.set_quic_client(Participant::VISITING, to_host.clone());
        Ok(driver)
    };
    crowd.play(join).await
}
