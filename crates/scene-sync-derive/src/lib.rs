//! The derive macros of `scene-sync`. Use them through that crate, which documents them.

#![forbid(unsafe_code)]

mod field;
mod kind;
mod options;
mod rpc;
mod value;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Lets a struct or enum travel as a property, an argument or a message.
#[proc_macro_derive(Value, attributes(scene))]
pub fn derive_value(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    finish(value::derive(&input))
}

/// Declares a kind of entity, with a property for each field.
#[proc_macro_derive(Kind, attributes(scene))]
pub fn derive_kind(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    finish(kind::derive(&input))
}

/// Declares a remote call, whose arguments are the type's fields.
#[proc_macro_derive(Rpc, attributes(scene))]
pub fn derive_rpc(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    finish(rpc::derive(&input))
}

fn finish(code: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    code.unwrap_or_else(syn::Error::into_compile_error).into()
}

#[cfg(test)]
mod tests;
