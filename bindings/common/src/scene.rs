//! Making a scene, moving its bytes, and its sessions.
//!
//! The machine is in a `RefCell`, which stays borrowed while the game's step function runs. That is
//! how a call knows that it is inside a step: the borrow fails, and `with` gives it the lent step
//! instead. A step on the server can reach the whole server. A client's step is only a prediction,
//! so calls that need the client itself fail there with an error.

use std::cell::{Cell, RefCell, RefMut};
use std::net::SocketAddr;
use std::rc::Rc;

use bytes::BytesMut;
use scene_sync::dynamic::Data;
use scene_sync::{ALPN, Client, ClientId, Redials, Schema, Server, Stats, Step};
use tickwire_core::{Input, Instant, Machine, Transmit};
use tickwire_net::{Driver, Polled, quic};

use crate::calls::Tickets;
use crate::config::{ClientSettings, ServerSettings};
use crate::host::{BytesOnly, Host};
use crate::steps::LentStep;
use crate::{Error, Result};

/// A server or a client.
pub struct Scene {
    side: RefCell<Side>,
    /// Holds the step while the game's step function runs. `side` is borrowed meanwhile.
    pub(crate) step: LentStep,
    /// A copy, since a step cannot reach its client's.
    schema: RefCell<Rc<Schema>>,
    pub(crate) tickets: RefCell<Tickets>,
    /// The time of the latest poll or input, so that a whole frame is drawn at one time.
    now: Cell<Instant>,
    listener: Option<(SocketAddr, quic::Fingerprint)>,
}

pub(crate) enum Side {
    Server(Host<Server>),
    Client(Host<Client>),
}

