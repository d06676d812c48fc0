use bytes::BufMut;

use crate::{DEFAULT_LIMIT, FrameError, Limit};

/// Puts the length before payloads, and refuses those that a reader with its limit would.
#[derive(Clone, Copy, Debug)]
pub struct FrameWriter {
    limit: Limit,
}

impl FrameWriter {
    /// A writer of payloads of at most `limit` bytes.
    pub const fn new(limit: usize) -> Self {
        Self { limit: Limit::new(limit) }
    }

    /// Appends one frame to `out`, or nothing on an error.
    pub fn write(&self, payload: &[u8], out: &mut impl BufMut) -> Result<(), FrameError> {
        self.write_prefix(payload.len(), out)?;
        out.put_slice(payload);
        Ok(())
    }

    /// Appends only the prefix, for a caller who then encodes `len` bytes straight into `out`.
    pub fn write_prefix(&self, len: usize, out: &mut impl BufMut) -> Result<(), FrameError> {
        out.put_u32(self.limit.check(len)? as u32);
        Ok(())
    }
}

impl Default for FrameWriter {
    fn default() -> Self {
        Self::new(DEFAULT_LIMIT)
    }
}
