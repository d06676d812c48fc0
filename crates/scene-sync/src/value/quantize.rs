//! Floats as whole numbers of a step.
//!
//! A float is divided by the precision, rounded, and clamped to the range. What travels is its
//! distance in steps from the low end, in just enough bits for the whole range.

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
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantizer {
    low: i64,
    span: u32,
    step: f64,
    /// The declared range, which the first and last steps may overshoot. A short text has none.
    bounds: Option<(f64, f64)>,
}

impl Quantizer {
    /// Panics on a senseless range, which in the derived constant is a compile error.
    #[doc(hidden)]
    pub const fn new(min: f64, max: f64, step: f64) -> Self {
        match Self::with_bounds(min, max, step) {
            Ok(quantizer) => quantizer,
            Err(mistake) => panic!("{}", mistake),
        }
    }

    pub(crate) const fn with_bounds(min: f64, max: f64, step: f64) -> Result<Self, &'static str> {
        match Self::with_steps(round(min / step), round(max / step), step) {
            _ if !min.is_finite() || !max.is_finite() => Err("`range` must be finite"),
            Ok(quantizer) => Ok(Self { bounds: Some((min, max)), ..quantizer }),
            mistake => mistake,
        }
    }

    pub(crate) const fn with_steps(low: i64, high: i64, step: f64) -> Result<Self, &'static str> {
        if step.is_nan() || step <= 0.0 {
            Err("`precision` must be above zero")
        } else if low >= high {
            Err("`range` must rise by at least `precision`")
        } else if high.abs_diff(low) > u32::MAX as u64 {
            Err("this `precision` needs over 32 bits")
        } else if !(low as f64 * step).is_finite() || !(high as f64 * step).is_finite() {
            Err("`range` must be finite")
        } else {
            Ok(Self { low, span: (high - low) as u32, step, bounds: None })
        }
    }

    /// Writes each float of `value`.
    #[doc(hidden)]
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
    #[doc(hidden)]
    #[inline]
    pub fn decode<T: Floats>(self, reader: &mut Reader<'_>) -> Result<T, DecodeError> {
        let mut outcome = Ok(());
        let value = T::build(&mut || {
            match reader.bits(self.width()) {
                Ok(steps) if steps <= self.span => {
                    let float = (self.low + i64::from(steps)) as f64 * self.step;
                    return self.bounds.map_or(float, |(min, max)| float.max(min).min(max));
                }
                Ok(_) => outcome = Err(DecodeError::BadValue),
                Err(error) => outcome = Err(error),
            }
            0.0
        });
        outcome.map(|()| value)
    }

    /// Appends the shape of a quantized `T`.
    #[doc(hidden)]
    pub fn describe<T: Floats>(self, text: &mut String) {
        text.push_str(&T::shape(self.text(true)));
    }

    /// The shape of one float, by its bounds if it has them and they are wanted, or by its steps.
    pub(crate) fn text(self, with_bounds: bool) -> String {
        let Self { low, span, step, bounds } = self;
        match bounds {
            Some((min, max)) if with_bounds => format!("range({min},{max},{step})"),
            _ => format!("fixed({low},{},{step})", low + i64::from(span)),
        }
    }

    pub(crate) const fn width(self) -> u32 {
        u32::BITS - self.span.leading_zeros()
    }
}

/// `f64::round` is not in `core`.
const fn round(value: f64) -> i64 {
    (value + 0.5f64.copysign(value)) as i64
}
