//! Reading values.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use scene_sync::dynamic::Data;

use crate::pointers::{fill, invalid, put, required, text};
use crate::status::{Failure, Outcome, Status, guard, guard_pointer};

/// What a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum DataType {
    /// The pointer was NULL.
    Invalid = 0,
    Bool = 1,
    Integer = 2,
    Float = 3,
    String = 4,
    Entity = 5,
    Client = 6,
    /// It has one part or none.
    Option = 7,
    /// A list, an array, a tuple or a quaternion.
    List = 8,
    /// Its parts have names.
    Struct = 9,
    /// It has one part, whose name is the variant's.
    Variant = 10,
}

/// What a value is.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_type(data: Option<&Data>) -> DataType {
    match data {
        Some(Data::Bool(_)) => DataType::Bool,
        Some(Data::Integer(_)) => DataType::Integer,
        Some(Data::Float(_)) => DataType::Float,
        Some(Data::String(_)) => DataType::String,
        Some(Data::Entity(_)) => DataType::Entity,
        Some(Data::Client(_)) => DataType::Client,
        Some(Data::Option(_)) => DataType::Option,
        Some(Data::List(_)) => DataType::List,
        Some(Data::Struct(_)) => DataType::Struct,
        Some(Data::Variant(..)) => DataType::Variant,
        _ => DataType::Invalid,
    }
}

/// Reads a `bool`.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_as_bool(
    data: Option<&Data>,
    value: Option<&mut MaybeUninit<bool>>,
) -> Status {
    read(data, value, |data| match *data {
        Data::Bool(value) => Ok(value),
        _ => Err(wrong_type(data, "a bool")),
    })
}

/// Reads an integer.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_as_integer(
    data: Option<&Data>,
    value: Option<&mut MaybeUninit<i64>>,
) -> Status {
    read(data, value, integer)
}

/// Reads an integer that is not negative.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_as_unsigned(
    data: Option<&Data>,
    value: Option<&mut MaybeUninit<u64>>,
) -> Status {
    read(data, value, integer)
}

/// Reads a float, or an integer as one.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_as_float(
    data: Option<&Data>,
    value: Option<&mut MaybeUninit<f64>>,
) -> Status {
    read(data, value, float)
}

/// Reads an entity's id.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_as_entity(
    data: Option<&Data>,
    value: Option<&mut MaybeUninit<u32>>,
) -> Status {
    read(data, value, |data| match data {
        Data::Entity(entity) => Ok(entity.number()),
        _ => Err(wrong_type(data, "an entity")),
    })
}

/// Reads a client's id.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_as_client(
    data: Option<&Data>,
    value: Option<&mut MaybeUninit<u16>>,
) -> Status {
    read(data, value, |data| match data {
        Data::Client(client) => Ok(client.number()),
        _ => Err(wrong_type(data, "a client")),
    })
}

/// Reads a string. It is borrowed from `data`, and does not end with a 0.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_as_string(
    data: Option<&Data>,
    value: Option<&mut MaybeUninit<*const c_char>>,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    read(data, value, |data| match data {
        Data::String(text) => lend(text, len),
        _ => Err(wrong_type(data, "a string")),
    })
}

/// Copies a list of exactly `len` floats to `values`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_data_as_floats(
    data: Option<&Data>,
    values: *mut f32,
    len: usize,
) -> Status {
    guard(|| {
        let floats = list(data, len, |item| Ok(float(item)? as f32))?;
        unsafe { fill(values, len, &floats, "values") }
    })
}

/// Copies a list of exactly `len` bytes to `values`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_data_as_bytes(
    data: Option<&Data>,
    values: *mut u8,
    len: usize,
) -> Status {
    guard(|| unsafe { fill(values, len, &list(data, len, integer)?, "values") })
}

/// How many parts a list, a struct, an option or a variant has. Anything else has 0, as has NULL.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_len(data: Option<&Data>) -> usize {
    match data {
        Some(Data::List(items)) => items.len(),
        Some(Data::Struct(fields)) => fields.len(),
        Some(Data::Option(Some(_)) | Data::Variant(..)) => 1,
        _ => 0,
    }
}

/// One of those parts, borrowed from `data`, or NULL.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_item(data: Option<&Data>, index: usize) -> Option<&Data> {
    guard_pointer(|| part(required(data, "data")?, index).ok_or_else(|| no_part(index)))
}

/// The name of a struct's or a variant's part. It is borrowed from `data`, and does not end with a 0.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_name(
    data: Option<&Data>,
    index: usize,
    value: Option<&mut MaybeUninit<*const c_char>>,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    read(data, value, |data| {
        let name = match data {
            Data::Struct(fields) => fields.get(index).map(|field| &field.0),
            Data::Variant(name, _) => (index == 0).then_some(name),
            _ => return Err(wrong_type(data, "a struct or a variant")),
        };
        lend(name.ok_or_else(|| no_part(index))?, len)
    })
}

/// A struct's field, borrowed from `data`, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_data_field(data: Option<&Data>, name: *const c_char) -> Option<&Data> {
    guard_pointer(|| {
        let name = unsafe { text(name, "name") }?;
        let missing = || Failure(Status::WrongShape, format!("the value has no field {name:?}"));
        required(data, "data")?.field(name).ok_or_else(missing)
    })
}

pub(crate) fn parts_of(data: &Data) -> impl Iterator<Item = &Data> {
    (0..).map_while(|index| part(data, index))
}

pub(crate) fn wrong_type(data: &Data, wanted: &str) -> Failure {
    let found = tw_data_type(Some(data));
    Failure(Status::WrongShape, format!("the value is not {wanted}: its type is {found:?}"))
}

fn read<T>(
    data: Option<&Data>,
    value: Option<&mut MaybeUninit<T>>,
    convert: impl FnOnce(&Data) -> Outcome<T>,
) -> Status {
    guard(|| put(value, "value", || convert(required(data, "data")?)))
}

fn part(data: &Data, index: usize) -> Option<&Data> {
    match data {
        Data::List(items) => items.get(index),
        Data::Struct(fields) => fields.get(index).map(|field| &field.1),
        Data::Option(Some(item)) | Data::Variant(_, item) => (index == 0).then_some(item),
        _ => None,
    }
}

fn no_part(index: usize) -> Failure {
    invalid(format!("the value has no part {index}"))
}

fn lend(text: &str, len: Option<&mut MaybeUninit<usize>>) -> Outcome<*const c_char> {
    required(len, "len")?.write(text.len());
    // An empty string's own pointer leads nowhere, which `memcpy` does not allow.
    Ok(if text.is_empty() { c"".as_ptr() } else { text.as_ptr().cast() })
}

fn integer<T: TryFrom<i128>>(data: &Data) -> Outcome<T> {
    let Data::Integer(value) = *data else { return Err(wrong_type(data, "an integer")) };
    let name = std::any::type_name::<T>();
    T::try_from(value).map_err(|_| Failure(Status::WrongShape, format!("{value} is no {name}")))
}

fn float(data: &Data) -> Outcome<f64> {
    match *data {
        Data::Float(value) => Ok(value),
        Data::Integer(value) => Ok(value as f64),
        _ => Err(wrong_type(data, "a float")),
    }
}

fn list<T>(data: Option<&Data>, len: usize, item: fn(&Data) -> Outcome<T>) -> Outcome<Vec<T>> {
    match required(data, "data")? {
        Data::List(items) if items.len() == len => items.iter().map(item).collect(),
        other => Err(wrong_type(other, &format!("a list of {len}"))),
    }
}
