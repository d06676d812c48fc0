//! Who gets into a battle.

use ronin_session::*;
use tickwire_core::{Input, Instant, Machine};

use crate::support::*;

const NOW: Instant = Instant::ZERO;

/// Brings a client in, and gives what it then hears.
fn join(server: &mut BattleServer, index: usize, ticket: u8) -> Option<BattleClientEvent> {
    let mut client =
        BattleClient::new(NOW, ClientConfig::default(), Ticket::from_bytes([ticket; 16]));
    client.handle(NOW, opened(index));
    server.handle(NOW, opened(index));
    server.handle(NOW, Input::data(peer(index), transmits(&mut client).remove(0).1.unwrap()));
    let ours = transmits(server).into_iter().filter(|(to, _)| *to == peer(index));
    ours.filter_map(|it| it.1)
        .for_each(|bytes| client.handle(NOW, Input::data(peer(index), bytes)));
    client.poll_event()
}

fn host(server: &mut BattleServer, index: usize, ticket: u8) -> Option<BattleClientEvent> {
    server.host(NOW, Ticket::from_bytes([ticket; 16]), peer(index));
    join(server, index, ticket)
}

#[test]
fn a_used_or_foreign_ticket_is_refused_and_the_battle_goes_on() {
    let refused = Some(BattleClientEvent::Disconnected {
        reason: DisconnectReason::Remote(Reason::BadTicket),
    });
    let server = &mut BattleServer::new(ClientConfig::default());
    assert_eq!(host(server, 0, 1), None);
    assert_eq!(join(server, 1, 2), refused);
    assert_eq!(join(server, 2, 1), Some(BattleClientEvent::Started));
    assert_eq!(join(server, 3, 1), refused);
    assert_eq!(server.broadcast("still on".into()), Ok(()));
    server.stop(NOW);
    assert_eq!(join(server, 4, 1), refused);
    host(server, 5, 2);
    assert_eq!(join(server, 6, 1), refused);
}

#[test]
fn a_guest_may_come_before_the_lobbys_word_and_after_a_crowd() {
    let server = &mut BattleServer::new(ClientConfig::default());
    (10..30).for_each(|stranger| server.handle(NOW, opened(stranger)));
    assert_eq!(join(server, 1, 7), None);
    assert_eq!(host(server, 0, 7), Some(BattleClientEvent::Started));
}
