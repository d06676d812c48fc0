//! A driver's clock, and its one timer.
//!
//! When the deadline passes, the alarm does not ring at once. It first lets the sockets give up
//! what has already arrived. Otherwise a program that was stopped for a while would drop its peers
//! as silent, with their packets unread in its own buffers. A flood cannot hold it back for long.

use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;

use tickwire_core::Instant;
use tokio::task::yield_now;
use tokio::time::Sleep;

/// How long the sockets may hold back an alarm that is on time.
const PATIENCE: Duration = Duration::from_millis(2);
/// An alarm this late means that the program was held up. The sockets then get as long again.
const STALL: Duration = Duration::from_millis(100);
/// Ends the wait under tokio's paused clock too.
const MAX_TURNS: u32 = 1 << 16;

pub(crate) struct Alarm {
    origin: tokio::time::Instant,
    sleep: Pin<Box<Sleep>>,
    /// Gives the alarm a turn.
    waker: Waker,
    deadline: Option<Instant>,
    rang_at: Instant,
    overdue: Option<Overdue>,
}

/// The wait for the sockets.
struct Overdue {
    until: Instant,
    turns: u32,
    has_restarted: bool,
    /// Ends once tokio has asked the system what is ready. After a stop it fires its timers first.
    refresh: Option<Pin<Box<dyn Future<Output = ()> + Send>>>,
}

impl Alarm {
    pub(crate) fn new(waker: Waker) -> Self {
        let origin = tokio::time::Instant::now();
        let sleep = Box::pin(tokio::time::sleep_until(origin));
        Self { origin, sleep, waker, deadline: None, rang_at: Instant::ZERO, overdue: None }
    }

    pub(crate) fn now(&self) -> Instant {
        Instant::ZERO + self.origin.elapsed()
    }

    pub(crate) fn is_set(&self) -> bool {
        self.deadline.is_some() || self.overdue.is_some()
    }

    pub(crate) fn is_catching_up(&self) -> bool {
        self.overdue.is_some()
    }

    pub(crate) fn set(&mut self, deadline: Option<Instant>) {
        if deadline == self.deadline || self.overdue.is_some() {
            return;
        }
        self.deadline = deadline;
        // A deadline too far off for the clock never comes.
        match deadline.and_then(|deadline| self.origin.checked_add(deadline - Instant::ZERO)) {
            Some(at) => self.sleep.as_mut().reset(at),
            None => self.deadline = None,
        }
        self.waker.wake_by_ref();
    }

    /// Gives the time if it rings. A later time might lie beyond a stop that it has not allowed for.
    pub(crate) fn take_turn(&mut self, are_sockets_ready: bool) -> Option<Instant> {
        let mut cx = Context::from_waker(&self.waker);
        if let Some(deadline) =
            self.deadline.take_if(|_| self.sleep.as_mut().poll(&mut cx).is_ready())
        {
            let now = self.now();
            let has_stalled = now - deadline.max(self.rang_at) >= STALL;
            self.overdue = Some(Overdue {
                until: now + if has_stalled { STALL } else { PATIENCE },
                turns: 0,
                has_restarted: false,
                refresh: has_stalled.then(|| Box::pin(yield_now()) as _),
            });
        }
        let now = self.now();
        let overdue = self.overdue.as_mut()?;
        if overdue.refresh.is_none() && now - overdue.until >= STALL && !overdue.has_restarted {
            // The program was held up in the middle of this wait.
            overdue.has_restarted = true;
            overdue.refresh = Some(Box::pin(yield_now()));
        }
        if let Some(refresh) = &mut overdue.refresh {
            if refresh.as_mut().poll(&mut cx).is_pending() {
                return None;
            }
            // The sockets' wakers may run just after ours, so they get one more round.
            overdue.refresh = None;
            overdue.until = now + STALL;
        } else if !are_sockets_ready || now >= overdue.until || overdue.turns >= MAX_TURNS {
            self.overdue = None;
            self.rang_at = now;
            return Some(now);
        }
        overdue.turns += 1;
        self.waker.wake_by_ref();
        None
    }
}
