//! The certificate that browsers pin. It must be ECDSA, and valid for at most 14 days.
//!
//! Each is served for six days, and the next is made in advance. A page pins both, so it can still
//! connect if the certificate changes just after it has fetched their fingerprints.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use rustls::crypto::aws_lc_rs::default_provider;
use rustls::sign::CertifiedKey;

use crate::identity::CANNOT_MAKE;
use crate::{ConfigError, Fingerprint};

const DAY: u64 = 24 * 60 * 60;
const SERVED_FOR: Duration = Duration::from_secs(6 * DAY);
/// It is valid this long before and after it is served, for players whose clocks are wrong.
const MARGIN: Duration = Duration::from_secs(3 * DAY);

/// The one in use, and the next.
#[derive(Debug)]
pub(super) struct ShortLived(Mutex<[Certificate; 2]>);

#[derive(Clone, Debug)]
struct Certificate {
    served_from: SystemTime,
    fingerprint: Fingerprint,
    key: Arc<CertifiedKey>,
}

impl ShortLived {
    pub(super) fn new(now: SystemTime) -> Result<Self, ConfigError> {
        Ok(Self(Mutex::new(Certificate::new(now)?.with_next()?)))
    }

    pub(super) fn current(&self) -> Arc<CertifiedKey> {
        self.lock()[0].key.clone()
    }

    pub(super) fn renew(&self, now: SystemTime) -> Result<[Fingerprint; 2], ConfigError> {
        let mut pair = self.lock();
        let [current, next] = &*pair;
        if next.is_due(now) {
            *pair = next.clone().with_next()?;
        } else if !current.is_due(now) {
            // The machine has slept for days, or its clock was set.
            *pair = Certificate::new(now)?.with_next()?;
        }
        Ok([pair[0].fingerprint, pair[1].fingerprint])
    }

    fn lock(&self) -> MutexGuard<'_, [Certificate; 2]> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Certificate {
    fn new(served_from: SystemTime) -> Result<Self, ConfigError> {
        let make = || {
            let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
            let mut params = rcgen::CertificateParams::new(["localhost".to_owned()])?;
            params.not_before = (served_from - MARGIN).into();
            params.not_after = (served_from + SERVED_FOR + MARGIN).into();
            Ok::<_, rcgen::Error>((params.self_signed(&key)?.der().clone(), key))
        };
        let (certificate, key) = make().map_err(ConfigError::because(CANNOT_MAKE))?;
        let fingerprint = Fingerprint::of(&certificate);
        let key = rustls::pki_types::PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let key = CertifiedKey::from_der(vec![certificate], key, &default_provider());
        let key = Arc::new(key.map_err(ConfigError::because(CANNOT_MAKE))?);
        Ok(Self { served_from, fingerprint, key })
    }

    fn with_next(self) -> Result<[Self; 2], ConfigError> {
        let next = Self::new(self.served_from + SERVED_FOR)?;
        Ok([self, next])
    }

    /// Whether `now` is one of the days on which it is served.
    fn is_due(&self, now: SystemTime) -> bool {
        (self.served_from..self.served_from + SERVED_FOR).contains(&now)
    }
}
