//! Runs many players of any game at once, each in a task of its own.
//!
//! Only so many are on their way in at a time. The run's clock starts when the last has got in or
//! failed, so all play for at least the time that was asked for. Each then says goodbye, and adds
//! what it saw to one report.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tickwire_core::Node;
use tickwire_games::{Player, PlayerEvent};
use tickwire_net::Driver;
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, interval, sleep, timeout};

use super::progress::{Progress, Step};
use super::report::Report;
use crate::runtime::{interruption, random};

/// Clients that are on their way in at one time. More would only test the server's backlog.
const MAX_JOINING: usize = 128;
/// Longer than any session's own handshake deadline, whose reason says more.
const JOIN_TIMEOUT: Duration = Duration::from_secs(20);
const LEAVE_TIMEOUT: Duration = Duration::from_secs(2);
const REDRAW: Duration = Duration::from_millis(100);

/// A player that a driver can run.
pub(super) trait Bot: Player + Node<Event = PlayerEvent> + Send + 'static {}

impl<P: Player + Node<Event = PlayerEvent> + Send + 'static> Bot for P {}

pub(super) struct Crowd {
    clients: u32,
    duration: Duration,
    seed: u64,
    report: Mutex<Report>,
    joining: Semaphore,
    /// How many clients have got in or failed.
    settled: watch::Sender<u32>,
    is_over: watch::Sender<bool>,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) index: usize,
    /// Differs between clients and between runs.
    pub(super) seed: u64,
}

/// What has become of one player's connections.
#[derive(Default)]
struct Breaks {
    /// Why the last one ended, while the player has not come back.
    current: Option<String>,
    has_resumed: bool,
}

impl Member {
    /// A name that no other client has, in this run or another.
    pub(super) fn unique_name(self) -> String {
        format!("bot-{:012x}", self.seed >> 16)
    }
}

impl Crowd {
    pub(super) fn new(clients: u32, duration: Duration) -> Result<Self> {
        Ok(Self {
            clients,
            duration,
            seed: u64::from_le_bytes(random()?),
            report: Mutex::new(Report::new(clients)?),
            joining: Semaphore::new(MAX_JOINING),
            settled: watch::Sender::new(0),
            is_over: watch::Sender::new(false),
        })
    }

    /// Plays until the time is up, a signal comes, or every client has failed.
    pub(super) async fn play<P: Bot>(
        self,
        connect: impl AsyncFn(Member) -> Result<Driver<P>>,
    ) -> Result<Report> {
        let (crowd, interruption) = (Arc::new(self), interruption()?);
        let progress = Progress::start()?;
        let members = (0..crowd.clients as usize).map(|index| Member {
            index,
            seed: crowd.seed.wrapping_add(index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        });
        let clients: FuturesUnordered<_> =
            members.map(|member| crowd.clone().client(connect(member))).collect();
        let play = async {
            let mut all_done = pin!(clients.collect::<()>());
            tokio::select! {
                () = &mut all_done => return,
                () = crowd.keep_time(&progress) => {}
                () = interruption => {}
            }
            crowd.is_over.send_replace(true);
            all_done.await;
        };
        play.await;
        let crowd = Arc::into_inner(crowd).expect("every client has ended");
        Ok(crowd.report.into_inner().expect("a client's panic ends the run"))
    }

    fn report(&self) -> MutexGuard<'_, Report> {
        self.report.lock().expect("a client's panic ends the run")
    }

    async fn keep_time(&self, progress: &Progress) {
        let mut settled = self.settled.subscribe();
        while *settled.borrow_and_update() < self.clients {
            let (done, total) = ((*settled.borrow()).into(), self.clients.into());
            progress.show(Step { phase: "joining", done, total, note: String::new() });
            _ = settled.changed().await;
        }
        let start = std::time::Instant::now();
        let (mut redraw, mut end) = (interval(REDRAW), pin!(sleep(self.duration)));
        loop {
            tokio::select! {
                () = &mut end => return,
                _ = redraw.tick() => {}
            }
            progress.show(Step {
                phase: "playing",
                done: start.elapsed().as_millis() as u64,
                total: self.duration.as_millis() as u64,
                note: self.report().progress(),
            });
        }
    }

