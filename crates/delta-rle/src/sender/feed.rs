//! What to send one receiver next.
//!
//! The baseline is the snapshot that deltas are made against: the latest keyframe, or in
//! acknowledged mode the newest that the receiver has confirmed. A packet that fits the link goes
//! whole. A larger one is split, and goes in one of two ways.
//!
//! A [`Transfer`] resends the missing parts until all have arrived. A feed has one at a time, for a
//! packet that will become the baseline or is too large to arrive by luck. A [`Burst`] sends each
//! part once, which keeps newer ticks flowing meanwhile.

use alloc::vec::Vec;
use core::ops::Range;

use tickwire_core::{Instant, Seq};

use super::encodings::{Choice, Encodings};
use super::resend_timeout::ResendTimeout;
use super::transfer::Transfer;
use crate::history::{History, Serial, Snapshot};
use crate::packet::PART_HEADER;
use crate::parts::Arrived;
use crate::{FeedConfig, Mode, Packet, SplitPacket};

/// What a [`Sender`](crate::Sender) knows about one receiver.
///
/// Keep it with the rest of that player's state, and drop it when they leave. A feed belongs to one
/// sender and one [`Receiver`](crate::Receiver): when the receiver is replaced, make a new feed.
/// A new sender needs new feeds and new receivers.
#[derive(Debug)]
pub struct Feed {
    pub(super) config: FeedConfig,
    baseline: Option<Serial>,
    sent: Option<Sent>,
    /// The one split packet that is repaired. It is a copy, so that it outlives the history.
    transfer: Option<Transfer>,
    transfer_bytes: Vec<u8>,
    burst: Option<Burst>,
    resend_timeout: ResendTimeout,
}

/// The newest snapshot that went out.
#[derive(Clone, Copy, Debug)]
struct Sent {
    serial: Serial,
    at: Instant,
}

/// A split packet of the newest snapshot, whose parts go out once.
#[derive(Debug)]
struct Burst {
    whole: SplitPacket,
    place: Range<usize>,
    next: u32,
}

impl Feed {
    /// A feed to a receiver that has no snapshot yet.
    pub fn new(config: FeedConfig) -> Self {
        Self {
            config,
            baseline: None,
            sent: None,
            transfer: None,
            transfer_bytes: Vec::new(),
            burst: None,
            resend_timeout: ResendTimeout::new(),
        }
    }

    /// Changes [`FeedConfig::max_payload`]. What was being sent in parts that are now too large
    /// gives way to the newest snapshot.
    pub fn set_max_payload(&mut self, bytes: impl Into<Option<usize>>) {
        self.config = self.config.max_payload(bytes);
        let part_len = self.part_len();
        if self.burst.take_if(|burst| burst.whole.part_len > part_len).is_some() {
            self.sent = None;
        }
        if self.transfer.as_ref().is_some_and(|transfer| transfer.whole.part_len > part_len) {
            self.abandon_transfer();
        }
    }

    /// When [`Sender::poll_packet`](crate::Sender::poll_packet) will next resend something, if no
    /// answer comes. A game that polls each feed every tick can ignore it.
    #[must_use]
    #[inline]
    pub fn poll_timeout(&self) -> Option<Instant> {
        if let Some(transfer) = &self.transfer {
            return Some(transfer.next_round(self.resend_timeout.get()));
        }
        let awaited = |sent: &Sent| {
            self.config.mode == Mode::Acknowledged && self.baseline < Some(sent.serial)
        };
        self.sent.filter(awaited).map(|sent| sent.at + self.resend_timeout.get())
    }

    #[inline]
    pub(super) fn run_timers(&mut self, now: Instant, newest: Serial) {
        if self.transfer.as_ref().is_some_and(|transfer| transfer.is_stalled(now)) {
            self.abandon_transfer();
        }
        // With no transfer, a newer snapshot does the work of a resend.
        let is_superseded = self.transfer.is_none() && !self.has_sent(newest);
        if is_superseded || self.poll_timeout().is_none_or(|deadline| now < deadline) {
            return;
        }
        self.resend_timeout.ran_out();
        match &mut self.transfer {
            Some(transfer) => transfer.start_round(now),
            None => self.sent = None,
        }
    }

    pub(super) fn is_due(&self, newest: Serial) -> bool {
        !self.has_sent(newest) && self.baseline != Some(newest)
    }

