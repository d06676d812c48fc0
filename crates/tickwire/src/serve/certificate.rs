//! The certificate of a game on QUIC, and its renewal.
//!
//! A thread reads the two files every second. Polling sees every way in which they are replaced, such
//! as Kubernetes' swap of a link further up the path, and a slow disk does not hold up the game.

use std::fs::File;
use std::future::pending;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use tickwire_net::quic::{Fingerprint, Identity, ServerConfig};
use tokio::sync::watch;

/// Far more than any chain that fits a handshake.
const MAX_PEM_LEN: usize = 1 << 20;
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// The certificate in use, which may change.
#[derive(Clone)]
pub(super) struct Certificate(watch::Receiver<Current>);

#[derive(Clone)]
pub(super) struct Current {
    pub(super) config: ServerConfig,
    pub(super) fingerprint: Fingerprint,
}

pub(super) struct Files {
    pub(super) cert: PathBuf,
    pub(super) key: PathBuf,
}

/// What the two files hold.
type Pems = [Vec<u8>; 2];

impl Certificate {
    /// With no files it is a new self-signed one.
    pub(super) fn load(
        files: Option<Files>,
        configure: impl Fn(&Identity) -> Result<ServerConfig> + Send + 'static,
    ) -> Result<Self> {
        let adopt = move |identity: Identity| {
            Ok(Current { config: configure(&identity)?, fingerprint: identity.fingerprint() })
        };
        let Some(files) = files else {
            return Ok(Self(watch::channel(adopt(Identity::self_signed()?)?).1));
        };
        let pems = files.read()?;
        let (renewals, current) = watch::channel(files.parse(&pems, &adopt)?);
        // A pipe can be read only once.
        if files.cert.is_file() && files.key.is_file() {
            let watch = move || files.watch(pems, &adopt, &renewals);
            thread::Builder::new().name("certificate".into()).spawn(watch)?;
        }
        Ok(Self(current))
    }

    pub(super) fn current(&self) -> Current {
        self.0.borrow().clone()
    }

    /// Waits for the next certificate.
    pub(super) async fn renewed(&mut self) -> Current {
        match self.0.changed().await {
            Ok(()) => self.current(),
            Err(_) => pending().await,
        }
    }
}

impl Files {
    fn read(&self) -> Result<Pems> {
        Ok([read_pem(&self.cert)?, read_pem(&self.key)?])
    }

    fn parse(&self, pems: &Pems, adopt: &impl Fn(Identity) -> Result<Current>) -> Result<Current> {
        let identity = Identity::from_pem(&pems[0], &pems[1]);
        identity.map_err(Into::into).and_then(adopt).with_context(|| {
            format!("cannot use --cert {} with --key {}", self.cert.display(), self.key.display())
        })
    }

    fn watch(
        &self,
        mut in_use: Pems,
        adopt: &impl Fn(Identity) -> Result<Current>,
        renewals: &watch::Sender<Current>,
    ) {
        let mut failures = 0_u64;
        while !renewals.is_closed() {
            thread::sleep(CHECK_INTERVAL);
            let checked = self.read().and_then(|pems| {
                if pems != in_use {
                    renewals.send_replace(self.parse(&pems, adopt)?);
                    in_use = pems;
                }
                Ok(())
            });
            failures = if checked.is_ok() { 0 } else { failures + 1 };
            // A single failure is to be expected, between the writing of one file and of the other.
            if let (Err(error), 2) = (checked, failures) {
                tracing::warn!("{error:#}; the old certificate stays in use");
            }
        }
    }
}

fn read_pem(path: &Path) -> Result<Vec<u8>> {
    let mut pem = Vec::new();
    File::open(path)
        .map(|file| DecodeReaderBytesBuilder::new().strip_bom(true).build(file))
        .and_then(|text| text.take(MAX_PEM_LEN as u64 + 1).read_to_end(&mut pem))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(pem.len() <= MAX_PEM_LEN, "{} is over 1 MiB, too large for PEM", path.display());
    Ok(pem)
}
