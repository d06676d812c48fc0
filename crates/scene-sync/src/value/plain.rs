//! The standard library's types, and ids, as values.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::{Reader, Value, Writer};
use crate::{ClientId, DecodeError, EntityId, SceneError};

macro_rules! scalar {
    ($ty:ty, $name:expr, |$value:ident, $writer:ident| $encode:expr, |$reader:ident| $decode:expr) => {
        impl Value for $ty {
            #[inline]
            fn encode(&self, $writer: &mut Writer) {
                let $value = self;
                $encode
            }
            #[inline]
            fn decode($reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                $decode
            }
            fn describe(text: &mut String) {
                text.push_str($name);
            }
        }
    };
}

macro_rules! integer {
    ($($ty:ident as $unsigned:ident),*) => {$(
        scalar!(
            $ty,
            stringify!($ty),
            |value, writer| writer.bits((*value as $unsigned).into(), Self::BITS),
            |reader| Ok(reader.bits(Self::BITS)? as Self)
        );
    )*};
}

macro_rules! float {
    ($($ty:ident),*) => {$(
        scalar!(
            $ty,
            stringify!($ty),
            |value, writer| match value.is_finite() {
                true => value.to_bits().encode(writer),
                false => writer.refuse(SceneError::NotFinite),
            },
            |reader| Some(Self::from_bits(Value::decode(reader)?))
                .filter(|value| value.is_finite())
                .ok_or(DecodeError::BadValue)
        );
    )*};
}

macro_rules! tuple {
    ($($name:ident $index:tt),*) => {
        #[allow(unused_variables)]
        impl<$($name: Value),*> Value for ($($name,)*) {
            fn encode(&self, writer: &mut Writer) {
                $(self.$index.encode(writer);)*
            }
            fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                Ok(($($name::decode(reader)?,)*))
            }
            fn describe(text: &mut String) {
                text.push_str("tuple(");
                $(
                    text.push_str(if $index == 0 { "" } else { "," });
                    $name::describe(text);
                )*
                text.push(')');
            }
            fn name(text: &mut String) {
                text.push_str("tuple");
                $(name_after::<$name>(text, "");)*
            }
        }
    };
}

integer!(u8 as u8, u16 as u16, u32 as u32, i8 as u8, i16 as u16, i32 as u32);
float!(f32, f64);
tuple!();
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);

scalar!(bool, "bool", |value, writer| writer.bits((*value).into(), 1), |reader| {
    Ok(reader.bits(1)? == 1)
});
scalar!(
    u64,
    "u64",
    |value, writer| [*value as u32, (value >> 32) as u32].encode(writer),
    |reader| Ok(Self::from(reader.bits(32)?) | Self::from(reader.bits(32)?) << 32)
);
scalar!(i64, "i64", |value, writer| value.cast_unsigned().encode(writer), |reader| {
    u64::decode(reader).map(u64::cast_signed)
});
scalar!(ClientId, "client", |value, writer| value.number().encode(writer), |reader| {
    u16::decode(reader).map(Self::new)
});
scalar!(
    EntityId,
    "entity",
    |value, writer| {
        writer.names_entity = true;
        if value.is_predicted() {
            writer.refuse(crate::SceneError::UnknownEntity);
        }
        writer.bits(value.number() % (1 << Self::BITS), Self::BITS)
    },
    |reader| Self::new(reader.bits(Self::BITS)?).ok_or(DecodeError::BadValue)
);
scalar!(
    String,
    "string",
    |value, writer| {
        writer.count(value.len());
        value.bytes().for_each(|byte| byte.encode(writer))
    },
    |reader| Self::from_utf8(Value::decode(reader)?).map_err(|_| DecodeError::BadValue)
);

impl<T: Value> Value for Option<T> {
    fn encode(&self, writer: &mut Writer) {
        self.is_some().encode(writer);
        self.iter().for_each(|value| value.encode(writer));
    }
    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        bool::decode(reader)?.then(|| T::decode(reader)).transpose()
    }
    fn describe(text: &mut String) {
        wrap::<T>(text, "option(");
    }
    fn name(text: &mut String) {
        name_after::<T>(text, "option");
    }
}

impl<T: Value, E: Value> Value for Result<T, E> {
    fn encode(&self, writer: &mut Writer) {
        self.is_err().encode(writer);
        match self {
            Ok(value) => value.encode(writer),
            Err(error) => error.encode(writer),
        }
    }
    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        if bool::decode(reader)? { E::decode(reader).map(Err) } else { T::decode(reader).map(Ok) }
    }
    fn describe(text: &mut String) {
        wrap::<T>(text, "enum(Ok:tuple(");
        wrap::<E>(text, ",Err:tuple(");
        text.push(')');
    }
    fn name(text: &mut String) {
        name_after::<T>(text, "result");
        name_after::<E>(text, "");
    }
}

impl<T: Value> Value for Vec<T> {
    fn encode(&self, writer: &mut Writer) {
        writer.list(self, T::encode);
    }
    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        reader.list(T::decode)
    }
    fn describe(text: &mut String) {
        wrap::<T>(text, "list(");
    }
    fn name(text: &mut String) {
        name_after::<T>(text, "list");
    }
}

impl<T: Value, const N: usize> Value for [T; N] {
    #[inline]
    fn encode(&self, writer: &mut Writer) {
        self.iter().for_each(|item| item.encode(writer));
    }
    #[inline]
    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let mut items = [const { None }; N];
        for item in &mut items {
            *item = Some(T::decode(reader)?);
        }
        Ok(items.map(|item| item.expect("the loop filled every item")))
    }
    fn describe(text: &mut String) {
        wrap::<T>(text, &format!("array({N},"));
    }
    fn name(text: &mut String) {
        name_after::<T>(text, &format!("array {N}"));
    }
}

fn name_after<T: Value>(text: &mut String, word: &str) {
    text.push_str(word);
    text.push(' ');
    T::name(text);
}

fn wrap<T: Value>(text: &mut String, opening: &str) {
    text.push_str(opening);
    T::describe(text);
    text.push(')');
}
