//! `#[derive(Kind)]`.
//!
//! Each field becomes a `Property` constant that holds its index, its encoder and its decoder. The
//! `Kind` impl reads and writes the struct through those constants, and lists the options in a
//! constant table from which a schema is built.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{
    Data, DeriveInput, Error, Expr, Field, Fields, Result, Token, Type, parenthesized, parse_quote,
};

use crate::field::Encoding;
use crate::options;

const KIND_OPTIONS: &str = "a kind takes `rpcs(..)`, `client_spawn` and `outlives_owner`";
const FIELD_OPTIONS: &str = "a property takes `stream`, `spawn`, `owner`, `input`, `private`, \
                             `default`, `range`, `precision`, `angle`, `quaternion`, `bits` and \
                             `codec`";
/// What the wire has room for.
const MAX_RPCS: usize = 64;
const MAX_PROPERTIES: usize = 256;

pub(crate) fn derive(input: &DeriveInput) -> Result<TokenStream> {
    options::refuse_generics(input, "a kind")?;
    let name = &input.ident;
    let fields = match &input.data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => &data.fields,
        _ => return Err(Error::new_spanned(name, "a kind is a struct with named fields")),
    };

    let (mut client_spawn, mut outlives_owner) = (false, false);
    let mut rpcs = Punctuated::<Type, Token![,]>::new();
    options::parse(&input.attrs, KIND_OPTIONS, |name, option| {
        match name {
            "client_spawn" => client_spawn = true,
            "outlives_owner" => outlives_owner = true,
            "rpcs" => {
                let list;
                parenthesized!(list in option.input);
                rpcs = Punctuated::parse_terminated(&list)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    if rpcs.len() > MAX_RPCS || fields.len() > MAX_PROPERTIES {
        let message = format!("a kind has at most {MAX_PROPERTIES} properties and {MAX_RPCS} RPCs");
        return Err(Error::new_spanned(name, message));
    }

    let properties = fields.iter().map(Property::parse).collect::<Result<Vec<_>>>()?;
    let constants = properties.iter().zip(0..=u8::MAX).map(|(it, index)| it.constant(index));
    let infos = properties.iter().map(Property::info);
    let members: Vec<_> = fields.members().collect();
    let names: Vec<_> = properties.iter().map(Property::constant_name).collect();
    let indexes = (0..=u8::MAX).take(names.len());
    let (text, rpcs) = (name.unraw().to_string(), rpcs.iter());
    Ok(quote! {
        #[allow(dead_code)]
        impl #name {
            #(#constants)*
        }

        #[automatically_derived]
        #[allow(unused_variables)]
        impl ::scene_sync::Kind for #name {
            const INFO: ::scene_sync::__derive::KindInfo = ::scene_sync::__derive::KindInfo {
                name: #text,
                client_spawn: #client_spawn,
                outlives_owner: #outlives_owner,
                properties: &[#(#infos),*],
                rpcs: &[#(<#rpcs as ::scene_sync::Rpc>::INFO),*],
            };
            fn encode(&self, writer: &mut ::scene_sync::__derive::Writer) {
                #(Self::#names.write(&self.#members, writer);)*
            }
            fn decode(
                reader: &mut ::scene_sync::__derive::Reader<'_>,
            ) -> ::core::result::Result<Self, ::scene_sync::DecodeError> {
                ::core::result::Result::Ok(Self { #(#members: Self::#names.read(reader)?),* })
            }
            fn decode_property(
                &mut self,
                index: u8,
                reader: &mut ::scene_sync::__derive::Reader<'_>,
            ) -> ::core::result::Result<(), ::scene_sync::DecodeError> {
                #(if index == #indexes { self.#members = Self::#names.read(reader)?; })*
                ::core::result::Result::Ok(())
            }
        }
    })
}

struct Property<'a> {
    field: &'a Field,
    name: Ident,
    encoding: Encoding,
    mode: TokenStream,
    by_owner: bool,
    is_private: bool,
    input: Option<Type>,
    default: Option<Expr>,
}

impl<'a> Property<'a> {
    fn parse(field: &'a Field) -> Result<Self> {
        let mut stream = false;
        let mut spawn = false;
        let mut by_owner = false;
        let mut input = None;
        let (mut is_private, mut default) = (false, None);
        let own_default = || parse_quote!(::core::default::Default::default());
        let encoding = Encoding::parse(field, FIELD_OPTIONS, |name, option| {
            match name {
                "stream" => stream = true,
                "spawn" => spawn = true,
                "owner" => by_owner = true,
                "default" if option.input.peek(Token![=]) => {
                    default = Some(option.value()?.parse()?);
                }
                "default" => default = Some(own_default()),
                "private" => is_private = true,
                "input" => input = Some(option.value()?.parse()?),
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        let name = field.ident.as_ref().expect("the fields are named").unraw();
        if spawn && (stream || by_owner || is_private || input.is_some()) {
            let message = "`spawn` data never changes, so it takes no `stream`, `owner`, \
                           `private` or `input`";
            return Err(Error::new(name.span(), message));
        }
        if by_owner && input.is_some() {
            let message = "choose one: with `owner` the client writes the property, and with \
                           `input` the server moves it by the client's inputs";
            return Err(Error::new(name.span(), message));
        }
        let mode = match (spawn, stream || input.is_some()) {
            (true, _) => quote!(Spawn),
            (_, true) => quote!(Stream),
            _ => quote!(OnChange),
        };
        let default = default.or_else(|| is_private.then(own_default));
        Ok(Self { field, name, encoding, mode, by_owner, is_private, input, default })
    }

    fn constant_name(&self) -> Ident {
        format_ident!("{}", self.name.to_string().to_uppercase(), span = self.name.span())
    }

    fn constant(&self, index: u8) -> TokenStream {
        let (Field { vis, ty, .. }, name) = (self.field, self.constant_name());
        let doc = format!("The `{}` property.", self.name);
        let input = self.input.iter();
        let encode = self.encoding.encode(&quote!(value), &quote!(writer));
        let decode = self.encoding.decode();
        quote! {
            #[doc = #doc]
            #vis const #name: ::scene_sync::Property<Self, #ty #(, #input)*> =
                ::scene_sync::Property::new(#index, |value, writer| #encode, |reader| #decode);
        }
    }

    fn info(&self) -> TokenStream {
        let name = self.name.to_string();
        let constant = self.constant_name();
        let mode = &self.mode;
        let authority = if self.by_owner { quote!(Owner) } else { quote!(Server) };
        let describe = self.encoding.describe();
        let is_private = self.is_private;
        let input = match &self.input {
            Some(input) => quote!(Some(::scene_sync::__derive::TypeInfo::of::<#input>())),
            None => quote!(None),
        };
        let default = match &self.default {
            Some(value) => quote!(Some(|writer| Self::#constant.write(&(#value), writer))),
            None => quote!(None),
        };
        quote! {
            ::scene_sync::__derive::PropertyInfo {
                name: #name,
                mode: ::scene_sync::__derive::Mode::#mode,
                authority: ::scene_sync::Authority::#authority,
                value: ::scene_sync::__derive::TypeInfo {
                    describe: |text| #describe,
                    skip: |reader| Self::#constant.read(reader).map(::core::mem::drop),
                },
                input: ::core::option::Option::#input,
                is_private: #is_private,
                default: ::core::option::Option::#default,
            }
        }
    }
}
