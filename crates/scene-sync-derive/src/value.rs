//! `#[derive(Value)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DeriveInput, Error, Fields, Member, Result, parse_quote};

use crate::field::Encoding;
use crate::options;

const FIELD_OPTIONS: &str = "a value's field takes `range`, `precision`, `angle`, `quaternion`, \
                             `bits` and `codec`. How it is sent is set on the field of the `Kind` \
                             that holds it";

pub(crate) fn derive(input: &DeriveInput) -> Result<TokenStream> {
    options::parse(&input.attrs, "a value has options only on its fields", |_, _| Ok(false))?;
    implement(input)
}

pub(crate) fn implement(input: &DeriveInput) -> Result<TokenStream> {
    let Code { encode, decode, describe } = match &input.data {
        Data::Struct(data) => {
            let (pattern, code) = fields(&quote!(Self), &data.fields)?;
            let encode = code.encode;
            Code { encode: quote!(let #pattern = self; #encode), ..code }
        }
        Data::Enum(data) if !data.variants.is_empty() => variants(data)?,
        _ => {
            let message = "only a struct, or an enum with a variant, can be sent";
            return Err(Error::new_spanned(&input.ident, message));
        }
    };
    let mut generics = input.generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::scene_sync::Value));
    }
    let (name, (parameters, arguments, bounds)) = (&input.ident, generics.split_for_impl());
    let text = name.unraw().to_string();
    let types = generics.type_params().map(|parameter| &parameter.ident);
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused_variables)]
        impl #parameters ::scene_sync::Value for #name #arguments #bounds {
            fn encode(&self, writer: &mut ::scene_sync::__derive::Writer) {
                #encode
            }
            fn decode(
                reader: &mut ::scene_sync::__derive::Reader<'_>,
            ) -> ::core::result::Result<Self, ::scene_sync::DecodeError> {
                #decode
            }
            fn describe(text: &mut ::scene_sync::__derive::String) {
                #describe
            }
            fn name(text: &mut ::scene_sync::__derive::String) {
                text.push_str(#text);
                #(text.push(' '); <#types as ::scene_sync::Value>::name(text);)*
            }
        }
    })
}

struct Code {
    encode: TokenStream,
    decode: TokenStream,
    describe: TokenStream,
}

/// The code for some fields, and the pattern that binds the names which its `encode` uses.
fn fields(path: &TokenStream, fields: &Fields) -> Result<(TokenStream, Code)> {
    let members: Vec<_> = fields.members().collect();
    let bindings: Vec<_> = (0..members.len()).map(|index| format_ident!("field{index}")).collect();
    let encodings = (fields.iter())
        .map(|field| Encoding::parse(field, FIELD_OPTIONS, |_, _| Ok(false)))
        .collect::<Result<Vec<_>>>()?;

    let encodes = (encodings.iter().zip(&bindings))
        .map(|(encoding, binding)| encoding.encode(&quote!(#binding), &quote!(writer)));
    let decodes = encodings.iter().map(Encoding::decode);
    let describes = encodings.iter().map(Encoding::describe);
    let labels = members.iter().enumerate().map(|(index, member)| match member {
        Member::Named(name) => label(index, name),
        Member::Unnamed(_) => comma(index).to_owned(),
    });
    let opening = if matches!(fields, Fields::Named(_)) { "struct(" } else { "tuple(" };
    let code = Code {
        encode: quote!(#(#encodes;)*),
        decode: quote!(::core::result::Result::Ok(#path { #(#members: #decodes?),* })),
        describe: quote! {
            text.push_str(#opening);
            #(text.push_str(#labels); #describes;)*
            text.push(')');
        },
    };
    Ok((quote!(#path { #(#members: #bindings),* }), code))
}

fn variants(data: &DataEnum) -> Result<Code> {
    let width = usize::BITS - (data.variants.len() - 1).leading_zeros();
    let mut encodes = Vec::new();
    let mut decodes = Vec::new();
    let mut describes = Vec::new();
    for (index, variant) in data.variants.iter().enumerate() {
        options::parse(&variant.attrs, "a variant has options only on its fields", |_, _| {
            Ok(false)
        })?;
        let (name, number) = (&variant.ident, index as u32);
        let (pattern, Code { encode, decode, describe }) =
            fields(&quote!(Self::#name), &variant.fields)?;
        let label = label(index, name);
        encodes.push(quote!(#pattern => { writer.bits(#number, #width); #encode }));
        decodes.push(quote!(#number => #decode,));
        describes.push(quote!(text.push_str(#label); #describe));
    }
    Ok(Code {
        encode: quote!(match self { #(#encodes)* }),
        decode: quote!(match reader.bits(#width)? {
            #(#decodes)*
            _ => ::core::result::Result::Err(::scene_sync::DecodeError::BadValue),
        }),
        describe: quote!(text.push_str("enum("); #(#describes)* text.push(')');),
    })
}

fn label(index: usize, name: &syn::Ident) -> String {
    format!("{}{}:", comma(index), name.unraw())
}

fn comma(index: usize) -> &'static str {
    if index == 0 { "" } else { "," }
}