/// What a method works on at the moment.
pub(crate) enum Access<'a, 'step> {
    Server(&'a mut Server),
    Client(&'a mut Client),
    Step(&'a mut Step<'step>),
}

/// Evaluates `$body` for the host of whichever side this is.
macro_rules! on_host {
    ($side:expr, $host:ident => $body:expr) => {
        match $side {
            Side::Server($host) => $body,
            Side::Client($host) => $body,
        }
    };
}

impl Scene {
    /// A server of wire version 2. With an address it listens there on QUIC, and otherwise it is bare.
    pub fn server(address: Option<&str>, schema: &str, settings: Option<&Data>) -> Result<Self> {
        let settings = ServerSettings::read(settings)?;
        let server = Server::new(parse(schema)?, settings.config.clone());
        let Some(address) = address else {
            return Ok(Self::new(Side::Server(Host::Bare(Box::new(server)))));
        };
        let identity = settings.identity()?;
        let config = quic::ServerConfig::new(ALPN, &identity).map_err(Error::invalid)?;
        let net = Polled::new(Driver::listen_quic(address, config, BytesOnly(server)));
        let net = net.map_err(|error| Error::io(address, &error))?;
        let listener = net.driver().local_addr().map(|bound| (bound, identity.fingerprint()));
        Ok(Self { listener, ..Self::new(Side::Server(Host::Sockets(Box::new(net)))) })
    }

    /// A client of wire version 2. With an address it dials that on QUIC, and otherwise it is bare,
    /// and its clock starts at `now`. With no schema it learns the server's.
    pub fn client(
        address: Option<&str>,
        now: Instant,
        schema: Option<&str>,
        settings: Option<&Data>,
        credentials: &[u8],
    ) -> Result<Self> {
        let settings = ClientSettings::read(settings)?;
        let config = settings.config.clone();
        let client = match schema {
            Some(text) => Client::new(now, parse(text)?, config, credentials)?,
            None => Client::without_schema(now, config, credentials)?,
        };
        let host = match address {
            Some(address) => {
                let dial = if settings.resumes { Host::redial } else { Host::dial };
                let host = dial(address, settings.trust(address)?, client);
                host.map_err(|error| Error::io(address, &error))?
            }
            None => Host::Bare(Box::new(client)),
        };
        Ok(Self { now: now.into(), ..Self::new(Side::Client(host)) })
    }

    /// Where a server listens, and its certificate's fingerprint.
    pub fn listener(&self) -> Result<(SocketAddr, quic::Fingerprint)> {
        self.listener.ok_or_else(|| Error::unavailable("this is not a server that listens"))
    }

    /// Its schema. A client that was given none has the server's from its `Connected` event on.
    pub fn schema(&self) -> Rc<Schema> {
        self.schema.borrow().clone()
    }

    /// The time of the latest poll or input.
    pub fn now(&self) -> Instant {
        self.now.get()
    }

    /// The server's clock at that time, as well as this side knows it.
    pub fn server_time(&self) -> Result<Instant> {
        self.with_machine(|access| match access {
            Access::Server(_) => Ok(self.now()),
            Access::Client(client) => {
                Ok(client.server_time(self.now()).ok_or(scene_sync::SceneError::NotConnected)?)
            }
            Access::Step(_) => Err(is_predicting()),
        })
    }

    /// Reads the sockets and runs the timers. It never waits.
    pub fn poll(&self) -> Result {
        let now =
            on_host!(&mut *self.side()?, host => host.sockets().ok_or_else(has_no_sockets)?.poll());
        self.now.set(now);
        Ok(())
    }

    /// Sends what is due.
    pub fn flush(&self) -> Result {
        on_host!(&mut *self.side()?, host => host.sockets().ok_or_else(has_no_sockets)?.flush());
        Ok(())
    }

    /// Tells a bare machine what has happened.
    pub fn handle(&self, now: Instant, input: Input<'_>) -> Result {
        let now = now.max(self.now());
        on_host!(&mut *self.side()?, host => host.bare().ok_or_else(has_sockets)?.handle(now, input));
        self.now.set(now);
        Ok(())
    }

    /// A bare machine's next instruction.
    pub fn poll_transmit(&self, buf: &mut BytesMut) -> Result<Option<Transmit>> {
        Ok(on_host!(&mut *self.side()?, host => {
            host.bare().ok_or_else(has_sockets)?.poll_transmit(self.now(), buf)
        }))
    }

    /// Whether a bare client wants a new connection, on which to resume.
    pub fn poll_dial(&self) -> Result<bool> {
        match &mut *self.side()? {
            Side::Server(_) => Err(is_no_client()),
            Side::Client(host) => Ok(host.bare().ok_or_else(has_sockets)?.poll_dial()),
        }
    }

    /// When the machine next has work to do.
    pub fn poll_timeout(&self) -> Result<Option<Instant>> {
        Ok(on_host!(&mut *self.side()?, host => host.machine().poll_timeout()))
    }

    /// Says goodbye: a server to every client, and a client to its server.
    pub fn disconnect(&self) -> Result {
        match &mut *self.side()? {
            Side::Server(host) => host.machine().shut_down(self.now()),
            Side::Client(host) => host.machine().disconnect(self.now()),
        }
        Ok(())
    }

    /// Whether a step function is running, so that the scene must not be dropped.
    pub fn is_in_step(&self) -> bool {
        self.side().is_err()
    }

    /// Says goodbye and closes the sockets, which blocks for at most two seconds.
    pub fn close(self) -> Result {
        self.disconnect()?;
        let closed = on_host!(self.side.into_inner(), host => host.close());
        closed.map_err(|error| Error::io("closing", &error))
    }

    /// Runs `call` on the server, which a step on the server also has.
    pub fn with_server<T, E: Into<Error>>(
        &self,
        call: impl FnOnce(&mut Server) -> std::result::Result<T, E>,
    ) -> Result<T> {
        self.with_machine(|access| match access {
            Access::Server(server) => call(server).map_err(E::into),
            _ => Err(Error::unavailable("only a server can do that")),
        })
    }

    /// Runs `call` on the client.
    pub fn with_client<T>(&self, call: impl FnOnce(&mut Client) -> Result<T>) -> Result<T> {
        self.with_machine(|access| match access {
            Access::Client(client) => call(client),
            Access::Server(_) => Err(is_no_client()),
            Access::Step(_) => Err(is_predicting()),
        })
    }

    /// How a client's session is going. On a client, `client` is ignored.
    pub fn stats(&self, client: ClientId) -> Result<Stats> {
        self.with_machine(|access| match access {
            Access::Server(server) => {
                Ok(server.stats(client).ok_or(scene_sync::SceneError::NotConnected)?)
            }
            Access::Client(client) => Ok(client.stats()),
            Access::Step(_) => Err(is_predicting()),
        })
    }

    /// Runs `call` on the step if there is one, and otherwise on the machine.
    pub(crate) fn with<T>(&self, call: impl FnOnce(Access<'_, '_>) -> Result<T>) -> Result<T> {
        match self.side() {
            Ok(mut side) => call(match &mut *side {
                Side::Server(host) => Access::Server(host.machine()),
                Side::Client(host) => Access::Client(host.machine()),
            }),
            Err(error) => self.step.with(|step| call(Access::Step(step))).ok_or(error)?,
        }
    }

    /// As [`with`](Self::with), but a step on the server gives the server.
    pub(crate) fn with_machine<T>(
        &self,
        call: impl FnOnce(Access<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        self.with(|access| match access {
            Access::Step(step) => match step.server() {
                Some(server) => call(Access::Server(server)),
                None => call(Access::Step(step)),
            },
            machine => call(machine),
        })
    }

    pub(crate) fn side(&self) -> Result<RefMut<'_, Side>> {
        let side = self.side.try_borrow_mut();
        side.map_err(|_| Error::unavailable("that cannot be done inside a step"))
    }

    pub(crate) fn learn(&self, schema: &Schema) {
        self.schema.replace(Rc::new(schema.clone()));
    }

    fn new(mut side: Side) -> Self {
        Self {
            schema: Rc::new(on_host!(&mut side, host => host.machine().schema().clone())).into(),
            side: side.into(),
            step: LentStep::default(),
            tickets: RefCell::default(),
            now: Instant::ZERO.into(),
            listener: None,
        }
    }
}

pub(crate) fn is_predicting() -> Error {
    Error::unavailable("that cannot be done inside a client's step, which is only a prediction")
}

fn parse(schema: &str) -> Result<Schema> {
    schema.parse().map_err(|error| Error::invalid(format!("the schema: {error}")))
}

fn is_no_client() -> Error {
    Error::unavailable("only a client can do that")
}

fn has_no_sockets() -> Error {
    Error::unavailable("a bare machine has no sockets")
}

fn has_sockets() -> Error {
    Error::unavailable("only a bare machine can do that")
}
