//! How a datagram names the samples that its values are guessed from.

use super::WINDOW;
use super::bits::{BitReader, BitWriter};
use crate::DecodeError;

/// The order of the code for the first age, which is about a round trip.
const FIRST_ORDER: u32 = 2;
pub(super) const OLDEST: u32 = WINDOW as u32;

/// Three rising ages, in ticks, up to [`OLDEST`].
///
/// The first sample is the newest that is at least as old as the first age. Each of the others is
/// the newest that is at least as old as its age, older than the one before, and in the window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ages(pub(super) [u32; 3]);

impl Ages {
    /// The places of the three lowest bits that are set.
    pub(super) fn newest_in(mut ticks: u32) -> Self {
        Self([(); 3].map(|()| {
            let age = ticks.trailing_zeros();
            ticks &= ticks.wrapping_sub(1);
            age
        }))
    }

    /// A bit for each, unless there are fewer than three in the window.
    pub(super) fn bits(self) -> Option<u32> {
        self.0.iter().try_fold(0, |bits, &age| Some(bits | 1_u32.checked_shl(age)?))
    }

    pub(super) fn write(self, out: &mut BitWriter) {
        let (mut previous, mut order) = (0, FIRST_ORDER);
        for age in self.0 {
            if previous < OLDEST {
                out.golomb((age - previous - 1).into(), order);
            }
            (previous, order) = (age, 0);
        }
    }

    pub(super) fn read(reader: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        let (mut ages, mut previous, mut order) = ([OLDEST; 3], 0, FIRST_ORDER);
        for age in &mut ages {
            if previous < OLDEST {
                let skipped = reader.golomb(order)?;
                if skipped >= (OLDEST - previous).into() {
                    return Err(DecodeError::BadNumber);
                }
                *age = previous + 1 + skipped as u32;
            }
            (previous, order) = (*age, 0);
        }
        Ok(Self(ages))
    }
}
