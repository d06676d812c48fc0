//! The records of a pcap or pcapng file, read one at a time.
//!
//! pcap-parser parses each record. The buffering is ours, because its readers expect the whole
//! header from the first read of a pipe, and drop I/O errors.

use std::io::{self, BufRead, BufReader, Read};

use pcap_parser::{
    Block, EPB_MAGIC, IDB_MAGIC, InterfaceDescriptionBlock, OptionCode, PcapHeader, SHB_MAGIC,
    SPB_MAGIC,
};

use super::{Error, Foreign, Time, links};

/// Far above any snap length in use, and small enough that a damaged length costs little.
const MAX_RECORD: usize = 16 << 20;
const MAX_INTERFACES: usize = 1 << 16;
const SECTION_HEADER: [u8; 4] = [0x0a, 0x0d, 0x0d, 0x0a];
/// The Packet Block, which the Enhanced Packet Block has replaced.
const OLD_PACKET: u32 = 2;
const NANOS: i128 = 1_000_000_000;

pub(super) struct Records<R> {
    source: Source<R>,
    format: Format,
    clock: Clock,
}

pub(super) enum Record<'a> {
    Frame(Frame<'a>),
    /// The start of a pcapng section, with its comments.
    Section(Vec<String>),
    Other,
}

/// A packet with its link header.
pub(super) struct Frame<'a> {
    pub(super) time: Time,
    pub(super) link_type: u16,
    /// Which interface saw it, if the file has several.
    pub(super) interface: Option<u32>,
    pub(super) bytes: &'a [u8],
    /// How many more bytes it had on the wire.
    pub(super) snapped: usize,
}

impl<R: Read> Records<R> {
    pub(super) fn new(input: R) -> Result<Self, Error> {
        let input = BufReader::with_capacity(256 << 10, input);
        let mut source = Source { input, record: Vec::new(), offset: 0, cut: false, taken: false };
        source.fill(4)?;
        let format = match source.record[..] {
            [] => return Err(Error::Empty),
            _ if starts_as_pcap(&source.record) => Format::PcapHeader,
            _ if starts_like(&source.record, &SECTION_HEADER) => Format::Pcapng(Section::default()),
            _ => {
                source.fill(Foreign::HEAD_LEN)?;
                return Err(Foreign::of(&source.record).map_or(Error::NotACapture, Error::Foreign));
            }
        };
        Ok(Self { source, format, clock: Clock::default() })
    }

    /// The next record, or `None` at the end of the file or of its whole records.
    pub(super) fn next(&mut self) -> Result<Option<Record<'_>>, Error> {
        match self.format {
            Format::PcapHeader => {
                let Some((_, bytes)) = self.source.take(24)? else { return Ok(None) };
                let (_, header) =
                    pcap_parser::parse_pcap_header(bytes).map_err(|_| Error::NotACapture)?;
                if !links::is_supported(link_type(&header)) {
                    return Err(Error::LinkType(link_type(&header)));
                }
                self.format = Format::Pcap(header);
                Ok(Some(Record::Other))
            }
            Format::Pcap(ref header) => next_packet(header, &mut self.source, &mut self.clock),
            Format::Pcapng(ref mut section) => section.next(&mut self.source, &mut self.clock),
        }
    }

    pub(super) fn cut_at(&self) -> Option<u64> {
        self.source.cut.then_some(self.source.offset)
    }
}

/// Whether these bytes, however few, are how a pcap file starts.
pub(crate) fn starts_as_pcap(head: &[u8]) -> bool {
    let magics = [0xa1b2_c3d4_u32, 0xa1b2_3c4d, 0xa1b2_cd34].into_iter();
    magics
        .flat_map(|magic| [magic.to_le_bytes(), magic.to_be_bytes()])
        .any(|magic| starts_like(head, &magic))
}

fn starts_like(head: &[u8], magic: &[u8]) -> bool {
    head.iter().zip(magic).all(|(a, b)| a == b)
}

enum Format {
    PcapHeader,
    Pcap(PcapHeader),
    Pcapng(Section),
}

