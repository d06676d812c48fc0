//! A driver on a thread of its own.
//!
//! The driver and the events that it has raised lie behind one lock. The thread holds the lock
//! while it has work, and lets go whenever tokio would wait or yield. The game takes it to call the
//! machine, and then wakes the thread, since the deadline may have changed.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::task::{Context, Poll, Waker};
use std::thread::{self, JoinHandle};
use std::{fmt, io, mem, panic};

use tickwire_core::Node;
use tokio::runtime::{Builder, Handle};

use crate::Driver;

/// With this many events untaken, the thread pauses: over a minute of a scene with 500 moving things.
const MAX_EVENTS: usize = 1 << 20;

/// A [`Driver`] that runs on a thread of its own, so that a loading screen costs no connection.
///
/// The handle is `Send` and `Sync`. Dropping it drops the driver.
///
/// ```no_run
/// # use tickwire_core::Machine;
/// use tickwire_net::{Background, Driver};
///
/// # fn run(client: impl Machine<Event: Send> + Send + 'static, running: impl Fn() -> bool) -> std::io::Result<()> {
/// let net = Background::new(Driver::connect("localhost:8090", client))?;
/// while running() {
///     for event in net.take_events() {
///         // Update the world.
///     }
///     net.with(|driver| {
///         // Send this frame's input through `driver.node_mut()`.
///     });
/// }
/// net.close()
/// # }
/// ```
///
/// The machine moves on while its events wait, so its getters may be ahead of an event.
pub struct Background<N: Node> {
    shared: Arc<Mutex<Shared<N>>>,
    runtime: Handle,
    thread: Option<JoinHandle<io::Result<()>>>,
}

struct Shared<N: Node> {
    /// Absent once the thread has taken it to end it.
    driver: Option<Driver<N>>,
    events: Vec<N::Event>,
    waker: Waker,
    ending: Option<Ending>,
}

#[derive(Clone, Copy)]
enum Ending {
    Close,
    Drop,
}

impl<N: Node<Event: Send> + Send + 'static> Background<N> {
    /// Starts the thread, and makes the driver on it, as from [`Driver::connect`]. That blocks only
    /// while a host name is looked up.
    pub fn new(
        driver: impl Future<Output = io::Result<Driver<N>>> + Send + 'static,
    ) -> io::Result<Self> {
        let (report, started) = mpsc::channel();
        let thread = thread::Builder::new().name("tickwire".into()).spawn(move || {
            let runtime = Builder::new_current_thread().enable_io().enable_time().build()?;
            runtime.block_on(async {
                let (driver, waker) = (Some(driver.await?), Waker::noop().clone());
                let shared = Arc::new(Mutex::new(Shared {
                    driver,
                    events: Vec::new(),
                    waker,
                    ending: None,
                }));
                _ = report.send((shared.clone(), Handle::current()));
                match poll_fn(|cx| lock(&shared).run(cx)).await {
                    (Some(driver), Ending::Close) => driver.close().await,
                    _ => Ok(()),
                }
            })
        })?;
        match started.recv() {
            Ok((shared, runtime)) => Ok(Self { shared, runtime, thread: Some(thread) }),
            Err(_) => Err(join(thread).expect_err("the thread ends early only on an error")),
        }
    }
}

impl<N: Node> Background<N> {
    /// The events since the last call, oldest first. It never waits for the network.
    ///
    /// If about a million go untaken, the driver pauses until they are taken.
    pub fn take_events(&self) -> Vec<N::Event> {
        let mut shared = lock(&self.shared);
        if shared.events.len() >= MAX_EVENTS {
            shared.waker.wake_by_ref();
        }
        mem::take(&mut shared.events)
    }

    /// Lends out the driver, for its node and its time. What the node sends leaves at once.
    ///
    /// The connection stands still meanwhile, so keep `call` short, and do not use this handle in it.
    pub fn with<R>(&self, call: impl FnOnce(&mut Driver<N>) -> R) -> R {
        let _runtime = self.runtime.enter();
        let mut shared = lock(&self.shared);
        shared.waker.wake_by_ref();
        call(shared.driver.as_mut().expect("the driver is taken only once the handle is gone"))
    }

    /// As [`Driver::close`]. This one blocks, and drops the events that are left.
    ///
    /// # Panics
    ///
    /// If the node panicked on the thread.
    pub fn close(mut self) -> io::Result<()> {
        self.end(Ending::Close).map_or(Ok(()), join)
    }

    fn end(&mut self, ending: Ending) -> Option<JoinHandle<io::Result<()>>> {
        let mut shared = lock(&self.shared);
        shared.ending.get_or_insert(ending);
        shared.waker.wake_by_ref();
        self.thread.take()
    }
}

impl<N: Node> Shared<N> {
    fn run(&mut self, cx: &mut Context<'_>) -> Poll<(Option<Driver<N>>, Ending)> {
        self.waker.clone_from(cx.waker());
        if let Some(ending) = self.ending {
            self.driver.iter_mut().for_each(Driver::flush);
            return Poll::Ready((self.driver.take(), ending));
        }
        while self.events.len() < MAX_EVENTS
            && let Some(driver) = &mut self.driver
            && let Poll::Ready(Some(event)) = driver.poll_event(cx)
        {
            self.events.push(event);
        }
        Poll::Pending
    }
}

impl<N: Node> Drop for Background<N> {
    fn drop(&mut self) {
        if let Some(thread) = self.end(Ending::Drop) {
            _ = thread.join();
        }
    }
}

impl<N: Node> fmt::Debug for Background<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Background").finish_non_exhaustive()
    }
}

fn lock<N: Node>(shared: &Mutex<Shared<N>>) -> MutexGuard<'_, Shared<N>> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn join(thread: JoinHandle<io::Result<()>>) -> io::Result<()> {
    thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
}