    async fn client<P: Bot>(self: Arc<Self>, connect: impl Future<Output = Result<Driver<P>>>) {
        let mut driver = None;
        let joined = self.until_over(self.join(connect, &mut driver)).await;
        let settled_at = Instant::now();
        self.settled.send_modify(|settled| *settled += 1);
        // Players who shared a task would share its budget, and on a busy thread some would starve.
        let task = tokio::spawn(async move { self.finish(joined, settled_at, driver).await });
        task.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
    }

    async fn finish<P: Bot>(
        &self,
        joined: Option<Result<()>>,
        settled_at: Instant,
        mut driver: Option<Driver<P>>,
    ) {
        let outcome = match (joined, &mut driver) {
            (Some(Ok(())), Some(driver)) => self.stay(driver).await,
            (joined, _) => joined.unwrap_or_else(|| Err(anyhow!("interrupted before it got in"))),
        };
        if let Err(reason) = outcome {
            let cause = driver.as_ref().and_then(|driver| driver.node().close_cause());
            self.report().fail(format!("{reason:#}"), cause);
        }
        if let Some(mut driver) = driver {
            let now = driver.now();
            driver.node_mut().leave(now);
            self.report().add_stay(driver.node(), settled_at.elapsed());
            _ = driver.close().await;
        }
    }

    async fn join<P: Bot>(
        &self,
        connect: impl Future<Output = Result<Driver<P>>>,
        driver: &mut Option<Driver<P>>,
    ) -> Result<()> {
        let _turn = self.joining.acquire().await?;
        let driver = driver.insert(connect.await?);
        let breaks = &mut Breaks::default();
        let joined = timeout(JOIN_TIMEOUT, self.until(driver, PlayerEvent::Joined, breaks)).await;
        joined.map_err(|_| anyhow!("not in the game after {JOIN_TIMEOUT:?}"))??;
        self.report().connected += 1;
        Ok(())
    }

    async fn stay<P: Bot>(&self, driver: &mut Driver<P>) -> Result<()> {
        let breaks = &mut Breaks::default();
        if let Some(ended) = self.until_over(self.until(driver, PlayerEvent::Left, breaks)).await {
            return ended;
        } else if let Some(reason) = &breaks.current {
            bail!("{reason}, and it had not resumed by the end");
        }
        let now = driver.now();
        driver.node_mut().leave(now);
        // It has played its time. However the goodbye goes, that is no failure.
        _ = timeout(LEAVE_TIMEOUT, self.until(driver, PlayerEvent::Left, breaks)).await;
        Ok(())
    }

    /// Runs a player until it reports `wanted`, or fails.
    async fn until<P: Bot>(
        &self,
        driver: &mut Driver<P>,
        wanted: PlayerEvent,
        breaks: &mut Breaks,
    ) -> Result<()> {
        loop {
            match driver.next_event().await {
                Some(event) if event == wanted => return Ok(()),
                Some(PlayerEvent::RoundTrip(time)) => self.report().add_round_trip(time),
                Some(PlayerEvent::Suspended(reason)) => breaks.current = Some(reason),
                Some(PlayerEvent::Resumed) => {
                    self.report().resumed += u32::from(!breaks.has_resumed);
                    *breaks = Breaks { current: None, has_resumed: true };
                }
                Some(PlayerEvent::Failed(reason)) => bail!(reason),
                Some(PlayerEvent::Violation(what)) => bail!("broken protocol: {what}"),
                Some(_) => {}
                None => bail!("the connection ended"),
            }
        }
    }

    async fn until_over<T>(&self, task: impl Future<Output = T>) -> Option<T> {
        let mut is_over = self.is_over.subscribe();
        tokio::select! {
            biased;
            _ = is_over.wait_for(|&is_over| is_over) => None,
            result = task => Some(result),
        }
    }
}
