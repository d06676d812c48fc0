//! Ordinary integer instructions.

use super::{Lanes, Word, nonzero_bytes};
use crate::blocks::{Block, set_bits};

#[derive(Clone, Copy)]
pub(crate) struct Plain;

impl Lanes for Plain {
    #[inline(always)]
    fn changed_blocks(self, old: &[Block], new: &[Block]) -> u64 {
        old.iter().zip(new).enumerate().fold(0, |changed, (index, (old, new))| {
            let difference = old.iter().zip(new).fold(0, |any, (old, new)| any | (old ^ new));
            changed | u64::from(difference != 0) << index
        })
    }

    #[inline(always)]
    fn changed_bytes(self, old: &Block, new: &Block) -> u64 {
        let (old, new) = (old.as_chunks().0, new.as_chunks().0);
        u64::from_le_bytes(core::array::from_fn(|i| {
            nonzero_bytes(u64::from_le_bytes(old[i]) ^ u64::from_le_bytes(new[i]))
        }))
    }

    #[inline(always)]
    fn splice(self, front: &Block, len: usize, back: &Block, out: &mut Block) {
        *out = core::array::from_fn(|i| if (i as u8) < len as u8 { front[i] } else { back[i] });
    }

    #[inline(always)]
    fn gather(self, word: Word, mask: u8) -> Word {
        let mut packed = [0; 8];
        for (byte, from) in packed.iter_mut().zip(set_bits(mask.into())) {
            *byte = word[from];
        }
        packed
    }

    #[inline(always)]
    fn scatter(self, packed: Word, mask: u8, mut word: Word) -> Word {
        for (byte, to) in packed.into_iter().zip(set_bits(mask.into())) {
            word[to] = byte;
        }
        word
    }
}
