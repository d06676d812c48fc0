//! Turns each connection's bytes into messages, for the views and the summaries.
//!
//! A connection's port suggests its protocol, and the client's first message confirms that or names
//! another. Streams are then cut into frames. Each message is decoded once for all the views, and
//! is also played to a client machine if a summary is wanted. A gap or a bad message shows as an
//! error in its place, and reading goes on.

use std::fmt::Display;
use std::io::{ErrorKind, Read};
use std::rc::Rc;

use anyhow::{Context, Error, Result, bail};
use bnet_frame::{FrameError, PREFIX_LEN};
use tickwire_core::CloseCause;

use super::frames::{Frames, HEAD_LEN, Piece};
use super::selection::{Selection, Service, Services};
use super::summary::{Summary, Tally};
use super::unread::{RAISE_SNAP, Unread};
use super::view::{Content, Entry, View};
use crate::capture::{self, Closure, Ends, Event, Foreign, Observer, Side, Time, Transport};
use crate::output::Output;
use crate::protocol::Decoder;

/// A capture with a short snap length has a gap in every packet.
const MAX_WARNINGS: u64 = 20;

pub(crate) struct Dissector<'a> {
    services: Services,
    views: Vec<Box<dyn View + 'a>>,
    summaries: Option<Box<dyn FnMut(Summary) -> Result<()> + 'a>>,
    out: &'a Output,
    unread: Unread,
    connections: u64,
    warnings: u64,
    is_cut_short: bool,
    /// The latest time seen on any connection.
    now: Time,
}

pub(crate) struct Connection {
    frames: [Frames; 2],
    talk: Talk,
    stage: Stage,
}

#[derive(PartialEq)]
enum Stage {
    /// Only its port says what it carries.
    Expected,
    Reading,
    /// It carries a protocol that the user did not ask for.
    Ignored,
}

/// All of a connection but its frames, which are borrowed while a message is shown.
struct Talk {
    /// `None` for a raw stream.
    ends: Option<Ends>,
    service: Service,
    decoder: Box<dyn Decoder>,
    tally: Option<Tally>,
    time: Time,
}

impl<'a> Dissector<'a> {
    /// Warnings go to `out`'s standard error.
    pub(crate) fn new(selection: Selection, out: &'a Output) -> Result<Self> {
        let (services, views) = (Services::new(selection)?, Vec::new());
        Ok(Self {
            services,
            views,
            summaries: None,
            out,
            unread: Unread::default(),
            connections: 0,
            warnings: 0,
            is_cut_short: false,
            now: Time::default(),
        })
    }

    /// Calls `receive` with the summary of each connection, once it is over.
    pub(crate) fn on_summary(&mut self, receive: impl FnMut(Summary) -> Result<()> + 'a) {
        self.summaries = Some(Box::new(receive));
    }

    pub(super) fn add_view(&mut self, view: Box<dyn View + 'a>) {
        self.views.push(view);
    }

    pub(crate) fn read_capture(mut self, input: impl Read) -> Result<()> {
        let report = capture::read(input, &mut self);
        if self.connections > 0 {
            self.finish_views()?;
        }
        let report = report?;
        if self.warnings > MAX_WARNINGS {
            self.out.remark(format_args!("warning: and {} more", self.warnings - MAX_WARNINGS));
        }
        self.unread.explain(&report, &self.services, self.connections > 0, self.out)
    }