/// The upper half of the field describes the frame check sequence.
fn link_type(header: &PcapHeader) -> u16 {
    header.network.0 as u16
}

fn next_packet<'a>(
    header: &PcapHeader,
    source: &'a mut Source<impl Read>,
    clock: &mut Clock,
) -> Result<Option<Record<'a>>, Error> {
    let Some(head) = source.peek::<12>()? else { return Ok(None) };
    let captured = word(&head[8..], header.is_bigendian());
    let head_length = if header.is_modified_format() { 24 } else { 16 };
    let Some((offset, bytes)) = source.take(captured.saturating_add(head_length))? else {
        return Ok(None);
    };
    let (_, packet) = if header.is_modified_format() {
        pcap_parser::parse_pcap_frame_modified(bytes)
    } else if header.is_bigendian() {
        pcap_parser::parse_pcap_frame_be(bytes)
    } else {
        pcap_parser::parse_pcap_frame(bytes)
    }
    .map_err(|_| Error::Damaged { offset, cause: "it is not a packet" })?;
    let unit = if header.is_nanosecond_precision() { 1 } else { 1_000 };
    Ok(Some(Record::Frame(Frame {
        time: clock.at(i128::from(packet.ts_sec) * NANOS + i128::from(packet.ts_usec) * unit),
        link_type: link_type(header),
        interface: None,
        bytes: packet.data,
        snapped: (packet.origlen as usize).saturating_sub(captured),
    })))
}

#[derive(Default)]
struct Section {
    big_endian: bool,
    interfaces: Vec<Interface>,
}

impl Section {
    fn next<'a>(
        &mut self,
        source: &'a mut Source<impl Read>,
        clock: &mut Clock,
    ) -> Result<Option<Record<'a>>, Error> {
        let Some(head) = source.peek::<12>()? else { return Ok(None) };
        if head[..4] == SECTION_HEADER {
            *self = Self { big_endian: head[8] == 0x1a, interfaces: Vec::new() };
        }
        let length = word(&head[4..], self.big_endian);
        let Some((offset, bytes)) = source.take(length.max(12))? else { return Ok(None) };
        let damaged = |cause| Error::Damaged { offset, cause };
        // pcap-parser trusts the lengths of some kinds of block, so it gets only those that we use.
        if length < 12 || word(&bytes[length - 4..], self.big_endian) != length {
            return Err(damaged("its lengths do not agree"));
        }
        let kind = word(&head, self.big_endian) as u32;
        if ![SHB_MAGIC, IDB_MAGIC, EPB_MAGIC, SPB_MAGIC, OLD_PACKET].contains(&kind) {
            return Ok(Some(Record::Other));
        }
        let interface = |id: u32| {
            self.interfaces.get(id as usize).ok_or(damaged("its interface was never described"))
        };
        let frame = |time, id: u32, padded: &'a [u8], captured: u32, length: u32| {
            let bytes = padded.get(..captured as usize).unwrap_or(padded);
            Ok::<_, Error>(Record::Frame(Frame {
                time,
                link_type: interface(id)?.link_type,
                interface: (self.interfaces.len() > 1).then_some(id),
                bytes,
                snapped: (length as usize).saturating_sub(bytes.len()),
            }))
        };
        if kind == OLD_PACKET {
            // pcap-parser lacks it. It is as its successor, but the interface takes only 16 bits.
            let data = bytes.get(28..length - 4).ok_or(damaged("its lengths do not agree"))?;
            let [ids, high, low, captured, on_wire] =
                [8, 12, 16, 20, 24].map(|at| word(&bytes[at..], self.big_endian) as u32);
            let id = if self.big_endian { ids >> 16 } else { ids & 0xffff };
            let time = clock.at(interface(id)?.nanos(high, low));
            return frame(time, id, data, captured, on_wire).map(Some);
        }
        let parse =
            if self.big_endian { pcap_parser::parse_block_be } else { pcap_parser::parse_block_le };
        let (_, block) = parse(bytes).map_err(|_| damaged("its lengths do not agree"))?;
        Ok(Some(match block {
            Block::EnhancedPacket(packet) => {
                let time = clock.at(interface(packet.if_id)?.nanos(packet.ts_high, packet.ts_low));
                frame(time, packet.if_id, packet.data, packet.caplen, packet.origlen)?
            }
            Block::SimplePacket(packet) => {
                let captured = packet.origlen.min(interface(0)?.snap_length);
                frame(clock.latest, 0, packet.data, captured, packet.origlen)?
            }
            Block::InterfaceDescription(_) if self.interfaces.len() == MAX_INTERFACES => {
                return Err(damaged("its section has over 65,536 interfaces"));
            }
            Block::InterfaceDescription(block) => {
                self.interfaces.push(Interface::new(&block, self.big_endian));
                Record::Other
            }
            Block::SectionHeader(block) => Record::Section(
                (block.options.iter())
                    .filter(|option| option.code == OptionCode::Comment)
                    .filter_map(|option| option.as_str().ok().map(str::to_owned))
                    .collect(),
            ),
            _ => Record::Other,
        }))
    }
}

