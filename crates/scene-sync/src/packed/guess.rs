//! Codes each number of a value as its distance from a guess.
//!
//! The guess goes on in a straight line through the two newest samples. The third gives a second
//! line, and the further the two lines are apart, the larger an error is expected. So it is too
//! after a large error in the same value, since a body that is hit changes in all its numbers. The
//! expected error sets how many low bits are sent as they are, and the rest take a short code.
//!
//! The constants were fitted to recordings of players and of rigid bodies. Nothing here depends on
//! the other values in a datagram, so the bits can be shared between clients.

use super::bits::{BitReader, BitWriter, CHUNK, fold, mask, number_at, signed, unfold};
use super::history::Sample;
use super::layout::{Field, Role};
use crate::DecodeError;

/// The fractional bits of a reach.
const POINT: u32 = 16;
/// A line is not followed for more than this many times the span that it was measured over.
const MAX_REACH: u64 = 16;

/// The least error that is expected of a number with one sample, of one that is the same in
/// several, and of one that moves.
const LONE_ERROR: u64 = 4;
const STILL_ERROR: u64 = 2;
const MOVING_ERROR: u64 = 6;

const F32: Field = Field { width: 32, role: Role::Float };

pub(super) struct Guesser<'a> {
    /// Those of the newest sample.
    fields: &'a [Field],
    /// The samples, newest first.
    values: [&'a [u8]; 3],
    /// For each pair of neighbours that is used, the time ahead over the time between the two.
    reaches: [Option<i64>; 2],
    position: usize,
    /// A running mean of the errors in this value, once there has been one.
    recent_error: u64,
}

/// What is expected of one number.
struct Guess {
    /// In an order in which neighbouring floats are neighbours.
    number: u64,
    /// Whether the samples show no motion, so that one bit first says if there is an error at all.
    is_still: bool,
    /// How many low bits of the error are sent as they are.
    order: u32,
}

impl<'a> Guesser<'a> {
    /// For a value that was made at `time`. `fields` are those of `newest`.
    #[inline]
    pub(super) fn new(
        fields: &'a [Field],
        time: u64,
        newest: &'a Sample,
        older: [Option<&'a Sample>; 2],
    ) -> Self {
        let (mut values, mut reaches) = ([&*newest.value; 3], [None; 2]);
        let mut later = newest;
        for (place, earlier) in older.into_iter().enumerate() {
            let Some(earlier) = earlier.filter(|it| is_alike(fields, &newest.value, &it.value))
            else {
                break;
            };
            reaches[place] = reach(time.checked_sub(newest.time), later, earlier);
            if reaches[place].is_none() {
                break;
            }
            values[place + 1] = &earlier.value;
            later = earlier;
        }
        Self { fields, values, reaches, position: 0, recent_error: 0 }
    }

    /// For a value with only this one to go by.
    pub(super) fn lone(fields: &'a [Field], value: &'a [u8]) -> Self {
        Self { fields, values: [value; 3], reaches: [None; 2], position: 0, recent_error: 0 }
    }

    /// Appends the codes for a value that [is alike](is_alike).
    pub(super) fn write(mut self, value: &[u8], out: &mut BitWriter) {
        for &field in self.fields {
            // A server spends much of its time here, so the usual fields get code of their own.
            match field {
                Field { role: Role::Structure, .. } => {}
                _ if cfg!(target_family = "wasm") => self.write_number(field, value, out),
                F32 => self.write_number(F32, value, out),
                Field { role: Role::Integer, width: ..=32 } => self.write_number(field, value, out),
                _ => self.write_number(field, value, out),
            }
            self.position += field.width as usize;
        }
    }

    #[inline(always)]
    fn write_number(&mut self, field: Field, value: &[u8], out: &mut BitWriter) {
        let guess = self.guess(field);
        let number = ordered(field, self.number_in(value, field));
        let error = fold(number.wrapping_sub(guess.number), field.width);
        guess.write(error, field.width, out);
        self.learn(&guess, error);
    }

    #[inline(always)]
    fn number_in(&self, value: &[u8], field: Field) -> u64 {
        let start = self.position / 8;
        match value.get(start..start + 4) {
            Some(&[a, b, c, d]) if field == F32 && self.position.is_multiple_of(8) => {
                u32::from_le_bytes([a, b, c, d]).into()
            }
            _ => number_at(value, self.position, field.width),
        }
    }

    /// Takes the codes of a value, and appends that value to `out`.
    pub(super) fn read(
        mut self,
        reader: &mut BitReader<'_>,
        out: &mut BitWriter,
    ) -> Result<(), DecodeError> {
        for &field in self.fields {
            let number = if field.role == Role::Structure {
                number_at(self.values[0], self.position, field.width)
            } else {
                let guess = self.guess(field);
                let error = guess.read(field.width, reader)?;
                self.learn(&guess, error);
                ordered(field, guess.number.wrapping_add(unfold(error)))
            };
            out.number(number, field.width);
            self.position += field.width as usize;
        }
        Ok(())
    }

    #[inline(always)]
    fn guess(&self, field: Field) -> Guess {
        let sample = |place: usize| self.number_in(self.values[place], field);
        let newest = sample(0);
        let (travel, bend) = match self.reaches {
            // A flag or a small tag has no speed.
            _ if field.width <= 2 => (0, 0),
            [None, _] => (0, 0),
            [Some(reach), None] => {
                let travel = travel(field, newest, [newest, sample(1)], reach);
                (travel, travel.unsigned_abs() / 8)
            }
            [Some(reach), Some(older_reach)] => {
                let second = sample(1);
                let older = travel(field, newest, [second, sample(2)], older_reach);
                let travel = travel(field, newest, [newest, second], reach);
                (travel, travel.abs_diff(older))
            }
        };
        let is_still = travel == 0 && bend == 0;
        let least = match (self.reaches[0], is_still) {
            (None, _) => LONE_ERROR,
            (_, true) => STILL_ERROR,
            (_, false) => MOVING_ERROR,
        };
        let expected = bend.saturating_add(bend / 2).saturating_add(self.recent_error / 2 + least);
        Guess {
            number: ordered(field, newest).wrapping_add_signed(travel),
            is_still,
            order: expected.ilog2().min(field.width - 1),
        }
    }

    #[inline(always)]
    fn learn(&mut self, guess: &Guess, error: u64) {
        if self.recent_error == 0 {
            self.recent_error = error;
        } else if error != 0 || !guess.is_still {
            self.recent_error = self.recent_error.midpoint(error);
        }
    }
}

impl Guess {
    /// The code is a zero for each bit that the error has above the order, then a one unless there
    /// can be no more, and then the error without that highest bit.
    #[inline(always)]
    fn write(&self, mut error: u64, width: u32, out: &mut BitWriter) {
        if self.is_still {
            out.short((error != 0).into(), 1);
            let Some(less) = error.checked_sub(1) else { return };
            error = less;
        }
        let excess = u64::BITS - (error >> self.order).leading_zeros();
        let has_end = self.order + excess < width;
        let (head, head_len) =
            (u64::from(has_end).unbounded_shl(excess), excess + u32::from(has_end));
        let sent = self.order + excess.saturating_sub(1);
        if head_len + sent <= CHUNK {
            out.short(head | (error & ((1 << sent) - 1)) << head_len, head_len + sent);
        } else {
            out.number(head, head_len);
            out.number(error, sent);
        }
    }

