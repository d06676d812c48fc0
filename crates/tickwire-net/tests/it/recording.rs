use std::fs::File;
use std::io::{self, Write};

use etherparse::{SlicedPacket, TransportSlice};
use pcap_file::pcapng::{Block, PcapNgReader};
use tickwire_core::Transport::Stream;
use tickwire_net::{Driver, Recorder};

use crate::toys::{Probe, Seen};
use crate::{echo_server, next};

async fn say_hello(recorder: Recorder) -> (u16, io::Result<()>) {
    let port = echo_server(Stream, "127.0.0.1:0").await.unwrap();
    let mut client = Driver::connect(("127.0.0.1", port), Probe::new(Stream)).await.unwrap();
    client.record(recorder);
    let Seen::Opened(peer, _) = next(&mut client).await else { panic!("not opened") };
    client.node_mut().send(peer, b"hello");
    assert!(matches!(next(&mut client).await, Seen::Data(..)));
    (port, client.close().await)
}

#[tokio::test]
async fn a_connection_is_recorded_as_well_formed_tcp() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (port, closed) =
        say_hello(Recorder::new(file.reopen().unwrap(), "protocol=toy").unwrap()).await;
    closed.unwrap();

    let mut reader = PcapNgReader::new(File::open(file.path()).unwrap()).unwrap();
    assert!(format!("{:?}", reader.section().options).contains("tickwire/1 protocol=toy"));
    let (mut lines, mut first) = (Vec::new(), None);
    while let Some(block) = reader.next_block() {
        let (Block::EnhancedPacket(packet), _) = block.unwrap() else { continue };
        let packet = SlicedPacket::from_ip(&packet.data).unwrap();
        let Some(TransportSlice::Tcp(tcp)) = packet.transport else { panic!("not TCP") };
        let way = if tcp.destination_port() == port { '>' } else { '<' };
        let flags = [(tcp.syn(), "S"), (tcp.fin(), "F"), (tcp.ack(), ".")];
        let flags: String = flags.iter().filter(|flag| flag.0).map(|flag| flag.1).collect();
        let at = tcp.sequence_number() - *first.get_or_insert(tcp.sequence_number());
        lines.push(format!("{way}{flags}{at}{}", str::from_utf8(tcp.payload()).unwrap()));
    }
    assert_eq!(lines, [">S0", "<S.0", ">.1", ">.1hello", "<.1hello", ">F.6", "<F.6"]);
}

struct FullDisk;

impl Write for FullDisk {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(io::ErrorKind::StorageFull.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn a_failed_recording_spares_the_session_and_is_reported_at_the_close() {
    let (_, closed) = say_hello(Recorder::new(FullDisk, "").unwrap()).await;
    assert_eq!(closed.unwrap_err().kind(), io::ErrorKind::StorageFull);
}

/// Takes nothing until its other end is dropped.
struct UnreadPipe(std::sync::mpsc::Receiver<()>);

impl Write for UnreadPipe {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        _ = self.0.recv();
        Err(io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn a_recording_that_blocks_spares_the_session_and_says_what_it_lacks() {
    let (_reader, pipe) = std::sync::mpsc::channel();
    let (_, closed) = say_hello(Recorder::new(UnreadPipe(pipe), "").unwrap()).await;
    assert!(closed.unwrap_err().to_string().ends_with("the last 4 records"));
}
