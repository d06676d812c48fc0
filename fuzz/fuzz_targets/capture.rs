//! The capture reader: any bytes as a file, and any segments of a known stream as a connection.

#![no_main]

#[allow(dead_code, unused_imports)]
#[path = "../../crates/tickwire/src/capture/mod.rs"]
mod capture;

use std::collections::BTreeSet;
use std::io::{self, Read};

use capture::{Closure, Ends, Error, Event, Observer, Side, Time, Transport};
use etherparse::PacketBuilder;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    read_as_a_file(data);
    read_as_segments(data);
});

/// The outcome must not depend on how the reads fall.
fn read_as_a_file(data: &[u8]) {
    let [whole, piecemeal] = [usize::MAX, 3].map(|step| {
        let mut log = Log::default();
        let result = capture::read(Trickle { data, step }, &mut log);
        assert_eq!(log.open, 0, "a connection was never closed");
        assert!(log.bytes <= data.len(), "more bytes came out than went in");
        (log.lines, result.map(|report| (report.packets, report.cut_at)).map_err(|e| e.to_string()))
    });
    assert_eq!(whole, piecemeal);
}

/// Each pair of bytes is the start and length of a segment. Exactly the bytes that were sent must
/// come out, in order, with gaps for the rest.
fn read_as_segments(data: &[u8]) {
    let Some((&before_wrap, segments)) = data.split_first() else { return };
    let first = u32::from(before_wrap).wrapping_neg();
    let stream: Vec<u8> = (0..300).map(|offset| (offset % 251) as u8).collect();
    let mut file = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 1 << 16, 101].map(u32::to_le_bytes).concat();
    let tcp = |seq| PacketBuilder::ipv4([10, 0, 0, 2], [10, 0, 0, 1], 64).tcp(40001, 8090, seq, 1);
    let mut record = |segment: etherparse::PacketBuilderStep<etherparse::TcpHeader>,
                      bytes: &[u8]| {
        let length = segment.size(bytes.len()) as u32;
        file.extend([0, 0, length, length].map(u32::to_le_bytes).concat());
        segment.write(&mut file, bytes).unwrap();
    };
    record(tcp(first.wrapping_sub(1)).syn(), &[]);
    let mut expected = vec![None; stream.len()];
    for pair in segments.chunks_exact(2).take(64) {
        let range = usize::from(pair[0])..usize::from(pair[0]) + usize::from(pair[1] % 40);
        record(tcp(first.wrapping_add(pair[0].into())), &stream[range.clone()]);
        range.for_each(|offset| expected[offset] = Some(stream[offset]));
    }
    record(tcp(first.wrapping_add(stream.len() as u32)).fin(), &[]);

    let mut log = Log { stream: Some(Vec::new()), ..Log::default() };
    capture::read(&file[..], &mut log).unwrap();
    assert_eq!(log.stream, Some(expected));
}

#[derive(Default)]
struct Log {
    lines: Vec<String>,
    adopted: BTreeSet<u16>,
    open: usize,
    bytes: usize,
    /// If wanted, every byte of the stream, with `None` for a missing one.
    stream: Option<Vec<Option<u8>>>,
}

impl Observer for Log {
    /// Whether each side has ended.
    type State = [bool; 2];
    type Error = Error;

    fn comment(&mut self, text: &str) -> Result<(), Error> {
        self.lines.push(text.into());
        Ok(())
    }

    fn serves(&self, _: Transport, port: u16) -> bool {
        port.is_multiple_of(2) || self.adopted.contains(&port)
    }

    fn adopts(&mut self, ends: Ends, payload: &[u8], is_raw_ip: bool) -> Result<bool, Error> {
        assert!(!self.serves(ends.transport, ends.server.port()));
        Ok(is_raw_ip && payload[0] == 1 && self.adopted.insert(ends.server.port()))
    }

    fn open(&mut self, ends: Ends) -> [bool; 2] {
        assert!(self.serves(ends.transport, ends.server.port()));
        self.open += 1;
        [false; 2]
    }

    fn event(
        &mut self,
        ended: &mut [bool; 2],
        time: Time,
        from: Side,
        event: Event<'_>,
    ) -> Result<(), Error> {
        assert!(!ended[from as usize], "{event:?} follows the end of its stream");
        assert!(!matches!(event, Event::Bytes([]) | Event::Gap { length: 0, .. }));
        ended[from as usize] = matches!(event, Event::Finished | Event::Reset);
        if let Event::Bytes(bytes) | Event::Datagram(bytes) = event {
            self.bytes += bytes.len();
        }
        match (&mut self.stream, event) {
            (Some(stream), Event::Bytes(bytes)) => stream.extend(bytes.iter().copied().map(Some)),
            (Some(stream), Event::Gap { length, .. }) => stream.extend((0..length).map(|_| None)),
            _ => self.lines.push(format!("{time:?} {from:?} {event:?}")),
        }
        Ok(())
    }

    fn weight(_: &[bool; 2]) -> usize {
        // So that a few connections reach the limit for all.
        10 << 20
    }

    fn cut_short(&mut self) {}

    fn close(&mut self, _: [bool; 2], why: Closure) -> Result<(), Error> {
        self.open -= 1;
        self.lines.push(format!("{why:?}"));
        Ok(())
    }
}

struct Trickle<'a> {
    data: &'a [u8],
    step: usize,
}

impl Read for Trickle<'_> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let length = buf.len().min(self.step);
        self.data.read(&mut buf[..length])
    }
}
