//! Reads a trace. `data/README.md` has the format.

use std::error::Error;
use std::ops::RangeInclusive;
use std::time::Duration;

const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
const MAX_TICKS: usize = 1 << 20;
const I16: RangeInclusive<i32> = -32_768..=32_767;
const I18: RangeInclusive<i32> = -131_072..=131_071;

/// An entity's fields. A player has only the first five.
pub type State = [i32; 7];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Cubes,
    Players,
}

pub struct Trace {
    pub subject: Subject,
    pub start: Vec<State>,
    /// The entities that change in each later tick.
    pub ticks: Vec<Vec<(usize, State)>>,
}

impl Subject {
    pub fn interval(self) -> Duration {
        match self {
            Self::Cubes => Duration::from_secs(1) / 60,
            Self::Players => Duration::from_millis(34),
        }
    }

    fn header(self) -> &'static str {
        match self {
            Self::Cubes => "tick,entity,x,y,z,largest,a,b,c",
            Self::Players => "tick,entity,x,y,z,pitch,yaw",
        }
    }

    fn ranges(self) -> &'static [RangeInclusive<i32>] {
        match self {
            Self::Cubes => &[I18, I18, 0..=16_383, 0..=3, 0..=511, 0..=511, 0..=511],
            Self::Players => &[I16; 5],
        }
    }
}

impl Trace {
    pub fn parse(bytes: &[u8]) -> Result<Self, Box<dyn Error>> {
        let mut expanded = Vec::new();
        let bytes = if bytes.starts_with(XZ_MAGIC) {
            lzma_rs::xz_decompress(&mut &*bytes, &mut expanded)?;
            &expanded
        } else {
            bytes
        };
        let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(bytes);
        let (header, subjects) = (reader.headers()?, [Subject::Cubes, Subject::Players]);
        let subject = subjects.into_iter().find(|it| it.header().split(',').eq(header));
        let expected =
            || format!("the header is not {}", subjects.map(Subject::header).join(" or "));
        let mut trace =
            Self { subject: subject.ok_or_else(expected)?, start: vec![], ticks: vec![] };
        for (row, number) in reader.deserialize().zip(1..) {
            let (tick, entity, fields): (_, _, Vec<i32>) = row?;
            trace
                .add(tick, entity, &fields)
                .map_err(|mistake| format!("row {number}: {mistake}"))?;
        }
        if trace.ticks.is_empty() { Err("nothing changes after tick 0".into()) } else { Ok(trace) }
    }

    fn add(&mut self, tick: usize, entity: usize, fields: &[i32]) -> Result<(), &'static str> {
        if !fields.iter().zip(self.subject.ranges()).all(|(field, range)| range.contains(field)) {
            return Err("a field is out of its range");
        }
        let state = std::array::from_fn(|place| fields.get(place).copied().unwrap_or(0));
        match tick {
            0 if entity == self.start.len() => self.start.push(state),
            0 => return Err("tick 0 must list the entities in order, from 0"),
            _ if entity >= self.start.len() => return Err("the entity has no row in tick 0"),
            MAX_TICKS.. => return Err("a trace has at most a million ticks"),
            _ => {
                self.ticks.resize_with(self.ticks.len().max(tick), Vec::new);
                self.ticks[tick - 1].push((entity, state));
            }
        }
        Ok(())
    }
}
