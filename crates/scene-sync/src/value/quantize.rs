//! Floats as whole numbers of a step.

use alloc::format;
use alloc::string::String;

use super::{Reader, Writer};
use crate::{DecodeError, SceneError};

/// A float, or a fixed number of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be quantized",
    note = "`range` and `precision` go on a float, or on an array or vector of floats"
)]
pub trait Floats: Sized {
    /// Gives each float to `take`.
    fn each(&self, take: &mut impl FnMut(f64));
    /// Gets each float from `next`.
    fn build(next: &mut impl FnMut() -> f64) -> Self;
    /// The type's shape, given that of one float.
    fn shape(float: String) -> String;
}

macro_rules! floats {
    ($($ty:ty),*) => {$(
        impl Floats for $ty {
            fn each(&self, take: &mut impl FnMut(f64)) {
                take((*self).into());
            }
            fn build(next: &mut impl FnMut() -> f64) -> Self {
                next() as Self
            }
            fn shape(float: String) -> String {
                float
            }
        }
    )*};
}

floats!(f32, f64);

impl<T: Floats, const N: usize> Floats for [T; N] {
    fn each(&self, take: &mut impl FnMut(f64)) {
        self.iter().for_each(|item| item.each(take));
    }
    fn build(next: &mut impl FnMut() -> f64) -> Self {
        core::array::from_fn(|_| T::build(next))
    }
    fn shape(float: String) -> String {
        format!("array({N},{})", T::shape(float))
    }
}

/// A range of whole steps. They count from zero, so that a body at rest has a speed of exactly zero.
#[derive(Clone, Copy, Debug)]
pub struct Quantizer {
    low: i64,
    span: u32,
    step: f64,
}

impl Quantizer {
    /// Panics on a senseless range, which in the derived constant is a compile error.
    pub const fn new(min: f64, max: f64, step: f64) -> Self {
        assert!(step > 0.0, "`precision` must be above zero");
        let (low, high) = (round(min / step), round(max / step));
        assert!(low < high, "`range` must rise by at least `precision`");
        assert!(high.abs_diff(low) <= u32::MAX as u64, "this `precision` needs over 32 bits");
        Self { low, span: (high - low) as u32, step }
    }

    /// Writes each float of `value`.
    #[inline]
    pub fn encode<T: Floats>(self, value: &T, writer: &mut Writer) {
        value.each(&mut |float| {
            if !float.is_finite() {
                writer.refuse(SceneError::NotFinite);
            }
            let steps = round(float / self.step).saturating_sub(self.low);
            writer.bits(steps.clamp(0, self.span.into()) as u32, self.width());
        });
    }

    /// Reads each float of a `T`.
    #[inline]
    pub fn decode<T: Floats>(self, reader: &mut Reader<'_>) -> Result<T, DecodeError> {
        let mut outcome = Ok(());
        let value = T::build(&mut || {
            match reader.bits(self.width()) {
                Ok(steps) if steps <= self.span => {
                    return (self.low + i64::from(steps)) as f64 * self.step;
                }
                Ok(_) => outcome = Err(DecodeError::BadValue),
                Err(error) => outcome = Err(error),
            }
            0.0
        });
        outcome.map(|()| value)
    }

    /// Appends the shape of a quantized `T`.
    pub fn describe<T: Floats>(self, text: &mut String) {
        let high = self.low + i64::from(self.span);
        text.push_str(&T::shape(format!("fixed({},{high},{})", self.low, self.step)));
    }

    const fn width(self) -> u32 {
        u32::BITS - self.span.leading_zeros()
    }
}

/// `f64::round` is not in `core`.
const fn round(value: f64) -> i64 {
    (value + 0.5f64.copysign(value)) as i64
}
