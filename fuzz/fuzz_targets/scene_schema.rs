//! Any text is a schema or an error. A schema's own texts read back as the same schema.

#![no_main]

use libfuzzer_sys::fuzz_target;
use scene_sync::Schema;
use scene_sync::dynamic::MAX_SCHEMA_LEN;

fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let schema = match text.parse::<Schema>() {
        Ok(schema) => schema,
        Err(error) => return assert!(!error.to_string().contains(char::is_control)),
    };
    let (full, short) = (schema.full_text(), schema.to_string());
    // A number can be far longer written out than it was given.
    if full.len() <= MAX_SCHEMA_LEN {
        let again: Schema = full.parse().unwrap();
        assert_eq!((again.full_text(), again.to_string()), (full, short));
    }
});
