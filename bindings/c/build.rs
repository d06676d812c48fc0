//! Names the shared library by its ABI version, so that a later one can be installed beside it.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libtickwire.so.0");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
