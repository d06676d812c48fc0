//! Godot's values as [`Data`], and back. The shape decides both ways.

use std::sync::Arc;

use godot::global::{bytes_to_var, type_convert, type_string, var_to_bytes};
use godot::prelude::*;
use scene_sync::dynamic::{Data, Shape};
use scene_sync::{ClientId, EntityId, SceneError};
use tickwire_bindings::{Error, Result};

/// Godot calls the server peer 1, where the scene calls it client 0.
pub(crate) fn peer_of(client: ClientId) -> i64 {
    i64::from(client.number()) + 1
}

pub(crate) fn client_of(peer: i64) -> Result<ClientId> {
    let number = u16::try_from(peer.saturating_sub(1));
    number.map(ClientId::new).map_err(|_| Error::invalid(format!("there is no peer {peer}")))
}

pub(crate) fn entity_of(number: i64) -> Result<EntityId> {
    let id = u32::try_from(number).ok().and_then(EntityId::from_number);
    id.ok_or_else(|| Error::invalid("it is not in the scene"))
}

pub(crate) fn to_data(value: &Variant, shape: &Shape) -> Result<Data> {
    let mismatch = || {
        let given = type_string(value.get_type().ord().into());
        let message = format!("a value of the type {given} does not fit the shape {shape}");
        Error::explained(SceneError::WrongShape, message)
    };
    let integer = || value.try_to::<i64>().map_err(|_| mismatch());
    let items = || items_of(value).ok_or_else(mismatch);
    Ok(match shape {
        _ if holds_any_variant(shape) => {
            Data::fields([("variant", var_to_bytes(value).to_vec().into())])
        }
        Shape::Entity => entity_of(integer()?)?.into(),
        Shape::Client => client_of(integer()?)?.into(),
        Shape::Option(_) if value.is_nil() => Data::Option(None),
        Shape::Option(item) => Some(to_data(value, item)?).into(),
        Shape::Quaternion(_) => list(items()?.iter().map(|it| (it, &Shape::F64)))?,
        Shape::List(item) | Shape::Array(_, item) => list(items()?.iter().map(|it| (it, &**item)))?,
        Shape::Tuple(parts) if parts.is_empty() && value.is_nil() => ().into(),
        Shape::Tuple(parts) => {
            let items = Some(items()?).filter(|it| it.len() == parts.len()).ok_or_else(mismatch)?;
            list(items.iter().zip(parts))?
        }
        Shape::Struct(fields) => {
            to_struct(&value.try_to::<AnyDictionary>().map_err(|_| mismatch())?, fields)?
        }
        Shape::Enum(variants) => to_variant_of(value, variants).ok_or_else(mismatch)??,
        _ => {
            let fits = |data: &Data| match data {
                Data::Bool(_) => *shape == Shape::Bool,
                Data::String(_) => *shape == Shape::String,
                Data::Float(_) => is_float(shape),
                _ => is_float(shape) || is_integer(shape),
            };
            to_plain(value).filter(fits).ok_or_else(mismatch)?
        }
    })
}

/// A bool, a number or a string.
pub(crate) fn to_plain(value: &Variant) -> Option<Data> {
    Some(match value.get_type() {
        VariantType::BOOL => value.to::<bool>().into(),
        VariantType::INT => value.to::<i64>().into(),
        VariantType::FLOAT => value.to::<f64>().into(),
        VariantType::STRING | VariantType::STRING_NAME => value.stringify().to_string().into(),
        _ => return None,
    })
}

/// An RPC's arguments are the parts of its struct or tuple.
pub(crate) fn from_arguments(arguments: &[Variant], shape: &Shape) -> Result<Data> {
    let parts = parts_of(shape);
    if parts.len() != arguments.len() {
        let (wanted, given) = (parts.len(), arguments.len());
        return Err(Error::invalid(format!("it takes {wanted} arguments, and was given {given}")));
    }
    let mut items = Vec::new();
    for (place, (argument, part)) in arguments.iter().zip(parts).enumerate() {
        items.push(to_data(argument, part).map_err(within(format!("argument {}", place + 1)))?);
    }
    Ok(match shape {
        Shape::Struct(fields) => {
            Data::Struct(fields.iter().map(|it| it.0.clone()).zip(items).collect())
        }
        Shape::Tuple(_) => Data::List(items),
        _ => items.swap_remove(0),
    })
}

