//! `--summary`: a connection's counts, and what its protocol's client machine made of it.

use std::io::{self, Write};

use tickwire_core::{CloseCause, Instant};

use crate::capture::{Closure, Ends, Side, Time, Transport};
use crate::output::Output;
use crate::protocol::{Protocol, Replay};
use crate::value::{Fields, Value};

/// Datagrams announce no end, and every session here gives up within this time.
const LONG_SILENCE_SECONDS: f64 = 30.0;

pub(crate) struct Summary {
    /// `None` for a raw stream.
    pub(crate) ends: Option<Ends>,
    pub(crate) protocol: Protocol,
    /// The messages that decode, in both directions.
    pub(crate) messages: u64,
    pub(crate) errors: u64,
    /// Everything else, under its JSON key.
    pub(crate) facts: Fields,
}

impl Summary {
    pub(super) fn into_value(self) -> Value {
        let mut fields = vec![
            ("client".into(), self.ends.map(|ends| Value::word(ends.client)).into()),
            ("server".into(), self.ends.map(|ends| Value::word(ends.server)).into()),
            ("protocol".into(), Value::word(self.protocol)),
            ("messages".into(), self.messages.into()),
            ("errors".into(), self.errors.into()),
        ];
        fields.extend(self.facts);
        Value::Object(fields)
    }

    pub(crate) fn print(self, mut out: &Output) -> io::Result<()> {
        match self.ends {
            Some(ends) => writeln!(out, "{}  {} -> {}", self.protocol, ends.client, ends.server)?,
            None => writeln!(out, "{}  raw stream", self.protocol)?,
        }
        let counts =
            [("messages".into(), self.messages.into()), ("errors".into(), self.errors.into())];
        for (name, value) in counts.into_iter().chain(self.facts) {
            let name = name.replace('_', " ");
            match value {
                Value::Null => {}
                Value::Object(rows)
                    if rows.iter().all(|(_, it)| matches!(it, Value::Integer(_))) =>
                {
                    let width = rows.iter().map(|(row, _)| row.len()).max().unwrap_or(0);
                    for (index, (row, value)) in rows.iter().enumerate() {
                        let (name, value) =
                            (if index == 0 { &*name } else { "" }, value.text(false).to_string());
                        writeln!(out, "  {name:<20}{row:<width$} {value:>8}")?;
                    }
                }
                value => writeln!(out, "  {name:<20}{}", value.text(false))?,
            }
        }
        writeln!(out)
    }
}

/// A summary in the making.
pub(super) struct Tally {
    pub(super) replay: Box<dyn Replay>,
    /// The first time and the latest.
    span: Option<(Time, Time)>,
    messages: u64,
    errors: u64,
    bytes: [u64; 2],
}

impl Tally {
    pub(super) fn new(replay: Box<dyn Replay>) -> Self {
        Self { replay, span: None, messages: 0, errors: 0, bytes: [0; 2] }
    }

    pub(super) fn advance(&mut self, time: Time) {
        let (_, latest) = self.span.get_or_insert((time, time));
        *latest = time.max(*latest);
    }

    pub(super) fn message(&mut self, from: Side, bytes: &[u8], size: usize) {
        let decodes = self.replay.message(self.now(), from, bytes);
        *if decodes { &mut self.messages } else { &mut self.errors } += 1;
        self.bytes[from as usize] += size as u64;
    }

    pub(super) fn error(&mut self, from: Side, size: usize) {
        self.errors += 1;
        self.bytes[from as usize] += size as u64;
    }

    pub(super) fn closed(&mut self, from: Side, cause: CloseCause) {
        self.replay.closed(self.now(), from, cause);
    }

    pub(super) fn finish(
        self,
        ends: Option<Ends>,
        protocol: Protocol,
        why: Closure,
        now: Time,
    ) -> Summary {
        let span = ends.and(self.span);
        let seconds = self.now().as_micros() as f64 / 1e6;
        let outcome = self.replay.finish();
        let silence = span.map_or(0.0, |(_, latest)| now.seconds() - latest.seconds());
        let ended = outcome.ended.unwrap_or_else(|| match why {
            Closure::Over
                if silence >= LONG_SILENCE_SECONDS && protocol.transport() == Transport::Udp =>
            {
                format!("timed out: both sides were silent for the capture's last {silence:.1} s")
            }
            Closure::Over => "still open when the capture ends".into(),
            Closure::Replaced => "a new connection took its ports".into(),
            Closure::Evicted => "not followed to its end: too many connections".into(),
        });
        let mut facts = vec![
            ("login".into(), Value::word(outcome.login)),
            ("ended".into(), Value::word(ended)),
            ("start".into(), span.map(|(first, _)| Value::F64(first.seconds())).into()),
            ("seconds".into(), span.map(|_| Value::F64(seconds)).into()),
            ("client_bytes".into(), self.bytes[Side::Client as usize].into()),
            ("server_bytes".into(), self.bytes[Side::Server as usize].into()),
        ];
        facts.extend(outcome.facts);
        Summary { ends, protocol, messages: self.messages, errors: self.errors, facts }
    }

    /// The client machine's clock, which starts with the connection.
    fn now(&self) -> Instant {
        Instant::from_micros(
            self.span.map_or(0, |(first, latest)| latest.0.abs_diff(first.0) / 1_000),
        )
    }
}
