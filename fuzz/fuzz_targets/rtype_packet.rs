//! Any datagram is refused for a cause that is true of it, or encodes back to the same bytes.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rtype_packets::{DecodeError, Dialect, Header, Message, Op, Packet};

fuzz_target!(|datagram: &[u8]| {
    for dialect in [Dialect::Released, Dialect::Documented] {
        match Packet::decode(dialect, datagram) {
            Ok(packet) => check_round_trip(dialect, datagram, packet),
            Err(error) => assert!(is_true(error, dialect, datagram), "{error}"),
        }
    }
});

fn check_round_trip(dialect: Dialect, datagram: &[u8], packet: Packet) {
    let header = Header::peek(datagram).unwrap();
    assert_eq!((Some(header.opcode), header.seq), (packet.message.op().code(dialect), packet.seq));

    let mut expected = datagram.to_vec();
    if let Message::Login { username } = packet.message {
        // Junk after the name's NUL is dropped.
        let padding = &mut expected[Header::SIZE + username.as_bytes().len()..];
        assert!(padding.first().is_none_or(|&byte| byte == 0));
        padding.fill(0);
        assert_eq!(username.to_string(), String::from_utf8_lossy(username.as_bytes()));
    }
    assert_eq!(*packet.encode(dialect).unwrap(), expected);
}

fn is_true(error: DecodeError, dialect: Dialect, datagram: &[u8]) -> bool {
    let Ok(header) = Header::peek(datagram) else {
        return datagram.len() < 7 && error == DecodeError::ShortHeader { len: datagram.len() };
    };
    let named = Op::from_code(dialect, header.opcode);
    match error {
        DecodeError::SizeMismatch { .. } => usize::from(header.size) != datagram.len(),
        DecodeError::UnknownOpcode { .. } => named.is_none(),
        DecodeError::ShortBody { op, expected, .. } => {
            named == Some(op) && datagram.len() < expected
        }
        DecodeError::LongBody { op, expected, .. } => {
            named == Some(op) && datagram.len() > expected
        }
        _ => false,
    }
}
