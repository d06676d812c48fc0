//! How the program ends: 0 on success, 1 when the input or the run failed, 2 for a wrong call.

use std::process::ExitCode;

use crate::log;
use crate::output::{self, Output};

/// A wrong call that the argument parser cannot see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Usage(pub(crate) String);

/// Writes what is still buffered, reports a failure, and gives the exit status.
pub(crate) fn conclude(result: anyhow::Result<()>, out: &Output) -> ExitCode {
    let status = match result.and(out.finish()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if output::is_reader_gone(&error) => ExitCode::SUCCESS,
        Err(error) => {
            out.remark(format_args!("error: {error:#}"));
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        }
    };
    log::drain();
    status
}
