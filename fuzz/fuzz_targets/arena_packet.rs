//! Any bytes decode or give an error inside them, and what decodes encodes to the same bytes.

#![no_main]

use arena_packets::Packet;
use libfuzzer_sys::fuzz_target;

fuzz_target!(|bytes: &[u8]| {
    let decoded = Packet::decode(bytes);
    match decoded {
        Ok(packet) => {
            let mut again = Vec::new();
            packet.encode(&mut again).unwrap();
            assert_eq!((again.as_slice(), packet.encoded_len()), (bytes, Ok(bytes.len())));
        }
        Err(error) => assert!(error.offset() <= bytes.len()),
    }
    // The session hands these types to delta-rle, so the two must agree on them.
    if bytes.first().is_some_and(|&first| delta_rle::Packet::has_type(first)) {
        assert_eq!(decoded.is_ok(), delta_rle::Packet::decode(bytes).is_ok());
    }
});
