//! Checks on what C passes. Each takes the parameter's name, for its message.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use scene_sync::EntityId;

use crate::status::{Failure, Outcome, Status};

/// The pointer is null, or leads to a 0.
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a str> {
    required(unsafe { optional_text(pointer, name) }?, name)
}

pub(crate) unsafe fn optional_text<'a>(
    pointer: *const c_char,
    name: &str,
) -> Outcome<Option<&'a str>> {
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose().map_err(|_| invalid(format!("`{name}` is not UTF-8")))
}

/// The pointer is null, or leads to `len` items.
pub(crate) unsafe fn items<'a, T>(pointer: *const T, len: usize, name: &str) -> Outcome<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    // A negative length arrives as a huge one.
    if len > isize::MAX.cast_unsigned() / size_of::<T>() {
        return Err(invalid(format!("the length of `{name}` is impossible")));
    }
    required((!pointer.is_null()).then_some(()), name)?;
    Ok(unsafe { std::slice::from_raw_parts(pointer, len) })
}

/// Copies all of `from` to the `capacity` items at `to`.
pub(crate) unsafe fn fill<T: Copy>(to: *mut T, capacity: usize, from: &[T], name: &str) -> Outcome {
    if from.len() > capacity {
        let message = format!("`{name}` has room for {capacity}, and {} are needed", from.len());
        return Err(Failure(Status::TooLarge, message));
    }
    if !from.is_empty() {
        required((!to.is_null()).then_some(()), name)?;
        unsafe { to.copy_from(from.as_ptr(), from.len()) };
    }
    Ok(())
}

/// Writes what `make` gives. It does not run unless there is somewhere to put that.
pub(crate) fn put<T>(
    out: Option<&mut MaybeUninit<T>>,
    name: &str,
    make: impl FnOnce() -> Outcome<T>,
) -> Outcome {
    required(out, name)?.write(make()?);
    Ok(())
}

/// As [`put`], for a pointer that the caller is to free. A failure leaves it null.
pub(crate) fn give<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    name: &str,
    make: impl FnOnce() -> Outcome<T>,
) -> Outcome {
    let out = required(out, name)?.write(std::ptr::null_mut());
    *out = Box::into_raw(Box::new(make()?));
    Ok(())
}

pub(crate) fn required<T>(pointer: Option<T>, name: &str) -> Outcome<T> {
    pointer.ok_or_else(|| Failure(Status::NullPointer, format!("`{name}` is NULL")))
}

pub(crate) fn id(entity: u32) -> Outcome<EntityId> {
    let missing = || Failure(Status::UnknownEntity, "0 is no entity".into());
    EntityId::from_number(entity).ok_or_else(missing)
}

pub(crate) fn invalid(message: impl ToString) -> Failure {
    Failure(Status::InvalidArgument, message.to_string())
}
