use std::time::{Duration, Instant};

use tickwire_core::{CloseCause, Transport};
use tickwire_net::{Driver, Polled, Recorder};

use crate::PATIENCE;
use crate::toys::{Probe, Seen};

/// Both ends share this thread, so a poll that waited for the other end would hang.
#[test]
fn a_game_loop_runs_both_ends_with_no_async_code() {
    for transport in [Transport::Stream, Transport::Datagrams] {
        let mut server =
            Polled::new(Driver::listen("127.0.0.1:0", Probe::echoing(transport))).unwrap();
        let address = server.driver().local_addr().unwrap();
        let mut client = Polled::new(Driver::connect(address, Probe::new(transport))).unwrap();
        let mut peer = (transport == Transport::Datagrams).then(|| address.into());
        client.node_mut().alarm = Some(client.now() + Duration::from_millis(20));

        let (mut echoed, mut has_rung, start) = (0, false, Instant::now());
        while echoed < 1000 || !has_rung {
            assert!(start.elapsed() < PATIENCE);
            server.poll(|_, _| {});
            client.poll(|_, event| match event {
                Seen::Opened(opened, _) => peer = Some(opened),
                Seen::Data(_, bytes, _) => echoed += bytes.len(),
                Seen::Alarm(_) => has_rung = true,
                _ => {}
            });
            if let Some(peer) = peer.take() {
                (0..100).for_each(|_| client.node_mut().send(peer, &[1; 10]));
                client.flush();
            }
        }
        assert_eq!(echoed, 1000);
    }
}

#[test]
fn one_poll_takes_more_than_one_round_of_the_runtimes_budget() {
    let mut server =
        Polled::new(Driver::listen("127.0.0.1:0", Probe::new(Transport::Datagrams))).unwrap();
    let address = server.driver().local_addr().unwrap();
    let client = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    (0..200).for_each(|_| _ = client.send_to(b"x", address).unwrap());
    std::thread::sleep(Duration::from_millis(100));
    let mut received = 0;
    server.poll(|_, _| received += 1);
    assert_eq!(received, 200);
}

#[test]
fn a_game_loop_records_and_drops_a_reader_who_stops() {
    let probe = Probe::new(Transport::Stream);
    let mut server = Polled::new(Driver::listen("127.0.0.1:0", probe)).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    server.record(Recorder::new(file.reopen().unwrap(), "").unwrap());
    server.set_stall_timeout(Duration::from_millis(200));
    let _stopped = std::net::TcpStream::connect(server.driver().local_addr().unwrap()).unwrap();
    let (mut cause, start) = (None, Instant::now());
    // The default would take 30 s.
    while cause.is_none() && start.elapsed() < Duration::from_secs(25) {
        server.poll(|driver, seen| match seen {
            Seen::Opened(peer, _) => {
                (0..400).for_each(|_| driver.node_mut().send(peer, &[7; 50_000]));
            }
            Seen::Closed(_, closed) => cause = Some(closed),
            _ => {}
        });
    }
    assert_eq!(cause, Some(CloseCause::TimedOut));
    server.close().unwrap();
    assert!(std::fs::read(file.path()).unwrap().windows(100).any(|bytes| bytes == [7; 100]));
}
