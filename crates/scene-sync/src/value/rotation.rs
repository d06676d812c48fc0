//! Angles and quaternions in a few bits.
//!
//! An angle is a count of equal parts of a turn, in a number that wraps as the angle does. So the
//! packed stream sees a short step where the angle passes π. A quaternion has a length of one, so
//! its largest part is left out, and the other three are then all within ±1/√2.

use alloc::format;
use alloc::string::String;
use core::f64::consts::{FRAC_1_SQRT_2, TAU};
use core::ops::RangeInclusive;

use super::{Floats, Reader, Writer};
use crate::{DecodeError, SceneError};

/// The bits that an angle, or each sent part of a quaternion, may have.
pub(super) const BITS: RangeInclusive<u8> = 2..=24;
pub(super) const BAD_BITS: &str = "`bits` must be from 2 to 24";

/// Four floats: x, y, z and w.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a quaternion",
    note = "`quaternion` goes on `[f32; 4]`, `[f64; 4]`, `glam::Quat` or `mint::Quaternion<f32>`"
)]
pub trait FourFloats: Floats {}

impl FourFloats for [f32; 4] {}
impl FourFloats for [f64; 4] {}

/// Radians, as a fraction of a turn. Every number of this width is an angle, so they wrap alike.
#[derive(Clone, Copy, Debug)]
pub struct Angle(u8);

/// A rotation, as the place of its largest part and the three others, from which that one follows.
#[derive(Clone, Copy, Debug)]
pub struct Quaternion(u8);

impl Angle {
    /// Panics on a senseless width, which in the derived constant is a compile error.
    pub const fn new(bits: u8) -> Self {
        Self(checked(bits))
    }

    /// Writes each float of `value`.
    pub fn encode<T: Floats>(self, value: &T, writer: &mut Writer) {
        value.each(&mut |radians| {
            if !radians.is_finite() {
                writer.refuse(SceneError::NotFinite);
            }
            let steps = libm::round(radians % TAU / self.step()) as i32;
            writer.bits(steps.cast_unsigned() & ((1 << self.0) - 1), self.0.into());
        });
    }

    /// Reads each float of a `T`, from −π up to π.
    pub fn decode<T: Floats>(self, reader: &mut Reader<'_>) -> Result<T, DecodeError> {
        let spare = 32 - self.0;
        let mut outcome = Ok(());
        let value = T::build(&mut || {
            let steps = reader.bits(self.0.into()).inspect_err(|&error| outcome = Err(error));
            f64::from((steps.unwrap_or(0) << spare).cast_signed() >> spare) * self.step()
        });
        outcome.map(|()| value)
    }

    /// Appends the shape of a `T` of angles.
    pub fn describe<T: Floats>(self, text: &mut String) {
        text.push_str(&T::shape(format!("angle({})", self.0)));
    }

    pub(super) fn of(bits: u8) -> Option<Self> {
        BITS.contains(&bits).then_some(Self(bits))
    }

    fn step(self) -> f64 {
        TAU / f64::from(1_u32 << self.0)
    }
}

impl Quaternion {
    /// Panics on a senseless width, which in the derived constant is a compile error.
    pub const fn new(bits: u8) -> Self {
        Self(checked(bits))
    }

    /// Writes `value`, which need not have a length of one.
    pub fn encode<T: FourFloats>(self, value: &T, writer: &mut Writer) {
        let (mut parts, mut count) = ([0.0; 4], 0);
        value.each(&mut |part| {
            parts[count] = part;
            count += 1;
        });
        let Some(parts) = normalized(parts) else { return writer.refuse(SceneError::NotFinite) };
        let is_larger = |best: usize, next: usize| parts[next].abs() > parts[best].abs();
        let largest = (1..4).fold(0, |best, next| if is_larger(best, next) { next } else { best });
        writer.bits(largest as u32, 2);
        // A quaternion and its negative are one rotation, so the largest part is made positive.
        let scale = (self.zero() / FRAC_1_SQRT_2).copysign(parts[largest]);
        for place in (0..4).filter(|&place| place != largest) {
            let steps = libm::round(parts[place] * scale) + self.zero();
            writer.bits(steps as u32, self.0.into());
        }
    }

    /// Reads a quaternion of length one.
    pub fn decode<T: FourFloats>(self, reader: &mut Reader<'_>) -> Result<T, DecodeError> {
        let largest = reader.bits(2)? as usize;
        let mut parts = [0.0; 4];
        for place in (0..4).filter(|&place| place != largest) {
            let steps = f64::from(reader.bits(self.0.into())?) - self.zero();
            parts[place] = steps / self.zero() * FRAC_1_SQRT_2;
        }
        parts[largest] = libm::sqrt((1.0 - dot(parts, parts)).max(0.0));
        let mut parts = normalized(parts).ok_or(DecodeError::BadValue)?.into_iter();
        Ok(T::build(&mut || parts.next().unwrap_or(0.0)))
    }

    /// Appends its shape.
    pub fn describe<T: FourFloats>(self, text: &mut String) {
        text.push_str(&format!("quaternion({})", self.0));
    }

    pub(super) fn of(bits: u8) -> Option<Self> {
        BITS.contains(&bits).then_some(Self(bits))
    }

    /// The number that stands for a part of exactly zero. As many steps lie on either side.
    fn zero(self) -> f64 {
        f64::from((1_u32 << (self.0 - 1)) - 1)
    }
}

pub(super) fn dot(one: [f64; 4], other: [f64; 4]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}

/// `None` if it has no direction.
pub(super) fn normalized(parts: [f64; 4]) -> Option<[f64; 4]> {
    let length = libm::sqrt(dot(parts, parts));
    length.is_normal().then(|| parts.map(|part| part / length))
}

const fn checked(bits: u8) -> u8 {
    assert!(*BITS.start() <= bits && bits <= *BITS.end(), "{}", BAD_BITS);
    bits
}
