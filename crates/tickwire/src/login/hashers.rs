//! The threads that check passwords, and the queue in front of them.
//!
//! A hash is slow on purpose, so logins can come faster than they are checked. If all of them
//! waited, each would reach the front after its client had given up, and none would get in. So a
//! check joins the queue only if it is likely to start within half of the time allowed, going by
//! what recent checks took. The rest are refused at once, and the threads work only for clients who
//! are still there. A check that is late all the same is refused when its turn comes.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

/// Each hash takes a core and 19 MiB.
const THREADS: u32 = 2;
/// What a check is taken to cost until some have been timed.
const FIRST_GUESS: Duration = Duration::from_millis(25);
/// Each check moves the mean by one part in this many.
const SMOOTHING: u32 = 8;

pub(crate) struct Hashers {
    shared: Arc<Shared>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

/// What a check is told, exactly once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Turn {
    /// It is on a thread of its own, and may block for a hash.
    Granted,
    /// There is no time for it. It must answer so, and not block.
    Busy,
    /// As `Busy`, but because the server is stopping.
    Closed,
}

type Check = Box<dyn FnOnce(Turn) + Send>;

struct Shared {
    max_wait: Duration,
    queue: Mutex<Queue>,
    has_changed: Condvar,
}

struct Queue {
    waiting: VecDeque<(Instant, Check)>,
    mean_cost: Duration,
    is_closed: bool,
}

impl Hashers {
    /// No check starts later than `max_wait` after it came.
    pub(crate) fn start(max_wait: Duration) -> io::Result<Self> {
        let queue = Queue { waiting: VecDeque::new(), mean_cost: FIRST_GUESS, is_closed: false };
        let shared =
            Arc::new(Shared { max_wait, queue: queue.into(), has_changed: Condvar::new() });
        let spawn = |_| {
            let shared = shared.clone();
            Builder::new().name("hash".into()).spawn(move || shared.work())
        };
        let threads = (0..THREADS).map(spawn).collect::<io::Result<Vec<_>>>()?;
        Ok(Self { shared, threads: threads.into() })
    }

    pub(crate) fn submit(&self, check: impl FnOnce(Turn) + Send + 'static) {
        let mut queue = self.shared.queue();
        let likely_wait = queue.mean_cost * queue.waiting.len() as u32 / THREADS;
        let refusal = if queue.is_closed {
            Turn::Closed
        } else if likely_wait > self.shared.max_wait / 2 {
            Turn::Busy
        } else {
            queue.waiting.push_back((Instant::now(), Box::new(check)));
            self.shared.has_changed.notify_one();
            return;
        };
        drop(queue);
        check(refusal);
    }

    /// Refuses the checks that have not begun, and waits for those that have.
    pub(crate) fn close(&self) {
        self.shared.queue().is_closed = true;
        self.shared.has_changed.notify_all();
        for thread in self.threads.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
            _ = thread.join();
        }
    }
}

impl Shared {
    fn work(&self) {
        while let Some((turn, check)) = self.next() {
            let start = Instant::now();
            check(turn);
            if turn == Turn::Granted {
                // One long stall, such as a suspended machine's, must not shut the door for long.
                let cost = start.elapsed().min(self.max_wait);
                let mean = &mut self.queue().mean_cost;
                *mean = (*mean * (SMOOTHING - 1) + cost) / SMOOTHING;
            }
        }
    }

    fn next(&self) -> Option<(Turn, Check)> {
        let is_idle = |queue: &mut Queue| queue.waiting.is_empty() && !queue.is_closed;
        let queue = self.has_changed.wait_while(self.queue(), is_idle);
        let mut queue = queue.unwrap_or_else(PoisonError::into_inner);
        let (arrival, check) = queue.waiting.pop_front()?;
        let turn = if queue.is_closed {
            Turn::Closed
        } else if arrival.elapsed() > self.max_wait {
            Turn::Busy
        } else {
            Turn::Granted
        };
        Some((turn, check))
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, mpsc};

    use super::*;

    /// Keeps every thread at work until the barrier is waited on.
    fn occupy(hashers: &Hashers) -> Arc<Barrier> {
        let barrier = Arc::new(Barrier::new(THREADS as usize + 1));
        for _ in 0..THREADS {
            let barrier = barrier.clone();
            let hold: Check = Box::new(move |_| {
                barrier.wait();
                barrier.wait();
            });
            hashers.shared.queue().waiting.push_back((Instant::now(), hold));
        }
        hashers.shared.has_changed.notify_all();
        barrier.wait();
        barrier
    }

    fn submit(hashers: &Hashers, count: usize) -> mpsc::Receiver<Turn> {
        let (sender, turns) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, count) {
            hashers.submit(move |turn| sender.send(turn).unwrap());
        }
        turns
    }

    #[test]
    fn what_would_wait_too_long_is_refused_before_any_thread_is_free() {
        let hashers = Hashers::start(Duration::from_secs(100)).unwrap();
        hashers.shared.queue().mean_cost = Duration::from_secs(10);
        let barrier = occupy(&hashers);
        let turns = submit(&hashers, 20);
        assert_eq!(turns.try_iter().collect::<Vec<_>>(), [Turn::Busy; 9]);
        barrier.wait();
        assert_eq!(turns.iter().collect::<Vec<_>>(), [Turn::Granted; 11]);
        assert!(hashers.shared.queue().mean_cost < Duration::from_secs(10), "nothing was learnt");
    }

    #[test]
    fn a_check_that_turns_out_late_costs_no_hash_and_nor_does_one_after_the_close() {
        let hashers = Hashers::start(Duration::from_millis(1)).unwrap();
        let barrier = occupy(&hashers);
        let turns = submit(&hashers, 1);
        std::thread::sleep(Duration::from_millis(2));
        barrier.wait();
        assert_eq!(turns.recv(), Ok(Turn::Busy));
        hashers.close();
        assert_eq!(submit(&hashers, 1).try_recv(), Ok(Turn::Closed));
    }
}
