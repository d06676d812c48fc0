//! What the macros say of mistakes.

use proc_macro2::TokenStream;
use syn::DeriveInput;

use crate::{kind, rpc, value};

fn assert_errors(derive: fn(&DeriveInput) -> syn::Result<TokenStream>, cases: &[(&str, &str)]) {
    for (code, expected) in cases {
        let error = derive(&syn::parse_str(code).unwrap()).expect_err(code).to_string();
        assert!(error.contains(expected), "{code}: {error}");
    }
}

#[test]
fn mistakes_in_a_kind() {
    let cases = [
        ("enum K { A }", "a struct with named fields"),
        ("struct K(u8);", "a struct with named fields"),
        ("struct K<T> { a: T }", "cannot be generic"),
        ("#[scene(stream)] struct K;", "`stream` is not an option here; a kind takes"),
        ("struct K { #[scene(streamed)] a: u8 }", "a property takes `stream`"),
        ("struct K { #[scene(owner)] #[scene(owner)] a: u8 }", "`owner` is given twice"),
        ("struct K { #[scene(spawn, owner)] a: u8 }", "never changes"),
        ("struct K { #[scene(owner, input = u8)] a: u8 }", "choose one"),
        ("struct K { #[scene(precision = 0.1)] a: f32 }", "takes both"),
        ("struct K { #[scene(range = 0.0.., precision = 0.1)] a: f32 }", "both ends"),
        ("struct K { #[scene(bits = 8)] a: f32 }", "goes with `angle`"),
        ("struct K { #[scene(angle, quaternion)] a: [f32; 4] }", "choose one of"),
    ];
    assert_errors(kind::derive, &cases);
}

#[test]
fn mistakes_in_an_rpc() {
    let cases = [
        ("#[scene(to = server)] struct R;", "say who may call"),
        ("#[scene(from = client, to = server)] struct R;", "one of `server`, `owner`, `anyone`"),
        ("#[scene(from = \"owner\", to = server)] struct R;", "one of `server`, `owner`, `anyone`"),
        ("#[scene(from = owner, to = others, reply = u8)] struct R;", "goes `to = server`"),
        ("#[scene(from = owner, to = server, reply = u8, unreliable)] struct R;", "cannot be"),
    ];
    assert_errors(rpc::derive, &cases);
}

#[test]
fn mistakes_in_a_value() {
    let cases = [
        ("enum V {}", "an enum with a variant"),
        ("struct V { #[scene(stream)] a: u8 }", "on the field of the `Kind`"),
        ("#[scene(owner)] struct V;", "only on its fields"),
    ];
    assert_errors(value::derive, &cases);
}
