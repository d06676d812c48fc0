//! Output that never holds up a game.
//!
//! A pipe that nobody reads, a paused terminal or a stalled disk blocks whoever writes to it. So the
//! game only puts items in a bounded queue, and a thread of its own writes them. What does not fit is
//! dropped and counted, and the writer is told where each gap is.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How long the end of a run waits for a reader.
const PATIENCE: Duration = Duration::from_secs(2);

/// Its thread lasts as long as the program.
pub(crate) struct Spool<T>(Arc<Shared<T>>);

pub(crate) enum Entry<T> {
    Item(T),
    /// This many items were dropped here.
    Gap(u64),
}

/// What a spool has failed to write so far.
#[derive(Debug)]
pub(crate) struct Loss {
    pub(crate) items: u64,
    pub(crate) cause: String,
}

struct Shared<T> {
    capacity: usize,
    state: Mutex<State<T>>,
    has_entries: Condvar,
    is_idle: Condvar,
}

struct State<T> {
    queue: VecDeque<Entry<T>>,
    /// Items that were pushed and have not been written, whether they wait or are gone.
    unwritten: u64,
    is_writing: bool,
    /// A drain has waited in vain for the write that is under way, so another need not.
    is_stuck: bool,
    first_error: Option<io::Error>,
}

impl<T: Send + 'static> Spool<T> {
    pub(crate) fn start(
        name: &str,
        capacity: usize,
        write: impl FnMut(Entry<T>) -> io::Result<()> + Send + 'static,
    ) -> io::Result<Self> {
        let state = Mutex::new(State {
            queue: VecDeque::new(),
            unwritten: 0,
            is_writing: false,
            is_stuck: false,
            first_error: None,
        });
        let shared = Arc::new(Shared {
            capacity,
            state,
            has_entries: Condvar::new(),
            is_idle: Condvar::new(),
        });
        let writer = shared.clone();
        std::thread::Builder::new().name(name.into()).spawn(move || writer.work(write))?;
        Ok(Self(shared))
    }

    pub(crate) fn push(&self, item: T) {
        let mut state = self.0.state();
        state.unwritten += 1;
        let waiting = state.queue.len();
        match state.queue.back_mut() {
            // A gap lasts until half the room is free, so a slow reader gets runs and not scraps.
            Some(Entry::Gap(dropped)) if waiting > self.0.capacity / 2 => *dropped += 1,
            _ if waiting >= self.0.capacity => state.queue.push_back(Entry::Gap(1)),
            _ => state.queue.push_back(Entry::Item(item)),
        }
        self.0.has_entries.notify_one();
    }

    /// Waits a short while for all to be written. What still waits then counts as lost.
    pub(crate) fn drain(&self) -> Result<(), Loss> {
        let is_busy =
            |state: &mut State<T>| !state.is_stuck && (state.is_writing || !state.queue.is_empty());
        let waited = self.0.is_idle.wait_timeout_while(self.0.state(), PATIENCE, is_busy);
        let (mut state, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        state.is_stuck |= wait.timed_out();
        if state.unwritten == 0 {
            return Ok(());
        }
        let cause = match &state.first_error {
            Some(error) => error.to_string(),
            None => "the reader or the disk did not keep up".into(),
        };
        Err(Loss { items: state.unwritten, cause })
    }
}

impl<T> Shared<T> {
    fn work(&self, mut write: impl FnMut(Entry<T>) -> io::Result<()>) {
        let mut state = self.state();
        loop {
            let Some(entry) = state.queue.pop_front() else {
                self.is_idle.notify_all();
                state = self.has_entries.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            let is_item = matches!(entry, Entry::Item(_));
            state.is_writing = true;
            drop(state);

            let written = write(entry);

            state = self.state();
            state.is_writing = false;
            state.is_stuck = false;
            match written {
                Ok(()) => state.unwritten -= u64::from(is_item),
                Err(error) => _ = state.first_error.get_or_insert(error),
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_stuck_reader_costs_only_what_does_not_fit_and_is_told_where() {
        let (sender, reader) = mpsc::sync_channel(0);
        let spool = Spool::start("test", 4, move |entry| {
            let text = match entry {
                Entry::Item(number) => format!("{number}"),
                Entry::Gap(dropped) => format!("{dropped} lost"),
            };
            sender.send(text).map_err(io::Error::other)
        });
        let spool = spool.unwrap();
        spool.push(0);
        while !spool.0.state().is_writing {
            std::thread::yield_now();
        }
        (1..100).for_each(|number| spool.push(number));
        assert_eq!(spool.drain().unwrap_err().items, 100);

        assert_eq!(reader.iter().take(6).collect::<Vec<_>>(), ["0", "1", "2", "3", "4", "95 lost"]);
        spool.push(100);
        assert_eq!(reader.recv().unwrap(), "100");
    }
}
