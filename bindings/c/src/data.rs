//! Making values.

use std::ffi::c_char;

use scene_sync::dynamic::Data;
use scene_sync::{ClientId, MAX_VALUE_LEN};

use crate::pointers::{id, invalid, items, required, text};
use crate::reading::{parts_of, wrong_type};
use crate::status::{Failure, Outcome, Status, guard, guard_pointer};

/// No shape is deeper, and freeing a value takes stack for each level.
const MAX_DEPTH: usize = 64;

/// Frees a value that is yours. NULL is harmless.
///
/// Each of the functions below that returns a `TwData *` makes such a value, or gives NULL.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_free(data: Option<Box<Data>>) {
    drop(data);
}

/// A copy, as of a value that is only borrowed.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_clone(data: Option<&Data>) -> Option<Box<Data>> {
    make(|| required(data, "data").cloned())
}

/// A `bool`.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_bool(value: bool) -> Option<Box<Data>> {
    make(|| Ok(value.into()))
}

/// An integer of any width. It may also be written where a float belongs.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_integer(value: i64) -> Option<Box<Data>> {
    make(|| Ok(value.into()))
}

/// As `tw_data_integer`, for the upper half of a `u64`.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_unsigned(value: u64) -> Option<Box<Data>> {
    make(|| Ok(value.into()))
}

/// A float of either width, a ranged one or an angle.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_float(value: f64) -> Option<Box<Data>> {
    make(|| Ok(value.into()))
}

/// A string, which is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_data_string(value: *const c_char) -> Option<Box<Data>> {
    make(|| Ok(unsafe { text(value, "value") }?.into()))
}

/// An entity's id.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_entity(entity: u32) -> Option<Box<Data>> {
    make(|| Ok(id(entity)?.into()))
}

/// A client's id.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_client(client: u16) -> Option<Box<Data>> {
    make(|| Ok(ClientId::new(client).into()))
}

/// A list of floats, such as a vector or a quaternion.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_data_floats(values: *const f32, len: usize) -> Option<Box<Data>> {
    make(|| list_of(unsafe { items(values, len, "values") }?))
}

/// A list of bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_data_bytes(values: *const u8, len: usize) -> Option<Box<Data>> {
    make(|| list_of(unsafe { items(values, len, "values") }?))
}

/// An option that is absent.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_none() -> Option<Box<Data>> {
    make(|| Ok(Data::Option(None)))
}

/// An option that holds `item`.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_some(item: Option<Box<Data>>) -> Option<Box<Data>> {
    make(|| Ok(Some(part(item)?).into()))
}

/// An enum's variant. One that holds nothing takes an empty list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_data_variant(
    name: *const c_char,
    item: Option<Box<Data>>,
) -> Option<Box<Data>> {
    make(|| Ok(Data::variant(unsafe { text(name, "name") }?, part(item)?)))
}

/// An empty list, array or tuple. It also stands for an RPC's lack of arguments.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_list() -> Option<Box<Data>> {
    make(|| Ok(().into()))
}

/// A struct with no fields yet.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_struct() -> Option<Box<Data>> {
    make(|| Ok(Data::fields([])))
}

/// Appends `item` to another value, which is a list. Only the item is taken.
#[unsafe(no_mangle)]
pub extern "C" fn tw_data_push(list: Option<&mut Data>, item: Option<Box<Data>>) -> Status {
    guard(|| {
        match required(list, "list")? {
            Data::List(items) => items.push(part(item)?),
            other => return Err(wrong_type(other, "a list")),
        }
        Ok(())
    })
}

/// Adds or replaces a field of another value, which is a struct. Only the item is taken.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_data_set_field(
    fields: Option<&mut Data>,
    name: *const c_char,
    item: Option<Box<Data>>,
) -> Status {
    guard(|| {
        let (name, item) = (unsafe { text(name, "name") }?, part(item)?);
        let fields = match required(fields, "fields")? {
            Data::Struct(fields) => fields,
            other => return Err(wrong_type(other, "a struct")),
        };
        fields.retain(|field| *field.0 != *name);
        fields.push((name.into(), item));
        Ok(())
    })
}

fn make(call: impl FnOnce() -> Outcome<Data>) -> Option<Box<Data>> {
    guard_pointer(|| call().map(Box::new))
}

fn list_of<T: Copy + Into<Data>>(values: &[T]) -> Outcome<Data> {
    if values.len() > MAX_VALUE_LEN {
        return Err(Failure(Status::TooLarge, format!("a list has at most {MAX_VALUE_LEN} items")));
    }
    Ok(values.to_vec().into())
}

/// A value that is to go inside another.
fn part(item: Option<Box<Data>>) -> Outcome<Data> {
    fn depth(data: &Data) -> usize {
        1 + parts_of(data).map(depth).max().unwrap_or(0)
    }

    let item = *required(item, "item")?;
    if depth(&item) >= MAX_DEPTH {
        return Err(invalid(format!("a value is nested more than {MAX_DEPTH} deep")));
    }
    Ok(item)
}
