//! Answers the lobby's queries on other threads, so that no player waits for another's hash or write.

use std::iter;
use std::net::IpAddr;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::Builder;

use anyhow::Result;
use ronin_session::{Answer, Credentials, Query, Reason, RequestId};
use tokio::sync::Notify;

use super::door::Door;
use crate::login::MAX_HASHES;
use crate::login::accounts::Accounts;
use crate::login::characters::Job;

/// Jobs in one transaction. More would keep a login's look-up waiting for the file.
const MAX_BATCH: usize = 256;

/// Where the answers come out. Its queues are bounded by the lobby's limits on open requests.
pub(super) struct Store {
    answers: Receiver<(RequestId, Answer)>,
    has_answers: Arc<Notify>,
    door: Arc<Door>,
}

#[derive(Clone)]
struct Reply(Sender<(RequestId, Answer)>, Arc<Notify>);

type Check = (RequestId, IpAddr, Credentials);

impl Store {
    /// Also gives the function that takes queries. The threads end when that is dropped.
    pub(super) fn start(
        accounts: Accounts,
    ) -> Result<(Self, impl FnMut(RequestId, Query) + Send + 'static)> {
        let (accounts, has_answers) = (Arc::new(accounts), Arc::new(Notify::new()));
        let door = Arc::new(Door::new(accounts.clone()));
        let (sender, answers) = mpsc::channel();
        let reply = Reply(sender, has_answers.clone());

        let (checks, waiting) = mpsc::channel();
        let waiting = Arc::new(Mutex::new(waiting));
        for _ in 0..MAX_HASHES {
            let (door, waiting, reply) = (door.clone(), waiting.clone(), reply.clone());
            Builder::new().name("hash".into()).spawn(move || check(&door, &waiting, &reply))?;
        }
        let (jobs, waiting) = mpsc::channel();
        Builder::new().name("disk".into()).spawn(move || work(&accounts, &waiting, &reply))?;

        let ask = move |request, query| match query {
            Query::CheckCredentials { credentials, from } => {
                _ = checks.send((request, from.ip(), credentials));
            }
            Query::CheckOut(player) => _ = jobs.send((request, Job::CheckOut(player))),
            Query::Write(player, changed) => _ = jobs.send((request, Job::Write(player, changed))),
        };
        Ok((Self { answers, has_answers, door }, ask))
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
        self.door.close();
        self.answers.recv().ok()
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

fn check(door: &Door, waiting: &Mutex<Receiver<Check>>, reply: &Reply) {
    let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).recv();
    while let Ok((request, from, credentials)) = next() {
        reply.send(request, door.identify(from, &credentials));
    }
}

fn work(accounts: &Accounts, waiting: &Receiver<(RequestId, Job)>, reply: &Reply) {
    while let Ok(first) = waiting.recv() {
        let (requests, jobs): (Vec<_>, Vec<_>) =
            iter::once(first).chain(waiting.try_iter()).take(MAX_BATCH).unzip();
        let answers = accounts.carry_out(&jobs).unwrap_or_else(|error| {
            jobs.iter().map(|_| Err(anyhow::anyhow!("{error:#}"))).collect()
        });
        iter::zip(requests, answers).for_each(|(request, answer)| reply.send(request, answer));
    }
}
