//! A host with no sockets, which can count what a step costs.

use std::hint::black_box;
use std::time::Duration;

use bytes::BytesMut;
use tickwire_core::{Input, Instant};

use crate::callgrind;
use crate::script::Subject;

pub struct Cost {
    pub name: String,
    pub instructions: f64,
    /// Its events and transmits, which must not depend on the crowd. `None` for a broadcast.
    pub outputs: Option<u64>,
}

pub struct Host<S> {
    pub server: S,
    pub now: Instant,
    pub costs: Vec<Cost>,
    buf: BytesMut,
    outputs: u64,
    bytes_sent: usize,
}

impl<S: Subject> Host<S> {
    pub fn new() -> Self {
        let (server, buf) = (S::create(), BytesMut::new());
        Self { server, now: Instant::ZERO, costs: Vec::new(), buf, outputs: 0, bytes_sent: 0 }
    }

    pub fn give(&mut self, input: Input<'_>) {
        self.server.handle(self.now, input);
        self.drain();
    }

    pub fn hear(&mut self, number: u64, bytes: &[u8]) {
        self.give(Input::data(S::peer(number), bytes));
    }

    pub fn wait(&mut self, time: Duration) {
        self.now += time;
        self.give(Input::Timeout);
    }

    /// Waits for the server's deadline.
    pub fn wake(&mut self) {
        self.wait(self.server.poll_timeout().expect("a timer is running") - self.now);
    }

    pub fn drain(&mut self) {
        while let Some(event) = self.server.poll_event() {
            self.outputs += 1;
            self.server.play(self.now, event);
        }
        while let Some(transmit) = self.server.poll_transmit(self.now, &mut self.buf) {
            self.outputs += 1;
            self.bytes_sent += black_box(transmit.payload(&self.buf)).len();
            self.buf.clear();
        }
        black_box(self.server.poll_timeout());
    }

    /// Counts the mean cost of `step` for one of `items`.
    pub fn count<T>(&mut self, name: &str, items: &[T], step: impl FnMut(&mut Self, &T)) {
        let instructions = self.instructions(items, step) / items.len() as f64;
        self.costs.push(Cost { name: name.into(), instructions, outputs: Some(self.outputs) });
    }

    /// As `count`, for each byte that the step sends.
    pub fn count_broadcast<T>(&mut self, name: &str, items: &[T], step: impl FnMut(&mut Self, &T)) {
        let instructions = self.instructions(items, step) / self.bytes_sent as f64;
        assert!(self.outputs > 50 * items.len() as u64, "{name} is no broadcast");
        self.costs.push(Cost { name: format!("{name}, a byte"), instructions, outputs: None });
    }

    fn instructions<T>(&mut self, items: &[T], mut step: impl FnMut(&mut Self, &T)) -> f64 {
        (self.outputs, self.bytes_sent) = (0, 0);
        callgrind::count(|| items.iter().for_each(|item| step(self, item))) as f64
    }
}