    /// Reads one direction of a framed stream, with no addresses and no times.
    pub(super) fn read_stream(mut self, mut input: impl Read) -> Result<()> {
        let mut buffer = Vec::new();
        input
            .by_ref()
            .take(PREFIX_LEN as u64)
            .read_to_end(&mut buffer)
            .context("reading failed")?;
        let length = buffer.first_chunk().map_or(0, |prefix| u32::from_be_bytes(*prefix) as usize);
        let (_, service) = self.services.iter().next().context("no protocol to read")?;
        let limit = service.codec.frame_limit();
        if buffer.is_empty() {
            bail!(capture::Error::Empty);
        } else if length > limit {
            let error = FrameError::TooLarge { len: length, limit };
            input.take(Foreign::HEAD_LEN as u64).read_to_end(&mut buffer)?;
            if let Some(packed @ Foreign::Packed { .. }) = Foreign::of(&buffer) {
                bail!("{packed}");
            }
            bail!("it is not a stream of frames: at offset 0, {error}; for a capture, drop --raw");
        }
        input.by_ref().take(length.min(HEAD_LEN) as u64).read_to_end(&mut buffer)?;
        let head = buffer.get(PREFIX_LEN..).unwrap_or_default();
        let from = service.codec.recognize(length, head).unwrap_or(Side::Server);
        let mut connection = self.connect(None, service.clone());
        let mut count = buffer.len();
        buffer.resize(64 << 10, 0);
        while count > 0 {
            self.event(&mut connection, Time::default(), from, Event::Bytes(&buffer[..count]))?;
            count = loop {
                match input.read(&mut buffer) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    result => break result.context("reading failed")?,
                }
            };
        }
        self.close(connection, Closure::Over)?;
        self.finish_views()
    }

    fn connect(&self, ends: Option<Ends>, service: Service) -> Connection {
        let decoder = service.codec.clone().decoder();
        let tally = self.summaries.is_some().then(|| Tally::new(service.codec.clone().replay()));
        let talk = Talk { ends, service, decoder, tally, time: Time::default() };
        Connection { frames: [Frames::new(), Frames::new()], talk, stage: Stage::Expected }
    }

    /// Settles a connection's protocol by the first thing that happens on it.
    fn settle(&mut self, connection: &mut Connection, from: Side, event: Event<'_>) -> Result<()> {
        if let (Some(ends), Side::Client, Event::Bytes(first) | Event::Datagram(first)) =
            (connection.talk.ends, from, event)
        {
            self.unread.check_opening(ends, first, self.out);
            let expected = connection.talk.service.clone();
            let Some(service) = self.services.confirm(expected, first, self.out)? else {
                self.unread.note(ends, first, self.services.greeted(ends.transport, first)?);
                self.connections -= 1;
                connection.stage = Stage::Ignored;
                return Ok(());
            };
            if !Rc::ptr_eq(&service.codec, &connection.talk.service.codec) {
                *connection = self.connect(Some(ends), service);
            }
        }
        connection.stage = Stage::Reading;
        Ok(())
    }

    fn finish_views(&mut self) -> Result<()> {
        self.views.iter_mut().try_for_each(|view| view.finish())
    }

    fn piece(&mut self, talk: &mut Talk, from: Side, piece: Piece<'_>) -> Result<()> {
        match piece {
            Piece::Frame(bytes) => self.message(talk, from, bytes, PREFIX_LEN + bytes.len()),
            Piece::Remainder(count) => {
                let cause =
                    format!("the capture starts inside a frame; bytes passed over: {count}");
                self.error(talk, from, count, &cause)
            }
            Piece::Failure(error @ FrameError::TooLarge { .. }) => {
                let cause = format!("{error}, so the rest of this stream is not read");
                self.warn(talk, from, &cause);
                self.error(talk, from, 0, &cause)
            }
            Piece::Failure(error) => self.error(talk, from, 0, &error.to_string()),
        }
    }

    fn message(&mut self, talk: &mut Talk, from: Side, bytes: &[u8], size: usize) -> Result<()> {
        if let Some(tally) = &mut talk.tally {
            tally.message(from, bytes, size);
        }
        if self.views.is_empty() {
            return Ok(());
        }
        match talk.decoder.decode(from, bytes) {
            Ok(message) => self.show(talk, from, size, Content::Message(&message)),
            Err(error) => {
                let (cause, may_be_secret) =
                    (&format!("{error:#}"), talk.service.codec.has_secrets());
                self.show(talk, from, size, Content::Error { cause, bytes, may_be_secret })
            }
        }
    }

    /// Stands in for a message that is not there to decode.
    fn error(&mut self, talk: &mut Talk, from: Side, size: usize, cause: &str) -> Result<()> {
        if let Some(tally) = &mut talk.tally {
            tally.error(from, size);
        }
        self.show(talk, from, size, Content::Error { cause, bytes: &[], may_be_secret: false })
    }

    fn show(&mut self, talk: &Talk, from: Side, size: usize, content: Content<'_>) -> Result<()> {
        let (ends, protocol) = (talk.ends, talk.service.protocol);
        let entry = Entry { time: ends.map(|_| talk.time), ends, protocol, from, size, content };
        self.views.iter_mut().try_for_each(|view| view.show(&entry))
    }

    fn warn(&mut self, talk: &Talk, from: Side, text: impl Display) {
        self.warnings += u64::from(!self.is_cut_short);
        if self.is_cut_short || self.warnings > MAX_WARNINGS {
            return;
        }
        let place = talk.ends.map_or(String::new(), |Ends { client, server, .. }| {
            format!("at {:.6} s, {client} {} {server}: ", talk.time.seconds(), from.arrow())
        });
        self.out.remark(format_args!("warning: {place}{text}"));
    }
}