    #[inline(always)]
    fn read(&self, width: u32, reader: &mut BitReader<'_>) -> Result<u64, DecodeError> {
        if self.is_still && reader.number(1)? == 0 {
            return Ok(0);
        }
        let excess = reader.zeros(width - self.order)?;
        let sent = self.order + excess.saturating_sub(1);
        let error = u64::from(excess > 0) << sent | reader.number(sent)?;
        Ok(error.wrapping_add(self.is_still.into()))
    }
}

/// Whether `other` has the counts and tags of `value`, and so the same fields.
#[inline]
pub(super) fn is_alike(fields: &[Field], value: &[u8], other: &[u8]) -> bool {
    let mut position = 0;
    for &Field { width, role } in fields {
        if role == Role::Structure
            && number_at(value, position, width) != number_at(other, position, width)
        {
            return false;
        }
        position += width as usize;
    }
    true
}

fn reach(ahead: Option<u64>, later: &Sample, earlier: &Sample) -> Option<i64> {
    let span = later.time.checked_sub(earlier.time).filter(|span| (1..1 << 32).contains(span))?;
    let ahead = ahead.filter(|&ahead| ahead <= MAX_REACH * span)?;
    Some(((ahead << POINT) / span) as i64)
}

/// How far a number gets from `start`, at the speed that it had between two samples.
#[inline(always)]
fn travel(field: Field, start: u64, [later, earlier]: [u64; 2], reach: i64) -> i64 {
    if field.role == Role::Integer {
        let change = signed(later.wrapping_sub(earlier), field.width);
        return change.wrapping_mul(reach).wrapping_add(1 << (POINT - 1)) >> POINT;
    }
    let float = |bits: u64| float(bits, field.width);
    let reach = reach as f64 / f64::from(1 << POINT);
    let end = float(start) + (float(later) - float(earlier)) * reach;
    let end = match field.width {
        // The bits of a NaN differ between processors.
        _ if later == earlier || !end.is_finite() => return 0,
        32 => (end as f32).to_bits().into(),
        _ => end.to_bits(),
    };
    signed(ordered(field, end).wrapping_sub(ordered(field, start)), field.width)
}

#[inline(always)]
fn float(bits: u64, width: u32) -> f64 {
    if width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// Turns a float's bits into a signed number that rises with it, and back.
#[inline(always)]
fn ordered(field: Field, number: u64) -> u64 {
    let is_negative = field.role == Role::Float && number >> (field.width - 1) & 1 == 1;
    if is_negative { number ^ mask(field.width - 1) } else { number }
}
