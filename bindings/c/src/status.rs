//! Errors, as a code and a message for each thread.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use scene_sync::SceneError;
use tickwire_bindings::{Error, ErrorKind};

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// How a call went. Any but the first is an error, and later releases may add more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Status {
    /// It worked.
    Ok = 0,
    /// A pointer was NULL that must not be.
    NullPointer = 1,
    /// A schema, a setting, a text or another argument makes no sense.
    InvalidArgument = 2,
    /// The function is for the other side or the other kind of transport, or not for use in a step.
    Unavailable = 3,
    /// A socket could not be opened, or a name could not be looked up.
    Io = 4,
    /// The library has a bug. Free the handle, since its state is unknown.
    Panic = 5,
    /// A delta or a packet is malformed.
    Malformed = 6,
    /// The client is not, or is no longer, in the game.
    NotConnected = 7,
    /// The entity is gone or out of view.
    UnknownEntity = 8,
    /// There is no kind, property, RPC or message of that name.
    NotInSchema = 9,
    /// Someone else has authority over the property.
    NotAuthority = 10,
    /// The schema does not let this peer do that, or not with this function.
    Forbidden = 11,
    /// A value is of another type, an integer is out of range, or a field is missing or unknown.
    WrongShape = 12,
    /// A float is infinite or not a number.
    NotFinite = 13,
    /// A value is over its limit, or does not fit in the buffer.
    TooLarge = 14,
    /// A queue or table is at its limit.
    Full = 15,
    /// `tw_play` was called outside a step.
    NotInStep = 16,
}

pub(crate) struct Failure(pub(crate) Status, pub(crate) String);

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

/// What the last function that failed on this thread has to say, or "". The text is the library's,
/// and lasts until another fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn tw_last_error() -> *const c_char {
    LAST_ERROR.try_with(|text| text.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub(crate) fn guard(call: impl FnOnce() -> Outcome) -> Status {
    let outcome = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Failure(Status::Panic, format!("tickwire has a bug: {text}")))
    });
    let Err(Failure(status, message)) = outcome else { return Status::Ok };
    // A thread that is ending has nowhere to keep it.
    let _ = LAST_ERROR.try_with(|text| text.replace(c_string(&message)));
    status
}

/// As [`guard`], for a function that returns a pointer.
pub(crate) fn guard_pointer<T>(call: impl FnOnce() -> Outcome<T>) -> Option<T> {
    let mut made = None;
    guard(|| call().map(|value| made = Some(value)));
    made
}

/// A peer's text may hold a 0, at which C would stop reading.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.kind {
            ErrorKind::Unavailable => Status::Unavailable,
            ErrorKind::Io => Status::Io,
            ErrorKind::Scene(SceneError::NotConnected) => Status::NotConnected,
            ErrorKind::Scene(SceneError::UnknownEntity) => Status::UnknownEntity,
            ErrorKind::Scene(SceneError::NotInSchema) => Status::NotInSchema,
            ErrorKind::Scene(SceneError::NotAuthority) => Status::NotAuthority,
            ErrorKind::Scene(SceneError::Forbidden | SceneError::WrongMethod) => Status::Forbidden,
            ErrorKind::Scene(SceneError::WrongShape) => Status::WrongShape,
            ErrorKind::Scene(SceneError::NotFinite) => Status::NotFinite,
            ErrorKind::Scene(SceneError::TooLarge) => Status::TooLarge,
            ErrorKind::Scene(SceneError::Full) => Status::Full,
            ErrorKind::Scene(SceneError::NotInStep) => Status::NotInStep,
            ErrorKind::Scene(_) | ErrorKind::InvalidArgument => Status::InvalidArgument,
        };
        Self(status, error.message)
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_a_status_with_its_message() {
        assert_eq!(guard(|| panic!("a slot is empty")), Status::Panic);
        // SAFETY: Nothing has failed since.
        let message = unsafe { CStr::from_ptr(tw_last_error()) };
        assert_eq!(message, c"tickwire has a bug: a slot is empty");
    }
}
