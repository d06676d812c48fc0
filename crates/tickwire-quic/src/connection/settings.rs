//! How quinn is set up for a connection, and what its errors mean to a machine.

use std::sync::Arc;
use std::time::Duration;

use quinn_proto::{ConnectionError, Side, TransportConfig, TransportErrorCode, VarInt};
use tickwire_core::CloseCause;

use crate::congestion::Gate;

/// The application's error codes: for an orderly close, and for one that drops what is unsent.
pub(super) const FINISHED: VarInt = VarInt::from_u32(0);
pub(super) const ABORTED: VarInt = VarInt::from_u32(1);

const KEEP_ALIVE: Duration = Duration::from_secs(5);
const IDLE_TIMEOUT_MS: u32 = 30_000;
/// Unacknowledged bytes, and what a client holds unread: 40 Mbit/s at a round trip of 200 ms.
const WINDOW: u32 = 1 << 20;
/// What a server holds unread for each client: 7 Mbit/s at a round trip of 200 ms.
const SERVER_RECEIVE_WINDOW: u32 = 192 * 1024;
/// Large messages that may be under way to a client, and to a server, which has a crowd to hold.
const LARGE_MESSAGES: u8 = 64;
const SERVER_LARGE_MESSAGES: u8 = 16;
/// Datagrams that the machine has not been given yet. Past this the oldest are dropped.
const DATAGRAM_RECEIVE_BUFFER: usize = 64 * 1024;
/// quinn gets one packet's worth at a time, which may be several hundred empty messages.
const DATAGRAM_SEND_BUFFER: usize = 32 * 1024;

pub(crate) fn transport_config(side: Side, gate: &Gate) -> TransportConfig {
    let (receive_window, large_messages) = match side {
        Side::Server => (SERVER_RECEIVE_WINDOW, SERVER_LARGE_MESSAGES),
        Side::Client => (WINDOW, LARGE_MESSAGES),
    };
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(u8::from(side.is_server()).into())
        .max_concurrent_uni_streams(large_messages.into())
        .keep_alive_interval(Some(KEEP_ALIVE))
        .max_idle_timeout(Some(VarInt::from_u32(IDLE_TIMEOUT_MS).into()))
        .datagram_receive_buffer_size(Some(DATAGRAM_RECEIVE_BUFFER))
        .datagram_send_buffer_size(DATAGRAM_SEND_BUFFER)
        .send_window(WINDOW.into())
        .receive_window(receive_window.into())
        .congestion_controller_factory(Arc::new(gate.clone()))
        // A lost first packet is then sent again after half a second, and not after a whole one.
        .initial_rtt(Duration::from_millis(170))
        // Jitter reorders the packets of one tick freely, so only time tells that one is lost.
        .packet_threshold(1000)
        .time_threshold(1.25)
        // One large message that has arrived is worth more than halves of two.
        .send_fairness(false);
    config
}

pub(super) fn cause_of(error: &ConnectionError) -> CloseCause {
    // TLS alerts. rustls reports a bad signature as "decrypt error", which is 51.
    const ABOUT_THE_CERTIFICATE: [u8; 8] = [42, 43, 44, 45, 46, 48, 49, 51];
    const NO_APPLICATION_PROTOCOL: u8 = 120;

    tracing::debug!(%error, "a QUIC connection ended");
    let is_alert = |code, alert| code == TransportErrorCode::crypto(alert);
    match error {
        ConnectionError::ApplicationClosed(close) if close.error_code != ABORTED => {
            CloseCause::Finished
        }
        ConnectionError::ApplicationClosed(_) | ConnectionError::Reset => CloseCause::Reset,
        ConnectionError::TimedOut => CloseCause::TimedOut,
        ConnectionError::TransportError(error)
            if ABOUT_THE_CERTIFICATE.iter().any(|&alert| is_alert(error.code, alert)) =>
        {
            CloseCause::Untrusted
        }
        ConnectionError::ConnectionClosed(close) => match close.error_code {
            TransportErrorCode::CONNECTION_REFUSED => CloseCause::Refused,
            TransportErrorCode::NO_ERROR => CloseCause::Finished,
            code if is_alert(code, NO_APPLICATION_PROTOCOL) => CloseCause::WrongProtocol,
            _ => CloseCause::Other,
        },
        _ => CloseCause::Other,
    }
}