    /// The baseline to use, given the first snapshot of the current keyframe period.
    pub(super) fn baseline(&self, period_start: Serial) -> Option<Serial> {
        // A periodic keyframe waits for the one before it, or on a slow link neither would arrive.
        let is_periodic = self.config.mode == Mode::Keyframe && self.transfer.is_none();
        self.baseline.filter(|&baseline| !is_periodic || baseline >= period_start)
    }

    /// Starts on the newest snapshot, and gives its packet if that needs no splitting.
    #[inline]
    pub(super) fn begin(
        &mut self,
        now: Instant,
        newest: &Snapshot,
        choice: Choice,
        encodings: &Encodings,
    ) -> Option<Range<usize>> {
        let (Choice::Delta(place) | Choice::Keyframe(place) | Choice::FreshStart(place)) = &choice;
        let place = place.clone();
        let is_keyframe = !matches!(choice, Choice::Delta(_));
        let is_baseline = is_keyframe && self.config.mode == Mode::Keyframe;
        let fits = self.config.max_payload.is_none_or(|max| place.len() <= max);
        self.burst = None;
        if fits {
            if is_baseline {
                self.baseline = Some(newest.serial);
                self.transfer = None;
            }
        } else {
            let bytes = encodings.get(place.clone())?;
            let whole = SplitPacket::of(bytes, self.part_len())?;
            let would_be_baseline = is_baseline || self.config.mode == Mode::Acknowledged;
            if self.transfer.is_none() && (would_be_baseline || whole.needs_repair()) {
                self.transfer = Some(Transfer::new(now, whole));
                self.transfer_bytes.clear();
                self.transfer_bytes.extend_from_slice(bytes);
                if is_baseline {
                    self.baseline = Some(newest.serial);
                }
            } else if whole.needs_repair() || matches!(choice, Choice::FreshStart(_)) {
                // A keyframe each tick would only crowd out the one that is being repaired.
                return None;
            } else {
                self.burst = Some(Burst { whole, place: place.clone(), next: 0 });
            }
        }
        self.sent = Some(Sent { serial: newest.serial, at: now });
        self.resend_timeout.sent(now, newest.tick);
        fits.then_some(place)
    }

    /// The next part of the transfer, if one is due.
    #[inline]
    pub(super) fn repaired_part(&mut self, now: Instant) -> Option<Packet<'_>> {
        let transfer = self.transfer.as_mut()?;
        let (whole, index) = (transfer.whole, transfer.next_part(now)?);
        let data = &self.transfer_bytes[whole.range(index)?];
        Some(Packet::Part { repaired: true, whole, index, data })
    }

    /// The next part of the burst, unless a newer snapshot has replaced its bytes.
    #[inline]
    pub(super) fn burst_part<'a>(
        &mut self,
        newest: Serial,
        encodings: &'a Encodings,
    ) -> Option<Packet<'a>> {
        let is_current = self.has_sent(newest);
        let burst = self.burst.as_mut().filter(|_| is_current)?;
        let (whole, index) = (burst.whole, burst.next);
        let data = &encodings.get(burst.place.clone())?[whole.range(index)?];
        burst.next += 1;
        Some(Packet::Part { repaired: false, whole, index, data })
    }

    #[inline]
    pub(super) fn acknowledged(&mut self, now: Instant, tick: u32, history: &History) {
        let covered = |transfer: &mut Transfer| !Seq(transfer.whole.tick).is_after(Seq(tick));
        let ends_transfer = self.transfer.take_if(covered).is_some();
        // In keyframe mode a later keyframe may have overtaken the transfer, and made it stale.
        if ends_transfer || self.config.mode == Mode::Acknowledged {
            self.baseline = self.baseline.max(history.by_tick(tick).map(|known| known.serial));
        }
        self.resend_timeout.answered(now, tick);
    }

    pub(super) fn reported(&mut self, now: Instant, tick: u32, arrived: Arrived) {
        let transfer = self.transfer.as_mut().filter(|transfer| transfer.whole.tick == tick);
        if transfer.is_some_and(|transfer| transfer.report(now, arrived)) {
            self.resend_timeout.answered(now, tick);
        }
    }

    fn has_sent(&self, serial: Serial) -> bool {
        self.sent.is_some_and(|sent| sent.serial == serial)
    }

    fn part_len(&self) -> u16 {
        let room = self.config.max_payload.map(|max| max - PART_HEADER);
        room.and_then(|room| room.try_into().ok()).unwrap_or(u16::MAX)
    }

    fn abandon_transfer(&mut self) {
        self.transfer = None;
        self.sent = None;
        if self.config.mode == Mode::Keyframe {
            self.baseline = None;
        }
    }
}
