//! A server's certificate, and how a client recognises it.

use std::fmt;
use std::str::FromStr;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::signature::Ed25519KeyPair;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, SignatureScheme};

use crate::ConfigError;

pub(crate) const CANNOT_MAKE: &str = "cannot make a certificate";

/// A certificate chain and its private key.
pub struct Identity {
    /// Not empty.
    pub(crate) chain: Vec<CertificateDer<'static>>,
    pub(crate) key: PrivateKeyDer<'static>,
}

impl Identity {
    /// A fresh key with a self-signed certificate, for clients that pin its fingerprint.
    pub fn self_signed() -> Result<Self, ConfigError> {
        Self::signed_by(rcgen::KeyPair::generate().map_err(ConfigError::because(CANNOT_MAKE))?)
    }

    /// The same Ed25519 key and self-signed certificate for the same `seed`, so that a simulation
    /// replays. Whoever knows the seed has the key.
    pub fn from_seed(seed: [u8; 32]) -> Result<Self, ConfigError> {
        let key = Ed25519KeyPair::from_seed_unchecked(&seed);
        let key = key.map_err(ConfigError::because(CANNOT_MAKE))?.to_pkcs8v1();
        let key = key.map_err(ConfigError::because(CANNOT_MAKE))?;
        Self::signed_by(key.as_ref().try_into().map_err(ConfigError::because(CANNOT_MAKE))?)
    }

    /// From DER: the chain with the server's own certificate first, and a PKCS#8, PKCS#1 or SEC1 key.
    pub fn from_der(chain: Vec<Vec<u8>>, key: Vec<u8>) -> Result<Self, ConfigError> {
        let key = key.try_into().map_err(ConfigError::because("the key is not DER"))?;
        Self::new(chain.into_iter().map(Into::into).collect(), key)
    }

    /// As [`from_der`](Self::from_der), from the contents of PEM files.
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, ConfigError> {
        let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>();
        let chain = chain.map_err(ConfigError::because("the certificate is not PEM"))?;
        // The parser's error can quote the key.
        let key = PrivateKeyDer::from_pem_slice(key);
        Self::new(chain, key.map_err(|_| ConfigError::new("found no unencrypted PEM private key"))?)
    }

    /// The fingerprint of the server's own certificate.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.chain[0])
    }

    fn signed_by(key: rcgen::KeyPair) -> Result<Self, ConfigError> {
        let certificate = rcgen::CertificateParams::new(["localhost".to_owned()])
            .and_then(|params| params.self_signed(&key))
            .map_err(ConfigError::because(CANNOT_MAKE))?;
        Self::from_der(vec![certificate.der().to_vec()], key.serialize_der())
    }

    fn new(
        chain: Vec<CertificateDer<'static>>,
        key: PrivateKeyDer<'static>,
    ) -> Result<Self, ConfigError> {
        if chain.is_empty() {
            return Err(ConfigError::new("found no certificate"));
        }
        Ok(Self { chain, key })
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Identity({})", self.fingerprint())
    }
}

/// The SHA-256 of a certificate's DER form. As text it is hex, and parsing allows colons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub [u8; 32]);

impl Fingerprint {
    pub(crate) fn of(certificate: &[u8]) -> Self {
        let mut hash = [0; 32];
        hash.copy_from_slice(digest(&SHA256, certificate).as_ref());
        Self(hash)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl FromStr for Fingerprint {
    type Err = ParseFingerprintError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text.trim().replace(':', ""))
            .map(Self)
            .map_err(|_| ParseFingerprintError)
    }
}

/// The text is not a [`Fingerprint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a fingerprint is 64 hex digits")]
#[non_exhaustive]
pub struct ParseFingerprintError;

/// Accepts one certificate, whatever its names and dates, from a server that holds its key.
#[derive(Debug)]
pub(crate) struct Pin(pub(crate) Fingerprint, pub(crate) WebPkiSupportedAlgorithms);

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if Fingerprint::of(certificate) != self.0 {
            return Err(CertificateError::UnknownIssuer.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.1)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.1)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.1.supported_schemes()
    }
}
