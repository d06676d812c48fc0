//! Starts the files of `serve --record` and `sim --pcap`.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use tickwire_net::Recorder;

use crate::output;
use crate::protocol::Protocol;

/// What a recording says about itself, so that `inspect` needs no flag.
#[derive(Clone)]
pub(crate) struct Labels(String);

impl Labels {
    pub(crate) fn new(protocol: Protocol) -> Self {
        Self(format!("protocol={protocol}"))
    }

    pub(crate) fn with(self, key: &str, value: impl std::fmt::Display) -> Self {
        Self(format!("{} {key}={value}", self.0))
    }

    /// Only its owner may read the file, since it can hold tokens.
    pub(crate) fn create(&self, path: &Path) -> Result<Recorder> {
        let file = output::create_private(path);
        file.map_err(Into::into)
            .and_then(|file| self.start(file))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub(crate) fn start(&self, file: File) -> Result<Recorder> {
        let mut recorder = Recorder::new(file, &self.0)?;
        recorder.flush()?;
        Ok(recorder)
    }
}
