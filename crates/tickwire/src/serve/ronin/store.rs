//! Answers the lobby's queries on other threads, so that no player waits for another's hash or write.

use std::iter;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use ronin_session::{Answer, Query, Reason, RequestId};
use tokio::sync::Notify;

use super::door::Door;
use super::losses::Losses;
use crate::login::accounts::Accounts;
use crate::login::characters::Job;
use crate::login::hashers::{Hashers, Turn};

/// Jobs in one transaction. More would keep a login's look-up waiting for the file.
const MAX_BATCH: usize = 256;

/// Where the answers come out. Its queues are bounded by the lobby's limits on open requests.
pub(super) struct Store {
    answers: Receiver<(RequestId, Answer)>,
    has_answers: Arc<Notify>,
    hashers: Arc<Hashers>,
    disk: JoinHandle<Losses>,
}

#[derive(Clone)]
struct Reply(Sender<(RequestId, Answer)>, Arc<Notify>);

impl Store {
    /// Also gives the function that takes queries. The lobby gives each login `handshake_timeout`.
    pub(super) fn start(
        accounts: Accounts,
        handshake_timeout: Duration,
    ) -> Result<(Self, impl FnMut(RequestId, Query) + Send + 'static)> {
        if let Err(error) = accounts.write_past_readers() {
            tracing::warn!("for now, a reader of the accounts file holds up writes: {error:#}");
        }
        let accounts = Arc::new(accounts);
        let door = Arc::new(Door::new(accounts.clone()));
        // The last fifth is for the hash itself, and for reading the player's characters.
        let hashers = Arc::new(Hashers::start(handshake_timeout * 4 / 5)?);
        let has_answers = Arc::new(Notify::new());
        let (sender, answers) = mpsc::channel();
        let reply = Reply(sender, has_answers.clone());

        let (jobs, waiting) = mpsc::channel();
        let disk_reply = reply.clone();
        let disk = Builder::new()
            .name("disk".into())
            .spawn(move || work(&accounts, &waiting, &disk_reply))?;
        let store = Self { answers, has_answers, hashers: hashers.clone(), disk };

        let ask = move |request, query| match query {
            Query::CheckCredentials { credentials, from } => {
                let (door, reply) = (door.clone(), reply.clone());
                hashers.submit(move |turn| {
                    let answer = match turn {
                        Turn::Granted => door.identify(from.ip(), &credentials),
                        Turn::Busy => Ok(Answer::Refused(Reason::Full)),
                        Turn::Closed => Ok(Answer::Refused(Reason::ShuttingDown)),
                    };
                    reply.send(request, answer);
                });
            }
            Query::CheckOut(player) => _ = jobs.send((request, Job::CheckOut(player))),
            Query::Write(player, changed) => _ = jobs.send((request, Job::Write(player, changed))),
        };
        Ok((store, ask))
    }

    /// Safe to drop in `select!`.
    pub(super) async fn next_answer(&self) -> (RequestId, Answer) {
        loop {
            match self.answers.try_recv() {
                Ok(answer) => return answer,
                Err(_) => self.has_answers.notified().await,
            }
        }
    }

    /// For the shutdown: blocks until the next answer, and spends no more time on logins.
    pub(super) fn last_answer(&self) -> Option<(RequestId, Answer)> {
        self.hashers.close();
        self.answers.recv().ok()
    }

    /// Waits until the file is closed, and fails if a write was lost. Drop the function that takes
    /// queries first.
    pub(super) fn close(self) -> Result<()> {
        self.hashers.close();
        let losses = self.disk.join().map_err(|_| anyhow!("the accounts file's thread failed"))?;
        let lost = losses.count();
        ensure!(
            lost == 0,
            "changes to {lost} of the characters were lost, since the accounts file could not be written"
        );
        Ok(())
    }
}

impl Reply {
    fn send(&self, request: RequestId, answer: Result<Answer>) {
        let answer = answer.unwrap_or_else(|error| {
            tracing::error!("the accounts file failed: {error:#}");
            Answer::Refused(Reason::StoreFailed)
        });
        _ = self.0.send((request, answer));
        self.1.notify_one();
    }
}

fn work(accounts: &Accounts, waiting: &Receiver<(RequestId, Job)>, reply: &Reply) -> Losses {
    let mut losses = Losses::default();
    while let Ok(first) = waiting.recv() {
        // A reader may have prevented this at the start. Once it is done, it costs nothing.
        _ = accounts.write_past_readers();
        let (requests, jobs): (Vec<_>, Vec<_>) =
            iter::once(first).chain(waiting.try_iter()).take(MAX_BATCH).unzip();
        let answers = accounts
            .carry_out(&jobs)
            .unwrap_or_else(|error| jobs.iter().map(|_| Err(anyhow!("{error:#}"))).collect());
        for ((request, job), answer) in iter::zip(requests, &jobs).zip(answers) {
            losses.note(job, answer.is_ok());
            reply.send(request, answer);
        }
    }
    losses
}
