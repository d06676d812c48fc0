//! A driver for a game loop.
//!
//! It owns a tokio runtime with no threads, which runs only inside its methods. A poll lets the
//! runtime ask the system which sockets are ready, and then runs the driver until it would wait.

use std::future::poll_fn;
use std::io;
use std::task::Poll;
use std::time::Duration;

use tickwire_core::{Instant, Machine, Node, Solo};
use tokio::runtime::{Builder, Runtime};
use tokio::task::{coop, yield_now};

use crate::{Driver, Recorder};

/// How many times one frame's poll goes back to the sockets. Each round has over a hundred reads;
/// the limit keeps a flood from holding up the frame.
const MAX_ROUNDS: usize = 256;

/// A [`Driver`] for a game loop with no async code. It starts no thread, except to look up a name
/// or to record.
///
/// ```no_run
/// # use tickwire_core::Machine;
/// use tickwire_net::{Driver, Polled};
///
/// # fn run(client: impl Machine, running: impl Fn() -> bool) -> std::io::Result<()> {
/// let mut net = Polled::new(Driver::connect("localhost:8090", client))?;
/// while running() {
///     net.poll(|driver, event| {
///         // Update the world, and answer through `driver.node_mut()`.
///     });
///     // Send this frame's input through `net.node_mut()`, then:
///     net.flush();
/// }
/// net.close()
/// # }
/// ```
#[derive(Debug)]
pub struct Polled<N> {
    driver: Driver<N>,
    runtime: Runtime,
}

impl<N: Node> Polled<N> {
    /// Makes the driver, as from [`Driver::connect`] or [`Driver::listen`]. That blocks only while a
    /// host name is looked up.
    ///
    /// # Panics
    ///
    /// Inside async code, as the other methods do. Use the driver itself there.
    pub fn new(driver: impl Future<Output = io::Result<Driver<N>>>) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_io().enable_time().build()?;
        Ok(Self { driver: runtime.block_on(driver)?, runtime })
    }

    /// Handles what has arrived and what is due, and gives each event to `on_event`. It never waits.
    pub fn poll(&mut self, mut on_event: impl FnMut(&mut Driver<N>, N::Event)) {
        let driver = &mut self.driver;
        self.runtime.block_on(async {
            for _ in 0..MAX_ROUNDS {
                // This asks the system what is ready, with no timeout.
                yield_now().await;
                let is_idle = poll_fn(|cx| {
                    while let Poll::Ready(Some(event)) = driver.poll_event(cx) {
                        on_event(driver, event);
                    }
                    Poll::Ready(coop::has_budget_remaining() && !driver.is_catching_up())
                });
                if is_idle.await {
                    break;
                }
            }
            // The last round may have ended on its budget, with answers unsent.
            driver.flush_quic();
        });
    }

    /// The driver, as for its [`local_addr`](Driver::local_addr).
    pub fn driver(&self) -> &Driver<N> {
        &self.driver
    }

    /// As [`Driver::record`].
    pub fn record(&mut self, recorder: Recorder) {
        self.driver.record(recorder);
    }

    /// As [`Driver::set_stall_timeout`].
    pub fn set_stall_timeout(&mut self, timeout: Duration) {
        self.driver.set_stall_timeout(timeout);
    }

    /// As [`Driver::now`].
    pub fn now(&self) -> Instant {
        self.driver.now()
    }

    /// As [`Driver::node`].
    pub fn node(&self) -> &N {
        self.driver.node()
    }

    /// As [`Driver::node_mut`].
    pub fn node_mut(&mut self) -> &mut N {
        self.driver.node_mut()
    }

    /// As [`Driver::flush`].
    pub fn flush(&mut self) {
        let _runtime = self.runtime.enter();
        self.driver.flush();
    }

    /// As [`Driver::close`]. This one blocks, for at most two seconds.
    pub fn close(self) -> io::Result<()> {
        self.runtime.block_on(self.driver.close())
    }
}

impl<M: Machine> Polled<Solo<M>> {
    /// As [`Driver::shut_down`]. This one blocks.
    pub fn shut_down(
        self,
        stop: impl FnOnce(&mut M, Instant),
        on_event: impl FnMut(&mut Driver<Solo<M>>, M::Event),
    ) -> io::Result<()> {
        self.runtime.block_on(self.driver.shut_down(stop, on_event))
    }
}
