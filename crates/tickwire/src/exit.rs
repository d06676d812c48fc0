//! How the program ends: 0 on success, 1 when the input or the run failed, 2 for a wrong call.

use std::io::{self, Write};
use std::process::ExitCode;

use crate::output::Output;

/// A wrong call that the argument parser cannot see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Usage(pub(crate) String);

/// Writes what is still buffered, reports a failure, and gives the exit status.
pub(crate) fn conclude(result: anyhow::Result<()>, mut out: &Output) -> ExitCode {
    let flushed = out.flush();
    match result.and(flushed.map_err(Into::into)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            out.remark(format_args!("error: {error:#}"));
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    (error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()))
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
