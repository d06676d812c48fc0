//! Logs in over HTTP.

use std::time::Duration;

use anyhow::{Context, Result};
use bnet_session::Secret;
use bnet_session::login::{self, Credentials};
use ureq::Agent;

const TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct LoginClient {
    agent: Agent,
    url: String,
}

impl LoginClient {
    pub(crate) fn new(base_url: &str) -> Self {
        // The password goes to the server that was named: through no proxy, after no redirect.
        let config = Agent::config_builder().proxy(None).max_redirects(0);
        let config = config.timeout_global(Some(TIMEOUT)).http_status_as_error(false);
        Self { agent: config.build().into(), url: login::url(base_url) }
    }

    /// Blocks.
    pub(crate) fn log_in(&self, credentials: &Credentials) -> Result<Secret> {
        let response =
            self.agent.post(&self.url).content_type("application/json").send(credentials.to_json());
        let mut response =
            response.with_context(|| format!("cannot log in at {} (see --login)", self.url))?;
        let body =
            response.body_mut().with_config().limit(login::MAX_BODY_LEN as u64).read_to_vec();
        let body = body.context("cannot read the login server's answer")?;
        Ok(login::parse_response(response.status().as_u16(), &body)?)
    }
}
