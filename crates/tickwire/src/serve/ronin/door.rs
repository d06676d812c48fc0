//! Who gets into the lobby: passwords, registration, and the limits on both.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use ronin_session::{Answer, Credentials, PlayerId, Reason};
use tickwire_core::Instant;

use crate::login::accounts::Accounts;
use crate::login::names::valid_name;
use crate::login::throttle::Throttle;

pub(super) struct Door {
    accounts: Arc<Accounts>,
    throttle: Mutex<Throttle>,
    start: std::time::Instant,
}

impl Door {
    pub(super) fn new(accounts: Arc<Accounts>) -> Self {
        Self { accounts, throttle: Mutex::default(), start: std::time::Instant::now() }
    }

    /// Blocks for a hash. The throttle is asked only now, so logins sent at once cannot all slip past it.
    pub(super) fn identify(&self, from: IpAddr, given: &Credentials) -> Result<Answer> {
        let (name, password) = (given.name(), given.expose_password());
        let now = Instant::ZERO + self.start.elapsed();
        let refused = |reason| Ok(Answer::Refused(reason));
        // An earlier version may have stored a name that no new account can have.
        if valid_name(name).is_err() && !self.accounts.has(name)? {
            return refused(Reason::BadName);
        } else if self.throttle().wait(now, from, name).is_some() {
            return refused(Reason::TooManyAttempts);
        }
        if given.registers() && !self.accounts.has(name)? {
            if !self.throttle().allow_registration(now, from) {
                return refused(Reason::TooManyAttempts);
            } else if let Some(id) = self.accounts.add(name, password)? {
                return Ok(Answer::Identified(PlayerId(id)));
            }
        }
        if let Some(account) = self.accounts.check(name, password)? {
            return Ok(Answer::Identified(PlayerId(account.id)));
        }
        // Not the name: people type their password there by mistake.
        tracing::info!(%from, "a login failed");
        self.throttle().count_failure(now, from, name);
        refused(if given.registers() { Reason::NameTaken } else { Reason::WrongCredentials })
    }

    fn throttle(&self) -> MutexGuard<'_, Throttle> {
        self.throttle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
