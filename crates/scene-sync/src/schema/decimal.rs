//! Reads a schema's decimals in wasm, where core's parser would be a tenth of a player's download.
//!
//! It gives the same float as that parser, except that one below 1e-307 can differ in its last bit.
//! It takes no exponent, which a schema's text never has.
//!
//! The digits are halved or doubled until their whole part has a few more bits than a float holds,
//! and the conversion from that integer then rounds correctly.

use alloc::vec::Vec;
use core::str::FromStr;

/// More than any float has, written out with no exponent.
const MAX_LEN: usize = 400;
/// The whole part ends up with no more digits than this, and above this size unless it is exact.
const MAX_WHOLE_DIGITS: usize = 19;
const LEAST_WHOLE: u64 = 1 << 58;

pub(super) struct Decimal(pub(super) f64);

impl FromStr for Decimal {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let size = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = size.split_once('.').unwrap_or((size, ""));
        if whole.len() + fraction.len() == 0 || size.len() > MAX_LEN {
            return Err(());
        }
        let (mut whole, mut fraction) = (digits(whole)?, digits(fraction)?);
        let (mut exponent, mut is_inexact) = (0, false);
        while whole.iter().skip_while(|&&digit| digit == 0).count() > MAX_WHOLE_DIGITS {
            is_inexact |= halve(&mut whole);
            exponent += 1;
        }
        let mut bits = whole.iter().fold(0, |bits, &digit| 10 * bits + u64::from(digit));
        while bits < LEAST_WHOLE && !is_zero(&fraction) {
            bits = 2 * bits + u64::from(double(&mut fraction));
            exponent -= 1;
        }
        // The lowest bit is below those that are kept, and only breaks a tie.
        bits |= u64::from(is_inexact || !is_zero(&fraction));
        let float = libm::scalbn(bits as f64, exponent);
        Ok(Self(if size.len() < text.len() { -float } else { float }))
    }
}

fn digits(text: &str) -> Result<Vec<u8>, ()> {
    text.bytes().map(|byte| byte.checked_sub(b'0').filter(|&digit| digit < 10).ok_or(())).collect()
}

fn is_zero(digits: &[u8]) -> bool {
    digits.iter().all(|&digit| digit == 0)
}

/// Says whether there was a remainder.
fn halve(digits: &mut [u8]) -> bool {
    let mut remainder = 0;
    for digit in digits {
        let sum = 10 * remainder + *digit;
        *digit = sum / 2;
        remainder = sum % 2;
    }
    remainder == 1
}

/// Says whether there was a carry.
fn double(digits: &mut [u8]) -> bool {
    let mut carry = 0;
    for digit in digits.iter_mut().rev() {
        let sum = 2 * *digit + carry;
        *digit = sum % 10;
        carry = sum / 10;
    }
    carry == 1
}

#[cfg(test)]
mod tests {
    use alloc::string::ToString;

    use proptest::num::f64::{NEGATIVE, NORMAL, POSITIVE, ZERO};
    use proptest::prelude::*;

    use super::Decimal;

    fn bits(text: &str) -> Option<u64> {
        text.parse().ok().map(|Decimal(float)| float.to_bits())
    }

    proptest! {
        #[test]
        fn every_float_comes_back_from_its_text(float in NORMAL | ZERO | POSITIVE | NEGATIVE) {
            prop_assert_eq!(bits(&float.to_string()), Some(float.to_bits()));
        }

        #[test]
        fn it_agrees_with_cores_parser(text in "-?[0-9]{0,25}(\\.0{0,9}[0-9]{0,25})?[x.-]{0,1}") {
            prop_assert_eq!(bits(&text), text.parse().ok().map(f64::to_bits));
        }
    }

    #[test]
    fn a_tie_goes_to_even_unless_anything_follows() {
        for text in ["9007199254740993", "9007199254740993.000000000000000000001", "0.005", "-0"] {
            assert_eq!(bits(text), text.parse().ok().map(f64::to_bits), "{text}");
        }
    }
}
