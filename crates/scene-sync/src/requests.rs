//! Requests that wait for their replies.
//!
//! A request ends with its answer, its deadline or its peer's departure. Whichever comes first
//! takes it out of the table and makes its one [`Reply`], so the others find nothing.

use alloc::collections::BTreeMap;
use core::ops::RangeInclusive;

use tickwire_core::{Instant, Timers};

use crate::data::RequestKind;
use crate::value::Blob;
use crate::{ClientId, DecodeError, Reply, RequestError, RequestId, SceneError};

/// How many requests to one peer may be open.
const MAX_OPEN: usize = 256;

type Key = (ClientId, RequestId);

#[derive(Debug, Default)]
pub(crate) struct Requests {
    pub(crate) last: u64,
    open: BTreeMap<Key, RequestKind>,
    deadlines: Timers<Key>,
}

impl Requests {
    /// Opens a request that `to` is to answer.
    pub(crate) fn open(
        &mut self,
        kind: RequestKind,
        to: ClientId,
        deadline: Option<Instant>,
    ) -> Result<RequestId, SceneError> {
        if self.open.range(all_to(to)).count() >= MAX_OPEN {
            return Err(SceneError::Full);
        }
        self.last += 1;
        let key = (to, RequestId(self.last));
        self.open.insert(key, kind);
        if let Some(deadline) = deadline {
            self.deadlines.set(key, deadline);
        }
        Ok(key.1)
    }

    /// Takes in an answer. One that comes late, or twice, gives nothing.
    pub(crate) fn answer(
        &mut self,
        from: ClientId,
        request: u64,
        result: Result<&[u8], RequestError>,
    ) -> Result<Option<Reply>, DecodeError> {
        let key = (from, RequestId(request));
        if let (Some(kind), Ok(value)) = (self.open.get(&key), &result) {
            kind.with_format(|format| format.check(value))?;
        }
        Ok(self.close(key, result.map(Blob::from_slice)))
    }

    pub(crate) fn pop_timed_out(&mut self, now: Instant) -> Option<Reply> {
        let key = self.deadlines.pop_due(now)?;
        self.close(key, Err(RequestError::TimedOut))
    }

    pub(crate) fn pop_abandoned(&mut self, to: ClientId) -> Option<Reply> {
        let key = *self.open.range(all_to(to)).next()?.0;
        self.close(key, Err(RequestError::Disconnected))
    }

    pub(crate) fn poll_timeout(&self) -> Option<Instant> {
        self.deadlines.earliest()
    }

    fn close(&mut self, key: Key, result: Result<Blob, RequestError>) -> Option<Reply> {
        let kind = self.open.remove(&key)?;
        self.deadlines.clear(key);
        Some(Reply { request: key.1, kind, result })
    }
}

fn all_to(to: ClientId) -> RangeInclusive<Key> {
    (to, RequestId(0))..=(to, RequestId(u64::MAX))
}
