//! When the client takes each of the game's steps.
//!
//! Its input for a step should reach the server just before that step. The server reports how early
//! the tightest recent input was. Added to the lead that the client had when it made that input, this
//! gives the lead that was needed, whatever the client has done since. So there is no loop to
//! oscillate: the step clock just follows the highest recent need.

use alloc::collections::VecDeque;
use core::time::Duration;

use tickwire_core::Instant;

use crate::time::{MAX_CATCH_UP, Offset, Peaks, capped, instant, micros, span_micros};

/// In microseconds, as are the next three. It allows for what the last second did not show.
const MARGIN: i64 = 3_000;
const MIN_FIRST_MARGIN: i64 = 60_000;
/// A lead that is short by more is made up at once, since inputs would be lost in the meantime.
const MAX_EASED_AHEAD: i64 = 150_000;
const MAX_EASED_BACK: i64 = 300_000;
const MAX_SLEW_PERCENT: i64 = 25;
/// The first input is sent about this often before its step.
const FIRST_SENDS: u32 = 4;
const MAX_FIRST_MARGIN: Duration = Duration::from_millis(200);
/// A report on a step longer ago than this many is ignored.
const MAX_REMEMBERED: usize = 512;

#[derive(Debug)]
pub(super) struct Pacer {
    pub(super) interval: Duration,
    /// For how long the server waits for a late input.
    pub(super) patience: Duration,
    /// The time of step 0 on the server's clock, as of the welcome.
    origin: i64,
    /// From our clock to the step clock, on which step *n* is at *n* intervals. `None` until the
    /// first round trip.
    lead: Option<Offset>,
    needs: Peaks,
    /// The latest step that was started.
    pub(super) step: u64,
    /// The lead at each recent step, oldest first.
    leads: VecDeque<(u64, i64)>,
}

impl Pacer {
    pub(super) fn new(interval: Duration, step: u64, time: Instant, patience: Duration) -> Self {
        let mut pacer = Self {
            interval,
            patience,
            origin: 0,
            lead: None,
            needs: Peaks::default(),
            step: 0,
            leads: VecDeque::new(),
        };
        pacer.origin = micros(time) - pacer.start_of(step);
        pacer
    }

    /// Takes a first guess from a ping that left at `sent` and was answered at `server_time`.
    pub(super) fn on_pong(&mut self, sent: Instant, server_time: Instant, send_interval: Duration) {
        // The server does not yet wait for a late input, so the first must outlast some lost packets.
        let margin = span_micros(send_interval.saturating_mul(FIRST_SENDS).min(MAX_FIRST_MARGIN));
        let spare = span_micros(self.interval) + margin.max(MIN_FIRST_MARGIN);
        self.lead
            .get_or_insert(Offset::fixed(micros(server_time) - micros(sent) - self.origin + spare));
    }

    /// `spare` is added to the lead, to cover losses that are too rare to be in every second.
    pub(super) fn on_report(&mut self, now: Instant, step: u64, early: i64, spare: Duration) {
        let Some(lead) = &mut self.lead else { return };
        let Ok(place) = self.leads.binary_search_by_key(&step, |it| it.0) else { return };
        let Some(need) = self.needs.add(now, capped(self.leads[place].1 - capped(early))) else {
            return;
        };
        let target = need + MARGIN + span_micros(spare);
        let error = target - lead.at(now);
        if (-MAX_EASED_BACK..=MAX_EASED_AHEAD).contains(&error) {
            return lead.ease_to(now, target, MAX_SLEW_PERCENT);
        }
        *lead = Offset::fixed(target);
        // The steps that were far too early never counted, so their numbers are used again.
        self.step = self.step.min(self.due_step(now));
        self.leads.retain(|it| it.0 <= self.step);
    }

    /// Starts the next step if it is due, and gives the time at which it became so.
    pub(super) fn poll(&mut self, now: Instant) -> Option<Instant> {
        let (lead, due) = (self.lead?.at(now), self.due_step(now));
        let behind = due.checked_sub(self.step + 1)?;
        let is_far_behind = self.start_of(behind) > span_micros(MAX_CATCH_UP);
        self.step = if is_far_behind || self.leads.is_empty() { due } else { self.step + 1 };
        if self.leads.len() == MAX_REMEMBERED {
            self.leads.pop_front();
        }
        self.leads.push_back((self.step, lead));
        Some(instant(self.start_of(self.step) - lead))
    }

    /// About when the next step is due. It is later than `now` unless one is due already.
    pub(super) fn next_step_at(&self, now: Instant) -> Option<Instant> {
        Some(instant(self.start_of(self.step + 1) - self.lead?.at(now)))
    }

    /// How far `now` is from the start of a step, in steps.
    pub(super) fn progress(&self, now: Instant, step: u64) -> f32 {
        let time = self.lead.map_or(0, |lead| micros(lead.apply(now)));
        (time - self.start_of(step)) as f32 / span_micros(self.interval) as f32
    }

    fn due_step(&self, now: Instant) -> u64 {
        let time = self.lead.map_or(0, |lead| micros(lead.apply(now)));
        (time / span_micros(self.interval)) as u64
    }

    fn start_of(&self, step: u64) -> i64 {
        capped(step.try_into().unwrap_or(i64::MAX).saturating_mul(span_micros(self.interval)))
    }
}
