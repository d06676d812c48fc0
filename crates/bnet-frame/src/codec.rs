use std::io;

use bytes::{Buf, Bytes, BytesMut};
use tokio_util::codec::{Decoder, Encoder};

use crate::{DEFAULT_LIMIT, FrameError, FrameWriter, Limit, PREFIX_LEN, end_of_stream};

/// The framing as a tokio-util 0.7 codec. Its I/O errors wrap a [`FrameError`].
#[derive(Clone, Debug)]
pub struct FrameCodec {
    limit: Limit,
    failure: Option<FrameError>,
}

impl FrameCodec {
    /// A codec for payloads of at most `limit` bytes, in both directions.
    pub const fn new(limit: usize) -> Self {
        Self { limit: Limit::new(limit), failure: None }
    }
}

impl Default for FrameCodec {
    fn default() -> Self {
        Self::new(DEFAULT_LIMIT)
    }
}

impl Decoder for FrameCodec {
    type Item = Bytes;
    type Error = io::Error;

    fn decode(&mut self, received: &mut BytesMut) -> io::Result<Option<Bytes>> {
        match self.failure.map_or_else(|| self.limit.frame_len(received), Err) {
            Ok(Some(len)) if len <= received.len() => {
                received.advance(PREFIX_LEN);
                Ok(Some(received.split_to(len - PREFIX_LEN).freeze()))
            }
            Ok(_) => Ok(None),
            Err(error) => {
                self.failure = Some(error);
                received.clear();
                Err(io::Error::new(io::ErrorKind::InvalidData, error))
            }
        }
    }

    fn decode_eof(&mut self, received: &mut BytesMut) -> io::Result<Option<Bytes>> {
        let frame = self.decode(received)?;
        if frame.is_none() {
            end_of_stream(received.len())
                .map_err(|error| io::Error::new(io::ErrorKind::UnexpectedEof, error))?;
        }
        Ok(frame)
    }
}

impl<T: AsRef<[u8]>> Encoder<T> for FrameCodec {
    type Error = io::Error;

    fn encode(&mut self, payload: T, out: &mut BytesMut) -> io::Result<()> {
        FrameWriter::new(self.limit.0)
            .write(payload.as_ref(), out)
            .map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))
    }
}
