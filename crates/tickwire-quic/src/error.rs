use std::fmt::Display;

use rustls::CertificateError;

/// Why a certificate, a key or a config cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    pub(crate) fn new(what: &str) -> Self {
        Self(what.into())
    }

    pub(crate) fn because<E: Display>(what: &str) -> impl FnOnce(E) -> Self {
        move |cause| Self(format!("{what}: {cause}"))
    }

    /// Says why rustls refused a certificate with its key.
    pub(crate) fn of_identity(error: rustls::Error) -> Self {
        match &error {
            rustls::Error::InconsistentKeys(_) => {
                Self::because("the certificate and key do not make a pair")(error)
            }
            rustls::Error::InvalidCertificate(CertificateError::Other(other))
                if other.0.downcast_ref() == Some(&webpki::Error::UnsupportedCertVersion) =>
            {
                Self::new(
                    "the certificate is X.509 version 1 or 2, and TLS needs version 3: make it \
                     again with an extension, such as a subjectAltName",
                )
            }
            rustls::Error::InvalidCertificate(cause) => {
                Self::because("the certificate cannot be read")(cause)
            }
            _ => Self::because("the key cannot be used")(error),
        }
    }
}