pub(crate) fn to_arguments(data: &Data, shape: &Shape) -> VarArray {
    let items = match (shape, data) {
        (Shape::Struct(_), Data::Struct(fields)) => fields.iter().map(|it| &it.1).collect(),
        (Shape::Tuple(_), Data::List(items)) => items.iter().collect(),
        _ => vec![data],
    };
    items.into_iter().zip(parts_of(shape)).map(|(item, part)| to_variant(item, part)).collect()
}

/// The machines give only values that have their shape.
pub(crate) fn to_variant(data: &Data, shape: &Shape) -> Variant {
    match (data, shape) {
        (Data::Bool(value), _) => value.to_variant(),
        // A `u64` keeps its bits, since Godot has no wider integer.
        (Data::Integer(value), _) => (*value as i64).to_variant(),
        (Data::Float(value), _) => value.to_variant(),
        (Data::String(value), _) => value.to_variant(),
        (Data::Entity(id), _) => id.number().to_variant(),
        (Data::Client(id), _) => peer_of(*id).to_variant(),
        (Data::Option(Some(item)), Shape::Option(shape)) => to_variant(item, shape),
        (Data::List(items), _) => from_list(items, shape),
        (Data::Struct(fields), Shape::Struct(shapes)) => {
            if holds_any_variant(shape) {
                // This makes no objects, so a peer cannot send code.
                return bytes_to_var(&to_variant(&fields[0].1, &shapes[0].1).to());
            }
            let mut dictionary = VarDictionary::new();
            for ((name, field), (_, shape)) in fields.iter().zip(shapes) {
                dictionary.set(&**name, &to_variant(field, shape));
            }
            dictionary.to_variant()
        }
        (Data::Variant(name, held), Shape::Enum(variants)) => {
            match variants.iter().find(|variant| variant.0 == *name) {
                Some((_, shape)) if !parts_of(shape).is_empty() => {
                    let mut dictionary = VarDictionary::new();
                    dictionary.set(&**name, &to_variant(held, shape));
                    dictionary.to_variant()
                }
                _ => (&**name).to_variant(),
            }
        }
        _ => Variant::nil(),
    }
}

fn from_list(items: &[Data], shape: &Shape) -> Variant {
    let float = |at: usize| if let Data::Float(it) = items[at] { it as real } else { 0.0 };
    let integer = |at: usize| if let Data::Integer(it) = items[at] { it as i32 } else { 0 };
    match shape {
        Shape::Quaternion(_) => {
            Quaternion::new(float(0), float(1), float(2), float(3)).to_variant()
        }
        Shape::Array(len @ 2..=4, item) if is_float(item) => match len {
            2 => Vector2::new(float(0), float(1)).to_variant(),
            3 => Vector3::new(float(0), float(1), float(2)).to_variant(),
            _ => Vector4::new(float(0), float(1), float(2), float(3)).to_variant(),
        },
        Shape::Array(len @ 2..=4, item) if fits_in_i32(item) => match len {
            2 => Vector2i::new(integer(0), integer(1)).to_variant(),
            3 => Vector3i::new(integer(0), integer(1), integer(2)).to_variant(),
            _ => Vector4i::new(integer(0), integer(1), integer(2), integer(3)).to_variant(),
        },
        Shape::List(item) if **item == Shape::U8 => {
            (0..items.len()).map(|at| integer(at) as u8).collect::<PackedByteArray>().to_variant()
        }
        Shape::List(item) | Shape::Array(_, item) => {
            items.iter().map(|it| to_variant(it, item)).collect::<VarArray>().to_variant()
        }
        Shape::Tuple(parts) => {
            let items = items.iter().zip(parts).map(|(item, part)| to_variant(item, part));
            items.collect::<VarArray>().to_variant()
        }
        _ => Variant::nil(),
    }
}

