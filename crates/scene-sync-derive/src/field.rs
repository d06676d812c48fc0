//! How one field is written, read and described.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprRange, Field, RangeLimits, Result, Type};

use crate::options;

pub(crate) struct Encoding {
    ty: Type,
    codec: Option<Type>,
    /// A constant `Quantizer`, `Angle` or `Quaternion`.
    quantizer: Option<TokenStream>,
}

impl Encoding {
    /// Reads a field's options. Those that are not about its encoding go to `other`.
    pub(crate) fn parse(
        field: &Field,
        known: &str,
        mut other: impl FnMut(&str, &ParseNestedMeta<'_>) -> Result<bool>,
    ) -> Result<Self> {
        let mut codec = None;
        let mut range = None::<Expr>;
        let mut precision = None::<Expr>;
        let (mut rotations, mut bits) = (Vec::new(), None::<Expr>);
        options::parse(&field.attrs, known, |name, option| {
            match name {
                "codec" => codec = Some(option.value()?.parse()?),
                "range" => range = Some(option.value()?.parse()?),
                "precision" => precision = Some(option.value()?.parse()?),
                "angle" => rotations.push((quote!(Angle), quote!(16))),
                "quaternion" => rotations.push((quote!(Quaternion), quote!(12))),
                "bits" => bits = Some(option.value()?.parse()?),
                _ => return other(name, option),
            }
            Ok(true)
        })?;
        let quantizer = match (range, precision) {
            (None, None) => None,
            (Some(range), Some(precision)) => Some(quantizer(&range, &precision)?),
            (Some(half), None) | (None, Some(half)) => {
                let message = "quantizing takes both, as in `range = -1.0..=1.0, precision = 0.01`";
                return Err(Error::new_spanned(half, message));
            }
        };
        let quantizer = match (quantizer, &rotations[..], bits) {
            (quantizer, [], None) => quantizer,
            (_, [], Some(bits)) => {
                return Err(Error::new_spanned(bits, "`bits` goes with `angle` or `quaternion`"));
            }
            (None, [(ty, usual)], None) => Some(constant(ty, usual, field.span())),
            (None, [(ty, _)], Some(bits)) => Some(constant(ty, &quote!(#bits), bits.span())),
            _ => {
                let message = "choose one of `range`, `angle` and `quaternion`";
                return Err(Error::new_spanned(field, message));
            }
        };
        Ok(Self { ty: field.ty.clone(), codec, quantizer })
    }

    /// Writes the value behind the reference `value` to `writer`.
    pub(crate) fn encode(&self, value: &TokenStream, writer: &TokenStream) -> TokenStream {
        let (ty, wire) = (&self.ty, self.wire());
        let value = match &self.codec {
            Some(codec) => quote!(&<#codec as ::scene_sync::Codec<#ty>>::to_wire(#value)),
            None => value.clone(),
        };
        match &self.quantizer {
            Some(quantizer) => quote!(#quantizer.encode::<#wire>(#value, #writer)),
            None => quote!(<#wire as ::scene_sync::Value>::encode(#value, #writer)),
        }
    }

    /// Reads a `Result` of the field's type from `reader`.
    pub(crate) fn decode(&self) -> TokenStream {
        let (ty, wire) = (&self.ty, self.wire());
        let read = match &self.quantizer {
            Some(quantizer) => quote!(#quantizer.decode::<#wire>(reader)),
            None => quote!(<#wire as ::scene_sync::Value>::decode(reader)),
        };
        match &self.codec {
            Some(codec) => quote!(#read.map(<#codec as ::scene_sync::Codec<#ty>>::from_wire)),
            None => read,
        }
    }

    /// Appends the field's shape to `text`.
    pub(crate) fn describe(&self) -> TokenStream {
        let wire = self.wire();
        match &self.quantizer {
            Some(quantizer) => quote!(#quantizer.describe::<#wire>(text)),
            None => quote!(<#wire as ::scene_sync::Value>::describe(text)),
        }
    }

    fn wire(&self) -> TokenStream {
        let ty = &self.ty;
        match &self.codec {
            Some(codec) => quote!(<#codec as ::scene_sync::Codec<#ty>>::Wire),
            None => quote!(#ty),
        }
    }
}

fn quantizer(range: &Expr, precision: &Expr) -> Result<TokenStream> {
    let Expr::Range(ExprRange {
        start: Some(min),
        end: Some(max),
        limits: RangeLimits::Closed(_),
        ..
    }) = range
    else {
        return Err(Error::new_spanned(
            range,
            "expected a range with both ends, as in `0.0..=1.0`",
        ));
    };
    let numbers = quote!((#min) as f64, (#max) as f64, (#precision) as f64);
    Ok(constant(&quote!(Quantizer), &numbers, range.span()))
}

fn constant(ty: &TokenStream, arguments: &TokenStream, span: Span) -> TokenStream {
    let value = quote_spanned!(span=> ::scene_sync::__derive::#ty::new(#arguments));
    // An item, unlike a `const` block, is evaluated by `cargo check`.
    quote!(({
        #[allow(unused_parens, clippy::unnecessary_cast)]
        const QUANTIZER: ::scene_sync::__derive::#ty = #value;
        QUANTIZER
    }))
}
