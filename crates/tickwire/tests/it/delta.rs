//! `delta diff` and `delta apply`.

use std::fs;

use tempfile::TempDir;

use crate::run::tickwire_in;

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

#[test]
fn the_documented_example_goes_both_ways() {
    let folder = folder(&[("base", &[0; 4]), ("new", &[0, 0xaa, 0, 0xbb])]);
    let at = folder.path();
    tickwire_in(at, "delta diff base new -o delta", "").clean();
    assert_eq!(fs::read(at.join("delta")).unwrap(), [1, 0, 0, 0, 3, 0, 0, 0, 0xaa, 0, 0xbb]);
    tickwire_in(at, "delta apply base delta -o base", "").clean();
    assert_eq!(fs::read(at.join("base")).unwrap(), [0, 0xaa, 0, 0xbb]);
}

#[test]
fn only_the_compact_format_changes_length() {
    let folder = folder(&[("base", b"short")]);
    let at = folder.path();
    tickwire_in(at, "delta diff base - -o delta", "shorter").fails(1, "--compact");
    tickwire_in(at, "delta diff base - -o delta --compact", "shorter").clean();
    assert_eq!(
        tickwire_in(at, "delta apply base delta -o - --compact", "").clean().stdout,
        "shorter"
    );
    tickwire_in(at, "delta apply base delta -o -", "").fails(1, "it does apply with --compact");
}

#[test]
fn after_an_error_the_output_is_as_it_was() {
    let past_the_end = [0, 0, 0, 0, 1, 0, 0, 0, 7, 9, 0, 0, 0, 0, 0, 0, 0];
    let folder = folder(&[("base", &[0; 4]), ("delta", &past_the_end), ("out", b"before")]);
    let at = folder.path();
    tickwire_in(at, "delta apply base delta -o out", "").fails(1, "offset 9");
    tickwire_in(at, "delta apply base delta -o fresh", "").fails(1, "offset 9");
    tickwire_in(at, "delta diff base base -o absent/out", "").fails(1, "cannot write absent/out");
    assert_eq!(fs::read(at.join("out")).unwrap(), b"before");
    assert_eq!(fs::read_dir(at).unwrap().count(), 3);
}