/// The parts of a vector, or the items of an array of any type.
fn items_of(value: &Variant) -> Option<Vec<Variant>> {
    fn all<T: ToGodot, const N: usize>(parts: [T; N]) -> Vec<Variant> {
        parts.iter().map(T::to_variant).collect()
    }

    Some(match value.get_type() {
        VariantType::VECTOR2 => all(value.to::<Vector2>().to_array()),
        VariantType::VECTOR3 => all(value.to::<Vector3>().to_array()),
        VariantType::VECTOR4 => all(value.to::<Vector4>().to_array()),
        VariantType::VECTOR2I => all(value.to::<Vector2i>().to_array()),
        VariantType::VECTOR3I => all(value.to::<Vector3i>().to_array()),
        VariantType::VECTOR4I => all(value.to::<Vector4i>().to_array()),
        VariantType::QUATERNION => {
            let Quaternion { x, y, z, w } = value.to();
            all([x, y, z, w])
        }
        // The packed arrays are the types that follow it.
        other if other.ord() >= VariantType::ARRAY.ord() => {
            let array = type_convert(value, VariantType::ARRAY.ord().into());
            array.try_to::<AnyArray>().ok()?.iter_shared().collect()
        }
        _ => return None,
    })
}

fn list<'a>(items: impl Iterator<Item = (&'a Variant, &'a Shape)>) -> Result<Data> {
    items.map(|(item, shape)| to_data(item, shape)).collect::<Result<_>>().map(Data::List)
}

/// A field that is left out is for the machine to judge, since a spawn's may have a default.
fn to_struct(dictionary: &AnyDictionary, shapes: &[(Arc<str>, Shape)]) -> Result<Data> {
    let field = |(key, value): (Variant, Variant)| {
        let key = key.stringify().to_string();
        let found = shapes.iter().find(|(name, _)| **name == key);
        let (name, shape) =
            found.ok_or_else(|| Error::invalid(format!("{key:?} is not declared")))?;
        Ok((name.clone(), to_data(&value, shape).map_err(within(format!("{key:?}")))?))
    };
    dictionary.iter_shared().map(field).collect::<Result<_>>().map(Data::Struct)
}

/// An enum's variant is its name, or a dictionary from its name to what it holds.
fn to_variant_of(value: &Variant, variants: &[(Arc<str>, Shape)]) -> Option<Result<Data>> {
    let (name, held) = match value.try_to::<AnyDictionary>() {
        Ok(dictionary) => dictionary.iter_shared().next().filter(|_| dictionary.len() == 1)?,
        Err(_) => (value.clone(), Variant::nil()),
    };
    let name = name.stringify().to_string();
    let (_, shape) = variants.iter().find(|variant| *variant.0 == name)?;
    Some(to_data(&held, shape).map(|held| Data::variant(&name, held)))
}

fn within(part: String) -> impl FnOnce(Error) -> Error {
    move |error| Error { message: format!("{part}: {error}"), ..error }
}

fn parts_of(shape: &Shape) -> Vec<&Shape> {
    match shape {
        Shape::Struct(fields) => fields.iter().map(|field| &field.1).collect(),
        Shape::Tuple(parts) => parts.iter().collect(),
        other => vec![other],
    }
}

/// `struct(variant: list(u8))` carries any value, as Godot serializes it.
fn holds_any_variant(shape: &Shape) -> bool {
    let Shape::Struct(fields) = shape else { return false };
    matches!(&fields[..], [(name, Shape::List(item))] if **name == *"variant" && **item == Shape::U8)
}

fn is_float(shape: &Shape) -> bool {
    matches!(shape, Shape::F32 | Shape::F64 | Shape::Quantized(_) | Shape::Angle(_))
}

fn is_integer(shape: &Shape) -> bool {
    fits_in_i32(shape) || matches!(shape, Shape::U32 | Shape::U64 | Shape::I64)
}

fn fits_in_i32(shape: &Shape) -> bool {
    matches!(shape, Shape::U8 | Shape::U16 | Shape::I8 | Shape::I16 | Shape::I32)
}