impl Observer for Dissector<'_> {
    type State = Connection;
    type Error = Error;

    fn comment(&mut self, text: &str) -> Result<()> {
        self.services.comment(text, self.out)
    }

    fn serves(&self, transport: Transport, port: u16) -> bool {
        self.services.get(transport, port).is_some()
    }

    fn adopts(&mut self, ends: Ends, payload: &[u8], is_raw_ip: bool) -> Result<bool> {
        let greeted = self.services.greeted(ends.transport, payload)?;
        // Recordings are raw IP. In any other capture, the user chooses among the servers.
        if is_raw_ip
            && let Some(protocol) = greeted
            && self.services.adopt(protocol, ends, payload, self.out)?
        {
            return Ok(true);
        }
        self.unread.note(ends, payload, greeted);
        if is_raw_ip && self.services.are_recorded() {
            self.unread.note_recorded(ends);
        }
        Ok(false)
    }

    fn open(&mut self, ends: Ends) -> Connection {
        self.connections += 1;
        let service = self.services.get(ends.transport, ends.server.port());
        self.connect(Some(ends), service.expect("only served ports are opened").clone())
    }

    fn event(
        &mut self,
        connection: &mut Connection,
        time: Time,
        from: Side,
        event: Event<'_>,
    ) -> Result<()> {
        if connection.stage == Stage::Expected {
            self.settle(connection, from, event)?;
        }
        if connection.stage == Stage::Ignored {
            return Ok(());
        }
        let (frames, talk) = (&mut connection.frames[from as usize], &mut connection.talk);
        talk.time = time;
        self.now = self.now.max(time);
        if let Some(tally) = &mut talk.tally {
            tally.advance(time);
            match event {
                Event::MidStream => tally.replay.joined_late(),
                Event::Gap { .. } => tally.replay.gap(),
                _ => {}
            }
        }
        match event {
            Event::Datagram(bytes) => self.message(talk, from, bytes, bytes.len()),
            Event::Bytes(bytes) => {
                let codec = talk.service.codec.clone();
                frames.push(bytes, &*codec, &mut |piece| self.piece(talk, from, piece))
            }
            Event::CutDatagram { captured, length } => {
                let cause = format!(
                    "the capture holds {captured} of the datagram's {length} bytes; {RAISE_SNAP}"
                );
                self.error(talk, from, length, &cause)
            }
            Event::MidStream => {
                frames.start_midway();
                self.warn(talk, from, "the capture starts inside this TCP stream");
                Ok(())
            }
            Event::Gap { length, snapped } => {
                frames.gap();
                let advice =
                    if snapped { RAISE_SNAP } else { "decoding resumes at the next whole frame" };
                let cause = format!("a gap in the TCP stream, bytes missing: {length}; {advice}");
                self.warn(talk, from, &cause);
                self.error(talk, from, length as usize, &cause)
            }
            Event::Finished | Event::Reset => {
                if let Some(piece) = frames.finish() {
                    self.piece(talk, from, piece)?;
                }
                let (cause, how) = match event {
                    Event::Finished => (CloseCause::Finished, "(closed)"),
                    _ => (CloseCause::Reset, "(reset)"),
                };
                if let Some(tally) = &mut talk.tally {
                    tally.closed(from, cause);
                }
                self.show(talk, from, 0, Content::End(how))
            }
        }
    }

    fn weight(Connection { frames, talk, .. }: &Connection) -> usize {
        frames.iter().map(Frames::weight).sum::<usize>()
            + talk.decoder.weight()
            + talk.tally.as_ref().map_or(0, |tally| tally.replay.weight())
    }

    fn cut_short(&mut self) {
        self.is_cut_short = true;
    }

    fn close(&mut self, connection: Connection, why: Closure) -> Result<()> {
        let Connection { frames, mut talk, stage } = connection;
        if stage == Stage::Ignored {
            return Ok(());
        }
        for (mut frames, from) in frames.into_iter().zip(Side::BOTH) {
            match frames.finish() {
                // The sender did nothing wrong: the capture merely stops.
                Some(Piece::Failure(error)) => {
                    self.warn(&talk, from, format_args!("cut short: {error}"))
                }
                Some(piece) => self.piece(&mut talk, from, piece)?,
                None => {}
            }
        }

        match (talk.tally, &mut self.summaries) {
            (Some(tally), Some(receive)) => {
                receive(tally.finish(talk.ends, talk.service.protocol, why, self.now))
            }
            _ => Ok(()),
        }
    }
}
