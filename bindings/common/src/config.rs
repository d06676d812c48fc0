//! Settings by name: a struct whose fields are named after the methods of the two configs.

use std::time::Duration;

use scene_sync::dynamic::Data;
use scene_sync::{ALPN, ClientConfig, ServerConfig};
use tickwire_net::quic;

use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct ServerSettings<'a> {
    pub(crate) config: ServerConfig,
    certificate: Option<&'a str>,
    key: Option<&'a str>,
}

#[derive(Default)]
pub(crate) struct ClientSettings<'a> {
    pub(crate) config: ClientConfig,
    pub(crate) resumes: bool,
    fingerprint: Option<&'a str>,
    server_name: Option<&'a str>,
}

impl<'a> ServerSettings<'a> {
    pub(crate) fn read(data: Option<&'a Data>) -> Result<Self> {
        let mut settings = Self::default();
        let mut config = ServerConfig::v2();
        for setting in fields(data)? {
            match setting.name {
                "allow_evolution" => config = config.allow_evolution(setting.flag()?),
                "send_interval" => config = config.send_interval(setting.seconds()?),
                "step_interval" => config = config.step_interval(setting.seconds()?),
                "input_patience" => config = config.input_patience(setting.seconds()?),
                "max_rewind" => config = config.max_rewind(setting.seconds()?),
                "handshake_timeout" => config = config.handshake_timeout(setting.seconds()?),
                "idle_timeout" => config = config.idle_timeout(setting.seconds()?),
                "resume" => config = config.resume(setting.seconds()?, secret_seed()?),
                "budget" => config = config.budget(setting.count::<u32>()?),
                "batch_from" => config = config.batch_from(setting.count()?),
                "max_clients" => config = config.max_clients(setting.count()?),
                "max_owned" => config = config.max_owned(setting.count()?),
                "max_backlog" => config = config.max_backlog(setting.count()?),
                "certificate" => settings.certificate = Some(setting.text()?),
                "key" => settings.key = Some(setting.text()?),
                name => return Err(Error::invalid(format!("a server has no setting {name:?}"))),
            }
        }
        Ok(Self { config, ..settings })
    }

    pub(crate) fn identity(&self) -> Result<quic::Identity> {
        let identity = match (self.certificate, self.key) {
            (Some(chain), Some(key)) => quic::Identity::from_pem(chain.as_bytes(), key.as_bytes()),
            (None, None) => quic::Identity::self_signed(),
            _ => return Err(Error::invalid("give both \"certificate\" and \"key\", or neither")),
        };
        identity.map_err(Error::invalid)
    }
}

impl<'a> ClientSettings<'a> {
    pub(crate) fn read(data: Option<&'a Data>) -> Result<Self> {
        let mut settings = Self::default();
        let mut config = ClientConfig::v2();
        for setting in fields(data)? {
            match setting.name {
                "send_interval" => config = config.send_interval(setting.seconds()?),
                "interpolation_delay" => config = config.interpolation_delay(setting.seconds()?),
                "extrapolation" => config = config.extrapolation(setting.seconds()?),
                "smoothing" => config = config.smoothing(setting.seconds()?),
                "handshake_timeout" => config = config.handshake_timeout(setting.seconds()?),
                "idle_timeout" => config = config.idle_timeout(setting.seconds()?),
                "delay_events" => config = config.delay_events(setting.flag()?),
                "max_backlog" => config = config.max_backlog(setting.count()?),
                "resume" => settings.resumes = setting.flag()?,
                "fingerprint" => settings.fingerprint = Some(setting.text()?),
                "server_name" => settings.server_name = Some(setting.text()?),
                name => return Err(Error::invalid(format!("a client has no setting {name:?}"))),
            }
        }
        Ok(Self { config: config.resume(settings.resumes), ..settings })
    }

    /// Whom to trust: one certificate, or else any that the system's roots vouch for.
    pub(crate) fn trust(&self, address: &str) -> Result<quic::ClientConfig> {
        let host = address.rsplit_once(':').map_or(address, |(host, _)| host);
        let config = match self.fingerprint {
            Some(text) => {
                quic::ClientConfig::pinned(ALPN, text.trim().parse().map_err(Error::invalid)?)
            }
            None => {
                let name = self.server_name.unwrap_or(host.trim_matches(['[', ']']));
                quic::ClientConfig::system_roots(ALPN, name)
            }
        };
        config.map_err(Error::invalid)
    }
}

fn secret_seed() -> Result<[u8; 32]> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed)
        .map_err(|error| Error::unavailable(&format!("the system has no randomness: {error}")))?;
    Ok(seed)
}

struct Setting<'a> {
    name: &'a str,
    value: &'a Data,
}

fn fields(data: Option<&Data>) -> Result<impl Iterator<Item = Setting<'_>>> {
    let fields = match data {
        Some(Data::Struct(fields)) => &fields[..],
        Some(_) => return Err(Error::invalid("the settings must be a struct")),
        None => &[],
    };
    Ok(fields.iter().map(|(name, value)| Setting { name, value }))
}

impl<'a> Setting<'a> {
    fn flag(&self) -> Result<bool> {
        match *self.value {
            Data::Bool(flag) => Ok(flag),
            _ => Err(self.must_be("a bool")),
        }
    }

    fn text(&self) -> Result<&'a str> {
        match self.value {
            Data::String(text) => Ok(text),
            _ => Err(self.must_be("a string")),
        }
    }

    fn count<T: TryFrom<i128>>(&self) -> Result<T> {
        let count = if let Data::Integer(count) = *self.value { count } else { -1 };
        T::try_from(count).map_err(|_| self.must_be("a count, from 0 up"))
    }

    fn seconds(&self) -> Result<Duration> {
        let seconds = match *self.value {
            Data::Float(seconds) => seconds,
            Data::Integer(seconds) => seconds as f64,
            _ => f64::NAN,
        };
        Duration::try_from_secs_f64(seconds).map_err(|_| self.must_be("seconds, from 0 up"))
    }

    fn must_be(&self, what: &str) -> Error {
        Error::invalid(format!("the setting {:?} must be {what}", self.name))
    }
}
