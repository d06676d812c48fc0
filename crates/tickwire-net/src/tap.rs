//! Passes a driver's traffic to its recorder, on a thread of its own.
//!
//! A disk or a pipe can block, and the game must not. So records wait in a queue of limited size.
//! If it fills up, the recording ends there, since a stream with a hole in it could not be read on.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, SystemTime};

use tickwire_core::Transport;

use crate::Recorder;
use crate::socket::LINGER;

const MAX_QUEUED_BYTES: usize = 16 << 20;
/// The writer rests this long when it has caught up, so that it is not woken for each record.
const REST: Duration = Duration::from_millis(5);
/// How long a driver that is dropped waits for the writer, in case the program is about to end.
const DROP_PATIENCE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(crate) struct Tap(Option<Recording>);

struct Recording {
    /// Absent once the recording has ended.
    queue: Option<Sender<Record>>,
    backlog: Arc<Backlog>,
    outcome: Receiver<io::Result<()>>,
    /// The records that came after the queue had filled up.
    lost: usize,
}

/// What is queued and not yet written.
#[derive(Default)]
struct Backlog {
    records: AtomicUsize,
    bytes: AtomicUsize,
}

struct Record {
    /// Since the Unix epoch.
    time: Duration,
    source: SocketAddr,
    destination: SocketAddr,
    kind: Kind,
}

enum Kind {
    Opened,
    Data(Transport, Vec<u8>),
    Closed,
}

impl Tap {
    pub(crate) fn start(&mut self, recorder: Recorder) {
        let ((queue, records), (report, outcome)) = (mpsc::channel(), mpsc::channel());
        let backlog = Arc::<Backlog>::default();
        let (shared, report_failure) = (backlog.clone(), report.clone());
        let writer = thread::Builder::new().name("tickwire-recorder".into()).spawn(move || {
            let written = write_all(recorder, &records, &shared);
            _ = report.send(
                written.inspect_err(|error| tracing::error!(%error, "the recording has stopped")),
            );
        });
        if let Err(error) = writer {
            _ = report_failure.send(Err(error));
        }
        *self = Self(Some(Recording { queue: Some(queue), backlog, outcome, lost: 0 }));
    }

    #[cfg(feature = "quic")]
    pub(crate) fn is_on(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn opened(&mut self, client: SocketAddr, server: SocketAddr) {
        self.push(client, server, || Kind::Opened);
    }

    pub(crate) fn data(
        &mut self,
        transport: Transport,
        source: SocketAddr,
        destination: SocketAddr,
        bytes: &[u8],
    ) {
        self.push(source, destination, || Kind::Data(transport, bytes.to_vec()));
    }

    pub(crate) fn closed(&mut self, closer: SocketAddr, other: SocketAddr) {
        self.push(closer, other, || Kind::Closed);
    }

    /// Waits for the writer, as long as it gets on, and says what the file lacks.
    pub(crate) async fn finish(&mut self) -> io::Result<()> {
        let Some(recording) = self.0.take() else { return Ok(()) };
        tokio::task::spawn_blocking(move || recording.finish(LINGER)).await?
    }

    fn push(&mut self, source: SocketAddr, destination: SocketAddr, kind: impl FnOnce() -> Kind) {
        let Some(recording) = &mut self.0 else { return };
        let backlog = &recording.backlog;
        if backlog.bytes.load(Ordering::Relaxed) > MAX_QUEUED_BYTES
            && recording.queue.take().is_some()
        {
            tracing::error!("the recording has stopped, since its file does not keep up");
        }
        let Some(queue) = &recording.queue else {
            recording.lost += 1;
            return;
        };
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let record = Record { time, source, destination, kind: kind() };
        backlog.records.fetch_add(1, Ordering::Relaxed);
        backlog.bytes.fetch_add(record.size(), Ordering::Relaxed);
        if queue.send(record).is_err() {
            // The writer has failed, and has said why.
            recording.queue = None;
        }
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        if let Some(mut recording) = self.0.take() {
            recording.queue = None;
            _ = recording.outcome.recv_timeout(DROP_PATIENCE);
        }
    }
}

impl Recording {
    fn finish(mut self, patience: Duration) -> io::Result<()> {
        self.queue = None;
        let unwritten = || self.backlog.records.load(Ordering::Relaxed);
        let is_flushed = loop {
            let before = unwritten();
            match self.outcome.recv_timeout(patience) {
                Ok(outcome) => break outcome.map(|()| true)?,
                Err(RecvTimeoutError::Timeout) if unwritten() < before => {}
                Err(_) => break false,
            }
        };
        let lost = self.lost + unwritten();
        if is_flushed && lost == 0 {
            return Ok(());
        }
        let lack = format!(
            "the file did not keep up, and lacks at least the last {} records",
            lost.max(1)
        );
        Err(io::Error::new(io::ErrorKind::TimedOut, lack))
    }
}

impl Record {
    fn size(&self) -> usize {
        match &self.kind {
            Kind::Data(_, bytes) => size_of::<Self>() + bytes.len(),
            Kind::Opened | Kind::Closed => size_of::<Self>(),
        }
    }
}

fn write_all(
    mut recorder: Recorder,
    records: &Receiver<Record>,
    backlog: &Backlog,
) -> io::Result<()> {
    loop {
        recorder.flush()?;
        let Ok(first) = records.recv() else { return Ok(()) };
        thread::sleep(REST);
        for record in [first].into_iter().chain(records.try_iter()) {
            let Record { time, source, destination, .. } = record;
            match &record.kind {
                Kind::Opened => recorder.opened(time, source, destination),
                Kind::Data(transport, bytes) => {
                    recorder.data(time, *transport, source, destination, bytes)
                }
                Kind::Closed => recorder.closed(time, source, destination),
            }?;
            backlog.records.fetch_sub(1, Ordering::Relaxed);
            backlog.bytes.fetch_sub(record.size(), Ordering::Relaxed);
        }
    }
}
