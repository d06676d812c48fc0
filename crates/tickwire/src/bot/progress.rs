//! The bar that shows on a terminal how far a run has come.

use std::io;

use indicatif::{ProgressBar, ProgressStyle};

use crate::spool::{Entry, Spool};

/// Only the latest matters, so few need to wait.
const MAX_WAITING: usize = 16;

/// Drawn on another thread, since a paused terminal would stop the players. Dropping it clears it.
pub(super) struct Progress(Spool<Option<Step>>);

pub(super) struct Step {
    pub(super) phase: &'static str,
    pub(super) done: u64,
    pub(super) total: u64,
    pub(super) note: String,
}

impl Progress {
    pub(super) fn start() -> io::Result<Self> {
        let style = ProgressStyle::with_template("{prefix:8} {wide_bar} {msg}");
        let bar = ProgressBar::no_length().with_style(style.map_err(io::Error::other)?);
        let draw = move |entry| {
            match entry {
                Entry::Item(Some(Step { phase, done, total, note })) => {
                    bar.set_prefix(phase);
                    bar.set_length(total);
                    bar.set_position(done);
                    bar.set_message(note);
                }
                Entry::Item(None) => bar.finish_and_clear(),
                Entry::Gap(_) => {}
            }
            Ok(())
        };
        Ok(Self(Spool::start("progress", MAX_WAITING, draw)?))
    }

    pub(super) fn show(&self, step: Step) {
        self.0.push(Some(step));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        // The first wait makes room for the order to clear.
        _ = self.0.drain();
        self.0.push(None);
        _ = self.0.drain();
    }
}
