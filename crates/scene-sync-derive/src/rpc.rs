//! `#[derive(Rpc)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{DeriveInput, Error, Result, Type};

use crate::{options, value};

const OPTIONS: &str = "an RPC takes `from`, `to`, `unreliable` and `reply`";
const CALLERS: &[&str] = &["server", "owner", "anyone"];
const TARGETS: &[&str] = &["server", "owner", "everyone", "others", "one"];

pub(crate) fn derive(input: &DeriveInput) -> Result<TokenStream> {
    options::refuse_generics(input, "an RPC")?;
    let (mut from, mut to, mut is_reliable, mut reply) = (None, None, true, None::<Type>);
    options::parse(&input.attrs, OPTIONS, |name, option| {
        match name {
            "from" => from = Some(options::choice(option, CALLERS)?),
            "to" => to = Some(options::choice(option, TARGETS)?),
            "unreliable" => is_reliable = false,
            "reply" => reply = Some(option.value()?.parse()?),
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    let name = &input.ident;
    let (Some(from), Some(to)) = (from, to) else {
        let message = "say who may call this RPC and who gets it, as in \
                       `#[scene(from = owner, to = server)]`";
        return Err(Error::new_spanned(name, message));
    };

    let (request, reply) = match reply {
        None => (None, quote!(None)),
        Some(reply) if !is_reliable => {
            return Err(Error::new_spanned(reply, "an RPC with a reply cannot be `unreliable`"));
        }
        Some(reply) if to == "server" || (from == "server" && to == "owner") => (
            Some(quote!(impl ::scene_sync::Request for #name { type Reply = #reply; })),
            quote!(Some(::scene_sync::__derive::TypeInfo::of::<#reply>())),
        ),
        Some(_) => {
            let message = "an RPC with a reply goes `to = server`, or `from = server, to = owner`";
            return Err(Error::new_spanned(to, message));
        }
    };
    let value = value::implement(input)?;
    let text = name.unraw().to_string();
    let from = options::variant(&from);
    let to = options::variant(&to);
    Ok(quote! {
        #value
        #request

        #[automatically_derived]
        impl ::scene_sync::Rpc for #name {
            const INFO: ::scene_sync::__derive::RpcInfo = ::scene_sync::__derive::RpcInfo {
                name: #text,
                type_id: ::core::any::TypeId::of::<Self>,
                from: ::scene_sync::__derive::Callers::#from,
                to: ::scene_sync::__derive::Target::#to,
                is_reliable: #is_reliable,
                arguments: ::scene_sync::__derive::TypeInfo::of::<Self>(),
                reply: ::core::option::Option::#reply,
            };
        }
    })
}
