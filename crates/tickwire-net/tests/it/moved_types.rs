//! Six types of the first release now live in `tickwire-quic`. cargo-semver-checks does not follow a
//! re-export into another crate, so this uses all that they had, by the old path.

use std::error::Error;
use std::fmt::Debug;
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};

use tickwire_net::quic::{
    ClientConfig, ConfigError, Fingerprint, Identity, ParseFingerprintError, ServerConfig,
};

fn is_config<T: Clone + Debug + Send + Sync + Unpin>(_: T) {}
fn is_plain<T: Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>(_: &T) {}
fn is_key<T: Copy + Eq + Hash>(_: T) {}
fn is_error<T: Clone + Eq + Error>(_: T) {}

#[test]
fn they_have_their_released_methods_and_traits() -> Result<(), ConfigError> {
    let identity = Identity::self_signed()?;
    let Fingerprint(bytes): Fingerprint = identity.fingerprint();
    let fingerprint = Fingerprint(bytes);
    assert_eq!(fingerprint.to_string().parse(), Ok(fingerprint));
    is_plain(&identity);
    is_plain(&fingerprint);
    is_key(fingerprint);

    is_config(ServerConfig::new("game", &identity)?.max_message_len(1000_usize));
    is_config(ClientConfig::pinned("game", fingerprint)?.max_message_len(1000_usize));
    is_config(ClientConfig::pinned_by_dial("game")?);
    let _: fn(&str, &str) -> Result<ClientConfig, ConfigError> = ClientConfig::system_roots;
    assert!(Identity::from_der(Vec::<Vec<u8>>::new(), Vec::<u8>::new()).is_err());

    let error: ConfigError = Identity::from_pem(b"", b"").unwrap_err();
    is_plain(&error);
    is_error(error);
    let error: ParseFingerprintError = "no".parse::<Fingerprint>().unwrap_err();
    is_plain(&error);
    is_error(error);
    Ok(())
}
