# shellcheck shell=bash
# Other Rust toolchains, which micromamba fetches from conda-forge. Source it from the root.

toolchains=${TOOLCHAINS:-$PWD/target/toolchains}

# fetch_toolchain NAME PACKAGE...
fetch_toolchain() {
    [[ -d $toolchains/$1 ]] || micromamba create -y -q -p "$toolchains/$1" -c conda-forge "${@:2}"
    export PATH=$toolchains/$1/bin:$PATH
}

# Keeps the machine's own, if that has the target, its source and wasm-opt.
use_wasm_toolchain() {
    local parts
    parts=$(rustc --print sysroot)/lib/rustlib
    if [[ ! -d $parts/wasm32-unknown-unknown || ! -d $parts/src ]] || ! command -v wasm-opt >/dev/null; then
        fetch_toolchain wasm rust=1.96.0 rust-src=1.96.0 rust-std-wasm32-unknown-unknown binaryen
    fi
}