struct Interface {
    link_type: u16,
    snap_length: u32,
    ticks_per_second: i128,
    epoch: i128,
}

impl Interface {
    fn new(block: &InterfaceDescriptionBlock<'_>, big_endian: bool) -> Self {
        // pcap-parser refuses binary resolutions, and reads every offset as little-endian.
        let base: i128 = if block.if_tsresol & 0x80 == 0 { 10 } else { 2 };
        let offset = if big_endian { block.if_tsoffset.swap_bytes() } else { block.if_tsoffset };
        Self {
            link_type: block.linktype.0 as u16,
            snap_length: if block.snaplen == 0 { u32::MAX } else { block.snaplen },
            ticks_per_second: base.saturating_pow(u32::from(block.if_tsresol & 0x7f)),
            epoch: i128::from(offset) * NANOS,
        }
    }

    /// The time since the Unix epoch, from the two halves of a timestamp.
    fn nanos(&self, high: u32, low: u32) -> i128 {
        let ticks = i128::from(high) << 32 | i128::from(low);
        self.epoch + ticks * NANOS / self.ticks_per_second
    }
}

#[derive(Default)]
struct Clock {
    first: Option<i128>,
    latest: Time,
}

impl Clock {
    fn at(&mut self, nanos: i128) -> Time {
        let elapsed = nanos - *self.first.get_or_insert(nanos);
        self.latest = Time(elapsed.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        self.latest
    }
}

/// Collects one record at a time, and never waits for a byte beyond it.
struct Source<R> {
    input: BufReader<R>,
    record: Vec<u8>,
    offset: u64,
    cut: bool,
    /// Whether `record` has been handed out.
    taken: bool,
}

impl<R: Read> Source<R> {
    fn peek<const N: usize>(&mut self) -> io::Result<Option<[u8; N]>> {
        self.fill(N)?;
        Ok(self.record.first_chunk().copied())
    }

    /// The offset and bytes of the current record, given its length.
    fn take(&mut self, length: usize) -> Result<Option<(u64, &[u8])>, Error> {
        if length > MAX_RECORD {
            return Err(Error::Damaged { offset: self.offset, cause: "it claims over 16 MiB" });
        }
        self.fill(length)?;
        self.taken = !self.cut;
        Ok(self.taken.then_some((self.offset, &self.record)))
    }

    fn fill(&mut self, length: usize) -> io::Result<()> {
        if std::mem::take(&mut self.taken) {
            self.offset += self.record.len() as u64;
            self.record.clear();
        }
        while self.record.len() < length && !self.cut {
            let available = match self.input.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result?,
            };
            if available.is_empty() {
                self.cut = !self.record.is_empty();
                break;
            }
            let wanted = available.len().min(length - self.record.len());
            self.record.extend_from_slice(&available[..wanted]);
            self.input.consume(wanted);
        }
        Ok(())
    }
}

fn word(bytes: &[u8], big_endian: bool) -> usize {
    let bytes = [bytes[0], bytes[1], bytes[2], bytes[3]];
    (if big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) }) as usize
}
