//! A FILE argument: a file, or standard input.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::output::Output;

pub(crate) struct Input<'a> {
    name: String,
    source: Box<dyn Read>,
    out: &'a Output,
}

impl<'a> Input<'a> {
    /// Opens `path`; `-` is standard input. `out` is flushed whenever reading might wait.
    pub(crate) fn open(path: &Path, out: &'a Output) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self { name: "standard input".into(), source: Box::new(io::stdin()), out });
        }
        let name = path.display().to_string();
        let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
        Ok(Self { name, source: Box::new(file), out })
    }

    /// What to call it in a message.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.out.flush()?;
        self.source.read(buf)
    }
}

/// A lone carriage return ends no line, so it stays in the password, which is seldom meant.
pub(crate) fn doubt_about(password: &str) -> Option<&'static str> {
    let doubt = "the password holds a carriage return; if that ends the line, save with LF or CRLF";
    password.contains('\r').then_some(doubt)
}
