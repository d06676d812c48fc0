//! Prints the header, as it follows from the library's source.

use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(root.join("header/cbindgen.toml"))?)
        .with_src(root.join("src/lib.rs"))
        .with_src(root.join("../common/src/event.rs"))
        .generate()?
        .write(std::io::stdout());
    Ok(())
}
